"""What draws of the partition say: how many clusters there are, and who is with whom."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError, SolverError
from priormerge.mixtures.arviz_io import to_tree
from priormerge.mixtures.point_partition import (
    affordable_draws,
    central_partition,
    memberships,
    variation_of_information,
)
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.diagnostics import BATCHES, Batched, Diagnostics, SimulatedArray
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions
from priormerge.numerics.estimate import Simulated
from priormerge.priors.prior import Prior

LARGE_SHARE = 0.05
_COMPARISONS = 1e10  # of two labels, in one co-clustering matrix
_FEWEST_DRAWS = 1000  # to which a costly figure is thinned
_PAIRS_AT_ONCE, _MEMBERSHIPS = 50_000, 5e6


@dataclass(frozen=True, eq=False)
class EvenDraws:
    """Equally weighted draws that stand for a posterior, with the batch that each came from."""

    partitions: DrawnPartitions
    batches: Ints
    inflation: float
    has_mixed: bool

    def averaged(self, totals: Any) -> Batched:
        """The mean over these draws, from each batch's total."""
        shares = np.bincount(self.batches, minlength=BATCHES) / len(self.batches)
        sums = totals / len(self.batches)
        if self.inflation > 1:
            sums += (self.inflation - 1) * (sums - np.multiply.outer(shares, sums.sum(axis=0)))
        return Batched(sums, shares) if self.has_mixed else Batched(sums, shares).unmixed()

    def together(self, first: Any, second: Any) -> Batched:
        """How often two arrays of labels agree. Their first axis runs over these draws."""
        edges = np.searchsorted(self.batches, np.arange(BATCHES + 1))
        first, second = np.broadcast_arrays(first, second)
        sums = np.zeros((BATCHES, *first.shape[1:]), np.float32)
        for batch, total in enumerate(sums):
            # Bytes add up fastest, but only to 255.
            for start in range(edges[batch], edges[batch + 1], 255):
                draws = slice(start, min(start + 255, edges[batch + 1]))
                total += (first[draws] == second[draws]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return self.averaged(sums)


@dataclass(frozen=True, eq=False, repr=False)
class PartitionPosterior:
    """The posterior of a mixture's partition, from draws made under `prior` or reweighted to it.

    Every figure carries its Monte Carlo standard error. Where the chains have not mixed, it comes
    from how far they disagree; it is infinite if the draws are too few or frozen to tell.
    If reweighting failed there is no estimate: `clusters` is NaN, and other figures raise.
    """

    prior: Prior
    run: ChainDraws

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.prior}, n={self.n:,}, draws={len(self.run.weights):,})"

    @property
    def n(self) -> int:
        """The number of observations."""
        return self.run.partitions.n

    @property
    def diagnostics(self) -> Diagnostics:
        """R-hat, the effective number of draws, and whether the figures can be trusted."""
        return self.run.diagnostics

    @property
    def allocations(self) -> Allocations:
        """(chains, draws, n): each observation's cluster, from 0; resampled if reweighted."""
        partitions = self.selection().partitions
        return partitions.labels.reshape(self.run.chains, -1, self.n)

    @property
    def clusters(self) -> Simulated[float]:
        """The posterior mean of the number of clusters."""
        return self.run.clusters

    @cached_property
    def large_clusters(self) -> Simulated[float]:
        """The posterior mean of the number of clusters that hold at least 5% of the data."""
        return self.run.mean(count_large(self.run.partitions))

    def mean_of(self, summary: Callable[[Ints], float]) -> Simulated[float]:
        """The posterior mean of any number that depends on the partition.

        `summary` takes each observation's cluster, numbered from 0 in no set order.
        """
        return self.run.mean(summarised(summary, self.run.partitions))

    @cached_property
    def cluster_probabilities(self) -> SimulatedArray:
        """The posterior probability of k clusters, for k = 1..n, with `.error`."""
        self._require_overlap()
        clusters = self.run.partitions.clusters
        law = self.run.law(clusters, np.arange(1, clusters.max() + 1))
        value, error = (np.pad(part, (0, self.n - len(part))) for part in (law.mean, law.error))
        return SimulatedArray(value, self.run.widened(error))

    @cached_property
    def prior_probabilities(self) -> Floats | None:
        """The same before any data; None if n is past the limit for that."""
        try:
            return self.prior.cluster_probabilities(self.n)
        except InputError:
            return None

    @cached_property
    def coclustering(self) -> SimulatedArray:
        """(n, n): the probability that two observations share a cluster, with `.error`."""
        return self.coclustering_among(np.arange(self.n))

    def coclustering_among(self, observations: ArrayLike) -> SimulatedArray:
        """The part of `coclustering` for the observations at these positions, at any n."""
        chosen = np.asarray(observations)
        is_whole = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if not is_whole or chosen.min() < 0 or chosen.max() >= self.n:
            raise InputError(f"Give the observations as positions from 0 to {self.n - 1:,}.")
        size = len(chosen)
        limits.refuse_above(
            limits.COCLUSTERED, size, "rows of co-clustering", "Give fewer to coclustering_among."
        )
        draws = self.selection(max(_FEWEST_DRAWS, _COMPARISONS / size**2))
        labels = np.ascontiguousarray(draws.partitions.labels[:, chosen])
        value, error = np.empty((2, size, size))
        for start in range(0, size, step := _PAIRS_AT_ONCE // size):
            rows = slice(start, start + step)
            found = draws.together(labels[:, rows, None], labels[:, None, :])
            value[rows], error[rows] = np.minimum(found.mean, 1), self.run.widened(found.error)
        is_itself = chosen[:, None] == chosen
        value[is_itself], error[is_itself] = 1, 0
        return SimulatedArray(value, error)

    @cached_property
    def partition(self) -> Ints:
        """(n,): the clusters, from the largest down, of least expected variation of information.

        It is the best of several local searches. `partition_loss` says how well it stands for all.
        """
        count = affordable_draws(self.n, int(self.run.partitions.clusters.max()))
        return central_partition(self.selection(min(count, 2 * _FEWEST_DRAWS)).partitions)

    @cached_property
    def certainty(self) -> SimulatedArray:
        """(n,): the chance that each observation is in its cluster of `partition`, with `.error`.

        In a draw it is so if no other of those clusters gives more of its companions.
        """
        cells = self.n + self.clusters.value * self.partition.max()
        draws = self.selection(np.clip(_MEMBERSHIPS / cells, BATCHES, 4 * _FEWEST_DRAWS))
        found = draws.together(memberships(self.partition, draws.partitions), np.ones((1, 1), bool))
        return SimulatedArray(found.mean.clip(0, 1).astype(float), self.run.widened(found.error))

    @cached_property
    def partition_loss(self) -> Simulated[float]:
        """The expected variation of information between `partition` and a draw, in bits."""
        draws = self.selection(_FEWEST_DRAWS)
        losses = variation_of_information(self.partition, draws.partitions)
        found = draws.averaged(np.bincount(draws.batches, losses, BATCHES))
        return Simulated(float(found.mean), float(self.run.widened(found.error)))

    def to_arviz(self) -> Any:
        """An xarray DataTree for ArviZ: `allocations`, `clusters` and any `hyperparameters`."""
        return to_tree(self.allocations, str(self.prior), getattr(self, "hyperparameters", {}))

    def selection(self, most: float = math.inf) -> EvenDraws:
        """At most this many draws, spread evenly over the weights."""
        self._require_overlap()
        run, count = self.run, int(min(most, len(self.run.weights)))
        has_mixed = run.diagnostics.is_reliable
        if run.log_weights is None and count == len(run.weights):
            return EvenDraws(run.partitions, run.batches, 1.0, has_mixed)
        picks = np.searchsorted(np.cumsum(run.weights), (np.arange(count) + 0.5) / count)
        return EvenDraws(run.partitions[picks], run.batches[picks], run.inflation, has_mixed)

    def _require_overlap(self) -> None:
        if self.run.log_weights is not None and not self.diagnostics.has_overlap:
            raise SolverError(f"There is no estimate under {self.prior}. {self.diagnostics.advice}")


def kernel_of(posterior: PartitionPosterior) -> Any:
    """None for allocations that came without their data."""
    return getattr(posterior, "kernel", None)


def count_large(partitions: DrawnPartitions) -> Ints:
    """(S,): how many clusters hold at least 5% of the observations."""
    is_large = partitions.sizes / partitions.n >= LARGE_SHARE
    return np.add.reduceat(is_large, partitions.starts, dtype=np.int64)


def summarised(summary: Callable[[Ints], float], partitions: DrawnPartitions) -> Floats:
    """(S,): a user's function of each partition."""
    values = [summary(labels.astype(np.int64)) for labels in partitions.labels]
    if not all(isinstance(each, Real | np.bool_) and math.isfinite(each) for each in values):
        raise InputError("A summary must give one finite number for every partition.")
    return np.array(values, float)
