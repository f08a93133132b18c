"""Hill numbers and coverage of a subsample, which need no prior (Chao et al., 2014).

A subsample keeps some of the observations or, of a survey, some of the units. Either way a label's
count in it is hypergeometric, and each figure is a function of a few sums over the labels.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.data.survey import Survey
from priormerge.numerics.special import log_rising
from priormerge.species.count_classes import FREQUENCY_INFLATION

ORDERS = (0, 1, 2)
# From this mean on, a count's law is replaced by three points with its mean and variance.
_LARGE_MEAN = 200


def missed_chances(counts: Floats, whole: float, kept: Floats | Ints) -> Floats:
    """For each size `kept` (rows), the chance that a subsample misses each of `counts`."""
    y, left = np.broadcast_arrays(counts, (whole - kept)[:, None].astype(np.float64))
    # Elsewhere the chance is 0, or below e^-40.
    can_miss = (y <= left) & (y * (whole - left) <= 40 * whole)
    y, left, missed = y[can_miss], left[can_miss], np.zeros(y.shape)
    missed[can_miss] = np.exp(log_rising(left - y + 1, y) - log_rising(whole - y + 1, y))
    return missed


def hypergeometric(counts: Floats, whole: float, kept: float) -> tuple[Floats, Floats]:
    """For each of `counts`, a row of the counts that a subsample may keep, and their chances."""
    mean = counts * (kept / whole)
    spread = np.sqrt(mean * (1 - counts / whole) * (whole - kept) / max(whole - 1, 1))
    is_large = mean > _LARGE_MEAN
    reach = 6 * spread[~is_large].max(initial=0) + 6
    first = np.maximum(np.floor(mean - reach), np.maximum(counts + kept - whole, 0))
    k, y = first[:, None] + np.arange(int(2 * reach) + 2), counts[:, None]
    # Ratios of neighbours keep their digits where factorials of 10^12 would not.
    ratios = np.maximum(y - k, 0) * np.maximum(kept - k, 0) / ((k + 1) * (whole - y - kept + k + 1))
    chances = np.ones_like(k)
    np.cumprod(ratios[:, :-1] * ~is_large[:, None], axis=1, out=chances[:, 1:])
    k[is_large, :3] = mean[is_large, None] + spread[is_large, None] * [-(3**0.5), 0, 3**0.5]
    chances[is_large, :3] = 1, 4, 1
    return k, chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Rarefaction:
    """The subsamples of one sample. Labels kept fewer than `least` times are left out of each."""

    sample: Data | Survey
    least: int = 1

    @cached_property
    def data(self) -> Data:
        """How many observations, or units, hold each label."""
        return self.sample.incidence if isinstance(self.sample, Survey) else self.sample

    @cached_property
    def whole(self) -> int:
        """The number of observations, or of units."""
        return self.sample.units if isinstance(self.sample, Survey) else self.sample.n

    @property
    def counted(self) -> int:
        """`whole`, less the observations of the labels that are left out."""
        is_rare = self.data.sizes < self.least
        return self.whole - int(self.data.multiplicities[is_rare] @ self.data.sizes[is_rare])

    @cached_property
    def _counts(self) -> Floats:
        return self.data.sizes.astype(np.float64)

    def coverage(self, sizes: Floats) -> Floats:
        """The expected coverage of subsamples of these whole sizes, each below the sample's."""
        missed = missed_chances(self._counts - 1, self.whole - 1, sizes)
        return 1 - missed @ (self._counts * self.data.multiplicities) / self.data.n

    @cached_property
    def reached(self) -> float:
        """The coverage of all but one of the observations, or units: Good and Turing's estimate."""
        return 1 - float(self.data.multiplicities[self.data.sizes == 1].sum()) / self.data.n

    def size_at(self, coverage: float) -> float:
        """The size with this coverage, between 1 and all but one."""
        low, high = 1.0, self.whole - 1.0
        if coverage >= self.reached:
            return high
        while True:
            sizes = np.unique(np.geomspace(low, high, 32).round())
            found = self.coverage(sizes)
            at = min(int(np.searchsorted(found, coverage - 1e-13)), len(sizes) - 1)
            low, high = sizes[max(at - 1, 0)], sizes[at]
            if high - low <= 1:
                return float(np.interp(coverage, found[[max(at - 1, 0), at]], [low, high]))

    def hill(self, size: float) -> Floats:
        """The Hill numbers of `ORDERS`. Between whole sizes they are interpolated."""
        below, part = divmod(size, 1)
        first = _hill(self.sums(below))
        return first + part * (_hill(self.sums(below + 1)) - first) if part else first

    def hill_2(self, size: float) -> float:
        """The Hill number of order 2, whose unbiased form holds past the sample too."""
        pairs = self.data.multiplicities @ (self._counts * (self._counts - 1)) / (self.whole - 1)
        return size * self.data.n**2 / self.whole / float(self.data.n + (size - 1) * pairs)

    def size_holding(self, observations: int) -> int:
        """The least size that leaves so many observations, once the rare labels are left out."""
        sizes = range(1, self.whole)
        return 1 + bisect_left(sizes, observations - 1e-6, key=lambda size: self.sums(size)[1])

    def sums(self, size: float) -> Floats:
        """The expected sum of each of the `_terms`, over the labels of a subsample."""
        k, chances = hypergeometric(self._counts, self.whole, size)
        return (self._terms(k) * chances).sum(axis=2) @ self.data.multiplicities

    def errors(self, size: float, is_at_coverage: bool = False) -> Floats:
        """Standard errors of the log Hill numbers of the population, by the jackknife.

        `is_at_coverage`: the size was set by an estimate of the coverage, whose error counts too.
        """
        size = min(round(size), self.whole - 1)
        labels, total, logs, squares, _ = self.sums(size)
        slopes = np.array(
            [
                [1 / labels, 0, 0, 0, 0],
                [0, (1 + logs / total) / total, -1 / total, 0, 0],
                [0, 2 / total, 0, -1 / squares, 0],
            ]
        )
        effects = slopes @ self._effects(size)
        if is_at_coverage:
            # The share that a subsample misses is the share of singletons in one a step larger.
            _, total, _, _, singletons = self.sums(larger := min(size + 1, self.whole - 1))
            missed = np.array([0, -singletons / total, 0, 0, 1]) @ self._effects(larger) / total
            effects += self._gains(size, math.sqrt(self._variances(missed)))[:, None] * missed
        # Even a sample whose observations, or units, are all alike might have held one label more.
        least = slopes @ self._terms(np.full(1, self.least))[:, 0] * size / self.whole
        return np.sqrt(self._variances(effects) + least**2)

    def _variances(self, effects: Floats) -> Floats:
        """The jackknife's variance of sums to which each label's presence adds its `effects`."""
        y, labels, whole = self._counts, self.data.multiplicities, self.whole
        if not isinstance(self.sample, Survey):
            squares = (effects.T - effects @ (y * labels) / whole).T ** 2 @ (y * labels)
        elif self.sample.table is None:
            squares = FREQUENCY_INFLATION * effects**2 @ (labels * y * (1 - y / whole))
        else:
            by_unit = self.sample.sum_by_unit(effects.T)
            gaps = (by_unit - by_unit.mean(axis=0)) ** 2
            squares = gaps.sum(axis=0)
            # A variance that rests on a few odd units has fewer degrees of freedom. This factor
            # makes up Student's t for those that the kurtosis takes (Satterthwaite).
            squares *= 1 + np.maximum((gaps**2).sum(axis=0) / (squares**2 + 1e-300) - 3 / whole, 0)
        return squares

    def _terms(self, k: Floats) -> Floats:
        k = k * (k >= self.least)
        return np.array([k > 0, k, xlogy(k, k), k * k, k == 1])

    def _effects(self, size: float) -> Floats:
        """What a label takes from each sum, if an observation or unit with it is left out."""
        others = np.minimum(self._counts - 1, self.whole - 2)
        k, chances = hypergeometric(others, max(self.whole - 2, 1), size - 1)
        steps = (self._terms(k + 1) - self._terms(k)) * chances
        return steps.sum(axis=2) * size / (self.whole - 1)

    def _gains(self, size: float, error: float) -> Floats:
        """How fast the log Hill numbers rise with the coverage, over a span that shows a rise."""
        for factor in (1.25, 2, 4, 32, self.whole):
            ends = max(size // factor, 1), min(math.ceil(size * factor), self.whole - 1)
            (rise,) = np.diff(self.coverage(np.array(ends, dtype=np.float64)))
            if rise >= error / 4:
                break
        return np.log(self.hill(ends[1]) / self.hill(ends[0])) / max(rise, 1e-12)


def _hill(sums: Floats) -> Floats:
    labels, total, logs, squares, _ = sums
    return np.array([labels, total * math.exp(-logs / total), total**2 / squares])
