"""Allocations to and from other tools: arrays, ArviZ objects and their netCDF files."""

import os
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.columns import finite_numbers
from priormerge.errors import InputError
from priormerge.files.netcdf import allocations_in, import_xarray, read_netcdf
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions

_LABELS_AT_ONCE = 10**6
_AXES = ("chain", "draw", "column", "other_column")


def to_tree(allocations: Allocations, prior: str, others: dict[str, Any]) -> Any:
    """A DataTree with a posterior group, in ArviZ's layout."""
    xarray, axes = import_xarray(), ("chain", "draw", "observation")
    posterior = xarray.Dataset(
        {
            "allocations": (axes, allocations),
            "clusters": (axes[:2], allocations.max(axis=2).astype(np.int64) + 1),
            **{name: (_AXES[: each.ndim], each) for name, each in others.items()},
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
        allocations = allocations_in(allocations, variable)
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
