"""What each prior concludes of species, as sentences, tables and JSON, for several views."""

import math
from collections.abc import Callable, Mapping

from priormerge import digits
from priormerge.analysis.extrapolation import Ranged
from priormerge.analysis.inference import Implications, Prediction
from priormerge.analysis.simulating import Outcomes
from priormerge.files.words import counted
from priormerge.report import sensitivity, text
from priormerge.report.document import Block, Table
from priormerge.report.text import Names
from priormerge.report.view import Record
from priormerge.report.views import check_view

Columns = Mapping[str, Callable[[Prediction], Ranged]]

MAIN: Columns = {
    "unseen share": lambda each: each.unseen_share,
    "new values": lambda each: each.ahead[0],
    "entropy": lambda each: each.entropy,
    "Simpson": lambda each: each.simpson,
}
HILL: Columns = {
    "exp(entropy)": lambda each: each.hill_shannon,
    "1/Simpson": lambda each: each.hill_simpson,
}
_LEFT_OUT = (
    "The priors would take the removed labels for absent, so their unseen shares and new values "
    "are left out, and their diversities are those of the labels that remain."
)


def answer(result: Implications, names: Names) -> list[str]:
    """Which conclusions depend on the prior, and which priors the data reject."""
    sentences = sensitivity.answer(result.pairs) + rejections(result, names)
    rejected = [each.prior for each in result.predictions if each.is_rejected]
    others = [pair for pair in result.pairs if not any(p in rejected for p in pair.priors)]
    verdicts = [
        {each.verdict for pair in pairs for each in pair.conclusions.values()}
        for pairs in (others, result.pairs)
    ]
    if verdicts[0] == {"robust"} != verdicts[1]:
        sentences.append("The others agree on all of these.")
    return sentences


def rejections(result: Implications, names: Names) -> list[str]:
    """That the data reject some of the priors."""
    rejected = [names.spoken(each.prior) for each in result.predictions if each.is_rejected]
    if not rejected:
        return []
    whom = text.listed(rejected)
    if len(rejected) == len(result.predictions) > 1:
        whom = "both priors" if len(rejected) == 2 else "all of these priors"
    their = "their" if rejected[1:] else "its"
    return [f"The data reject {whom}, so {their} figures for unseen values may be far off."]


def cautions(result: Implications) -> list[str]:
    """What follows for the priors if the rarest labels look removed."""
    return [_LEFT_OUT] * result.censoring.lacks_rare


def table(result: Implications, names: Names, columns: Columns, intervals: bool = True) -> Table:
    """A row of means for each prior, and under it a row of intervals. Empty columns are dropped."""
    known = _known(result, columns)
    rows = []
    for each in result.predictions:
        figures = [figure(each) for figure in known.values()]
        rows.append([marked(each, names), *map(mean, figures)])
        if intervals:
            ranges = (digits.interval(low, high) for _, low, high in figures)
            rows.append([f"  {digits.percent(result.level)}", *ranges])
    return Table(["prior", *known], rows, ["prior"], key_rows=range(len(rows)))


def overview(result: Implications, names: Names) -> list[Block]:
    """Each prior's means and, under them, each pair's verdicts."""
    means = table(result, names, MAIN, intervals=False)
    keys = [
        key for key, title in zip(Outcomes._fields, MAIN, strict=True) if title in means.columns
    ]
    rows = [
        [names.pair(pair.priors), *(sensitivity.cell(pair.conclusions[key]) for key in keys)]
        for pair in result.pairs
    ]
    threshold = digits.percent(result.pairs[0].conclusions["entropy"].threshold)
    note = f" Robust means a change of at most {threshold}, or one small beside the uncertainty."
    return [Table(means.columns, [*means.rows, *rows], means.columns), legend(result) + note]


def _known(result: Implications, columns: Columns) -> Columns:
    return {
        title: figure
        for title, figure in columns.items()
        if not all(math.isnan(figure(each).value) for each in result.predictions)
    }


def legend(result: Implications) -> str:
    """What the columns of `MAIN` mean."""
    new = f"New values are those in {counted(result.more, 'more observation')}. "
    return new * (not result.censoring.lacks_rare) + "Entropy is in nats."


def marked(prediction: Prediction, names: Names) -> str:
    """The prior's letter, and whether the data reject it."""
    return names.of(prediction.prior) + " (rejected)" * prediction.is_rejected


def mean(figure: Ranged) -> str:
    """The mean, with more than three digits only as far as its interval is narrow."""
    value, low, high = figure
    narrowness = math.log10(value / (high - low)) if 0 < high - low < value < math.inf else 0
    if not 100 <= value < 1e15:
        return digits.nearest(value, digits.DIGITS + (narrowness > 1.3))
    return digits.amount(float(digits.nearest(value, min(max(round(narrowness) + 2, 4), 7))))


def for_paper(result: Implications, names: Names) -> list[str]:
    """Each prior's figures and its check."""
    sentences = []
    for each in result.predictions:
        parts = [
            f"{title} {mean(figure)} ({digits.interval(figure.low, figure.high)})"
            for title, figure in {
                "the unseen share is": each.unseen_share,
                f"the new values in {counted(result.more, 'more observation')} number": each.ahead[
                    0
                ],
                "the entropy in nats is": each.entropy,
                "Simpson's index is": each.simpson,
            }.items()
            if not math.isnan(figure.value)
        ]
        sentences += [f"Under {names.of(each.prior)}, {text.listed(parts)}."] * bool(parts)
        if each.check:
            sentences.append(check_view.finding(each.check, "it"))
    return sentences + cautions(result)


def method(result: Implications) -> list[str]:
    """How the figures were found."""
    fitted = ", which include the uncertainty of fitted parameters"
    fitted *= any(each.allows_for_fit for each in result.predictions)
    intervals = f"simulated {digits.percent(result.level)} intervals"
    checked = [check_view.METHOD] * any(each.check for each in result.predictions)
    return [f"We give posterior means with {intervals}{fitted}.", *checked]


def record(result: Implications) -> Record:
    """The JSON keys for the figures and the checks."""
    checks = [check_view.record(each.check) for each in result.predictions if each.check]
    return {"level": result.level, "predictions": result.rows(), "checks": checks}
