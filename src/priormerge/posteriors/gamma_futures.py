"""Future observations of a gamma-form posterior, drawn in bulk and exactly.

Given V, let observations arrive at the rate of the unnormalised posterior. In a time t, a value
with shape a = count - σ gains a negative binomial number, and the numbers of new values seen j
times are independent Poisson. Afterwards the posterior has the same form, with V (1 + t)^σ. So a
few steps reach any sample size: aim a little short while far away, then a little past, and take
back the surplus, which by exchangeability is a uniform subset of the last step's observations.

The growing data are kept as a tally, in as little detail as the caller needs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.columns import number_labels
from priormerge.data.bases import Base
from priormerge.data.observations import Data
from priormerge.data.subsampling import Counted, draw_counts
from priormerge.numerics.special import log_rising, total_seen_shape
from priormerge.posteriors.latent import SMALLEST

NEW = -1
_SURPLUS = 3000  # about the most observations that are cheap to take back one by one
_BLOCK_STARTS = 2 ** np.arange(62)


class Tally(ABC):
    """Classes of values with equal counts, updated in place."""

    @abstractmethod
    def classes(self, sigma: float) -> tuple[Floats, Ints]:
        """Each class's shape, count - σ, and its number of values."""

    @abstractmethod
    def add(self, gains: Counted) -> None: ...

    def grow(
        self, steps: Iterable[int], v: float, sigma: float, rng: np.random.Generator
    ) -> Iterator[None]:
        """Add each step's observations in turn, and pause after each.

        An empty tally starts with a new value, and `v` is then V given that one observation.
        """
        for remaining in steps:
            while remaining:
                shapes, values = self.classes(sigma)
                if values.any():
                    gains, v = arrive(shapes, values, v, sigma, remaining, rng)
                else:
                    gains = Counted(np.array([NEW]), np.array([1]), np.array([1]))
                self.add(gains)
                remaining -= gains.observations
            yield


class Totals(Tally):
    """Only n and k: all seen values together gain as one value of shape n - kσ does."""

    def __init__(self, data: Data) -> None:
        self.n, self.k = data.n, data.k
        self.simulated = 0  # the counts drawn so far, which the time grows with

    def classes(self, sigma: float) -> tuple[Floats, Ints]:
        return np.array([total_seen_shape(self.n, self.k, sigma)]), np.array([min(self.k, 1)])

    def add(self, gains: Counted) -> None:
        self.n += gains.observations
        self.simulated += len(gains.counts)
        self.k += int(gains.values[gains.classes == NEW].sum())


class LabelTally(Tally):
    """The histogram, never expanded."""

    def __init__(self, data: Data) -> None:
        self.data = Data(data.sizes, data.multiplicities)

    def classes(self, sigma: float) -> tuple[Floats, Ints]:
        return self.data.sizes.astype(np.float64) - sigma, self.data.multiplicities

    def add(self, gains: Counted) -> None:
        before = np.append(self.data.sizes, 0)[gains.classes]  # NEW is -1, which picks the 0
        self.data = Data.from_histogram(before + gains.counts, gains.values)


class ValueTally(Tally):
    """Each value with its count; new values come from the base."""

    def __init__(self, points: Floats, counts: Ints, base: Base, rng: np.random.Generator) -> None:
        self.points, self.counts, self.base, self.rng = points, counts, base, rng

    @property
    def data(self) -> Data:
        if self.points.dtype.kind == "f":
            return Data.from_values(self.points, self.counts)
        names, index = number_labels(self.points)
        return Data.from_counts(dict(zip(names, np.bincount(index, self.counts), strict=True)))

    def classes(self, sigma: float) -> tuple[Floats, Ints]:
        return self.counts.astype(np.float64) - sigma, np.ones(len(self.counts), dtype=np.int64)

    def add(self, gains: Counted) -> None:
        is_new = gains.classes == NEW
        limits.refuse_above(limits.LISTED_OBSERVATIONS, gains.values.sum(), "distinct values")
        fresh = np.repeat(gains.counts[is_new], gains.values[is_new])
        self.counts = np.concatenate([self.counts, fresh])
        self.counts[gains.classes[~is_new]] += gains.counts[~is_new]
        if len(fresh):
            drawn = self.base.sample(len(fresh), self.rng)
            self.points = np.concatenate([self.points, drawn]) if len(self.points) else drawn


