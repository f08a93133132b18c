"""Running several chains from dispersed starts, for a set length or until they are precise."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.checks import whole_number
from priormerge.errors import InputError
from priormerge.mixtures.kernels.kernel import Likelihood
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.moves import SPARE_ROWS, Chain, advance
from priormerge.mixtures.sampler.partition_table import tabulated
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions, add_densities
from priormerge.priors.partitions import PartitionLaw

Progress = Callable[[int, int], None]

_PROPOSALS = 32  # of splits and merges, for each sweep
_MOST_CELLS = 16  # in a start; surplus large clusters are slow to merge, and splits are quick
_PRECISE_RHAT, _PRECISE_SHARE = 1.01, 0.25  # the latter: effective draws over those kept
# Work is counted in rough nanoseconds, never read off a clock, so that a seed fixes the result.
_WORK_A_CALL, _WORK_FOR_PRECISION, _WORK_FOR_MIXING = 2e8, 1e10, 2.4e10
_MOST_THIN, _SETTLED_RHAT = 1024, 1.15
_LEAST_WEIGHT = 15  # times d + 2: the smallest cluster that drifts
_WATCHED, _LAG, _SLOW = 12, 8, 0.25  # slow: the fit's correlation at this lag is above 1 - _SLOW
_DRIFT_FROM, _DRIFT_FLOATS = 500, 5e7  # observations; and their products, which it keeps


@dataclass(frozen=True)
class Schedule:
    """How long to sample. See `Mixture.posterior`."""

    draws: int | None = None
    chains: int = 4
    thin: int = 1
    warmup: int | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        for name, least in {"draws": 1, "chains": 1, "thin": 1, "warmup": 0}.items():
            if (value := getattr(self, name)) is not None or name in ("chains", "thin"):
                object.__setattr__(self, name, whole_number(name, value, least))
        if self.jobs is not None and (not isinstance(self.jobs, int | np.integer) or not self.jobs):
            raise InputError(
                f"jobs must be a number of threads, or -1 for every core, not {self.jobs!r}."
            )

    def kept(self, n: int) -> int:
        """The draws that each chain keeps: by default, fewer where each takes more memory."""
        return self.draws or 2 * int(np.clip(4e6 / n, 125, 1250))

    @property
    def threads(self) -> int:
        from joblib import cpu_count

        return min(self.chains, self.jobs if self.jobs and self.jobs > 0 else cpu_count())


def sample(
    law: PartitionLaw,
    likelihood: Likelihood,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> ChainDraws:
    """Draws of the partition. Unless their number is set, the chains double until precise."""
    n, thin = len(likelihood.points), schedule.thin
    draws = schedule.kept(n)
    limits.refuse_above(
        limits.ALLOCATIONS, schedule.chains * draws * n, "allocations", "Keep fewer draws."
    )
    least = int(np.clip(4 * math.sqrt(n), 200, 600))
    warmup = max(least, draws * thin // 10) if schedule.warmup is None else schedule.warmup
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
            budget = _WORK_FOR_PRECISION if found.is_reliable else _WORK_FOR_MIXING
            thin *= 2
            cost = fresh * thin * chains.work_an_iteration * schedule.chains
            if chains.work + cost > budget * max(1, n / 1e4):
                break
            chains.planned += fresh * thin
            later = chains.run(fresh, thin)
            run = later if fresh == draws else _joined(run, later)
    return run


def _joined(earlier: ChainDraws, later: ChainDraws) -> ChainDraws:
    """Every other draw of the earlier run, and then the later one, chain by chain."""

    def join(first: Any, second: Any) -> Any:
        rest = first.shape[1:]
        first, second = (part.reshape(later.chains, -1, *rest) for part in (first, second))
        return np.concatenate([first[:, 1::2], second], axis=1).reshape(-1, *rest)

    labels = join(earlier.partitions.labels, later.partitions.labels)
    logs = join(earlier.log_marginals, later.log_marginals)
    return ChainDraws(DrawnPartitions(labels), later.chains, logs)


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
        points = likelihood.points
        self.n = len(points)
        alone = np.zeros((1, self.n))
        empty, unit = np.zeros((1, likelihood.width)), np.exp([-likelihood.log_jacobian])
        add_densities(likelihood, empty, unit, np.zeros(1, np.int64), points, alone)
        self.alone = alone[0]
        cells = (
            np.geomspace(1, min(self.n, 2 * math.sqrt(self.n), _MOST_CELLS), count)
            .round()
            .astype(int)
        )
        self.labels = [_nearest_of(points, cell_count, rng) for cell_count in cells]
        # Each seed has a cache line to itself, or the threads would fight over it.
        self.seeds = rng.integers(2**64, size=(count, 32), dtype=np.uint64)
        self.generators = [np.random.default_rng(seed[1:]) for seed in self.seeds]
        fits = self.n * (points.shape[1] + 1) ** 2 <= _DRIFT_FLOATS
        self.can_drift = likelihood.drift is not None and self.n >= _DRIFT_FROM and fits
        self._make_room(256)

    @property
    def work_an_iteration(self) -> float:
        k = np.mean([labels.max() + 1 for labels in self.labels])
        d = self.likelihood.points.shape[1]
        a_density = 1.5 * d if d <= 2 else 10 + d * d / 3
        sweep = 1.6 * self.n * (25 + a_density * (k + _PROPOSALS / 2)) + 100 * _PROPOSALS
        return float(sweep + (self.period and self.work_a_drift / self.period))

    @property
    def work_a_drift(self) -> float:
        d = self.likelihood.points.shape[1]
        return self.n**0.5 * (1.2e5 + self.n * (12 + (d + 1) ** 2))

    def warm_up(self, iterations: int) -> None:
        """Run without keeping draws, and start to drift if the fit to the data moves slowly."""
        watched = _WATCHED * _LAG
        is_watched = self.can_drift and iterations >= 2 * watched
        self._skip(iterations - is_watched * watched)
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
        shape = len(self.labels), draws
        allocations, log_marginals = np.empty((*shape, self.n), np.int16), np.empty(shape)
        start = 0
        while start < draws:
            cost = thin * self.work_an_iteration
            stop = min(draws, start + math.ceil(_WORK_A_CALL / cost))
            part = slice(start, stop)
            calls = [
                self.pool.submit(
                    self._advance, at, thin, allocations[at, part], log_marginals[at, part]
                )
                for at in range(len(self.labels))
            ]
            if max(call.result() for call in calls) >= self.most < self.n:
                # The table may have held the chains back, so these draws are made again.
                limits.refuse_above(limits.MIXTURE_CLUSTERS, self.most + 1, "clusters")
                self._make_room(4 * self.most)
                continue
            self.done += (stop - start) * thin
            self.work += (stop - start) * cost * len(calls)
            start = stop
            if self.progress:
                self.progress(self.done, self.planned)
        log_marginals += self.n * self.likelihood.log_jacobian
        partitions = DrawnPartitions(allocations.reshape(-1, self.n))
        return ChainDraws(partitions, len(allocations), log_marginals.ravel())

    def _advance(self, place: int, thin: int, allocations: Allocations, logs: Floats) -> int:
        """Fill in one chain's next draws. Returns the most clusters that it reached."""
        arithmetic, points = self.likelihood.arithmetic, self.likelihood.points
        fixed = self.chains[place], self.table, arithmetic, points, self.alone, _PROPOSALS
        if not self.period:
            return advance(*fixed, thin, allocations, logs)
        most, done = 0, self.done
        for draw in range(len(logs)):
            goal = done + thin
            while done < goal:
                if done % self.period == 0:
                    self._drift(place)
                steps = min(goal - done, self.period - done % self.period)
                outputs = allocations[draw : draw + 1], logs[draw : draw + 1]
                most, done = max(most, advance(*fixed, steps, *outputs)), done + steps
        return most

    def _drift(self, place: int) -> None:
        """Move the heavy clusters as under a Dirichlet process, then correct for the true prior."""
        labels, rng, likelihood = self.labels[place], self.generators[place], self.likelihood
        before = DrawnPartitions(labels[None].copy())
        weights = rng.standard_gamma(before.sizes)
        least = _LEAST_WEIGHT * (2 + likelihood.points.shape[1])
        heavy = np.flatnonzero(weights > least)
        if len(heavy) < 2 or likelihood.drift is None:
            return
        members, rows = (weights > least)[labels], before.rows(likelihood)[heavy]
        dealt = likelihood.drift(likelihood.points[members], rows, weights[heavy], least, rng)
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
        rows, weights = self.most + SPARE_ROWS, max(self.most, len(self.table.joining))
        self.chains = [
            Chain(
                labels,
                np.zeros((rows, self.likelihood.width)),
                seed,
                np.zeros(weights + 16),
                np.zeros(self.n + 32, np.int32),
            )
            for labels, seed in zip(self.labels, self.seeds, strict=True)
        ]


def _nearest_of(points: Floats, count: int, rng: np.random.Generator) -> Allocations:
    """A start: each point goes with the nearest of `count` points picked at random."""
    labels, least = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    for label, centre in enumerate(rng.choice(points, count, replace=False)):
        distances = ((points - centre) ** 2).sum(axis=1)
        labels[distances < least] = label
        least = np.minimum(least, distances)
    return np.unique(labels, return_inverse=True)[1].astype(np.int16)
