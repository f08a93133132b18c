"""Findings as sentences. The terminal, the page, the figures and the JSON all use these."""

import math
from collections import Counter
from collections.abc import Sequence

from priormerge import digits
from priormerge.analysis.allocations import PairOverDraws
from priormerge.analysis.choosing import Boundary, Choice
from priormerge.analysis.comparison import PairComparison
from priormerge.analysis.curve import Curve
from priormerge.analysis.outlook import dirichlet_alpha
from priormerge.analysis.rate import LEVEL_SLOPE, Rate
from priormerge.analysis.samples import SamplePair
from priormerge.analysis.settings import verdict_of
from priormerge.analysis.sweeping import Sweep
from priormerge.distances.result import Distance
from priormerge.files.result import counted
from priormerge.report import text
from priormerge.report.text import Names

NO_DATA = "No data were read: these results are for the priors themselves."
PARTITION_OBSERVED = (
    "Each draw's partition is treated as observed. This is not the distance between two mixture "
    "posteriors, since another prior would also have given other partitions."
)
FOR_MIXTURE_POSTERIORS = (
    "For that distance, fit both models and apply priormerge.wasserstein_bl to their weights and "
    "atoms."
)
CHOSEN_BY_SAMPLE = (
    "The priors that depend on the data were chosen anew for each sample, so a letter here names "
    "a family. The CSV and JSON outputs give each sample's parameters."
)
DATA_CHOSE = "The data chose them, which tends to bring them closer than priors set beforehand."
SHADING = "Lines are upper bounds, shaded down to lower bounds."
REGIME = "No data were read: at each n, the observations are spread evenly over k labels."

_CHOICES = {
    "fitted": "each family was fitted to these data by maximum partition likelihood",
    "matched": "each family was set to expect as many distinct values as these data hold",
    "panel": "a standard panel is used, since no family has a fit to these data",
}
_CENTRED_PANEL = (
    "a standard panel is used, on a normal base with the mean and standard deviation of these data"
)
_NO_FIT = {
    "all singletons": "no value was seen twice",
    "a single species": "only one value was seen",
}


def how_chosen(choice: Choice) -> str:
    """A clause that says how the data chose the priors."""
    return _CHOICES[choice.kind] if choice.priors[0].base is None else _CENTRED_PANEL


def choice_note(choice: Choice) -> str | None:
    """What was chosen when no prior was named, and that the data chose it."""
    if not choice.used_data:
        return None
    sentences = [f"No priors were named, so {how_chosen(choice)}."]
    if choice.kind != "panel" or choice.priors[0].base is not None:
        sentences.append(DATA_CHOSE)
    return " ".join(sentences + boundaries(choice.boundaries))


def fitted_note(names: Sequence[str]) -> str:
    """That these of the user's priors were fitted."""
    priors = "Prior {} was" if len(names) == 1 else "Priors {} were"
    return (
        f"{priors.format(text.listed(names))} fitted to these data by maximum partition likelihood."
    )


def reference_note(choice: Choice) -> str:
    """That the data chose the one prior of a sweep."""
    return f"No prior was named, so the data chose it: {how_chosen(choice)}, and A is the last."


def boundaries(found: Sequence[Boundary]) -> list[str]:
    """A sentence for each boundary that a fit fell on."""
    sentences = []
    for where in dict.fromkeys(each.where for each in found):
        families = [each.family for each in found if each.where == where]
        fits = f"The {text.listed(families)} {'fit lies' if len(families) == 1 else 'fits lie'}"
        meaning = f", at {where}"
        if where in _NO_FIT:
            meaning = f" ({where}): {_NO_FIT[where]}, so there is no estimate"
        sentences.append(f"{fits} on the boundary{meaning}.")
    return sentences


def scale_note(distance: Distance) -> str | None:
    """What the scale is and what it does; None for labels, which have none."""
    if distance.space == "labels":
        return None
    return (
        f"The scale is {digits.setting(distance.scale)}: values more than 2 x scale = "
        f"{digits.setting(2 * distance.scale)} apart count as fully different."
    )


def tolerance_note(tolerance: float, on_labels: bool) -> str:
    """How to read a distance and a verdict."""
    note = (
        "The distance W_BL runs from 0 (the same) to 2 (nothing in common), and lies between lower "
        "and upper. A pair has merged if upper is within the tolerance, "
        f"{digits.setting(tolerance)}"
    )
    if not on_labels or tolerance >= 2:
        return f"{note}."
    points = f"{50 * tolerance:.6g} percentage point{'' if tolerance == 0.02 else 's'}"
    return f"{note}: the expected share of any set of labels then differs by at most {points}."


def adapted_note(distances: Sequence[Distance]) -> str:
    """What the further columns of a table of distances are."""
    sentences = [
        "W_AD = jumps + atoms is the upper bound of Catalano and Lavenant; predictive is the "
        "distance between the two predictive distributions."
    ]
    sentences.append("Only known digits are given, or else an interval.")
    if not all(each.has_adapted for each in distances):
        sentences.append("A dash stands where W_AD is not known to exist.")
    return " ".join(sentences)


def extent(lower: float, upper: float, tolerance: float) -> str:
    """'between 0.1 and 0.2'."""
    low, high = text.bracket(lower, upper, tolerance)
    if upper == 0:
        return "exactly 0"
    return f"at most {high}" if lower == 0 else f"between {low} and {high}"


def verdict(lower: float, upper: float, tolerance: float, what: str = "The distance") -> str:
    """The bracket and what follows from it."""
    limit = f"the tolerance of {digits.setting(tolerance)}"
    meaning = {
        "merged": f"within {limit}",
        "apart": f"above {limit}",
        "undecided": f"and these bounds do not show whether it is within {limit}",
    }[verdict_of(lower, upper, tolerance)]
    return f"{what} is {extent(lower, upper, tolerance)}, {meaning}."