def arrive(
    shapes: Floats, values: Ints, v: float, sigma: float, most: int, rng: np.random.Generator
) -> tuple[Counted, float]:
    """Up to `most` more observations of classes of `values` with `shapes`, and the next V.

    Every seen value is listed with its gain, which may be 0. New values have the class NEW.
    """
    time = most / (v + float(shapes @ values))
    gain = time * max(1 - sigma, 1)  # about what one unseen value gains
    spread = math.sqrt(most * (1 + gain))
    if spread + gain < _SURPLUS:
        time *= 1 + 2 * spread / most
    else:
        time /= 1 + (6 * spread + 20 * gain) / most
    gains = Counted.joined(
        [_seen_gains(shapes, values, time, rng), _new_gains(v, sigma, time, rng)]
    )
    surplus = gains.observations - most
    if surplus >= 0:
        time *= rng.beta(most, surplus + 1)  # when the last observation that is kept arrived
        gains = gains.without(surplus, rng)
        gains = gains.where((gains.counts > 0) | (gains.classes != NEW))
    return gains, max(v * (1 + time) ** sigma, SMALLEST)


def _seen_gains(shapes: Floats, values: Ints, time: float, rng: np.random.Generator) -> Counted:
    """Each value's gain is negative binomial."""
    mean, reach = shapes * time, 11 * np.sqrt(shapes * time * (1 + time))
    # Each gain falls outside this window with probability below 1e-20.
    window = np.maximum(mean - reach, 0), mean + reach + 25 + 50 * time
    return draw_counts(
        values,
        window,
        lambda classes: rng.poisson(time * rng.standard_gamma(shapes[classes])),
        lambda classes, gains: (shapes[classes] + gains) / (gains + 1) * (time / (1 + time)),
        rng,
    )


def _new_gains(v: float, sigma: float, time: float, rng: np.random.Generator) -> Counted:
    """Common counts are drawn one Poisson each, rare ones by thinning in blocks [a, 2a)."""
    if (-sigma - 1) * time > 2:
        # Thinning needs larger counts to be rarer. But here the unseen labels are few.
        unseen = _seen_gains(np.array([-sigma]), rng.poisson([v / -sigma]), time, rng)
        return unseen._replace(classes=unseen.classes + NEW).where(unseen.counts > 0)
    log_first = math.log(v) + sigma * math.log1p(time) - math.lgamma(1 - sigma)

    def expected(counts: Ints) -> Floats:
        decay = counts * math.log1p(1 / time) + log_rising(counts.astype(float) - sigma, 1 + sigma)
        return np.exp(log_first - decay)

    ceilings = expected(_BLOCK_STARTS)
    first_rare = np.count_nonzero(ceilings > 0.5)
    common = np.arange(1, _BLOCK_STARTS[first_rare])
    starts, ceilings = _BLOCK_STARTS[first_rare:], ceilings[first_rare:]
    blocks = np.repeat(np.arange(len(starts)), rng.poisson(ceilings * starts))
    rare = starts[blocks] + rng.integers(starts[blocks])
    means = expected(np.concatenate([common, rare]))
    is_kept = rng.random(len(rare)) * ceilings[blocks] < means[len(common) :]
    values = np.concatenate([rng.poisson(means[: len(common)]), is_kept.astype(np.int64)])
    gains = np.concatenate([common, rare])[values > 0]
    return Counted(np.full(len(gains), NEW), gains, values[values > 0])
