"""The same comparison on each of many samples, and on all of them pooled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from priormerge.analysis.choosing import Choice, choose_for_each, choose_priors
from priormerge.analysis.each_sample import SampleResult, for_each_sample
from priormerge.analysis.judging import Judgement, Verdict, judge
from priormerge.analysis.outlook import keeps_apart
from priormerge.analysis.settings import (
    Pair,
    Scale,
    Settings,
    checked_requests,
    checked_tolerance,
    is_on_labels,
    natural_scale,
    pairs_of,
)
from priormerge.analysis.tables import Row, Tabular, distance_cells, judgement_cells
from priormerge.analysis.workers import Progress
from priormerge.distances.result import Distance
from priormerge.measures.data import Data, as_data
from priormerge.priors.strings import PriorLike

SamplePriors = Sequence[PriorLike] | Callable[[Data], Sequence[PriorLike]] | None

_SAMPLES_A_BATCH = 130
MANY_SAMPLES = 100
_TOO_MANY = f"there are over {MANY_SAMPLES} samples; compare this one on its own"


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
            | {"predictive_error": pair and pair.distance.predictive_error}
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
    scale: Scale | None = None,
    rtol: float | None = None,
    metric: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SampleComparison:
    """`pm.compare_samples` for a mapping {name: Data}; see there for the arguments."""
    asked = priors if priors is None or callable(priors) else checked_requests(priors)
    tolerance = checked_tolerance(tolerance)
    datasets = list(map(as_data, samples.values())) if isinstance(samples, Mapping) else []
    together = _values_of(datasets) if pooled is None else as_data(pooled)
    if scale is None:
        scale = natural_scale(together) if priors is None and metric is None else 1.0
    settings = Settings.of(together, scale, 1e-4 if rtol is None else rtol, metric)
    is_hurried = rtol is None and len(datasets) > MANY_SAMPLES
    # Only on labels does a batch pay.
    step = _SAMPLES_A_BATCH if together.points is None and metric is None else 1
    work = partial(_compare_batch, asked, tolerance, settings, is_hurried)
    each, whole = for_each_sample(work, samples, pooled, step, jobs, progress)
    found = tuple(map(_sample, each))
    return SampleComparison(found, _sample(whole) if whole else None, tolerance, settings.scale)


def _values_of(datasets: Sequence[Data]) -> Data:
    """The measurements of all the samples together; no data if they hold labels."""
    valued = [(data.points, data.counts) for data in datasets if data.n and data.points is not None]
    if len({points.shape[1:] for points, _ in valued}) != 1:
        return Data.empty()
    return Data.from_values(*map(np.concatenate, zip(*valued, strict=True)))


def _sample(found: SampleResult[tuple[Choice, tuple[SamplePair, ...]]]) -> Sample:
    choice, pairs = found.result or (None, ())
    return Sample(found.name, found.n, found.k, pairs, choice, found.problem)


def _compare_batch(
    asked: Any, tolerance: float, settings: Settings, is_hurried: bool, datasets: list[Data]
) -> list[tuple[Choice, tuple[SamplePair, ...]]]:
    if callable(asked):
        choices = [choose_priors(asked(data), data) for data in datasets]
    else:
        choices = choose_for_each(asked, datasets)
    pairs = [pairs_of(choice.priors) for choice in choices]
    judged: list[list[SamplePair]] = [[] for _ in datasets]
    # A call for each place among the pairs, whose priors are then of the same families.
    for place in range(max(map(len, pairs))):
        rows = [row for row, own in enumerate(pairs) if place < len(own)]
        cases = [(pairs[row][place], datasets[row]) for row in rows]
        found = _distances(cases, settings.rough() if is_hurried else settings)
        if is_hurried:
            unsure = [at for at, each in enumerate(found) if _is_near(each, tolerance)]
            for at, sharp in zip(
                unsure, _distances([cases[at] for at in unsure], settings), strict=True
            ):
                found[at] = sharp
        for row, case, distance in zip(rows, cases, found, strict=True):
            judged[row].append(_judged(*case, distance, tolerance, settings, is_hurried))
    return list(zip(choices, map(tuple, judged), strict=True))


def _distances(cases: Sequence[tuple[Pair, Data]], settings: Settings) -> list[Distance]:
    pairs, datasets = [pair for pair, _ in cases], [data for _, data in cases]
    if pairs and any(pair != pairs[0] for pair in pairs):
        return settings.paired(pairs, datasets)
    return settings.distances(pairs[:1], datasets)[0] if pairs else []


def _is_near(rough: Distance, tolerance: float) -> bool:
    """Whether the bounds do not decide, but sharper ones might."""
    lower, upper = rough.normalized_lower, rough.normalized_upper
    return lower <= tolerance < upper and (lower > 0.98 * tolerance or upper < 1.02 * tolerance)


def _judged(
    pair: Pair,
    data: Data,
    distance: Distance,
    tolerance: float,
    settings: Settings,
    is_hurried: bool,
) -> SamplePair:
    judgement = Judgement(distance.normalized_lower, distance.normalized_upper, tolerance)
    if not is_hurried:
        judgement = judge(pair, data, distance, tolerance, settings)
    elif judgement.verdict == "undecided":
        judgement = replace(judgement, obstacle=_TOO_MANY)
    is_stalled = is_on_labels(pair) and keeps_apart(pair, data, distance, tolerance)
    return SamplePair(pair, distance, judgement, is_stalled)
