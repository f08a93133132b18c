"""Quantiles and expectations of a batch of laws on the line, known by their log densities."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics.law_panels import (
    DEPTH,
    DIFFERENTIATE,
    INTEGRATE,
    LAST_SCORE,
    WEIGHTS,
    LogDensity,
    fit_panels,
    normal_scores,
)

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
        self._panels = fit_panels(log_density, edges, log_ends, np.full(len(edges), noise))
        self.log_total = self._panels.log_total
        self._ends = edges[:, [0, -1]]
        self._end_masses = np.exp(log_ends - self.log_total[:, None])

    def expect(self, function: Callable[[Ints, Floats], Floats]) -> Floats:
        """E function(rows, t) for each row, for a function as smooth as the density."""
        panels = self._panels
        values = np.exp(panels.log_density) * function(panels.rows, panels.nodes)
        totals = np.bincount(panels.rows, panels.width * (values @ WEIGHTS)).astype(np.float64)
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

    @cached_property
    def _interpolant(self) -> tuple[Floats, Floats]:
        """Quintic Hermite pieces of t as a function of the score, between the panels' nodes."""
        panels = self._panels
        width = panels.width[:, None]
        logs = np.maximum(panels.log_density, -700.0)
        masses = np.exp(logs) * width
        z = normal_scores(
            panels.below[:, None] + masses @ INTEGRATE,
            panels.above[:, None] + masses @ INTEGRATE[::-1, ::-1],
        )
        z = np.maximum.accumulate(z, axis=1)
        # With φ(z) dz = f(t) dt, these are t' and t''/t'. Where f jumps they may overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            slope = np.exp(-(z**2 + np.log(2 * np.pi)) / 2 - logs)
            bend = -z - slope * (logs @ DIFFERENTIATE) / width

        keep = (z[:, 1:] > -LAST_SCORE) & (z[:, :-1] < LAST_SCORE)
        # A row whose mass is all in an end atom keeps the piece beside that atom.
        is_first = np.diff(panels.rows, prepend=-1) > 0
        keep[is_first, 0] = keep[np.roll(is_first, -1), -1] = True
        knots = np.stack([z, panels.nodes, slope, bend])
        (z0, t0, slope0, bend0), (z1, t1, slope1, bend1) = (
            knots[:, :, :-1][:, keep],
            knots[:, :, 1:][:, keep],
        )
        step, rise = np.maximum(z1 - z0, 1e-300), t1 - t0
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            slope0, slope1 = slope0 * step / rise, slope1 * step / rise
            shape = _quintic(slope0, slope1, slope0 * bend0 * step, slope1 * bend1 * step)
        keys = _ROW_STRIDE * panels.rows[np.nonzero(keep)[0]] + z0
        return np.maximum.accumulate(keys), np.vstack([z0, 1 / step, t0, rise, shape])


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
        # Start where the density begins to fall, or at 1: log variables have features that wide.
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
