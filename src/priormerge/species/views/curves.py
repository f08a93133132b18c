"""One figure with a curve and a band for each sample."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priormerge.arrays import Floats
from priormerge.report import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEY = "Each curve is solid up to the sample in hand, and dashed beyond."
_MOST_NAMED = 14
_MOST_FOLD_ON_PLAIN_AXES = 20


class Line(NamedTuple):
    """A figure and its band at each of `sizes`, of which `whole` is that of the sample in hand."""

    whole: int
    sizes: Floats
    values: Floats
    low: Floats
    high: Floats


def height(count: int) -> float:
    """Inches for a figure of so many samples."""
    return canvas.height_for_lines(min(count, _MOST_NAMED) // 2 + 2)


def draw(lines: Mapping[str, Line], ax: Axes | None, across: str, up: str) -> Axes:
    """Of many samples, only the highest and the lowest at one size are coloured and named."""
    ax = canvas.axes_or_new(ax, height(len(lines)))
    named, least = list(lines), min(each.whole for each in lines.values())
    if len(lines) > _MOST_NAMED:
        named.sort(key=lambda name: -np.interp(least, lines[name].sizes, lines[name].values))
        named = named[:3] + named[-3:]
    for name, (whole, sizes, values, low, high) in lines.items():
        seen, ahead = sizes <= whole, sizes >= whole
        style: dict[str, Any] = {"color": "0.6", "linewidth": 0.6, "markersize": 2, "zorder": 1}
        if name in named:
            style = {"color": canvas.colour(named.index(name)), "markersize": 5, "zorder": 2}
            style["label"] = " " + canvas.short_label(name)  # a legend skips names such as _a
        marker = canvas.marker(named.index(name) if name in named else 0)
        ax.plot(sizes[seen], values[seen], marker=marker, markevery=[-1], **style)
        style.pop("label", None)
        ax.plot(sizes[ahead], values[ahead], "--", **style)
        shade = 0.18 if name in named else 0.5 / len(lines)
        ax.fill_between(sizes, low, high, color=style["color"], alpha=shade, linewidth=0)
    if others := len(lines) - len(named):
        ax.plot([], [], color="0.6", linewidth=0.6, label=f"{others:,} others")
    ax.set(xlabel=across, ylabel=up)
    fit_axes(ax, lines.values())
    return ax


def fit_axes(ax: Axes, lines: Collection[Line]) -> None:
    """Plain axes from 0 or, if the sizes are far apart, logarithmic ones."""
    least = min(each.whole for each in lines)
    if max(each.sizes[-1] for each in lines) > _MOST_FOLD_ON_PLAIN_AXES * least:
        first = max(least / _MOST_FOLD_ON_PLAIN_AXES, 1)
        lowest = min(np.interp(first, each.sizes, each.values) for each in lines)
        ax.set_xscale("log", nonpositive="mask")
        ax.set(yscale="log", xlim=(first, None), ylim=(lowest / 2, None))
    else:
        ax.set(xlim=(0, None), ylim=(0, None))
        ax.locator_params(axis="x", nbins=5)
