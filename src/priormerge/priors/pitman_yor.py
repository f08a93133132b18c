"""The Pitman-Yor process."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import exprel

from priormerge.arrays import Floats, Ints
from priormerge.checks import discount, finite_number, prior_parameter
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges
from priormerge.numerics.special import expm1_excess, harmonic, log_rising, total_seen_shape
from priormerge.posteriors.latent import FixedLaw, InvertedLaw, LatentLaw, SharedLaw
from priormerge.priors import fitting
from priormerge.priors.hyperprior import dirichlet_log_weight
from priormerge.priors.prior import GammaFormPrior


@dataclass(frozen=True, kw_only=True)
class PitmanYor(GammaFormPrior):
    """The Pitman-Yor process: the next value is new with probability (θ + kσ) / (θ + n).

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
        theta, sigma = fitting.fit_pitman_yor(data)
        return cls(theta=theta, sigma=sigma, base=base)

    @classmethod
    def from_expected_clusters(
        cls, clusters: float, n: int, *, sigma: float, base: Any = None
    ) -> Self:
        """The process with this σ that expects `clusters` distinct values among n observations."""
        sigma = discount(sigma)
        excess = fitting.match_clusters(
            lambda excess: cls(theta=excess - sigma, sigma=sigma), clusters, n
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
        means, index = np.unique(self.theta + k * self.sigma, return_inverse=True)
        if means[0] <= 0:
            raise InputError(
                f"With theta <= 0, {self} has no finite mean to scale by until there are data: "
                "distances start at one observation."
            )
        gamma = _CentredGamma(means / self.sigma, means)
        offsets = NumericLaw(gamma.log_density, ladder_edges(gamma.log_density, len(means)))
        return SharedLaw(InvertedLaw(offsets, gamma.value), index)

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        repeats = np.where(n > 0, total_seen_shape(n, k, self.sigma), 1)
        return np.where(n > 0, (self.theta + k * self.sigma) / repeats, np.inf)

    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        theta, sigma = self.theta, self.sigma
        if sigma == 0:
            return dirichlet_log_weight(theta, n, k)
        new_values = (k - 1) * np.log(sigma) + log_rising((theta + sigma) / sigma, k - 1)
        return new_values - log_rising(theta + 1, n - 1)

    def expected_new_values(self, n: int, k: int, more: int) -> float:
        # log (θ + n + σ)_m / (θ + n)_m is the integral of a harmonic sum over the shift, once the
        # first factor, which may be near a pole, is taken out.
        start, sigma = self.theta + n, self.sigma
        nodes, weights = leggauss(16)
        slope = harmonic(start + 1 + sigma * (nodes + 1) / 2, more - 1) @ weights / 2
        slope += np.log1p(sigma / start) / sigma if sigma else 1 / start
        return float((self.theta + k * sigma) * slope * exprel(sigma * slope))

    def __str__(self) -> str:
        return self._spelled("py", theta=self.theta, sigma=self.sigma)


@dataclass(frozen=True, eq=False)
class _CentredGamma:
    """Gamma laws, in terms of t = log(value / mean)."""

    shapes: Floats
    means: Floats

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        return -self.shapes[rows, None] * expm1_excess(t)

    def value(self, rows: Ints, t: Floats) -> Floats:
        return self.means[rows, None] * np.exp(t)
