"""Differences of special functions, computed without forming the two nearly equal terms."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from priormerge.arrays import Floats

Real = float | Floats

_ASYMPTOTIC_FROM = 15.0
_ORDERS = np.arange(2, 13, 2)
_BERNOULLI = special.bernoulli(12)[_ORDERS]


def softplus_step(start: Real, step: Real) -> Floats:
    """softplus(start + step) - softplus(start), where softplus(y) = log(1 + e^y)."""
    near = np.log1p(special.expit(start) * np.expm1(np.clip(step, -1, 1)))
    far = np.logaddexp(special.log_expit(-start), special.log_expit(start) + step)
    return np.where(np.abs(step) < 1, near, far)


def log1p_shortfall(x: Real) -> Floats:
    """1 - log1p(x)/x, which is about x/2 for small x."""
    small, large = np.minimum(x, 0.01), np.maximum(x, 0.01)
    series = small * polyval(-small, 1 / np.arange(2, 10))
    return np.where(x < 0.01, series, 1 - np.log1p(large) / large)


def expm1_excess(x: Floats) -> Floats:
    """e^x - 1 - x."""
    small = np.clip(x, -0.01, 0.01)
    series = small**2 * polyval(small, 1 / special.factorial(np.arange(2, 8)))
    return np.where(np.abs(x) < 0.01, series, np.expm1(np.minimum(x, 300)) - x)


def stirling_remainder(x: Real) -> Floats:
    """log Γ(x) - (x - ½) log x + x - ½ log 2π."""
    small, inverse = np.minimum(x, _ASYMPTOTIC_FROM), 1 / np.maximum(x, _ASYMPTOTIC_FROM)
    direct = special.gammaln(small) - (small - 0.5) * np.log(small) + small - np.log(2 * np.pi) / 2
    series = inverse * polyval(inverse**2, _BERNOULLI / (_ORDERS * (_ORDERS - 1)))
    return np.where(x < _ASYMPTOTIC_FROM, direct, series)


def log_rising(x: Real, count: Real) -> Floats:
    """log Γ(x + count) - log Γ(x)."""
    leading = (x - 0.5) * np.log1p(count / x) + count * (np.log(x + count) - 1)
    return leading + stirling_remainder(x + count) - stirling_remainder(x)


def harmonic(x: Real, count: Real) -> Floats:
    """The sum of 1/(x + i) over 0 <= i < count."""
    return np.log1p(count / x) + _harmonic_excess(x, count)


def harmonic_complement(x: Real, count: Real) -> Floats:
    """The sum of i/(x + i) over 0 <= i < count."""
    return count * log1p_shortfall(count / x) - x * _harmonic_excess(x, count)


def _harmonic_excess(x: Real, count: Real) -> Floats:
    """By how much the harmonic sum exceeds its integral."""
    return count / (x + count) / (2 * x) + _digamma_remainder(x) - _digamma_remainder(x + count)


def _digamma_remainder(x: Real) -> Floats:
    """log x - 1/(2x) - ψ(x)."""
    small, square = np.minimum(x, _ASYMPTOTIC_FROM), np.maximum(x, _ASYMPTOTIC_FROM) ** -2.0
    direct = np.log(small) - 0.5 / small - special.digamma(small)
    return np.where(x < _ASYMPTOTIC_FROM, direct, square * polyval(square, _BERNOULLI / _ORDERS))
