"""Integrals over log U for many partitions at once, from one table of ψ and τ."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from priormerge.arrays import Floats
from priormerge.crm.jumps import Jumps
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.special import stirling_remainder
from priormerge.posteriors.tilted_intensity import log_moments

_DEPTH = 30.0  # an integrand is dropped this far, in logs, below its peak
_TOLERANCE = 1e-7  # on the last Chebyshev coefficients; the integrals are some digits better
_MOST_PANELS = 2000
_DEGREE = len(chebyshev.POINTS) - 1
# From the values on a panel to those on its left and right halves.
_TO_HALVES = [
    chebyshev.TO_SERIES @ chebvander((chebyshev.POINTS + side) / 2, _DEGREE).T for side in (-1, 1)
]


def log_terms(jumps: Jumps, sizes: Floats, log_u: Floats) -> Floats:
    """A column for each log u: ψ(u), then log u^m τ_m(u) / Γ(m) for the ascending `sizes` m."""
    with np.errstate(over="ignore"):
        psi = np.clip(jumps.laplace_exponent_at_log(log_u), 1e-200, 1e200)
    found = log_moments(
        jumps, np.repeat(sizes, len(log_u)), np.tile(log_u, len(sizes)), _TOLERANCE
    )[:, 0]
    # Those leave out the peak of (us)^m e^(-us), which this puts back, over Γ(m).
    peaks = np.log(sizes / (2 * np.pi)) / 2 - stirling_remainder(sizes)
    return np.vstack([psi, found.reshape(len(sizes), -1) + peaks[:, None]])


def integrate_over_u(
    table: Callable[[Floats], Floats],
    log_integrands: Callable[[Floats], Floats],
    start: float,
) -> Floats:
    """(S,): log ∫ exp(log_integrands(table(y))) dy, for S integrands with one peak each.

    Both functions give a column for each y. The costly table is interpolated wherever it is
    smooth, however narrow the peaks.
    """
    edges, at_edges = _ladder(lambda y: log_integrands(table(y)), start)
    peaks = at_edges.max(axis=1)
    matters = (at_edges > peaks[:, None] - _DEPTH).any(axis=0)
    panels: list[tuple[float, float, Floats | None]] = [
        (edges[at], edges[at + 1], None) for at in np.flatnonzero(matters[:-1] | matters[1:])
    ]
    totals = np.full(len(peaks), -np.inf)
    for visited, (left, right, known) in enumerate(panels):
        if visited > _MOST_PANELS:
            raise SolverError("The density of the latent variable U is too irregular to integrate.")
        middle, half = (left + right) / 2, (right - left) / 2
        terms = table(middle + half * chebyshev.POINTS) if known is None else known
        logs = log_integrands(terms)
        peaks = np.maximum(peaks, logs.max(axis=1))
        importance = np.exp(np.minimum(_ceilings(logs) - peaks, 0))
        rows = np.flatnonzero(importance > np.exp(-_DEPTH))
        logs, tops = logs[rows], logs[rows].max(axis=1)
        values = np.exp(logs - tops[:, None])
        allowed = (_TOLERANCE + 1e-14 * (np.abs(peaks[rows]) + terms[0].min())) / importance[rows]
        if (chebyshev.roughness(values) < allowed).all():
            areas = tops + np.log(half * (values @ chebyshev.WEIGHTS))
            totals[rows] = np.logaddexp(totals[rows], areas)
            continue
        is_smooth = known is not None or _is_smooth(terms)
        first, second = (terms @ matrix if is_smooth else None for matrix in _TO_HALVES)
        panels += [(left, middle, first), (middle, right, second)]
    return totals


def _ladder(log_integrands: Callable[[Floats], Floats], start: float) -> tuple[Floats, Floats]:
    """Points ever further from `start`, until every integrand has died out on both sides."""
    edges = start + np.array([-4.0, -2, 0, 2, 4])
    logs = log_integrands(edges)
    for _ in range(32):
        is_alive = (logs[:, [0, -1]] > logs.max(axis=1)[:, None] - _DEPTH).any(axis=0)
        if not is_alive.any():
            return edges, logs
        further = (2 * edges[[0, -1]] - start)[is_alive]
        edges, logs = np.append(edges, further), np.hstack([logs, log_integrands(further)])
        edges, logs = np.sort(edges), logs[:, np.argsort(edges)]
    raise SolverError("The density of the latent variable U does not fall off.")


def _ceilings(logs: Floats) -> Floats:
    """How high each row may rise between its nodes, judged by the fall around the highest."""
    around = np.clip(logs.argmax(axis=1)[:, None] + np.arange(-2, 3), 0, _DEGREE)
    return logs.max(axis=1) + np.ptp(np.take_along_axis(logs, around, axis=1), axis=1)


def _is_smooth(values: Floats) -> bool:
    return bool((chebyshev.roughness(values) < _TOLERANCE + 1e-13 * np.abs(values).max(1)).all())
