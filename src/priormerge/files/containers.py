"""Sources other than text: workbooks, Parquet, arrays, data frames, sparse matrices and BIOM."""

import io
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.sources import check_size, damaged

_HDF5 = b"\x89HDF"
_R_DATA = rb"RD[XA][23]\n|[XAB]\n(\0\0\0[\x02\x03]|[23]\n\d{6}\n)"
# How a file starts, once it is decompressed; and what it is, with how to get a table out of it.
_UNREAD = {
    rb"PK\x03\x04.{26}[0-9a-f-]{36}/":
        "a QIIME 2 artifact (.qza). Run 'qiime tools export', and give the .biom file",
    rb"PK\x03\x04.{26}mimetype": "an OpenDocument file (.ods). Save it as xlsx or CSV",
    rb"\x28\xb5\x2f\xfd": "a zstd archive. Unpack it",
    rb"\x80[\x02-\x05]": "a Python pickle. Pass the object itself to load, or save it as CSV",
    rb"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    rb"MATLAB \d|\$FL[23]|<stata_dta>": "a MATLAB, SPSS or Stata file. Export it as CSV",
    rb"%%MatrixMarket": "a Matrix Market file. In Python, pass scipy.io.mmread(file) to load",
    rb"BAM\x01": "a BAM file. Count its sequences, and give the table or histogram",
    rb"%PDF|\s*<(\?xml|(?i:!doctype|html))": "a PDF, HTML or XML document. Save its table as CSV",
}  # fmt: skip


@dataclass(frozen=True)
class Frame:
    """Columns of cells. In a workbook the `names` are None, since the header is among the cells."""

    columns: list[pl.Series]
    names: list[str] | None
    has_index: bool = False
    note: str | None = None


@dataclass(frozen=True)
class Matrix:
    """Counts in a SciPy sparse matrix, with the names of its sides if it has any."""

    counts: Any
    samples: list[str] | None = None
    labels: list[str] | None = None
    note: str | None = None


Table = Frame | Matrix | np.ndarray


def unpacked(content: bytes, sheet: str | None) -> Table | None:
    """The table in a file that is not text, going by its content and never by its name."""
    for start, advice in _UNREAD.items():
        if re.match(start, content, re.DOTALL):
            raise InputError(f"This format is not read: the file is {advice}.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from priormerge.files.workbook import workbook_frame

        return workbook_frame(content, sheet)
    if re.match(_R_DATA, content):
        from priormerge.files.r_data import r_table

        return r_table(content, sheet)
    if sheet is not None:
        raise InputError("--sheet applies only to workbooks and R's files.")
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        return _parquet(content)
    if content.startswith(b"\x93NUMPY"):
        with damaged(".npy"):
            return in_memory(np.load(io.BytesIO(content), allow_pickle=False))
    if content.startswith(_HDF5) or re.match(rb'\s*(\[\s*)?\{\s*"', content):
        return _biom(content)
    return None


def in_memory(source: Any) -> Table:
    """The table in a data frame, a column of one, an array or a sparse matrix."""
    if hasattr(source, "tocsr"):
        return Matrix(source)
    if isinstance(source, np.ndarray) and not np.ma.is_masked(source):
        return source if source.ndim == 3 else _array(np.atleast_1d(source))
    if hasattr(source, "iloc"):
        return _pandas(source if source.ndim == 2 else source.to_frame())
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(
            "Expected the path of a file, a data frame, an array or a sparse matrix, "
            f"not {type(source).__name__}."
        )
    frame = pl.DataFrame(source)
    return Frame(frame.get_columns(), frame.columns)


def _parquet(content: bytes) -> Frame:
    with damaged("Parquet"):
        table = pl.scan_parquet(io.BytesIO(content))
        check_size(table.select(pl.len()).collect().item(), len(table.collect_schema()))
        frame = table.collect()
        pandas = json.loads(pl.read_parquet_metadata(io.BytesIO(content)).get("pandas", "{}"))
    # pandas stores its index after the other columns or, if it is evenly spaced, as a range.
    index = []
    for level in pandas.get("index_columns", ()):
        if level in frame.columns:
            cells = frame.drop_in_place(level).cast(pl.String)
            index.append(cells.alias("") if level.startswith("__index_level_") else cells)
        elif isinstance(level, dict) and (level["name"] or level["start"]):
            numbers = level["start"] + level["step"] * np.arange(frame.height)
            index.append(pl.Series(str(level["name"] or ""), numbers))
    columns = [*index, *frame]
    return Frame(columns, [column.name for column in columns], bool(index))


def _pandas(frame: Any) -> Frame:
    """Column by column, since a direct conversion needs pyarrow."""

    def converted(cells: Any, as_text: bool = False) -> pl.Series:
        is_empty = np.asarray(cells.isna())
        if cells.dtype.kind in "iuf" and not as_text:
            # A gap is filled first, or whole numbers would become floats and large ids merge.
            numbers = _series(np.asarray(cells.fillna(0) if is_empty.any() else cells))
            return numbers.scatter(np.flatnonzero(is_empty), None) if is_empty.any() else numbers
        pairs = zip(cells.tolist(), is_empty, strict=True)
        return pl.Series([None if gap else str(cell) for cell, gap in pairs], dtype=pl.String)

    def is_default(axis: Any) -> bool:
        return axis.name is None and axis.dtype.kind == "i" and (axis == np.arange(len(axis))).all()

    levels = [] if is_default(frame.index) else range(frame.index.nlevels)
    index = [frame.index.get_level_values(level) for level in levels]
    names = [""] * frame.shape[1] if is_default(frame.columns) else list(map(str, frame.columns))
    return Frame(
        [converted(cells, as_text=True) for cells in index]
        + [converted(cells) for _, cells in frame.items()],
        [str(level.name or "") for level in index] + names,
        has_index=bool(index),
    )


def _array(array: np.ndarray) -> Frame:
    fields = array.dtype.names
    if array.ndim > (1 if fields else 2):
        raise InputError(f"The array has shape {array.shape}; expected one column or a matrix.")
    check_size(len(array), len(fields) if fields else int(np.prod(array.shape[1:])))
    columns = [array[field] for field in fields] if fields else list(np.atleast_2d(array.T))
    return Frame(list(map(_series, columns)), list(fields or [""] * len(columns)))


def _series(column: np.ndarray) -> pl.Series:
    if column.dtype.kind not in "iufbU" or column.ndim > 1:
        raise InputError(f"The array holds {column.dtype}; expected real numbers or text.")
    native = np.float64 if column.dtype.kind == "f" else column.dtype.newbyteorder("=")
    return pl.Series(column.astype(native, copy=False))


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
    with damaged("BIOM"):
        if is_hdf5:
            with h5py.File(io.BytesIO(content)) as file:
                table = biom.Table.from_hdf5(file) if "observation" in file else None
        else:
            table = biom.Table.from_json(json.loads(content))
    if table is None:
        raise other
    samples, labels = (list(map(str, table.ids(axis))) for axis in ("sample", "observation"))
    return Matrix(table.matrix_data.T, samples, labels, "a BIOM table")
