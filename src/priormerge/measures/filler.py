"""Places for the atoms that stand in for a random measure's smallest jumps."""

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.measures.base import Base

_AMPLE_POOL = 2**16


class FillerPlaces:
    """Sets of `count` points, a power of two, each spread evenly over the base.

    Independent points would add a variance of their own: the jumps they replace are far more
    numerous. Each set is a random, even part of one finer quadrature of the base.
    """

    def __init__(self, base: Base, count: int, rng: np.random.Generator) -> None:
        pool = max(min(64 * count, _AMPLE_POOL), 8 * count)
        limits.refuse_above(limits.DENSE_COSTS, pool, "points to spread the smallest jumps over")
        self.count = count
        self.points, weights = base.quadrature(pool, rng)
        self.shape = self.points.shape[1:]
        if base.dimension == 1:
            order = np.argsort(self.points, kind="stable")
            self.points, weights = self.points[order], weights[order]
        self._is_sequence = base.dimension > 1 and len(self.points) == pool and np.ptp(weights) == 0
        self._steps = np.cumsum(weights)[:-1]

    def draw(self, sets: int, rng: np.random.Generator) -> Floats:
        """(sets, count) points, with a last axis in R^d."""
        ranks = np.arange(self.count)
        if self._is_sequence:  # aligned stretches of a Sobol sequence are even; strides are not
            starts = self.count * rng.integers(len(self.points) // self.count, size=(sets, 1))
            return self.points[starts + ranks]
        levels = (ranks + rng.random((sets, self.count))) / self.count
        return self.points[np.searchsorted(self._steps, levels)]
