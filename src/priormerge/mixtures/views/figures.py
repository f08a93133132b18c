"""Figures of mixtures compared. A model whose draws cannot be trusted is left out, and named."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priormerge.errors import InputError
from priormerge.report import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from priormerge.mixtures.compare import MixtureComparison, MixturePair

_POINTS, _GRID, _BAND_DRAWS = 400, 60, 400
_MOST_ROWS, _MOST_DOTS = 300, 3000
_CONTOUR_SHARES = (0.05, 0.5)  # of the observations outside each


def model_labels(posteriors: Sequence[Any]) -> list[str]:
    """'dp(alpha=1) (A)'; for a kernel unlike the first, 'dp(alpha=1), other kernel (D)'."""
    kernels = [getattr(each, "kernel", None) for each in posteriors]
    return [
        f"{text.prior_text(each.prior)}{', other kernel' * (kernel != kernels[0])} "
        f"({text.letter(place)})"
        for place, (each, kernel) in enumerate(zip(posteriors, kernels, strict=True))
    ]


def pair_label(pair: MixturePair, word: str = "vs") -> str:
    """'A vs B'."""
    return f" {word} ".join(map(text.letter, pair.places))


def most_changed(result: MixtureComparison) -> MixturePair:
    """The first model, with the one whose co-clustering differs most from its own."""
    pairs = result.pairs[: len(result.posteriors) - 1]
    changes = [pair.conclusions["coclustering"].change for pair in pairs]
    return result.pairs[int(np.nan_to_num(changes, nan=-1).argmax())]


def densities(result: MixtureComparison, ax: Axes | None = None) -> Axes:
    """The predictive densities over the data: curves on the line, and contours in the plane.

    In more dimensions it shows the first two, coloured by the first model's point partition.
    """
    if not hasattr(result.posteriors[0], "y"):
        raise InputError("Allocations alone have no density to draw.")
    ax, y = canvas.axes_or_new(ax, 4.8), result.posteriors[0].y
    shown, left_out = _trusted(result)
    if y.shape[1] == 1:
        note = _draw_on_line(ax, y[:, 0], shown)
    else:
        ax.set(xlabel="first column", ylabel="second column")
        note = _draw_in_plane(ax, y, shown) if y.shape[1] == 2 else _draw_partition(ax, y, shown)
    return canvas.finish(ax, None, note, left_out)


def cluster_laws(result: MixtureComparison, ax: Axes | None = None) -> Axes:
    """Each model's posterior probability of each number of clusters."""
    ax, (shown, left_out) = canvas.axes_or_new(ax, 4.4), _trusted(result)
    for place, label, posterior in shown:
        law = posterior.cluster_probabilities
        likely = np.flatnonzero(law.value > law.max() / 500)
        k = np.arange(max(likely[0] - 1, 0), min(likely[-1] + 2, len(law)))
        style = canvas.line_style(place, len(result.posteriors), len(k))
        if len(k) < 40:
            style |= {"markevery": 1, "markersize": 3.5, "linewidth": 1.2}
        ax.plot(k + 1, law[k], label=canvas.literal(label), **style)
    ax.set(xlabel="number of clusters", ylabel="posterior probability", ylim=(0, None))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return canvas.finish(ax, None, left_out)


def coclustering(
    result: MixtureComparison, ax: Axes | None = None, *, pair: MixturePair | None = None
) -> Axes:
    """Two co-clustering matrices and their difference; by default, the `most_changed` pair's.

    Observations are ordered by the first's point partition. Past 300, an even selection is shown.
    """
    ax, pair = canvas.axes_or_new(ax, 3.0), pair or most_changed(result)
    ax.set_axis_off()
    first, second = (result.posteriors[at] for at in pair.places)
    if not (first.diagnostics.is_reliable and second.diagnostics.is_reliable):
        canvas.say(ax, "This pair has no estimate of co-clustering.")
        return ax
    clusters = first.partition
    place = first.y[:, 0] if hasattr(first, "y") else np.arange(result.n)
    centres = np.bincount(clusters, place) / np.bincount(clusters)
    order = np.lexsort((place, clusters, centres[clusters]))
    chosen = order[np.linspace(0, result.n - 1, min(result.n, _MOST_ROWS)).astype(int)]
    before, after = (each.coclustering_among(chosen).value for each in (first, second))
    a, b = map(text.letter, pair.places)
    reach = max(np.abs(after - before).max(), 0.1)
    panels = [
        (a, before, "Blues", 0, 1),
        (b, after, "Blues", 0, 1),
        (f"{b} − {a}", after - before, "PuOr_r", -reach, reach),
    ]
    for column, (title, matrix, colours, low, high) in enumerate(panels):
        panel = ax.inset_axes((0.345 * column, 0.35, 0.31, 0.6), xticks=[], yticks=[])
        image = panel.imshow(matrix, colours, vmin=low, vmax=high, interpolation="nearest")
        panel.set_title(title, fontsize=9)
        scale = panel.inset_axes((0.1, -0.1, 0.8, 0.05))
        ax.figure.colorbar(image, cax=scale, orientation="horizontal").ax.tick_params(labelsize=7)
    labels = [model_labels(result.posteriors)[at] for at in pair.places]
    some = f"{len(chosen)} of the " * (len(chosen) < result.n)
    opening = f"The chance of sharing a cluster, for {some}{result.n:,} observations, under"
    note = "\n".join(map(canvas.literal, [opening, *labels]))
    ax.text(0, 0, note, fontsize=8, color=canvas.GREY, transform=ax.transAxes)
    return ax


