"""Where the table starts among the first rows of a file, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from priormerge.errors import InputError
from priormerge.files.delimited import HEAD_ROWS, Rows
from priormerge.files.known_formats import recognised, unwritten_header
from priormerge.files.options import AmbiguousFileError, Options, Suggestion
from priormerge.files.sheet import Sheet
from priormerge.files.words import (
    folded,
    holds_numbers,
    is_code,
    is_listed,
    is_missing,
    is_number,
    is_run,
    is_text,
    role,
    shown,
    template,
)

MOST_TITLES = 20

_YEAR = re.compile(r"(19|20)\d\d")
# A number with a slip of the finger, a sign or a remark: l2, 12*, about 12.
_SPOILT_NUMBER = re.compile(r"[lIOo]\d+|\W*\d.*|.*\s\d[\d.,]*")
# What R and pandas call a column that has no name.
_PLACEHOLDERS = ("x", "V1", "0")


@dataclass(frozen=True)
class Top:
    """The data start at row index `start` and have `width` columns, named if there is a header.

    `is_open` says that the table holds no numbers, so that its first row may yet be a header.
    """

    start: int
    width: int
    names: list[str] | None = None
    is_open: bool = False


def is_wanted(row: Sequence[str], options: Options) -> bool:
    """Whether the row holds a name that the user asked for."""
    wanted = {folded(name) for name in options.named_columns if not str(name).isdigit()} - {"none"}
    return bool(wanted) and not wanted.isdisjoint(map(folded, row))


def find_top(head: Rows, options: Options, is_spaced: bool = False) -> Top:
    """Tell the titles and the header from the data, in the first rows of a file."""
    table = _Table(head, options, is_spaced)
    if names := unwritten_header(table.rows[0]):
        return Top(table.indices[0], len(names), names)
    place = 0 if options.skip is not None else table.first_row()
    has_header = table.has_header(place) if options.header is None else options.header
    if not has_header:
        return Top(table.indices[place], table.width, is_open=has_header is None)
    names = [""] * table.lacks_corner(place) + table.rows[place]
    if 1 < len(names) < table.filled_width:
        raise InputError(
            f"The header has {len(names):,} names, but the rows have {table.width:,} cells. "
            "Quote any cell that holds the separator."
        )
    names += [""] * (table.width - len(names))
    return Top(table.indices[place] + 1, len(names), names)


def starts_with_header(sheet: Sheet) -> bool:
    """Whether the first row of a table of text names its columns. Asks if nothing shows it."""
    row = [column[0] or "" for column in sheet.columns]
    rests = [column[1:].drop_nulls() for column in sheet.columns]
    recurs = [cell in rest for cell, rest in zip(row, rests, strict=True)]
    below = [rest.head(HEAD_ROWS).to_list() for rest in rests]
    if any(map(is_listed, row)):
        if any(is_listed(cell) and not again for cell, again in zip(row, recurs, strict=True)):
            return True
    elif any(recurs) or any(map(_is_like, row, below)):
        return False
    elif row[-1] in _PLACEHOLDERS and all(map(is_text, below[-1])):
        return True
    elif not any(map(is_text, row)):
        return False
    doubt = _header_or_data(row)
    if len(sheet.rows) > 1 and (" " in row[0] or sheet.rows[1] > sheet.rows[0] + 1):
        doubt.choices += [
            Suggestion("it is a title, above a header", skip=int(sheet.rows[1]) - 1, header=True),
            Suggestion("it is a title, above data", skip=int(sheet.rows[1]) - 1, header=False),
        ]
    raise doubt


class _Table:
    """The first rows that are not empty, and which of their columns hold numbers."""

    def __init__(self, head: Rows, options: Options, is_spaced: bool) -> None:
        self.options, self.is_spaced = options, is_spaced
        self.indices = [index for index, row in enumerate(head) if "".join(row).strip("#")]
        if not self.indices:
            raise InputError("The file is empty.")
        self.rows = [head[index] for index in self.indices]
        lower = self.rows[min(len(self.rows) // 2, MOST_TITLES) :]
        lengths = Counter(map(len, lower))
        self.width = max(lengths, key=lambda length: (lengths[length], -length))
        columns = [[row[at] for row in lower if at < len(row)] for at in range(self.width)]
        filled = [at for at, cells in enumerate(columns) if any(cells)] or [0]
        self.is_lone, self.filled_width = len(filled) == 1, filled[-1] + 1
        gaps = [at for at in filled if all(map(is_missing, columns[at])) and not self.is_lone]
        self.numeric = [at for at in filled if holds_numbers(columns[at])] or gaps
        cells = ["".join(row) for row in self.rows[1:]]
        # Among labels, a word may well stand above numbers.
        are_labels = options.layout == "labels" and not all(map(is_number, cells))
        if self.is_lone and (are_labels or any(map(is_code, cells))):
            self.numeric = []

    def first_row(self) -> int:
        """The place of the table's first row, below any titles."""
        places = range(min(len(self.rows), MOST_TITLES))
        first = next((place for place in places if not self._is_title(place)), 0)
        for place in places if self.options.header is not False else ():
            is_named = self._is_known(place) or self._is_listed(place)
            is_above_data = not any(map(self._is_data, range(place)))
            is_titled = (
                self.numeric or self._is_known(place) or all(map(self._is_short, range(place)))
            )
            if is_named and is_above_data and is_titled:
                return place
            # An empty row sets off what is above a header, such as the details of an export.
            is_above_numbers = self._is_above_numbers(place) and self._is_data(place + 1)
            if self._follows_gap(place) and (is_named or (is_above_data and is_above_numbers)):
                return place
        return first

    def has_header(self, place: int) -> bool | None:
        """Whether the row at `place` is a header. None if the table holds no numbers to tell by."""
        if self._is_known(place) or self._is_above_row_names(place):
            return True
        if not self.numeric:
            return None
        row, cells = self.rows[place], self._numeric_cells(place)
        texts, numbers = list(filter(is_text, cells)), list(filter(is_number, cells))
        if self.is_spaced and len(row) > self.width:
            return False
        if len(texts) > max(1, len(numbers)) or (any if texts else all)(map(is_listed, row)):
            return True
        if numbers or not texts:
            return self._are_numbers_names(place, numbers)
        below = self._first_cells_below(place)
        is_like = row[0] in below or (len(row[0]) > 1 and _is_like(row[0], below))
        # Above counts, a small word that nothing explains may be a remark in place of one.
        is_remark = self.options.layout == "counts" and texts[0].islower()
        may_be_data = 0 not in self.numeric and (is_like or is_remark)
        if may_be_data or _SPOILT_NUMBER.fullmatch(texts[0]):
            raise _header_or_data(row)
        return True

    def lacks_corner(self, place: int) -> bool:
        """Whether the row is a name short because R leaves out that of the column of row names."""
        row, below = self.rows[place], self._first_cells_below(place)
        if not len(row) + 1 == self.width == self.filled_width or len(set(below)) < len(below):
            return False
        if len(row) == 1 and " " in row[0]:
            return False
        # Under `species count`, the cells of `Quercus robur 12` are a label cut in two.
        return all(map(str.isdigit, below)) if 0 in self.numeric else role(row[0]) != "label"

    def _are_numbers_names(self, place: int, numbers: list[str]) -> bool:
        """Numbers may be names too: years, sites, or the positions of the columns."""
        row, below = self.rows[place], self._first_cells_below(place)
        if not below or len(set(row)) < len(row):
            return False
        if is_run(row):
            has_decimals = all("." in "".join(other) for other in self.rows[place + 1 :])
            is_sure = row[0] == "0" and len(row) >= 8
            may_be = row[0] in ("0", "1") if len(row) >= 5 else row[0] == "0" and has_decimals
        else:
            is_sure = is_listed(row[0]) and len(numbers) > 1
            is_label = not is_text(row[0]) or _is_like(row[0], below) or row[0] in below
            may_name = all(cell.isdigit() and cell != "0" for cell in numbers) and not is_label
            may_be = role(row[0]) in ("label", "sample") or (
                may_name and (len(numbers) > 1 or any(map(_YEAR.fullmatch, numbers)))
            )
        if may_be and not is_sure:
            raise _header_or_data(row)
        return is_sure

    def _is_title(self, place: int) -> bool:
        """Whether the row is narrower than the table, or is a sentence above its header."""
        row = self.rows[place]
        first, *rest = filter(None, row)
        if not is_text(first) or place + 1 == len(self.rows):
            return False
        is_headed = self._is_above_numbers(place + 1)
        if self.is_lone:
            return bool(self.numeric and re.match("#|%|//", first)) or (" " in first and is_headed)
        if self.is_spaced and len(row) > self.width:
            return is_text(row[-1]) or len(self.numeric) == self.width
        if self._is_above_row_names(place) and not (row[0] and is_headed):
            return False
        if len(rest) == 1 and _YEAR.fullmatch(rest[0]):  # such as "Survey, 2024"
            return is_headed or self._follows_gap(place + 1)
        if not self.numeric:
            return not rest and (" " in first or len(row) == 1)
        is_narrow = 2 * (1 + len(rest)) <= self.filled_width or len(row) < self.filled_width
        return is_narrow and (is_headed or not self._is_data(place))

    def _is_short(self, place: int) -> bool:
        """Whether a row of text may be a title, or a band of group names."""
        row = self.rows[place]
        return " " in "".join(row) if self.is_lone else sum(map(bool, row)) < self.width

    def _is_known(self, place: int) -> bool:
        return is_wanted(self.rows[place], self.options) or bool(recognised(self.rows[place]))

    def _is_listed(self, place: int) -> bool:
        """Whether the row has a listed name, and is as wide as a header."""
        row = list(filter(None, self.rows[place]))
        if any(map(is_number, self._numeric_cells(place))) or (len(row) == 1) != self.is_lone:
            return False
        return (all if len(self.rows[place]) != self.width else any)(map(is_listed, row))

    def _follows_gap(self, place: int) -> bool:
        """Whether an empty row stands above this one, in a file that is not double-spaced."""
        if not 0 < place < len(self.rows) - 1:
            return False
        before, at, after = self.indices[place - 1 : place + 2]
        return at - before > after - at

    def _numeric_cells(self, place: int) -> list[str]:
        row = self.rows[place] if place < len(self.rows) else []
        return [row[at] for at in self.numeric if at < len(row) and row[at]]

    def _is_data(self, place: int) -> bool:
        cells = self._numeric_cells(place)
        return bool(cells) and not any(map(is_text, cells))

    def _is_above_numbers(self, place: int) -> bool:
        cells = self._numeric_cells(place)
        return all(map(is_text, cells)) and not all(map(_SPOILT_NUMBER.fullmatch, cells))

    def _first_cells_below(self, place: int) -> list[str]:
        return [row[0] for row in self.rows[place + 1 :]]

    def _is_above_row_names(self, place: int) -> bool:
        """Whether the row has a name for every column but the first, which names the rows."""
        corner, *names = [""] * self.lacks_corner(place) + self.rows[place]
        below = self._first_cells_below(place)
        if corner or not (names and all(names) and all(below)) or len(set(below)) < len(below):
            return False
        # Numbers are names too, unless the row may be one of data that is a cell short.
        is_whole = (len(names) > 1 or not self.rows[place][0]) and len(set(names)) == len(names)
        are_row_names = all(map(is_text, below)) or is_run(below)
        return all(map(is_text, names)) or (is_whole and are_row_names)


def _is_like(cell: str, below: list[str]) -> bool:
    """Whether `cell` is built like the labels below: numbered as they are, or a code as long."""
    if re.search(r"\d", cell) and template(cell) in map(template, below):
        return True
    is_coded = len(cell) == 1 or (cell.isupper() and len(set(below)) >= 8)
    return is_coded and bool(below) and all(len(other) == len(cell) for other in below)


def _header_or_data(row: list[str]) -> AmbiguousFileError:
    return AmbiguousFileError(
        f"The first row, {shown(', '.join(row))}, may be a header or data.",
        [Suggestion("it is a header", header=True), Suggestion("it is data", header=False)],
    )
