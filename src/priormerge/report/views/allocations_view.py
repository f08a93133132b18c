"""The view of distances given each partition that a sampler drew."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.analysis.allocations import AllocationComparison, PairOverDraws
from priormerge.analysis.settings import Judgement
from priormerge.analysis.tables import DISTANCE_COLUMNS
from priormerge.files.result import counted
from priormerge.report import canvas, text, verdicts
from priormerge.report.document import Block, Detail, Finding, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARTITION_OBSERVED = (
    "Each draw's partition is treated as observed. This is not the distance between two mixture "
    "posteriors, since another prior would also have given other partitions."
)
FOR_MIXTURE_POSTERIORS = (
    "For that distance, fit both models and apply priormerge.wasserstein_bl to their weights and "
    "atoms."
)


class AllocationsView(View[AllocationComparison]):
    """The distance given each draw's partition, summarised over the draws."""

    def answer(self, context: Context) -> list[str]:
        sentences = [
            f"For {context.names.both(pair.priors)}, {text.lowered(_findings(pair)[0])}"
            for pair in self.result.pairs
        ]
        return [" ".join(sentences), f"{PARTITION_OBSERVED} {FOR_MIXTURE_POSTERIORS}"]

    def sections(self, context: Context) -> list[Section]:
        result, names, clusters = self.result, context.names, self.result.clusters
        rows = [
            [
                names.pair(pair.priors),
                *verdicts.cells(_judgement(pair)),
                digits.interval(pair.interval("lower")[0], pair.interval("upper")[1]),
            ]
            for pair in result.pairs
        ]
        spread = f"{digits.percent(result.pairs[0].level)} of draws"
        columns = ["pair", "mean lower", "mean upper", "verdict", spread]
        found = [
            Finding(names.pair(pair.priors), _findings(pair), pair.verdict) for pair in result.pairs
        ]
        blocks: list[Block] = [
            f"The draws have {clusters.min():,} to {clusters.max():,} clusters, and "
            f"{digits.amount(clusters.mean())} on average.",
            Table(columns, rows, words=["pair", "verdict"]),
            verdicts.how_to_read(result.tolerance),
            Detail(*found),
        ]
        picture = Picture(
            partial(allocations, result),
            "The bounds, averaged over the draws that have each number of clusters.",
            canvas.height_for_lines(len(rows)),
        )
        return [Section("Distances given each draw's partition", blocks, [picture])]

    def record(self, context: Context) -> Record:
        result = self.result
        return {
            "k": result.clusters.mean(),
            "draws": len(result.clusters),
            "note": f"{PARTITION_OBSERVED} {FOR_MIXTURE_POSTERIORS}",
            "pairs": [_record(pair, result.n) for pair in result.pairs],
        }

    def method(self, context: Context) -> list[str]:
        return [verdicts.method(self.result.tolerance)]

    def for_paper(self, context: Context) -> list[str]:
        result, what = self.result, "the mean distance over the draws"
        return [
            f"We used {counted(len(result.clusters), 'draw')} of the partition of n = {result.n:,} "
            f"observations, with {digits.amount(result.clusters.mean())} clusters on average.",
            PARTITION_OBSERVED,
            *(
                verdicts.for_paper(_judgement(pair), context.names.both(pair.priors), what)
                for pair in result.pairs
            ),
        ]


def _judgement(pair: PairOverDraws) -> Judgement:
    return Judgement(pair.mean("lower"), pair.mean("upper"), pair.tolerance)


def _findings(pair: PairOverDraws) -> list[str]:
    shares = [f"{word} in {digits.percent(share)}" for word, share in pair.shares.items() if share]
    return [
        verdicts.sentence(_judgement(pair), "Averaged over the draws, the distance"),
        f"The verdict is {text.listed(shares)} of the draws.",
    ]


def _record(pair: PairOverDraws, n: int) -> Record:
    means = {field: pair.mean(field) for field in DISTANCE_COLUMNS}
    return {
        "priors": pair.priors,
        **means,
        "verdict": pair.verdict,
        "findings": _findings(pair),
        "shares": pair.shares,
        "level": pair.level,
        "lower_interval": pair.interval("lower"),
        "upper_interval": pair.interval("upper"),
        "curve": {"n": [n]} | {field: [mean] for field, mean in means.items()},
    }


def allocations(result: AllocationComparison, ax: Axes | None = None) -> Axes:
    """The bracket against the number of clusters, averaged over the draws that have that many."""
    ax, names = canvas.axes_or_new(ax), Names(result.choice.priors)
    clusters, group, draws = np.unique(result.clusters, return_inverse=True, return_counts=True)
    for index, pair in enumerate(result.pairs):
        lower, upper = (np.bincount(group, pair.draws[end]) / draws for end in ("lower", "upper"))
        style = canvas.line_style(index, len(result.pairs), len(clusters))
        ax.fill_between(clusters, lower, upper, color=style["color"], alpha=0.2, linewidth=0)
        label = canvas.literal(names.legend(pair.priors))
        ax.plot(clusters, upper, label=label, **style)
    canvas.mark_tolerance(ax, result.tolerance)
    ax.set(xlabel="clusters in the draw", ylabel=canvas.DISTANCE_LABEL, ylim=(0, None))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return canvas.finish(ax, names, canvas.SHADING, PARTITION_OBSERVED)
