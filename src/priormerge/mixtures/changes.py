"""How much a number, co-clustering or the density differs between two posteriors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from priormerge.arrays import Floats
from priormerge.errors import SolverError
from priormerge.mixtures.clustering import EvenDraws, PartitionPosterior
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.sampler.diagnostics import (
    BATCHES,
    Batched,
    SimulatedArray,
    jackknife_variance,
)
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.estimate import Simulated

_PAIRS, _FEWEST_TURNS, _REMEMBERED = 151_000, 16, 8
_LABEL_COMPARISONS, _DENSITIES = 1e8, 3e6  # for one posterior
_POINTS_ON_A_LINE, _DRAWS_A_POINT, _POINTS_IN_SPACE = 256, 32, 300


class Change(NamedTuple):
    """The first figures of a `Conclusion`, and how far chains that have not mixed disagree."""

    change: float = math.nan
    change_error: float = math.nan
    shift: float = math.nan
    shift_error: float = 0.0
    disagreement: float = 0.0


class Probes:
    """The points and the pairs of observations at which posteriors are compared.

    The points are drawn from the predictive densities of `anchors`, which must between them cover
    every posterior that is measured. For the pairs, the observations stand in a shuffled circle,
    and each `turn` pairs every one with the one that many places on.
    """

    def __init__(self, anchors: Sequence[PartitionPosterior], rng: np.random.Generator) -> None:
        n = anchors[0].n
        self.shuffle = rng.permutation(n)
        self.turns = range(1, 1 + min(n // 2, max(_FEWEST_TURNS, _PAIRS // n)))
        self.together = lru_cache(_REMEMBERED)(self._together)
        self.density = cache(self._density)
        usable = [
            each
            for each in anchors
            if isinstance(each, MixturePosterior) and each.diagnostics.is_usable
        ]
        if not usable:
            return
        # On a line, evenly spaced order statistics of many draws make a quadrature rule.
        self.spacing = _DRAWS_A_POINT if usable[0].y.shape[1] == 1 else 1
        self._count = _POINTS_ON_A_LINE if self.spacing > 1 else _POINTS_IN_SPACE
        size = self.spacing * math.ceil(self._count / len(usable))
        drawn = np.vstack([each.draw_next(size, self._selection(each), rng) for each in usable])
        drawn = drawn[np.argsort(drawn[:, 0])]
        self._points = drawn[rng.integers(self.spacing) :: self.spacing]
        self.mixture = np.mean([self.density(each).mean for each in usable], axis=0)
        if not np.all((self.mixture > 0) & (self.mixture < math.inf)):
            raise SolverError("The densities are beyond floating point. Rescale the data.")

    def _together(self, posterior: PartitionPosterior, turns: range) -> Batched:
        """(turns, n): the chance that each pair shares a cluster."""
        n = posterior.n
        draws = posterior.selection(np.clip(_LABEL_COMPARISONS / n / len(self.turns), 1000, 5000))
        circle = np.append(self.shuffle, self.shuffle[: turns.stop])
        turned = sliding_window_view(draws.partitions.labels.take(circle, axis=1), n, axis=1)
        return draws.together(turned[:, :1], turned[:, turns.start : turns.stop])

    def _density(self, posterior: MixturePosterior) -> Batched:
        return posterior.batched_density(self._points, self._selection(posterior))

    def _selection(self, posterior: MixturePosterior) -> EvenDraws:
        cost = self._count * (posterior.clusters.value + 1)
        return posterior.selection(max(1000, _DENSITIES / cost))


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two posteriors, whose draws are usable."""

    probes: Probes
    both: tuple[Any, Any]

    def number(self, of: Callable[[DrawnPartitions], Any]) -> Change:
        """W₁ between the two laws of a number, over its larger mean size and over its spread."""
        runs = [each.run for each in self.both]
        values = [of(run.partitions) for run in runs]
        support = np.unique(np.concatenate(values))
        laws = [run.law(drawn, support) for run, drawn in zip(runs, values, strict=True)]
        areas = [Batched(law.sums.cumsum(1)[:, :-1] * np.diff(support), law.shares) for law in laws]
        gap = _Gaps.between(*areas).versions.sum(axis=1)
        chances = np.array([_versions(law) for law in laws])
        means, sizes = chances @ support, (chances @ np.abs(support)).max(axis=0)
        spreads = np.sqrt(np.abs(chances * (support - means[..., None]) ** 2).sum(2)).mean(axis=0)
        steps = [run.unseen_step(drawn) for run, drawn in zip(runs, values, strict=True)]
        pull = math.hypot(*(run.unseen_share * step for run, step in zip(runs, steps, strict=True)))
        figures: list[float] = []
        # The draws may all have one value, and that value may be 0.
        for unit in (sizes, np.maximum(spreads, math.sqrt(self._unseen) * min(steps))):
            unit = np.where(unit > 0, unit, 1.0)
            value, error = _Gaps(gap / unit).estimate()
            figures += [float(value), math.hypot(error, pull / unit[0])]
        unmixed = [not run.has_mixed(drawn) for run, drawn in zip(runs, values, strict=True)]
        return Change._make([*figures, _disagreement(areas, unmixed) / (sizes[0] or 1.0)])

    @property
    def cluster_count_distance(self) -> Simulated[float]:
        runs = [each.run for each in self.both]
        support = np.arange(1, 1 + max(run.partitions.clusters.max() for run in runs))
        gaps = _Gaps.between(*(run.law(run.partitions.clusters, support) for run in runs))
        distance, error = _Gaps(gaps.versions.sum(axis=1) / 2).estimate()
        return Simulated(float(distance), math.hypot(error, self._unseen))

    @cached_property
    def coclustering(self) -> tuple[Change, Simulated[float], SimulatedArray]:
        """Σ|a - b| / Σ max(a, b); the largest |a - b|; and the first for each observation."""
        n, every = self.both[0].n, self.probes.turns
        unmixed = [not each.run.have_members_mixed for each in self.both]
        sums, largest, disagreement = np.zeros((2, BATCHES + 2, n)), Simulated(0.0, 0.0), 0.0
        for start in range(0, len(every), step := max(1, _PAIRS // n)):
            turns = every[start : start + step]
            first, second = (self.probes.together(each, turns) for each in self.both)
            gaps = _Gaps.between(first, second).versions
            parts = np.array([gaps, (_versions(first) + _versions(second) + gaps) / 2])
            for turn, part in zip(turns, np.moveaxis(parts, 2, 0), strict=True):
                # Half way round, both members of a pair have found it already.
                sums += part if 2 * turn == n else part + np.roll(part, turn, axis=-1)
            if (top := gaps.reshape(BATCHES + 2, -1)[:, gaps[0].argmax()])[0] > largest.value:
                largest = Simulated(float(top[0]), math.sqrt(jackknife_variance(top[2:])))
            disagreement += 2 * _disagreement([first, second], unmixed)
        unsampled = max(0.0, 1 - 2 * len(every) / max(n - 1, 1)) * (n > 1)
        change, error = _share(sums.sum(axis=2) / 2, unsampled)
        disagreement /= sums[1, 0].sum() or 1.0
        whole = Change(float(change), math.hypot(error, self._unseen), disagreement=disagreement)
        changes, errors = np.array(_share(sums, unsampled))[:, np.argsort(self.probes.shuffle)]
        return whole, largest, SimulatedArray(changes, np.hypot(errors, self._unseen))

    @property
    def density(self) -> Change:
        """The total variation between the predictive densities."""
        if not isinstance(self.both[0], MixturePosterior):
            return Change()
        found, spacing = map(self.probes.density, self.both), self.probes.spacing
        ratios = [Batched(each.sums / (2 * self.probes.mixture), each.shares) for each in found]
        gaps = _Gaps.between(*ratios).versions
        change, error = _Gaps(gaps.mean(axis=1)).estimate()
        count = gaps.shape[1]
        sampling = gaps[0].var() / (count * spacing)
        if spacing > 1:
            sampling += (np.diff(gaps[0]) ** 2).sum() / (12 * count**2)
        unmixed = [not each.diagnostics.is_reliable for each in self.both]
        error, disagreement = math.sqrt(error**2 + sampling), _disagreement(ratios, unmixed) / count
        return Change(min(float(change), 1.0), error, disagreement=disagreement)

    @property
    def _unseen(self) -> float:
        return math.hypot(*(each.run.unseen_share for each in self.both))


@dataclass(frozen=True, eq=False)
class _Gaps:
    """Estimates of |a - b|, for two means over draws.

    Noise pushes the plain estimate up. Taking the sign from some batches and the difference from
    another pushes it down. The truth lies between, anywhere alike, which adds to the error.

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

    def estimate(self) -> tuple[Any, Any]:
        """The values and their standard errors."""
        plain, crossed = self.versions[0], np.clip(self.versions[1], 0, self.versions[0])
        variance = jackknife_variance(self.versions[2:]) + (plain - crossed) ** 2 / 12
        return (plain + crossed) / 2, np.sqrt(variance)


def _versions(found: Batched) -> Floats:
    """A mean, to go with each of the `versions` of a gap."""
    return np.concatenate([[found.mean] * 2, found.without_each])


def _share(sums: Floats, unsampled: float) -> tuple[Any, Any]:
    """Gaps over totals, with an error that counts the share of pairs left `unsampled`."""
    gaps, totals = sums
    share, error = _Gaps(gaps / np.maximum(totals, 1e-9).clip(min=totals[0] / 2)).estimate()
    share, pairs = np.minimum(share, 1), totals[0] + 1
    return share, np.sqrt(error**2 + unsampled * (share * (1 - share) + 1 / pairs) / pairs)


def _disagreement(both: Sequence[Batched], unmixed: Sequence[bool]) -> float:
    """The sum of the errors, on the worse side among those that have not mixed."""
    sums = [each.error.sum() for each, counts in zip(both, unmixed, strict=True) if counts]
    return float(max(sums, default=0))
