"""The views of a mixture over a grid of priors, and along n."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.files.words import counted
from priormerge.mixtures.sweep import MixtureCurve, MixtureSweep
from priormerge.mixtures.views.models import (
    figure,
    kernel_sentences,
    model_labels,
    pair_label,
    pair_record,
    posterior_record,
    variants,
    warnings,
)
from priormerge.priors.prior import Prior
from priormerge.questions.choice import Choice
from priormerge.report import canvas, text
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS = {"robust": "", "sensitive": "*", "undecided": "?"}
_KEY = "Changes are in percent: * is sensitive, ? is undecided, and the rest are robust."


class MixtureSweepView(View[MixtureSweep]):
    """Under which priors of a grid each conclusion holds."""

    @property
    def priors(self) -> Sequence[Prior]:
        return [self.result.reference.prior]

    def answer(self, context: Context) -> list[str]:
        result, parts = self.result, []
        for name, each in result.cells[0].conclusions.items():
            tally = Counter(map(str, result.verdicts(name).flat))
            undecided = f" ({tally['undecided']:,} undecided)" * bool(tally["undecided"])
            parts.append(f"{tally['robust']:,} on {each.title}{undecided}")
        sentence = (
            f"Of the {counted(len(result.cells), 'prior')} tried, those that agree with "
            f"{text.prior_text(result.reference.prior)} number {text.listed(parts)}."
        )
        return [sentence, *warnings([result.reference])]

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        sampled = sum(cell.is_sampled for cell in result.cells)
        edge = ", which are Dirichlet at sigma = 0" * (result.family != "finite")
        how = (
            f"The mean number of clusters under A is {figure(result.reference.clusters)}. The grid "
            f"is of {result.family} priors{edge}. {sampled:,} of them "
            f"{'was' if sampled == 1 else 'were'} sampled, and the rest reweighted. {_KEY}"
        )
        sections = [Section("The sweep", [" ".join(kernel_sentences([result.reference])), how])]
        columns = [f"{result.axis} \\ {result.second_axis}", *map(text.parameter, result.sigma)]
        for name, each in result.cells[0].conclusions.items():
            cells = np.vectorize(_cell)(result.changes(name), result.verdicts(name)).tolist()
            rows = [[text.parameter(a), *row] for a, row in zip(result.alpha, cells, strict=True)]
            caption = f"The change in {each.title}."
            picture = Picture(partial(mixture_sweep, result, conclusion=name), caption, 3.6)
            sections.append(Section(f"Change in {each.title}", [Table(columns, rows)], [picture]))
        return sections

    def record(self, context: Context) -> Record:
        result = self.result
        return {
            "threshold": result.threshold,
            "posteriors": [posterior_record(result.reference)],
            "grid": {"family": result.family, "alpha": result.alpha, "sigma": result.sigma},
            "sweep": self.rows(),
        }


class MixtureCurveView(View[MixtureCurve]):
    """How each conclusion's change moves as observations are added."""

    @property
    def choice(self) -> Choice:
        return Choice(tuple(each.prior for each in self.result.comparisons[0].posteriors), "given")

    @property
    def variants(self) -> Sequence[str]:
        return variants(self.result.comparisons[0])

    def answer(self, context: Context) -> list[str]:
        result, paragraphs = self.result, []
        for at in _from_first(result):
            pairs = result.along(at)
            parts = [
                f"{each.title} is {_course([p.conclusions[name].verdict for p in pairs], result.n)}"
                for name, each in pairs[0].conclusions.items()
            ]
            paragraphs.append(f"Between {pair_label(pairs[0], 'and')}, {'; '.join(parts)}.")
        for n, comparison in zip(result.n, result.comparisons, strict=True):
            paragraphs += [
                f"At n = {n:,}, {text.lowered(each)}" for each in warnings(comparison.posteriors)
            ]
        return paragraphs

    def sections(self, context: Context) -> list[Section]:
        result, shown = self.result, _from_first(self.result)
        note = f"The observations are added in one order, so another would differ. {_KEY}"
        whole = result.comparisons[-1]
        kernels = kernel_sentences(whole.posteriors, whole.panel_factors, whole.columns)
        sections = [Section("Along n", [" ".join(kernels), note])]
        for at, last in enumerate(whole.pairs):
            rows = [
                [
                    f"{comparison.n:,}",
                    *(figure(comparison.posteriors[place].clusters) for place in pair.places),
                    *(_cell(each.change, each.verdict) for each in pair.conclusions.values()),
                ]
                for comparison, pair in zip(result.comparisons, result.along(at), strict=True)
            ]
            means = [f"mean under {text.letter(place)}" for place in last.places]
            table = Table(
                ["n", *means, *(each.heading for each in last.conclusions.values())], rows
            )
            block: Block = table if at in shown else Detail(table)
            draw, caption = partial(mixture_curve, result, pair=at), "Each change against n."
            picture = Picture(draw, caption, is_detail=at not in shown)
            sections.append(Section(pair_label(last), [block], [picture]))
        return sections

    def record(self, context: Context) -> Record:
        curve = [
            {
                "n": each.n,
                "clusters": [posterior.clusters for posterior in each.posteriors],
                "pairs": list(map(pair_record, each.pairs)),
            }
            for each in self.result.comparisons
        ]
        last = self.result.comparisons[-1]
        posteriors = list(map(posterior_record, last.posteriors))
        return {"threshold": last.threshold, "posteriors": posteriors, "curve": curve}


