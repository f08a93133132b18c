"""Whether one reported quantity depends on the prior: the same rule for species and mixtures."""

import math
from dataclasses import dataclass
from typing import Literal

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
        change: For a number, the difference of the posterior means over the larger. For a
            density, the total variation between the two. For co-clustering, the mean absolute
            change over pairs of observations. NaN if there is no estimate.
        shift: For a number, W₁ between its two posterior laws, over their mean standard
            deviation; otherwise NaN.
        change_error, shift_error: Their Monte Carlo standard errors; 0 if they are computed.
        threshold: The largest `change` that is robust.
        is_left_out: These data or priors cannot give the quantity at all, so `change` is NaN.
    """

    change: float
    change_error: float = 0.0
    shift: float = math.nan
    shift_error: float = 0.0
    threshold: float = THRESHOLD
    is_left_out: bool = False

    @property
    def verdict(self) -> Sensitivity:
        """`robust` if the change or the shift is small, `sensitive` if neither is.

        It is `undecided` within two standard errors of that border, or without an estimate.
        """
        if math.isnan(self.change):
            return "undecided"
        tests = [(self.change - self.threshold, _STANDARD_ERRORS * self.change_error)]
        if not math.isnan(self.shift):
            tests.append((self.shift - SMALL_SHIFT, _STANDARD_ERRORS * self.shift_error))
        if any(excess <= -doubt for excess, doubt in tests):
            return "robust"
        return "sensitive" if all(excess > doubt for excess, doubt in tests) else "undecided"


def shift_between(
    first: Floats, second: Floats, rng: np.random.Generator, least_spread: float = 0.0
) -> tuple[float, float]:
    """The shift between two equally large sets of independent draws, and its bootstrap error.

    `least_spread` is a known lower bound on the mean of their standard deviations.
    """
    size = len(first)
    picks = np.vstack([np.arange(size), rng.integers(size, size=(_RESAMPLES, size))])
    first, second = np.sort(first[picks]), np.sort(second[rng.permutation(size)][picks])
    unit = max(np.abs(first).max(), np.abs(second).max()) or 1.0  # squares must not overflow
    first, second = first / unit, second / unit
    spreads = np.maximum((first.std(axis=1) + second.std(axis=1)) / 2, least_spread / unit)
    if not spreads.all():
        return math.nan, 0.0
    shifts = np.abs(first - second).mean(axis=1) / spreads
    return float(shifts[0]), float(shifts[1:].std(ddof=1))


def checked_threshold(threshold: object) -> float:
    """The largest change in a conclusion that still counts as robust."""
    return positive_number("The threshold", threshold, or_zero=True)