def findings(pair: PairComparison) -> list[str]:
    """Do they merge, at what rate, and monotonically?"""
    distance, rate = pair.distance, pair.rate
    sentences = [verdict(distance.lower, distance.upper, pair.tolerance)]
    if distance.upper == 0 and not pair.curve.upper.any():
        return sentences
    if rate.merged_from == pair.curve.n[0]:
        sentences.append("The upper bound is within the tolerance all along the curve.")
    elif rate.merged_from is not None:
        sentences.append(
            "The upper bound stays within the tolerance from about "
            f"n = {_size(rate.merged_from, distance.n)} to the end of the data."
        )
    sentences += [*_speed(pair), _shape(pair)]
    return sentences + [stalled(rate)] * rate.is_stalled


def stalled(rate: Rate) -> str:
    """That more data will not help."""
    course = "is rising" if rate.lower_slope > -LEVEL_SLOPE else "has levelled off"
    return (
        f"The lower bound {course} and k/n is not falling: more data of this kind is unlikely to "
        "help."
    )


def _size(size: int, most: int) -> str:
    """A size read off a curve, which has no more than three digits to give."""
    return f"{min(float(digits.up(size)), most):,.0f}"


def _speed(pair: PairComparison) -> list[str]:
    rate = pair.rate
    if math.isnan(rate.slope):
        return ["No rate can be measured from these sizes."]
    measured = (
        f"From n = {rate.slope_from:,} to {pair.distance.n:,} the upper bound has log-log slope "
        f"{digits.slope(rate.slope)} ± {max(math.ceil(100 * rate.slope_error), 1) / 100:.2f}, and "
        f"k grows like n^{digits.slope(rate.growth)}."
    )
    if math.isnan(rate.theoretical_slope):
        return [measured, "Theory gives no rate for this pair."]
    exponent = digits.slope(rate.theoretical_slope)
    if float(exponent) == 0:
        return [measured, "If k keeps to that, theory does not promise that the distance falls."]
    is_for_any_data = None not in map(dirichlet_alpha, pair.priors)
    condition = "For any data" if is_for_any_data else "If k keeps to that"
    return [measured, f"{condition}, theory bounds the distance by a multiple of n^{exponent}."]


def _shape(pair: PairComparison) -> str:
    rate, curve, n = pair.rate, pair.curve, pair.distance.n
    if rate.peak_n is None or rate.peak_upper is None:
        if rate.is_monotone:
            return "The upper bound never rises by more than noise and rounding explain."
        return "The upper bound never exceeds its start, but does not fall throughout."
    start = f"from {digits.up(curve.upper[0])} at n = {curve.n[0]:,}"
    if rate.peak_n == n:
        return f"The upper bound rises {start}, and is greatest at the end of the data."
    peak = f"{digits.up(rate.peak_upper)} near n = {_size(rate.peak_n, n)}"
    return f"The upper bound rises first, {start}, and peaks at {peak}."


def order_note(curve: Curve) -> str:
    """In which order the data arrive along a curve."""
    if not curve.is_averaged:
        return "Curves and rates take the data in the order given."
    return f"Curves and rates are means over {counted(curve.replicates, 'random order')}."


def over_samples(pairs: Sequence[SamplePair], samples: int) -> list[str]:
    """The verdicts on one pair of priors, counted over the samples."""
    tally = Counter(pair.verdict for pair in pairs)
    parts = [f"{word} in {count:,}" for word, count in tally.most_common()]
    if missing := samples - len(pairs):
        parts.append(f"missing in {missing:,}")
    sentences = [f"The verdict is {text.listed(parts)} of {counted(samples, 'sample')}."]
    if stalled := sum(pair.is_stalled for pair in pairs):
        sentences.append(
            f"In {stalled:,} (stalled), nearly every observation is new, and while that lasts "
            "these priors are not expected to merge."
        )
    return sentences


def over_draws(pair: PairOverDraws) -> list[str]:
    """The verdict on the mean over a sampler's draws, and how the draws vary."""
    what = "Averaged over the draws, the distance"
    shares = [f"{word} in {digits.percent(share)}" for word, share in pair.shares.items() if share]
    return [
        verdict(pair.mean("lower"), pair.mean("upper"), pair.tolerance, what),
        f"The verdict is {text.listed(shares)} of the draws.",
    ]


def merged_region(sweep: Sweep, names: Names) -> list[str]:
    """Where in a sweep the distance is within the tolerance."""
    merged, undecided = (int((sweep.verdicts == word).sum()) for word in ("merged", "undecided"))
    sentences = [
        f"For {merged:,} of the {counted(len(sweep.priors), 'prior')} "
        f"tried, the distance from {names.of(sweep.reference)} is within the tolerance of "
        f"{digits.setting(sweep.tolerance)}."
    ]
    if undecided:
        sentences.append(f"For {undecided:,} more the bounds do not decide.")
    if ranges := sweep.merged_ranges:
        places = [
            f"{first_axis(sweep)} = {' to '.join(dict.fromkeys(map(text.parameter, alphas)))} "
            f"at sigma = {text.parameter(sigma)}"
            for sigma, *alphas in ranges
        ]
        sentences.append(f"The grid points that merge are {'; '.join(places)}.")
    return sentences


def first_axis(sweep: Sweep) -> str:
    """The name of the parameter that `Grid.alpha` holds."""
    return "theta" if sweep.grid and sweep.grid.family == "py" else "alpha"
