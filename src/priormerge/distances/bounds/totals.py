"""Lower bounds from the law of one integral: W_BL ≥ W₁(∫ f dμ, ∫ f dμ′) if |f| ≤ 1, Lip f ≤ 1.

They see differences in spread, where the mean measures agree. f is 1 at unseen values, and at the
observed ones it is 1 (the total mass) or, on labels, 0 or −1.
"""

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.distances.bounds.wrapped import Complexes, best_wave, frequencies
from priormerge.distances.pairs import Given, PosteriorPair, Side
from priormerge.measures.gamma.laws import gamma_w1
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import normal_rule

_SCORES, _WEIGHTS = normal_rule(3.0, 9)
_PERIOD_IN_SPREADS = 8.0
_LONGEST_PERIOD = 12.0
_DECAYS = np.geomspace(1e-4, 1.0, 9)
_ROUNDING = 1e-14


def total_mass(pair: PosteriorPair, rows: Ints, tolerance: Floats, sharp: bool) -> Floats:
    """W₁ between the laws of the two total masses, or a lower bound on it, for the chosen rows."""
    given = pair.at_scores(rows, np.zeros(1))
    first, second = given.first, given.second
    if first.sigma == second.sigma == 0 and not pair.is_random.any():
        # The total masses are Gamma(c, rate c) and Gamma(c′, rate c′).
        exact = (
            gamma_w1(first.rate, second.latent - first.latent, given.log_rate_ratio) / first.rate
        )
        return np.where(np.abs(given.log_rate_ratio) < 600, exact * (1 - 1e-6) - _ROUNDING, 0)[:, 0]
    bound = integral_gap(pair, rows, 1, tolerance, sharp)
    skewed = np.flatnonzero(np.minimum(first.rate, second.rate)[:, 0] < 1)
    if skewed.size:
        bound[skewed] = np.maximum(
            bound[skewed], _laplace_gap(pair, rows[skewed], tolerance[skewed])
        )
    return bound


def integral_gap(
    pair: PosteriorPair, rows: Ints, seen_sign: int, tolerance: Floats, sharp: bool
) -> Floats:
    """A lower bound on W₁ between the laws of (unseen mass + `seen_sign` × seen mass)."""

    def gap(given: Given, frequency: Floats) -> Complexes:
        own, other = (
            _transform(side, frequency, seen_sign) for side in (given.first, given.second)
        )
        return own - other

    rough = pair.at_scores(rows, _SCORES)
    sides = (rough.first, rough.second)
    means = [side.new * (1 - seen_sign) for side in sides]
    centre = (means[0] + means[1]) @ _WEIGHTS / 2
    variances = [
        (side.new * (1 - side.sigma) + seen_sign**2 * (1 - side.new)) / side.rate
        + (mean - centre[:, None]) ** 2
        for side, mean in zip(sides, means, strict=True)
    ]
    spread = np.sqrt(np.maximum(*variances) @ _WEIGHTS)
    period = np.clip(_PERIOD_IN_SPREADS * spread, 1e-12, _LONGEST_PERIOD)
    frequency = frequencies(period, 48 if sharp else 12)
    wave = best_wave(np.einsum("rqk,q->rk", gap(rough, frequency), _WEIGHTS), frequency)

    def gain(some: Ints, scores: Floats) -> Estimate:
        found = gap(pair.at_scores(rows[some], scores), frequency[some])
        value = np.einsum("rqk,rk->rq", found, wave[some]).real[None]
        return Estimate(value, np.full(value.shape, _ROUNDING))

    return pair.average(gain, rows, 1e-3, atol=tolerance).low[0]


def _laplace_gap(pair: PosteriorPair, rows: Ints, tolerance: Floats) -> Floats:
    """For masses that are mostly near 0: x + 2e^(−ux)/u is 1-Lipschitz, and both means are 1."""

    def gain(given: Given) -> Estimate:
        laplace = []
        for side in (given.first, given.second):
            log = np.log1p(_DECAYS / side.rate[..., None])
            laplace.append(np.exp(-_exponent(side, log, log)))
        value = np.moveaxis(2 * (laplace[0] - laplace[1]) / _DECAYS, -1, 0)
        return Estimate(value, np.full(value.shape, _ROUNDING / _DECAYS[0]))

    means = pair.expect(gain, 1e-3, rows, atol=tolerance)
    return (np.abs(means.value) - means.error).max(axis=0)


def _transform(side: Side, frequency: Floats, seen_sign: int) -> Complexes:
    """(R, Q, K): the characteristic function given V."""
    x = frequency[:, None, :] / side.rate[..., None]
    # log(1 − ix): NumPy's complex log1p drops the real part when x is small.
    log = np.log1p(x**2) / 2 - 1j * np.arctan(x)
    return np.exp(-_exponent(side, log, abs(seen_sign) * log.real + 1j * seen_sign * log.imag))


def _exponent(side: Side, log_new: np.ndarray, log_seen: np.ndarray) -> np.ndarray:
    """The Laplace exponent given V, from log(1 + u/c) for the unseen and the seen mass."""
    new = special.expm1(side.sigma * log_new) / side.sigma if side.sigma else log_new
    return side.latent[..., None] * new + side.seen_shape[..., None] * log_seen
