"""A short cut for large files of plain numbers, which need never be held as text."""

import os

import numpy as np
import polars as pl

from priormerge import limits
from priormerge.columns import EXACT_INTEGERS
from priormerge.errors import InputError, LimitError
from priormerge.files.detection import detect_layout
from priormerge.files.formats import text_grid
from priormerge.files.grid import Grid, check_size
from priormerge.files.options import Options
from priormerge.files.sheet import Sheet
from priormerge.files.sources import check_file
from priormerge.files.tidying import to_sheet
from priormerge.files.writing import FilePath

_HEAD_BYTES = 2**16


class _NumberGrid(Grid):
    """A file whose top is read as text, and whose body Polars parses straight into numbers."""

    def __init__(self, path: FilePath, options: Options) -> None:
        with open(path, "rb") as stream:
            start = stream.read(_HEAD_BYTES)
        self.path = path
        self.top = text_grid(start[: start.rfind(b"\n") + 1], options)
        self.head, self.first_row = self.top.head, self.top.first_row
        self.separator = self.top.separator
        self.has_old_line_ends = b"\r" in start[:-1].replace(b"\r\n", b"")

    def body(self, start: int, width: int) -> pl.DataFrame:
        frame = pl.read_csv(
            os.path.abspath(self.path),
            glob=False,
            has_header=False,
            separator=self.top.separator,
            skip_lines=self.first_row - 1 + self.top.line_of_row[start],
            n_rows=limits.LISTED_OBSERVATIONS // width + 1,
            schema=dict.fromkeys(map(str, range(width)), pl.Float64),
        )
        check_size(frame.height, width)
        return frame


def plain_values(path: FilePath, options: Options) -> Sheet | None:
    """The sheet of a large file of values with decimal points.

    None for any other file, and for one with any fault, which the general reader then names.
    """
    is_candidate = options.layout in (None, "values") and options.by is options.sheet is None
    if not (is_candidate and path != "-" and os.path.isfile(path)):
        return None
    if os.path.getsize(path) <= _HEAD_BYTES:
        return None
    try:
        check_file(path)
        grid = _NumberGrid(path, options)
        top = to_sheet(grid.top, options)
        if grid.has_old_line_ends or "," in (options.decimal, top.evident_mark):
            return None
        if top.of_kind("text") or (options.layout or detect_layout(top)) != "values":
            return None
        # The top must be beyond doubt as text, and must not round as floats.
        if not (np.abs(top.numbers(range(len(top.columns)))) < EXACT_INTEGERS).all():
            return None
        sheet = to_sheet(grid, options)
    except LimitError:
        raise
    except (InputError, OSError, pl.exceptions.PolarsError):
        return None
    # What the columns hold was judged on their text, which the numbers no longer show.
    sheet.first_cells = top.first_cells
    return None if any(column.has_nulls() for column in sheet.columns) else sheet
