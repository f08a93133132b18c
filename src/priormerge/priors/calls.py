"""The syntax of prior strings: nested calls on numbers, lists and SciPy distributions.

Nothing is ever evaluated.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.checks import positive_number
from priormerge.errors import InputError

LONGEST_TEXT = 30_000
DEEPEST_NESTING = 20
_GREEK = {"α": "alpha", "β": "beta", "σ": "sigma", "θ": "theta"}
# SciPy families with capitals among their parameters, some with both n and N.
_CASED = (
    "boltzmann",
    "exponnorm",
    "hypergeom",
    "nchypergeomfisher",
    "nchypergeomwallenius",
    "nhypergeom",
)
_ALIASES = {"normal": "norm", "gaussian": "norm"}
# The families whose rate is, by every convention, one over SciPy's scale.
_WITH_RATE = ("gamma", "erlang", "expon")
_MULTIVARIATE = ("multivariate_normal", "multivariate_t", "dirichlet", "wishart")
# SciPy's newer classes take named parameters only, and differ from the families by letter case.
_CLASSES = ("Normal", "Uniform", "Logistic", "Binomial")


@dataclass(frozen=True)
class Call:
    """`name(*positional, **named)`. A bare word is a call with no arguments."""

    name: str
    positional: list["Argument"] = field(default_factory=list)
    named: dict[str, "Argument"] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """The name without letter case or underscores."""
        return self.name.lower().replace("_", "")


Argument = float | Call | list["Argument"]
#: For each set of parameters that may be given together, what builds the object from them.
Spellings = Mapping[str, Callable[..., Any]]
#: How to read those parameters that need not be numbers.
Readers = Mapping[str, Callable[[Call], Any]]


def parse_call(text: str) -> Call:
    """The call that `text` spells, with parameters in lower case unless SciPy needs capitals."""
    limits.refuse_above(LONGEST_TEXT, len(text), "characters in a prior")
    name, bracket, rest = " ".join(text.replace("−", "-").split()).partition("(")
    source = re.sub(r"[ \-–]", "_", name.strip()) + bracket  # Pitman-Yor is one name
    source += re.sub(r"\b(scipy\.)?stats\.", "", rest)
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if "#" in source or not isinstance(tree, ast.Call | ast.Name):
        raise InputError("Write a name with its parameters in brackets, such as dp(alpha=10).")
    return _call(tree, source, depth=0)


def _call(node: ast.Call | ast.Name, source: str, depth: int) -> Call:
    if isinstance(node, ast.Name):
        return Call(node.id)
    match node.func:
        case ast.Name(name):
            call = Call(name, [_argument(item, source, depth + 1) for item in node.args])
        case _:
            raise InputError(f"{ast.get_source_segment(source, node.func)!r} is not a name.")
    for keyword in node.keywords:
        if keyword.arg is None:
            raise InputError("Write parameters as name=value.")
        parameter = _GREEK.get(keyword.arg, keyword.arg.lower())
        if call.key in _CASED:
            parameter = keyword.arg
        if parameter in call.named:
            raise InputError(f"{parameter} is given twice.")
        call.named[parameter] = _argument(keyword.value, source, depth + 1)
    return call


def _argument(node: ast.expr, source: str, depth: int) -> Argument:
    limits.refuse_above(DEEPEST_NESTING, depth, "levels of brackets")
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return float(number) if number < 1e308 else math.inf
        case ast.Constant(None):
            return Call("none")
        case ast.Name("inf" | "nan" as word):
            return float(word)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            if isinstance(magnitude := _argument(operand, source, depth + 1), float):
                return -magnitude if isinstance(sign, ast.USub) else magnitude
        case ast.List(items) | ast.Tuple(items):
            return [_argument(item, source, depth + 1) for item in items]
        case ast.Call() | ast.Name():
            return _call(node, source, depth)
    raise InputError(
        f"{ast.get_source_segment(source, node)!r} is not a number, a list or a distribution."
    )


def build(call: Call, spellings: Spellings, readers: Readers, **fixed: Any) -> Any:
    """The object that the call spells."""
    for parameters, builder in spellings.items():
        if set(parameters.lower().split()) == set(call.named) and not call.positional:
            named = {name: _value(name, given, readers) for name, given in call.named.items()}
            return builder(**named, **fixed)
    forms = " or ".join(f"({', '.join(f'{name}=' for name in way.split())})" for way in spellings)
    unknown = sorted(set(call.named) - set(" ".join(spellings).lower().split()))
    fault = f"There is no parameter {unknown[0]!r}. " if unknown else ""
    raise InputError(f"{fault}{call.name} takes, by name, {forms}.")


def _value(name: str, argument: Argument, readers: Readers) -> Any:
    if isinstance(argument, Call) and name in readers:
        return readers[name](argument)
    if not isinstance(argument, float) or not math.isfinite(argument):
        raise InputError(f"{name} must be a finite number.")
    return argument


def scipy_value(argument: Argument) -> Any:
    """`argument`, with each call in it replaced by the distribution that it names."""
    if isinstance(argument, list):
        return [scipy_value(item) for item in argument]
    if isinstance(argument, Call):
        return None if argument.key == "none" else _distribution(argument)
    return int(argument) if argument.is_integer() and abs(argument) < 2**53 else argument


def hyperprior_value(call: Call) -> Any:
    """As `scipy_value`, but only shapes go unnamed: gamma(2, 4) would be 4 + Gamma(2, 1)."""
    shapes = getattr(_family(call), "numargs", math.inf)
    if len(call.positional) > shapes:
        rate = " rate=," * (call.key in _WITH_RATE)
        raise InputError(
            f"SciPy would take argument {shapes + 1} of {call.name} for a shift. In a hyperprior, "
            f"name it:{rate} scale= or loc=."
        )
    return scipy_value(call)


def _distribution(call: Call) -> Any:
    family = _family(call)
    positional = [scipy_value(item) for item in call.positional]
    named = {name: scipy_value(item) for name, item in call.named.items()}
    if call.key in _WITH_RATE and "shape" in named and "a" not in named:
        named["a"] = named.pop("shape")
    if call.key in _WITH_RATE and "rate" in named:
        if "scale" in named:
            raise InputError(f"Give {call.name} a rate or a scale, not both.")
        named["scale"] = 1 / positive_number("rate", named.pop("rate"))
    try:
        if call.key != "mixture":
            for parameter in [*positional, *named.values()]:
                if np.asarray(parameter).dtype.kind not in "if":
                    raise TypeError("they must be numbers")
        with np.errstate(all="ignore"):
            return family(*positional, **named)
    except (TypeError, ValueError, ArithmeticError, LookupError) as error:
        shapes = getattr(family, "shapes", None)
        order = f" It takes {shapes} first." if shapes else ""
        cause = " ".join(str(error).replace("_parse_args", call.name).split()).rstrip(".")
        raise InputError(f"Wrong parameters for {call.name}: {cause}.{order}") from None


def _family(call: Call) -> Any:
    from scipy import stats

    if call.key == "mixture":
        return stats.Mixture
    if call.key == "standardnormal" or (
        call.key == "normal" and call.named.keys() & {"mu", "sigma"}
    ):
        return stats.Normal
    if call.name in _CLASSES and not call.positional and not call.named.keys() & {"loc", "scale"}:
        return getattr(stats, call.name)
    name = _ALIASES.get(call.key, call.name.lower())
    family = vars(stats).get(name)
    if name not in _MULTIVARIATE and not isinstance(
        family, stats.rv_continuous | stats.rv_discrete
    ):
        raise InputError(f"{call.name!r} is not a distribution in scipy.stats, such as norm(0, 1).")
    return family
