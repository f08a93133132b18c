"""The Bernoulli kernel, for columns of 0 and 1, under a beta base: a latent class model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from priormerge.arrays import Floats
from priormerge.checks import prior_parameter
from priormerge.mixtures.kernels.kernel import Kernel


@dataclass(frozen=True, kw_only=True, eq=False)
class BernoulliKernel(Kernel):
    """Within a cluster, each column is 1 with a chance drawn from Beta(a, b).

    It is the default when every value is 0 or 1. An atom of the mixing measure holds the chances.

    Examples:
        >>> import priormerge as pm
        >>> y = [[1, 1, 1, 1, 0, 0]] * 4 + [[0, 0, 0, 0, 1, 1]] * 3
        >>> model = pm.Mixture("dp(alpha=1)", pm.BernoulliKernel(a=0.5, b=1))
        >>> model.posterior(y, draws=200, rng=0).partition.tolist()
        [0, 0, 0, 0, 1, 1, 1]
    """

    support = "binary"
    _work_a_statistic = 2.5
    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(a=prior_parameter("a", self.a), b=prior_parameter("b", self.b))

    def statistics(self, y: Floats) -> Floats:
        return y

    def constants(self, n: int, d: int) -> Floats:
        """The log rising factorials of a, b and a + b, in threes, for each length up to n + 1."""
        starts = np.array([self.a, self.b, self.a + self.b])
        return (gammaln(starts + np.arange(n + 2)[:, None]) - gammaln(starts)).ravel()

    @staticmethod
    def log_marginal(count: float, sums: Floats, constants: Floats) -> float:
        total = -len(sums) * constants[3 * int(count) + 2]
        for ones in sums:
            total += constants[3 * int(ones)] + constants[3 * int(count - ones) + 1]
        return total

    def draw_parameters(self, counts: Floats, sums: Floats, rng: np.random.Generator) -> Floats:
        return rng.beta(self.a + sums, self.b + counts - sums)

    def distribution(self, parameters: Floats) -> Any:
        from scipy import stats

        return stats.bernoulli(parameters)

    def scaled(self, factor: float) -> Self:
        """The chances lie nearer to 0 and 1, or with a factor below 1 nearer to their mean."""
        return replace(self, a=self.a / factor, b=self.b / factor)
