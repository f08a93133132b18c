"""The layouts with one observation or one count a row: values, labels, counts, histogram."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from priormerge.arrays import Floats, Ints
from priormerge.columns import EXACT_INTEGERS, Labels
from priormerge.data.observations import Data, ValuesOnLine
from priormerge.errors import InputError
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import FILLED, NUMERIC, Sheet
from priormerge.files.words import counted


def read_values(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    columns = sheet.given() or _value_columns(sheet)
    sheet = _without_padding(sheet, columns)
    values = sheet.numbers(columns)
    _refuse_merged_integers(sheet, columns, values)
    filled = None
    if any(sheet.columns[column].has_nulls() for column in columns):
        filled = _noted(sheet, np.asarray(~np.isnan(values).any(axis=1)))

    def data_of(rows: Any) -> Data:
        return Data.from_values(values[rows]) if len(columns) > 1 else ValuesOnLine(values[rows, 0])

    notes = sheet.account(sheet.listed(columns), columns)
    return _by_sample(sheet, "values", notes, data_of, filled)


def read_labels(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = _only(sheet, _label_columns(sheet), "labels")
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

    filled = _noted(sheet, codes >= 0)
    notes = sheet.account(sheet.listed([column]), [column])
    return _by_sample(sheet, "labels", notes, data_of, filled)


def read_counts(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = _only(sheet, _count_columns(sheet), "counts")
    naming = _counted_labels(sheet, column)
    if naming is None:
        sheet = _without_padding(sheet, [column])
    counts = sheet.counts([column])[:, 0]
    if naming is None:
        labels = codes = np.arange(len(counts))
    else:
        labels, codes = numbered(sheet.text(naming))
        sheet.refuse((codes < 0) & (counts > 0), [naming], "is empty, so its count has no label")
        if sheet.options.by is None and (repeats := int((codes >= 0).sum()) - len(labels)):
            sheet.note(f"{counted(repeats, 'row')} summed with an earlier one of the same label")
    if zeros := int((counts == 0).sum()):
        sheet.note(f"{counted(zeros, 'row')} with no observations")
    origin = "one label a row" if naming is None else f"labels in {sheet.listed([naming])}"
    notes = sheet.account(f"{sheet.listed([column])}, {origin}", [column, naming])
    reading = _by_sample(
        sheet, "counts", notes, lambda rows: summed(labels, codes[rows], counts[rows]), counts > 0
    )
    return replace(reading, has_local_labels=naming is None or sheet.is_row_numbers(naming))


def read_histogram(sheet: Sheet) -> Reading:
    columns = sheet.given() or _histogram_columns(sheet)
    if len(columns) != 2:
        raise InputError("A histogram has two columns: times seen, then how many labels.")
    pairs = sheet.counts(columns)
    missing = sheet.columns[columns[0]].is_null().to_numpy() & (pairs[:, 1] > 0)
    sheet.refuse(missing, columns[:1], "is empty, so the number of times seen is unknown")
    repeated = ~pl.Series(pairs[:, 0]).is_first_distinct().to_numpy()
    sheet.refuse(repeated, columns[:1], "is repeated, but a histogram lists each size once")
    if unseen := int(pairs[pairs[:, 0] == 0, 1].sum()):
        sheet.note(f"{counted(unseen, 'label')} seen 0 times left out")
    what = f"times seen in {sheet.listed(columns[:1])}, labels in {sheet.name(columns[1])}"
    notes = sheet.account(what, columns)
    return Reading(Data.from_histogram(*pairs.T), "histogram", notes, has_local_labels=True)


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


def label_column(sheet: Sheet, columns: list[int]) -> int | None:
    """Which of `columns` says what each row counts. Asks if the choice would change k."""
    text = [at for at in columns if sheet.kinds[at] == "text"]
    row_names = [at for at in text if sheet.roles[at] == "index" and not sheet.names[at]]
    named = [at for at in columns if sheet.roles[at] == "label" or at in row_names]
    first = next(iter(named + text + columns), None)
    if first is None:
        return None
    has_repeats = sheet.has_repeats(first)

    def is_rival(at: int) -> bool:
        if at == first or sheet.roles[at] in ("covariate", "sample"):
            return False
        if named and at not in named:  # beside a listed name, only an id of each row is a rival
            is_numbering = sheet.roles[at] == "index" and sheet.kinds[at] == "whole"
            return has_repeats and not is_numbering and not sheet.has_repeats(at)
        return (has_repeats or at in text) and sheet.distinct(first, at) > min(
            sheet.distinct(first), sheet.distinct(at)
        )

    rivals = list(filter(is_rival, columns))
    # Numbers that repeat may be codes of labels, or just measurements.
    is_unsure = has_repeats and not (named or text) and sheet.names[first]
    if not (rivals or is_unsure):
        return first
    raise AmbiguousFileError(
        f"The labels may be in {sheet.listed([first, *rivals])}.",
        [
            *sheet.choices([first, *rivals[:7]], "labels", "labels in"),
            Suggestion("one label a row", labels="none"),
        ],
    )


def _only(sheet: Sheet, candidates: list[int], what: str, *others: Suggestion) -> int:
    """The one column given or found. If several are found, the user is asked."""
    if len(sheet.given()) > 1:
        raise InputError(f"The layout {what} takes one --column, not {len(sheet.given())}.")
    candidates = sheet.given() or candidates
    if not candidates:
        raise InputError(f"No column holds {what}.")
    if len(candidates) > 1:
        raise AmbiguousFileError(
            f"The {what} may be in {sheet.listed(candidates)}.",
            [*sheet.choices(candidates[:8], "column", f"{what} in"), *others],
        )
    return candidates[0]


def _value_columns(sheet: Sheet) -> list[int]:
    numeric = sheet.unindexed(*NUMERIC)
    if sheet.options.layout and numeric and sheet.unindexed(*FILLED) == sheet.unindexed("decimal"):
        return numeric
    points = Suggestion(f"points in R^{len(numeric)}", column=list(map(sheet.typed, numeric[:8])))
    candidates = numeric or sheet.unindexed("text") or sheet.free(*FILLED)
    return [_only(sheet, candidates, "values", *[points] * (1 < len(numeric) <= 8))]


def _label_columns(sheet: Sheet) -> list[int]:
    text = sheet.unindexed("text")
    if len(text) > 1 and not any(sheet.names):
        # Labels are some rare and some common. Beside them, cells that hardly repeat are remarks.
        first, *others = (sheet.columns[at] for at in text)
        is_mixed = 0 < first.is_unique().sum() < len(first)
        if is_mixed and all(other.n_unique() > 0.9 * len(other) > 20 for other in others):
            return text[:1]
    named = [at for at in sheet.free(*FILLED, "empty") if sheet.roles[at] == "label"]
    unnamed = [at for at in text if sheet.roles[at] != "sample"]
    return named or unnamed or sheet.unindexed(*FILLED) or sheet.free(*FILLED)


def _count_columns(sheet: Sheet) -> list[int]:
    whole = [at for at in sheet.unindexed("whole") if sheet.roles[at] not in ("label", "sample")]
    if whole == [0, 1] and sheet.names == ["", ""] and not sheet.has_repeats(0):
        return [1]  # a label and its count
    return sheet.named_counts() or whole or sheet.unindexed(*NUMERIC) or sheet.free(*FILLED)[-1:]


def _counted_labels(sheet: Sheet, counts: int) -> int | None:
    """The column that says what was counted, or None if each row is a label of its own."""
    if sheet.options.labels is not None:
        return None if sheet.options.labels == "none" else sheet.find(sheet.options.labels)
    # Where no name singles out the counts, other whole numbers are counts too, not labels.
    is_pair = len(sheet.columns) == 2 and not sheet.names[0]
    may_be_codes = is_pair or counts in sheet.named_counts()
    others = [
        at
        for at in sheet.free("text", "whole")
        if at != counts and sheet.roles[at] != "count"
        if sheet.kinds[at] == "text" or sheet.roles[at] == "label" or may_be_codes
    ]
    likely = [at for at in others if sheet.roles[at] != "sample" and not sheet.is_row_numbers(at)]
    return label_column(sheet, likely or others)


def _histogram_columns(sheet: Sheet) -> list[int]:
    """The times seen, then how many labels."""
    pairs = (sheet.free(*NUMERIC), sheet.unindexed(*NUMERIC), sheet.free(*FILLED))
    columns = next((pair for pair in pairs if len(pair) == 2), sheet.unindexed("whole"))
    orders = [[times, other] for times in columns[:4] for other in columns[:4] if times != other]
    if len(columns) == 2:
        orders = [pair for pair in orders if sheet.roles[pair[0]] == "times"] or orders
        orders = [pair for pair in orders if not sheet.has_repeats(pair[0])] or orders[:1]
        if len(orders) == 1 or (np.diff(sheet.counts(columns[:1])[:, 0]) > 0).all():
            return orders[0]
    if not orders:
        return columns
    raise AmbiguousFileError(
        "The file does not show which column holds the times seen.",
        [
            Suggestion(f"times seen in {sheet.name(pair[0])}", column=list(map(sheet.typed, pair)))
            for pair in orders
        ],
    )


def _refuse_merged_integers(sheet: Sheet, columns: list[int], values: Floats) -> None:
    for place, column in enumerate(columns):
        if sheet.columns[column].dtype.is_float():
            continue
        large = np.abs(values[:, place]) >= EXACT_INTEGERS
        exact = sheet.columns[column].filter(large).cast(pl.Int128, strict=False).drop_nulls()
        if exact.n_unique() > exact.cast(pl.Float64).n_unique():
            fault = "is too large to tell from its neighbours. Subtract a common offset"
            sheet.refuse(large, [column], fault)


def _upright(sheet: Sheet) -> Sheet:
    """A list typed along one line, such as `1,1,1,1`, as a column."""
    if len(sheet.rows) > 1 or len(sheet.columns) == 1 or sheet.options.named_columns:
        return sheet
    if any(sheet.names) or (sheet.free("text") and sheet.free(*NUMERIC)):
        return sheet
    cells = pl.concat([column.cast(pl.String) for column in sheet.columns])
    notes = [*sheet.notes, "one row read as a column"]
    return replace(
        sheet, columns=[cells], names=[""], rows=[sheet.rows[0]] * len(cells), notes=notes
    )


def _without_padding(sheet: Sheet, columns: list[int]) -> Sheet:
    """R fills the shorter of several unrelated columns with NA, down to the last row."""
    cells = sheet.columns[columns[0]]
    if (
        len(columns) > 1
        or len(sheet.unindexed(*FILLED)) < 2
        or sheet.unindexed("text")
        or cells[-1] != "NA"
    ):
        return sheet
    is_padding = cells.eq_missing("NA").cum_min(reverse=True)
    return sheet.without(is_padding, "row", " of NA at the end")


def _noted(sheet: Sheet, filled: np.ndarray) -> np.ndarray | None:
    if filled.all():
        return None
    sheet.note(f"{counted(int((~filled).sum()), 'row')} with an empty cell skipped")
    return filled


def _by_sample(
    sheet: Sheet,
    layout: str,
    notes: tuple[str, ...],
    data_of: Callable[[Any], Data],
    used: np.ndarray | None,
) -> Reading:
    """The data in the `used` rows (None for all), pooled and for each value of the --by column."""
    pooled = data_of(slice(None) if used is None else used)
    if sheet.options.by is None:
        return Reading(pooled, layout, notes)
    column = sheet.find(sheet.options.by)
    names, codes = numbered(sheet.text(column))
    used = np.ones(len(codes), dtype=bool) if used is None else used
    sheet.refuse((codes < 0) & used, [column], "is empty, so the row belongs to no sample")
    rows = np.flatnonzero(used)[np.argsort(codes[used], kind="stable")]
    groups = np.split(rows, np.searchsorted(codes[rows], np.arange(1, len(names))))
    samples = {name: data_of(group) for name, group in zip(names, groups, strict=False)}
    return Reading(pooled, layout, (*notes, f"samples in {sheet.listed([column])}"), samples)
