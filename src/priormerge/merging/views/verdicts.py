"""A verdict and its bracket, as cells, sentences and JSON. Every view takes them from here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.merging.columns import BASIS, BRACKET
from priormerge.merging.compare import PairDistance
from priormerge.merging.verdict import Judgement
from priormerge.questions.fields import Field, fields_in, values
from priormerge.report import canvas, text
from priormerge.report.document import Detail, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("at least", "at most", "verdict", "decided by", "scaled W_BL")
#: The columns that hold words.
WORDS = COLUMNS[2:]
NOT_COUNTS = "Merged priors can still expect very different numbers of new labels: see predict."

_OUTCOMES = {
    "merged": "so they have merged",
    "apart": "so they remain apart",
    "undecided": "which leaves the question open",
}
_MOST_SPOKEN_PAIRS = 6
_CONFIDENCE = "each end with 99.9% confidence"


def bracket(judgement: Judgement) -> tuple[str, str]:
    """Both bounds rounded outward, with enough digits to show the verdict that they give."""
    for places in range(digits.DIGITS, 18):
        low, high = digits.down(judgement.lower, places), digits.up(judgement.upper, places)
        if Judgement(float(low), float(high), judgement.tolerance).verdict == judgement.verdict:
            break
    return low, high


def cells(judgement: Judgement, distance: Distance) -> list[str]:
    """What stands under `COLUMNS`."""
    scaled = f"{digits.down(distance.lower)} to {digits.up(distance.upper)}"
    return [*bracket(judgement), judgement.verdict, judgement.decided_by, scaled]


def extent(judgement: Judgement) -> str:
    """'between 0.1 and 0.2'."""
    low, high = bracket(judgement)
    if judgement.upper == 0:
        return "exactly 0"
    found = f"at most {high}" if judgement.lower == 0 else f"between {low} and {high}"
    return found + f" (by simulation, {_CONFIDENCE})" * bool(judgement.draws)


def sentence(judgement: Judgement, what: str = "The distance") -> str:
    """The bracket, and how it stands to the tolerance."""
    limit = f"the tolerance of {digits.setting(judgement.tolerance)}"
    meaning = {
        "merged": f"within {limit}",
        "apart": f"above {limit}",
        "undecided": f"and these bounds do not show whether it is within {limit}",
    }[judgement.verdict]
    return f"{what} is {extent(judgement)}, {meaning}."


def for_paper(judgement: Judgement, whose: str, what: str = "the distance") -> str:
    """'For A and B the distance is ..., so they have merged.'"""
    return f"For {whose} {what} is {extent(judgement)}, {_OUTCOMES[judgement.verdict]}."


def method(tolerance: float) -> str:
    """What was measured, for a paper."""
    return (
        "We measured sensitivity to the prior by the Wasserstein distance, built on the bounded "
        "Lipschitz metric (Catalano and Lavenant, Bernoulli, 2026), between the posterior laws of "
        "the random probability measure, rather than of the scaled measure as in that paper. "
        f"priormerge {version('priormerge')} bounded it by computation and, where that did not "
        f"decide, by simulation, {_CONFIDENCE}. The distance runs from 0 to 2, and we count two "
        f"posteriors as merged if it is at most {digits.setting(tolerance)}."
    )


def survey_note(tolerance: float) -> str:
    """What the distance is, given a survey."""
    return (
        "The distance, W_BL, compares the labels' chances of being in a unit, relative to the "
        "expected number of labels in one. It is exact but for rounding, and runs from 0 (the "
        f"same) to 2. Merged means at most {digits.setting(tolerance)}, and n counts units."
    )


def how_to_read(judgements: Sequence[Judgement]) -> list[str]:
    """The notes under a table of `COLUMNS`."""
    note = (
        "The distance runs from 0 (the same) to 2, and merged means at most "
        f"{digits.setting(judgements[0].tolerance)} (--tolerance). W_BL also compares a total "
        "mass, which no inference uses."
    )
    if any(each.draws for each in judgements):
        note += f" Where computed bounds did not decide, simulation narrowed them, {_CONFIDENCE}."
    obstacles = dict.fromkeys(each.obstacle for each in judgements if each.obstacle)
    return [
        note,
        *(f"An undecided verdict has no simulation behind it, as {why}." for why in obstacles),
    ]


def answer(pairs: Sequence[PairDistance], names: Names) -> list[str]:
    """Which pairs have merged and which are apart, in plain words."""
    with_verdict = {word: [pair for pair in pairs if pair.verdict == word] for word in _OUTCOMES}
    merged, apart, undecided = with_verdict.values()
    what = "the posterior" if pairs[0].distance.n else "the model"
    limit = f"the tolerance of {digits.setting(pairs[0].tolerance)}"
    if len(merged) == len(pairs):
        return [
            f"The priors have merged: the choice among them moves {what} by no more than {limit}.",
            *_gap_in_shares(merged),
        ]
    opening = f"The choice of prior changes {what}."
    if not apart:
        opening = f"The bounds do not show whether the prior moves {what} by more than {limit}."
    if len(pairs) > _MOST_SPOKEN_PAIRS:
        tally = [f"{word} for {len(found)}" for word, found in with_verdict.items() if found]
        sentences = [f"The verdict is {text.listed(tally)} of the {len(pairs)} pairs."]
    else:
        sentences = _grouped(apart, names, "is apart from")
        sentences += _grouped(merged, names, "has merged with")
        sentences += _grouped(undecided, names, "may or may not have merged with")
    return [opening, *sentences, *_gap_in_shares(pairs)]


def _grouped(pairs: Sequence[PairDistance], names: Names, relation: str) -> list[str]:
    others = defaultdict(list)
    for first, second in (pair.priors for pair in pairs):
        others[names.spoken(first)].append(names.spoken(second))
    return [
        f"{text.capitalised(first)} {relation} {text.listed(seconds)}."
        for first, seconds in others.items()
    ]


def _gap_in_shares(pairs: Sequence[PairDistance]) -> list[str]:
    """On labels, half the distance between the predictives is the largest gap in a share."""
    widest = max(pairs, key=lambda pair: pair.distance.predictive)
    distance = widest.distance
    if distance.space != "labels" or not distance.n or not distance.predictive:
        return []
    points = digits.up(min(50 * (distance.predictive + distance.predictive_error), 100), 2)
    return [
        "The share of the population that the priors expect in any group of labels (species, say) "
        f"differs by up to {float(points):g} percentage point{'s' * (float(points) != 1)}."
    ]


def paper_terms(pairs: Sequence[PairDistance], names: Names) -> Detail:
    """W_AD and its terms for each pair, with what they are."""
    rows = []
    for pair in pairs:
        each = pair.distance
        terms = [digits.known(x, each.error) for x in (each.adapted, each.jumps, each.atoms)]
        predictive = digits.known(each.predictive, each.predictive_error)
        rows.append([names.pair(pair.priors), *terms, predictive])
    note = (
        "W_AD = jumps + atoms is the upper bound of Catalano and Lavenant on W_BL, their distance "
        "between the scaled measures. Predictive is the distance between the two predictive "
        "distributions. Only known digits are given, or else an interval."
    )
    if not all(pair.distance.has_adapted for pair in pairs):
        note += " A dash stands where W_AD is not known to exist."
    return Detail(Table(["pair", "W_AD", "jumps", "atoms", "predictive"], rows, ["pair"]), note)


def section(pairs: Sequence[PairDistance], names: Names, title: str) -> Section:
    """The table of verdicts, and as a detail the paper's terms."""
    if pairs[0].distance.space == "survey":
        rows = [[names.pair(pair.priors), *bracket(pair.judgement), pair.verdict] for pair in pairs]
        table = Table(["pair", *COLUMNS[:3]], rows, words=["pair", "verdict"])
        return Section(title, [table, survey_note(pairs[0].tolerance)])
    rows = [[names.pair(pair.priors), *cells(pair.judgement, pair.distance)] for pair in pairs]
    table = Table(["pair", *COLUMNS], rows, words=["pair", *WORDS])
    notes = how_to_read([pair.judgement for pair in pairs])
    return Section(title, [table, *notes, paper_terms(pairs, names)])


