"""From text or cells to a sheet: titles, comments and empty rows are set aside."""

import os
from dataclasses import replace
from itertools import islice

import polars as pl

from priormerge.errors import InputError
from priormerge.files.containers import Frame
from priormerge.files.delimited import HEAD_ROWS, Rows, Text, parse
from priormerge.files.header import Top, find_top, is_wanted, starts_with_header
from priormerge.files.known_formats import mothur_abundances
from priormerge.files.numerals import evident_mark
from priormerge.files.options import CUT_SHORT, LONG_TABLE, TRIED_ROWS, Options
from priormerge.files.separators import find_separator
from priormerge.files.sheet import Sheet
from priormerge.files.sources import check_size
from priormerge.files.words import COMMENT, counted
from priormerge.files.writing import FilePath


def text_sheet(content: bytes, options: Options) -> Sheet:
    """The table in delimited text."""
    text = Text(content, options)
    if frame := mothur_abundances(text.text, options):
        return frame_sheet(frame, options)
    separator, top, line, _ = _look_at(text, options)
    sheet = _sheet(text.body(separator, line, top.width), top, text.first_row + line, options)
    sheet.note(CUT_SHORT * (options.is_trial and text.height > LONG_TABLE))
    titles = dict(enumerate(islice(text.lines(), line), text.first_row))
    quotes_text = text.text.startswith('"') and '"NA"' not in text.text
    return replace(
        sheet, separator=separator, comments=titles | text.comments, quotes_text=quotes_text
    )


def number_sheet(path: FilePath, start: bytes, options: Options) -> Sheet | None:
    """The same for a large file whose `start` shows plain values, which are never held as text.

    None for any other file, and for one with a cell at fault, which only its text can show.
    """
    if options.layout not in (None, "values") or options.by or options.encoding or options.is_trial:
        return None
    text = Text(start, options)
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


def frame_sheet(frame: Frame, options: Options) -> Sheet:
    """The table in a data frame, or among the cells of a workbook."""
    cells = pl.DataFrame({str(at): column for at, column in enumerate(frame.columns)})
    check_size(*cells.shape)
    is_cut = options.is_trial and cells.height > LONG_TABLE
    cells = cells.slice(options.skip or 0, TRIED_ROWS if is_cut else None)
    if frame.names is not None:
        if options.skip or options.header is not None:
            raise InputError("--skip and --header apply only to text and workbooks.")
        sheet = _named_sheet(cells, [name.strip() for name in frame.names], options, 1)
    else:
        if cells.width:
            is_comment = pl.first().str.contains(f"^{COMMENT}").fill_null(False)
            cells = cells.select(pl.when(~is_comment).then(pl.all()).name.keep())
        head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).rows()]
        top = find_top(head, options)
        sheet = _sheet(cells.slice(top.start), top, (options.skip or 0) + top.start + 1, options)
    sheet.note(frame.note)
    sheet.note(CUT_SHORT * is_cut)
    return replace(sheet, has_index=frame.has_index)


def _named_sheet(frame: pl.DataFrame, names: list[str], options: Options, first_row: int) -> Sheet:
    """A table whose names are known: its text stripped, and its empty rows dropped."""
    if not frame.height or not frame.width:
        raise InputError("The file has no rows of data.")
    columns = _cleaned(frame)
    sheet = Sheet(columns, names, range(first_row, first_row + frame.height), options, first_row)
    if not all(column.has_nulls() for column in columns[1:]):
        return sheet
    is_empty = columns[0].is_null()
    if len(columns) > 1 and columns[0].dtype == pl.String:
        is_empty |= columns[0].eq_missing("#")  # a comment with nothing in it
    for column in columns[1:]:
        is_empty &= column.is_null()
    return sheet.without(is_empty, "blank or comment row")


def _sheet(frame: pl.DataFrame, top: Top, first_row: int, options: Options) -> Sheet:
    sheet = _named_sheet(frame, top.names or [""] * frame.width, options, first_row)
    notes = []
    if (above := first_row - 1 - (top.names is not None)) > 0:
        notes.append(f"{counted(above, 'row')} skipped at the top")
    if top.is_open and starts_with_header(sheet):
        names = [column[0] or "" for column in sheet.columns]
        sheet = _named_sheet(frame.slice(1), names, options, first_row + 1)
    elif top.names is None:
        notes.append("no header")
    return replace(sheet, notes=notes + sheet.notes)


def _cleaned(frame: pl.DataFrame) -> list[pl.Series]:
    """Each column as numbers or as stripped text, with null for what is empty or unreadable."""
    columns = frame.get_columns()
    for at, kind in enumerate(frame.dtypes):
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            columns[at] = pl.Series([None] * frame.height, dtype=pl.String)
        elif kind.is_float():
            columns[at] = columns[at].cast(pl.Float64).fill_nan(None)
        elif not kind.is_numeric() and kind != pl.String:
            columns[at] = columns[at].cast(pl.String)
    # Polars spends more on each call than on a short column, so all the text goes in one.
    if text := [at for at, cells in enumerate(columns) if cells.dtype == pl.String]:
        cells = pl.concat([columns[at] for at in text], rechunk=True).str.strip_chars()
        cells = cells.replace("", None)
        for place, at in enumerate(text):
            columns[at] = cells.slice(place * frame.height, frame.height)
    return columns
