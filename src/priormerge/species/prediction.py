"""The results of `implications`: each prior's figures, and each pair's verdicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.columns import finite_numbers
from priormerge.data.censoring import Censoring
from priormerge.errors import InputError
from priormerge.posteriors.posterior import Posterior
from priormerge.priors.prior import Prior
from priormerge.questions.arguments import Pair
from priormerge.questions.choice import Choice
from priormerge.questions.conclusions import Conclusion
from priormerge.questions.tables import Row, Tabular
from priormerge.species.check import Check
from priormerge.species.conclusions import QUANTITIES
from priormerge.species.estimates import Ranged
from priormerge.species.extrapolate import Extrapolation
from priormerge.species.range import PriorRange

UNKNOWN = Ranged(math.nan, math.nan, math.nan)
#: How many simulations each interval rests on by default.
DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one posterior concludes. Each `Ranged` is a computed mean and a simulated interval.

    Each conclusion is also an attribute: `unseen_share`, the share of the population not seen so
    far; `entropy`, -Σ p log p in nats, and `simpson`, Σ p², over all labels, seen or not; and the
    Hill numbers `hill_shannon` and `hill_simpson`; and `richness`, the number of labels, which is
    inf but for a finite prior. What rests on the unseen labels is NaN if the rarest labels look
    removed from the data, and the diversities are if the base has atoms.

    Attributes:
        figures: For each conclusion by name, its figure at each number of further observations.
        check: Whether the prior fits the data; None without data, or if the base has atoms.
        allows_for_fit: The prior was fitted to these data, and the intervals include the
            uncertainty of its parameters. The means are those at the fitted values.
    """

    prior: Prior
    posterior: Posterior
    figures: Mapping[str, Sequence[Ranged]]
    check: Check | None
    allows_for_fit: bool

    def __getattr__(self, name: str) -> Ranged:
        if name not in vars(self).get("figures", ()):
            raise AttributeError(f"A Prediction has no attribute {name!r}.")
        return self.figures[name][0]

    @property
    def ahead(self) -> tuple[Ranged, ...]:
        """The new labels at each size. For a general CRM the mean is simulated, to 1% or better."""
        return tuple(self.figures["new_values"])

    @property
    def new_value_probability(self) -> float:
        """The chance that the next observation is a new value: the mean unseen share."""
        return self.unseen_share.value

    @property
    def new_value_interval(self) -> tuple[float, float]:
        """The interval for the unseen share."""
        return self.unseen_share.low, self.unseen_share.high

    @property
    def new_values(self) -> float:
        """The new labels expected in the first number of further observations."""
        return self.ahead[0].value

    @property
    def new_values_interval(self) -> tuple[float, float]:
        """The interval for those."""
        return self.ahead[0].low, self.ahead[0].high

    @property
    def is_rejected(self) -> bool:
        """Whether the data contradict the prior, so that these figures cannot be trusted."""
        return self.check is not None and self.check.is_rejected

    @property
    def is_on_line(self) -> bool:
        """Whether there is a predictive distribution function."""
        base, data = self.prior.base, self.posterior.data
        has_numbers = data.n == 0 or data.points is not None
        return base is not None and base.dimension == 1 and has_numbers

    def cdf(self, x: Any) -> Floats:
        """The chance that the next observation is at most x."""
        base, data = self.prior.base, self.posterior.data
        if base is None or not self.is_on_line:
            raise InputError("Only a prior with a base on the line has a distribution function.")
        x = finite_numbers(np.atleast_1d(x), "points x").reshape(np.shape(x))
        unseen = self.new_value_probability * base.cdf(x)
        if data.points is None or data.counts is None:
            return unseen
        weights = self.posterior.predictive_weights[np.searchsorted(data.sizes, data.counts)]
        seen = np.concatenate([[0.0], np.cumsum(weights)])
        return unseen + seen[np.searchsorted(data.points, x, side="right")]


@dataclass(frozen=True, eq=False)
class PairConclusions:
    """Whether each conclusion, such as "new_values" or "entropy", depends on the prior.

    "richness" is among them only if one of the two priors has finitely many labels.
    `means_differ` names those whose two means are over the threshold apart. That is no verdict,
    since both posteriors may be far wider.
    """

    priors: Pair
    conclusions: Mapping[str, Conclusion]
    means_differ: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Implications(Tabular):
    """The result of `implications`. The table has a row for each prior and each of `sizes`.

    `extrapolation` is the answer of the rare counts, which needs no prior; None but for labels.
    """

    predictions: tuple[Prediction, ...]
    pairs: tuple[PairConclusions, ...]
    choice: Choice
    sizes: tuple[int, ...]
    level: float
    extrapolation: Extrapolation | None
    censoring: Censoring
    draws: int = DRAWS

    @property
    def more(self) -> int:
        """The first of `sizes`, at which the new labels are judged."""
        return self.sizes[0]

    @property
    def range(self) -> PriorRange | None:
        """The ends of each conclusion over every prior that fits; None but for labels."""
        rare = self.extrapolation
        return rare.range if rare and rare.range.is_estimable else None

    def rows(self) -> list[Row]:
        return [
            self._row(each, place) for each in self.predictions for place in range(len(self.sizes))
        ]

    def _row(self, prediction: Prediction, place: int) -> Row:
        row: Row = {"prior": str(prediction.prior)}
        columns = {each.key: each.column for each in QUANTITIES}
        for key, figures in prediction.figures.items():
            row |= {"more": self.sizes[place]} if key == "new_values" else {}
            row |= figures[place].cells(columns.get(key) or key)
        check = prediction.check
        row |= {"rejected": prediction.is_rejected, "p_value": check and check.p_value}
        richness = {key: row.pop(key) for key in UNKNOWN.cells("richness")}  # the last columns
        return row | self._rare_cells(place) | richness

    def _rare_cells(self, place: int) -> Row:
        if (rare := self.extrapolation) is None:
            return {}
        cells: Row = {**rare.unseen_share.cells("rare_unseen_share")}
        cells |= rare.ahead[place].cells("rare_new_values")
        ends = rare.range.new_values
        cells |= {"note": " ".join(rare.notes) or None}
        return cells | {"range_low": float(ends.low[place]), "range_high": float(ends.high[place])}
