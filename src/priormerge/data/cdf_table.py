"""A continuous distribution function as cubic pieces, so that SciPy is asked only once."""

import warnings
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import Floats, Ints
from priormerge.data.univariate import Univariate
from priormerge.errors import InputError
from priormerge.numerics.chebyshev import Mesh, refine

_TOLERANCE = 1e-10
_MOST_ROUNDS = 48
_MOST_PIECES = 20_000
_PROBES = np.linspace(0.0, 1.0, 7)
# The even probes fix a cubic, and the odd ones check it.
_FIT = np.linalg.inv(np.vander(_PROBES[::2], increasing=True)).T
_EVALUATE = np.vander(_PROBES, 4, increasing=True).T


@dataclass(frozen=True, eq=False)
class CdfTable:
    """F(location + x), a cubic between neighbouring knots, in the share of the way between them.

    The little mass beyond the end knots is put on them.
    """

    location: float
    knots: Floats
    coefficients: Floats
    piece_errors: Floats
    tail_mass: float
    width: float

    @classmethod
    def of(cls, distribution: Univariate) -> "CdfTable":
        centred = distribution.centred()
        # Far quantiles may overflow or fail. The mass that this leaves out is measured below.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            tails = ndtr(np.linspace(-8.0, 0.0, 33))
            knots = np.concatenate([centred.ppf(tails), centred.isf(tails[:-1])])
            knots = np.unique(knots[np.abs(knots) < 1e300])
            if len(knots) < 2:
                raise InputError(f"The base {distribution} is too narrow for 64-bit numbers.")
            pieces = _fit_pieces(centred, knots)
            tail_mass = float(centred.cdf(knots[0]) + centred.sf(knots[-1]))
        if not np.isfinite(pieces.errors).all():
            raise InputError(f"The distribution function of the base {distribution} gives NaN.")
        coefficients = _coefficients(pieces)
        return cls(
            location=float(distribution.location),
            knots=np.append(pieces.left, knots[-1]),
            coefficients=coefficients,
            piece_errors=_misfit(coefficients, pieces.values),
            tail_mass=abs(tail_mass),
            width=float(centred.ppf(0.75) - centred.ppf(0.25)),
        )

    def error(self, scale: float, origin: float) -> float:
        """The BL distance from the true law, once the knots are measured from `origin`."""
        pieces = self.piece_errors @ np.minimum(np.diff(self.knots) / scale, 4.0)
        tails = 2 * self.tail_mass * min(1.0, 100 * (self.knots[-1] - self.knots[0]) / scale)
        rounding = np.spacing(abs(self.location - origin)) / max(scale, self.width)
        return float(pieces + tails + min(2.0, rounding))


def _fit_pieces(distribution: Univariate, knots: Floats) -> Mesh:
    """Halve the pieces until a cubic fits each."""
    rounds = count(1)

    def judge(mesh: Mesh) -> tuple[Ints, Floats]:
        errors = _misfit(mesh.values[:, ::2] @ _FIT, mesh.values)
        middles = (mesh.left + mesh.right) / 2
        cut = (errors > _TOLERANCE) & (mesh.left < middles) & (middles < mesh.right)
        return 1 + cut * (next(rounds) < _MOST_ROUNDS and len(cut) < _MOST_PIECES), errors

    def sample(_: Ints, points: Floats) -> Floats:
        return distribution.cdf(points)

    rows = np.zeros(len(knots) - 1, dtype=np.int64)
    return refine(sample, judge, rows, knots[:-1], knots[1:], points=2 * _PROBES - 1)


def _coefficients(pieces: Mesh) -> Floats:
    """The cubics. One that does not fit may not even increase, so a chord takes its place."""
    first, last = pieces.values[:, [0, -1]].T
    chords = np.column_stack([first, last - first, np.zeros((len(first), 2))])
    return np.where(pieces.errors[:, None] > _TOLERANCE, chords, pieces.values[:, ::2] @ _FIT)


def _misfit(coefficients: Floats, values: Floats) -> Floats:
    return np.abs(coefficients @ _EVALUATE - values).max(axis=1)
