"""One partition that stands for many: the one nearest to them in variation of information.

The expected loss itself is minimised, not a bound on it, and no matrix of pairs is formed.
"""

from typing import Any

import numpy as np
from scipy.special import xlogy

from priormerge.arrays import Floats, Ints
from priormerge.mixtures.sampler.inlining import bare
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions

_STARTS, _FINALISTS, _FIRST_DRAWS, _SPARE_CLUSTERS = 8, 3, 128, 4
_WORK_A_PASS, _LARGEST_TABLE, _SETTLED = 2e7, 2e7, 1000


def affordable_draws(n: int, clusters: int) -> int:
    """How many draws of at most this many clusters the search can take in a few seconds."""
    return int(max(32, min(_WORK_A_PASS / n, _LARGEST_TABLE / clusters) / clusters))


def central_partition(draws: DrawnPartitions) -> Ints:
    """The best local minimum from several starts. Clusters are numbered from the largest down.

    Every start descends on a few of the draws, and the best ends go on with all of them.
    """
    few, most = draws[:: 1 + len(draws) // _FIRST_DRAWS], int(draws.clusters.max())
    count = int(np.clip(_WORK_A_PASS / (draws.n * most * len(few)), 2, _STARTS))
    picks = np.argsort(draws.clusters)[((np.arange(count) + 0.5) * len(draws) / count).astype(int)]
    ends = _minima(
        [np.zeros(draws.n), *draws.labels[np.unique(picks)]], few, most + _SPARE_CLUSTERS
    )
    if len(few) < len(draws):
        ends = _minima(ends[:_FINALISTS], draws, most + _SPARE_CLUSTERS)
    labels = ends[0]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _minima(starts: list[Any], draws: DrawnPartitions, room: int) -> list[Ints]:
    """Where the starts descend to, with at most `room` clusters: one for each loss, best first."""
    counts, by_observation = np.arange(draws.n + 2.0), np.ascontiguousarray(draws.labels.T)
    terms, found = xlogy(counts, counts), {}
    for start in starts:
        labels = start.astype(np.int64)
        table = np.zeros((len(draws.sizes), room), np.int32)
        sizes = np.bincount(labels, minlength=room)
        _descend(by_observation, draws.starts, labels, sizes, table, np.diff(terms), np.zeros(room))
        loss = terms[sizes].sum() - 2 * terms[table[:, sizes > 0]].sum() / len(draws)
        found[round(loss, 6)] = labels
    return [found[loss] for loss in sorted(found)]


def variation_of_information(partition: Ints, draws: DrawnPartitions) -> Floats:
    """(S,): from the partition to each draw, in bits."""

    def concentration(labels: Ints) -> float:
        sizes = np.bincount(labels)
        return float(xlogy(sizes, sizes).sum())

    spaced = partition * draws.clusters.max()
    others = [concentration(labels) - 2 * concentration(spaced + labels) for labels in draws.labels]
    return np.maximum(concentration(partition) + np.array(others), 0) / (draws.n * np.log(2))


def memberships(partition: Ints, draws: DrawnPartitions) -> Any:
    """(S, n): whether an observation's own cluster of the partition gives most of its companions.

    One that a draw leaves alone counts only if the partition leaves it alone too.
    """
    sizes = np.bincount(partition)
    cells = (draws.starts[:, None] + draws.labels) * len(sizes) + partition
    table = np.bincount(cells.ravel(), minlength=len(draws.sizes) * len(sizes))
    table = table.reshape(-1, len(sizes))
    runner_up = np.sort(np.pad(table, [(0, 0), (1, 0)]))[:, -2:-1]
    is_home = table > np.maximum(runner_up, 1)
    is_home |= (draws.sizes[:, None] == 1) & (sizes == 1)
    return is_home.ravel()[cells]


def rand_index(first: Ints, second: Ints) -> float:
    """The adjusted Rand index (Hubert and Arabie, 1985): 1 for equal partitions, 0 by chance."""

    def pairs(labels: Ints) -> float:
        sizes = np.unique(labels, return_counts=True)[1]
        return float(sizes @ (sizes - 1))

    n, own, other = len(first), pairs(first), pairs(second)
    shared = pairs(first * n + second)
    if shared == own == other:
        return 1.0
    by_chance = own * other / (n * (n - 1))
    return (shared - by_chance) / ((own + other) / 2 - by_chance)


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
    """Move one observation at a time to its best cluster, until under one in 1,000 moves.

    `table` counts the members that each drawn cluster shares with each of ours, and steps[m] is
    the rise of m log m from m to m + 1.
    """
    n, draws = by_observation.shape
    for i in range(n):
        for draw in range(draws):
            table[starts[draw] + by_observation[i, draw], labels[i]] += 1
    moves = n
    while moves > n // _SETTLED:
        moves = 0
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
                labels[i], moves = best, moves + 1
                for draw in range(draws):
                    shared = table[starts[draw] + by_observation[i, draw]]
                    shared[own] -= 1
                    shared[best] += 1
