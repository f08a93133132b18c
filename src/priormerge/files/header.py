"""Where the table starts among the first rows of a file, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass

from priormerge.errors import InputError
from priormerge.files.grid import Rows
from priormerge.files.options import Options
from priormerge.files.words import (
    HEADING_WORDS,
    folded,
    is_comment,
    is_number,
    is_text,
    mentions,
    shown,
    words,
)

_TITLE_ROWS = 20


@dataclass(frozen=True)
class Top:
    """The data start at row index `start`, and have `width` columns, named if there is a header."""

    start: int
    width: int
    names: list[str] | None


def is_heading(cell: str) -> bool:
    """Whether `cell` is made only of words that usually name columns, such as `Species name`."""
    return bool(words(cell)) and set(words(cell)) <= HEADING_WORDS and not re.search(r"\d", cell)


def find_top(head: Rows, options: Options) -> Top:
    """Tell titles, comments and the header from the data."""
    content = [index for index, row in enumerate(head) if any(row) and not is_comment(row[0])]
    if not content:
        raise InputError("The file is empty.")
    table = _Table([head[index] for index in content], options)
    # An empty row sets off what is above it, such as the details of an export.
    set_off = [index for index, row in enumerate(head[:_TITLE_ROWS]) if not any(row)]
    header = None
    for place, index in enumerate(content[:_TITLE_ROWS] if options.header is not False else []):
        if place and options.skip is not None:
            break
        above = [(other, head[other]) for other in content[:place]]
        if all(
            table.is_title(row) or any(at < gap < index for gap in set_off) for at, row in above
        ):
            header = index if table.is_header(place) else header
        if table.is_data(head[index]):
            break
    if header is None:
        titles = 0
        while options.skip is None and titles < len(content) - 1 and table.is_lone_title(titles):
            titles += 1
        if not options.header:
            return Top(content[titles], table.width, None)
        header = content[titles]
    return _named(head[header], header + 1, table.width)


def _named(names: list[str], start: int, width: int) -> Top:
    if len(names) == width - 1:  # R leaves out the name of the column of row names
        names = ["", *names]
    elif len(names) < width and len(names) > 1:
        raise InputError(
            f"The header has {len(names):,} names, but the rows have {width:,} cells. "
            "Quote the cells that hold the separator, or give --skip or --separator."
        )
    return Top(start, max(width, len(names)), names + [""] * (width - len(names)))


class _Table:
    """The first rows that are neither empty nor comments, and which columns hold numbers."""

    def __init__(self, rows: Rows, options: Options) -> None:
        self.rows, self.options = rows, options
        self.wanted = {folded(name) for name in options.named_columns if not str(name).isdigit()}
        lower = rows[min(len(rows) // 2, _TITLE_ROWS) :]
        lengths = Counter(map(len, lower))
        self.width = max(lengths, key=lambda length: (lengths[length], -length))
        self.numeric = []
        for column in range(self.width):
            cells = [row[column] for row in lower if column < len(row)]
            numbers, texts = sum(map(is_number, cells)), sum(map(is_text, cells))
            # Among labels, a word may well stand above numbers.
            if numbers and texts <= (0 if options.layout == "labels" else numbers):
                self.numeric.append(column)
        self.fewest_filled = min(sum(map(bool, row)) for row in lower)

    def is_data(self, row: list[str]) -> bool:
        cells = self._numeric_cells(row)
        return any(cells) and not any(map(is_text, cells))

    def is_title(self, row: list[str]) -> bool:
        """Whether `row`, if a header follows it, is a title rather than the header."""
        filled = [cell for cell in row if cell]
        if self.width == 1:
            is_prose = " " in filled[0] or filled[0].startswith("#")
            return (is_prose or not self.numeric) and self.rows.count(row) == 1
        return len(filled) <= self.width / 2 or len(row) > self.width + 1

    def is_lone_title(self, place: int) -> bool:
        """Whether a row is a title even though no header follows."""
        first, *rest = self.rows[place]
        is_prose = " " in first or first.startswith("#") or not rest
        return is_prose and is_text(first) and not any(rest) and self.fewest_filled > 1

    def is_header(self, place: int) -> bool:
        row = self.rows[place]
        is_unique = self.rows.count(row) == 1
        if is_unique and self.wanted & {folded(cell) for cell in row}:
            return True
        if len(row) == self.width - 1:
            row = ["", *row]
            if self.width == 2 and " " in row[1]:
                return False
        cells = self._numeric_cells(row)
        numbers, texts = sum(map(is_number, cells)), sum(map(is_text, cells))
        if numbers > texts or (numbers and texts < 2):
            return self._is_header_of_numbers(row, place)
        if texts:
            is_measurement = self.width == 1 and re.search(r"^\W*\d| \d", row[0])
            return is_unique and not (place and is_measurement)
        return not self.numeric and self._is_header_of_text(row, place)

    def _is_header_of_numbers(self, row: list[str], place: int) -> bool:
        """Years or site numbers beside a blank or named corner, or pandas' 0, 1, 2, ..."""
        if len(row) >= 8 and row == [str(position) for position in range(len(row))]:
            return True
        if len(set(row)) < len(row) or not all(row[1:]):
            return False
        below = [other[0] for other in self.rows[place + 1 :]]
        if not row[0]:
            is_index = below == [str(position) for position in range(len(below))]
            return is_index or all(map(is_text, below))
        if not is_heading(row[0]) or row[0] in below:
            return False
        if len(row) == 2 and self.options.header is None:
            raise InputError(
                f"The row {shown(', '.join(row))} may be a header or data. "
                "Give --header or --no-header."
            )
        return True

    def _is_header_of_text(self, row: list[str], place: int) -> bool:
        if not row[0] and all(row[1:]) and not place:
            return all(other[0] for other in self.rows[1:])
        for column, cell in enumerate(row):
            below = [other[column] for other in self.rows[place + 1 :] if column < len(other)]
            if not cell or cell in below:
                continue
            if place:
                if is_heading(cell) and (self.width > 1 or place <= 2):
                    return True
            elif _stands_out(cell, [other for other in below if other]):
                return True
        return False

    def _numeric_cells(self, row: list[str]) -> list[str]:
        return [row[column] for column in self.numeric if column < len(row)]


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether `cell` reads as the name of the labels `below` it, rather than as one of them."""
    telling = frozenset(words(cell)) & HEADING_WORDS
    if is_heading(cell) or (telling and not any(mentions(other, telling) for other in below)):
        return True
    if len(below) < 5:
        return False
    if cell in ("x", "V1", "0"):  # what R and pandas call a column with no name
        return not any(len(other) == len(cell) and is_text(other) for other in below[:20])
    all_have_digits = all(re.search(r"\d", other) for other in below)
    all_in_capitals = all(other.isupper() for other in below)
    return is_text(cell) and (
        (all_have_digits and not re.search(r"\d", cell)) or (all_in_capitals and not cell.isupper())
    )
