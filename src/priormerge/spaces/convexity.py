"""BL is a norm, so a few solved problems bracket all those that lie on a line between them."""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from priormerge.arrays import Floats


class Solved(NamedTuple):
    position: float
    masses: Floats
    value: float
    error: float


class ConvexMemory:
    """Values of a norm, at vectors of `masses` whose sum of absolute values bounds that norm.

    Vectors are ordered by their first mass. What one lies off the line through its neighbours is
    charged in full, so the brackets hold wherever the vectors are.
    """

    def __init__(self, rtol: float) -> None:
        self._rtol = rtol
        self._solved: list[Solved] = []

    def value(
        self, masses: Floats, solve: Callable[[], tuple[float, float]]
    ) -> tuple[float, float]:
        """The norm and its error: from a bracket if that is narrow enough, or else from `solve`."""
        position = float(masses[0])
        after = bisect_left(self._solved, position, key=attrgetter("position"))
        nearby = self._solved[max(after - 2, 0) : after + 2]
        # With one base and no ties, all the vectors are multiples of one.
        for known in nearby:
            factor = position / known.position if known.position else 1.0
            residue = float(np.abs(masses - factor * known.masses).sum())
            allowed = abs(factor) * max(self._rtol * known.value / 2, known.error / 4)
            if abs(factor) < 1e6 and residue <= allowed:
                return abs(factor) * known.value, abs(factor) * known.error + residue
        if 0 < after < len(self._solved):
            low, high = self._solved[after - 1 : after + 1]
            chord, off_line = _along(low, high, position, masses)
            floor = 0.0
            for first, second in pairwise(nearby):
                if first is not low and first.position < second.position:
                    extended, residue = _along(first, second, position, masses)
                    floor = max(floor, extended - residue)
            radius, error = abs(chord + off_line - floor) / 2, max(low.error, high.error)
            if radius <= max(self._rtol * floor / 2, error / 2):
                return (chord + off_line + floor) / 2, radius + error
        found = solve()
        insort(self._solved, Solved(position, masses, *found), key=attrgetter("position"))
        return found


def _along(first: Solved, second: Solved, position: float, masses: Floats) -> tuple[float, float]:
    """The height at `position` of the line through two values, and how far `masses` is off it."""
    share = (position - first.position) / (second.position - first.position)
    off_line = np.abs(first.masses + share * (second.masses - first.masses) - masses).sum()
    return first.value + share * (second.value - first.value), float(off_line)


def ends_first(count: int) -> Iterator[int]:
    """0 to count − 1, in an order that keeps halving the gaps."""
    yield from sorted({0, count - 1})
    gaps = [(0, count - 1)]
    for low, high in gaps:
        if high - low > 1:
            yield (middle := (low + high) // 2)
            gaps += [(low, middle), (middle, high)]
