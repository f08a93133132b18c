"""From a grid to a sheet: titles, comments, empty rows and totals are set aside, and noted."""

import contextlib
from dataclasses import replace

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.grid import Grid
from priormerge.files.header import Top, find_top
from priormerge.files.options import Options
from priormerge.files.result import counted
from priormerge.files.sheet import Sheet
from priormerge.files.text_header import refuse_unlikely_start
from priormerge.files.words import COMMENT, MAYBE_TOTAL, TOTAL, is_text, shown

# Sources and footnotes may follow a row of totals.
_FOOT_ROWS = 6


def to_sheet(grid: Grid, options: Options) -> Sheet:
    """The table in `grid`."""
    top = find_top(grid, options) if grid.names is None else Top(0, len(grid.names), grid.names)
    frame = _cleaned(grid.body(top.start, top.width))
    first_row = grid.first_row + top.start
    rows = range(first_row, first_row + frame.height)
    sheet = Sheet(
        frame.get_columns(), top.names or [""] * frame.width, rows, options, grid.separator
    )
    sheet.notes += [*grid.notes, *_notes_on_top(grid, top)]
    if grid.names is None and (comments := sheet.columns[0]).dtype == pl.String:
        sheet = _without(
            sheet, comments.str.contains(COMMENT).fill_null(False).to_numpy(), "comment row"
        )
    sheet = _without_empty_rows(sheet)
    if not len(sheet.rows):
        raise InputError("The file has no rows of data.")
    if top.is_guess and top.names is None:
        refuse_unlikely_start(sheet.columns)
    return _without_total(sheet)


def _cleaned(frame: pl.DataFrame) -> pl.DataFrame:
    """Text stripped, empty and unreadable cells null, and every column numbers or text."""
    for name, kind in frame.schema.items():
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            frame = frame.with_columns(pl.lit(None, pl.String).alias(name))
    text = (~pl.selectors.numeric()).as_expr().cast(pl.String).str.strip_chars()
    return frame.with_columns(
        pl.when(text != "").then(text), pl.selectors.by_dtype(pl.Float32).cast(pl.Float64)
    )


def _notes_on_top(grid: Grid, top: Top) -> list[str]:
    if grid.names is not None:
        return []
    above = grid.first_row - 1 + top.start - (top.names is not None)
    notes = [f"{counted(above, 'row')} skipped at the top"] if above else []
    if top.names is None:
        doubt = f": {shown(grid.head[top.start][0])} is data (or give --header)" * top.is_guess
        notes.append(f"no header{doubt}")
    elif top.is_guess:
        notes.append("first row read as a header (or give --no-header)")
    return notes


def _without_empty_rows(sheet: Sheet) -> Sheet:
    if all(column.has_nulls() for column in sheet.columns):
        empty = np.ones(len(sheet.rows), dtype=bool)
        for column in sheet.columns:
            empty &= column.is_null().to_numpy()
        sheet = _without(sheet, empty, "empty row")
    return sheet


def _without_total(sheet: Sheet) -> Sheet:
    """Drop a row called Total, first or among the last, once its numbers prove that it is one."""
    height = len(sheet.rows)
    for row in [*range(height - 1, max(height - _FOOT_ROWS, 0), -1), 0]:
        for column in sheet.columns[:3]:
            cell = column[row]
            is_called = isinstance(cell, str) and MAYBE_TOTAL.fullmatch(cell)
            if not is_called or (column == cell).sum() > 1:
                continue
            cells = [str(other[row] or "") for other in sheet.columns]
            numeric = [at for at, text in enumerate(cells) if text and not is_text(text)]
            if any(_is_sum(sheet, row, at) for at in numeric):
                return _without(sheet, np.arange(height) == row, "totals row")
            # In lower case it may be a word in a list of words.
            if numeric and row == height - 1 and TOTAL.fullmatch(cell) and cell[0].isupper():
                raise InputError(
                    f"Row {sheet.rows[row]:,} is called {shown(cell)}, but is not the sum of the "
                    "rows above. Delete it, or rename it if it is data."
                )
    return sheet


def _is_sum(sheet: Sheet, row: int, column: int) -> bool:
    whole = sheet.kinds[column] == "whole"
    with contextlib.suppress(InputError), np.errstate(all="ignore"):
        numbers = np.nan_to_num(replace(sheet, notes=[]).numbers([column], whole=whole)[:, 0])
        total, others = numbers[row], np.delete(numbers, row)
        is_close = abs(others.sum() - total) <= (0 if whole else 1e-3 * abs(total))
        return bool(total and len(others) and is_close)
    return False


def _without(sheet: Sheet, dropped: np.ndarray, noun: str) -> Sheet:
    if not dropped.any():
        return sheet
    kept = pl.Series(~dropped)
    return replace(
        sheet,
        columns=[column.filter(kept) for column in sheet.columns],
        rows=np.arange(sheet.rows[0], sheet.rows[-1] + 1)[~dropped]
        if isinstance(sheet.rows, range)
        else np.asarray(sheet.rows)[~dropped],
        notes=[*sheet.notes, f"{counted(int(dropped.sum()), noun)} skipped"],
    )
