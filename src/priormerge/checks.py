"""Checks on the single numbers that users give. Each returns a Python number or names the fault."""

import math
from decimal import Decimal
from numbers import Real

import numpy as np

from priormerge import limits
from priormerge.errors import InputError

# Far past any use, and far enough from overflow for squares and ratios with n.
SMALLEST_PARAMETER, LARGEST_PARAMETER = 1e-30, 1e30
#: The range of γ = -σ, for priors with finitely many labels.
LEAST_GAMMA, MOST_GAMMA = 1e-10, 1e4


def finite_number(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise InputError(f"{name} must be a number, not {type(value).__name__} {value!r:.40}.")
    try:
        number = float(value) + 0.0  # without a negative zero
    except OverflowError:
        number = math.inf
    if math.isnan(number):
        raise InputError(f"{name} must be a number, not NaN.")
    if math.isinf(number):
        raise InputError(f"{name} must be finite.")
    return number


def positive_number(name: str, value: object, *, or_zero: bool = False) -> float:
    number = finite_number(name, value)
    if number < 0 or (number == 0 and not or_zero):
        raise InputError(f"{name} must be positive{' or 0' * or_zero}, not {number:g}.")
    return number


def prior_parameter(name: str, value: object) -> float:
    """A positive number, in the range in which the priors' formulas hold their digits."""
    number = positive_number(name, value)
    if not SMALLEST_PARAMETER <= number < LARGEST_PARAMETER:
        raise InputError(
            f"{name} must be at least {SMALLEST_PARAMETER:g} and below {LARGEST_PARAMETER:g}, "
            f"not {number:g}."
        )
    return number


def discount(value: object) -> float:
    sigma = finite_number("sigma", value)
    if not 0 <= sigma < 1:
        why = ": the mean would be infinite" * (sigma >= 1)
        raise InputError(f"sigma must be at least 0 and below 1, not {sigma}{why}.")
    return prior_parameter("A sigma other than 0", sigma) if sigma else 0.0


def dirichlet_shape(value: object) -> float:
    gamma = positive_number("gamma", value)
    if not LEAST_GAMMA <= gamma <= MOST_GAMMA:
        ends = f"{LEAST_GAMMA:g} and {MOST_GAMMA:,g}"
        raise InputError(f"gamma, which is -sigma, must lie between {ends}, not {gamma:g}.")
    return gamma


def whole_number(name: str, value: object, least: int = 0) -> int:
    """Such as 12 or 1e6, up to the limit on observations."""
    number = finite_number(name, value)
    if number < least or not number.is_integer():
        raise InputError(f"{name} must be a whole number, {least} or more, not {number:g}.")
    limits.refuse_above(limits.OBSERVATIONS, number, f"as {name}")
    return int(number)


def number_of_draws(size: object, atoms: float = 0) -> int:
    """A number of draws within the limits, if each is to list at least so many atoms."""
    count = whole_number("size", size, least=1)
    limits.refuse_above(limits.DRAWN_ATOMS, count * atoms, "atoms", "Use fewer draws.")
    limits.refuse_above(limits.DRAWS, count, "draws")
    return count
