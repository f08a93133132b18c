"""The layouts with one observation or one count a row: values, labels, counts, histogram."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.columns import EXACT_INTEGERS
from priormerge.data.observations import Data, ValuesOnLine
from priormerge.errors import InputError
from priormerge.files.labels import label_column, numbered, record_columns, summed, without_unnamed
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import FILLED, NUMERIC, Sheet
from priormerge.files.words import counted, folded

# Beside decimals, a column with no more whole numbers than this, each repeated, codes groups.
_MOST_GROUPS = 10


def read_values(sheet: Sheet) -> Reading:
    sheet = _with_frequencies(_upright(sheet))
    columns = sheet.given() or _value_columns(sheet)
    values = sheet.numbers(columns)
    _refuse_merged_integers(sheet, columns, values)
    names = tuple(sheet.names[at] or f"column {at + 1}" for at in columns)
    if sheet.options.samples == "rows":
        raise InputError("Samples of values stand in columns. For samples in rows, give --by.")
    if sheet.options.samples:
        samples = {name: x[~np.isnan(x)] for name, x in zip(names, values.T, strict=True)}
        pooled = ValuesOnLine(np.concatenate(list(samples.values())))
        notes = sheet.account(f"a sample in each of {sheet.listed(columns)}", columns)
        return Reading(pooled, "values", notes, {x: ValuesOnLine(samples[x]) for x in samples})
    kept, used, what = _filled(sheet, np.isnan(values).any(axis=1)), columns, sheet.listed(columns)
    if sheet.options.counts is not None:
        used = [*columns, sheet.find(sheet.options.counts)]
        times = sheet.counts(used[-1:])[kept, 0]
        limits.refuse_above(limits.LISTED_OBSERVATIONS, times.sum() * len(columns), "values")
        kept = np.repeat(np.arange(len(values))[kept], times)
        what += f", as often as {sheet.listed(used[-1:])} says"

    def data_of(rows: Any) -> Data:
        return Data.from_values(values[rows]) if len(columns) > 1 else ValuesOnLine(values[rows, 0])

    reading, groups = _by_sample(sheet, "values", sheet.account(what, used), data_of, kept)
    return replace(
        reading,
        columns=names,
        rows=sheet.places(kept),
        sample_rows={name: sheet.places(rows) for name, rows in groups.items()} or None,
        last_row=int(sheet.places(slice(None))[-1]),
    )


def read_labels(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = _only(sheet, "labels")
    if column is None:
        column = label_column(sheet, record_columns(sheet), are_records=True)
    if column is None:
        raise InputError("No column holds labels.")
    sheet = without_unnamed(sheet, column, 1)
    labels, codes = numbered(sheet.text(column))

    def data_of(rows: Any) -> Data:
        if isinstance(rows, slice):
            return Data.from_order(labels, codes)
        present, order = np.unique(codes[rows], return_inverse=True)
        return Data.from_order(labels[present], order)

    kept = _filled(sheet, codes < 0)
    notes = sheet.account(sheet.listed([column]), [column])
    return _by_sample(sheet, "labels", notes, data_of, kept)[0]


def read_counts(sheet: Sheet) -> Reading:
    sheet = _upright(sheet)
    column = _only(sheet, "counts")
    column = _count_column(sheet) if column is None else column
    naming = _counted_labels(sheet, column)
    if naming is not None:
        sheet = without_unnamed(sheet, naming, 2)
    if sheet.kinds[column] == "whole" and sheet.columns[column].dtype == pl.String:
        is_present = sheet.columns[column].is_in(["X", "x"])
        sheet = sheet.without(is_present, "row", " marked X, for present but not counted,")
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

    def data_of(rows: Any) -> Data:
        return summed(labels, codes[rows], counts[rows])

    reading, _ = _by_sample(sheet, "counts", notes, data_of, np.flatnonzero(counts))
    return replace(reading, has_local_labels=naming is None or sheet.is_row_numbers(naming))


def read_histogram(sheet: Sheet) -> Reading:
    columns = sheet.given() or _times_first(sheet, histogram_columns(sheet))
    if len(columns) != 2:
        raise InputError("A histogram has two columns: times seen, then how many labels.")
    pairs = sheet.counts(columns)
    missing = np.isnan(sheet.numbers(columns[:1], whole=True)[:, 0]) & (pairs[:, 1] > 0)
    sheet.refuse(missing, columns[:1], "is empty, so the number of times seen is unknown")
    repeated = ~pl.Series(pairs[:, 0]).is_first_distinct().to_numpy()
    sheet.refuse(repeated, columns[:1], "is repeated, but a histogram lists each size once")
    if unseen := int(pairs[pairs[:, 0] == 0, 1].sum()):
        sheet.note(f"{counted(unseen, 'label')} seen 0 times left out")
    what = f"times seen in {sheet.listed(columns[:1])}, labels in {sheet.name(columns[1])}"
    notes = sheet.account(what, columns)
    return Reading(Data.from_histogram(*pairs.T), "histogram", notes, has_local_labels=True)


def histogram_columns(sheet: Sheet) -> list[int]:
    """The columns that a histogram's two may be among."""
    whole = sheet.free("whole")
    whole = whole[1:] if len(whole) > 2 and sheet.is_row_numbers(whole[0]) else whole
    pairs = (whole, sheet.free(*NUMERIC), sheet.unindexed(*NUMERIC), sheet.free(*FILLED))
    return next((pair for pair in pairs if len(pair) == 2), whole)


