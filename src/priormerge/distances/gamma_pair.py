"""Two posteriors of the gamma form: the same quantities in closed form, free of cancellation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma.gaps import jump_gap, jump_variance, mean_one_gap
from priormerge.crm.gamma.laws import gamma_difference_sd, gamma_w1
from priormerge.crm.gamma.tails import Discount
from priormerge.distances.posterior_pair import (
    ConditionalPair,
    Means,
    PosteriorPair,
    Quantities,
    Variances,
)
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import normal_rule
from priormerge.posteriors.gamma_form import SMALLEST_LATENT, GammaConditional, GammaPosteriors

#: The error in a quantile of V, as a share of its spread.
_QUANTILE_ERROR = 1e-7
#: The two kinds of jumps.
NEW, SEEN = 0, 1


@dataclass(frozen=True, eq=False)
class GammaConditionalPair(ConditionalPair):
    """Both posteriors given (V, V′)."""

    first: GammaConditional
    second: GammaConditional

    relative_error = 1e-8

    @cached_property
    def log_rate_ratio(self) -> Floats:
        """log(c′/c)."""
        return _log_ratio(self.first.rate, self.second.rate, self._rate_growth)

    @cached_property
    def log_new_ratio(self) -> Floats:
        """log(w′/w)."""
        return _log_ratio(self.first.new, self.second.new, -self.surplus / self.first.new)

    @cached_property
    def seen_difference_line(self) -> tuple[Floats, Floats]:
        """The first mean weight less the second at a value seen once, and per further sighting."""
        first, second = self.first, self.second
        growth = np.where(first.seen_shape > 0, self._rate_growth, 0.0)
        at_singleton = (1 - first.sigma) * growth + (second.sigma - first.sigma)
        return at_singleton / second.rate, growth / second.rate

    @cached_property
    def seen_difference(self) -> Floats:
        at_singleton, per_repeat = self.seen_difference_line
        repeats = self.first.histograms.sizes[:, None, :] - 1
        return at_singleton[..., None] + repeats * per_repeat[..., None]

    @cached_property
    def surplus(self) -> Floats:
        first, second = self.first, self.second
        moved = (first.latent - second.latent) * first.seen_shape - first.latent * self._shift
        return moved / first.rate / second.rate

    def seen_gaps(self) -> Floats:
        gaps = gamma_w1(self.first.shapes, self._shape_difference, self.log_rate_ratio[..., None])
        return gaps * self._is_real / self.first.rate[..., None]

    @cached_property
    def unseen_gap(self) -> Floats:
        sigmas = self.first.sigma, self.second.sigma
        return self.first.new * jump_gap(*sigmas, self.log_rate_ratio, self.log_new_ratio)

    def paired_variances(self) -> Variances:
        first, log_rate = self.first, self.log_rate_ratio
        unseen = jump_variance(first.sigma, self.second.sigma, log_rate, self.log_new_ratio)
        seen = gamma_difference_sd(first.shapes, self._shape_difference, log_rate[..., None])
        seen *= self._is_real / first.rate[..., None]
        return Variances(unseen * (first.new / first.rate), seen**2)

    def by_kinds(self, gap: Callable[[Discount, Discount, Floats], Floats]) -> Floats:
        """(2, 2, R, Q): `gap` between the NEW or SEEN jumps of one side and those of the other."""
        own, other, log_rate = self.first.sigma, self.second.sigma, self.log_rate_ratio
        seen_seen = gap(0.0, 0.0, log_rate)
        new_seen = gap(own, 0.0, log_rate) if np.any(own) else seen_seen
        if not np.any(other):
            return np.array([[new_seen, new_seen], [seen_seen, seen_seen]])
        seen_new = gap(0.0, other, log_rate)
        new_new = gap(own, other, log_rate) if np.any(own) else seen_new
        return np.array([[new_new, new_seen], [seen_new, seen_seen]])

    @cached_property
    def kind_cost(self) -> Floats:
        return self.by_kinds(mean_one_gap)

    @cached_property
    def kind_plan(self) -> Floats:
        """(2, 2, R, Q): the mass sent from kind to kind, when as little as can be changes kind."""
        first, second = self.first, self.second
        seen = np.minimum(first.seen_shape / first.rate, second.seen_shape / second.rate)
        to_seen, to_new = np.maximum(self.surplus, 0.0), np.maximum(-self.surplus, 0.0)
        return np.array([[np.minimum(first.new, second.new), to_seen], [to_new, seen]])

    @cached_property
    def _shift(self) -> Floats:
        """k(σ′ − σ)."""
        return self.first.histograms.k[:, None] * (self.second.sigma - self.first.sigma)

    @cached_property
    def _rate_growth(self) -> Floats:
        """c′/c − 1."""
        return (self.second.latent - self.first.latent - self._shift) / self.first.rate

    @cached_property
    def _is_real(self) -> np.ndarray:
        return self.first.histograms.multiplicities[:, None, :] > 0

    @property
    def _shape_difference(self) -> Floats:
        # With equal shapes, the classes that only pad a histogram take no root search.
        difference = np.asarray(self.first.sigma - self.second.sigma)[..., None]
        return np.where(self._is_real, difference, 0.0)


def _log_ratio(first: Floats, second: Floats, growth: Floats) -> Floats:
    """log(second/first), where growth = second/first − 1 keeps its digits near 0."""
    return np.where(growth > -0.5, np.log1p(np.maximum(growth, -0.5)), np.log(second / first))


class GammaPair(PosteriorPair):
    """Two priors of the gamma form."""

    sides: tuple[GammaPosteriors, GammaPosteriors]
    is_closed_form = True

    def at_scores(self, rows: Ints, scores: Floats) -> GammaConditionalPair:
        first, second = (side.at_scores(rows, scores) for side in self.sides)
        return GammaConditionalPair(rows, first, second)

    def given(self, rows: Ints, latent: Floats, other_latent: Floats) -> GammaConditionalPair:
        """Both posteriors at any values (R, Q) of V and V′."""
        first, second = self.sides
        return GammaConditionalPair(
            rows, first.given(rows, latent), second.given(rows, other_latent)
        )

    @cached_property
    def noise(self) -> Floats:
        return np.zeros(len(self.rows))

    @cached_property
    def unresolved(self) -> Floats:
        """What may be lost, or made up, by the rounding of two random V.

        Their quantiles carry an error, and with no data both may be too small to be told apart.
        """
        lost, (first, second) = np.zeros(len(self.rows)), self.sides
        rows = np.flatnonzero(self.both_random)
        if not rows.size or first.form == second.form:
            return lost
        given = self.at_scores(rows, np.array([-1.0, 1.0]))
        differ = given.log_rate_ratio.any(axis=1)  # equal laws round alike, which cancels
        for side in (given.first, given.second):
            spread = np.diff(np.log(side.rate))[:, 0] / 2
            lost[rows] += differ * (_QUANTILE_ERROR * spread + 4e-15 * side.new[:, 1])
        if (rows := rows[self.histograms.n[rows] == 0]).size:
            scores, weights = normal_rule(7.0, 281)
            larger = np.maximum(
                first.law.at_scores(rows, scores), second.law.at_scores(rows, scores)
            )
            lost[rows] += (larger < 1e6 * SMALLEST_LATENT) @ weights
        # Once finitely many labels are all seen, both V may be below the least that is kept.
        return 2 * lost + 4 * SMALLEST_LATENT * (first.is_finite and second.is_finite)

    def mean_distance(self, given: GammaConditionalPair, rtol: float) -> Estimate:
        """BL between the two mean measures given (V, V′)."""
        seen = given.seen_difference
        return self.space.bounded_lipschitz(given.rows, given.second.new, seen, rtol)

    def mean_measures(self, rtol: float) -> Means:
        """The mean weight at an atom is linear in its count, so two expectations give them all."""
        n, k = self.histograms.n, self.histograms.k

        def weights(given: GammaConditionalPair, _: Ints) -> Quantities:
            at_singleton, per_repeat = given.seen_difference_line
            return {
                "firsts": Estimate.rounded(k[given.rows, None] * at_singleton),
                "repeats": Estimate.rounded((n - k)[given.rows, None] * per_repeat),
                "other_new": Estimate.rounded(given.second.new * (not self.space.same_base)),
            }

        means = self.expect(weights, rtol / 8)
        firsts, repeats = means["firsts"], means["repeats"]
        per_first = 1 / np.maximum(k, 1)[:, None]
        per_repeat = (self.histograms.sizes - 1) / np.maximum(n - k, 1)[:, None]
        seen = Estimate(
            firsts.value[:, None] * per_first + repeats.value[:, None] * per_repeat,
            firsts.error[:, None] * per_first + repeats.error[:, None] * per_repeat,
        )
        return Means(self._between(means["other_new"], seen, rtol), seen.value)

    def predictive_distance(self, rtol: float) -> Estimate:
        first, second = (side.at_predictive for side in self.sides)
        found = self.mean_distance(GammaConditionalPair(self.rows, first, second), rtol / 2)[:, 0]
        movable = sum((side.new * side.seen_shape / side.rate)[:, 0] for side in (first, second))
        error = 2 * GammaPosteriors.predictive_error * movable * self.is_random
        return Estimate(found.value, found.error + error)

    def _scores_at_once(self, problems: int) -> None:
        return None
