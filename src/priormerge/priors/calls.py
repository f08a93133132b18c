"""The syntax of prior strings: nested calls on numbers and lists. Nothing is ever evaluated."""

import ast
import math
import re
import warnings
from dataclasses import dataclass, field

from priormerge import limits
from priormerge.errors import InputError

LONGEST_TEXT = 20_000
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
