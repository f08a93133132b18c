"""A file's table: named columns of cells, which give numbers, counts or labels on request."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
import polars as pl

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError
from priormerge.files.numerals import evident_mark, likely_mark, to_numbers
from priormerge.files.options import Options, Suggestion
from priormerge.files.words import (
    MISSING,
    ONE_GROUP,
    counted,
    folded,
    holds_numbers,
    implied_role,
    is_code,
    is_missing,
    is_number,
    is_run,
    role,
    shown,
)

NUMERIC = ("whole", "decimal")
FILLED = ("text", *NUMERIC)

# Columns of these roles say which, when or where: they are neither counted nor measured.
KEYS = ("index", "code", "context", "label", "sample", "name")

_SAMPLED_CELLS = 200


@dataclass(eq=False)
class Sheet:
    """Columns are referred to by position. An empty cell is null, and a missing name is "".

    Attributes:
        rows: The number of each row in the file.
        first_row: That of the row below the header.
        comments: The comments and titles of a text file, by row number.
        has_index: Whether the source itself marks the first column as naming the rows.
        quotes_text: Whether the file quotes its text, as R does, but never the word NA.
        notes: What the user should know of how the table was read. It grows as it is read.
    """

    columns: list[pl.Series]
    names: list[str]
    rows: Sequence[int] | Ints
    options: Options
    first_row: int = 1
    separator: str | None = None
    comments: dict[int, str] = field(default_factory=dict)
    has_index: bool = False
    quotes_text: bool = False
    notes: list[str] = field(default_factory=list)

    @cached_property
    def first_cells(self) -> list[list[str]]:
        """Each column's first filled cells, as text."""
        depth = max(12, min(_SAMPLED_CELLS, 10**5 // len(self.columns)))
        return [_first_cells(column, depth) for column in self.columns]

    @cached_property
    def kinds(self) -> list[str]:
        """For each column, judging by its first cells: empty, text, whole or decimal."""
        pairs = zip(self.first_cells, self.columns, strict=True)
        return [_kind(cells, column.dtype.is_float()) for cells, column in pairs]

    @cached_property
    def roles(self) -> list[str | None]:
        """For each column, what its name says that it holds."""
        roles = [role(name) or implied_role(name) for name in self.names]
        for at, name in enumerate(self.names):  # as in sum.ABUNDANCE, but not a share of it
            if self.kinds[at] == "whole" and name.lower().endswith("abundance"):
                roles[at] = "count"
        # R and pandas leave the row names unnamed, and R calls them X when it reads them back.
        is_unnamed = not self.names[0] or (self.names[0] == "X" and is_run(self.first_cells[0]))
        if self.has_index or (is_unnamed and any(self.names[1:]) and self.kinds[0] != "decimal"):
            roles[0] = roles[0] or "index"
        return roles

    @cached_property
    def _taken(self) -> set[int]:
        options = self.options
        named = {options.by, options.labels, options.counts, options.group} - {None, "none"}
        return set(self.find_all([*options.ignore, *named]))

    @cached_property
    def _usual_mark(self) -> str | None:
        return self._shown_mark(self.free(*NUMERIC))

    def _shown_mark(self, columns: Sequence[int]) -> str | None:
        texts = (self.first_cells[at] for at in columns if self.columns[at].dtype == pl.String)
        return evident_mark([cell for cell in set().union(*texts) if not cell.isdigit()])

    def _mark(self, columns: Sequence[int]) -> str | None:
        """The decimal mark, if the user gives it, or these columns show it, or else the others."""
        return self.options.decimal or self._shown_mark(columns) or self._usual_mark

    def free(self, *kinds: str) -> list[int]:
        """The columns of these kinds that --ignore, --by, --labels and --counts have not taken."""
        return [at for at, kind in enumerate(self.kinds) if kind in kinds and at not in self._taken]

    def unindexed(self, *kinds: str) -> list[int]:
        """Like `free`, less the columns that only number or name the rows."""
        return [at for at in self.free(*kinds) if self.roles[at] != "index"]

    def named_counts(self) -> list[int]:
        """The columns whose names say that they are counts, even if their cells are faulty."""
        named = [at for at in self.free(*FILLED, "empty") if self.roles[at] == "count"]
        whole = [at for at in named if self.kinds[at] == "whole"]
        # Beside other columns that may be counts, `N` or `Reads` may be a sample or a species.
        is_one_of_several = any(self.roles[at] is None for at in self.free("whole"))
        return [
            at
            for at in whole or named
            if not is_one_of_several or re.search("(?i)(counts?|abundance)$", self.names[at])
        ]

    def is_key(self, column: int) -> bool:
        """Whether a column is an id, a date or a place, by its name or else by its numbers."""
        cells = self.first_cells[column]
        if self.kinds[column] != "whole":
            return self.roles[column] == "context"
        if self.roles[column] or len(self.columns) == 1:
            return self.roles[column] in KEYS
        are_dates = all(re.fullmatch(r"(19|20)\d\d([01]\d[0-3]\d)?", cell) for cell in cells)
        steps = np.diff(self.peek([0], _SAMPLED_CELLS)[:, 0]) if column == 0 else np.zeros(0)
        are_ids = is_run(cells) or (len(steps) > 10 and np.min(steps) > 0 and np.median(steps) < 5)
        return bool((len(cells) > 1 and are_dates) or (len(cells) > 4 and are_ids))

    def measured(self) -> list[int]:
        """The columns of numbers that may be measurements."""
        return [at for at in self.free(*NUMERIC) if not self.is_key(at)]

    def countable(self) -> list[int]:
        """The columns of numbers that may be counts."""
        whole = (at for at in self.measured() if self.kinds[at] == "whole")
        return [at for at in whole if self.roles[at] != "measure"]

    def has_rare(self, column: int) -> bool:
        """Whether a column holds a 0, 1 or 2 near either end, as counts do and sizes seldom do."""
        cells = [*self.first_cells[column], *self.columns[column].tail(_SAMPLED_CELLS)]
        return any(str(cell).removesuffix(".0") in ("0", "1", "2") for cell in cells)

    def rises(self, column: int) -> bool:
        """Whether each of a column's first numbers is above the one before."""
        return bool((np.diff(self.peek([column], _SAMPLED_CELLS)[:, 0]) > 0).all())

    def is_padded(self, columns: Sequence[int], least: int = 1) -> bool:
        """Whether these are lists of unequal length, one filled up with `least` NA or more."""
        if self.unindexed("text") or not any(is_missing(self.columns[at][-1]) for at in columns):
            return False
        gaps = np.isnan(self.peek(columns))
        return bool(
            (gaps[1:] >= gaps[:-1]).all() and gaps[-least:].all(axis=0).any() and not gaps[-1].all()
        )

    def places(self, rows: Ints | slice) -> Any:
        """Where these rows are in the file's table, counted from 1 below the header."""
        if isinstance(self.rows, range):  # none was dropped, and a long file needs no array
            return range(1, len(self.rows) + 1) if isinstance(rows, slice) else rows + 1
        return np.asarray(self.rows)[rows] - self.first_row + 1

    def is_row_numbers(self, column: int) -> bool:
        return self.roles[column] == "index" and is_run(self.first_cells[column])

    def name(self, column: int) -> str:
        """A column's name or position, for messages."""
        return shown(self.names[column]) if self.names[column] else str(column + 1)

    def listed(self, columns: Sequence[int]) -> str:
        """'column 1', or 'columns 1, 2', cut short if there are many."""
        names = list(map(self.name, columns))
        if len(names) > 8:
            names[6:] = [f"... {names[-1]} ({len(names):,} in all)"]
        return f"column{'s' * (len(columns) > 1)} {', '.join(names)}"

    def typed(self, column: int) -> str:
        """What a user types to refer to a column."""
        name = self.names[column]
        is_typable = name and name.isprintable() and self.names.count(name) == 1
        return name if is_typable else str(column + 1)

    def ranges(self, columns: Sequence[int]) -> list[str]:
        """What a user types to refer to many columns."""
        runs = [list(run) for _, run in groupby(enumerate(columns), lambda x: x[1] - x[0])]
        ends = ([self.typed(at) for _, at in run] for run in runs)
        return [x for run in ends for x in (run if len(run) < 3 else [f"{run[0]}:{run[-1]}"])]

    def choices(self, columns: Sequence[int], option: str, meaning: str) -> list[Suggestion]:
        """For each of `columns`, the choice of giving it to `option`."""
        return [
            Suggestion(f"{meaning} {self.listed([at])}", **{option: self.typed(at)})
            for at in columns[:8]
        ]

    def find(self, wanted: str | int) -> int:
        """The column with this name, or else at this position, counted from 1."""
        if isinstance(wanted, str) and wanted:
            found = [at for at, name in enumerate(self.names) if name == wanted] or [
                at for at, name in enumerate(self.names) if folded(name) == folded(wanted)
            ]
            if len(found) > 1:
                raise InputError(f"Several columns are called {shown(wanted)}. Give a position.")
            if found:
                return found[0]
        if re.fullmatch("[0-9]{1,9}", folded(wanted)) and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        raise InputError(
            f"There is no column {shown(wanted)} among the "
            f"{self.listed(range(len(self.columns)))}; positions count from 1."
        )

    def find_all(self, wanted: Iterable[Any]) -> list[int]:
        """Like `find`, but an unknown name may be a list `x,y` or a range `first:last`."""
        found: list[int] = []
        for each in wanted:
            is_name = not re.search("[,:]", str(each)) or folded(each) in map(folded, self.names)
            if not is_name and "," in str(each):
                found += self.find_all(str(each).split(","))
            else:
                ends = sorted(map(self.find, [each] if is_name else str(each).split(":", 1)))
                found += range(ends[0], ends[-1] + 1)
        return found

    def given(self) -> list[int]:
        """The columns given with --column, less those given with --ignore."""
        found, ignored = self.find_all(self.options.column), self.find_all(self.options.ignore)
        if len(set(found)) < len(found):
            raise InputError("A column is given twice.")
        if found and set(found) <= set(ignored):
            raise InputError("--ignore leaves none of the columns to be read.")
        return [at for at in found if at not in ignored]

    def numbers(self, columns: Sequence[int], *, whole: bool = False) -> Floats:
        """The finite numbers in `columns`, as (rows, columns), with NaN for an empty cell or NA."""
        cells, mark = self._cells(columns), self._mark(columns)
        if mark is None and cells.dtype == pl.String:
            mark, note = likely_mark(cells, whole, self.separator)
            self.note(note)
        self.note("decimal commas" * (mark == "," and not whole))
        parsed = to_numbers(cells, mark or ".")
        shape = len(columns), len(self.rows)
        faulty = cells.is_not_null() & ~parsed.is_finite().fill_null(False)
        if faulty.any():
            faulty &= ~_are_missing(cells)
            self.refuse(faulty.to_numpy().reshape(shape).T, columns, "is not a finite number")
        return parsed.to_numpy().reshape(shape).T

    def peek(self, columns: Sequence[int], rows: int | None = None) -> Floats:
        """The same, to judge by: any fault is NaN, and is named once the columns are read."""
        numbers = to_numbers(self._cells(columns, rows), self._mark(columns) or ".")
        return numbers.to_numpy().reshape(len(columns), -1).T

    def _cells(self, columns: Sequence[int], rows: int | None = None) -> pl.Series:
        parts = [self.columns[at].head(rows) if rows else self.columns[at] for at in columns]
        kind = pl.Float64 if all(part.dtype.is_numeric() for part in parts) else pl.String
        return pl.concat([part if part.dtype == kind else part.cast(kind) for part in parts])

    def counts(self, columns: Sequence[int]) -> Ints:
        """The counts in `columns`, as (rows, columns). An empty cell is zero, and is noted."""
        numbers = self.numbers(columns, whole=True)
        if (empty := np.isnan(numbers)).any():
            self.note(f"{counted(int(empty.sum()), 'empty cell')} read as 0")
            numbers = np.where(empty, 0.0, numbers)
        self.refuse(numbers < 0, columns, "is negative, and a count cannot be")
        fault = "is not a whole count. Shares and cover do not say how many observations there were"
        self.refuse(numbers != np.floor(numbers), columns, fault)
        limits.refuse_above(limits.OBSERVATIONS, numbers.max(initial=0), "observations")
        limits.refuse_above(limits.OBSERVATIONS, numbers.sum(), "observations")
        return numbers.astype(np.int64)

    def text(self, column: int) -> pl.Series:
        """A column as labels. Two spellings that look the same are made the same."""
        cells = self.columns[column].cast(pl.String)
        if (cells.str.len_bytes() == cells.str.len_chars()).all():
            return cells
        return cells.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)

    def has_repeats(self, column: int) -> bool:
        first = self.first_cells[column]
        return len(set(first)) < len(first) or not self.text(column).drop_nulls().is_unique().all()

    def distinct(self, *columns: int) -> int:
        """How many different rows these columns have."""
        return pl.DataFrame({str(at): self.text(at) for at in columns}).n_unique()

    def without(self, dropped: pl.Series | np.ndarray, noun: str, why: str = "") -> Self:
        """The sheet less the `dropped` rows, which are counted in a note."""
        kept = ~pl.Series(dropped).fill_null(False)
        if kept.all():
            return self
        if not kept.any():
            raise InputError(f"The file has no rows of data: each is a {noun}{why}.")
        rows = self.rows
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, range) else np.asarray(rows)
        return replace(
            self,
            columns=[column.filter(kept) for column in self.columns],
            rows=rows[kept.to_numpy()],
            notes=[*self.notes, f"{counted(len(kept) - int(kept.sum()), noun)}{why} skipped"],
        )

    def with_options(self, **options: Any) -> Self:
        return replace(self, options=replace(self.options, **options))

    def note(self, note: str | None) -> None:
        if note and note not in self.notes:
            self.notes.append(note)

    def account(self, what: str, used: Sequence[int | None]) -> tuple[str, ...]:
        """The notes of a finished reading: `what` was read, then the columns not `used`."""
        read = {*used, *self.find_all([*{self.options.by, self.options.group} - {None}])}
        rest = [at for at, kind in enumerate(self.kinds) if at not in read and kind != "empty"]
        return (what, *([f"{self.listed(rest)} left out"] if rest else []), *self.notes)

    def refuse(self, faulty: np.ndarray, columns: Sequence[int], fault: str) -> None:
        """Name the row and the cell of the first true entry in `faulty`, if there is one."""
        if faulty.any():
            row, place = divmod(int(np.argmax(faulty)), len(columns))
            cell = self.columns[columns[place]][row]
            raise InputError(
                f"Row {self.rows[row]:,}, column {self.name(columns[place])}: "
                f"{'the cell' if cell is None else shown(cell)} {fault}."
            )


