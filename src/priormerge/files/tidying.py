"""From a grid to a sheet: titles, comments, empty rows and totals are set aside, and noted."""

import contextlib
import re
from dataclasses import replace

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.grid import Grid
from priormerge.files.header import Top, find_top
from priormerge.files.options import Options
from priormerge.files.result import counted
from priormerge.files.sheet import Sheet
from priormerge.files.words import COMMENT, TOTAL, is_number, is_text, shown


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
    if sheet.columns:
        sheet = _without_empty_rows(sheet)
    if not len(sheet.rows):
        raise InputError("The file has no rows of data.")
    return _without_total(sheet)


def _cleaned(frame: pl.DataFrame) -> pl.DataFrame:
    """Text stripped, empty cells null, and every column either numbers or text."""
    for name, kind in frame.schema.items():
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            frame = frame.with_columns(pl.lit(str(kind)).alias(name))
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
        first = grid.head[top.start]
        doubt = f": {shown(first[0])} is data (or give --header)" * (not any(map(is_number, first)))
        notes.append(f"no header{doubt}")
    return notes


def _without_empty_rows(sheet: Sheet) -> Sheet:
    first = sheet.columns[0]
    if first.dtype == pl.String and (comments := first.str.contains(COMMENT)).any():
        sheet = _without(sheet, comments.fill_null(False).to_numpy(), "comment row")
    if all(column.has_nulls() for column in sheet.columns):
        empty = np.ones(len(sheet.rows), dtype=bool)
        for column in sheet.columns:
            empty &= column.is_null().to_numpy()
        sheet = _without(sheet, empty, "empty row")
    return sheet


def _without_total(sheet: Sheet) -> Sheet:
    """Drop a last row called Total, once its numbers prove that it is one."""
    for column in sheet.columns[:3]:
        cell = column[-1]
        if isinstance(cell, str) and TOTAL.fullmatch(cell) and (column == cell).sum() == 1:
            break
    else:
        return sheet
    for position, column in enumerate(sheet.columns):
        if column[-1] is None or is_text(str(column[-1])):
            continue
        with contextlib.suppress(InputError):
            scratch = replace(sheet, notes=[])
            whole = sheet.kinds[position] == "whole"
            *parts, total = np.nan_to_num(scratch.numbers([position], whole=whole)[:, 0]).tolist()
            if parts and abs(sum(parts) - total) <= (0 if whole else 1e-3 * abs(total)):
                return _without(sheet, np.asarray(sheet.rows) == sheet.rows[-1], "totals row")
    if re.match("[A-Z]", cell):  # in lower case it may be a word in a list of words
        raise InputError(
            f"Row {sheet.rows[-1]:,} is called {shown(cell)}, but is not the sum of the rows "
            "above. Delete it, or rename it if it is data."
        )
    return sheet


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
