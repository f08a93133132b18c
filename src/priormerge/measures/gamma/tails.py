"""Tails of the mean-one jumps G(σ, 1), whose density is f(x) = x^(−1−σ) e^(−x) / Γ(1−σ).

SciPy has no Γ(−σ, x), and its Γ(1−σ, x) is slow just where tails cross. Both come here from a
power series below x = 1 and from one fixed quadrature rule above. The functions of log x stay
exact where x underflows, which for σ near 1 is where half of the mass lies. They also accept a
slightly negative σ, so that they can be differenced around σ = 0.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.numerics.blocks import in_blocks
from priormerge.numerics.roots import Derivatives, rising_roots

_ORDERS = np.arange(1.0, 17.0)
_EXPONENTIAL_SERIES = (-1.0) ** _ORDERS / special.factorial(_ORDERS)

# A double-exponential rule for integrals of t^σ e^(−t) / (x + t) over t > 0.
_GRID = np.arange(-3.6, 3.9, 0.2)
_NODES = np.exp(_GRID - np.exp(-_GRID))
_WEIGHTS = 0.2 * _NODES * (1 + np.exp(-_GRID)) * np.exp(-_NODES)


def tail(sigma: float, x: ArrayLike) -> Floats:
    """T(x), the expected number of jumps above x ≥ 0."""

    def block(x: Floats) -> Floats:
        log_x = _finite_log(x)
        with np.errstate(over="ignore"):
            density = np.exp(-sigma * log_x - x - math.lgamma(1 - sigma))
        return np.where(x == 0, np.inf, density * mills_ratio(sigma, log_x))

    return in_blocks(block, x)


def integrated_tail(sigma: float, x: ArrayLike) -> Floats:
    """The integral of T from x ≥ 0 to infinity, which falls from 1 to 0."""
    return in_blocks(lambda x: np.where(x == 0, 1.0, tail_area(sigma, _finite_log(x))[0]), x)


def inverse_tail(sigma: float, u: ArrayLike) -> Floats:
    """The x with T(x) = u ≥ 0: the size of the jump that arrives at time u."""
    log_gamma = math.lgamma(1 - sigma)

    def block(u: Floats) -> Floats:
        log_u = _finite_log(u)

        def shortfall(log_x: Floats, rows: Ints) -> Derivatives:
            x, hazard = np.exp(log_x), 1 / mills_ratio(sigma, log_x)
            value = log_u[rows] + sigma * log_x + x + log_gamma + np.log(hazard)
            return value, hazard, hazard * (hazard - sigma - x)

        # T(x) tends to (x^(−σ)/Γ(1−σ) − 1)/σ at 0, and to x f(x) / (1 + σ + x) at infinity.
        small = _log_gamma_slope(-sigma) - (np.log1p(sigma * u) / sigma if sigma else u)
        level = np.maximum(-log_u - log_gamma, 1e-300)
        large = np.log(level / (1 + (1 + sigma) * np.log1p(level) / (1 + level)))
        limit = np.full(u.size, 750.0)
        log_x = rising_roots(shortfall, np.maximum(small, large), -limit, limit / 100, 1e-5)
        return np.where(u == 0, np.inf, np.exp(log_x) * (u < np.inf))

    return in_blocks(block, u)


def mills_ratio(sigma: float, log_x: Floats) -> Floats:
    """T(x) / (x f(x)), for a flat array."""
    x = np.exp(log_x)
    large = np.flatnonzero(log_x > 0)
    if not large.size:
        return np.exp(x) * _scaled_tail(sigma, log_x, x)
    ratio = np.empty(x.size)
    ratio[large] = _rule(sigma) @ (1 / (_NODES[:, None] + x[large]))
    if large.size < x.size:
        small = np.flatnonzero(~(log_x > 0))
        ratio[small] = mills_ratio(sigma, log_x[small])
    return ratio


def tail_area(sigma: float, log_x: Floats) -> tuple[Floats, Floats]:
    """The integral of T from x on, and its derivative in log x, for a flat array."""
    x = np.exp(log_x)
    mass_density = np.exp((1 - sigma) * log_x - x - math.lgamma(1 - sigma))
    slope = -mass_density * mills_ratio(sigma, log_x)
    area = np.empty(x.size)
    small, large = np.flatnonzero(~(log_x > 0)), np.flatnonzero(log_x > 0)
    if small.size:
        mass_above = _upper_gamma(1 - sigma, log_x[small], x[small]) / math.gamma(1 - sigma)
        area[small] = mass_above + slope[small]
    if large.size:
        sums = (_rule(sigma) * (_NODES - sigma)) @ (1 / (_NODES[:, None] + x[large]))
        area[large] = mass_density[large] / x[large] * sums
    return area, slope


def _finite_log(x: Floats) -> Floats:
    return np.log(np.clip(x, 5e-324, 1e300))


def _scaled_tail(sigma: float, log_x: Floats, x: Floats) -> Floats:
    """x^σ Γ(−σ, x) for x ≤ 1. The series cancels as σ → 1, and the recurrence as σ → 0."""
    if sigma > 0.5:
        return (np.exp(-x) - np.exp(sigma * log_x) * _upper_gamma(1 - sigma, log_x, x)) / sigma
    depth = _log_gamma_slope(-sigma) - log_x
    leading = np.expm1(-sigma * depth) / -sigma if abs(sigma) > 1e-100 else depth
    return leading - _series(-sigma, x)


def _upper_gamma(shape: float, log_x: Floats, x: Floats) -> Floats:
    """Γ(shape, x) for x ≤ 1 and a positive shape."""
    leading = -math.gamma(shape) * np.expm1(shape * (log_x - _log_gamma_slope(shape)))
    return leading - np.exp(shape * log_x) * _series(shape, x)


def _series(shape: float, x: Floats) -> Floats:
    """The sum over k ≥ 1 of (−x)^k / (k! (k + shape)), for x ≤ 1."""
    powers = np.empty((_ORDERS.size, x.size))
    np.maximum(x, 1e-18, out=powers[0])  # subnormal powers are slow, and add nothing
    for known in (1, 2, 4, 8):
        np.multiply(powers[:known], powers[known - 1], out=powers[known : 2 * known])
    return (_EXPONENTIAL_SERIES / (_ORDERS + shape)) @ powers


@lru_cache(maxsize=256)
def _log_gamma_slope(shape: float) -> float:
    """log Γ(1 + shape) / shape, without rounding 1 + shape."""
    if abs(shape) > 0.5:
        return math.lgamma(1 + shape) / shape
    orders = np.arange(2.0, 56.0)
    return -np.euler_gamma - float(special.zeta(orders) / orders @ (-shape) ** (orders - 1))


@lru_cache(maxsize=256)
def _rule(sigma: float) -> Floats:
    """Weights for means under Gamma(1 + σ): the Mills ratio is the mean of 1 / (x + t)."""
    return _WEIGHTS * _NODES**sigma / math.gamma(1 + sigma)
