"""The cells of an xlsx workbook."""

import io
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.grid import FrameGrid, Grid, check_size, damaged
from priormerge.files.options import Options
from priormerge.files.words import folded, shown

# A sheet of up to this many rows, beside a longer one, is a cover or a note.
_NOTE_ROWS = 3
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_ERROR_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?: t="e"|><f>[^<]*</f><v(?: ?/|></v)>)'
)


def workbook_grid(content: bytes, options: Options) -> Grid:
    """The cells of the sheet named in `options`, or of the only one that holds a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_archive(archive)
            book = fastexcel.read_excel(content)
            name = _chosen_sheet(book, options.sheet)
            part = f"xl/worksheets/sheet{book.sheet_names.index(name) + 1}.xml"
            markup = archive.read(part) if part in archive.namelist() else b""
        frame = _cells(book, name, markup)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        raise damaged("xlsx", error) from None
    grid = FrameGrid(frame.slice(options.skip or 0))
    grid.first_row += options.skip or 0
    if len(book.sheet_names) > 1:
        grid.notes = (f"sheet {shown(name)}",)
    return grid


def _check_archive(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("The file is a zip archive, but not an xlsx workbook. Unpack it first.")
    size = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(limits.DECOMPRESSED_BYTES, size, "decompressed bytes")
    if archive.testzip():  # the sizes above are only declared; the checksums prove them
        raise zipfile.BadZipFile("a checksum is wrong")
    for member in archive.namelist():
        # A sheet is loaded as a full rectangle, so one stray far cell can cost gigabytes.
        with archive.open(member) as stream:
            if corner := _EXTENT.search(stream.read(4096)):
                check_size(int(corner[2]), _column_number(corner[1]))


def _chosen_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        names = [name for name in names if folded(name) == folded(wanted)]
    elif len(names) > 1:
        heights = {name: book.load_sheet(name, header_row=None).height for name in names}
        shortest = _NOTE_ROWS if max(heights.values()) > _NOTE_ROWS else 0
        names = [name for name in names if heights[name] > shortest] or names[:1]
    if len(names) != 1:
        listed = ", ".join(map(shown, book.sheet_names))
        raise InputError(f"The workbook has the sheets {listed}. Name one of them with --sheet.")
    return names[0]


def _cells(book: fastexcel.ExcelReader, name: str, markup: bytes) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    exact = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # fastexcel gives #DIV/0! and formulas never computed as empty, which must not pass for 0.
    errors = [(_column_number(at) - 1, int(row) - 1) for at, row in _ERROR_CELL.findall(markup)]
    columns = []
    for place, text, numbers in zip(sheet.selected_columns, sheet.to_polars(), exact, strict=True):
        # As text, cells keep labels such as 007, but numbers are rounded to nine decimals.
        is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        cells = text.zip_with(~is_rounded, numbers.cast(pl.String))
        rows = [
            row for column, row in errors if column == place.absolute_index and row < len(cells)
        ]
        columns.append(cells.scatter(rows, "#ERROR!") if rows else cells)
    return pl.DataFrame(columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
