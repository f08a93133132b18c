"""A file's table: named columns of cells, which give numbers, counts or labels on request."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError
from priormerge.files.numerals import evident_mark, to_numbers
from priormerge.files.options import Column, Options
from priormerge.files.result import counted
from priormerge.files.words import (
    INDEX_WORDS,
    ONE_GROUP,
    folded,
    is_code,
    is_number,
    is_only,
    is_text,
    shown,
)

_SAMPLED_CELLS = 200


@dataclass(eq=False)
class Sheet:
    """Columns are referred to by position. An empty cell is null, and a missing name is "".

    `rows` are the row numbers in the file. `notes` grows as choices are made.
    """

    columns: list[pl.Series]
    names: list[str]
    rows: Sequence[int] | Ints
    options: Options
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def first_cells(self) -> list[list[str]]:
        """Each column's first filled cells, as text."""
        depth = max(12, min(_SAMPLED_CELLS, 10**6 // len(self.columns)))
        filled = (column.drop_nulls() if column.has_nulls() else column for column in self.columns)
        return [list(map(str, column.head(depth).to_list())) for column in filled]

    @cached_property
    def kinds(self) -> list[str]:
        """For each column, judging by its first cells: empty, text, whole or decimal."""
        return list(map(_kind, self.first_cells))

    @cached_property
    def has_row_names(self) -> bool:
        """Whether the first column only names the rows, as R and pandas write it."""
        if len(self.columns) < 2 or not any(self.names) or self.kinds[0] == "decimal":
            return False
        return not self.names[0] or is_only(self.names[0], INDEX_WORDS)

    @cached_property
    def evident_mark(self) -> str | None:
        numeric = self.of_kind("whole", "decimal")
        return evident_mark([cell for column in numeric for cell in self.first_cells[column]])

    def of_kind(self, *kinds: str) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def name(self, column: int) -> str:
        """A column's name or position, for messages."""
        return shown(self.names[column]) if self.names[column] else str(column + 1)

    def listed(self, columns: Sequence[int]) -> str:
        more = f" and {len(columns) - 8:,} more" if len(columns) > 8 else ""
        return ", ".join(map(self.name, columns[:8])) + more

    def find(self, wanted: Column) -> int:
        """The column with this name, or else at this position, counted from 1."""
        comparisons: list[Callable[[object], str]] = (
            [str, folded] if isinstance(wanted, str) else []
        )
        for form in comparisons:
            found = [
                at for at, name in enumerate(self.names) if name and form(name) == form(wanted)
            ]
            if len(found) > 1:
                raise InputError(f"Several columns are called {shown(wanted)}. Give a position.")
            if found:
                return found[0]
        if re.fullmatch("[0-9]{1,9}", folded(wanted)) and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        raise InputError(
            f"There is no column {shown(wanted)}. The columns are "
            f"{self.listed(range(len(self.columns)))}; positions count from 1."
        )

    def numbers(self, columns: Sequence[int], *, whole: bool = False) -> Floats:
        """The finite numbers in `columns`, as (rows, columns), with NaN for an empty cell."""
        parts = [self.columns[column] for column in columns]
        typed = all(part.dtype.is_numeric() for part in parts)
        cells = pl.concat([part.cast(pl.Float64 if typed else pl.String) for part in parts])
        parsed, note = to_numbers(
            cells,
            whole=whole,
            given=self.options.decimal,
            evident=self.evident_mark,
            separator=self.separator,
        )
        self.note(note)
        shape = len(columns), len(self.rows)
        faulty = cells.is_not_null() & ~parsed.is_finite().fill_null(False)
        if faulty.any():
            self.refuse(faulty.to_numpy().reshape(shape).T, columns, "is not a finite number")
        return parsed.to_numpy().reshape(shape).T

    def counts(self, columns: Sequence[int]) -> Ints:
        """The counts in `columns`, as (rows, columns). An empty cell is zero, and is noted."""
        numbers = self.numbers(columns, whole=True)
        if (empty := np.isnan(numbers)).any():
            self.note(f"{counted(int(empty.sum()), 'empty cell')} read as 0")
            numbers = np.where(empty, 0.0, numbers)
        self.refuse(numbers < 0, columns, "is negative, and a count cannot be")
        self.refuse(
            numbers != np.floor(numbers),
            columns,
            "is not a whole count. Shares do not say how many observations there were",
        )
        limits.refuse_above(limits.OBSERVATIONS, numbers.max(initial=0), "observations")
        limits.refuse_above(limits.OBSERVATIONS, numbers.sum(), "observations")
        return numbers.astype(np.int64)

    def text(self, column: int) -> pl.Series:
        """A column as labels. Two spellings that look the same are made the same."""
        cells = self.columns[column]
        cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
        if (cells.str.len_bytes() == cells.str.len_chars()).all():
            return cells
        return cells.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)

    def note(self, note: str | None) -> None:
        if note and note not in self.notes:
            self.notes.append(note)

    def refuse(self, faulty: np.ndarray, columns: Sequence[int], fault: str) -> None:
        """Name the row and the cell of the first true entry in `faulty`, if there is one."""
        if not faulty.any():
            return
        row, place = divmod(int(np.argmax(faulty)), len(columns))
        cell = self.columns[columns[place]][row]
        near_top = (
            " (if the table starts further down, give --skip)"
            if row == 0 and "number" in fault
            else ""
        )
        raise InputError(
            f"Row {self.rows[row]:,}, column {self.name(columns[place])}: "
            f"{'the cell' if cell is None else shown(cell)} {fault}"
            f"{near_top if cell and is_text(str(cell)) else ''}."
        )


def _kind(cells: list[str]) -> str:
    if not cells:
        return "empty"
    numbers = [cell for cell in cells if is_number(cell)]
    distinct = set(numbers)
    if any(map(is_code, distinct)) or not numbers or len(numbers) < sum(map(is_text, cells)):
        return "text"
    fractions = {cell for cell in distinct if not _is_whole(cell)}
    if not all(re.match(ONE_GROUP, cell) for cell in fractions):
        return "decimal"
    # A few cells such as 1.200 among whole numbers may be thousands, as may any 1,200.
    with_points = sum(cell in fractions and "." in cell for cell in numbers)
    return "decimal" if 2 * with_points > len(numbers) else "whole"


def _is_whole(number: str) -> bool:
    try:
        return float(number.replace(",", ".").replace("−", "-")).is_integer()
    except ValueError:  # it has thousands separators
        return not re.search(r"[.,](?!\d{3}$|0*$)\d*$", number)
