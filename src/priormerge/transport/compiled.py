"""The one way in which a function is compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

_compile = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, release the GIL in it, and cache it on disk."""
    try:
        return _compile(function, cache=True)
    except RuntimeError:  # Numba found no writable place for the cache
        return _compile(function)
