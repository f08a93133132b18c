"""What the rare counts say of the labels not yet seen, with no prior named."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from priormerge.arrays import Floats, Ints, Seed
from priormerge.data.censoring import Censoring
from priormerge.data.observations import Data
from priormerge.data.pooling import Pooled
from priormerge.data.survey import Survey
from priormerge.questions.arguments import checked_level
from priormerge.questions.samples import BySample, for_each_sample
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, task_seeds
from priormerge.species.count_classes import CountClasses, checked_sizes
from priormerge.species.estimates import Estimates, Ranged
from priormerge.species.range import PriorRange
from priormerge.species.rare_counts import CHECKED_FOLD, infer_abundances
from priormerge.species.rarefaction import missed_chances

COVERAGE = 0.95
_CURVE_POINTS = 20
_FEW_RARE_LABELS = 10
_SAMPLES_A_TASK = 16
_UNKNOWN_SHARE = Ranged(math.nan, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Accumulation:
    """The distinct labels among `n` observations or units, with a band, given the sample in hand.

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
        range: The same conclusions over every prior that fits. The estimates lie within it, and
            their intervals are narrower because they assume the model's shapes.
        model: The fit; None if the data cannot say.
        coverage: The goal for which `needed` is worked out.

    For a `Survey`, sizes count units, and the shares are those of the labels' presences.
    """

    data: Data | Survey
    level: float
    more: Ints
    new_values: Floats
    low: Floats
    high: Floats
    unseen_share: Ranged
    range: PriorRange = field(repr=False)
    model: Estimates | None = field(repr=False)
    coverage: float = COVERAGE

    @property
    def censoring(self) -> Censoring:
        """What seems to be missing from the data."""
        return self.range.censoring

    @property
    def size(self) -> int:
        """The observations, or the units, in hand."""
        return self.range.classes.size

    @property
    def ahead(self) -> list[Ranged]:
        """`new_values`, `low` and `high`, for each of `more`."""
        return list(map(Ranged, self.new_values.tolist(), self.low.tolist(), self.high.tolist()))

    @cached_property
    def removed(self) -> Ranged | None:
        """How many labels seem to have been removed as too rare; None if none do.

        They count as seen, and `more` then counts observations before any are removed.
        """
        if not self.model or not self.censoring.lacks_rare:
            return None
        return self.model.removed().within(self.range.least_removed, math.inf)

    @cached_property
    def needed(self) -> Ranged:
        """The further observations, or units, that bring the coverage up to `coverage`.

        A figure is infinite if it is over 100 times those in hand.
        """
        if not self.model:
            return Ranged(math.nan, 0.0, math.inf)
        return self.model.needed(self.coverage, self.unseen_share)

    @cached_property
    def entropy(self) -> Ranged:
        """-Σ p log p in nats, over all labels: seen, removed or unseen."""
        if not self.model:
            return Ranged(math.nan, 0.0, math.inf)
        return self.model.entropy().within(self.range.entropy.low, self.range.entropy.high)

    @cached_property
    def simpson(self) -> Ranged:
        """Σ p²: the chance that two observations have the same label."""
        if not self.model:
            return _UNKNOWN_SHARE
        return self.model.simpson().within(0, self.range.simpson.high)

    @property
    def hill_shannon(self) -> Ranged:
        """exp(entropy): the Hill number of order 1."""
        return self.entropy.exponential()

    @property
    def hill_simpson(self) -> Ranged:
        """1 / Σ p²: the Hill number of order 2."""
        return self.simpson.reciprocal()

    @cached_property
    def curve(self) -> Accumulation:
        """Rarefaction and extrapolation, from no observations to the largest of `more`."""
        seen = _rarefied(self.range.classes, self.level)
        if not self.model:
            return seen
        ahead = _sizes_ahead(self.size, int(self.more.max()))
        band, asked = np.split(self.model.new_labels(np.append(ahead, self.more)), [len(ahead)], 1)
        # Where the range moved the figures at `more`, the curve follows in proportion.
        moved = np.divide(
            [self.new_values, self.low, self.high], asked, 0 * asked + 1, where=asked > 0
        )
        order = np.argsort(self.more)
        band *= [np.interp(ahead, self.more[order], each[order]) for each in moved]
        onward = self.data.k + np.maximum.accumulate(np.sort(band, axis=0)[[1, 0, 2]], axis=1)
        whole = np.hstack([[seen.distinct, seen.low, seen.high], onward])
        return Accumulation(np.append(seen.n, self.size + ahead), *whole)

    @property
    def is_estimable(self) -> bool:
        """False if so many rare classes look removed that there is no estimate."""
        return self.model is not None

    @property
    def is_irregular(self) -> bool:
        """Whether the rare counts are bumpier than a random sample's, and the band is widened."""
        return bool(self.model and self.model.found.dispersion > 1 and self.range.is_irregular)

    @property
    def is_at_most(self) -> bool:
        """Whether a lumped last bin hides observations, so that the figures may be too high."""
        return self.censoring.lumped_from is not None

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that must go with the figures."""
        cut, notes = self.censoring, []
        survey = self.range.classes.survey
        if survey and survey.lacks_singletons:
            notes.append(
                "Singletons look removed from each unit, so the figures count only labels that "
                "would pass the same filter."
            )
        if not self.is_estimable and cut.multiple_of == 1:
            notes.append("Too few of the rare classes are whole for an estimate.")
        if self.is_estimable and cut.lacks_rare:
            notes.append(
                "The estimates come from the classes that remain, and are for the sample before "
                "the removal. They hold only if the removed labels were real, and not errors."
            )
        if self.is_at_most and self.is_estimable:
            notes.append(
                f'The figures are upper estimates, since the last bin may mean "at least '
                f'{cut.lumped_from:,}" and so hide observations.'
            )
        if self.is_estimable and self.range.classes.observed.sum() < _FEW_RARE_LABELS:
            notes.append(
                f"Fewer than {_FEW_RARE_LABELS} labels are rare, so the figures rest largely on "
                "the model's assumptions."
            )
        if self.is_irregular:
            notes.append(
                "The rare counts are more irregular than those of a random sample, as after "
                "filtering or amplification, so the intervals were widened."
            )
        elif self.model and self.model.found.dispersion > 1:
            notes.append("None of the model's shapes fits closely, so the intervals were widened.")
        if self.is_estimable and self.more.max() > CHECKED_FOLD * self.size:
            notes.append(
                f"Past {CHECKED_FOLD} times the data the counts say little: the interval runs from "
                "no further new labels to no further slowing."
            )
        return (*cut.notes, *notes)

    def rows(self) -> list[Row]:
        every = self.range.new_values
        columns = (self.more, self.new_values, self.low, self.high, every.low, every.high)
        names = ("more", "new_values", "low", "high", "any_prior_low", "any_prior_high")
        shared: Row = {}
        for name in ("unseen_share", "entropy", "simpson", "hill_shannon", "hill_simpson"):
            shared |= getattr(self, name).cells(name)
        shared |= {
            "coverage": self.coverage,
            **self.needed.cells("needed"),
            "level": self.level,
            "more_counts": f"{self.range.classes.unit}s",
            "counted_from": self.censoring.counted_from,
            "lumped_from": self.censoring.lumped_from,
            "note": " ".join(self.notes) or None,
        }
        rows = zip(*(each.tolist() for each in columns), strict=True)
        return [dict(zip(names, row, strict=True)) | shared for row in rows]


def extrapolate(
    data: Data | Survey,
    more: Any = None,
    *,
    coverage: float = COVERAGE,
    level: float = 0.9,
    rng: Seed = 0,
) -> Extrapolation:
    """How many new labels further observations will bring, from the rare counts alone.

    Returns an `Extrapolation`. The labels seen up to 20 times are fitted with Engen's extended
    negative binomial (1974), whose exponent is allowed to drift. Read the result's `notes`.

    Args:
        more: One or more numbers of further observations or, for a `Survey`, of further units.
            By default, those that make the sample 2, 5 and 10 times as large.
        coverage: The result's `needed` says how many more it takes to reach this.
        level: The probability that each interval covers.
        rng: Seeds the simulation behind the intervals. The estimates do not depend on it.

    >>> import priormerge as pm
    >>> found = pm.extrapolate(pm.example("naegleria").data, more=1000)
    >>> round(found.new_values[0], -2).item(), round(found.unseen_share.value, 2)
    (300.0, 0.36)
    """
    if isinstance(data, Pooled):
        more = None if more is None else data.units_in(checked_sizes(more))
        data = data.survey
    classes, level = CountClasses.of(data), checked_level(level)
    asked = classes.checked_more(more)
    every = PriorRange(classes, asked, level)
    ends, shares = every.new_values, every.unseen_share
    model, share = None, _UNKNOWN_SHARE
    value, low, high = ends.low * math.nan, ends.low, ends.high
    if classes.is_estimable:
        model = Estimates.of(infer_abundances(classes), level, rng)
        value, low, high = model.new_labels(asked)
        # An estimate outside the range shows that the shapes are wrong, and its interval too.
        is_far = (value < ends.low - 1) | (value > ends.high + 1)
        value, widest = np.clip(value, ends.low, ends.high), every.predicted
        low = np.minimum(np.maximum(low * ~is_far, widest.low), np.floor(value))
        high = np.maximum(
            np.where(is_far, widest.high, np.minimum(high, widest.high)), np.ceil(value)
        )
        share = Ranged(*model.unseen_shares(np.zeros(1))[:, 0].tolist())
        # The share that this sample misses varies more than its mean, which the range holds.
        inside = share.within(shares.low, shares.high)
        least, most = min(share.low, inside.value), max(share.high, inside.value)
        share = inside if classes.cut.lacks_rare else Ranged(inside.value, least, most)
    goal = checked_level(coverage, "coverage")
    return Extrapolation(classes.data, level, asked, value, low, high, share, every, model, goal)


def extrapolate_samples(
    samples: Any,
    pooled: Data | None = None,
    more: Any = None,
    *,
    coverage: float = COVERAGE,
    level: float = 0.9,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BySample[Extrapolation]:
    """`extrapolate` for each of `samples`, a mapping to `Data` or `Survey`s, and the `pooled` data.

    Returns a `BySample`, with each sample's `Extrapolation` after Engen (1974). From five samples
    on, the pooled row takes them as units, and rounds `more` to a whole number of those.

    >>> import priormerge as pm
    >>> sites = {"a": pm.Data.from_counts([40, 9, 1]), "b": pm.Data.from_counts([5, 2, 1, 1])}
    >>> [row["sample"] for row in pm.extrapolate_samples(sites, more=10).rows()]
    ['a', 'b']
    """
    asked = None if more is None else checked_sizes(more)
    coverage, level = checked_level(coverage, "coverage"), checked_level(level)
    (seed,) = task_seeds(rng, 1)
    work = partial(_extrapolate_each, more=asked, coverage=coverage, level=level, rng=seed)
    return for_each_sample(work, samples, pooled, _SAMPLES_A_TASK, jobs, progress, True)


def _extrapolate_each(datasets: list[Data], **options: Any) -> list[Extrapolation]:
    return [extrapolate(data, **options) for data in datasets]


def _sizes_ahead(n: int, most: int) -> Ints:
    """Sizes for the curve, close enough to draw on plain or logarithmic axes."""
    even = np.linspace(0, most, _CURVE_POINTS + 1)
    growing = np.geomspace(n, n + most, _CURVE_POINTS + 1)[:-1] - n
    return np.unique(np.append(even, growing).round().astype(np.int64))[1:]


def _rarefied(classes: CountClasses, level: float) -> Accumulation:
    data, n, reach = classes.counts, classes.size, ndtri((1 + level) / 2)
    kept = np.unique((n * np.linspace(0, 1, _CURVE_POINTS + 1) ** 2).round().astype(np.int64))
    sizes, labels = data.sizes.astype(np.float64), data.multiplicities
    missed = missed_chances(sizes, n, kept)
    # The variance if each observation were kept on its own, less the part due to their number.
    variance = missed * (1 - missed) @ labels
    if not classes.survey:
        variance -= (missed @ (labels * sizes)) ** 2 * (kept / n) / np.maximum(n - kept, 1)
    distinct = data.k - missed @ labels
    spread = reach * np.sqrt(np.maximum(classes.clumping * variance, 0))
    least, most = (0, data.k) if classes.survey else (np.sign(kept), np.minimum(kept, data.k))
    return Accumulation(
        kept, distinct, *np.clip([distinct - spread, distinct + spread], least, most)
    )
