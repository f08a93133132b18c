"""The view of what each prior predicts."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.analysis.inference import Implications
from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.files.result import counted
from priormerge.report import canvas, text
from priormerge.report.document import Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 1500


class PredictionsView(View[Implications]):
    """The chance of a new value under each posterior, and how many to expect."""

    def answer(self, context: Context) -> list[str]:
        parts = [
            f"{digits.amount(each.new_values)} under {context.names.spoken(each.prior)}"
            for each in self.result.predictions
        ]
        return [
            f"In {counted(self.result.more, 'more observation')}, the expected number of values "
            f"not seen so far is {text.listed(parts)}."
        ]

    def sections(self, context: Context) -> list[Section]:
        result, names = self.result, context.names
        rows = [
            [
                names.of(each.prior),
                digits.chance(each.new_value_probability),
                digits.interval(*each.new_value_interval),
                digits.amount(each.new_values),
                digits.interval(*each.new_values_interval),
            ]
            for each in result.predictions
        ]
        interval = f"{digits.percent(result.level)} interval"
        note = (
            "P(new) is the chance that the next observation is a value not seen so far, "
            "and its "
            "interval is for the share of the population not yet seen. New values are "
            "those expected "
            f"in {result.more:,} more observations. "
            "The means are computed and the intervals simulated."
        )
        pictures = [
            Picture(
                partial(new_values, result),
                f"The expected number of new values, with its {interval}.",
                canvas.height_for_rows(len(rows)),
            )
        ]
        if all(each.is_on_line for each in result.predictions):
            caption = "The chance that the next observation is at most x."
            pictures.append(Picture(partial(predictive, result), caption))
        table = Table(["prior", "P(new)", interval, "new values", interval], rows, ["prior"])
        return [Section("What each prior predicts", [table, note], pictures)]

    def record(self, context: Context) -> Record:
        return {"level": self.result.level, "predictions": self.rows()}


def new_values(result: Implications, ax: Axes | None = None) -> Axes:
    """The new values that each posterior expects in the further observations, with an interval."""
    names = Names(result.choice.priors)
    ax = canvas.rows_axes(ax, list(map(names.label, names.priors)))
    for row, each in enumerate(result.predictions):
        ax.hlines(row, *each.new_values_interval, canvas.colour(row), linewidth=2)
        ax.plot(each.new_values, row, "o", color=canvas.colour(row))
    ax.set_xlabel(f"new values in {result.more:,} more observations")
    return canvas.finish(ax, names, f"Means and {digits.percent(result.level)} intervals.")


def predictive(result: Implications, ax: Axes | None = None) -> Axes:
    """Each posterior's predictive distribution function, for priors with a base on the line."""
    if not all(each.is_on_line for each in result.predictions):
        raise InputError("Only priors with a base on the line have distribution functions to draw.")
    ax, names, x = canvas.axes_or_new(ax), Names(result.choice.priors), _abscissae(result)
    for index, each in enumerate(result.predictions):
        style = canvas.line_style(index, len(result.predictions), len(x))
        ax.plot(x, each.cdf(x), label=canvas.literal(names.label(each.prior)), **style)
    ax.set(xlabel="x", ylabel="P(next observation ≤ x)", ylim=(-0.02, 1.02))
    return canvas.finish(ax, names)


def _abscissae(result: Implications) -> Floats:
    """From a little below the data to a little above; without data, the bulk of the bases."""
    points = result.predictions[0].posterior.data.points
    if points is None or len(points) < 2:
        bases = [each.prior.base for each in result.predictions if each.prior.base]
        bulk = [np.quantile(base.sample(_POINTS, rng=0), [0.02, 0.98]) for base in bases]
        points = np.concatenate([*bulk, [] if points is None else points])
    margin = 0.15 * (np.ptp(points) or 1.0)
    return np.linspace(points.min() - margin, points.max() + margin, _POINTS)
