"""The layouts with one observation or one count a row: values, labels, counts, histogram."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from priormerge.arrays import Floats, Ints
from priormerge.columns import EXACT_INTEGERS, Labels
from priormerge.errors import InputError
from priormerge.files import choosing
from priormerge.files.result import Reading, counted
from priormerge.files.sheet import Sheet
from priormerge.files.words import SIZE_WORDS, share_in
from priormerge.measures.data import Data, ValuesOnLine


def read_values(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    columns = choosing.value_columns(sheet)
    sheet.notes.insert(0, f"column{'s' * (len(columns) > 1)} {sheet.listed(columns)}")
    values = sheet.numbers(columns)
    _refuse_merged_integers(sheet, columns, values)
    filled = None
    if any(sheet.columns[column].has_nulls() for column in columns):
        filled = _noted(sheet, np.asarray(~np.isnan(values).any(axis=1)))

    def data_of(rows: Any) -> Data:
        return Data.from_values(values[rows]) if len(columns) > 1 else ValuesOnLine(values[rows, 0])

    return _by_sample(sheet, "values", data_of, filled)


def read_labels(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = choosing.label_column(sheet)
    sheet.notes.insert(0, f"column {sheet.name(column)}")
    cells = sheet.text(column)
    if len(sheet.columns) == 1 and sheet.separator is not None:
        broken = cells.str.contains("\n", literal=True).fill_null(False).to_numpy()
        sheet.refuse(broken, [column], "runs over several lines; look for a stray quotation mark")
    labels, codes = numbered(cells)

    def data_of(rows: Any) -> Data:
        if isinstance(rows, slice):
            return Data.from_order(labels, codes)
        present, order = np.unique(codes[rows], return_inverse=True)
        return Data.from_order(labels[present], order)

    return _by_sample(sheet, "labels", data_of, _noted(sheet, codes >= 0))


def read_counts(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = choosing.count_column(sheet)
    counts = sheet.counts([column])[:, 0]
    naming = choosing.counted_label_column(sheet, column)
    if naming is not None:
        labels, codes = numbered(sheet.text(naming))
        sheet.refuse((codes < 0) & (counts > 0), [naming], "is empty, so its count has no label")
        origin = f"labels in column {sheet.name(naming)}"
        if sheet.options.by is None and (repeats := int((codes >= 0).sum()) - len(labels)):
            sheet.note(f"{counted(repeats, 'row')} summed with an earlier one of the same label")
    elif sheet.options.by is None:
        labels = codes = np.arange(len(counts))
        origin = "one label a row"
    else:
        raise InputError("Pooling samples needs the column of labels. Name it with --labels.")
    sheet.notes.insert(0, f"column {sheet.name(column)}, {origin}")
    if zeros := int((counts == 0).sum()):
        sheet.note(f"{counted(zeros, 'row')} with no observations")
    return _by_sample(
        sheet, "counts", lambda rows: summed(labels, codes[rows], counts[rows]), counts > 0
    )


def read_histogram(sheet: Sheet) -> Reading:
    columns = choosing.given_columns(sheet)
    is_given = bool(columns)
    if not is_given:
        candidates = [
            choosing.free_columns(sheet, "whole", "decimal"),
            choosing.free_columns(sheet, "whole"),
            sheet.of_kind("whole", "decimal"),
            sheet.of_kind("whole", "decimal", "text"),
        ]
        columns = next((pair for pair in candidates if len(pair) == 2), [])
    if len(columns) != 2:
        raise InputError(
            "A histogram has two columns: times seen, then how many labels. "
            "If the file has more, give --column for each, in that order."
        )
    pairs = sheet.counts(columns)
    if not is_given and _is_reversed(sheet, columns, pairs):
        columns, pairs = columns[::-1], pairs[:, ::-1]
    missing = sheet.columns[columns[0]].is_null().to_numpy() & (pairs[:, 1] > 0)
    sheet.refuse(missing, columns[:1], "is empty, so the number of times seen is unknown")
    repeated = ~pl.Series(pairs[:, 0]).is_first_distinct().to_numpy()
    sheet.refuse(repeated, columns[:1], "is repeated, but a histogram lists each size once")
    sheet.notes.insert(
        0, f"times seen in column {sheet.name(columns[0])}, labels in {sheet.name(columns[1])}"
    )
    if unseen := int(pairs[pairs[:, 0] == 0, 1].sum()):
        sheet.note(f"{counted(unseen, 'label')} seen 0 times left out")
    return Reading(Data.from_histogram(*pairs.T), "histogram", tuple(sheet.notes))


def numbered(cells: pl.Series) -> tuple[Labels, Ints]:
    """The distinct cells in order of appearance, and each cell's index among them, -1 if empty."""
    labels = cells.drop_nulls().unique(maintain_order=True)
    codes = cells.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1)
    return labels.to_numpy(), codes.to_numpy(writable=True)


