"""A verdict and its bracket, as cells, sentences and JSON. Every view takes them from here."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version

from priormerge import digits
from priormerge.analysis.comparison import PairDistance
from priormerge.analysis.samples import SamplePair
from priormerge.analysis.settings import Judgement, verdict_of
from priormerge.analysis.tables import DISTANCE_COLUMNS
from priormerge.distances.result import Distance
from priormerge.report import text
from priormerge.report.document import Detail, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Record

COLUMNS = ("lower", "upper", "verdict")

_OUTCOMES = {
    "merged": "so they have merged",
    "apart": "so they remain apart",
    "undecided": "which leaves the question open",
}
_MOST_SPOKEN_PAIRS = 6


def bracket(judgement: Judgement) -> tuple[str, str]:
    """Both bounds rounded outward, with enough digits to show the verdict that they give."""
    for places in range(digits.DIGITS, 18):
        low, high = digits.down(judgement.lower, places), digits.up(judgement.upper, places)
        if verdict_of(float(low), float(high), judgement.tolerance) == judgement.verdict:
            break
    return low, high


def cells(judgement: Judgement) -> list[str]:
    """What stands under `COLUMNS`."""
    return [*bracket(judgement), judgement.verdict]


def extent(judgement: Judgement) -> str:
    """'between 0.1 and 0.2'."""
    low, high = bracket(judgement)
    if judgement.upper == 0:
        return "exactly 0"
    return f"at most {high}" if judgement.lower == 0 else f"between {low} and {high}"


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
        "Lipschitz metric, between the scaled posterior random measures (Catalano and Lavenant, "
        f"Bernoulli, 2026), with bounds computed by priormerge {version('priormerge')}. The "
        "distance runs from 0 to 2, and we count two posteriors as merged if it is at most "
        f"{digits.setting(tolerance)}."
    )


def how_to_read(tolerance: float) -> str:
    """The note under a table of `COLUMNS`."""
    return (
        "The distance lies between lower and upper, where 0 is the same and 2 is nothing in "
        f"common. Merged means at most {digits.setting(tolerance)} (--tolerance); apart, more."
    )


def scale_note(distance: Distance) -> str | None:
    """What the scale is and what it does; None for labels, which have none."""
    if distance.space == "labels":
        return None
    return (
        f"The scale is {digits.setting(distance.scale)}: values more than 2 x scale = "
        f"{digits.setting(2 * distance.scale)} apart count as fully different."
    )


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
        "The distance is W_BL of Catalano and Lavenant, and W_AD = jumps + atoms is their upper "
        "bound on it. Predictive is the distance between the two predictive distributions. Only "
        "known digits are given, or else an interval."
    )
    if not all(pair.distance.has_adapted for pair in pairs):
        note += " A dash stands where W_AD is not known to exist."
    return Detail(Table(["pair", "W_AD", "jumps", "atoms", "predictive"], rows, ["pair"]), note)


def section(pairs: Sequence[PairDistance], names: Names, title: str) -> Section:
    """The table of verdicts, and as a detail the paper's terms."""
    rows = [[names.pair(pair.priors), *cells(pair.judgement)] for pair in pairs]
    table = Table(["pair", *COLUMNS], rows, words=["pair", "verdict"])
    return Section(title, [table, how_to_read(pairs[0].tolerance), paper_terms(pairs, names)])


def record(pair: PairDistance | SamplePair) -> Record:
    """One pair's priors, distance and verdict."""
    fields = (*DISTANCE_COLUMNS, "predictive_error", "lower_method", "upper_method")
    distance = {field: getattr(pair.distance, field) for field in fields}
    return {"priors": pair.priors, **distance, "verdict": pair.verdict}
