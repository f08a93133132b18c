"""Running several chains from dispersed starts, for a set length or until they are precise."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from priormerge import limits
from priormerge.errors import SolverError
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.likelihood import Likelihood
from priormerge.mixtures.sampler.moves import Chain, Record, advance
from priormerge.mixtures.sampler.partition_table import tabulated
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.mixtures.sampler.starts import leaders, log_weight, starts
from priormerge.priors.partitions import PartitionLaw

Progress = Callable[[int, int], None]

_PROPOSALS = 32  # of splits and merges, for each sweep on the line
_REPEATED_VALUES = 200
_SETTLING = 15  # steps in which a kernel learns from a partition that stays
_PRECISE_RHAT, _PRECISE_SHARE = 1.01, 0.25  # the latter: effective draws over those kept
_WORK_A_CALL = 2e8
_MOST_THIN, _SETTLED_RHAT = 1024, 1.15
_LEAST_WEIGHT = 15  # times d + 2: the smallest cluster that drifts
_WATCHED, _LAG, _SLOW = 12, 8, 0.25  # slow: the fit's correlation at this lag is above 1 - _SLOW
_DRIFT_FROM, _DRIFT_FLOATS = 500, 5e7  # observations; and their products, which it keeps


def sample(
    law: PartitionLaw,
    likelihood: Likelihood,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> ChainDraws:
    """Draws of the partition. Unless their number is set, the chains double until precise."""
    (n, d), thin = likelihood.places.shape, schedule.thin
    draws, size = schedule.kept(n, d), n + len(likelihood.learner.offsets)
    limits.refuse_above(
        limits.ALLOCATIONS, schedule.chains * draws * size, "allocations", "Keep fewer draws."
    )
    warmup = schedule.dropped(n, d)
    with ThreadPoolExecutor(schedule.threads) as pool:
        chains = _Chains(law, likelihood, schedule.chains, rng, pool, progress)
        chains.planned = warmup + draws * thin
        chains.warm_up(warmup)
        run = chains.run(draws, thin)
        while schedule.draws is None and thin < _MOST_THIN:
            found = run.diagnostics
            goal = _PRECISE_SHARE * len(run.partitions)
            if found.rhat <= _PRECISE_RHAT and found.effective_draws >= goal:
                break
            # Chains that agree keep every other draw. Others may have been on their way still.
            fresh = draws // 2 if found.rhat <= _SETTLED_RHAT else draws
            if not found.is_reliable:
                chains.start_drifting()
            budget = schedule.thin * schedule.work(n, d) / (2 if found.is_reliable else 1)
            cost = fresh * chains.work_an_iteration * schedule.chains
            if (affordable := int((budget - chains.work) / cost)) < thin:
                break
            thin = min(2 * thin, affordable)
            chains.planned += fresh * thin
            later = chains.run(fresh, thin)
            run = later if fresh == draws else _joined(run, later)
    return run


def _joined(earlier: ChainDraws, later: ChainDraws) -> ChainDraws:
    """Every other draw of the earlier run, and then the later one, chain by chain."""

    def join(parts: Any) -> Any:
        first, second = (np.split(part, later.chains) for part in parts)
        return np.concatenate([x for a, b in zip(first, second, strict=True) for x in (a[1::2], b)])

    partitions = DrawnPartitions.joined([earlier.partitions, later.partitions], join)
    logs = join([earlier.log_marginals, later.log_marginals])
    return ChainDraws(partitions, later.chains, logs, thin=later.thin)


def with_states(
    partitions: DrawnPartitions, law: PartitionLaw, likelihood: Likelihood
) -> DrawnPartitions:
    """The partitions, each with a draw of what the kernel learns and of any true values.

    Another sampler's come without those. The seed is fixed.
    """
    if not likelihood.learner.learn or partitions.states.size or partitions.offsets.size:
        return partitions
    likelihood = likelihood.private()
    table = tabulated(law, partitions.n, most := int(partitions.clusters.max()))
    chain = Chain.at(partitions.labels[0].copy(), likelihood, table, most, np.ones(1, np.uint64))
    record = Record.empty(likelihood, len(partitions))
    # Enough to forget the partition before. With few observations that takes longer.
    steps = 2 * _SETTLING + 1000 // likelihood.places.size
    for draw, labels in enumerate(partitions.labels):
        chain.labels[:] = labels
        part = Record(*(each[draw : draw + 1] for each in record))
        advance(chain, table, likelihood.arithmetic, likelihood.learner, -1, steps, part)
    return DrawnPartitions(*record[:-1])


class _Chains:
    """Chains that advance together, in calls short enough to report progress and to interrupt."""

    def __init__(
        self,
        law: PartitionLaw,
        likelihood: Likelihood,
        count: int,
        rng: np.random.Generator,
        pool: ThreadPoolExecutor,
        progress: Progress | None,
    ) -> None:
        self.law, self.likelihood, self.pool, self.progress = law, likelihood, pool, progress
        self.planned = self.done = 0
        self.period = 0  # the iterations for each drift; 0 for none
        self.work = 0.0
        self.n, self.d = likelihood.places.shape
        # In many dimensions a proposal costs far more than a sweep, and is seldom accepted.
        dearness = min(self.d / 2, likelihood.work_a_refresh / likelihood.work_a_density)
        proposals = _PROPOSALS / max(1, dearness)
        # Few observations leave a learned scale a long way to walk, in steps that cost little.
        is_learned = len(likelihood.learner.state) > 0
        self.repeats = int(np.clip(_REPEATED_VALUES / self.n / self.d * is_learned, 1, 8))
        self.proposals = math.ceil(proposals / self.repeats)
        self.tally = len(likelihood.points) * np.array([50.0, 1.0])  # a guess, for the first call
        self.labels = [np.zeros(self.n, np.int16) for _ in range(count)]
        self.copies = [likelihood.private() for _ in range(count)]
        # Each seed has a cache line to itself, or the threads would fight over it.
        self.seeds = rng.integers(2**64, size=(count, 32), dtype=np.uint64)
        self.generators = [np.random.default_rng(seed[1:]) for seed in self.seeds]
        fits = self.n * (self.d + 1) ** 2 <= _DRIFT_FLOATS
        self.can_drift = likelihood.drift is not None and self.n >= _DRIFT_FROM and fits
        self._make_room(256)
        # Until half of the warm-up is over, the true values of rounded data stay evenly spread.
        # Around clusters that are too narrow they would close in, and hold those narrow.
        self.learners = [
            own.learner._replace(offsets=own.learner.offsets[:0]) for own in self.copies
        ]
        for place, labels in enumerate(starts(likelihood, count, self._score, rng)):
            self._settle(place, labels)

    def _settle(self, place: int, labels: Allocations) -> None:
        """Put a chain at a partition, and let its kernel learn from that."""
        self.labels[place][:], own = labels, self.copies[place]
        if own.learner.learn:
            own.learner.state[:] = self.likelihood.learner.state
            fixed = self.chains[place], self.table, own.arithmetic, self.learners[place]
            advance(*fixed, -1, _SETTLING, Record.empty(own, 1))

    def _score(self, labels: Allocations) -> float:
        self._settle(0, labels)
        return log_weight(labels, self.copies[0], self.table)

    def _leave_poor_modes(self) -> None:
        """No move goes between modes of very different scale, so a chain may need to be put."""
        logs = np.array(list(map(log_weight, self.labels, self.copies, repeat(self.table))))
        clusters = np.max(self.labels, axis=1) + 1
        for place, leader in enumerate(leaders(logs, clusters, self.n, self.d)):
            self.labels[place][:] = self.labels[leader]
            self.learners[place].state[:] = self.learners[leader].state

    @property
    def work_an_iteration(self) -> float:
        """From what the moves tallied in the last call."""
        k, each = np.mean([labels.max() + 1 for labels in self.labels]), self.likelihood
        densities, refreshes = self.tally[0], self.tally[1] + self.proposals
        work = 60 * self.n + each.work_a_density * densities + each.work_a_refresh * refreshes
        if each.learner.learn:
            work += self.n * (50 + 2 * each.work_a_density)
            work += (15 + self.d) * len(each.learner.offsets) * each.learner.eagerness
            work += (k + 2) * (400 + 6 * each.work_a_refresh)
        return float(work * self.repeats + (self.period and self.work_a_drift / self.period))

    @property
    def work_a_drift(self) -> float:
        least = _LEAST_WEIGHT * (2 + self.d)
        heavy = np.mean([(np.bincount(labels) > least).sum() for labels in self.labels])
        return float(self.n**0.5 * (1.2e5 + self.n * heavy * (4.5 + (self.d + 1) ** 2 / 5)))

    def warm_up(self, iterations: int) -> None:
        """Run without keeping draws, and start to drift if the fit to the data moves slowly."""
        watched = _WATCHED * _LAG
        is_watched = self.can_drift and iterations >= 2 * watched
        if iterations:
            self._skip(iterations // 2)
            self._leave_poor_modes()
        self.learners = [own.learner for own in self.copies]
        self._skip(iterations - iterations // 2 - is_watched * watched)
        if is_watched:
            logs = np.asarray(self.run(_WATCHED, _LAG).log_marginals).reshape(-1, _WATCHED)
            if (np.diff(logs) ** 2).mean() / 2 < _SLOW * logs.var():
                self.start_drifting()
                self.planned += watched
                self._skip(watched)

    def _skip(self, iterations: int) -> None:
        goal = self.done + iterations
        while self.done < goal:
            self.run(1, min(goal - self.done, math.ceil(_WORK_A_CALL / self.work_an_iteration)))

    def start_drifting(self) -> None:
        """From now on, spend about half of the work on the kernel's drift, if it has one."""
        if self.can_drift and not self.period:
            self.period = math.ceil(self.work_a_drift / self.work_an_iteration)

    def run(self, draws: int, thin: int) -> ChainDraws:
        record, start = Record.empty(self.likelihood, len(self.labels), draws), 0
        while start < draws:
            cost = thin * self.work_an_iteration
            stop = min(draws, start + math.ceil(_WORK_A_CALL / cost))
            calls = [
                self.pool.submit(self._advance, at, thin, [each[at, start:stop] for each in record])
                for at in range(len(self.labels))
            ]
            if max(call.result() for call in calls) >= self.most < self.n:
                # The table may have held the chains back, so these draws are made again.
                limits.refuse_above(limits.MIXTURE_CLUSTERS, self.most + 1, "clusters")
                self._make_room(4 * self.most)
                continue
            self.done += (stop - start) * thin
            tallies = np.array([chain.tally[:2] for chain in self.chains])
            self.tally = tallies.mean(axis=0) / ((stop - start) * thin * self.repeats)
            for chain in self.chains:
                chain.tally[:] = 0
            self.work += (stop - start) * thin * self.work_an_iteration * len(calls)
            start = stop
            if self.progress:
                self.progress(self.done, self.planned)
        labels, states, offsets, logs = map(np.concatenate, record)
        if not np.isfinite(logs).all():
            raise SolverError(
                "The kernel gives the clusters no finite density. If its scale is learned, ties or "
                "points on a line may have shrunk it to nothing: give rounding=, or a scatter."
            )
        logs += self.likelihood.log_jacobian
        partitions = DrawnPartitions(labels.astype(np.int16, copy=False), states, offsets)
        return ChainDraws(partitions, len(self.labels), logs, thin=thin)

    def _advance(self, place: int, thin: int, outputs: list[Any]) -> int:
        """Fill in one chain's next draws. Returns the most clusters that it reached."""
        arithmetic, learner = self.copies[place].arithmetic, self.learners[place]
        fixed = self.chains[place], self.table, arithmetic, learner, self.proposals
        if not self.period:
            return advance(*fixed, thin * self.repeats, Record(*outputs))
        most, done = 0, self.done
        for draw in range(len(outputs[0])):
            goal, record = done + thin, Record(*(each[draw : draw + 1] for each in outputs))
            while done < goal:
                if done % self.period == 0:
                    self._drift(place)
                steps = min(goal - done, self.period - done % self.period)
                most, done = max(most, advance(*fixed, steps, record)), done + steps
        return most

    def _drift(self, place: int) -> None:
        """Move the heavy clusters as under a Dirichlet process, then correct for the true prior."""
        labels, rng, likelihood = self.labels[place], self.generators[place], self.copies[place]
        before = DrawnPartitions(labels[None].copy())
        weights = rng.standard_gamma(before.sizes)
        least = _LEAST_WEIGHT * (2 + self.d)
        heavy = np.flatnonzero(weights > least)
        if len(heavy) < 2 or likelihood.drift is None:
            return
        members, rows = (weights > least)[labels], before.rows(likelihood)[0][heavy]
        dealt = likelihood.drift(
            likelihood.arithmetic, likelihood.points[members], rows, weights[heavy], least, rng
        )
        if dealt is None or not np.bincount(dealt, minlength=len(heavy)).all():
            return
        both = np.array([labels, labels])
        both[1, members] = heavy[dealt]
        pair = DrawnPartitions(both)
        logs = logsumexp(self.table.log_joint(pair.histograms), axis=1)
        logs -= np.add.reduceat(gammaln(pair.sizes), pair.starts)
        if logs[1] - logs[0] > -rng.standard_exponential():
            labels[:] = both[1]

    def _make_room(self, most: int) -> None:
        self.most = min(most, self.n, limits.MIXTURE_CLUSTERS)
        self.table = tabulated(self.law, self.n, self.most)
        self.chains = [
            Chain.at(labels, own, self.table, self.most, seed)
            for labels, own, seed in zip(self.labels, self.copies, self.seeds, strict=True)
        ]
