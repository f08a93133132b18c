"""The Wasserstein distance W₁ between Gamma(a, rate 1) and Gamma(a + d, rate e^λ).

The log ratio of the densities is a constant plus d log x − (e^λ − 1) x. It is monotone unless d
and λ have one sign, and then the laws are ordered and W₁ is the difference of the means.
Otherwise it has two zeros, and the distribution functions cross exactly once, between them.

Large shapes are compared through their quantiles. At normal score z that of Gamma(a) is
a + Σ a^((1−j)/2) v_j(z), with polynomials v_j (Cornish and Fisher). Two quantile functions then
differ by a polynomial whose coefficients can be formed without cancellation, and whose integral
against the normal density is a closed form.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats, Ints, in_blocks
from priormerge.numerics.roots import Derivatives, rising_roots
from priormerge.numerics.special import stirling_remainder

_CLOSE = 5e-5  # laws closer than this, relatively, lose more by subtraction than by rescaling

_LARGE_SHAPE = 12.0
_TERMS = 14
_FARTHEST_SCORE = 7.0


def gamma_w1(shape: ArrayLike, shape_difference: ArrayLike, log_rate_ratio: ArrayLike) -> Floats:
    """W₁ between Gamma(a, rate 1) and Gamma(a + d, rate e^λ), to about 1e-9 of itself."""
    a, d, log_rate = (np.asarray(x, dtype=float) for x in (shape, shape_difference, log_rate_ratio))
    distance = np.asarray(np.abs(_mean_gap(a, d, log_rate)))
    smaller = a + np.minimum(d, 0)
    where = np.flatnonzero(_cross_in_bulk(smaller, d, log_rate))
    if where.size:
        chosen = (np.broadcast_to(x, distance.shape).flat[where] for x in (smaller, d, log_rate))
        distance.flat[where] = np.maximum(distance.flat[where], in_blocks(_crossing_w1, *chosen))
    return distance


def gamma_difference_sd(shape: Floats, shape_difference: Floats, log_rate_ratio: Floats) -> Floats:
    """An upper bound on the standard deviation of their difference, when paired by quantiles.

    A change of rate scales the quantile. Its derivative in the shape a has a variance of at most
    (2 − π²/6)/a, as its expansion in Laguerre polynomials shows.
    """
    root, other_root = np.sqrt(shape), np.sqrt(shape + shape_difference)
    reshaped = 2 * np.sqrt(2 - np.pi**2 / 6) * np.abs(shape_difference) / (root + other_root)
    rescaled, shrink = np.abs(np.expm1(-log_rate_ratio)), np.exp(-log_rate_ratio)
    return np.minimum(rescaled * root + reshaped * shrink, rescaled * other_root + reshaped)


def _mean_gap(shape: Floats, difference: Floats, log_rate: Floats) -> Floats:
    """(a + d) e^(−λ) − a, from parts that are no larger than they must be."""
    loss = np.minimum(difference, 0)
    gap = (shape + loss) * np.expm1(-log_rate)
    gap += (difference - loss) * np.exp(-log_rate)
    gap += loss
    return gap


def _cross_in_bulk(smaller: Floats, difference: Floats, log_rate: Floats) -> np.ndarray:
    """False where the laws do not cross, or only so far out that W₁ is not affected."""
    # The laws cross where the log ratio of their quantiles at rate 1 equals λ. Between the
    # quantiles that matter, it stays within the factor `reach` of the log ratio of the shapes.
    log_shape_ratio = np.copysign(np.log1p(np.abs(difference) / smaller), difference)
    spread = 1 / np.sqrt(1 + smaller)
    reach = 1 + spread * (3.5 + 30 * spread)
    return (log_rate > log_shape_ratio / reach) != (log_rate > log_shape_ratio * reach)


def _crossing_w1(smaller: Floats, difference: Floats, log_rate: Floats) -> Floats:
    """W₁ between laws that cross, found with the smaller shape first and at rate 1."""
    unit = np.exp(np.maximum(-log_rate, 0))
    difference, log_rate = np.abs(difference), np.abs(log_rate)
    distance = np.empty(smaller.size)
    small, large = np.flatnonzero(smaller < _LARGE_SHAPE), np.flatnonzero(smaller >= _LARGE_SHAPE)
    if small.size:
        distance[small] = _stretched_w1(smaller[small], difference[small], log_rate[small])
    if large.size:
        pairs = smaller[large], difference[large], log_rate[large]
        distance[large] = _large_shape_w1(*pairs, _mean_gap(*pairs))
    return distance * unit


def _stretched_w1(shape: Floats, difference: Floats, log_rate: Floats) -> Floats:
    """Move close laws apart about their midpoint, where W₁ is linear up to a cubic term."""
    stretch = np.maximum(_CLOSE / np.maximum(log_rate, difference / shape), 1)
    distance = _small_shape_w1(
        shape - (stretch - 1) * difference / 2, stretch * difference, stretch * log_rate
    )
    return distance * np.exp((stretch - 1) * log_rate / 2) / stretch


def _small_shape_w1(shape: Floats, difference: Floats, log_rate: Floats) -> Floats:
    """W₁ from the crossing, searched for in the score log(x / mean) / spread of the second law."""
    other_shape = shape + difference
    log_shape_ratio = np.log1p(difference / shape)
    spread = 1 / np.sqrt(1 + other_shape)
    shapes = np.array([shape, other_shape])
    offsets = np.array([log_shape_ratio - log_rate, np.zeros(shape.size)])
    log_peaks = np.log(shapes / (2 * np.pi)) / 2 - stirling_remainder(shapes)  # of a^a e^−a / Γ(a)

    def logit_gap(score: Floats, rows: Ints) -> Derivatives:
        a, width = shapes[:, rows], spread[rows]
        x, below, above, density = _law(a, offsets[:, rows] + width * score, log_peaks[:, rows])
        below, above = np.maximum(below, 1e-307), np.maximum(above, 1e-307)
        logit = np.log(below / above)
        slope = width * density / (below * above)
        curvature = slope * (width * (a - x) - slope * (above - below))
        return logit[1] - logit[0], slope[1] - slope[0], curvature[1] - curvature[0]

    # For close laws, v = log(x / (a + 0.38)) nearly solves v / (e^v − 1) = λ / log_shape_ratio.
    ratio = log_rate / log_shape_ratio
    start = (1 - ratio - np.log(ratio)) / special.exprel(log_shape_ratio / 2)
    start += np.log1p(0.38 / other_shape)
    lowest = -8 - 30 * spread
    highest = np.log1p((8 * np.sqrt(other_shape) + 32) / other_shape) / spread
    score = rising_roots(logit_gap, start / spread, lowest, highest, 2e-2)

    x, _, above, density = _law(shapes, offsets + spread * score, log_peaks)
    stop_loss = (shapes - x) * above + density  # E (X − x)₊ at rate 1
    beyond = stop_loss[0] - stop_loss[1] * np.exp(-log_rate)
    return _mean_gap(shape, difference, log_rate) + 2 * beyond


def _law(shape: Floats, log_x: Floats, log_peak: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """At x = shape·e^log_x and rate 1: x, the two tails, and the density of log x."""
    x = shape * np.exp(log_x)
    # SciPy takes microseconds over an upper tail below 1.1, so only tiny ones are asked of it.
    is_upper = (x > np.maximum(shape, 1.1)) | (shape < 0.05)
    upper, lower = np.nonzero(is_upper), np.nonzero(~is_upper)
    side = np.empty(x.shape)
    side[upper] = special.gammaincc(shape[upper], x[upper])
    side[lower] = special.gammainc(shape[lower], x[lower])
    rest = 1 - side
    density = np.exp(log_peak - shape * (np.expm1(log_x) - log_x))
    return x, np.where(is_upper, rest, side), np.where(is_upper, side, rest), density


def _large_shape_w1(
    shape: Floats, difference: Floats, log_rate: Floats, mean_gap: Floats
) -> Floats:
    """W₁ between Gamma(a, 1) and Gamma(a + d, e^λ), with d, λ > 0.

    `mean_gap` is the second mean less the first.
    """
    exponents = (1 - np.arange(_TERMS)[:, None]) / 2
    changes = np.expm1(exponents * np.log1p(difference / shape) - log_rate)
    changes *= np.exp(exponents * np.log(shape))
    polynomials, tail_integrals = _expansion()
    excess = -polynomials.T @ changes  # the first quantile less the second, which rises with z
    excess[0] -= mean_gap

    derivatives = excess, polyder(excess), polyder(excess, 2)

    def quantile_gap(score: Floats, rows: Ints) -> Derivatives:
        value, slope, curvature = (
            np.asarray(polyval(score, x[:, rows], tensor=False), float) for x in derivatives
        )
        return value, slope, curvature

    limit = np.full(shape.size, _FARTHEST_SCORE)
    score = rising_roots(quantile_gap, -excess[0] / excess[1], -limit, limit, 1e-2)
    powers = np.vander(score, _TERMS + 1, increasing=True).T
    density = np.exp(-0.5 * score**2) / math.sqrt(2 * math.pi)
    beyond = density * np.einsum("ij,ij->j", tail_integrals.T @ changes, powers)
    return mean_gap * special.erf(score / math.sqrt(2)) - 2 * beyond


@cache
def _expansion() -> tuple[Floats, Floats]:
    """Coefficients of v_j, and of the polynomials (∫ v_j φ from z on) / φ(z), a row for each j.

    With s = a^(−1/2), the standardised quantile v = Σ s^j v_j solves
    (1 + s v)(v″ + z v′) = (s + v) v′². Each power of s gives v_j″ − z v_j′ − v_j from the
    earlier polynomials.
    """
    size = _TERMS + 1
    degrees = np.arange(size)
    derive = np.diag(degrees[1:].astype(float), 1)
    times_z = np.eye(size, k=-1)
    drift = derive @ derive + times_z @ derive
    operator = drift - 2 * times_z @ derive - np.eye(size)

    def product(first: Floats, second: Floats, order: int) -> Floats:
        terms = [np.convolve(first[i], second[order - i])[:size] for i in range(order + 1)]
        return np.sum(terms, axis=0)

    v, squared_slope = np.zeros((_TERMS, size)), np.zeros((_TERMS, size))
    v[0, 1] = squared_slope[0, 0] = 1
    for j in range(1, _TERMS):
        squared_slope[j] = product(v @ derive.T, v @ derive.T, j)
        known = squared_slope[j - 1] + product(v, squared_slope, j)
        v[j] = np.linalg.solve(operator, known - product(v, v @ drift.T, j - 1))
        squared_slope[j] += 2 * derive @ v[j]

    # Every v_j has mean zero, so it is z p − p′ for a polynomial p, and integrates to p φ.
    integrals = np.zeros((_TERMS, size + 1))
    for degree in degrees[:0:-1]:
        integrals[:, degree - 1] = v[:, degree] + (degree + 1) * integrals[:, degree + 1]
    return v, integrals[:, :size]
