"""Tables of counts, with the samples on one side and the labels on the other."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np
import polars as pl

from priormerge.arrays import Ints
from priormerge.columns import whole_counts
from priormerge.errors import InputError
from priormerge.files.containers import Matrix
from priormerge.files.labels import label_column, numbered, summed, without_unnamed
from priormerge.files.options import AmbiguousFileError, Options, Suggestion
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import NUMERIC, Sheet
from priormerge.files.words import counted, role, shown, template

_BINOMIAL = re.compile(r"[A-Z][a-z]{2,}[ ._][a-z]{2,}")
# Fewer names of the form `Genus species` may be anything, such as `Soil type`.
_MANY = 10
_ROW_NAMES = ("index", "code", "label", "sample")


def read_table(sheet: Sheet, is_known: bool = False) -> Reading:
    """`is_known`: a tool wrote the header, so that its columns of numbers are samples or labels."""
    namings, columns = table_parts(sheet)
    if not columns:
        raise InputError("No column holds counts.")
    are_lists = sheet.options.samples != "rows" and bool(list_columns(sheet))
    where = "columns" if are_lists else sheet.options.samples
    where = where or _samples_side(sheet, namings, columns)
    if not sheet.options.column:
        columns = _without_total(sheet, columns)
        _refuse_covariates(sheet, columns, where, is_known or are_lists)
    if where is None:
        sides = _likelier_side_first(sheet, namings, columns)
        raise AmbiguousFileError(
            "The names in the table do not show which side holds the samples.",
            [Suggestion(f"a sample a {side}", samples=f"{side}s") for side in sides],
        )
    if where == "rows":
        naming = min(namings, key=sheet.has_repeats, default=None)
    elif (naming := label_column(sheet, namings)) is not None and not is_known:
        sheet = without_unnamed(sheet, naming, len(columns) + 1)
    counts = sheet.counts(columns)
    column_names = [sheet.names[at] or f"column {at + 1}" for at in columns]
    what = f"samples in {where}, counts in {sheet.listed(columns)}"
    if naming is None:
        row_names = [f"row {number}" for number in range(1, len(counts) + 1)]
    elif where == "rows" and sheet.has_repeats(naming):
        raise AmbiguousFileError(
            f"Several samples have the same name in {sheet.listed([naming])}.",
            [Suggestion("named by their rows", labels="none")],
        )
    else:
        what += f", row names in {sheet.listed([naming])}"
        cells = sheet.text(naming)
        sheet.refuse(cells.is_null().to_numpy(), [naming], "is empty, so the row has no name")
        row_names = cells.to_list()
    names = (row_names, column_names) if where == "rows" else (column_names, row_names)
    rows = counts if where == "rows" else counts.T
    seen = [(at, row[at]) for row in rows for at in [np.flatnonzero(row)]]
    reading = _samples(*names, seen, sheet.account(what, [naming, *columns]))
    return replace(reading, has_local_labels=are_lists)


def list_columns(sheet: Sheet) -> list[int]:
    """The columns, if each is a list of counts with no labels, and some are padded with NA."""
    namings, columns = table_parts(sheet)
    is_bare = all(map(sheet.is_row_numbers, namings)) and len(columns) > 1
    has_zeros = any("0" in sheet.first_cells[at] for at in columns[:_MANY])
    return columns if is_bare and not has_zeros and sheet.is_padded(columns) else []


def _likelier_side_first(sheet: Sheet, namings: list[int], columns: list[int]) -> list[str]:
    """The side likelier to hold the samples, then the other. It is never chosen unasked."""
    counts = np.nan_to_num(sheet.peek(columns, 10_000)).clip(0, 1e15)
    height, width = counts.shape
    if min(height, width) < 8:
        in_rows = height < width
    elif height < 10 * width and all(sheet.kinds[at] == "whole" for at in namings[:1]):
        in_rows = True  # plots are numbered, and species named
    else:  # labels differ far more in their totals than samples do
        in_rows = np.log1p(counts.sum(axis=1)).std() < np.log1p(counts.sum(axis=0)).std()
    return ["row", "column"] if in_rows else ["column", "row"]


def read_matrix(matrix: Matrix, options: Options) -> Reading:
    """A sparse matrix, which is never made dense. Its rows are samples unless the user says not."""
    others = replace(options, layout=None, samples=None, sheet=None)
    if others != Options() or options.layout not in (None, "table"):
        raise InputError("The source is a table of counts, and takes only --samples.")
    if matrix.counts.ndim != 2:
        raise InputError("A sparse matrix of counts has two sides: samples and labels.")
    is_turned = options.samples == "columns" and matrix.samples is None
    rows = (matrix.counts.T if is_turned else matrix.counts).tocsr()
    counts, edges = whole_counts(rows.data), rows.indptr[1:-1]
    seen = list(zip(np.split(rows.indices, edges), np.split(counts, edges), strict=True))
    side, other = ("column", "row") if is_turned else ("row", "column")
    names = matrix.samples or [f"{side} {at + 1}" for at in range(rows.shape[0])]
    labels = matrix.labels or [f"{other} {at + 1}" for at in range(rows.shape[1])]
    note = matrix.note or f"samples in {side}s"
    return _samples(names, labels, seen[: len(names)], (note,))


def is_evident_table(sheet: Sheet) -> bool:
    """Whether the columns are surely counts. Any few with names of their own may be covariates."""
    namings, columns = table_parts(sheet)
    if len(columns) < 2 or (namings and all(map(sheet.has_repeats, namings))):
        return False
    side = _samples_side(sheet, namings, columns)
    alike = _alike([sheet.names[at] for at in columns], _MANY)
    if side is None or (len(sheet.rows) == 1 and not namings):
        return False
    if alike:
        return len(alike) == alike[-1] - alike[0] + 1
    # A score takes few values, and a measurement is seldom both 0 and 1.
    values = (np.unique(sheet.peek([at])) for at in columns)
    return side == "columns" and all(len(each) > _MANY and each[1] == 1 for each in values)


def odd_ends(names: list[str]) -> list[int]:
    """The places at either end that break a series of names, as `Year` does `sp1`, `sp2`."""
    alike = _alike(names, len(names) // 2 + 1)
    odd = [at for at in range(len(names)) if alike and not alike[0] <= at <= alike[-1]]
    if len({template(names[at]) for at in alike}) > 2:  # a numbered name is one more series
        odd = [at for at in odd if not re.search(r"\d", names[at])]
    # A few numbered names among many others, such as `unknown1`, are no series to break.
    return odd if len(odd) <= 2 * len(alike) else []


def _alike(names: list[str], least: int) -> list[int]:
    """The places of names numbered in a series, and of Latin ones if there are `least` or more."""
    series = Counter(template(name) for name in names if re.search(r"\d", name))
    latin = {at for at, name in enumerate(names) if _BINOMIAL.match(name)}
    numbered = {at for at, name in enumerate(names) if series[template(name)] > 1}
    return sorted(numbered | latin if len(latin) >= least else numbered)


def table_parts(sheet: Sheet) -> tuple[list[int], list[int]]:
    """The columns that may name the rows, and the columns of counts."""
    given, labels = sheet.given(), sheet.options.labels
    namings = [at for at in sheet.free("text") if at not in given]
    if 0 in set(sheet.free("whole")) - set(given) and sheet.roles[0] in _ROW_NAMES:
        namings.insert(len(namings) if sheet.roles[0] == "index" else 0, 0)
    columns = given or [
        at
        for at in sheet.free(*NUMERIC, "empty")
        if at not in namings
        and (sheet.kinds[at] != "empty" or (sheet.names[at] and not sheet.roles[at]))
    ]
    if labels is not None:
        namings = [] if labels == "none" else [sheet.find(labels)]
    return namings, columns


def _samples_side(sheet: Sheet, namings: list[int], columns: list[int]) -> str | None:
    """Where the names show the samples to be, "rows" or "columns". None if silent or at odds."""
    down = sheet.first_cells[namings[0]] if namings else []
    across = [sheet.names[at] for at in columns[:200]]
    row_roles = {sheet.roles[at] for at in namings[:1]} | {_role_of_all(down, len(across))}
    column_role = _role_of_all(across, len(sheet.rows))
    in_rows = "sample" in row_roles or column_role == "label"
    in_columns = "label" in row_roles or column_role == "sample"
    if not (in_rows or in_columns):
        in_rows, in_columns = len(sheet.rows) == 1, len(columns) == 1
    return None if in_rows == in_columns else "rows" if in_rows else "columns"


def _role_of_all(names: list[str], others: int) -> str | None:
    """What a side holds, if it is a series such as `OTU_1`, `OTU_2`, or is long and in Latin."""
    roles = Counter(role(re.sub(r"[\W_]*\d+$", "", name)) for name in names)
    for each in ("label", "sample"):
        if roles[each] > len(names) / 2:
            return each
    latin = sum(bool(_BINOMIAL.match(name)) for name in names)
    return "label" if latin > 0.8 * len(names) and latin >= min(others, _MANY) else None


def _without_total(sheet: Sheet, columns: list[int]) -> list[int]:
    """Drop a column called Total, once its numbers prove that it is one."""
    for at in columns if len(columns) > 2 else []:
        if sheet.roles[at] == "total" and "total" in sheet.names[at].lower():
            sums = np.nansum(sheet.peek(columns), axis=1)
            if (sums == 2 * np.nan_to_num(sheet.peek([at])[:, 0])).all():
                return [other for other in columns if other != at]
    return columns


def _is_no_count(sheet: Sheet, column: int) -> bool:
    return sheet.roles[column] in ("measure", "total") or sheet.is_key(column)


def _unlike_counts(sheet: Sheet, columns: list[int]) -> set[int]:
    """The places of columns at either end that differ from the rest in name or in size."""
    names, places = [sheet.names[at] for at in columns], range(len(columns))
    numbers = np.nan_to_num(sheet.peek(columns, 100), posinf=0, neginf=0)
    least, most, totals = numbers.min(axis=0), numbers.max(axis=0), numbers.sum(axis=1)
    odd = set(odd_ends(names))
    alike, usual = _alike(names, 2), np.sort(most)[(len(most) - 1) // 2]
    is_named = sheet.options.labels or {*sheet.roles} & {*_ROW_NAMES}
    rises = names[0] and least[0] > 0 and sheet.rises(columns[0])
    may_have_ids = not (is_named or sheet.has_repeats(0)) and (rises or sheet.free("text"))

    def stands_out(at: int) -> bool:
        column, height = columns[at], len(totals)
        is_sum = len(columns) > 2 and height > 2 and (totals == 2 * numbers[:, at]).all()
        if at in odd or is_sum or sheet.kinds[column] == "decimal" or _is_no_count(sheet, column):
            return True
        if at in alike or len(names[at]) == 1 or height == 1:
            return False
        is_id = column == 0 and may_have_ids
        return bool(is_id or least[at] > 5 * usual)

    first, last = (list(takewhile(stands_out, each)) for each in (places, reversed(places)))
    # Where all stand out, none does. Decimals throughout are shares, which is a fault.
    return set() if len(first) == len(columns) else odd.union(first, last)


def _refuse_covariates(sheet: Sheet, columns: list[int], side: str | None, is_known: bool) -> None:
    """Ask about columns that may be ids, covariates or totals, and so would pass for counts."""
    places = range(len(columns))
    listed = {at for at in places if sheet.roles[columns[at]] and _is_no_count(sheet, columns[at])}
    # Counts stand together, so numbers that text parts from the largest group are in doubt.
    text_before = np.cumsum([kind == "text" for kind in sheet.kinds])
    groups = [list(group) for _, group in groupby(places, lambda at: text_before[columns[at]])]
    odd = set(places) - set(sorted(groups, key=len)[-1])
    if not is_known:
        odd |= _unlike_counts(sheet, columns)
    if not (doubtful := [columns[at] for at in sorted(odd | listed)]):
        return
    names = list(map(sheet.typed, doubtful))
    choices = [Suggestion("without them", ignore=sheet.ranges(doubtful))]
    # Without its ids, a table's rows would be merged by whatever text they share.
    lacks_names = all(map(sheet.has_repeats, sheet.free("text"))) and sheet.options.labels is None
    if doubtful[0] == 0 and lacks_names and not sheet.has_repeats(0):
        rest = {"ignore": names[1:]} if names[1:] else {}
        choices = [Suggestion("with the first naming the rows", labels=names[0], **rest)]
    kept = [at for at in columns if at not in doubtful or not _is_no_count(sheet, at)]
    if extra := [at for at in doubtful if at in kept and sheet.kinds[at] != "decimal"]:
        # Covariates have few names, without numbers in them, and do not stand among samples.
        oddly_named = [columns[at] for at in odd_ends([sheet.names[at] for at in columns])]
        are_samples = side == "columns" or all(re.search(r"\d", sheet.names[at]) for at in extra)
        is_likelier = extra == oddly_named and (are_samples or len(extra) > 2 * _MANY)
        counting = Suggestion(f"counting {sheet.listed(extra)}", column=sheet.ranges(kept))
        choices.insert(0 if is_likelier else 1, counting)
    raise AmbiguousFileError(
        f"The numbers in {sheet.listed(doubtful)} may be ids, covariates or totals, not counts.",
        choices,
    )


def _samples(
    names: list[str], labels: list[str], seen: Iterable[tuple[Ints, Ints]], notes: tuple[str, ...]
) -> Reading:
    """`seen` has, for each sample, the positions of its labels and their counts."""
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise InputError(f"{times} samples are called {shown(name)}. Give each its own name.")
    distinct, codes = numbered(pl.Series(labels, dtype=pl.String))
    if repeats := len(labels) - len(distinct):
        notes += (f"{counted(repeats, 'repeated label')} summed",)
    samples, totals = {}, np.zeros(len(labels), np.int64)
    for name, (places, counts) in zip(names, seen, strict=True):
        samples[name] = summed(distinct, codes[places], counts)
        np.add.at(totals, places, counts)
    if empty := [name for name, data in samples.items() if not data.n]:
        notes += (f"no observations in {counted(len(empty), 'sample')}, first {shown(empty[0])}",)
    return Reading(summed(distinct, codes, totals), "table", notes, samples)
