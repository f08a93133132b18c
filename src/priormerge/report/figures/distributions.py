"""Figures of predictive distributions, and of distances over a sampler's draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from priormerge.analysis.allocations import AllocationComparison
from priormerge.analysis.inference import Implications
from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.report import wording
from priormerge.report.figures import canvas
from priormerge.report.text import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 1500


def predictive(result: Implications, ax: Axes | None = None) -> Axes:
    """Each posterior's predictive distribution function, for priors with a base on the line."""
    if not all(each.is_on_line for each in result.predictions):
        raise InputError("Only priors with a base on the line have distribution functions to draw.")
    ax, names, x = canvas.axes_or_new(ax), Names(result.choice.priors), _abscissae(result)
    for index, each in enumerate(result.predictions):
        ax.plot(x, each.cdf(x), label=names.key[index][0], **canvas.line_style(index))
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


def allocations(result: AllocationComparison, ax: Axes | None = None) -> Axes:
    """The bracket against the number of clusters, averaged over the draws that have that many."""
    ax, names = canvas.axes_or_new(ax), Names(result.choice.priors)
    clusters, group, draws = np.unique(result.clusters, return_inverse=True, return_counts=True)
    for index, pair in enumerate(result.pairs):
        lower, upper = (np.bincount(group, pair.draws[end]) / draws for end in ("lower", "upper"))
        style = canvas.line_style(index)
        ax.fill_between(clusters, lower, upper, color=style["color"], alpha=0.2, linewidth=0)
        label = names.pair(pair.priors)
        ax.plot(clusters, upper, marker=canvas.marker(index), markersize=3.5, label=label, **style)
    canvas.mark_tolerance(ax, result.tolerance)
    ax.set(xlabel="clusters in the draw", ylabel=canvas.DISTANCE_LABEL, ylim=(0, None))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return canvas.finish(ax, names, wording.SHADING, wording.PARTITION_OBSERVED)
