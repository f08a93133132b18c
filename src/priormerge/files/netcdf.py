"""Allocations in ArviZ's objects and netCDF files."""

import os
from typing import Any

import numpy as np

from priormerge.errors import InputError

_EXTRA = "Install the extra for ArviZ: pip install 'priormerge[arviz]'."


def read_netcdf(path: str | os.PathLike[str], variable: str | None = None) -> Any:
    """(chains, draws, n): the allocations in a netCDF file that ArviZ wrote."""
    xarray = import_xarray()
    if not os.path.isfile(path):
        raise InputError(f"There is no file {os.fspath(path)}.")
    try:
        tree = xarray.open_datatree(os.path.abspath(path))
    except (OSError, ValueError, ImportError):
        raise InputError(
            f"{os.fspath(path)} cannot be read as netCDF. For a table, pass "
            f'load(path, layout="allocations").allocations. If it is netCDF: {_EXTRA}'
        ) from None
    with tree:
        return allocations_in(tree, variable)


def allocations_in(source: Any, variable: str | None) -> Any:
    """(chains, draws, n): the allocations in an ArviZ object, a Dataset or a DataArray."""
    source = getattr(source, "posterior", source)
    if hasattr(source, "data_vars"):
        arrays = dict(source.data_vars)
        if variable is None:
            names = [name for name, array in arrays.items() if _could_allocate(array)]
        else:
            names = [variable] if variable in arrays else []
        if len(names) != 1:
            raise InputError(
                "Name the variable that holds the allocations, one whole number for each "
                f"observation. The posterior has: {', '.join(map(str, arrays)) or 'none'}."
            )
        source = arrays[names[0]]
    leading = [axis for axis in ("chain", "draw", "sample") if axis in source.dims]
    return source.transpose(*leading, ...).values


def _could_allocate(array: Any) -> bool:
    if len(set(array.dims) - {"chain", "draw", "sample"}) != 1 or array.dtype.kind not in "iuf":
        return False
    return bool((array.values == np.floor(array.values)).all())


def import_xarray() -> Any:
    """xarray, or an error that names the extra."""
    try:
        import xarray
    except ImportError:
        raise InputError(_EXTRA) from None
    return xarray
