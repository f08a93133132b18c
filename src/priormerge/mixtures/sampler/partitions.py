"""Partitions drawn by Markov chains, and the compiled passes over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.data.histograms import Histograms
from priormerge.mixtures.sampler.inlining import bare, call_at, inlined
from priormerge.mixtures.sampler.likelihood import Arithmetic, Learner, Likelihood

Allocations = NDArray[np.int16]
_FLOATS_AT_ONCE = 4 * 10**6


@dataclass(frozen=True, eq=False)
class DrawnPartitions:
    """S partitions of n observations. Their clusters are listed end to end, partition by partition.

    Attributes:
        labels: (S, n). Each row numbers its clusters from 0, without gaps.
        states, offsets: What was drawn with each: the kernel's hyperparameters, and where the true
            values lie within their rounding. They have no columns if there are none.
    """

    labels: Allocations
    states: Any = None
    offsets: Any = None

    def __post_init__(self) -> None:
        for name, kind in (("states", np.float64), ("offsets", np.uint16)):
            if getattr(self, name) is None:
                vars(self)[name] = np.zeros((len(self), 0), kind)

    @classmethod
    def joined(
        cls, parts: Sequence["DrawnPartitions"], join: Callable[..., Any] = np.concatenate
    ) -> "DrawnPartitions":
        """Partitions drawn under one kernel, one part after another."""
        return cls(*map(join, zip(*((p.labels, p.states, p.offsets) for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: Any) -> "DrawnPartitions":
        return self.joined([self], lambda arrays: np.ascontiguousarray(arrays[0][which]))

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

    def rows(self, likelihood: Likelihood) -> tuple[Floats, Floats]:
        """Each cluster in the list, in the kernel's form, and an empty one for each partition."""
        rows, ends = self._gathered(likelihood)[0], np.cumsum(self.clusters + 1) - 1
        return np.delete(rows, ends, axis=0), rows[ends]

    def log_marginals(self, likelihood: Likelihood) -> Floats:
        """(S,): the log density of the data given each partition."""
        logs = [self[block]._gathered(likelihood)[1] for block in self.blocks(likelihood.width)]
        return np.concatenate(logs) + likelihood.log_jacobian

    def blocks(self, width: int) -> list[slice]:
        """Runs of partitions that fit in memory with `width` numbers for each cluster."""
        length = max(1, _FLOATS_AT_ONCE // (width * int(self.clusters.max())))
        return [slice(start, start + length) for start in range(0, len(self), length)]

    def _gathered(self, likelihood: Likelihood) -> tuple[Floats, Floats]:
        own, logs = likelihood.private(), np.zeros(len(self))
        rows = np.empty((len(self.owners) + len(self), own.width))
        # A fixed kernel is not moved by the states of another.
        states = np.ascontiguousarray(self.states[:, : len(own.learner.state)])
        offsets = np.ascontiguousarray(self.offsets[:, : len(own.learner.offsets)])
        drawn = self.labels, self.clusters, states, offsets
        _gather_each(own.arithmetic, own.learner, own.points, *drawn, rows, logs)
        return rows, logs


def add_densities(
    likelihood: Likelihood, rows: Floats, weights: Floats, groups: Ints, x: Floats, totals: Floats
) -> None:
    """Add each row's weighted predictive density at the standardized x to totals[its group]."""
    _add_densities(likelihood.private().arithmetic, rows, weights, groups, x, totals)


@inlined
def clear(row: Floats) -> None:
    for at in range(len(row)):
        row[at] = 0.0


@inlined
def copy(source: Any, target: Any) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inlined
def gather(arithmetic: Arithmetic, points: Floats, labels: Allocations, rows: Floats) -> None:
    """Write the rows of one partition."""
    for cluster in range(len(rows)):
        clear(rows[cluster])
    for i in range(len(labels)):
        arithmetic.include(rows[labels[i]], points[i], 1.0)
    for cluster in range(len(rows)):
        arithmetic.refresh(rows[cluster])


@bare
def _count(labels: Allocations, starts: Ints, sizes: Ints) -> None:
    for draw in range(len(labels)):
        for label in labels[draw]:
            sizes[starts[draw] + label] += 1


@bare
def _gather_each(
    arithmetic: Arithmetic,
    learner: Learner,
    points: Floats,
    labels: Allocations,
    clusters: Ints,
    states: Floats,
    offsets: Any,
    rows: Floats,
    logs: Floats,
) -> None:
    for draw in range(len(labels)):
        copy(states[draw], learner.state)
        copy(offsets[draw], learner.offsets)
        if learner.restore:
            call_at(learner.restore, (learner.learning, learner.offsets, points))
        gather(arithmetic, points, labels[draw], rows[: clusters[draw] + 1])
        for cluster in range(clusters[draw]):
            logs[draw] += arithmetic.log_marginal(rows[cluster])
        rows = rows[clusters[draw] + 1 :]


@bare
def _add_densities(
    arithmetic: Arithmetic, rows: Floats, weights: Floats, groups: Ints, x: Floats, totals: Floats
) -> None:
    for at in range(len(rows)):
        row, total = rows[at], totals[groups[at]]
        for i in range(len(x)):
            total[i] += weights[at] * arithmetic.density(row, x[i])
