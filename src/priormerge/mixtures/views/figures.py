"""Figures of mixtures compared. A model whose draws cannot be trusted is left out, and named."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from priormerge.errors import InputError
from priormerge.mixtures.views.models import letters, model_labels
from priormerge.report import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from priormerge.mixtures.compare import MixtureComparison, MixturePair

_POINTS, _GRID, _BAND_DRAWS = 400, 60, 400
_MOST_ROWS, _MOST_DOTS = 300, 3000
_MOST_KEYED, _MOST_TERMS = 10, 3
_CONTOUR_SHARES = (0.05, 0.5)  # of the observations outside each


def most_changed(result: MixtureComparison) -> MixturePair:
    """The first model, with the one whose co-clustering differs most from its own."""
    pairs = result.pairs[: len(result.posteriors) - 1]
    changes = [pair.conclusions["coclustering"].change for pair in pairs]
    return result.pairs[int(np.nan_to_num(changes, nan=-1).argmax())]


def has_curves(result: MixtureComparison) -> bool:
    """Whether the densities can be drawn: on the line, or as contours in the plane."""
    d = len(result.columns)
    return d == 1 or (d == 2 and not result.posteriors[0].kernel.is_discrete)


def densities(result: MixtureComparison, ax: Axes | None = None) -> Axes:
    """The predictive densities over the data: curves on the line, and contours in the plane.

    On the line, the observations are marked by their cluster under the first model. In more
    dimensions this is `clusters`.
    """
    if not has_curves(result):
        return clusters(result, ax)
    ax, y = canvas.axes_or_new(ax, 4.8), result.posteriors[0].y
    shown, left_out = _trusted(result)
    note = _draw_on_line(ax, y[:, 0], shown) if y.shape[1] == 1 else _draw_in_plane(ax, y, shown)
    ax.set(**dict(zip(("xlabel", "ylabel"), map(canvas.short_label, result.columns), strict=False)))
    return canvas.finish(ax, None, note, left_out)


def clusters(result: MixtureComparison, ax: Axes | None = None) -> Axes:
    """The observations by their cluster under the first model; fainter where that is less sure.

    Past two columns, the axes are the two directions that separate the clusters best.
    """
    if not result.columns:
        raise InputError("Allocations alone have no observations or density to draw.")
    if len(result.columns) == 1:
        return densities(result, ax)
    ax, first = canvas.axes_or_new(ax, 4.4), result.posteriors[0]
    if not first.diagnostics.is_usable:
        canvas.say(ax, "There is no estimate of the clusters.")
        return ax
    found, points, axes = result.clusters(), first.y, list(map(canvas.short_label, result.columns))
    note = f"The best partition under {model_labels(result)[0]}. Fainter points are less sure."
    if len(axes) > 2:
        directions = found.separating_directions(points)[:, :2]
        points = found.standardized(points, points) @ directions
        axes = [_combination(weights, axes) for weights in directions.T]
        note += " The axes separate the clusters best; the columns in them are standardized."
    some = slice(None, None, 1 + result.n // _MOST_DOTS)
    labels, points, certainty = first.partition[some], points[some], first.certainty[some]
    for cluster in np.unique(labels):
        own, key = labels == cluster, f"cluster {cluster + 1} ({found.sizes[cluster]:,})"
        style: Any = {"color": canvas.colour(cluster), "marker": canvas.marker(cluster), "lw": 0}
        size, key = 16 if result.n < 1000 else 5, key if cluster < _MOST_KEYED else ""
        ax.scatter(points[own, 0], points[own, 1], size, alpha=0.2 + 0.8 * certainty[own], **style)
        ax.scatter([], [], 16, label=key, **style)
    ax.set_xlabel(axes[0], fontsize="small")
    ax.set_ylabel(axes[1], fontsize="small")
    return canvas.finish(ax, None, note)


def _combination(weights: Any, names: list[str]) -> str:
    """'0.9 length − 0.4 width + …': the largest terms of a direction."""
    terms = np.argsort(-np.abs(weights))[:_MOST_TERMS]
    words = [
        f"{'−' if weights[at] < 0 else '+'} {abs(weights[at]):.2f} {names[at]}" for at in terms
    ]
    words += ["+ …"] * (len(names) > _MOST_TERMS)
    return f"{' '.join(words[:2])}\n{' '.join(words[2:])}".removeprefix("+ ")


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
    if (prior := result.posteriors[0].prior_probabilities) is not None:
        likely = np.flatnonzero(prior > prior.max() / 500)
        ax.bar(likely + 1, prior[likely], 1, color="0.88", label="the prior of A", zorder=0)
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
    if np.isnan(pair.conclusions["coclustering"].change):
        canvas.say(ax, "This pair has no estimate of co-clustering.")
        return ax
    labels = first.partition
    place = first.y[:, 0] if hasattr(first, "y") else np.arange(result.n)
    centres = np.bincount(labels, place) / np.bincount(labels)
    order = np.lexsort((place, labels, centres[labels]))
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
    named = [model_labels(result)[at] for at in pair.places]
    some = f"{len(chosen)} of the " * (len(chosen) < result.n)
    opening = f"The chance of sharing a cluster, for {some}{result.n:,} observations, under"
    note = "\n".join(map(canvas.literal, [opening, *named]))
    ax.text(0, 0, note, fontsize=8, color=canvas.GREY, transform=ax.transAxes)
    return ax


Shown = list[tuple[int, str, Any]]


def _trusted(result: MixtureComparison) -> tuple[Shown, str | None]:
    """Each trusted posterior with its place and label, and a note on the others."""
    every = zip(model_labels(result), result.posteriors, strict=True)
    labelled = [(place, label, each) for place, (label, each) in enumerate(every)]
    others = [place for place, _, each in labelled if not each.diagnostics.is_usable]
    note = f"There is no reliable estimate for {letters(others)}." if others else None
    return [each for each in labelled if each[2].diagnostics.is_usable], note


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
    if shown and shown[0][2].kernel.is_discrete:
        x = np.unique(x.round().clip(min=0))
        edges = np.append(x, x[-1] + 1) - 0.5
    heights = np.histogram(y, edges)[0] / len(y) / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color="0.85")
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
        top, some = ax.get_ylim()[1], slice(None, None, 1 + len(y) // _MOST_DOTS)
        for cluster in range(min(posterior.partition.max() + 1, _MOST_ROWS)):
            own = y[some][posterior.partition[some] == cluster]
            level = -top * (0.04 + 0.04 * (cluster % 3))
            ax.plot(own, np.full(len(own), level), "|", color=canvas.GREY, markersize=5)
            if cluster < _MOST_KEYED and len(own):
                place_of: Any = {"xytext": (3, -3), "textcoords": "offset points", "fontsize": 7}
                ax.annotate(f"{cluster + 1}", (own.max(), level), **place_of)
        ax.set(ylim=(-0.15 * top, top), yticks=[at for at in ax.get_yticks() if 0 <= at <= top])
        note += (
            f" The band is the pointwise 90% credible band of {text.letter(place)}, and the marks "
            "below are its clusters."
        )
    ax.set(ylabel="density", xlim=edges[[0, -1]])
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
