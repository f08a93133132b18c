"""A document in the terminal. Everything goes through `Text`, so nothing is read as markup."""

import re
import textwrap

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from priormerge.report.document import Document, Finding, Table
from priormerge.report.printable import printable

_VERDICT_STYLES = {"merged": "bold blue", "apart": "bold yellow", "undecided": "bold magenta"}
_WIDEST_PARAGRAPH = 100
# A column of words may be wrapped down to this width. Numbers never are.
_NARROWEST_WORDS = 14
_GAP = 2


def show(document: Document) -> None:
    """Print to standard output."""
    console = Console(highlight=False)
    if document.source:
        _paragraph(console, document.source)
    for section in document.sections:
        console.print()
        console.print(Text(printable(section.title), "bold underline"), soft_wrap=True)
        for place, block in enumerate(section.blocks):
            if place:
                console.print()
            if isinstance(block, Table):
                _table(console, block)
            elif isinstance(block, Finding):
                _finding(console, block)
            else:
                _paragraph(console, block)


def _paragraph(console: Console, words: str, indent: str = "") -> None:
    # "n = 959" and "-0.5 ± 0.1" stay on one line; `printable` leaves no NUL of its own.
    tied = re.sub(" ([=±]) ", "\0\\1\0", printable(words))
    lines = textwrap.fill(
        tied,
        min(console.width, _WIDEST_PARAGRAPH),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    console.print(Text(lines.replace("\0", " ")), soft_wrap=True)


def _finding(console: Console, finding: Finding) -> None:
    heading = Text(printable(finding.subject), "bold")
    if finding.verdict:
        heading.append(": ").append(finding.verdict, _VERDICT_STYLES[finding.verdict])
    console.print(heading, soft_wrap=True)
    _paragraph(console, " ".join(finding.sentences), indent="  ")


def _table(console: Console, table: Table) -> None:
    rows = [list(map(printable, row)) for row in table.rows]
    widths = [max(map(cell_len, cells)) for cells in zip(table.columns, *rows, strict=True)]
    wordy = [place for place, column in enumerate(table.columns) if column in table.words]
    gaps = _GAP * (len(widths) - 1)
    if wordy:
        widest = max(wordy, key=lambda place: widths[place])
        spare = console.width - gaps - sum(widths) + widths[widest]
        widths[widest] = min(widths[widest], max(spare, _NARROWEST_WORDS))

    # With its width set, a table runs past a narrow terminal rather than cut a number short.
    laid_out = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        show_header=bool(table.columns[0]),
        width=sum(widths) + gaps,
    )
    for place, (column, width) in enumerate(zip(table.columns, widths, strict=True)):
        laid_out.add_column(
            Text(column),
            width=width,
            justify="left" if place in wordy else "right",
            overflow="fold",
        )
    for row in rows:
        laid_out.add_row(*map(Text, row))
    console.print(laid_out, crop=False)
