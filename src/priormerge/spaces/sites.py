"""The data and both base measures on one finite set of sites, with plans and BL between weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.measures.base import Base
from priormerge.measures.bases import WeightedPoints
from priormerge.measures.data import Data
from priormerge.spaces import Space
from priormerge.spaces import points as point_space
from priormerge.spaces.line import LineSpace
from priormerge.spaces.points import PointSpace
from priormerge.spaces.space import Blend, MetricSpace, count_classes
from priormerge.transport.costs import CAP, capped_costs
from priormerge.transport.general import solve
from priormerge.transport.line import optimal_flow, sweep

_FEWEST_CELLS, _AMPLE_CELLS, _CELLS_A_VALUE = 512, 4096, 2
#: The mean distance from a point of the base to its site at which refining stops.
_SMALL_RADIUS = 3e-3
#: With gaps of 0, an optimal flow could remove mass at another site than its own.
_SHORTEST_GAP = 1e-9
_WIDE_RADIUS = 0.25
_PROBES, _FINE_POINTS = 64, 2**15
_FAR = 1e9
_NEGLIGIBLE_WEIGHT = 1e-9


@dataclass(frozen=True, eq=False)
class Routes:
    """Mass that goes from `sources` to `targets`, which are sites."""

    sources: Ints
    targets: Ints
    masses: Floats

    def __getitem__(self, chosen: np.ndarray) -> "Routes":
        return Routes(self.sources[chosen], self.targets[chosen], self.masses[chosen])


@dataclass(frozen=True, eq=False)
class Sites(ABC):
    """A site is an observed value, with its count class, or a point of the bases, with class −1.

    `bases` (2, sites) are the two base measures. `radii` is the mean distance from a site to the
    points that it stands for.
    """

    classes: Ints
    bases: Floats
    radii: Floats

    @cached_property
    def wide_radii(self) -> Floats:
        """The radii that are not small beside the scale, up to the cost of removing mass."""
        return np.minimum(self.radii, CAP / 2) * (self.radii > _WIDE_RADIUS)

    @abstractmethod
    def distance(self, difference: Floats) -> float:
        """BL of a signed measure of any total mass."""

    @abstractmethod
    def routes(self, surplus: Floats) -> Routes:
        """An optimal plan from the positive to the negative part of a measure of total mass 0."""


@dataclass(frozen=True, eq=False)
class LineSites(Sites):
    gaps: Floats

    def distance(self, difference: Floats) -> float:
        return sweep(self.gaps, difference)

    def routes(self, surplus: Floats) -> Routes:
        flow = optimal_flow(np.maximum(self.gaps, _SHORTEST_GAP), surplus)
        sent = np.diff(flow, prepend=0.0, append=0.0)
        # What flows keeps its order. The rest costs 2 wherever it goes, and is queued after it.
        sites, levels = [], []
        for sign in (1, -1):
            own = np.maximum(sign * surplus, 0.0)
            near = np.clip(sign * sent, 0.0, own)
            queue = np.append(near, own - near)
            used = np.flatnonzero(queue)
            sites.append(used % len(surplus))
            levels.append(np.cumsum(queue[used]))
        ends = np.union1d(*levels)
        ends = ends[ends <= min(level.max(initial=0.0) for level in levels)]
        sources, targets = (
            own[np.searchsorted(level, ends)] for own, level in zip(sites, levels, strict=True)
        )
        return Routes(sources, targets, np.diff(ends, prepend=0.0))


@dataclass(frozen=True, eq=False)
class PointSites(Sites):
    costs: Floats

    def distance(self, difference: Floats) -> float:
        # Most of a gamma process's weights are minute; they are charged as if removed.
        is_minute = np.abs(difference) <= _NEGLIGIBLE_WEIGHT * np.abs(difference).max()
        rows, columns = (np.flatnonzero((sign * difference > 0) & ~is_minute) for sign in (1, -1))
        source, target = difference[rows], -difference[columns]
        # One more point on each side, at distance 1, gives or takes the missing mass.
        costs = np.pad(self.costs[np.ix_(rows, columns)], (0, 1), constant_values=CAP / 2)
        missing = source.sum() - target.sum()
        source, target = np.append(source, max(-missing, 0)), np.append(target, max(missing, 0))
        return solve(source, target, costs).value + float(np.abs(difference[is_minute]).sum())

    def routes(self, surplus: Floats) -> Routes:
        rows, columns = np.flatnonzero(surplus > 0), np.flatnonzero(surplus < 0)
        if not (rows.size and columns.size):
            return Routes(rows[:0], columns[:0], surplus[:0])
        source, target = surplus[rows], -surplus[columns]
        balanced = target * (source.sum() / target.sum())
        plan = solve(source, balanced, self.costs[np.ix_(rows, columns)]).plan
        return Routes(rows[plan.row], columns[plan.col], plan.data)


def sites_for(space: Space, data: Data, rng: np.random.Generator) -> Sites:
    """The sites of a space other than labels."""
    # Placing the data checks them, and the rough mode keeps a base in R^d to few points.
    arrangement = cast(MetricSpace, space).holding([data], rtol=1e-2).sites[0]
    if isinstance(space, LineSpace):
        return _on_line(space.bases[0], space.bases[-1], data, space.scale)
    return _on_points(cast(PointSpace, space), cast(point_space.PointSites, arrangement), data, rng)


def _on_line(base: Base, other_base: Base, data: Data, scale: float) -> LineSites:
    """Both bases share their sites, so that mass which they have in common can stay in place."""
    bases, size = (base, other_base), _FEWEST_CELLS
    while True:
        nodes = np.unique(np.concatenate([side.quadrature(size)[0] for side in bases]))
        middles = nodes[:-1] / 2 + nodes[1:] / 2
        masses = np.array([np.diff(side.cdf(middles), prepend=0.0, append=1.0) for side in bases])
        widths = np.gradient(nodes) if len(nodes) > 1 else np.zeros(1)
        is_listed = all(side.has_atoms for side in bases)
        radii = np.minimum(widths / scale / 4, CAP) * (not is_listed)
        finest = max(_AMPLE_CELLS, _CELLS_A_VALUE * data.k)
        if (masses @ radii).max() <= _SMALL_RADIUS or size >= finest:
            break
        size *= 2
    places = np.append(nodes, [] if data.points is None else data.points)
    order = np.argsort(places, kind="stable")
    return LineSites(
        classes=np.append(np.full(len(nodes), -1), count_classes(data))[order],
        bases=np.pad(np.maximum(masses, 0.0), [(0, 0), (0, data.k)])[:, order],
        radii=np.pad(radii, (0, data.k))[order],
        gaps=np.minimum(np.diff(places[order]), CAP * scale) / scale,
    )


def _on_points(
    space: PointSpace, arrangement: point_space.PointSites, data: Data, rng: np.random.Generator
) -> PointSites:
    points, nothing = arrangement.points, np.zeros(len(data.sizes) + 1)
    bases = np.array([arrangement.masses(Blend(new, 1 - new, nothing)) for new in (1.0, 0.0)])
    radii = np.zeros(len(points))
    sampled = [
        side for side, base in enumerate(space.bases) if not isinstance(base, WeightedPoints)
    ]
    for side in sampled:
        own, probes = bases[side] > 0, space.bases[side].sample(_PROBES, rng)
        radii[own] = space.costs(probes, points[own]).min(axis=1).mean()
    # On points of its own each, two bases would have no mass in common.
    if len(sampled) == 2 and radii.max() <= 2 * _WIDE_RADIUS and not callable(space.metric):
        for side, base in enumerate(space.bases):
            bases[side, data.k :] = _nearest_shares(space, base, points[data.k :], rng)
    classes = np.append(count_classes(data), np.full(len(points) - data.k, -1))
    return PointSites(classes, bases, radii, space.costs(points, points))


def _nearest_shares(
    space: PointSpace, base: Base, points: Floats, rng: np.random.Generator
) -> Floats:
    """The chance under `base` that each of the points is the nearest."""
    fine = base.quadrature(_FINE_POINTS, rng)[0]
    # In a unit this long, far points are not all alike.
    unit = _FAR * space.scale
    nearest = [
        capped_costs(part, points, unit, space.metric).argmin(axis=1) for part in np.split(fine, 16)
    ]
    return np.bincount(np.concatenate(nearest), minlength=len(points)) / len(fine)
