"""`coupled_distance`: the mean BL distance between two posteriors drawn together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Seed
from priormerge.checks import whole_number
from priormerge.distances.between_posteriors import checked_data
from priormerge.distances.couplings.schemes import Outcome, Simulation, check_work
from priormerge.errors import LimitError
from priormerge.measures.data import Data
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike, as_prior
from priormerge.spaces import Space, space_for
from priormerge.spaces.sites import sites_for

#: If this many times the value may have been lost, it is no estimate of anything.
_MOST_HIDDEN = 3.0
#: Jump sizes are read from tables, with this relative error, and masses near 1 are subtracted.
_TABLE_ERROR, _ROUNDING = 2e-5, 1e-15


@dataclass(frozen=True)
class CoupledDistance:
    """A Monte Carlo estimate of an upper bound on W_BL.

    Attributes:
        value: The mean BL distance under one coupling; W_BL is the least over all couplings.
        standard_error: The sampling error of `value`, which falls as 1/√draws.
        truncation_error: An estimate of the error that more draws do not remove. It comes from
            summing the smallest jumps and from putting a continuous base on finitely many points.
        draws: The number of pairs drawn.
    """

    value: float
    standard_error: float
    truncation_error: float
    draws: int


def coupled_distance(
    a: PriorLike,
    b: PriorLike,
    data: Data | None = None,
    *,
    draws: int = 1000,
    rng: Seed = None,
    scale: float = 1.0,
    metric: Any = None,
    normalized: bool = False,
) -> CoupledDistance:
    """Draw the posteriors of `a` and `b` together, and average the exact BL between the two.

    Up to its errors the value is at least W_BL, so it is a check on `distance` by simulation. It
    may lie above `distance`'s `upper`, which is the best of several couplings.

    The latent variables are paired by their quantiles. With a base measure, places are then paired
    by an optimal plan between the mean measures and jumps by rank, as in the adapted distance. On
    labels, and for a general CRM, observed values keep their places and their jumps are paired by
    quantiles. So the value is at most W_AD, except by what W_AD gains from a better pairing of two
    widely spread latent variables, or of seen with unseen values when both sigmas are positive.

    Args:
        normalized: Compare the random probability measures μ/μ(X), not the scaled μ/E μ(X). The
            bounds of `distance` do not apply to those.
        scale, metric: As for `distance`.
    """
    a, b, draws = as_prior(a, data), as_prior(b, data), whole_number("draws", draws, least=2)
    data = checked_data(data, a, b)
    space = space_for(a.base, b.base, scale, metric)
    check_work(draws, 0)
    generator = np.random.default_rng(rng)
    if (a.gamma_form() or a) == (b.gamma_form() or b):
        space.holding([data])  # the data must still suit the base
        return CoupledDistance(0.0, 0.0, 0.0, draws)
    scores = np.clip(generator.standard_normal(draws), -WIDEST_SCORE, WIDEST_SCORE)
    outcomes = _outcomes(a, b, space, Simulation(data, scores, normalized, generator))
    distances, weights, errors, hidden = np.array([*outcomes]).T
    if hidden @ weights > _MOST_HIDDEN * (distances @ weights):
        raise LimitError(
            "These posteriors have too many jumps to simulate on a base so much wider than the "
            "scale. Use a larger scale, or no base if all values are to count as different."
        )
    errors += hidden + _TABLE_ERROR * distances + _ROUNDING
    terms = _controlled(distances * weights, weights)
    return CoupledDistance(
        value=float(terms.mean()),
        standard_error=float(terms.std(ddof=1)) / math.sqrt(draws),
        truncation_error=float(errors @ weights) / draws,
        draws=draws,
    )


def _outcomes(a: Prior, b: Prior, space: Space, simulation: Simulation) -> Iterator[Outcome]:
    if a.base is None:
        return simulation.on_labels(a, b)
    sites = sites_for(space, simulation.data, simulation.rng)
    first, second = a.gamma_form(), b.gamma_form()
    if first is None or second is None:
        return simulation.matched(a, b, sites)
    return simulation.adapted(first, second, sites)


def _controlled(terms: Floats, weights: Floats) -> Floats:
    """The terms less the noise of their importance weights, whose mean is known to be 1.

    Each half of the draws uses the slope fitted on the other half, so that no bias is added.
    """
    controlled = terms.copy()
    for half in (0, 1):
        deviations = weights[1 - half :: 2] - weights[1 - half :: 2].mean()
        slope = deviations @ terms[1 - half :: 2] / (deviations @ deviations + 1)
        controlled[half::2] -= slope * (weights[half::2] - 1)
    return controlled
