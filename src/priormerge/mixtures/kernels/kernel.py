"""What a conjugate kernel must give. A new one is a `Kernel` and its `Arithmetic`, in one file."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.columns import check_squarable, finite_numbers
from priormerge.data.observations import Data
from priormerge.errors import InputError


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
        """The predictive density of one more member."""

    def ceiling(self, row: Floats, point: Floats) -> float:
        """At least `density`. The closer and the cheaper it is, the faster the sampler."""

    def density_without(self, row: Floats, point: Floats) -> float:
        """The predictive density of a member, given the others."""

    def log_marginal(self, row: Floats) -> float:
        """The log density of all the members together."""


#: drift(points, rows, weights, least_weight, rng) moves some clusters' parameters and weights,
#: reversibly, and returns the cluster of each of their points, or None to stay. A priori a weight
#: has the density exp(-J) / J above `least_weight`.
Drift = Callable[[Floats, Floats, Floats, float, np.random.Generator], Ints | None]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A kernel made ready for one data set.

    Attributes:
        points: (n, d), the observations in the kernel's own units.
        width: The length of a cluster's row.
        log_jacobian: What turns a log density in those units into one in the data's.
        drift: An optional move that speeds the mixing of large clusters.
    """

    arithmetic: Arithmetic
    points: Floats
    width: int
    log_jacobian: float
    drift: Drift | None = None


class Kernel(ABC):
    """The law of an observation given its cluster's parameters, and their conjugate base."""

    @abstractmethod
    def likelihood(self, y: Floats) -> Likelihood:
        """The kernel for the observations y, of shape (n, d)."""

    @abstractmethod
    def standardized(self, x: Floats) -> Floats:
        """Points of shape (m, d), in the kernel's own units."""

    @abstractmethod
    def draw_parameters(self, rows: Floats, dimension: int, rng: np.random.Generator) -> Floats:
        """For each cluster's row, one draw of its parameters. A row of zeros gives the base."""

    @abstractmethod
    def draw_observations(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """(m, d): one observation for each row of parameters."""

    @abstractmethod
    def densities(self, parameters: Floats, x: Floats) -> Floats:
        """The density at the points x, with a row for each row of parameters."""

    @abstractmethod
    def toward(self, other: Any, share: float, dimension: int) -> "Kernel":
        """A kernel that lies `share` of the way to another of the same class."""


def as_observations(y: object) -> Floats:
    """(n, d): numbers given as an array, a data frame or `Data`."""
    if isinstance(y, Data):
        if y.points is None or y.counts is None:
            raise InputError("A mixture needs measurements, but these data are labels or counts.")
        limits.refuse_above(limits.MIXTURE_OBSERVATIONS, y.n, "observations in a mixture")
        y = np.repeat(y.points, y.counts, axis=0) if y.order is None else y.points[y.order]
    values = finite_numbers(y, "observations")
    if values.ndim > 2 or values.size == 0:
        raise InputError(
            f"A mixture needs observations of shape (n,) or (n, d), not {values.shape}."
        )
    check_squarable(values)
    values = np.ascontiguousarray(values.reshape(len(values), -1))
    limits.refuse_above(limits.MIXTURE_OBSERVATIONS, len(values), "observations in a mixture")
    limits.refuse_above(
        limits.MIXTURE_DIMENSIONS,
        values.shape[1],
        "columns in a mixture",
        "Give a row for each observation.",
    )
    return values
