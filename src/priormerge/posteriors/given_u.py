"""A normalized CRM's posterior given U, which makes its parts independent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.measures.data import Data
from priormerge.measures.jumps import Jumps
from priormerge.measures.jumps.batches import Batch, QuadratureBatch
from priormerge.measures.jumps.tilted import TiltedLaws

_LAWS_AT_ONCE = 2000  # more would only fall out of the processor's cache
_DRAWN_ONE_BY_ONE = 50


@dataclass(frozen=True, eq=False)
class GivenU:
    """For each of Q values of log U: the jumps e^(-Us) ρ(ds) at unseen values, and at a value
    seen m times one jump with law ∝ s^m e^(-Us) ρ(ds). Without data, log U is -inf.
    """

    jumps: Jumps
    data: Data
    log_u: Floats

    @cached_property
    def seen(self) -> TiltedLaws:
        """The Q x C laws of the jumps at seen values, with the C count classes running fastest."""
        orders = np.tile(self.data.sizes.astype(np.float64), len(self.log_u))
        return TiltedLaws(self.jumps, orders, np.repeat(self.log_u, len(self.data.sizes)))

    @cached_property
    def log_totals(self) -> Floats:
        """The logarithm of the expected total mass, by which the posterior is scaled."""
        if self.data.n == 0:
            return self._unseen.log_tau
        log_classes = self._by_class(self.seen.log_means) + np.log(self.data.multiplicities)
        return np.logaddexp(self._unseen.log_tau, np.logaddexp.reduce(log_classes, axis=1))

    def scaled_seen(self) -> Batch:
        """The laws of `seen`, scaled."""
        log_totals = np.repeat(self.log_totals, len(self.data.sizes))
        return QuadratureBatch(self.seen.checked(), log_totals)

    def scaled_unseen(self) -> Batch:
        """The Q Lévy measures of the jumps at unseen values, scaled."""
        return QuadratureBatch(self._unseen.checked(), self.log_totals)

    def draw_seen(self, rows: Ints, counts: Ints, rng: np.random.Generator) -> Floats:
        """(R, k): log jumps at values with these counts, given the values `rows` of U."""
        sizes = self.data.sizes
        laws = rows[:, None] * len(sizes) + np.searchsorted(sizes, counts)
        return self.jumps.log_size(self.seen.checked().panels.draw(laws, rng))

    def draw_seen_mass(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """The scaled mass of all seen values; if they are many, from a gamma law matched to it."""
        data, laws = self.data, self.seen
        if data.k <= _DRAWN_ONE_BY_ONE:
            log_jumps = self.draw_seen(rows, np.repeat(data.sizes, data.multiplicities), rng)
            return np.exp(log_jumps - self.log_totals[rows, None]).sum(axis=1)
        deviations = np.expm1(laws.log_sizes - laws.log_means[laws.panels.rows, None])
        means = self._by_class(self.scaled_seen().means)
        variances = means**2 * self._by_class(laws.panels.average(deviations**2))
        mean, variance = means @ data.multiplicities, variances @ data.multiplicities
        return rng.gamma((mean**2 / variance)[rows], (variance / mean)[rows])

    def seen_terms(self) -> tuple[Floats, Floats]:
        """log Π u^m τ_m(u) over the seen values, up to a constant; and (Q, C), the logarithm of
        u/m times the mean jump.
        """
        # The kernels' peaks, which the panels leave out, cancel the powers of u.
        log_factor = self._by_class(self.seen.panels.log_totals) @ self.data.multiplicities
        log_means = self._by_class(self.seen.log_means)
        return log_factor, log_means + self.log_u[:, None] - np.log(self.data.sizes)

    @cached_property
    def _unseen(self) -> TiltedLaws:
        return TiltedLaws(self.jumps, np.ones(len(self.log_u)), self.log_u, divisible=True)

    def _by_class(self, values: Floats) -> Floats:
        return values.reshape(len(self.log_u), -1)


def in_chunks(values: Floats, data: Data) -> list[Floats]:
    """Values of the latent variable, in groups small enough to treat all count classes at once."""
    size = max(1, _LAWS_AT_ONCE // max(1, len(data.sizes)))
    return [values[start : start + size] for start in range(0, len(values), size)]
