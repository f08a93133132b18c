"""Two posteriors of which one or both have jumps that depend on location.

Each observed value is a class of its own. Integrals over the bases are means over several
independent sets of quasi-random places, whose spread gives the error.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.pairs import (
    Given,
    Means,
    PosteriorPair,
    Quantities,
    UnseenCost,
    common_mass,
)
from priormerge.measures.base import Base
from priormerge.measures.data import Data
from priormerge.measures.jumps.areas import tail_gaps
from priormerge.numerics.estimate import Estimate
from priormerge.posteriors.conditional import LAWS_AT_ONCE, PosteriorBatch
from priormerge.spaces import Space
from priormerge.transport.costs import capped_costs

_SETS, _PLACES_A_SET = 4, 64
_STANDARD_ERRORS = 6.0  # Student's t at 99.5%, for that many sets


class Places(NamedTuple):
    """A sample from a coupling of the two bases, and the cost of each of its moves."""

    first: Floats
    second: Floats
    costs: Floats


@dataclass(frozen=True, eq=False)
class LocatedGiven(Given):
    """Unseen jumps are paired by rank at each pair of places."""

    places: Places

    def unseen_cost(self, base_distance: float) -> UnseenCost:
        own = self.first.unseen_jumps(self.places.first)
        other = self.second.unseen_jumps(self.places.second)
        gaps, new, other_new = (
            x.reshape(*self.first.new.shape, -1)
            for x in (tail_gaps(own, other), own.means, other.means)
        )
        # Mass that the places miss, as in a heavy tail, is charged in full.
        missed = np.abs(new.mean(axis=2) - self.first.new)
        missed += np.abs(other_new.mean(axis=2) - self.second.new)
        gap = _over_sets(gaps) + Estimate(np.zeros(missed.shape), missed)
        return UnseenCost(gap, _over_sets(self.places.costs * common_mass(new, other_new, gaps)))


def _over_sets(values: Floats) -> Estimate:
    by_set = values.reshape(*values.shape[:-1], _SETS, -1).mean(axis=-1)
    mean, spread = by_set.mean(axis=-1), by_set.std(axis=-1, ddof=1)
    return Estimate(mean, _STANDARD_ERRORS * spread / _SETS**0.5 + Given.relative_error * mean)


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
        first, second = (np.concatenate([_spread(b, seed) for seed in range(_SETS)]) for b in bases)
        costs = capped_costs(first, second, space.scale, space.metric).diagonal()
        self.places = Places(first, second, costs)
        self._observed = first[:0] if data.points is None else data.points

    def at_scores(self, rows: Ints, scores: Floats) -> LocatedGiven:
        first, second = (side.at_scores(rows, scores) for side in self.sides)
        return LocatedGiven(rows, first, second, self.places)

    def mean_measures(self, rtol: float) -> Means:
        def weights(given: Given, _: Ints) -> Quantities:
            found = {"seen": given.seen_difference, "surplus": given.surplus}
            for name in ("first", "second"):
                jumps = getattr(given, name).unseen_jumps(getattr(self.places, name))
                found[name] = jumps.means.reshape(*given.surplus.shape, -1)
            found["moved"] = np.abs(given.seen_difference).sum(axis=2) + np.abs(given.surplus)
            return {name: given.estimate(values) for name, values in found.items()}

        means = self.expect(weights, max(rtol, 1e-3), judged=["moved"])
        first, second, seen = (means[name][0] for name in ("first", "second", "seen"))
        error = seen.error.sum() + first.error.mean() + second.error.mean()
        return Means(self._sampled(first.value, second.value, seen.value, error), seen.value[None])

    def predictive_distance(self, rtol: float) -> Estimate:
        first, second = self.sides
        return self._sampled(
            first.new_value_density(self.places.first)[0],
            second.new_value_density(self.places.second)[0],
            (first.predictive.seen - second.predictive.seen)[0],
            2 * (first.predictive_error + second.predictive_error),
        )

    def _sampled(self, first: Floats, second: Floats, seen: Floats, error: Any) -> Estimate:
        """BL from the two densities at the places, and the differences at the observed values."""
        from priormerge.transport.bounded import bounded_lipschitz

        points = np.concatenate([self.places.first, self.places.second, self._observed])
        unseen = np.append(first, -second) / len(first)
        seen = seen[: len(self._observed)]

        def norm(masses: Floats) -> float:
            parts = np.maximum(masses, 0.0), np.maximum(-masses, 0.0)
            space = self.space
            return bounded_lipschitz(points, points, *parts, scale=space.scale, metric=space.metric)

        # By convexity, the two halves of the places are on average further from each other than
        # all of them are from the bases. Both measures have mass 1, which shows what was missed.
        halves = np.tile(np.repeat([2.0, -2.0], len(first) // 2), 2)
        error += norm(np.append(halves * unseen, 0 * seen)) + abs(unseen.sum() + seen.sum())
        return Estimate(np.array([norm(np.append(unseen, seen))]), np.array([error]))

    def _scores_at_once(self, problems: int) -> int:
        return LAWS_AT_ONCE // len(self.places.costs)


def _spread(base: Base, seed: int) -> Floats:
    """Equally weighted places. One seed pairs two bases by their quantiles."""
    if base.has_atoms:
        return base.sample(_PLACES_A_SET, seed)
    return base.quadrature(_PLACES_A_SET, seed)[0]