Shown = list[tuple[int, str, Any]]


def _trusted(result: MixtureComparison) -> tuple[Shown, str | None]:
    """Each trusted posterior with its place and label, and a note on the others."""
    every = zip(model_labels(result.posteriors), result.posteriors, strict=True)
    labelled = [(place, label, each) for place, (label, each) in enumerate(every)]
    others = [text.letter(place) for place, _, each in labelled if not each.diagnostics.is_reliable]
    note = f"There is no reliable estimate for {text.listed(others)}." if others else None
    return [each for each in labelled if each[2].diagnostics.is_reliable], note


def _span(values: Any, points: int) -> Any:
    """A little beyond the data, but not out to a gross outlier."""
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    reach = 3 * (high - low) or np.inf
    low, high = max(values.min(), low - reach), min(values.max(), high + reach)
    margin = 0.12 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, points)


def _outside(ax: Axes, y: Any) -> str:
    ends = np.array([ax.get_xlim(), ax.get_ylim()])[: y.shape[1]]
    count = ((y < ends[:, 0]) | (y > ends[:, 1])).any(axis=1).sum()
    return f" Observations beyond the axes: {count:,}." if count else ""


def _draw_on_line(ax: Axes, y: Any, shown: Shown) -> str | None:
    x = _span(y, _POINTS)
    edges = np.linspace(x[0], x[-1], int(np.clip(4 * np.sqrt(len(y)), 10, 120)))
    ax.stairs(np.histogram(y, edges)[0] / len(y) / np.diff(edges), edges, fill=True, color="0.85")
    note = "Predictive densities over the data."
    for place, label, posterior in shown:
        style = canvas.line_style(place, shown[-1][0] + 1, len(x))
        style["linewidth"] = 0.6 + style["linewidth"] / 2
        ax.plot(x, posterior.density(x).value, label=canvas.literal(label), **style)
    for place, _, posterior in shown[:1]:
        low, high = posterior.density_band(x, draws=_BAND_DRAWS, rng=0)
        ax.fill_between(
            x, low.value, high.value, color=canvas.colour(place), alpha=0.2, linewidth=0
        )
        note += f" The band is the pointwise 90% credible band of {text.letter(place)}."
    ax.set(xlabel="value", ylabel="density", xlim=(x[0], x[-1]))
    return note + _outside(ax, y[:, None])


def _draw_in_plane(ax: Axes, y: Any, shown: Shown) -> str:
    dots = y[:: 1 + len(y) // _MOST_DOTS]
    ax.plot(
        *dots.T, ".", color="0.6", markersize=3 + 2 * (len(y) < 1000), markeredgewidth=0, zorder=0
    )
    across, up = (_span(column, _GRID) for column in y.T)
    levels = None
    for place, label, posterior in shown:
        if levels is None:
            levels = np.unique(np.quantile(posterior.density(dots).value, _CONTOUR_SHARES))
        heights = posterior.density(np.stack(np.meshgrid(across, up), axis=-1)).value
        style = canvas.line_style(place, 1 + shown[-1][0], 1)
        colour, dashes = style["color"], style["linestyle"]
        ax.contour(across, up, heights, levels, colors=[colour], linestyles=[dashes], linewidths=1)
        ax.plot([], [], color=colour, linestyle=dashes, linewidth=1, label=canvas.literal(label))
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    note = (
        "Contours of the predictive densities, at the heights where the first's hold 50% and 95% "
        "of the observations."
    )
    return note + _outside(ax, y)


def _draw_partition(ax: Axes, y: Any, shown: Shown) -> str | None:
    if not shown:
        return None
    place, _, posterior = shown[0]
    some = slice(None, None, 1 + len(y) // _MOST_DOTS)
    ax.scatter(
        y[some, 0],
        y[some, 1],
        s=8,
        c=list(map(canvas.colour, posterior.partition[some])),
        linewidths=0,
    )
    return (
        f"Two of the {y.shape[1]} columns, coloured by the point partition of {text.letter(place)}."
    )
