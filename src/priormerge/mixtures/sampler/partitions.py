"""Partitions drawn by Markov chains, and the compiled passes over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.data.histograms import Histograms
from priormerge.mixtures.kernels.kernel import Arithmetic, Likelihood
from priormerge.mixtures.sampler.inlining import bare, teach_methods

Allocations = NDArray[np.int16]
_FLOATS_AT_ONCE = 4 * 10**6


@dataclass(frozen=True, eq=False)
class DrawnPartitions:
    """S partitions of n observations. Their clusters are listed end to end, partition by partition.

    Attributes:
        labels: (S, n). Each row numbers its clusters from 0, without gaps.
    """

    labels: Allocations

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: Any) -> "DrawnPartitions":
        return DrawnPartitions(np.ascontiguousarray(self.labels[which]))

    @property
    def n(self) -> int:
        return self.labels.shape[1]

    @cached_property
    def clusters(self) -> Ints:
        """(S,): the number of clusters."""
        return self.labels.max(axis=1).astype(np.int64) + 1

    @cached_property
    def starts(self) -> Ints:
        """(S,): where each partition's clusters start in the list."""
        return np.cumsum(self.clusters) - self.clusters

    @cached_property
    def owners(self) -> Ints:
        """The partition of each cluster in the list."""
        return np.repeat(np.arange(len(self)), self.clusters)

    @cached_property
    def sizes(self) -> Ints:
        """The size of each cluster in the list."""
        sizes = np.zeros(self.clusters.sum(), np.int64)
        _count(self.labels, self.starts, sizes)
        return sizes

    @cached_property
    def concentrations(self) -> Floats:
        """(S,): the chance that two observations, taken at random, share a cluster."""
        return np.add.reduceat(self.sizes**2, self.starts) / self.n**2

    @cached_property
    def histograms(self) -> Histograms:
        keys, counts = np.unique(self.owners * (self.n + 1) + self.sizes, return_counts=True)
        owners, distinct = np.divmod(keys, self.n + 1)
        columns = np.arange(len(keys)) - np.searchsorted(owners, owners)
        shape = len(self), columns.max() + 1
        sizes, multiplicities = np.ones(shape), np.zeros(shape)
        sizes[owners, columns], multiplicities[owners, columns] = distinct, counts
        n = np.full(len(self), float(self.n))
        return Histograms(n, self.clusters.astype(np.float64), sizes, multiplicities)

    def rows(self, likelihood: Likelihood) -> Floats:
        """Each cluster in the list, in the kernel's form."""
        return self._gathered(likelihood)[0]

    def log_marginals(self, likelihood: Likelihood) -> Floats:
        """(S,): the log density of the data given each partition."""
        logs = [self[block]._gathered(likelihood)[1] for block in self.blocks(likelihood.width)]
        return np.concatenate(logs) + self.n * likelihood.log_jacobian

    def blocks(self, width: int) -> list[slice]:
        """Runs of partitions that fit in memory with `width` numbers for each cluster."""
        length = max(1, _FLOATS_AT_ONCE // (width * int(self.clusters.max())))
        return [slice(start, start + length) for start in range(0, len(self), length)]

    def _gathered(self, likelihood: Likelihood) -> tuple[Floats, Floats]:
        teach_methods(likelihood.arithmetic)
        rows, logs = np.zeros((len(self.owners), likelihood.width)), np.zeros(len(self))
        _gather(likelihood.arithmetic, likelihood.points, self.labels, self.starts, rows, logs)
        return rows, logs


def add_densities(
    likelihood: Likelihood, rows: Floats, weights: Floats, groups: Ints, x: Floats, totals: Floats
) -> None:
    """Add each row's weighted predictive density at the standardized x to totals[its group]."""
    teach_methods(likelihood.arithmetic)
    scaled = weights * np.exp(likelihood.log_jacobian)
    _add_densities(likelihood.arithmetic, rows, scaled, groups, x, totals)


@bare
def _count(labels: Allocations, starts: Ints, sizes: Ints) -> None:
    for draw in range(len(labels)):
        for label in labels[draw]:
            sizes[starts[draw] + label] += 1


@bare
def _gather(
    arithmetic: Arithmetic,
    points: Floats,
    labels: Allocations,
    starts: Ints,
    rows: Floats,
    logs: Floats,
) -> None:
    for draw in range(len(labels)):
        for i in range(len(points)):
            arithmetic.include(rows[starts[draw] + labels[draw, i]], points[i], 1.0)
        for at in range(starts[draw], starts[draw + 1] if draw + 1 < len(labels) else len(rows)):
            arithmetic.refresh(rows[at])
            logs[draw] += arithmetic.log_marginal(rows[at])


@bare
def _add_densities(
    arithmetic: Arithmetic, rows: Floats, weights: Floats, groups: Ints, x: Floats, totals: Floats
) -> None:
    for at in range(len(rows)):
        row, total = rows[at], totals[groups[at]]
        if row[0] == 0:
            arithmetic.refresh(row)
        for i in range(len(x)):
            total[i] += weights[at] * arithmetic.density(row, x[i])
