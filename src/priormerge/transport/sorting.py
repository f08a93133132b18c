"""A distribution sort for compiled code, where Numba's own is several times slower."""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.transport.compiled import kernel

_SHORT_RUN = 24
_MOST_BINS = 2**12  # so that the bins being filled stay in the cache


@kernel
def sort_with_order(values: Floats) -> tuple[Floats, Ints]:
    """Sort `values` stably; return them with the index that each had.

    The values are dealt into equal bins, crowded bins are dealt again over their own range, and
    an insertion sort puts the short runs that remain in order.
    """
    size = len(values)
    ordered, order = np.empty(size, np.float64), np.empty(size, np.int64)
    for i in range(size):
        ordered[i], order[i] = values[i], i
    held, held_order = np.empty(size, np.float64), np.empty(size, np.int64)
    ends = np.empty(min(size, _MOST_BINS) + 1, np.int64)
    crowded = np.empty((size // _SHORT_RUN + 1, 2), np.int64)
    crowded[0, 0], crowded[0, 1] = 0, size
    waiting = 1 if size > _SHORT_RUN else 0

    while waiting:
        waiting -= 1
        start, count = crowded[waiting, 0], crowded[waiting, 1]
        low = high = ordered[start]
        for i in range(count):
            held[i], held_order[i] = ordered[start + i], order[start + i]
            low, high = min(low, held[i]), max(high, held[i])
        width = high - low
        if not 0.0 < width < np.inf:
            continue
        last = min(count, _MOST_BINS)
        for b in range(last + 1):
            ends[b] = 0
        for i in range(count):
            ends[_bin(held[i] - low, width, last)] += 1
        place = start
        for b in range(last + 1):
            members, ends[b] = ends[b], place
            if members > _SHORT_RUN:
                crowded[waiting, 0], crowded[waiting, 1] = place, members
                waiting += 1
            place += members
        for i in range(count):
            b = _bin(held[i] - low, width, last)
            ordered[ends[b]], order[ends[b]] = held[i], held_order[i]
            ends[b] += 1

    for i in range(1, size):
        value, index, place = ordered[i], order[i], i
        while place > 0 and ordered[place - 1] > value:
            ordered[place], order[place] = ordered[place - 1], order[place - 1]
            place -= 1
        ordered[place], order[place] = value, index
    return ordered, order


@kernel
def _bin(offset: float, width: float, last: int) -> int:
    share = offset / width
    return int(share * last) if share < 1.0 else last  # NaN too stays within the bins
