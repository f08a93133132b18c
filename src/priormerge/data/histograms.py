"""The histograms of many data sets as rectangular arrays, so that they are handled at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.observations import Data


@dataclass(frozen=True, eq=False)
class Histograms:
    """S histograms: `n` and `k` of shape (S,), `sizes` and `multiplicities` of shape (S, C).

    Short rows are padded on the right with size 1 and multiplicity 0, which adds nothing to a
    weighted sum and is valid in every formula. C is at least 1.
    """

    n: Floats
    k: Floats
    sizes: Floats
    multiplicities: Floats

    @classmethod
    def of(cls, datasets: Iterable[Data], by_value: bool = False) -> "Histograms":
        """One row for each data set. `by_value` makes each distinct value a class of its own."""
        datasets = list(datasets)
        if by_value:
            datasets = [
                Data(np.asarray(data.counts), np.ones(data.k, np.int64)) for data in datasets
            ]
        shape = len(datasets), max([1, *(len(data.sizes) for data in datasets)])
        sizes, multiplicities = np.ones(shape), np.zeros(shape)
        for row, data in enumerate(datasets):
            sizes[row, : len(data.sizes)] = data.sizes
            multiplicities[row, : len(data.sizes)] = data.multiplicities
        n = (sizes * multiplicities).sum(axis=1)
        return cls(n, multiplicities.sum(axis=1), sizes, multiplicities)

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, rows: Any) -> "Histograms":
        """The batch of the rows chosen by a slice, a mask, indices or one index."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
        return Histograms(self.n[rows], self.k[rows], self.sizes[rows], self.multiplicities[rows])
