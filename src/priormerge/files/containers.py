"""Sources other than text: workbooks, Parquet, arrays, data frames, sparse matrices and BIOM."""

import io
import json
import re
from dataclasses import dataclass, replace
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.options import Options
from priormerge.files.sheet import Sheet
from priormerge.files.sources import check_size, damaged
from priormerge.files.tidying import cell_sheet, named_sheet
from priormerge.files.words import shown

_HDF5 = b"\x89HDF"
# How a file starts, once any gzip is undone; and what it is, with how to get a table out of it.
_UNREAD = {
    rb"[XAB]\n(\0\0\0[\x02\x03]|[23]\n\d{6}\n)":
        "an R data file (.rds). In R, run write.csv(readRDS(file), 'data.csv')",
    rb"RD[XA][23]\n": "an R workspace (.RData). In R, load it and run write.csv on the table",
    rb"PK\x03\x04.{26}[0-9a-f-]{36}/":
        "a QIIME 2 artifact (.qza). Run 'qiime tools export', and give the .biom file",
    rb"PK\x03\x04.{26}mimetype": "an OpenDocument file (.ods). Save it as xlsx or CSV",
    rb"\xd0\xcf\x11\xe0": "an old or protected Excel workbook (.xls). Save it as xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd":
        "a bzip2, xz or zstd archive. Unpack it; or for an .rds file, run write.csv in R",
    rb"\x80[\x02-\x05]": "a Python pickle. Pass the object itself to load, or save it as CSV",
    rb"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    rb"MATLAB \d|\$FL[23]|<stata_dta>": "a MATLAB, SPSS or Stata file. Export it as CSV",
    rb"%%MatrixMarket": "a Matrix Market file. In Python, pass scipy.io.mmread(file) to load",
    rb">[^\n]*\n[A-Za-z*-]{10,}\r?\n|@[^\n]*\n[A-Z]+\r?\n\+|BAM\x01":
        "a FASTA, FASTQ or BAM file. Count its sequences, and give the table or histogram",
    rb"%PDF|\s*<(\?xml|(?i:!doctype|html))": "a PDF, HTML or XML document. Save its table as CSV",
}  # fmt: skip


@dataclass(frozen=True)
class Matrix:
    """Counts in a SciPy sparse matrix, with the names of its sides if it has any."""

    counts: Any
    samples: list[str] | None = None
    labels: list[str] | None = None


Table = Sheet | Matrix | np.ndarray


def unpacked(content: bytes, options: Options) -> Table | None:
    """The table in a file that is not text, going by its content and never by its name."""
    for start, advice in _UNREAD.items():
        if re.match(start, content, re.DOTALL):
            raise InputError(f"This format is not read: the file is {advice}.")
    if content.startswith(b"PK\x03\x04"):
        from priormerge.files.workbook import workbook_cells

        cells, name = workbook_cells(content, options.sheet)
        sheet = cell_sheet(cells, options)
        sheet.note(name and f"sheet {shown(name)}")
        return sheet
    if options.sheet is not None:
        raise InputError("--sheet applies only to xlsx files.")
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        return _parquet(content, options)
    if content.startswith(b"\x93NUMPY"):
        try:
            array = np.load(io.BytesIO(content), allow_pickle=False)
        except (
            ValueError,
            TypeError,
            SyntaxError,
            TokenError,
            MemoryError,
            OverflowError,
        ) as error:
            raise damaged(".npy", error) from None
        return in_memory(array, options)
    if content.startswith(_HDF5) or re.match(rb'\s*(\[\s*)?\{\s*"', content):
        return _biom(content)
    return None


def in_memory(source: Any, options: Options) -> Table:
    """The table in a data frame, a column of one, an array or a sparse matrix."""
    if hasattr(source, "tocsr"):
        return Matrix(source)
    if isinstance(source, np.ndarray) and not np.ma.is_masked(source):
        return source if source.ndim == 3 else _array(np.atleast_1d(source), options)
    if hasattr(source, "iloc"):
        return _pandas(source if source.ndim == 2 else source.to_frame(), options)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(
            "Expected the path of a file, a data frame, an array or a sparse matrix, "
            f"not {type(source).__name__}."
        )
    frame = pl.DataFrame(source)
    return _sheet(frame.get_columns(), frame.columns, options)


