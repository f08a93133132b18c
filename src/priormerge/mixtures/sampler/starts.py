"""Where the chains start, and which of them have settled in a mode that has no weight."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import vq
from scipy.special import entr, logsumexp

from priormerge.arrays import Floats, Ints
from priormerge.mixtures.sampler.likelihood import Likelihood
from priormerge.mixtures.sampler.partition_table import PartitionTable
from priormerge.mixtures.sampler.partitions import Allocations, DrawnPartitions, add_densities

_MOST_CELLS = 16  # surplus large clusters are slow to merge, and splits are quick
_CUTS, _NARROW_CUT = (2, 5, 12, 30, 75), 30
_SOME_ROWS, _FEWEST_ROWS = 1000, 12
_DECISIVE = 20.0


def starts(
    likelihood: Likelihood,
    count: int,
    score: Callable[[Allocations], float],
    rng: np.random.Generator,
) -> list[Allocations]:
    """A partition for each chain: the cut of Ward's tree with the best score, and dispersed ones.

    A learned scale goes from narrow to wide easily, and almost never back. So its other chains
    start from many small clusters.
    """
    places, n = likelihood.places, len(likelihood.places)
    cells = np.geomspace(1, min(n, 2 * math.sqrt(n), _MOST_CELLS), max(count - 1, 1)).round()
    others = [_nearest(places, rng.choice(places, int(each), replace=False)) for each in cells]
    if n < _FEWEST_ROWS:
        return [others[chain % len(others)].copy() for chain in range(count)]
    # Groups that are long and parallel show only where the columns are uncorrelated.
    views = [places, np.linalg.svd(places - places.mean(axis=0), full_matrices=False)[0]]
    cuts = [dict(_ward_cuts(view, rng)) for view in views[: places.shape[1]]]
    if len(likelihood.learner.state):
        # Clusters with fewer members than columns would hold the scale narrow.
        wanted = min(_NARROW_CUT, n / places.shape[1])
        others = [each[max(cells for cells in each if cells <= max(wanted, 2))] for each in cuts]
    best = max((labels for each in cuts for labels in each.values()), key=score)
    return [best.copy(), *(others[chain % len(others)].copy() for chain in range(count - 1))]


def log_weight(labels: Allocations, likelihood: Likelihood, table: PartitionTable) -> float:
    """Roughly, the log posterior weight of the mode around a partition, up to a constant.

    It is the partition's own, given the kernel's state, plus the entropy of each allocation.
    """
    partition, points = DrawnPartitions(labels[None]), likelihood.points
    some = np.ascontiguousarray(points[:: math.ceil(len(points) / _SOME_ROWS)])
    rows, sizes = partition.rows(likelihood)[0], partition.sizes.astype(float)
    chances = np.full((len(rows), len(some)), 1e-300)
    add_densities(likelihood, rows, sizes, np.arange(len(rows)), some, chances)
    entropy = entr(chances / chances.sum(axis=0)).sum() * len(points) / len(some)
    prior = logsumexp(table.log_joint(partition.histograms))
    return float(prior + partition.log_marginals(likelihood)[0] + entropy)


def leaders(log_weights: Floats, clusters: Ints, n: int, d: int) -> Ints:
    """For each chain, itself, or one to copy if its own mode is outweighed beyond doubt.

    The margin allows for what `log_weight` leaves out, and for its noise.
    """
    margin = _DECISIVE + d * clusters[log_weights.argmax()] + n / 10
    is_kept = ~(log_weights < log_weights.max() - margin)
    return np.where(
        is_kept, np.arange(len(is_kept)), np.resize(np.flatnonzero(is_kept), len(is_kept))
    )


def _ward_cuts(places: Floats, rng: np.random.Generator) -> Iterator[tuple[int, Allocations]]:
    tree = ward(some := rng.permutation(places)[:_SOME_ROWS])
    # Plain groups, however many, end where the height of the tree leaps.
    heights = tree[::-1, 2][: len(some) // 3]
    leaps = 2 + np.argsort(heights[1:] / np.maximum(heights[:-1], 1e-300))[:2]
    for cells in np.unique(np.minimum([*_CUTS, *leaps], len(some) // 3)):
        labels = fcluster(tree, cells, "maxclust")
        centres = [some[labels == label].mean(axis=0) for label in np.unique(labels)]
        yield cells, _nearest(places, np.array(centres))


def _nearest(places: Floats, centres: Floats) -> Allocations:
    return np.unique(vq(places, centres)[0], return_inverse=True)[1].astype(np.int16)
