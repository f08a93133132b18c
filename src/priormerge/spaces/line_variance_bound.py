"""The variance bound on the line, with the line cut into the cells that make it least.

For a centred, independently scattered ξ with variance measure M, summation by parts from the
median of M gives E BL(ξ on a cell) ≤ √M(cell) + ∫ √min(M left of x, M right of x) dx.
"""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled

_CUTS_PER_UNIT = 3
# Where M is even, the best cells are about 2 units long.
_LONGEST_CELL = 8 * _CUTS_PER_UNIT


def least_cell_bound(gaps: Floats, upto: Floats, inside: Floats, variation: Floats) -> float:
    """Bound E BL(ξ), each cell by its variance or by its `variation`, whichever is less.

    `upto` (m,) is M up to and including each node, `inside` (m − 1,) the mean of M's distribution
    function over each gap, and `variation` (m,) the mass of the variation up to each node.
    """
    # A first gap of no length stands for everything up to the first node.
    gaps, upto, inside, variation = (np.append(0.0, x) for x in (gaps, upto, inside, variation))
    bins = np.floor(np.cumsum(np.minimum(gaps, 1.0)) * _CUTS_PER_UNIT)
    may_cut = np.ones(len(upto), dtype=bool)
    may_cut[2:-1] = (bins[1:-1] != bins[:-2]) | (gaps[2:] * _CUTS_PER_UNIT > 1)
    cuts = np.flatnonzero(may_cut)
    lengths = np.add.reduceat(gaps, cuts[:-1])
    means = np.add.reduceat(gaps * inside, cuts[:-1]) / np.maximum(lengths, 1e-300)
    # Cuts are chosen on this coarse grid, and then priced on the fine one.
    starts = _best_starts(lengths, upto[cuts], means, variation[cuts])
    return _priced(gaps, upto, inside, variation, cuts, starts)


@compiled
def _cell_bound(
    gaps: Floats, upto: Floats, inside: Floats, variation: Floats, start: int, end: int
) -> float:
    bound = np.sqrt(max(upto[end] - upto[start], 0.0))
    for gap in range(start, end):
        lesser = min(inside[gap] - upto[start], upto[end] - inside[gap])
        bound += gaps[gap] * np.sqrt(max(lesser, 0.0))
    return min(bound, variation[end] - variation[start])


@compiled
def _best_starts(gaps: Floats, upto: Floats, inside: Floats, variation: Floats) -> Ints:
    """For each cut, where the last cell starts in the best division of the line up to it."""
    least, starts = np.zeros(len(upto)), np.zeros(len(upto), np.int64)
    for end in range(1, len(upto)):
        least[end] = np.inf
        for start in range(max(end - _LONGEST_CELL, 0), end):
            total = least[start] + _cell_bound(gaps, upto, inside, variation, start, end)
            if total < least[end]:
                least[end], starts[end] = total, start
    return starts


@compiled
def _priced(
    gaps: Floats, upto: Floats, inside: Floats, variation: Floats, cuts: Ints, starts: Ints
) -> float:
    total, end = 0.0, len(cuts) - 1
    while end > 0:
        total += _cell_bound(gaps, upto, inside, variation, cuts[starts[end]], cuts[end])
        end = starts[end]
    return min(total, _cell_bound(gaps, upto, inside, variation, cuts[0], cuts[-1]))
