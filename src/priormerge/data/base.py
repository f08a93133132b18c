"""What every base measure offers."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats, Seed
from priormerge.errors import InputError


class Base(ABC):
    """A probability measure from which new values are drawn."""

    dimension: int = 1
    has_atoms: bool = False
    #: Mass that `quadrature` puts in the wrong place, however many points it is given.
    misplaced_mass: float = 0.0

    @abstractmethod
    def sample(self, size: int, rng: Seed) -> Floats:
        """Independent draws, of shape (size,) on the line and (size, d) in R^d."""

    @abstractmethod
    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        """Points and weights that stand for the measure: its atoms, or `size` spread points."""

    def cdf(self, x: ArrayLike) -> Floats:
        raise InputError(f"The base {self} is not on the line: it has no distribution function.")

    def log_density(self, points: Floats) -> Floats:
        """The log density against volume; NaN if there is none, or none is known."""
        return np.full(len(points), np.nan)

    def __repr__(self) -> str:
        return str(self)
