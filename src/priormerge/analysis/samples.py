"""The same comparison on each of many samples, and on all of them pooled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from priormerge.analysis.choosing import Choice, choose_priors
from priormerge.analysis.outlook import keeps_apart
from priormerge.analysis.settings import (
    Pair,
    Scale,
    Settings,
    Verdict,
    checked_priors,
    checked_tolerance,
    pairs_of,
    verdict_of,
)
from priormerge.analysis.tables import Row, Tabular, distance_cells
from priormerge.analysis.workers import Progress, run_tasks
from priormerge.distances.result import Distance
from priormerge.errors import InputError, SolverError
from priormerge.measures.data import Data, as_data
from priormerge.priors.prior import Prior

SamplePriors = Sequence[Prior] | Callable[[Data], Sequence[Prior]] | None


@dataclass(frozen=True)
class SamplePair:
    """Two priors given one sample.

    `is_stalled`: they are apart, nearly every observation is new, and while that lasts the
    priors keep a gap wider than the tolerance.
    """

    priors: Pair
    distance: Distance
    verdict: Verdict
    is_stalled: bool


@dataclass(frozen=True)
class Sample:
    """One sample's result. If there is none, `pairs` is empty and `problem` says why."""

    name: str
    n: int
    k: int
    pairs: tuple[SamplePair, ...] = ()
    choice: Choice | None = None
    problem: str | None = None

    def rows(self) -> list[Row]:
        """One row for each pair of priors, or one that holds the problem."""
        return [self._row(pair) for pair in self.pairs] or [self._row(None)]

    def _row(self, pair: SamplePair | None) -> Row:
        first, second = map(str, pair.priors) if pair else (None, None)
        return (
            {"sample": self.name, "n": self.n, "k": self.k, "first": first, "second": second}
            | distance_cells(pair.distance if pair else None)
            | {"verdict": pair and pair.verdict, "stalled": pair and pair.is_stalled}
            | {"note": self.problem or (self.choice and self.choice.boundary_note)}
        )


@dataclass(frozen=True)
class SampleComparison(Tabular):
    """The result of `compare_samples`. The table has one row for each sample and pair."""

    samples: tuple[Sample, ...]
    pooled: Sample | None
    tolerance: float
    scale: float

    def rows(self) -> list[Row]:
        samples = [*self.samples, self.pooled] if self.pooled else self.samples
        return [
            row | {"pooled": sample is self.pooled, "scale": self.scale}
            for sample in samples
            for row in sample.rows()
        ]


def compare_samples(
    priors: SamplePriors,
    samples: Mapping[Any, Data],
    pooled: Data | None = None,
    tolerance: float = 0.02,
    *,
    scale: Scale = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SampleComparison:
    """The distance and verdict for every pair of priors, in each sample and in the pooled data.

    A sample that is empty, or for which a fit or a distance is refused, gets a row that says so.
    If that is true of every sample, the first cause is raised instead.

    Args:
        priors: The same priors for every sample; or a function from a sample to its priors, for
            fits; or None to choose them for each sample as `compare` would.
        samples: Each sample's name and data.
        pooled: All the samples together. Without it there is no pooled row: only you know
            whether a label means the same in two samples.
        scale: One scale for all the samples. "sd" is the spread of the pooled data.
    """
    if not isinstance(samples, Mapping) or not samples:
        raise InputError("The samples must be a mapping {name: Data} with at least one entry.")
    if scale == "sd" and pooled is None:
        raise InputError('The scale "sd" is the spread of the pooled data, so give those too.')
    if priors is not None and not callable(priors):
        priors = checked_priors(priors)
    tolerance = checked_tolerance(tolerance)
    settings = Settings.of(as_data(pooled), scale, rtol, metric)
    named = [*samples.items(), *([] if pooled is None else [("pooled", pooled)])]
    tasks = [(str(name), as_data(data), priors, tolerance, settings) for name, data in named]
    results = run_tasks(_compare_one, tasks, jobs, progress)
    if not any(sample.pairs for sample in results):
        raise InputError(str(max(results, key=lambda sample: sample.n > 0).problem))
    pooled_result = None if pooled is None else results.pop()
    return SampleComparison(tuple(results), pooled_result, tolerance, settings.scale)


def _compare_one(
    name: str, data: Data, priors: SamplePriors, tolerance: float, settings: Settings
) -> Sample:
    if data.n == 0:
        return Sample(name, 0, 0, problem="The sample has no observations.")
    try:
        choice = choose_priors(priors(data) if callable(priors) else priors, data)
        found = [(pair, settings.distance(pair, data)) for pair in pairs_of(choice.priors)]
    except (InputError, SolverError) as error:
        return Sample(name, data.n, data.k, problem=str(error))
    pairs = tuple(
        SamplePair(
            pair,
            distance,
            verdict_of(distance.lower, distance.upper, tolerance),
            keeps_apart(pair, data, distance, tolerance),
        )
        for pair, distance in found
    )
    return Sample(name, data.n, data.k, pairs, choice)
