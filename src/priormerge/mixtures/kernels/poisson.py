"""The Poisson kernel, for counts, under a gamma base."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from priormerge.arrays import Floats
from priormerge.checks import prior_parameter
from priormerge.mixtures.kernels.kernel import (
    Kernel,
    Names,
    as_observations,
    kernel_numbers,
    require_dimension,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class PoissonKernel(Kernel):
    """Within a cluster, each column is Poisson, with a mean drawn from Gamma(shape, rate).

    `rate` is one number, or one for each column. An atom of the mixing measure holds the means.

    Examples:
        >>> import priormerge as pm
        >>> model = pm.Mixture("dp(alpha=1)", pm.PoissonKernel(shape=1.5, rate=0.1))
        >>> model.posterior([1, 0, 2, 1, 30, 27, 33], draws=200, rng=0).partition.tolist()
        [0, 0, 0, 0, 1, 1, 1]
    """

    support = "counts"
    shape: float
    rate: Any

    def __post_init__(self) -> None:
        rate = kernel_numbers("rate", self.rate, 1)
        prior_parameter("rate", np.min(rate))
        vars(self).update(shape=prior_parameter("shape", self.shape), rate=rate)

    @classmethod
    def from_data(cls, y: Any, names: Names = None, **given: Any) -> Self:
        """By default the shape is 1/2, and the base has each column's mean."""
        cls.require_possible(y := as_observations(y))
        shape = prior_parameter("shape", given.get("shape", 0.5))
        return cls(**{"shape": shape, "rate": shape * len(y) / y.sum(axis=0).clip(1)} | given)

    def statistics(self, y: Floats) -> Floats:
        return np.column_stack([y, gammaln(y + 1).sum(axis=1)])

    def constants(self, n: int, d: int) -> Floats:
        require_dimension("rate", self.rate, d)
        rates = np.broadcast_to(self.rate, d)
        return np.r_[rates, self.shape, (self.shape * np.log(rates) - gammaln(self.shape)).sum()]

    @staticmethod
    def log_marginal(count: float, sums: Floats, constants: Floats) -> float:
        total = constants[-1] - sums[-1]
        for column in range(len(sums) - 1):
            shape = constants[-2] + sums[column]
            total += math.lgamma(shape) - shape * math.log(constants[column] + count)
        return total

    def draw_parameters(self, counts: Floats, sums: Floats, rng: np.random.Generator) -> Floats:
        return rng.gamma(self.shape + sums[:, :-1]) / (self.rate + counts)

    def distribution(self, parameters: Floats) -> Any:
        from scipy import stats

        return stats.poisson(parameters)

    def scaled(self, factor: float) -> Self:
        return replace(self, shape=self.shape / factor, rate=self.rate / factor)
