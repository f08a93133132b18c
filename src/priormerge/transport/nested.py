"""Exact transport between two sets of measures on R^d, at the cost BL, with few pairs solved.

Every pair starts with a cheap lower bound on its BL. The pairs of the best plan under those bounds
get sharper ones, and at last their exact values. Once the best plan uses only exact values, it is
the best plan under the true costs too, since no other plan can get cheaper.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from priormerge.arrays import Floats, Ints, distinct_rows
from priormerge.numerics.compiled import compiled, map_in_threads
from priormerge.transport.flows import flow_among, in_units
from priormerge.transport.general import Solution, solve
from priormerge.transport.metrics import CAP
from priormerge.transport.point_search import coarsened
from priormerge.transport.simplex import optimal_potential

#: The cells behind each lower bound in turn. The step after the last is the exact value.
_CELLS = (24, 72, 216, 648)
_EXACT = len(_CELLS)
_PAIRS_A_TASK = 16


def even_transport(costs: Floats) -> Solution:
    """Transport of mass `costs.size` between equal weights on the rows and on the columns."""
    rows, columns = costs.shape
    # Whole-number masses, which balance exactly.
    return solve(np.full(rows, columns), np.full(columns, rows), costs)


class PointMeasures:
    """Measures on R^d, held as `Draws` holds them."""

    def __init__(self, points: Floats, weights: Floats, offsets: Ints, scale: float) -> None:
        points, self._unit = in_units(points, scale)
        # Equal points get one code, so that what two measures have in common cancels.
        distinct, codes = distinct_rows(points[:, ::-1])
        self._table = distinct[:, ::-1].copy(), *coded_rows(codes, weights, offsets)

    def first_bounds(self, index: int, others: range) -> Floats:
        """Lower bounds on BL from one measure to a range of others."""
        firsts, seconds = np.full(len(others), index), np.arange(others.start, others.stop)
        cells = np.full(len(others), _CELLS[0])
        return _lower_bounds(*self._table, firsts, seconds, cells, self._unit)

    def transport(self, rows: Ints, columns: Ints, bounds: Floats) -> float:
        """The least mean BL from the measures `rows` to the measures `columns`.

        `bounds` are lower bounds on the costs, and are raised in place.
        """
        steps = np.zeros(bounds.shape, np.int8)

        def sharpen(pairs: Ints) -> None:
            at = tuple(pairs)
            bounds[at], steps[at] = self._next(rows[at[0]], columns[at[1]], bounds[at], steps[at])

        while True:
            best = even_transport(bounds)
            pairs = np.array(best.plan.coords)
            pairs = pairs[:, steps[tuple(pairs)] < _EXACT]
            if not pairs.size:
                return best.value / bounds.size
            starts = range(0, pairs.shape[1] + _PAIRS_A_TASK, _PAIRS_A_TASK)
            tasks = [pairs[:, start:stop] for start, stop in pairwise(starts)]
            map_in_threads(sharpen, tasks, len(tasks) > 1)

    def _next(
        self, firsts: Ints, seconds: Ints, bounds: Floats, steps: Ints
    ) -> tuple[Floats, Ints]:
        sizes = np.diff(self._table[-1])
        cells = np.take(_CELLS, steps + 1, mode="clip")
        # A bound on nearly as many cells as there are atoms costs as much as the value itself.
        is_exact = (steps + 1 == _EXACT) | (sizes[firsts] + sizes[seconds] < 2 * cells)
        rest = ~is_exact
        sharper = _lower_bounds(*self._table, firsts[rest], seconds[rest], cells[rest], self._unit)
        bounds[rest] = np.maximum(bounds[rest], sharper)
        for at in np.flatnonzero(is_exact):
            places, masses = _difference(*self._table, firsts[at], seconds[at])
            bounds[at] = flow_among(places, masses, self._unit).value
        return bounds, np.where(is_exact, _EXACT, steps + 1)


def coded_rows(codes: Ints, weights: Floats, offsets: Ints) -> tuple[Ints, Floats, Ints]:
    """The same measures with codes that ascend strictly in each."""
    shape = len(offsets) - 1, codes.max(initial=0) + 1
    table = csr_array((weights, codes, offsets), shape, copy=True)
    table.sum_duplicates()
    return table.indices.astype(np.int64), table.data, table.indptr.astype(np.int64)


@compiled
def _difference(
    points: Floats, codes: Ints, weights: Floats, offsets: Ints, first: int, second: int
) -> tuple[Floats, Floats]:
    """One measure less another, as points and masses that are not 0."""
    i, i_end, j, j_end = offsets[first], offsets[first + 1], offsets[second], offsets[second + 1]
    most, size = i_end - i + j_end - j, 0
    places, masses = np.empty((most, points.shape[1])), np.empty(most)
    while i < i_end or j < j_end:
        own = codes[i] if i < i_end else len(points)
        other = codes[j] if j < j_end else len(points)
        masses[size] = (weights[i] if own <= other else 0) - (weights[j] if other <= own else 0)
        for axis in range(points.shape[1]):
            places[size, axis] = points[min(own, other), axis]
        i, j, size = i + (own <= other), j + (other <= own), size + (masses[size] != 0)
    return places[:size], masses[:size]


@compiled
def _lower_bounds(
    points: Floats,
    codes: Ints,
    weights: Floats,
    offsets: Ints,
    firsts: Ints,
    seconds: Ints,
    cells: Ints,
    unit: float,
) -> Floats:
    """For each pair, the optimal function of a coarse difference, integrated over the true one."""
    bounds = np.zeros(len(firsts))
    for pair in range(len(firsts)):
        places, masses = _difference(points, codes, weights, offsets, firsts[pair], seconds[pair])
        if len(masses):
            centres, totals = coarsened(places, masses, cells[pair], CAP * unit)
            bounds[pair] = _best_extension(places, masses, centres, totals, unit) / unit
    return bounds


@compiled
def _best_extension(
    places: Floats, masses: Floats, centres: Floats, totals: Floats, unit: float
) -> float:
    """The larger integral of the greatest and the least extension of the optimal function."""
    order, sources, last = np.empty(len(totals), np.int64), 0, len(totals) - 1
    for cell in range(len(totals)):
        order[sources if totals[cell] > 0 else last] = cell
        sources, last = sources + (totals[cell] > 0), last - (totals[cell] < 0)
    ordered, costs = np.empty(len(totals)), np.empty((sources, len(totals) - sources))
    for node in range(len(totals)):
        ordered[node] = totals[order[node]]
    for row in range(sources):
        for column in range(len(totals) - sources):
            square = 0.0
            for axis in range(centres.shape[1]):
                square += (centres[order[row], axis] - centres[order[sources + column], axis]) ** 2
            costs[row, column] = np.sqrt(square)
    potential = optimal_potential(ordered, costs, CAP * unit)

    by_axis, squares, f = places.T.copy(), np.empty(len(masses)), np.empty(len(masses))
    best = 0.0
    for sign, start, stop in ((1, sources, len(totals)), (-1, 0, sources)):
        for at in range(len(f)):
            f[at] = unit
        for node in range(start, stop):
            for at in range(len(f)):
                squares[at] = 0.0
            for axis in range(len(by_axis)):
                centre = centres[order[node], axis]
                for at in range(len(f)):
                    squares[at] += (by_axis[axis, at] - centre) ** 2
            height = sign * potential[node]
            for at in range(len(f)):
                f[at] = min(f[at], height + np.sqrt(squares[at]))
        integral = 0.0
        for at in range(len(f)):
            integral += sign * masses[at] * f[at]
        best = max(best, integral)
    return best
