"""Log-log figures of a distance against the number of observations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from priormerge.errors import InputError
from priormerge.merging.compare import Comparison, PairComparison
from priormerge.merging.curve import Curve
from priormerge.report import canvas, origins
from priormerge.report.text import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BRACKETS = (
    "The line is the upper bound on W_BL, the distance between the scaled measures, and the "
    "shading reaches down to its lower bound."
)
TERMS = (
    "The two terms of W_AD. The jump term compares how the posteriors split their mass, and the "
    "atom term where they put it. Grey shading is the numerical error."
)


def curves(
    result: Comparison | PairComparison | Curve | Mapping[str, Curve],
    ax: Axes | None = None,
    *,
    tolerance: float | None = None,
    names: Names | None = None,
    title: str | None = None,
) -> Axes:
    """Each curve's upper bound as a line, shaded down to its lower bound.

    The distance lies within the shading. Log axes leave out n = 0 and distances of 0.

    Args:
        result: A comparison, one of its pairs, a curve, or curves by their labels.
        tolerance: Where to draw a dotted line; by default at a comparison's own.
        names: What to call the priors, if they are to match those of a larger report.
    """
    labelled, names = _labelled(result, names)
    tolerance = getattr(result, "tolerance", None) if tolerance is None else tolerance
    drawn = [curve for _, curve in labelled]
    ax = canvas.axes_or_new(ax, canvas.height_for_lines(len(drawn)))
    uppers = [curve.upper[curve.n > 0] for curve in drawn]
    floor, top = canvas.log_limits(
        [*uppers, tolerance or 0], [curve.lower[curve.n > 0] for curve in drawn]
    )
    _log_axes(ax, drawn, floor, top, r"scaled distance $W_\mathrm{BL}$")
    for index, ((label, curve), upper) in enumerate(zip(labelled, uppers, strict=True)):
        n, lower = curve.n[curve.n > 0], curve.lower[curve.n > 0].clip(min=floor)
        label = canvas.literal(label) + " (exactly 0)" * (not curve.upper.any())
        style, upper = canvas.line_style(index, len(drawn), len(n)), canvas.positive(upper)
        ax.fill_between(n, lower, upper, color=style["color"], alpha=0.2, linewidth=0)
        ax.plot(n, upper, label=label, **style)
        if curve.is_averaged:
            for edge in curve.band("upper"):
                edge = canvas.positive(edge[curve.n > 0])
                ax.plot(n, edge, color=style["color"], linewidth=0.4, alpha=0.6)
    canvas.mark_tolerance(ax, tolerance)
    if title:
        canvas.entitle(ax, title)
    notes = (
        canvas.SHADING,
        "Hairlines give the range over random orders." * drawn[0].is_averaged,
        origins.scale_note(drawn[0].last),
    )
    return canvas.finish(ax, names, *notes)


def terms(
    result: PairComparison | Curve,
    ax: Axes | None = None,
    *,
    names: Names | None = None,
    title: str | None = None,
) -> Axes:
    """W_AD with its jump term and its atom term, which shows which of the two sets the rate."""
    if not isinstance(result, PairComparison | Curve):
        raise InputError("The terms are drawn for one pair: pass comparison.pairs[0] or a curve.")
    ((label, curve),), names = _labelled(result, names)
    ax, shown = canvas.axes_or_new(ax), curve.n > 0
    parts = {"jump term": curve.jumps, "atom term": curve.atoms, r"$W_\mathrm{AD}$": curve.adapted}
    limits = canvas.log_limits([curve.adapted[shown]], [part[shown] for part in parts.values()])
    _log_axes(ax, [curve], *limits, r"$W_\mathrm{AD}$ and its terms")
    styles = [
        *(canvas.line_style(index, 2, shown.sum()) for index in (0, 1)),
        {"color": "black", "linewidth": 1},
    ]
    for (name, values), style in zip(parts.items(), styles, strict=True):
        name += " (exactly 0)" * (not values.any())
        ax.plot(curve.n[shown], canvas.positive(values[shown]), label=name, **style)
    low, high = (curve.adapted + sign * curve.error for sign in (-1, 1))
    band = low[shown].clip(min=limits[0]), high[shown]
    ax.fill_between(curve.n[shown], *band, color="0.85", linewidth=0, zorder=0)
    if not curve.last.has_adapted:
        canvas.say(ax, r"$W_\mathrm{AD}$ is not known to exist for this pair.")
    canvas.entitle(ax, title or label)
    return canvas.finish(ax, names, origins.scale_note(curve.last))


def _labelled(
    result: Comparison | PairComparison | Curve | Mapping[str, Curve], names: Names | None
) -> tuple[list[tuple[str, Curve]], Names | None]:
    if isinstance(result, Mapping) and result:
        return [(str(label), curve) for label, curve in result.items()], names
    if isinstance(result, Comparison):
        found = [pair.curve for pair in result.pairs]
    elif isinstance(result, PairComparison | Curve):
        found = [result if isinstance(result, Curve) else result.curve]
    else:
        raise InputError(f"Expected a comparison or curves, not {type(result).__name__}.")
    names = names or Names(result.priors)
    return [(names.legend(curve.priors), curve) for curve in found], names


def _log_axes(ax: Axes, drawn: list[Curve], floor: float, top: float, label: str) -> None:
    # Limits come first: Matplotlib cannot find its own when nothing is positive.
    least, most = canvas.log_limits([1] if drawn[0].last.n == 0 else [curve.n for curve in drawn])
    ax.set(xlim=(least * 1.2, most), ylim=(floor, top), xscale="log", yscale="log")
    ax.set(xlabel="units n" if drawn[0].last.space == "survey" else "observations n", ylabel=label)
    canvas.plain_ticks(ax.xaxis)
    canvas.plain_ticks(ax.yaxis)
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
