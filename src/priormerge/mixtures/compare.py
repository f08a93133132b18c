"""Would another prior or kernel change a mixture's density, or its clusters?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Seed
from priormerge.errors import InputError
from priormerge.files.reading_result import Reading
from priormerge.mixtures import panel
from priormerge.mixtures.assignments import Assignments, Clusters
from priormerge.mixtures.changes import Contrast, Probes
from priormerge.mixtures.conclusions import Changes, Criteria, Summaries
from priormerge.mixtures.evidence import DECISIVE, Bridging, Evidence
from priormerge.mixtures.kernels.kernel import as_observations, column_names
from priormerge.mixtures.model import Mixture, as_mixture
from priormerge.mixtures.point_partition import rand_index
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.numerics.estimate import Simulated
from priormerge.questions.arguments import Pair
from priormerge.questions.conclusions import THRESHOLD
from priormerge.questions.fields import Field, fields_in, values
from priormerge.questions.tables import Row, Tabular, conclusion_cells
from priormerge.questions.workers import Progress

_MOST_BRIDGES, _MOST_IN_A_PANEL = 12, 3
_STEPS_A_PART = 1000

MODEL_FIELDS = (
    Field("kernel", lambda fit: str(fit.kernel) if hasattr(fit, "kernel") else None),
    *fields_in("", "clusters", "large_clusters"),
)
PAIR_FIELDS = fields_in("", "partition_distance", "log_bayes_factor", "rand_index")


@dataclass(frozen=True, eq=False)
class MixturePair(Changes):
    """Two models, given the same data. `conclusions` and the other `Changes` come first.

    Attributes:
        places: Their positions among the comparison's `posteriors`.
        partition_distance: The total variation between the two laws of the partition. No statement
            about the clustering changes its probability by more.
        log_bayes_factor: The natural logarithm of the second's evidence over the first's. NaN if
            the draws do not overlap enough to tell.
        log_bayes_bounds: What it lies between, allowing two standard errors. These need no overlap.
        is_contradictory: The two sets of draws cannot both be of their models, so nothing is
            estimated: chains missed a mode, or refitted draws were not made under their prior.
    """

    places: tuple[int, int]
    posteriors: tuple[Any, Any] = field(repr=False)
    partition_distance: Simulated[float]
    log_bayes_factor: Simulated[float]
    log_bayes_bounds: tuple[float, float]
    is_contradictory: bool

    @property
    def priors(self) -> Pair:
        """The two models' priors."""
        return self.posteriors[0].prior, self.posteriors[1].prior

    @cached_property
    def rand_index(self) -> float:
        """The adjusted Rand index between the two best partitions: 1 if they are the same."""
        if not all(each.diagnostics.is_usable for each in self.posteriors):
            return math.nan
        return rand_index(*(each.partition for each in self.posteriors))


