"""From bytes to a grid of cells. The format is told from the content, never from the name."""

import io
import re
import zipfile
import zlib
from tokenize import TokenError

import numpy as np
import polars as pl

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.delimited import TextGrid
from priormerge.files.grid import FrameGrid, Grid, check_size
from priormerge.files.options import Options
from priormerge.files.separators import find_separator
from priormerge.files.words import folded, shown

_FORMATS = "Save it as CSV, TSV or space-separated text (gzipped or not), xlsx, Parquet or .npy."


def to_grid(content: bytes, options: Options) -> Grid:
    """The cells of a text, xlsx, Parquet or .npy file."""
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, options)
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

    # Each of these decodings is one-to-one, so labels that differ as bytes differ as text.
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    text = (text or "").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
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
        raise _damaged("Parquet", error) from None


def _array(content: bytes) -> tuple[pl.DataFrame, list[str]]:
    try:
        array = np.atleast_1d(np.load(io.BytesIO(content), allow_pickle=False))
    except (ValueError, TypeError, SyntaxError, TokenError, MemoryError, OverflowError) as error:
        raise _damaged(".npy", error) from None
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
    frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    return frame, list(fields or [""] * len(columns))


def _workbook(content: bytes, options: Options) -> Grid:
    import fastexcel

    _check_archive(content)
    try:
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        chosen = [name for name in names if options.sheet is None or _same(name, options.sheet)]
        if not chosen:
            raise InputError(f"There is no sheet {options.sheet!r}. The sheets are {names}.")
        for name in chosen:
            text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if text.width:
                break
        exact = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise _damaged("xlsx", error) from None
    # As text, cells keep labels such as 007, but numbers are rounded to nine decimals.
    restored = [
        pl.when(cells.cast(pl.Float64, strict=False) != numbers)
        .then(numbers.cast(pl.String))
        .otherwise(cells)
        .alias(cells.name)
        for cells, numbers in zip(text, exact, strict=True)
    ]
    grid = FrameGrid(pl.select(restored).slice(options.skip or 0))
    grid.first_row += options.skip or 0
    if len(names) > 1:
        grid.notes = (f"sheet {shown(name)} of {len(names)} (--sheet picks another)",)
    return grid


def _same(name: str, other: str) -> bool:
    return folded(name) == folded(other)


def _check_archive(content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(f"The file is a zip archive, but not a workbook. {_FORMATS}")
            size = sum(member.file_size for member in archive.infolist())
            limits.refuse_above(limits.DECOMPRESSED_BYTES, size, "decompressed bytes")
            if archive.testzip():  # the sizes above are only declared; the checksums prove them
                raise zipfile.BadZipFile("a checksum is wrong")
            for member in archive.namelist():
                with archive.open(member) as stream:
                    _check_extent(stream.read(4096))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise _damaged("xlsx", error) from None


def _check_extent(sheet_start: bytes) -> None:
    # A sheet is loaded as a full rectangle, so one stray far cell can cost gigabytes.
    if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet_start):
        letters = reversed(corner[1])
        columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters))
        check_size(int(corner[2]), columns)


def _damaged(kind: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return InputError(f"The {kind} file cannot be read: {cause}.")
