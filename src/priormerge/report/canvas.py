"""What all the figures share: axes, colours, labels, the note underneath, and saving."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priormerge import digits
from priormerge.arrays import Floats
from priormerge.report.document import Picture, printable
from priormerge.report.text import Names, parameter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

WIDTH = 5.0
GREY = "#555555"
MOST_NAMED_ROWS = 60
SHADING = "Lines are upper bounds, shaded down to lower bounds."

# The palette of Okabe and Ito, without its yellow. Dashes and markers repeat what colour says.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)))
_MARKERS = "osD^v"
_MARKERS_A_LINE, _MOST_TICKS = 5, 13
_NOTE_WIDTH, _NOTE_LINES, _LABEL_WIDTH = 72, 8, 34
# A lower bound may be far below anything of interest. Axes follow it only this far.
_DEEPEST_BRACKET = 100
_LONGEST_LEGEND = 66
# Vector formats stamp the time unless told not to.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def axes_or_new(ax: Axes | None, height: float = 3.9) -> Axes:
    """The user's axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")
    return ax


def height_for_rows(rows: int) -> float:
    """Inches for a figure with a line for each of `rows` things."""
    return 2.2 + 0.17 * min(rows, MOST_NAMED_ROWS)


def height_for_lines(lines: int) -> float:
    """Inches for a figure whose legend names this many lines."""
    return 3.9 + 0.17 * lines


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def line_style(index: int, lines: int, points: int) -> dict[str, Any]:
    """The style of one of several lines of `points` points, such that none hides another.

    Each is thinner than the one under it, and they take turns to carry a marker.
    """
    step = max(points // _MARKERS_A_LINE, 1)
    return {
        "color": colour(index),
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.2 + 1.6 * (lines - 1 - index) / max(lines - 1, 2),
        "marker": marker(index),
        "markevery": list(range(points - 1 - step * index // lines, -1, -step)),
        "markersize": 5,
        "markerfacecolor": "white",
    }


def literal(words: str) -> str:
    """Text that Matplotlib shows as it is, rather than as mathematics."""
    return printable(words).replace("$", r"\$")


def short_label(words: str) -> str:
    """A name cut in the middle to fit beside an axis: names often differ only at the end."""
    words, half = printable(words), _LABEL_WIDTH // 2
    return literal(words if len(words) <= _LABEL_WIDTH else f"{words[: half - 1]}…{words[-half:]}")


def positive(values: ArrayLike) -> Floats:
    """The values that a log axis can show, with NaN for the rest."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def log_limits(shown: Iterable[ArrayLike], lowers: Iterable[ArrayLike] = ()) -> tuple[float, float]:
    """Limits for a log axis that hold all that is `shown`, and the lower bounds within reason."""
    values = np.concatenate([[], *(np.ravel(positive(each)) for each in shown)])
    if np.isnan(values).all():
        return 1e-3, 2.0
    least = np.nanmin(values)
    deepest = np.nanmin(np.concatenate([[least], *(np.ravel(positive(each)) for each in lowers)]))
    return max(deepest, least / _DEEPEST_BRACKET) / 1.5, np.nanmax(values) * 1.5


def plain_ticks(axis: Axis) -> None:
    """On a log axis with its limits set, write 0.01 and 1,000 unless that would take long."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    axis.set_minor_formatter(ticker.NullFormatter())
    if high < 150 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    if low > 1e-5 and high < 1e6:
        axis.set_major_formatter("{x:,g}")
    elif high < 150 * low:
        axis.set_major_formatter("{x:.0e}")


def mark_tolerance(ax: Axes, tolerance: float | None, vertical: bool = False) -> None:
    """A dotted line at the tolerance."""
    if tolerance:
        draw = ax.axvline if vertical else ax.axhline
        label = f"tolerance {digits.setting(tolerance)}"
        draw(tolerance, color=GREY, linestyle=":", linewidth=1.2, label=label)


def entitle(ax: Axes, title: str) -> None:
    """A title small enough to hold two priors' strings."""
    ax.set_title("\n".join(map(literal, title.splitlines())), fontsize=8, loc="right")


def say(ax: Axes, words: str) -> None:
    """Words in the middle of axes that have nothing to show."""
    ax.text(0.5, 0.5, words, transform=ax.transAxes, ha="center", va="center", color=GREY)


def decades(ax: Axes, floor: float, top: float, label: str) -> tuple[float, float]:
    """A log x axis of whole decades: a narrow range would get crowded labels between them."""
    floor, top = 10.0 ** math.floor(math.log10(floor)), 10.0 ** math.ceil(math.log10(top))
    ax.set(xlim=(floor, top), xscale="log", xlabel=label)
    plain_ticks(ax.xaxis)
    return floor, top


def rows_axes(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with a row for each label, from the top. Past 60, the rows are numbered."""
    ax = axes_or_new(ax, height_for_rows(len(labels)))
    if len(labels) <= MOST_NAMED_ROWS:
        ax.set_yticks(range(len(labels)), map(short_label, labels))
    else:
        ax.set_ylabel("row of the table, from 0")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def grid_ticks(values: Sequence[float] | Floats) -> tuple[range, list[str]]:
    """The places and labels of ticks along one side of a heat map."""
    places = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
    return places, [parameter(values[place]) for place in places]


def outline(region: NDArray[np.bool_]) -> tuple[list[float], list[float]]:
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


def finish(ax: Axes, names: Names | None, *notes: str | None, legend_above: bool = False) -> Axes:
    """Add the legend and the notes, under the axes, where they can hide nothing."""
    from matplotlib.text import Text
    from matplotlib.transforms import ScaledTranslation

    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize="small")
    above_notes: Any = ax.xaxis.label
    handles, labels = ax.get_legend_handles_labels()
    if labels:
        labels = [
            label.replace(" vs ", "\nvs ") if len(label) > _LONGEST_LEGEND else label
            for label in labels
        ]
        place: dict[str, Any] = {"ncols": 4, "loc": "lower right", "bbox_to_anchor": (1, 1)}
        if not legend_above:
            under_label = ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)
            place = {"loc": "upper right", "bbox_to_anchor": (1, 0), "handlelength": 3.5}
            place["bbox_transform"] = ax.transAxes + under_label
            place["ncols"] = max(_NOTE_WIDTH // (max(map(len, labels)) + 10), 1)
        legend = ax.legend(
            handles, labels, fontsize=8, frameon=False, borderpad=0, borderaxespad=0.2, **place
        )
        above_notes = above_notes if legend_above else legend

    key = names.footnotes if names else []
    if len(key) > _NOTE_LINES:
        key = [*key[: _NOTE_LINES - 1], f"and {len(key) - _NOTE_LINES + 1} more priors"]
    lines = [
        literal(line)
        for note in [*key, *filter(None, notes)]
        for line in textwrap.wrap(note, _NOTE_WIDTH, max_lines=3)
    ]
    # It starts under the labels at the left, so long labels do not push it off the page.
    corner: Any = ax.yaxis.get_tightbbox, above_notes
    ax.annotate(
        "\n".join(lines),
        xy=(0, 0),
        xycoords=corner,
        xytext=(0, -6),
        textcoords="offset points",
        va="top",
        fontsize=8,
        color=GREY,
        annotation_clip=False,
    )
    # Priors and users' names are not TeX, whatever the user's style says.
    for words in ax.findobj(Text):
        words.set_usetex(False)
    return ax


def image_of(pictures: Sequence[Picture], file_format: str) -> bytes:
    """The pictures in one figure, each under the last. No backend or global style is involved."""
    from matplotlib import style
    from matplotlib.figure import Figure

    heights = [picture.height for picture in pictures]
    content = io.BytesIO()
    with style.context(["default", {"svg.hashsalt": "priormerge"}]), warnings.catch_warnings():
        # The tables give in full any name that the font lacks letters for.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        for place, picture in enumerate(pictures):
            picture.draw(figure.add_subfigure(grid[place]).add_subplot())
        figure.savefig(content, format=file_format, dpi=200, metadata=_UNDATED.get(file_format))
    return content.getvalue()
