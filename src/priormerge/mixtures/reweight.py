"""Draws from several models, pooled: their evidences, their overlap, and weights for any other.

This is the multistate Bennett acceptance ratio (MBAR). With two models it is bridge sampling, and
with one it is importance sampling.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logsumexp, softmax

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.mixtures.kernels.kernel import Kernel
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.diagnostics import (
    BATCHES,
    Diagnostics,
    jackknife_variance,
    mean_of,
)
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.estimate import Simulated
from priormerge.priors.partitions import GibbsLaw, PartitionLaw

#: Two models' evidences are tied together once this many effective draws could come from either.
_SHARED_DRAWS = 20
_CONTRADICTING_ERRORS = 5


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior of the partition, up to its evidence. Without a kernel, all share one."""

    law: PartitionLaw
    kernel: Kernel | None = None

    def toward(self, other: "Target", share: float, dimension: int) -> "Target | None":
        """A posterior part of the way to another; None if there is no path between them."""
        first, second, kernel = self.law, other.law, self.kernel
        if kernel is not None and kernel != other.kernel:
            kernel = other.kernel and kernel.toward(other.kernel, share, dimension)
            if kernel is None:
                return None
        if first is second:
            return Target(first, kernel)
        if not isinstance(first, GibbsLaw) or not isinstance(second, GibbsLaw):
            return None
        sigma = first.sigma + share * (second.sigma - first.sigma)

        def log_weight(n: Floats, k: Floats) -> Floats:
            return (1 - share) * first.log_weight(n, k) + share * second.log_weight(n, k)

        def odds(n: Floats, k: Floats) -> Floats:
            return np.exp(log_weight(n + 1, k + 1) - log_weight(n + 1, k)) / (n - k * sigma)

        return Target(GibbsLaw(sigma, log_weight, odds), kernel)


class Densities:
    """The log density of targets at the draws of runs, each computed once.

    `y` is needed only if the targets have kernels.
    """

    def __init__(self, y: Floats | None = None) -> None:
        self._y = y
        self._known: dict[tuple[object, ChainDraws], Floats] = {}

    def at(self, target: Target, run: ChainDraws) -> Floats:
        law, kernel, known = target.law, target.kernel, self._known
        if (law, run) not in known:
            known[law, run] = law.log_probability(run.partitions.histograms)
        if kernel is None or self._y is None:
            return known[law, run]
        if (kernel, run) not in known:
            known[kernel, run] = run.partitions.log_marginals(kernel.likelihood(self._y))
        return known[law, run] + known[kernel, run]


