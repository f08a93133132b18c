"""Figures with a horizontal interval on each row."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.analysis.forecasting import Forecast
from priormerge.analysis.inference import Implications
from priormerge.analysis.samples import SampleComparison
from priormerge.distances.result import Distance
from priormerge.report import wording
from priormerge.report.figures import canvas
from priormerge.report.samples import by_pair, fullest, is_chosen_by_sample, with_pooled
from priormerge.report.text import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def samples(result: SampleComparison, ax: Axes | None = None) -> Axes:
    """Each sample's bracket for each pair of priors. Past 60 samples, rows are numbered."""
    everything, example = with_pooled(result), fullest(result)
    row_of = {id(sample): row for row, sample in enumerate(everything)}
    series = {
        name: {row_of[id(sample)]: pair.distance for sample, pair in found}
        for name, found in by_pair(everything).items()
    }
    ax = brackets([sample.name for sample in everything], series, result.tolerance, ax)
    if result.pooled:
        ax.axhline(len(everything) - 1.5, color="0.7", linewidth=0.8)
    names = Names(example.choice.priors) if example.choice else None
    whose = f"Each sample has priors of its own. These are for the row {example.name}."
    notes = whose * is_chosen_by_sample(result), wording.scale_note(example.pairs[0].distance)
    return canvas.finish(ax, names, *notes, legend_above=True)


def brackets(
    labels: Sequence[str],
    series: Mapping[str, Mapping[int, Distance]],
    tolerance: float,
    ax: Axes | None,
) -> Axes:
    """For each series, a bar from lower to upper bound in each row that it has a distance for."""
    ax = _rows(ax, labels)
    every = [distance for found in series.values() for distance in found.values()]
    limits = canvas.log_limits(
        [[each.upper for each in every], tolerance], [[each.lower for each in every]]
    )
    floor, _ = _decades(ax, *limits, f"{canvas.DISTANCE_LABEL}, lower to upper bound")
    for index, (name, found) in enumerate(series.items()):
        rows = np.array(list(found)) + 0.6 * ((index + 0.5) / len(series) - 0.5)
        lower, upper = np.array([(each.lower, each.upper) for each in found.values()]).T
        colour, marker = canvas.colour(index), canvas.marker(index)
        ax.hlines(rows, lower.clip(min=floor), upper.clip(min=floor), colour, linewidth=1.4)
        ax.plot(canvas.positive(upper), rows, marker, color=colour, markersize=3.5, label=name)
        for row in rows[upper == 0]:
            ax.text(floor, row, " 0", color=colour, va="center", fontsize="x-small")
    canvas.mark_tolerance(ax, tolerance, vertical=True)
    return ax


def forecast(
    result: Forecast | Sequence[Forecast], ax: Axes | None = None, *, names: Names | None = None
) -> Axes:
    """The further observations needed under each prior's view of the future: median and interval.

    An open marker is an extrapolation. Where there is no finite wait, the row says why.
    """
    results = [result] if isinstance(result, Forecast) else list(result)
    names = names or Names.among(each.priors for each in results)
    rows = [
        (index, f"{names.pair(each.priors)}, under {names.of(scenario.prior)}", scenario)
        for index, each in enumerate(results)
        for scenario in each.scenarios
    ]
    ax = _rows(ax, [label for _, label, _ in rows])
    waits = [wait for *_, scenario in rows for wait in (scenario.additional, *scenario.interval)]
    has_wait = any(0 < wait < math.inf for wait in waits)
    limits = canvas.log_limits([waits if has_wait else [1, 1000]])
    floor, top = _decades(ax, *limits, "further observations needed")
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
    note = (
        f"Medians and {digits.percent(rows[0][2].level)} intervals. Open markers are extrapolated."
    )
    repeats = "The waits hold only if values come to repeat."
    needs_repeats = any(each.needs_repeats for each in results)
    scale = wording.scale_note(results[0].distance)
    return canvas.finish(ax, names, note, repeats * needs_repeats, scale)


def new_values(result: Implications, ax: Axes | None = None) -> Axes:
    """The new values that each posterior expects in the further observations, with an interval."""
    names = Names(result.choice.priors)
    ax = _rows(ax, [letter for letter, _ in names.key])
    for row, each in enumerate(result.predictions):
        ax.hlines(row, *each.new_values_interval, canvas.colour(row), linewidth=2)
        ax.plot(each.new_values, row, "o", color=canvas.colour(row))
    ax.set_xlabel(f"new values in {result.more:,} more observations")
    return canvas.finish(ax, names, f"Means and {digits.percent(result.level)} intervals.")


def _decades(ax: Axes, floor: float, top: float, label: str) -> tuple[float, float]:
    """A log x axis of whole decades: a narrow range would get crowded labels between them."""
    floor, top = 10.0 ** math.floor(math.log10(floor)), 10.0 ** math.ceil(math.log10(top))
    ax.set(xlim=(floor, top), xscale="log", xlabel=label)
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    return floor, top


def _rows(ax: Axes | None, labels: Sequence[str]) -> Axes:
    ax = canvas.axes_or_new(ax, canvas.height_for_rows(len(labels)))
    if len(labels) <= canvas.MOST_NAMED_ROWS:
        ax.set_yticks(range(len(labels)), map(canvas.short_label, labels))
    else:
        ax.set_ylabel("row of the table, from 0")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax
