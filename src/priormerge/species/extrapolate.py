"""What the rare counts say of the labels not yet seen, with no prior named."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, exprel, logit, ndtri

from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import whole_number
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError
from priormerge.limits import EXTRAPOLATED_SIZES, refuse_above
from priormerge.numerics.special import log_rising
from priormerge.questions.arguments import checked_level
from priormerge.questions.samples import BySample, for_each_sample
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, task_seeds
from priormerge.species.rare_counts import (
    CHECKED_FOLD,
    COMMONEST_RARE,
    Abundances,
    can_extrapolate,
    infer_abundances,
)

_DEFAULT_FOLDS = (1, 4, 9)
_CURVE_POINTS = 20
_DRAWS = 4000
_FEW_RARE_LABELS = 10
_SAMPLES_A_TASK = 16
# Real populations can run out sooner than the model allows, so the lower end stops rising here.
_LAST_SURE_FOLD = 70
# Multiples of these, modulo 1, fill the unit cube far more evenly than random points do.
_LATTICE = 1.2207440846 ** -np.arange(1.0, 4.0)


class Ranged(NamedTuple):
    """An estimate and the ends of its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Accumulation:
    """The distinct labels among `n` observations, with a band, given the sample in hand.

    Below the size of that sample, `distinct` is the exact mean over its subsamples, and the band
    is their spread in a normal approximation. Above it, they are estimates.
    """

    n: Ints
    distinct: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Extrapolation(Tabular):
    """The result of `extrapolate`. Every figure is an estimate, with an interval at `level`.

    Attributes:
        more, new_values, low, high: For each number of further observations, the labels among them
            that are new, and a prediction interval. `new_values` is NaN if the data cannot say.
        unseen_share: The chance that the next observation is a new label: one minus the coverage.
        removed: How many labels seem to have been removed as too rare; None if none do. They count
            as seen, and `more` then counts observations before any are removed.
        curve: Rarefaction and extrapolation, from no observations to the largest of `more`.
        censoring: What seems to be missing from the data.
        is_irregular: The rare counts are bumpier than a random sample's, and the band is widened.
    """

    data: Data
    level: float
    more: Ints
    new_values: Floats
    low: Floats
    high: Floats
    unseen_share: Ranged
    removed: Ranged | None
    curve: Accumulation
    censoring: Censoring
    is_irregular: bool

    @property
    def is_estimable(self) -> bool:
        """False if so many rare classes look removed that there is no estimate."""
        return not math.isnan(self.unseen_share.value)

    @property
    def is_at_most(self) -> bool:
        """Whether a lumped last bin hides observations, so that the figures may be too high."""
        return self.censoring.lumped_from is not None

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that must go with the figures."""
        cut, notes = self.censoring, []
        if not self.is_estimable:
            notes.append("Too few of the rare classes are whole for an estimate.")
        elif cut.lacks_rare:
            notes.append(
                "The estimates come from the classes that remain, and are for the sample before "
                "the removal. They hold only if the removed labels were real, and not errors."
            )
        if self.is_at_most and self.is_estimable:
            notes.append(
                f'The figures are upper estimates, since the last bin may mean "at least '
                f'{cut.lumped_from:,}" and so hide observations.'
            )
        rare = self.data.multiplicities[self.data.sizes <= COMMONEST_RARE].sum()
        if self.is_estimable and rare < _FEW_RARE_LABELS:
            notes.append(
                f"Fewer than {_FEW_RARE_LABELS} labels were seen up to {COMMONEST_RARE} times, so "
                "the figures rest largely on the model's assumptions."
            )
        if self.is_irregular:
            notes.append(
                "The rare counts are more irregular than those of a random sample, as after "
                "filtering or amplification, so the intervals were widened."
            )
        if self.is_estimable and self.more.max() > CHECKED_FOLD * self.data.n:
            notes.append(
                f"Past {CHECKED_FOLD} times the data the counts say little: the interval runs from "
                "no further new labels to no further slowing."
            )
        return (*cut.notes, *notes)

    def rows(self) -> list[Row]:
        columns = (self.more, self.new_values, self.low, self.high)
        return [
            {
                "more": more,
                "new_values": new_values,
                "low": low,
                "high": high,
                "unseen_share": self.unseen_share.value,
                "unseen_share_low": self.unseen_share.low,
                "unseen_share_high": self.unseen_share.high,
                "level": self.level,
                "counted_from": self.censoring.counted_from,
                "lumped_from": self.censoring.lumped_from,
                "note": " ".join(self.notes) or None,
            }
            for more, new_values, low, high in zip(*(c.tolist() for c in columns), strict=True)
        ]


def extrapolate(
    data: Data, more: Any = None, *, level: float = 0.9, rng: Seed = 0
) -> Extrapolation:
    """How many new labels further observations will bring, from the rare counts alone.

    Returns an `Extrapolation`. The labels seen up to 20 times are fitted with Engen's extended
    negative binomial (1974), whose exponent is allowed to drift. Read the result's `notes`.

    Args:
        more: One or more numbers of further observations. By default, those that make the sample
            2, 5 and 10 times as large.
        level: The probability that each interval covers.
        rng: Seeds the simulation behind the intervals. The estimates do not depend on it.
    """
    data, level = as_data(data), checked_level(level)
    if data.n == 0:
        raise InputError("There are no observations to extrapolate from.")
    asked = data.n * np.array(_DEFAULT_FOLDS) if more is None else _checked_more(more)
    cut, seen = censoring(data), _rarefied(data, level)
    if not can_extrapolate(cut):
        unknown = np.full(len(asked), np.nan), np.zeros(len(asked)), asked.astype(np.float64)
        share = Ranged(math.nan, 0.0, 1.0)
        return Extrapolation(data, level, asked, *unknown, share, None, seen, cut, False)

    found = infer_abundances(data, cut)
    doubt = _StratifiedDraws.of(found.weights, level, np.random.default_rng(rng))
    ahead = _sizes_ahead(data.n, int(asked.max()))
    band = _new_labels(found, np.append(asked, ahead), data.n, doubt)
    new, onward = np.split(band, [len(asked)], axis=1)
    curve = Accumulation(
        np.append(seen.n, data.n + ahead),
        *np.hstack([[seen.distinct, seen.low, seen.high], data.k + onward]),
    )
    share = doubt.ranged(*_new_shares(found, np.zeros(1), doubt))
    removed = _removed(found, data, cut.whole_from, doubt) if cut.lacks_rare else None
    value, low, high = new
    return Extrapolation(
        data, level, asked, value, low, high, share, removed, curve, cut, found.is_irregular
    )


def extrapolate_samples(
    samples: Any,
    pooled: Data | None = None,
    more: Any = None,
    *,
    level: float = 0.9,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BySample[Extrapolation]:
    """`extrapolate` for each of `samples`, a mapping {name: Data}, and for the `pooled` data.

    Returns a `BySample`, with each sample's `Extrapolation` after Engen (1974).
    """
    asked = None if more is None else _checked_more(more)
    work = partial(_extrapolate_each, asked, checked_level(level), task_seeds(rng, 1)[0])
    return for_each_sample(work, samples, pooled, _SAMPLES_A_TASK, jobs, progress)


def _extrapolate_each(
    more: Ints | None, level: float, seed: Seed, datasets: list[Data]
) -> list[Extrapolation]:
    return [extrapolate(data, more, level=level, rng=seed) for data in datasets]


def _checked_more(more: Any) -> Ints:
    sizes = np.atleast_1d(np.asarray(more, dtype=object))
    if sizes.ndim > 1 or len(sizes) == 0:
        raise InputError("more must be a number of further observations, or a list of them.")
    refuse_above(EXTRAPOLATED_SIZES, len(sizes), "sizes to extrapolate to")
    return np.array([whole_number("more", size) for size in sizes])


def _sizes_ahead(n: int, most: int) -> Ints:
    """Sizes for the curve, close enough to draw on plain or logarithmic axes."""
    even = np.linspace(0, most, _CURVE_POINTS + 1)
    growing = np.geomspace(n, n + most, _CURVE_POINTS + 1)[:-1] - n
    return np.unique(np.append(even, growing).round().astype(np.int64))[1:]


def _rarefied(data: Data, level: float) -> Accumulation:
    n, reach = data.n, ndtri((1 + level) / 2)
    kept = np.unique((n * np.linspace(0, 1, _CURVE_POINTS + 1) ** 2).round().astype(np.int64))
    lost, spread = np.zeros((2, len(kept)))
    lost[0] = data.k
    for at, m in enumerate(kept[1:-1], start=1):
        # A commoner label is lost with a chance below e^-40.
        end = np.searchsorted(data.sizes, min(n - m, 40 * (n / m)), side="right")
        sizes, labels = data.sizes[:end].astype(np.float64), data.multiplicities[:end]
        missed = np.exp(log_rising(n - m - sizes + 1, sizes) - log_rising(n - sizes + 1, sizes))
        lost[at] = labels @ missed
        # The variance if each observation were kept on its own, less the part due to their number.
        variance = labels @ (missed * (1 - missed))
        variance -= (labels @ (missed * sizes)) ** 2 * (m / n) / (n - m)
        spread[at] = reach * math.sqrt(max(variance, 0))
    distinct = data.k - lost
    low, high = np.maximum(distinct - spread, np.sign(kept)), np.minimum(distinct + spread, kept)
    return Accumulation(kept, distinct, low, np.minimum(high, data.k))


@dataclass(frozen=True, eq=False)
class _StratifiedDraws:
    """Stratified draws: a shape of prior, a deviate for its parameters and one for the future.

    The same draws serve every size, which keeps the band smooth.
    """

    weights: Floats
    shapes: Ints
    parameter: Floats
    future: Floats
    level: float

    @classmethod
    def of(cls, weights: Floats, level: float, rng: np.random.Generator) -> "_StratifiedDraws":
        sequence = np.arange(_DRAWS)[:, None] * _LATTICE + rng.random(3)
        shapes, parameter, future = (sequence % 1).T
        chosen = np.searchsorted(np.cumsum(weights)[:-1], shapes)
        return cls(weights, chosen, ndtri(parameter), ndtri(future), level)

    def spread(self, centres: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """The mean of the shapes' centres, and draws from their normal laws, row by row."""
        draws = centres[:, self.shapes] + deviations[:, self.shapes] * self.parameter
        return centres @ self.weights, draws

    def ends(self, draws: Floats) -> Floats:
        return np.quantile(draws, [(1 - self.level) / 2, (1 + self.level) / 2], axis=-1)

    def ranged(self, value: Floats, draws: Floats) -> Ranged:
        low, high = self.ends(draws[0])
        return Ranged(float(value[0]), float(min(low, value[0])), float(max(high, value[0])))


