"""Quantiles and expectations of a batch of laws on the line, known by their log densities."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebint, chebval
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.chebyshev import Mesh

#: (rows (R,), t (R, Q)) -> (R, Q): the log density of each row, up to a constant, at its points.
LogDensity = chebyshev.Sample

DEPTH = 70.0  # a density this far below its peak, in logs, is dropped
_LAST_SCORE = 7.5
_PANEL_SCORES = 1.5  # the widest range of normal scores that one panel may cover
_MOST_ROUNDS = 40
_MOST_PANELS = 4000

# These act on the values at the Chebyshev points of a panel of width 1.
_WEIGHTS = chebyshev.WEIGHTS / 2
_INTEGRATE = chebval(chebyshev.POINTS, chebint(chebyshev.TO_SERIES.T, lbnd=-1, scl=0.5))
_DIFFERENTIATE = chebval(chebyshev.POINTS, chebder(chebyshev.TO_SERIES.T, scl=2))

_ROW_STRIDE = 128.0  # wider than the range of scores, so that one sorted key orders all rows
_RUNGS = 4.0 ** np.arange(-16, 33)


class NumericLaw:
    """One law for each row of `edges`, with density proportional to exp(log_density).

    The variable t should be an offset from the mode, so that a narrow law keeps its digits.

    Args:
        edges: (S, E) ascending points that span each law and include every mode.
        log_ends: (S, 2) log masses of atoms at the first and last edge, on the density's scale.
        noise: (S,) the rounding error of the log density, which refinement cannot remove.
    """

    def __init__(
        self,
        log_density: LogDensity,
        edges: Floats,
        log_ends: Floats | None = None,
        noise: Floats | float = 0.0,
    ) -> None:
        if log_ends is None:
            log_ends = np.full((len(edges), 2), -np.inf)
        self._log_ends, self._noise = log_ends, np.full(len(edges), noise)
        self._rounds_left = _MOST_ROUNDS
        live = _live_panels(log_density, edges)
        self._mesh = mesh = chebyshev.refine(log_density, self._judge, *live, judge_all=True)
        if not np.all(np.bincount(mesh.rows, mesh.errors, len(edges)) <= 1e-6 + self._noise):
            raise SolverError("The density of the latent variable is too irregular to integrate.")
        self._nodes, self._widths = chebyshev.nodes(mesh.left, mesh.right), mesh.right - mesh.left
        self._log_density = mesh.values - self.log_total[mesh.rows, None]
        self._ends = edges[:, [0, -1]]

    def rule(self) -> tuple[Ints, Floats, Floats]:
        """Each panel's row, nodes and weights. The atoms at the ends are left out."""
        weights = np.exp(self._log_density) * self._widths[:, None] * _WEIGHTS
        return self._mesh.rows, self._nodes, weights

    def expect(self, function: Callable[[Ints, Floats], Floats]) -> Floats:
        """E function(rows, t) for each row, for a function as smooth as the density."""
        rows, nodes, weights = self.rule()
        totals = np.bincount(rows, (weights * function(rows, nodes)).sum(axis=1)).astype(np.float64)
        rows, sides = np.nonzero(self._end_masses)
        if not len(rows):
            return totals
        at_ends = function(rows, self._ends[rows, sides, None])[:, 0]
        return totals + np.bincount(rows, self._end_masses[rows, sides] * at_ends, len(totals))

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        """(R, Q): the quantiles Φ(z) of those rows, for |z| <= 7."""
        keys, table = self._interpolant
        queries = _ROW_STRIDE * rows[:, None] + z
        first = np.searchsorted(keys, _ROW_STRIDE * (rows - 0.5))[:, None]
        index = np.maximum(np.searchsorted(keys, queries) - 1, first)
        start, inverse_step, origin, rise, *coefficients = table.take(index, axis=1)
        x = np.clip((z - start) * inverse_step, 0, 1)
        share = coefficients.pop()
        for coefficient in reversed(coefficients):
            share = share * x + coefficient
        return origin + rise * np.clip(share * x, 0, 1)

    def _judge(self, mesh: Mesh) -> tuple[Ints, Floats]:
        """Normalise the laws, and cut the panels on which a density or its quantiles are rough."""
        rows, widths = mesh.rows, mesh.right - mesh.left
        peaks = np.maximum(chebyshev.largest(mesh.values), -1e300)
        shapes = np.exp(mesh.values - peaks[:, None])
        integrals, log_scales = shapes @ _WEIGHTS, peaks + np.log(widths)
        self.log_total, scales = _normalise(rows, log_scales, integrals, self._log_ends)
        self._end_masses = np.exp(self._log_ends - self.log_total[:, None])
        mass, errors = scales * integrals, scales * chebyshev.roughness(shapes)
        self._below, self._above = below, above = _masses_beside(rows, mass, self._end_masses)

        scores = _normal_scores(np.array([below, below + mass]), np.array([above + mass, above]))
        start, end = np.clip(scores, -_LAST_SCORE, _LAST_SCORE)
        is_rough = errors > (3e-8 + self._noise[rows]) * mass + 1e-19
        pieces = np.maximum(np.ceil((end - start) / _PANEL_SCORES).astype(np.int64), 1 + is_rough)
        self._rounds_left -= 1
        can_be_cut = (widths >= 1e-12 * np.abs(mesh.left)) & (self._rounds_left > 0)
        return np.where(can_be_cut & (np.bincount(rows)[rows] <= _MOST_PANELS), pieces, 1), errors

    @cached_property
    def _interpolant(self) -> tuple[Floats, Floats]:
        """Quintic Hermite pieces of t as a function of the score, between the panels' nodes."""
        rows, width = self._mesh.rows, self._widths[:, None]
        logs = np.maximum(self._log_density, -700.0)
        masses = np.exp(logs) * width
        z = _normal_scores(
            self._below[:, None] + masses @ _INTEGRATE,
            self._above[:, None] + masses @ _INTEGRATE[::-1, ::-1],
        )
        z = np.maximum.accumulate(z, axis=1)
        # With φ(z) dz = f(t) dt, these are t' and t''/t'. Where f jumps they may overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            slope = np.exp(-(z**2 + np.log(2 * np.pi)) / 2 - logs)
            bend = -z - slope * (logs @ _DIFFERENTIATE) / width

        keep = (z[:, 1:] > -_LAST_SCORE) & (z[:, :-1] < _LAST_SCORE)
        # A row whose mass is all in an end atom keeps the piece beside that atom.
        is_first = np.diff(rows, prepend=-1) > 0
        keep[is_first, 0] = keep[np.roll(is_first, -1), -1] = True
        knots = np.stack([z, self._nodes, slope, bend])
        z0, t0, slope0, bend0 = knots[:, :, :-1][:, keep]
        z1, t1, slope1, bend1 = knots[:, :, 1:][:, keep]
        step, rise = np.maximum(z1 - z0, 1e-300), t1 - t0
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            slope0, slope1 = slope0 * step / rise, slope1 * step / rise
            shape = _quintic(slope0, slope1, slope0 * bend0 * step, slope1 * bend1 * step)
        keys = _ROW_STRIDE * rows[np.nonzero(keep)[0]] + z0
        return np.maximum.accumulate(keys), np.vstack([z0, 1 / step, t0, rise, shape])


