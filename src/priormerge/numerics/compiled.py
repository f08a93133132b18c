"""The one way in which a function is compiled, and in which compiled work is shared out."""

import hashlib
import inspect
import json
import linecache
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import CodeType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache

Result = TypeVar("Result")

_CONSTANTS = (int, float, str, tuple, np.generic, np.ndarray)


class _ForgivingCache(FunctionCache):
    """A damaged file, or a full disk, costs a compilation and nothing else.

    Numba stamps a function with its own file alone. This cache also stamps it with all that is
    compiled into it, so that an upgrade, or an edit of a user's kernel, leaves no old code.
    """

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        sources = sorted(set(_sources([self._dispatcher, *signature], {})))
        return super()._index_key(signature, codegen), hashlib.sha256(b"".join(sources)).digest()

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


def _sources(items: Iterable[Any], seen: dict[int, Any]) -> Iterator[bytes]:
    """The files, options and constants that these functions and argument types compile from."""
    for item in items:
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, numba.core.dispatcher.Dispatcher):
            yield json.dumps(item.targetoptions, sort_keys=True, default=sorted).encode()
            yield from _sources([item.py_func], seen)
        elif isinstance(item, numba.types.BaseTuple):
            yield from _sources([*item.types, getattr(item, "instance_class", None)], seen)
        elif isinstance(item, type) and hasattr(item, "_fields"):
            yield repr(item._fields).encode()
            yield from _sources([v for k, v in vars(item).items() if not k.startswith("_")], seen)
        elif inspect.isfunction(item := inspect.unwrap(item)):  # an intrinsic wraps its own
            linecache.checkcache(item.__code__.co_filename)  # it may have been edited and reloaded
            yield "".join(linecache.getlines(item.__code__.co_filename)).encode()
            # Constants are frozen into the code, and may have been imported from any file.
            used = sorted(_named_by(item).items())
            with np.printoptions(threshold=2**62, floatmode="unique"):
                yield repr([each for each in used if isinstance(each[1], _CONSTANTS)]).encode()
            yield from _sources([value for _, value in used], seen)


def _named_by(function: Any) -> dict[str, Any]:
    """The globals that a function names, whether directly or as attributes of modules."""
    codes, names = [function.__code__], set()
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        names |= set(code.co_names)
    used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for prefix, module in list(used.items()):
        if inspect.ismodule(module) and module not in (np, numba):
            used |= {f"{prefix}.{name}": vars(module)[name] for name in names & vars(module).keys()}
    return used


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, release the GIL in it, and cache it on disk."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # Numba found no writable place for the cache
        dispatcher._cache = _ForgivingCache(dispatcher)
    return dispatcher


def map_in_threads(
    function: Callable[[Any], Result], items: Iterable[Any], is_worthwhile: bool = True
) -> list[Result]:
    """`function` of each item, in order; on every core if the work is worth starting threads."""
    if not is_worthwhile:
        return list(map(function, items))
    from joblib import cpu_count  # unlike the standard one, it knows a container's limit

    with ThreadPoolExecutor(cpu_count()) as threads:
        return list(threads.map(function, items))
