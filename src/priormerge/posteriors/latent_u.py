"""The law of U, the latent variable given which a normalized CRM's posterior is a CRM."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import number_of_draws
from priormerge.errors import InputError
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges


class LatentU:
    """The law of U given the data, with density ∝ u^(n-1) e^(-ψ(u)) Π τ_(n_i)(u).

    U can be far above the largest float, and then reads as inf; the methods for log U stay finite.
    Quantiles are good to about 1e-7 of the spread of log U.

    Args:
        log_mode: The mode of log U, or a point near it.
        log_density: The log density of log U at `log_mode + t`, up to a constant, for any array t.
    """

    def __init__(self, log_mode: float, log_density: Callable[[Floats], Floats]) -> None:
        self.log_mode = log_mode
        self._log_density = log_density
        self._law = NumericLaw(self._by_row, ladder_edges(self._by_row, 1))

    def density_of_log(self, log_u: Any) -> Floats:
        """The density of log U."""
        offset = np.asarray(log_u, dtype=np.float64) - self.log_mode
        logs = self._log_density(offset.reshape(1, -1)).reshape(offset.shape)
        return np.exp(logs - self._law.log_total[0])

    def quantile_of_log(self, probability: Any) -> Floats:
        """Quantiles of log U, for probabilities between 1e-11 and 1 - 1e-11."""
        z = special.ndtri(np.asarray(probability, dtype=np.float64))
        if not np.all(np.abs(z) <= WIDEST_SCORE):
            raise InputError("The probabilities must lie between 1e-11 and 1 - 1e-11.")
        return self.log_at_scores(z.ravel()).reshape(z.shape)[()]

    def sample_log(self, size: int, rng: Seed = None) -> Floats:
        """Draws of log U."""
        z = np.random.default_rng(rng).standard_normal(number_of_draws(size))
        return self.log_at_scores(np.clip(z, -WIDEST_SCORE, WIDEST_SCORE))

    def log_at_scores(self, z: Floats) -> Floats:
        """The quantiles Φ(z) of log U, for |z| <= 7."""
        return self.log_mode + self._law.at_scores(np.zeros(1, dtype=np.int64), z)[0]

    def expect(self, function: Callable[[Floats], Floats]) -> float:
        """E function(log U), for a smooth, vectorised function."""
        return float(self._law.expect(lambda _, t: function(self.log_mode + t))[0])

    def density(self, u: Any) -> Floats:
        """The density of U."""
        u = np.asarray(u, dtype=np.float64)
        is_outside = (u <= 0) | np.isinf(u)
        inside = np.where(is_outside, 1.0, u)
        return np.where(is_outside, 0.0, self.density_of_log(np.log(inside)) / inside)[()]

    def quantile(self, probability: Any) -> Floats:
        """Quantiles of U."""
        with np.errstate(over="ignore"):
            return np.exp(self.quantile_of_log(probability))

    def sample(self, size: int, rng: Seed = None) -> Floats:
        """Draws of U."""
        with np.errstate(over="ignore"):
            return np.exp(self.sample_log(size, rng))

    def _by_row(self, _: Ints, t: Floats) -> Floats:
        return self._log_density(t)
