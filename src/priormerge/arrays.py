"""Names for arrays and seeds, and elementwise work on large arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Seed = int | np.random.Generator | np.random.SeedSequence | None

BLOCK = 8192  # numbers handled at once, to stay in the processor's cache


def in_blocks(function: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """Broadcast the arguments and apply a function of flat arrays, which may add trailing axes."""
    arrays = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in arguments))
    flat = [array.ravel() for array in arrays]
    starts = range(0, max(flat[0].size, 1), BLOCK)
    result = np.concatenate([function(*(each[at : at + BLOCK] for each in flat)) for at in starts])
    return result.reshape(arrays[0].shape + result.shape[1:])
