"""The latent variable of the normalized generalized gamma: y = log U, and V = α(1 + U)^σ."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.numerics.grid_law import GridLaw
from priormerge.numerics.numeric_law import DEPTH, NumericLaw, ladder_edges
from priormerge.numerics.roots import Derivatives, Functions, rising_roots, roots_between
from priormerge.numerics.special import expm1_excess, nonzero, softplus_step, total_seen_shape
from priormerge.posteriors.latent import SMALLEST, FallingLaw, InvertedLaw, LatentLaw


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

    @staticmethod
    def of(alpha: Floats, sigma: Floats, n: Floats, k: Floats) -> "LogU":
        """The law, for discounts of one sign."""
        return (_FiniteLogU if (sigma < 0).any() else LogU)(alpha, sigma, n, k)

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

    @cached_property
    def grid(self) -> GridLaw | None:
        """The same law to two or three digits, if it is near enough to a bell."""
        rise, v = special.expit(self.modes), self.value(np.arange(len(self.n)), 0.0)[:, 0]
        curvature = (self.n + v - self.k * self.sigma) * rise * special.expit(-self.modes)
        curvature += self.sigma * v * rise**2
        return GridLaw.of(self.log_density, curvature**-0.5) if curvature.min() > 0.1 else None

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        modes, n, k = self.modes[rows, None], self.n[rows, None], self.k[rows, None]
        sigma, step = self.sigma[rows, None], softplus_step(modes, t)
        # From the larger of V here and V at the mode, since the smaller may underflow.
        exponent = sigma * self.log_growth(rows, 0.0) + np.maximum(sigma * step, 0)
        larger = self.alpha[rows, None] * np.exp(np.minimum(exponent, 500))
        growth = larger * special.exprel(-np.abs(sigma * step))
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

    def log_partition_weight(self, offsets: GridLaw | None = None) -> Floats:
        constant = self.k * np.log(self.alpha) - special.gammaln(self.n)
        return constant + self._log_height(self.modes) + (offsets or self.offsets).log_total

    def _log_height(self, y: Floats) -> Floats:
        growth = np.logaddexp(0, y)
        exponent = self.k * self.sigma - self.alpha * special.exprel(self.sigma * growth)
        return exponent * growth - self.n * np.logaddexp(0, -y)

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
        excess = expm1_excess(sigma * growth) * (1 - sigma) / nonzero(sigma)
        excess += expm1_excess((sigma - 1) * growth)
        return (total_seen_shape(n, k, sigma) * special.expit(y) - alpha * excess) / (n - k) - 1

    def sigma_score(self) -> Floats:
        """∂ log partition weight / ∂σ."""

        def derivative(rows: Ints, t: Floats) -> Floats:
            growth = self.log_growth(rows, t)
            x = nonzero(np.minimum(self.sigma[rows, None] * growth, 300))
            slope = special.exprel(x) - expm1_excess(x) / x**2  # of exprel
            return growth * (self.k[rows, None] - self.alpha[rows, None] * growth * slope)

        return self.offsets.expect(derivative)


@dataclass(frozen=True, eq=False)
class RoughLogU(LatentLaw):
    """The law of V and the partition weights from a `grid`: enough for draws, and far quicker."""

    exact: LogU
    grid: GridLaw

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return np.ones(len(self.exact.n), dtype=bool)

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        offsets = self.grid.at_scores(rows, z * np.sign(self.exact.sigma[rows, None]))
        return np.maximum(self.exact.value(rows, offsets), SMALLEST)

    def law_of_v(self) -> LatentLaw:
        return self

    def new_value_odds(self) -> Floats:
        return self.exact.new_value_odds()

    def log_partition_weight(self) -> Floats:
        return self.exact.log_partition_weight(self.grid)


class _FiniteLogU(LogU):
    """For σ = -γ < 0, given that the measure has a jump. V then falls as U rises.

    The density is level where U(kγ + V) = n. That product rises, except that for γ > 1 it may fall
    on one interval around U = 2/(γ - 1). So there may be a second mode.
    """

    @cached_property
    def modes(self) -> Floats:
        first, _, second = self._level_points
        return np.where(self._log_height(first) >= self._log_height(second), first, second)

    @cached_property
    def offsets(self) -> NumericLaw:
        first, _, second = self._level_points
        gap = first + second - 2 * self.modes
        gap[np.abs(self._log_height(first) - self._log_height(second)) > DEPTH] = 0
        edges = self._edges_around(np.zeros(len(gap)))
        if gap.any():
            edges = np.sort(np.hstack([edges, self._edges_around(gap)]))
        noise = 1e-14 * (np.sqrt(self.n) + (self.n - self.k * self.sigma) * np.abs(gap))
        return NumericLaw(self.log_density, edges, noise=noise)

    @cached_property
    def grid(self) -> GridLaw | None:
        first, _, second = self._level_points
        is_rival = np.abs(self._log_height(first) - self._log_height(second)) < DEPTH
        return None if (is_rival & (first < second)).any() else super().grid

    def _edges_around(self, t: Floats) -> Floats:
        own = ladder_edges(lambda rows, x: self.log_density(rows, t[rows, None] + x), len(t))
        return t[:, None] + own

    def law_of_v(self) -> FallingLaw:
        first, valley, second = self._level_points
        steps = np.full(len(first), np.nan)
        if (first < second).any():
            beyond = self.offsets.expect(lambda rows, t: t > (valley - self.modes)[rows, None])
            steps[first < second] = beyond[first < second]
        return FallingLaw(self.offsets, self.value, steps)

    def log_partition_weight(self, offsets: GridLaw | None = None) -> Floats:
        return super().log_partition_weight(offsets) - np.log(-np.expm1(self.alpha / self.sigma))

    def alpha_score(self) -> Floats:
        return super().alpha_score() - self._empty_score / np.minimum(self.k, self.n - self.k)

    def sigma_score(self) -> Floats:
        return super().sigma_score() + self._empty_score / self.sigma

    @property
    def _empty_score(self) -> Floats:
        """∂ log P(the measure has a jump) / ∂ log α."""
        return 1 / special.exprel(np.minimum(-self.alpha / self.sigma, 500))

    @cached_property
    def _level_points(self) -> Floats:
        """(3, S): the lower mode, the valley and the upper mode, all equal if there is one mode."""
        gamma, every = -self.sigma, np.arange(len(self.n))
        log_seen, log_n = np.log(self.k * gamma), np.log(self.n)

        def log_odds(rows: Ints, y: Floats) -> Floats:
            """log V/kγ."""
            return np.log(self.alpha[rows]) - log_seen[rows] - gamma[rows] * np.logaddexp(0, y)

        def shortfall(rows: Ints, y: Floats) -> Floats:
            return log_n[rows] - y - log_seen[rows] - np.logaddexp(0, log_odds(rows, y))

        def slope(rows: Ints, y: Floats) -> Floats:
            """Of log U(kγ + V)."""
            return 1 - gamma[rows] * special.expit(y) * special.expit(log_odds(rows, y))

        def root(function: Functions, rows: Ints, left: Floats, right: Floats) -> Floats:
            values = function(rows, left), function(rows, right)
            return roots_between(lambda at, y: function(rows[at], y), (left, right), values)

        low, high = log_n - np.log(self.k * gamma + self.alpha) - 1, log_n - log_seen + 1
        points = np.tile(root(shortfall, every, low, high), (3, 1))
        bend = np.log(2 / np.maximum(gamma - 1, 1e-100))
        if (rows := np.flatnonzero(slope(every, bend) < 0)).size:
            crest, trough = (root(slope, rows, bend[rows], bend[rows] + far) for far in (-2, 300))
            has_two = (shortfall(rows, crest) < 0) & (shortfall(rows, trough) > 0)
            rows, ends = rows[has_two], np.array([low[rows], crest, trough, high[rows]])[:, has_two]
            points[:, rows] = [root(shortfall, rows, *pair) for pair in pairwise(ends)]
        return points
