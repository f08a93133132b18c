"""A result declares each of its fields once. Its CSV, its JSON and its tables come from those."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """One fact about each entry of a result.

    Attributes:
        key: Its column in the CSV, and its key in the JSON.
        source: The attribute that holds it, such as "check.p_value", or a function of the entry.
            By default the key. It is None if anything on the way is.
        heading, text: Its column in a printed table, if it has one, and how a value is written
            there. Without `text` the value is words.
    """

    key: str
    source: str | Callable[[Any], Any] | None = None
    heading: str | None = None
    text: Callable[[Any], str] | None = None

    def of(self, entry: Any) -> Any:
        """The value for one entry."""
        if callable(self.source):
            return None if entry is None else self.source(entry)
        for name in (self.source or self.key).split("."):
            entry = None if entry is None else getattr(entry, name)
        return entry


def fields_in(part: str, *keys: str) -> tuple[Field, ...]:
    """Fields that are the attributes of these names in one part of an entry, or in "" itself."""
    return tuple(Field(key, f"{part}.{key}" if part else None) for key in keys)


def values(fields: Iterable[Field], entry: Any) -> Row:
    """One entry as a row of the CSV, or an object of the JSON."""
    return {field.key: field.of(entry) for field in fields}