def _sheet(
    columns: list[pl.Series], names: list[str], options: Options, has_index: bool = False
) -> Sheet:
    if options.skip or options.header is not None:
        raise InputError("--skip and --header apply only to text and workbooks.")
    frame = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
    check_size(*frame.shape)
    sheet = named_sheet(frame, [name.strip() for name in names], options)
    return replace(sheet, has_index=has_index)


def _parquet(content: bytes, options: Options) -> Sheet:
    try:
        table = pl.scan_parquet(io.BytesIO(content))
        check_size(table.select(pl.len()).collect().item(), len(table.collect_schema()))
        frame = table.collect()
        pandas = json.loads(pl.read_parquet_metadata(io.BytesIO(content)).get("pandas", "{}"))
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        json.JSONDecodeError,
    ) as error:
        raise damaged("Parquet", error) from None
    # pandas stores its index after the other columns.
    unnamed = [name for name in frame.columns if name.startswith("__index_level_")]
    index = [name for name in frame.columns if name in (*unnamed, *pandas.get("index_columns", ()))]
    order = index + [name for name in frame.columns if name not in index]
    columns = [frame[name].cast(pl.String) if name in index[1:] else frame[name] for name in order]
    return _sheet(
        columns, ["" if name in unnamed else name for name in order], options, bool(index)
    )


def _pandas(frame: Any, options: Options) -> Sheet:
    """Column by column, since a direct conversion needs pyarrow. NaN is pandas' empty cell."""

    def converted(cells: Any, as_text: bool = False) -> pl.Series:
        values = np.asarray(cells)
        if values.dtype.kind in "iuf" and not as_text:
            return _series(values).fill_nan(None) if values.dtype.kind == "f" else _series(values)
        pairs = zip(values, np.asarray(cells.isna()), strict=True)
        return pl.Series(
            [None if is_empty else str(cell) for cell, is_empty in pairs], dtype=pl.String
        )

    def is_default(axis: Any) -> bool:
        return axis.name is None and axis.dtype.kind == "i" and (axis == np.arange(len(axis))).all()

    levels = [] if is_default(frame.index) else range(frame.index.nlevels)
    index = [frame.index.get_level_values(level) for level in levels]
    names = [""] * frame.shape[1] if is_default(frame.columns) else list(map(str, frame.columns))
    return _sheet(
        [converted(cells, as_text=True) for cells in index]
        + [converted(cells) for _, cells in frame.items()],
        [str(level.name or "") for level in index] + names,
        options,
        has_index=bool(index),
    )


def _array(array: np.ndarray, options: Options) -> Sheet:
    fields = array.dtype.names
    if array.ndim > (1 if fields else 2):
        raise InputError(f"The array has shape {array.shape}; expected one column or a matrix.")
    check_size(len(array), len(fields) if fields else int(np.prod(array.shape[1:])))
    columns = [array[field] for field in fields] if fields else list(np.atleast_2d(array.T))
    return _sheet(list(map(_series, columns)), list(fields or [""] * len(columns)), options)


def _series(column: np.ndarray) -> pl.Series:
    if column.dtype.kind not in "iufbU" or column.ndim > 1:
        raise InputError(f"The array holds {column.dtype}; expected real numbers or text.")
    native = np.float64 if column.dtype.kind == "f" else column.dtype.newbyteorder("=")
    try:
        return pl.Series(column.astype(native, copy=False))
    except (SystemError, ValueError) as error:  # text that is not Unicode
        raise damaged(".npy", error) from None


def _biom(content: bytes) -> Matrix:
    is_hdf5 = content.startswith(_HDF5)
    kind = "HDF5" if is_hdf5 else "JSON"
    other = InputError(f"The file is {kind}, but not a BIOM table. Export its table as CSV.")
    if not (is_hdf5 or b'"matrix_type"' in content):
        raise other
    try:
        import biom
        import h5py
    except ImportError:
        raise InputError(
            f"The file is {kind}. If it is a BIOM table, run: pip install 'priormerge[biom]'."
        ) from None
    try:
        if is_hdf5:
            with h5py.File(io.BytesIO(content)) as file:
                table = biom.Table.from_hdf5(file) if "observation" in file else None
        else:
            table = biom.Table.from_json(json.loads(content))
    except (OSError, KeyError, ValueError, TypeError, biom.exception.BiomException) as error:
        raise damaged("BIOM", error) from None
    if table is None:
        raise other
    samples, labels = (list(map(str, table.ids(axis))) for axis in ("sample", "observation"))
    return Matrix(table.matrix_data.T, samples, labels)
