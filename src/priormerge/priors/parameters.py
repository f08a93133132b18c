"""Checks on the numbers that users give to priors."""

from decimal import Decimal
from numbers import Real

import numpy as np

from priormerge import limits
from priormerge.errors import InputError

# Far past any use, and far enough from overflow for squares and ratios with n.
SMALLEST_PARAMETER, LARGEST_PARAMETER = 1e-30, 1e30


def finite_number(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise InputError(f"{name} must be a number, not {type(value).__name__} {value!r:.40}.")
    if value != value:
        raise InputError(f"{name} must be a number, not NaN.")
    if value < -LARGEST_PARAMETER or not value < LARGEST_PARAMETER:
        raise InputError(f"{name} must be finite, and below {LARGEST_PARAMETER:g} in size.")
    return float(value) + 0.0  # without a negative zero


def positive_number(name: str, value: object) -> float:
    number = finite_number(name, value)
    if number < SMALLEST_PARAMETER:
        raise InputError(
            f"{name} must be positive (at least {SMALLEST_PARAMETER:g}), not {number}."
        )
    return number


def whole_number(name: str, value: object, least: int = 0) -> int:
    number = finite_number(name, value)
    if number < least or not number.is_integer():
        raise InputError(f"{name} must be a whole number, {least} or more, not {number:g}.")
    limits.refuse_above(limits.OBSERVATIONS, number, f"as {name}")
    return int(number)


def number_of_draws(size: object) -> int:
    count = whole_number("size", size, least=1)
    limits.refuse_above(limits.DRAWN_ATOMS, count, "draws")
    return count


def discount(value: object) -> float:
    sigma = finite_number("sigma", value)
    if not 0 <= sigma < 1:
        raise InputError(f"sigma must be at least 0 and below 1, not {sigma}.")
    return positive_number("A sigma other than 0", sigma) if sigma else 0.0