def _times_first(sheet: Sheet, columns: list[int]) -> list[int]:
    orders = [[times, other] for times in columns[:4] for other in columns[:4] if times != other]
    orders = [pair for pair in orders if sheet.roles[pair[0]] == "times"] or orders
    orders = [pair for pair in orders if not sheet.has_repeats(pair[0])] or orders[:1]
    orders.sort(key=lambda pair: not sheet.rises(pair[0]))
    if len(orders) < 2 or (len(columns) == 2 and sheet.rises(columns[0])):
        return orders[0] if orders else columns
    raise AmbiguousFileError(
        "The file does not show which column holds the times seen.",
        [
            Suggestion(f"times seen in {sheet.name(pair[0])}", column=list(map(sheet.typed, pair)))
            for pair in orders
        ],
    )


def _only(sheet: Sheet, layout: str) -> int | None:
    """The one column given, if any was."""
    if len(given := sheet.given()) > 1:
        raise InputError(f"The layout {layout} takes one --column, not {len(given)}.")
    return next(iter(given), None)


def _value_columns(sheet: Sheet) -> list[int]:
    """The measurements. If they were not asked for as such, the user says which."""
    columns = sheet.measured()
    if "decimal" in (sheet.kinds[at] for at in columns):
        most = min(_MOST_GROUPS, len(sheet.rows) // 3)
        codes = [at for at in sheet.countable() if sheet.columns[at].n_unique() <= most]
        columns = [at for at in columns if at not in codes]
    is_sure = bool(columns) and sheet.options.layout
    columns = columns or sheet.unindexed(*NUMERIC) or sheet.unindexed("text") or sheet.free(*FILLED)
    if not columns:
        raise InputError("No column holds values.")
    # One gap in the last row is no sign of padding.
    are_samples = not sheet.options.samples and sheet.is_padded(columns, least=2)
    if len(columns) == 1 or (is_sure and not are_samples):
        return columns
    each = [Suggestion("a sample a column", layout="values", samples="columns")] * are_samples
    points = Suggestion(f"points in R^{len(columns)}", column=sheet.ranges(columns))
    raise AmbiguousFileError(
        f"The values may be in {sheet.listed(columns)}.",
        [*each, points, *sheet.choices(columns, "column", "values in")],
    )


def _with_frequencies(sheet: Sheet) -> Sheet:
    """Beside values, a column called `count` may say how often each was seen."""
    given = sheet.given()
    whole = [at for at in sheet.free("whole") if sheet.names[at] != "N"]  # which may be nitrogen
    named = [
        at for at in whole if sheet.roles[at] == "count" or folded(sheet.names[at]) == "number"
    ]
    if sheet.options.counts is not None or len(named) != 1:
        return sheet
    others = [at for at in sheet.measured() if at not in named]
    others = others or [at for at in whole if sheet.roles[at] is None and at not in named]
    if not others or (given or others[:1]) != others:
        return sheet
    counts = sheet.typed(named[0])
    if len(others) == 1 and sheet.rises(others[0]) and not sheet.free("text"):
        return sheet.with_options(counts=counts, column=others[0] + 1)
    raise AmbiguousFileError(
        f"The {sheet.listed(named)} may say how often each row's values were seen.",
        [
            Suggestion("it does", counts=counts),
            Suggestion("each row is one observation", ignore=[counts]),
        ],
    )


def _count_column(sheet: Sheet) -> int:
    if sheet.free("whole") == [0, 1] and sheet.names == ["", ""] and not sheet.has_repeats(0):
        return 1  # a label and its count
    columns = sheet.named_counts() or sorted(sheet.countable(), key=lambda x: not sheet.has_rare(x))
    columns = columns or sheet.measured()[:1] or sheet.free(*FILLED)[-1:]
    if not columns:
        raise InputError("No column holds counts.")
    if len(columns) > 1:
        raise AmbiguousFileError(
            f"The counts may be in {sheet.listed(columns)}.",
            sheet.choices(columns, "column", "counts in"),
        )
    return columns[0]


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


def _filled(sheet: Sheet, is_empty: Any) -> Ints | slice:
    """The rows to keep. The others are counted in a note."""
    if not is_empty.any():
        return slice(None)
    sheet.note(f"{counted(int(is_empty.sum()), 'row')} with an empty cell or NA skipped")
    return np.flatnonzero(~is_empty)


def _by_sample(
    sheet: Sheet,
    layout: str,
    notes: tuple[str, ...],
    data_of: Callable[[Any], Data],
    kept: Ints | slice,
) -> tuple[Reading, dict[str, Ints]]:
    """The data in the `kept` rows, pooled and for each value of --by; and the rows of each."""
    if sheet.options.by is None:
        return Reading(data_of(kept), layout, notes), {}
    column = sheet.find(sheet.options.by)
    names, codes = numbered(sheet.text(column))
    rows, is_lost = np.arange(len(codes))[kept], np.zeros(len(codes), bool)
    is_lost[rows] = codes[rows] < 0
    sheet.refuse(is_lost, [column], "is empty, so the row belongs to no sample")
    rows = rows[np.argsort(codes[rows], kind="stable")]
    parts = np.split(rows, np.searchsorted(codes[rows], np.arange(1, len(names))))
    groups = dict(zip(names, parts, strict=False))
    samples = {name: data_of(group) for name, group in groups.items()}
    notes = (*notes, f"samples in {sheet.listed([column])}")
    return Reading(data_of(kept), layout, notes, samples), groups