def _from_first(result: MixtureCurve) -> list[int]:
    return [at for at, pair in enumerate(result.comparisons[0].pairs) if pair.places[0] == 0]


def _cell(change: float, verdict: str) -> str:
    percent = "" if math.isnan(change) else "<1" if change < 0.01 else f"{100 * change:.0f}"
    return percent + _MARKS[verdict]


def _course(verdicts: Sequence[str], n: Sequence[int] | np.ndarray) -> str:
    """'robust from n = 40 to 82': the last verdict, and how far back it holds."""
    start = len(verdicts) - 1
    while start and verdicts[start - 1] == verdicts[-1]:
        start -= 1
    if start == len(verdicts) - 1:
        return f"{verdicts[-1]} at n = {n[-1]:,}"
    return f"{verdicts[-1]} from n = {n[start]:,} to {n[-1]:,}"


def mixture_sweep(
    result: MixtureSweep, ax: Axes | None = None, *, conclusion: str = "clusters"
) -> Axes:
    """A heat map of the change in one conclusion, outlined where that conclusion holds."""
    ax, verdicts = canvas.axes_or_new(ax, 3.6), result.verdicts(conclusion)
    top = max(100 * np.nan_to_num(result.changes(conclusion)).max(), 200 * result.threshold)
    shades = 100 * result.changes(conclusion).T
    image = ax.imshow(shades, "YlOrBr", vmin=0, vmax=top, aspect="auto", origin="lower")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="change, %")
    bar.ax.tick_params(labelsize="small")
    if (robust := verdicts == "robust").any():
        ax.plot(*canvas.outline(robust), color="black", linewidth=2, clip_on=False, label="robust")
    if (undecided := verdicts == "undecided").any():
        ax.plot(*np.nonzero(undecided), "k", linestyle="", marker="$?$", label="undecided")
    ax.set_xticks(*canvas.grid_ticks(result.alpha))
    ax.set_yticks(*canvas.grid_ticks(result.sigma))
    ax.set(xlabel=f"{result.axis} of {result.family}", ylabel=result.second_axis)
    title = result.cells[0].conclusions[conclusion].title
    note = f"The change in {title}, from {text.prior_text(result.reference.prior)}."
    return canvas.finish(ax, None, note, legend_above=True)


def mixture_curve(result: MixtureCurve, ax: Axes | None = None, *, pair: int = 0) -> Axes:
    """One pair's change in each conclusion against n, shaded to two standard errors."""
    ax, pairs, thresholds = canvas.axes_or_new(ax), result.along(pair), defaultdict(list)
    for index, name in enumerate(pairs[0].conclusions):
        found = [each.conclusions[name] for each in pairs]
        thresholds[found[0].threshold].append(found[0].heading)
        change, error = 100 * np.array([[each.change, each.change_error] for each in found]).T
        style = canvas.line_style(index, 1 + index, 1)
        del style["markevery"]
        ax.plot(result.n, change, label=found[0].heading, **style)
        low, high = change - 2 * error, change + 2 * error
        ax.fill_between(result.n, low, high, color=style["color"], alpha=0.2, linewidth=0)
    for threshold, headings in thresholds.items():
        whose = f" for {text.listed(headings)}" * (threshold != result.comparisons[0].threshold)
        label = f"threshold {digits.percent(threshold)}{whose}"
        ax.axhline(100 * threshold, color=canvas.GREY, linestyle=":", linewidth=1.2, label=label)
    ax.set(xscale="log", xlabel="observations", ylabel="change, %", ylim=(0, None))
    canvas.plain_ticks(ax.xaxis)
    labels = model_labels(result.comparisons[0])
    return canvas.finish(ax, None, " vs ".join(labels[at] for at in pairs[0].places))
