"""How much the number of clusters, co-clustering and the density differ between two posteriors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.mixtures.clustering import EvenDraws, PartitionPosterior
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.sampler.diagnostics import (
    BATCHES,
    Batched,
    SimulatedArray,
    jackknife_variance,
)
from priormerge.numerics.estimate import Simulated
from priormerge.questions.conclusions import Conclusion

CONCLUSIONS = ("clusters", "coclustering", "density")
NO_ESTIMATE = Simulated(math.nan, math.nan)

_PAIRS, _FEWEST_PARTNERS, _PAIRS_AT_ONCE = 300_000, 32, 20_000
_LABEL_COMPARISONS, _DENSITIES = 5e8, 3e6  # for one posterior
_POINTS_ON_A_LINE, _DRAWS_A_POINT, _POINTS_IN_SPACE = 256, 32, 2048


@dataclass(frozen=True, eq=False)
class Changes:
    """What differs between two posteriors. Figures are NaN where the draws cannot be trusted.

    Attributes:
        conclusions: For "clusters", "coclustering" and "density". Without the data, the last has
            no estimate.
        cluster_count_distance: The total variation between the two laws of the number of clusters.
        largest_coclustering_change: Over all pairs of observations; past n = 548, over a sample.
        observation_changes: For each observation, the mean change in its chance of sharing a
            cluster with another, with `.error`.
    """

    conclusions: dict[str, Conclusion]
    cluster_count_distance: Simulated[float]
    largest_coclustering_change: Simulated[float]
    observation_changes: SimulatedArray

    @property
    def changed_observations(self) -> Ints:
        """The positions, from 0, whose change is clearly above the threshold; the largest first."""
        changes, threshold = self.observation_changes, self.conclusions["coclustering"].threshold
        changed = np.flatnonzero(changes.value - 2 * changes.error > threshold)
        return changed[np.argsort(-changes[changed], kind="stable")]


class ChangeEstimator:
    """The points and the pairs of observations at which posteriors are compared.

    The points are drawn from the predictive densities of `anchors`, which must between them cover
    every posterior that is measured.
    """

    def __init__(
        self, anchors: Sequence[PartitionPosterior], threshold: float, rng: np.random.Generator
    ) -> None:
        self._threshold, self._shuffle = threshold, rng.permutation(anchors[0].n)
        self._densities: dict[MixturePosterior, Batched] = {}
        self._points: Floats | None = None
        usable = [
            each
            for each in anchors
            if isinstance(each, MixturePosterior) and each.diagnostics.is_reliable
        ]
        if not usable:
            return
        # On a line, evenly spaced order statistics of many draws make a quadrature rule.
        self._spacing = _DRAWS_A_POINT if usable[0].y.shape[1] == 1 else 1
        self._count = _POINTS_ON_A_LINE if self._spacing > 1 else _POINTS_IN_SPACE
        size = self._spacing * math.ceil(self._count / len(usable))
        drawn = np.vstack([each.draw_next(size, self._selection(each), rng) for each in usable])
        drawn = drawn[np.argsort(drawn[:, 0])]
        self._points = drawn[rng.integers(self._spacing) :: self._spacing]
        self._mixture = np.mean([self._density(each).mean for each in usable], axis=0)
        if not np.all((self._mixture > 0) & (self._mixture < math.inf)):
            raise SolverError("The densities are beyond floating point. Rescale the data.")

    def changes(self, first: PartitionPosterior, second: PartitionPosterior) -> Changes:
        unknown = Conclusion(math.nan, math.nan, threshold=self._threshold)
        if not (first.diagnostics.is_reliable and second.diagnostics.is_reliable):
            each = SimulatedArray(*np.full((2, first.n), math.nan))
            return Changes(dict.fromkeys(CONCLUSIONS, unknown), NO_ESTIMATE, NO_ESTIMATE, each)
        clusters, count_distance = self._clusters(first, second)
        coclustering, largest, each = self._coclustering(first, second)
        density = unknown
        if isinstance(first, MixturePosterior) and isinstance(second, MixturePosterior):
            density = self._density_change(first, second)
        conclusions = dict(zip(CONCLUSIONS, (clusters, coclustering, density), strict=True))
        return Changes(conclusions, count_distance, largest, each)

    def _clusters(self, *both: PartitionPosterior) -> tuple[Conclusion, Simulated[float]]:
        most = max(int(each.run.partitions.clusters.max()) for each in both)
        laws, k = [each.cluster_law(most) for each in both], np.arange(1, most + 1)
        # (2, 1 + BATCHES, most): each law from all the draws, and then without each batch.
        chances = np.array([np.vstack([law.mean, law.without_each]) for law in laws])
        means = chances @ k
        spread = np.sqrt((chances * (k - means[..., None]) ** 2).sum(axis=2)).mean(axis=0)
        unseen = math.hypot(*(each.run.unseen_share for each in both))
        spread = np.maximum(spread, math.sqrt(unseen))  # the draws may all have one count
        change = (means[1] - means[0]) / means.max(axis=0)
        shift = np.abs(np.cumsum(chances[1] - chances[0], axis=1)).sum(axis=1) / spread
        pull = math.hypot(*(each.run.unseen_share * each.run.unseen_step for each in both))
        conclusion = Conclusion(
            abs(float(change[0])),
            math.hypot(_error(change[1:]), pull / means.max()),
            float(shift[0]),
            math.hypot(_error(shift[1:]), pull / spread[0]),
            self._threshold,
        )
        distance, error = _Gaps.between(*laws).mean()
        return conclusion, Simulated(
            float(distance) * most / 2, math.hypot(error * most / 2, unseen)
        )

    def _coclustering(
        self, *both: PartitionPosterior
    ) -> tuple[Conclusion, Simulated[float], SimulatedArray]:
        """Each observation is paired with those that follow it round a shuffled circle."""
        n = both[0].n
        if n == 1:
            nothing = SimulatedArray(np.zeros(1), np.zeros(1))
            return Conclusion(0.0, threshold=self._threshold), Simulated(0.0, 0.0), nothing
        partners = min(n - 1, max(_FEWEST_PARTNERS, _PAIRS // n))
        circle = np.append(self._shuffle, self._shuffle[:partners])
        count = np.clip(_LABEL_COMPARISONS / (n * partners), 1000, 5000)
        draws = [each.selection(count) for each in both]
        turns = [
            sliding_window_view(each.partitions.labels.take(circle, axis=1), n, axis=1)
            for each in draws
        ]
        sums, squares, largest = _Gaps(np.zeros((BATCHES + 2, n))), np.zeros(n), Simulated(0.0, 0.0)
        for start in range(1, partners + 1, step := math.ceil(_PAIRS_AT_ONCE / n)):
            first, second = (
                each.together(labels[:, :1], labels[:, start : start + step])
                for each, labels in zip(draws, turns, strict=True)
            )
            gaps = _Gaps.between(first, second)
            sums.versions[:] += gaps.versions.sum(axis=1)
            squares += (gaps.plain**2).sum(axis=0)
            flat = gaps.versions.reshape(BATCHES + 2, -1)
            if (top := flat[:, gaps.plain.argmax()])[0] > largest.value:
                largest = Simulated(float(top[0]), _error(top[2:]))
        each = _Gaps(sums.versions / partners)
        unsampled = (1 - partners / (n - 1)) / partners
        sampling = np.maximum(squares / partners - each.plain**2, 0) * unsampled
        unseen = math.hypot(*(posterior.run.unseen_share for posterior in both))
        change, error = each.mean()
        error = math.hypot(error, unseen / 4, math.sqrt(squares.mean() / partners * unsampled / n))
        values, errors = each.estimate()
        back = np.argsort(self._shuffle)
        by_observation = SimulatedArray(values[back], np.sqrt(errors**2 + sampling)[back])
        return Conclusion(float(change), error, threshold=self._threshold), largest, by_observation

    def _density_change(self, *both: MixturePosterior) -> Conclusion:
        found = map(self._density, both)
        gaps = _Gaps.between(*(Batched(d.sums / (2 * self._mixture), d.shares) for d in found))
        change, error = gaps.mean()
        count = len(gaps.plain)
        sampling = gaps.plain.var() / (count * self._spacing)
        if self._spacing > 1:
            sampling += (np.diff(gaps.plain) ** 2).sum() / (12 * count**2)
        error = math.sqrt(error**2 + sampling)
        return Conclusion(min(float(change), 1.0), error, threshold=self._threshold)

    def _density(self, posterior: MixturePosterior) -> Batched:
        assert self._points is not None
        if posterior not in self._densities:
            draws = self._selection(posterior)
            self._densities[posterior] = posterior.batched_density(self._points, draws)
        return self._densities[posterior]

    def _selection(self, posterior: MixturePosterior) -> EvenDraws:
        cost = self._count * (posterior.clusters.value + 1)
        return posterior.selection(max(500, _DENSITIES / cost))


@dataclass(frozen=True, eq=False)
class _Gaps:
    """Estimates of |a - b|, for two means over draws.

    Noise pushes the plain estimate up. Taking the sign from some batches and the difference from
    another pushes it down. The truth lies between, so half their gap is part of the error.

    Attributes:
        versions: The plain estimate, the crossed one, and the plain one without each batch.
    """

    versions: Floats

    @classmethod
    def between(cls, first: Batched, second: Batched) -> "_Gaps":
        whole, rests = first.mean - second.mean, first.without_each - second.without_each
        plain, without = np.abs(whole), np.abs(rests)
        crossed = BATCHES * whole * np.sign(rests).mean(axis=0) - (BATCHES - 1) * without.mean(0)
        return cls(np.concatenate([[plain, crossed], without]))

    @property
    def plain(self) -> Floats:
        return self.versions[0]

    def estimate(self) -> tuple[Any, Any]:
        """The values and their standard errors."""
        plain, crossed = self.versions[0], np.clip(self.versions[1], 0, self.versions[0])
        variance = jackknife_variance(self.versions[2:]) + (plain - crossed) ** 2 / 4
        return (plain + crossed) / 2, np.sqrt(variance)

    def mean(self) -> tuple[Any, Any]:
        """The same, for the mean of all the gaps."""
        return _Gaps(self.versions.mean(axis=1)).estimate()


def _error(replicates: Floats) -> float:
    return math.sqrt(jackknife_variance(replicates))
