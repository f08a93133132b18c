"""Cuts the line into panels on which each of a batch of densities is a polynomial."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebint, chebval
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev

# (rows (R,), t (R, Q)) -> (R, Q): the log density of each row, up to a constant, at its points.
LogDensity = Callable[[Ints, Floats], Floats]

DEPTH = 70.0  # a density this far below its peak, in logs, is dropped
LAST_SCORE = 7.5

# The Chebyshev points on [0, 1], and matrices that act on the values there.
NODES, WEIGHTS = (1 + chebyshev.POINTS) / 2, chebyshev.WEIGHTS / 2
INTEGRATE = chebval(chebyshev.POINTS, chebint(chebyshev.TO_SERIES.T, lbnd=-1, scl=0.5))
DIFFERENTIATE = chebval(chebyshev.POINTS, chebder(chebyshev.TO_SERIES.T, scl=2))

_PANEL_SCORES = 1.5  # the widest range of normal scores that one panel may cover
_MOST_ROUNDS = 40
_MOST_PANELS = 4000


@dataclass(frozen=True, eq=False)
class Panels:
    """Panels in order of row, then position. Masses are shares of their row's total."""

    rows: Ints
    left: Floats
    width: Floats
    log_density: Floats  # (P, nodes), normalised
    below: Floats  # the mass to the left of each panel
    above: Floats  # and to its right
    log_total: Floats  # (S,), the normalising constants

    @property
    def nodes(self) -> Floats:
        return self.left[:, None] + self.width[:, None] * NODES


def normal_scores(below: Floats, above: Floats) -> Floats:
    """Φ⁻¹ of a probability given with its complement, so that both tails keep their digits."""
    return np.copysign(special.ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5)), below - above)


def fit_panels(log_density: LogDensity, edges: Floats, log_ends: Floats, noise: Floats) -> Panels:
    """Refine the panels between `edges` until density and quantiles are both resolved."""
    rows, left, width = _live_panels(log_density, edges)
    logs = log_density(rows, left[:, None] + width[:, None] * NODES)
    for _ in range(_MOST_ROUNDS):
        peaks = np.maximum(logs.max(axis=1), -1e300)
        shapes = np.exp(logs - peaks[:, None])
        log_total, scales = _normalise(rows, peaks + np.log(width), shapes @ WEIGHTS, log_ends)
        mass = scales * (shapes @ WEIGHTS)
        error = scales * chebyshev.roughness(shapes)
        below, above = _masses_beside(rows, mass, np.exp(log_ends - log_total[:, None]))
        panels = Panels(rows, left, width, logs - log_total[rows, None], below, above, log_total)

        scores = normal_scores(np.stack([below, below + mass]), np.stack([above + mass, above]))
        span = np.ptp(np.clip(scores, -LAST_SCORE, LAST_SCORE), axis=0)
        is_rough = error > (3e-8 + noise[rows]) * mass + 1e-19
        pieces = np.maximum(np.ceil(span / _PANEL_SCORES).astype(np.int64), 1 + is_rough)
        pieces[(width < 1e-12 * np.abs(left)) | (np.bincount(rows)[rows] > _MOST_PANELS)] = 1
        if pieces.max() == 1:
            break
        parent, position = chebyshev.pieces_of(pieces)
        rows, width, logs = rows[parent], (width / pieces)[parent], logs[parent]
        left = left[parent] + position * width
        new = pieces[parent] > 1
        logs[new] = log_density(rows[new], left[new, None] + width[new, None] * NODES)
    if not np.all(np.bincount(panels.rows, error, len(edges)) <= 1e-6 + noise):
        raise SolverError("The density of the latent variable is too irregular to integrate.")
    return panels


def _live_panels(log_density: LogDensity, edges: Floats) -> tuple[Ints, Floats, Floats]:
    logs = log_density(np.arange(len(edges)), edges)
    peaks = logs.max(axis=1, keepdims=True)
    if not np.isfinite(peaks).all():
        raise SolverError("The density of the latent variable is not finite.")
    is_high = logs > peaks - DEPTH
    widths = np.diff(edges, axis=1)
    is_live = (is_high[:, :-1] | is_high[:, 1:]) & (widths > 0)
    return np.nonzero(is_live)[0], edges[:, :-1][is_live], widths[is_live]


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
