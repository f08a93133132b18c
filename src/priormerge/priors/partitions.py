"""Probabilities of partitions, for priors under which they are a weight W(n, k) times a product."""

from collections.abc import Callable

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.measures.data import Data
from priormerge.numerics.special import log_rising

_STATES_AT_ONCE = 250


def log_count_factor(sigma: float, data: Data) -> float:
    """Σ log (1 - σ)_(n_i - 1)."""
    return float(log_rising(1 - sigma, data.sizes.astype(np.float64) - 1) @ data.multiplicities)


def cluster_probabilities(
    log_weight: Callable[[Floats, Floats], Floats], sigma: float, n: int
) -> Floats:
    """P(k clusters) = W(n, k) S(n, k) for k = 1..n."""
    limits.refuse_above(limits.CLUSTER_PROBABILITIES, n, "observations", "Use expected_clusters.")
    blocks = np.split(np.arange(1.0, n + 1), range(_STATES_AT_ONCE, n, _STATES_AT_ONCE))
    log_weights = np.concatenate([log_weight(np.full(len(k), float(n)), k) for k in blocks])
    return np.exp(np.minimum(log_weights + _log_stirling_numbers(sigma, n), 0))


def _log_stirling_numbers(sigma: float, n: int) -> Floats:
    """log S(n, k) for k = 1..n, where S(m + 1, k) = S(m, k - 1) + (m - kσ) S(m, k).

    The recursion runs on the ratios S(m, k - 1) / S(m, k), which neither overflow nor cancel.
    """
    ratios = np.zeros(n)
    k = np.arange(1.0, n + 1)
    kept = k * (1 - sigma)
    for m in range(1, n):
        growth = ratios[:m] + kept[:m] + (m - k[:m])  # S(m + 1, k) / S(m, k)
        ratios[1:m] *= growth[:-1] / growth[1:]
        ratios[m] = growth[-1]
    return np.append(np.cumsum(np.log(ratios[:0:-1]))[::-1], 0.0)
