"""Rows that hold the sums of other rows, and would count them twice."""

import numpy as np
import polars as pl

from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sheet import NUMERIC, Sheet
from priormerge.files.words import folded, shown

_SUMMED_COLUMNS = 20
# As a spreadsheet writes it: Total, Grand Total, Subtotal, "Site A Total".
_TOTAL = r"^(Grand |GRAND |Sub-?|SUB-?)(?i:totals?)\b|^(Total|TOTAL)[sS]?\b| (Total|TOTAL)$"
# These may as well be words in a list of words.
_SUM = r"(?i)^((sub-?|grand )?total[ei]?s?|totaal|sum(a|me)?|somme|gesamt|all)\b"


def without_totals(sheet: Sheet) -> Sheet:
    """The sheet less its rows of totals, if both their names and their numbers show them."""
    numeric = sheet.unindexed(*NUMERIC)[:_SUMMED_COLUMNS]
    namings = [at for at in {0, *sheet.free("text")} if sheet.columns[at].dtype == pl.String]
    height, totals = len(sheet.rows), sheet.options.totals
    if totals is False or not numeric or not namings or min(height, len(sheet.columns)) < 2:
        return sheet
    called, worded = (
        np.any([sheet.columns[at].str.contains(name).fill_null(False) for at in namings], axis=0)
        for name in (_TOTAL, _SUM)
    )
    rows = called if called.any() else worded
    are_sums = rows.any() and any(_are_sums(sheet, at, rows) for at in numeric)
    if not (are_sums or called.any()):
        rows = _sum_of_the_rest(sheet, numeric)
        are_sums = rows.any()
    if totals:
        return sheet.without(rows if rows.any() else np.arange(height) == height - 1, "totals row")
    # A list of words may hold this word, and starts with the commonest.
    has_words = "word" in (folded(sheet.names[at]) for at in namings)
    if not rows.any() or (has_words and not are_sums):
        return sheet
    if are_sums and called.any() and not (has_words or (rows[0] and not any(sheet.roles))):
        return sheet.without(rows, "totals row")
    row = int(rows.argmax())
    name = ", ".join(filter(None, (sheet.columns[at][row] for at in namings)))
    choices = [Suggestion("it holds totals", totals=True), Suggestion("it is data", totals=False)]
    raise AmbiguousFileError(
        f"Row {sheet.rows[row]:,}, {shown(name)}, is {'' if are_sums else 'not '}the sum of "
        "other rows.",
        choices[::-1] if has_words else choices,
    )


@np.errstate(all="ignore")
def _are_sums(sheet: Sheet, column: int, rows: np.ndarray) -> bool:
    """Whether each of the `rows` sums the block above it, the block below it, or all the blocks."""
    numbers = np.nan_to_num(sheet.peek([column])[:, 0])
    running = np.cumsum(numbers * ~rows)
    above, below = np.diff(running[rows], prepend=0), np.diff(running[rows], append=running[-1])
    sums = np.array([above, below, np.full(len(above), running[-1])])
    rounding = 0 if sheet.kinds[column] == "whole" else 1e-4
    return numbers[rows].any() and np.isclose(sums, numbers[rows], rounding, 0).any(axis=0).all()


@np.errstate(all="ignore")
def _sum_of_the_rest(sheet: Sheet, numeric: list[int]) -> np.ndarray:
    """The row, of any name, that sums the others in every column. A small one may, by chance."""
    first = np.nan_to_num(sheet.peek(numeric[:1])[:, 0])
    rows = np.arange(len(first)) == first.argmax()
    is_half = len(rows) > 3 and np.isclose(first.max(), first.sum() / 2, rtol=1e-3)
    is_sum = is_half and all(_are_sums(sheet, at, rows) for at in numeric)
    size = np.nansum(sheet.peek(numeric)[rows]) if is_sum else 0
    return rows & (size >= (30 if rows[-1] else 200))
