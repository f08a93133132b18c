"""Polynomial interpolation on panels, and the one loop that refines them until it is accurate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from priormerge.arrays import Floats, Ints

# They include the ends, so that a step in the function cannot fall between two panels.
POINTS = chebyshev.chebpts2(17)
# Each matrix maps the values at POINTS, in the last axis, to Chebyshev coefficients.
TO_SERIES = np.linalg.inv(chebyshev.chebvander(POINTS, len(POINTS) - 1)).T
TO_INTEGRAL_ABOVE = -chebyshev.chebint(TO_SERIES, lbnd=1, axis=1)
WEIGHTS = chebyshev.chebval(-1.0, TO_INTEGRAL_ABOVE.T)
_TO_LAST_TERMS = TO_SERIES[:, -2:].copy()


class Mesh(NamedTuple):
    """Panels in order of row, then position. A row is one function."""

    rows: Ints
    left: Floats
    right: Floats
    values: Floats  # (panels, points, ...)
    errors: Floats  # as last judged; for a new panel that of its parent, or inf

    def picked(self, which: Ints) -> "Mesh":
        return Mesh(self.rows[which], *(part.take(which, axis=0) for part in self[1:]))


#: (rows (P,), points (P, Q)) -> (P, Q, ...): those functions at those points.
Sample = Callable[[Ints, Floats], Floats]
#: Into how many equal pieces to cut each panel (1 keeps it and 0 drops it), and its error.
Judge = Callable[[Mesh], tuple[Ints, Floats]]


def refine(
    sample: Sample,
    judge: Judge,
    rows: Ints,
    left: Floats,
    right: Floats,
    *,
    points: Floats = POINTS,
    judge_all: bool = False,
) -> Mesh:
    """Sample panels at `points` in [-1, 1], and cut them as `judge` says until it cuts no more.

    The judge sees only the new panels, or with `judge_all` the whole mesh in every round.
    """
    values = sample(rows, nodes(left, right, points))
    mesh = new = Mesh(rows, left, right, values, np.full(len(rows), np.inf))
    is_new = np.ones(len(rows), dtype=bool)
    while True:
        pieces = np.ones(len(mesh.rows), dtype=np.int64)
        judged = slice(None) if judge_all else is_new
        pieces[judged], mesh.errors[judged] = judge(mesh if judge_all else new)
        if pieces.max(initial=0) <= 1:
            return mesh if pieces.all() else mesh.picked(np.flatnonzero(pieces))
        parent, start, end = pieces_of(pieces)
        rows, left, right, values, errors = mesh.picked(parent)
        left, right = left * (1 - start) + right * start, left * (1 - end) + right * end
        is_new = end - start < 1
        cut = rows[is_new], left[is_new], right[is_new]
        new = Mesh(*cut, sample(cut[0], nodes(*cut[1:], points)), errors[is_new])
        values[is_new] = new.values
        mesh = Mesh(rows, left, right, values, errors)


def nodes(left: Floats, right: Floats, points: Floats = POINTS) -> Floats:
    """The sample points of each panel, one panel a row. The ends are exact."""
    return np.array([left, right]).T @ (0.5 + np.multiply.outer((-0.5, 0.5), points))


def roughness(values: Floats) -> Floats:
    """The size of each panel's last coefficients, which estimates the interpolation error."""
    terms = np.abs(values @ _TO_LAST_TERMS)
    return terms[..., 0] + terms[..., 1]


def is_worth_cutting(rough: Floats, before: Floats, noise: Floats | float) -> np.ndarray:
    """False where roughness below `noise` fell little in the last cut: it is then rounding."""
    return (rough > noise) | (rough < before / 4)


def largest(values: Floats) -> Floats:
    """Each panel's largest value. NumPy is several times slower along a short last axis."""
    return values.T.copy().max(axis=0)


def pieces_of(counts: Ints) -> tuple[Ints, Floats, Floats]:
    """For panels cut into `counts` pieces: each piece's panel, and its ends as shares of that."""
    parent = np.arange(len(counts)).repeat(counts)
    place = np.arange(len(parent)) - (counts.cumsum() - counts)[parent]
    siblings = counts[parent]
    return parent, place / siblings, (place + 1) / siblings


def can_be_cut(left: Floats, right: Floats) -> np.ndarray:
    """False once a panel is as narrow as rounding allows, as it becomes at a discontinuity."""
    return right - left > 1e-14 * (1 + np.abs(left))