def record(pair: PairDistance) -> Record:
    """One pair's priors, distance and verdict."""
    methods = fields_in("distance", "lower_method", "upper_method")
    obstacle = Field("obstacle", "judgement.obstacle")
    return values((Field("priors"), *BRACKET, *BASIS, *methods, obstacle), pair)


def brackets(
    labels: Sequence[str],
    series: Mapping[str, Mapping[int, Judgement]],
    tolerance: float,
    ax: "Axes | None",
) -> "Axes":
    """For each series, a bar from lower to upper bound in each row that it has a distance for."""
    ax = canvas.rows_axes(ax, labels)
    every = [distance for found in series.values() for distance in found.values()]
    limits = canvas.log_limits(
        [[each.upper for each in every], tolerance], [[each.lower for each in every]]
    )
    floor, top = canvas.decades(ax, *limits, "distance, lower to upper bound")
    ax.set_xlim(floor, min(top, max(limits)))
    for index, (name, found) in enumerate(series.items()):
        rows = np.array(list(found)) + 0.6 * ((index + 0.5) / len(series) - 0.5)
        lower, upper = np.array([(each.lower, each.upper) for each in found.values()]).T
        shade = canvas.colour(index)
        ax.hlines(rows, lower.clip(min=floor), upper.clip(min=floor), shade, linewidth=1.4)
        ax.plot(
            canvas.positive(upper),
            rows,
            canvas.marker(index),
            color=shade,
            markersize=3.5,
            label=canvas.literal(name),
        )
        for row in rows[upper == 0]:
            ax.text(floor, row, " 0", color=shade, va="center", fontsize="x-small")
    canvas.mark_tolerance(ax, tolerance, vertical=True)
    return ax