def summed(labels: Labels, codes: Ints, counts: Ints) -> Data:
    """The data in which `labels[codes[i]]` was seen `counts[i]` times, repeats being added."""
    present, groups = np.unique(codes, return_inverse=True)
    return Data.from_labelled_counts(labels[present], np.bincount(groups, weights=counts))


def _refuse_merged_integers(sheet: Sheet, columns: list[int], values: Floats) -> None:
    for place, column in enumerate(columns):
        if sheet.columns[column].dtype.is_float():
            continue
        large = np.abs(values[:, place]) >= EXACT_INTEGERS
        exact = sheet.columns[column].filter(large).cast(pl.Int128, strict=False).drop_nulls()
        if exact.n_unique() > exact.cast(pl.Float64).n_unique():
            fault = "is too large to tell from its neighbours. Subtract a common offset"
            sheet.refuse(large, [column], fault)


def _is_reversed(sheet: Sheet, columns: list[int], pairs: Ints) -> bool:
    """Whether the times seen are in the second column."""
    # In `j, n_j` both names speak of the times seen, but the first speaks of nothing else.
    first_share, second_share = (share_in(sheet.names[at], SIZE_WORDS) for at in columns)
    first_named, second_named = first_share > second_share, second_share > first_share
    rises = [bool((np.diff(side) > 0).all()) for side in pairs.T]
    first, second = (np.unique(side) for side in pairs.T)
    if len(second) < len(pairs) or (rises[0] and not second_named):
        return False
    if len(first) < len(pairs) or (second_named and (rises[1] or not rises[0])):
        return True
    # Times seen usually start 1, 2, 3, ...; numbers of labels do so only by chance.
    runs = [np.sum(side == np.arange(1, len(side) + 1)) for side in (first, second)]
    if second_named or (runs[1] > runs[0] and not first_named):
        raise InputError(
            "The times seen may be in either column. Give --column twice: first the times seen, "
            "then how many labels."
        )
    return False


def _upright(sheet: Sheet) -> Sheet:
    """A list typed along one line, such as `1,1,1,1`, as a column."""
    if len(sheet.rows) > 1 or len(sheet.columns) == 1 or sheet.options.named_columns:
        return sheet
    is_mixed = bool(sheet.of_kind("text") and sheet.of_kind("whole", "decimal"))
    if is_mixed or any(sheet.names):
        return sheet
    cells = pl.concat([column.cast(pl.String) for column in sheet.columns])
    notes = [*sheet.notes, "one row read as a column"]
    return Sheet([cells], [""], [sheet.rows[0]] * len(cells), sheet.options, sheet.separator, notes)


def _noted(sheet: Sheet, filled: np.ndarray) -> np.ndarray | None:
    if filled.all():
        return None
    sheet.note(f"{counted(int((~filled).sum()), 'row')} with an empty cell skipped")
    return filled


def _by_sample(
    sheet: Sheet, layout: str, data_of: Callable[[Any], Data], used: np.ndarray | None
) -> Reading:
    """The data in the `used` rows (None for all), pooled and for each value of the --by column."""
    pooled = data_of(slice(None) if used is None else used)
    if sheet.options.by is None:
        return Reading(pooled, layout, tuple(sheet.notes))
    column = sheet.find(sheet.options.by)
    names, codes = numbered(sheet.text(column))
    used = np.ones(len(codes), dtype=bool) if used is None else used
    sheet.refuse((codes < 0) & used, [column], "is empty, so the row belongs to no sample")
    rows = np.flatnonzero(used)[np.argsort(codes[used], kind="stable")]
    groups = np.split(rows, np.searchsorted(codes[rows], np.arange(1, len(names))))
    sheet.note(f"samples in column {sheet.name(column)}")
    samples = {name: data_of(group) for name, group in zip(names, groups, strict=False)}
    return Reading(pooled, layout, tuple(sheet.notes), samples)
