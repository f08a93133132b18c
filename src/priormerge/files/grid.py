"""The cells of a file, before anything is known of what they mean."""

from abc import ABC, abstractmethod

import polars as pl

from priormerge import limits
from priormerge.errors import InputError

Rows = list[list[str]]

HEAD_ROWS = 200
MOST_COLUMNS = 200_000


class Grid(ABC):
    """Rows of cells.

    Attributes:
        head: The first rows, as stripped text. The header is looked for here.
        names: The column names, if the format itself has them; `head` is then not used.
        separator: What separates the cells of a text file, which hints at its decimal mark.
        first_row: The number in the file of the first row.
        notes: What the user should know about how the cells were found.
    """

    head: Rows
    names: list[str] | None = None
    separator: str | None = None
    first_row: int = 1
    notes: tuple[str, ...] = ()

    @abstractmethod
    def body(self, start: int, width: int) -> pl.DataFrame:
        """The rows from index `start` on, empty ones included, in `width` columns."""


class FrameGrid(Grid):
    """Cells that a library has already parsed."""

    def __init__(self, frame: pl.DataFrame, names: list[str] | None = None) -> None:
        self.frame, self.names = frame, names
        top = frame.head(HEAD_ROWS).rows() if names is None else []
        self.head = [[(cell or "").strip() for cell in row] for row in top]

    def body(self, start: int, width: int) -> pl.DataFrame:
        return self.frame.slice(start)


def check_size(rows: int, columns: int) -> None:
    """Refuse a grid that is past the limits, before it is built."""
    limits.refuse_above(MOST_COLUMNS, columns, "columns")
    advice = "Keep only the columns needed, or give counts or a histogram."
    limits.refuse_above(limits.LISTED_OBSERVATIONS, rows * columns, "cells", advice)


def damaged(kind: str, error: BaseException) -> InputError:
    """A library's complaint about a file of this `kind`, as our own error."""
    cause = str(error).partition("\n")[0].rstrip(".")
    return InputError(f"The {kind} file cannot be read: {cause}.")