@dataclass(frozen=True, eq=False)
class Pool:
    """`runs[i]` was drawn from `sources[i]`. Errors come from leaving out each batch."""

    sources: tuple[Target, ...]
    runs: tuple[ChainDraws, ...]
    densities: Densities

    def joined(self, source: Target, run: ChainDraws) -> "Pool":
        return Pool((*self.sources, source), (*self.runs, run), self.densities)

    def contrast(self, first: Target, second: Target) -> tuple[Simulated[float], Simulated[float]]:
        """The total variation between two posteriors, and the second's log evidence less the
        first's. That is NaN unless the draws tie the two together.
        """
        figures, logs = [], np.array([self._logs(first), self._logs(second)])
        for log_mixture in self._log_mixtures:
            tops = (logs - log_mixture).max(axis=1, keepdims=True)
            weights = np.exp(logs - log_mixture - tops)
            totals = weights.sum(axis=1, keepdims=True)
            distance = np.abs(np.diff(weights / totals, axis=0)).sum() / 2
            figures.append([min(distance, 1.0), np.diff(np.log(totals) + tops, axis=0).item()])
        distance, log_factor = map(float, figures[0])
        errors = np.sqrt(jackknife_variance(np.array(figures[1:])))
        # A draw not yet made could weigh more than the heaviest so far.
        unseen = 2 * float(softmax(logs - self._log_mixture, axis=1).max())
        unseen = math.hypot(unseen, 1 / self.diagnostics.effective_draws)
        found = Simulated(distance, math.hypot(errors[0], distance * unseen))
        if not self.are_tied(first, second):
            return found, Simulated(math.nan, math.nan)
        return found, Simulated(log_factor, math.hypot(errors[1], unseen))

    def are_tied(self, *targets: Target) -> bool:
        """Whether all the weight of these posteriors lies on runs that overlap, link by link."""
        if self._groups.max() == 0:
            return True
        groups = np.repeat(self._groups, self._counts)
        shares = [np.bincount(groups, softmax(self._log_weights(each))) for each in targets]
        return bool(np.min(shares, axis=0).max() > 0.95)

    def log_ratios(self, first: int, second: int) -> tuple[Floats, Floats]:
        """The log density of the second source over the first's, at the draws of each."""
        at, own, other = self.densities.at, self.sources[first], self.sources[second]
        runs = self.runs[first], self.runs[second]
        return at(other, runs[0]) - at(own, runs[0]), at(other, runs[1]) - at(own, runs[1])

    def contradict(self, first: int, second: int) -> bool:
        """Whether two of the runs cannot both have been drawn from their sources.

        With x the log ratio and c any number, weighting the first by expit(x - c) and the second by
        expit(c - x) gives one and the same law. So every figure must have one mean under both.
        """
        runs, ratios = (self.runs[first], self.runs[second]), self.log_ratios(first, second)
        centre, figures = np.mean([np.median(x) for x in ratios]), []
        for run, x, sign in zip(runs, ratios, (1, -1), strict=True):
            weights = expit(sign * (x - centre)).reshape(run.chains, -1)
            if (effective := run.diagnostics.effective_draws * weights.mean()) < _SHARED_DRAWS:
                return False
            weights /= weights.sum()
            traces = [np.tanh((x - centre) / 2), run.partitions.clusters]
            traces += [trace for each in runs for trace in run.likeness(each.ends[:1])]
            means = [mean_of(trace.reshape(weights.shape), weights) for trace in traces]
            figures.append([(mean.value, math.hypot(mean.error, 1 / effective)) for mean in means])
        (own, own_error), (other, other_error) = np.transpose(figures, (0, 2, 1))
        return any(abs(own - other) > _CONTRADICTING_ERRORS * np.hypot(own_error, other_error))

    def reweighted(self, target: Target) -> ChainDraws:
        """All the draws, weighted to a target. The runs must be of one shape."""
        log_weights = self._log_weights(target)[self._order]
        heaviest = self._partitions[[log_weights.argmax()]].histograms
        odds = np.array([each.law.new_value_odds(heaviest) for each in (target, *self.sources)])
        leverage = math.exp(np.abs(np.log(odds[1:] / odds[0])).min())
        origin = replace(self.diagnostics, has_overlap=self.are_tied(target))
        chains = self.runs[0].chains
        return ChainDraws(
            self._partitions, chains, None, log_weights, leverage, origin, self._tilts
        )

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The worst among the runs."""
        found = [run.diagnostics for run in self.runs]
        worst = min(found, key=lambda each: each.effective_draws)
        return replace(worst, rhat=float(np.max([each.rhat for each in found])))

    @cached_property
    def _counts(self) -> Ints:
        return np.array([len(run.partitions) for run in self.runs])

    @cached_property
    def _order(self) -> Ints:
        """The runs shuffled together, so that every stretch of a chain has its part of each."""
        return np.arange(self._counts.sum()).reshape(len(self.runs), -1).T.ravel()

    @cached_property
    def _partitions(self) -> DrawnPartitions:
        if len(self.runs) == 1:
            return self.runs[0].partitions
        return DrawnPartitions.joined([run.partitions for run in self.runs])[self._order]

    @cached_property
    def _tilts(self) -> Floats | None:
        if len(self.runs) == 1:
            return None
        return np.exp(self._log_mixture - np.array(self._log_mixtures[1:]))[:, self._order]

    def _logs(self, target: Target) -> Floats:
        return np.concatenate([self.densities.at(target, run) for run in self.runs])

    def _log_weights(self, target: Target) -> Floats:
        return self._logs(target) - self._log_mixture

    @cached_property
    def _log_parts(self) -> Floats:
        """(sources, draws): the log density of each source, normalised, times its share."""
        logs = np.array([self._logs(source) for source in self.sources])
        shares = self._counts / self._counts.sum()
        # A log evidence ratio lies between the means of the log density ratio under the two.
        means = np.add.reduceat(logs - logs[0], np.cumsum(self._counts) - self._counts, axis=1)
        means /= self._counts
        logs += (np.log(shares) - (np.diag(means) + means[:, 0]) / 2)[:, None]
        return logs - _shifts(logs - logs.max(axis=0), shares)[:, None]

    @cached_property
    def _log_mixture(self) -> Floats:
        return logsumexp(self._log_parts, axis=0)

    @cached_property
    def _log_mixtures(self) -> list[Floats]:
        """The log density of the pool; then without each batch, by one step of Newton's method."""
        parts = softmax(self._log_parts, axis=0)
        inverse = np.linalg.pinv(_curvature(parts), rtol=1e-9, hermitian=True)
        batches = np.concatenate([run.batches for run in self.runs])
        owners = np.repeat(np.arange(len(self.runs)), self._counts)
        mixtures = [self._log_mixture]
        for batch in range(BATCHES):
            is_kept = batches != batch
            excess = parts @ is_kept - np.bincount(owners, is_kept)
            shifts = np.clip(inverse @ excess / is_kept.sum(), -20, 20)
            logs = self._log_mixture + np.log(np.exp(-shifts) @ parts)
            mixtures.append(np.where(is_kept, logs, np.inf))
        return mixtures

    @cached_property
    def _groups(self) -> Ints:
        """For each source, the group that it is tied to."""
        weights = softmax(self._log_parts - self._log_mixture, axis=1)
        overlaps = np.array([np.minimum(weights, row).sum(axis=1) for row in weights])
        effective = np.array([run.diagnostics.effective_draws for run in self.runs])
        is_linked = overlaps * np.minimum.outer(effective, effective) >= _SHARED_DRAWS
        return connected_components(is_linked)[1]


def _shifts(logs: Floats, shares: Floats) -> Floats:
    """What to take from each row of log densities for them to claim these shares of draws."""

    def loss(shifts: Floats) -> tuple[Any, Floats]:
        shifted = logs - shifts[:, None]
        totals = logsumexp(shifted, axis=0)
        return totals.mean() + shares @ shifts, shares - np.exp(shifted - totals).mean(axis=1)

    def curvature(shifts: Floats) -> Floats:
        # The loss is flat along a common shift, which the constant pins down.
        return _curvature(softmax(logs - shifts[:, None], axis=0)) + 1 / len(shares)

    start, options = np.zeros(len(shares)), {"gtol": 1e-7}
    found = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options)
    if not np.abs(found.jac).max() < 1e-5:
        raise SolverError("The draws of these models could not be pooled.")
    return found.x


def _curvature(parts: Floats) -> Floats:
    return np.diag(parts.mean(axis=1)) - parts @ parts.T / parts.shape[1]
