"""R^d and users' own metric spaces, where a continuous base is sampled and BL is a network flow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, stdtrit

from priormerge.arrays import Floats
from priormerge.data.bases import Base, WeightedPoints
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp
from priormerge.spaces.point_variance_bound import PointTree
from priormerge.spaces.space import MeanMeasure, MetricSpace, Sites, count_classes
from priormerge.transport.flows import Flow, check_size, flow_among, flow_for_costs, least_cones
from priormerge.transport.metrics import Metric, capped_costs, check_metric
from priormerge.transport.two_kinds import cost_with_kinds

_CHECKED_POINTS = 40
_LEAVES_PER_POINT = 4
_MANY_POINTS = 400
_ALIKE = 0.3
_CONFIDENCE = 0.995  # of each end of the interval for a sampled base


@dataclass(frozen=True, eq=False)
class BasePoints:
    """`weights` (2, points) are P₀ and P₀′, and `counts` how many points each base brought.

    A point `is_sampled` if its base has no list of atoms.
    """

    points: Any
    weights: Floats
    counts: list[int]
    is_sampled: np.ndarray

    @classmethod
    def of(cls, bases: tuple[Base, ...], size: int, rng: int, may_share: bool) -> "BasePoints":
        """`size` points for each base that is sampled. Their order is the same for either order.

        Two bases with densities share their points if they `may_share`. Each point is then split
        in the ratio of the densities, so that what the bases have in common cancels.
        """
        rules = [base.quadrature(size, rng) for base in bases]
        order = sorted(
            range(len(bases)), key=lambda side: repr([x[:64].tolist() for x in rules[side]])
        )
        points = joined_points(*(rules[side][0] for side in order))
        counts = [len(rules[side][1]) for side in order]
        owners = np.repeat(order, counts)
        own_weights = np.concatenate([rules[side][1] for side in order])
        weights = np.array([own_weights * (owners == side) for side in (0, len(bases) - 1)])
        is_sampled = np.array([not isinstance(base, WeightedPoints) for base in bases])
        if may_share and is_sampled.sum() == 2:
            with np.errstate(all="ignore"):
                densities = np.array([base.log_density(points) for base in bases])
            at_own = densities[owners, np.arange(len(owners))]
            if np.isfinite(at_own).all() and not np.isnan(densities).any():
                weights = expit(densities - densities[::-1])
                weights /= weights.sum(axis=1, keepdims=True)
        return cls(points, weights, counts, is_sampled[owners])


def joined_points(*parts: Any) -> Any:
    """One array of points, in which numbers do not turn into text beside names."""
    are_numbers = all(points.dtype.kind in "iuf" for points in parts)
    return np.concatenate(parts, dtype=None if are_numbers else object)


class PointSpace(MetricSpace):
    """Points with a metric, Euclidean by default. A continuous base becomes Sobol points."""

    def __init__(self, base: Base, other_base: Base, scale: float, metric: Metric | None) -> None:
        super().__init__(base, other_base, scale, metric)
        self.name = f"R^{base.dimension}" if metric is None else "metric"
        self.pairing_sizes = (2, 4, 8, 16, 32) if self.same_base else (2, 4, 8)
        self._base_points: dict[tuple[int, int], BasePoints] = {}  # shared with every copy

    def costs(self, x: Any, y: Any) -> Floats:
        return capped_costs(x, y, self.scale, self.metric)

    def base_size(self, k: int, rtol: float) -> int:
        """How many points stand for a continuous base; fewer where each cost must be listed."""
        size = 2048 if k > 500 else 1024
        if not is_sharp(rtol) or callable(self.metric):
            return size // 4
        return size if self.metric is not None else 2 * size

    def base_points(self, size: int, rng: int) -> BasePoints:
        if (size, rng) not in self._base_points:
            # On shared points the signs change with V, and a slow metric would be asked anew.
            may_share = not callable(self.metric)
            self._base_points[size, rng] = BasePoints.of(self.bases, size, rng, may_share)
        return self._base_points[size, rng]

    def _sites_of(self, data: Data, rtol: float) -> "PointSites":
        return PointSites(self, data, self.base_size(data.k, rtol))


class PointSites(Sites):
    """The distinct values of one data set, followed by the points of the bases."""

    def __init__(self, space: PointSpace, data: Data, size: int) -> None:
        self.space, self.size, self.classes = space, size, count_classes(data)
        self.bases = space.base_points(size, rng=0)
        self.observed = _observed(data, space, self.bases.points)
        self.points = joined_points(self.observed, self.bases.points)
        *others, last = self.bases.counts
        check_size(max(data.k, *others, 1), last, space.metric)
        self.is_large = len(self.points) > _MANY_POINTS and space.metric is None
        # A Python metric is slow, and the signs of the weights seldom change with V.
        self._known_costs = b"", np.zeros((0, 0))
        self._validated = np.full(1, np.inf), np.zeros(2)
        if callable(space.metric):
            some = self.points[:: 1 + len(self.points) // _CHECKED_POINTS]
            check_metric(space.costs(some, some))

    def masses(self, measure: MeanMeasure, bases: BasePoints | None = None) -> Floats:
        """The weight of `measure` at each site, or with other points for the `bases`."""
        first, second = (bases or self.bases).weights
        return np.append(
            measure.seen[self.classes],
            measure.new * first + measure.other_new * second,
        )

    def bounded_lipschitz(
        self, surplus: float, other_new: float, seen: Floats, rtol: float
    ) -> tuple[float, float]:
        measure = MeanMeasure(surplus + other_new, -other_new, seen)
        masses = self.masses(measure)
        # One sign for either order of the priors, since the optimal function is seldom unique.
        if masses[np.argmax(masses != 0)] < 0:
            measure, masses = MeanMeasure(-measure.new, -measure.other_new, -seen), -masses
        flow = self._flow(masses)
        sides = zip(self.space.bases, (measure.new, measure.other_new), strict=False)
        error = sum(2 * abs(mass) * base.misplaced_mass for base, mass in sides)
        sampled = np.abs(masses[len(self.observed) :]) @ self.bases.is_sampled
        value = flow.cost  # any excess is rounding
        if sampled and value:
            # The error grows with the masses, and is measured anew only if their shape changes.
            if np.abs(masses / sampled - self._validated[0]).sum() > _ALIKE:
                interval = self._sampling_error(measure, masses, flow)
                self._validated = masses / sampled, interval / sampled
            shift, radius = sampled * self._validated[1]
            value, error = max(value + shift, 0.0), error + radius
        return value, error + 1e-9 * value

    def _flow(self, masses: Floats) -> Flow:
        if not callable(self.space.metric):
            return flow_among(self.points, masses, self.space.scale, self.space.metric)
        signs = np.sign(masses).astype(np.int8).tobytes()
        if self._known_costs[0] != signs:
            costs = self.space.costs(self.points[masses > 0], self.points[masses < 0])
            self._known_costs = signs, costs
        return flow_for_costs(masses, self._known_costs[1])

    def _sampling_error(self, measure: MeanMeasure, masses: Floats, flow: Flow) -> Floats:
        """The centre and radius of the interval for (true BL − BL with the bases sampled).

        By convexity, the sampled value is too large on average. The optimal function, extended to
        the whole space and integrated over fresh points, is on average too small.
        """
        space, first = self.space, len(self.observed)
        repeats = 6 if callable(space.metric) else 12
        fresh = [space.base_points(self.size, rng=1 + repeat) for repeat in range(repeats)]
        points = np.concatenate([bases.points[bases.is_sampled] for bases in fresh])
        weights = np.array(
            [self.masses(measure, bases)[first:][bases.is_sampled] for bases in fresh]
        )
        # Positive mass is best served by the largest extension and negative mass by the smallest.
        extensions = []
        for sign in (1, -1):
            if (sign * weights > 0).any():
                anchors, heights = (x[sign * masses < 0] for x in (self.points, flow.potential))
                cones = least_cones(points, anchors, sign * heights, space.scale, space.metric)
                extensions.append(sign * cones.reshape(weights.shape))
        extensions.append(np.mean(extensions, axis=0))
        integrals = (weights * np.array(extensions)).sum(axis=-1)
        changes = integrals.mean(axis=1) - (masses * flow.potential)[first:] @ self.bases.is_sampled
        noises = stdtrit(repeats - 1, _CONFIDENCE) * integrals.std(axis=1, ddof=1)
        best = changes.argmax()
        low = max(min(changes[best], 0.0) - noises[best] / np.sqrt(repeats), -flow.cost)
        # The true optimal function may follow either extension into a heavy tail.
        high = max(changes[best], 0.0) + noises.max()
        return np.array([(high + low) / 2, (high - low) / 2])

    def two_kinds(
        self,
        source: MeanMeasure,
        target: MeanMeasure,
        difference: MeanMeasure,
        kind_cost: Floats,
        rtol: float,
    ) -> tuple[Estimate, float]:
        kinds = (np.arange(len(self.points)) < len(self.observed)).astype(int)
        supply, demand = self.masses(source), self.masses(target)
        staying = 0.0
        # Unless swapping kinds pays, mass that both sides share stays where it is.
        if kind_cost[0, 1] + kind_cost[1, 0] >= np.trace(kind_cost):
            staying = np.minimum(supply, demand) @ np.diagonal(kind_cost)[kinds]
            surplus = self.masses(difference)
            supply, demand = np.maximum(surplus, 0.0), np.maximum(-surplus, 0.0)
        cost, for_kinds = cost_with_kinds(
            self.points, supply, demand, kinds, kind_cost, self.space.scale, self.space.metric
        )
        return Estimate.rounded(np.asarray(cost + staying), 1e-9), float(staying + for_kinds)

    def fluctuation(self, variance: MeanMeasure, variation: MeanMeasure) -> float:
        leaves, tree = self._tree
        measures = variance, variation
        is_sampled = leaves.weights @ leaves.is_sampled > 0
        grains = np.array([[measure.new, measure.other_new] for measure in measures]) @ is_sampled
        masses = np.array([self.masses(measure, leaves) for measure in measures])
        return tree.bound(masses, grains / (_LEAVES_PER_POINT * self.size))

    @cached_property
    def _tree(self) -> tuple[BasePoints, PointTree]:
        # Fresh points: those that the centres were chosen from lie too close to them.
        bases = self.space.base_points(_LEAVES_PER_POINT * self.size, rng=1)
        leaves = joined_points(self.observed, bases.points)
        return bases, PointTree.of(self.points, leaves, self.space.scale, self.space.metric)


def _observed(data: Data, space: PointSpace, base_points: Any) -> Any:
    if not data.n:
        return base_points[:0]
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
