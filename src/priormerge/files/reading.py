"""Data from a file: text, xlsx, Parquet or .npy, in one of six layouts."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from priormerge.errors import InputError
from priormerge.files import layouts, matrices
from priormerge.files.detection import detect_layout
from priormerge.files.formats import to_grid
from priormerge.files.large import plain_values
from priormerge.files.options import Column, Options
from priormerge.files.result import Reading
from priormerge.files.sheet import Sheet
from priormerge.files.sources import read_bytes
from priormerge.files.tidying import to_sheet
from priormerge.files.writing import FilePath
from priormerge.measures.data import Data

__all__ = ["Reading", "load", "read"]

# Each layout's reader, and the options that only some layouts take.
_READERS = {
    "values": (layouts.read_values, {"by"}),
    "labels": (layouts.read_labels, {"by"}),
    "counts": (layouts.read_counts, {"by", "labels"}),
    "histogram": (layouts.read_histogram, set()),
    "table": (matrices.read_table, {"samples", "labels"}),
    "allocations": (matrices.read_allocations, set()),
}


def read(
    path: FilePath,
    layout: str | None = None,
    column: Column | Sequence[Column] | None = None,
    **options: Any,
) -> Data:
    """The data in a file, pooled over its samples. The arguments are those of `load`.

    Use `load` to get each sample, every draw of allocations, or the account of what was read.
    """
    reading = load(path, layout, column, **options)
    if reading.allocations is not None:
        warnings.warn(
            "read gives the partition of the last draw only. For all the draws, pass "
            "load(path, 'allocations').allocations to compare_allocations.",
            stacklevel=2,
        )
    return reading.data


def load(
    path: FilePath,
    layout: str | None = None,
    column: Column | Sequence[Column] | None = None,
    *,
    by: Column | None = None,
    labels: Column | None = None,
    samples: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Reading:
    """Read a file, or standard input for "-". The result's `description` says what was read.

    Every option may be left out. Where the file is ambiguous, an InputError says which to give.

    Args:
        layout: values, labels, counts, histogram, table or allocations.
        column: A name or a position counted from 1; several for values in R^d.
        by: The column that splits the rows into samples.
        labels: The column that says what was counted, or that names a table's rows.
        samples: Where a table's samples are: "rows" or "columns".
        header: Whether the table's first row holds names.
        skip: How many rows stand above the table.
        separator: One character, "tab", "space", or "none" for a lone column.
        decimal: The decimal mark, "." or ",".
        sheet: The name of a sheet in a workbook.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {type(path).__name__}.")
    if isinstance(column, Iterable) and not isinstance(column, str):
        columns = tuple(column)
    else:
        columns = () if column is None else (column,)
    options = Options(layout, columns, by, labels, samples, header, skip, separator, decimal, sheet)
    cells = plain_values(path, options) or to_sheet(to_grid(read_bytes(path), options), options)
    return _interpret(cells)


def _interpret(sheet: Sheet) -> Reading:
    layout = sheet.options.layout or detect_layout(sheet)
    reader, applicable = _READERS[layout]
    for name in sorted({"by", "labels", "samples"} - applicable):
        if getattr(sheet.options, name) is not None:
            raise InputError(f"--{name} does not apply to the layout {layout}.")
    reading = reader(sheet)
    if not reading.data.n:
        raise InputError(f"The file holds no observations ({reading.description}).")
    return reading
