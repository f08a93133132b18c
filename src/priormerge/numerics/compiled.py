"""The one way in which a function is compiled, and in which compiled work is shared out."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Result = TypeVar("Result")


class _ForgivingCache(FunctionCache):
    """A damaged file, or a full disk, costs a compilation and nothing else."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, release the GIL in it, and cache it on disk."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # Numba found no writable place for the cache
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


def map_in_threads(
    function: Callable[[Any], Result], items: Iterable[Any], is_worthwhile: bool = True
) -> list[Result]:
    """`function` of each item, in order; on every core if the work is worth starting threads."""
    if not is_worthwhile:
        return list(map(function, items))
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(function, items))
