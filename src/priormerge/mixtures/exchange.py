"""Allocations to and from other tools: arrays, ArviZ objects and their netCDF files."""

import os
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.columns import finite_numbers
from priormerge.errors import InputError
from priormerge.mixtures.drawn import Allocations, DrawnPartitions
from priormerge.mixtures.runs import ChainDraws

_EXTRA = "Install the extra for ArviZ: pip install 'priormerge[arviz]'."
_LABELS_AT_ONCE = 10**6


def to_tree(allocations: Allocations, prior: str) -> Any:
    """A DataTree with a posterior group, in ArviZ's layout."""
    xarray, axes = _xarray(), ("chain", "draw", "observation")
    posterior = xarray.Dataset(
        {
            "allocations": (axes, allocations),
            "clusters": (axes[:2], allocations.max(axis=2).astype(np.int64) + 1),
        },
        coords={axis: np.arange(size) for axis, size in zip(axes, allocations.shape, strict=True)},
        attrs={"inference_library": "priormerge", "prior": prior},
    )
    return xarray.DataTree.from_dict({"posterior": posterior})


def as_run(allocations: Any, variable: str | None = None) -> ChainDraws:
    """Another sampler's draws, under whatever numbers it gave the clusters."""
    if isinstance(allocations, str | os.PathLike):
        allocations = read_netcdf(allocations, variable)
    elif any(hasattr(allocations, name) for name in ("posterior", "data_vars", "dims")):
        allocations = _from_xarray(allocations, variable)
    labels = allocations
    if not (isinstance(labels, np.ndarray) and labels.dtype.kind in "iu") or np.ma.is_masked(
        labels
    ):
        labels = finite_numbers(allocations, "allocations")
        if (labels != np.floor(labels)).any():
            raise InputError("The allocations must be whole numbers that name clusters.")
    if labels.ndim not in (2, 3) or labels.size == 0:
        raise InputError(
            "The allocations must have the shape (chains, draws, observations), or a row for each "
            f"draw and a column for each observation, not the shape {labels.shape}."
        )
    limits.refuse_above(limits.ALLOCATIONS, labels.size, "allocations", "Thin the draws.")
    rows = labels.reshape(-1, labels.shape[-1])
    blocks = np.array_split(rows, min(len(rows), 1 + rows.size // _LABELS_AT_ONCE))
    partitions = DrawnPartitions(np.concatenate([_renumbered(block) for block in blocks]))
    return ChainDraws(partitions, len(labels) if labels.ndim == 3 else 1)


def read_netcdf(path: str | os.PathLike[str], variable: str | None = None) -> Any:
    """(chains, draws, n): the allocations in a netCDF file that ArviZ wrote."""
    xarray = _xarray()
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
        return _from_xarray(tree, variable)


def _from_xarray(source: Any, variable: str | None) -> Any:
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


def _renumbered(rows: Any) -> Allocations:
    """Each row's labels as their ranks among its distinct ones."""
    order = np.argsort(rows, axis=1)
    ascending = np.take_along_axis(rows, order, axis=1)
    ranks = np.zeros(rows.shape, np.int32)
    np.cumsum(ascending[:, 1:] != ascending[:, :-1], axis=1, out=ranks[:, 1:])
    limits.refuse_above(limits.MIXTURE_CLUSTERS, ranks.max() + 1, "clusters")
    labels = np.empty(rows.shape, np.int16)
    np.put_along_axis(labels, order, ranks, axis=1)
    return labels


def _xarray() -> Any:
    try:
        import xarray
    except ImportError:
        raise InputError(_EXTRA) from None
    return xarray
