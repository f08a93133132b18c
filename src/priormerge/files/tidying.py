"""From text or cells to a sheet: titles, comments, empty rows and totals are set aside."""

import contextlib
import os
import re
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.delimited import HEAD_ROWS, Rows, Text, parse
from priormerge.files.header import Top, find_top, is_wanted, starts_with_header
from priormerge.files.numerals import evident_mark
from priormerge.files.options import AmbiguousFileError, Options, Suggestion
from priormerge.files.separators import find_separator
from priormerge.files.sheet import NUMERIC, Sheet
from priormerge.files.sources import check_size
from priormerge.files.words import COMMENT, counted, folded, is_text, role, shown
from priormerge.files.writing import FilePath

# Sources and footnotes may follow a row of totals.
_FOOT_ROWS = 6
_SUMMED_COLUMNS = 20
# In lower case it may be a word in a list of words.
_TOTAL = re.compile(r"((Grand|GRAND) (?i:total)|Total|TOTAL)[sS]?\b")


def text_sheet(content: bytes, options: Options) -> Sheet:
    """The table in delimited text."""
    text = Text(content, options.skip or 0)
    separator, top, line, _ = _look_at(text, options)
    sheet = _sheet(text.body(separator, line, top.width), top, text.first_row + line, options)
    return replace(sheet, separator=separator, comments=text.comments)


def number_sheet(path: FilePath, start: bytes, options: Options) -> Sheet | None:
    """The same for a large file whose `start` shows plain values, which are never held as text.

    None for any other file, and for one with a cell at fault, which only its text can show.
    """
    if options.layout not in (None, "values") or options.by is not None:
        return None
    text = Text(start, options.skip or 0)
    if text.height < HEAD_ROWS + (options.skip or 0) + len(text.comments):
        return None
    separator, top, line, rows = _look_at(text, options)
    mark = evident_mark([cell for row in rows for cell in row])
    if "," in (mark, options.decimal) or not (options.layout or mark) or top.is_open:
        return None
    # Whole numbers stay whole, so that large ones are not rounded.
    columns = ([row[at] for row in rows if at < len(row)] for at in range(top.width))
    are_whole = (not mark or all(map(str.isdigit, cells)) for cells in columns)
    types = [pl.Int64 if is_whole else pl.Float64 for is_whole in are_whole]
    try:
        frame = parse(os.path.abspath(path), separator, types, skip=text.first_row - 1 + line)
    except pl.exceptions.PolarsError:
        return None
    check_size(*frame.shape)
    if any(column.has_nulls() for column in frame):
        return None
    return replace(_sheet(frame, top, text.first_row + line, options), separator=separator)


def _look_at(text: Text, options: Options) -> tuple[str, Top, int, Rows]:
    """The separator, the table's top, the line on which its data start, and their first rows."""
    separator = options.separator_character or find_separator(text, options)
    head, lines = text.head(separator)
    top = find_top(head, options, is_spaced=separator == " ")
    line = lines[top.start]
    if top.names is None and options.header is None:  # numpy.savetxt puts its header in a comment
        comment = text.comments.get(text.first_row + line - 1, "").lstrip("# ")
        names = [name.strip() for name in comment.split(None if separator == " " else separator)]
        if len(names) == top.width and is_wanted(names, options):
            top = Top(top.start, top.width, names)
    return separator, top, line, head[top.start :]


def cell_sheet(cells: pl.DataFrame, options: Options) -> Sheet:
    """The table among the cells of a workbook."""
    cells = cells.slice(options.skip or 0)
    if cells.width:
        is_comment = pl.first().str.contains(f"^{COMMENT}").fill_null(False)
        cells = cells.select(pl.when(~is_comment).then(pl.all()).name.keep())
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).rows()]
    top = find_top(head, options)
    return _sheet(cells.slice(top.start), top, (options.skip or 0) + top.start + 1, options)


def named_sheet(
    frame: pl.DataFrame, names: list[str], options: Options, first_row: int = 1
) -> Sheet:
    """A table whose names are known: its text stripped, and its empty rows dropped."""
    if not frame.height or not frame.width:
        raise InputError("The file has no rows of data.")
    columns = _cleaned(frame)
    sheet = Sheet(columns, names, range(first_row, first_row + frame.height), options)
    if not all(column.has_nulls() for column in columns[1:]):
        return sheet
    is_empty = columns[0].is_null()
    if len(columns) > 1 and columns[0].dtype == pl.String:
        is_empty |= columns[0].eq_missing("#")  # a comment with nothing in it
    for column in columns[1:]:
        is_empty &= column.is_null()
    return sheet.without(is_empty, "blank or comment row")


