"""Two base measures as weights on one finite set of points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from priormerge.arrays import Floats
from priormerge.data.base import Base
from priormerge.data.bases import WeightedPoints


@dataclass(frozen=True, eq=False)
class BasePoints:
    """`weights` (2, points) are P₀ and P₀′, and `counts` how many points each base brought.

    A point `is_sampled` if its base has no list of atoms.
    """

    points: Any
    weights: Floats
    counts: list[int]
    is_sampled: np.ndarray

    @classmethod
    def of(cls, bases: tuple[Base, ...], size: int, rng: int, may_share: bool) -> "BasePoints":
        """`size` points for each base that is sampled. Their order is the same for either order.

        Two bases with densities share their points if they `may_share`. Each point is then split
        in the ratio of the densities, so that what the bases have in common cancels.
        """
        rules = [base.quadrature(size, rng) for base in bases]
        order = sorted(
            range(len(bases)), key=lambda side: repr([x[:64].tolist() for x in rules[side]])
        )
        points = joined_points(*(rules[side][0] for side in order))
        counts = [len(rules[side][1]) for side in order]
        owners = np.repeat(order, counts)
        own_weights = np.concatenate([rules[side][1] for side in order])
        weights = np.array([own_weights * (owners == side) for side in (0, len(bases) - 1)])
        is_sampled = np.array([not isinstance(base, WeightedPoints) for base in bases])
        if may_share and is_sampled.sum() == 2:
            with np.errstate(all="ignore"):
                densities = np.array([base.log_density(points) for base in bases])
            at_own = densities[owners, np.arange(len(owners))]
            if np.isfinite(at_own).all() and not np.isnan(densities).any():
                weights = expit(densities - densities[::-1])
                weights /= weights.sum(axis=1, keepdims=True)
        return cls(points, weights, counts, is_sampled[owners])


def joined_points(*parts: Any) -> Any:
    """One array of points, in which numbers do not turn into text beside names."""
    are_numbers = all(points.dtype.kind in "iuf" for points in parts)
    return np.concatenate(parts, dtype=None if are_numbers else object)
