"""Bayes factors between mixtures, and the distances between their laws of the partition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, permutations
from typing import Any, NamedTuple

import numpy as np

from priormerge.mixtures.clustering import kernel_of
from priormerge.mixtures.conclusions import NO_ESTIMATE
from priormerge.mixtures.model import Mixture
from priormerge.mixtures.reweight import Densities, Pool, Target
from priormerge.mixtures.sampler.chains import sample
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.numerics.estimate import Simulated

#: A Bayes factor of this size against a model rules it out. Jeffreys calls it decisive.
DECISIVE = 100
_STANDARD_ERRORS = 2
_BRIDGE_RHAT = 1.2  # a slow bridge may tie nothing, and still tighten the bounds


class LogFactor(NamedTuple):
    """A log Bayes factor, and bounds on it that may hold even where there is no estimate."""

    value: float = math.nan
    error: float = math.nan
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, value: float, error: float) -> "LogFactor":
        margin = _STANDARD_ERRORS * error
        return cls(value, error, value - margin, value + margin) if margin < math.inf else cls()

    @classmethod
    def total(cls, *steps: "LogFactor") -> "LogFactor":
        values, errors, lows, highs = zip(*steps, strict=True)
        return cls(sum(values), math.hypot(*errors), sum(lows), sum(highs))


@dataclass(frozen=True)
class Bridging:
    """How to sample models that lie between those compared, and how many at most."""

    schedule: Schedule
    rng: np.random.Generator
    most: int


class Evidence:
    """The posteriors' draws, pooled wherever one kernel's can be weighted to another.

    A kernel that learns can be pooled only with itself. Toward other kernels it has a stand-in:
    itself, fixed at what it learned. The stand-in's evidence is larger, by `log_hindsight`.

    Args:
        are_tuned: The other kernels were made from the stand-in. They have the same hindsight, so
            it is left out. And no bridge is built to one that the bounds rule out already.
    """

    def __init__(
        self, posteriors: Sequence[Any], bridging: Bridging | None = None, are_tuned: bool = False
    ) -> None:
        self._posteriors, self._bridging, self._are_tuned = list(posteriors), bridging, are_tuned
        self._within, self.contradict = cache(self._contrast), cache(self._contradict)
        self._bridges = 0
        self._stand_ins: dict[Any, tuple[int, int]] = {}  # the place of a model, and of its own
        mixed = [at for at, each in enumerate(posteriors) if each.diagnostics.is_reliable]
        if bridging and len({self._kernel(at) for at in mixed}) > 1:
            for at in {0}.intersection(mixed) if are_tuned else mixed:
                self._add_stand_in(at, bridging)
        groups: list[list[int]] = []
        for at in [place for _, place in self._stand_ins.values()] + mixed:
            if group := next((g for g in groups if self._can_pool(g[0], at)), None):
                group.append(at)
            else:
                groups.append([at])
        #: For each model whose chains have mixed: its pool, its target, and its run's place there.
        self._places: dict[int, tuple[Pool, Target, int | None]] = {}
        for group in groups:
            self._pool(group)

    def between(self, first: int, second: int) -> tuple[Simulated[float], LogFactor]:
        """The partition distance, and the second's log evidence less the first's."""
        if self._can_pool(first, second):
            return self._within(first, second)
        (own, own_stand_in), (other, other_stand_in) = (
            self._stand_ins.get(self._kernel(at), (at, at)) for at in (first, second)
        )
        if self._are_tuned and first == 0 and not self._are_pooled(own_stand_in, second):
            return NO_ESTIMATE, _at_most(self._posteriors[second], self._posteriors[0].fixed_kernel)
        links = (first, own), (own_stand_in, other_stand_in), (other, second)
        steps = [self._within(a, b)[1] for a, b in links if a != b]
        for at, sign in [(own, 1), (other, -1)] * (not self._are_tuned):
            hindsight = self._posteriors[at].log_hindsight
            steps.append(LogFactor.of(sign * hindsight.value, hindsight.error))
        return NO_ESTIMATE, LogFactor.total(*steps)

    def _contradict(self, first: int, second: int) -> bool:
        """Whether the two sets of draws cannot both be of the posteriors that they stand for."""
        if not self._are_pooled(first, second):
            return False
        (pool, _, own), (_, _, other) = self._places[first], self._places[second]
        return own is not None and other is not None and pool.contradict(own, other)

    def _kernel(self, at: int) -> Any:
        return kernel_of(self._posteriors[at])

    def _can_pool(self, first: int, second: int) -> bool:
        own, other = self._kernel(first), self._kernel(second)
        return own == other or own.is_comparable(other)

    def _are_pooled(self, first: int, second: int) -> bool:
        return {first, second} <= self._places.keys() and self._can_pool(first, second)

    def _add_stand_in(self, at: int, bridging: Bridging) -> None:
        fit = self._posteriors[at]
        if not fit.kernel.is_learned or fit.kernel in self._stand_ins:
            return
        model = Mixture(fit.prior, fit.fixed_kernel)
        stand_in = model.fit(fit.y, bridging.schedule, bridging.rng, None)
        if stand_in.diagnostics.is_reliable:
            self._stand_ins[fit.kernel] = at, len(self._posteriors)
            self._posteriors.append(stand_in)

    def _pool(self, group: list[int]) -> None:
        fits = [self._posteriors[at] for at in group]
        targets = targets_of([each.prior for each in fits], list(map(self._kernel, group)))
        drawn = [at for at, each in enumerate(fits) if each.run.log_weights is None]
        sources, runs = tuple(targets[at] for at in drawn), tuple(fits[at].run for at in drawn)
        pool = Pool(sources, runs, Densities(getattr(fits[0], "y", None)))
        for at in reversed(range(1, len(sources) if self._bridging else 0)):
            pool = self._bridged(pool, at, fits[0])
        for at, place in enumerate(group if drawn else ()):
            self._places[place] = pool, targets[at], drawn.index(at) if at in drawn else None

    def _bridged(self, pool: Pool, at: int, fit: Any) -> Pool:
        """The pool, with runs between its first source and another until those are tied."""
        assert self._bridging is not None
        first, second = pool.sources[0], pool.sources[at]
        path, schedule = {0.0: first, 1.0: second}, self._bridging.schedule
        short = replace(
            schedule, draws=schedule.kept(*fit.y.shape), chains=2, thin=2 * schedule.thin
        )
        while self._bridges < self._bridging.most and not pool.are_tied(first, second):
            if self._are_tuned and _jensen(pool, 0, at).high < -math.log(DECISIVE):
                break
            steps = pairwise(sorted(path))
            gaps = [(a + b) / 2 for a, b in steps if not pool.are_tied(path[a], path[b])]
            share = max(gaps, key=lambda gap: min(abs(gap - end) for end in path), default=0)
            if not share or not (bridge := first.toward(second, share, fit.y.shape[1])):
                break
            likelihood = (bridge.kernel or fit.kernel).likelihood(fit.y)
            run = sample(bridge.law, likelihood, short, self._bridging.rng)
            self._bridges += 1
            if not (run.diagnostics.is_usable and run.diagnostics.rhat <= _BRIDGE_RHAT):
                break
            path[share], pool = bridge, pool.joined(bridge, run)
        return pool

    def _contrast(self, first: int, second: int) -> tuple[Simulated[float], LogFactor]:
        if not self._are_pooled(first, second) or self.contradict(first, second):
            return NO_ESTIMATE, LogFactor()
        (pool, target, own), (_, other_target, other) = self._places[first], self._places[second]
        distance, factor = pool.contrast(target, other_target)
        if math.isnan(factor.value) and own is not None and other is not None:
            return distance, _jensen(pool, own, other)
        return distance, LogFactor.of(factor.value, factor.error)


def targets_of(priors: Sequence[Any], kernels: Sequence[Any]) -> list[Target]:
    """What to pool. A kernel that all share cancels, and equal priors share their law."""
    laws, is_shared = [prior.partition_law for prior in priors], len(set(kernels)) == 1
    return [
        Target(laws[priors.index(prior)], None if is_shared else kernel)
        for prior, kernel in zip(priors, kernels, strict=True)
    ]


def _at_most(fit: Any, kernel: Any) -> LogFactor:
    """Jensen's upper bound for a fit against another kernel, from the fit's draws alone."""
    logs = (
        fit.run.partitions.log_marginals(each.likelihood(fit.y)) for each in (fit.kernel, kernel)
    )
    return LogFactor(high=LogFactor.of(**vars(fit.run.mean(np.subtract(*logs)))).high)


def _jensen(pool: Pool, first: int, second: int) -> LogFactor:
    """A log Bayes factor lies between the means of the log density ratio under the two runs.

    Those bounds add up along any path through the pool's runs, and the best path is taken.
    """
    highs = np.zeros((len(pool.runs),) * 2)
    for i, j in permutations(range(len(highs)), 2):
        highs[i, j] = LogFactor.of(**vars(pool.runs[j].mean(pool.log_ratios(i, j)[1]))).high
    for via in range(len(highs)):
        highs = np.minimum(highs, highs[:, via, None] + highs[via])
    return LogFactor(low=-float(highs[second, first]), high=float(highs[first, second]))
