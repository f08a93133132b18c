"""Labels recorded in sampling units: plots, cores, traps or patients."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priormerge.checks import whole_number
from priormerge.columns import Labels, number_labels, whole_counts
from priormerge.data.censoring import censoring
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.limits import LISTED_OBSERVATIONS, refuse_above

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# In a whole sample, over two fifths of the counts up to 5 are 1. This many without one is no luck.
_SMALL_COUNT, _MANY_SMALL_COUNTS = 5, 10


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Survey:
    """Which labels each of several units holds. The units are independent; individuals need not be.

    Attributes:
        units: How many there are, with those that hold nothing.
        incidence: A `Data` whose counts are the number of units that hold each label.
        table: The sparse counts or presences, units by labels; None if only frequencies are known.
        labels: What each column of `table` is.

    >>> pm.Survey([[3, 0, 1], [1, 0, 0], [2, 5, 0]]).incidence.counts.tolist()
    [3, 1, 1]
    """

    units: int
    incidence: Data
    table: "csr_array | None"
    labels: Labels | None

    def __init__(self, table: Any, labels: Labels | None = None) -> None:
        """`table` is an array, a data frame or a sparse matrix, with a row for each unit."""
        from scipy.sparse import issparse

        if hasattr(table, "sparse"):  # a pandas frame of sparse columns
            table, labels = table.sparse.to_coo(), np.fromiter(table.columns, object)
        elif not issparse(table):
            table, names = _dense_cells(table)
            labels = names if labels is None else labels
        counts = _sparse_counts(table)
        labels = np.arange(counts.shape[1]) if labels is None else labels
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        incidence = Data.from_labelled_counts(labels, frequencies)
        vars(self).update(units=counts.shape[0], incidence=incidence, table=counts, labels=labels)

    @classmethod
    def from_frequencies(cls, frequencies: Any, units: int) -> "Survey":
        """For each label, the number of the `units` that hold it. A mapping names the labels.

        >>> pm.Survey.from_frequencies([12, 7, 2, 1, 1], units=30)
        Survey(units=30, k=5)
        """
        units = whole_number("units", units, least=1)
        incidence = frequencies if isinstance(frequencies, Data) else Data.from_counts(frequencies)
        if (most := incidence.sizes.max(initial=0)) > units:
            raise InputError(f"A label is in {most:,} units, but there are only {units:,}.")
        return cls._of_frequencies(incidence, units)

    @classmethod
    def _of_frequencies(cls, incidence: Data, units: int) -> "Survey":
        survey = object.__new__(cls)
        vars(survey).update(units=units, incidence=incidence, table=None, labels=None)
        return survey

    @classmethod
    def from_samples(cls, samples: Mapping[Any, Data]) -> "Survey":
        """Each of the samples, a mapping {name: Data}, as one unit. Their labels are matched."""
        from scipy.sparse import csr_array

        every = list(samples.values())
        if not every or not all(map(has_labels, every)):
            raise InputError("Only samples that name their labels can be the units of a survey.")
        labels, columns = number_labels(np.concatenate([[], *(x.labels for x in every if x.n)]))
        counts = np.concatenate([[], *(x.counts for x in every if x.n)])
        starts = np.cumsum([0, *(x.k for x in every)])
        return cls(csr_array((counts, columns, starts), (len(every), len(labels))), labels)

    @property
    def n(self) -> int:
        """The observations or, if only presences are known, the presences."""
        return (self.pooled or self.incidence).n

    @property
    def k(self) -> int:
        """The number of distinct labels."""
        return self.incidence.k

    @cached_property
    def pooled(self) -> Data | None:
        """The counts summed over the units; None if only presences are known."""
        if self.table is None or self.labels is None or self.table.data.max(initial=0) < 2:
            return None
        return Data.from_labelled_counts(self.labels, self.table.sum(axis=0))

    @cached_property
    def cells(self) -> Data | None:
        """The count of each label in each unit, all as one sample; None for presences."""
        return Data.from_counts(self.table.data) if self.table is not None and self.pooled else None

    @cached_property
    def dispersion(self) -> float:
        """The variance over the mean of each unit's number of labels found nowhere else.

        It is at least 1, which is its value where labels occur independently or it is unknown.
        """
        if self.table is None or self.units < 2:
            return 1.0
        own = self.sum_by_unit(self.incidence.sizes == 1)
        return max(float(own.var(ddof=1) / own.mean()), 1.0) if own.any() else 1.0

    @cached_property
    def lacks_singletons(self) -> bool:
        """Whether the labels seen once in a unit look removed from each, as DADA2 does."""
        return self.cells is not None and least_kept([self.cells]) > 1

    def sum_by_unit(self, weights: np.ndarray) -> np.ndarray:
        """For each unit, the sum of its labels' weights, which have a row for each frequency.

        The frequencies are those of `incidence.sizes`.
        """
        if self._frequencies_by_unit is None:
            raise InputError("Frequencies alone do not say which labels each unit holds.")
        return self._frequencies_by_unit @ weights

    def prefixes(self, sizes: list[int], rng: np.random.Generator | None) -> Iterator["Survey"]:
        """The frequencies in the first units, at falling `sizes`; with `rng`, in a random order.

        Without a table there is no order, and each label's units are taken to be independent.
        """
        units, table, draw = self.units, self.table, np.random.default_rng(rng)
        refuse_above(LISTED_OBSERVATIONS, max(units, self.k), "units or labels to put in order")
        counts = np.repeat(self.incidence.sizes, self.incidence.multiplicities)
        if table is not None:
            table = table[rng.permutation(units)] if rng else table
            counts = np.bincount(table.indices, minlength=table.shape[1])
        for size in sizes:
            if table is None:
                counts = draw.hypergeometric(counts, units - counts, size)
            else:
                np.subtract.at(counts, table.indices[table.indptr[size] : table.indptr[units]], 1)
            units = size
            yield Survey._of_frequencies(
                Data(*np.unique(counts[counts > 0], return_counts=True)), size
            )

    @cached_property
    def _frequencies_by_unit(self) -> "csr_array | None":
        if (table := self.table) is None:
            return None
        classes = np.searchsorted(self.incidence.sizes, np.bincount(table.indices))[table.indices]
        shape = self.units, len(self.incidence.sizes)
        return type(table)((np.ones(table.nnz), classes, table.indptr), shape)

    def __repr__(self) -> str:
        return f"Survey(units={self.units}, k={self.k})"


def has_labels(data: Data) -> bool:
    """Whether the labels are named, so that they can be matched with another sample's."""
    return isinstance(data, Data) and (data.labels is not None or data.n == 0)


