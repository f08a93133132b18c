"""Tails of the mean-one jumps G(σ, 1), whose density is f(x) = x^(−1−σ) e^(−x) / Γ(1−σ).

SciPy has no Γ(−σ, x), and its Γ(1−σ, x) is slow just where tails cross. Both come here from a
power series below x = 1 and from one fixed quadrature rule above. The functions of log x stay
exact where x underflows, which for σ near 1 is where half of the mass lies. σ is one number, which
is quicker, or one for each x.

For σ = −γ < 0 the jumps are Gamma(γ) variables, and 1/γ of them are expected. The same series serve
a small γ, and SciPy's functions the others.
"""

import math
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats, Ints, in_blocks
from priormerge.numerics.roots import Derivatives, rising_roots

Discount = float | Floats
#: A function of σ and log x.
Profile = Callable[[Discount, Floats], Floats]

_LEAST_BY_SERIES = -0.1
_ORDERS = np.arange(1.0, 17.0)
_EXPONENTIAL_SERIES = (-1.0) ** _ORDERS / special.factorial(_ORDERS)

_ZETAS = special.zeta(np.arange(2.0, 56.0)) / np.arange(2.0, 56.0)
# A double-exponential rule for integrals of t^σ e^(−t) / (x + t) over t > 0.
_GRID = np.arange(-3.6, 3.9, 0.2)
_NODES = np.exp(_GRID - np.exp(-_GRID))
_WEIGHTS = 0.2 * _NODES * (1 + np.exp(-_GRID)) * np.exp(-_NODES)


def pick(sigma: Discount, rows: Any) -> Any:
    """The discounts of some rows; one discount serves them all."""
    return sigma[rows] if isinstance(sigma, np.ndarray) else sigma


def in_discounted_blocks(
    function: Callable[..., Floats], sigmas: tuple[Discount, ...], *arguments: ArrayLike
) -> Floats:
    """`in_blocks` of `function(*sigmas, *arguments)`, in which single discounts stay floats."""
    if any(isinstance(sigma, np.ndarray) for sigma in sigmas):
        return in_blocks(function, *sigmas, *arguments)
    return in_blocks(lambda *flat: function(*sigmas, *flat), *arguments)


def per_discount(function: Callable[[Any], Any]) -> Callable[[Discount], Any]:
    """Remember a function of one discount. For many, its results stand along the first axis."""
    remembered = lru_cache(maxsize=1024)(lambda sigma: function(np.array([sigma]))[0])

    @wraps(function)
    def of(sigma: Discount) -> Any:
        if not isinstance(sigma, np.ndarray):
            return remembered(sigma)
        distinct, places = np.unique(sigma, return_inverse=True)
        return function(distinct)[places]

    return of


def total_jumps(sigma: float) -> float:
    """T(0), the expected number of jumps."""
    return -1 / sigma if sigma < 0 else math.inf


def log_spread(sigma: Discount) -> Floats:
    """About the width in log x over which the tail falls."""
    return 1 / np.sqrt(1 - np.minimum(sigma, 0))


def tail(sigma: float, x: ArrayLike) -> Floats:
    """T(x), the expected number of jumps above x ≥ 0."""
    if sigma < _LEAST_BY_SERIES:
        return special.gammaincc(-sigma, x) / -sigma

    def block(x: Floats) -> Floats:
        log_x = _finite_log(x)
        with np.errstate(over="ignore"):
            density = np.exp(-sigma * log_x - x - math.lgamma(1 - sigma))
        return np.where(x == 0, total_jumps(sigma), density * mills_ratio(sigma, log_x))

    return in_blocks(block, x)


def integrated_tail(sigma: Discount, x: ArrayLike) -> Floats:
    """The integral of T from x ≥ 0 to infinity, which falls from 1 to 0."""

    def block(sigma: Discount, x: Floats) -> Floats:
        return np.where(x == 0, 1.0, tail_area(sigma, _finite_log(x))[0])

    return in_discounted_blocks(block, (sigma,), x)


def inverse_tail(sigma: float, u: ArrayLike) -> Floats:
    """The x with T(x) = u ≥ 0: the size of the jump that arrives at time u; 0 if none does."""
    if sigma < _LEAST_BY_SERIES:
        return special.gammainccinv(-sigma, np.minimum(np.multiply(u, -sigma), 1))
    log_gamma = math.lgamma(1 - sigma)

    def block(u: Floats) -> Floats:
        is_left = u < total_jumps(sigma)
        u = np.where(is_left, u, 1.0)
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
        return np.where(u == 0, np.inf, np.exp(log_x) * is_left)

    return in_blocks(block, u)


def log_mills_ratio(sigma: Discount, log_x: Floats) -> Floats:
    """The logarithm of `mills_ratio`, for any σ."""

    def of_gamma_law(gamma: Discount, log_x: Floats) -> Floats:
        x = np.exp(log_x)
        share = special.gammaincc(gamma, x)
        exact = _finite_log(share) + special.gammaln(gamma) - gamma * log_x + x
        return np.where(share > 1e-280, exact, -_finite_log(x + 1 - gamma))

    return _by_discount(lambda *each: np.log(mills_ratio(*each)), of_gamma_law, sigma, log_x)


