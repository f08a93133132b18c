"""The tables in R's .rds and .rda files. Nothing in them is run."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from priormerge.errors import InputError
from priormerge.files.containers import Matrix, Table, in_memory
from priormerge.files.options import chosen
from priormerge.files.sources import damaged
from priormerge.files.words import shown

try:
    import pandas as pd
    import rdata
except ImportError:
    raise InputError("The file is R's. To read it, run: pip install 'priormerge[r]'.") from None


def r_table(content: bytes, wanted: str | None) -> Table:
    """The `wanted` object, named as in R (`sites$north`), or the only one that is a table."""
    with damaged("R"), warnings.catch_warnings(action="ignore"):  # of each class it does not know
        classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "otu_table": _otu_table}
        found = rdata.conversion.convert(rdata.parser.parse_data(content), constructor_dict=classes)
        is_workspace = content.startswith(b"RD")
        tables = dict(_parts(found, "") if is_workspace else _tables(found, ""))
    if not tables:
        raise InputError("The R file holds no data frame, matrix, vector or phyloseq object.")
    name = chosen(list(tables), wanted, "sheet", "The file has the objects")
    table: Any = tables[name]
    is_noted = name and not isinstance(table, np.ndarray)
    return replace(table, note=f"object {shown(name)}") if is_noted else table


def _parts(objects: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, each in objects.items():
        yield from _tables(each, f"{prefix}{name}")


def _tables(found: Any, name: str) -> Iterator[tuple[str, Table]]:
    if isinstance(found, list):
        found = {str(at): each for at, each in enumerate(found, 1)}
    if isinstance(otus := getattr(found, "otu_table", found), Matrix):
        yield name, otus
    elif isinstance(found, dict) and found and all(np.ndim(x) == 1 for x in found.values()):
        # A list of vectors, as iNEXT takes it: a column each, padded or matched by their names.
        yield name, in_memory(pd.DataFrame({key: _frame(x)[0] for key, x in found.items()}))
    elif isinstance(found, dict):
        yield from _parts(found, name and f"{name}$")
    elif getattr(found, "ndim", 0) in (1, 2) and found.size > 1:
        yield name, in_memory(_frame(found))
    elif getattr(found, "ndim", 0) == 3:
        yield name, np.asarray(found)


def _frame(found: Any) -> Any:
    if hasattr(found, "to_pandas"):  # it has names, and rdata makes some up for its axes
        return pd.DataFrame(found.to_pandas()).rename_axis(index=None, columns=None)
    return pd.DataFrame(found)


def _otu_table(otus: Any, attributes: Any) -> Matrix:
    """phyloseq's counts, which say which side holds the taxa."""
    from scipy.sparse import csr_array

    otus = otus.T if attributes["taxa_are_rows"][0] else otus
    samples, labels = (list(map(str, otus[side].values)) for side in otus.dims)
    return Matrix(csr_array(otus.values), samples, labels, "a phyloseq object")
