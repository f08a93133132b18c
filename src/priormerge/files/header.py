"""Where the table starts among the first rows of a file, and whether it has a header."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass

from priormerge.errors import InputError
from priormerge.files.grid import Grid, Rows
from priormerge.files.options import Options
from priormerge.files.words import (
    HEADING_WORDS,
    LABEL_WORDS,
    SIZE_WORDS,
    folded,
    is_code,
    is_content,
    is_number,
    is_only,
    is_text,
    mentions,
    shown,
    words,
)

_TITLE_ROWS = 20
_FAULTY_NUMBER = re.compile(r"(?i)^\W*(about|approx|circa|ca|c\.|over|under)?\W*\d|\d[.,]\d")


@dataclass(frozen=True)
class Top:
    """The data start at row index `start`, and have `width` columns, named if there is a header."""

    start: int
    width: int
    names: list[str] | None


def is_heading(cell: str) -> bool:
    """Whether `cell` is made only of words that usually name columns, such as `Species name`."""
    return is_only(cell, HEADING_WORDS) and not re.search(r"\d", cell)


def find_top(grid: Grid, options: Options) -> Top:
    """Tell titles, comments and the header from the data."""
    head = grid.head
    content = [index for index, row in enumerate(head) if is_content(row)]
    if not content:
        raise InputError("The file is empty.")
    table = _Table([head[index] for index in content], options, grid.separator == " ")
    header = None
    for place, index in enumerate(content[: _TITLE_ROWS if options.skip is None else 1]):
        # A title such as "Survey, 2024" looks like data, but for the header that follows it.
        if header is None and place < 2 and table.is_title_with_number(place):
            continue
        if options.header is not False and table.is_header(place):
            # An empty row sets off what is above it, such as the details of an export.
            gap = max((at for at in range(index) if not any(head[at])), default=0)
            if not any(map(any, head[index + 1 : index + 2])):  # unless the file is double-spaced
                gap = 0
            if table.may_follow_titles(place, set_off=bisect(content, gap - 1)):
                header = index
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

    def __init__(self, rows: Rows, options: Options, is_spaced: bool) -> None:
        self.rows, self.options, self.is_spaced = rows, options, is_spaced
        self.wanted = {folded(name) for name in options.named_columns if not str(name).isdigit()}
        lower = rows[min(len(rows) // 2, _TITLE_ROWS) :]
        lengths = Counter(map(len, lower))
        self.width = max(lengths, key=lambda length: (lengths[length], -length))
        columns = [[row[at] for row in lower if at < len(row)] for at in range(self.width)]
        self.numeric = [at for at, cells in enumerate(columns) if self._holds_numbers(cells)]
        self.filled_width = sum(map(any, columns))
        self.fewest_filled = min(sum(map(bool, row)) for row in lower)

    def _holds_numbers(self, cells: list[str]) -> bool:
        numbers = sum(map(is_number, cells))
        if self.options.layout in ("labels", None) and any(map(is_code, cells)):
            return False
        if self.options.layout == "labels":  # among labels, a word may well stand above numbers
            return 0 < numbers == sum(map(bool, cells))
        return numbers >= max(1, sum(map(is_text, cells)))

    def is_data(self, row: list[str]) -> bool:
        cells = self._numeric_cells(row)
        return any(cells) and not any(map(is_text, cells))

    def is_title_with_number(self, place: int) -> bool:
        row = self.rows[place]
        return is_text(row[0]) and self.is_data(row) and self._is_surely_header(place + 1)

    def _is_surely_header(self, place: int) -> bool:
        """Whether there is a row at `place` with a name such as `count` above numbers."""
        cells = self._numeric_cells(self.rows[place]) if place < len(self.rows) else []
        return any(
            is_only(cell, HEADING_WORDS | SIZE_WORDS) or folded(cell) in self.wanted
            for cell in cells
        )

    def may_follow_titles(self, place: int, set_off: int) -> bool:
        """Whether the rows above `place` can be titles. The first `set_off` of them stand apart."""
        if self._is_surely_header(place):
            return True
        above = self.rows[:place]
        if self.filled_width > 1:
            return all(
                sum(map(bool, row)) <= self.filled_width / 2 or self._is_too_long(row)
                for row in above[set_off:]
            )
        # In a lone column, only its wording tells a title from a header or a label.
        titles = ["".join(row) for row in above]
        if any(map(is_heading, titles)) or any(self.rows.count(row) > 1 for row in above):
            return False
        is_prose = [" " in title or title.startswith("#") for title in titles[set_off:]]
        name = "".join(self.rows[place])
        is_named = is_only(name, LABEL_WORDS) or folded(name) in self.wanted
        return len(is_prose) <= 2 and (all(is_prose) or is_named)

    def is_lone_title(self, place: int) -> bool:
        """Whether a row is a title even though no header follows."""
        first, *rest = self.rows[place]
        if self.is_spaced and self._is_too_long(self.rows[place]):
            return all(map(is_text, self._numeric_cells(self.rows[place]) + rest[-1:]))
        is_prose = " " in first or first.startswith("#") or not rest
        return is_prose and is_text(first) and not any(rest) and self.fewest_filled > 1

    def is_header(self, place: int) -> bool:
        row = self.rows[place]
        if self.is_spaced and self._is_too_long(row):
            return False
        is_unique = self.rows.count(row) == 1
        if is_unique and self.wanted & {folded(cell) for cell in row}:
            return True
        if len(row) == self.width - 1:
            row = ["", *row]
            if self.width == 2 and " " in row[1]:
                return False
        row_names = [other[0] for other in self.rows[place + 1 :]]
        has_row_names = all(row_names) and len(set(row_names)) == len(row_names)
        if self.width > 1 and not row[0] and all(map(is_text, row[1:])) and has_row_names:
            return not place or bool(self.numeric)
        cells = self._numeric_cells(row)
        numbers, texts = sum(map(is_number, cells)), sum(map(is_text, cells))
        if numbers > texts or (numbers and texts < 2):
            return self._is_header_of_numbers(row, place)
        if texts:
            return is_unique and self._names_numbers(row, place)
        return not self.numeric and self._is_header_of_text(row, place)

    def _names_numbers(self, row: list[str], place: int) -> bool:
        """Whether text above columns of numbers is their name, rather than one more entry."""
        if any(map(is_heading, row)):
            return True
        if self.options.layout == "labels" and self.filled_width == 1:
            below = [other[0] for other in self.rows[place + 1 :]]
            follows_titles = all(" " in other[0] for other in self.rows[:place])
            return follows_titles and all(map(is_number, below)) and not any(map(is_code, below))
        texts = [cell for cell in self._numeric_cells(row) if is_text(cell)]
        return len(texts) > 1 or not _FAULTY_NUMBER.search(texts[0])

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
        for column, cell in enumerate(row):
            below = [other[column] for other in self.rows[place + 1 :] if column < len(other)]
            if not cell or cell in below:
                continue
            if place:
                if is_heading(cell):
                    return True
            elif _stands_out(cell, [other for other in below if other]):
                return True
        return False

    def _is_too_long(self, row: list[str]) -> bool:
        return len(row) > self.width + (not self.is_spaced)

    def _numeric_cells(self, row: list[str]) -> list[str]:
        return [row[column] for column in self.numeric if column < len(row)]


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether `cell` reads as the name of the labels `below` it, rather than as one of them."""
    if is_heading(cell) and len(cell) > 1:
        return True
    telling = frozenset(words(cell)) & (LABEL_WORDS | {"name", "id"})
    if telling and not any(mentions(other, telling) for other in below):
        return True
    if cell in ("x", "V1", "0"):  # what R and pandas call a column with no name
        return not any(len(other) == len(cell) and is_text(other) for other in below[:20])
    if len(below) < 5:
        return False
    all_have_digits = all(re.search(r"\d", other) for other in below)
    all_in_capitals = all(other.isupper() for other in below)
    return is_text(cell) and (
        (all_have_digits and not re.search(r"\d", cell)) or (all_in_capitals and not cell.isupper())
    )
