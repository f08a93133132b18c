"""Lower bounds from the law of one integral: W_BL ≥ W₁(∫ f dμ, ∫ f dμ′) if |f| ≤ 1, Lip f ≤ 1.

They see differences in spread, where the mean measures agree. f is 1 at unseen values, and at the
observed ones it is 1 (the total mass) or, on labels, 0 or −1.

Any 1-Lipschitz h gives W₁ ≥ E h(X) − E h(X′). For a trigonometric polynomial h that is a finite
sum of characteristic functions. Its slope is taken to be a square wave, smoothed by a positive
kernel: so it stays within ±1, and cutting the series off costs sharpness but not validity.
"""

import numpy as np

from priormerge.arrays import Complexes, Floats, Ints
from priormerge.crm.gamma.laws import gamma_w1
from priormerge.distances.gamma_pair import GammaConditionalPair, GammaPair
from priormerge.distances.posterior_pair import ConditionalPair, PosteriorPair, Quantities
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp, normal_rule

_PERIOD_IN_SPREADS = 8.0
_LONGEST_PERIOD = 12.0
_DECAYS = np.geomspace(1e-4, 1.0, 9)
_ROUNDING = 1e-14
#: A rough value below this share of the best bound so far is not worth refining.
_PROMISING = 0.9


def integral_gap(
    pair: PosteriorPair, rows: Ints, seen_sign: int, to_beat: Floats, rtol: float
) -> Floats:
    """A lower bound on W₁ between the laws of (unseen mass + `seen_sign` × seen mass).

    It is 0 for the data sets in which it plainly cannot exceed `to_beat`.
    """
    is_thorough = pair.is_closed_form or not pair.histograms.n.any()
    scores, weights = normal_rule(3.0, 9 if is_thorough else 7)
    if not pair.is_random[rows].any():
        scores, weights = np.zeros(1), np.ones(1)
    rough = pair.at_scores(rows, scores)
    sides = (rough.first, rough.second)
    means = np.array([side.new * (1 - seen_sign) for side in sides])
    offsets = means - (means @ weights).mean(axis=0)[:, None]
    variances = np.array([side.variance(seen_sign) for side in sides]) + offsets**2
    spread = np.sqrt(variances.max(axis=0) @ weights)

    bound = np.zeros(len(rows))
    if not (hopeful := np.flatnonzero(2 * spread >= to_beat)).size:
        return bound
    period = np.clip(_PERIOD_IN_SPREADS * spread[hopeful], 1e-12, _LONGEST_PERIOD)
    harmonics = 48 if is_thorough and is_sharp(rtol) else 12
    frequency = 2 * np.pi / period[:, None] * np.arange(1, harmonics + 1)
    if len(hopeful) < len(rows):
        rough = pair.at_scores(rows[hopeful], scores)
    gap = weights @ _transform_gap(rough, frequency, seen_sign)[0]
    wave = best_wave(gap, frequency)
    is_promising = (gap * wave).real.sum(axis=1) >= _PROMISING * to_beat[hopeful]
    hopeful, frequency, wave = hopeful[is_promising], frequency[is_promising], wave[is_promising]

    def gain(given: ConditionalPair, some: Ints) -> Quantities:
        gaps, errors = _transform_gap(given, frequency[some], seen_sign)
        found = given.estimate(np.einsum("rqk,rk->rq", gaps, wave[some]).real)
        error = np.einsum("rqk,rk->rq", errors, np.abs(wave[some])) + _ROUNDING
        return {"gain": Estimate(found.value, found.error + error)}

    if hopeful.size:
        accuracy, floor = 1e-3 if is_thorough else 1e-2, rtol * to_beat[hopeful] / 4
        bound[hopeful] = pair.expect(gain, accuracy, rows=rows[hopeful], atol=floor)["gain"].low
    return bound


def total_mass(pair: PosteriorPair, rows: Ints, to_beat: Floats, rtol: float) -> Floats:
    """W₁ between the laws of the two total masses, or a lower bound on it, for the chosen rows."""
    if not isinstance(pair, GammaPair):
        return integral_gap(pair, rows, 1, to_beat, rtol)
    given = pair.at_scores(rows, np.zeros(1))
    first, second = given.first, given.second
    if not (np.any(first.sigma) or np.any(second.sigma) or pair.is_random.any()):
        # The total masses are Gamma(c, rate c) and Gamma(c′, rate c′).
        # The smaller goes first: as the larger less their difference, it would lose its digits.
        rate, log_ratio = np.minimum(first.rate, second.rate), np.abs(given.log_rate_ratio)
        exact = gamma_w1(rate, np.abs(second.latent - first.latent), log_ratio) / rate
        return np.where(log_ratio < 600, exact * (1 - 1e-6) - _ROUNDING, 0)[:, 0]
    bound = integral_gap(pair, rows, 1, to_beat, rtol)
    skewed = np.flatnonzero(np.minimum(first.rate, second.rate)[:, 0] < 1)
    if skewed.size:
        bound[skewed] = np.maximum(bound[skewed], _laplace_gap(pair, rows[skewed]))
    return bound


def best_wave(gap: Complexes, frequency: Floats) -> Complexes:
    """Coefficients b (S, K) of a 1-Lipschitz h(x) = Re Σ b·e^(itx) that makes Re Σ b·gap large.

    `gap` is φ − φ′ at `frequency`. It may be rough: h is 1-Lipschitz whatever it is.
    """
    harmonics = gap.shape[1]
    cells, orders = 8 * harmonics, np.arange(1, harmonics + 1)
    # The Fejér–Korovkin kernel is the narrowest positive one of its degree.
    angle = np.pi / (harmonics + 2)
    kernel = (1 - orders / (harmonics + 2)) * np.cos(orders * angle)
    kernel += np.sin(orders * angle) / np.tan(angle) / (harmonics + 2)
    response = 2 * kernel * np.sinc(orders / cells) / (1j * frequency * cells)
    gains = np.fft.fft(np.pad(response * gap, [(0, 0), (1, 0)]), cells).real
    # Half of the cells slope up and half down, so that h is periodic.
    slopes = np.ones(gains.shape)
    np.put_along_axis(slopes, np.argpartition(gains, cells // 2)[:, : cells // 2], -1.0, axis=1)
    return response * np.fft.rfft(slopes)[:, 1 : harmonics + 1]


def _transform_gap(
    given: ConditionalPair, frequency: Floats, seen_sign: int
) -> tuple[Complexes, Floats]:
    """(R, Q, K): the difference of the two characteristic functions, and its error."""
    own, error = given.first.log_transform(frequency, seen_sign)
    other, other_error = given.second.log_transform(frequency, seen_sign)
    return np.exp(own) - np.exp(other), error + other_error


def _laplace_gap(pair: GammaPair, rows: Ints) -> Floats:
    """For masses that are mostly near 0: x + 2e^(−ux)/u is 1-Lipschitz, and both means are 1."""

    def gain(given: GammaConditionalPair, _: Ints) -> Quantities:
        own, other = (np.exp(side.log_laplace(_DECAYS)) for side in (given.first, given.second))
        error = np.full(own.shape, _ROUNDING / _DECAYS[0])
        return {"gain": Estimate(2 * (own - other) / _DECAYS, error)}

    means = pair.expect(gain, 1e-3, rows=rows)["gain"]
    return (np.abs(means.value) - means.error).max(axis=1)
