"""A kernel as the sampler reads it, and how one is made from a marginal likelihood alone."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.core.errors import NumbaError

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError
from priormerge.mixtures.sampler.inlining import address_of, call_at, teach_methods
from priormerge.numerics.compiled import compiled

#: A true value's place within its rounding is one of this many.
OFFSETS = 2**16


class Arithmetic(Protocol):
    """A NamedTuple whose methods Numba compiles into the sampler. They may not allocate.

    A cluster is a row of floats. It starts with the number of members and their sufficient
    statistics, so that adding two rows merges two clusters. `refresh` derives the rest.
    """

    def include(self, row: Floats, point: Floats, sign: float) -> None:
        """Add a member to the statistics, or with sign -1 take one out."""

    def refresh(self, row: Floats) -> None:
        """Bring what the methods below read up to date with the statistics."""

    def density(self, row: Floats, point: Floats) -> float:
        """The predictive density of one more member. What is learned must come from the row."""

    def ceiling(self, row: Floats, point: Floats) -> float:
        """At least `density`. The closer and the cheaper it is, the faster the sampler."""

    def density_without(self, row: Floats, point: Floats) -> float:
        """The predictive density of a member, given the others."""

    def log_marginal(self, row: Floats) -> float:
        """The log density of all the members together."""


class Learner(NamedTuple):
    """What a kernel draws along with the partition, and the addresses of the functions that do so.

    Attributes:
        state: The hyperparameters, if any are learned. The `Arithmetic` reads this same array.
        offsets: Where each true value lies within its rounding, if any are rounded.
        learn: Of (learning, offsets, points, labels, rows, seed), which redraws those two, given
            the partition. It may spoil the rows.
        restore: Of (learning, offsets, points), which brings all else up to date with them.
        eagerness: The chance that an iteration redraws the offsets.
    """

    state: Floats = np.zeros(0)
    offsets: Any = np.zeros(0, np.uint16)
    learning: Any = 0
    learn: int = 0
    restore: int = 0
    eagerness: float = 1.0


#: drift(arithmetic, points, rows, weights, least_weight, rng) moves some clusters' parameters and
#: weights, reversibly, and returns the cluster of each of their points, or None to stay. A priori
#: a weight has the density exp(-J) / J above `least_weight`.
Drift = Callable[[Any, Floats, Floats, Floats, float, np.random.Generator], Ints | None]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A kernel made ready for one data set.

    Attributes:
        points: The observations in the kernel's own form, a row for each.
        places: (n, d), the observations in units in which near ones may start together.
        width: The length of a cluster's row.
        work_a_density, work_a_refresh: Rough nanoseconds.
        log_jacobian: What turns the log density of all the points into that of the data.
        drift: An optional move that speeds the mixing of large clusters.
    """

    arithmetic: Arithmetic
    points: Floats
    places: Floats
    width: int
    work_a_density: float
    work_a_refresh: float
    log_jacobian: float = 0.0
    drift: Drift | None = None
    learner: Learner = field(default_factory=Learner)

    def private(self) -> "Likelihood":
        """A copy for one thread's compiled code, which writes in it."""
        teach_methods(self.arithmetic)
        arithmetic, learner = deepcopy((self.arithmetic, self.learner))
        points = self.points.copy() if len(learner.offsets) else self.points
        return replace(self, arithmetic=arithmetic, learner=learner, points=points)


class MarginalArithmetic(NamedTuple):
    """Every density as a ratio of two marginal likelihoods. A row ends with its own.

    The kernel's function is called by its address, so one compiled sampler serves every kernel.
    """

    address: int
    constants: Floats
    scratch: Floats

    @classmethod
    def of(cls, log_marginal: Any, constants: Floats, points: Floats) -> "MarginalArithmetic":
        constants = np.array(constants, float)
        # Compiled code can raise nothing, so any fault must show in plain Python first.
        if not math.isfinite(log_marginal(float(len(points)), points.sum(axis=0), constants)):
            raise InputError("The kernel's log_marginal of all the observations is not finite.")
        try:
            address = address_of(_compiled(log_marginal), 0.0, np.zeros(1), constants)
        except NumbaError as error:
            raise InputError(
                "Numba cannot compile the kernel's log_marginal. It may use math and NumPy, but "
                "not SciPy."
            ) from error
        return cls(address, constants, np.zeros(points.shape[1]))

    def include(self, row: Floats, point: Floats, sign: float) -> None:
        row[0] += sign
        for at in range(len(point)):
            row[1 + at] += sign * point[at]

    def refresh(self, row: Floats) -> None:
        row[-1] = call_at(self.address, (row[0], row[1:-1], self.constants)) if row[0] else 0.0

    def log_ratio(self, row: Floats, point: Floats, sign: float) -> float:
        scratch = self.scratch
        for at in range(len(point)):
            scratch[at] = row[1 + at] + sign * point[at]
        return call_at(self.address, (row[0] + sign, scratch, self.constants)) - row[-1]

    def density(self, row: Floats, point: Floats) -> float:
        return math.exp(self.log_ratio(row, point, 1.0))

    def ceiling(self, row: Floats, point: Floats) -> float:
        return self.density(row, point)

    def density_without(self, row: Floats, point: Floats) -> float:
        return math.exp(-self.log_ratio(row, point, -1.0))

    def log_marginal(self, row: Floats) -> float:
        return row[-1]


@cache
def _compiled(log_marginal: Any) -> Any:
    """The cache keeps its address alive."""
    dispatcher: Any = compiled(getattr(log_marginal, "py_func", log_marginal))
    dispatcher.compile("float64(float64, float64[::1], float64[::1])")
    return dispatcher
