"""A distribution sort for compiled code, where Numba's own is several times slower."""

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats
from priormerge.numerics.compiled import compiled

_SHORT_RUN = 24
_MOST_BINS = 2**12  # so that the bins being filled stay in the cache
_LARGEST = np.finfo(np.float64).max


@compiled
def sort_with_order(values: Floats) -> tuple[Floats, NDArray[np.uint32]]:
    """Sort fewer than 2³² `values` stably; return them with the index that each had.

    The values are dealt into equal bins, crowded bins are dealt again over their own range, and
    an insertion sort puts the short runs that remain in order.
    """
    size = len(values)
    ordered, order = np.empty(size, np.float64), np.empty(size, np.uint32)
    held, held_order = np.empty(size, np.float64), np.empty(size, np.uint32)
    ends = np.empty(min(size, _MOST_BINS) + 1, np.uint32)
    crowded = np.empty((size // _SHORT_RUN + 1, 2), np.int64)
    crowded[0, 0], crowded[0, 1] = 0, size
    waiting, is_first = 1, True

    while waiting:
        waiting -= 1
        start, count = crowded[waiting, 0], crowded[waiting, 1]
        run = values
        if not is_first:
            run = held
            for i in range(count):
                held[i], held_order[i] = ordered[start + i], order[start + i]
        low, high = np.inf, -np.inf
        for i in range(count):
            low, high = min(low, run[i]), max(high, run[i])
        width = min(high - low, _LARGEST)
        last = min(count, _MOST_BINS)
        for b in range(last + 1):
            ends[b] = 0
        for i in range(count):
            ends[_bin(run[i] - low, width, last)] += 1
        place = start
        for b in range(last + 1):
            members, ends[b] = ends[b], place
            if _SHORT_RUN < members < count:
                crowded[waiting, 0], crowded[waiting, 1] = place, members
                waiting += 1
            place += members
        for i in range(count):
            b = _bin(run[i] - low, width, last)
            ordered[ends[b]], order[ends[b]] = run[i], i if is_first else held_order[i]
            ends[b] += 1
        is_first = False

    for i in range(1, size):
        value, index, place = ordered[i], order[i], i
        while place > 0 and ordered[place - 1] > value:
            ordered[place], order[place] = ordered[place - 1], order[place - 1]
            place -= 1
        ordered[place], order[place] = value, index
    return ordered, order


@compiled
def _bin(offset: float, width: float, last: int) -> np.uint32:
    share = offset / width  # NaN where all are equal
    return np.uint32(share * last if share < 1.0 else last)
