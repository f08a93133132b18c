"""Polynomial interpolation on panels, each sampled at the same Chebyshev points."""

import numpy as np
from numpy.polynomial import chebyshev

from priormerge.arrays import Floats, Ints

# They include the ends, so no cliff hides between panels.
POINTS = chebyshev.chebpts2(17)
# Each matrix maps the values at POINTS, in the last axis, to Chebyshev coefficients.
TO_SERIES = np.linalg.inv(chebyshev.chebvander(POINTS, len(POINTS) - 1)).T
TO_INTEGRAL_ABOVE = -chebyshev.chebint(TO_SERIES, lbnd=1, axis=1)
WEIGHTS = chebyshev.chebval(-1.0, TO_INTEGRAL_ABOVE.T)


def nodes(left: Floats, right: Floats) -> Floats:
    """The sample points of each panel, one panel a row."""
    return (left + right)[:, None] / 2 + (right - left)[:, None] / 2 * POINTS


def roughness(values: Floats) -> Floats:
    """The size of each panel's last coefficients, which estimates the interpolation error."""
    return np.abs(values @ TO_SERIES[:, -2]) + np.abs(values @ TO_SERIES[:, -1])


def halves(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """All the left halves of the panels, then all the right halves."""
    middle = (left + right) / 2
    return np.concatenate([left, middle]), np.concatenate([middle, right])


def pieces_of(counts: Ints) -> tuple[Ints, Ints]:
    """For panels cut into `counts` pieces: each piece's panel, and its place in that panel."""
    parent = np.repeat(np.arange(len(counts)), counts)
    return parent, np.arange(len(parent)) - (np.cumsum(counts) - counts)[parent]


def can_be_halved(left: Floats, right: Floats) -> np.ndarray:
    """False once a panel is as narrow as rounding allows, as it becomes at a discontinuity."""
    return right - left > 1e-14 * (1 + np.abs(left))
