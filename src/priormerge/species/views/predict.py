"""The views of what each prior predicts: for one data set, and for each of many samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.files.words import counted
from priormerge.questions.samples import BySample
from priormerge.report import canvas, sensitivity, text
from priormerge.report import samples as by_sample
from priormerge.report.document import Block, Detail, Picture, Section, as_detail
from priormerge.report.text import Names
from priormerge.report.view import Context, Parts, Record, SampleView
from priormerge.species.conclusions import QUANTITIES
from priormerge.species.extrapolate import Extrapolation
from priormerge.species.predict import MOST_SAMPLES_JUDGED
from priormerge.species.prediction import Implications, PairConclusions, Prediction
from priormerge.species.views import accumulation
from priormerge.species.views import conclusions as species
from priormerge.species.views import extrapolate as extrapolate_view
from priormerge.species.views.check import finding
from priormerge.species.views.extrapolate import ExtrapolationView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 1500
_HILL = "The Hill numbers of orders 1 and 2: effective numbers of equally common labels."


class PredictionsView(SampleView[Implications]):
    """Each prior's figures. The answer of the rare counts comes first."""

    title = "What is unseen, and does the prior matter?"

    def answer(self, context: Context) -> list[str]:
        result, names = self.result, context.names
        parts = [
            f"{species.mean(each.ahead[0])} under {names.spoken(each.prior)}"
            for each in result.predictions
        ]
        expected = [
            f"In {counted(result.more, 'more observation')}, the expected number of new labels "
            f"is {text.listed(parts)}."
        ]
        expected += [_in_all(each, result.level, names) for each in species.richness(result)]
        opening = [] if result.censoring.lacks_rare else expected
        rare = [] if (view := self._rare(context)) is None else view.answer(context)
        return [*rare, " ".join([*opening, *species.answer(result, names)])]

    def sections(self, context: Context) -> list[Section]:
        result, names = self.result, context.names
        interval = f"{digits.percent(result.level)} interval"
        blocks: list[Block] = [
            species.table(result, names, species.main_columns()),
            f"{species.legend(result)} Simpson's index is the chance that two observations agree.",
        ]
        if result.sizes[1:] and not result.censoring.lacks_rare:
            columns = {
                f"in {more:,}": ("new_values", place) for place, more in enumerate(result.sizes)
            }
            blocks += [
                species.table(result, names, columns),
                "New labels, by further observations.",
            ]
        if any(each.entropy.value >= 0 for each in result.predictions):
            blocks += [species.table(result, names, species.hill_columns()), _HILL]
        blocks.append(Detail(" ".join(species.method(result))))
        blocks.append(
            Detail(*(finding(p.check, names.of(p.prior)) for p in result.predictions if p.check))
        )
        pictures = [accumulation.picture(result)] if result.extrapolation else []
        if not result.censoring.lacks_rare:
            caption = f"The expected number of new labels, with its {interval}."
            height = canvas.height_for_rows(len(result.predictions) + 1)
            is_detail = result.extrapolation is not None
            pictures.append(Picture(partial(new_values, result), caption, height, is_detail))
        if all(each.is_on_line for each in result.predictions):
            caption = "The chance that the next observation is at most x."
            pictures.append(Picture(partial(predictive, result), caption))
        verdicts = sensitivity.blocks({names.pair(pair.priors): pair for pair in result.pairs})
        rare = [] if (view := self._rare(context)) is None else view.sections(context)
        # With one size, the answer has said all that is in their table.
        rare = [
            Section(each.title, each.blocks if result.sizes[1:] else [as_detail(each.blocks)])
            for each in rare
        ]
        return [
            *rare,
            Section("What each prior predicts", blocks, pictures),
            Section("Conclusions", [as_detail(verdicts)] * bool(verdicts)),
        ]

    def record(self, context: Context) -> Record:
        rare = {} if (view := self._rare(context)) is None else view.record(context)
        pairs = [{"priors": pair.priors} | sensitivity.record(pair) for pair in self.result.pairs]
        return rare | species.record(self.result) | {"pairs": pairs}

    def method(self, context: Context) -> list[str]:
        rare = [] if (view := self._rare(context)) is None else view.method(context)
        return [*rare, *species.method(self.result), *sensitivity.method(self.result.pairs)]

    def for_paper(self, context: Context) -> list[str]:
        result, names = self.result, context.names
        sentences = [] if (view := self._rare(context)) is None else view.for_paper(context)
        if context.holds("Comparison"):  # which has said the rest
            return sentences
        sentences += species.for_paper(result, names)
        for pair in result.pairs:
            sentences += sensitivity.sentences(pair, names.both(pair.priors))
        return sentences

    def _rare(self, context: Context) -> ExtrapolationView | None:
        rare = self.result.extrapolation
        return None if rare is None or context.holds("Extrapolation") else ExtrapolationView(rare)

    @classmethod
    def summary(cls, samples: BySample[Implications], context: Context) -> list[str]:
        found, rare = samples.found, _rare_of(samples)
        total, sentences = counted(len(found), "sample"), extrapolate_view.summary(rare)
        sentences += _differences(list(found.values()))
        rejected = Counter(
            place
            for each in found.values()
            for place, p in enumerate(each.predictions)
            if p.is_rejected
        )
        if parts := [f"{text.letter(place)} in {rejected[place]:,}" for place in sorted(rejected)]:
            sentences.append(f"The data reject {text.listed(parts)} of {total}.")
        cautions = extrapolate_view.cautions(rare)
        cautions += [species.LEFT_OUT] * any(each.censoring.lacks_rare for each in found.values())
        pooled = samples.pooled.result if samples.pooled else None
        together = extrapolate_view.of_pooled(pooled.extrapolation if pooled else None)
        if pooled and species.is_pooled(pooled) and not pooled.censoring.lacks_rare:
            together += species.cautions(pooled)
        return [" ".join(sentences), " ".join(together), " ".join(cautions)]

    def cells(self, context: Context) -> dict[str, str]:
        rare = {} if (view := self._rare(context)) is None else extrapolate_view.cells(view.result)
        figures = enumerate(map(_starred, self.result.predictions))
        return rare | {text.letter(place): figure for place, figure in figures}

    @classmethod
    def under_table(cls, samples: BySample[Implications], context: Context) -> Parts:
        more = by_sample.further({each.result.more for each in samples.everything if each.result})
        rare, opening = _rare_of(samples), f"New labels are for {more}."
        if fullest := samples.fullest.extrapolation:
            opening = extrapolate_view.legend(rare, fullest)
        note = (
            f"{opening} Under each letter are the new labels that the prior expects; "
            "* marks one that the sample rejects. The CSV and the JSON have every figure."
        )
        return [note, extrapolate_view.remarks(rare)], accumulation.picture_of_samples(
            rare, samples
        )


