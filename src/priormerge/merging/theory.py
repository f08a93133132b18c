"""The merging theorems of Catalano and Lavenant (Bernoulli, 2026), as functions.

Throughout, `base_distance` is a BL distance between a base measure and another law, from 0 to 2.
Two priors on labels share their base, so between them it is 0.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats
from priormerge.checks import discount, finite_number, prior_parameter, whole_number
from priormerge.crm.gamma.gaps import jump_gap
from priormerge.errors import InputError
from priormerge.numerics.roots import falling_root

__all__ = [
    "MergingRate",
    "adapted_limit",
    "atom_bound",
    "dirichlet_guarantee",
    "dirichlet_jumps",
    "distance_limit",
    "guaranteed_size",
    "jump_constant",
    "merging_rate",
    "peak_size",
    "rate_exponent",
    "sigma_gap",
    "switch_exponent",
]


def jump_constant() -> float:
    """C = ∫ |Γ(0, t) − e^(−t)| dt = 0.563. For two Dirichlet processes, n·J → C·|α′ − α|.

    Returns C. Source: Catalano and Lavenant (2026).
    """
    # The integrand changes sign once, and is the derivative of t Γ(0, t).
    crossing = falling_root(lambda t: special.exp1(t) - math.exp(-t), 0.4, 0.1, (0.1, 1.0))
    return float(2 * crossing * special.exp1(crossing))


def dirichlet_jumps(alpha: float, other_alpha: float, n: ArrayLike) -> Floats:
    """The jump term J between two Dirichlet processes. It depends on the data only through n.

    Returns J for each n. Source: Catalano and Lavenant (2026).
    """
    smaller, larger = _ordered(alpha, other_alpha)
    return jump_gap(0.0, 0.0, np.log1p((larger - smaller) / (smaller + _sizes(n))))[()]


def atom_bound(
    alpha: float,
    other_alpha: float,
    n: ArrayLike,
    base_distance: float = 0.0,
    data_distance: ArrayLike = 2.0,
) -> Floats:
    """A bound on the atom term A between two Dirichlet processes after n observations.

    `data_distance` is BL between the empirical distribution and the base measure that goes with
    the *larger* α. Its default, 2, is the worst case over all data, and the true value on labels.
    With the true value the bound is an equality if the two α, or the two bases, are the same.

    Returns the bound for each n. Source: Catalano and Lavenant (2026).
    """
    smaller, larger = _ordered(alpha, other_alpha)
    n = _sizes(n)
    weight_gap = (larger - smaller) / (larger + n) * n / (smaller + n)
    between_bases = smaller / (smaller + n) * _distances("base_distance", base_distance)
    return between_bases + weight_gap * _distances("data_distance", data_distance)


def dirichlet_guarantee(
    alpha: float, other_alpha: float, n: ArrayLike, base_distance: float = 0.0
) -> Floats:
    """A bound on W_AD, and so on W_BL, between two Dirichlet processes given *any* n observations.

    On labels it is W_AD itself.

    Returns the bound for each n. Source: Catalano and Lavenant (2026).
    """
    jumps = dirichlet_jumps(alpha, other_alpha, n)
    return jumps + atom_bound(alpha, other_alpha, n, base_distance)


def guaranteed_size(
    alpha: float, other_alpha: float, tolerance: float, base_distance: float = 0.0
) -> float:
    """The least n from which `dirichlet_guarantee` stays within the tolerance; inf if none does.

    Returns that n. docs/theorems.md gives the argument behind the search.
    """
    smaller, larger = _ordered(alpha, other_alpha)
    if finite_number("tolerance", tolerance) < 0:
        raise InputError(f"The tolerance must be 0 or more, not {tolerance}.")
    # The guarantee is below envelope / n, because J ≤ log((α′ + n) / (α + n)).
    envelope = smaller * float(_distances("base_distance", base_distance)) + 3 * (larger - smaller)
    if envelope == 0:
        return 0
    low, high = 0.0, np.ceil(2 * envelope / tolerance) if tolerance else math.inf
    if math.isinf(high):
        return math.inf
    # It is concave in log((α′ + n) / (α + n)), so it has one peak at most. Zoom in on its last
    # fall through the tolerance, or on the peak.
    while True:
        inner = np.floor(np.expm1(np.linspace(math.log1p(low), math.log1p(high), 200)))
        sizes = np.concatenate([inner, np.floor(np.linspace(low, high, 200))])
        sizes = np.unique(np.clip(sizes, low, high))
        bounds = dirichlet_guarantee(alpha, other_alpha, sizes, base_distance)
        above, peak = np.flatnonzero(bounds > tolerance), int(np.argmax(bounds))
        ends = [above[-1], above[-1] + 1] if above.size else [peak - 1, peak + 1]
        next_low, next_high = sizes.take(ends, mode="clip")
        if (next_low, next_high) == (low, high):
            return int(high) if above.size else 0
        low, high = next_low, next_high


def peak_size(alpha: float, other_alpha: float) -> float:
    """√(αα′), the n at which two Dirichlet processes differ most in how they weigh the data.

    With one base measure, the atom term is that difference times BL between the data and the
    base. The jump term falls from the start, so while that BL is steady W_AD peaks earlier, if
    it rises at all.

    Returns that n. Source: Catalano and Lavenant (2026).
    """
    return math.sqrt(math.prod(_ordered(alpha, other_alpha)))


@dataclass(frozen=True)
class MergingRate:
    """The order of a bound on W_BL, up to a constant that depends on the priors.

    With "few clusters" the order is n^(−1/(1+σ)), whatever k is. With "many clusters" it is k/n.

    Source: Catalano and Lavenant (2026).
    """

    value: float
    regime: Literal["few clusters", "many clusters"]


def merging_rate(sigma: float, n: int, k: int) -> MergingRate:
    """max(n^(−1/(1+σ)), k/n), for a generalized gamma prior against a Dirichlet process.

    It is a rate for large n with k ≪ n. With σ = 0 both are Dirichlet, and it is 1/n for any k.

    Returns a `MergingRate`. Source: Catalano and Lavenant (2026).
    """
    sigma, n, k = discount(sigma), whole_number("n", n, 1), whole_number("k", k, 1)
    if k > n:
        raise InputError(f"{n:,} observations cannot hold k = {k:,} distinct values.")
    few = n ** (-1 / (1 + sigma))
    if sigma and k / n > few:
        return MergingRate(k / n, "many clusters")
    return MergingRate(few, "few clusters")


def rate_exponent(sigma: float, growth: float) -> float:
    """The slope of `merging_rate` on log-log axes, when k grows like n^growth.

    Returns the slope, from -1 to 0. Source: Catalano and Lavenant (2026).
    """
    sigma, growth = discount(sigma), finite_number("growth", growth)
    if not 0 <= growth <= 1:
        raise InputError(f"The growth of k must lie between 0 and 1, not {growth}.")
    return max(switch_exponent(sigma), growth) - 1 if sigma else -1.0


def switch_exponent(sigma: float) -> float:
    """q = σ/(1+σ): the regime changes from few clusters to many at k ≈ n^q.

    Returns q. Source: Catalano and Lavenant (2026).
    """
    return discount(sigma) / (1 + discount(sigma))


def sigma_gap(sigma: float) -> float:
    """J(σ), the distance W_* between generalized gamma and gamma jumps of mean 1 and rate 1.

    Returns J(σ). Source: Catalano and Lavenant (2026).
    """
    return float(jump_gap(discount(sigma), 0.0, 0.0))


def adapted_limit(sigma: float, base_distance: float = 2.0) -> float:
    """σ·(J(σ) + BL(P₀, P)), the limit of W_AD between generalized gamma and Dirichlet posteriors.

    The data are i.i.d. from a continuous P, and P₀ is the base of the generalized gamma. The
    default BL(P₀, P) = 2 is that of labels which never repeat. For σ > 0 the limit is never 0.

    Returns the limit. Source: Catalano and Lavenant (2026).
    """
    return discount(sigma) * sigma_gap(sigma) + distance_limit(sigma, base_distance)


def distance_limit(sigma: float, base_distance: float) -> float:
    """σ·BL(P₀, P), the limit of W_BL itself for data on the line, as in `adapted_limit`.

    So opinions do merge if the base is the truth.

    Returns the limit.
    """
    return discount(sigma) * float(_distances("base_distance", base_distance))


def _ordered(alpha: float, other_alpha: float) -> list[float]:
    return sorted([prior_parameter("alpha", alpha), prior_parameter("other_alpha", other_alpha)])


def _sizes(n: ArrayLike) -> Floats:
    sizes = np.asarray(n, dtype=float)
    if not np.all(np.isfinite(sizes) & (sizes >= 0)):
        raise InputError("Every size n must be a finite number, 0 or more.")
    return sizes


def _distances(name: str, value: ArrayLike) -> Floats:
    distances = np.asarray(value, dtype=float)
    if not np.all((distances >= 0) & (distances <= 2 + 1e-9)):  # a computed 2 may be rounded up
        raise InputError(f"{name} is a BL distance, and must lie between 0 and 2.")
    return distances
