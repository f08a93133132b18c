"""Priors that share σ, as one side of a batch: each row has its own prior and the same data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.posteriors.latent import LatentLaw
from priormerge.priors.prior import GammaFormPrior


@dataclass(frozen=True, eq=False)
class Lineup:
    """Stands in for a prior. V must be random under all of the `priors`, or under none."""

    priors: Sequence[GammaFormPrior]

    @property
    def sigma(self) -> float:
        return self.priors[0].sigma

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        return _Laws([prior.latent_law(n[:1], k[:1]) for prior in self.priors])

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        return np.concatenate([prior.new_value_odds(n[:1], k[:1]) for prior in self.priors])


@dataclass(frozen=True, eq=False)
class _Laws(LatentLaw):
    """Row r has the law of the only state of `laws[r]`."""

    laws: Sequence[LatentLaw]

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return np.concatenate([law.is_random for law in self.laws])

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        scores = np.broadcast_to(z, (len(rows), np.shape(z)[-1]))
        quantiles = np.empty(scores.shape)
        for row in np.unique(rows):
            own = rows == row
            quantiles[own] = self.laws[row].at_scores(np.zeros_like(rows[own]), scores[own])
        return quantiles

    def steps(self, row: int) -> Floats:
        return self.laws[row].steps(0)