def mills_ratio(sigma: Discount, log_x: Floats) -> Floats:
    """T(x) / (x f(x)), for a flat array and a σ that the series serve."""
    x = np.exp(log_x)
    large = np.flatnonzero(log_x > 0)
    if not large.size:
        return np.exp(x) * _scaled_tail(sigma, log_x, x)
    ratio = np.empty(x.size)
    ratio[large] = _weighted(_rule(pick(sigma, large)), 1 / (_NODES[:, None] + x[large]))
    if large.size < x.size:
        small = np.flatnonzero(~(log_x > 0))
        ratio[small] = mills_ratio(pick(sigma, small), log_x[small])
    return ratio


def tail_area(sigma: Discount, log_x: Floats) -> Floats:
    """Two rows: the integral of T from x on, and its derivative in log x, for a flat array."""

    def of_gamma_law(gamma: Discount, log_x: Floats) -> Floats:
        x = np.exp(log_x)
        slope = -x / gamma * special.gammaincc(gamma, x)
        return np.array([special.gammaincc(gamma + 1, x) + slope, slope])

    return _by_discount(_area_by_series, of_gamma_law, sigma, log_x)


def _by_discount(by_series: Profile, by_gamma: Profile, sigma: Discount, log_x: Floats) -> Floats:
    """`by_series(σ, log x)` where that serves, and elsewhere `by_gamma(−σ, log x)`."""
    is_low = np.asarray(sigma < _LEAST_BY_SERIES)
    if not is_low.any():
        return by_series(sigma, log_x)
    values = by_gamma(-np.minimum(sigma, _LEAST_BY_SERIES), log_x)
    if not is_low.all():
        values[..., ~is_low] = by_series(pick(sigma, ~is_low), log_x[~is_low])
    return values


def _area_by_series(sigma: Discount, log_x: Floats) -> Floats:
    x = np.exp(log_x)
    mass_density = np.exp((1 - sigma) * log_x - x - special.gammaln(1 - sigma))
    slope = -mass_density * mills_ratio(sigma, log_x)
    area = np.empty(x.size)
    small, large = np.flatnonzero(~(log_x > 0)), np.flatnonzero(log_x > 0)
    if small.size:
        shape = 1 - pick(sigma, small)
        area[small] = _upper_gamma(shape, log_x[small], x[small]) / special.gamma(shape)
        area[small] += slope[small]
    if large.size:
        own = pick(sigma, large)
        weights = _rule(own) * -np.subtract.outer(own, _NODES)
        sums = _weighted(weights, 1 / (_NODES[:, None] + x[large]))
        area[large] = mass_density[large] / x[large] * sums
    return np.array([area, slope])


def _finite_log(x: Floats) -> Floats:
    return np.log(np.clip(x, 5e-324, 1e300))


def _weighted(weights: Floats, terms: Floats) -> Floats:
    """The sum of each column of `terms`, under one set of weights or a set for each."""
    return weights @ terms if weights.ndim == 1 else np.einsum("ij,ji->i", weights, terms)


def _scaled_tail(sigma: Discount, log_x: Floats, x: Floats) -> Floats:
    """x^σ Γ(−σ, x) for x ≤ 1. The series cancels as σ → 1, and the recurrence as σ → 0."""
    is_high = np.asarray(sigma > 0.5)
    if is_high.all():
        return (np.exp(-x) - np.exp(sigma * log_x) * _upper_gamma(1 - sigma, log_x, x)) / sigma
    if not is_high.any():
        depth = _log_gamma_slope(-sigma) - log_x
        return depth * special.exprel(-sigma * depth) - _series(-sigma, x)
    values = np.empty(x.size)
    for rows in (is_high, ~is_high):
        values[rows] = _scaled_tail(pick(sigma, rows), log_x[rows], x[rows])
    return values


def _upper_gamma(shape: Discount, log_x: Floats, x: Floats) -> Floats:
    """Γ(shape, x) for x ≤ 1 and a positive shape."""
    leading = -special.gamma(shape) * np.expm1(shape * (log_x - _log_gamma_slope(shape)))
    return leading - np.exp(shape * log_x) * _series(shape, x)


def _series(shape: Discount, x: Floats) -> Floats:
    """The sum over k ≥ 1 of (−x)^k / (k! (k + shape)), for x ≤ 1."""
    powers = np.empty((_ORDERS.size, x.size))
    np.maximum(x, 1e-18, out=powers[0])  # subnormal powers are slow, and add nothing
    for known in (1, 2, 4, 8):
        np.multiply(powers[:known], powers[known - 1], out=powers[known : 2 * known])
    return _weighted(_EXPONENTIAL_SERIES / np.add.outer(shape, _ORDERS), powers)


@per_discount
def _log_gamma_slope(shape: Floats) -> Floats:
    """log Γ(1 + shape) / shape, without rounding 1 + shape."""
    is_far = np.abs(shape) > 0.5
    series = -np.euler_gamma + shape * (np.vander(-shape, len(_ZETAS), increasing=True) @ _ZETAS)
    return np.where(is_far, special.gammaln(1 + shape) / np.where(is_far, shape, 1), series)


@per_discount
def _rule(sigma: Floats) -> Floats:
    """Weights for means under Gamma(1 + σ): the Mills ratio is the mean of 1 / (x + t)."""
    return _WEIGHTS * _NODES ** sigma[:, None] / special.gamma(1 + sigma)[:, None]
