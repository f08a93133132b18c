"""A document in the terminal. Everything goes through `Text`, so nothing is read as markup."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from priormerge.report.document import Document, Finding, Table, printable

_VERDICT_STYLES = {
    "merged": "bold blue",
    "robust": "bold blue",
    "apart": "bold yellow",
    "sensitive": "bold yellow",
    "undecided": "bold magenta",
}
_LONG_TABLE, _FIRST_ROWS = 15, 10
_WIDEST_PARAGRAPH = 100
# A column of words may be wrapped down to this width. Numbers never are.
_NARROWEST_WORDS = 14
_GAP = 2


def show(document: Document, with_details: bool) -> None:
    """Print to standard output."""
    console = Console(highlight=False)
    if document.source:
        _paragraph(console, document.source)
    for section in document.sections:
        blocks = section.shown(with_details)
        if blocks:
            console.print()
            console.print(Text(printable(section.title), "bold underline"), soft_wrap=True)
        for place, block in enumerate(blocks):
            # A paragraph that follows a table is its note.
            if place and not (isinstance(block, str) and isinstance(blocks[place - 1], Table)):
                console.print()
            if isinstance(block, Table):
                (_table if with_details else _short_table)(console, block)
            elif isinstance(block, Finding):
                _finding(console, block)
            else:
                _paragraph(console, block)
    if any(each.shown(True) != each.shown(with_details) for each in document.sections):
        console.print(Text("\nAdd --details for the full results and the methods.", "dim"))


def _short_table(console: Console, table: Table) -> None:
    places: Sequence[int] = range(len(table.rows))
    if len(places) > _LONG_TABLE:
        places = places[:_FIRST_ROWS] if table.key_rows is None else table.key_rows
    _table(console, replace(table, rows=[table.rows[place] for place in places]))
    if len(places) < len(table.rows):
        shown = f"{len(places)} of {len(table.rows):,} rows are shown"
        _paragraph(console, f"{shown}. --details gives them all.")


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
        heading.append(": ").append(finding.verdict, _VERDICT_STYLES.get(finding.verdict, "bold"))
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
        laid_out.add_row(*(Text(cell, _VERDICT_STYLES.get(cell, "")) for cell in row))
    console.print(laid_out, crop=False)