def least_kept(samples: Collection[Data]) -> int:
    """The count below which labels look removed from every sample; 1 if none do."""
    parts = [(data.sizes, data.multiplicities) for data in samples]
    cells = Data.from_histogram(*map(np.concatenate, zip(*parts, strict=True)))
    is_many = cells.multiplicities[cells.sizes <= _SMALL_COUNT].sum() >= _MANY_SMALL_COUNTS
    cut = censoring(cells)
    if is_many and cells.sizes[0] > 1 and cut.multiple_of == 1:
        return int(cells.sizes[0])
    # A filter may leak. But one deep sample that was filtered says nothing of the others.
    least = cut.counted_from
    is_shared = least > 1 and 4 * sum(keeps_rare(data, least) for data in samples) < len(samples)
    return least if is_shared else 1


def keeps_rare(data: Data, least: int) -> bool:
    """Whether more labels were seen fewer than `least` times than exactly so often."""
    return bool(data.multiplicities @ (1 * (data.sizes < least) - (data.sizes == least)) > 0)


def _sparse_counts(table: Any) -> "csr_array":
    from scipy.sparse import csr_array

    if table.ndim != 2 or table.shape[0] == 0:
        raise InputError(
            f"A survey is a table with a row for each unit, not of shape {table.shape}. "
            "For the number of units that hold each label, use Survey.from_frequencies."
        )
    counts = csr_array(table, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    cells = counts.data
    for fault in np.flatnonzero(~np.isfinite(cells) | (cells < 0) | (cells != np.floor(cells)))[:1]:
        raise InputError(
            f"A survey holds counts or presences, but row {np.sum(counts.indptr <= fault)}, "
            f"column {counts.indices[fault] + 1} holds {cells[fault]:g}. For cover or shares, "
            "give table > 0."
        )
    counts.data = whole_counts(cells)
    return counts


def _dense_cells(table: Any) -> tuple[np.ndarray, Labels | None]:
    """The numbers, and a data frame's labels. Its first column, if text, names the units."""
    names = np.fromiter(table.columns, object) if hasattr(table, "columns") else None
    try:
        cells = np.ma.filled(table * 1.0, np.nan) if np.ma.is_masked(table) else np.asarray(table)
        if names is not None and cells.size and all(isinstance(x, str) for x in cells[:, 0]):
            cells, names = cells[:, 1:], names[1:]
        return cells if cells.dtype.kind in "biuf" else cells.astype(np.float64), names
    except (TypeError, ValueError) as error:
        raise InputError(f"A survey is a table of counts or presences: {error}.") from None
