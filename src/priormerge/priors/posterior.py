"""Posteriors: what all of them offer, and the one that serves every named prior."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.priors.latent_u import LatentU
from priormerge.priors.parameters import whole_number

if TYPE_CHECKING:
    from priormerge.priors.prior import GammaFormPrior, Prior


@dataclass(frozen=True, eq=False)
class Posterior(ABC):
    """A prior's opinion after seeing `data`."""

    prior: Prior
    data: Data

    @property
    @abstractmethod
    def new_value_probability(self) -> float:
        """The chance that the next observation is a fresh draw from the base."""

    @property
    @abstractmethod
    def predictive_weights(self) -> Floats:
        """The chance that the next observation repeats one given value, for each of `data.sizes`."""


@dataclass(frozen=True, eq=False)
class GammaFormPosterior(Posterior):
    """The posterior of a Dirichlet, generalized gamma or Pitman-Yor prior."""

    prior: GammaFormPrior

    @property
    def new_value_probability(self) -> float:
        return 1.0 if self.data.n == 0 else self._odds / (1 + self._odds)

    @property
    def predictive_weights(self) -> Floats:
        shapes = self.data.sizes - self.prior.sigma
        return shapes / (shapes @ self.data.multiplicities) / (1 + self._odds)

    @cached_property
    def latent(self) -> LatentU:
        """The law of U, for the generalized gamma."""
        if self.data.n == 0:
            raise InputError("Without data U is 0: it has a law only from one observation on.")
        return self.prior.latent_u(self.data.n, self.data.k)

    def expected_new_values(self, more: int) -> float:
        """The expected number of new values in `more` further observations, good to about 1e-9."""
        more, n, k = whole_number("more", more), self.data.n, self.data.k
        if more == 0 or (n == 0 and more == 1):
            return float(more)
        if n == 0:
            return 1 + self.prior.expected_new_values(1, 1, more - 1)
        return self.prior.expected_new_values(n, k, more)

    @cached_property
    def _odds(self) -> float:
        n, k = np.array([[self.data.n], [self.data.k]], dtype=np.float64)
        return float(self.prior.new_value_odds(n, k)[0])
