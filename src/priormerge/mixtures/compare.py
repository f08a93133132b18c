"""Would another prior change a mixture's density, its number of clusters, or who is with whom?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Seed
from priormerge.errors import InputError
from priormerge.mixtures.changes import NO_ESTIMATE, ChangeEstimator, Changes
from priormerge.mixtures.clustering import PartitionPosterior
from priormerge.mixtures.kernels.kernel import as_observations
from priormerge.mixtures.model import Mixture, as_mixture
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.reweight import Densities, Pool, Target
from priormerge.mixtures.sampler.chains import Schedule, sample
from priormerge.numerics.estimate import Simulated
from priormerge.questions.arguments import Pair
from priormerge.questions.conclusions import THRESHOLD, checked_threshold
from priormerge.questions.tables import Row, Tabular, conclusion_cells
from priormerge.questions.workers import Progress

PANEL = ("dp(alpha=1)", "dp(alpha=3)", "py(theta=1, sigma=0.25)")
_MOST_BRIDGES = 12
_STEPS_A_PART = 1000


@dataclass(frozen=True, eq=False)
class MixturePair(Changes):
    """Two models, given the same data. `conclusions` and the other `Changes` come first.

    Attributes:
        places: Their positions among the comparison's `posteriors`.
        partition_distance: The total variation between the two laws of the partition. No statement
            about the clustering changes its probability by more.
        log_bayes_factor: The natural logarithm of the second's evidence over the first's. NaN if
            the draws do not overlap enough to tell.
    """

    places: tuple[int, int]
    priors: Pair
    partition_distance: Simulated[float]
    log_bayes_factor: Simulated[float]


@dataclass(frozen=True, eq=False)
class MixtureComparison(Tabular):
    """The result of `compare_mixtures` and `compare_allocations`.

    Attributes:
        posteriors: One for each model: a `MixturePosterior`, or without the data the part of one
            that is about the partition.
        pairs: Every pair, in the order (1, 2), (1, 3), ..., (2, 3), ...
        is_panel: Whether the standard panel filled in the models.
        data_set_kernel: Whether the data had a say in any kernel.
        is_sampled_here: False for another sampler's draws.
    """

    posteriors: tuple[Any, ...]
    pairs: tuple[MixturePair, ...]
    threshold: float
    is_panel: bool = False
    data_set_kernel: bool = False
    is_sampled_here: bool = True

    @property
    def n(self) -> int:
        """The number of observations."""
        return self.posteriors[0].n

    def rows(self) -> list[Row]:
        rows = []
        for pair in self.pairs:
            sides = {"first": pair.places[0], "second": pair.places[1]}
            row: Row = {side: str(self.posteriors[at].prior) for side, at in sides.items()}
            for side, at in sides.items():
                kernel = getattr(self.posteriors[at], "kernel", None)
                row[f"{side}_kernel"] = kernel and str(kernel)
                row |= simulated_cells(f"{side}_clusters", self.posteriors[at].clusters)
            row |= {"n": self.n} | simulated_cells("partition_distance", pair.partition_distance)
            row |= simulated_cells("log_bayes_factor", pair.log_bayes_factor)
            rows.append(row | conclusion_cells(pair.conclusions))
        return rows


def compare_mixtures(
    models: Sequence[Any] | None,
    y: Any,
    threshold: float = THRESHOLD,
    *,
    draws: int | None = None,
    chains: int = 4,
    thin: int = 1,
    rng: Seed = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> MixtureComparison:
    """Fit each mixture, and say for each pair which conclusions differ.

    A model whose chains have not mixed makes its pairs `undecided`. Where two posteriors are too
    far apart for a Bayes factor, chains are run between them. The other arguments are those of
    `Mixture.posterior`.

    Returns a `MixtureComparison`: read `conclusions` of each of its `pairs`. The measures of change
    are this project's own; docs/mixtures.md gives them.

    Args:
        models: `Mixture`s, which may differ in prior and in kernel. A prior or a prior string has
            the default kernel. One alone is compared with the rest of the standard panel:
            Dirichlet(1), Dirichlet(3), Pitman-Yor(1, 0.25), and itself with a quarter of the
            scatter. None stands for Dirichlet(1) alone.
        threshold: The largest change that is robust.
    """
    y, threshold = as_observations(y), checked_threshold(threshold)
    schedule = Schedule(draws, chains, thin, jobs=jobs)
    named = checked_mixtures(PANEL[:1] if models is None else models, least=1)
    mixtures, generator = with_panel(named, y), np.random.default_rng(rng)
    result = fit_and_compare(mixtures, y, threshold, schedule, generator, progress)
    from_data = any(mixture.needs_data for mixture in named)
    return replace(result, is_panel=len(named) == 1, data_set_kernel=from_data)


def with_panel(named: Sequence[Mixture], y: Floats) -> list[Mixture]:
    """The models with their kernels set from y; after a lone one, the standard panel."""
    first, *others = (Mixture(each.prior, each.kernel_for(y)) for each in named)
    if not others:
        panel = (Mixture(prior, first.kernel) for prior in PANEL)
        others = [each for each in panel if each != first]
        if narrower := first.kernel.scaled(1 / 4):
            others.append(Mixture(first.prior, narrower))
    steps = {str(getattr(each.kernel, "rounding", 0.0)) for each in (first, *others)}
    if len(steps) > 1:
        raise InputError(
            f"The kernels differ in their rounding ({' and '.join(sorted(steps))}), so they would "
            "be fitted to different values. Give them all the same rounding=."
        )
    return [first, *others]


def checked_mixtures(models: object, least: int = 2) -> tuple[Mixture, ...]:
    """A collection of mixtures, priors or prior strings, as mixtures."""
    if not isinstance(models, Iterable) or isinstance(models, str):
        raise InputError(f"Expected a list of mixtures or priors, not {type(models).__name__}.")
    mixtures = tuple(map(as_mixture, models))
    if len(mixtures) < least:
        raise InputError(f"Give {least} or more mixtures or priors, not {len(mixtures)}.")
    return mixtures


def fit_and_compare(
    mixtures: Sequence[Mixture],
    y: Floats,
    threshold: float,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress | None,
    most_bridges: int = _MOST_BRIDGES,
) -> MixtureComparison:
    """`compare_mixtures`, from checked arguments and the mixtures of `with_panel`."""
    for mixture in mixtures:
        mixture.kernel.likelihood(y)  # any refusal comes before the long work
    parts = len(mixtures) + 1
    posteriors = [
        mixture.fit(y, schedule, rng, part_of(progress, place, parts))
        for place, mixture in enumerate(mixtures)
    ]
    targets = targets_of(posteriors)
    mixed = [at for at, each in enumerate(posteriors) if each.diagnostics.is_reliable]
    runs = tuple(posteriors[at].run for at in mixed)
    pool = Pool(tuple(targets[at] for at in mixed), runs, Densities(y))
    short = Schedule(schedule.kept(len(y)), 2, 2 * schedule.thin, jobs=schedule.jobs)
    for first, second in pairwise(pool.sources):
        path = {0.0: first, 1.0: second}
        while len(pool.runs) < len(mixed) + most_bridges and not pool.are_tied(first, second):
            steps = pairwise(sorted(path))
            gaps = [(a + b) / 2 for a, b in steps if not pool.are_tied(path[a], path[b])]
            if not gaps or not (bridge := first.toward(second, gaps[0], y.shape[1])):
                break
            likelihood = (bridge.kernel or posteriors[0].kernel).likelihood(y)
            run = sample(bridge.law, likelihood, short, rng)
            if not run.diagnostics.is_reliable:
                break
            path[gaps[0]], pool = bridge, pool.joined(bridge, run)
    pairs = compared(posteriors, targets, pool, ChangeEstimator(posteriors, threshold, rng))
    if progress:
        progress(parts * _STEPS_A_PART, parts * _STEPS_A_PART)
    return MixtureComparison(tuple(posteriors), pairs, threshold)


def targets_of(posteriors: Sequence[MixturePosterior]) -> list[Target]:
    """What to pool. A kernel that all share cancels, and equal priors share their law."""
    priors = [each.prior for each in posteriors]
    laws = [prior.partition_law for prior in priors]
    is_shared = len({each.kernel for each in posteriors}) == 1
    return [
        Target(laws[priors.index(each.prior)], None if is_shared else each.kernel)
        for each in posteriors
    ]


def compared(
    posteriors: Sequence[PartitionPosterior],
    targets: Sequence[Target],
    pool: Pool,
    estimator: ChangeEstimator,
) -> tuple[MixturePair, ...]:
    """Every pair of the posteriors."""
    pairs = []
    for i, j in combinations(range(len(posteriors)), 2):
        first, second = posteriors[i], posteriors[j]
        distance = log_factor = NO_ESTIMATE
        if first.diagnostics.is_reliable and second.diagnostics.is_reliable:
            distance, log_factor = pool.contrast(targets[i], targets[j])
        pairs.append(
            MixturePair(
                **vars(estimator.changes(first, second)),
                places=(i, j),
                priors=(first.prior, second.prior),
                partition_distance=distance,
                log_bayes_factor=log_factor,
            )
        )
    return tuple(pairs)


def simulated_cells(name: str, figure: Simulated[float]) -> Row:
    """The columns `name` and `name_error`."""
    return {name: figure.value, f"{name}_error": figure.error}


def part_of(progress: Progress | None, place: int, parts: int) -> Progress | None:
    """The progress of one of several equal parts, which never moves back as its total grows."""
    if progress is None:
        return None
    reached = 0.0

    def report(done: int, total: int) -> None:
        nonlocal reached
        reached = max(reached, done / total)
        progress(int((place + reached) * _STEPS_A_PART), parts * _STEPS_A_PART)

    return report
