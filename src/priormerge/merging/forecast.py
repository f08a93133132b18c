"""How many more observations until the choice between two priors stops mattering."""

import math
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Seed
from priormerge.checks import whole_number
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.data.subsampling import histogram_of
from priormerge.distances.result import Distance
from priormerge.merging import theory
from priormerge.merging.asymptotics import dirichlet_alpha, keeps_apart
from priormerge.merging.columns import PRIORS, SCALE
from priormerge.merging.futures import (
    Future,
    FuturePlan,
    Horizon,
    Outcome,
    follow_futures,
    waits_for_verdict,
)
from priormerge.merging.settings import Scale, Settings, checked_tolerance, entries_of
from priormerge.merging.verdict import Judgement, judge
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike
from priormerge.questions.arguments import Pair, checked_level, checked_priors, is_on_labels
from priormerge.questions.fields import Field, fields_in, values
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, run_tasks, task_seeds
from priormerge.species.population import RareCounts
from priormerge.species.rare_counts import CHECKED_FOLD

# On labels a batch of distances costs little more than one, so tasks are large.
_FUTURES_A_TASK, _ON_LABELS_A_TASK = 11, 64
_MOST_FUTURES = 10**5
# How large a simulated data set may grow before the rest is extrapolated.
_MOST_CLASSES, _MOST_ON_LINE, _MOST_DENSE = 3_000, 100_000, 300

#: Each is read from a scenario. A forecast has its own `WAIT`, and the `CAVEATS`.
UNDER, LEVEL = Field("future_under", "name"), Field("level")
WAIT = fields_in("", "additional", "interval", "outcome", "horizon")
CAVEATS = fields_in("", "guarantee", "needs_repeats")
_ENDS = Field("low", lambda each: each.interval[0]), Field("high", lambda each: each.interval[1])
_COLUMNS = (UNDER, WAIT[0], *_ENDS, LEVEL, *WAIT[2:])


@dataclass(frozen=True)
class Scenario:
    """The forecast if the future follows the posterior of `prior` or, for None, the rare counts.

    `futures` are in order of their waits.
    `level` is the one asked for, or less if the futures are too few: the range of N of them holds
    a further one with the chance (N - 1) / (N + 1).
    """

    prior: Prior | None
    futures: tuple[Future, ...] = field(repr=False)
    level: float

    @property
    def additional(self) -> float:
        """The median number of further observations."""
        return self._median.additional

    @property
    def outcome(self) -> Outcome:
        """How the median is known."""
        return self._median.outcome

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the wait with the chance `level` at least, and is widened by any extrapolation."""
        outside = max(int((1 - self.level) / 2 * (len(self.futures) + 1) + 1e-9) - 1, 0)
        low = sorted(future.least for future in self.futures)[outside]
        high = sorted(future.most for future in self.futures)[-1 - outside]
        return float(low), float(high)

    @property
    def horizon(self) -> int:
        """How many observations were simulated in the median future."""
        return self._median.simulated

    @property
    def name(self) -> str:
        """What the future follows, for a table."""
        return "rare counts" if self.prior is None else str(self.prior)

    @property
    def _median(self) -> Future:
        return self.futures[len(self.futures) // 2]


@dataclass(frozen=True)
class Forecast(Tabular):
    """How many more observations until the verdict is first `merged`.

    The figures are estimates from simulation, and the priors stay fixed: they are not refitted as
    the data grow. On labels the headline figures are those of `rare_counts`. The two Bayesians
    expect futures of their own, which are the `scenarios`. Without `rare_counts`, the headline is
    that of the one who expects the longer wait.

    `outcome` says how to read `additional`:

    - "already": 0, exactly when the verdict is `merged`. Later data can still part the priors.
    - "simulated": the futures got there.
    - "extrapolated": they were followed for `horizon` observations, and then extended at a slope
      between their last one and that of theory, up to the guarantee. The interval spans both.
    - "never": infinite. The lower bound would still be above the tolerance at 10^15 observations,
      and at a billion times the data.
    - "beyond horizon": infinite, but all that is known is that it takes more than `horizon`.
    - "undecided": infinite, because the verdict does not get there. The lower bound is within
      the tolerance, so the priors may have merged without the bounds showing it.

    Attributes:
        rare_counts: The scenario that follows `extrapolate`'s model of the labels, for up to 100
            times the data. None off labels, for two Dirichlet processes with fixed alpha, whose
            wait is the same in every future, and if the rare counts are too few or removed.
        censoring: What seems to be missing from labelled data. Futures that follow the rare counts
            lose their rarest labels in the same way.
        guarantee: For two Dirichlet processes with fixed alpha, a number of further observations
            that is enough whatever they are; otherwise None.
        needs_repeats: Nearly all the observations so far were new values, and the forecast rests
            on the repeats that both priors expect. If none come, the priors stay apart on labels;
            with bases, they merge only if those are close to the law of the data.
    """

    priors: Pair
    distance: Distance
    judgement: Judgement
    scenarios: tuple[Scenario, Scenario]
    guarantee: float | None
    needs_repeats: bool
    rare_counts: Scenario | None
    censoring: Censoring

    @property
    def tolerance(self) -> float:
        """The distance within which two posteriors have merged."""
        return self.judgement.tolerance

    @property
    def additional(self) -> float:
        """The median number of further observations: 0 for already, inf for never."""
        return self.leading.additional

    @property
    def outcome(self) -> Outcome:
        """How to read `additional`."""
        return self.leading.outcome

    @property
    def horizon(self) -> int:
        """How many observations were simulated to find `additional`."""
        return self.leading.horizon

    @property
    def interval(self) -> tuple[float, float]:
        """The interval of `rare_counts`, or else the range that covers both scenarios' own."""
        if self.rare_counts:
            return self.rare_counts.interval
        lows, highs = zip(*(scenario.interval for scenario in self.scenarios), strict=True)
        return min(lows), max(highs)

    @property
    def leading(self) -> Scenario:
        """The scenario of the headline figures."""
        slower = max(self.scenarios, key=lambda each: (each.additional, each.outcome == "never"))
        return self.rare_counts or slower

    @property
    def every_scenario(self) -> tuple[Scenario, ...]:
        """That of the rare counts, if there is one, and then those of the priors."""
        return (self.rare_counts, *self.scenarios) if self.rare_counts else self.scenarios

    def rows(self) -> list[Row]:
        before, after = values(PRIORS, self), values((*CAVEATS, SCALE), self)
        return [before | values(_COLUMNS, each) | after for each in self.every_scenario]


