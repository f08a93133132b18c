"""A continuous distribution function as cubic pieces, so that SciPy is asked only once."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.measures.univariate import Univariate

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
            starts, coefficients, errors = _fit_pieces(centred, knots)
            tail_mass = float(centred.cdf(knots[0]) + centred.sf(knots[-1]))
        if not np.isfinite(errors).all():
            raise InputError(f"The distribution function of the base {distribution} gives NaN.")
        order = np.argsort(starts)
        return cls(
            location=float(distribution.location),
            knots=np.append(starts[order], knots[-1]),
            coefficients=coefficients[order],
            piece_errors=errors[order],
            tail_mass=abs(tail_mass),
            width=float(centred.ppf(0.75) - centred.ppf(0.25)),
        )

    def error(self, scale: float, origin: float) -> float:
        """The BL distance from the true law, once the knots are measured from `origin`."""
        pieces = self.piece_errors @ np.minimum(np.diff(self.knots) / scale, 4.0)
        tails = 2 * self.tail_mass * min(1.0, 100 * (self.knots[-1] - self.knots[0]) / scale)
        rounding = np.spacing(abs(self.location - origin)) / max(scale, self.width)
        return float(pieces + tails + min(2.0, rounding))


def _fit_pieces(distribution: Univariate, knots: Floats) -> tuple[Floats, Floats, Floats]:
    """Halve the pieces until a cubic fits each; their starts, coefficients and errors."""
    starts, ends = knots[:-1], knots[1:]
    finished = []
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        values = distribution.cdf(starts[:, None] + (ends - starts)[:, None] * _PROBES)
        coefficients = values[:, ::2] @ _FIT
        errors = np.abs(coefficients @ _EVALUATE - values).max(axis=1)
        rough = errors > _TOLERANCE
        middles = (starts + ends) / 2
        split = rough & (starts < middles) & (middles < ends)
        split &= rounds_left > 0 and len(starts) < _MOST_PIECES
        # A cubic that does not fit may not even increase; a chord does.
        coefficients[rough] = 0.0
        coefficients[rough, 0] = values[rough, 0]
        coefficients[rough, 1] = values[rough, -1] - values[rough, 0]
        errors = np.abs(coefficients @ _EVALUATE - values).max(axis=1)
        finished.append((starts[~split], coefficients[~split], errors[~split]))
        if not split.any():
            break
        starts, ends = (
            np.concatenate([starts[split], middles[split]]),
            np.concatenate([middles[split], ends[split]]),
        )
    starts, coefficients, errors = (np.concatenate(part) for part in zip(*finished, strict=True))
    return starts, coefficients, errors
