"""The exact bounded Lipschitz norm of a signed measure on the line.

With F the running sum of the weights and d the gaps between the sorted atoms,

    BL = min over g of  Σ d_i |F_i − g_i| + Σ |g_i − g_(i−1)|,

where g starts at 0 and ends at the total weight. From left to right, the least cost so far is a
convex piecewise-linear function of g with slopes from −1 to 1, held as its kinks. Each gap takes
up to d_i of kink from either end and moves it to F_i. All the places F_i are known beforehand, so
they are ranked once, and the double-ended queue of kinks is a tree of bits over the ranks.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled
from priormerge.transport.sorting import sort_with_order

# Gaps of 2 and more all act alike. One well past 2 leaves no rounding residue of earlier kinks.
_FAR = 3.0


@compiled
def sweep(gaps: Floats, weights: Floats) -> float:
    """The BL norm of signed `weights` (m,) at sorted atoms that are `gaps` (m − 1,) apart."""
    return _move_kinks(gaps, weights, _FAR, np.empty((0, 2)))[0]


@compiled
def optimal_flow(gaps: Floats, weights: Floats) -> Floats:
    """The rightward flow along each gap in a plan that attains `sweep(gaps, weights)`.

    BL = Σ gaps·|flow| + Σ |weights + inflow − outflow|. The flow is exactly 0 where nothing
    moves, which includes every gap of 2 or more.
    """
    ends = np.empty((len(weights), 2))
    _move_kinks(gaps, weights, _FAR, ends)
    flow = np.empty(len(weights))
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
        flow[i] = total
    unmoved = total  # g, traced back from its last value
    for i in range(len(gaps) - 1, -1, -1):
        unmoved = min(max(unmoved, ends[i, 0]), ends[i, 1])
        flow[i] -= unmoved
    return flow[: len(gaps)]


class CostSoFar(NamedTuple):
    """The function `least` + Σ kinks·|g − places|/2 of g, after atoms of this `total` weight."""

    least: float
    total: float
    places: Floats
    kinks: Floats

    @classmethod
    def of(cls, gaps: Floats, weights: Floats, last_gap: float) -> "CostSoFar":
        """The sweep of one part of the line, up to `last_gap` past its last atom."""
        return cls(*_move_kinks(gaps, weights, last_gap, np.empty((0, 2))))

    def meeting(self, other: "CostSoFar") -> float:
        """BL of the whole line, where `other` was swept from the far end to the same point."""
        least = _least_sum(
            self.places, self.kinks, other.places, other.kinks, self.total + other.total
        )
        return self.least + other.least + least


@compiled
def _least_sum(
    places: Floats, kinks: Floats, other_places: Floats, other_kinks: Floats, total: float
) -> float:
    """The least sum of two sets of kinks, one at g and one at total − g: at their median."""
    i, j, passed, median = 0, len(other_places) - 1, 0.0, 0.0
    while passed < 2.0 and (i < len(places) or j >= 0):
        if j < 0 or (i < len(places) and places[i] <= total - other_places[j]):
            median, passed, i = places[i], passed + kinks[i], i + 1
        else:
            median, passed, j = total - other_places[j], passed + other_kinks[j], j - 1
    twice_cost = 0.0
    for i in range(len(places)):
        twice_cost += kinks[i] * abs(median - places[i])
    for j in range(len(other_places)):
        twice_cost += other_kinks[j] * abs(median - (total - other_places[j]))
    return twice_cost / 2


@compiled
def _move_kinks(
    gaps: Floats, weights: Floats, last_gap: float, ends: Floats
) -> tuple[float, float, Floats, Floats]:
    """The parts of a `CostSoFar`. `ends`, unless empty, gets each gap's outermost kinks."""
    size = len(weights)
    running = np.empty(size + 1)
    running[0] = 0.0
    for i in range(size):
        running[i + 1] = running[i] + weights[i]
    if not abs(running[size]) < np.inf:
        return np.nan, np.nan, running[:0], running[:0]
    places, order = sort_with_order(running)
    ranks = np.empty(size + 1, np.uint32)
    for rank in range(size + 1):
        ranks[order[rank]] = rank

    depth = 1
    while size >> (6 * depth):
        depth += 1
    queue = np.zeros((depth, (size >> 6) + 1), np.int64)
    kinks = running  # no longer needed, and fresh memory is slow
    lowest = highest = np.int64(ranks[0])
    _add(queue, lowest)
    kinks[lowest] = 2.0

    twice_cost = 0.0
    for i in range(size):
        gap = gaps[i] if i < size - 1 else last_gap
        gap = gap if gap < 2.0 else _FAR
        added = np.int64(ranks[i + 1])
        place = places[added]
        _add(queue, added)
        lowest, highest = min(lowest, added), max(highest, added)

        from_below = 0.0
        while lowest != added:
            taken = min(kinks[lowest], gap - from_below)
            from_below += taken
            twice_cost += taken * (place - places[lowest])
            if taken < kinks[lowest]:
                kinks[lowest] -= taken
                break
            lowest = _drop_end(queue, lowest, True)
        from_above = 0.0
        while highest != added:
            taken = min(kinks[highest], gap - from_above)
            from_above += taken
            twice_cost += taken * (places[highest] - place)
            if taken < kinks[highest]:
                kinks[highest] -= taken
                break
            highest = _drop_end(queue, highest, False)
        kinks[added] = from_below + from_above

        if len(ends):
            ends[i, 0], ends[i, 1] = places[lowest], places[highest]

    total, count = places[ranks[size]], 0
    for rank in range(lowest, highest + 1):
        places[count], kinks[count] = places[rank], kinks[rank]
        count += queue[0, rank >> 6] >> (rank & 63) & 1
    return twice_cost / 2, total, places[:count], kinks[:count]


@compiled
def _add(queue: Ints, rank: int) -> None:
    """Row 0 of `queue` has a bit for each rank; each further row has one for each word in use."""
    for level in range(len(queue)):
        word = queue[level, rank >> 6]
        queue[level, rank >> 6] = word | 1 << (rank & 63)
        if word:
            break
        rank >>= 6


@compiled
def _drop_end(queue: Ints, rank: int, is_lowest: bool) -> int:
    """Remove the lowest or the highest rank, which is not the only one, and return the next."""
    level = 0
    while True:
        queue[level, rank >> 6] ^= 1 << (rank & 63)
        rank >>= 6
        if queue[level, rank]:
            break
        level += 1
    while level >= 0:
        word = queue[level, rank]
        rank = (rank << 6) + (trailing_zeros(word) if is_lowest else 63 - leading_zeros(word))
        level -= 1
    return rank
