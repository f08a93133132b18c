"""A user's Lévy density: evaluated, searched for narrow features, and continued past its range."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import expit, logit

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.numerics import chebyshev
from priormerge.numerics.special import log_logistic

_PROBES, _PROBES_ONE_BY_ONE = 128, 32  # in each stretch of positions
_STRETCHES = 16  # in each unit of position at ordinary sizes and near the bulk; elsewhere 1
_LEAST_MISFIT = 1e-6
_MOST_FEATURES = 100
_UNDERFLOW = 1e-297  # below this a factor may be denormal, and make the density a staircase
_LADDER = np.outer([-1, 1], 4.0 ** -np.arange(2, 21)).ravel()


@dataclass(frozen=True)
class Formula:
    """A user's density, evaluated on arrays. Arithmetic that fails gives NaN."""

    function: Callable[[Any], Any]
    largest: float
    breakpoints: tuple[float, ...] = ()

    def __call__(self, sizes: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self._takes_arrays:
                values = np.asarray(self.function(sizes.ravel().copy()))
            else:
                values = np.array([self._at(size) for size in sizes.ravel().tolist()])
        if values.dtype.kind not in "biufc" or values.shape != (sizes.size,):
            raise InputError("a Lévy density must return one number for each jump size")
        return np.where(values.imag == 0, values.real, np.nan).astype(float).reshape(sizes.shape)

    def sizes(self, positions: Floats) -> Floats:
        return np.exp(positions) if self.largest == math.inf else self.largest * expit(positions)

    def log_weight(self, positions: Floats) -> Floats:
        """NaN where the density is negative or NaN."""
        log_slope = positions
        if self.largest < math.inf:
            log_slope = math.log(self.largest) + 2 * log_logistic(positions) - positions
        values = self(self.sizes(positions))
        values[np.abs(values) < _UNDERFLOW] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(values) + log_slope

    def features(self, cuts: Floats, bulk: float) -> tuple[Floats, Floats]:
        """The positions of breakpoints and narrow features, and the cuts that lay them open.

        A feature is a place between the unit-spaced `cuts` where dense probes leave a smooth curve.
        """
        is_near = (np.abs(cuts[:-1]) < 12.5) | (np.abs(cuts[:-1] - bulk) < 6)
        parent, start, end = chebyshev.pieces_of(np.where(is_near, _STRETCHES, 1))
        points, basis = _polynomials(_PROBES if self._takes_arrays else _PROBES_ONE_BY_ONE)
        probes = chebyshev.nodes(cuts[parent] + start, cuts[parent] + end, points)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.fmin(np.fmax(np.log(self(self.sizes(probes))), -700), 700)
        misfits = np.abs(logs - logs @ basis @ basis.T)
        worst = misfits.max(axis=1) * (np.abs(logs).min(axis=1) < 600)  # ignore underflow
        found = np.argsort(-worst)[: min(np.count_nonzero(worst > _LEAST_MISFIT), _MOST_FEATURES)]
        given = np.array([size for size in self.breakpoints if size < self.largest])
        given = np.log(given) if self.largest == math.inf else logit(given / self.largest)
        features = np.append(probes[found, misfits[found].argmax(axis=1)], given)
        # Other features may share a stretch with the strongest, so all of it is cut finely.
        around = probes[found, :: len(points) // 16], features[:, None] + _LADDER, features
        return features, np.concatenate([part.ravel() for part in around])

    def refuse(self, positions: Floats) -> None:
        """Name the fault at the first of these positions, if there are any."""
        if positions.size:
            size = self.sizes(positions[:1])
            value = self(size)[0]
            fault = "negative" if value < 0 else "infinite" if value == np.inf else "NaN"
            raise InputError(
                f"the Lévy density is {fault} at s = {size[0]:.3g}; "
                "if the jumps are bounded, say so with largest=; if a factor overflows, rescale it"
            )

    @cached_property
    def _takes_arrays(self) -> bool:
        try:
            return np.shape(self.function(self.sizes(np.array([-1.1, -0.9])))) == (2,)
        except (TypeError, ValueError):
            return False

    def _at(self, size: float) -> complex:
        try:
            return complex(self.function(size))
        except (ArithmeticError, ValueError):
            return math.nan
        except TypeError as error:
            raise InputError(f"a Lévy density must map one size to one number: {error}") from error


@dataclass(frozen=True)
class Asymptote:
    """A power times exp(-b·s^growth): value + slope·x + bend·expm1(growth·x) at x = t - position.

    `is_exact` says that the log weight it was fitted to has this form, to rounding.
    """

    position: float
    value: float
    slope: float
    bend: float
    growth: float
    is_exact: bool

    @classmethod
    def fit(cls, positions: Floats, log_weights: Floats, growth: float) -> "Asymptote":
        """Fit the even stretch that ends at positions[-1], where the asymptote takes over.

        `growth` is kept unless another fits exactly, as β does for a factor exp(-s^β).
        """
        if not np.isfinite(log_weights).all():
            return cls(float(positions[-1]), -np.inf, 0.0, 0.0, growth, True)
        usual, step = cls._with_growth(positions, log_weights, growth), len(positions) // 4
        # Second differences remove the power, and leave a geometric sequence.
        *_, inner, outer = np.diff(log_weights[::step], 2)
        if usual.is_exact or inner * outer <= 0:
            return usual
        own = math.log(outer / inner) / float(positions[step] - positions[0])
        other = cls._with_growth(positions, log_weights, own)
        return other if other.is_exact and own * growth > 0 else usual

    @classmethod
    def _with_growth(cls, positions: Floats, log_weights: Floats, growth: float) -> "Asymptote":
        end, value = float(positions[-1]), float(log_weights[-1])
        x, rise = positions - end, log_weights - value
        terms = np.column_stack([x, np.expm1(growth * x)])
        slope, bend = np.linalg.lstsq(terms, rise)[0]
        if growth * x[0] < 0 and bend > -1e-9:
            # This term grows outwards, so rounding in it would swamp a pure power.
            slope, bend = x @ rise / (x @ x), 0.0
        is_exact = bool(np.abs(terms @ [slope, bend] - rise).max() < 1e-8)
        return cls(end, value, float(slope), float(bend), growth, is_exact)

    def __call__(self, positions: Floats) -> Floats:
        x = positions - self.position
        return self.value + self.slope * x + self.bend * np.expm1(np.minimum(self.growth * x, 600))


@cache
def _polynomials(count: int) -> tuple[Floats, Floats]:
    """Evenly spaced points in [-1, 1], and an orthonormal basis of smooth functions on them."""
    points = np.linspace(-1, 1, count)
    return points, np.linalg.qr(chebvander(points, 8))[0]
