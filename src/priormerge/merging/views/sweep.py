"""The view of a sweep."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.merging.sweep import Sweep
from priormerge.merging.views import verdicts
from priormerge.priors.prior import Prior
from priormerge.report import canvas, origins, text
from priormerge.report.document import Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NEAREST_ROWS = 12


class SweepView(View[Sweep]):
    """The distance to each prior of a sweep, and which are within the tolerance."""

    @property
    def priors(self) -> Sequence[Prior]:
        return [self.result.reference]

    @property
    def distance(self) -> Distance:
        return self.result.distances[0]

    def answer(self, context: Context) -> list[str]:
        result = self.result
        tally = Counter(map(str, result.verdicts.flat))
        sentences = [
            f"For {tally['merged']:,} of the {counted(len(result.priors), 'prior')} tried, the "
            f"posterior is within the tolerance of {digits.setting(result.tolerance)} of that of "
            f"{context.names.spoken(result.reference)}."
        ]
        if tally["undecided"]:
            sentences.append(f"For {tally['undecided']:,} more the question stays open.")
        if (grid := result.grid) and (ranges := result.merged_ranges):
            places = [
                f"{grid.axis} = {' to '.join(dict.fromkeys(map(text.parameter, alphas)))} "
                f"at {grid.second_axis} = {text.parameter(sigma)}"
                for sigma, *alphas in ranges
            ]
            sentences.append(f"The grid points that merge are {'; '.join(places)}.")
        return [" ".join(sentences)]

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        columns, places = ["prior"], [[text.prior_text(prior)] for prior in result.priors]
        title = f"Distance from {context.names.of(result.reference)}"
        caption = "Each bar runs from the lower bound to the upper bound."
        height = canvas.height_for_rows(len(places))
        if grid := result.grid:
            columns, height = [grid.axis, grid.second_axis], 4.4
            places = [
                [text.parameter(a), text.parameter(s)] for a in grid.alpha for s in grid.sigma
            ]
            title += f" to {grid.family} priors"
            caption = (
                "The upper bound over the grid. Within the outline, it is within the tolerance."
            )
        judged = result.judgements
        rows = [
            [*place, *verdicts.cells(each, distance)]
            for place, each, distance in zip(places, judged, result.distances, strict=True)
        ]
        nearest = sorted(range(len(rows)), key=lambda place: judged[place].upper)[:_NEAREST_ROWS]
        table = Table(
            [*columns, *verdicts.COLUMNS], rows, ["prior", *verdicts.WORDS], sorted(nearest)
        )
        picture = Picture(partial(sweep, result), caption, height)
        return [Section(title, [table, *verdicts.how_to_read(judged)], [picture])]

    def record(self, context: Context) -> Record:
        result = self.result
        return {"grid": result.grid, "merged_ranges": result.merged_ranges, "sweep": self.rows()}


def sweep(result: Sweep, ax: Axes | None = None) -> Axes:
    """A heat map of the upper bound, with an outline around the priors that have merged.

    A question mark stands where the verdict is undecided. A list of priors gets a bar for each.
    """
    from matplotlib.colors import LogNorm

    names, scale = Names((result.reference,)), origins.scale_note(result.distances[0])
    reference = names.label(result.reference)
    if result.grid is None:
        labels = list(map(text.prior_text, result.priors))
        ax = verdicts.brackets(
            labels,
            {f"from {reference}": dict(enumerate(result.judgements))},
            result.tolerance,
            ax,
        )
        return canvas.finish(ax, names, scale)

    ax = canvas.axes_or_new(ax, height=4.4)
    upper = np.reshape([each.upper for each in result.judgements], result.shape)
    floor, top = canvas.log_limits([upper, result.tolerance])
    shades = upper.T.clip(min=floor)
    image = ax.imshow(shades, "cividis_r", LogNorm(floor, top), aspect="auto", origin="lower")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label("upper bound on the distance")
    bar.ax.tick_params(which="both", labelsize="small")
    if result.tolerance:
        bar.ax.axhline(result.tolerance, color="black", linewidth=2)
    if result.merged.any():
        label = f"merged: within {digits.setting(result.tolerance)}"
        ax.plot(
            *canvas.outline(result.merged), color="black", linewidth=2, clip_on=False, label=label
        )
    if (undecided := result.verdicts == "undecided").any():
        ax.plot(*np.nonzero(undecided), "k", linestyle="", marker="$?$", label="undecided")
    for column, row in np.argwhere(upper == 0):
        ax.text(column, row, "★", ha="center", va="center")
    ax.set_xticks(
        *canvas.grid_ticks(result.grid.alpha), rotation=45, ha="right", rotation_mode="anchor"
    )
    ax.set_yticks(*canvas.grid_ticks(result.grid.sigma))
    ax.set(xlabel=f"{result.grid.axis} of {result.grid.family}", ylabel=result.grid.second_axis)
    origin = f"Distances are from {reference}{', at the star' * (upper == 0).any().item()}."
    nowhere = "No prior on this grid has merged with it." * (not result.merged.any())
    return canvas.finish(ax, names, origin, nowhere, scale, legend_above=True)
