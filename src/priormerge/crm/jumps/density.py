"""A Lévy density in logarithms: all that the quadrature needs to know of a family of jumps."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.numerics.special import log_logistic

# Wide enough for a power like s^-1.99999 to decay, and for the log U of a concentration of 1e-8.
_EDGES = np.concatenate([-(4.0 ** np.arange(17, 0, -1)), [0.0], 4.0 ** np.arange(1, 13)])


class LevyDensity(ABC):
    """A density ρ(s), known by its logarithm in the *position* t.

    The position is log s, or logit(s / largest) if jumps are bounded. Powers at either end are
    straight lines there.
    """

    @abstractmethod
    def log_weight(self, positions: Floats) -> Floats:
        """log(ρ(s) ds/dt) at the positions t."""

    @property
    def largest(self) -> float:
        """The upper end of the support."""
        return math.inf

    @property
    def has_infinite_mass(self) -> bool:
        """Whether there are infinitely many jumps, as normalising the random measure requires."""
        far, near = self.log_weight(np.array([-2e4, -1e4]))
        return bool(far > near - 1e-2)

    @property
    def edges(self) -> Floats:
        """Positions between which the density has no narrow feature."""
        return _EDGES

    @property
    def known_range(self) -> tuple[float, float]:
        """The positions outside which `log_weight` is only a guess."""
        return -math.inf, math.inf

    def log_size(self, positions: Floats) -> Floats:
        """log s at the positions."""
        if self.largest == math.inf:
            return positions
        return math.log(self.largest) + log_logistic(positions)

    def position(self, log_sizes: Floats) -> Floats:
        """The inverse of `log_size`; inf from `largest` on."""
        if self.largest == math.inf:
            return log_sizes
        log_share = np.minimum(log_sizes - math.log(self.largest), 0)
        with np.errstate(divide="ignore"):
            return log_share - np.log(-np.expm1(log_share))

    @property
    def gamma_terms(self) -> tuple[float, float, float] | None:
        """(a, σ, rate), if the log weight is known to be a − σt − rate·e^t."""
        return None

    def density(self, s: ArrayLike) -> Floats:
        """The Lévy density ρ(s); 0 outside the support."""
        s = non_negative(s, "a jump size")
        inside = (s > 0) & (s < self.largest)
        s = np.where(inside, s, min(1, self.largest / 2))
        log_density = self.log_weight(self.position(np.log(s))) - np.log(s)
        with np.errstate(over="ignore"):
            return np.where(inside, np.exp(log_density) / (1 - s / self.largest), 0)[()]


def non_negative(values: ArrayLike, name: str, *, finite: bool = False) -> Floats:
    """An argument as an array of floats, once checked."""
    array = np.asarray(values, dtype=np.float64)
    if not (array >= 0).all():
        raise InputError(f"{name} cannot be negative or NaN")
    if finite and np.isinf(array).any():
        raise InputError(f"{name} must be finite")
    return array


def moment_arguments(m: ArrayLike, u: ArrayLike) -> tuple[Floats, ...]:
    """The arguments of τ, checked and broadcast."""
    orders = non_negative(m, "the order m", finite=True)
    if (orders < 1).any():
        raise InputError("the order m must be at least 1")
    return tuple(np.broadcast_arrays(orders, non_negative(u, "u", finite=True)))
