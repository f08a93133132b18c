"""Compiling the sampler's inner functions, and a kernel's methods, into their callers."""

from collections.abc import Callable
from functools import cache
from inspect import Signature, isfunction, signature
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload_method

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


def address_of(function: Any, *examples: Any) -> int:
    """Where a compiled function lies, for arguments of these very types. See `call_at`."""
    if (types := tuple(map(numba.typeof, examples))) not in function.overloads:
        function.compile(types)
    result = function.overloads[types]
    assert result.signature.return_type == numba.float64
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call the function at an address with a tuple of arguments; NaN if it raises.

    The caller is then compiled once, whatever it calls, and the callee only if it is needed.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention, types = context.call_conv, arguments.types
        kind = convention.get_function_type(numba.float64, types).as_pointer()
        given = [builder.extract_value(values[1], at) for at in range(len(types))]
        function = builder.inttoptr(values[0], kind)
        status, result = convention.call_function(builder, function, numba.float64, types, given)
        return builder.select(status.is_error, result.type(float("nan")), result)

    return numba.float64(address, arguments), emit


@intrinsic
def add_four(_: Any, array: Any, target: Any, source: Any, factor: Any) -> Any:
    """array.flat[target:][:4] += factor * array.flat[source:][:4], as one vector operation.

    Numba vectorizes only loops that are longer than a row of a small matrix.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = context.make_array(array)(context, builder, values[0]).data
        four = ir.VectorType(ir.DoubleType(), 4)
        to, of = (
            builder.bitcast(builder.gep(start, [at]), four.as_pointer()) for at in values[1:3]
        )
        factors = four(None)
        for lane in range(4):
            factors = builder.insert_element(factors, values[3], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(of, align=8))
        builder.store(builder.fadd(builder.load(to, align=8), product), to, align=8)

    return numba.void(array, target, source, factor), emit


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
    options = _INLINED | {"forceinline": True}
    overload_method(numba.types.BaseNamedTuple, name, strict=False, jit_options=options)(choose)
