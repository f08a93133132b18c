"""The latent variable of the normalized generalized gamma: y = log U, and V = α(1 + U)^σ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges
from priormerge.numerics.special import expm1_excess, softplus_step, total_seen_shape
from priormerge.posteriors.latent import InvertedLaw

_STEP = 0.3  # of the trapezoid rules, whose error is about exp(-π²/step)
_REACH = 36.0  # in logs: the share of an integral left out is about e^-36


@dataclass(frozen=True, eq=False)
class LogU:
    """The law of y in each state with n >= 1, in terms of t = y - mode. U itself can overflow.

    With sp = softplus, its log density is -n sp(-y) + kσ sp(y) - (α/σ) expm1(σ sp(y)).
    """

    alpha: float
    sigma: float
    n: Floats
    k: Floats

    @cached_property
    def modes(self) -> Floats:
        """Solves n e^-y + kσ = V, in logs, by Newton's method."""
        with np.errstate(divide="ignore"):
            log_n, log_new = np.log(self.n / self.alpha), np.log(self.k * self.sigma / self.alpha)
        y = log_n / (1 + self.sigma)
        for _ in range(200):
            level = np.logaddexp(log_n - y, log_new)
            excess = level - self.sigma * np.logaddexp(0, y)
            if np.abs(excess).max() < 1e-13:
                return y
            y = y + excess / (np.exp(log_n - y - level) + self.sigma * special.expit(y))
        raise SolverError("The mode of the latent variable was not found.")

    @cached_property
    def offsets(self) -> NumericLaw:
        noise = 1e-14 * np.sqrt(self.n)
        edges = ladder_edges(self.log_density, len(self.n))
        return NumericLaw(self.log_density, edges, noise=noise)

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        modes, n, k = self.modes[rows, None], self.n[rows, None], self.k[rows, None]
        step = softplus_step(modes, t)
        growth = self.value(rows, 0.0) * special.exprel(np.minimum(self.sigma * step, 300))
        return (k * self.sigma - growth) * step - n * softplus_step(-modes, -t)

    def value(self, rows: Ints, t: Floats | float) -> Floats:
        """V."""
        return self.alpha * np.exp(np.minimum(self.sigma * self.log_growth(rows, t), 500))

    def log_growth(self, rows: Ints, t: Floats | float) -> Floats:
        """log(1 + U)."""
        return np.logaddexp(0, self.modes[rows, None] + t)

    def law_of_v(self) -> InvertedLaw:
        return InvertedLaw(self.offsets, self.value)

    def new_value_odds(self) -> Floats:
        def share(rows: Ints, t: Floats) -> Floats:
            return special.expit(self.modes[rows, None] + t)

        new = self.offsets.expect(lambda rows, t: self.value(rows, t) * share(rows, t))
        return new / self.offsets.expect(share) / total_seen_shape(self.n, self.k, self.sigma)

    def log_partition_weight(self) -> Floats:
        growth = np.logaddexp(0, self.modes)
        exponent = self.k * self.sigma - self.alpha * special.exprel(self.sigma * growth)
        at_mode = exponent * growth - self.n * np.logaddexp(0, -self.modes)
        constant = self.k * np.log(self.alpha) - special.gammaln(self.n)
        return constant + at_mode + self.offsets.log_total

    def alpha_score(self) -> float:
        """∂ log partition weight / ∂ log α, divided by a positive scale, for one state.

        It is k - E ψ(U). Integrating by parts gives two equal forms, whose terms have the sizes
        α/σ and n - k in place of k. The smallest loses the fewest digits.
        """
        alpha, sigma, n, k = self.alpha, self.sigma, self.n[0], self.k[0]

        def score(rows: Ints, t: Floats) -> Floats:
            y, growth = self.modes + t, self.log_growth(rows, t)
            if alpha / sigma < min(k, n - k):
                return 1 - (n - 1) / alpha * np.exp(np.minimum(-y, 300))
            if k < n - k:
                return 1 - alpha / k * growth * special.exprel(np.minimum(sigma * growth, 300))
            excess = expm1_excess(sigma * growth) * (1 - sigma) / sigma
            excess += expm1_excess((sigma - 1) * growth)
            return (total_seen_shape(n, k, sigma) * special.expit(y) - alpha * excess) / (n - k) - 1

        return float(self.offsets.expect(score)[0])

    def sigma_score(self) -> float:
        """∂ log partition weight / ∂σ, for one state."""

        def derivative(rows: Ints, t: Floats) -> Floats:
            growth = self.log_growth(rows, t)
            x = np.minimum(self.sigma * growth, 300)
            return growth * (self.k - self.alpha * growth * special.hyp1f1(2, 3, x) / 2)

        return float(self.offsets.expect(derivative)[0])

    def expected_new_values(self, more: int) -> float:
        """The expected number of new values in `more` observations, for one state.

        Given V it is the integral over u of ψ'(u) E[e^(-u T)] · m E[(1 - B u/(1 + u))^(m-1)], where
        T is the total mass at rate 1 and B is Beta(1 - σ, 1 + σ). Every term is positive.
        """
        sigma, seen = self.sigma, self.n[0] - self.k[0] * self.sigma
        largest = self.value(np.zeros(1, dtype=np.int64), 0.0).item() + 100 + seen
        log_u = np.arange(-np.log(more * largest) - _REACH, 4 * _REACH, _STEP)
        growth = np.logaddexp(0, log_u)
        exponent = growth * special.exprel(sigma * growth)
        weights = _STEP * np.exp(log_u + (sigma - 1 - seen) * growth)
        weights *= more * _beta_power_mean(sigma, log_u - growth, more - 1)

        def given_v(rows: Ints, t: Floats) -> Floats:
            v = self.value(rows, t)
            return v * (np.exp(-v[..., None] * exponent) @ weights)

        return float(self.offsets.expect(given_v)[0])


def _beta_power_mean(sigma: float, log_x: Floats, power: int) -> Floats:
    """E (1 - B x)^power for B ~ Beta(1 - σ, 1 + σ), by the trapezoid rule in logit B."""
    logits = np.arange(-np.log1p(power) - _REACH, _REACH + np.log1p(power), _STEP)
    log_b = special.log_expit(logits)
    weights = np.exp((1 - sigma) * log_b + (1 + sigma) * special.log_expit(-logits))
    # Below the first node the power is 1, and the weights fall geometrically.
    rest = weights[0] / np.expm1((1 - sigma) * _STEP)
    products = np.minimum(np.exp(log_x[:, None] + log_b), 1 - 1e-16)
    return (np.exp(power * np.log1p(-products)) @ weights + rest) / (weights.sum() + rest)
