"""The Pitman-Yor process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import exprel

from priormerge.arrays import Floats, Ints
from priormerge.checks import discount, finite_number, prior_parameter
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges
from priormerge.numerics.special import expm1_excess, harmonic, log_rising, total_seen_shape
from priormerge.posteriors.latent import FixedLaw, InvertedLaw, LatentLaw, SharedLaw
from priormerge.priors import fitting
from priormerge.priors.families import Family, register_family
from priormerge.priors.hyperprior import dirichlet_log_weight
from priormerge.priors.prior import GammaFormPrior

_NODES, _WEIGHTS = leggauss(16)


@dataclass(frozen=True, kw_only=True)
class PitmanYor(GammaFormPrior):
    """The Pitman-Yor process: the next value is new with probability (θ + kσ) / (θ + n).

    Source: Pitman and Yor (1997). docs/posteriors.md gives its form as a scaled measure.

    Args:
        theta: The concentration, above -σ. For θ <= 0 distances start at one observation.
        sigma: The discount, from 0 (the Dirichlet process) to below 1.
        base: The law of new values; None for labels. It may have atoms only if σ = 0.
    """

    theta: float
    sigma: float
    base: Any = None

    def __post_init__(self) -> None:
        sigma, theta = discount(self.sigma), finite_number("theta", self.theta)
        if sigma and theta <= -sigma:
            raise InputError(f"theta must be above -sigma = {-sigma}, not {theta}.")
        if theta > 0 or not sigma:
            prior_parameter("theta", theta)
        object.__setattr__(self, "sigma", sigma)
        object.__setattr__(self, "theta", theta)
        self._read_base("sigma > 0" if sigma else None)

    @classmethod
    def fit(cls, data: Data, base: Any = None) -> Self:
        """The θ and σ of greatest partition likelihood. Raises BoundaryFit if there are none.

        σ is exactly 0 if no discount fits better than none; `special_case` then says so.
        """
        ((theta, sigma),) = fitting.fit_pitman_yor([data])
        return FAMILY.marked(cls(theta=theta, sigma=sigma, base=base), data)

    @classmethod
    def from_expected_clusters(
        cls, clusters: float, n: int, *, sigma: float, base: Any = None
    ) -> Self:
        """The process with this σ that expects `clusters` distinct values among n observations."""
        sigma = discount(sigma)
        excess = fitting.match_clusters(
            lambda excess: cls(theta=excess - sigma, sigma=sigma), clusters, n, sigma
        )
        return cls(theta=excess - sigma, sigma=sigma, base=base)

    @property
    def first_n(self) -> int:
        return int(self.theta <= 0)

    @property
    def special_case(self) -> str | None:
        if self.sigma == 0:
            return "the Dirichlet process"
        return "the normalized stable process" if self.theta == 0 else None

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        if self.sigma == 0:
            return FixedLaw(np.full(len(n), self.theta))
        clusters, index = np.unique(k, return_inverse=True)
        if self.theta + clusters[0] * self.sigma <= 0:
            raise InputError(
                f"With theta <= 0, {self} has no finite mean to scale by until there are data: "
                "distances start at one observation."
            )
        return SharedLaw(self._rows(clusters, clusters).law_of_v(), index)

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        odds = self._rows(np.maximum(n, 1), np.maximum(k, 1)).new_value_odds()
        return np.where(n > 0, odds, np.inf)

    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        if self.sigma == 0:
            return dirichlet_log_weight(self.theta, n, k)
        return self._rows(n, k).log_partition_weight()

    def expected_new_values(self, n: int, k: int, more: int) -> float:
        # log (θ + n + σ)_m / (θ + n)_m is the integral of a harmonic sum over the shift, once the
        # first factor, which may be near a pole, is taken out.
        start, sigma = self.theta + n, self.sigma
        slope = harmonic(start + 1 + sigma * (_NODES + 1) / 2, more - 1) @ _WEIGHTS / 2
        slope += np.log1p(sigma / start) / sigma if sigma else 1 / start
        return float((self.theta + k * sigma) * slope * exprel(sigma * slope))

    @property
    def latent_growth(self) -> float:
        return 0.0

    @property
    def shares_rows(self) -> bool:
        return self.sigma > 0

    @classmethod
    def by_rows(cls, priors: Sequence[Self], n: Floats, k: Floats) -> "PitmanYorRows":
        theta, sigma = np.transpose([(prior.theta, prior.sigma) for prior in priors])
        return PitmanYorRows(theta, sigma, n, k)

    def _rows(self, n: Floats, k: Floats) -> "PitmanYorRows":
        return PitmanYorRows(np.full(len(n), self.theta), np.full(len(n), self.sigma), n, k)

    def __str__(self) -> str:
        return self._spelled("py", theta=self.theta, sigma=self.sigma)


@dataclass(frozen=True, eq=False)
class PitmanYorRows:
    """States, each with its own θ and σ > 0."""

    theta: Floats
    sigma: Floats
    n: Floats
    k: Floats

    def law_of_v(self) -> LatentLaw:
        offsets = NumericLaw(self._log_density, ladder_edges(self._log_density, len(self.k)))
        return InvertedLaw(offsets, self._value)

    def new_value_odds(self) -> Floats:
        return self._means / total_seen_shape(self.n, self.k, self.sigma)

    def log_partition_weight(self) -> Floats:
        theta, sigma, k = self.theta, self.sigma, self.k
        new_values = (k - 1) * np.log(sigma) + log_rising((theta + sigma) / sigma, k - 1)
        return new_values - log_rising(theta + 1, self.n - 1)

    @cached_property
    def _means(self) -> Floats:
        return self.theta + self.k * self.sigma

    def _log_density(self, rows: Ints, t: Floats) -> Floats:
        """Of t = log(V / its mean), where V is σ·Gamma(θ/σ + k)."""
        return -(self._means / self.sigma)[rows, None] * expm1_excess(t)

    def _value(self, rows: Ints, t: Floats) -> Floats:
        return self._means[rows, None] * np.exp(t)


FAMILY = register_family(
    Family(
        name="py",
        aliases=["pitman_yor"],
        title="Pitman-Yor",
        kind=PitmanYor,
        spellings={"theta sigma": PitmanYor, "clusters n sigma": PitmanYor.from_expected_clusters},
        axes=["theta", "sigma"],
        least_concentration=-1.0,
        fit=PitmanYor.fit,
        fit_each=lambda datasets: [
            PitmanYor(theta=theta, sigma=sigma) for theta, sigma in fitting.fit_pitman_yor(datasets)
        ],
        typical=partial(PitmanYor, theta=1, sigma=0.25),
        matched=PitmanYor.from_expected_clusters,
    )
)
register_family(
    Family(
        name="stable", title="normalized stable", spellings={"sigma": partial(PitmanYor, theta=0.0)}
    )
)
