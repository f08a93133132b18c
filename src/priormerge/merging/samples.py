"""The same comparison on each of many samples, and on all of them pooled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from priormerge.checks import whole_number
from priormerge.data.censoring import censoring
from priormerge.data.observations import Data, as_data
from priormerge.distances.result import Distance
from priormerge.limits import OBSERVATIONS, refuse_above
from priormerge.merging.asymptotics import keeps_apart
from priormerge.merging.columns import BASIS, BRACKET, PRIORS, SCALE
from priormerge.merging.compare import PairDistance
from priormerge.merging.settings import Scale, Settings, checked_tolerance, natural_scale
from priormerge.merging.verdict import Judgement, judge
from priormerge.priors.prior_batch import PriorBatch
from priormerge.priors.strings import PriorLike
from priormerge.questions.arguments import Pair, checked_requests, is_on_labels, pairs_of
from priormerge.questions.choice import Choice
from priormerge.questions.conclusions import THRESHOLD, checked_threshold
from priormerge.questions.fields import Field, values
from priormerge.questions.samples import BySample, SampleResult, as_samples, run_on_samples
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress
from priormerge.species.default_priors import choose_for_each, choose_priors

SamplePriors = Sequence[PriorLike] | Callable[[Data], Sequence[PriorLike]] | None

_SAMPLES_A_BATCH = 130
MANY_SAMPLES = 100
_TOO_MANY = f"there are over {MANY_SAMPLES} samples; compare this one on its own"
_NEW_VALUES = (
    Field("more", "new_values.more"),
    Field("new_values_change", "new_values.change"),
    Field("first_new_values", "new_values.first"),
    Field("second_new_values", "new_values.second"),
)


class NewValues(NamedTuple):
    """The new labels that two priors expect in `more` further observations, to four digits."""

    more: int
    first: float
    second: float

    @property
    def ratio(self) -> float:
        """The larger over the smaller."""
        return max(self.first, self.second) / min(self.first, self.second)

    @property
    def change(self) -> float:
        """The difference over the larger."""
        return 1 - 1 / self.ratio


@dataclass(frozen=True, eq=False)
class SamplePair(PairDistance):
    """Two priors given one sample.

    `is_stalled`: they are apart, nearly every observation is new, and while that lasts the
    priors keep a gap wider than the tolerance. It is set on labels only: with a base, it takes a
    curve to tell.

    `new_values` can differ widely even if they have merged. It is None off labels, if the rarest
    labels look removed, and for a general CRM, whose mean would take a simulation.
    """

    is_stalled: bool
    new_values: NewValues | None = None


@dataclass(frozen=True, eq=False)
class SampleVerdicts(Tabular):
    """Every pair of priors given one sample."""

    pairs: tuple[SamplePair, ...]
    choice: Choice

    def rows(self) -> list[Row]:
        return [
            values((*PRIORS, *BRACKET, Field("stalled", "is_stalled")), pair)
            | {"note": self.choice.note}
            | values((*BASIS, *_NEW_VALUES, SCALE), pair)
            for pair in self.pairs
        ]


class Sample(SampleResult[SampleVerdicts]):
    """One sample's result. If there is none, `pairs` is empty and `problem` says why."""

    pairs = property(lambda self: self.result.pairs if self.result else ())
    choice = property(lambda self: self.result and self.result.choice)


@dataclass(frozen=True, eq=False)
class SampleComparison(BySample[SampleVerdicts]):
    """The result of `compare_samples`. The table has one row for each sample and pair.

    `threshold` is the change in the new labels above which a sample is counted as differing.
    `scale` is that of all the data together.
    """

    tolerance: float
    scale: float
    threshold: float = THRESHOLD

    def rows(self) -> list[Row]:
        rows = super().rows()
        for row in rows:
            row["note"], row["scale"] = row.pop("problem") or row["note"], row.pop("scale")
        return rows


