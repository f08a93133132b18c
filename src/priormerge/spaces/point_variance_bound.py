"""The variance bound in any metric space: summation by parts along a tree of nested cells.

Write f(x) as the sum of its increments on the way from x to a root, where |f| ≤ 1. Then BL(ξ) is
at most the sum over edges of length × |ξ(all points below the edge)|. Any tree gives a bound, and
one whose branches share their way to the root gives a lower one, as more of ξ cancels on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled
from priormerge.transport.flows import in_units
from priormerge.transport.metrics import CAP, Metric, capped_costs

_CENTRE_COUNTS = (1, 4, 16, 64, 256)
_ROOT = -1
_PASSES = 3


class Level(NamedTuple):
    """Each leaf's nearest among the first few centres, and its distance from it."""

    centres: int
    nearest: Ints
    distances: Floats


@dataclass(frozen=True, eq=False)
class PointTree:
    """Centres chosen farthest first, the distances `between` them, and the leaves around them."""

    between: Floats
    levels: list[Level]

    @classmethod
    def of(cls, candidates: Any, leaves: Any, scale: float, metric: Metric | None) -> "PointTree":
        """The tree with centres among `candidates`, for measures on `leaves`."""
        points, first_leaf = np.concatenate([candidates, leaves]), len(candidates)
        costs_from = _costs_among(points, scale, metric)
        # A central first point keeps the longest edges short.
        stride = 1 + first_leaf // 32
        few = candidates[::stride]
        centre = stride * int(capped_costs(few, few, scale, metric).sum(axis=1).argmin())
        nearest, distances = np.zeros(len(points), int), np.full(len(points), np.inf)
        centres, levels = [], []
        for count in range(1, _CENTRE_COUNTS[-1] + 1):
            centres.append(centre)
            costs = costs_from(centre)
            nearest[costs < distances], distances = count - 1, np.minimum(costs, distances)
            centre = int(distances[:first_leaf].argmax())
            # Cells of a few leaves each gain nothing from cancellation.
            is_last = not distances[centre] or count * 16 > len(leaves)
            if count in _CENTRE_COUNTS or is_last:
                levels.append(Level(count, *(x[first_leaf:].copy() for x in (nearest, distances))))
            if is_last:
                break
        return cls(capped_costs(points[centres], points[centres], scale, metric), levels)

    def bound(self, masses: Floats, grains: Floats) -> float:
        """A bound on E BL(ξ), from its variance and its variation at each leaf, (2, leaves).

        `grains` are the same two for one leaf that was sampled from a continuous base, or zeros.
        Every sum of such leaves is raised by at least two standard errors of plain sampling.
        """
        return min(self._bound(masses, grains, level) for level in self.levels)

    def _bound(self, masses: Floats, grains: Floats, level: Level) -> float:
        # A leaf that is 1 or more from every centre hangs on the root itself.
        stems = np.minimum(level.distances, 1.0)
        total = stems @ masses[1] + 3 * np.sqrt(grains[1] * (stems**2 @ masses[1]))
        own = [np.bincount(level.nearest, (stems < 1) * x, level.centres) for x in masses]
        return float(total + _branched_cost(self.between, *own, np.sqrt(grains)))


def _costs_among(points: Any, scale: float, metric: Metric | None) -> Callable[[int], Floats]:
    """The function that gives the capped distances from one of the points to them all."""
    if metric is not None:
        return lambda centre: capped_costs(points[centre : centre + 1], points, scale, metric)[0]
    points, unit = in_units(points, scale)
    return partial(_costs_from, points.T.copy(), unit)


@compiled
def _costs_from(by_axis: Floats, unit: float, centre: int) -> Floats:
    costs = np.zeros(by_axis.shape[1])
    for axis in range(len(by_axis)):
        place = by_axis[axis, centre]
        for point in range(len(costs)):
            costs[point] += (by_axis[axis, point] - place) ** 2
    for point in range(len(costs)):
        costs[point] = min(np.sqrt(costs[point]) / unit, CAP)
    return costs


@compiled
def _branched_cost(between: Floats, variance: Floats, variation: Floats, margins: Floats) -> float:
    """The cost of a good tree on the first centres, which hold this much variance and variation.

    Each centre starts on the nearest earlier one. Then each in turn moves, with all that hangs
    from it, to where that costs least.
    """
    count = len(variance)
    parents, lengths = np.empty(count, np.int64), np.empty(count)
    for centre in range(count - 1, -1, -1):
        parents[centre], lengths[centre] = _ROOT, 1.0
        for other in range(centre):
            if between[centre, other] < lengths[centre]:
                parents[centre], lengths[centre] = other, between[centre, other]
        if parents[centre] != _ROOT:
            variance[parents[centre]] += variance[centre]
            variation[parents[centre]] += variation[centre]

    for turn in range(_PASSES * count):
        centre = count - 1 - turn % count
        spread, mass = variance[centre], variation[centre]
        _carry(parents, parents[centre], variance, variation, -spread, -mass)
        least = rate = _rate(spread, mass, margins)
        parents[centre], lengths[centre] = _ROOT, 1.0
        for other in range(count):
            cost, above = between[centre, other] * rate, other
            while above != _ROOT and above != centre and cost < least:
                loaded = _rate(variance[above] + spread, variation[above] + mass, margins)
                cost += lengths[above] * (
                    loaded - _rate(variance[above], variation[above], margins)
                )
                above = parents[above]
            if above == _ROOT and cost < least:
                least, parents[centre], lengths[centre] = cost, other, between[centre, other]
        _carry(parents, parents[centre], variance, variation, spread, mass)

    total = 0.0
    for centre in range(count):
        total += lengths[centre] * _rate(variance[centre], variation[centre], margins)
    return total


@compiled
def _carry(
    parents: Ints, centre: int, variance: Floats, variation: Floats, spread: float, mass: float
) -> None:
    """Add a load to every edge from `centre` to the root."""
    while centre != _ROOT:
        variance[centre] = max(variance[centre] + spread, 0.0)
        variation[centre] = max(variation[centre] + mass, 0.0)
        centre = parents[centre]


@compiled
def _rate(variance: float, variation: float, margins: Floats) -> float:
    """A bound on E|ξ| of all that is below an edge."""
    return min(np.sqrt(variance) + margins[0], (np.sqrt(variation) + margins[1]) ** 2)
