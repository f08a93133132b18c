"""The accumulation curve: the labels seen so far, and what each answer expects further on."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priormerge import digits
from priormerge.errors import InputError
from priormerge.limits import OBSERVATIONS
from priormerge.questions.samples import BySample
from priormerge.report import canvas
from priormerge.report.document import Picture
from priormerge.report.text import Names
from priormerge.species.extrapolate import Extrapolation, extrapolate
from priormerge.species.range import PriorRange
from priormerge.species.views import curves
from priormerge.species.views.range import TITLE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from priormerge.species.prediction import Implications

# Beside priors, the curve runs far enough to show where they part.
_LEAST_FOLD = 9
_POINTS_OF_A_PRIOR, _SIMULATED_POINTS = 20, 5
_HEIGHT = 5.2


def picture(result: Extrapolation | Implications) -> Picture:
    """The figure that a report on species opens with."""
    caption = (
        "Distinct labels as the sample grows. The blue band assumes that the rare counts keep "
        "their pattern. The grey one holds the mean under every prior that fits."
    )
    return Picture(partial(accumulation, result), caption, _HEIGHT, is_lead=True)


def picture_of_samples(samples: Mapping[str, Extrapolation], result: Any) -> list[Picture]:
    """The figure that a report on many samples opens with."""
    caption = "Distinct labels as each sample shrinks or grows."
    height = curves.height(len(samples))
    return [Picture(partial(accumulation, result), caption, height, is_lead=True)] * bool(samples)


def accumulation(result: Any, ax: Axes | None = None) -> Axes:
    """Distinct labels against sample size: the data, the rare counts and every prior that fits.

    The result is that of `extrapolate`; or of `implications` or `compare` on labels, which adds
    each prior's mean. That of `extrapolate_samples` or `predict_samples` gives a curve and a band
    for each sample.
    """
    if isinstance(result, BySample):
        return _each_sample(result, ax)
    priors = getattr(result, "implications", result)
    rare = getattr(priors, "extrapolation", priors)
    if not isinstance(rare, Extrapolation):
        raise InputError("Only a result on labels has an accumulation curve.")
    ax, size = canvas.axes_or_new(ax, _HEIGHT), rare.range.classes.size
    if priors is not rare:
        reach = min(_LEAST_FOLD * size, OBSERVATIONS - size)
        rare = extrapolate(rare.data, max(int(reach), int(rare.more.max())), level=rare.level)
    curve = rare.curve
    seen, ahead = curve.n <= size, curve.n >= size
    ax.plot(curve.n[seen], curve.distinct[seen], color="k", label="the data and its subsamples")
    ax.plot(size, rare.data.k, "o", color="k", zorder=5)
    if ahead.sum() > 1:
        _envelope(ax, rare.range, curve.n[ahead])
        label = f"rare counts, {digits.percent(rare.level)} interval"
        band = curve.n[ahead], curve.low[ahead], curve.high[ahead]
        ax.fill_between(*band, color=canvas.colour(0), alpha=0.25, lw=0, label=label)
        ax.plot(curve.n[ahead], curve.distinct[ahead], "--", color=canvas.colour(0), lw=1)
    names, notes = None, list(rare.notes)
    if priors is not rare and not isinstance(priors, Extrapolation):
        names = Names(priors.choice.priors)
        notes = _means(ax, priors, names, curve.n[ahead] - size, size) + notes
    ax.set(xlabel=f"{rare.range.classes.unit}s", ylabel="distinct labels")
    curves.fit_axes(ax, [_line(rare)])
    return canvas.finish(ax, names, *notes)


def _each_sample(result: BySample[Any], ax: Axes | None) -> Axes:
    found = {name: getattr(x, "extrapolation", x) for name, x in result.found.items()}
    if not found or not all(isinstance(each, Extrapolation) for each in found.values()):
        raise InputError("Only a result on labels has an accumulation curve.")
    lines = {name: _line(x) for name, x in found.items()}
    first = next(iter(found.values()))
    across = f"{first.range.classes.unit}s"
    bands = (
        f"Bands hold {digits.percent(first.level)} of subsamples or of larger samples: they do not "
        "say which population is more diverse."
    )
    return canvas.finish(curves.draw(lines, ax, across, "distinct labels"), None, curves.KEY, bands)


def _line(result: Extrapolation) -> curves.Line:
    return curves.Line(result.size, *vars(result.curve).values())


def _envelope(ax: Axes, limits: PriorRange, sizes: Any) -> None:
    if not limits.is_estimable:
        return
    size, k = limits.classes.size, limits.data.k
    ends = limits.at(sizes - size)
    if limits.is_bounded:
        ax.fill_between(sizes, k + ends.low, k + ends.high, color="0.88", zorder=0, label=TITLE)
    else:
        ax.plot(sizes, k + ends.low, color="0.6", label=f"least under {TITLE}")
    if 0 < limits.horizon <= sizes[-1] - size:
        label = "beyond here, the prior matters"
        ax.axvline(size + limits.horizon, color=canvas.GREY, linestyle=":", lw=1.2, label=label)


def _means(ax: Axes, result: Implications, names: Names, more: Any, whole: int) -> list[str]:
    """Draws each prior's mean, and returns the note on those that are rejected."""
    shown = [] if result.censoring.lacks_rare else result.predictions
    for place, each in enumerate(shown):
        points = _POINTS_OF_A_PRIOR if each.prior.gamma_form() else _SIMULATED_POINTS
        sizes = more[np.unique(np.linspace(0, len(more) - 1, points).round().astype(int))]
        data = each.posterior.data
        observations = (sizes * (data.n / whole)).round()  # the sizes may count units
        means = np.array([each.posterior.expected_new_values(int(x)) for x in observations])
        style = canvas.line_style(place, len(shown), len(sizes))
        style["color"] = canvas.colour(place + 1)
        label = canvas.literal(names.label(each.prior)) + "*" * each.is_rejected
        ax.plot(whole + sizes, data.k + means, label=label, **style)
    return ["* Rejected by the data."] * any(each.is_rejected for each in shown)