def _rare_of(samples: BySample[Implications]) -> dict[str, Extrapolation]:
    return {name: each.extrapolation for name, each in samples.found.items() if each.extrapolation}


def _in_all(prediction: Prediction, level: float, names: Names) -> str:
    """The richness under a finite prior."""
    figure = prediction.richness
    opening = f"If the labels are finitely many, as {names.spoken(prediction.prior)} assumes,"
    ends, share = digits.interval(figure.low, figure.high), digits.percent(level)
    if figure.high == np.inf:
        return f"{opening} there are {ends} in all ({share} interval): the data set no upper end."
    return f"{opening} there are about {species.mean(figure)} in all ({share} interval: {ends})."


def _starred(prediction: Prediction) -> str:
    figure = species.mean(prediction.ahead[0])
    return figure + "*" * (prediction.is_rejected and figure != digits.MISSING)


def _differences(found: list[Implications]) -> list[str]:
    """In how many samples the prior matters. Of many, only the means are compared."""
    compared = [each for each in found if each.pairs and not each.censoring.lacks_rare]
    if not compared:
        return []
    by_means = len(found) > MOST_SAMPLES_JUDGED or not compared[0].draws
    tally: Counter[str] = Counter()
    for each in compared:
        tally.update({key for pair in each.pairs for key in _differing(pair, by_means)})
    parts = [f"{each.title} in {tally[each.key]:,}" for each in QUANTITIES if tally[each.key]]
    threshold = digits.percent(compared[0].pairs[0].conclusions["entropy"].threshold)
    if not parts:
        whose = "The means of these priors" if by_means else "These priors"
        among = counted(len(compared), "sample")
        return [f"{whose} differ clearly on no conclusion in {among} compared."]
    where = f"for {text.listed(parts)} of {counted(len(found), 'sample')}"
    if not by_means:
        return [f"Which of these priors you use matters {where}."]
    return [
        f"The means of these priors differ by over {threshold} {where}.",
        "The verdicts, in the JSON, also weigh how wide the posteriors are.",
    ]


def _differing(pair: PairConclusions, by_means: bool) -> Collection[str]:
    if by_means:
        return pair.means_differ
    return [key for key, each in pair.conclusions.items() if each.verdict == "sensitive"]


def new_values(result: Implications, ax: Axes | None = None) -> Axes:
    """The new labels that each posterior expects in the further observations, with an interval."""
    names, rare = Names(result.choice.priors), result.extrapolation
    rows = [
        (names.label(each.prior) + "*" * each.is_rejected, each.ahead[0], canvas.colour(place))
        for place, each in enumerate(result.predictions)
    ]
    if rare and rare.is_estimable:
        rows.insert(0, ("rare counts", rare.ahead[0], "k"))
    ax = canvas.rows_axes(ax, [label for label, _, _ in rows])
    for row, (_, figure, colour) in enumerate(rows):
        ax.hlines(row, figure.low, figure.high, colour, linewidth=2)
        ax.plot(figure.value, row, "o", color=colour)
    more = counted(result.more, "more observation")
    note = f"Means and {digits.percent(result.level)} intervals, for {more}."
    rejected = "* Rejected by the data." * any(each.is_rejected for each in result.predictions)
    ax.set_xlabel("new labels")
    ax.locator_params(axis="x", nbins=4)
    return canvas.finish(ax, names, note, rejected)


def predictive(result: Implications, ax: Axes | None = None) -> Axes:
    """Each posterior's predictive distribution function, for priors with a base on the line."""
    if not all(each.is_on_line for each in result.predictions):
        raise InputError("Only priors with a base on the line have distribution functions to draw.")
    ax, names, x = canvas.axes_or_new(ax), Names(result.choice.priors), _abscissae(result)
    for index, each in enumerate(result.predictions):
        style = canvas.line_style(index, len(result.predictions), len(x))
        ax.plot(x, each.cdf(x), label=canvas.literal(names.label(each.prior)), **style)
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
