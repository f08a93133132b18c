"""Where the jumps of a drawn random measure fall, and the filler that spreads its remainder."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.crm.draws import FILLER
from priormerge.crm.jumps import Jumps
from priormerge.crm.remainder import SmallJumps
from priormerge.data.bases import Base
from priormerge.errors import SolverError

_AMPLE_POOL = 2**16
# The positions at which the cells' shares of the jumps are tabulated: 0.016 apart near 0.
_POSITIONS = 8 * np.sinh(np.linspace(-8, 8, 8001))


class AtomPlaces(ABC):
    """Each method gives an array (draws, count) of places, with a last axis in R^d."""

    #: Whether several jumps can fall on one value.
    has_atoms = False

    @abstractmethod
    def of_jumps(self, log_sizes: Floats, rng: np.random.Generator) -> NDArray[Any]: ...

    @abstractmethod
    def of_filler(self, small: SmallJumps, count: int, rng: np.random.Generator) -> NDArray[Any]:
        """Places spread evenly, since independent ones would add a variance of their own."""


@dataclass(frozen=True)
class NewLabels(AtomPlaces):
    """Negative codes, after those that `reserved` other atoms of the draw may take."""

    reserved: int

    def of_jumps(self, log_sizes: Floats, rng: np.random.Generator) -> Ints:
        codes = FILLER - 1 - self.reserved - np.arange(log_sizes.shape[1])
        return np.broadcast_to(codes, log_sizes.shape)

    def of_filler(self, small: SmallJumps, count: int, rng: np.random.Generator) -> Ints:
        return np.full((len(small.times), count), FILLER)


class BasePlaces(AtomPlaces):
    """Draws from a base, whatever the jump. `count` must be a power of two."""

    def __init__(self, base: Base) -> None:
        self.base, self.has_atoms = base, base.has_atoms

    def of_jumps(self, log_sizes: Floats, rng: np.random.Generator) -> NDArray[Any]:
        drawn = self.base.sample(log_sizes.size, rng)
        return drawn.reshape(*log_sizes.shape, *drawn.shape[1:])

    def of_filler(self, small: SmallJumps, count: int, rng: np.random.Generator) -> NDArray[Any]:
        """Each draw gets a random, even part of one finer quadrature of the base."""
        pool, draws = max(min(64 * count, _AMPLE_POOL), 8 * count), len(small.times)
        limits.refuse_above(limits.DENSE_COSTS, pool, "points to spread the smallest jumps over")
        points, weights = self.base.quadrature(pool, rng)
        if self.base.dimension == 1:
            order = np.argsort(points, kind="stable")
            points, weights = points[order], weights[order]
        elif len(points) == pool and np.ptp(weights) == 0:
            # An aligned block of a Sobol sequence is evenly spread; every k-th point is not.
            blocks = points.reshape(-1, count, points.shape[1])
            return blocks[rng.integers(pool // count, size=draws)]
        points = points if points.dtype.kind == "f" else points.astype(object)
        return points[np.searchsorted(np.cumsum(weights)[:-1], _even_levels(draws, count, rng))]


@dataclass(frozen=True, eq=False)
class SummedJumps(Jumps):
    """The sum of shares[i] · parts[i]: the jumps of all the cells of a base, wherever they fall."""

    parts: Sequence[Jumps]
    shares: Floats

    def log_weight(self, positions: Floats) -> Floats:
        parts = self._distinct.items()
        logs = np.array([math.log(share) + self.log_part(part, positions) for part, share in parts])
        top = np.maximum(logs.max(axis=0), -1e300)
        with np.errstate(divide="ignore"):
            return top + np.log(np.exp(logs - top).sum(axis=0))

    def log_part(self, part: Jumps, positions: Floats) -> Floats:
        """The log weight of one part, in the positions of the sum."""
        if part.largest == self.largest < math.inf:
            return part.log_weight(positions)
        log_sizes = self.log_size(positions)
        own = part.position(log_sizes)
        is_inside = own < np.inf
        own = np.where(is_inside, own, 0.0)
        stretch = _log_stretch(part, own) - _log_stretch(self, positions)
        return np.where(is_inside, part.log_weight(own) + stretch, -np.inf)

    @cached_property
    def largest(self) -> float:
        return max(part.largest for part in self.parts)

    @cached_property
    def edges(self) -> Floats:
        usual = super().edges
        own = [part.log_size(np.setdiff1d(part.edges, usual)) for part in self._distinct]
        ends = np.log([part.largest for part in self._distinct])
        extra = self.position(np.concatenate([ends, *own]))
        return np.union1d(usual, extra[(usual[0] < extra) & (extra < usual[-1])])

    @cached_property
    def _distinct(self) -> dict[Jumps, float]:
        distinct: dict[Jumps, float] = {}
        for part, share in zip(self.parts, self.shares, strict=True):
            distinct[part] = distinct.get(part, 0.0) + share
        return distinct


def _log_stretch(jumps: Jumps, positions: Floats) -> Floats | float:
    """The logarithm of the derivative of the position in log s."""
    return 0.0 if jumps.largest == math.inf else np.logaddexp(0, positions)


class CellPlaces(AtomPlaces):
    """A jump of size s falls in cell i with a chance proportional to shares[i] · parts[i](s).

    A tilt multiplies every part alike, so it changes none of these chances. `within(cells, rng)`
    draws a place in each cell.
    """

    def __init__(
        self, jumps: SummedJumps, within: Callable[[Ints, np.random.Generator], Floats]
    ) -> None:
        if not math.isclose(jumps.mean, jumps.shares @ [j.mean for j in jumps.parts], rel_tol=1e-6):
            raise SolverError("The jumps vary too irregularly over the base to be drawn.")
        self._jumps, self._within = jumps, within
        logs = np.column_stack([jumps.log_part(part, _POSITIONS) for part in jumps.parts])
        logs = np.maximum(logs, -1e300)
        running = np.cumsum(jumps.shares * np.exp(logs - logs.max(axis=1, keepdims=True)), axis=1)
        # Position g has the keys from g to g + 1, so that one search serves all sizes.
        self._keys = (running / running[:, -1:] + np.arange(len(logs))[:, None]).ravel()

    def of_jumps(self, log_sizes: Floats, rng: np.random.Generator) -> Floats:
        return self._at_levels(log_sizes, rng.random(log_sizes.shape), rng)

    def of_filler(self, small: SmallJumps, count: int, rng: np.random.Generator) -> Floats:
        """Each filler falls as a small jump would, picked in proportion to its size."""
        log_sizes = np.empty((len(small.times), count))
        for table, rows in small.by_table():
            shares = 1 - _even_levels(len(rows), count, rng)
            log_sizes[rows] = table.log_sizes_below(small.times[rows, None], shares)
        # Steps of the golden ratio spread the levels evenly within every range of sizes.
        levels = rng.random((len(log_sizes), 1)) + np.arange(count) * (math.sqrt(5) - 1) / 2
        return self._at_levels(log_sizes, levels % 1, rng)

    def _at_levels(self, log_sizes: Floats, levels: Floats, rng: np.random.Generator) -> Floats:
        nodes = np.interp(self._jumps.position(log_sizes), _POSITIONS, np.arange(len(_POSITIONS)))
        # Picking either neighbouring node at random interpolates the chances between them.
        nodes = np.floor(nodes + rng.random(nodes.shape))
        count = len(self._jumps.parts)
        cells = np.searchsorted(self._keys, nodes + levels) - count * nodes.astype(np.int64)
        return self._within(np.clip(cells, 0, count - 1), rng)


def _even_levels(draws: int, count: int, rng: np.random.Generator) -> Floats:
    return (np.arange(count) + rng.random((draws, count))) / count
