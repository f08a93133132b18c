"""The variance bound under the matched coupling, where no adapted coupling is known.

Given the latents, put the second side's unseen jumps at the first side's places, at a cost of
w′·BL(P₀, P₀′). What is left of μ − μ′ is its mean, plus a centred measure that is independent on
disjoint sets, which the space bounds from its variance.
"""

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import Floats
from priormerge.distances.general_crm.pair import GeneralPair
from priormerge.distances.general_crm.sides import Parts
from priormerge.measures.jumps.gaps import tail_gaps
from priormerge.numerics.estimate import Estimate
from priormerge.spaces import Space
from priormerge.spaces.space import Blend

_SCORES = np.linspace(-6.0, 6.0, 33)
_NORMAL_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.sqrt(2 * np.pi) * (_SCORES[1] - _SCORES[0])
_RANKS = np.exp(np.arange(-40.0, 60.1, 0.5))
_RTOL = 1e-2


def variance_bound(pair: GeneralPair, space: Space, base_distance: float) -> float:
    """An upper bound on W_BL that falls with the spread of the posteriors, unlike their gaps."""

    def moments(first: Parts, second: Parts) -> Estimate:
        new, count = second.unseen.means, len(second.unseen.means)
        seen_difference = first.seen_means - second.seen_means
        ranked = first.unseen.inverse_tails(_RANKS) - second.unseen.inverse_tails(_RANKS)
        variances = _sum_from_above(ranked**2 * _RANKS / 2)[None]
        means = Estimate.rounded(np.zeros(count))
        if first.seen and second.seen:
            levels = ndtr(_SCORES)
            paired = first.seen.inverse_tails(levels) - second.seen.inverse_tails(levels)
            squares = (paired - seen_difference.reshape(-1, 1)) ** 2 * _NORMAL_WEIGHTS
            variances = np.vstack([variances, _sum_from_above(squares).reshape(count, -1).T])
            means = space.bounded_lipschitz(
                np.zeros(1, np.int64), np.zeros((1, count)), seen_difference[None], _RTOL / 10
            )[0]
        moved = means.high + new * base_distance + pair.quadrature_error
        unseen_gap = tail_gaps(first.unseen, second.unseen)
        return Estimate.rounded(np.vstack([moved, 2 * unseen_gap, variances]))

    # The bound is concave in the variances, so it may be taken at their means.
    means = pair.expect(moments, _RTOL, judged=3).high
    seen = means[3:] if pair.data.n else np.zeros(1)
    variance, variation = Blend(means[2], 0.0, seen), Blend(means[1], 0.0, np.sqrt(seen))
    return float(means[0] + space.fluctuation(0, variance, variation))


def _sum_from_above(terms: Floats) -> Floats:
    """A trapezoid rule, raised by what half of its points miss and by tails that still matter."""
    total = terms.sum(axis=1)
    return total + 2 * np.abs(total - 2 * terms[:, ::2].sum(axis=1)) + 1e3 * terms[:, 0]
