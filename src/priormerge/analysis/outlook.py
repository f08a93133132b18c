"""What theory says of a pair of priors as the data grow."""

import math

import numpy as np

from priormerge.analysis import theory
from priormerge.analysis.settings import Pair
from priormerge.distances.result import Distance
from priormerge.measures.data import Data
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.prior import Prior

# The share of distinct values seen once is the slope of log k in log n. Above this, k/n is level.
_MOSTLY_NEW = 0.9


def dirichlet_alpha(prior: Prior) -> float | None:
    """alpha, if the prior is a Dirichlet process with a fixed alpha under any of its names."""
    form, one = prior.gamma_form(), np.ones(1)
    if form is None or form.sigma > 0 or form.latent_law(one, one).is_random[0]:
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
    """Whether the priors are apart, and will stay so while most observations are new values."""
    singletons = int(data.multiplicities[data.sizes == 1].sum())
    if distance.lower <= tolerance or singletons <= _MOSTLY_NEW * data.k:
        return False
    return _lasting_gap(pair) * data.k / data.n > tolerance


def _slope_to_dirichlet(prior: Prior, growth: float) -> float:
    form = prior.gamma_form()
    if dirichlet_alpha(prior) is not None:
        return -1.0
    if form is None or math.isnan(growth):
        return math.nan
    if isinstance(form, NormalizedGeneralizedGamma):
        return float(theory.rate_exponent(form.sigma, growth))
    return growth - 1  # V is of order k at most


def _lasting_gap(pair: Pair) -> float:
    """The most that the mean measures can differ in the limit where k = n.

    A prior then keeps the weight sigma on its base, whatever its other parameters.
    """
    weights = []
    for prior in pair:
        form = prior.gamma_form()
        if form is None or (form.sigma == 0 and dirichlet_alpha(prior) is None):
            return 2.0  # the weight that it keeps is not known
        weights.append(form.sigma)
    first, second = pair
    return 2 * (max(weights) - min(weights) * (first.base == second.base))
