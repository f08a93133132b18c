"""Observations, reduced to their distinct values and how often each was seen."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints, distinct_rows
from priormerge.columns import Labels, finite_numbers, number_labels, whole_counts
from priormerge.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """`n` observations with `k` distinct values. Build one with a `from_...` method.

    Attributes:
        sizes, multiplicities: The histogram: `multiplicities[j]` distinct values were each seen
            `sizes[j]` times. Sizes ascend.
        counts: How often each distinct value was seen; None if only the histogram is known.
        points: The distinct values, if they are numbers: ascending with shape (k,) on the line,
            shape (k, d) in R^d.
        labels: The distinct values, if they are labels.
        order: For each observation in turn, the index of its distinct value; None if unordered.
        counted_from: If above 1, the table that these data are part of has lost its rarer labels.
    """

    sizes: Ints
    multiplicities: Ints
    counts: Ints | None = None
    points: Floats | None = None
    labels: Labels | None = None
    order: Ints | None = None
    counted_from: int = 1

    @cached_property
    def n(self) -> int:
        """The number of observations."""
        return int(self.sizes @ self.multiplicities)

    @cached_property
    def k(self) -> int:
        """The number of distinct values."""
        return int(self.multiplicities.sum())

    @classmethod
    def empty(cls) -> "Data":
        """No observations: the posterior is the prior."""
        return cls._counted(np.zeros(0, dtype=np.int64))

    @classmethod
    def from_values(cls, x: Any, counts: Any = None) -> "Data":
        """Numbers of shape (n,) or (n, d), in the order observed. Only equal numbers are ties.

        With `counts`, `x[i]` was seen `counts[i]` times, and the data have no order.
        """
        values = finite_numbers(x, "values")
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim > 2 or 0 in values.shape[1:]:
            raise InputError(f"The values must have shape (n,) or (n, d), not {values.shape}.")
        if counts is None and values.ndim == 1:
            return ValuesOnLine(values)
        points, order = distinct_rows(values)
        if counts is None:
            return cls._counted(np.bincount(order), points=points, order=order)
        counts = _counts_for(counts, len(values), "values")
        return cls._seen(_totals(order, counts), points=points)

    @classmethod
    def from_labels(cls, labels: Any) -> "Data":
        """One label (a species, a gene, a word) for each observation, in the order observed."""
        return cls.from_order(*number_labels(labels))

    @classmethod
    def from_order(cls, labels: Labels, order: Ints) -> "Data":
        """The observations `labels[order]`, for labels known to be distinct and all to occur."""
        return cls._counted(np.bincount(order), labels=labels, order=order)

    @classmethod
    def from_counts(cls, counts: Any) -> "Data":
        """How often each label was seen. Zeros are dropped.

        A mapping or a pandas Series names its labels. In a sequence they are the positions.
        """
        if not hasattr(counts, "keys") or hasattr(counts, "columns"):
            counts = whole_counts(counts)
            return cls._seen(counts, labels=np.arange(len(counts)))
        names, counts = _keys_and_values(counts)
        labels, order = number_labels(names)
        if len(labels) < len(order):
            repeated = labels[np.argmax(np.bincount(order))]
            raise InputError(f"The label {repeated!r} has more than one count. Sum them first.")
        return cls.from_labelled_counts(labels, counts)

    @classmethod
    def from_labelled_counts(cls, labels: Labels, counts: Any) -> "Data":
        """`labels[i]` seen `counts[i]` times, for labels known to be distinct."""
        return cls._seen(_counts_for(counts, len(labels), "labels"), labels=labels)

    @classmethod
    def from_histogram(cls, histogram: Any, multiplicities: Any = None) -> "Data":
        """A mapping {times seen: how many labels}, or those two as columns. Never expanded."""
        if multiplicities is None:
            if not hasattr(histogram, "keys") or hasattr(histogram, "columns"):
                raise InputError(
                    "A histogram is a mapping {times seen: how many labels}, or two columns."
                )
            histogram, multiplicities = _keys_and_values(histogram)
        sizes = whole_counts(histogram, "times seen")
        multiplicities = _counts_for(multiplicities, len(sizes), "times seen")
        total = sizes.astype(np.float64) @ multiplicities
        limits.refuse_above(limits.OBSERVATIONS, total, "observations")
        seen = (sizes > 0) & (multiplicities > 0)
        sizes, classes = np.unique(sizes[seen], return_inverse=True)
        return Data(sizes, _totals(classes, multiplicities[seen]))

    def with_counts(self, counts: Ints) -> "Data":
        """The same distinct values with other counts, in no order. Zeros are dropped."""
        counts = np.asarray(counts)
        if counts.shape != (self.k,) or counts.dtype.kind not in "iu" or counts.min(initial=0) < 0:
            raise InputError(f"Expected {self.k:,} whole counts, none of them negative.")
        return self._seen(counts.astype(np.int64, copy=False), self.points, self.labels)

    def __repr__(self) -> str:
        kind = "labels" if self.points is None else "values"
        return f"Data(n={self.n}, k={self.k}, {kind})"

    @classmethod
    def _seen(
        cls, counts: Ints, points: Floats | None = None, labels: Labels | None = None
    ) -> "Data":
        seen = np.flatnonzero(counts > 0)
        return cls._counted(
            counts[seen],
            points=None if points is None else points[seen],
            labels=None if labels is None else labels[seen],
        )

    @classmethod
    def _counted(
        cls,
        counts: Ints,
        points: Floats | None = None,
        labels: Labels | None = None,
        order: Ints | None = None,
    ) -> "Data":
        return Data(*_histogram(counts), counts, points, labels, order)


class ValuesOnLine(Data):
    """Finite float64 `values` of shape (n,), which are kept, not copied.

    They are sorted when first needed, and ranked for `order`, which costs more, only on demand.
    """

    def __init__(self, values: Floats) -> None:
        self._values = values

    @cached_property
    def n(self) -> int:
        return len(self._values)

    @cached_property
    def order(self) -> Ints:
        order = np.empty(self.n, dtype=np.int64)
        order[np.argsort(self._values)] = np.repeat(np.arange(self.k), self.counts)
        return order

    @cached_property
    def _tally(self) -> Data:
        points, counts = _distinct_on_line(self._values)
        return self._counted(counts, points=points)

    sizes = property(attrgetter("_tally.sizes"))
    multiplicities = property(attrgetter("_tally.multiplicities"))
    counts = property(attrgetter("_tally.counts"))
    points = property(attrgetter("_tally.points"))


def as_data(data: object) -> Data:
    """`data` itself, or no observations for None. A bare array is refused as ambiguous."""
    if data is None:
        return Data.empty()
    if hasattr(data, "incidence"):  # a Survey, whose module imports this one
        raise InputError(
            "This takes independent observations, not a survey: use extrapolate, prior_range or "
            "diversity, or compare with beta or stable-beta jumps."
        )
    if not isinstance(data, Data):
        raise InputError(
            f"Expected Data, not {type(data).__name__}. Say what it holds with Data.from_values, "
            "Data.from_labels, Data.from_counts or Data.from_histogram, or use read for a file."
        )
    return data


def _histogram(counts: Ints) -> tuple[Ints, Ints]:
    largest = counts.max(initial=0)
    if largest == 1:
        return np.array([1]), np.array([len(counts)])
    if largest > 4 * len(counts):  # a slot for every size would cost more than a sort
        return np.unique(counts, return_counts=True)
    slots = np.bincount(counts)
    sizes = np.flatnonzero(slots)
    return sizes, slots[sizes]


def _distinct_on_line(values: Floats) -> tuple[Floats, Ints]:
    ascending = np.sort(values)
    ascending += 0.0  # turns -0.0 into 0.0
    changes = ascending[1:] != ascending[:-1]
    if changes.all():
        return ascending, np.ones(len(values), dtype=np.int64)
    edges = np.flatnonzero(np.concatenate(([True], changes, [True])))
    return ascending[edges[:-1]], np.diff(edges)


def _totals(groups: Ints, counts: Ints) -> Ints:
    # Exact: the limit on observations keeps every sum below 2^53.
    return np.bincount(groups, weights=counts).astype(np.int64)


def _counts_for(counts: Any, length: int, what: str) -> Ints:
    counts = whole_counts(counts)
    if len(counts) != length:
        raise InputError(f"There are {length:,} {what} but {len(counts):,} counts.")
    return counts


def _keys_and_values(mapping: Any) -> tuple[list[Any], Any]:
    # `values` is a method of a dict, and an array in a pandas Series.
    return list(mapping.keys()), mapping.values() if callable(mapping.values) else mapping.values
