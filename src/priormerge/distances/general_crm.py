"""Bounds on W_BL when a prior is a general CRM, whose posterior is known only by quadrature."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.bounds.matched import cost_of_moving
from priormerge.distances.bounds.wrapped import best_wave, frequencies
from priormerge.distances.general_sides import Parts, side_of
from priormerge.distances.quadrature import Estimate, expectation
from priormerge.distances.result import Distance, Method
from priormerge.distances.spaces import Placed, Space
from priormerge.errors import SolverError
from priormerge.measures.data import Data
from priormerge.measures.jumps.batches import Mixture
from priormerge.measures.jumps.gaps import GAP_ERROR, Cuts, tail_gaps
from priormerge.priors.crm_given_u import in_chunks
from priormerge.priors.prior import Prior

# The components of `GeneralPair.costs`; the differences in mean weight by count class follow.
MATCHED, PIECES, SURPLUS, UNSEEN_GAP, OTHER_NEW, CLASSES = range(6)

_LATENT_ERROR = 1e-6  # relative, from the tabulated law of U


def general_distance(
    first: Prior, second: Prior, data: Data, space: Space, rtol: float
) -> Distance:
    """The bracket on W_BL, and W_AD if there are no data; otherwise that is not known to exist."""
    placed, base_distance = space.place([data], rtol), space.base_distance(rtol / 2)
    if first == second:
        costs = Estimate.rounded(np.zeros(CLASSES + len(data.sizes)))
        means = predictive = costs[0]
        lower = {Method.MEANS: 0.0}
    else:
        pair = GeneralPair(first, second, data, on_labels=first.base is None)
        costs = pair.costs(float(base_distance.high), rtol)
        means = _between_means(placed, data, costs[OTHER_NEW:], space.same_base, rtol)
        predictive = _between_means(placed, data, pair.predictives, space.same_base, rtol)
        lower = {Method.MEANS: max(float(means.low), 0.0), Method.PIECES: float(costs.low[PIECES])}
        if (best := max(lower.values())) < 0.9 * costs.value[MATCHED]:
            lower[Method.TOTAL_MASS] = pair.total_mass_gap(best, rtol)
    upper = {Method.MATCHED: float(costs.high[MATCHED]), Method.DIAMETER: 2.0}
    lower_method, upper_method = (
        max(lower, key=lower.__getitem__),
        min(upper, key=upper.__getitem__),
    )
    if not lower[lower_method] <= upper[upper_method]:
        raise SolverError("The bounds on the distance cross, so a numerical error was misjudged.")
    exists = math.nan if data.n else 1.0
    adapted = costs[UNSEEN_GAP] + base_distance
    return Distance(
        n=data.n,
        k=data.k,
        lower=lower[lower_method],
        upper=upper[upper_method],
        adapted=exists * float(adapted.value),
        jumps=exists * float(costs.value[UNSEEN_GAP]),
        atoms=exists * float(base_distance.value),
        error=exists * float(adapted.error),
        predictive=float(predictive.value),
        predictive_error=float(predictive.error),
        mean_bound=float(means.value),
        lower_method=str(lower_method),
        upper_method=str(upper_method),
        space=space.name,
        scale=float(space.scale),
    )


def _between_means(
    placed: Placed, data: Data, weights: Estimate, same_base: bool, rtol: float
) -> Estimate:
    """BL from the second side's weight on its base, followed by the differences by class."""
    seen = weights.value[1:] if data.n else np.zeros(1)
    found = placed.bounded_lipschitz(
        np.zeros(1, np.int64), weights.value[None, :1], seen[None, None], rtol / 2
    )[0, 0]
    misplaced = weights.error[1:] @ data.multiplicities + weights.error[0] * (not same_base)
    return Estimate(found.value, found.error + 2 * misplaced)


