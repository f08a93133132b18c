"""Fixed points on which many signed measures are measured: their BL, its function and its plan."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled
from priormerge.transport.flows import Flow, flow_among, flow_for_costs
from priormerge.transport.line import optimal_flow, sweep
from priormerge.transport.metrics import CAP, Metric, capped_costs

#: With gaps of 0, an optimal flow could remove mass at another point than its own.
_SHORTEST_GAP = 1e-9
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Routes:
    """Mass that goes from the points `sources` to the points `targets`."""

    sources: Ints
    targets: Ints
    masses: Floats

    def __getitem__(self, chosen: np.ndarray) -> "Routes":
        return Routes(self.sources[chosen], self.targets[chosen], self.masses[chosen])


class SupportPoints(ABC):
    """S points. A measure on them is an array of S weights, of any signs and any total."""

    @abstractmethod
    def norms(self, measures: Floats) -> Floats:
        """BL of each row."""

    @abstractmethod
    def potential(self, measure: Floats) -> Floats:
        """A function whose integral is the measure's BL."""

    @abstractmethod
    def routes(self, surplus: Floats) -> Routes:
        """An optimal plan from the positive to the negative part of a measure of total mass 0."""


class LineSupport(SupportPoints):
    """Points on the line, in any order."""

    def __init__(self, points: Floats, scale: float) -> None:
        self._order = np.argsort(points, kind="stable")
        self._gaps = np.minimum(np.diff(points[self._order]), CAP * scale) / scale

    def norms(self, measures: Floats) -> Floats:
        return np.array([sweep(self._gaps, row) for row in measures.take(self._order, axis=1)])

    def potential(self, measure: Floats) -> Floats:
        weights = measure[self._order]
        values = np.empty(len(weights))
        least = _NEGLIGIBLE * np.abs(weights).sum()
        values[self._order] = _potential(self._gaps, weights, self._flow(weights), least)
        return values

    def routes(self, surplus: Floats) -> Routes:
        surplus = surplus[self._order]
        sent = np.diff(self._flow(surplus), prepend=0.0, append=0.0)
        # What flows keeps its order. The rest costs 2 wherever it goes, and is queued after it.
        queues = []
        for sign in (1, -1):
            own = np.maximum(sign * surplus, 0.0)
            near = np.clip(sign * sent, 0.0, own)
            queues.append(np.append(near, own - near))
        return _in_order(np.tile(self._order, 2), *queues)

    def _flow(self, weights: Floats) -> Floats:
        return optimal_flow(np.maximum(self._gaps, _SHORTEST_GAP), weights)


@compiled
def _potential(gaps: Floats, weights: Floats, flow: Floats, least: float) -> Floats:
    """It falls at full slope along the flow, and is ±1 where mass is removed or added."""
    size = len(weights)
    lows, highs, falls = np.empty(size), np.empty(size), np.zeros(size)
    low, high = -1.0, 1.0
    for i in range(size):
        outflow = flow[i] if i < size - 1 else 0.0
        removed = weights[i] + (flow[i - 1] if i else 0.0) - outflow
        if abs(removed) > least:
            low = high = np.sign(removed)
        lows[i], highs[i] = low, high
        gap = gaps[i] if i < size - 1 else 0.0
        if abs(outflow) > least:
            falls[i], gap = gap * np.sign(outflow), 0.0
        low = min(max(low - falls[i] - gap, -1.0), 1.0)
        high = min(max(high - falls[i] + gap, -1.0), 1.0)
    values, value = np.empty(size), 0.0
    for i in range(size - 1, -1, -1):
        values[i] = value = min(max(value + falls[i], lows[i]), highs[i])
    return values


class PointSupport(SupportPoints):
    """Points in R^d, or with a metric, which is asked about each pair only once."""

    def __init__(self, points: Any, scale: float, metric: Metric | None = None) -> None:
        self._points, self._scale = points, scale
        self._costs = None if metric is None else capped_costs(points, points, scale, metric)

    def norms(self, measures: Floats) -> Floats:
        # Most of a gamma process's weights are minute. They are charged as if removed.
        sizes = np.abs(measures)
        is_kept = sizes > _NEGLIGIBLE * sizes.max(axis=1, keepdims=True)
        values = [self._flow(measure).value for measure in measures * is_kept]
        return values + sizes.sum(axis=1, where=~is_kept)

    def potential(self, measure: Floats) -> Floats:
        return self._flow(measure).potential

    def routes(self, surplus: Floats) -> Routes:
        flow, size = self._flow(surplus), len(surplus)
        # The rest costs 2 wherever it goes.
        rests = (
            np.maximum(sign * surplus - np.bincount(ends, flow.amounts, size), 0.0)
            for sign, ends in ((1, flow.sources), (-1, flow.targets))
        )
        far = _in_order(np.arange(size), *rests)
        return Routes(
            np.append(flow.sources, far.sources),
            np.append(flow.targets, far.targets),
            np.append(flow.amounts, far.masses),
        )

    def _flow(self, measure: Floats) -> Flow:
        if self._costs is None:
            return flow_among(self._points, measure, self._scale)
        return flow_for_costs(measure, self._costs[np.ix_(measure > 0, measure < 0)])


def _in_order(points: Ints, supply: Floats, demand: Floats) -> Routes:
    """The plan in which two queues of mass at these points meet in their order."""
    levels = [np.cumsum(queue) for queue in (supply, demand)]
    ends = np.union1d(*levels)
    ends = ends[(ends > 0) & (ends <= min(level[-1] for level in levels))]
    sources, targets = (points[np.searchsorted(level, ends)] for level in levels)
    return Routes(sources, targets, np.diff(ends, prepend=0.0))
