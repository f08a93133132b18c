"""The variance bound in any metric space: summation by parts along a tree of nested cells.

Write f(x) as the sum of its increments on the way from x to a root, where |f| ≤ 1. Then BL(ξ) is
at most the sum over edges of length × |ξ(all points below the edge)|.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints

_CENTRE_COUNTS = (1, 4, 16, 64, 256)


@dataclass(frozen=True, eq=False)
class PointTree:
    """Centres chosen farthest first, each hung on the nearest earlier one or, at 1, on the root.

    `cells` holds, for several numbers of centres, each leaf's nearest one and its distance.
    """

    parents: list[int]
    lengths: list[float]
    cells: list[tuple[int, Ints, Floats]]

    @classmethod
    def of(cls, candidates: Any, leaves: Any, costs: Callable[[Any, Any], Floats]) -> "PointTree":
        """The tree with centres among `candidates`, for measures on `leaves`."""
        points, first_leaf = np.concatenate([candidates, leaves]), len(candidates)
        # A central first point keeps the longest edges short.
        stride = 1 + first_leaf // 32
        centre = stride * int(costs(candidates[::stride], candidates[::stride]).sum(1).argmin())
        nearest, distances = np.full(len(points), -1), np.full(len(points), np.inf)
        parents, lengths, cells = [], [], []
        for count in range(1, _CENTRE_COUNTS[-1] + 1):
            parents.append(int(nearest[centre]) if distances[centre] < 1 else -1)
            lengths.append(min(float(distances[centre]), 1.0))
            to_centre = costs(points[centre : centre + 1], points)[0]
            nearest = np.where(to_centre < distances, count - 1, nearest)
            distances = np.minimum(to_centre, distances)
            centre = int(distances[:first_leaf].argmax())
            # Cells of a few leaves each gain nothing from cancellation.
            is_last = not distances[centre] or count * 16 > len(leaves)
            if count in _CENTRE_COUNTS or is_last:
                cells.append((count, nearest[first_leaf:], distances[first_leaf:]))
            if is_last:
                break
        return cls(parents, lengths, cells)

    def bound(self, masses: Floats, grains: Floats) -> float:
        """A bound on E BL(ξ), from its variance and its variation at each leaf, (2, leaves).

        `grains` are the same two for one leaf that was sampled from a continuous base, or zeros.
        Every sum of such leaves is raised by at least two standard errors of plain sampling.
        """
        return min(self._bound(masses, grains, *cells) for cells in self.cells)

    def _bound(
        self, masses: Floats, grains: Floats, count: int, nearest: Ints, distances: Floats
    ) -> float:
        # A leaf that is 1 or more from every centre hangs on the root itself.
        stems = np.minimum(distances, 1.0)
        total = stems @ masses[1] + 3 * np.sqrt(grains[1] * (stems**2 @ masses[1]))
        below = np.array([np.bincount(nearest, (stems < 1) * x, count) for x in masses], float)
        for centre in reversed(range(count)):
            if self.parents[centre] >= 0:
                below[:, self.parents[centre]] += below[:, centre]
        roots = np.sqrt(below) + np.sqrt(grains)[:, None]
        return float(total + np.minimum(roots[0], roots[1] ** 2) @ self.lengths[:count])