@dataclass(frozen=True, eq=False)
class MixtureComparison(Tabular):
    """The result of `compare_mixtures` and `compare_allocations`.

    Attributes:
        posteriors: One for each model: a `MixturePosterior`, or without the data the part of one
            that is about the partition.
        pairs: Every pair, in the order (1, 2), (1, 3), ..., (2, 3), ...
        panel_factors: If the standard panel filled in the models, the factor by which each scales
            the variance of the first's kernel.
        data_set_kernel: Whether the data had a say in any kernel.
        is_sampled_here: False for another sampler's draws.
        columns, row_numbers: The names of the data's columns, and the row that each observation
            was read from, if they are known.
        last_row: That of the file's table, which may have been skipped.
    """

    posteriors: tuple[Any, ...]
    pairs: tuple[MixturePair, ...]
    threshold: float
    panel_factors: tuple[float, ...] = ()
    data_set_kernel: bool = False
    is_sampled_here: bool = True
    columns: tuple[str, ...] = ()
    row_numbers: Any = None
    last_row: int = 0

    @property
    def n(self) -> int:
        """The number of observations."""
        return self.posteriors[0].n

    @property
    def observation_rows(self) -> Any:
        """Each observation's row; or its position from 1, if they have no rows of their own."""
        is_lacking = self.row_numbers is None or self.last_row == 1
        return range(1, self.n + 1) if is_lacking else self.row_numbers

    @property
    def is_panel(self) -> bool:
        """Whether the standard panel filled in the models."""
        return bool(self.panel_factors)

    @property
    def ruled_out(self) -> dict[int, int]:
        """For the place of each model with a Bayes factor of over 100 against it, its rival's.

        The standard panel's narrower and wider kernels are held against the first model alone,
        and cannot rule it out if they were tuned to what it learned.
        """
        rivals: dict[int, int] = {}
        is_scaled = [factor != 1 for factor in self.panel_factors or [1] * len(self.posteriors)]
        for pair in self.pairs:
            (first, second), (low, high) = pair.places, pair.log_bayes_bounds
            if is_scaled[second] and first:
                continue
            has_hindsight = is_scaled[second] and self.posteriors[0].kernel.is_learned
            if high < -math.log(DECISIVE):
                rivals.setdefault(second, first)
            elif low > math.log(DECISIVE) and not has_hindsight:
                rivals.setdefault(first, second)
        return dict(sorted(rivals.items()))

    def clusters(self, place: int = 0) -> Clusters:
        """A table of the clusters in one model's best partition, with their sizes and centres."""
        return Clusters.of(self.posteriors[place], self.columns)

    def assignments(self) -> Assignments:
        """A table of each row's cluster under each model, and how sure it is."""
        return Assignments(self.posteriors, self.observation_rows, self.last_row)

    def rows(self) -> list[Row]:
        rows = []
        for pair in self.pairs:
            sides = dict(zip(("first", "second"), pair.posteriors, strict=True))
            row: Row = {side: str(fit.prior) for side, fit in sides.items()}
            for side, fit in sides.items():
                row |= {f"{side}_{key}": each for key, each in values(MODEL_FIELDS, fit).items()}
            row |= {"n": self.n} | values(PAIR_FIELDS, pair)
            rows.append(with_errors(row) | conclusion_cells(pair.conclusions))
        return rows


