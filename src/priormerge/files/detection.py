"""The layout of a sheet where it is unmistakable, and the possible readings where it is not."""

import re

import numpy as np

from priormerge.files.count_tables import samples_side, table_parts
from priormerge.files.questions import AmbiguousFileError, Suggestion
from priormerge.files.sampler_output import are_partitions
from priormerge.files.sheet import FILLED, Sheet
from priormerge.files.words import template

_MEANINGS = {
    "values": "measurements",
    "labels": "one observation a row",
    "counts": "how often each label was seen",
    "histogram": "how many labels were seen how often",
    "table": "counts in several samples",
    "allocations": "one draw of clusters a row",
}


def detect_layout(sheet: Sheet) -> str:
    """The only layout that fits. If several do, the user is asked."""
    if sheet.options.samples:
        return "table"
    layouts = _layouts(sheet)
    if sheet.options.by is not None:
        layouts = [name for name in layouts if name in ("values", "labels", "counts")] or ["counts"]
    if len(layouts) > 1:
        raise AmbiguousFileError(
            "The file can be read in more than one way.",
            [Suggestion(_MEANINGS[name], layout=name) for name in layouts],
        )
    return layouts[0]


def _layouts(sheet: Sheet) -> list[str]:
    columns = sheet.given() or sheet.unindexed(*FILLED) or sheet.free(*FILLED)
    whole, decimal = (
        [at for at in columns if sheet.kinds[at] == kind] for kind in ("whole", "decimal")
    )
    text = sheet.free("text")
    if len(whole) == 2 and "times" in (sheet.roles[at] for at in whole):
        return ["histogram", "counts"] if text else ["histogram"]
    if len(whole) == 2 and sheet.roles[0] == "count" and _is_like_histogram(sheet):
        return ["histogram", "counts"]
    has_labels = sheet.options.labels is not None or any(sheet.roles[at] != "sample" for at in text)
    if has_labels and any(at in columns for at in sheet.named_counts()):
        return ["counts"]
    if decimal:
        if len(whole) > 2 and _is_table(sheet):
            return ["table"]
        if not whole and (sheet.roles[decimal[0]] == "count" or _are_shares(sheet, decimal[0])):
            return ["values", "counts"]
        names_labels = any(sheet.roles[at] == "label" for at in columns)
        may_count = bool(whole and text and not sheet.given())
        return ["values"] + ["labels"] * names_labels + ["counts"] * may_count
    if not whole:
        return _layouts_of_text(sheet, columns)
    if not text and _is_like_histogram(sheet):
        return ["histogram", "counts", *["values"] * (len(whole) == 1 and not sheet.named_counts())]
    if len(whole) == 1:
        return ["counts", "values", "labels"]
    if _is_table(sheet):
        return ["table"]
    if text:
        return ["table", "counts", "values", "labels"]
    if len(sheet.rows) == 1:
        return ["counts", "values", "labels", "table"]
    if len(whole) == 2:
        return ["histogram", "counts", "table", "values"]
    if are_partitions(sheet):
        return ["allocations"]
    return ["table", "allocations"] + ["counts", "values"] * (len(whole) <= 8)


def _layouts_of_text(sheet: Sheet, columns: list[int]) -> list[str]:
    """Labels, unless the text looks like spoilt numbers, or a column of numbers is left empty."""
    cells = sheet.first_cells[columns[0]] if len(columns) == 1 else []
    is_spoilt = 4 * sum(
        bool(re.fullmatch(r"\W?\d+[.,]\d+ ?\S{0,3}", cell)) for cell in cells
    ) > len(cells)
    is_named = sheet.options.column or any(sheet.roles[at] == "label" for at in columns)
    lacks_data = not is_named and any(sheet.names[at] for at in sheet.free("empty"))
    return ["values", "labels"] if is_spoilt or lacks_data else ["labels"]


def _is_like_histogram(sheet: Sheet) -> bool:
    """Whether the first of two columns rises as times seen do. It may as well number the rows."""
    if sheet.given() or sheet.free("whole") != [0, 1] or (sheet.names[1] and not sheet.names[0]):
        return False
    sizes = sheet.numbers([0], whole=True)[:, 0]
    return len(sizes) > 2 and sizes[0] <= 2 and bool((np.diff(sizes) > 0).all())


def _are_shares(sheet: Sheet, column: int) -> bool:
    if len(sheet.rows) > 10**6:
        return False
    numbers = np.nan_to_num(sheet.numbers([column]))
    is_within = 0 <= numbers.min() <= numbers.max() <= 100
    return bool(is_within and np.isclose(numbers.sum(), [1, 100], rtol=1e-3).any())


def _is_table(sheet: Sheet) -> bool:
    """Whether the names show samples and labels, and the columns are not just measurements."""
    namings, columns = table_parts(sheet)
    if len(columns) < 2 or (namings and all(map(sheet.has_repeats, namings))):
        return False
    is_series = len({template(sheet.names[at]) for at in columns}) < len(columns)
    has_zeros = any(
        sheet.columns[at].has_nulls() or {"0", "0.0"} & set(sheet.first_cells[at]) for at in columns
    )
    is_counted = is_series or has_zeros or len(columns) > 8
    return (
        is_counted
        and len(sheet.rows) > 1 - bool(namings)
        and samples_side(sheet, namings, columns) is not None
    )
