"""The cells of an Excel workbook."""

import io
import zipfile
from collections.abc import Iterator
from functools import cache
from string import digits
from xml.etree import ElementTree

import fastexcel
import polars as pl

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.containers import Frame
from priormerge.files.options import chosen
from priormerge.files.sources import check_size, damaged
from priormerge.files.words import shown

# A sheet of up to this many rows, beside a longer one, is a cover or a note.
_NOTE_ROWS = 3
# A cell's row and column, from 0, and the error that it shows. fastexcel gives such a cell as
# empty, and #DIV/0! must not pass for 0.
Errors = list[tuple[int, int, str]]


def workbook_frame(content: bytes, wanted: str | None) -> Frame:
    """The cells of the `wanted` sheet, or of the only one with a table."""
    with damaged("Excel"):
        errors = _xlsx_errors(content) if content.startswith(b"PK") else _xls_errors(content)
        book, names = fastexcel.read_excel(content), list(errors)
        if wanted is None and len(names) > 1:
            sheets = {name: book.load_sheet(name, header_row=None) for name in names}
            shortest = _NOTE_ROWS * any(each.height > _NOTE_ROWS for each in sheets.values())
            names = [name for name in names if sheets[name].height > shortest] or names[:1]
            names.sort(key=lambda name: -sheets[name].height * sheets[name].width)
        name = chosen(names, wanted, "sheet", "The workbook has the sheets")
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        exact = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns, errors[name] = [], [each for each in errors[name] if each[0] < sheet.height]
    for place, text, numbers in zip(sheet.selected_columns, sheet.to_polars(), exact, strict=True):
        # As text, cells keep labels such as 007, but numbers are rounded to nine decimals.
        is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        cells = text.zip_with(~is_rounded, numbers.cast(pl.String))
        own = {row: x for row, at, x in errors[name] if at == place.absolute_index}
        columns.append(cells.scatter(list(own), list(own.values())) if own else cells)
    return Frame(columns, None, note=f"sheet {shown(name)}" * (len(errors) > 1))


def _xls_errors(content: bytes) -> dict[str, Errors]:
    import xlrd

    return {
        sheet.name: [
            (row, column, xlrd.error_text_from_code[sheet.cell_value(row, column)])
            for row in range(sheet.nrows)
            for column, kind in enumerate(sheet.row_types(row))
            if kind == xlrd.XL_CELL_ERROR
        ]
        for sheet in xlrd.open_workbook(file_contents=content, logfile=io.StringIO()).sheets()
    }


def _xlsx_errors(content: bytes) -> dict[str, Errors]:
    archive = zipfile.ZipFile(io.BytesIO(content))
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
        tab.attrib["name"]: list(_errors_in(archive, parts[link]))
        for tab in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in tab.items()
        if key.endswith("}id") and link in parts
    }


def _errors_in(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[int, int, str]]:
    """It checks the size too: a sheet is loaded as a rectangle, so one far cell costs gigabytes."""
    row = width = 0
    for _, cells in ElementTree.iterparse(archive.open(part)):
        if not cells.tag.endswith("}row"):
            continue
        row, column, value = int(cells.get("r", row + 1)), 0, cells.tag.removesuffix("row") + "v"
        for cell in cells:
            column = _column_number(cell.get("r", "").rstrip(digits)) or column + 1
            if len(cell):
                width, is_formula = max(width, column), cell[0].tag.endswith("}f")
                kind, shows = cell.get("t"), cell.findtext(value)
                if kind == "e" or (is_formula and not shows and kind != "str"):  # never computed
                    yield row - 1, column - 1, shows or "#ERROR!"
        check_size(row * any(map(len, cells)), width)
        cells.clear()


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
