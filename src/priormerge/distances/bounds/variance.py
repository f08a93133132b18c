"""The variance bound: paired jumps differ with mean zero, so the differences mostly cancel.

Couple the mean measures, leaving their common mass in place, and pair the jumps by rank. Then
μ − μ′ = Σ (s − s′) δ(x) + Σ s′ (δ(x) − δ(y)). The second sum costs BL(P, P′), and the space bounds
the first from its variance. The two sides may trade roles, and the better way is kept.
"""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.pairs import NEW, SEEN, Given, PosteriorPair, Side
from priormerge.measures.gamma.gaps import squared_gap
from priormerge.numerics.estimate import Estimate
from priormerge.spaces.space import Blend


def fluctuation(pair: PosteriorPair, rows: Ints, rtol: float) -> Floats:
    """What the variance bound adds to E BL(P, P′), for the chosen data sets."""
    classes = pair.histograms.sizes.shape[1]

    def moments(given: Given) -> Estimate:
        squares = given.by_kinds(squared_gap) / given.first.rate
        same_base = pair.space.same_base
        spreads, variances, variations = [], [], []
        for side, sign, axes in ((given.first, 1, (0, 1, 2, 3)), (given.second, -1, (1, 0, 2, 3))):
            leaving_new = np.maximum(sign * given.surplus, 0.0) if same_base else side.new
            leaving = leaving_new, np.maximum(sign * given.seen_difference, 0.0)
            variance = _weighted(side, squares.transpose(axes), *leaving)
            seen = pair.space.over_atoms(given.rows, np.moveaxis(variance[1:], 0, -1))
            spreads.append(np.sqrt(variance[0] + seen))
            # By Cauchy–Schwarz, E √M(A) ≤ √(E ρ · E M(A)/ρ). With ρ² = M(X) little is lost.
            variances.append(variance / np.maximum(spreads[-1], 1e-150))
            variations.append(_weighted(side, given.kind_cost.transpose(axes), *leaving))
        return Estimate.rounded(np.concatenate([spreads, *variances, *variations]), 1e-7)

    means = pair.expect(moments, rtol, rows, judged=2).high
    spreads, tables = means[:2], means[2:].reshape(2, 2, 1 + classes, len(rows))
    variances, variations = tables[0] * spreads[:, None], tables[1]
    return np.array(
        [
            min(
                pair.space.fluctuation(
                    row, _blend(variances[side, :, at], side), _blend(variations[side, :, at], side)
                )
                for side in (0, 1)
            )
            for at, row in enumerate(rows)
        ]
    )


def _weighted(side: Side, cost: Floats, leaving_new: Floats, leaving_seen: Floats) -> Floats:
    """(1 + C, R, Q): the mean measure times `cost`; mass that leaves meets the dearer kind."""
    dearer_new = np.maximum(cost[NEW, SEEN] - cost[NEW, NEW], 0.0) * (side.seen_shape > 0)
    dearer_seen = np.maximum(cost[SEEN, NEW] - cost[SEEN, SEEN], 0.0)
    new = side.new * cost[NEW, NEW] + leaving_new * dearer_new
    is_real = side.histograms.multiplicities[:, None, :] > 0
    seen = (side.seen * is_real) * cost[SEEN, SEEN, ..., None]
    seen += (leaving_seen * is_real) * dearer_seen[..., None]
    return np.concatenate([[new], np.moveaxis(seen, -1, 0)])


def _blend(table: Floats, side: int) -> Blend:
    return Blend(table[0] * (side == 0), table[0] * (side == 1), table[1:])
