"""Data from a source, read by the user's options, then a known header, then its structure."""

import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.files import count_tables, incidence, layouts, sampler_output, several
from priormerge.files.containers import Frame, Matrix, Table, in_memory, unpacked
from priormerge.files.detection import detect_layout
from priormerge.files.groups import grouped
from priormerge.files.known_formats import with_format
from priormerge.files.labels import with_genus
from priormerge.files.options import (
    CUT_SHORT,
    LONG_TABLE,
    AmbiguousFileError,
    Column,
    Options,
    Suggestion,
)
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import Sheet
from priormerge.files.sources import read_bytes, start_of_large
from priormerge.files.tidying import frame_sheet, number_sheet, text_sheet
from priormerge.files.totals import without_totals
from priormerge.files.writing import FilePath

Columns = Column | Sequence[Column] | None
Reader = Callable[[Options], Reading]

_MOST_OFFERS = 3
# The options that only some layouts take.
_APPLIES_TO = {
    "by": ("values", "labels", "counts"),
    "labels": ("counts", "table", "incidence"),
    "counts": ("values",),
    "samples": ("table", "incidence", "values"),
}


def read(path: Any, layout: str | None = None, column: Columns = None, **options: Any) -> Data:
    """Returns the data in a file, pooled over its samples. The arguments are those of `load`.

    Use `load` to get each sample, every draw of allocations, or the account of what was read.

    >>> import numpy as np
    >>> pm.read(np.array([2.5, 0.5, 2.5]))
    Data(n=3, k=2, values)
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
    counts: Column | None = None,
    samples: str | None = None,
    cutoff: str | float | None = None,
    header: bool | None = None,
    totals: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    wants: str | None = None,
    group: Column | None = None,
    metadata: Any = None,
) -> Reading:
    """Returns a `Reading` of a source, whose `description` says what was counted and what was not.

    Every option may be left out. Where that leaves a doubt, an `AmbiguousFileError` lists the
    options for up to three readings, the likeliest first, with the n and k that they give.

    Args:
        path: A file, "-" for standard input, a data frame, an array or a sparse matrix; or a list
            of files, which are one sample each.
        layout: values, labels, counts, histogram, table, incidence or allocations.
        column: The columns to read: names, positions counted from 1, or ranges "first:last".
        ignore: The columns to leave out, given in the same way.
        by: The column that splits the rows into samples.
        labels: The column that says what was counted or names a table's rows, or "none".
        counts: The column that says how often each row's values were seen.
        samples: Where a table's samples are: "rows" or "columns".
        cutoff: Which cutoff of a mothur file, or which rank of a Kraken report, to read.
        header: Whether the table's first row holds names.
        totals: Whether a row that may hold totals does.
        skip: How many rows stand above the table.
        separator: One character, "tab", "space", or "none" for a lone column.
        decimal: The decimal mark, "." or ",".
        sheet: The name of a sheet in a workbook, or of an object in an R file.
        encoding: That of a text file which is not UTF-8, such as "cp1252".
        wants: "labels" if measurements are of no use to you, as for the commands on species.
        group, metadata: The column that puts the samples in groups, each one of the `surveys`; and
            the file or data frame that holds it, if that is another.

    >>> import polars as pl
    >>> pm.load(pl.DataFrame({"species": ["oak", "elm"], "count": [12, 3]})).size
    'n = 15, k = 2'
    """
    options = Options(
        layout, column, ignore, by, labels, counts, samples, cutoff,
        header, totals, skip, separator, decimal, sheet, encoding, wants,
        group if metadata is None else None,
    )  # fmt: skip
    paths = list(path) if isinstance(path, list | tuple) else [path]
    are_files = bool(paths) and all(isinstance(each, str | os.PathLike) for each in paths)
    if are_files:
        reader = _file_reader(paths[0]) if len(paths) == 1 else _files_reader(paths)
    else:
        reader = partial(_read_table, in_memory(path))
    try:
        reading = reader(options)
    except AmbiguousFileError as doubt:
        raise _with_tried_choices(doubt, reader, options, are_files) from None
    if metadata is None:
        return reading
    return grouped(reading, _metadata_sheet(metadata, encoding), group)


def _metadata_sheet(source: Any, encoding: str | None) -> Sheet:
    options = Options(header=True, encoding=encoding)
    is_file = isinstance(source, str | os.PathLike)
    table = unpacked(content := read_bytes(source), None) if is_file else in_memory(source)
    if table is None:
        return text_sheet(content, options)
    if not isinstance(table, Frame):
        raise InputError("The metadata must be a table with a header, and a row for each sample.")
    return frame_sheet(table, options if table.names is None else Options())


def _file_reader(path: FilePath) -> Reader:
    if os.fspath(path).lower().endswith(".nc"):
        return partial(_read_netcdf, path)
    content = cache(partial(read_bytes, path))  # standard input can be read only once
    top = cache(lambda: b"".join(islice(io.BytesIO(content()), LONG_TABLE + 1)))
    table_in = cache(lambda sheet: unpacked(content(), sheet))

    def table_of(options: Options) -> Table | Sheet:
        start = None if options.sheet else start_of_large(path)
        table = (start and number_sheet(path, start, options)) or table_in(options.sheet)
        if table is not None:
            return table
        if options.is_trial:
            return text_sheet(content() if options.encoding else top(), options)
        if options == Options(options.layout) and len(top()) < len(content()):
            _raise_doubt(top(), replace(options, is_trial=True))
        return text_sheet(content(), options)

    return lambda options: _read_table(table_of(options), options)


def _raise_doubt(content: bytes, trial: Options) -> None:
    """A doubt that the top of a long file shows is raised before the rest is parsed."""
    top = None
    try:
        _read_sheet(top := text_sheet(content, trial))
    except InputError as error:  # the rest of the file may settle its header, or mend a fault
        if top and isinstance(error, AmbiguousFileError):
            raise


def _read_netcdf(path: FilePath, options: Options) -> Reading:
    from priormerge.files.netcdf import read_netcdf

    if options not in (Options(layout, options.column[:1]) for layout in (None, "allocations")):
        raise InputError("A netCDF file holds allocations, and takes only one --column.")
    return sampler_output.read_cube(read_netcdf(path, *map(str, options.column)))


def _files_reader(paths: list[FilePath]) -> Reader:
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("A file is given twice.")

    def read_all(options: Options) -> Reading:
        if options.group is not None:
            raise InputError("With several files, the groups come from --metadata.")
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


def _read_table(table: Table | Sheet, options: Options) -> Reading:
    if isinstance(table, Sheet | Frame):
        reading = _read_sheet(table if isinstance(table, Sheet) else frame_sheet(table, options))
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
    layout, by = sheet.options.layout, sheet.options.by
    if by is not None and sheet.options.group is None and layout in (None, "table"):
        # A table's rows are samples already, so what splits them makes groups.
        table = sheet.with_options(by=None, group=by)
        is_likely = sheet.options.wants and not sheet.options.column
        sheet = table if layout or (is_likely and count_tables.is_evident_table(table)) else sheet
    if layout in (None, "counts", "table") and incidence.names_units(sheet):
        layout = "incidence"
    sheet, known = with_format(
        with_genus(sheet if layout == "incidence" else without_totals(sheet))
    )
    are_draws = not known and layout in (None, "allocations") and sampler_output.are_draws(sheet)
    layout = sheet.options.layout if known else "allocations" if are_draws else layout
    layout = layout or detect_layout(sheet)
    for name, applicable in _APPLIES_TO.items():
        if getattr(sheet.options, name) is not None and layout not in applicable:
            raise InputError(f"--{name} does not apply to the layout {layout}.")
    readers: dict[str, Callable[[Sheet], Reading]] = {
        "values": layouts.read_values,
        "labels": layouts.read_labels,
        "counts": layouts.read_counts,
        "histogram": layouts.read_histogram,
        "table": partial(count_tables.read_table, is_known=bool(known)),
        "incidence": incidence.read_incidence,
        "allocations": partial(sampler_output.read_allocations, is_known=bool(known or are_draws)),
    }
    reading = readers[layout](sheet)
    is_local = reading.has_local_labels if layout in ("table", "incidence") else False
    if is_local or (known and known.has_local_labels):
        reading = several.unmatched(reading)
    group = sheet.options.group
    return reading if group is None else grouped(reading, sheet, group)


def _with_tried_choices(
    doubt: AmbiguousFileError, reader: Reader, options: Options, as_flags: bool
) -> InputError:
    """The question again, with only the choices that read the source, and what each one gives."""
    faults: list[str] = []
    offers = _tried(doubt, Suggestion(""), reader, replace(options, is_trial=True), faults)
    if not (tried := list(islice(offers, _MOST_OFFERS))):
        return InputError(" ".join([str(doubt), *faults[:1]]))
    lines = [f"\n  {each.flags if as_flags else each.keywords}  ({each.meaning})" for each in tried]
    is_one = faults and len(tried) == 1 and "encoding" not in tried[0].options
    fault = f" One reading fails: {faults[0]} For the other, give:" if is_one else " Give one of:"
    return AmbiguousFileError(f"{doubt}{fault}{';'.join(lines)}", tried)


def _tried(
    doubt: AmbiguousFileError,
    so_far: Suggestion,
    reader: Reader,
    options: Options,
    faults: list[str],
) -> Iterator[Suggestion]:
    """Each choice that reads the source, completed with answers to any further questions."""
    # So that the first choice does not crowd out the others.
    completions = _MOST_OFFERS - (len(doubt.choices) > 1)
    for choice in doubt.choices:
        added = so_far.options | choice.options
        if "ignore" in choice.options:
            earlier = so_far.options.get("ignore", options.ignore)
            added["ignore"] = list(dict.fromkeys([*earlier, *added["ignore"]]))
        if added == so_far.options or choice.options.keys() & so_far.options.keys() - {"ignore"}:
            continue
        whole = Suggestion(f"{so_far.meaning}, {choice.meaning}".lstrip(", "), **added)
        try:
            reading = reader(replace(options, **added))
        except AmbiguousFileError as further:
            yield from islice(_tried(further, whole, reader, options, faults), completions)
        except InputError as fault:
            faults.append(str(fault))
        else:
            extent = CUT_SHORT * any(CUT_SHORT in note for note in reading.notes)
            yield Suggestion(f"{whole.meaning}: {reading.size}{extent}", **added)
