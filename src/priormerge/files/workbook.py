"""The cells of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import fastexcel
import polars as pl

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sources import check_size, damaged
from priormerge.files.words import folded, shown

# A sheet of up to this many rows, beside a longer one, is a cover or a note.
_NOTE_ROWS = 3
_CELL = rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]*'
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(_CELL + rb"(?<!/)><[fvi]")
_ERROR_CELL = re.compile(_CELL + rb'(?: t="e"|><f>[^<]*</f><v(?: ?/|></v)>)')
_FAULTS = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(EOFError, KeyError, RuntimeError, OSError),
)


def workbook_cells(content: bytes, wanted: str | None) -> tuple[pl.DataFrame, str | None]:
    """The cells of the `wanted` sheet or the only table, and its name if there are others."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sheets = _worksheets(archive)
        book = fastexcel.read_excel(content)
        name = _chosen_sheet(book, sheets, wanted)
        return _cells(book, name, sheets[name]), name if len(sheets) > 1 else None
    except _FAULTS as error:
        raise damaged("xlsx", error) from None


def _worksheets(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """The markup of each tab that holds cells. A tab's position does not say which file it is."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("The file is a zip archive, but not an xlsx workbook. Unpack it first.")
    size = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(limits.DECOMPRESSED_BYTES, size, "decompressed bytes")
    if archive.testzip():  # the sizes above are only declared; the checksums prove them
        raise zipfile.BadZipFile("a checksum is wrong")
    parts = {
        link.attrib["Id"]: "xl/" + link.attrib["Target"].removeprefix("/xl/")
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        if link.attrib["Type"].endswith("/worksheet")
    }
    return {
        tab.attrib["name"]: archive.read(parts[link])
        for tab in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in tab.items()
        if key.endswith("}id") and link in parts
    }


def _check_extent(markup: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far cell that is filled can cost gigabytes."""
    declared = _EXTENT.search(markup[:4096])
    if declared and int(declared[2]) * _column_number(declared[1]) <= limits.LISTED_OBSERVATIONS:
        return
    if cells := _FILLED_CELL.findall(markup):
        letters, rows = map(set, zip(*cells, strict=True))
        check_size(max(map(int, rows)), max(map(_column_number, letters)))


def _chosen_sheet(book: fastexcel.ExcelReader, sheets: dict[str, bytes], wanted: str | None) -> str:
    names = [name for name in sheets if wanted is None or folded(name) == folded(wanted)]
    for name in names:
        _check_extent(sheets[name])
    if len(names) > 1:
        heights = {name: book.load_sheet(name, header_row=None).height for name in names}
        shortest = _NOTE_ROWS if max(heights.values()) > _NOTE_ROWS else 0
        names = [name for name in names if heights[name] > shortest] or names[:1]
    if len(names) != 1:
        raise AmbiguousFileError(
            f"The workbook has the sheets {', '.join(map(shown, sheets))}.",
            [Suggestion("that sheet", sheet=name) for name in names or sheets],
        )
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
