"""The real line, where BL is a sweep over a grid that is refined until its error is certified."""

from dataclasses import replace

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.numerics.estimate import Estimate
from priormerge.spaces.line_grid import LineGrid, blended, spreading_slack
from priormerge.spaces.line_variance_bound import least_cell_bound
from priormerge.spaces.space import MeanMeasure, MetricSpace, Sites, count_classes
from priormerge.transport.line import optimal_flow
from priormerge.transport.metrics import CAP

_MOST_ROUNDS = 12
_MOST_PARTS = 16
_WIDE_GAP, _LIKELY_SLACK = 0.1, 0.05
_PILOT_FROM, _LUMP_WIDTH = 30_000, 0.01
_MANY_NODES = 10_000
_MOST_ADDED_NODES = 4_000_000


class LineSpace(MetricSpace):
    """Real values at distance |x − y| / scale."""

    name = "line"
    pairing_sizes = (3, 6, 12, 24, 48)

    def _sites_of(self, data: Data, rtol: float) -> "LineSites":
        if data.n and data.points is None:
            raise InputError("The priors have a base measure, but the data are labels. Drop it.")
        points = np.zeros(0) if data.points is None else data.points
        if points.ndim > 1:
            raise InputError(f"The data have dimension {points.shape[1]}, but the bases have 1.")
        return LineSites(LineGrid.of(points, count_classes(data), self.bases, self.scale))


class LineSites(Sites):
    """One data set on the line. Its grid only gets finer, but cells `too_narrow` stay whole."""

    def __init__(self, grid: LineGrid, too_narrow: float = 0.0) -> None:
        self._too_narrow = too_narrow
        self._needs_pilot = not too_narrow and len(grid.nodes) > _PILOT_FROM
        self.grid, self.is_large = grid, len(grid.nodes) > _MANY_NODES
        self._most_nodes = len(grid.nodes) + _MOST_ADDED_NODES

    def bounded_lipschitz(
        self, surplus: float, other_new: float, seen: Floats, rtol: float
    ) -> tuple[float, float]:
        if self._needs_pilot:
            self._cut_wide_cells(surplus, other_new, seen, rtol)
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            grid = self.grid
            first, last = grid.gridded[0], grid.gridded[-1]
            weights, shares = blended(
                (surplus, first.masses, first.shares),
                (other_new * (last is not first), last.masses, last.shares),
                np.append(seen, 0.0),
                grid.classes,
            )
            base_error = abs(surplus) * first.error
            if last is not first:
                base_error += abs(other_new) * (first.error + last.error)
            # Under one unit across, BL is homogeneous: enlarge it past the rounding of the masses.
            unit = min(float(grid.gaps.sum()), 1.0) or 1.0
            gaps = grid.gaps / unit if unit < 1 else grid.gaps
            slack = np.empty(len(gaps))
            value = spreading_slack(gaps, weights, shares, optimal_flow(gaps, weights), slack)
            if self._too_narrow:
                slack[grid.gaps < self._too_narrow] = 0.0
            allowed, excess = max(rtol * value, base_error / unit), float(slack.sum())
            if excess <= allowed or not rounds_left or len(gaps) > self._most_nodes:
                break
            # A wide cell beside a value seldom stays without slack once its neighbours are cut.
            wide = np.flatnonzero(gaps > _WIDE_GAP)
            wide = wide[np.maximum(grid.classes[wide], grid.classes[wide + 1]) >= 0]
            likely = _LIKELY_SLACK * np.minimum(gaps[wide], CAP) * np.abs(shares[:, wide]).sum(0)
            slack[wide] = np.maximum(slack[wide], likely)
            # A cell's slack falls as the square of its number of parts. Later columns reuse them.
            root = np.cbrt(slack)
            parts = np.ceil(root * np.sqrt(3 * root.sum() / max(allowed, 1e-6 * excess)) - 0.2)
            self.grid = grid.subdivided(np.clip(parts, 1, _MOST_PARTS).astype(np.int64))
        rounding = 1e-14 * (abs(surplus) + value + abs(other_new))
        return unit * (value + excess / 2), unit * (excess / 2 + rounding) + base_error

    def _cut_wide_cells(self, surplus: float, other_new: float, seen: Floats, rtol: float) -> None:
        """Sparse tails take several rounds. Run them on a pilot, with crowded values lumped."""
        grid, self._needs_pilot = self.grid, False
        kept = grid.uncrowded(_LUMP_WIDTH)
        if 2 * len(kept) < len(grid.nodes):
            lumps = np.add.reduceat(grid.seen(seen), kept)
            classes = np.where(lumps == 0, -1, np.arange(len(kept)))
            pilot = LineSites(replace(grid, nodes=grid.nodes[kept], classes=classes), _LUMP_WIDTH)
            pilot.bounded_lipschitz(surplus, other_new, lumps, rtol / 2)
            added = np.setdiff1d(pilot.grid.nodes, grid.nodes[kept])
            if added.size:
                self.grid = grid.with_nodes(added, np.searchsorted(grid.nodes, added))

    def two_kinds(
        self,
        source: MeanMeasure,
        target: MeanMeasure,
        difference: MeanMeasure,
        kind_cost: Floats,
        rtol: float,
    ) -> tuple[Estimate, float]:
        from priormerge.transport.ladder import ladder_transport

        supply, demand, surplus = (
            np.stack([self._unseen(measure), self.grid.seen(measure.seen)])
            for measure in (source, target, difference)
        )
        # The table of a base measure is not monotone in its last digits.
        supply, demand = np.maximum(supply, 0.0), np.maximum(demand, 0.0)
        solution = ladder_transport(self.grid.gaps, supply, demand, kind_cost, rtol, surplus)
        middle = (solution.upper + solution.lower) / 2
        radius = (solution.upper - solution.lower) / 2
        return Estimate(np.asarray(middle), np.asarray(radius)), solution.kind_term

    def fluctuation(self, variance: MeanMeasure, variation: MeanMeasure) -> float:
        running, upto = self._running(variance)
        return least_cell_bound(self.grid.gaps, upto, running[:-1], self._running(variation)[1])

    def _unseen(self, measure: MeanMeasure) -> Floats:
        first, last = self.grid.gridded[0], self.grid.gridded[-1]
        if last is first:
            return (measure.new + measure.other_new) * first.masses
        return measure.new * first.masses + measure.other_new * last.masses

    def _running(self, measure: MeanMeasure) -> tuple[Floats, Floats]:
        """The distribution function: its mean over each cell, and its value at each node."""
        first, last = self.grid.gridded[0], self.grid.gridded[-1]
        means = np.cumsum(self._unseen(measure) + self.grid.seen(measure.seen))
        at_nodes = means.copy()
        at_nodes[:-1] -= measure.new * first.shares[0] + measure.other_new * last.shares[0]
        return means, at_nodes
