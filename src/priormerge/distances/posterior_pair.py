"""Two posteriors for a batch of data sets, with their latent variables paired by quantiles.

What is here holds for any two conditional posteriors. Subclasses put closed forms in its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import LAWS_AT_ONCE, Floats, Ints
from priormerge.crm.gamma.gaps import LEAST_SMOOTH
from priormerge.crm.jumps.areas import tail_gaps
from priormerge.crm.jumps.batches import Batch, GammaJumpBatch
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import expectation, is_sharp, normal_rule
from priormerge.posteriors.conditional import ChosenJumps, Conditional, PosteriorBatch
from priormerge.spaces import Space

#: Named quantities, each of shape (R, Q) or (R, Q, C); or their means, (R,) or (R, C).
Quantities = dict[str, Estimate]

_ROUNDING = 1e-12  # in sums of masses that come to 1
_DENSITY_ERROR = 1e-9  # relative, in integrals of a Lévy density
_SCORES, _NORMAL_WEIGHTS = normal_rule(6.0, 33)
_LOG_RANKS = np.arange(-40.0, 60.1, 0.5)


class UnseenCost(NamedTuple):
    """(R, Q): pairing the unseen jumps by rank, and moving what they have in common."""

    gap: Estimate
    moved: Estimate


class Variances(NamedTuple):
    """Of the difference of paired jumps: all the unseen, (R, Q), and one seen, (R, Q, C)."""

    unseen: Floats
    seen: Floats


class Means(NamedTuple):
    """BL(E μ, E μ′), and E μ − E μ′ at an atom of each count class, (S, C)."""

    distance: Estimate
    seen_difference: Floats


@dataclass(frozen=True, eq=False)
class ConditionalPair:
    """Both posteriors given their latent variables, for `rows` of the batch."""

    rows: Ints
    first: Conditional
    second: Conditional

    #: The error of the tabulated law of U, which every quantity here inherits.
    relative_error = 1e-6

    def estimate(self, values: Floats) -> Estimate:
        return Estimate.rounded(values, self.relative_error)

    @cached_property
    def seen_difference(self) -> Floats:
        """(R, Q, C): the first mean weight less the second, at an atom of each count class."""
        return self.first.seen - self.second.seen

    @cached_property
    def surplus(self) -> Floats:
        """(R, Q): w − w′, the difference of the unseen masses."""
        return self.first.new - self.second.new

    def seen_gaps(self) -> Floats:
        """(R, Q, C): W₁ between the two laws of the jump at an atom of each count class."""
        return self._by_class(
            lambda chosen: tail_gaps(self.first.seen_jumps(chosen), self.second.seen_jumps(chosen)),
            self.relative_error / 4,
        )

    @cached_property
    def unseen_gap(self) -> Floats:
        """(R, Q): W_* between the two Lévy measures at unseen values."""
        gaps = tail_gaps(self.first.unseen_jumps(), self.second.unseen_jumps())
        return gaps.reshape(self.first.new.shape)

    def unseen_cost(self, base_distance: float) -> UnseenCost:
        moved = base_distance * common_mass(self.first.new, self.second.new, self.unseen_gap)
        return UnseenCost(self.estimate(self.unseen_gap), self.estimate(moved))

    def paired_variances(self) -> Variances:
        """Upper bounds, with the unseen jumps paired by rank and the seen ones by quantiles."""
        sides = (self.first, self.second)

        def seen(chosen: ChosenJumps) -> Floats:
            own, other = (
                laws.inverse_tails(ndtr(_SCORES)) - laws.means[:, None]
                for laws in (side.seen_jumps(chosen) for side in sides)
            )
            return _sum_from_above((own - other) ** 2 * _NORMAL_WEIGHTS)

        rtol = 1e-3
        return Variances(self._unseen_variance(), (1 + rtol) * self._by_class(seen, rtol))

    def _unseen_variance(self) -> Floats:
        variances = variance_by_rank(self.first.unseen_jumps(), self.second.unseen_jumps())
        return variances.reshape(self.first.new.shape)

    def _by_class(self, function: Callable[[ChosenJumps], Floats], rtol: float) -> Floats:
        varies = self.first.varies or self.second.varies
        found = self.first.by_class(lambda chosen: function(chosen)[:, None], 1, rtol, varies)
        return np.maximum(found[..., 0], 0.0)


def common_mass(new: Floats, other_new: Floats, gap: Floats) -> Floats:
    """The sum of min(s, s′) over jumps that are paired by rank."""
    return np.maximum(new + other_new - gap, 0.0) / 2


def variance_by_rank(first: Batch, second: Batch) -> Floats:
    """An upper bound on Var Σ (s − s′) for each row, over jumps that are paired by rank."""
    ranks, rows = np.exp(_LOG_RANKS), np.arange(len(first.means))
    own, other = first.inverse_tails(ranks), second.inverse_tails(ranks)
    terms = (own - other) ** 2 * ranks * (_LOG_RANKS[1] - _LOG_RANKS[0])
    variance = _sum_from_above(terms)
    # Finitely many jumps may end between two ranks. A peak costs the rule one term at most.
    if any(isinstance(x, GammaJumpBatch) and x.sigma < LEAST_SMOOTH for x in (first, second)):
        variance += terms.max(axis=1)
    # Jumps rarer than the first rank may still hold a mass m. Adding m²/rank pays for that.
    for jumps, sizes in ((first, own), (second, other)):
        variance += jumps.excess(rows, np.log(sizes[:, 0] + 1e-300)) ** 2 / ranks[0]
    return variance


def _sum_from_above(terms: Floats) -> Floats:
    """A trapezoid rule plus its error, which the rule with twice the step shows.

    The first term stands for the largest jumps. A multiple of it covers the still larger ones.
    """
    total = terms.sum(axis=1)
    return total + 2 * np.abs(total - 2 * terms[:, ::2].sum(axis=1)) + 1e3 * terms[:, 0]


class PosteriorPair:
    """The posteriors of two priors given each of the S data sets that `space` holds."""

    #: Whether a bound costs so little that it is always worth trying, and in full.
    is_closed_form = False
    #: Whether the jumps of either side depend on location.
    varies = False

    def __init__(self, first: PosteriorBatch, second: PosteriorBatch, space: Space) -> None:
        self.sides, self.space, self.histograms = (first, second), space, first.histograms
        self.rows = np.arange(len(self.histograms))
        self.is_random = first.is_random | second.is_random
        self.both_random = first.is_random & second.is_random

    def at_scores(self, rows: Ints, scores: Floats) -> ConditionalPair:
        first, second = (side.at_scores(rows, scores) for side in self.sides)
        return ConditionalPair(rows, first, second)

    def steps(self, row: int) -> Floats:
        """The probabilities at which a discrete latent variable jumps."""
        return np.concatenate([side.steps(row) for side in self.sides])

    @cached_property
    def noise(self) -> Floats:
        """(S,): the absolute error of a sum over all the jumps, which no refinement removes.

        An error in the density moves the whole unseen mass, but only about 1/m of a jump seen m
        times. Over all the seen jumps, that comes to k/n.
        """
        unseen = sum(side.predictive.new for side in self.sides)
        seen = self.histograms.k / np.maximum(self.histograms.n, 1)
        return _ROUNDING + self._rounding + _DENSITY_ERROR * (unseen + seen)

    @property
    def spread_noise(self) -> Floats:
        """(S,): the same for a standard deviation, whose outer quantiles magnify rounding."""
        return 100 * self._rounding

    @property
    def _rounding(self) -> Floats:
        return np.zeros(len(self.rows)) + self.sides[0].rounding + self.sides[1].rounding

    @property
    def unresolved(self) -> Floats:
        """(S,): how far every bound is rounded outward, besides its own error."""
        return self.noise

    def expect(
        self,
        function: Callable[[Any, Ints], Quantities],
        rtol: float,
        judged: Sequence[str] = (),
        rows: Ints | None = None,
        atol: Floats | float = 0.0,
    ) -> Quantities:
        """The means over the latent variables, refined to `rtol`.

        `judged` names the quantities, each (R, Q), that must reach it; by default all must.
        There is one problem for each of `rows`, which may repeat. `function` is told which of the
        problems it is given.
        """
        chosen = self.rows if rows is None else rows
        shapes: dict[str, tuple[int, ...]] = {}

        def stacked(problems: Ints, scores: Floats) -> Floats:
            found = function(self.at_scores(chosen[problems], scores), problems)
            lines = []
            for name in [*judged, *(name for name in found if name not in judged)]:
                both = np.array(np.broadcast_arrays(found[name].value, found[name].error))
                shapes[name] = both.shape[3:]
                lines.append(both.reshape(*both.shape[:3], -1).transpose(0, 3, 1, 2))
            return np.concatenate(lines, axis=1)

        def integrand(problems: Ints, scores: Floats) -> Estimate:
            length = self._scores_at_once(len(problems)) or len(scores)
            parts = (scores[at : at + length] for at in range(0, len(scores), length))
            return Estimate(*np.concatenate([stacked(problems, part) for part in parts], axis=-1))

        means = expectation(
            integrand,
            self.is_random[chosen],
            rtol,
            atol=np.maximum(atol, np.maximum(self.noise, self.unresolved / 10)[chosen]),
            judged=len(judged) or None,
            steps=lambda problem: self.steps(chosen[problem]),
            is_per_call=is_sharp(rtol) and self._is_small(len(chosen)),
            # A rare U can press the jumps against their largest size, and hold all the distance.
            surprise=0.0 if self.is_closed_form else 1.0,
        )
        result, start = {}, 0
        for name, shape in shapes.items():
            part = means[start : (start := start + int(np.prod(shape)))]
            result[name] = Estimate(*(x.T.reshape(-1, *shape) for x in (part.value, part.error)))
        return result

    def mean_measures(self, rtol: float) -> Means:
        def weights(given: ConditionalPair, _: Ints) -> Quantities:
            by_class = given.seen_difference * self.histograms.multiplicities[given.rows, None]
            return {
                "moved": given.estimate(np.abs(by_class).sum(axis=2)),
                "other_new": given.estimate(given.second.new * (not self.space.same_base)),
                "seen": given.estimate(given.seen_difference),
            }

        means = self.expect(weights, rtol / 8, judged=["moved", "other_new"])
        return Means(self._between(means["other_new"], means["seen"], rtol), means["seen"].value)

    def predictive_distance(self, rtol: float) -> Estimate:
        """BL between the two predictive distributions."""
        first, second = (side.predictive for side in self.sides)
        # New and seen mass add up to 1, so the error is relative to the smaller of the two.
        error = self.noise * (self.histograms.n > 0) + sum(
            side.predictive_error * np.minimum(side.predictive.new, 1 - side.predictive.new)
            for side in self.sides
        )
        shares = self.histograms.sizes / np.maximum(self.histograms.n, 1)[:, None]
        other_new = Estimate(second.new, error * (not self.space.same_base))
        seen = Estimate(first.seen - second.seen, error[:, None] * shares)
        return self._between(other_new, seen, rtol)

    def _between(self, other_new: Estimate, seen: Estimate, rtol: float) -> Estimate:
        """BL from the second side's weight on its base and the differences by count class."""
        found = self.space.bounded_lipschitz(
            self.rows, other_new.value[:, None], seen.value[:, None], rtol / 2
        )[:, 0]
        misplaced = (seen.error * self.histograms.multiplicities).sum(axis=1) + other_new.error
        return Estimate(found.value, found.error + 2 * misplaced)

    def _is_small(self, problems: int) -> bool:
        """Whether an integrand takes little more time than NumPy's overhead."""
        solves_transport = self.is_closed_form and self.space.has_geometry
        return problems * self.histograms.sizes.shape[1] <= 100 and not (
            self.varies or solves_transport
        )

    def _scores_at_once(self, problems: int) -> int | None:
        return max(1, LAWS_AT_ONCE // problems)
