"""The first n observations of a data set, in the order given or in a random one.

A random order is never written out. Keeping each observation with one probability gives, whatever
the number kept, a uniform subsample of that size. So the data are thinned until a little more
than n is left, and the few surplus observations are then picked out by position.
Future observations are drawn with the same two steps, `draw_counts` and `Counted.without`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data

# Up to this many observations are picked one by one; more are cheaper to thin.
_PICKED = 5_000


class Counted(NamedTuple):
    """`values[i]` values of the class `classes[i]` have `counts[i]` observations each."""

    classes: Ints
    counts: Ints
    values: Ints

    @classmethod
    def joined(cls, parts: Sequence["Counted"]) -> "Counted":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    @property
    def observations(self) -> int:
        return int(self.counts @ self.values)

    def where(self, is_kept: np.ndarray) -> "Counted":
        return Counted(*(column[is_kept] for column in self))

    def without(self, surplus: int, rng: np.random.Generator) -> "Counted":
        """These values after losing so many observations, picked at random."""
        limits.refuse_above(limits.LISTED_OBSERVATIONS, surplus, "surplus observations")
        ends = np.cumsum(self.counts * self.values)
        positions, rows = _pick(ends, surplus, rng)
        # Each value that is hit is named by the position of its last observation.
        names = positions + (ends[rows] - 1 - positions) % self.counts[rows]
        _, first, losses = np.unique(names, return_index=True, return_counts=True)
        rows = rows[first]
        untouched = self._replace(values=self.values - np.bincount(rows, minlength=len(ends)))
        hit = Counted(self.classes[rows], self.counts[rows] - losses, np.ones_like(losses))
        return Counted.joined([untouched.where(untouched.values > 0), hit])


def draw_counts(
    values: Ints,
    window: tuple[Floats, Floats],
    draw_singly: Callable[[Ints], Ints],
    step_ratio: Callable[[Ints, Ints], Floats],
    rng: np.random.Generator,
) -> Counted:
    """An independent count for each of the `values` of each class, however many they are.

    A small class is drawn value by value, by `draw_singly(classes)`. A large one is split by one
    multinomial over its `window` of possible counts; `step_ratio(classes, counts)` is the chance of
    count + 1 over that of count. Such ratios keep their digits where log-factorials would not.
    """
    widths = np.floor(window[1]) - np.floor(window[0]) + 1
    work = np.minimum(values, widths).sum()
    limits.refuse_above(limits.LISTED_OBSERVATIONS, work, "counts to simulate", "Look less far.")
    is_small = values <= widths
    singles = np.repeat(np.flatnonzero(is_small), values[is_small])
    parts = [Counted(singles, draw_singly(singles), np.ones_like(singles))]
    # Classes of like width are padded to one rectangle.
    groups = np.where(is_small, -1, np.log2(widths) // 2)
    for group in np.unique(groups[~is_small]):
        classes = np.flatnonzero(groups == group)
        counts = window[0][classes, None].astype(np.int64) + np.arange(int(widths[classes].max()))
        logs = np.zeros(counts.shape)
        with np.errstate(divide="ignore"):
            np.cumsum(np.log(step_ratio(classes[:, None], counts[:, :-1])), 1, out=logs[:, 1:])
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        # The last cell of a multinomial takes the rounding error, so it must be a likely one.
        rows, modes = np.arange(len(classes)), logs.argmax(axis=1)
        for table in (counts, chances):
            table[rows, modes], table[rows, -1] = table[rows, -1], table[rows, modes]
        split = rng.multinomial(values[classes], chances / chances.sum(axis=1, keepdims=True))
        cells = np.nonzero(split)
        parts.append(Counted(classes[cells[0]], counts[cells], split[cells]))
    return Counted.joined(parts)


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
            data = _without(data, data.n - n, rng)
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
    """Each label's count becomes binomial."""
    if kept_share == 0:
        return histogram_of(Data.empty())
    sizes, odds = data.sizes, kept_share / (1 - kept_share)
    mean = sizes * kept_share
    # By Bernstein's inequality, the chance that a count falls outside this reach is under 1e-30.
    reach = 12 * np.sqrt(mean * (1 - kept_share)) + 48
    kept = draw_counts(
        data.multiplicities,
        (np.maximum(mean - reach, 0), np.minimum(mean + reach, sizes)),
        lambda classes: rng.binomial(sizes[classes], kept_share),
        lambda classes, counts: np.maximum(sizes[classes] - counts, 0) / (counts + 1) * odds,
        rng,
    )
    return Data.from_histogram(kept.counts, kept.values)


def _without(data: Data, surplus: int, rng: np.random.Generator) -> Data:
    """The data less so many observations, picked at random."""
    if data.counts is None:
        whole = Counted(np.arange(len(data.sizes)), data.sizes, data.multiplicities)
        kept = whole.without(surplus, rng)
        return Data.from_histogram(kept.counts, kept.values)
    _, owners = _pick(np.cumsum(data.counts), surplus, rng)
    return data.with_counts(data.counts - np.bincount(owners, minlength=data.k))


def _pick(ends: Ints, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Distinct random positions among runs that stop at `ends`, and the run that each is in."""
    positions = rng.choice(ends[-1], count, replace=False, shuffle=False)
    return positions, np.searchsorted(ends, positions, side="right")
