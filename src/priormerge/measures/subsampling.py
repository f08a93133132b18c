"""The first n observations of a data set, in the order given or in a random one.

A random order is never written out. Keeping each observation with one probability gives, whatever
the number kept, a uniform subsample of that size. So the data are thinned until a little more
than n is left, and the few surplus observations are then picked out by position.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from priormerge.arrays import Ints
from priormerge.measures.data import Data

# Up to this many observations are picked one by one; more are cheaper to thin.
_PICKED = 5_000


def prefixes(data: Data, sizes: Sequence[int]) -> Iterator[Data]:
    """The first n observations of ordered data, for each n of the descending `sizes`."""
    order, counts, end = data.order, data.counts, data.n
    if order is None or counts is None:
        raise ValueError("These data have no order.")
    for n in sizes:
        counts = counts - np.bincount(order[n:end], minlength=data.k)
        end = n
        yield data.with_counts(counts)


def subsamples(data: Data, sizes: Sequence[int], rng: np.random.Generator) -> Iterator[Data]:
    """The first n observations in one random order, for each n of the descending `sizes`.

    Each is a uniform subsample without replacement of the one before. A histogram gives
    histograms, at a cost that does not grow with n; other data keep their points and labels.
    """
    for n in sizes:
        while data.n - n > _PICKED:
            data = _thinned_towards(data, n, rng)
        if data.n > n:
            data = _without(data, rng.choice(data.n, data.n - n, replace=False, shuffle=False))
        yield data


def histogram_of(data: Data) -> Data:
    """The data without their points, labels or order."""
    return Data(data.sizes, data.multiplicities)


def _thinned_towards(data: Data, n: int, rng: np.random.Generator) -> Data:
    """A uniform subsample of a random size that is at least n, and close to it."""
    surplus = data.n - n
    margin = 2 * np.sqrt(n * (surplus / data.n))
    kept_share = (n + margin) / data.n
    while True:
        if data.counts is None:
            thinned = _thinned_histogram(data, kept_share, rng)
        else:
            thinned = data.with_counts(rng.binomial(data.counts, kept_share))
        if thinned.n >= n:
            return thinned


def _thinned_histogram(data: Data, kept_share: float, rng: np.random.Generator) -> Data:
    """Each label's count becomes binomial. A class of many labels is split by one multinomial."""
    if kept_share == 0:
        return histogram_of(Data.empty())
    mean = data.sizes * kept_share
    # By Bernstein's inequality, the chance that a count falls outside this reach is under 1e-30.
    reach = 12 * np.sqrt(mean * (1 - kept_share)) + 48
    least = np.maximum(mean - reach, 0).astype(np.int64)
    widths = np.minimum(mean + reach, data.sizes).astype(np.int64) - least + 1
    few = data.multiplicities <= widths
    singly = rng.binomial(np.repeat(data.sizes[few], data.multiplicities[few]), kept_share)
    sizes, multiplicities = [singly], [np.ones_like(singly)]
    # Classes of like width are padded to one rectangle.
    groups = np.where(few, -1, np.log2(widths).astype(np.int64) // 2)
    for group in np.unique(groups[~few]):
        rows = groups == group
        outcomes = least[rows, None] + np.arange(widths[rows].max())
        split = _split(data.sizes[rows], data.multiplicities[rows], outcomes, kept_share, rng)
        sizes.append(outcomes[split > 0])
        multiplicities.append(split[split > 0])
    return Data.from_histogram(np.concatenate(sizes), np.concatenate(multiplicities))


def _split(
    sizes: Ints, multiplicities: Ints, outcomes: Ints, kept_share: float, rng: np.random.Generator
) -> Ints:
    """How many labels of each class (a row) end with each of its `outcomes`."""
    # Ratios of neighbouring binomial chances keep their digits where log-factorials would not.
    remaining = np.maximum(sizes[:, None] - outcomes[:, :-1], 0)
    log_chances = np.zeros(outcomes.shape)
    with np.errstate(divide="ignore"):
        steps = np.log(remaining / outcomes[:, 1:] * (kept_share / (1 - kept_share)))
    np.cumsum(steps, axis=1, out=log_chances[:, 1:])
    chances = np.exp(log_chances - log_chances.max(axis=1, keepdims=True))
    # The last cell of a multinomial takes the rounding error, so it must be a likely one.
    ranking = np.argsort(chances, axis=1)
    ranked = np.take_along_axis(chances / chances.sum(axis=1, keepdims=True), ranking, axis=1)
    split = np.empty_like(outcomes)
    np.put_along_axis(split, ranking, rng.multinomial(multiplicities, ranked), axis=1)
    return split


def _without(data: Data, positions: Ints) -> Data:
    """The data less the observations at these positions, when listed value by value."""
    if data.counts is not None:
        owners = np.searchsorted(np.cumsum(data.counts), positions, side="right")
        return data.with_counts(data.counts - np.bincount(owners, minlength=data.k))
    class_ends = np.cumsum(data.sizes * data.multiplicities)
    classes = np.searchsorted(class_ends, positions, side="right")
    # A label is named by the position of its last observation.
    label_ends = positions + (class_ends[classes] - 1 - positions) % data.sizes[classes]
    _, first, losses = np.unique(label_ends, return_index=True, return_counts=True)
    hit = classes[first]
    untouched = data.multiplicities - np.bincount(hit, minlength=len(data.sizes))
    return Data.from_histogram(
        np.concatenate([data.sizes, data.sizes[hit] - losses]),
        np.concatenate([untouched, np.ones_like(losses)]),
    )
