"""Two posteriors of the one gamma form, for a batch of data sets.

Given V, with c = V + n − kσ, a scaled posterior has unseen mass w = V/c with jumps G(σ, c), and
a jump Gamma(n_i − σ, rate c) at each observed value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.lineup import Lineup
from priormerge.measures.gamma.gaps import mean_one_gap
from priormerge.measures.histograms import Histograms
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import Integrand, expectation, normal_rule
from priormerge.numerics.special import total_seen_shape
from priormerge.priors.prior import GammaFormPrior
from priormerge.spaces import Space

#: With no data c = V, and below this its square is no longer a 64-bit number.
SMALLEST_LATENT = 1e-140
#: The error in a quantile of V, as a share of its spread.
_QUANTILE_ERROR = 1e-7
NEW, SEEN = 0, 1


@dataclass(frozen=True, eq=False)
class Side:
    """One posterior at R data sets and Q values of V. Arrays are (R, Q), or (R, Q, C) by class."""

    sigma: float
    latent: Floats
    histograms: Histograms

    @cached_property
    def seen_shape(self) -> Floats:
        return total_seen_shape(self.histograms.n, self.histograms.k, self.sigma)[:, None]

    @cached_property
    def rate(self) -> Floats:
        return self.latent + self.seen_shape

    @cached_property
    def new(self) -> Floats:
        return self.latent / self.rate

    @cached_property
    def shapes(self) -> Floats:
        return self.histograms.sizes[:, None, :] - self.sigma

    @cached_property
    def seen(self) -> Floats:
        return self.shapes / self.rate[..., None]


@dataclass(frozen=True, eq=False)
class Given:
    """Both posteriors given (V, V′), for `rows` of the batch. Differences do not cancel."""

    rows: Ints
    first: Side
    second: Side

    @cached_property
    def _rate_growth(self) -> Floats:
        """c′/c − 1."""
        first, second = self.first, self.second
        shift = first.histograms.k[:, None] * (second.sigma - first.sigma)
        return (second.latent - first.latent - shift) / first.rate

    @cached_property
    def log_rate_ratio(self) -> Floats:
        """log(c′/c)."""
        return _log_ratio(self.first.rate, self.second.rate, self._rate_growth)

    @cached_property
    def seen_difference_line(self) -> tuple[Floats, Floats]:
        """The first mean weight less the second at a value seen once, and per further sighting."""
        first, second = self.first, self.second
        growth = np.where(first.seen_shape > 0, self._rate_growth, 0.0)
        at_singleton = (1 - first.sigma) * growth + (second.sigma - first.sigma)
        return at_singleton / second.rate, growth / second.rate

    @cached_property
    def seen_difference(self) -> Floats:
        """The first mean weight less the second, at an atom of each count class."""
        at_singleton, per_repeat = self.seen_difference_line
        repeats = self.first.histograms.sizes[:, None, :] - 1
        return at_singleton[..., None] + repeats * per_repeat[..., None]

    @cached_property
    def surplus(self) -> Floats:
        """w − w′."""
        first, second = self.first, self.second
        shift = first.histograms.k[:, None] * (second.sigma - first.sigma)
        moved = (first.latent - second.latent) * first.seen_shape - first.latent * shift
        return moved / first.rate / second.rate

    @cached_property
    def log_new_ratio(self) -> Floats:
        """log(w′/w)."""
        return _log_ratio(self.first.new, self.second.new, -self.surplus / self.first.new)

    def by_kinds(self, gap: Callable[[float, float, Floats], Floats]) -> Floats:
        """(2, 2, R, Q): `gap` between the NEW or SEEN jumps of one side and those of the other."""
        own, other = (self.first.sigma, 0.0), (self.second.sigma, 0.0)
        pairs = {(a, b) for a in own for b in other}
        gaps = {pair: gap(*pair, self.log_rate_ratio) for pair in pairs}
        return np.array([[gaps[a, b] for b in other] for a in own])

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


def _log_ratio(first: Floats, second: Floats, growth: Floats) -> Floats:
    """log(second/first), where growth = second/first − 1 keeps its digits near 0."""
    return np.where(growth > -0.5, np.log1p(np.maximum(growth, -0.5)), np.log(second / first))


class PosteriorPair:
    """Two priors and S data sets, with the laws of V and V′ in each."""

    def __init__(
        self, first: GammaFormPrior, second: GammaFormPrior | Lineup, space: Space
    ) -> None:
        self.priors, self.space = (first, second), space
        self.histograms = space.histograms
        self.rows = np.arange(len(self.histograms))
        n, k = self.histograms.n, self.histograms.k
        self.laws = first.latent_law(n, k), second.latent_law(n, k)
        self.is_random = self.laws[0].is_random | self.laws[1].is_random
        self.both_random = self.laws[0].is_random & self.laws[1].is_random

    def given(self, rows: Ints, latent: Floats, other_latent: Floats) -> Given:
        histograms = self.histograms[rows]
        first, second = (
            Side(prior.sigma, np.clip(values, SMALLEST_LATENT, 1 / SMALLEST_LATENT), histograms)
            for prior, values in zip(self.priors, (latent, other_latent), strict=True)
        )
        return Given(rows, first, second)

    def at_scores(self, rows: Ints, scores: Floats) -> Given:
        """V and V′ paired by their quantiles."""
        return self.given(rows, *(law.at_scores(rows, scores) for law in self.laws))

    def expect(
        self,
        function: Callable[[Given], Estimate],
        rtol: float,
        rows: Ints | None = None,
        atol: Floats | float = 0.0,
        judged: int | None = None,
    ) -> Estimate:
        """The mean (K, rows) of `function` (K, R, Q), with V and V′ paired by their quantiles."""
        chosen = self.rows if rows is None else rows
        return self.average(
            lambda some, scores: function(self.at_scores(chosen[some], scores)),
            chosen,
            rtol,
            atol,
            judged,
        )

    def average(
        self,
        integrand: Integrand,
        rows: Ints,
        rtol: float,
        atol: Floats | float = 0.0,
        judged: int | None = None,
    ) -> Estimate:
        """`expectation` of problems that belong to the data sets `rows`, which may repeat."""
        return expectation(
            integrand,
            self.is_random[rows],
            rtol,
            atol=atol,
            judged=judged,
            steps=lambda problem: self.steps(rows[problem]),
        )

    def steps(self, row: int) -> Floats:
        """The probabilities at which a discrete V or V′ jumps."""
        return np.concatenate([law.steps(row) for law in self.laws])

    def mean_distance(self, given: Given, rtol: float) -> Estimate:
        """BL between the two mean measures given (V, V′)."""
        seen = given.seen_difference
        return self.space.bounded_lipschitz(given.rows, given.second.new, seen, rtol)

    @cached_property
    def unresolved(self) -> Floats:
        """Half of the distance that may be lost, or made up, by the rounding of two random V.

        Their quantiles carry an error, and with no data both may be too small to be told apart.
        """
        lost = np.zeros(len(self.rows))
        rows = np.flatnonzero(self.both_random)
        if not rows.size or self.priors[0] == self.priors[1]:
            return lost
        given = self.at_scores(rows, np.array([-1.0, 1.0]))
        differ = given.log_rate_ratio.any(axis=1)  # one law on both sides has one error
        for side in (given.first, given.second):
            spread = np.diff(np.log(side.rate))[:, 0] / 2
            lost[rows] += differ * (_QUANTILE_ERROR * spread + 4e-15 * side.new[:, 1])
        if (rows := rows[self.histograms.n[rows] == 0]).size:
            scores, weights = normal_rule(7.0, 281)
            larger = np.maximum(*(law.at_scores(rows, scores) for law in self.laws))
            lost[rows] += (larger < 1e6 * SMALLEST_LATENT) @ weights
        return lost
