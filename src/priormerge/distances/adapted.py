"""W_AD between two posteriors of the gamma form, with its jump and atom terms."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.pairing import pairing_gain
from priormerge.distances.pairs import NEW, SEEN, Given, PosteriorPair
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp
from priormerge.spaces.space import Blend

#: Where both intensities are random, W_AD is sought to this share and no further.
BOTH_RANDOM_RTOL = 5e-3
_GAP_ERROR = 1e-8


@dataclass(frozen=True, eq=False)
class Adapted:
    """W_AD and its jump term, and two by-products of pairing V and V′ by their quantiles.

    `moved` is E BL(P, P′), the atom term of the plan that ignores kinds. `lowered` is the cost of
    AD's plan when paired jumps move only the smaller of their two masses.
    """

    total: Estimate
    jumps: Floats
    moved: Estimate
    lowered: Estimate


def adapted_between(pair: PosteriorPair, rtol: float) -> Adapted:
    """W_AD for each data set of the batch."""
    tolerance = max(rtol, BOTH_RANDOM_RTOL)
    swap_rtol = tolerance / 8
    swaps = all(prior.sigma > 0 for prior in pair.priors) and pair.space.has_geometry
    # Where kinds may be swapped, the split into two terms can jump from one V to the next.
    terms = pair.expect(
        lambda given: adapted_given(pair, given, rtol, swap_rtol),
        max(rtol, swap_rtol) if swaps else rtol,
        judged=3 if swaps else 4,
    )
    total, _, moved, jumps, lowered = (terms[index] for index in range(5))

    def cost(given: Given) -> Estimate:
        return adapted_given(pair, given, swap_rtol / 2, swap_rtol / 2)[0]

    # The rough mode spares the search for a better coupling unless it may save several percent.
    allowed = np.maximum((tolerance if is_sharp(rtol) else 10 * rtol) * total.value, total.error)
    gain = pairing_gain(pair, cost, total.value, 0.6 * allowed)
    best = Estimate(total.value - gain.value, total.error + gain.error + 2 * pair.unresolved)
    kept = np.divide(best.value, total.value, out=np.ones(len(pair.rows)), where=total.value > 0)
    return Adapted(best, kept * jumps.value, moved, lowered)


def adapted_given(pair: PosteriorPair, given: Given, rtol: float, swap_rtol: float) -> Estimate:
    """AD, a probe, BL(P, P′), the jump term and the lowered cost, given (V, V′)."""
    moved = pair.mean_distance(given, rtol / 2)
    jumps = Estimate.rounded((given.kind_plan * given.kind_cost).sum(axis=(0, 1)), _GAP_ERROR)
    total = jumps + moved
    if pair.space.has_geometry:
        _allow_swaps(pair, given, total, jumps.value, swap_rtol)
    has_data = given.first.seen_shape > 0
    least_cost = np.where(has_data, given.kind_cost.min(axis=(0, 1)), given.kind_cost[NEW, NEW])
    lowered = total.value - (total.value - jumps.value) * least_cost / 2
    # AD dips where the rates meet. A step there makes the quadrature look, however narrow the dip.
    probe = Estimate(total.value * (2 + np.tanh(given.log_rate_ratio / 8)), 2 * total.error)
    return Estimate.stack([total, probe, moved, jumps, Estimate(lowered, total.error)])


def _allow_swaps(
    pair: PosteriorPair, given: Given, total: Estimate, jumps: Floats, rtol: float
) -> None:
    """Correct `total` and `jumps` where the best plan changes more kinds than the totals force.

    Each unit sent from new to seen, with one sent back, costs δ. For δ > 0 that can only replace
    a move from one observed value to another, and with one base it replaces no move at all.
    """
    cost, plan = given.kind_cost, given.kind_plan
    delta = (cost[NEW, SEEN] - cost[NEW, NEW]) + (cost[SEEN, NEW] - cost[SEEN, SEEN])
    seen = given.seen_difference
    both_signs = np.minimum(
        *(pair.space.over_atoms(given.rows, np.maximum(sign * seen, 0.0)) for sign in (1, -1))
    )
    staying = np.minimum(plan[NEW, NEW], plan[SEEN, SEEN])
    reach = delta * np.where(delta > 0, both_signs * (not pair.space.same_base), staying)
    is_small = np.abs(reach) <= rtol * total.value
    total.value[is_small] += reach[is_small] / 2
    total.error[is_small] += np.abs(reach[is_small]) / 2
    first, second = given.first, given.second
    for at in zip(*np.nonzero(~is_small), strict=True):
        solved, jumps[at] = pair.space.two_kinds(
            given.rows[at[0]],
            Blend(first.new[at], 0.0, first.seen[at]),
            Blend(0.0, second.new[at], second.seen[at]),
            Blend(given.surplus[at], 0.0, seen[at])
            if pair.space.same_base
            else Blend(first.new[at], -second.new[at], seen[at]),
            cost[:, :, *at],
            rtol,
        )
        # The grid was refined for the plan without swaps; this one is allowed twice that error.
        total.value[at], total.error[at] = solved.value, solved.error + 2 * total.error[at]
