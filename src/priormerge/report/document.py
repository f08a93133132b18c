"""What a report is made of, before it is laid out for a terminal or a page."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from priormerge import digits
from priormerge.questions.fields import Field

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Controls, line separators, direction overrides, surrogates and unassigned characters.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # part of the spelling in several scripts


@dataclass(frozen=True)
class Table:
    """Cells are text. Columns hold numbers unless named in `words`; only words may be wrapped.

    Without `--details`, a terminal shows only the first rows of a long table, or else those whose
    places are in `key_rows`, and says how many it left out.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Sequence[str] = ()
    key_rows: Sequence[int] | None = None

    @classmethod
    def of(cls, fields: Iterable[Field], entries: Iterable[object]) -> "Table":
        """A row for each entry, and a column for each field that has a heading."""
        shown = {field.heading: field for field in fields if field.heading}
        rows = [[_cell(field, entry) for field in shown.values()] for entry in entries]
        return cls(list(shown), rows, [title for title, field in shown.items() if not field.text])


def _cell(field: Field, entry: object) -> str:
    value = field.of(entry)
    return digits.MISSING if value is None else (field.text or str)(value)


@dataclass(frozen=True)
class Finding:
    """What was found for one pair of priors."""

    subject: str
    sentences: Sequence[str]
    verdict: str | None = None


class Detail:
    """Blocks that a terminal shows only with `--details`. The page always has them."""

    def __init__(self, *blocks: str | Table | Finding) -> None:
        self.blocks = blocks


Block = str | Table | Finding | Detail


def as_detail(blocks: Sequence[Block]) -> Detail:
    """All of these blocks, as details."""
    return Detail(*Section("", blocks).shown(with_details=True))


@dataclass(frozen=True)
class Picture:
    """A figure, drawn only when needed. `--plot` has one that `is_detail` only with `--details`.

    A report opens with the first that `is_lead`, or else with its first that is no detail.
    """

    draw: Callable[["Axes"], object]
    caption: str
    height: float = 3.9
    is_detail: bool = False
    is_lead: bool = False


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and findings under a heading, and the figures that go with them."""

    title: str
    blocks: Sequence[Block]
    pictures: Sequence[Picture] = ()

    def shown(self, with_details: bool) -> list[str | Table | Finding]:
        """The blocks to lay out. Empty paragraphs are dropped."""
        shown: list[str | Table | Finding] = []
        for block in self.blocks:
            if not isinstance(block, Detail):
                shown.append(block)
            elif with_details:
                shown += block.blocks
        return [block for block in shown if block]


@dataclass(frozen=True)
class Provenance:
    """What the results cannot know about themselves.

    Attributes:
        source: A sentence that says what was read.
        prior_note: How the data chose the priors, where no result records it.
        settings: Options to list, such as the seed.
    """

    source: str | None = None
    prior_note: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Document:
    """A whole report. Only the page shows the paragraph for a paper and the settings."""

    title: str
    source: str | None
    sections: Sequence[Section]
    for_paper: str
    settings: Mapping[str, str]

    @property
    def pictures(self) -> list[Picture]:
        """Every figure: the one that shows the answer first, and the details last."""
        every = (picture for section in self.sections for picture in section.pictures)
        return sorted(every, key=lambda each: (each.is_detail, not each.is_lead))


def printable(text: str) -> str:
    """The text with each character that could steer a terminal or a layout spelled out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in _UNPRINTABLE and each not in _JOINERS
        else each
        for each in text
    )
