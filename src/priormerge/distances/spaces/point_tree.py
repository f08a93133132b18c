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

    `cells` holds, for several numbers of centres, each point's nearest one and its distance.
    """

    parents: list[int]
    lengths: list[float]
    cells: list[tuple[int, Ints, Floats]]

    @classmethod
    def of(cls, points: Any, costs: Callable[[Any, Any], Floats]) -> "PointTree":
        # A central first point keeps the longest edges short.
        some = points[:: 1 + len(points) // 32]
        centre = int(costs(some, some).sum(axis=1).argmin()) * (1 + len(points) // 32)
        nearest, distances = np.full(len(points), -1), np.full(len(points), np.inf)
        parents, lengths, cells = [], [], []
        for count in range(1, _CENTRE_COUNTS[-1] + 1):
            parents.append(int(nearest[centre]) if distances[centre] < 1 else -1)
            lengths.append(min(float(distances[centre]), 1.0))
            to_centre = costs(points[centre : centre + 1], points)[0]
            nearest = np.where(to_centre < distances, count - 1, nearest)
            distances = np.minimum(to_centre, distances)
            centre = int(distances.argmax())
            if count in _CENTRE_COUNTS or not distances[centre]:
                cells.append((count, nearest, distances))
            if not distances[centre]:
                break
        return cls(parents, lengths, cells)

    def bound(self, variance: Floats, variation: Floats) -> float:
        """A bound on E BL(ξ), from its variance and its variation at each point."""
        return min(self._bound(variance, variation, *cells) for cells in self.cells)

    def _bound(
        self, variance: Floats, variation: Floats, count: int, nearest: Ints, distances: Floats
    ) -> float:
        total = float(np.minimum(distances, 1.0) @ variation)
        # A point 1 or more from every centre hangs on the root itself.
        below = [np.bincount(nearest, (distances < 1) * x, count) for x in (variance, variation)]
        variances, variations = (x.tolist() for x in below)
        for centre in reversed(range(count)):
            total += self.lengths[centre] * min(variances[centre] ** 0.5, variations[centre])
            if (parent := self.parents[centre]) >= 0:
                variances[parent] += variances[centre]
                variations[parent] += variations[centre]
        return total
