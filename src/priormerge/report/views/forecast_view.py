"""The view of forecasts: how many more observations, for each pair of priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.analysis.comparison import Comparison
from priormerge.analysis.forecasting import Forecast, NoForecast, Scenario
from priormerge.distances.result import Distance
from priormerge.files.result import counted
from priormerge.priors.prior import Prior
from priormerge.report import canvas, text, verdicts
from priormerge.report.document import Detail, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GOAL = "the upper bound within the tolerance"
# Two median waits within this factor of each other share one sentence.
_ALIKE = 1.2


class ForecastView(View[Sequence[Forecast | NoForecast]]):
    """The waits of all the pairs, in one section."""

    gathers = True

    @property
    def made(self) -> list[Forecast]:
        """The forecasts that were not refused."""
        return [each for each in self.result if isinstance(each, Forecast)]

    @property
    def priors(self) -> Sequence[Prior]:
        return [prior for each in self.result for prior in each.priors]

    @property
    def distance(self) -> Distance | None:
        return self.made[0].distance if self.made else None

    @property
    def tolerance(self) -> float | None:
        return self.made[0].tolerance if self.made else None

    def answer(self, context: Context) -> list[str]:
        """A paragraph for each forecast. Pairs of which the same is said share one."""
        whose = defaultdict(list)
        for each in self.result:
            whose[" ".join(findings(each, context))].append(context.names.pair(each.priors))
        return [f"More data for {text.listed(pairs)}? {words}" for words, pairs in whose.items()]

    def sections(self, context: Context) -> list[Section]:
        names, is_detail = context.names, context.holds(Comparison)
        stated = list(filter(has_wait, self.made))
        waiting = [each for each in stated if each.outcome != "already"]
        if not (waiting or (stated and not is_detail)):
            return []
        blocks = [Detail(_scenarios(waiting, names), _note(waiting[0]))] if waiting else []
        picture = Picture(
            partial(forecast, stated, names=names),
            "The median wait and its interval, if the future follows one posterior or the other.",
            canvas.height_for_rows(3 * len(stated)),
            is_detail,
        )
        return [Section("Forecast: how much more data", blocks, [picture])]

    def record(self, context: Context) -> Record:
        return {"forecasts": [_record(each, context) for each in self.result]}

    def for_paper(self, context: Context) -> list[str]:
        sentences = []
        for each in self.made:
            if each.outcome != "already" and has_wait(each):
                first, *rest = findings(each, context)
                sentences += [
                    f"For {context.names.both(each.priors)}, {text.lowered(first)}",
                    *rest,
                ]
        method = "We simulated further data from each posterior, and report median waits."
        return [method, *sentences] if sentences else []


def _record(result: Forecast | NoForecast, context: Context) -> Record:
    if isinstance(result, NoForecast):
        return {"priors": result.priors, "problem": result.reason}
    fields = ("additional", "interval", "outcome", "horizon")
    return {
        "priors": result.priors,
        **{field: getattr(result, field) for field in (*fields, "guarantee", "needs_repeats")},
        "level": result.scenarios[0].level,
        "findings": findings(result, context),
        "scenarios": [
            {"future_under": each.prior} | {field: getattr(each, field) for field in fields}
            for each in result.scenarios
        ],
    }


def has_wait(result: Forecast) -> bool:
    """Whether the wait is worth stating. Simulated futures repeat, which these data may not."""
    has_no_repeat = 1 < result.distance.n == result.distance.k
    return result.outcome == "already" or not (result.needs_repeats or has_no_repeat)


def findings(result: Forecast | NoForecast, context: Context) -> list[str]:
    """The wait under each posterior and, for two Dirichlet processes, the guarantee."""
    if isinstance(result, NoForecast):
        return [f"No forecast was made. {result.reason}"]
    names = context.names
    quicker, slower = sorted(result.scenarios, key=lambda scenario: scenario.additional)
    if result.outcome == "already":
        sentences = ["The distance is already within the tolerance."]
    elif not has_wait(result):
        sentences = _why_no_wait(result)
    elif quicker.outcome == slower.outcome and slower.additional <= _ALIKE * quicker.additional:
        sentences = [f"If the future follows either posterior, {_wait(slower, result.interval)}"]
    else:
        sentences = [
            f"If the future follows {names.of(slower.prior)}, {_wait(slower, slower.interval)}",
            f"If it follows {names.of(quicker.prior)}, {_wait(quicker, quicker.interval)}",
        ]
    return sentences + _guarantee(result, context.are_fitted)


def _why_no_wait(result: Forecast) -> list[str]:
    so_far = "Nothing has" if result.distance.n == result.distance.k else "Almost nothing has"
    sentences = [f"{so_far} repeated so far, so no wait is estimated: it would rest on repeats."]
    if result.needs_repeats:
        # Each prior keeps some weight on its base, which is harmless if the data come from it.
        outlook = "can merge only if their bases are close to the law of the data"
        if result.distance.space == "labels":
            outlook = "are not expected to merge"
        sentences.append(f"While that lasts, these priors {outlook}.")
    return sentences


def _guarantee(result: Forecast, are_fitted: bool) -> list[str]:
    if result.guarantee is None or math.isinf(result.guarantee):
        return []
    more = f"{result.guarantee:,.0f} more"
    if result.guarantee == 0 and are_fitted:
        return ["Priors refitted to further data could part again."]
    if result.guarantee == 0:
        claim = "No further data can part them again"
    elif result.outcome == "already":
        claim = f"Later data could part them, but not once there are {more} observations"
    else:
        claim = f"Whatever the new data are, {more} are enough"
    return [f"{claim}, as long as the parameters stay as they are."]


def _note(result: Forecast) -> str:
    """How forecasts are made."""
    futures = counted(len(result.scenarios[0].futures), "future")
    return (
        f"Each prior simulated {futures} from its own posterior, until the upper bound first fell "
        f"within the tolerance of {digits.setting(result.tolerance)}. The waits are medians."
    )


def _wait(scenario: Scenario, interval: tuple[float, float]) -> str:
    low, high = digits.rough_range(*interval)
    spread = f"{low} or more" if math.isinf(interval[1]) else f"{low} to {high}"
    estimate = (
        f"about {digits.roughly(scenario.additional)} more observation"
        f"{'s' * (scenario.additional != 1)} should bring {_GOAL} "
        f"({digits.percent(scenario.level)} interval: {spread})"
    )
    horizon = digits.roughly(scenario.horizon)
    return {
        "simulated": f"{estimate}.",
        "extrapolated": f"{estimate}; this extends a simulation of {horizon} observations, so "
        "trust only its order of magnitude.",
        "never": "in practice they never merge: on its simulated course, the lower bound is still "
        "above the tolerance at 10^15 observations.",
        "beyond horizon": f"the {horizon} observations simulated do not bring {_GOAL}, and how "
        "many would is not known.",
        "undecided": f"no amount of data is expected to bring {_GOAL}; the lower bound is within "
        "it, so the priors may merge without the bounds showing it.",
    }[scenario.outcome]


def _scenarios(results: Sequence[Forecast], names: Names) -> Table:
    rows = [
        [
            names.pair(each.priors),
            names.of(scenario.prior),
            digits.roughly(scenario.additional),
            *digits.rough_range(*scenario.interval),
            scenario.outcome,
        ]
        for each in results
        for scenario in each.scenarios
    ]
    columns = ["pair", "under", "median", "low", "high", "outcome"]
    return Table(columns, rows, words=["pair", "under", "outcome"])


def forecast(
    result: Forecast | Sequence[Forecast], ax: Axes | None = None, *, names: Names | None = None
) -> Axes:
    """The further observations needed under each prior's view of the future: median and interval.

    An open marker is an extrapolation. Where there is no finite wait, the row says why.
    """
    results = [result] if isinstance(result, Forecast) else list(result)
    names = names or Names.among(each.priors for each in results)
    rows = [
        (index, f"{names.spoken(scenario.prior)}", scenario)
        for index, each in enumerate(results)
        for scenario in each.scenarios
    ]
    ax = canvas.rows_axes(ax, [label for _, label, _ in rows])
    waits = [wait for *_, scenario in rows for wait in (scenario.additional, *scenario.interval)]
    has_wait = any(0 < wait < math.inf for wait in waits)
    limits = canvas.log_limits([waits if has_wait else [1, 1000]])
    floor, top = canvas.decades(ax, *limits, "further observations needed")
    for index, each in enumerate(results):
        ax.hlines([], [], [], canvas.colour(index), label=canvas.literal(names.legend(each.priors)))
    for row, (index, _, scenario) in enumerate(rows):
        colour = canvas.colour(index)
        if not 0 < scenario.additional < math.inf:
            x, side = (floor, "left") if scenario.additional == 0 else (top, "right")
            ax.text(x, row, f" {scenario.outcome} ", color=colour, ha=side, va="center")
            continue
        low, high = np.clip(scenario.interval, floor, top)
        ax.hlines(row, low, high, colour, linewidth=2)
        face = "white" if scenario.outcome == "extrapolated" else colour
        ax.plot(scenario.additional, row, "o", color=colour, markerfacecolor=face)
    whose = "Each row is named for the posterior that the future follows."
    note = (
        f"Medians and {digits.percent(rows[0][2].level)} intervals. Open markers are extrapolated."
    )
    repeats = "The waits hold only if values come to repeat."
    needs_repeats = any(each.needs_repeats for each in results)
    scale = verdicts.scale_note(results[0].distance)
    return canvas.finish(ax, names, whose, note, repeats * needs_repeats, scale)
