"""Data as they grow under a gamma-form posterior, kept in as little detail as the caller needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.columns import number_labels
from priormerge.data.base import Base
from priormerge.data.observations import Data
from priormerge.data.subsampling import Counted
from priormerge.numerics.special import total_seen_shape
from priormerge.posteriors.arrivals import NEW, arrive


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
