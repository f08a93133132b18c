"""What each prior predicts, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.analysis.choosing import Choice, choose_priors
from priormerge.analysis.settings import checked_level
from priormerge.analysis.tables import Row, Tabular
from priormerge.analysis.workers import Progress, run_tasks, task_seeds
from priormerge.arrays import Floats, Seed
from priormerge.checks import whole_number
from priormerge.columns import finite_numbers
from priormerge.errors import InputError
from priormerge.measures.data import Data, as_data
from priormerge.posteriors.posterior import Posterior
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one posterior expects. The means are computed, and the intervals simulated.

    Attributes:
        new_value_probability: The chance that the next observation is a value not seen so far.
        new_value_interval: A credible interval for the share of the population not seen so far,
            of which that chance is the mean.
        new_values, new_values_interval: How many new distinct values the further observations are
            expected to hold, and a prediction interval for that number. For a general CRM the
            mean is simulated too, with a standard error of 1% at most.
    """

    prior: Prior
    posterior: Posterior
    new_value_probability: float
    new_value_interval: tuple[float, float]
    new_values: float
    new_values_interval: tuple[float, float]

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
class Implications(Tabular):
    """The result of `implications`, for `more` further observations."""

    predictions: tuple[Prediction, ...]
    choice: Choice
    more: int
    level: float

    def rows(self) -> list[Row]:
        return [
            {
                "prior": str(each.prior),
                "new_value_probability": each.new_value_probability,
                "new_value_probability_low": each.new_value_interval[0],
                "new_value_probability_high": each.new_value_interval[1],
                "more": self.more,
                "new_values": each.new_values,
                "new_values_low": each.new_values_interval[0],
                "new_values_high": each.new_values_interval[1],
            }
            for each in self.predictions
        ]


def implications(
    priors: Sequence[PriorLike] | None,
    data: Data,
    more: float | None = None,
    *,
    level: float = 0.9,
    draws: int = 1000,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Implications:
    """For each prior, the chance that the next value is new and the new values in `more` more.

    Args:
        priors: One or more, or None to choose them as `compare` would.
        more: How many further observations. By default as many again.
        level: The probability that the intervals cover.
        draws: How many simulations each interval rests on.
    """
    data, level = as_data(data), checked_level(level)
    more = max(data.n, 1) if more is None else whole_number("more", more, least=1)
    draws = whole_number("draws", draws, least=2)
    choice = choose_priors(priors, data, least=1)
    seeds = task_seeds(rng, len(choice.priors))
    tasks = [
        (prior, data, more, level, draws, seed)
        for prior, seed in zip(choice.priors, seeds, strict=True)
    ]
    predictions = run_tasks(_predict, tasks, jobs, progress)
    return Implications(tuple(predictions), choice, more, level)


def _predict(
    prior: Prior, data: Data, more: int, level: float, draws: int, seed: np.random.SeedSequence
) -> Prediction:
    posterior, rng = prior.posterior(data), np.random.default_rng(seed)
    ends = [(1 - level) / 2, (1 + level) / 2]
    low_share, high_share = np.quantile(posterior.sample_unseen_mass(draws, rng), ends)
    new_values = posterior.sample_new_values(more, draws, rng)
    fewest, most = np.quantile(new_values, ends, method="inverted_cdf")
    return Prediction(
        prior,
        posterior,
        float(posterior.new_value_probability),
        (float(low_share), float(high_share)),
        float(posterior.expected_new_values(more)),
        (float(fewest), float(most)),
    )
