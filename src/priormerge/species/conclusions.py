"""What a posterior concludes of species. Each conclusion is one entry of `QUANTITIES`.

Its mean, interval and verdict, its columns and keys, and its place in the sentences follow.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.posteriors.posterior import Posterior
from priormerge.species.posterior_draws import Batch

_NEGLIGIBLE_SHARE = 1e-4
# A general CRM's expected new labels are a mean over this many simulations.
_SIMULATIONS_BEHIND_MEAN = 20_000


@dataclass(frozen=True)
class HillNumber:
    """A quantity restated as an effective number of labels, by the monotone function `of`."""

    key: str
    heading: str
    of: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Quantity:
    """One conclusion: what it is called, and how it is computed.

    Attributes:
        key, title, heading: Its name in programs, in a sentence, and over a table's column.
        draws: Its draws from a batch of posterior draws.
        mean: Its posterior mean, if that is known better than from the draws.
        column: Its name in the CSV, if that is not the key.
        is_ahead: It concerns further observations, so `draws` and `mean` have a row for each size.
        is_of_unseen: It rests on the unseen labels. Any other is a diversity.
        change: From W₁ between two posterior laws, and their means, to the relative change.
        meaning: A sentence on that change, if it is not W₁ over the larger mean.
        negligible: The W₁ that nobody could care about, given the further observations.
        most: The greatest value that it can take.
    """

    key: str
    title: str
    heading: str
    draws: Callable[[Batch], Floats]
    mean: Callable[[Posterior, Sequence[int]], float | list[float]] | None = None
    column: str | None = None
    is_ahead: bool = False
    is_of_unseen: bool = False
    change: Callable[[float, Floats], float] = lambda gap, means: gap / max(*means, 1e-300)
    meaning: str = ""
    negligible: Callable[[int], float] = lambda more: 0.0
    hill: HillNumber | None = None
    most: float = math.inf

    def mean_error(self, posterior_is_named: bool, draws: Floats) -> float:
        """The Monte Carlo error of the mean."""
        if self.mean is None:
            return float(draws.std() / math.sqrt(len(draws)))
        is_simulated = self.is_ahead and not posterior_is_named
        return float(draws.std() / math.sqrt(_SIMULATIONS_BEHIND_MEAN)) if is_simulated else 0.0


QUANTITIES = [
    Quantity(
        "unseen_share",
        "the unseen share",
        "unseen share",
        draws=lambda batch: batch.unseen_share(),
        mean=lambda posterior, _: posterior.new_value_probability,
        column="new_value_probability",
        is_of_unseen=True,
        change=lambda gap, means: gap / max(*np.minimum(means, 1 - means), 1e-300),
        meaning="A share p is set against the smaller of p and 1 - p.",
        negligible=lambda _: _NEGLIGIBLE_SHARE,
        most=1.0,
    ),
    Quantity(
        "new_values",
        "the number of new labels",
        "new labels",
        draws=lambda batch: batch.new_labels(),
        mean=lambda posterior, sizes: list(map(posterior.expected_new_values, sizes)),
        is_ahead=True,
        is_of_unseen=True,
        negligible=lambda more: min(1.0, more / 100),
    ),
    Quantity(
        "entropy",
        "entropy",
        "entropy",
        draws=lambda batch: batch.jumps.entropy,
        mean=lambda posterior, _: posterior.entropy,
        change=lambda gap, _: -math.expm1(-gap),
        meaning="Entropy is judged as exp(entropy).",
        hill=HillNumber("hill_shannon", "exp(entropy)", np.exp),
    ),
    Quantity(
        "simpson",
        "Simpson's index",
        "Simpson",
        draws=lambda batch: batch.jumps.simpson,
        mean=lambda posterior, _: posterior.simpson,
        hill=HillNumber("hill_simpson", "1/Simpson", np.reciprocal),
        most=1.0,
    ),
    Quantity(
        "richness",
        "total richness",
        "richness",
        draws=lambda batch: batch.richness(),
        mean=lambda posterior, _: posterior.richness,
        is_of_unseen=True,
        meaning="From finitely to infinitely many labels, the change is 100%.",
        negligible=lambda _: 0.5,
    ),
]