def _removed(found: Abundances, data: Data, whole_from: int, doubt: _StratifiedDraws) -> Ranged:
    rare = found.labels * found.chances[: whole_from - 1].sum(axis=0)
    totals = rare.sum(axis=1, keepdims=True)
    logs = doubt.spread(np.log(totals.T), found.deviations((rare / totals)[None]))
    left = data.multiplicities[data.sizes < whole_from].sum()
    return doubt.ranged(*(np.maximum(np.exp(each) - left, 0) for each in logs))


def _new_shares(found: Abundances, more: Floats, doubt: _StratifiedDraws) -> tuple[Floats, Floats]:
    """New labels for each of `more` observations, per observation: estimates, and draws.

    Its logit is taken as normal under each shape. At 0 it is the unseen share.
    """
    sample = found.observations(found.labels)[:, None]
    hits = more[:, None, None] * found.rates / sample
    unseen = found.labels * found.chances[0] / sample
    parts = unseen * exprel(-hits)
    shares = np.minimum(parts.sum(axis=2), 1 - 1e-13)
    # More rare labels also mean a larger sample, of which `more` is then a smaller multiple.
    pace = (unseen * np.exp(-hits)).sum(axis=2, keepdims=True)
    slopes = parts - pace * found.labels * found.exposure / sample
    deviations = found.deviations(slopes) / (shares * (1 - shares))
    value, draws = doubt.spread(logit(shares), deviations)
    return expit(value), expit(draws)


