"""Where the chains start."""

import math

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.sampler.likelihood import Likelihood
from priormerge.mixtures.sampler.partitions import Allocations

_MOST_CELLS = 16  # surplus large clusters are slow to merge, and splits are quick
_NARROW_CELLS, _JOINED_ROWS = (40, 40, 60, 25), 1000


def starts(likelihood: Likelihood, count: int, rng: np.random.Generator) -> list[Allocations]:
    """A partition for each chain.

    A learned scale goes from narrow to wide easily, and almost never back. So those chains all
    start from many small clusters, every other one in units where the columns are uncorrelated.
    """
    places = likelihood.places
    if not len(likelihood.learner.state) or len(places) < 8:
        cells = np.geomspace(1, min(len(places), 2 * math.sqrt(len(places)), _MOST_CELLS), count)
        return [_nearest(places, rng.choice(places, round(each), replace=False)) for each in cells]
    views = places, np.linalg.svd(places - places.mean(axis=0), full_matrices=False)[0]
    return [
        _ward(views[chain % 2], _NARROW_CELLS[chain % len(_NARROW_CELLS)], rng)
        for chain in range(count)
    ]


def _ward(places: Floats, cells: int, rng: np.random.Generator) -> Allocations:
    from scipy.cluster.hierarchy import fcluster, ward

    some = rng.permutation(places)[:_JOINED_ROWS]
    labels = fcluster(ward(some), min(cells, len(some) // 3), "maxclust")
    return _nearest(places, [some[labels == label].mean(axis=0) for label in np.unique(labels)])


def _nearest(places: Floats, centres: Floats | list[Floats]) -> Allocations:
    labels, least = np.zeros(len(places), np.int64), np.full(len(places), np.inf)
    for label, centre in enumerate(centres):
        distances = ((places - centre) ** 2).sum(axis=1)
        labels[distances < least] = label
        least = np.minimum(least, distances)
    return np.unique(labels, return_inverse=True)[1].astype(np.int16)