def without_total(sheet: Sheet) -> Sheet:
    """The sheet less a row of totals: one at either end whose numbers are the sums of the rest."""
    numeric = sheet.unindexed(*NUMERIC)[:_SUMMED_COLUMNS]
    namings = [at for at, cells in enumerate(sheet.columns[:3]) if cells.dtype == pl.String]
    height, totals = len(sheet.rows), sheet.options.totals
    if totals is False or not numeric or not namings or height < 2:
        return sheet
    foot = range(height - 1, max(height - _FOOT_ROWS, 0), -1)
    last = next((row for row in foot if any(sheet.columns[at][row] for at in numeric)), height - 1)
    for row in (last, 0):
        naming = next((at for at in namings if is_text(sheet.columns[at][row] or "")), None)
        if (
            naming is None
            or (sheet.columns[naming] == (name := sheet.columns[naming][row])).sum() > 1
        ):
            continue
        is_total = _TOTAL.match(name)
        sums = (_sum_in(sheet, row, at) for at in numeric if sheet.columns[at][row] is not None)
        if is_total or role(name) == "total":
            is_sum = any(sums)
        else:  # a small number may be the sum of the others by chance
            proven = list(takewhile(bool, sums))
            is_sum = (
                height > 3 and len(proven) == len(numeric) and sum(proven) >= (30 if row else 200)
            )
        if not (is_sum or (is_total and row)):
            continue
        # A list of words may hold this word, and starts with the commonest.
        may_be_word = folded(sheet.names[naming]) == "word" or not (row or sheet.roles[naming])
        if totals or (is_sum and is_total and not may_be_word):
            return sheet.without(np.arange(height) == row, "totals row")
        raise AmbiguousFileError(
            f"Row {sheet.rows[row]:,}, {shown(name)}, is {'' if is_sum else 'not '}the sum of "
            "the other rows.",
            [Suggestion("it is data", totals=False), Suggestion("it holds totals", totals=True)],
        )
    return sheet.without(np.arange(height) == last, "totals row") if totals else sheet


def with_genus(sheet: Sheet) -> Sheet:
    """Where genus and species have a column each, `Abies alba` and `Salix alba` are two labels."""
    text = {folded(name): at for at, name in enumerate(sheet.names) if sheet.kinds[at] == "text"}
    genus, species = text.get("genus"), text.get("species")
    if genus is None or species is None or genus not in sheet.free("text"):
        return sheet
    genera, epithets = sheet.text(genus), sheet.text(species)
    is_in_full = pl.select(pl.lit(epithets).str.starts_with(pl.lit(genera)).any()).item()
    if is_in_full or sheet.distinct(genus, species) == sheet.distinct(species):
        return sheet
    columns = list(sheet.columns)
    columns[species] = genera.fill_null("") + " " + epithets
    return replace(sheet, columns=columns, notes=[*sheet.notes, "genus and species joined"])


def _sum_in(sheet: Sheet, row: int, column: int) -> float:
    """The number in a cell if it is the sum of the others in its column, and else 0."""
    whole = sheet.kinds[column] == "whole"
    with contextlib.suppress(InputError), np.errstate(all="ignore"):  # a fault is named later
        numbers = np.nan_to_num(sheet.numbers([column], whole=whole)[:, 0])
        gap = abs(numbers.sum() - 2 * numbers[row])
        return float(numbers[row]) if gap <= (0 if whole else 1e-4 * abs(numbers[row])) else 0
    return 0


def _sheet(frame: pl.DataFrame, top: Top, first_row: int, options: Options) -> Sheet:
    sheet = named_sheet(frame, top.names or [""] * frame.width, options, first_row)
    notes = []
    if (above := first_row - 1 - (top.names is not None)) > 0:
        notes.append(f"{counted(above, 'row')} skipped at the top")
    if top.is_open and starts_with_header(sheet):
        names = [column[0] or "" for column in sheet.columns]
        sheet = named_sheet(frame.slice(1), names, options, first_row + 1)
    elif top.names is None:
        notes.append("no header")
    return replace(sheet, notes=notes + sheet.notes)


def _cleaned(frame: pl.DataFrame) -> list[pl.Series]:
    """Each column as numbers or as stripped text, with null for what is empty or unreadable."""
    columns = frame.get_columns()
    for at, kind in enumerate(frame.dtypes):
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            columns[at] = pl.Series([None] * frame.height, dtype=pl.String)
        elif kind == pl.Float32 or not (kind.is_numeric() or kind == pl.String):
            columns[at] = columns[at].cast(pl.Float64 if kind.is_numeric() else pl.String)
    # Polars spends more on each call than on a short column, so all the text goes in one.
    if text := [at for at, cells in enumerate(columns) if cells.dtype == pl.String]:
        cells = pl.concat([columns[at] for at in text], rechunk=True).str.strip_chars()
        cells = cells.replace("", None)
        for place, at in enumerate(text):
            columns[at] = cells.slice(place * frame.height, frame.height)
    return columns
