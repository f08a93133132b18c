"""Users' lists, arrays and data-frame columns, checked and turned into 64-bit arrays."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError

Labels = NDArray[Any]

# From here on, neighbouring whole numbers share one 64-bit float.
EXACT_INTEGERS = 2**53


def finite_numbers(column: Any, what: str) -> Floats:
    """A new float64 array of the same shape; `what` names the column in errors."""
    _check_container(column, what)
    try:
        array = np.asarray(column if hasattr(column, "__array__") else list(column))
    except ValueError:
        raise InputError(f"The {what} have rows of different lengths.") from None
    if array.dtype.kind not in "iuf":
        for position, item in enumerate(array.ravel().tolist()):
            if isinstance(item, bool) or not isinstance(item, Real | Decimal):
                raise InputError(
                    f"The {what} must be numbers, but position {position} holds {item!r}."
                )
    if array.dtype.kind in "mM":
        raise InputError(f"The {what} must be numbers, not dates or durations.")
    try:
        # Adding zero copies, and turns -0.0 into 0.0.
        numbers = np.add(array.astype(np.float64, copy=False), 0.0, order="C")
    except OverflowError:
        raise InputError(f"The {what} hold a number too large for 64 bits.") from None
    if not np.isfinite(numbers).all():
        first = np.argwhere(~np.isfinite(numbers))[0]
        fault = "NaN (a missing value)" if np.isnan(numbers[tuple(first)]) else "infinity"
        raise InputError(f"The {what} must be finite, but position {first[0]} holds {fault}.")
    merges = array.dtype.kind in "iu" and np.abs(numbers).max(initial=0) >= EXACT_INTEGERS
    if merges and len(np.unique(numbers)) < len(np.unique(array)):
        raise InputError(
            f"The {what} hold whole numbers too large to tell apart as 64-bit floats. "
            "Subtract a common offset, or treat them as labels."
        )
    return numbers


def check_squarable(values: Floats) -> None:
    """Refuse measurements whose variance would overflow."""
    if abs(largest := values.flat[np.abs(values).argmax()]) > limits.MEASUREMENT:
        raise InputError(
            f"The value {largest:g} is past the limit of {limits.MEASUREMENT:g} in size. "
            "If it marks a missing value, leave it out; otherwise change the unit."
        )


def whole_counts(column: Any, what: str = "counts") -> Ints:
    """A new one-dimensional int64 array of counts, whose sum is within the limit."""
    numbers = finite_numbers(column, what)
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        numbers = numbers[:, 0]
    if numbers.ndim != 1:
        raise InputError(f"The {what} must be one column, not of shape {numbers.shape}.")
    if (negative := np.flatnonzero(numbers < 0)).size:
        raise InputError(
            f"The {what} cannot be negative, but position {negative[0]} holds "
            f"{numbers[negative[0]]:g}."
        )
    if (fractional := np.flatnonzero(numbers != np.floor(numbers))).size:
        raise InputError(
            f"The {what} must be whole numbers, but position {fractional[0]} holds "
            f"{numbers[fractional[0]]}. Shares or proportions do not say how many "
            "observations there were."
        )
    limits.refuse_above(limits.OBSERVATIONS, numbers.max(initial=0), "observations")
    limits.refuse_above(limits.OBSERVATIONS, numbers.sum(), "observations")
    return numbers.astype(np.int64)


def number_labels(column: Any) -> tuple[Labels, Ints]:
    """The distinct labels in order of first appearance, and each entry's index among them."""
    _check_container(column, "labels")
    if len(getattr(column, "shape", ())) == 2 and column.shape[1] == 1:
        column = np.asarray(column)[:, 0]
    if len(getattr(column, "shape", ())) > 1:
        raise InputError(f"The labels must be one column, not of shape {column.shape}.")
    entries = column.tolist() if isinstance(column, np.ndarray) else list(column)
    index: dict[Any, int] = {}
    try:
        order = np.array([index.setdefault(entry, len(index)) for entry in entries], np.int64)
    except TypeError as error:
        raise InputError(f"Labels must be text, numbers or tuples: {error}.") from None
    for label, number in index.items():
        if not isinstance(label, str | int) and _is_missing(label):
            position = np.argmax(order == number)
            raise InputError(f"The label at position {position} is missing ({label!r}).")
    return np.fromiter(index, dtype=object, count=len(index)), order


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def _check_container(column: Any, what: str) -> None:
    is_scalar = not isinstance(column, Iterable) or getattr(column, "ndim", 1) == 0
    if is_scalar or isinstance(column, str | bytes | Mapping):
        raise InputError(
            f"The {what} must be a list, an array or a column, not {type(column).__name__}."
        )
    if np.ma.is_masked(column):
        raise InputError(f"The {what} have masked entries. Drop them first, with .compressed().")
    if hasattr(column, "__len__"):
        limits.refuse_above(
            limits.LISTED_OBSERVATIONS, len(column), f"listed {what}", "Give a histogram instead."
        )
