"""What the user says about a file, and the question that is put where more must be said."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from priormerge.errors import InputError
from priormerge.files.reading_result import LAYOUTS
from priormerge.files.words import folded, shown

Column = str | int

# A control character that text does not hold, so that splitting on it leaves each line whole.
NO_SEPARATOR = "\x1f"
# A trial of a table with more rows than the first reads only as many as the second.
LONG_TABLE, TRIED_ROWS = 50_000, 1_000
CUT_SHORT = f" in the first {TRIED_ROWS:,} rows"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}


@dataclass(frozen=True)
class Options:
    """The arguments of `load`, checked. `column` and `ignore` are made tuples.

    `is_trial` is set while an offer is tried out, which reads only the top of a long table.
    """

    layout: str | None = None
    column: Any = ()
    ignore: Any = ()
    by: Column | None = None
    labels: Column | None = None
    counts: Column | None = None
    samples: str | None = None
    cutoff: str | float | None = None
    header: bool | None = None
    totals: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    wants: str | None = field(default=None, compare=False)
    group: Column | None = None
    is_trial: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        for name in ("column", "ignore"):
            object.__setattr__(self, name, _several(getattr(self, name)))
        for name, choices in (
            ("layout", LAYOUTS),
            ("samples", ("rows", "columns")),
            ("decimal", (".", ",")),
            ("wants", ("labels",)),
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
        every = (*self.column, *self.ignore, self.by, self.labels, self.counts, self.group)
        return [name for name in every if name is not None]


def _several(given: Any) -> tuple[Any, ...]:
    """None, one item or a list of them, as a tuple."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return () if given is None else (given,)


class Suggestion:
    """One way to read a file: what it means, and the arguments of `load` that ask for it."""

    def __init__(self, meaning: str, **options: Any) -> None:
        self.meaning, self.options = meaning, options

    @property
    def flags(self) -> str:
        """The options as they are typed in a shell."""
        words = []
        for name, given in self.options.items():
            if isinstance(given, bool):
                words.append(f"--{name}" if given else f"--no-{name}")
            else:
                words += [f"--{name} {shlex.quote(str(each))}" for each in _several(given)]
        return " ".join(words)

    @property
    def keywords(self) -> str:
        """The options as they are typed in Python."""
        return ", ".join(f"{name}={given!r}" for name, given in self.options.items())


class AmbiguousFileError(InputError):
    """The file can be read in more than one way. `choices` has the likeliest, best first."""

    def __init__(self, question: str, choices: Iterable[Suggestion] = ()) -> None:
        super().__init__(question)
        self.choices = list(choices)


def chosen(names: list[str], wanted: object, option: str, lead: str) -> str:
    """The `wanted` one of a file's tables, or its only one. Otherwise the user is asked."""
    found = [name for name in names if wanted is None or folded(name) == folded(wanted)]
    if len(found) == 1 or wanted in found:
        return found[0] if len(found) == 1 else str(wanted)
    raise AmbiguousFileError(
        f"{lead} {', '.join(map(shown, names))}.",
        [Suggestion("that alone", **{option: name}) for name in names],
    )
