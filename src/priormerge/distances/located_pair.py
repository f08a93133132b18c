"""Two posteriors of which one or both have jumps that depend on location.

Each observed value is a class of its own. Integrals over the bases are sums over pairs of places.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priormerge.arrays import LAWS_AT_ONCE, Floats, Ints
from priormerge.crm.intensity import LATTICE_WEIGHTS, POINTS, lattice_places
from priormerge.crm.jumps.areas import tail_gaps
from priormerge.crm.jumps.batches import Batch
from priormerge.data.bases import Base, ContinuousBase
from priormerge.data.observations import Data
from priormerge.distances.posterior_pair import (
    ConditionalPair,
    Means,
    PosteriorPair,
    Quantities,
    UnseenCost,
    common_mass,
    variance_by_rank,
)
from priormerge.numerics.estimate import Estimate
from priormerge.posteriors.conditional import PosteriorBatch
from priormerge.spaces import Space
from priormerge.transport.metrics import capped_costs

_SETS = 4
_STANDARD_ERRORS = 6.0  # Student's t at 99.5%, for that many sets


@dataclass(frozen=True, eq=False)
class Places:
    """A coupling of the two bases on finitely many pairs of places, and the cost of each move.

    Continuous bases on the line are paired by their quantiles, on a lattice. Any others take turns
    from several independent sets of quasi-random places.
    """

    first: Floats
    second: Floats
    costs: Floats
    is_lattice: bool

    @classmethod
    def of(cls, bases: tuple[Base, Base], space: Space) -> "Places":
        is_lattice = all(isinstance(base, ContinuousBase) for base in bases)
        first, second = map(lattice_places if is_lattice else _sets_in_turn, bases)
        costs = capped_costs(first, second, space.scale, space.metric).diagonal()
        return cls(first, second, costs, is_lattice)

    @property
    def weights(self) -> Floats:
        return LATTICE_WEIGHTS if self.is_lattice else np.full(POINTS, 1 / POINTS)

    def mean(self, values: Floats) -> Estimate:
        """The integral of a function that is given at the places, along the last axis."""
        terms = values * self.weights
        if self.is_lattice:  # a step costs at most 1/16 of the fourth differences that it causes
            error = np.abs(np.diff(terms, 4)).sum(axis=-1) / 8
        else:
            by_set = terms.reshape(*terms.shape[:-1], -1, _SETS).sum(axis=-2)
            error = _STANDARD_ERRORS * by_set.std(axis=-1, ddof=1) * _SETS**0.5
        total = terms.sum(axis=-1)
        return Estimate(total, error + ConditionalPair.relative_error * total)


def _sets_in_turn(base: Base) -> Floats:
    size = POINTS // _SETS
    sets = [
        base.sample(size, seed) if base.has_atoms else base.quadrature(size, seed)[0]
        for seed in range(_SETS)
    ]
    return np.stack(sets, axis=1).reshape(POINTS, *sets[0].shape[1:])


@dataclass(frozen=True, eq=False)
class LocatedConditionalPair(ConditionalPair):
    """Unseen jumps are paired by rank at each pair of places."""

    places: Places

    @cached_property
    def masses(self) -> list[Floats]:
        """For each side, (R, Q, J): the density of the mean unseen mass at its places."""
        return [self._by_place(jumps.means) for jumps in self._jumps]

    def unseen_cost(self, base_distance: float) -> UnseenCost:
        gaps = self._by_place(tail_gaps(*self._jumps))
        gap = self.places.mean(gaps) + Estimate(np.zeros(self._missed.shape), self._missed)
        moves = self.places.costs * common_mass(self.masses[0], self.masses[1], gaps)
        return UnseenCost(gap, self.places.mean(moves))

    def _unseen_variance(self) -> Floats:
        variance = self.places.mean(self._by_place(variance_by_rank(*self._jumps))).high
        return (np.sqrt(variance) + self._missed) ** 2

    @cached_property
    def _jumps(self) -> tuple[Batch, Batch]:
        places = self.places
        return self.first.unseen_jumps(places.first), self.second.unseen_jumps(places.second)

    @cached_property
    def _missed(self) -> Floats:
        """(R, Q): the mass that the places miss, as in a heavy tail. It is charged in full."""
        own, other = (masses @ self.places.weights for masses in self.masses)
        return np.abs(own - self.first.new) + np.abs(other - self.second.new)

    def _by_place(self, values: Floats) -> Floats:
        return values.reshape(*self.first.new.shape, -1)


class LocatedPair(PosteriorPair):
    """Two priors with these `bases`, given one data set."""

    varies = True

    def __init__(
        self,
        sides: tuple[PosteriorBatch, PosteriorBatch],
        bases: tuple[Base, Base],
        data: Data,
        space: Space,
    ) -> None:
        super().__init__(*sides, space)
        space.histograms = self.histograms
        self.places = Places.of(bases, space)
        self._observed = self.places.first[:0] if data.points is None else data.points

    @cached_property
    def unresolved(self) -> Floats:
        """Each posterior itself rests on sums over its base, which may misjudge its unseen mass.

        Off the lattice they are quasi-random, and err about as much as the places do.
        """
        errors = [side.base_error * side.predictive.new for side in self.sides]
        if not self.places.is_lattice:
            masses = self.at_scores(self.rows, np.zeros(1)).masses
            errors += [self.places.mean(each).error[:, 0] for each in masses]
        return self.noise + 2 * np.sum(errors, axis=0)

    def at_scores(self, rows: Ints, scores: Floats) -> LocatedConditionalPair:
        first, second = (side.at_scores(rows, scores) for side in self.sides)
        return LocatedConditionalPair(rows, first, second, self.places)

    def mean_measures(self, rtol: float) -> Means:
        def weights(given: LocatedConditionalPair, _: Ints) -> Quantities:
            found = {
                "seen": given.seen_difference,
                "first": given.masses[0],
                "second": given.masses[1],
                "moved": np.abs(given.seen_difference).sum(axis=2) + np.abs(given.surplus),
            }
            return {name: given.estimate(values) for name, values in found.items()}

        means = self.expect(weights, max(rtol, 1e-3), judged=["moved"])
        first, second, seen = (means[name][0] for name in ("first", "second", "seen"))
        error = seen.error.sum() + (first.error + second.error) @ self.places.weights
        return Means(self._sampled(first.value, second.value, seen.value, error), seen.value[None])

    def predictive_distance(self, rtol: float) -> Estimate:
        first, second = self.sides
        return self._sampled(
            first.new_value_density(self.places.first)[0],
            second.new_value_density(self.places.second)[0],
            (first.predictive.seen - second.predictive.seen)[0],
            2 * (first.predictive_error + second.predictive_error) + self.unresolved[0],
        )

    def _sampled(self, first: Floats, second: Floats, seen: Floats, error: Any) -> Estimate:
        """BL from the two densities at the places, and the differences at the observed values."""
        from priormerge.transport.bounded import bounded_lipschitz

        points = np.concatenate([self.places.first, self.places.second, self._observed])
        unseen = np.append(first, -second) * np.tile(self.places.weights, 2)
        seen = seen[: len(self._observed)]

        def norm(masses: Floats) -> float:
            parts = np.maximum(masses, 0.0), np.maximum(-masses, 0.0)
            space = self.space
            return bounded_lipschitz(points, points, *parts, scale=space.scale, metric=space.metric)

        # By convexity, the odd and the even places are on average further from each other than
        # all of them are from the bases. Both measures have mass 1, which shows what was missed.
        halves = np.tile([2.0, -2.0], len(first))
        error += norm(np.append(halves * unseen, 0 * seen)) + abs(unseen.sum() + seen.sum())
        return Estimate(np.array([norm(np.append(unseen, seen))]), np.array([error]))

    def _scores_at_once(self, problems: int) -> int:
        return LAWS_AT_ONCE // len(self.places.costs)
