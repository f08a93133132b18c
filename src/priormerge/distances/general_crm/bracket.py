"""The best of the bounds that apply to a general CRM."""

import math

import numpy as np

from priormerge.distances.bounds.bracket import Bounds
from priormerge.distances.general_crm.costs import Costs, expected_costs
from priormerge.distances.general_crm.pair import GeneralPair
from priormerge.distances.general_crm.totals import integral_gap
from priormerge.distances.general_crm.variance import variance_bound
from priormerge.distances.result import Distance, Method
from priormerge.measures.data import Data
from priormerge.numerics.estimate import Estimate
from priormerge.priors.prior import Prior
from priormerge.spaces import Space

_CLOSE_ENOUGH = 0.95  # once lower/upper is above this, the dearer bounds are not tried


def general_distance(
    first: Prior, second: Prior, data: Data, space: Space, rtol: float
) -> Distance:
    """The bracket on W_BL, and W_AD if there are no data; otherwise that is not known to exist."""
    space, base_distance = space.holding([data], rtol), space.base_distance(rtol / 2)
    if first == second:
        means = predictive = zero = Estimate.rounded(np.zeros(()))
        costs = Costs(zero, zero, zero, zero)
        lower, upper = {Method.MEANS: 0.0}, {Method.MATCHED: 0.0}
    else:
        pair = GeneralPair(first, second, data)
        costs = expected_costs(pair, float(base_distance.high), not space.has_geometry, rtol)
        means, predictive = (
            _between_means(space, data, weights, space.same_base, rtol)
            for weights in (costs.weights, _predictive_weights(pair))
        )
        lower = {Method.MEANS: max(float(means.low), 0.0), Method.PIECES: float(costs.pieces.low)}
        upper = {Method.MATCHED: float(costs.matched.high), Method.DIAMETER: 2.0}
        _sharpen(lower, upper, pair, space, float(base_distance.high), rtol)
    bounds = Bounds(*({name: np.array([x]) for name, x in side.items()} for side in (lower, upper)))
    adapted, exists = costs.unseen_gap + base_distance, math.nan if data.n else 1.0
    return Distance(
        n=data.n,
        k=data.k,
        **bounds.best(0),
        adapted=exists * float(adapted.value),
        jumps=exists * float(costs.unseen_gap.value),
        atoms=exists * float(base_distance.value),
        error=exists * float(adapted.error),
        predictive=float(predictive.value),
        predictive_error=float(predictive.error),
        mean_bound=float(means.value),
        space=space.name,
        scale=float(space.scale),
    )


def _sharpen(
    lower: dict[Method, float],
    upper: dict[Method, float],
    pair: GeneralPair,
    space: Space,
    base_distance: float,
    rtol: float,
) -> None:
    def is_open() -> bool:
        return max(lower.values()) < _CLOSE_ENOUGH * min(upper.values())

    if space.has_geometry and is_open():
        upper[Method.VARIANCE] = variance_bound(pair, space, base_distance)
    if not space.has_geometry and pair.data.n and is_open():
        lower[Method.UNSEEN_MASS] = integral_gap(pair, -1, max(lower.values()), rtol)
    if is_open():
        lower[Method.TOTAL_MASS] = integral_gap(pair, 1, max(lower.values()), rtol)


def _predictive_weights(pair: GeneralPair) -> Estimate:
    data, (first, second) = pair.data, (side.predictive for side in pair.sides)
    values = np.append(second[0], (first - second)[1:])
    if data.n == 0:
        return Estimate.rounded(values)
    # The error lies in how a predictive shares out the smaller of its new and seen mass.
    error = pair.quadrature_error + sum(
        side.predictive_error * min(side.predictive[0], 1 - side.predictive[0])
        for side in pair.sides
    )
    return Estimate(values, error * np.append(1, data.sizes / data.n))


def _between_means(
    space: Space, data: Data, weights: Estimate, same_base: bool, rtol: float
) -> Estimate:
    """BL from the second side's weight on its base, followed by the differences by class."""
    seen = weights.value[1:] if data.n else np.zeros(1)
    found = space.bounded_lipschitz(
        np.zeros(1, np.int64), weights.value[None, :1], seen[None, None], rtol / 2
    )[0, 0]
    misplaced = weights.error[1:] @ data.multiplicities + weights.error[0] * (not same_base)
    return Estimate(found.value, found.error + 2 * misplaced)
