"""Compiling the sampler's inner functions, and a kernel's methods, into their callers."""

from collections.abc import Callable
from functools import cache
from inspect import Signature, isfunction, signature
from typing import Any

import numba
from numba.extending import overload_method

from priormerge.numerics.compiled import compiled

# Without Numba's runtime nothing can be allocated, and no array pays for reference counting.
_BARE = {"_nrt": False, "fastmath": {"contract", "reassoc", "nsz"}}
_INLINED = _BARE | {"error_model": "numpy", "no_cfunc_wrapper": True}


def bare(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile and cache a function that Python calls, and that allocates nothing."""
    dispatcher: Any = compiled(function)
    dispatcher.targetoptions.update(_BARE)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only compiled code calls."""
    return numba.njit(function, no_cpython_wrapper=True, **_INLINED)


def teach_methods(arithmetic: object) -> None:
    """Let compiled code call the methods of this NamedTuple."""
    for name, member in vars(type(arithmetic)).items():
        if isfunction(member) and not name.startswith("_"):
            _teach(name, signature(member))


@cache
def _teach(name: str, parameters: Signature) -> None:
    def choose(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, name, None)

    choose.__signature__ = parameters  # type: ignore[attr-defined]
    # Copies of the long `refresh` would double the time to compile.
    options = _INLINED | {"forceinline": name != "refresh"}
    overload_method(numba.types.BaseNamedTuple, name, strict=False, jit_options=options)(choose)
