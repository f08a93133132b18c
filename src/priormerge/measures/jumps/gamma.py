"""Gamma and generalized gamma jumps, all in closed form."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from decimal import Context, Decimal, localcontext

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel, gammaln

from priormerge.arrays import Floats
from priormerge.checks import discount, positive_number
from priormerge.measures.gamma import tails as gamma_tails
from priormerge.measures.jumps.base import Jumps, moment_arguments, non_negative, transformation


@dataclass(frozen=True, kw_only=True)
class GeneralizedGammaJumps(Jumps):
    """The Lévy density α s^(-1-σ) e^(-rate·s) / Γ(1-σ), for 0 <= σ < 1."""

    alpha: float
    sigma: float
    rate: float = 1.0
    # Scaling rounds alpha and rate, by more than two rates near 1e12 may differ.
    _unscaled: GeneralizedGammaJumps | None = field(
        default=None, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", positive_number("alpha", self.alpha))
        object.__setattr__(self, "sigma", discount(self.sigma))
        name = "rate (at 0 the mean is infinite)" if self.rate == 0 else "rate"
        object.__setattr__(self, "rate", positive_number(name, self.rate))

    def log_weight(self, positions: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.log_constant - self.sigma * positions - self.rate * np.exp(positions)

    def gamma_form(self) -> GeneralizedGammaJumps:
        return self

    @property
    def concentration(self) -> float:
        """α · rate^σ: with σ, all that is left of the parameters once the jumps are scaled."""
        return self.rate if self._unscaled else self.alpha * self.rate**self.sigma

    @property
    def mean(self) -> float:
        return self.concentration / self.rate

    def tail(self, s: ArrayLike) -> Floats:
        x = self.rate * non_negative(s, "a jump size")
        return self.concentration * gamma_tails.tail(self.sigma, x)

    def inverse_tail(self, u: ArrayLike) -> Floats:
        level = non_negative(u, "a number of jumps") / self.concentration
        return gamma_tails.inverse_tail(self.sigma, level) / self.rate

    def integrated_tail(self, s: ArrayLike) -> Floats:
        x = self.rate * non_negative(s, "a jump size")
        return self.mean * gamma_tails.integrated_tail(self.sigma, x)

    def laplace_exponent_at_log(self, log_u: Floats) -> Floats:
        log_growth = np.logaddexp(0, log_u - math.log(self.rate))
        return self.concentration * log_growth * exprel(self.sigma * log_growth)

    def log_tau(self, m: ArrayLike, u: ArrayLike = 0.0) -> Floats:
        m, u = moment_arguments(m, u)
        shape = m - self.sigma
        return self.log_constant + gammaln(shape) - shape * np.log(self.rate + u)

    def transformed(
        self, *, tilt: float = 0.0, divisor: float = 1.0, mass: float = 1.0
    ) -> GeneralizedGammaJumps:
        tilt, divisor, mass = transformation(tilt, divisor, mass)
        return GeneralizedGammaJumps(
            alpha=mass * self.alpha / divisor**self.sigma,
            sigma=self.sigma,
            rate=(self.rate + tilt) * divisor,
        )

    def scaled(self) -> GeneralizedGammaJumps:
        rate = self.concentration
        scaled = GeneralizedGammaJumps(alpha=rate ** (1 - self.sigma), sigma=self.sigma, rate=rate)
        object.__setattr__(scaled, "_unscaled", self._unscaled or self)
        return scaled

    def log_ratios(self, other: GeneralizedGammaJumps) -> tuple[float, float]:
        """The logarithms of other.rate / rate and of other.mean / mean, free of cancellation."""
        with localcontext(Context(prec=45)):
            (log_rate, log_mean), (other_log_rate, other_log_mean) = self._logs(), other._logs()
            return float(other_log_rate - log_rate), float(other_log_mean - log_mean)

    def _logs(self) -> tuple[Decimal, Decimal]:
        if self._unscaled:
            log_rate, log_mean = self._unscaled._logs()
            return log_rate + log_mean, Decimal(0)
        log_rate = Decimal(self.rate).ln()
        log_mean = Decimal(self.alpha).ln() + (Decimal(self.sigma) - 1) * log_rate
        # The α of mean one, rate^(1-σ), can only be written rounded.
        is_rounded_one = self.sigma > 0 and abs(log_mean) < 2e-16 * (2 + abs(float(log_rate)))
        return log_rate, Decimal(0) if is_rounded_one else log_mean

    @property
    def log_constant(self) -> float:
        return math.log(self.alpha) - math.lgamma(1 - self.sigma)


@dataclass(frozen=True, kw_only=True)
class GammaJumps(GeneralizedGammaJumps):
    """The Lévy density α e^(-rate·s) / s. Normalised, they give the Dirichlet process."""

    sigma: float = field(default=0.0, init=False, repr=False)
