"""The jumps of the beta and stable-beta processes, which lie between 0 and 1."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaln

from priormerge.arrays import Floats
from priormerge.checks import discount, finite_number, positive_number
from priormerge.crm.jumps.measure import Jumps


@dataclass(frozen=True, kw_only=True)
class StableBetaJumps(Jumps):
    """The Lévy density α s^(-1-σ) (1-s)^(c+σ-1) / B(1-σ, c+σ), with c the concentration.

    Its mean is α. It needs 0 <= σ < 1 and c > -σ.

    Its integrals come from quadrature; see `Jumps`.
    """

    alpha: float
    concentration: float
    sigma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", positive_number("alpha", self.alpha))
        object.__setattr__(self, "sigma", discount(self.sigma))
        concentration = finite_number("concentration", self.concentration)
        positive_number("concentration" + " + sigma" * (self.sigma > 0), concentration + self.sigma)
        object.__setattr__(self, "concentration", concentration)

    def log_weight(self, positions: Floats) -> Floats:
        power = self.concentration + self.sigma
        log_constant = math.log(self.alpha) - betaln(1 - self.sigma, power)
        # -log s and -log(1 - s) are softplus functions of the position, and share this term.
        bend = np.log1p(np.exp(np.maximum(-np.abs(positions), -700)))
        slopes = np.where(positions < 0, self.sigma, power)
        return log_constant - slopes * positions - self.concentration * bend

    @property
    def largest(self) -> float:
        return 1.0

    @property
    def mean(self) -> float:
        return self.alpha


@dataclass(frozen=True, kw_only=True)
class BetaJumps(StableBetaJumps):
    """The Lévy density α c (1-s)^(c-1) / s, with c the concentration. Its mean is α.

    Its integrals come from quadrature; see `Jumps`.
    """

    sigma: float = field(default=0.0, init=False, repr=False)
