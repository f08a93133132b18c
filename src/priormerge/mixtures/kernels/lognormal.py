"""The log scale, for positive values."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.kernels.kernel import Names
from priormerge.mixtures.kernels.normal import NormalKernel

_FARTHEST_LOG = 300.0  # a heavy-tailed draw must stay a positive, finite number


@dataclass(frozen=True, kw_only=True, eq=False)
class LogNormalKernel(NormalKernel):
    """A `NormalKernel` for the natural logarithms of positive values.

    Its parameters and atoms are on the log scale. Densities and `rounding` are in the data's units.

    Examples:
        >>> import priormerge as pm
        >>> y = [0.9, 1.0, 1.1, 1.2, 950, 1000, 1200]
        >>> posterior = pm.Mixture("dp(alpha=1)", "lognormal").posterior(y, draws=200, rng=0)
        >>> posterior.partition.tolist(), float(posterior.density(-1.0))
        ([0, 0, 0, 0, 1, 1, 1], 0.0)
    """

    support = "positive"

    def notes(self, y: Floats, names: Names = None) -> list[str]:
        scale = "Clusters are normal on the log scale, to which the kernel's parameters refer."
        return [scale, *super().notes(y, names)]

    def standardized(self, x: Floats) -> tuple[Floats, Floats]:
        points, log_jacobians = super().standardized(x)
        return points, log_jacobians - np.log(x).sum(axis=1)

    def draw_observations(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        logs = super().draw_observations(parameters, rng)
        return np.exp(logs.clip(-_FARTHEST_LOG, _FARTHEST_LOG))

    def densities(self, parameters: Floats, x: Floats) -> Floats:
        return super().densities(parameters, np.log(x)) / x.prod(axis=1)

    @staticmethod
    def _forward(x: Floats) -> Floats:
        return np.log(x)

    def _end(self, y: Floats, side: float) -> Floats:
        return np.maximum(super()._end(y, side), y / 100)
