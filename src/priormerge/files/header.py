"""Where the table starts among the first rows of a file, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass

from priormerge.errors import InputError
from priormerge.files.grid import Grid, Rows
from priormerge.files.options import Options
from priormerge.files.text_header import count_titles, in_doubt, is_text_header
from priormerge.files.words import (
    HEADING_WORDS,
    LABEL_WORDS,
    SIZE_WORDS,
    folded,
    is_code,
    is_content,
    is_heading,
    is_number,
    is_only,
    is_remark,
    is_run,
    is_text,
)

_TITLE_ROWS = 20
_YEAR = re.compile(r"(19|20)\d\d")
_FAULTY_NUMBER = re.compile(r"(?i)^\W*(about|approx|circa|ca|c\.|over|under)?\W*\d|\d[.,]\d")


@dataclass(frozen=True)
class Top:
    """The data start at row index `start`, and have `width` columns, named if there is a header.

    `is_guess` says that the table holds only text, and that the user has not settled its header.
    """

    start: int
    width: int
    names: list[str] | None
    is_guess: bool = False


def find_top(grid: Grid, options: Options) -> Top:
    """Tell titles, comments and the header from the data."""
    table = _Table(grid, options)
    place, has_header = table.first_row()
    index, width = table.indices[place], table.width
    is_guess = not table.numeric and options.header is None and not table.is_wanted(place)
    if has_header if options.header is None else options.header:
        names = table.names(place)
        return Top(index + 1, len(names), names, is_guess)
    if index and options.header is None:  # numpy.savetxt writes the header as a comment
        comment = "".join(grid.head[index - 1]).lstrip("# ")
        names = comment.split(None if table.is_spaced else grid.separator)
        if len(names) == width and table.wanted & set(map(folded, names)):
            return Top(index, width, [name.strip() for name in names])
    return Top(index, width, None, is_guess)


class _Table:
    """The first rows that are neither empty nor comments, and which columns hold numbers."""

    def __init__(self, grid: Grid, options: Options) -> None:
        self.options, self.is_spaced = options, grid.separator == " "
        self.indices = [index for index, row in enumerate(grid.head) if is_content(row)]
        if not self.indices:
            raise InputError("The file is empty.")
        self.rows: Rows = [grid.head[index] for index in self.indices]
        self.wanted = {folded(name) for name in options.named_columns if not str(name).isdigit()}
        lower = self.rows[min(len(self.rows) // 2, _TITLE_ROWS) :]
        lengths = Counter(map(len, lower))
        self.width = max(lengths, key=lambda length: (lengths[length], -length))
        columns = [[row[at] for row in lower if at < len(row)] for at in range(self.width)]
        self.numeric = [at for at, cells in enumerate(columns) if self._holds_numbers(cells)]
        self.filled_width = sum(map(any, columns))
        self.fewest_filled = min(sum(map(bool, row)) for row in lower)
        # An empty row sets off what is above it, such as the details of an export.
        self.after_gaps = [
            place
            for place, index in enumerate(self.indices[:_TITLE_ROWS])
            if place and not any(grid.head[index - 1])
            if any(map(any, grid.head[index + 1 : index + 2]))  # unless the file is double-spaced
        ]

    def first_row(self) -> tuple[int, bool]:
        """The place of the table's first row, and whether it looks like a header."""
        is_placed = self.options.skip is not None
        places = range(min(len(self.rows), 1 if is_placed else _TITLE_ROWS))
        may_be_named = self.options.header is not False
        if not self.numeric:
            if may_be_named and (named := [place for place in places if self.is_wanted(place)]):
                return named[0], True
            place = 0 if is_placed else count_titles(self.rows, min(self.after_gaps, default=0))
            return place, self.options.header is None and (
                self._is_above_row_names(place)
                or is_text_header(self.rows[place], self.rows[place + 1 :])
            )
        header = None
        for place in places if may_be_named else ():
            if header is None and self._is_title(place):
                continue
            is_data = self._is_data(place)
            if is_data and header is not None and not self._is_above_row_names(place):
                break
            if self._is_header(place) and self._may_follow_titles(place):
                header = place
            if is_data:
                break
        if header is not None:
            return header, True
        return next((place for place in places if not self._is_title(place)), 0), False

    def names(self, place: int) -> list[str]:
        names = self.rows[place]
        if self._lacks_corner(place):
            return ["", *names]
        if 1 < len(names) < self.width:
            raise InputError(
                f"The header has {len(names):,} names, but the rows have {self.width:,} cells. "
                "Quote the cells that hold the separator, or give --skip or --separator."
            )
        return names + [""] * (self.width - len(names))

    def is_wanted(self, place: int) -> bool:
        """Whether the row holds a name that the user asked for."""
        return not self.wanted.isdisjoint(map(folded, self.rows[place]))

    def _holds_numbers(self, cells: list[str]) -> bool:
        numbers = sum(map(is_number, cells))
        if self.options.layout in ("labels", None) and any(map(is_code, cells)):
            return False
        if self.options.layout == "labels":  # among labels, a word may well stand above numbers
            return 0 < numbers == sum(map(bool, cells))
        return numbers >= max(1, sum(map(is_text, cells)))

    def _numeric_cells(self, place: int) -> list[str]:
        row = self.rows[place] if place < len(self.rows) else []
        return [row[column] for column in self.numeric if column < len(row)]

    def _is_data(self, place: int) -> bool:
        cells = self._numeric_cells(place)
        return any(cells) and not any(map(is_text, cells))

    def _is_title(self, place: int) -> bool:
        """Whether a row is a title, whatever follows it."""
        first, *rest = row = self.rows[place]
        if not is_text(first) or self.options.skip is not None:
            return False
        if self._is_data(place) and place < 2:  # such as "Survey, 2024"
            is_dated = place + 1 in self.after_gaps and len(row) == 2 and _YEAR.fullmatch(row[1])
            if is_dated or self._is_surely_header(place + 1):
                return True
        if self.is_spaced and len(row) > self.width:
            return is_text(row[-1]) or len(self.numeric) == self.width
        if self.is_wanted(place):
            return False
        if (self.is_spaced or " " in first) and len(row) < self.width - 1:
            return not any(map(is_number, rest[:-1]))
        is_prose = " " in first or is_remark(first) or self.width > 2
        return is_prose and not any(rest) and self.fewest_filled > 1

    def _is_surely_header(self, place: int) -> bool:
        """Whether there is a row at `place` with a name such as `count` above numbers."""
        return any(
            is_only(cell, HEADING_WORDS | SIZE_WORDS) or folded(cell) in self.wanted
            for cell in self._numeric_cells(place)
        )

    def _may_follow_titles(self, place: int) -> bool:
        """Whether the rows above `place` can be titles, rather than a header and faulty data."""
        if self._is_surely_header(place):
            return True
        start = max((after for after in self.after_gaps if after <= place), default=0)
        if self.filled_width > 1:
            return all(
                sum(map(bool, self.rows[at])) <= self.filled_width / 2
                or len(self.rows[at]) > self.width + (not self.is_spaced)
                or self._is_title(at)
                for at in range(start, place)
            )
        # In a lone column, only its wording tells a title from a header.
        titles = ["".join(row) for row in self.rows[start:place]]
        return all((" " in title or is_remark(title)) and not is_heading(title) for title in titles)

    def _lacks_corner(self, place: int) -> bool:
        """Whether the row is a name short because R leaves out that of the column of row names."""
        row, below = self.rows[place], self._first_cells_below(place)
        if len(row) != self.width - 1:
            return False
        # Under `species count`, the cells of `Quercus robur 12` are a label cut in two.
        names_text = is_heading(row[0]) and is_only(row[0], LABEL_WORDS) and 0 not in self.numeric
        return self.width == 2 or (len(set(below)) == len(below) and not names_text)

    def _first_cells_below(self, place: int) -> list[str]:
        return [row[0] for row in self.rows[place + 1 :]]

    def _is_above_row_names(self, place: int) -> bool:
        """Whether the row has a name for every column but the first, which names the rows."""
        corner, *names = [""] * self._lacks_corner(place) + self.rows[place]
        below = self._first_cells_below(place)
        if corner or not (names and all(names) and all(below)) or len(set(below)) < len(below):
            return False
        if all(map(is_text, names)):
            return True
        # Numbers are names too, unless the row may be one of data that is a cell short.
        is_whole = len(names) > 1 or not self.rows[place][0]
        return (
            is_whole
            and len(set(names)) == len(names)
            and (all(map(is_text, below)) or is_run(below))
        )

    def _is_header(self, place: int) -> bool:
        if self.is_spaced and len(self.rows[place]) > self.width:
            return False
        if self.is_wanted(place) or self._is_above_row_names(place):
            return True
        cells = self._numeric_cells(place)
        numbers, texts = sum(map(is_number, cells)), [cell for cell in cells if is_text(cell)]
        if numbers > len(texts) or (numbers and len(texts) < 2):
            return self._is_header_of_numbers(place)
        if not texts or any(map(is_heading, self.rows[place])):
            return bool(texts)
        if self.options.layout == "labels" and self.filled_width == 1:
            below = self._first_cells_below(place)
            return all(map(is_number, below)) and not any(map(is_code, below))
        return len(texts) > 1 or not _FAULTY_NUMBER.search(texts[0])

    def _is_header_of_numbers(self, place: int) -> bool:
        """Years or site numbers beside a corner, or the positions of the columns."""
        corner, *rest = row = self.rows[place]
        if is_number(corner):
            # A sampler, too, may start with each observation in a cluster of its own.
            below = self.rows[place + 1 :]
            is_odd = bool(below) and all(len(set(other)) < len(other) for other in below)
            may_be = is_odd and len(row) >= 5 and corner in ("0", "1") and is_run(row)
            is_sure = corner == "0" and len(row) >= 8
        elif len(set(row)) < len(row) or not all(row) or corner in self._first_cells_below(place):
            return False
        else:
            are_years = len(rest) > 1 and all(map(_YEAR.fullmatch, rest))
            may_be = is_heading(corner) or are_years or (len(rest) > 2 and is_run(rest))
            is_sure = len(rest) > 1 and (is_heading(corner) or (are_years and is_run(rest)))
        if may_be and not is_sure and self.options.header is None:
            raise in_doubt(row)
        return may_be
