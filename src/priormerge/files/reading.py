"""Data from a source, read by the user's options, then a known header, then its structure."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.files import count_tables, layouts, sampler_output, several
from priormerge.files.containers import Matrix, Table, in_memory, unpacked
from priormerge.files.detection import detect_layout
from priormerge.files.known_formats import with_format
from priormerge.files.options import AmbiguousFileError, Column, Options, Suggestion
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import Sheet
from priormerge.files.sources import read_bytes, start_of_large
from priormerge.files.tidying import number_sheet, text_sheet, with_genus, without_total
from priormerge.files.writing import FilePath

Columns = Column | Sequence[Column] | None
Reader = Callable[[Options], Reading]

_MOST_CHOICES = 16
# Of the answers to a further question, so that the first choice does not crowd out the others.
_MOST_COMPLETIONS = 4
# The options that only some layouts take.
_APPLIES_TO = {
    "by": ("values", "labels", "counts"),
    "labels": ("counts", "table"),
    "samples": ("table",),
}


def read(path: Any, layout: str | None = None, column: Columns = None, **options: Any) -> Data:
    """The data in a file, pooled over its samples. The arguments are those of `load`.

    Use `load` to get each sample, every draw of allocations, or the account of what was read.

    Returns `Data`, read by this project's own rules.
    """
    reading = load(path, layout, column, **options)
    if reading.pooled is None:
        raise InputError(
            "Labels cannot be matched between these samples, so they cannot be pooled. "
            "Use load(...).samples."
        )
    if reading.allocations is not None:
        warnings.warn(
            "read gives the partition of the last draw only. For all the draws, pass "
            "load(path, 'allocations').allocations to compare_allocations.",
            stacklevel=2,
        )
    return reading.data


def load(
    path: Any,
    layout: str | None = None,
    column: Columns = None,
    *,
    ignore: Columns = None,
    by: Column | None = None,
    labels: Column | None = None,
    samples: str | None = None,
    cutoff: str | float | None = None,
    header: bool | None = None,
    totals: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Reading:
    """Read a source into a `Reading`, whose `description` says what was counted and what was not.

    Every option may be left out. Where that leaves a doubt, an `AmbiguousFileError` lists the
    options for each reading, with the n and k that they give.

    Returns a `Reading`. The rules are this project's own; docs/files.md gives them.

    Args:
        path: A file, "-" for standard input, a data frame, an array or a sparse matrix; or a list
            of files, which are one sample each.
        layout: values, labels, counts, histogram, table or allocations.
        column: The columns to read: names, positions counted from 1, or ranges "first:last".
        ignore: The columns to leave out, given in the same way.
        by: The column that splits the rows into samples.
        labels: The column that says what was counted or names a table's rows, or "none".
        samples: Where a table's samples are: "rows" or "columns".
        cutoff: Which cutoff of a mothur file, or which rank of a Kraken report, to read.
        header: Whether the table's first row holds names.
        totals: Whether a row at either end holds totals.
        skip: How many rows stand above the table.
        separator: One character, "tab", "space", or "none" for a lone column.
        decimal: The decimal mark, "." or ",".
        sheet: The name of a sheet in a workbook.
    """
    options = Options(
        layout, column, ignore, by, labels, samples, cutoff,
        header, totals, skip, separator, decimal, sheet,
    )  # fmt: skip
    paths = list(path) if isinstance(path, list | tuple) else [path]
    are_files = bool(paths) and all(isinstance(each, str | os.PathLike) for each in paths)
    if are_files:
        reader = _file_reader(paths[0]) if len(paths) == 1 else _files_reader(paths)
    else:
        reader = partial(_read_table, partial(in_memory, path))
    try:
        return reader(options)
    except AmbiguousFileError as doubt:
        raise _with_tried_choices(doubt, reader, options, are_files) from None


def _file_reader(path: FilePath) -> Reader:
    if os.fspath(path).lower().endswith(".nc"):
        return partial(_read_netcdf, path)
    content = cache(partial(read_bytes, path))  # standard input can be read only once

    def table_of(options: Options) -> Table:
        start = None if options.sheet else start_of_large(path)
        if start and (numbers := number_sheet(path, start, options)):
            return numbers
        table = unpacked(content(), options)
        return text_sheet(content(), options) if table is None else table

    return partial(_read_table, table_of)


def _read_netcdf(path: FilePath, options: Options) -> Reading:
    from priormerge.files.netcdf import read_netcdf

    if options not in (Options(layout, options.column[:1]) for layout in (None, "allocations")):
        raise InputError("A netCDF file holds allocations, and takes only one --column.")
    return sampler_output.read_cube(read_netcdf(path, *map(str, options.column)))


def _files_reader(paths: list[FilePath]) -> Reader:
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("A file is given twice.")

    def read_all(options: Options) -> Reading:
        readings = {}
        for path, reader in readers.items():
            try:
                readings[path] = reader(options)
            except InputError as error:
                error.args = (f"{path}: {error}",)
                raise
        return several.joined(readings)

    readers = {os.fspath(path): _file_reader(path) for path in paths}
    return read_all


def _read_table(table_of: Callable[[Options], Table], options: Options) -> Reading:
    table = table_of(options)
    if isinstance(table, Sheet):
        reading = _read_sheet(table)
    elif isinstance(table, Matrix):
        reading = count_tables.read_matrix(table, options)
    elif options.layout == "allocations":
        reading = sampler_output.read_cube(table)
    else:
        raise AmbiguousFileError(
            f"The array has shape {table.shape}, not that of a column or a matrix.",
            [Suggestion("chains, draws and observations", layout="allocations")],
        )
    if not reading.data.n:
        raise InputError(f"The file holds no observations ({reading.description}).")
    return reading


def _read_sheet(sheet: Sheet) -> Reading:
    sheet, known = with_format(with_genus(without_total(sheet)))
    layout = sheet.options.layout or detect_layout(sheet)
    for name, applicable in _APPLIES_TO.items():
        if getattr(sheet.options, name) is not None and layout not in applicable:
            raise InputError(f"--{name} does not apply to the layout {layout}.")
    readers: dict[str, Callable[[Sheet], Reading]] = {
        "values": layouts.read_values,
        "labels": layouts.read_labels,
        "counts": layouts.read_counts,
        "histogram": layouts.read_histogram,
        "table": partial(count_tables.read_table, is_known=bool(known)),
        "allocations": partial(sampler_output.read_allocations, is_known=bool(known)),
    }
    reading = readers[layout](sheet)
    return several.unmatched(reading) if known and known.has_local_labels else reading


def _with_tried_choices(
    doubt: AmbiguousFileError, reader: Reader, options: Options, as_flags: bool
) -> InputError:
    """The question again, with only the choices that read the source, and what each one gives."""
    faults: list[str] = []
    tried = list(islice(_tried(doubt, Suggestion(""), reader, options, faults), _MOST_CHOICES))
    if not tried:
        return InputError(faults[0] if faults else str(doubt))
    lines = [f"\n  {each.flags if as_flags else each.keywords}  ({each.meaning})" for each in tried]
    fault = (
        f" One reading fails: {faults[0]} For the other, give:"
        if faults and len(tried) == 1
        else " Give one of:"
    )
    return AmbiguousFileError(f"{doubt}{fault}{';'.join(lines)}", tried)


def _tried(
    doubt: AmbiguousFileError,
    so_far: Suggestion,
    reader: Reader,
    options: Options,
    faults: list[str],
) -> Iterator[Suggestion]:
    """Each choice that reads the source, completed with answers to any further questions."""
    for choice in doubt.choices:
        added = so_far.options | choice.options
        if "ignore" in choice.options:
            earlier = so_far.options.get("ignore", options.ignore)
            added["ignore"] = list(dict.fromkeys([*earlier, *added["ignore"]]))
        if added == so_far.options or choice.options.keys() & so_far.options.keys() - {"ignore"}:
            continue
        whole = Suggestion(f"{so_far.meaning}, {choice.meaning}".lstrip(", "), **added)
        try:
            size = reader(replace(options, **added)).size
        except AmbiguousFileError as further:
            yield from islice(_tried(further, whole, reader, options, faults), _MOST_COMPLETIONS)
        except InputError as fault:
            faults.append(str(fault))
        else:
            yield Suggestion(f"{whole.meaning}: {size}", **added)
