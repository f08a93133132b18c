"""Numbers that carry their error."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from priormerge.arrays import Floats

Value = TypeVar("Value", float, Floats)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Values, each within its numerical error of the truth."""

    value: Floats
    error: Floats

    @classmethod
    def rounded(cls, value: Floats, relative_error: float = 1e-14) -> "Estimate":
        """Values from a closed form, whose only error is a relative one."""
        return cls(value, relative_error * np.abs(value))

    @property
    def low(self) -> Floats:
        return self.value - self.error

    @property
    def high(self) -> Floats:
        return self.value + self.error

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value + other.value, self.error + other.error)

    def __getitem__(self, index: object) -> "Estimate":
        return Estimate(self.value[index], self.error[index])  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Simulated(Generic[Value]):
    """A Monte Carlo estimate, `value`, with its standard error, `error`."""

    value: Value
    error: Value
