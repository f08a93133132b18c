"""Draws from Markov chains, as they were made or reweighted to another model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from priormerge.arrays import Floats, Ints
from priormerge.mixtures.sampler.diagnostics import (
    BATCHES,
    FEWEST_EFFECTIVE,
    LARGEST_PARETO_K,
    LARGEST_RHAT,
    Batched,
    Diagnostics,
    diagnosed,
    effective_draws,
    mean_of,
    pareto_k,
)
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.estimate import Simulated

_LARGEST_UNSEEN_SHARE = 0.05
_HARMLESS_WEIGHT = 3.0  # times the mean; the shape of so short a tail says nothing


@dataclass(frozen=True, eq=False)
class ChainDraws:
    """Partitions from `chains` chains of one length, chain after chain.

    Attributes:
        log_marginals: The log density of the data given each, if the data are known.
        log_weights: Importance weights, up to a constant; None for draws taken as they are.
        leverage: The factor by which one cluster more or less can raise a draw's weight.
        origin: The diagnostics of the chains that were reweighted.
        tilts: For draws pooled from several models, (BATCHES, S): the factor by which each weight
            changes when a batch is left out, since the models' evidences are estimated too.
        thin: The sweeps for each draw.
    """

    partitions: DrawnPartitions
    chains: int
    log_marginals: Floats | None = None
    log_weights: Floats | None = None
    leverage: float = 1.0
    origin: Diagnostics | None = None
    tilts: Floats | None = None
    thin: int = 1

    @cached_property
    def weights(self) -> Floats:
        """The weight of each draw. They add up to 1."""
        size = len(self.partitions)
        return np.full(size, 1 / size) if self.log_weights is None else softmax(self.log_weights)

    @cached_property
    def batches(self) -> Ints:
        """The batch of neighbouring draws that each is in."""
        return np.arange(len(self.partitions)) * BATCHES // len(self.partitions)

    @cached_property
    def clusters(self) -> Simulated[float]:
        """The mean number of clusters; NaN if the weights cannot be trusted."""
        if not self.diagnostics.has_overlap:
            return Simulated(math.nan, math.nan)
        shape = self.chains, -1
        mean = mean_of(self.partitions.clusters.reshape(shape), self.weights.reshape(shape))
        error = mean.error if self.tilts is None else _mean_count(self.cluster_law).error
        return Simulated(mean.value, float(self.widened(error, self.unseen_step)))

    def widened(self, error: Any, unit: Any = 1.0) -> Any:
        """An error that allows for states too rare to be drawn, and for chains that disagree."""
        if not self.diagnostics.rhat <= LARGEST_RHAT:
            return error + math.inf
        return np.hypot(error, unit * self.unseen_share)

    @cached_property
    def cluster_law(self) -> Batched:
        """The probabilities of 1, 2, ... clusters, up to the most that were drawn."""
        if self.tilts is None:
            return self._law_by_batch
        laws = np.array(
            [np.bincount(self.partitions.clusters - 1, self.weights * row) for row in self.tilts]
        )
        laws = laws / laws.sum(axis=1, keepdims=True)
        pulls = (BATCHES - 1) * (laws.mean(axis=0) - laws)
        return Batched((self._law_by_batch.mean + pulls) / BATCHES, np.full(BATCHES, 1 / BATCHES))

    @cached_property
    def inflation(self) -> float:
        """The factor by which `tilts` widen the error of the mean number of clusters, if they do.

        Figures that are too costly to recompute for each batch borrow it.
        """
        full, fixed = (
            float(_mean_count(law).error) for law in (self.cluster_law, self._law_by_batch)
        )
        return full / fixed if full > fixed > 0 else 1.0

    @cached_property
    def _law_by_batch(self) -> Batched:
        most = self.partitions.clusters.max()
        cells = self.batches * most + self.partitions.clusters - 1
        sums = np.bincount(cells, self.weights, BATCHES * most).reshape(BATCHES, most)
        return Batched(sums, sums.sum(axis=1))

    @property
    def unseen_share(self) -> float:
        """The weight that one more draw would get, were it a step beyond the heaviest so far.

        No diagnostic of the weights that were drawn can see such a draw.
        """
        return float(self.weights.max()) * self.leverage

    @property
    def unseen_step(self) -> float:
        """How many clusters from the mean that draw would have, counted twice if reweighted.

        Weights that pass their checks are more often those that missed such draws.
        """
        if self.log_weights is None:
            return 1.0
        clusters = self.partitions.clusters
        return 2 + 2 * abs(float(clusters[self.weights.argmax()] - self.weights @ clusters))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if self.origin is None:
            traces = [self.partitions.clusters, self.partitions.concentrations]
            if self.log_marginals is not None:
                # Ranks would tell apart chains that add up the same clusters in another order.
                traces.append(np.round(self.log_marginals, 4))
            return diagnosed(trace.reshape(self.chains, -1).astype(float) for trace in traces)
        assert self.log_weights is not None
        weights, clusters = self.weights, self.partitions.clusters
        influence = (weights * (clusters - weights @ clusters)).reshape(self.chains, -1)
        independence = min(1.0, effective_draws(influence) / len(weights))
        effective = independence / float(weights @ weights)
        is_flat = weights.max() * len(weights) < _HARMLESS_WEIGHT
        tail = math.nan if is_flat else pareto_k(self.log_weights, independence)
        has_overlap = (
            self.origin.has_overlap
            and effective >= FEWEST_EFFECTIVE
            and (is_flat or tail <= LARGEST_PARETO_K)
            and self.unseen_share <= _LARGEST_UNSEEN_SHARE
        )
        return replace(
            self.origin, effective_draws=effective, pareto_k=tail, has_overlap=bool(has_overlap)
        )


def _mean_count(law: Batched) -> Batched:
    """The mean of a law on 1, 2, ..."""
    return Batched(law.sums @ np.arange(1, law.sums.shape[1] + 1), law.shares)
