"""The view of which sample is more diverse."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.data.censoring import censoring
from priormerge.data.observations import Data
from priormerge.data.survey import Survey
from priormerge.errors import InputError
from priormerge.files.words import counted
from priormerge.report import canvas, text
from priormerge.report import samples as by_sample
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.view import Context, Record, View
from priormerge.species.diversity import Diversity, DiversityPair, Reach, SampleDiversity
from priormerge.species.estimates import Ranged
from priormerge.species.rarefaction import ORDERS
from priormerge.species.views import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = ("richness", "Shannon diversity", "Simpson diversity")
_HILL = (
    "Richness and the Shannon and Simpson diversities are the Hill numbers of orders 0, 1 and 2: "
    "the effective numbers of all, of common and of dominant labels."
)
_IN_POPULATIONS: dict[Reach, str] = {
    "holds": "holds under every prior that fits",
    "reverses": "reverses under every prior that fits",
    "rests on the prior": "rests on the prior",
    "unclear": "is within sampling error",
}
# With more samples than these, the pairs leave the screen, then the details, then the JSON.
_FEW, _SEVERAL, _MANY = 4, 10, 100


class DiversityView(View[Diversity]):
    """Each sample's Hill numbers. Pairs are listed if they are few, and otherwise counted."""

    title = "Which is more diverse?"

    def answer(self, context: Context) -> list[str]:
        result, count = self.result, len(self.result.samples)
        if count == 1:
            (only,) = result.samples.values()
            parts = [f"{_TITLES[q]} is {_figure(only.hill[q])}" for q in ORDERS]
            found = [f"{_footing(result)}, {text.listed(parts)}."]
        else:
            found = _of_pair(result) if count == 2 else _of_many(result)
        return [" ".join(found), " ".join(_assumptions(result))]

    def sections(self, context: Context) -> list[Section]:
        result, count = self.result, len(self.result.samples)
        ranked = _ranked(result)
        sizes = [
            "units" if _kind(result) == "unit" else "n",
            "size" if result.coverage else "coverage",
        ]
        rows = [[each.name, *_sizes(result, each), *map(_figure, each.hill)] for each in ranked]
        ends = [*range(5), *range(count - 5, count)]
        interval = f"{digits.percent(result.level)} interval"
        blocks: list[Block] = [
            Table(["sample", *sizes, "richness", "Shannon", "Simpson"], rows, ["sample"], ends),
            f"{_HILL} In brackets are {interval}s."
            + " The size is that at which the sample has the coverage." * bool(result.coverage),
            *by_sample.notes(result.problems.items()),
        ]
        pictures = [
            Picture(
                partial(diversity, result, order=order),
                f"{text.capitalised(title)} against the size of the sample, with a {interval}.",
                curves.height(count),
                is_detail=order > 0,
                is_lead=order == 0,
            )
            for order, title in enumerate(_TITLES)
        ]
        if count > _FEW:
            caption = f"The samples by Shannon diversity, with {interval}s."
            pictures.append(
                Picture(partial(diversity_ranking, result), caption, canvas.height_for_rows(count))
            )
        pairs: list[Block] = []
        if 1 < count <= _SEVERAL:
            table = _pair_table(result)
            pairs = [table if count <= _FEW else Detail(table)]
        return [Section("Each sample", blocks, pictures), Section("Each pair", pairs)]

    def record(self, context: Context) -> Record:
        result = self.result
        fields = ("size", "coverage", "set_by", "counted_from", "level")
        return {
            "diversity": {field: getattr(result, field) for field in fields},
            "samples": result.rows(),
            "pairs": result.pairs.rows() if len(result.samples) <= _MANY else None,
        }

    def method(self, context: Context) -> list[str]:
        return [
            "We compared Hill numbers by rarefaction (Chao et al., 2014), with "
            f"{digits.percent(self.result.level)} intervals from the jackknife over "
            f"{_kind(self.result)}s."
        ]

    def for_paper(self, context: Context) -> list[str]:
        return self.answer(context)