def compare_samples(
    priors: SamplePriors,
    samples: Any,
    pooled: Data | None = None,
    tolerance: float = 0.02,
    *,
    more: float | None = None,
    threshold: float = THRESHOLD,
    scale: Scale | None = None,
    rtol: float | None = None,
    metric: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SampleComparison:
    """The distance and verdict for every pair of priors, in each sample and in the pooled data.

    A sample that is empty, or for which a fit or a distance is refused, gets a row that says so.
    If that is true of every sample, the first cause is raised instead.

    Returns a `SampleComparison`, with a row for each sample and pair. The distance is that of
    Catalano and Lavenant (2026).

    Args:
        priors: Priors or strings, of which those such as `py(fit)` are fitted to each sample; or a
            function from a sample to its priors; or None to choose them as `compare` would.
        samples: Each sample's name and data; or a `Reading`, or whatever `load` reads, which then
            gives the pooled data too.
        pooled: All the samples together. Without it there is no pooled row: only you know
            whether a label means the same in two samples.
        scale, rtol: As for `compare`, like the other keywords.
            The scale "sd" is each sample's own, so its verdicts are as if it were alone.
            If `rtol` is not given and there are over 100 samples, it is 0.01 but for close calls,
            and nothing is simulated. The bounds still hold, but are a few percent wider, and more
            verdicts stay undecided.

    >>> import priormerge as pm
    >>> sites = {"a": pm.Data.from_counts([40, 9, 1]), "b": pm.Data.from_counts([5, 2, 1, 1])}
    >>> found = pm.compare_samples(["dp(alpha=1)", "dp(alpha=1.2)"], sites)
    >>> [row["verdict"] for row in found.rows()]
    ['merged', 'apart']
    """
    samples, pooled = as_samples(samples, pooled)
    asked = priors if priors is None or callable(priors) else checked_requests(priors)
    tolerance, threshold = checked_tolerance(tolerance), checked_threshold(threshold)
    if more is not None:
        more = whole_number("more", more, least=1)
        refuse_above(OBSERVATIONS, more, "observations")
    datasets = list(map(as_data, samples.values()))
    together = _values_of(datasets) if pooled is None else as_data(pooled)
    if scale is None:
        scale = natural_scale(together) if priors is None and metric is None else 1.0
    settings = Settings.of(together, scale, 1e-4 if rtol is None else rtol, metric)
    is_hurried = rtol is None and len(datasets) > MANY_SAMPLES
    # Only on labels does a batch pay.
    step = _SAMPLES_A_BATCH if together.points is None and metric is None else 1
    work = partial(_compare_batch, asked, tolerance, settings, scale == "sd", is_hurried, more)
    found = run_on_samples(work, samples, pooled, step, jobs, progress)
    each = [Sample(**vars(sample)) for sample in found.everything]
    whole = each.pop() if found.pooled else None
    return SampleComparison(each, whole, tolerance, settings.scale, threshold)


def _values_of(datasets: Sequence[Data]) -> Data:
    """The measurements of all the samples together; no data if they hold labels."""
    valued = [(data.points, data.counts) for data in datasets if data.n and data.points is not None]
    if len({points.shape[1:] for points, _ in valued}) != 1:
        return Data.empty()
    return Data.from_values(*map(np.concatenate, zip(*valued, strict=True)))


def _compare_batch(
    asked: Any,
    tolerance: float,
    settings: Settings,
    has_own_scale: bool,
    is_hurried: bool,
    more: int | None,
    datasets: list[Data],
) -> list[SampleVerdicts]:
    if has_own_scale:  # numbers come one sample a batch
        settings = Settings.of(datasets[0], natural_scale(datasets[0]), settings.rtol, None)
    if callable(asked):
        choices = [choose_priors(asked(data), data) for data in datasets]
    else:
        choices = choose_for_each(asked, datasets)
    pairs = [pairs_of(choice.priors) for choice in choices]
    judged: list[list[SamplePair]] = [[] for _ in datasets]
    new_values = _new_values(choices, datasets, more)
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
            pair = _judged(*case, distance, tolerance, settings, is_hurried)
            judged[row].append(replace(pair, new_values=new_values[row][place]))
    return list(map(SampleVerdicts, map(tuple, judged), choices))


def _new_values(
    choices: Sequence[Choice], datasets: Sequence[Data], more: int | None
) -> list[list[NewValues | None]]:
    """For each sample and each of its pairs."""
    forms = {
        (row, place): form
        for row, (choice, data) in enumerate(zip(choices, datasets, strict=True))
        if is_on_labels(choice.priors) and not censoring(data).lacks_rare
        for place, prior in enumerate(choice.priors)
        if (form := prior.gamma_form())
    }
    states = np.array([(data.n, data.k, more or data.n) for data in datasets], dtype=np.float64)
    found = PriorBatch([*forms.values()]).expected_new_values(*states[[row for row, _ in forms]].T)
    means = dict(zip(forms, found.tolist(), strict=True))
    return [
        [
            NewValues(more or datasets[row].n, means[row, a], means[row, b])
            if means.get((row, a)) and means.get((row, b))
            else None
            for a, b in combinations(range(len(choice.priors)), 2)
        ]
        for row, choice in enumerate(choices)
    ]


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
