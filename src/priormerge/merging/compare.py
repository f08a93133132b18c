"""Every pair of a set of priors: do they merge, how fast, and monotonically?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from priormerge.arrays import Seed
from priormerge.data.observations import Data, as_data
from priormerge.data.survey import Survey
from priormerge.distances.result import Distance
from priormerge.errors import SolverError
from priormerge.limits import OBSERVATIONS
from priormerge.merging.columns import BASIS, BRACKET, PRIORS, SCALE
from priormerge.merging.curve import Curve, survey_curves, trace_curves
from priormerge.merging.rate import Rate, merged_from, rate_of
from priormerge.merging.settings import TOLERANCE, Scale, Settings, checked_tolerance, natural_scale
from priormerge.merging.verdict import Judgement, Verdict, judge
from priormerge.priors.prior import Prior
from priormerge.questions.arguments import Pair, is_on_labels, pairs_of
from priormerge.questions.choice import Choice
from priormerge.questions.conclusions import THRESHOLD, Conclusion
from priormerge.questions.fields import Field, fields_in, values
from priormerge.questions.tables import Row, Tabular, conclusion_cells
from priormerge.questions.workers import Progress, run_tasks
from priormerge.species.default_priors import choose_priors
from priormerge.species.predict import implications_of
from priormerge.species.prediction import Implications

_CLOSER_LOOKS = 10
_RATE = (
    *fields_in("rate", "merged_from", "slope", "slope_error", "theoretical_slope", "peak_n"),
    Field("stalled", "rate.is_stalled"),
)


@dataclass(frozen=True, eq=False)
class PairDistance(Tabular):
    """Two priors: their computed distance given all the data, and the judgement on W_P."""

    priors: Pair
    distance: Distance
    judgement: Judgement

    @property
    def tolerance(self) -> float:
        """The distance within which two posteriors have merged."""
        return self.judgement.tolerance

    @property
    def verdict(self) -> Verdict:
        """`merged` if W_P is shown to be within the tolerance, `apart` if beyond it."""
        return self.judgement.verdict

    def rows(self) -> list[Row]:
        return [values((*PRIORS, *BRACKET, SCALE, *BASIS), self)]


@dataclass(frozen=True, eq=False)
class Distances(Tabular):
    """The distance for every pair of priors, with no curves."""

    pairs: Sequence[PairDistance]
    choice: Choice
    tolerance: float

    def rows(self) -> list[Row]:
        return [row for pair in self.pairs for row in pair.rows()]


@dataclass(frozen=True, eq=False)
class PairComparison(PairDistance):
    """Two priors: their distance given all the data, its curve, and what the curve shows.

    `conclusions` says, for each reported quantity by name, whether it depends on the prior.
    """

    curve: Curve
    rate: Rate
    conclusions: Mapping[str, Conclusion] = field(default_factory=dict)

    def rows(self) -> list[Row]:
        sizes = fields_in("distance", "n", "k")
        row = values((*PRIORS, *sizes, *BRACKET, *_RATE, SCALE, *BASIS), self)
        return [row | conclusion_cells(self.conclusions)]


@dataclass(frozen=True, eq=False)
class Comparison(Tabular):
    """The result of `compare`.

    `choice` says where the priors came from. On labels, `implications` holds each prior's figures
    behind the pairs' conclusions, and whether the data reject it. If those could not be computed,
    `obstacle` says why.

    `pairs` has a `PairComparison` for every two priors, in the order (1, 2), (1, 3), ..., (2, 3).
    """

    pairs: tuple[PairComparison, ...]
    choice: Choice
    n: int
    k: int
    tolerance: float
    scale: float
    implications: Implications | None = None
    obstacle: str | None = None

    @property
    def priors(self) -> tuple[Prior, ...]:
        """The priors compared."""
        return self.choice.priors

    def rows(self) -> list[Row]:
        rows = [row for pair in self.pairs for row in pair.rows()]
        if self.implications:
            marks = combinations([each.is_rejected for each in self.implications.predictions], 2)
            for row, (first, second) in zip(rows, marks, strict=True):
                row |= {"first_rejected": first, "second_rejected": second}
        return rows


def compare(
    priors: Sequence[Any] | None,
    data: Data | Survey | None = None,
    tolerance: float = TOLERANCE,
    *,
    more: float | None = None,
    threshold: float = THRESHOLD,
    keep_order: bool = False,
    n: Any = None,
    scale: Scale | None = None,
    rtol: float = 1e-4,
    metric: Any = None,
    replicates: int | None = None,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """The distance, curve, rate and verdict for every pair of priors; on labels, the conclusions.

    On labels, a tolerance of 0.02 means that the expected share of any set of labels differs by
    at most one percentage point.

    Returns a `Comparison`: read `verdict` and `conclusions` of each of its `pairs`. The distance
    and the rates are those of Catalano and Lavenant (2026).

    Args:
        priors: Two or more, or None to choose them from the data (see `choose_priors`).
        data: A `Survey` takes beta or stable-beta jumps, by default both fitted. Its sizes count
            units, and the result has each prior's `new_values` in `more` further ones.
        more, threshold: For the conclusions, as in `implications`.
        keep_order: Files are often sorted, so curves are means over random orders unless this is
            set. The distance and the verdict do not depend on the order.
        n: The sizes on the curves. The whole data set is always added.
        scale: Numbers more than 2 x `scale` apart count as fully different. By default 1, or
            "sd", the spread of the data, if the priors are chosen here.

    The other arguments are those of `merging_curve`.

    >>> import priormerge as pm
    >>> data = pm.Data.from_counts([55, 27, 18, 9, 4, 4, 2, 1, 1, 1])
    >>> pm.compare(["dp(alpha=10)", "py(theta=1, sigma=0.25)"], data).pairs[0].verdict
    'apart'
    """
    tolerance = checked_tolerance(tolerance)
    if n is not None and not isinstance(n, str):
        n = [*np.atleast_1d(n), data.units if isinstance(data, Survey) else as_data(data).n]
    if isinstance(data, Survey):
        from priormerge.merging.surveys import survey_choice, survey_comparison

        choice = survey_choice(priors, data)
        curves = survey_curves(pairs_of(choice.priors), data, n, keep_order, replicates, rng)
        return survey_comparison(choice, data, curves, tolerance, more, threshold)
    data = as_data(data)
    if scale is None:
        scale = natural_scale(data) if priors is None and metric is None else 1.0
    settings = Settings.of(data, scale, rtol, metric)
    choice = choose_priors(priors, data)

    def trace(pairs: Sequence[Pair], sizes: Any, progress: Progress | None = None) -> list[Curve]:
        return trace_curves(
            pairs, data, sizes, settings, keep_order, replicates, rng, jobs, progress
        )

    found, obstacle = None, None
    conclusions: list[dict[str, Conclusion]] = [{} for _ in pairs_of(choice.priors)]
    if is_on_labels(choice.priors) and 0 < data.n < OBSERVATIONS:
        more = min(data.n, OBSERVATIONS - data.n) if more is None else more
        try:
            found = implications_of(choice, data, more, threshold, rng, jobs)
            conclusions = [dict(pair.conclusions) for pair in found.pairs]
        except SolverError as error:
            # Conclusions that floating point cannot reach must not cost the verdict.
            obstacle = str(error)
    pairs = []
    for curve, concluded in zip(
        trace(pairs_of(choice.priors), n, progress), conclusions, strict=True
    ):
        rate = rate_of(curve, data, tolerance)
        if n is None and (sizes := _just_before(rate.merged_from, curve)):
            (closer,) = trace([curve.priors], sizes)
            rate = replace(rate, merged_from=merged_from(closer, tolerance) or rate.merged_from)
        judgement = judge(curve.priors, data, curve.last, tolerance, settings)
        if judgement.verdict == "merged" and judgement.draws:
            rate = replace(rate, merged_from=data.n)
        pairs.append(PairComparison(curve.priors, curve.last, judgement, curve, rate, concluded))
    return Comparison(
        tuple(pairs), choice, data.n, data.k, tolerance, settings.scale, found, obstacle
    )


def pair_distances(
    choice: Choice, data: Any, tolerance: float, scale: Scale, progress: Progress | None = None
) -> Distances:
    """The distance and the verdict for every pair of the chosen priors, given data or a survey."""
    settings, pairs = Settings.of(data, scale, 1e-4, None), pairs_of(choice.priors)
    tasks = [(pair, data, tolerance, settings) for pair in pairs]
    return Distances(run_tasks(_judged, tasks, 1, progress), choice, tolerance)


def _judged(pair: Pair, data: Data, tolerance: float, settings: Settings) -> PairDistance:
    distance = settings.distance(pair, data)
    return PairDistance(pair, distance, judge(pair, data, distance, tolerance, settings))


def _just_before(size: int | None, curve: Curve) -> list[int]:
    """Sizes in the gap that the curve leaves before `size`, which is a quarter of it or so."""
    if size is None or size == curve.n[0]:
        return []
    previous = int(curve.n[curve.n < size][-1])
    return list(range(previous, size, math.ceil((size - previous) / _CLOSER_LOOKS))[1:])
