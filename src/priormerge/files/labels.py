"""Which column says what was counted, and which of its cells name nothing."""

from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from priormerge.arrays import Ints
from priormerge.columns import Labels
from priormerge.data.observations import Data
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sheet import FILLED, Sheet
from priormerge.files.words import folded

_NA = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"]
# What HTSeq, STAR and classifiers such as Kaiju call the reads that they could not name.
_UNNAMED = (
    "^(__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    "|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:unclassified|unmapped)"
    "|cannot be assigned to .*|belong to a .*)$"
)


def label_column(sheet: Sheet, columns: list[int], *, are_records: bool = False) -> int | None:
    """Which of `columns` says what each row counts. Asks if the choice would change k.

    `are_records`: a row is one observation, so that a column which never repeats is an id.
    """
    text = [at for at in columns if sheet.kinds[at] == "text"]
    row_names = [at for at in text if sheet.roles[at] == "index" and not sheet.names[at]]
    named = [at for at in columns if sheet.roles[at] == "label" or at in row_names]

    def unlikeliness(at: int) -> tuple[bool, ...]:
        is_context = sheet.roles[at] in ("context", "sample", "measure")
        is_id = are_records and len(set(sheet.first_cells[at])) > 0.8 * len(sheet.first_cells[at])
        return at not in named, at not in named + text, is_context, is_id

    ranked = sorted(columns, key=lambda at: (unlikeliness(at), -len(set(sheet.first_cells[at]))))
    if len(ranked) < 2 and (named or text or not ranked):
        return next(iter(ranked), None)
    first, has_repeats = ranked[0], sheet.has_repeats(ranked[0])

    def is_rival(at: int) -> bool:
        if sheet.roles[at] in ("context", "sample", "measure"):
            return False
        if named and at not in named:  # beside a listed name, only an id of each row is a rival
            is_id = has_repeats and not sheet.has_repeats(at)
            return is_id and not are_records and (at in text or not sheet.is_key(at))
        is_other = sheet.distinct(first, at) > min(sheet.distinct(first), sheet.distinct(at))
        return (has_repeats or at in text) and is_other

    rivals = list(islice(filter(is_rival, ranked[1:]), 2))
    # Numbers that repeat may be codes of labels, or just measurements.
    is_unsure = has_repeats and not (named or text or are_records) and sheet.names[first]
    if not (rivals or is_unsure):
        return first
    choices = sheet.choices([first, *rivals], "column" if are_records else "labels", "labels in")
    raise AmbiguousFileError(
        f"The labels may be in {sheet.listed([first, *rivals])}.",
        choices if are_records else [*choices, Suggestion("one label a row", labels="none")],
    )


def record_columns(sheet: Sheet) -> list[int]:
    """The columns that may hold the label of one observation a row."""
    text = sheet.unindexed("text")
    if len(text) > 1 and not any(sheet.names):
        # Labels are some rare and some common. Beside them, cells that hardly repeat are remarks.
        first, *others = (sheet.columns[at] for at in text)
        is_mixed = 0 < first.is_unique().sum() < len(first)
        if is_mixed and all(other.n_unique() > 0.9 * len(other) > 20 for other in others):
            return text[:1]
    named = [at for at in sheet.free(*FILLED, "empty") if sheet.roles[at] == "label"]
    unnamed = [at for at in text if sheet.roles[at] not in ("sample", "context")]
    return named or unnamed or sheet.unindexed(*FILLED) or sheet.free(*FILLED)


def without_unnamed(sheet: Sheet, column: int, used: int) -> Sheet:
    """The sheet less the rows whose label says that there is none. `used` columns are read.

    In a bare list NA may be a word or a code, as it is where the column has empty cells too.
    """
    cells = sheet.columns[column]
    if cells.dtype != pl.String or folded(sheet.names[column]) == "word":
        return sheet
    if sheet.quotes_text or (len(sheet.columns) > used and not cells.has_nulls()):
        sheet = sheet.without(cells.is_in(_NA), "row", " with NA for a label")
    if used == 1:
        return sheet
    names = sheet.columns[column]
    if names.str.contains("|", literal=True).any():
        parents = names.str.extract(r"^(.*)\|[a-z]__[^|]*$")
        fault = "lies within another row's clade, so it is counted twice. Keep the rows of one rank"
        sheet.refuse(parents.is_in(names.implode()).fill_null(False).to_numpy(), [column], fault)
    return sheet.without(names.str.contains(_UNNAMED), "row", " of unassigned reads")


def with_genus(sheet: Sheet) -> Sheet:
    """Where genus and species have a column each, `Abies alba` and `Salix alba` are two labels."""
    text = {folded(name): at for at, name in enumerate(sheet.names) if sheet.kinds[at] == "text"}
    genus, species = text.get("genus"), text.get("species")
    if genus is None or species is None or genus not in sheet.free("text"):
        return sheet
    genera, epithets = sheet.text(genus), sheet.text(species)
    is_in_full = pl.select(pl.lit(epithets).str.starts_with(pl.lit(genera)).any()).item()
    if is_in_full or sheet.distinct(genus, species) == sheet.distinct(species):
        return sheet
    columns = list(sheet.columns)
    columns[species] = (genera.fill_null("") + " " + epithets).replace("NA NA", "NA")
    return replace(sheet, columns=columns, notes=[*sheet.notes, "genus and species joined"])


def numbered(cells: pl.Series) -> tuple[Labels, Ints]:
    """The distinct cells in order of appearance, and each cell's index among them, -1 if empty."""
    labels = cells.drop_nulls().unique(maintain_order=True)
    if len(labels) == len(cells):
        return labels.to_numpy(), np.arange(len(cells))
    codes = cells.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1)
    return labels.to_numpy(), codes.to_numpy(writable=True)


def summed(labels: Labels, codes: Ints, counts: Ints) -> Data:
    """The data in which `labels[codes[i]]` was seen `counts[i]` times, repeats being added."""
    present, groups = np.unique(codes, return_inverse=True)
    return Data.from_labelled_counts(labels[present], np.bincount(groups, weights=counts))