@dataclass(frozen=True)
class NoForecast:
    """A pair for which a forecast was refused, and why."""

    priors: Pair
    reason: str


def forecast(
    a: PriorLike,
    b: PriorLike,
    data: Data | None = None,
    tolerance: float = 0.02,
    *,
    level: float = 0.9,
    futures: int | None = None,
    horizon: float | None = None,
    scale: Scale = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Forecast:
    """How many more observations until `compare` finds the posteriors merged.

    Returns a `Forecast`. On labels its futures follow an extension of Engen's model (1974), as
    `extrapolate` does.

    Args:
        level: The chance that the interval holds the wait.
        futures: How many to simulate in each scenario: by default 21, or more for a high
            level. Under a prior it is 7 where they are costly.
        horizon: About the most observations to simulate in a future, whatever the cost. By default
            a future is followed while its distances are quick to compute.

    The other arguments are those of `merging_curve`.

    >>> import priormerge as pm
    >>> found = pm.forecast("dp(alpha=1)", "dp(alpha=50)", pm.example("naegleria").data)
    >>> round(found.additional, -2), found.outcome
    (3900.0, 'simulated')
    """
    a, b = checked_priors([a, b], data=data)
    pair, data = (a, b), as_data(data)
    tolerance, level = checked_tolerance(tolerance), checked_level(level)
    settings = Settings.of(data, scale, rtol, metric)
    if is_on_labels(pair):
        data = histogram_of(data)
    is_costly = settings.cost(pair, data) == "high" or len(data.sizes) > 500
    if futures is None:
        futures = max(21, min(round(2 / (1 - level)), 200) - 1)
        under_priors = 7 if is_costly else futures
    else:
        futures = under_priors = whole_number("futures", futures, least=1)
    limits.refuse_above(_MOST_FUTURES, futures, "futures")
    end = _horizon(pair, data, settings, horizon)
    start = settings.distance(pair, data)
    judgement = judge(pair, data, start, tolerance, settings)
    guarantee = _guarantee(pair, data.n, tolerance, settings)

    plans = []
    if is_on_labels(pair) and guarantee is None and (rare := RareCounts.of(data)):
        # These futures overshoot a little, which must not take them past the limit.
        last = min(end.n, (CHECKED_FOLD + 1) * data.n, limits.OBSERVATIONS * 9 // 10)
        plans.append(FuturePlan(rare, futures, replace(end, n=last)))
        if is_costly and horizon is None:
            end = plans[0].horizon
    plans += [FuturePlan(prior, under_priors, end) for prior in pair]
    found = [[Future(0.0, 0.0, 0.0, "already", 0)] * plan.futures for plan in plans]
    if judgement.verdict != "merged":
        planned = [plan for plan in plans for _ in range(plan.futures)]
        seeds = iter(task_seeds(rng, len(planned) + len(plans)))
        courses = [(plan, next(seeds)) for plan in planned]
        size = _ON_LABELS_A_TASK if is_on_labels(pair) else _FUTURES_A_TASK
        tasks = [
            (pair, data, start, tolerance, settings, courses[at : at + size])
            for at in range(0, len(courses), size)
        ]
        paths = chain.from_iterable(run_tasks(follow_futures, tasks, jobs, progress))
        by_plan = [
            (pair, data, tolerance, settings, plan, list(islice(paths, plan.futures)), next(seeds))
            for plan in plans
        ]
        found = run_tasks(waits_for_verdict, by_plan, jobs, None)
    *rest, first, second = (
        _scenario(plan, [_capped(future, guarantee) for future in own], level)
        for plan, own in zip(plans, found, strict=True)
    )
    return Forecast(
        pair,
        start,
        judgement,
        (first, second),
        guarantee,
        needs_repeats=keeps_apart(pair, data, start, tolerance),
        rare_counts=rest[0] if rest else None,
        censoring=censoring(data) if is_on_labels(pair) else Censoring(),
    )


def _scenario(plan: FuturePlan, found: list[Future], level: float) -> Scenario:
    own = sorted(found, key=lambda future: future.additional)
    prior = plan.truth if isinstance(plan.truth, Prior) else None
    return Scenario(prior, tuple(own), min(level, (plan.futures - 1) / (plan.futures + 1)))


def _horizon(pair: Pair, data: Data, settings: Settings, horizon: float | None) -> Horizon:
    limits.refuse_above(limits.OBSERVATIONS // 2, data.n, "observations to forecast from")
    if horizon is not None:
        n = data.n + whole_number("The horizon", horizon, least=1)
        limits.refuse_above(limits.OBSERVATIONS, n, "observations")
        return Horizon(n, entries=limits.OBSERVATIONS)
    most = _MOST_DENSE if settings.is_dense(pair) else _MOST_ON_LINE
    if is_on_labels(pair):
        most = _MOST_CLASSES
    return Horizon(limits.OBSERVATIONS, entries=max(most, 2 * entries_of(data)))


def _guarantee(pair: Pair, n: int, tolerance: float, settings: Settings) -> float | None:
    alpha, other_alpha = map(dirichlet_alpha, pair)
    if alpha is None or other_alpha is None:
        return None
    # Before any data, the predictive distributions are the bases.
    bases = settings.distance(pair, Data.empty())
    base_distance = min(bases.predictive + bases.predictive_error, 2.0)
    if tolerance == 0:
        return 0.0 if pair[0] == pair[1] else math.inf
    given = alpha, other_alpha, tolerance, base_distance
    return float(max(theory.guaranteed_size(*given) - n, _normalized_size(*given) - n, 0))


def _normalized_size(alpha: float, other: float, tolerance: float, base_distance: float) -> float:
    """The n from which αb/(α + n) + 2(α′ − α)/(α′ + n), which bounds W_P, is small enough."""
    least, gap = min(alpha, other), abs(alpha - other)
    half = (least * base_distance + (2 - tolerance) * gap) / (2 * tolerance)
    root = half + math.sqrt(half * half + least * base_distance * gap / tolerance)
    return float(np.ceil(root - least))


def _capped(future: Future, guarantee: float | None) -> Future:
    if guarantee is None or math.isinf(guarantee):
        return future
    more, least, most = (
        min(x, max(guarantee, 1)) for x in (future.additional, future.least, future.most)
    )
    if math.isfinite(future.additional):
        return Future(more, least, most, future.outcome, future.simulated)
    return Future(more, min(least, future.simulated), most, "extrapolated", future.simulated)
