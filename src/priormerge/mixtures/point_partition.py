"""One partition that stands for many: the one nearest to them in variation of information.

The expected loss itself is minimised, not a bound on it, and no matrix of pairs is formed.
"""

from typing import Any

import numpy as np
from scipy.special import xlogy

from priormerge.arrays import Floats, Ints
from priormerge.mixtures.sampler.inlining import bare
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions

_STARTS, _SPARE_CLUSTERS = 8, 4
_WORK_A_PASS, _LARGEST_TABLE = 2e7, 2e7


def affordable_draws(n: int, clusters: int) -> int:
    """How many draws of at most this many clusters the search can take in a few seconds."""
    return int(max(32, min(_WORK_A_PASS / n, _LARGEST_TABLE / clusters) / clusters))


def central_partition(draws: DrawnPartitions) -> Ints:
    """The best local minimum from several starts. Clusters are numbered from the largest down."""
    n, by_observation = draws.n, np.ascontiguousarray(draws.labels.T)
    counts = np.arange(n + 2.0)
    steps = np.diff(xlogy(counts, counts))
    picks = np.argsort(draws.clusters)[np.linspace(0, len(draws) - 1, _STARTS).astype(int)]
    found = []
    for start in [np.zeros(n), *draws.labels[np.unique(picks)]]:
        labels = start.astype(np.int64)
        room = int(draws.clusters.max()) + _SPARE_CLUSTERS
        table = np.zeros((len(draws.sizes), room), np.int32)
        sizes = np.bincount(labels, minlength=room)
        _descend(by_observation, draws.starts, labels, sizes, table, steps, np.zeros(room))
        loss = xlogy(sizes, sizes).sum() - 2 * xlogy(table, table).sum() / len(draws)
        found.append((loss, labels, sizes))
    _, labels, sizes = min(found, key=lambda candidate: candidate[0])
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels]


def variation_of_information(partition: Ints, draws: DrawnPartitions) -> Floats:
    """(S,): from the partition to each draw, in bits."""

    def concentration(labels: Ints) -> float:
        sizes = np.bincount(labels)
        return float(xlogy(sizes, sizes).sum())

    spaced = partition * draws.clusters.max()
    others = [concentration(labels) - 2 * concentration(spaced + labels) for labels in draws.labels]
    return np.maximum(concentration(partition) + np.array(others), 0) / (draws.n * np.log(2))


@bare
def _descend(
    by_observation: Allocations,
    starts: Ints,
    labels: Ints,
    sizes: Ints,
    table: Any,
    steps: Floats,
    costs: Floats,
) -> None:
    """Move one observation at a time to its best cluster, until none moves.

    `table` counts the members that each drawn cluster shares with each of ours, and steps[m] is
    the rise of m log m from m to m + 1.
    """
    n, draws = by_observation.shape
    for i in range(n):
        for draw in range(draws):
            table[starts[draw] + by_observation[i, draw], labels[i]] += 1
    has_moved = True
    while has_moved:
        has_moved = False
        for i in range(n):
            own = best = labels[i]
            sizes[own] -= 1
            used = 1  # the clusters in use, and one empty one
            for cluster in range(len(sizes)):
                costs[cluster] = steps[sizes[cluster]] * draws / 2
                if sizes[cluster] or cluster == own:
                    used = min(cluster + 2, len(sizes))
            for draw in range(draws):
                shared = table[starts[draw] + by_observation[i, draw]]
                for cluster in range(used):
                    costs[cluster] -= steps[shared[cluster] - (cluster == own)]
            for cluster in range(used):
                if costs[cluster] < costs[best] - 1e-9 * draws:
                    best = cluster
            sizes[best] += 1
            if best != own:
                labels[i], has_moved = best, True
                for draw in range(draws):
                    shared = table[starts[draw] + by_observation[i, draw]]
                    shared[own] -= 1
                    shared[best] += 1