def _normal_scores(below: Floats, above: Floats) -> Floats:
    """Φ⁻¹ of a probability given with its complement, so that both tails keep their digits."""
    return np.copysign(special.ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5)), below - above)


def _live_panels(log_density: LogDensity, edges: Floats) -> tuple[Ints, Floats, Floats]:
    logs = log_density(np.arange(len(edges)), edges)
    peaks = logs.max(axis=1, keepdims=True)
    if not np.isfinite(peaks).all():
        raise SolverError("The density of the latent variable is not finite.")
    is_high = logs > peaks - DEPTH
    left, right = edges[:, :-1], edges[:, 1:]
    is_live = (is_high[:, :-1] | is_high[:, 1:]) & (left < right)
    return np.nonzero(is_live)[0], left[is_live], right[is_live]


def _normalise(
    rows: Ints, log_scales: Floats, integrals: Floats, log_ends: Floats
) -> tuple[Floats, Floats]:
    """Each row's log total, and the panels' scales divided by that total."""
    top = log_ends.max(axis=1)
    np.maximum.at(top, rows, log_scales)
    scales = np.exp(log_scales - top[rows])
    totals = np.bincount(rows, scales * integrals) + np.exp(log_ends - top[:, None]).sum(axis=1)
    return top + np.log(totals), scales / totals[rows]


