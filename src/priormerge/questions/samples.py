"""Running one analysis on each of many samples, where a refusal costs only that sample's row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Generic, TypeVar

from priormerge.data.observations import Data, as_data
from priormerge.data.pooling import pool, with_shared_filter
from priormerge.data.survey import Survey
from priormerge.errors import InputError, SolverError
from priormerge.files.options import AmbiguousFileError
from priormerge.files.reading_result import Reading
from priormerge.files.words import role
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, run_tasks

Table = TypeVar("Table", bound=Tabular)


@dataclass(frozen=True, eq=False)
class SampleResult(Generic[Table]):
    """One sample's `result`. If there is none, `problem` says why."""

    name: str
    n: int
    k: int
    result: Table | None = None
    problem: str | None = None


@dataclass(frozen=True, eq=False)
class BySample(Tabular, Generic[Table]):
    """A result for each sample, and one for the pooled data if those were given."""

    samples: Sequence[SampleResult[Table]]
    pooled: SampleResult[Table] | None

    @property
    def everything(self) -> list[SampleResult[Table]]:
        """The samples, and then the pooled data."""
        return [*self.samples, *filter(None, [self.pooled])]

    @property
    def found(self) -> dict[str, Table]:
        """The samples' results by name, without those that have none."""
        return {each.name: each.result for each in self.samples if each.result}

    @property
    def fullest(self) -> Table:
        """The result for the pooled data, or else for the largest sample that has one."""
        found = [(each.n, each.result) for each in self.everything[::-1] if each.result]
        return max(found, key=lambda pair: pair[0])[1]

    def with_fullest(self, result: Table) -> "BySample[Table]":
        """With this in place of `fullest`."""
        old, count = self.fullest, len(self.samples)
        every = [replace(x, result=result) if x.result is old else x for x in self.everything]
        return BySample(every[:count], self.pooled and every[-1])

    def rows(self) -> list[Row]:
        blank = dict.fromkeys(self.fullest.rows()[0])
        return [
            {"sample": each.name, "n": each.n, "k": each.k}
            | blank
            | row
            | {"pooled": each is self.pooled, "problem": each.problem}
            for each in self.everything
            for row in (each.result.rows() if each.result else [{}])
        ]


def as_samples(
    samples: Any, pooled: Data | None, takes_surveys: bool = False
) -> tuple[Mapping[Any, Any], Data | None]:
    """From a mapping {name: Data}; or a `Reading`, or what `load` reads, with its pooled data.

    The pooled data take the samples as their units. A table of presences is one survey.
    """
    if not isinstance(samples, Mapping):
        reading = samples if isinstance(samples, Reading) else _loaded(samples)
        samples, pooled = reading.parts, reading.pooled if pooled is None else pooled
    if not samples:
        raise InputError("The samples must be a mapping {name: Data} with at least one entry.")
    if takes_surveys and all(isinstance(each, Survey) for each in samples.values()):
        return samples, None
    samples = with_shared_filter({name: as_data(each) for name, each in samples.items()})
    return samples, None if pooled is None else pool(samples, as_data(pooled))


def for_each_sample(
    work: Callable[[list[Data]], Sequence[Table]],
    samples: Any,
    pooled: Data | None,
    batch: int,
    jobs: int | None,
    progress: Progress | None,
    takes_surveys: bool = False,
) -> BySample[Table]:
    """`run_on_samples`, for whatever `as_samples` takes."""
    return run_on_samples(work, *as_samples(samples, pooled, takes_surveys), batch, jobs, progress)


def run_on_samples(
    work: Callable[[list[Data]], Sequence[Table]],
    samples: Mapping[Any, Data],
    pooled: Data | None,
    batch: int,
    jobs: int | None,
    progress: Progress | None,
) -> BySample[Table]:
    """The results of `work`, which takes up to `batch` data sets at once: by sample, and pooled.

    If every sample is refused, the first cause is raised instead.
    """
    named = [*samples.items(), *([] if pooled is None else [("pooled", pooled)])]
    checked = [(str(name), data) for name, data in named]
    # The pooled data go alone, or every histogram in their batch would be padded to their length.
    groups = checked[: len(samples)], checked[len(samples) :]
    tasks = [
        (work, filled[start : start + batch])
        for filled in ([each for each in group if each[1].n] for group in groups)
        for start in range(0, len(filled), batch)
    ]
    found = chain.from_iterable(run_tasks(_in_one_go, tasks, jobs, progress))
    results: list[SampleResult[Table]] = [
        next(found) if data.n else SampleResult(name, 0, 0, None, "The sample has no observations.")
        for name, data in checked
    ]
    if all(each.problem for each in results):
        raise InputError(str(max(results, key=lambda each: each.n > 0).problem))
    return BySample(results, None) if pooled is None else BySample(results[:-1], results[-1])


def _in_one_go(
    work: Callable[[list[Data]], Sequence[Table]], batch: list[tuple[str, Data]]
) -> list[SampleResult[Table]]:
    """If any sample is refused, it is found by halving."""
    try:
        found = zip(batch, work([data for _, data in batch]), strict=True)
        return [SampleResult(name, data.n, data.k, result) for (name, data), result in found]
    except (InputError, SolverError) as error:
        if len(batch) == 1:
            return [SampleResult(name, data.n, data.k, None, str(error)) for name, data in batch]
    return _in_one_go(work, batch[: len(batch) // 2]) + _in_one_go(work, batch[len(batch) // 2 :])


def _loaded(source: Any) -> Reading:
    from priormerge.files.reading import load

    roles = {role(str(name)): name for name in getattr(source, "columns", ())}
    try:
        if "sample" in roles and roles.keys() & {"label", "count"}:
            return load(source, by=roles["sample"])
        return load(source, "table" if roles else None)
    except AmbiguousFileError as doubt:
        doubt.add_note("Give these options to load, and pass its result as the samples.")
        raise
