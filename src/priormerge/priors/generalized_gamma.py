"""The normalized generalized gamma process."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import discount, prior_parameter
from priormerge.measures.data import Data
from priormerge.posteriors.latent import FixedLaw, LatentLaw, SharedLaw, distinct_states
from priormerge.posteriors.latent_u import LatentU
from priormerge.priors import fitting
from priormerge.priors.log_u import LogU
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.prior import GammaFormPrior


@dataclass(frozen=True, kw_only=True)
class NormalizedGeneralizedGamma(GammaFormPrior):
    """The normalized CRM with Lévy density α s^(-1-σ) e^(-s) / Γ(1-σ).

    Args:
        alpha: The expected total mass, a positive number.
        sigma: The discount, from 0 (the Dirichlet process) to below 1. At ½ this is the
            normalized inverse Gaussian process.
        base: The law of new values; None for labels. It may have atoms only if σ = 0.
    """

    alpha: float
    sigma: float
    base: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", prior_parameter("alpha", self.alpha))
        object.__setattr__(self, "sigma", discount(self.sigma))
        self._read_base("sigma > 0" if self.sigma else None)

    @classmethod
    def from_rate(cls, *, alpha: float, sigma: float, rate: float, base: Any = None) -> Self:
        """The process with e^(-rate·s) in place of e^(-s): BNPdensity's Alpha, Gama and Kappa."""
        factor = prior_parameter("rate", rate) ** discount(sigma)
        return cls(alpha=prior_parameter("alpha", alpha) * factor, sigma=sigma, base=base)

    @classmethod
    def from_beta(cls, *, beta: float, sigma: float, base: Any = None) -> Self:
        """The process with the β = α/σ of Lijoi, Mena and Prünster."""
        alpha = prior_parameter("beta", beta) * prior_parameter("sigma", discount(sigma))
        return cls(alpha=alpha, sigma=sigma, base=base)

    @classmethod
    def fit(cls, data: Data, base: Any = None) -> Self | PitmanYor:
        """The α and σ of greatest partition likelihood. Raises BoundaryFit if there are none.

        σ is exactly 0 if no discount fits better than none. If the best α is below 1e-8, the
        result is the limit α → 0, `PitmanYor(theta=0)`. `special_case` names either.
        """
        alpha, sigma = fitting.fit_generalized_gamma(data)
        if alpha == 0:
            return PitmanYor(theta=0, sigma=sigma, base=base)
        return cls(alpha=alpha, sigma=sigma, base=base)

    @classmethod
    def from_expected_clusters(
        cls, clusters: float, n: int, *, sigma: float, base: Any = None
    ) -> Self:
        """The process with this σ that expects `clusters` distinct values among n observations.

        With α → 0 it expects about n^σ / Γ(1 + σ), and fewer than that are refused.
        """
        alpha = fitting.match_clusters(lambda alpha: cls(alpha=alpha, sigma=sigma), clusters, n)
        return cls(alpha=alpha, sigma=sigma, base=base)

    @property
    def special_case(self) -> str | None:
        return "the Dirichlet process" if self.sigma == 0 else None

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        if self.sigma == 0 or not n.any():
            return FixedLaw(np.full(len(n), self.alpha))
        seen, k, index = distinct_states(n, k)
        return SharedLaw(self._log_u(seen, k).law_of_v(), np.where(n > 0, index, -1), self.alpha)

    def latent_u(self, n: int, k: int) -> LatentU:
        log_u = self._log_u(n, k)
        return LatentU(log_u.modes[0], partial(log_u.log_density, np.zeros(1, dtype=np.int64)))

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        if self.sigma == 0:
            return np.where(n > 0, self.alpha / np.maximum(n, 1), np.inf)
        seen, k, index = distinct_states(n, k)
        return np.where(n > 0, self._log_u(seen, k).new_value_odds()[index], np.inf)

    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        return self._log_u(n, k).log_partition_weight()

    def expected_new_values(self, n: int, k: int, more: int) -> float:
        return self._log_u(n, k).expected_new_values(more)

    def _log_u(self, n: Floats | int, k: Floats | int) -> LogU:
        return LogU(self.alpha, self.sigma, np.atleast_1d(n) + 0.0, np.atleast_1d(k) + 0.0)

    def __str__(self) -> str:
        return self._spelled("ngg", alpha=self.alpha, sigma=self.sigma)
