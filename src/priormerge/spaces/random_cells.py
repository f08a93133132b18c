"""Random partitions of a space into cells, on which BL is bounded from both sides with no error.

*From below.* Each cell is sent to its node. The borders are random, so that on average this brings
no two points further apart, and BL between the images is on average at most BL.

*From above.* In each cell, the positive mass is gathered on one point drawn from the base, and the
negative mass on another. That leaves each integral unchanged on average, so by Jensen's inequality
BL is on average no smaller.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from priormerge.arrays import Floats, Ints, distinct_rows
from priormerge.data.bases import Base, ContinuousBase, WeightedPoints
from priormerge.data.observations import Data
from priormerge.spaces.line_space import LineSpace
from priormerge.spaces.space import MetricSpace
from priormerge.spaces.support_points import LineSupport, PointSupport, SupportPoints

_LINE_CELLS, _LINE_CELLS_A_ROOT = 256, 12
_LATTICE_CELLS, _CELLS_FOR_A_FUNCTION = 300, 40
_CLOUD = 2**13
_OUTSIDE = 0.01
#: Rare mass may lie far out, so each of these levels in either tail gets a node.
_TAILS = 4.0 ** -np.arange(5, 16)


@dataclass(frozen=True, eq=False)
class RandomCells:
    """The k observed values and M cells, which together are the k + M sites.

    Attributes:
        bases: (2, M), the mass that each base gives to each cell.
        central: The sites, with each cell at its node. Plans are made here.
        outer: The values, each cell's point for positive mass, and each one's for negative mass.
            It is None if each cell is one point.
        bands: A number from 0 to 1 for each node, which is alike where the space looks alike.
        inner, nodes: The nodes, and the one to which each site is sent. `inner` is None if no
            such map is known to shorten distances.
    """

    bases: Floats
    central: SupportPoints
    outer: SupportPoints | None
    inner: SupportPoints | None
    nodes: Ints
    bands: Floats


class CellSampler(ABC):
    """Draws random cells for one data set."""

    #: About how many sites the cells make, and how many nanoseconds BL takes for each.
    sites: int
    work = 6000.0

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> RandomCells:
        """Cells that are independent of all others."""


def cell_sampler_for(space: MetricSpace, data: Data) -> CellSampler:
    """The way to cut this space into cells."""
    if isinstance(space, LineSpace):
        return LineCellSampler(space, data)
    if all(isinstance(base, WeightedPoints) for base in space.bases):
        return FiniteCellSampler(space, data)
    return LatticeCellSampler(space, data)


class LineCellSampler(CellSampler):
    """Nodes at quantiles of the bases and the data, and a uniform border between each two.

    Two points are then on average exactly as far apart as before, or nearer beyond the end nodes.
    """

    work = 60.0

    def __init__(self, space: MetricSpace, data: Data) -> None:
        self._bases, self._scale = space.bases, space.scale
        self._values = np.zeros(0) if data.points is None else data.points
        self._quantiles = [_quantile_table(base) for base in space.bases]
        size = _LINE_CELLS + int(_LINE_CELLS_A_ROOT * math.sqrt(data.k))
        levels = np.concatenate([(np.arange(size) + 0.5) / size, _TAILS, 1 - _TAILS])
        nodes = [points[np.searchsorted(own[:-1], levels)] for own, points in self._quantiles]
        nodes.append(np.sort(self._values)[:: 1 + 2 * data.k // size])
        self._nodes = np.unique(np.concatenate(nodes))
        self._inner = LineSupport(self._nodes, self._scale)
        self._central = LineSupport(np.append(self._values, self._nodes), self._scale)
        self.sites = data.k + len(self._nodes)

    def draw(self, rng: np.random.Generator) -> RandomCells:
        nodes = self._nodes
        # Where neighbours are one rounding apart, a border must not round up onto the next node.
        borders = nodes[:-1] + rng.random(len(nodes) - 1) * np.diff(nodes)
        borders = np.minimum(borders, np.nextafter(nodes[1:], -np.inf))
        edges = np.concatenate([[-np.inf], borders, [np.inf]])
        levels = [np.concatenate([[0], base.cdf(borders), [1]]) for base in self._bases]
        masses, points = [], [self._values]
        for side in (0, -1):
            masses.append(np.maximum(np.diff(levels[side]), 0.0))
            chosen = levels[side][:-1] + rng.random(len(nodes)) * masses[-1]
            table, quantiles = self._quantiles[side]
            if self._bases[side].has_atoms:
                drawn = quantiles[np.searchsorted(table[:-1], chosen)]
            else:
                drawn = np.interp(chosen, table, quantiles)
            points.append(drawn.clip(edges[:-1], edges[1:]))
        outer = LineSupport(np.concatenate(points), self._scale)
        sent_to = np.append(np.searchsorted(borders, self._values), np.arange(len(nodes)))
        bands = np.arange(len(nodes)) / len(nodes)
        return RandomCells(np.array(masses), self._central, outer, self._inner, sent_to, bands)


def _quantile_table(base: Base) -> tuple[Floats, Floats]:
    """Ascending points of a base on the line, after the level of its distribution function."""
    points = base.quadrature(_CLOUD // 2)[0]
    if isinstance(base, ContinuousBase):
        with np.errstate(all="ignore"):
            points = np.append(points, base.distribution.ppf([_TAILS, 1 - _TAILS]))
    points = np.sort(points[np.isfinite(points)])
    return np.maximum.accumulate(base.cdf(points)), points


class FiniteCellSampler(CellSampler):
    """Bases on finitely many points need no cells, and both bounds on BL are BL."""

    def __init__(self, space: MetricSpace, data: Data) -> None:
        rules = [base.quadrature(0) for base in space.bases]
        places = [points for points, _ in rules]
        if data.n:
            places.insert(0, np.asarray(data.labels if data.points is None else data.points))
        are_numbers = all(points.dtype.kind in "iuf" for points in places)
        points = np.concatenate(places, dtype=None if are_numbers else object)
        self.sites = len(points)
        bases = np.zeros((2, self.sites - data.k))
        bases[0, : len(rules[0][1])], bases[1, -len(rules[-1][1]) :] = rules[0][1], rules[-1][1]
        support = PointSupport(points, space.scale, space.metric)
        bands = _by_mass(np.pad(bases.mean(axis=0), (data.k, 0)))
        self._tiling = RandomCells(bases, support, None, support, np.arange(self.sites), bands)

    def draw(self, rng: np.random.Generator) -> RandomCells:
        return self._tiling


class LatticeCellSampler(CellSampler):
    """The cubes of a lattice in R^d that is turned and shifted at random.

    Along the lattice's axes, two points are then on average E‖θ‖₁ times as far apart as before, for
    a uniform unit vector θ. So nodes get that city-block distance, divided by E‖θ‖₁.
    Far points are first moved into a box, which parts none, so that few cells go on the tails.
    """

    def __init__(self, space: MetricSpace, data: Data) -> None:
        self._space, dimension = space, space.bases[0].dimension
        self._values = np.zeros((0, dimension)) if data.points is None else data.points
        self._values = self._values.reshape(-1, dimension)
        self._stretch = dimension * special.poch((dimension + 1) / 2, -0.5) / math.sqrt(math.pi)
        cloud = np.vstack(self._clouds(np.random.default_rng(0)))
        self._origin = np.median(cloud, axis=0)
        most = _CELLS_FOR_A_FUNCTION if callable(space.metric) else _LATTICE_CELLS
        self._box = np.quantile(cloud, [_OUTSIDE, 1 - _OUTSIDE], axis=0)
        cloud = cloud.clip(*self._box) - self._origin
        self._side = 4 * float(np.abs(cloud).max()) or space.scale
        for factor in (8.0, 2.0, 1.1):
            for _ in range(20):
                if _cubes(cloud * factor / self._side + 0.5)[1].max() >= most:
                    break
                self._side /= factor
        self.sites = data.k + most

    def draw(self, rng: np.random.Generator) -> RandomCells:
        space, values, dimension = self._space, self._values, len(self._origin)
        clouds = [cloud[rng.permutation(_CLOUD)] for cloud in self._clouds(rng)]
        turn, shift = np.linalg.qr(rng.normal(size=(dimension,) * 2))[0], rng.random(dimension)
        points = np.vstack([values, *clouds])
        corners, cubes = _cubes(
            (points.clip(*self._box) - self._origin) @ turn / self._side + shift
        )
        cells, members = np.unique(cubes[len(values) :], return_inverse=True)
        counts, gathered = [], [values]
        for side, step in ((0, -1), (-1, 1)):
            own = members.reshape(len(clouds), _CLOUD)[side]
            counts.append(np.bincount(own, minlength=len(cells)))
            # The first member, or the last. A cell that has no second takes any point instead.
            chosen = clouds[side][rng.integers(_CLOUD, size=len(cells))]
            is_free = counts[-1][own] > (step == 1)
            chosen[own[is_free][::step]] = clouds[side][is_free][::step]
            gathered.append(chosen)
        sums = np.array([np.bincount(members, axis) for axis in points[len(values) :].T])
        central = self._support([values, (sums / np.bincount(members)).T])
        unit = self._stretch * space.scale / self._side
        inner = None if space.metric is not None else PointSupport(corners, unit, _CityBlock())
        sent_to = np.append(cubes[: len(values)], cells)
        bases, outer = np.array(counts) / _CLOUD, self._support(gathered)
        bands = _by_mass(np.bincount(cells, bases.mean(axis=0), len(corners)))
        return RandomCells(bases, central, outer, inner, sent_to, bands)

    def _clouds(self, rng: np.random.Generator) -> list[Floats]:
        """Points of equal weight for each base. One seed keeps those of similar bases similar."""
        seed = int(rng.integers(2**63))
        return [
            np.reshape(
                base.sample(_CLOUD, seed) if base.has_atoms else base.quadrature(_CLOUD, seed)[0],
                (_CLOUD, -1),
            )
            for base in self._space.bases
        ]

    def _support(self, parts: list[Floats]) -> PointSupport:
        points = np.vstack(parts)
        points = points.ravel() if points.shape[1] == 1 else points
        return PointSupport(points, self._space.scale, self._space.metric)


class _CityBlock:
    def pairwise(self, x: Floats, y: Floats, /) -> Floats:
        return cdist(x, y, "cityblock")


def _by_mass(masses: np.ndarray) -> Floats:
    """For each node, the total mass of the lighter ones."""
    ordered = np.sort(masses)
    return np.append(0, np.cumsum(ordered))[np.searchsorted(ordered, masses)]


def _cubes(points: Floats) -> tuple[Floats, Ints]:
    """The corners of the unit cubes that hold some of the points, and which one holds each."""
    corners, cubes = distinct_rows(np.floor(points)[:, ::-1])
    return corners[:, ::-1], cubes
