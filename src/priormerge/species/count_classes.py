"""The classes of rare labels in a sample or a survey, and what a label adds to each figure.

A label's abundance λ is its expected count in the sample. In a survey of T units it is in each with
the chance 1 - e^(-λ/T), and its count is the number of units that hold it. Either way it is unseen
with the chance e^-λ, and t times as much sampling finds it with the chance 1 - e^(-tλ).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import exprel, gammaincinv, gammaln, xlogy

from priormerge.arrays import Floats, Ints
from priormerge.checks import whole_number
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.data.survey import Survey
from priormerge.errors import InputError
from priormerge.limits import EXTRAPOLATED_SIZES, refuse_above

# Each class runs from one edge up to the next. Commoner labels say nothing of the unseen ones.
_EDGES = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 21])
#: Labels seen more often than this are not fitted.
COMMONEST_RARE = int(_EDGES[-1]) - 1
# With more classes than this removed, those that remain say nothing of the unseen labels.
_MOST_REMOVED_CLASSES = 4
# The test for removed labels takes counts as Poisson, which they are not in fewer units.
_UNITS_TO_TEST, _LABELS_TO_TEST = 10, 10
# No abundance that is fitted gives a larger count.
_LARGEST_COUNT = 110
_DEFAULT_FOLDS = (1, 4, 9)
#: Frequencies alone hide that labels occur together. In real surveys that about triples a variance.
FREQUENCY_INFLATION = 3.0


@dataclass(frozen=True, eq=False)
class CountClasses:
    """How many labels were seen once, twice and so on, in the classes that can be trusted.

    Attributes:
        counts: The data or, for a survey, the number of units that hold each label.
        edges: Each class runs from one edge up to the next.
    """

    counts: Data
    survey: Survey | None
    cut: Censoring
    edges: Ints

    @classmethod
    def of(cls, data: Data | Survey) -> "CountClasses":
        survey = data if isinstance(data, Survey) else None
        counts = survey.incidence if survey else as_data(data)
        if counts.n == 0:
            raise InputError("There are no observations to extrapolate from.")
        if survey and survey.units < 2:
            raise InputError("One unit says nothing of the next: a survey needs at least two.")
        cut = _rare_left_out(survey) if survey else censoring(counts)
        end = min(survey.units if survey else cut.lumped_from or _EDGES[-1], _EDGES[-1])
        edges = _EDGES[cut.whole_from - 1 :]
        return cls(counts, survey, cut, np.append(edges[edges < end], end))

    @property
    def data(self) -> Data | Survey:
        """What was given."""
        return self.survey or self.counts

    @property
    def size(self) -> int:
        """The observations, or the units, in hand."""
        return self.survey.units if self.survey else self.counts.n

    @property
    def unit(self) -> str:
        """What `size` counts."""
        return "unit" if self.survey else "observation"

    @property
    def is_estimable(self) -> bool:
        """Whether enough of the rare classes remain, and they are counts."""
        most = min(_MOST_REMOVED_CLASSES + 1, (self.cut.lumped_from or math.inf) - 2)
        return self.cut.whole_from <= most and self.cut.multiple_of == 1

    @property
    def clumping(self) -> float:
        """The variance over the mean of a count of labels that are in one unit alone."""
        return self.survey.dispersion if self.survey else 1.0

    @cached_property
    def observed(self) -> Floats:
        """The labels in each class."""
        below = np.append(0, np.cumsum(self.counts.multiplicities))
        return np.diff(below[np.searchsorted(self.counts.sizes, self.edges)]).astype(np.float64)

    @property
    def typical_log_rate(self) -> float:
        """Roughly the log abundance of a label in the first class."""
        return math.log((1 + self.observed[1:].sum()) / (1 + self.observed[0]))

    def trust(self, slack: float, dispersion: float = 1.0) -> Floats:
        """The weight of each class's likelihood, if none is known better than to `slack`."""
        clumping = np.where(self.edges[:-1] == 1, self.clumping, 1)
        return 1 / (dispersion * clumping + slack**2 * self.observed)

    def checked_more(self, more: Any) -> Ints:
        """Numbers of further observations or units; by default 1, 4 and 9 times those in hand."""
        return self.size * np.array(_DEFAULT_FOLDS) if more is None else checked_sizes(more)

    def chances(self, sizes: Ints, rates: Floats) -> Floats:
        """The chance of each count (rows) at each abundance."""
        if not self.survey:
            return poisson_chances(sizes, rates)
        units, sizes = self.survey.units, sizes[:, None]
        ways = gammaln(units + 1) - gammaln(sizes + 1) - gammaln(units + 1 - sizes)
        return np.exp(ways + xlogy(sizes, np.expm1(rates / units)) - rates)

    def kernel(self, rates: Floats) -> Floats:
        """The chance of each class (rows) at each abundance."""
        chances = self.chances(np.arange(1, self.edges[-1]), rates)
        return np.add.reduceat(chances, self.edges[:-1] - 1)

    def means(self, rates: Floats) -> Floats:
        """The expected count at each abundance."""
        return rates * exprel(-rates / self.survey.units) if self.survey else rates

    def removed(self, rates: Floats) -> tuple[Floats, Floats, Floats]:
        """A label's expected 1, x and x(x - 1), over the counts x that are not to be trusted."""
        x = np.arange(1, self.cut.whole_from)
        labels, counts, pairs = np.array([x**0, x, x * (x - 1)]) @ self.chances(x, rates)
        return labels, counts, pairs

    @cached_property
    def kept(self) -> Data:
        """The histogram of the counts that can be trusted."""
        whole = self.counts.sizes >= self.cut.whole_from
        return Data(self.counts.sizes[whole], self.counts.multiplicities[whole])

    def entropy(self, labels: Floats, rates: Floats, least: float = 0) -> tuple[Floats, Floats]:
        """The entropy of populations with these `labels` (rows), and its slope in each of them.

        It is log N - Σ λ log λ / N. The sum is that of x log x over the counts, less its bias.
        In the logarithm, no λ counts as below `least`.
        """
        x = np.arange(1, (min(self.size, _LARGEST_COUNT) if self.survey else _LARGEST_COUNT) + 1)
        chances, means = self.chances(x, rates), self.means(rates)
        bias = (x * np.log(x) * (x >= self.cut.whole_from)) @ chances - means * np.log(
            means.clip(least)
        )
        bias *= np.exp(-rates) + (x < self.edges[-1]) @ chances
        sizes = self.kept.sizes.astype(np.float64)
        common = (sizes >= self.edges[-1]) * (1 - sizes / self.size * bool(self.survey)) / 2
        lost = self.removed(rates)[1]
        total = (self.kept.n + labels @ lost)[:, None]
        # A sample's size is fixed, so of k common labels only k - 1 are free to vary.
        seen = self.kept.multiplicities @ (sizes * np.log(sizes) - common) + (not self.survey) / 2
        sums = (seen - labels @ bias)[:, None]
        return (np.log(total) - sums / total)[:, 0], (bias + (1 + sums / total) * lost) / total

    def entropy_error(self, total: float) -> float:
        """The standard error of the counts' own entropy, among `total` before any were removed."""
        return self._standard_error(-np.log(self.counts.sizes), total)

    def simpson(self, total: float, lost_pairs: float, level: float) -> tuple[float, float, float]:
        """The share of pairs of observations that agree, and its interval.

        Its law is taken as that of a Poisson count, scaled to the right variance.
        """
        sizes, pairs = (
            self.kept.sizes.astype(np.float64),
            max(total * (total - total / self.size), 2),
        )
        value = float(self.kept.multiplicities @ (sizes * (sizes - 1)) + lost_pairs) / pairs
        sparse = 2 * value * max(1 - value, 1 / total) / pairs
        first_order = self._standard_error(2 * (self.counts.sizes - 1.0) * total / pairs, total)
        step = max(first_order**2 - sparse, sparse) / value if value else 2 / pairs
        count = value / step
        low, high = step * gammaincinv([count or 1, count + 1], [(1 - level) / 2, (1 + level) / 2])
        return (
            min(value or 1 / pairs, 1),
            min(float(low), value, 1),
            min(max(float(high), value), 1),
        )

    def _standard_error(self, influence: Floats, total: float) -> float:
        """Of the mean over observations of a function of their counts. Removed ones add 0."""
        counts = self.counts
        weights = counts.multiplicities * counts.sizes.astype(np.float64)
        mean = weights @ influence / total
        if self.survey and self.survey.table is not None:
            by_unit = self.survey.sum_by_unit(influence - mean)
            return math.sqrt(self.size * by_unit.var(ddof=1)) / total
        if self.survey:
            weights *= FREQUENCY_INFLATION * (self.size - counts.sizes) / (self.size - 1)
        lost = max(total - counts.n, 0)
        return math.sqrt(weights @ (influence - mean) ** 2 + lost * mean**2) / total


def _rare_left_out(survey: Survey) -> Censoring:
    """Whether labels in too few units look removed. Such a filter leaves none, and acts on many."""
    counts = survey.incidence
    if survey.units < _UNITS_TO_TEST or counts.multiplicities[0] < _LABELS_TO_TEST:
        return Censoring()
    cut = censoring(counts)
    is_filtered = cut.counted_from == counts.sizes[0] > 1
    return Censoring(cut.counted_from, rare_note=cut.rare_note) if is_filtered else Censoring()


def checked_sizes(more: Any) -> Ints:
    """One or more numbers of further observations."""
    sizes = np.atleast_1d(np.asarray(more, dtype=object))
    if sizes.ndim > 1 or len(sizes) == 0:
        raise InputError("more must be a number of further observations, or a list of them.")
    refuse_above(EXTRAPOLATED_SIZES, len(sizes), "sizes to extrapolate to")
    return np.array([whole_number("more", size) for size in sizes])


def poisson_chances(sizes: Ints, rates: Floats) -> Floats:
    """The Poisson chance of each size (rows) at each rate."""
    return np.exp(xlogy(sizes[:, None], rates) - rates - gammaln(sizes + 1.0)[:, None])
