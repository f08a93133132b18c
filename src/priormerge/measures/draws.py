"""Draws of a discrete random measure, held as one ragged array."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError

#: On labels, the code of atoms that stand in for many jumps too small to list.
FILLER = -1

_DRAW_DIMENSIONS = {"chain", "draw", "sample", "__sample__"}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Draws:
    """Measures Σ_j weights[j]·δ(atoms[j]); draw i has the j from offsets[i] up to offsets[i + 1].

    `Draws(weights, atoms)` takes a sampler's output as it comes:

    - arrays, as from PyMC: weights (draws, K) or (chains, draws, K), and atoms of that shape, with
      a last axis of length d in R^d, or of shape (K,) if all draws share them;
    - labelled arrays, as from ArviZ, whose dimensions "chain", "draw" or "sample" may be anywhere;
    - lists with one array a draw, of any lengths, as from BNPmix;
    - with `offsets`, the flat arrays themselves.

    Weights are kept as given. If truncated sticks fall short of 1, `total_mass` shows it, and only
    `normalized()` rescales them.

    With `labels=True`, or when they are text, atoms are names with no geometry. A negative integer
    then stands for a label never seen, which is like no other atom; -1 is for filler, which stands
    for many of them.

    `truncation_error` estimates the error that truncating a draw leaves in the integral of an f
    with |f| ≤ 1. It is no bound. For another sampler's draws it is 0 unless given.
    """

    weights: Floats
    atoms: NDArray[Any]
    offsets: Ints
    labels: bool
    truncation_error: float

    def __init__(
        self,
        weights: Any,
        atoms: Any,
        offsets: ArrayLike | None = None,
        *,
        labels: bool = False,
        truncation_error: float = 0.0,
    ) -> None:
        if offsets is None:
            weights, atoms, offsets = _flattened(weights, atoms)
        weights, atoms = _checked_weights(weights), np.asarray(atoms)
        labels = labels or (atoms.dtype.kind in "OSU" and isinstance(atoms.flat[0], str | bytes))
        if not truncation_error >= 0:
            raise InputError(f"truncation_error must not be negative, but is {truncation_error}")
        vars(self).update(
            weights=weights,
            atoms=_checked_atoms(atoms, len(weights), labels),
            offsets=_checked_offsets(offsets, len(weights)),
            labels=labels,
            truncation_error=float(truncation_error),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return (
            f"Draws({len(self):,} draws, {len(self.weights):,} atoms, "
            f"truncation_error={self.truncation_error:.2g})"
        )

    def __getitem__(self, which: int | slice | ArrayLike) -> "Draws":
        """The draws picked by an index, a slice, a mask or a list of indices."""
        starts = np.atleast_1d(self.offsets[:-1][which])  # type: ignore[index]
        sizes = np.atleast_1d(self.sizes[which])  # type: ignore[index]
        offsets = _offsets(sizes)
        picked = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return Draws(
            self.weights[picked],
            self.atoms[picked],
            offsets,
            labels=self.labels,
            truncation_error=self.truncation_error,
        )

    @property
    def sizes(self) -> Ints:
        """The number of atoms in each draw."""
        return np.diff(self.offsets)

    @property
    def total_mass(self) -> Floats:
        """The sum of each draw's weights."""
        return self._sum_by_draw(self.weights)

    def normalized(self) -> "Draws":
        """Each draw divided by its total mass: random probability measures.

        Dividing by a mass M turns an error e into at most 2e/M. The new `truncation_error` is the
        mean of that over these draws.
        """
        mass = self.total_mass
        if not mass.all():
            raise InputError(f"draw {np.argmin(mass)} has no mass, so it cannot be normalized")
        errors = 2 * self.truncation_error / np.maximum(mass, self.truncation_error)
        return Draws(
            self.weights / np.repeat(mass, self.sizes),
            self.atoms,
            self.offsets,
            labels=self.labels,
            truncation_error=errors.mean(),
        )

    def integrate(self, f: Callable[[Any], ArrayLike]) -> Floats:
        """∫ f dμ for each draw μ. `f` gets all atoms at once and returns one number for each."""
        values = np.asarray(f(self.atoms), dtype=np.float64)
        if values.shape not in ((), self.weights.shape):
            raise InputError(
                f"f must return one number an atom, shape {self.weights.shape}, not {values.shape}"
            )
        return self._sum_by_draw(self.weights * values)

    def _sum_by_draw(self, terms: Floats) -> Floats:
        sums = np.zeros(len(self))
        has_atoms = self.sizes > 0
        sums[has_atoms] = np.add.reduceat(terms, self.offsets[:-1][has_atoms])
        return sums


def _offsets(sizes: ArrayLike) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _flattened(weights: Any, atoms: Any) -> tuple[NDArray[Any], NDArray[Any], Ints]:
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
    return np.concatenate(weights), flat_atoms, _offsets([len(draw) for draw in weights])


def _checked_weights(weights: ArrayLike) -> Floats:
    limits.refuse_above(limits.DRAWN_ATOMS, np.size(weights), "atoms", "Use fewer draws.")
    weights = np.ascontiguousarray(weights, dtype=np.float64)
    if weights.ndim != 1:
        raise InputError("with offsets, the weights must be one flat array")
    if not np.isfinite(weights).all():
        raise InputError("a weight is NaN or infinite")
    if (weights < 0).any():
        raise InputError(f"a weight is negative: {weights.min()}")
    return weights


def _checked_atoms(atoms: NDArray[Any], count: int, labels: bool) -> NDArray[Any]:
    if atoms.ndim == 2 and atoms.shape[1] == 1:
        atoms = atoms[:, 0]
    if atoms.shape[:1] != (count,) or atoms.ndim > (1 if labels else 2):
        raise InputError(f"atoms of shape {atoms.shape} do not match {count} weights")
    if not labels:
        atoms = np.ascontiguousarray(atoms, dtype=np.float64)
    if atoms.dtype.kind == "f" and not np.isfinite(atoms).all():
        raise InputError("an atom is NaN or infinite")
    return atoms


def _checked_offsets(offsets: ArrayLike, count: int) -> Ints:
    offsets = np.asarray(offsets)
    if offsets.ndim != 1 or len(offsets) < 2 or offsets.dtype.kind not in "iu":
        raise InputError("there must be at least one draw, with integer offsets")
    offsets = offsets.astype(np.int64)
    if offsets[0] != 0 or offsets[-1] != count or (np.diff(offsets) < 0).any():
        raise InputError(f"offsets must rise from 0 to the number of atoms, {count}")
    return offsets
