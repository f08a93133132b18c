"""What the distances ask of the space in which observations live."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.measures.data import Data
from priormerge.measures.histograms import Histograms
from priormerge.numerics.estimate import Estimate
from priormerge.spaces.convexity import ConvexMemory, ends_first


@dataclass(frozen=True, eq=False)
class Blend:
    """The measure new·P₀ + other_new·P₀′ + Σ seen[count class of x_i]·δ(x_i)."""

    new: float
    other_new: float
    seen: Floats


class Arrangement(ABC):
    """One data set and the two base measures, laid out for transport."""

    @abstractmethod
    def bounded_lipschitz(
        self, surplus: float, other_new: float, seen: Floats, rtol: float
    ) -> tuple[float, float]:
        """BL of surplus·P₀ + other_new·(P₀ − P₀′) + the seen atoms, of mass zero; and its error."""

    @abstractmethod
    def two_kinds(
        self, source: Blend, target: Blend, difference: Blend, kind_cost: Floats, rtol: float
    ) -> tuple[Estimate, float]:
        """The least cost of d∧2 + kind_cost[new or seen, new or seen], and its second part.

        The error leaves out that of the base measures, which `bounded_lipschitz` reports.
        """

    @abstractmethod
    def fluctuation(self, variance: Blend, variation: Blend) -> float:
        """A bound on E BL(ξ), for a centred ξ that is independent on disjoint sets.

        Var ξ(A) ≤ variance(A), and E|∫ f dξ| ≤ ∫ |f| d variation, uniformly over f.
        """


class Placed:
    """A batch of data sets as labels, where BL is total variation."""

    #: One for each data set; none for labels, which need only the histograms.
    arrangements: Sequence[Arrangement] = ()

    def __init__(self, datasets: Sequence[Data]) -> None:
        self.histograms = Histograms.of(datasets)

    def bounded_lipschitz(
        self, rows: Ints, other_new: Floats, seen_difference: Floats, rtol: float
    ) -> Estimate:
        """BL between two mean measures, for R rows and Q columns.

        `other_new` (R, Q) is the second one's weight on its base, and `seen_difference` (R, Q, C)
        the first one's weight less the second one's at an atom of each count class.
        """
        moved = self.over_atoms(rows, np.abs(seen_difference))
        return Estimate.rounded(moved + np.abs(self.over_atoms(rows, seen_difference)))

    def over_atoms(self, rows: Ints, per_class: Floats) -> Floats:
        """The sum over the observed atoms of a quantity (R, Q, C) given for each count class."""
        return np.einsum("rqc,rc->rq", per_class, self.histograms.multiplicities[rows])


class Arranged(Placed):
    """A batch of data sets in a metric space, solved one by one."""

    def __init__(
        self, datasets: Sequence[Data], arrangements: Sequence[Arrangement], same_base: bool
    ) -> None:
        super().__init__(datasets)
        self.arrangements, self._same_base = arrangements, same_base
        self._memories: dict[tuple[int, float], ConvexMemory] = {}

    def bounded_lipschitz(
        self, rows: Ints, other_new: Floats, seen_difference: Floats, rtol: float
    ) -> Estimate:
        # Both measures have mass one. This spares subtracting two nearly equal base weights.
        surplus = -self.over_atoms(rows, seen_difference)
        other_new = other_new * (not self._same_base)
        by_class = seen_difference * self.histograms.multiplicities[rows, None]
        masses = np.dstack([surplus, 2 * other_new, by_class])
        found = np.empty((*surplus.shape, 2))
        for index, row in enumerate(rows):
            memory = self._memories.setdefault((row, rtol), ConvexMemory(rtol))
            for column in ends_first(surplus.shape[1]):
                at = index, column
                problem = surplus[at], other_new[at], seen_difference[at], rtol
                solve = partial(self.arrangements[row].bounded_lipschitz, *problem)
                found[at] = memory.value(masses[at], solve)
        return Estimate(found[..., 0], found[..., 1])


@dataclass(eq=False)
class Space(ABC):
    """Where observations live, with the unit of distance and the two priors' base measures."""

    name: str
    scale: float
    same_base: bool
    #: How finely each law of V may be cut, in turn, to seek a better coupling than by quantiles.
    pairing_sizes: tuple[int, ...]

    @abstractmethod
    def place(self, datasets: Sequence[Data], rtol: float = 1e-4) -> Placed:
        """The data sets, checked and made ready for `bounded_lipschitz`."""

    def base_distance(self, rtol: float) -> Estimate:
        """BL(P₀, P₀′)."""
        if self.same_base:
            return Estimate.rounded(np.zeros(()))
        one = np.ones((1, 1))
        placed = self.place([Data.empty()], rtol)
        return placed.bounded_lipschitz(np.zeros(1, int), one, 0 * one[..., None], rtol)[0, 0]


class Labels(Space):
    """Different labels are at distance 2, and the base measure is "a label never seen"."""

    def __init__(self, scale: float) -> None:
        super().__init__("labels", scale, same_base=True, pairing_sizes=(4, 8, 16, 32, 64, 128))

    def place(self, datasets: Sequence[Data], rtol: float = 1e-4) -> Placed:
        return Placed(datasets)


def count_classes(data: Data) -> Ints:
    """For each distinct value, the index of its count in `data.sizes`."""
    if data.counts is None or len(data.sizes) < 2:
        return np.zeros(data.k, dtype=np.int64)
    return np.searchsorted(data.sizes, data.counts)
