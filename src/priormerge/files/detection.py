"""The layout of a sheet where it is unmistakable, and the possible readings where it is not."""

import re
from itertools import permutations

import numpy as np

from priormerge.errors import InputError
from priormerge.files import choosing, matrices
from priormerge.files.sheet import Sheet
from priormerge.files.words import (
    COUNT_WORDS,
    LABEL_WORDS,
    MEASURE_WORDS,
    SIZE_WORDS,
    is_only,
    mentions,
)

_MEANINGS = {
    "values": "measurements",
    "labels": "one label for each observation",
    "counts": "how often each label was seen",
    "histogram": "times seen, and how many labels were seen that often",
    "table": "counts of labels in several samples",
    "allocations": "clusters of the observations, one draw a row",
}


def detect_layout(sheet: Sheet) -> str:
    """The only layout that fits; otherwise an error that lists the readings and their flags."""
    if sheet.options.samples:
        return "table"
    layouts = _readings(sheet)
    if sheet.options.by is not None:
        layouts = [name for name in layouts if name in ("values", "labels", "counts")] or ["counts"]
    if len(layouts) > 1:
        choices = "; ".join(f"--layout {name} ({_MEANINGS[name]})" for name in layouts)
        raise InputError(f"The file can be read in more than one way. Choose one of: {choices}.")
    return layouts[0]


def _readings(sheet: Sheet) -> list[str]:
    given = choosing.given_columns(sheet)
    columns = given or choosing.free_columns(sheet, "text", "whole", "decimal")
    whole, decimal = (
        [at for at in columns if sheet.kinds[at] == kind] for kind in ("whole", "decimal")
    )
    if not whole and not decimal:
        return _readings_of_text(sheet, columns)
    text = sheet.of_kind("text")
    if sheet.options.by is not None:
        text = [at for at in text if at != sheet.find(sheet.options.by)]
    named = [at for at in whole + decimal if mentions(sheet.names[at], COUNT_WORDS)]
    names_histogram = len(whole) == 2 and any(
        mentions(sizes, SIZE_WORDS) and mentions(labels, COUNT_WORDS | LABEL_WORDS)
        for sizes, labels in permutations(sheet.names[at] for at in whole)
    )
    if names_histogram and text and not any(mentions(sheet.names[at], LABEL_WORDS) for at in text):
        return ["histogram", "counts"]  # the text may be remarks, or labels
    if text and len(named) == 1 and (named[0] in whole or not whole):
        # One of many species or sites may itself be called N.
        return ["counts", "table"] if len(text) == 1 and len(whole) > 2 else ["counts"]
    if decimal:
        is_counted = is_only(sheet.names[decimal[0]], COUNT_WORDS)
        if len(decimal) == 1 and not whole and (is_counted or _are_shares(sheet, decimal[0])):
            return ["values", "counts"]
        names_labels = any(mentions(sheet.names[at], LABEL_WORDS) for at in columns if at in text)
        return ["values", "labels", *["counts"] * bool(whole)] if names_labels else ["values"]
    if len(whole) == 1:
        return ["counts"] if _is_tally(sheet, text, whole[0]) else ["values", "labels", "counts"]
    if len(whole) == 2 and not text:
        return ["histogram"] if names_histogram else ["histogram", "table", "counts", "values"]
    if _is_table(sheet):
        return ["table"]
    if text:
        return ["table", "counts", "values", "labels"]
    if len(sheet.rows) == 1:
        return ["counts", "table", "values", "labels"]
    return ["allocations"] if _are_partitions(sheet, whole) else ["table", "allocations", "values"]


def _readings_of_text(sheet: Sheet, columns: list[int]) -> list[str]:
    """Labels, unless a column looks like numbers that are spoilt or left out."""
    for column in columns:
        cells = sheet.first_cells[column]
        if is_only(sheet.names[column], COUNT_WORDS) and cells and cells[0][0].isdigit():
            return ["counts"]
        decimals = sum(bool(re.fullmatch(r"\W?\d+[.,]\d+ ?%?", cell)) for cell in cells)
        if len(columns) == 1 and 4 * decimals > len(cells):
            return ["values", "labels"]
    is_named = any(mentions(sheet.names[at], LABEL_WORDS) for at in columns)
    lacks_data = any(sheet.names[at] for at in sheet.of_kind("empty"))
    return (
        ["values", "labels"]
        if lacks_data and not (is_named or sheet.options.columns)
        else ["labels"]
    )


def _are_shares(sheet: Sheet, column: int) -> bool:
    if len(sheet.rows) > 10**6:
        return False
    numbers = np.nan_to_num(sheet.numbers([column]))
    is_within = 0 <= numbers.min() <= numbers.max() <= 100
    return bool(is_within and np.isclose(numbers.sum(), [1, 100], rtol=1e-3).any())


def _is_tally(sheet: Sheet, text: list[int], numbers: int) -> bool:
    """Whether a column of whole numbers stands beside labels that are each listed once."""
    if len(text) != 1 or mentions(sheet.names[numbers], MEASURE_WORDS):
        return False
    name, cells = sheet.names[text[0]], sheet.columns[text[0]]
    return (not name or mentions(name, LABEL_WORDS)) and cells.n_unique() == len(cells)


def _is_table(sheet: Sheet) -> bool:
    """Whether the names on some side speak of samples or of species."""
    naming, columns = matrices.table_parts(sheet)
    is_listed_once = naming is None or sheet.columns[naming].n_unique() > 0.9 * len(sheet.rows)
    return len(columns) > 1 and is_listed_once and matrices.named_side(sheet, naming, columns) != 0


def _are_partitions(sheet: Sheet, columns: list[int]) -> bool:
    """Whether each of many rows uses all the numbers from 1 to its largest, as samplers do."""
    if min(len(sheet.rows), len(columns)) < 10:
        return False
    ranked = np.sort(sheet.numbers(columns), axis=1)
    return bool((ranked[:, 0] == 1).all() and np.isin(np.diff(ranked, axis=1), (0, 1)).all())
