"""Choosing parameters: by maximum partition likelihood, or from an expected number of clusters.

Each fit solves its score equations, which keep their digits where the likelihood, a number near
n log n, does not. Many data sets are fitted at once, a row each.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, expit, exprel, logit

from priormerge.arrays import Floats, Ints
from priormerge.checks import MOST_GAMMA, finite_number, whole_number
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError
from priormerge.numerics.roots import falling_root, falling_roots
from priormerge.numerics.special import harmonic, harmonic_complement
from priormerge.priors.log_u import LogU
from priormerge.priors.prior import GammaFormPrior

_LOG_RANGE = math.log(1e-15), math.log(9e29)
_LEAST_ALPHA = math.log(1e-8)
_FLAT = 1e-8  # a relative score below this is within the error of the inner root
_ROUND_DISCOUNTS = [0.25, 0.1, *(float(f"{d}e-{p}") for p in range(2, 13) for d in (5, 2, 1))]
_NEWTON_STEPS, _NUDGE, _LAST_STEP = 14, 1e-6, 1e-5


class BoundaryFit(InputError):
    """The likelihood has no maximum. `boundary` is "all singletons" or "a single species"."""

    def __init__(self, message: str, boundary: str = "") -> None:
        super().__init__(message)
        self.boundary = boundary


def fit_dirichlet(datasets: Sequence[Data]) -> list[float]:
    """α for each data set."""
    histograms = _fittable(datasets)
    return _best_excess(histograms, np.zeros(len(histograms))).tolist()


def fit_pitman_yor(datasets: Sequence[Data]) -> list[list[float]]:
    """θ and σ for each data set."""
    excess, sigma = _fit_pitman_yor(_fittable(datasets))
    return np.column_stack([excess - sigma, sigma]).tolist()


def fit_generalized_gamma(datasets: Sequence[Data]) -> list[list[float]]:
    """α and σ for each data set; α is 0 for the stable limit."""
    histograms = _fittable(datasets)

    def scores(rows: Ints, alpha: Floats, sigma: Floats) -> Floats:
        law = LogU(alpha, sigma, histograms.n[rows], histograms.k[rows])
        is_stable = alpha <= math.exp(_LEAST_ALPHA) * (1 + 1e-9)
        stable = (law.k - 1) / np.maximum(sigma, 1e-100)
        weight = np.where(is_stable, stable, law.sigma_score())
        return np.array([law.alpha_score(), weight / _count_score(histograms[rows], sigma) - 1])

    # Both families put V near kσ + the concentration, so their optima are close.
    excess, sigma = _fit_pitman_yor(histograms)
    guess = np.maximum(excess - sigma, 0.1), np.maximum(sigma, 1e-3)
    alpha, sigma = _Scores(scores, _LEAST_ALPHA).solved(histograms, *guess)
    alpha[(sigma > 0) & (alpha <= math.exp(_LEAST_ALPHA) * (1 + 1e-9))] = 0
    return np.column_stack([alpha, sigma]).tolist()


def fit_finite(datasets: Sequence[Data]) -> list[list[float]]:
    """α and γ = -σ for each data set; γ is 0 for the Dirichlet process."""
    histograms = _fittable(datasets)

    def scores(rows: Ints, concentration: Floats, share: Floats) -> Floats:
        """In γ/(1 + γ), which stands in for a discount, and α/(1 + γ), which it hardly moves."""
        alpha, sigma = concentration / (1 - share), -share / (1 - share)
        law = LogU.of(alpha, sigma, histograms.n[rows], histograms.k[rows])
        return np.array(
            [law.alpha_score(), 1 - law.sigma_score() / _count_score(histograms[rows], sigma)]
        )

    most = MOST_GAMMA / (1 + MOST_GAMMA)
    n, k = histograms.n, histograms.k
    guess = k * n / (n - k) / 2, np.full(len(n), 0.5)
    concentration, share = _Scores(scores, _LOG_RANGE[0], most).solved(histograms, *guess)
    gamma = np.where(share < most - 1e-12, share / (1 - share), MOST_GAMMA)
    return np.column_stack([concentration * (1 + gamma), gamma]).tolist()


def plausible_discounts(datasets: Sequence[Data], loss: float) -> list[float]:
    """For data best fitted by σ = 0: the largest round σ, up to 0.25, that costs a Pitman-Yor
    process about `loss` in log-likelihood at most.
    """
    histograms = _fittable(datasets)

    def fall(some: Histograms, discount: float) -> Floats:
        sigma = np.full(len(some), discount)
        return _count_score(some, sigma) - _weight_score(some, _best_excess(some, sigma), sigma)

    found, first_fall = np.zeros(len(histograms)), fall(histograms, 0.0)
    for sigma in _ROUND_DISCOUNTS:
        if len(rows := np.flatnonzero((found == 0) & (sigma * first_fall <= loss))):
            losses = sigma * (first_fall[rows] + fall(histograms[rows], sigma)) / 2
            found[rows[losses <= loss]] = sigma
    return np.maximum(found, _ROUND_DISCOUNTS[-1]).tolist()


def match_clusters(
    build: Callable[[float], GammaFormPrior], clusters: float, n: int, sigma: float
) -> float:
    """The positive x for which `build(x)` expects `clusters` clusters among n observations."""
    clusters, n = finite_number("clusters", clusters), whole_number("n", n, 2)
    if not 1 < clusters < n:
        raise InputError(
            f"The expected clusters must be between 1 and n = {n:,}, not {clusters:g}."
        )

    def expected(log_x: float) -> float:
        return build(math.exp(log_x)).expected_clusters(n)

    def rough_shortfall(log_x: float) -> float:
        """By the law for large x, which costs nothing and is close for every family."""
        growth = math.log1p(n / math.exp(log_x))
        return math.log(clusters / growth / exprel(sigma * growth)) - log_x

    start = falling_root(rough_shortfall, 0.0, 2.0, _LOG_RANGE, xtol=1e-3)
    log_x = falling_root(
        lambda log_x: math.log(clusters / expected(log_x)), start, 0.03, _LOG_RANGE
    )
    if log_x in _LOG_RANGE:
        side, change = ("least", "Lower") if log_x < 0 else ("most", "Raise")
        raise InputError(
            f"With this sigma the family expects at {side} {expected(log_x):.6g} clusters in "
            f"{n:,} observations, so {clusters:g} is out of reach. {change} sigma."
        )
    return math.exp(log_x)


def check_fittable(data: Data) -> Data:
    """The data, if the likelihood has a maximum. Otherwise raises BoundaryFit."""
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


def _fittable(datasets: Sequence[Data]) -> Histograms:
    return Histograms.of(map(check_fittable, datasets))


def _fit_pitman_yor(histograms: Histograms) -> tuple[Floats, Floats]:
    """θ + σ, and σ."""

    def scores(rows: Ints, excess: Floats, sigma: Floats) -> Floats:
        some = histograms[rows]
        ratio = _weight_score(some, excess, sigma) / _count_score(some, sigma)
        return np.array([_excess_score(some, excess, sigma), np.log(ratio)])

    # Under a power law, σ is the share of the labels that were seen once.
    singletons = (histograms.multiplicities * (histograms.sizes == 1)).sum(axis=1)
    sigma = np.clip(singletons / histograms.k, 0.05, 1 - 1e-12) ** 2
    return _Scores(scores, _LOG_RANGE[0]).solved(histograms, _best_excess(histograms, sigma), sigma)


@dataclass(frozen=True)
class _Scores:
    """The likelihood equations of a family with a concentration and a discount.

    `function(rows, concentration, sigma)` gives the two relative scores, of shape (2, rows).
    """

    function: Callable[[Ints, Floats, Floats], Floats]
    least: float  # the logarithm of the least concentration
    most: float = 1 - 1e-15  # the largest discount

    def solved(
        self, histograms: Histograms, guess: Floats, sigma_guess: Floats
    ) -> tuple[Floats, Floats]:
        """The best concentrations and discounts, sought from guesses."""
        sigma = np.zeros(len(histograms))
        concentration = _best_excess(histograms, sigma)
        rows = np.flatnonzero(self.function(np.arange(len(sigma)), concentration, sigma)[1] > _FLAT)
        concentration[rows], sigma[rows] = self._newton(rows, guess[rows], sigma_guess[rows])
        if len(rows := np.flatnonzero(np.isnan(sigma))):
            concentration[rows], sigma[rows] = self._nested(rows, guess[rows], sigma_guess[rows])
        return concentration, sigma

    def _newton(self, rows: Ints, concentration: Floats, sigma: Floats) -> tuple[Floats, Floats]:
        """Quick, but NaN where it does not settle. It moves log concentration and -log(1 - σ)."""
        points = np.array([np.log(concentration), -np.log1p(-sigma)])
        found, going = np.full(points.shape, np.nan), np.arange(len(rows))
        highest = min(12, -math.log1p(-self.most))
        for _ in range(_NEWTON_STEPS):
            if not len(going):
                break
            probes = np.hstack([points + np.array([[a], [b]]) for a, b in _NUDGE * np.eye(3, 2)])
            values = self.function(
                np.tile(rows[going], 3), np.exp(probes[0]), -np.expm1(-probes[1])
            )
            *nudged, at = np.split(values, 3, axis=1)
            (a, c), (b, d) = (np.array(nudged) - at) / _NUDGE
            with np.errstate(all="ignore"):
                step = np.array([b * at[1] - d * at[0], c * at[0] - a * at[1]]) / (a * d - b * c)
                is_last = (np.abs(step) < _LAST_STEP).all(axis=0) & (points[1] + step[1] > 0)
                overshoot = np.max([*np.abs(step), -step[1] / (0.9 * points[1])], axis=0)
                points = points + step / np.maximum(overshoot, 1)
            # Elsewhere the stationary point would be no maximum, or σ too near 1 to be nudged.
            is_sound = (a < 0) & (a * d > b * c) & (points[0] > -5) & (points[1] < highest)
            found[:, going[is_last & is_sound]] = points[:, is_last & is_sound]
            going, points = going[is_sound & ~is_last], points[:, is_sound & ~is_last]
        return np.exp(found[0]), -np.expm1(-found[1])

    def _nested(self, rows: Ints, guess: Floats, sigma_guess: Floats) -> tuple[Floats, Floats]:
        """Slow but sure: the concentration is profiled out, which leaves one root in σ."""
        logs = np.log(guess)

        def profile_score(some: Ints, logits: Floats) -> Floats:
            own, sigma = rows[some], expit(logits)
            logs[some] = falling_roots(
                lambda at, x: self.function(own[at], np.exp(x), sigma[at])[0],
                logs[some],
                0.2,
                (self.least, _LOG_RANGE[1]),
            )
            return self.function(own, np.exp(logs[some]), sigma)[1]

        logits = falling_roots(profile_score, logit(sigma_guess), 0.1, logit([1e-9, self.most]))
        profile_score(np.arange(len(rows)), logits)
        return np.exp(logs), expit(logits)


def _excess_score(histograms: Histograms, excess: Floats, sigma: Floats) -> Floats:
    """Positive while Σ_(0<i<k) 1/(θ + iσ) exceeds Σ_(0<i<n) 1/(θ + i), for θ = excess - σ."""
    n, k, positive = histograms.n, histograms.k, np.maximum(sigma, 1e-100)
    scores = harmonic(excess / positive, k - 1) / positive / harmonic(excess + (1 - sigma), n - 1)
    if (is_large := excess - sigma > n).any():
        # Both sums are then near their lengths over θ, so compare what each lacks.
        theta = np.maximum(excess - sigma, n)
        lacks = harmonic_complement(theta, n) / (n - k + harmonic_complement(theta / positive, k))
        scores = np.where(is_large, lacks, scores)
    return np.log(scores)


def _best_excess(histograms: Histograms, sigma: Floats) -> Floats:
    """θ + σ for the best Pitman-Yor θ at each σ."""

    def score(rows: Ints, log_excess: Floats) -> Floats:
        return _excess_score(histograms[rows], np.exp(log_excess), sigma[rows])

    return np.exp(falling_roots(score, np.log(histograms.k) / 2, 2.0, _LOG_RANGE))


def _weight_score(histograms: Histograms, excess: Floats, sigma: Floats) -> Floats:
    """∂/∂σ of Σ_(0<i<k) log(θ + iσ)."""
    positive, others = np.maximum(sigma, 1e-100), histograms.k - 1
    start = excess / positive
    return (harmonic_complement(start, others) + harmonic(start, others)) / positive


def _count_score(histograms: Histograms, sigma: Floats) -> Floats:
    """-∂/∂σ of Σ log (1 - σ)_(n_i - 1)."""
    sums = digamma(histograms.sizes - sigma[:, None]) - digamma(1 - sigma[:, None])
    return (sums * histograms.multiplicities).sum(axis=1)
