"""The data and two base measures on one sorted grid of the line."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.data.bases import Base, ContinuousBase
from priormerge.spaces.line_spreading import spread

# Just past the distance at which an atom stops drawing mass, so that ties go the far way.
_SHOULDER = 2.000001


@dataclass(frozen=True, eq=False)
class GriddedBase:
    """A base measure as `shares` (2, cells), for each cell's two ends, and `atoms` (nodes,)."""

    shares: Floats
    atoms: Floats
    error: float

    @cached_property
    def masses(self) -> Floats:
        masses = self.atoms.copy()
        masses[:-1] += self.shares[0]
        masses[1:] += self.shares[1]
        return masses


@dataclass(frozen=True, eq=False)
class LineGrid:
    """Sorted `nodes`, measured from `origin`, that hold every atom and every knot of the bases.

    `classes` is the count class of the observed value at each node, and −1 where there is none.
    """

    nodes: Floats
    classes: Ints
    origin: float
    scale: float
    bases: tuple[Base, ...]

    @classmethod
    def of(cls, points: Floats, classes: Ints, bases: tuple[Base, ...], scale: float) -> "LineGrid":
        places = [points[:1], points[-1:]]
        for base in bases:
            if isinstance(base, ContinuousBase):
                places.append(np.array([base.table.location]))
            else:
                places.append(base.quadrature(0)[0])
        # Far from zero, nodes between the values could not be told apart.
        ends = np.concatenate(places)
        origin = float(np.clip(0.0, ends.min(), ends.max()))
        points = points - origin
        extra = [_knots(base, origin) for base in bases]
        if any(isinstance(base, ContinuousBase) for base in bases):
            listed = [knots for knots, base in zip(extra, bases, strict=True) if base.has_atoms]
            knots = np.concatenate([points[:1], points[-1:], *extra])
            for atoms in (points, *map(np.sort, listed)):
                extra.append(_shoulders(atoms, scale).clip(knots.min(), knots.max()))
        added = np.unique(np.concatenate(extra))
        where = np.searchsorted(points, added)
        nodes = np.insert(points, where, added)
        return cls(nodes, np.insert(classes, where, -1), origin, scale, bases)

    @cached_property
    def gaps(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(np.diff(self.nodes) / self.scale, 1e100)

    @cached_property
    def gridded(self) -> tuple[GriddedBase, ...]:
        return tuple(self._gridded(base) for base in self.bases)

    def seen(self, per_class: Floats) -> Floats:
        """A weight for each count class, as weights at the nodes."""
        return np.append(per_class, 0.0)[self.classes]

    def subdivided(self, parts: Ints) -> "LineGrid":
        """The grid with each cell cut into its number of equal `parts`."""
        divided = np.flatnonzero(parts > 1)
        cuts = parts[divided] - 1
        cells = np.repeat(divided, cuts)
        steps = np.arange(1, len(cells) + 1) - np.repeat(np.cumsum(cuts) - cuts, cuts)
        start, end = self.nodes[cells], self.nodes[cells + 1]
        added = np.minimum(start + (end - start) * (steps / parts[cells]), end)
        return self.with_nodes(added, cells + 1)

    def with_nodes(self, added: Floats, before: Ints) -> "LineGrid":
        """The grid with more nodes, each put `before` the present node of that index."""
        nodes, classes = np.insert(self.nodes, before, added), np.insert(self.classes, before, -1)
        return replace(self, nodes=nodes, classes=classes)

    def uncrowded(self, width: float) -> Ints:
        """The indices of the bases' nodes, and of the first and last in each stretch of `width`."""
        with np.errstate(over="ignore"):
            stretches = np.floor(self.nodes / self.scale * (1 / width))
        is_kept = self.classes < 0
        is_kept[[0, -1]] = True
        is_kept[1:-1] |= stretches[:-2] != stretches[2:]
        return np.flatnonzero(is_kept)

    def _gridded(self, base: Base) -> GriddedBase:
        knots = _knots(base, self.origin)
        if isinstance(base, ContinuousBase):
            table = base.table
            shares = spread(self.nodes, knots, table.coefficients)
            # The tails, and any piece that rounding has squeezed to a point, become atoms.
            weights = np.append(table.coefficients[:, 1:].sum(axis=1) * (np.diff(knots) == 0), 0.0)
            weights[0] += table.coefficients[0, 0]
            weights[-1] = 1 - shares.sum() - weights.sum()
            error = table.error(self.scale, self.origin)
        else:
            shares, weights = np.zeros((2, len(self.nodes) - 1)), base.quadrature(0)[1]
            error = 2 * base.misplaced_mass
        atoms = np.zeros(len(self.nodes))
        np.add.at(atoms, np.searchsorted(self.nodes, knots), weights)
        return GriddedBase(shares, atoms, error)


def _knots(base: Base, origin: float) -> Floats:
    if isinstance(base, ContinuousBase):
        return base.table.knots + (base.table.location - origin)
    return base.quadrature(0)[0] - origin


def _shoulders(atoms: Floats, scale: float) -> Floats:
    reach = _SHOULDER * scale
    wide = np.flatnonzero(np.diff(atoms) > 2 * reach)
    before, after = np.append(atoms[:1], atoms[wide + 1]), np.append(atoms[wide], atoms[-1:])
    return np.append(before - reach, after + reach)
