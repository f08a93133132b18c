"""Draws from Markov chains, as they were made or reweighted to another model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from priormerge.arrays import Floats, Ints
from priormerge.mixtures.sampler.diagnostics import (
    BATCHES,
    FEWEST_EFFECTIVE,
    Batched,
    Diagnostics,
    diagnosed,
    effective_draws,
    mean_of,
)
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.estimate import Simulated

_LARGEST_UNSEEN_SHARE = 0.1
_WATCHED_PAIRS = 256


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
        return self.mean(self.partitions.clusters)

    def mean(self, values: NDArray[Any]) -> Simulated[float]:
        """The posterior mean of a figure that has a value for each draw."""
        if not self.diagnostics.has_overlap:
            return Simulated(math.nan, math.nan)
        mean = mean_of(values.reshape(self.chains, -1), self.weights.reshape(self.chains, -1))
        error = mean.error
        if self.tilts is not None or not self.has_mixed(values):
            support = np.unique(values)
            law = self.law(values, support)
            error = max(error, float(Batched(law.sums @ support, law.shares).error))
        return Simulated(mean.value, float(self.widened(error, self.unseen_step(values))))

    def law(self, values: NDArray[Any], support: NDArray[Any]) -> Batched:
        """The probability of each value in an ascending `support` that holds them all."""
        cells, size = np.searchsorted(support, values), len(support)
        sums = np.bincount(self.batches * size + cells, self.weights, BATCHES * size)
        sums = sums.reshape(BATCHES, size)
        law = Batched(sums, sums.sum(axis=1))
        if self.tilts is None:
            return law if self.has_mixed(values) else law.unmixed()
        laws = np.array([np.bincount(cells, self.weights * row, size) for row in self.tilts])
        laws = laws / laws.sum(axis=1, keepdims=True)
        pulls = (BATCHES - 1) * (laws.mean(axis=0) - laws)
        return Batched((law.mean + pulls) / BATCHES, np.full(BATCHES, 1 / BATCHES))

    def has_mixed(self, values: NDArray[Any]) -> bool:
        """Whether this figure has mixed, even if others have not."""
        if not self.diagnostics.is_reliable and (key := values.tobytes()) not in self._mixed:
            self._mixed[key] = diagnosed([values], self.chains).is_reliable
        return self.diagnostics.is_reliable or self._mixed[key]

    @property
    def have_members_mixed(self) -> bool:
        """Whether who clusters with whom has."""
        return all(map(self.has_mixed, self.member_traces))

    @cached_property
    def _mixed(self) -> dict[bytes, bool]:
        return {}

    def widened(self, error: Any, unit: Any = 1.0) -> Any:
        """An error that allows for states too rare to be drawn; infinite if none can be given."""
        if not self.diagnostics.is_usable:
            return error + math.inf
        return np.hypot(error, unit * self.unseen_share)

    @cached_property
    def inflation(self) -> float:
        """The factor by which `tilts` widen the error of the mean number of clusters, if they do.

        Figures that are too costly to recompute for each batch borrow it.
        """
        if self.tilts is None:
            return 1.0
        pulls = self.weights * (self.partitions.clusters - self.clusters.value)
        full, fixed = (self.tilts @ pulls).std(), np.bincount(self.batches, pulls).std()
        return float(full / fixed) if full > fixed > 0 else 1.0

    @property
    def unseen_share(self) -> float:
        """The weight that one more draw would get, were it a step beyond the heaviest so far.

        No diagnostic of the weights that were drawn can see such a draw.
        """
        return float(self.weights.max()) * self.leverage

    def unseen_step(self, values: NDArray[Any]) -> float:
        """How far from the mean that draw would lie, counted twice if reweighted.

        Weights that pass their checks are more often those that missed such draws.
        """
        unit = float(values.std()) if np.any(values % 1) else 1.0
        if self.log_weights is None:
            return unit
        return 2 * (unit + abs(float(values[self.weights.argmax()] - self.weights @ values)))

    @cached_property
    def ends(self) -> DrawnPartitions:
        """The last draw of each chain and the first of all, up to four."""
        length = len(self.partitions) // self.chains
        return self.partitions[[*range(length - 1, len(self.partitions), length), 0][:4]]

    def likeness(self, others: DrawnPartitions) -> list[Floats]:
        """For each other partition, the share of its pairs that each draw keeps together.

        Chains may agree on how many clusters there are, how large, and how well they fit, and
        still give them different members. A fixed sample of the pairs shows that.
        """
        labels = self.partitions.labels
        shuffled, traces = np.random.default_rng(0).permutation(labels.shape[1]), []
        for other in others.labels:
            order = shuffled[np.argsort(other[shuffled], kind="stable")]
            links = np.flatnonzero(np.diff(other[order]) == 0)
            links = links[:: 1 + len(links) // _WATCHED_PAIRS]
            kept = labels.take(order[links], axis=1) == labels.take(order[links + 1], axis=1)
            traces.append(kept.sum(axis=1) / max(len(links), 1))
        return traces

    @cached_property
    def member_traces(self) -> list[Floats]:
        """Figures that follow who clusters with whom."""
        return [self.partitions.concentrations, *self.likeness(self.ends)]

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if self.origin is not None:
            return self._reweighted_diagnostics(self.origin)
        traces = [self.partitions.clusters, *self.member_traces]
        if self.log_marginals is not None:
            # Ranks would tell apart chains that add up the same clusters in another order.
            found = diagnosed([*traces, np.round(self.log_marginals, 4)], self.chains)
            return replace(found, thin=self.thin)
        # Our own chains start far apart, so if they all keep to one partition, it is sure.
        found, moves = diagnosed(traces, self.chains), np.diff(traces).any(axis=0).sum()
        if moves >= FEWEST_EFFECTIVE or self.partitions.n == 1:
            return found
        effective = min(found.effective_draws, 1.0 + moves)
        return replace(found, effective_draws=effective, is_frozen=True)

    def _reweighted_diagnostics(self, origin: Diagnostics) -> Diagnostics:
        """The weights depend mostly on the number of clusters, and tie, so no tail is fitted.

        What counts is whether enough draws bear the weight, and whether it has died away by the
        last number of clusters that was visited.
        """
        weights, clusters = self.weights, self.partitions.clusters
        influence = (weights * (clusters - weights @ clusters)).reshape(self.chains, -1)
        effective = min(1.0, effective_draws(influence) / len(weights)) / float(weights @ weights)
        reaches = effective >= FEWEST_EFFECTIVE and self.unseen_share <= _LARGEST_UNSEEN_SHARE
        return replace(
            origin,
            effective_draws=effective if origin.is_reliable else origin.effective_draws,
            has_overlap=origin.has_overlap and bool(reaches),
        )
