"""Posterior means of richness and diversity, for the form that the named priors share.

Given V, the posterior is a CRM of rate 1 with total mass T. Writing 1/T as the integral of e^(-uT)
turns each mean into one integral over log u, by the trapezoid rule. docs/derivations.md gives them.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import WIDEST_SCORE, expectation
from priormerge.numerics.special import harmonic, total_seen_shape
from priormerge.posteriors.latent import LatentLaw

_STEP = 0.3  # of the trapezoid rules, whose error is about exp(-π²/step)
_REACH = 36.0  # in logs: the share of an integral left out is about e^-36
_VANISHED = 200.0  # in logs: a node whose weight has fallen this far is dropped
#: The least n - kσ that `rough_new_values` takes.
LEAST_ROUGH_SHAPE = 10.0
_ROUGH_NODES, _ROUGH_STEP, _ROUGH_REACH = 64, 0.7, 12.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_FIRST = np.zeros(1, dtype=np.int64)


def mean_new_values(law: LatentLaw, sigma: float, seen_shape: float, more: int) -> float:
    """The expected number of new values in `more` observations, in the first state of `law`.

    Given V it is the integral over u of ψ'(u) E[e^(-u T)] · m E[(1 - B u/(1 + u))^(m-1)], where
    B is Beta(1 - σ, 1 + σ). Every term is positive.
    """
    if sigma < 0:
        return float(law.mean_of(lambda v: _found_of_finite(v, -sigma, seen_shape, more)[None])[0])
    log_u = _grid(law, seen_shape, more)
    growth = np.logaddexp(0, log_u)
    weights = _STEP * np.exp(log_u + (sigma - 1 - seen_shape) * growth)
    powers = more * _beta_power_means(sigma, more - 1, len(log_u))
    # Without data the integrand may outlast the grid, but the rest of it integrates to 1.
    limit = 0.0 if seen_shape else powers[-1]
    weights *= powers - limit
    growth, weights = (each[seen_shape * growth < _VANISHED] for each in (growth, weights))
    exponent = growth * special.exprel(sigma * growth)
    (mean,) = law.mean_of(lambda v: (v * (np.exp(-v[:, None] * exponent) @ weights))[None])
    return float(mean + limit)


def _found_of_finite(v: Floats, gamma: float, seen_shape: float, more: int) -> Floats:
    """The same given V, for σ = -γ, where Poisson(V/γ) labels are unseen.

    Beside N others, one is missed with the chance (A)_m / (A + γ)_m, where A = n + kγ + Nγ. The
    logarithm of that is the integral of a harmonic sum, and N is summed over in even strides.
    """
    labels = v[:, None] / gamma
    mean = np.minimum(labels, 1e6)  # beyond, the law of N keeps its shape and is only stretched
    strides = np.maximum(np.floor(np.sqrt(mean) / 1.5), 1)
    others = np.floor(np.maximum(mean - 8 * np.sqrt(mean), 0)) + strides * np.arange(40)
    chances = special.softmax(others * np.log(mean) - special.gammaln(others + 1), axis=1)
    shapes = seen_shape + gamma * (labels + (others - mean) * np.sqrt(labels / mean))
    slopes = harmonic(shapes[..., None] + gamma * (_NODES + 1) / 2, float(more)) @ _WEIGHTS / 2
    return -(labels * chances * np.expm1(-gamma * slopes)).sum(axis=1)


def mean_unseen_labels(law: LatentLaw, sigma: float) -> float:
    """E V/γ for σ = -γ < 0; otherwise infinitely many labels are unseen."""
    return float(law.mean_of(lambda v: v[None])[0] / -sigma) if sigma < 0 else np.inf


def rough_new_values(law: LatentLaw, sigma: Floats, seen_shape: Floats, more: Floats) -> Floats:
    """`mean_new_values` for every state of `law` at once, to about four digits.

    Each `seen_shape` must be at least `LEAST_ROUGH_SHAPE`, which keeps the grids short, and σ >= 0.
    """
    rows = np.arange(len(sigma))
    largest = law.at_scores(rows, np.array([WIDEST_SCORE]))[:, 0] + seen_shape
    first, last = -np.log(np.maximum(more, largest)) - _ROUGH_REACH, np.log(40 / seen_shape)
    log_u, steps = np.linspace(first, last, _ROUGH_NODES, retstep=True, axis=1)
    growth, discount = np.logaddexp(0, log_u), sigma[:, None]
    powers = [
        _power_means(*each, _ROUGH_STEP, _ROUGH_REACH)
        for each in zip(sigma, more - 1, special.expit(log_u), strict=True)
    ]
    weights = np.exp(log_u + (discount - 1 - seen_shape[:, None]) * growth) * powers
    exponent = growth * special.exprel(discount * growth)

    def integrand(rows: Ints, scores: Floats) -> Estimate:
        v = law.at_scores(rows, scores)
        sums = np.exp(-v[..., None] * exponent[rows, None]) @ weights[rows, :, None]
        return Estimate.rounded((v * sums[..., 0])[None], 1e-10)

    return more * steps * expectation(integrand, law.is_random, 1e-4).value[0]


def mean_diversity(law: LatentLaw, sigma: float, data: Data) -> tuple[float, float]:
    """The expected entropy and sum of squared shares, for n >= 1.

    With x = u·s for each jump s tilted by e^(-us), they are ψ(1) - ∫ E[e^(-uT)] Σ x log x du/u and
    ∫ E[e^(-uT)] Σ x² du/u.
    """
    seen_shape = total_seen_shape(data.n, data.k, sigma)
    log_u = _grid(law, seen_shape, 1)
    log_u = log_u[seen_shape * np.logaddexp(0, log_u) < _VANISHED]
    growth = np.logaddexp(0, log_u)
    log_scale = log_u - growth  # of x, which is otherwise a gamma variable of rate 1
    weights = _STEP * np.exp(log_scale - seen_shape * growth)
    exponent, tilt = growth * special.exprel(sigma * growth), np.exp(sigma * growth)
    shapes = data.sizes - sigma
    masses = shapes * data.multiplicities
    seen_logs = masses @ special.digamma(shapes + 1) + seen_shape * log_scale
    unseen_logs = tilt * (special.digamma(1 - sigma) + log_scale)
    seen_squares = masses @ (shapes + 1) * np.exp(log_scale)
    unseen_squares = (1 - sigma) * tilt * np.exp(log_scale)

    def given_v(v: Floats) -> Floats:
        kernel = np.exp(-v[:, None] * exponent) * weights
        logs = kernel @ seen_logs + v * (kernel @ unseen_logs)
        squares = kernel @ seen_squares + v * (kernel @ unseen_squares)
        return np.array([-np.euler_gamma - logs, squares])

    entropy, simpson = law.mean_of(given_v)
    return max(float(entropy), 0.0), min(float(simpson), 1.0)


def _grid(law: LatentLaw, seen_shape: float, more: int) -> Floats:
    """Values of log u, the last of which is always the same."""
    largest = law.at_scores(_FIRST, np.array([WIDEST_SCORE])).item() + 100 + seen_shape
    span = 5 * _REACH + np.log(more * min(largest, 1e100))
    return _last_nodes(64 * int(span / _STEP / 64 + 1))


def _last_nodes(count: int) -> Floats:
    return 4 * _REACH - _STEP * np.arange(count)[::-1]


@lru_cache(maxsize=16)  # a search for the concentration asks for the same values again and again
def _beta_power_means(sigma: float, power: int, count: int) -> Floats:
    """E (1 - B u/(1 + u))^power on the grid."""
    shares, places = np.unique(special.expit(_last_nodes(count)), return_inverse=True)
    return _power_means(sigma, power, shares, _STEP, _REACH)[places]


def _power_means(sigma: float, power: float, shares: Floats, step: float, reach: float) -> Floats:
    """E (1 - B x)^power for each x in `shares`, by the trapezoid rule in logit B."""
    logits = np.arange(-np.log1p(power) - reach, reach + np.log1p(power), step)
    weights = np.exp(
        (1 - sigma) * special.log_expit(logits) + (1 + sigma) * special.log_expit(-logits)
    )
    # Below the first node the power is 1, and the weights fall geometrically.
    rest = weights[0] / np.expm1((1 - sigma) * step)
    products = np.minimum(np.outer(shares, special.expit(logits)), 1 - 1e-16)
    return (np.exp(power * np.log1p(-products)) @ weights + rest) / (weights.sum() + rest)
