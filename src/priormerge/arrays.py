"""Names for arrays and seeds, work on large arrays in parts, and their distinct rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Complexes = NDArray[np.complex128]
Seed = int | np.random.Generator | np.random.SeedSequence | None

BLOCK = 8192  # numbers handled at once, to stay in the processor's cache
LAWS_AT_ONCE = 2000  # the same for rows that each cost an integral


def in_groups(
    function: Callable[..., Floats], *columns: np.ndarray, size: int = LAWS_AT_ONCE
) -> Floats:
    """A function of the rows of some columns, applied to `size` rows at a time."""
    starts = range(0, max(len(columns[0]), 1), size)
    return np.concatenate([function(*(x[at : at + size] for x in columns)) for at in starts])


def in_blocks(function: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """Broadcast the arguments and apply a function of flat arrays, which may add trailing axes."""
    arrays = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in arguments))
    result = in_groups(function, *(array.ravel() for array in arrays), size=BLOCK)
    return result.reshape(arrays[0].shape + result.shape[1:])


def distinct_rows(values: Floats) -> tuple[Floats, Ints]:
    """np.unique(values, axis=0, return_inverse=True), several times faster."""
    columns = np.atleast_2d(values.T)
    ranking = np.lexsort(columns[::-1])
    ascending = columns[:, ranking]
    is_first = np.ones(len(values), dtype=bool)
    is_first[1:] = (ascending[:, 1:] != ascending[:, :-1]).any(axis=0)
    order = np.empty(len(values), dtype=np.int64)
    order[ranking] = np.cumsum(is_first) - 1
    return values[ranking[is_first]], order
