"""What each prior concludes of species, as sentences, tables and JSON, for several views."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from priormerge import digits
from priormerge.files.words import counted
from priormerge.report import sensitivity, text
from priormerge.report.document import Block, Table
from priormerge.report.text import Names
from priormerge.report.view import Record
from priormerge.species.conclusions import QUANTITIES
from priormerge.species.estimates import Ranged
from priormerge.species.prediction import Implications, PairConclusions, Prediction
from priormerge.species.range import Ends, PriorRange
from priormerge.species.views import check as check_view
from priormerge.species.views import range as range_view

#: For each heading, the key of a figure and the place of its size.
Columns = Mapping[str, tuple[str, int]]

LEFT_OUT = (
    "The priors would take the missing rare labels for absent. So their unseen shares and new "
    "labels are left out, their diversities are lower bounds, and none of these is compared."
)
_SCALED = (
    "The priors would take these counts as they stand. So their unseen shares and new labels are "
    "left out, their diversities have no interval, and none of these is compared."
)
_TAKEN_AS_EXACT = (
    "The priors take the lumped counts as exact. If those hide observations, the priors' figures, "
    "diversity above all, can be further off than their intervals allow."
)
_CLUMPED = (
    "The priors take the pooled individuals as independent, which can mislead them on new labels. "
    "Their intervals were widened for the differences between the samples."
)
_ANY = "any that fits"
_ATOMS = (
    "Where the base has atoms, unseen and new mean a fresh draw from it, which may equal a value "
    "already seen, and entropy and Simpson's index are left out."
)


def main_columns() -> Columns:
    """Every conclusion, at the first size."""
    return {each.heading: (each.key, 0) for each in QUANTITIES}


def hill_columns() -> Columns:
    """The diversities as effective numbers of labels."""
    return {each.hill.heading: (each.hill.key, 0) for each in QUANTITIES if each.hill}


def answer(result: Implications, names: Names) -> list[str]:
    """What the figures leave out, which depend on the prior, and which priors the data reject."""
    sentences = cautions(result) + sensitivity.answer(result.pairs) + rejections(result, names)
    rejected = [each.prior for each in result.predictions if each.is_rejected]
    others = [pair for pair in result.pairs if not any(p in rejected for p in pair.priors)]
    if _verdicts(others) == {"robust"}:
        agreeing = Names.among(pair.priors for pair in others).priors
        whom = text.listed(list(map(names.of, agreeing)))
        sentences.append(f"That {whom} agree says nothing of other priors.")
    return sentences


def _verdicts(pairs: Iterable[PairConclusions]) -> set[str]:
    return {c.verdict for pair in pairs for c in pair.conclusions.values() if not c.is_left_out}


def rejections(result: Implications, names: Names) -> list[str]:
    """That the data reject some of the priors."""
    rejected = [names.spoken(each.prior) for each in result.predictions if each.is_rejected]
    if not rejected:
        return []
    whom = text.listed(rejected)
    if len(rejected) == len(result.predictions) > 1:
        whom = "both priors" if len(rejected) == 2 else "all of these priors"
    if result.censoring.notes:
        return [f"The data reject {whom}, as counts that were altered may do to any prior."]
    their = "their" if rejected[1:] else "its"
    return [f"The data reject {whom}, so {their} figures for unseen labels may be far off."]


def cautions(result: Implications) -> list[str]:
    """Which of the priors' figures are left out, or rest on counts that look cut off."""
    cut = result.censoring
    has_atoms = any(math.isnan(each.entropy.value) for each in result.predictions)
    return (
        [_SCALED if cut.multiple_of > 1 else LEFT_OUT] * cut.lacks_rare
        + [_TAKEN_AS_EXACT] * (cut.lumped_from is not None)
        + [_ATOMS] * has_atoms
        + [_CLUMPED] * (is_pooled(result) and not cut.lacks_rare)
    )


def is_pooled(result: Implications) -> bool:
    """Whether the rare counts and the range take several samples as their units."""
    return bool(result.extrapolation and result.extrapolation.range.classes.survey)


def table(result: Implications, names: Names, columns: Columns, intervals: bool = True) -> Table:
    """Each prior's means with their intervals, then the range over every prior that fits."""
    known = _known(result, columns)
    rows = []
    for each in result.predictions:
        figures = [each.figures[key][place] for key, place in known.values()]
        sides = [_side(result, key) for key, _ in known.values()]
        rows.append([marked(each, names), *map(str.__add__, sides, map(mean, figures))])
        if intervals and not result.censoring.lacks_rare:
            ranges = (
                "" if low == math.inf else digits.interval(low, high) for _, low, high in figures
            )
            rows.append([f"  {digits.percent(result.level)}", *ranges])
    if limits := result.range:
        rows.append([_ANY, *(_range_cell(limits, *column) for column in known.values())])
    return Table(["prior", *known], rows, ["prior"], key_rows=range(len(rows)))


