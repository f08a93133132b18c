"""Titles and the header above a table with no numbers, where any row might be a label."""

import re
from collections.abc import Callable

import polars as pl

from priormerge.errors import InputError
from priormerge.files.grid import Rows
from priormerge.files.words import (
    LABEL_WORDS,
    is_heading,
    is_remark,
    is_text,
    mentions,
    shown,
    words,
)

# A label stands first by chance. What fewer than one label in this many would do is no chance.
_UNLIKELY = 30
_FEW_LABELS = 5
_MOST_TITLES = 5
_NAMING_WORDS = LABEL_WORDS | {"name", "id"}
_TRAITS: list[Callable[[str], bool]] = [
    lambda cell: bool(re.search(r"\d", cell)),
    str.isupper,
    lambda cell: " " in cell,
]


def in_doubt(row: list[str]) -> InputError:
    """The refusal of a first row that can be read either way."""
    return InputError(
        f"The row {shown(', '.join(row))} may be a header or data. Give --header or --no-header."
    )


def count_titles(rows: Rows, set_off: int) -> int:
    """How many of `rows` stand above the table. An empty row follows the first `set_off`."""
    titles = 0
    for place, row in enumerate(rows[:_MOST_TITLES]):
        if rows.count(row) > 1 or any(map(_names_labels, rows[titles:place])):
            break
        is_clear = all(map(_is_prose, rows[titles:place])) or 0 < place == set_off
        # A title of one word has a capital, and is longer than the start of "My name is".
        is_under_word = place == 1 and re.match(r"[A-Z].{3}", rows[0][0]) and _names_labels(row)
        if (is_clear and place and any(map(is_heading, row))) or is_under_word:
            return place
        if place == titles and _is_title(row, rows[place + 1 :], place < set_off):
            titles += 1
    return titles


def is_text_header(row: list[str], below: Rows) -> bool:
    """Whether `row` names the columns of labels `below` it, rather than being part of them."""
    verdicts = [
        _is_name(cell, [other[at] for other in below if at < len(other) and other[at]])
        for at, cell in enumerate(row)
    ]
    is_alone = not below and len(set(row)) == len(row)  # a header with no data, perhaps
    if (None in verdicts or is_alone) and not any(verdicts):
        raise in_doubt(row)
    return any(verdicts)


def refuse_unlikely_start(columns: list[pl.Series]) -> None:
    """Refuse a first row taken for data if it occurs once where nearly every label repeats."""
    for column in columns:
        is_lone = column[0] is not None and (column == column[0]).sum() == 1
        if is_lone and column.is_unique().sum() * _UNLIKELY <= column.count():
            raise in_doubt([str(other[0] or "") for other in columns])


def _names_labels(row: list[str]) -> bool:
    return any(is_heading(cell) and mentions(cell, _NAMING_WORDS) for cell in row)


def _is_prose(row: list[str]) -> bool:
    return not any(row[1:]) and (" " in row[0] or is_remark(row[0])) and not _names_labels(row)


def _is_title(row: list[str], below: Rows, is_set_off: bool) -> bool:
    """Whether `row` is a remark, or has more words than a label could well have."""
    labels = [other[0] for other in below[len(below) // 4 :]]
    if not labels or not _is_prose(row):
        return False
    if is_remark(row[0]) and not any(map(is_remark, labels)):
        return True
    if all(sum(map(bool, other)) > 1 for other in below):
        return True
    spare = 0 if is_set_off else 1 if len(below) >= _UNLIKELY else 2
    return len(row[0].split()) > max(len(label.split()) for label in labels) + spare


def _is_name(cell: str, below: list[str]) -> bool | None:
    """Whether `cell` is the name of the labels `below` it; None if it may as well be one."""
    if cell in below:
        return None if _names_labels([cell]) else False
    if is_heading(cell):
        return True
    telling = frozenset(words(cell)) & _NAMING_WORDS
    if telling and not any(mentions(other, telling) for other in below):
        return not re.match(r"(?i)un(known|identified|classified)", cell)
    if cell in ("x", "V1", "0"):  # what R and pandas call a column with no name
        return not any(len(other) == len(cell) and is_text(other) for other in below[:20])
    if len(below) < _FEW_LABELS or not is_text(cell):
        return False
    odd = [trait for trait in _TRAITS if all(trait(other) != trait(cell) for other in below)]
    if len(below) >= _UNLIKELY:
        return bool(odd)
    return None if any(not trait(cell) for trait in odd) else False
