"""Whether one reported quantity depends on the prior: the same rule for species and mixtures."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import positive_number

Sensitivity = Literal["robust", "sensitive", "undecided"]

THRESHOLD = 0.05
#: Two laws closer than this many standard deviations tell the same story, whatever their means.
SMALL_SHIFT = 0.25
_STANDARD_ERRORS = 2.0
_RESAMPLES = 24


@dataclass(frozen=True)
class Conclusion:
    """How much one conclusion differs between two priors.

    Attributes:
        change: For a number, W₁ between its two posterior laws over the larger mean. For a
            density, the total variation between the two. For co-clustering, the part of the
            pairing of observations that differs. NaN if there is no estimate.
        shift: For a number, W₁ between its two posterior laws, over their mean standard
            deviation; otherwise NaN.
        change_error, shift_error: Their Monte Carlo standard errors; 0 if they are computed.
        threshold: The largest `change` that is robust.
        is_left_out: These data or priors cannot give the quantity at all, so `change` is NaN.
        is_negligible: W₁ is too small to matter, however large a part of the mean it is.
        title, meaning: Its name in a sentence, and a sentence on its change if that is special.
        heading: Its name over a column, if that is not the title.
    """

    change: float
    change_error: float = 0.0
    shift: float = math.nan
    shift_error: float = 0.0
    threshold: float = THRESHOLD
    is_left_out: bool = False
    is_negligible: bool = False
    title: str = ""
    meaning: str = ""
    heading: str = ""

    @property
    def verdict(self) -> Sensitivity:
        """`robust` if the change or the shift is small, `sensitive` if neither is.

        It is `undecided` within two standard errors of that border, or without an estimate.
        """
        if math.isnan(self.change):
            return "undecided"
        if self.is_negligible:
            return "robust"
        tests = [(self.change - self.threshold, _STANDARD_ERRORS * self.change_error)]
        if not math.isnan(self.shift):
            tests.append((self.shift - SMALL_SHIFT, _STANDARD_ERRORS * self.shift_error))
        if any(excess <= -doubt for excess, doubt in tests):
            return "robust"
        return "sensitive" if all(excess > doubt for excess, doubt in tests) else "undecided"


class LawGap(NamedTuple):
    """W₁ between two laws, its standard error, and the mean of their standard deviations."""

    distance: float
    error: float
    spread: float


def gap_between(first: Floats, second: Floats, gap: float, rng: np.random.Generator) -> LawGap:
    """From two equally large sets of draws, and the known `gap` from the first mean to the second.

    W₁ is that gap, plus twice the area where the quantiles differ the other way. Half the draws say
    where that is and the other half measure it, so that noise alone adds nothing on average.
    """
    half = len(first) // 2
    unit = max(np.abs(first).max(), np.abs(second).max()) or 1.0  # squares must not overflow
    picks = np.vstack([np.arange(half), rng.integers(half, size=(_RESAMPLES, half))])
    halves = [rng.permutation(x / unit)[: 2 * half].reshape(2, half) for x in (first, second)]
    own, other = (np.sort(each.take(picks, axis=1)) for each in halves)
    # The draws miss the known gap mostly where they are large: for a rare count, not at its zeros.
    miss, sizes = gap / unit - (other - own).mean(axis=2, keepdims=True), abs(own + other) + 1e-300
    moves = other - own + miss * (sizes / sizes.mean(axis=2, keepdims=True))
    backward = -math.copysign(1, gap) * moves
    excess = np.einsum("hrq,hrq->r", backward, backward[::-1] > 0) / half
    error, spread = excess[1:].std(ddof=1), (halves[0].std() + halves[1].std()) / 2
    return LawGap(abs(gap) + unit * max(excess[0], 0), unit * error, unit * spread)


def checked_threshold(threshold: object) -> float:
    """The largest change in a conclusion that still counts as robust."""
    return positive_number("The threshold", threshold, or_zero=True)
