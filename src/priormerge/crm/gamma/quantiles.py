"""Two gamma laws of large shape, compared through the expansion of their quantiles.

At normal score z the quantile of Gamma(a) is a + Σ a^((1−j)/2) v_j(z), with polynomials v_j
(Cornish and Fisher). Two quantile functions then differ by a polynomial whose coefficients can be
formed without cancellation, and whose integral against the normal density is a closed form.
"""

import math
from functools import cache

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.numerics.roots import Derivatives, rising_roots

LARGE_SHAPE = 12.0
_TERMS = 14
_FARTHEST_SCORE = 7.0


def large_shape_w1(shape: Floats, difference: Floats, log_rate: Floats, mean_gap: Floats) -> Floats:
    """W₁ between Gamma(a, 1) and Gamma(a + d, e^λ), with d, λ > 0.

    `mean_gap` is the second mean less the first.
    """
    exponents = (1 - np.arange(_TERMS)[:, None]) / 2
    changes = np.expm1(exponents * np.log1p(difference / shape) - log_rate)
    changes *= np.exp(exponents * np.log(shape))
    polynomials, tail_integrals = _expansion()
    excess = -polynomials.T @ changes  # the first quantile less the second, which rises with z
    excess[0] -= mean_gap

    def quantile_gap(score: Floats, rows: Ints) -> Derivatives:
        return _horner(excess if rows.size == shape.size else excess[:, rows], score)

    limit = np.full(shape.size, _FARTHEST_SCORE)
    score = rising_roots(quantile_gap, -excess[0] / excess[1], -limit, limit, 1e-2)
    powers = np.vander(score, _TERMS + 1, increasing=True).T
    density = np.exp(-0.5 * score**2) / math.sqrt(2 * math.pi)
    beyond = density * np.einsum("ij,ij->j", tail_integrals.T @ changes, powers)
    return mean_gap * special.erf(score / math.sqrt(2)) - 2 * beyond


def _horner(coefficients: Floats, z: Floats) -> Derivatives:
    value, slope, half_curvature = coefficients[-1].copy(), np.zeros(z.size), np.zeros(z.size)
    for coefficient in coefficients[-2::-1]:
        half_curvature = half_curvature * z + slope
        slope = slope * z + value
        value = value * z + coefficient
    return value, slope, 2 * half_curvature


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
        return np.sum([np.convolve(first[i], second[order - i]) for i in range(order + 1)], 0)[
            :size
        ]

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
