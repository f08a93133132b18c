"""The law that a prior puts on partitions: which observations tie with which.

A general CRM's is an integral over log U, taken for many partitions from one table of ψ and τ.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike
from scipy.special import gammaln

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import whole_number
from priormerge.crm.jumps import Jumps
from priormerge.data.histograms import Histograms
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.roots import falling_roots
from priormerge.numerics.special import log_rising, stirling_remainder
from priormerge.posteriors.latent import distinct_states
from priormerge.posteriors.tilted_intensity import log_moments

_STATES_AT_ONCE = 250
_MIXED_IN = 1e-2  # of the density of log U, so that no integrand is mere rounding

_DEPTH = 30.0  # an integrand is dropped this far, in logs, below its peak
_TOLERANCE = 1e-7  # on the last Chebyshev coefficients; the integrals are some digits better
_MOST_PANELS = 2000
_DEGREE = len(chebyshev.POINTS) - 1
# From the values on a panel to those on its left and right halves.
_TO_HALVES = [
    chebyshev.TO_SERIES @ chebvander((chebyshev.POINTS + side) / 2, _DEGREE).T for side in (-1, 1)
]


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


def log_terms(jumps: Jumps, sizes: Floats, log_u: Floats) -> Floats:
    """A column for each log u: ψ(u), then log u^m τ_m(u) / Γ(m) for the ascending `sizes` m."""
    with np.errstate(over="ignore"):
        psi = np.clip(jumps.laplace_exponent_at_log(log_u), 1e-200, 1e200)
    found = log_moments(
        jumps, np.repeat(sizes, len(log_u)), np.tile(log_u, len(sizes)), _TOLERANCE
    )[:, 0]
    # Those leave out the peak of (us)^m e^(-us), which this puts back, over Γ(m).
    peaks = np.log(sizes / (2 * np.pi)) / 2 - stirling_remainder(sizes)
    return np.vstack([psi, found.reshape(len(sizes), -1) + peaks[:, None]])


def integrate_over_u(
    table: Callable[[Floats], Floats],
    log_integrands: Callable[[Floats], Floats],
    start: float,
) -> Floats:
    """(S,): log ∫ exp(log_integrands(table(y))) dy, for S integrands with one peak each.

    Both functions give a column for each y. The costly table is interpolated wherever it is
    smooth, however narrow the peaks.
    """
    edges, at_edges = _ladder(lambda y: log_integrands(table(y)), start)
    peaks = at_edges.max(axis=1)
    matters = (at_edges > peaks[:, None] - _DEPTH).any(axis=0)
    panels: list[tuple[float, float, Floats | None]] = [
        (edges[at], edges[at + 1], None) for at in np.flatnonzero(matters[:-1] | matters[1:])
    ]
    totals = np.full(len(peaks), -np.inf)
    for visited, (left, right, known) in enumerate(panels):
        if visited > _MOST_PANELS:
            raise SolverError("The density of the latent variable U is too irregular to integrate.")
        middle, half = (left + right) / 2, (right - left) / 2
        terms = table(middle + half * chebyshev.POINTS) if known is None else known
        logs = log_integrands(terms)
        peaks = np.maximum(peaks, logs.max(axis=1))
        importance = np.exp(np.minimum(_ceilings(logs) - peaks, 0))
        rows = np.flatnonzero(importance > np.exp(-_DEPTH))
        logs, tops = logs[rows], logs[rows].max(axis=1)
        values = np.exp(logs - tops[:, None])
        allowed = (_TOLERANCE + 1e-14 * (np.abs(peaks[rows]) + terms[0].min())) / importance[rows]
        if (chebyshev.roughness(values) < allowed).all():
            areas = tops + np.log(half * (values @ chebyshev.WEIGHTS))
            totals[rows] = np.logaddexp(totals[rows], areas)
            continue
        is_smooth = known is not None or _is_smooth(terms)
        first, second = (terms @ matrix if is_smooth else None for matrix in _TO_HALVES)
        panels += [(left, middle, first), (middle, right, second)]
    return totals


def _ladder(log_integrands: Callable[[Floats], Floats], start: float) -> tuple[Floats, Floats]:
    """Points ever further from `start`, until every integrand has died out on both sides."""
    edges = start + np.array([-4.0, -2, 0, 2, 4])
    logs = log_integrands(edges)
    for _ in range(32):
        is_alive = (logs[:, [0, -1]] > logs.max(axis=1)[:, None] - _DEPTH).any(axis=0)
        if not is_alive.any():
            return edges, logs
        further = (2 * edges[[0, -1]] - start)[is_alive]
        edges, logs = np.append(edges, further), np.hstack([logs, log_integrands(further)])
        edges, logs = np.sort(edges), logs[:, np.argsort(edges)]
    raise SolverError("The density of the latent variable U does not fall off.")


def _ceilings(logs: Floats) -> Floats:
    """How high each row may rise between its nodes, judged by the fall around the highest."""
    around = np.clip(logs.argmax(axis=1)[:, None] + np.arange(-2, 3), 0, _DEGREE)
    return logs.max(axis=1) + np.ptp(np.take_along_axis(logs, around, axis=1), axis=1)


def _is_smooth(values: Floats) -> bool:
    return bool((chebyshev.roughness(values) < _TOLERANCE + 1e-13 * np.abs(values).max(1)).all())
