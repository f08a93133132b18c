"""The law that a prior puts on partitions: which observations tie with which."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import whole_number
from priormerge.crm.jumps import Jumps
from priormerge.data.histograms import Histograms
from priormerge.numerics.roots import falling_roots
from priormerge.numerics.special import log_rising
from priormerge.posteriors.latent import distinct_states
from priormerge.priors.over_u import integrate_over_u, log_terms

_STATES_AT_ONCE = 250
_MIXED_IN = 1e-2  # of the density of log U, so that no integrand is mere rounding


class PartitionLaw(ABC):
    """An exchangeable law on partitions. A partition counts only through its histogram."""

    @abstractmethod
    def log_probability(self, histograms: Histograms) -> Floats:
        """(S,): the log probability that observations, in a given order, tie in each way.

        This is the exchangeable partition probability function.
        """

    @abstractmethod
    def new_value_odds(self, histograms: Histograms) -> Floats:
        """(S,): w / (1 - w), with w the chance that the next value is new; inf without data."""

    @abstractmethod
    def cluster_probabilities(self, n: int) -> Floats:
        """P(k clusters among n observations) for k = 1..n."""

    @abstractmethod
    def log_count_weights(self, sizes: Floats, mean_size: float) -> Floats:
        """log w(m) at the ascending counts m, up to a line in m.

        Given n and k = n / `mean_size`, the counts in random order have probability ∝ Π w(n_i).
        That is exact for a `GibbsLaw`; for a `CRMLaw`, U is put where it gives that mean.
        """


@dataclass(frozen=True, eq=False)
class GibbsLaw(PartitionLaw):
    """A partition has probability V(n, k) Π (1 - σ)_(n_i - 1), as under every named prior.

    Given that the next value is a repeat, it repeats value i with chance ∝ n_i - σ.
    """

    sigma: float
    _log_weight: Callable[[Floats, Floats], Floats]
    _odds: Callable[[Floats, Floats], Floats]

    def log_weight(self, n: ArrayLike, k: ArrayLike) -> Floats:
        """log V(n, k), for numbers or arrays that broadcast, with 1 <= k <= n."""
        n, k = np.broadcast_arrays(np.asarray(n, float), np.asarray(k, float))
        sizes, clusters, index = distinct_states(n.ravel(), k.ravel())
        blocks = [slice(at, at + _STATES_AT_ONCE) for at in range(0, len(sizes), _STATES_AT_ONCE)]
        logs = [self._log_weight(sizes[block], clusters[block]) for block in blocks]
        return np.where(n > 1, np.concatenate([[], *logs])[index].reshape(n.shape), 0.0)

    def log_probability(self, histograms: Histograms) -> Floats:
        weights = self.log_weight(histograms.n, histograms.k)
        return weights + log_count_factors(self.sigma, histograms)

    def new_value_odds(self, histograms: Histograms) -> Floats:
        return self._odds(histograms.n, histograms.k)

    def cluster_probabilities(self, n: int) -> Floats:
        """P(k clusters among n observations) for k = 1..n, each good to about 1e-8, relative."""
        n = whole_number("n", n, 1)
        limits.refuse_above(
            limits.CLUSTER_PROBABILITIES, n, "observations", "Use expected_clusters."
        )
        logs = self.log_weight(n, np.arange(1, n + 1)) + _log_stirling_numbers(self.sigma, n)
        return np.exp(np.minimum(logs, 0))

    def log_count_weights(self, sizes: Floats, mean_size: float) -> Floats:
        return -log_rising(sizes - self.sigma, 1 + self.sigma)


@dataclass(frozen=True, eq=False)
class CRMLaw(PartitionLaw):
    """A partition has probability ∫ u^(n-1) e^(-ψ(u)) Π τ_(n_i)(u) du / Γ(n).

    After James, Lijoi and Prünster (2009). The logarithm is good to about 1e-9 times k.
    """

    jumps: Jumps

    def log_probability(self, histograms: Histograms) -> Floats:
        from scipy.sparse import csr_array

        logs, has_ties = np.zeros(len(histograms)), histograms.n > 1
        if not has_ties.any():
            return logs
        batch = histograms[has_ties]
        rows, columns = np.nonzero(batch.multiplicities)
        sizes, classes = np.unique(batch.sizes[rows, columns], return_inverse=True)
        counts = csr_array((batch.multiplicities[rows, columns], (rows, classes)))
        logs[has_ties] = counts @ gammaln(sizes) - gammaln(batch.n)
        logs[has_ties] += integrate_over_u(
            partial(log_terms, self.jumps, sizes.astype(np.float64)),
            lambda terms: counts @ terms[1:] - terms[0],
            np.log(batch.n.mean() / self.jumps.mean),
        )
        return logs

    def new_value_odds(self, histograms: Histograms) -> Floats:
        ones = np.ones((len(histograms), 1))
        both = Histograms(
            np.append(histograms.n, histograms.n + 1),
            np.append(histograms.k, histograms.k + 1),
            np.tile(np.hstack([histograms.sizes, ones]), (2, 1)),
            np.block([[histograms.multiplicities, 0 * ones], [histograms.multiplicities, ones]]),
        )
        before, after = self.log_probability(both).reshape(2, -1)
        with np.errstate(divide="ignore"):
            return 1 / np.expm1(np.maximum(before - after, 0))

    def cluster_probabilities(self, n: int) -> Floats:
        """P(k clusters among n observations) for k = 1..n, each within about 1e-8."""
        n = whole_number("n", n, 1)
        limits.refuse_above(
            limits.CRM_CLUSTER_PROBABILITIES, n, "observations", "Use expected_clusters."
        )
        logs = integrate_over_u(
            partial(log_terms, self.jumps, np.arange(1.0, n + 1)),
            _log_cluster_densities,
            np.log(n / self.jumps.mean),
        )
        return np.maximum(np.exp(logs[1:]) - _MIXED_IN * np.exp(logs[0]), 0)

    def log_count_weights(self, sizes: Floats, mean_size: float) -> Floats:
        def shortfall(_: Ints, log_u: Floats) -> Floats:
            return np.log(mean_size * self.jumps.laplace_exponent_at_log(log_u) / mean) - log_u

        mean = self.jumps.mean
        log_u = falling_roots(shortfall, -np.log([mean]), 2.0, (-200.0, 200.0), xtol=1e-3)
        return log_terms(self.jumps, sizes, log_u)[1:, 0] - np.log(sizes)


def log_count_factors(sigma: Floats | float, histograms: Histograms) -> Floats:
    """(S,): Σ log (1 - σ)_(n_i - 1)."""
    return (log_rising(1 - sigma, histograms.sizes - 1.0) * histograms.multiplicities).sum(axis=1)


def _log_cluster_densities(terms: Floats) -> Floats:
    """The log density of log U; then its joint density with each number of clusters.

    By time u, Poisson(ψ(u)) labels have been seen, each m times with chance u^m τ_m(u) / m! ψ(u).
    The chance that k such counts add up to n is a coefficient of the k-th power of their
    generating function, read off a circle small enough for higher powers not to fold back.
    """
    psi, n = terms[0], len(terms) - 1
    sizes = np.arange(1, n + 1)[:, None]
    log_radius, points = np.log(1e-3) / n, 4 * n
    damped = np.exp(terms[1:] - np.log(sizes * psi) + sizes * log_radius)
    generating = np.fft.rfft(np.vstack([0 * psi, damped]), points, axis=0)
    reader = 1j ** (np.arange(2 * n + 1) % 4) * np.r_[1, np.full(2 * n - 1, 2), 1] * 1e3 / points
    log_poisson = sizes * np.log(psi) - psi - gammaln(sizes + 1)
    chances, power = np.zeros(log_poisson.shape), np.ones(generating.shape, complex)
    for row in range(np.flatnonzero((log_poisson > -50).any(axis=1)).max(initial=0) + 1):
        power *= generating
        chances[row] = (reader @ power).real
    joint = np.log(n * np.maximum(chances, 1e-13)) + log_poisson
    marginal = np.logaddexp.reduce(joint)
    return np.vstack([marginal, np.logaddexp(joint, marginal + np.log(_MIXED_IN))])


def _log_stirling_numbers(sigma: float, n: int) -> Floats:
    """log S(n, k) for k = 1..n, where S(m + 1, k) = S(m, k - 1) + (m - kσ) S(m, k).

    The recursion runs on the ratios S(m, k - 1) / S(m, k), which neither overflow nor cancel.
    For σ far below 0 they would underflow, and are lifted while still too small to add anything.
    """
    ratios, lifts = np.zeros((2, n))
    k = np.arange(1.0, n + 1)
    kept = k * (1 - sigma)
    for m in range(1, n):
        growth = ratios[:m] + kept[:m] + (m - k[:m])  # S(m + 1, k) / S(m, k)
        ratios[1:m] *= growth[:-1] / growth[1:]
        ratios[m] = growth[-1]
        if m % 100 == 0:  # a step halves a ratio at most
            is_tiny = (ratios > 0) & (ratios < 1e-200)
            ratios[is_tiny] *= 1e100
            lifts += is_tiny * np.log(1e100)
    return np.append(np.cumsum(np.log(ratios[:0:-1]) - lifts[:0:-1])[::-1], 0.0)
