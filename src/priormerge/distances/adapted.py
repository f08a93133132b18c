"""W_AD between two posteriors of the gamma form, with its jump and atom terms."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.gamma_pair import NEW, SEEN, GammaConditionalPair, GammaPair
from priormerge.distances.latent_coupling import pairing_gain
from priormerge.distances.posterior_pair import Quantities
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp
from priormerge.spaces.space import MeanMeasure

#: Where both intensities are random, W_AD is sought to this share and no further.
BOTH_RANDOM_RTOL = 5e-3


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

    @classmethod
    def of_terms(cls, jumps: Estimate, atoms: Estimate, is_known: np.ndarray) -> "Adapted":
        """The sum of the two terms, and NaN where W_AD is not known to exist."""
        unknown = np.where(is_known, 0.0, np.nan)
        total = jumps + atoms + Estimate(unknown, unknown)
        return cls(total, jumps.value + unknown, atoms, total)


def adapted_between(pair: GammaPair, rtol: float) -> Adapted:
    """W_AD for each data set of the batch."""
    tolerance = max(rtol, BOTH_RANDOM_RTOL)
    swap_rtol = tolerance / 8
    swaps = pair.space.has_geometry and all(np.any(side.sigma) for side in pair.sides)
    # Where kinds may be swapped, the split into two terms can jump from one V to the next.
    terms = pair.expect(
        lambda given, _: adapted_given(pair, given, rtol, swap_rtol),
        max(rtol, swap_rtol) if swaps else rtol,
        judged=["total", "probe", "moved"] + ([] if swaps else ["jumps"]),
    )
    total = terms["total"]

    def cost(given: GammaConditionalPair) -> Estimate:
        return adapted_given(pair, given, swap_rtol / 2, swap_rtol / 2)["total"]

    # The rough mode spares the search for a better coupling unless it may save several percent.
    allowed = np.maximum((tolerance if is_sharp(rtol) else 10 * rtol) * total.value, total.error)
    gain = pairing_gain(pair, cost, total.value, np.maximum(0.6 * allowed, pair.unresolved / 2))
    best = Estimate(total.value - gain.value, total.error + gain.error + pair.unresolved)
    kept = np.divide(best.value, total.value, out=np.ones(len(pair.rows)), where=total.value > 0)
    return Adapted(best, kept * terms["jumps"].value, terms["moved"], terms["lowered"])


def adapted_given(
    pair: GammaPair, given: GammaConditionalPair, rtol: float, swap_rtol: float
) -> Quantities:
    """AD as `total`, BL(P, P′) as `moved`, the jump term and the lowered cost, given (V, V′)."""
    moved = pair.mean_distance(given, rtol / 2)
    jumps = given.estimate((given.kind_plan * given.kind_cost).sum(axis=(0, 1)))
    total = jumps + moved
    if pair.space.has_geometry:
        _allow_swaps(pair, given, total, jumps.value, swap_rtol)
    has_data = given.first.seen_shape > 0
    least_cost = np.where(has_data, given.kind_cost.min(axis=(0, 1)), given.kind_cost[NEW, NEW])
    lowered = total.value - (total.value - jumps.value) * least_cost / 2
    # AD has a dip where the two rates are equal, which may be too narrow for the quadrature to
    # notice. The probe has a step at that place, so the quadrature refines there.
    probe = Estimate(total.value * (2 + np.tanh(given.log_rate_ratio / 8)), 2 * total.error)
    return {
        "total": total,
        "probe": probe,
        "moved": moved,
        "jumps": jumps,
        "lowered": Estimate(lowered, total.error),
    }


def _allow_swaps(
    pair: GammaPair, given: GammaConditionalPair, total: Estimate, jumps: Floats, rtol: float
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
        solved, jumps[at] = pair.space.sites[given.rows[at[0]]].two_kinds(
            MeanMeasure(first.new[at], 0.0, first.seen[at]),
            MeanMeasure(0.0, second.new[at], second.seen[at]),
            MeanMeasure(given.surplus[at], 0.0, seen[at])
            if pair.space.same_base
            else MeanMeasure(first.new[at], -second.new[at], seen[at]),
            cost[:, :, *at],
            rtol,
        )
        # The grid was refined for the plan without swaps; this one is allowed twice that error.
        total.value[at], total.error[at] = solved.value, solved.error + 2 * total.error[at]
