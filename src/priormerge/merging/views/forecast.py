"""The view of forecasts: how many more observations, for each pair of priors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.merging.forecast import CAVEATS, LEVEL, UNDER, WAIT, Forecast, NoForecast, Scenario
from priormerge.priors.prior import Prior
from priormerge.questions.fields import values
from priormerge.report import canvas, origins, text
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Two median waits within this factor of each other share one sentence.
_ALIKE = 1.2


class ForecastView(View[Sequence[Forecast | NoForecast]]):
    """The waits of all the pairs, in one section."""

    gathers = True
    title = "How much more data?"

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
        # Beside a comparison, the waits would push its figure off the first screen.
        return [] if context.holds("Comparison") else self._waits(context)

    def _waits(self, context: Context) -> list[str]:
        """A paragraph for each forecast. Pairs of which the same is said share one."""
        whose = defaultdict(list)
        for each in self.result:
            whose[" ".join(findings(each, context))].append(context.names.pair(each.priors))
        waits = [f"More data for {text.listed(pairs)}? {words}" for words, pairs in whose.items()]
        assumed = " ".join(_assumptions(self.made))
        return [*waits, assumed] if assumed else waits

    def sections(self, context: Context) -> list[Section]:
        names, is_detail = context.names, context.holds("Comparison")
        stated = list(filter(has_wait, self.made))
        waiting = [each for each in stated if each.outcome != "already"]
        blocks: list[Block] = [*self._waits(context)] if is_detail else []
        blocks += [Detail(_scenarios(waiting, names), _note(waiting[0]))] if waiting else []
        is_drawn = bool(waiting or (stated and not is_detail))
        picture = Picture(
            partial(forecast, stated, names=names),
            "The median wait and its interval, for each thing that the future may follow.",
            canvas.height_for_rows(4 * len(stated)),
            is_detail,
        )
        return [Section("Forecast: how much more data", blocks, [picture] * is_drawn)]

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
        source = "each posterior"
        if any(each.rare_counts for each in self.made):
            source = "an extended negative binomial (Engen, 1974) fitted to the rare counts"
        method = f"We simulated further data from {source}, and report median waits."
        return [method, *sentences, *_assumptions(self.made)] if sentences else []


def _record(result: Forecast | NoForecast, context: Context) -> Record:
    if isinstance(result, NoForecast):
        return {"priors": result.priors, "problem": result.reason}
    return {
        "priors": result.priors,
        **values((*WAIT, *CAVEATS), result),
        **values((LEVEL, UNDER), result.leading),
        "findings": findings(result, context) + _assumptions([result]),
        "scenarios": [values((UNDER, *WAIT, LEVEL), each) for each in result.scenarios],
    }


def has_wait(result: Forecast) -> bool:
    """Whether the wait is worth stating. Simulated futures repeat, which these data may not."""
    has_no_repeat = 1 < result.distance.n == result.distance.k
    if result.rare_counts and result.outcome == "simulated":
        return not has_no_repeat
    return result.outcome == "already" or not (result.needs_repeats or has_no_repeat)


def findings(result: Forecast | NoForecast, context: Context) -> list[str]:
    """The wait and, for two Dirichlet processes, the guarantee."""
    if isinstance(result, NoForecast):
        return [f"No forecast was made. {result.reason}"]
    names = context.names
    quicker, slower = sorted(result.scenarios, key=lambda scenario: scenario.additional)
    if result.outcome == "already":
        sentences = ["The distance is already within the tolerance."]
    elif not has_wait(result):
        sentences = _why_no_wait(result)
    elif result.rare_counts:
        sentences = [f"If the future follows the rare counts, {_wait(result.rare_counts)}"]
    elif quicker.outcome == slower.outcome and slower.additional <= _ALIKE * quicker.additional:
        sentences = [f"If the future follows either posterior, {_wait(slower, result.interval)}"]
    else:
        sentences = [
            f"If the future follows {_whose(slower, names)}, {_wait(slower)}",
            f"If it follows {_whose(quicker, names)}, {_wait(quicker)}",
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


def _assumptions(results: Sequence[Forecast]) -> list[str]:
    """What the stated waits take for granted."""
    waiting = [each for each in results if each.outcome != "already" and has_wait(each)]
    if not waiting:
        is_cut = any(each.censoring.notes for each in results)
        return ["The counts look cut off, and the distance takes them as they stand."] * is_cut
    sentences = ["The priors stay fixed: they are not refitted as the data grow."]
    cut = waiting[0].censoring
    if cut.lacks_rare and any(each.rare_counts for each in waiting):
        sentences.append("The rarest labels look removed, and the wait is for data filtered alike.")
    elif cut.lacks_rare:
        sentences.append("The rarest labels look removed, which the priors' futures ignore.")
    if cut.lumped_from is not None:
        sentences.append("The last bin looks lumped, but the wait takes its counts as exact.")
    return sentences


def _note(result: Forecast) -> str:
    """How forecasts are made."""
    note = (
        f"Each prior simulated {counted(len(result.scenarios[0].futures), 'future')} from its own "
        "posterior. The waits are medians of when the verdict would first be merged, at the "
        f"tolerance of {digits.setting(result.tolerance)}."
    )
    if result.rare_counts:
        note += (
            f" The rare counts gave {counted(len(result.rare_counts.futures), 'future')}, from the "
            "model of the extrapolate command. A prior's own futures mislead if it does not fit."
        )
    return note


def _whose(scenario: Scenario, names: Names) -> str:
    return names.of(scenario.prior) if scenario.prior else scenario.name


def _wait(scenario: Scenario, interval: tuple[float, float] | None = None) -> str:
    interval = interval or scenario.interval
    low, high = digits.rough_range(*interval)
    spread = f"{low} or more" if math.isinf(interval[1]) else f"{low} to {high}"
    estimate = (
        f"about {digits.roughly(scenario.additional)} more observation"
        f"{'s' * (scenario.additional != 1)} should bring the posteriors within the tolerance "
        f"({digits.percent(scenario.level)} interval: {spread})"
    )
    horizon = digits.roughly(scenario.horizon)
    return {
        "simulated": f"{estimate}.",
        "extrapolated": f"{estimate}; this extends a simulation of {horizon} observations, so "
        "it is a rough guide only.",
        "never": "in practice they never merge: on its simulated course, they are still apart at "
        "10^15 observations.",
        "beyond horizon": f"{horizon} more observations are not enough, and how many would be is "
        "not known.",
        "undecided": f"{horizon} more observations do not settle it: the posteriors may merge "
        "without the bounds on their distance showing it.",
    }[scenario.outcome]


def _scenarios(results: Sequence[Forecast], names: Names) -> Table:
    rows = [
        [
            names.pair(each.priors),
            _whose(scenario, names),
            digits.roughly(scenario.additional),
            *digits.rough_range(*scenario.interval),
            digits.percent(scenario.level),
            scenario.outcome,
        ]
        for each in results
        for scenario in each.every_scenario
    ]
    columns = ["pair", "under", "median", "low", "high", "level", "outcome"]
    return Table(columns, rows, words=["pair", "under", "outcome"])


def forecast(
    result: Forecast | Sequence[Forecast], ax: Axes | None = None, *, names: Names | None = None
) -> Axes:
    """The further observations needed in each scenario: median and interval.

    An open marker is an extrapolation. Where there is no finite wait, the row says why.
    """
    results = [result] if isinstance(result, Forecast) else list(result)
    names = names or Names.among(each.priors for each in results)
    rows = [
        (index, names.spoken(scenario.prior) if scenario.prior else scenario.name, scenario)
        for index, each in enumerate(results)
        for scenario in each.every_scenario
    ]
    ax = canvas.rows_axes(ax, [label for _, label, _ in rows])
    waits = [wait for *_, scenario in rows for wait in (scenario.additional, *scenario.interval)]
    is_finite = any(0 < wait < math.inf for wait in waits)
    limits = canvas.log_limits([waits if is_finite else [1, 1000]])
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
    whose = "Each row is named for what the future follows. The priors stay fixed."
    levels = " or ".join(dict.fromkeys(digits.percent(scenario.level) for *_, scenario in rows))
    note = f"Medians and {levels} intervals. Open markers are extrapolated."
    repeats = "The waits hold only if values come to repeat."
    needs_repeats = not all(map(has_wait, results))
    scale = origins.scale_note(results[0].distance)
    return canvas.finish(ax, names, whose, note, repeats * needs_repeats, scale)
