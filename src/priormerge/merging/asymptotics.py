"""What theory says of a pair of priors as the data grow."""

import math

import numpy as np

from priormerge.data.observations import Data
from priormerge.distances.result import Distance
from priormerge.priors.prior import Prior
from priormerge.questions.arguments import Pair

# The share of distinct values seen once is the slope of log k in log n. Above this, k/n is level.
_MOSTLY_NEW = 0.9
# Fewer values than this can all be new by luck, even if one observation in ten is a repeat.
_LEAST_SINGLETONS = 30
_FAR_SIZE = 10**13


def dirichlet_alpha(prior: Prior) -> float | None:
    """alpha, if the prior is a Dirichlet process with a fixed alpha under any of its names."""
    form, one = prior.gamma_form(), np.ones(1)
    if form is None or form.sigma != 0 or form.latent_law(one, one).is_random[0]:
        return None
    return float(form.new_value_odds(one, one)[0])


def theoretical_slope(pair: Pair, growth: float) -> float:
    """The slope of the bound on the distance when k grows like n^growth; NaN if none is known.

    Each prior is bounded against a Dirichlet process, and the triangle inequality gives the pair
    the slower of the two rates.
    """
    growth = round(float(np.clip(growth, 0, 1)), 9)
    return float(np.max([_slope_to_dirichlet(prior, growth) for prior in pair]))


def keeps_apart(pair: Pair, data: Data, distance: Distance, tolerance: float) -> bool:
    """Whether the priors are apart, most values are new, and more such data leave a gap.

    The gap is in the weights that the posteriors keep on their bases. On labels it holds them
    apart. Elsewhere it does so only if the bases are far from the law of the data.
    """
    singletons = int(data.multiplicities[data.sizes == 1].sum())
    if distance.normalized_lower <= tolerance or singletons < max(
        _MOSTLY_NEW * data.k, _LEAST_SINGLETONS
    ):
        return False
    weights = [_lasting_weight(prior, data) for prior in pair]
    return 2 * (max(weights) - min(weights) * (pair[0].base == pair[1].base)) > tolerance


def _slope_to_dirichlet(prior: Prior, growth: float) -> float:
    form = prior.gamma_form()
    if dirichlet_alpha(prior) is not None:
        return -1.0
    if form is None or math.isnan(growth):
        return math.nan
    return float(np.maximum(form.latent_growth, growth)) - 1


def _lasting_weight(prior: Prior, data: Data) -> float:
    """The predictive's weight on the base, given far more data with the same k/n."""
    if dirichlet_alpha(prior) is not None:
        return 0.0
    more_of_the_same = Data(data.sizes, data.multiplicities * max(_FAR_SIZE // data.n, 1))
    return float(prior.posterior(more_of_the_same).new_value_probability)
