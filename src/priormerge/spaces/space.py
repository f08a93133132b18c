"""What the distances ask of the space in which observations live."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.data.bases import Base
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data
from priormerge.numerics.estimate import Estimate
from priormerge.spaces.convexity import ConvexMemory, ends_first
from priormerge.transport.metrics import Metric


@dataclass(frozen=True, eq=False)
class MeanMeasure:
    """The measure new·P₀ + other_new·P₀′ + Σ seen[count class of x_i]·δ(x_i)."""

    new: float
    other_new: float
    seen: Floats


class Space(ABC):
    """Where observations live, with the unit of distance and the two priors' base measures.

    `holding` puts a batch of data sets in it. A row is the position of one in that batch.
    """

    name: str
    #: How finely each law of V may be cut, in turn, to seek a better coupling than by quantiles.
    pairing_sizes: tuple[int, ...]
    #: Whether some values are nearer to each other than others. Labels are not.
    has_geometry: bool
    histograms: Histograms
    #: For each row, if the space has a geometry.
    sites: Sequence["Sites"]

    def __init__(self, scale: float, same_base: bool, metric: Metric | None = None) -> None:
        self.scale, self.same_base, self.metric = scale, same_base, metric
        self._base_distances: dict[float, Estimate] = {}  # shared with every copy

    def holding(self, datasets: Sequence[Data], rtol: float = 1e-4) -> Self:
        """The same space with these data sets in it. Data that do not suit it are refused."""
        held = copy(self)
        held.histograms = Histograms.of(datasets)
        return held

    def over_atoms(self, rows: Ints, per_class: Floats) -> Floats:
        """The sum over the observed atoms of a quantity (R, Q, C) given for each count class."""
        return np.einsum("rqc,rc->rq", per_class, self.histograms.multiplicities[rows])

    def base_distance(self, rtol: float) -> Estimate:
        """BL(P₀, P₀′)."""
        if self.same_base:
            return Estimate.rounded(np.zeros(()))
        if rtol not in self._base_distances:
            found = self.holding([Data.empty()], rtol).bounded_lipschitz(
                np.zeros(1, int), np.ones((1, 1)), np.zeros((1, 1, 1)), rtol
            )
            self._base_distances[rtol] = found[0, 0]
        return self._base_distances[rtol]

    @abstractmethod
    def bounded_lipschitz(
        self, rows: Ints, other_new: Floats, seen_difference: Floats, rtol: float
    ) -> Estimate:
        """BL between two mean measures, for R rows and Q columns.

        `other_new` (R, Q) is the second one's weight on its base, and `seen_difference` (R, Q, C)
        the first one's weight less the second one's at an atom of each count class.
        """


class LabelSpace(Space):
    """Different labels are at distance 2, and the base measure is "a label never seen"."""

    name = "labels"
    pairing_sizes = (4, 8, 16, 32, 64, 128)
    has_geometry = False

    def __init__(self, scale: float) -> None:
        super().__init__(scale, same_base=True)

    def bounded_lipschitz(
        self, rows: Ints, other_new: Floats, seen_difference: Floats, rtol: float
    ) -> Estimate:
        """Total variation."""
        moved = self.over_atoms(rows, np.abs(seen_difference))
        return Estimate.rounded(moved + np.abs(self.over_atoms(rows, seen_difference)))


class Sites(ABC):
    """One data set and both base measures on finitely many places: a metric space's inner state."""

    #: Whether a solve is mostly compiled work, and so worth a thread.
    is_large: bool

    @abstractmethod
    def bounded_lipschitz(
        self, surplus: float, other_new: float, seen: Floats, rtol: float
    ) -> tuple[float, float]:
        """BL of surplus·P₀ + other_new·(P₀ − P₀′) + the seen atoms, of mass zero; and its error."""

    @abstractmethod
    def two_kinds(
        self,
        source: MeanMeasure,
        target: MeanMeasure,
        difference: MeanMeasure,
        kind_cost: Floats,
        rtol: float,
    ) -> tuple[Estimate, float]:
        """The least cost of d∧2 + kind_cost[new or seen, new or seen], and its second part.

        The error leaves out that of the base measures, which `bounded_lipschitz` reports.
        """

    @abstractmethod
    def fluctuation(self, variance: MeanMeasure, variation: MeanMeasure) -> float:
        """A bound on E BL(ξ), for a centred ξ that is independent on disjoint sets.

        Var ξ(A) ≤ variance(A), and E|∫ f dξ| ≤ ∫ |f| d variation, uniformly over f.
        """


class MetricSpace(Space):
    """A space with a geometry, where each data set has `Sites` of its own and is solved alone."""

    has_geometry = True

    def __init__(
        self, base: Base, other_base: Base, scale: float, metric: Metric | None = None
    ) -> None:
        super().__init__(scale, base == other_base, metric)
        self.bases = (base,) if self.same_base else (base, other_base)
        self._memories: dict[tuple[int, float], ConvexMemory] = {}

    @abstractmethod
    def _sites_of(self, data: Data, rtol: float) -> Sites: ...

    def holding(self, datasets: Sequence[Data], rtol: float = 1e-4) -> Self:
        held = super().holding(datasets, rtol)
        held.sites, held._memories = [self._sites_of(data, rtol) for data in datasets], {}
        return held

    def bounded_lipschitz(
        self, rows: Ints, other_new: Floats, seen_difference: Floats, rtol: float
    ) -> Estimate:
        from priormerge.numerics.compiled import map_in_threads

        # Both measures have mass one. This spares subtracting two nearly equal base weights.
        surplus = -self.over_atoms(rows, seen_difference)
        other_new = other_new * (not self.same_base)
        by_class = seen_difference * self.histograms.multiplicities[rows, None]
        # The weights of (P₀ + P₀′)/2 and (P₀ − P₀′)/2, which treat the two bases alike.
        between_bases = (2 * other_new + surplus) * (not self.same_base)
        masses = np.dstack([surplus, between_bases, by_class])
        found = np.empty((*surplus.shape, 2))

        def solve_row(row: int) -> None:
            memory = self._memories.setdefault((row, rtol), ConvexMemory(rtol))
            for at in product(np.flatnonzero(rows == row), ends_first(surplus.shape[1])):
                problem = surplus[at], other_new[at], seen_difference[at], rtol
                solve = partial(self.sites[row].bounded_lipschitz, *problem)
                found[at] = memory.value(masses[at], solve)

        distinct = np.unique(rows).tolist()
        map_in_threads(solve_row, distinct, sum(self.sites[row].is_large for row in distinct) > 1)
        return Estimate(found[..., 0], found[..., 1])


def count_classes(data: Data) -> Ints:
    """For each distinct value, the index of its count in `data.sizes`."""
    if data.counts is None or len(data.sizes) < 2:
        return np.zeros(data.k, dtype=np.int64)
    return np.searchsorted(data.sizes, data.counts)