def _kind(result: Diversity) -> str:
    return "unit" if isinstance(_ranked(result)[0].data, Survey) else "observation"


def _ranked(result: Diversity, order: int = 1) -> list[SampleDiversity]:
    return sorted(result.samples.values(), key=lambda each: -each.hill[order].value)


def _figure(figure: Ranged) -> str:
    low, high = figure.low, figure.high
    if math.isinf(high - low):
        return f"{digits.amount(figure.value)} (unbounded)"
    # All three are cut at one place, fine enough to show the width and that an end is not 0.
    finest = min(2 * (high - low), 10 * max(low, -high) if low * high > 0 else math.inf)
    places = int(np.clip(1 - np.floor(np.log10(max(finest, 1e-3))), 0, 2))
    low, high = math.floor(low * 10**places) / 10**places, math.ceil(high * 10**places) / 10**places
    return "{:z,.{p}f} ({:z,.{p}f} to {:z,.{p}f})".format(figure.value, low, high, p=places)


def _sizes(result: Diversity, sample: SampleDiversity) -> list[str]:
    coverage = digits.MISSING if math.isnan(sample.coverage) else digits.share(sample.coverage)
    return [f"{sample.whole:,}", digits.amount(sample.size) if result.coverage else coverage]


def _footing(result: Diversity) -> str:
    if result.coverage:
        return f"At a coverage of {digits.share(result.coverage)}"
    return f"Among {counted(result.size or 0, _kind(result))}"


def _of_pair(result: Diversity) -> list[str]:
    (pair,) = result.pairs
    first, second = pair.first.name, pair.second.name
    titles = {
        verdict: text.listed([_TITLES[q] for q in ORDERS if pair.verdicts[q] == verdict])
        for verdict in ("higher", "lower", "unclear")
    }
    parts = [f"{word} in {titles[word]}" for word in ("higher", "lower") if titles[word]]
    if not parts:
        return [
            f"{_footing(result)}, the data show no clear difference between {first} and {second}."
        ]
    sentences = [f"{_footing(result)}, {first} is {', and '.join(parts)} than {second}."]
    if titles["unclear"]:
        sentences.append(f"The difference in {titles['unclear']} is unclear.")
    reaches = [
        f"the order in {text.listed(whose)} {words}"
        for reach, words in _IN_POPULATIONS.items()
        if (whose := [_TITLES[q] for q in ORDERS if pair.populations[q] == reach])
    ]
    return [*sentences, f"For the whole populations, unseen labels included, {'; '.join(reaches)}."]


def _of_many(result: Diversity) -> list[str]:
    count, ranked = len(result.samples), _ranked(result)
    top, bottom = (f"{_figure(each.hill[1])} in {each.name}" for each in (ranked[0], ranked[-1]))
    sentences = [f"{_footing(result)}, Shannon diversity runs from {top} down to {bottom}."]
    if not (clear := result.exceeded.sum(axis=0)).any():
        return [*sentences, "No pair differs clearly, at any order."]
    parts = [f"{f'{clear[q]:,}' if clear[q] else 'none'} in {_TITLES[q]}" for q in ORDERS]
    sentences.append(
        f"Of the {count * (count - 1) // 2:,} pairs, those that differ clearly are "
        f"{text.listed(parts)}. Up to about {digits.percent(1 - result.level)} would by chance."
    )
    if count > _MANY:
        return sentences
    sentences.append("For the whole populations, an order in richness always rests on the prior.")
    for order in ORDERS[1:]:
        tally = Counter(pair.populations[order] for pair in result.pairs)
        parts = [f"{words} for {tally[x]:,}" for x, words in _IN_POPULATIONS.items() if tally[x]]
        sentences += [f"That in {_TITLES[order]} {text.listed(parts)}."] * bool(parts)
    return sentences


