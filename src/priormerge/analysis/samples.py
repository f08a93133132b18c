"""The same comparison on each of many samples, and on all of them pooled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from priormerge.analysis.choosing import Choice, choose_priors
from priormerge.analysis.judging import Judgement, Verdict, judge
from priormerge.analysis.outlook import keeps_apart
from priormerge.analysis.settings import (
    Pair,
    Scale,
    Settings,
    checked_priors,
    checked_tolerance,
    is_on_labels,
    pairs_of,
)
from priormerge.analysis.tables import Row, Tabular, distance_cells, judgement_cells
from priormerge.analysis.workers import Progress, run_tasks
from priormerge.distances.result import Distance
from priormerge.errors import InputError, SolverError
from priormerge.measures.data import Data, as_data
from priormerge.priors.prior import Prior

SamplePriors = Sequence[Prior] | Callable[[Data], Sequence[Prior]] | None

_SAMPLES_A_BATCH = 50


@dataclass(frozen=True)
class SamplePair:
    """Two priors given one sample.

    `is_stalled`: they are apart, nearly every observation is new, and while that lasts the
    priors keep a gap wider than the tolerance. It is set on labels only: with a base, it takes a
    curve to tell.
    """

    priors: Pair
    distance: Distance
    judgement: Judgement
    is_stalled: bool

    @property
    def verdict(self) -> Verdict:
        """`merged`, `apart` or `undecided`."""
        return self.judgement.verdict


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
            | {"note": self.problem or (self.choice and self.choice.note)}
            | judgement_cells(*((pair.distance, pair.judgement) if pair else (None, None)))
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
    checked = [(str(name), as_data(data)) for name, data in named]
    # Only samples that share their priors can share a batch, and only on labels does it pay.
    is_batched = isinstance(priors, tuple) and is_on_labels(priors)
    step = _SAMPLES_A_BATCH if is_batched else 1
    tasks = [
        (checked[start : start + step], priors, tolerance, settings)
        for start in range(0, len(checked), step)
    ]
    results = list(chain.from_iterable(run_tasks(_compare_batch, tasks, jobs, progress)))
    if not any(sample.pairs for sample in results):
        raise InputError(str(max(results, key=lambda sample: sample.n > 0).problem))
    pooled_result = None if pooled is None else results.pop()
    return SampleComparison(tuple(results), pooled_result, tolerance, settings.scale)


def _compare_batch(
    batch: list[tuple[str, Data]], priors: SamplePriors, tolerance: float, settings: Settings
) -> list[Sample]:
    """Samples under the priors of the first. If any is refused, it is found by halving."""
    try:
        if any(data.n == 0 for _, data in batch):
            raise InputError("The sample has no observations.")
        datasets = [data for _, data in batch]
        choice = choose_priors(priors(datasets[0]) if callable(priors) else priors, datasets[0])
        pairs = pairs_of(choice.priors)
        by_sample = zip(*settings.distances(pairs, datasets), strict=True)
        return [
            Sample(name, data.n, data.k, _judged(pairs, found, data, tolerance, settings), choice)
            for (name, data), found in zip(batch, by_sample, strict=True)
        ]
    except (InputError, SolverError) as error:
        if len(batch) == 1:
            return [Sample(name, data.n, data.k, problem=str(error)) for name, data in batch]
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return [each for half in halves for each in _compare_batch(half, priors, tolerance, settings)]


def _judged(
    pairs: Sequence[Pair],
    distances: Sequence[Distance],
    data: Data,
    tolerance: float,
    settings: Settings,
) -> tuple[SamplePair, ...]:
    return tuple(
        SamplePair(
            pair,
            distance,
            judge(pair, data, distance, tolerance, settings),
            is_on_labels(pair) and keeps_apart(pair, data, distance, tolerance),
        )
        for pair, distance in zip(pairs, distances, strict=True)
    )