def _masses_beside(rows: Ints, mass: Floats, ends: Floats) -> tuple[Floats, Floats]:
    # Summed row by row and from each side: one running sum would swamp the tails.
    columns = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.zeros((len(ends), columns.max() + 2))
    table[:, [0, -1]] = ends
    table[rows, columns] = mass
    from_right = np.cumsum(table[:, ::-1], axis=1)[:, ::-1]
    return np.cumsum(table, axis=1)[rows, columns - 1], from_right[rows, columns + 1]


def _quintic(slope0: Floats, slope1: Floats, curve0: Floats, curve1: Floats) -> Floats:
    """Coefficients of x, ..., x⁵ from (0, 0) to (1, 1); a straight line where not smooth."""
    coefficients = np.stack(
        [
            slope0,
            curve0 / 2,
            10 - 6 * slope0 - 4 * slope1 - 1.5 * curve0 + 0.5 * curve1,
            -15 + 8 * slope0 + 7 * slope1 + 1.5 * curve0 - curve1,
            6 - 3 * slope0 - 3 * slope1 - 0.5 * curve0 + 0.5 * curve1,
        ]
    )
    is_smooth = np.abs([slope0, slope1, curve0, curve1]).max(axis=0) < 4
    coefficients[:, ~is_smooth] = np.eye(5, 1)
    return coefficients


def ladder_edges(log_density: LogDensity, count: int) -> Floats:
    """Edges for `count` laws with their modes at t = 0, whatever their widths on either side."""
    rows = np.arange(count)
    sides = []
    for sign in (-1, 1):
        probes = np.broadcast_to(sign * _RUNGS, (count, len(_RUNGS)))
        drop = log_density(rows, np.zeros((count, 1))) - log_density(rows, probes)
        if not np.all(drop[:, -1] >= DEPTH):
            raise SolverError("The law of the latent variable is too wide to integrate.")
        # Start where the density begins to fall, and by 1 at the latest: the density of a
        # logarithm can bend within a unit or so, however wide it is.
        first = np.argmax((drop > 0.4) | (_RUNGS >= 1), axis=1)
        last = np.sum(np.logical_or.accumulate(drop[:, ::-1] < DEPTH, axis=1), axis=1)
        doublings = 2 * np.maximum(last - first, 0)
        powers = np.minimum(np.arange(doublings.max() + 1), doublings[:, None])
        sides.append(sign * _RUNGS[first, None] * 2.0**powers)
    return np.hstack([sides[0][:, ::-1], np.zeros((count, 1)), sides[1]])


def find_modes(log_density: LogDensity, grid: Floats) -> Floats:
    """For each row of the ascending `grid` (S, G), a point near the mode beside its best point."""
    rows = np.arange(len(grid))
    for _ in range(20):
        logs = log_density(rows, grid)
        best = logs.argmax(axis=1)
        modes = grid[rows, best]
        beside = rows[:, None], np.clip(best[:, None] + [-1, 1], 0, grid.shape[1] - 1)
        if np.all(logs[beside] >= logs[rows, best, None] - 0.1):
            break
        # The best point stays on the grid, so that a narrow peak is never lost.
        lower, upper = grid[beside].T
        halves = np.linspace(lower, modes, 6, endpoint=False), np.linspace(modes, upper, 7)
        grid = np.vstack(halves).T
    return modes