def compare_mixtures(
    models: Sequence[Any] | None,
    y: Any,
    threshold: float = THRESHOLD,
    *,
    summaries: Summaries = None,
    draws: int | None = None,
    chains: int = 4,
    thin: int = 1,
    rng: Seed = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> MixtureComparison:
    """Fit each mixture, and say for each pair which conclusions differ.

    A conclusion about which the chains of a model disagree is `undecided`. Where two posteriors are
    too far apart for a Bayes factor, chains are run between them. The other arguments are those of
    `Mixture.posterior`.

    Returns a `MixtureComparison`: read `conclusions` of each of its `pairs`. docs/mixtures.md gives
    the measures of change.

    Args:
        models: `Mixture`s, which may differ in prior and in kernel. A prior or a prior string has
            the default kernel. One alone is compared with the rest of the standard panel:
            Dirichlet(1), Dirichlet(3), Pitman-Yor(1, 0.25), a finite mixture, and itself with a
            narrower and with a wider kernel. None stands for Dirichlet(1) alone.
        y: The observations: an array, a data frame, `Data`, or what `load` gives.
        threshold: The largest change that is robust. Co-clustering is allowed four times as much.
        summaries: More conclusions, by name. Each is a function that takes every observation's
            cluster, numbered from 0 in no set order, and gives a number.

    Examples:
        >>> models, galaxies = ["dp(alpha=1)", "dp(alpha=3)"], pm.example("galaxies")
        >>> (pair,) = pm.compare_mixtures(models, galaxies, draws=1000, rng=0).pairs
        >>> pair.conclusions["clusters"].verdict
        'sensitive'
    """
    criteria = Criteria.checked(threshold, summaries)
    named = checked_mixtures(models, least=1)
    rows, last_row = (y.rows, y.last_row) if isinstance(y, Reading) else (None, 0)
    y, columns = named_observations(y)
    mixtures, generator = with_kernels(named, y, columns), np.random.default_rng(rng)
    is_panel = len(named) == 1
    count = panel.SIZE if is_panel else len(named)
    schedule = Schedule(draws, chains, thin, jobs=jobs, models=count)
    posteriors = [mixtures[0].fit(y, schedule, generator, part_of(progress, 0, count + 2))]
    others = panel.panel_for(posteriors[0]) if is_panel else {}
    for place, model in enumerate([*mixtures[1:], *others], 1):
        posteriors.append(model.fit(y, schedule, generator, part_of(progress, place, count + 2)))
    bridging = Bridging(schedule, generator, _MOST_IN_A_PANEL if is_panel else _MOST_BRIDGES)
    result = compared(posteriors, Evidence(posteriors, bridging, is_panel), criteria, generator)
    if report := part_of(progress, count + 1, count + 2):
        report(1, 1)
    return replace(
        result,
        panel_factors=(1.0, *others.values()) * is_panel,
        data_set_kernel=any(mixture.needs_data for mixture in named),
        columns=columns,
        row_numbers=rows,
        last_row=last_row,
    )


def named_observations(y: object) -> tuple[Floats, tuple[str, ...]]:
    """The observations, and the names of their columns: 'column 1' and so on if they have none."""
    names, y = column_names(y), as_observations(y)
    if not names or len(names) != y.shape[1]:
        names = [f"{at + 1}" for at in range(y.shape[1])]
    return y, tuple(f"column {name}" if name.isdigit() else name for name in names)


def with_kernels(named: Sequence[Mixture], y: Floats, columns: Sequence[str]) -> list[Mixture]:
    """The models with their kernels set from y. Any refusal comes now, before the long work."""
    names = None if columns[0] == "column 1" else columns
    mixtures = [Mixture(each.prior, each.kernel_for(y, names)) for each in named]
    for kernel in {each.kernel for each in mixtures}:
        kernel.likelihood(y)
    if len({each.kernel.is_discrete for each in mixtures}) > 1:
        raise InputError(
            "One kernel gives probabilities to whole numbers and another gives a density, so their "
            "fits cannot be compared. Fit them one at a time."
        )
    return mixtures


def checked_mixtures(models: object, least: int = 2) -> tuple[Mixture, ...]:
    """A collection of mixtures, priors or prior strings, as mixtures. None is Dirichlet(1)."""
    models = panel.PRIORS[:1] if models is None else models
    if not isinstance(models, Iterable) or isinstance(models, str):
        raise InputError(f"Expected a list of mixtures or priors, not {type(models).__name__}.")
    mixtures = tuple(map(as_mixture, models))
    if len(mixtures) < least:
        raise InputError(f"Give {least} or more mixtures or priors, not {len(mixtures)}.")
    return mixtures


def compared(
    posteriors: Sequence[Any], evidence: Evidence, criteria: Criteria, rng: np.random.Generator
) -> MixtureComparison:
    """Every pair of the posteriors."""
    pairs, probes = [], Probes(posteriors, rng)
    for i, j in combinations(range(len(posteriors)), 2):
        both, is_contradictory = (posteriors[i], posteriors[j]), evidence.contradict(i, j)
        distance, factor = evidence.between(i, j)
        pairs.append(
            MixturePair(
                **vars(criteria.changes(Contrast(probes, both), not is_contradictory)),
                places=(i, j),
                posteriors=both,
                partition_distance=distance,
                log_bayes_factor=Simulated(factor.value, factor.error),
                log_bayes_bounds=(factor.low, factor.high),
                is_contradictory=is_contradictory,
            )
        )
    return MixtureComparison(tuple(posteriors), tuple(pairs), criteria.threshold)


def with_errors(row: Row) -> Row:
    """The row, with each simulated figure in two columns: its name, and that with `_error`."""
    cells: Row = {}
    for name, each in row.items():
        is_simulated = isinstance(each, Simulated)
        cells |= {name: each.value, f"{name}_error": each.error} if is_simulated else {name: each}
    return cells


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
