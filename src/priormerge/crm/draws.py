"""Draws of a discrete random measure, held as one ragged array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number
from priormerge.crm.foreign_draws import flattened, offsets_of
from priormerge.crm.remainder import Remainder
from priormerge.errors import InputError

#: On labels, the code of atoms that stand in for many jumps too small to list.
FILLER = -1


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
    then stands for a label never seen, which is like no other atom; -1 is for the remainder, which
    stands for many of them.

    A prior's or posterior's draws list only true atoms. The jumps too small to list are in
    `remainder`, which every method here counts. It is None for another sampler's draws, and where
    the base has atoms, since the small jumps then add to those.

    `truncation_error` estimates the error that truncating a draw leaves in the integral of an f
    with |f| ≤ 1. It is no bound. For another sampler's draws it is 0 unless given.

    docs/posteriors.md gives the treatment of the remainder.
    """

    weights: Floats
    atoms: NDArray[Any]
    offsets: Ints
    labels: bool
    truncation_error: float
    remainder: Remainder | None

    def __init__(
        self,
        weights: Any,
        atoms: Any,
        offsets: ArrayLike | None = None,
        *,
        labels: bool = False,
        truncation_error: float = 0.0,
        remainder: Remainder | None = None,
    ) -> None:
        if offsets is None:
            weights, atoms, offsets = flattened(weights, atoms)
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
            remainder=remainder,
        )

    @classmethod
    def joined(cls, parts: Sequence["Draws"]) -> "Draws":
        """The draws of parts on one space, in turn, with the largest of their errors."""
        remainder = next((part.remainder for part in parts if part.remainder), None)
        if remainder:
            empty = remainder[np.zeros(1, np.int64)].divided(np.array([np.inf]))
            remainder = Remainder.joined(
                [part.remainder or empty[np.zeros(len(part), np.int64)] for part in parts]
            )
            parts = [part._one_atom_a_value() for part in parts]
        return cls(
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.atoms for part in parts]),
            offsets_of(np.concatenate([part.sizes for part in parts])),
            labels=parts[0].labels,
            truncation_error=max(part.truncation_error for part in parts),
            remainder=remainder,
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
        rows = np.atleast_1d(np.arange(len(self))[which])  # type: ignore[index]
        starts, sizes = self.offsets[rows], self.sizes[rows]
        offsets = offsets_of(sizes)
        picked = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return Draws(
            self.weights[picked],
            self.atoms[picked],
            offsets,
            labels=self.labels,
            truncation_error=self.truncation_error,
            remainder=self.remainder and self.remainder[rows],
        )

    @property
    def sizes(self) -> Ints:
        """The number of atoms in each draw."""
        return np.diff(self.offsets)

    @property
    def total_mass(self) -> Floats:
        """The sum of each draw's weights and its remainder."""
        return self._sum_by_draw(self.weights) + (self.remainder.mass if self.remainder else 0)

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
            remainder=self.remainder and self.remainder.divided(mass),
        )

    def integrate(self, f: Callable[[Any], ArrayLike]) -> Floats:
        """∫ f dμ for each draw μ.

        `f` gets all atoms at once, followed by the remainder's places, and returns one number each.
        """
        places, remainder, listed = self.atoms, self.remainder, len(self.atoms)
        if remainder:
            places = np.concatenate([places, remainder.atoms.reshape(-1, *places.shape[1:])])
        values = np.asarray(f(places), dtype=np.float64)
        if values.shape not in ((), places.shape[:1]):
            raise InputError(
                f"f must return one number an atom, shape {places.shape[:1]}, not {values.shape}"
            )
        values = np.broadcast_to(values, len(places))
        sums = self._sum_by_draw(self.weights * values[:listed])
        if remainder:
            sums += np.einsum("df,df->d", remainder.weights, values[listed:].reshape(len(self), -1))
        return sums

    def entropy(self) -> Floats:
        """-Σ p log p for each draw, in nats, over the shares p that its distinct values have."""
        shares = self._one_atom_a_value().normalized()
        terms = np.maximum(shares.weights, 1e-300)
        np.log(terms, out=terms)
        terms *= shares.weights
        listed = -shares._sum_by_draw(terms)
        return listed - shares.remainder.s_log_s() if shares.remainder else listed

    def power_sum(self, q: float) -> Floats:
        """Σ w^q for each draw, over the weights w of its distinct values, for q >= 0.

        After `normalized()`, q = 2 gives Simpson's index. The sum is inf for q up to a prior's σ.
        """
        q, distinct = positive_number("q", q, or_zero=True), self._one_atom_a_value()
        listed = distinct._sum_by_draw(distinct.weights**q if q else np.sign(distinct.weights))
        return listed + self.remainder.power_sum(q) if self.remainder else listed

    def with_filler(self) -> "Draws":
        """The draws with the remainder listed after the atoms, for code that needs arrays.

        Integrals are unchanged, but the remainder's weights are not those of single values.
        """
        if not self.remainder:
            return self
        filler = self.remainder.weights
        offsets = offsets_of(self.sizes + filler.shape[1])
        is_listed = np.ones(offsets[-1], dtype=bool)
        slots = offsets[1:, None] - filler.shape[1] + np.arange(filler.shape[1])
        is_listed[slots] = False
        weights = np.empty(offsets[-1])
        atoms = np.empty((offsets[-1], *self.atoms.shape[1:]), self.atoms.dtype)
        weights[is_listed], atoms[is_listed] = self.weights, self.atoms
        weights[slots], atoms[slots] = filler, self.remainder.atoms
        return Draws(
            weights, atoms, offsets, labels=self.labels, truncation_error=self.truncation_error
        )

    def _one_atom_a_value(self) -> "Draws":
        """The draws with equal atoms added up. Beside a remainder, all atoms are distinct."""
        if self.remainder:
            return self
        axis = 0 if self.atoms.ndim == 2 else None
        values, codes = np.unique(self.atoms, axis=axis, return_inverse=True)
        codes = codes.ravel()
        if self.labels and self.atoms.dtype.kind in "if":
            if self.weights[self.atoms == FILLER].any():
                raise InputError("the remainder, labelled -1, has labels of unknown weights")
            codes = np.where(self.atoms < 0, len(values) + np.arange(len(codes)), codes)
        owners = np.repeat(np.arange(len(self)), self.sizes)
        keys = owners * (len(values) + len(codes)) + codes
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        return Draws(
            np.bincount(index, self.weights),
            self.atoms[first],
            offsets_of(np.bincount(owners[first], minlength=len(self))),
            labels=self.labels,
            truncation_error=self.truncation_error,
        )

    def _sum_by_draw(self, terms: Floats) -> Floats:
        sums = np.zeros(len(self))
        has_atoms = self.sizes > 0
        sums[has_atoms] = np.add.reduceat(terms, self.offsets[:-1][has_atoms])
        return sums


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
