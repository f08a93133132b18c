"""What the user says about a file."""

from dataclasses import dataclass
from numbers import Integral

from priormerge.errors import InputError
from priormerge.files.result import LAYOUTS

Column = str | int

# A control character that text does not hold, so that splitting on it leaves each line whole.
NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}


@dataclass(frozen=True)
class Options:
    """The arguments of `load`, checked. None leaves the choice to the reader."""

    layout: str | None = None
    columns: tuple[Column, ...] = ()
    by: Column | None = None
    labels: Column | None = None
    samples: str | None = None
    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (
            ("layout", LAYOUTS),
            ("samples", ("rows", "columns")),
            ("decimal", (".", ",")),
        ):
            if (given := getattr(self, name)) not in (None, *choices):
                listed = ", ".join(map(repr, choices))
                raise InputError(f"--{name} must be one of {listed}, not {given!r}.")
        for column in self.named_columns:
            if not isinstance(column, str | Integral):
                raise InputError(f"A column is a name or a position from 1, not {column!r}.")
        if self.skip is not None and not (isinstance(self.skip, Integral) and self.skip >= 0):
            raise InputError(f"--skip must be a whole number, 0 or more, not {self.skip!r}.")
        mark = self.separator_character
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError("--separator must be one ASCII character, tab, space or none.")

    @property
    def separator_character(self) -> str | None:
        given = str(self.separator)
        return None if self.separator is None else _SEPARATOR_NAMES.get(given, given)

    @property
    def named_columns(self) -> list[Column]:
        """Every column that the user refers to."""
        return [name for name in (*self.columns, self.by, self.labels) if name is not None]
