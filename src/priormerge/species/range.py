"""The least and greatest of each conclusion, over every prior that fits the rare counts.

The likelihood and the conclusions depend on a prior only through how many labels it expects at each
abundance. So each end is a convex program: docs/extrapolation.md gives the argument.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from priormerge.arrays import Floats, Ints
from priormerge.data.censoring import Censoring
from priormerge.data.observations import Data
from priormerge.data.survey import Survey
from priormerge.numerics.deviance_ball import DevianceBall, Least
from priormerge.numerics.estimate import Value
from priormerge.questions.arguments import checked_level
from priormerge.questions.conclusions import THRESHOLD, checked_threshold
from priormerge.questions.tables import Row, Tabular
from priormerge.species.count_classes import COMMONEST_RARE, CountClasses, checked_sizes

_LEAST_RATE, _GREATEST_RATE = 1e-6, 50.0
# The grid of abundances cannot match a class more closely than this, however many labels it holds.
_SLACK = 1e-4
# An end is found to within this many labels, if that is more than its relative tolerance.
_LABELS_GAP = 1e-3
_FIRST_FOLDS = np.array([0.5, 2.0, 8.0, 32.0])
_LAST_SIZE = 1e18


@dataclass(frozen=True, eq=False)
class Ends(Generic[Value]):
    """The least and the greatest of a conclusion."""

    low: Value
    high: Value


class Population(NamedTuple):
    """A few groups of equally common labels. Those expected over 20 times are left out.

    Attributes:
        shares: The share of the population that one label has; in a survey, of the units.
        labels, unseen: How many labels each group holds, and how many of those are not yet seen.
    """

    shares: Floats
    labels: Floats
    unseen: Floats


@dataclass(frozen=True, eq=False)
class PriorRange(Tabular):
    """The result of `prior_range`. Each figure is worked out when it is first read.

    The ends are those of the posterior mean, and include the sampling error at `level`. They are
    bounds, within 0.1% of a population that fits. Where the counts set no limit, the end is the
    trivial one, such as a share of 1.

    Attributes:
        more: Numbers of further observations or, for a survey, of further units.
        threshold: A range whose ends are within this share of each other is always settled.
    """

    classes: CountClasses = field(repr=False)
    more: Ints
    level: float
    threshold: float = THRESHOLD

    @property
    def data(self) -> Data | Survey:
        """What was given."""
        return self.classes.data

    @property
    def censoring(self) -> Censoring:
        """What seems to be missing from the data."""
        return self.classes.cut

    @property
    def is_estimable(self) -> bool:
        """False if the counts set no limit on either side."""
        return self.classes.is_estimable

    @property
    def is_bounded(self) -> bool:
        """False if the singletons are missing: any number of labels may then be unseen."""
        return not self.censoring.lacks_rare

    @property
    def is_irregular(self) -> bool:
        """Whether no population fits the counts, so that they were trusted less."""
        return self.is_estimable and bool(self._ball.reach > 1.01 * self._z**2)

    @cached_property
    def new_values(self) -> Ends[Floats]:
        """The expected number of new labels in each of `more`."""
        low, high = self._first
        return Ends(low[1:], high[1:])

    @cached_property
    def predicted(self) -> Ends[Floats]:
        """`new_values`, with the noise of the further sample added at each end."""
        low, high, clumping = self.new_values.low, self.new_values.high, self.classes.clumping
        low = np.floor(np.maximum(low - self._z * np.sqrt(clumping * low), 0))
        high = np.ceil(high + self._z * np.sqrt(clumping * high))
        return Ends(low, np.minimum(high, self._most_new(self.more)))

    def at(self, more: Any) -> Ends[Floats]:
        """The expected number of new labels at any sizes, such as those of a curve."""
        return self._at(checked_sizes(more))

    def _at(self, more: Ints) -> Ends[Floats]:
        sizes, places = np.unique(more, return_inverse=True)
        found = self._new_labels(sizes.astype(np.float64))
        # More sampling finds no fewer labels, which each bound may pass on to its neighbours.
        low, high = np.maximum.accumulate(found.low), np.minimum.accumulate(found.high[::-1])[::-1]
        return Ends(low[places], high[places])

    @cached_property
    def unseen_share(self) -> Ends[float]:
        """The share of the population, or of a unit's labels, that is not yet seen."""
        if not self.is_estimable:
            return Ends(0.0, 1.0)
        if not self.classes.survey:
            return Ends(*(float(end[0]) for end in self._first))
        ends = self._ends(self.classes.means(self._rates)[None] * np.exp(-self._rates))
        return Ends(*(min(float(end[0]) / self._total, 1.0) for end in ends))

    @cached_property
    def entropy(self) -> Ends[float]:
        """-Σ p log p, in nats. The upper end rests on the least abundance that is allowed."""
        if not self.is_estimable:
            return Ends(0.0, math.inf)
        slopes = self.classes.entropy(self._sparsest, self._rates)[1] * self._total
        found = self._minimize(np.vstack([slopes, -slopes][: 1 + self.is_bounded]))
        low, *high = self.classes.entropy(found.mixture, self._rates)[0].tolist()
        error = self._z * self.classes.entropy_error(self._total) + found.gap.max() / self._total
        return Ends(
            max(low - float(error), 0.0), max([*high, 0]) + float(error) if high else math.inf
        )

    @cached_property
    def simpson(self) -> Ends[float]:
        """Σ p². Every prior that fits agrees on it, so this is its sampling error alone."""
        if not self.is_estimable:
            return Ends(0.0, 1.0)
        pairs = self._sparsest[0] @ self.classes.removed(self._rates)[2]
        _, low, high = self.classes.simpson(self._total, pairs, self.level)
        return Ends(low * self.is_bounded, high)

    @cached_property
    def least_richness(self) -> float:
        """A lower bound on the number of labels in all. There is no upper one."""
        if not self.is_estimable:
            return float(self.data.k)
        missed = np.exp(-self._rates) + self.classes.removed(self._rates)[0]
        return max(self.classes.kept.k + float(self._minimize(missed[None]).bound[0]), self.data.k)

    @property
    def least_removed(self) -> float:
        """The labels removed as too rare, in the population that fits with the least removed."""
        labels = float(self._sparsest[0] @ self.classes.removed(self._rates)[0])
        return max(labels + self.classes.kept.k - self.data.k, 0.0)

    @cached_property
    def horizon(self) -> float:
        """The most further observations, or units, for which the data settle the new labels.

        They do while log(high / low) is at most twice what it is for the next one, which is
        sampling error alone; or the ends are within `threshold`, or one label, of each other.
        """
        if not self.is_bounded:
            return 0.0
        low, high = (end[0] for end in self._first)
        # With no singleton the least is 0, and no ratio measures the sampling error.
        ratio = (high / low) ** 2 if self.classes.observed[0] and low else 1
        ratio = max(ratio, 1 + self.threshold)

        def excess(sizes: Floats) -> Floats:
            ends = self._new_labels(sizes)
            return np.log(
                np.maximum(ends.high, 1e-300) / np.maximum(ratio * ends.low, ends.low + 1)
            )

        sizes = self.classes.size * _FIRST_FOLDS
        over = excess(sizes)
        while over.max() <= 0 and sizes[-1] < _LAST_SIZE:
            sizes, over = 64 * sizes, np.append(over[-1], excess(64 * sizes[1:]))
        while over[0] > 0 and sizes[0] > 1:
            sizes, over = sizes / 64, np.append(excess(sizes[:-1] / 64), over[0])
        if over[0] > 0 or over.max() <= 0:
            return 0.0 if over[0] > 0 else math.inf
        past = int(np.argmax(over > 0))
        sizes = np.geomspace(sizes[past - 1], sizes[past], 5)
        over = np.hstack([over[past - 1], excess(sizes[1:-1]), over[past]])
        return float(math.floor(np.exp(np.interp(0, np.maximum.accumulate(over), np.log(sizes)))))

    def populations(self, more: int | None = None) -> tuple[Population, Population | None]:
        """Two populations that fit: with the fewest and the most new labels in `more`.

        That is by default the largest of `more`. Unless `is_bounded`, none has the most.
        """
        size = self.more.max() if more is None else checked_sizes([more])[0]
        if not self.is_estimable:
            return Population(*np.zeros((3, 0))), None
        gains = self._gains(np.array([max(size, 1)]))
        found = self._minimize(np.vstack([gains, -gains][: 1 + self.is_bounded]), sharpness=100)
        least, *most = map(self._grouped, found.mixture)
        return least, most[0] if most else None

    def rows(self) -> list[Row]:
        named = {name: getattr(self, name) for name in ("unseen_share", "entropy", "simpson")}
        shared = {
            f"{name}_{end}": x for name, ends in named.items() for end, x in vars(ends).items()
        }
        shared |= {"least_richness": self.least_richness, "horizon": self.horizon}
        columns = (self.more, self.new_values.low, self.new_values.high)
        return [
            {
                "more": more,
                "new_values_low": low,
                "new_values_high": high,
                **shared,
                "level": self.level,
            }
            for more, low, high in zip(*(each.tolist() for each in columns), strict=True)
        ]

    @cached_property
    def _first(self) -> tuple[Floats, Floats]:
        """The new labels in the next observation or unit, and then in each of `more`."""
        ends = self._at(np.append(1, self.more))
        return ends.low, ends.high

    @property
    def _z(self) -> float:
        return float(ndtri((1 + self.level) / 2))

    @cached_property
    def _rates(self) -> Floats:
        """A grid that is even in log λ and then in √λ, and finer as the counts are larger."""
        observed, typical = self.classes.observed, self.classes.typical_log_rate
        least = min(_LEAST_RATE, 1e-3 * math.exp(typical))
        u, width = np.linspace(math.log(least), math.log(_GREATEST_RATE), 400, retstep=True)
        marks = np.cumsum(0.2 + 0.8 * expit(2 * (u - min(typical, 0) + 4)) + 0.7 * np.exp(u / 2))
        step = np.clip(0.9 * (observed.max() + 1) ** -0.25, 0.015, 0.22)
        return np.exp(
            np.interp(np.linspace(marks[0], marks[-1], int(marks[-1] * width / step)), marks, u)
        )

    @cached_property
    def _ball(self) -> DevianceBall:
        trust, kernel = self.classes.trust(_SLACK), self.classes.kernel(self._rates)
        return DevianceBall.around(
            trust[:, None] * kernel, trust * self.classes.observed, self._z**2
        )

    def _minimize(self, costs: Floats, sharpness: float = 1) -> Least:
        """The gap is kept small beside the sampling error."""
        rtol = np.clip(0.01 / math.sqrt(1 + self.classes.observed.max()), 1e-6, 1e-3)
        atol = _LABELS_GAP * np.minimum(np.abs(costs).max(axis=1), 1)
        return self._ball.minimize(costs, max(rtol / sharpness, 1e-6), atol / sharpness)

    def _ends(self, gains: Floats) -> tuple[Floats, Floats]:
        """The least and greatest of each row of `gains`."""
        if not self.is_bounded:
            return np.maximum(self._minimize(gains).bound, 0), np.full(len(gains), math.inf)
        low, high = np.split(self._minimize(np.vstack([gains, -gains])).bound, 2)
        return np.maximum(low, 0), -high

    @cached_property
    def _sparsest(self) -> Floats:
        """As one row, the population that fits with the fewest observations removed."""
        lost = self.classes.removed(self._rates)[1][None]
        return lost if self.is_bounded else self._minimize(lost).mixture

    @cached_property
    def _total(self) -> float:
        """The least sum of the counts before any were removed."""
        return self.classes.kept.n + float(self._sparsest[0] @ self.classes.removed(self._rates)[1])

    def _gains(self, more: Floats) -> Floats:
        """The chance that a label is new in each of `more` (rows), at each abundance."""
        folds = more[:, None] / (self.classes.size if self.classes.survey else self._total)
        gains = np.exp(-self._rates) * -np.expm1(-folds * self._rates)
        # The first node stands for labels so rare that none is ever seen twice.
        gains[:, 0] = folds[:, 0] * self._rates[0]
        return gains

    def _most_new(self, more: Floats | Ints) -> Floats:
        return np.where(more > 0, math.inf, 0) if self.classes.survey else more.astype(np.float64)

    def _new_labels(self, more: Floats) -> Ends[Floats]:
        low, high = np.zeros(len(more)), self._most_new(more)
        if self.is_estimable and (asked := more > 0).any():
            low[asked], high[asked] = np.minimum(self._ends(self._gains(more[asked])), high[asked])
        return Ends(low, high)

    def _grouped(self, labels: Floats) -> Population:
        """The solver spreads each group over a few neighbouring abundances."""
        rates, means = self._rates, self.classes.means(self._rates)
        labels = labels * (means <= COMMONEST_RARE) * (labels * means > _LABELS_GAP)
        seen = labels * np.minimum(means, 1)
        is_trough = (seen[1:-1] < seen[:-2]) & (seen[1:-1] <= seen[2:])
        starts = np.append(0, 1 + np.flatnonzero(is_trough))
        parts = [labels, labels * means, labels * np.exp(-rates), seen]
        labels, counts, unseen, seen = np.add.reduceat(parts, starts, axis=1)
        size = self.classes.size if self.classes.survey else self._total
        labels, counts, unseen = (each[seen > 0.02] for each in (labels, counts, unseen))
        return Population(counts / labels / size, labels, unseen)


def prior_range(
    data: Data | Survey, more: Any = None, *, level: float = 0.9, threshold: float = THRESHOLD
) -> PriorRange:
    """What the data settle, whatever the prior: each conclusion's range over all CRMs that fit.

    Returns a `PriorRange`. A prior fits if its deviance on the labels seen up to 20 times is within
    the χ² quantile at `level`, with one degree of freedom, of the least that any prior attains. The
    posteriors are those of James, Lijoi and Prünster (2009).

    Args:
        more: One or more numbers of further observations or, for a `Survey`, of further units.
            By default, those that make the sample 2, 5 and 10 times as large.
        threshold: The relative width of a range that always counts as settled.

    >>> import priormerge as pm
    >>> found = pm.prior_range(pm.example("naegleria").data, more=959)
    >>> round(found.new_values.low[0]), round(found.new_values.high[0]), round(found.horizon, -2)
    (270, 335, 2400.0)
    """
    classes = CountClasses.of(data)
    more = classes.checked_more(more)
    return PriorRange(classes, more, checked_level(level), checked_threshold(threshold))