def _side(result: Implications, key: str) -> str:
    """Removed labels would have raised the diversity, and lowered the chance that two agree."""
    if not result.censoring.lacks_rare or result.censoring.multiple_of > 1:
        return ""
    return "≤" if key == "simpson" else "≥"


def _range_cell(limits: PriorRange, key: str, place: int) -> str:
    if key == "new_values":
        return range_view.new_labels(limits, place)
    if key == "richness":
        return f"{math.floor(limits.least_richness):,} or more"
    # A survey's shares are of presences, and do not belong under those of individuals.
    for each in () if limits.classes.survey else QUANTITIES:
        if isinstance(ends := getattr(limits, each.key, None), Ends):
            if key == each.key:
                return range_view.between(ends)
            if each.hill and key == each.hill.key:
                with np.errstate(over="ignore", divide="ignore"):
                    ends = Ends(*np.sort(each.hill.of(np.array([ends.low, ends.high]))))
                return range_view.between(ends)
    return digits.MISSING


def overview(result: Implications, names: Names) -> list[Block]:
    """Each prior's means and, under them, each pair's verdicts."""
    means = table(result, names, main_columns(), intervals=False)
    keys = [key for key, _ in _known(result, main_columns()).values()]
    rows = [
        [names.pair(pair.priors)]
        + [
            sensitivity.cell(pair.conclusions[key]) if key in pair.conclusions else ""
            for key in keys
        ]
        for pair in result.pairs
        if not result.censoring.lacks_rare
    ]
    threshold = digits.percent(result.pairs[0].conclusions["entropy"].threshold)
    note = " Ranges are of posterior means." * bool(result.range)
    note += f" Robust is within {threshold}, or too little to notice." * bool(rows)
    return [
        Table(means.columns, [*means.rows, *rows], means.columns),
        legend(result, is_brief=True) + note,
    ]


def _known(result: Implications, columns: Columns) -> Columns:
    return {
        title: (key, place)
        for title, (key, place) in columns.items()
        if any(math.isfinite(each.figures[key][place].value) for each in result.predictions)
    }


def legend(result: Implications, is_brief: bool = False) -> str:
    """What the main columns mean."""
    new = f"New labels are those in {counted(result.more, 'more observation')}. "
    limits = f" {range_view.legend(result.range)}" if result.range and not is_brief else ""
    total = " Richness counts all the labels, seen or not." * bool(richness(result))
    return new * (not result.censoring.lacks_rare) + "Entropy is in nats." + total + limits


def richness(result: Implications) -> list[Prediction]:
    """The predictions that put a number on the labels."""
    return [each for each in result.predictions if math.isfinite(each.richness.value)]


def marked(prediction: Prediction, names: Names) -> str:
    """The prior's letter, and whether the data reject it."""
    return names.of(prediction.prior) + " (rejected)" * prediction.is_rejected


def mean(figure: Ranged) -> str:
    """The mean, with more than three digits only as far as its interval is narrow."""
    value, low, high = figure
    if low == math.inf:
        return "infinite"
    narrowness = math.log10(value / (high - low)) if 0 < high - low < value < math.inf else 0
    if not 100 <= value < 1e15:
        return digits.nearest(value, digits.DIGITS + (narrowness > 1.3))
    return digits.amount(float(digits.nearest(value, min(max(round(narrowness) + 2, 4), 7))))


def for_paper(result: Implications, names: Names) -> list[str]:
    """Each prior's figures and its check."""
    sentences, more = [], counted(result.more, "more observation")
    for each in result.predictions:
        parts = [
            f"{quantity.title}{f' in {more}' * quantity.is_ahead} is {mean(figure)} "
            f"({digits.interval(figure.low, figure.high)})"
            for quantity in QUANTITIES
            if math.isfinite((figure := each.figures[quantity.key][0]).value)
        ]
        if parts and not result.censoring.lacks_rare:
            sentences.append(f"Under {names.of(each.prior)}, {text.listed(parts)}.")
        if each.check:
            sentences.append(check_view.finding(each.check, "it"))
    return sentences + cautions(result)


def method(result: Implications) -> list[str]:
    """How the figures were found."""
    fitted = ", which include the uncertainty of fitted parameters"
    fitted *= any(each.allows_for_fit for each in result.predictions)
    intervals = f"simulated {digits.percent(result.level)} intervals"
    checked = [check_view.METHOD] * any(each.check for each in result.predictions)
    return [f"We give posterior means with {intervals}{fitted}. Entropy is in nats.", *checked]


def record(result: Implications) -> Record:
    """The JSON keys for the figures and the checks."""
    checks = [check_view.record(each.check) for each in result.predictions if each.check]
    return {"level": result.level, "predictions": result.rows(), "checks": checks}
