"""A prior as the sampler reads it: tables by the size of a cluster and by their number."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.data.histograms import Histograms
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.special import log_rising
from priormerge.priors.partitions import CRMLaw, GibbsLaw, PartitionLaw, log_terms

#: How far the log probability of a partition may be off when U is confined to nodes.
_NODE_TOLERANCE = 1e-4
_DEPTH = 16.0  # nodes are dropped this far, in logs, below a partition's most likely one


class PartitionTable(NamedTuple):
    """A partition into k clusters has the probability Σ_u by_count[u, k] Π by_size[u, size].

    Named priors have one row u. A general CRM has one for each node of a quadrature over its U.
    There are columns for sizes up to n + 1, and for one count past the most that is allowed.

    Attributes:
        joining, opening: The factor by which that grows when an observation joins a cluster of
            this size, or opens one beside this many.
    """

    log_by_size: Floats
    log_by_count: Floats
    joining: Floats
    opening: Floats

    def log_joint(self, histograms: Histograms) -> Floats:
        """(S, nodes): the log probability of each partition together with each node."""
        logs = self.log_by_count[:, histograms.k.astype(int)]
        for sizes, multiplicities in zip(
            histograms.sizes.T, histograms.multiplicities.T, strict=True
        ):
            logs += self.log_by_size[:, sizes.astype(int)] * multiplicities
        return logs.T


def tabulated(law: PartitionLaw, n: int, most: int) -> PartitionTable:
    """The table for partitions of n observations into at most `most` clusters."""
    sizes = np.arange(1.0, n + 2)
    if isinstance(law, GibbsLaw):
        by_count = law.log_weight(n, np.arange(1, most + 1))
        return _completed(log_rising(1 - law.sigma, sizes - 1)[None], by_count[None])
    assert isinstance(law, CRMLaw)
    probes = _probes(n, most)
    exact = law.log_probability(probes)
    # The trapezoid rule in t, where log u = centre + 2 sinh t reaches into long tails.
    centre, step, steps = np.log(n / law.jumps.mean), 0.25, np.arange(-1.5, 2.1, 0.25)
    while True:
        limits.refuse_above(
            limits.LATENT_TABLE, len(steps) * n, "entries in the table of U", "Use a named prior."
        )
        terms = log_terms(law.jumps, sizes, centre + 2 * np.sinh(steps))
        log_nodes = np.log(2 * step * np.cosh(steps)) - terms[0] - gammaln(n)
        by_size = np.maximum(terms[1:].T, -1e200) + gammaln(sizes)
        table = _completed(by_size, np.repeat(log_nodes[:, None], most, axis=1))
        logs = table.log_joint(probes)
        if np.abs(logsumexp(logs, axis=1) - exact).max() < _NODE_TOLERANCE:
            return table
        is_used = (logs > logs.max(axis=1, keepdims=True) - _DEPTH).any(axis=0)
        low, high = steps[is_used][[0, -1]] + np.where(is_used[[0, -1]], 1, step) * [-1, 1]
        if not is_used[[0, -1]].any():
            step /= 2
        steps = np.arange(low, high + step / 2, step)


def next_observation(law: PartitionLaw, partitions: DrawnPartitions) -> tuple[Floats, Floats]:
    """The chance that it joins each listed cluster, and that it opens one in each partition."""
    n, k, sizes, owners = partitions.n, partitions.clusters, partitions.sizes, partitions.owners
    if isinstance(law, GibbsLaw):
        _, firsts, classes = np.unique(k, return_index=True, return_inverse=True)
        odds = law.new_value_odds(partitions[firsts].histograms)[classes]
        repeating = 1 / (1 + odds) / (n - k * law.sigma)
        return (sizes - law.sigma) * repeating[owners], odds / (1 + odds)
    # Given U, the chances are U τ_(m+1) / (n τ_m) and U τ_1 / n.
    table = tabulated(law, n, int(k.max()))
    nodes = softmax(table.log_joint(partitions.histograms), axis=1)
    joining = np.zeros(len(sizes))
    for chances, factors in zip(nodes.T, table.joining, strict=True):
        joining += chances[owners] * factors[sizes]
    return joining / n, nodes @ np.exp(table.log_by_size[:, 1]) / n


def _completed(by_size: Floats, by_count: Floats) -> PartitionTable:
    """From columns that start at size 1 and count 1."""
    by_size = np.hstack([by_size[:, :1], by_size])
    by_count = np.hstack([by_count[:, :1], by_count, np.full((len(by_count), 1), -np.inf)])
    # The cap is reached only at nodes that are never drawn.
    steps = np.diff(by_size), np.diff(by_count) + by_size[:, :1]
    joining, opening = (np.exp(np.minimum(step, 500)) for step in steps)
    return PartitionTable(*map(np.ascontiguousarray, (by_size, by_count, joining, opening)))


def _probes(n: int, most: int) -> Histograms:
    """The most even and the most uneven partitions, at a range of k. They span the values of U."""
    k = np.unique(np.geomspace(1, most, 12).round())
    small = np.append(n // k, np.ones(len(k)))
    k = np.tile(k, 2)
    sizes = np.column_stack([small, n - small * (k - 1)])
    return Histograms(np.full(len(k), float(n)), k, sizes, np.column_stack([k - 1, k**0]))
