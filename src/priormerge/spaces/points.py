"""R^d and users' own metric spaces, where BL is a dense transport problem."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.measures.bases import Base, WeightedPoints
from priormerge.measures.data import Data
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp
from priormerge.spaces.point_tree import PointTree
from priormerge.spaces.space import Blend, MetricSpace, Sites, count_classes
from priormerge.transport.costs import Metric, capped_costs, check_dense_size
from priormerge.transport.general import Solution, solve
from priormerge.transport.metrics import check_metric

_CHECKED_POINTS = 40
_LEAVES_PER_POINT = 4
_ALIKE = 0.3
_VALIDATIONS = 6
# Student's t at 99.5%, for the spread of that many validations.
_SPREADS = 4.0


class PointSpace(MetricSpace):
    """Points with a metric, Euclidean by default. A continuous base becomes Sobol points."""

    def __init__(self, base: Base, other_base: Base, scale: float, metric: Metric | None) -> None:
        super().__init__(base, other_base, scale, metric)
        self.name = f"R^{base.dimension}" if metric is None else "metric"
        self.pairing_sizes = (2, 4, 8, 16, 32) if self.same_base else (2, 4, 8)

    def costs(self, x: Any, y: Any) -> Floats:
        return capped_costs(x, y, self.scale, self.metric)

    def _sites_of(self, data: Data, rtol: float) -> "PointSites":
        return PointSites(self, data, rtol)

    def base_size(self, k: int, rtol: float) -> int:
        """How many points stand for a continuous base; fewer if each distance is a Python call."""
        size = 2048 if k > 500 else 1024
        return size // 4 if not is_sharp(rtol) or callable(self.metric) else size


class Support:
    """The distinct values, followed by the points of each base."""

    def __init__(self, space: PointSpace, data: Data, size: int, rng: int) -> None:
        self.classes = count_classes(data)
        rules = [base.quadrature(size, rng) for base in space.bases]
        places = [points for points, _ in rules]
        if data.n:
            places.insert(0, _observed(data, space, places[0]))
        are_numbers = all(points.dtype.kind in "iuf" for points in places)
        self.points = np.concatenate(places, dtype=None if are_numbers else object)
        ends = np.cumsum([data.k, *(len(weights) for _, weights in rules)])
        self.base_slices = [slice(start, end) for start, end in pairwise(ends)]
        self.base_weights = [weights for _, weights in rules]

    def masses(self, blend: Blend) -> Floats:
        """The weight of `blend` at each point."""
        masses = np.zeros(len(self.points))
        masses[: len(self.classes)] = blend.seen[self.classes]
        masses[self.base_slices[0]] += blend.new * self.base_weights[0]
        masses[self.base_slices[-1]] += blend.other_new * self.base_weights[-1]
        return masses


class PointSites(Sites):
    """One data set among the points of the bases."""

    def __init__(self, space: PointSpace, data: Data, rtol: float) -> None:
        self.space, self.data, self.size = space, data, space.base_size(data.k, rtol)
        self.support = Support(space, data, self.size, rng=0)
        self.points = self.support.points
        *others, last = map(len, self.support.base_weights)
        check_dense_size(max(data.k, *others, 1), last)
        # A Python metric is slow, and the signs of the weights seldom change with V.
        self._known_costs = b"", np.zeros((0, 0))
        self._validated = np.full(1, np.inf), np.zeros(2)
        if callable(space.metric):
            some = self.points[:: 1 + len(self.points) // _CHECKED_POINTS]
            check_metric(space.costs(some, some))

    def bounded_lipschitz(
        self, surplus: float, other_new: float, seen: Floats, rtol: float
    ) -> tuple[float, float]:
        blend = Blend(surplus + other_new, -other_new, seen)
        masses = self.support.masses(blend)
        signs, solution = self._solve(masses)
        sides = list(zip(self.space.bases, (blend.new, blend.other_new), strict=False))
        sampled = sum(abs(mass) for base, mass in sides if not isinstance(base, WeightedPoints))
        error = sum(2 * abs(mass) * base.misplaced_mass for base, mass in sides)
        value = solution.value
        if sampled and value:
            # The error grows with the masses, and is measured anew only if their shape changes.
            if np.abs(masses / sampled - self._validated[0]).sum() > _ALIKE:
                interval = self._sampling_error(blend, signs, solution)
                self._validated = masses / sampled, interval / sampled
            shift, radius = sampled * self._validated[1]
            value, error = max(value + shift, 0.0), error + radius
        return value, error + 1e-9 * value

    def _solve(self, masses: Floats) -> tuple[Any, Solution]:
        signs = np.sign(masses).astype(np.int8)
        source, target = masses[signs > 0], -masses[signs < 0]
        if not (source.size and target.size):
            return signs, solve([0.0], [0.0], [[0.0]])
        balanced = target * (source.sum() / target.sum())
        known_signs, costs = self._known_costs
        if known_signs != signs.tobytes():
            costs = self.space.costs(self.points[signs > 0], self.points[signs < 0])
            if callable(self.space.metric):
                self._known_costs = signs.tobytes(), costs
        return signs, solve(source, balanced, costs)

    def _sampling_error(self, blend: Blend, signs: Any, solution: Solution) -> Floats:
        """The centre and radius of the interval for (true BL − BL with the bases sampled).

        By convexity, the sampled value is too large on average. The optimal potential, extended to
        the whole space and integrated over fresh points, is on average too small.
        """
        potential = np.zeros(len(signs))
        potential[signs > 0] = solution.source_potential
        potential[signs < 0] = -solution.target_potential
        sides = zip(
            self.space.bases, self.support.base_slices, (blend.new, blend.other_new), strict=False
        )
        sampled = [side for side in sides if side[2] and not isinstance(side[0], WeightedPoints)]
        sign = np.sign(max((weight for *_, weight in sampled), key=abs))
        anchors, heights = self.points[signs == -sign], sign * potential[signs == -sign]
        changes = np.zeros(_VALIDATIONS)
        for base, where, weight in sampled:
            for repeat in range(_VALIDATIONS):
                fresh = base.quadrature(self.size, rng=1 + repeat)[0]
                extended = sign * (self.space.costs(fresh, anchors) + heights).min(axis=1)
                changes[repeat] += weight * (extended.mean() - potential[where].mean())
        noise = _SPREADS * changes.std(ddof=1)
        low = max(min(changes.mean(), 0.0) - noise / np.sqrt(_VALIDATIONS), -solution.value)
        high = max(changes.mean(), 0.0) + noise
        return np.array([(high + low) / 2, (high - low) / 2])

    def two_kinds(
        self, source: Blend, target: Blend, difference: Blend, kind_cost: Floats, rtol: float
    ) -> tuple[Estimate, float]:
        kinds = (np.arange(len(self.points)) < self.data.k).astype(int)
        supply, demand = self.support.masses(source), self.support.masses(target)
        staying = 0.0
        # Unless swapping kinds pays, mass that both sides share stays where it is.
        if kind_cost[0, 1] + kind_cost[1, 0] >= np.trace(kind_cost):
            staying = np.minimum(supply, demand) @ np.diagonal(kind_cost)[kinds]
            surplus = self.support.masses(difference)
            supply, demand = np.maximum(surplus, 0.0), np.maximum(-surplus, 0.0)
        rows, columns = np.flatnonzero(supply), np.flatnonzero(demand)
        moving = self.space.costs(self.points[rows], self.points[columns])
        for_kinds = kind_cost[np.ix_(kinds[rows], kinds[columns])]
        balanced = demand[columns] * (supply.sum() / demand.sum())
        solution = solve(supply[rows], balanced, moving + for_kinds)
        plan = solution.plan
        total = Estimate.rounded(np.asarray(solution.value + staying), 1e-9)
        return total, float(staying + plan.data @ for_kinds[plan.row, plan.col])

    def fluctuation(self, variance: Blend, variation: Blend) -> float:
        leaves, tree = self._tree
        blends = variance, variation
        is_sampled = [not isinstance(self.space.bases[side], WeightedPoints) for side in (0, -1)]
        grains = np.array([[blend.new, blend.other_new] for blend in blends]) @ is_sampled
        masses = np.array([leaves.masses(blend) for blend in blends])
        return tree.bound(masses, grains / (_LEAVES_PER_POINT * self.size))

    @cached_property
    def _tree(self) -> tuple[Support, PointTree]:
        # Fresh points: those that the centres were chosen from lie too close to them.
        leaves = Support(self.space, self.data, _LEAVES_PER_POINT * self.size, rng=1)
        return leaves, PointTree.of(self.points, leaves.points, self.space.costs)


def _observed(data: Data, space: PointSpace, base_points: Any) -> Any:
    observed = data.labels if data.points is None and space.metric is not None else data.points
    if observed is None:
        raise InputError("The priors have a base measure, but the data have no values to place.")
    observed = np.asarray(observed)
    if observed.shape[1:] != base_points.shape[1:]:
        raise InputError(
            f"The data have dimension {observed[0].size if observed.ndim > 1 else 1}, "
            f"but the bases have {space.bases[0].dimension}."
        )
    return observed
