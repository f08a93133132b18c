"""What all the figures share: axes, colours, labels and the note underneath."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge import digits
from priormerge.arrays import Floats
from priormerge.report.printable import printable
from priormerge.report.text import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 5.0
GREY = "#555555"
MOST_NAMED_ROWS = 60
DISTANCE_LABEL = r"distance $W_\mathrm{BL}$"

# The palette of Okabe and Ito, without its yellow. Dashes and markers repeat what colour says.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)))
_MARKERS = "osD^v"
_NOTE_WIDTH, _NOTE_LINES, _LABEL_WIDTH = 72, 8, 28
# A lower bound may be far below anything of interest. Axes follow it only this far.
_DEEPEST_BRACKET = 100


def axes_or_new(ax: Axes | None, height: float = 3.9) -> Axes:
    """The user's axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")
    return ax


def height_for_rows(rows: int) -> float:
    """Inches for a figure with a line for each of `rows` things."""
    return 2.2 + 0.17 * min(rows, MOST_NAMED_ROWS)


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.6}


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


def mark_tolerance(ax: Axes, tolerance: float | None, vertical: bool = False) -> None:
    """A dotted line at the tolerance."""
    if tolerance:
        draw = ax.axvline if vertical else ax.axhline
        label = f"tolerance {digits.setting(tolerance)}"
        draw(tolerance, color=GREY, linestyle=":", linewidth=1.2, label=label)


def say(ax: Axes, words: str) -> None:
    """Words in the middle of axes that have nothing to show."""
    ax.text(0.5, 0.5, words, transform=ax.transAxes, ha="center", va="center", color=GREY)


def finish(ax: Axes, names: Names | None, *notes: str | None, legend_above: bool = False) -> Axes:
    """Add the legend, and under the axes the key to the priors and the notes."""
    from matplotlib.text import Text

    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize="small")
    if entries := len(ax.get_legend_handles_labels()[1]):
        place: dict[str, Any] = {"ncols": 1 + entries // 7, "framealpha": 0.85, "handlelength": 3}
        if legend_above:
            place = {"ncols": 4, "loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0}
        ax.legend(fontsize="small", edgecolor="none", columnspacing=1, **place)

    key = [f"{letter}: {prior}" for letter, prior in names.key] if names else []
    if len(key) > _NOTE_LINES:
        key = [*key[: _NOTE_LINES - 1], f"and {len(key) - _NOTE_LINES + 1} more priors"]
    lines = [
        literal(line)
        for note in [*key, *filter(None, notes)]
        for line in textwrap.wrap(note, _NOTE_WIDTH, max_lines=3)
    ]
    # It starts under the labels at the left, so long labels do not push it off the page.
    corner: Any = ax.yaxis.get_tightbbox, ax.xaxis.label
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