def _assumptions(result: Diversity) -> list[str]:
    every = result.samples.values()
    surveys = [each.data for each in every if isinstance(each.data, Survey)]
    sentences = [
        "Units are taken as independent, and a label weighs as the number of units that hold it."
        if surveys
        else "Individuals are taken as independent: if they are clumped, intervals are too narrow."
    ]
    if any(each.table is None for each in surveys):
        sentences.append(
            "Frequencies do not show how units differ, so the intervals allow for what is usual in "
            "real surveys. Give each unit's own labels to measure it."
        )
    if result.counted_from > 1:
        sentences.append(
            "The rarest labels look removed, so the coverage is unknown. Labels seen fewer than "
            f"{result.counted_from:,} times were left out of every subsample alike."
        )
    elif result.set_by and result.size and len(every) > 1:
        sentences.append("No coverage is common to all the samples, so their size was made equal.")
    if result.set_by and len(every) > 1:
        what = "size" if result.size else "coverage"
        sentences.append(f"The {what} is the most that {result.set_by} allows.")
    lumped = [x.name for x in every if isinstance(x.data, Data) and censoring(x.data).lumped_from]
    sentences += by_sample.where(
        lumped, "the last bin looks lumped, so the figures may be too high."
    )
    beyond = [each.name for each in every if each.size > each.whole]
    return sentences + by_sample.where(beyond, "the figures are extrapolated from the rare counts.")


def _pair_table(result: Diversity) -> Table:
    def row(pair: DiversityPair, order: int) -> list[str]:
        names = f"{pair.first.name} vs {pair.second.name}" * (order == 0)
        found = (
            _figure(pair.differences[order]),
            pair.verdicts[order],
            pair.populations[order] or "",
        )
        return [names, _TITLES[order].split()[0], *found]

    columns = ["pair", "in", "difference", "first is", "whole populations"]
    rows = [row(pair, order) for pair in result.pairs for order in ORDERS]
    return Table(columns, rows, ["pair", "in", *columns[3:]], range(len(rows)))


def _checked_order(order: int) -> int:
    if order not in ORDERS:
        raise InputError(f"The order must be 0, 1 or 2, not {order!r}.")
    return order


def diversity(result: Diversity, ax: Axes | None = None, order: int = 0) -> Axes:
    """Each sample's Hill number of this order against its size, with a band."""
    order, every = _checked_order(order), result.samples
    lines: Mapping[str, curves.Line] = {name: _line(each, order) for name, each in every.items()}
    ax = curves.draw(lines, ax, f"{_kind(result)}s", _TITLES[order])
    sizes, values = zip(*((x.size, x.hill[order].value) for x in every.values()), strict=True)
    ax.plot(sizes, values, "k|", markersize=9, label="as compared")
    bands = f"Bands are {digits.percent(result.level)} intervals for the population, at each size."
    return canvas.finish(ax, None, f"{curves.KEY} {bands}")


def _line(sample: SampleDiversity, order: int) -> curves.Line:
    points = sample.curve.up_to(max(sample.size, 2 * sample.whole))
    values = np.array([each.hill[order] for each in points]).T
    return curves.Line(sample.whole, np.array([each.size for each in points]), *values)


def diversity_ranking(result: Diversity, ax: Axes | None = None, order: int = 1) -> Axes:
    """The samples from the most diverse down, each with its interval."""
    ranked = _ranked(result, _checked_order(order))
    ax = canvas.rows_axes(ax, [each.name for each in ranked])
    value, low, high = np.array([each.hill[order] for each in ranked]).T
    ax.hlines(range(len(ranked)), low, high, canvas.colour(0))
    ax.plot(value, range(len(ranked)), "o", color=canvas.colour(0), markersize=3.5)
    ax.set_xlabel(_TITLES[order])
    return canvas.finish(ax, None, f"{_footing(result)}.")