class GeneralPair:
    """Two posteriors with their latent variables paired by quantiles."""

    def __init__(self, first: Prior, second: Prior, data: Data, on_labels: bool) -> None:
        self.data, self.on_labels = data, on_labels
        self.sides = side_of(first, data), side_of(second, data)
        self.is_random = any(side.is_random for side in self.sides)
        # A rough rule, on the scores that `expectation` starts from, to choose test functions by.
        self._scores = np.arange(-3.0, 4.0) if self.is_random else np.zeros(1)
        self._weights = np.exp(-(self._scores**2) / 2) / np.exp(-(self._scores**2) / 2).sum()
        self._rough = self._given(self._scores)

    @property
    def predictives(self) -> Estimate:
        """The second predictive's weight on its base, then the differences by count class."""
        first, second = (side.predictive for side in self.sides)
        # A predictive's error lies in how it shares out the smaller of the new and seen mass.
        share = sum(
            side.predictive_error * min(side.predictive[0], 1 - side.predictive[0])
            for side in self.sides
        )
        values = np.append(second[0], (first - second)[1:])
        if self.data.n == 0:
            return Estimate.rounded(values)
        by_class = (share + GAP_ERROR) * self.data.sizes / self.data.n
        return Estimate(values, np.append(share, by_class))

    def costs(self, base_distance: float, rtol: float) -> Estimate:
        """The matched coupling, the piece-by-piece bound and the mean measures, in one pass."""
        multiplicities = self.data.multiplicities

        def at(first: Parts, second: Parts) -> Estimate:
            new, other_new = first.unseen.means, second.unseen.means
            unseen = tail_gaps(first.unseen, second.unseen)
            matched = unseen + cost_of_moving(base_distance, new, other_new, unseen)
            if first.seen and second.seen:
                matched += tail_gaps(first.seen, second.seen).reshape(len(new), -1) @ multiplicities
            differences = (first.seen_means - second.seen_means).T
            heads = [matched, self._pieces(first, second), new - other_new, unseen, other_new]
            masses = np.vstack(
                [np.full((CLASSES, len(new)), 2.0), (first.seen_means + second.seen_means).T]
            )
            values = np.vstack([heads, differences])
            return Estimate(values, GAP_ERROR * masses + self._latent_error * np.abs(values))

        return self._expect(at, rtol, judged=UNSEEN_GAP + (self.data.n == 0))

    def total_mass_gap(self, to_beat: float, rtol: float) -> float:
        """A lower bound on W₁ between the laws of the total masses; 0 if it is plainly no use."""
        middle = self._given(np.zeros(1))
        variance = max(
            -2 * side.log_characteristic(self.data, np.ones(1))[0].real.item() for side in middle
        )
        if 2 * math.sqrt(variance) < to_beat:
            return 0.0
        period = np.clip([8 * math.sqrt(variance)], 1e-12, 12.0)
        frequency = frequencies(period, 12 if self.data.n or rtol >= 1e-2 else 48)

        def gap(first: Parts, second: Parts) -> tuple[np.ndarray, Floats]:
            (own, error), (other, other_error) = (
                side.log_characteristic(self.data, frequency[0]) for side in (first, second)
            )
            return np.exp(own) - np.exp(other), error + other_error

        at_middle = gap(*middle)[0]
        wave = best_wave(at_middle, frequency)[0]
        if 2 * (at_middle @ wave).real.item() < to_beat:
            return 0.0

        def gain(first: Parts, second: Parts) -> Estimate:
            values, errors = gap(first, second)
            return Estimate((values @ wave).real[None], (errors @ np.abs(wave) + GAP_ERROR)[None])

        return float(self._expect(gain, max(rtol, 1e-2), judged=1).low[0])

    @property
    def _latent_error(self) -> float:
        return _LATENT_ERROR if self.data.n else 0.0

    def _pieces(self, first: Parts, second: Parts) -> Floats:
        """The gain of one test function for each part, the same at every value of the latents."""
        if not self.on_labels:
            return np.zeros(len(first.unseen.means))
        gain = self._unseen_cuts.areas(first.unseen, second.unseen)[:, 0]
        if first.seen and second.seen:
            gain += self._seen_cuts.areas(first.seen, second.seen) @ self.data.multiplicities
        return gain

    @cached_property
    def _unseen_cuts(self) -> Cuts:
        return Cuts.between(*(Mixture(side.unseen, self._weights) for side in self._rough))

    @cached_property
    def _seen_cuts(self) -> Cuts:
        return Cuts.between(
            *(Mixture(side.seen, self._weights) for side in self._rough if side.seen)
        )

    def _given(self, scores: Floats) -> tuple[Parts, Parts]:
        return self.sides[0].at_scores(scores), self.sides[1].at_scores(scores)

    def _expect(
        self, function: Callable[[Parts, Parts], Estimate], rtol: float, judged: int
    ) -> Estimate:
        def integrand(_: Ints, scores: Floats) -> Estimate:
            if np.array_equal(scores, self._scores):
                return function(*self._rough)[:, None]
            found = [function(*self._given(chunk)) for chunk in in_chunks(scores, self.data)]
            values, errors = (
                np.hstack([f.value for f in found]),
                np.hstack([f.error for f in found]),
            )
            return Estimate(values, errors)[:, None]

        return expectation(integrand, np.array([self.is_random]), rtol, judged=judged)[:, 0]
