"""Another sampler's weights and atoms, in whatever shape they come, as flat arrays of draws."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError

_DRAW_DIMENSIONS = {"chain", "draw", "sample", "__sample__"}


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each draw starts in the flat arrays, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def flattened(weights: Any, atoms: Any) -> tuple[NDArray[Any], NDArray[Any], Ints]:
    """The flat weights and atoms, and their offsets."""
    is_named = _DRAW_DIMENSIONS & set(getattr(weights, "dims", ()))
    if is_named:
        weights, atoms = _in_order_of_names(weights, atoms)
    try:
        rectangular = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError):
        return _flattened_lists(weights, atoms)
    try:
        atoms = np.asarray(atoms)
    except ValueError:
        return _flattened_lists(weights, atoms)
    shape = rectangular.shape
    if shape[2:] == (1,):  # R gives each draw's weights as a column
        shape = shape[:2]
    if not is_named:
        _refuse_transposed(rectangular.reshape(shape))
    if atoms.shape == shape[-1:]:
        atoms = np.broadcast_to(atoms, shape)
    if rectangular.size == 0 or not shape or atoms.shape[: len(shape)] != shape:
        raise InputError(
            f"weights of shape {shape} and atoms of shape {atoms.shape} do not make draws: "
            "give (draws, K) and (draws, K) or (draws, K, d)"
        )
    flat_atoms = atoms.reshape(rectangular.size, *atoms.shape[len(shape) :])
    return rectangular.ravel(), flat_atoms, np.arange(0, rectangular.size + 1, shape[-1])


def _in_order_of_names(weights: Any, atoms: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two xarray arrays with their draws first, then their components, then any coordinates."""
    draws = [name for name in weights.dims if name in _DRAW_DIMENSIONS]
    components = [name for name in weights.dims if name not in draws]
    if len(components) != 1:
        raise InputError(f"the weights need one dimension besides the draws, not {weights.dims}")
    ordered = np.asarray(weights.transpose(*draws, *components))
    if not hasattr(atoms, "dims"):
        if np.ndim(atoms) > 1 and weights.dims[-1] in draws:
            raise InputError("the weights have named dimensions, so the atoms need them too")
        return ordered, atoms
    # PyMC names the components of each variable differently unless it is told otherwise.
    others = sorted(
        (name for name in atoms.dims if name not in _DRAW_DIMENSIONS),
        key=lambda name: (name not in components, atoms.sizes[name] != ordered.shape[-1]),
    )
    if not _DRAW_DIMENSIONS & set(atoms.dims):
        atoms = atoms.expand_dims({name: weights.sizes[name] for name in draws})
    if set(atoms.dims) != {*draws, *others}:
        raise InputError(f"the weights are drawn along {draws}, but the atoms have {atoms.dims}")
    return ordered, np.asarray(atoms.transpose(*draws, *others))


def _refuse_transposed(weights: Floats) -> None:
    def sums_to_one(axis: int) -> bool:
        sums = weights.sum(axis=axis)  # allow for rounding, and for truncated sticks
        return bool(sums.max() < 1.01 and np.median(sums) > 0.95)

    axes = [axis for axis, length in enumerate(weights.shape[:-1]) if length > 1]
    if weights.size and any(map(sums_to_one, axes)) and not sums_to_one(-1):
        raise InputError(
            f"the weights of shape {weights.shape} sum to 1 down the columns and not along the "
            "rows: transpose them and the atoms, so that each row is one draw"
        )


def _flattened_lists(weights: Any, atoms: Any) -> tuple[NDArray[Any], NDArray[Any], Ints]:
    try:
        weights = [np.ravel(np.asarray(draw, dtype=np.float64)) for draw in weights]
        atoms = [np.atleast_1d(draw) for draw in atoms]
        flat_atoms = np.concatenate([draw for draw in atoms if len(draw)])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"each draw needs numeric weights and atoms of one kind: {error}"
        ) from None
    if len(weights) != len(atoms):
        raise InputError(f"there are weights for {len(weights)} draws and atoms for {len(atoms)}")
    for index, (masses, points) in enumerate(zip(weights, atoms, strict=True)):
        if len(masses) != len(points):
            raise InputError(f"draw {index} has {len(masses)} weights and {len(points)} atoms")
    return np.concatenate(weights), flat_atoms, offsets_of([len(draw) for draw in weights])
