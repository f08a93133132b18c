"""The figure of a sweep."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from priormerge import digits
from priormerge.analysis.sweeping import Sweep
from priormerge.report import text, wording
from priormerge.report.figures import canvas
from priormerge.report.figures.intervals import brackets
from priormerge.report.text import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 13


def sweep(result: Sweep, ax: Axes | None = None) -> Axes:
    """A heat map of the upper bound, with an outline around the priors that have merged.

    A question mark stands where the bounds do not decide. A list of priors gets a bar for each.
    """
    from matplotlib.colors import LogNorm

    names, scale = Names((result.reference,)), wording.scale_note(result.distances[0])
    if result.grid is None:
        labels = list(map(text.prior_text, result.priors))
        ax = brackets(labels, {"from A": dict(enumerate(result.distances))}, result.tolerance, ax)
        return canvas.finish(ax, names, scale, legend_above=True)

    ax = canvas.axes_or_new(ax, height=4.4)
    floor, top = canvas.log_limits([result.upper, result.tolerance])
    shades = result.upper.T.clip(min=floor)
    image = ax.imshow(shades, "cividis_r", LogNorm(floor, top), aspect="auto", origin="lower")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(r"upper bound on $W_\mathrm{BL}$ from A")
    bar.ax.tick_params(which="both", labelsize="small")
    if result.tolerance:
        bar.ax.axhline(result.tolerance, color="black", linewidth=2)
    if result.merged.any():
        label = f"merged: within {digits.setting(result.tolerance)}"
        ax.plot(*_outline(result.merged), color="black", linewidth=2, clip_on=False, label=label)
    if (undecided := result.verdicts == "undecided").any():
        ax.plot(*np.nonzero(undecided), "k", linestyle="", marker="$?$", label="undecided")
    for column, row in np.argwhere(result.upper == 0):
        ax.text(column, row, "A", ha="center", va="center", fontweight="bold")
    ax.set_xticks(*_ticks(result.grid.alpha), rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(*_ticks(result.grid.sigma))
    ax.set(xlabel=f"{wording.first_axis(result)} of {result.grid.family}", ylabel="sigma")
    nowhere = "No prior on this grid has merged with A." * (not result.merged.any())
    return canvas.finish(ax, names, nowhere, scale, legend_above=True)


def _ticks(values: Sequence[float]) -> tuple[range, list[str]]:
    places = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
    return places, [text.parameter(values[place]) for place in places]


def _outline(region: NDArray[np.bool_]) -> tuple[list[float], list[float]]:
    """The edges between the region's cells and the rest, as one line broken by NaN."""
    x: list[float] = []
    y: list[float] = []
    for i, j in np.argwhere(np.diff(region, axis=0, prepend=False, append=False)) - 0.5:
        x += [i, i, math.nan]
        y += [j, j + 1, math.nan]
    for i, j in np.argwhere(np.diff(region, axis=1, prepend=False, append=False)) - 0.5:
        x += [i, i + 1, math.nan]
        y += [j, j, math.nan]
    return x, y