def _are_missing(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.to_lowercase().is_in(MISSING)


def _first_cells(column: pl.Series, depth: int) -> list[str]:
    filled = column.drop_nulls() if column.has_nulls() else column
    cells = list(map(str, filled.head(depth).to_list()))
    if cells and all(map(is_missing, cells)):
        return _first_cells(filled.filter(~_are_missing(filled)), depth)
    return cells


def _kind(cells: list[str], is_float: bool) -> str:
    if not cells:
        return "empty"
    if any(map(is_code, set(cells))):
        return "text"
    if re.fullmatch("[0-9]+", "".join(cells)):  # the usual case, in wide tables
        return "whole"
    if not holds_numbers(cells):
        return "text"
    numbers = list(filter(is_number, cells))
    fractions = {cell for cell in set(numbers) if not (cell.isdigit() or _is_whole(cell))}
    if any(is_float or not re.match(ONE_GROUP, cell) for cell in fractions):
        return "decimal"
    # A few cells such as 1.200 among whole numbers may be thousands, as may any 1,200.
    with_points = sum(cell in fractions and "." in cell for cell in numbers)
    return "decimal" if 2 * with_points > len(numbers) else "whole"


def _is_whole(number: str) -> bool:
    try:
        return float(number.replace(",", ".").replace("−", "-")).is_integer()
    except ValueError:  # it has thousands separators
        return not re.search(r"[.,](?!\d{3}$|0*$)\d*$", number)
