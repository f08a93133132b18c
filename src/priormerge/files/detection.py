"""The layout of a sheet where it is unmistakable, and the possible readings where it is not."""

import re

import numpy as np

from priormerge.files.count_tables import is_evident_table
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sampler_output import are_partitions
from priormerge.files.sheet import FILLED, Sheet
from priormerge.files.words import folded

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
        question = "The file can be read in more than one way."
        if layouts[0] == "table" and any(sheet.names):
            question += (
                f" If any of the {sheet.listed(sheet.unindexed('whole'))} is an id or a covariate,"
                " leave it out with --ignore."
            )
        raise AmbiguousFileError(question, [Suggestion(_MEANINGS[x], layout=x) for x in layouts])
    return layouts[0]


def _layouts(sheet: Sheet) -> list[str]:
    columns = sheet.given() or sheet.unindexed(*FILLED) or sheet.free(*FILLED)
    whole = [at for at in columns if sheet.kinds[at] == "whole"]
    decimal = [at for at in columns if sheet.kinds[at] == "decimal"]
    counts, text = [at for at in sheet.named_counts() if at in columns], sheet.free("text")
    if len(whole) == 2 and "times" in (sheet.roles[at] for at in whole):
        return ["histogram", "counts"] if text else ["histogram"]
    if not text and _may_be_histogram(sheet):
        return ["histogram", "counts"] if counts else ["histogram", "counts", "table", "values"]
    others = {sheet.roles[at] for at in sheet.free("text", "whole") if at not in counts}
    if counts and (sheet.options.labels or others - {"sample", "covariate"}):
        return ["counts"]
    if len(whole) > 1 + bool(decimal) and is_evident_table(sheet):
        return ["table"]
    if decimal:
        may_be = {
            "table": len(whole) > 1 and not sheet.given(),
            "values": True,
            "labels": any(sheet.roles[at] == "label" for at in columns),
            "counts": bool(text and not sheet.given()) if whole else _are_shares(sheet, decimal[0]),
        }
        return [name for name, is_possible in may_be.items() if is_possible]
    if not whole:
        return _layouts_of_text(sheet, columns)
    if len(whole) == 1 or (len(sheet.rows) == 1 and not any(sheet.names)):
        return ["counts", "values", "labels"]
    if text:
        return ["table", "counts", "values", "labels"]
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


def _may_be_histogram(sheet: Sheet) -> bool:
    """Whether the first of two columns may be times seen. It may as well number the rows."""
    if sheet.given() or sheet.free("whole") != [0, 1] or sheet.has_repeats(0):
        return False
    is_id = folded(sheet.names[0]) == "id" or (sheet.is_row_numbers(0) and not sheet.names[0])
    return not is_id and sheet.roles[0] not in ("label", "sample")


def _are_shares(sheet: Sheet, column: int) -> bool:
    if sheet.roles[column] == "count" or len(sheet.rows) > 10**6:
        return sheet.roles[column] == "count"
    numbers = np.nan_to_num(sheet.numbers([column]))
    is_within = 0 <= numbers.min() <= numbers.max() <= 100
    return bool(is_within and np.isclose(numbers.sum(), [1, 100], rtol=1e-3).any())
