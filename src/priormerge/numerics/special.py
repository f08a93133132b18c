"""Differences of special functions, computed without forming the two nearly equal terms."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from priormerge.arrays import Floats

Real = float | Floats

_ASYMPTOTIC_FROM = 15.0
_ORDERS = np.arange(2, 13, 2)
_BERNOULLI = special.bernoulli(12)[_ORDERS]
_STIRLING_SERIES = (_BERNOULLI / (_ORDERS * (_ORDERS - 1))).tolist()
_DIGAMMA_SERIES = (_BERNOULLI / _ORDERS).tolist()
_LOG_SERIES = (1 / np.arange(2, 10)).tolist()
_EXP_SERIES = (1 / special.factorial(np.arange(2, 8))).tolist()


def log_logistic(x: Floats) -> Floats:
    """log(1 / (1 + e^-x)). On large arrays it takes a third of the time of SciPy's `log_expit`."""
    return np.minimum(x, 0) - np.log1p(np.exp(np.maximum(-np.abs(x), -700)))


def softplus_step(start: Real, step: Real) -> Floats:
    """softplus(start + step) - softplus(start), where softplus(y) = log(1 + e^y)."""
    near = np.log1p(special.expit(start) * np.expm1(np.clip(step, -1, 1)))
    far = np.logaddexp(special.log_expit(-start), special.log_expit(start) + step)
    return np.where(np.abs(step) < 1, near, far)


def log1p_shortfall(x: Real) -> Floats:
    """1 - log1p(x)/x, which is about x/2 for small x."""
    return _either(x, 0.01, lambda x: x * _series(-x, _LOG_SERIES), lambda x: 1 - np.log1p(x) / x)


def expm1_excess(x: Floats) -> Floats:
    """e^x - 1 - x."""
    small = np.clip(x, -0.01, 0.01)
    series = small**2 * _series(small, _EXP_SERIES)
    return np.where(np.abs(x) < 0.01, series, np.expm1(np.minimum(x, 300)) - x)


def stirling_remainder(x: Real) -> Floats:
    """log Γ(x) - (x - ½) log x + x - ½ log 2π."""
    return _either(
        x,
        _ASYMPTOTIC_FROM,
        lambda x: special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2,
        lambda x: _series(1 / x / x, _STIRLING_SERIES) / x,
    )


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
    return _either(
        x,
        _ASYMPTOTIC_FROM,
        lambda x: np.log(x) - 0.5 / x - special.digamma(x),
        lambda x: _series(1 / x / x, _DIGAMMA_SERIES) / x / x,
    )


def _either(x: Real, cut: float, below: Callable[[Any], Any], above: Callable[[Any], Any]) -> Any:
    """One formula on each side of the cut. Root finders ask for single numbers, many times."""
    if isinstance(x, float):
        return below(x) if x < cut else above(x)
    return np.where(x < cut, below(np.minimum(x, cut)), above(np.maximum(x, cut)))


def _series(x: Real, coefficients: Sequence[float]) -> Real:
    """A power series, without the overhead of NumPy's polyval."""
    total: Real = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def total_seen_shape(n: Any, k: Any, sigma: Any) -> Any:
    """n - kσ, of numbers or arrays, summed so as to keep its digits when k = n and σ nears 1."""
    return n - k + k * (1 - sigma)


def nonzero(x: Real) -> Floats:
    """x, but 1e-100 in place of 0, so that a ratio such as expm1(xy)/x takes its limit."""
    return np.where(x == 0, 1e-100, x)
