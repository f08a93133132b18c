"""Whether one reported quantity depends on the prior: the same rule for species and mixtures."""

import math
from dataclasses import dataclass
from typing import Literal

from priormerge.checks import positive_number

Sensitivity = Literal["robust", "sensitive", "undecided"]

THRESHOLD = 0.05
#: Two laws closer than this many standard deviations tell the same story, whatever their means.
SMALL_SHIFT = 0.25
_STANDARD_ERRORS = 2.0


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
    """

    change: float
    change_error: float = 0.0
    shift: float = math.nan
    shift_error: float = 0.0
    threshold: float = THRESHOLD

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


def checked_threshold(threshold: object) -> float:
    """The largest change in a conclusion that still counts as robust."""
    return positive_number("The threshold", threshold, or_zero=True)
