"""The matched coupling: an upper bound that leaves every observed atom where it is.

The two jumps at each observed value are paired by their quantiles, and the unseen jumps by rank.
"""

from typing import NamedTuple

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.posterior_pair import ConditionalPair, PosteriorPair, Quantities
from priormerge.numerics.estimate import Estimate


class Matched(NamedTuple):
    """The bound, W_* between the unseen jumps, and (S, C) W₁ at one atom of each count class."""

    cost: Estimate
    unseen: Estimate
    seen: Estimate


def matched_coupling(pair: PosteriorPair, base_distance: float, rtol: float) -> Matched:
    """The expected cost for each data set, and its parts."""

    def costs(given: ConditionalPair, _: Ints) -> Quantities:
        seen, unseen = given.seen_gaps(), given.unseen_cost(base_distance)
        at_atoms = given.estimate(pair.space.over_atoms(given.rows, seen))
        return {
            "cost": at_atoms + unseen.gap + unseen.moved,
            "unseen": unseen.gap,
            "seen": given.estimate(seen),
        }

    return Matched(**pair.expect(costs, rtol, judged=["cost"]))


def matched_spread(pair: PosteriorPair, rows: Ints) -> Floats:
    """An upper bound on the mean, over the latents, of the standard deviation of μ(X) − μ′(X)."""

    def spread(given: ConditionalPair, _: Ints) -> Quantities:
        unseen, seen = given.paired_variances()
        return {"spread": given.estimate(np.sqrt(unseen + pair.space.over_atoms(given.rows, seen)))}

    return pair.expect(spread, 0.1, rows=rows, atol=pair.spread_noise[rows])["spread"].high
