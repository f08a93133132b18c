"""The latent variable of the normalized generalized gamma: y = log U, and V = α(1 + U)^σ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges
from priormerge.numerics.roots import Derivatives, rising_roots
from priormerge.numerics.special import expm1_excess, softplus_step, total_seen_shape
from priormerge.posteriors.latent import InvertedLaw


@dataclass(frozen=True, eq=False)
class LogU:
    """The law of y in states with n >= 1, each with its own α and σ, in terms of t = y - mode.

    With sp = softplus, its log density is -n sp(-y) + kσ sp(y) - (α/σ) expm1(σ sp(y)). U itself
    can overflow.
    """

    alpha: Floats
    sigma: Floats
    n: Floats
    k: Floats

    @cached_property
    def modes(self) -> Floats:
        """Solves n e^-y + kσ = V, in logs."""
        with np.errstate(divide="ignore"):
            log_n, log_new = np.log(self.n / self.alpha), np.log(self.k * self.sigma / self.alpha)

        def shortfall(y: Floats, rows: Ints) -> Derivatives:
            sigma, level = self.sigma[rows], np.logaddexp(log_n[rows] - y, log_new[rows])
            share, rise = np.exp(log_n[rows] - y - level), special.expit(y)
            curvature = sigma * rise * (1 - rise) - share * (1 - share)
            return sigma * np.logaddexp(0, y) - level, share + sigma * rise, curvature

        far = np.full(len(log_n), 1e40)
        return rising_roots(shortfall, log_n / (1 + self.sigma), -far, far, 1e-4)

    @cached_property
    def offsets(self) -> NumericLaw:
        noise = 1e-14 * np.sqrt(self.n)
        edges = ladder_edges(self.log_density, len(self.n))
        return NumericLaw(self.log_density, edges, noise=noise)

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        modes, n, k = self.modes[rows, None], self.n[rows, None], self.k[rows, None]
        sigma, step = self.sigma[rows, None], softplus_step(modes, t)
        growth = self.value(rows, 0.0) * special.exprel(np.minimum(sigma * step, 300))
        return (k * sigma - growth) * step - n * softplus_step(-modes, -t)

    def value(self, rows: Ints, t: Floats | float) -> Floats:
        """V."""
        exponent = self.sigma[rows, None] * self.log_growth(rows, t)
        return self.alpha[rows, None] * np.exp(np.minimum(exponent, 500))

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

    def alpha_score(self) -> Floats:
        """∂ log partition weight / ∂ log α, divided by a positive scale.

        It is k - E ψ(U). Integrating by parts gives two equal forms, whose terms have the sizes
        α/σ and n - k in place of k. The smallest loses the fewest digits.
        """
        is_nearly_stable = self.alpha < self.sigma * np.minimum(self.k, self.n - self.k)
        forms = np.where(is_nearly_stable, 0, np.where(2 * self.k < self.n, 1, 2))

        def score(rows: Ints, t: Floats) -> Floats:
            scores = np.empty(t.shape)
            for form in np.unique(forms[rows]):
                own = forms[rows] == form
                scores[own] = self._alpha_terms(form, rows[own], t[own])
            return scores

        return self.offsets.expect(score)

    def _alpha_terms(self, form: int, rows: Ints, t: Floats) -> Floats:
        alpha, sigma, n, k = (x[rows, None] for x in (self.alpha, self.sigma, self.n, self.k))
        y, growth = self.modes[rows, None] + t, self.log_growth(rows, t)
        if form == 0:
            return 1 - (n - 1) / alpha * np.exp(np.minimum(-y, 300))
        if form == 1:
            return 1 - alpha / k * growth * special.exprel(np.minimum(sigma * growth, 300))
        excess = expm1_excess(sigma * growth) * (1 - sigma) / np.maximum(sigma, 1e-300)
        excess += expm1_excess((sigma - 1) * growth)
        return (total_seen_shape(n, k, sigma) * special.expit(y) - alpha * excess) / (n - k) - 1

    def sigma_score(self) -> Floats:
        """∂ log partition weight / ∂σ."""

        def derivative(rows: Ints, t: Floats) -> Floats:
            growth = self.log_growth(rows, t)
            x = np.clip(self.sigma[rows, None] * growth, 1e-100, 300)
            slope = special.exprel(x) - expm1_excess(x) / x**2  # of exprel
            return growth * (self.k[rows, None] - self.alpha[rows, None] * growth * slope)

        return self.offsets.expect(derivative)
