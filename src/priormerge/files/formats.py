"""From bytes to a grid of cells. The format is told from the content, never from the name."""

import io
import re
from tokenize import TokenError

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.delimited import TextGrid
from priormerge.files.grid import FrameGrid, Grid, check_size, damaged
from priormerge.files.options import Options
from priormerge.files.separators import find_separator
from priormerge.files.words import shown

_FORMATS = "Save it as CSV, TSV or space-separated text (gzipped or not), xlsx, Parquet or .npy."


def to_grid(content: bytes, options: Options) -> Grid:
    """The cells of a text, xlsx, Parquet or .npy file."""
    if content.startswith(b"PK\x03\x04"):
        from priormerge.files.workbook import workbook_grid

        return workbook_grid(content, options)
    if options.sheet is not None:
        raise InputError("--sheet applies only to xlsx files.")
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        frame = _parquet(content)
        names = ["" if name.startswith("__index_level_") else name for name in frame.columns]
    elif content.startswith(b"\x93NUMPY"):
        frame, names = _array(content)
    else:
        return text_grid(content, options)
    if options.skip or options.header is not None:
        raise InputError("--skip and --header do not apply to Parquet and .npy files.")
    return FrameGrid(frame, names)


def text_grid(content: bytes, options: Options) -> TextGrid:
    """The cells of delimited text."""
    from bs4.dammit import UnicodeDammit

    if not content.strip(b"\xef\xbb\xbf\xfe\xff"):  # at most a byte-order mark
        raise InputError("The file is empty.")
    # Each of these decodings is one-to-one, so labels that differ as bytes differ as text.
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None:  # Latin-1 decodes any bytes, so only memory can have run out
        raise MemoryError
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if control := re.search(r"[\x00-\x08]", text[:4096]) or (
        "\0" in text and re.search("\0", text)
    ):
        row = text.count("\n", 0, control.start()) + 1
        raise InputError(f"The file is not text: row {row:,} holds {shown(control[0])}. {_FORMATS}")
    check_size(text.count("\n"), 1)
    skip = options.skip or 0
    if skip:
        text = "".join(text.split("\n", min(skip, len(text) + 1))[skip:])
    return TextGrid(text, options.separator_character or find_separator(text, options), skip + 1)


def _parquet(content: bytes) -> pl.DataFrame:
    try:
        table = pl.scan_parquet(io.BytesIO(content))
        check_size(table.select(pl.len()).collect().item(), len(table.collect_schema()))
        return table.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged("Parquet", error) from None


def _array(content: bytes) -> tuple[pl.DataFrame, list[str]]:
    try:
        array = np.atleast_1d(np.load(io.BytesIO(content), allow_pickle=False))
    except (ValueError, TypeError, SyntaxError, TokenError, MemoryError, OverflowError) as error:
        raise damaged(".npy", error) from None
    fields = array.dtype.names
    if array.ndim > (1 if fields else 2):
        raise InputError(f"The array has shape {array.shape}; expected one column or a matrix.")
    check_size(len(array), len(fields) if fields else int(np.prod(array.shape[1:])))
    columns = [array[field] for field in fields] if fields else list(np.atleast_2d(array.T))
    for position, column in enumerate(columns):
        if column.dtype.kind not in "iufbU" or column.ndim > 1:
            raise InputError(f"The array holds {column.dtype}; expected real numbers or text.")
        native = np.float64 if column.dtype.kind == "f" else column.dtype.newbyteorder("=")
        columns[position] = column.astype(native, copy=False)
    try:
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    except (SystemError, ValueError) as error:  # text that is not Unicode
        raise damaged(".npy", error) from None
    return frame, list(fields or [""] * len(columns))
