"""The normalized generalized gamma process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import discount, finite_number, prior_parameter, whole_number
from priormerge.data.observations import Data
from priormerge.posteriors.gamma_means import mean_new_values
from priormerge.posteriors.latent import FixedLaw, LatentLaw, SharedLaw, distinct_states
from priormerge.posteriors.latent_u import LatentU
from priormerge.priors import fitting
from priormerge.priors.families import Family, register_family
from priormerge.priors.log_u import LogU
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.prior import GammaFormPrior


class GeneralizedGammaForm(GammaFormPrior):
    """A prior with V = α(1 + U)^σ, for σ of either sign."""

    alpha: float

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

    @property
    def latent_growth(self) -> float:
        return self.sigma / (1 + self.sigma) if self.sigma > 0 else 0.0

    @property
    def shares_rows(self) -> bool:
        return self.sigma != 0

    @classmethod
    def by_rows(cls, priors: Sequence[Self], n: Floats, k: Floats) -> LogU:
        alpha, sigma = np.transpose([(prior.alpha, prior.sigma) for prior in priors])
        return LogU.of(alpha, sigma, n, k)

    def _log_u(self, n: Floats | int, k: Floats | int) -> LogU:
        n, k = np.atleast_1d(n) + 0.0, np.atleast_1d(k) + 0.0
        if len(n) == 1:
            return _one_log_u(self.alpha, self.sigma, n.item(), k.item())
        return LogU.of(np.full(len(n), self.alpha), np.full(len(n), self.sigma), n, k)


@lru_cache(maxsize=4)  # each of a posterior's means needs the same law
def _one_log_u(*state: float) -> LogU:
    return LogU.of(*np.array(state, dtype=np.float64)[:, None])


@dataclass(frozen=True, kw_only=True)
class NormalizedGeneralizedGamma(GeneralizedGammaForm):
    """The normalized CRM with Lévy density α s^(-1-σ) e^(-s) / Γ(1-σ).

    Its posterior is that of James, Lijoi and Prünster (2009).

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
    def from_rate(
        cls, *, alpha: float, sigma: float, rate: float, base: Any = None
    ) -> Self | PitmanYor:
        """The process with e^(-rate·s) in place of e^(-s): BNPdensity's Alpha, Gama and Kappa.

        At rate 0 it is the normalized stable process, `PitmanYor(theta=0)`, whatever α is.
        """
        alpha, sigma = prior_parameter("alpha", alpha), discount(sigma)
        if sigma and finite_number("rate", rate) == 0:
            return PitmanYor(theta=0.0, sigma=sigma, base=base)
        return cls(alpha=alpha * prior_parameter("rate", rate) ** sigma, sigma=sigma, base=base)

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
        ((alpha, sigma),) = fitting.fit_generalized_gamma([data])
        return FAMILY.marked(cls._or_stable(alpha, sigma, base), data)

    @classmethod
    def _or_stable(cls, alpha: float, sigma: float, base: Any = None) -> Self | PitmanYor:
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
        sigma = discount(sigma)
        alpha = fitting.match_clusters(
            lambda alpha: cls(alpha=alpha, sigma=sigma), clusters, n, sigma
        )
        return cls(alpha=alpha, sigma=sigma, base=base)

    @property
    def special_case(self) -> str | None:
        return "the Dirichlet process" if self.sigma == 0 else None

    def expected_clusters(self, n: int) -> float:
        n = whole_number("n", n)
        # Without data V is α, which saves an integral.
        return mean_new_values(FixedLaw(np.array([self.alpha])), self.sigma, 0.0, n) if n > 1 else n

    def __str__(self) -> str:
        return self._spelled("ngg", alpha=self.alpha, sigma=self.sigma)


_Process = NormalizedGeneralizedGamma
FAMILY = register_family(
    Family(
        name="ngg",
        aliases=["generalized_gamma"],
        title="generalized gamma",
        kind=_Process,
        spellings={
            "alpha sigma": _Process,
            "alpha sigma rate": _Process.from_rate,
            "beta sigma": _Process.from_beta,
            "Alpha Kappa Gama": lambda alpha, kappa, gama, base: _Process.from_rate(
                alpha=alpha, sigma=gama, rate=kappa, base=base
            ),
            "clusters n sigma": _Process.from_expected_clusters,
        },
        axes=["alpha", "sigma"],
        fit=_Process.fit,
        fit_each=lambda datasets: [
            _Process._or_stable(*each) for each in fitting.fit_generalized_gamma(datasets)
        ],
        typical=partial(_Process, alpha=1, sigma=0.5),
        matched=_Process.from_expected_clusters,
    )
)
register_family(
    Family(
        name="nig",
        aliases=["inverse_gaussian"],
        title="normalized inverse Gaussian",
        spellings={
            "alpha": partial(_Process, sigma=0.5),
            "clusters n": partial(_Process.from_expected_clusters, sigma=0.5),
        },
    )
)
