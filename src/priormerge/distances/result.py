"""The answer to "how far apart are these two posteriors?"."""

import math
from dataclasses import dataclass
from enum import StrEnum


class Method(StrEnum):
    """The names of the bounds."""

    MEANS = "mean measures"
    PIECES = "piece by piece"
    TOTAL_MASS = "total mass"
    UNSEEN_MASS = "unseen mass"
    ADAPTED = "adapted distance"
    LOWERED = "lowered adapted distance"
    MATCHED = "matched coupling"
    VARIANCE = "variance bound"
    DIAMETER = "diameter"


@dataclass(frozen=True)
class Distance:
    """How far apart two posteriors are, from 0 (the same) to 2 (nothing in common).

    Verdicts rest on W_P, between the random probability measures. W_BL and W_AD, between the
    scaled measures, are those of Catalano and Lavenant (2026). Given a survey, `n` counts units
    and nothing is normalized: both pairs of bounds are W_BL, give or take its `rounding`.

    Attributes:
        lower, upper: The best bounds on W_BL, numerical error included. `lower_method` and
            `upper_method` name them.
        normalized_lower, normalized_upper: Bounds on W_P. The lower one is `predictive` less its
            error.
        adapted, jumps, atoms, error: W_AD, the paper's upper bound on W_BL; its jump and atom
            terms; and its numerical error. All are NaN unless `has_adapted`.
        predictive, predictive_error: BL between the two predictive distributions. It is no bound
            on W_BL.
        mean_bound: BL between the mean measures, the simplest lower bound, before rounding outward.
        rounding: How far the bounds were moved outward for floating point, whatever `rtol`. A
            distance below this is not resolved.
        space, scale: Where the data live. Values more than 2 × `scale` apart count as fully
            different.
    """

    n: int
    k: int
    lower: float
    upper: float
    adapted: float
    jumps: float
    atoms: float
    error: float
    predictive: float
    predictive_error: float
    mean_bound: float
    normalized_upper: float
    lower_method: str
    upper_method: str
    space: str
    scale: float
    rounding: float = 0.0

    @property
    def normalized_lower(self) -> float:
        """A lower bound on W_P: the predictive is the mean of the random probability measure."""
        if self.space == "survey":
            return self.lower
        return max(self.predictive - self.predictive_error, 0.0)

    @property
    def has_adapted(self) -> bool:
        """Whether W_AD is known to exist. It is not for a general CRM once there are data."""
        return not math.isnan(self.adapted)
