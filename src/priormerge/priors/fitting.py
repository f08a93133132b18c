"""Choosing parameters: by maximum partition likelihood, or from an expected number of clusters.

Each fit solves its score equations, which keep their digits where the likelihood, a number near
n log n, does not. The concentration is profiled out, leaving one root in σ.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit, logit

from priormerge.checks import finite_number, whole_number
from priormerge.errors import InputError
from priormerge.measures.data import Data, as_data
from priormerge.numerics.roots import falling_root
from priormerge.numerics.special import harmonic, harmonic_complement
from priormerge.priors.log_u import LogU
from priormerge.priors.prior import GammaFormPrior

_LOG_RANGE = math.log(1e-15), math.log(9e29)
_LOGIT_RANGE = logit(1e-9), logit(1 - 1e-15)
_LEAST_ALPHA = math.log(1e-8)
_FLAT = 1e-8  # a relative score below this is within the error of the inner root


class BoundaryFit(InputError):
    """The likelihood has no maximum. `boundary` is "all singletons" or "a single species"."""

    def __init__(self, message: str, boundary: str = "") -> None:
        super().__init__(message)
        self.boundary = boundary


def fit_dirichlet(data: Data) -> float:
    """α."""
    return _best_excess(_fittable(data), 0.0)


def fit_pitman_yor(data: Data) -> tuple[float, float]:
    """θ and σ."""
    data = _fittable(data)

    def score(sigma: float) -> float:
        start = _best_excess(data, sigma) / sigma
        weight = harmonic_complement(start, data.k - 1) + harmonic(start, data.k - 1)
        return math.log(weight / sigma / _count_score(data, sigma))

    sigma = _best_sigma(score, 0.5, 1.0)
    return _best_excess(data, sigma) - sigma, sigma


def fit_generalized_gamma(data: Data) -> tuple[float, float]:
    """α and σ; α is 0 for the stable limit."""
    _, sigma = fit_pitman_yor(data)
    n, k = np.array([float(data.n)]), np.array([float(data.k)])

    @cache
    def best_alpha(sigma: float) -> float:
        # Both families put V near kσ + the concentration, so their optima are close.
        guess = max(_best_excess(data, sigma) - sigma, 0.1)
        log_alpha = falling_root(
            lambda log_alpha: LogU(math.exp(log_alpha), sigma, n, k).alpha_score(),
            math.log(guess),
            0.1,
            (_LEAST_ALPHA, _LOG_RANGE[1]),
        )
        return math.exp(log_alpha) if log_alpha > _LEAST_ALPHA else 0.0

    def score(sigma: float) -> float:
        alpha = best_alpha(sigma)
        weight = LogU(alpha, sigma, n, k).sigma_score() if alpha else (data.k - 1) / sigma
        return weight / _count_score(data, sigma) - 1

    sigma = _best_sigma(score, sigma, 0.02)
    return (best_alpha(sigma), sigma) if sigma else (fit_dirichlet(data), 0.0)


def match_clusters(build: Callable[[float], GammaFormPrior], clusters: float, n: int) -> float:
    """The positive x for which `build(x)` expects `clusters` clusters among n observations."""
    clusters, n = finite_number("clusters", clusters), whole_number("n", n, 2)
    if not 1 < clusters < n:
        raise InputError(
            f"The expected clusters must be between 1 and n = {n:,}, not {clusters:g}."
        )

    def expected(log_x: float) -> float:
        return build(math.exp(log_x)).expected_clusters(n)

    log_x = falling_root(lambda log_x: math.log(clusters / expected(log_x)), 0.0, 2.0, _LOG_RANGE)
    if log_x in _LOG_RANGE:
        side, change = ("least", "Lower") if log_x < 0 else ("most", "Raise")
        raise InputError(
            f"With this sigma the family expects at {side} {expected(log_x):.6g} clusters in "
            f"{n:,} observations, so {clusters:g} is out of reach. {change} sigma."
        )
    return math.exp(log_x)


def _fittable(data: Data) -> Data:
    data = as_data(data)
    if data.n == 0:
        raise InputError("There are no observations to fit.")
    if data.k == data.n:
        raise BoundaryFit(
            "The fit is on the boundary: the data are all singletons, so the likelihood keeps "
            "rising as the concentration goes to infinity. Set the parameters yourself.",
            "all singletons",
        )
    if data.k == 1:
        raise BoundaryFit(
            "The fit is on the boundary: the data are a single species, so the likelihood keeps "
            "rising as the chance of a new value goes to 0. Set the parameters yourself.",
            "a single species",
        )
    return data


def _best_excess(data: Data, sigma: float) -> float:
    """θ + σ for the Pitman-Yor θ at which Σ_(0<i<k) 1/(θ + iσ) = Σ_(0<i<n) 1/(θ + i)."""
    n, k = data.n, data.k

    def score(log_excess: float) -> float:
        excess = math.exp(log_excess)
        theta = excess - sigma
        if theta > n:  # both sums are near their lengths over θ, so compare what each lacks
            lack = harmonic_complement(theta / sigma, k) if sigma else 0.0
            return float(np.log(harmonic_complement(theta, n) / (n - k + lack)))
        new = harmonic(excess / sigma, k - 1) / sigma if sigma else (k - 1) / theta
        return float(np.log(new / harmonic(excess + (1 - sigma), n - 1)))

    return math.exp(falling_root(score, math.log(k) / 2, 2.0, _LOG_RANGE))


def _count_score(data: Data, sigma: float) -> float:
    """-∂/∂σ of Σ log (1 - σ)_(n_i - 1)."""
    return float(harmonic(1 - sigma, data.sizes.astype(np.float64) - 1) @ data.multiplicities)


def _best_sigma(score: Callable[[float], float], guess: float, step: float) -> float:
    """The root of the relative profile score, or 0 if the likelihood does not rise from there."""
    if score(float(expit(_LOGIT_RANGE[0]))) < _FLAT:
        return 0.0
    start = logit(guess) if guess else _LOGIT_RANGE[0]
    return float(expit(falling_root(lambda x: score(float(expit(x))), start, step, _LOGIT_RANGE)))