def _new_labels(found: Abundances, more: Ints, n: int, doubt: _StratifiedDraws) -> Floats:
    """Rows of estimates, lower ends and upper ends, with a column for each of `more`."""
    sure, last = _LAST_SURE_FOLD * float(n), CHECKED_FOLD * float(n)
    sizes = np.union1d(more.astype(np.float64), [sure, last])
    value, draws = _new_shares(found, sizes, doubt)
    counts = _binomial(sizes[:, None], draws, doubt.future)
    low, high = doubt.ends(counts).round()
    # The curve is concave, so past what was checked it lies between level and straight on.
    turn, end = np.searchsorted(sizes, [sure, last])
    pace = np.clip((high[end] - high[turn]) / (last - sure), 1 / last, 1)
    low[turn:], high[end:] = low[turn], np.ceil(high[end] + pace * (sizes[end:] - last))
    value = value * sizes
    band = [value, np.minimum(low, np.floor(value)), np.maximum(high, np.ceil(value))]
    return np.maximum.accumulate(band, axis=1)[:, np.searchsorted(sizes, more)]


def _binomial(trials: Floats, chances: Floats, z: Floats) -> Floats:
    """Binomial counts at the normal deviates z, by Cornish and Fisher's series."""
    spread = np.sqrt(trials * chances * (1 - chances))
    skew = (1 - 2 * chances) * np.minimum(spread, 1) * (z**2 - 1) / 6
    return np.clip(trials * chances + spread * z + skew, 0, trials)
