"""The matched coupling: an upper bound that leaves every observed atom where it is."""

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.pairs import Given, PosteriorPair
from priormerge.measures.gamma.gaps import jump_gap
from priormerge.measures.gamma.laws import gamma_w1
from priormerge.numerics.estimate import Estimate

_CLOSED_FORM_ERROR = 1e-8


def matched_coupling(pair: PosteriorPair, base_distance: float, rtol: float) -> Estimate:
    """Pair the two jumps at each observed value by their quantiles, and the unseen jumps by rank.

    The components are the bound, its unseen part g, and W₁ at one atom of each count class.
    """

    def cost(given: Given) -> Estimate:
        first, second = given.first, given.second
        log_rate = given.log_rate_ratio
        # Padding gets a ratio at which nothing crosses, so that it costs nothing.
        is_real = first.histograms.multiplicities[:, None, :] > 0
        difference = np.where(is_real, first.sigma - second.sigma, 0.0)
        atoms = gamma_w1(first.shapes, difference, log_rate[..., None]) / first.rate[..., None]
        unseen = first.new * jump_gap(first.sigma, second.sigma, log_rate, given.log_new_ratio)
        moved = cost_of_moving(base_distance, first.new, second.new, unseen)
        total = pair.space.over_atoms(given.rows, atoms) + unseen + moved
        parts = np.concatenate([[total, unseen], np.moveaxis(atoms * is_real, -1, 0)])
        return Estimate.rounded(parts, _CLOSED_FORM_ERROR)

    return pair.expect(cost, rtol, judged=1)


def cost_of_moving(base_distance: float, new: Floats, other_new: Floats, gap: Floats) -> Floats:
    """Paired unseen jumps have (w + w′ − g)/2 in common, which moves from base to base."""
    return base_distance * np.maximum(new + other_new - gap, 0.0) / 2
