"""Future observations of a gamma-form posterior, drawn in bulk and exactly.

Given V, let observations arrive at the rate of the unnormalised posterior. In a time t, a value
with shape a = count - σ gains a negative binomial number, and the numbers of new values seen j
times are independent Poisson. Afterwards the posterior has the same form, with V (1 + t)^σ. So a
few steps reach any sample size: aim a little short while far away, then a little past, and take
back the surplus, which by exchangeability is a uniform subset of the last step's observations.
"""

import math
from typing import NamedTuple

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.numerics.special import log_rising

NEW = -1
_SURPLUS = 3000  # about the most observations that are cheap to take back one by one
_BLOCK_STARTS = 2 ** np.arange(62)


class Gains(NamedTuple):
    """`values[i]` values of the class `classes[i]` (NEW if unseen) were seen `gains[i]` more times.

    Every value is listed, with a gain of 0 if it was not seen again.
    """

    classes: Ints
    gains: Ints
    values: Ints

    @property
    def observations(self) -> int:
        return int(self.gains @ self.values)


def arrive(
    shapes: Floats, values: Ints, v: float, sigma: float, most: int, rng: np.random.Generator
) -> tuple[Gains, float]:
    """Up to `most` more observations of classes of `values` with `shapes`, and the next V."""
    time = most / (v + float(shapes @ values))
    spread = math.sqrt(most * (1 + time))
    if spread + time < _SURPLUS:
        time *= 1 + 2 * spread / most
    else:
        time /= 1 + (6 * spread + 20 * time) / most
    gains = _joined([*_seen_gains(shapes, values, time, rng), _new_gains(v, sigma, time, rng)])
    surplus = gains.observations - most
    if surplus >= 0:
        time *= rng.beta(most, surplus + 1)  # when the last observation that is kept arrived
        gains = _take_back(gains, surplus, rng)
    return gains, v * (1 + time) ** sigma


def _seen_gains(shapes: Floats, values: Ints, time: float, rng: np.random.Generator) -> list[Gains]:
    """Small classes are drawn value by value, large ones as a multinomial over the gain."""
    mean, reach = shapes * time, 11 * np.sqrt(shapes * time * (1 + time))
    lowest = np.floor(np.maximum(mean - reach, 0))
    # Each gain falls outside this window with probability below 1e-20.
    widths = 2 ** np.ceil(np.log2(mean + reach + 25 + 50 * time - lowest))
    work = np.minimum(values, widths).sum()
    limits.refuse_above(limits.LISTED_OBSERVATIONS, work, "counts to simulate", "Look less far.")

    is_small = values <= widths
    classes = np.repeat(np.flatnonzero(is_small), values[is_small])
    gains = rng.poisson(time * rng.standard_gamma(shapes[classes]))
    parts = [Gains(classes, gains, np.ones(len(classes), dtype=np.int64))]
    for width in np.unique(widths[~is_small]):
        classes = np.flatnonzero(~is_small & (widths == width))
        window = lowest[classes, None] + np.arange(width)
        ratios = (shapes[classes, None] + window[:, :-1]) / window[:, 1:] * (time / (1 + time))
        logs = np.pad(np.cumsum(np.log(ratios), axis=1), ((0, 0), (1, 0)))
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        table = rng.multinomial(values[classes], chances / chances.sum(axis=1, keepdims=True))
        cells = np.nonzero(table)
        parts.append(Gains(classes[cells[0]], window[cells].astype(np.int64), table[cells]))
    return parts


def _new_gains(v: float, sigma: float, time: float, rng: np.random.Generator) -> Gains:
    """Common counts are drawn one Poisson each, rare ones by thinning in blocks [a, 2a)."""
    log_first = math.log(v) + sigma * math.log1p(time) - math.lgamma(1 - sigma)

    def expected(counts: Ints) -> Floats:
        decay = counts * math.log1p(1 / time) + log_rising(counts.astype(float) - sigma, 1 + sigma)
        return np.exp(log_first - decay)

    ceilings = expected(_BLOCK_STARTS)
    first_rare = np.count_nonzero(ceilings > 0.5)
    common = np.arange(1, _BLOCK_STARTS[first_rare])
    starts, ceilings = _BLOCK_STARTS[first_rare:], ceilings[first_rare:]
    blocks = np.repeat(np.arange(len(starts)), rng.poisson(ceilings * starts))
    rare = starts[blocks] + rng.integers(starts[blocks])
    means = expected(np.concatenate([common, rare]))
    is_kept = rng.random(len(rare)) * ceilings[blocks] < means[len(common) :]
    values = np.concatenate([rng.poisson(means[: len(common)]), is_kept.astype(np.int64)])
    gains = np.concatenate([common, rare])[values > 0]
    return Gains(np.full(len(gains), NEW), gains, values[values > 0])


def _take_back(gains: Gains, surplus: int, rng: np.random.Generator) -> Gains:
    limits.refuse_above(limits.LISTED_OBSERVATIONS, surplus, "surplus observations")
    ends = np.cumsum(gains.gains * gains.values)
    picks = rng.choice(ends[-1], surplus, replace=False, shuffle=False)
    rows = np.searchsorted(ends, picks, side="right")
    # Name each value that is hit by the position of its last observation.
    _, first, lost = np.unique(
        picks + (ends[rows] - 1 - picks) % gains.gains[rows], return_index=True, return_counts=True
    )
    rows = rows[first]
    untouched = gains._replace(values=gains.values - np.bincount(rows, minlength=len(ends)))
    hit = Gains(gains.classes[rows], gains.gains[rows] - lost, np.ones(len(rows), dtype=np.int64))
    merged = _joined([untouched, hit])
    exists = (merged.values > 0) & ((merged.gains > 0) | (merged.classes != NEW))
    return Gains(*(column[exists] for column in merged))


def _joined(parts: list[Gains]) -> Gains:
    return Gains(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
