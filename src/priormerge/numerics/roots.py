"""A root of a function whose scale is not known in advance."""

from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq


def falling_root(
    function: Callable[[float], float], start: float, step: float, bounds: tuple[float, float]
) -> float:
    """Where `function` falls through 0, searching out from `start`; else the bound reached."""
    function = cache(function)
    sign = 1 if function(start) > 0 else -1
    while start != bounds[sign > 0]:
        end = min(max(start + sign * step, bounds[0]), bounds[1])
        if sign * function(end) <= 0:
            return brentq(function, start, end, xtol=1e-10)
        start, step = end, 4 * step
    return start
