"""The data and two base measures on one sorted grid of the line.

Continuous mass is spread onto the nodes, and what that can cost is bounded cell by cell.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.data.bases import Base, ContinuousBase
from priormerge.numerics.compiled import compiled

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


@compiled
def spread(nodes: Floats, knots: Floats, coefficients: Floats) -> Floats:
    """The mass (2, cells) that each cell gives to its left node and to its right node.

    The distribution function is cubic between `knots`, which are all among the `nodes`. A point
    shares its mass linearly, so integrals of functions that are linear on each cell are kept.
    """
    shares = np.zeros((2, len(nodes) - 1))
    piece = 0
    for cell in range(len(nodes) - 1):
        if not knots[0] <= nodes[cell] < knots[-1]:
            continue
        while knots[piece + 1] <= nodes[cell]:
            piece += 1
        width = knots[piece + 1] - knots[piece]
        start, step = (nodes[cell] - knots[piece]) / width, (nodes[cell + 1] - nodes[cell]) / width
        cubic = coefficients[piece, 3]
        square = coefficients[piece, 2] + 3 * cubic * start
        linear = coefficients[piece, 1] + start * (coefficients[piece, 2] + square)
        shares[0, cell] = step * (linear / 2 + step * (square * (1 / 3) + step * cubic / 4))
        shares[1, cell] = step * (linear + step * (square + step * cubic)) - shares[0, cell]
    return shares


@compiled
def blended(
    first: tuple[float, Floats, Floats],
    second: tuple[float, Floats, Floats],
    seen: Floats,
    classes: Ints,
) -> tuple[Floats, Floats]:
    """The masses and shares of surplus·P₀ + other_new·(P₀ − P₀′) + the seen atoms.

    `first` is the surplus with the masses and shares of P₀, and `second` the same for P₀′.
    """
    (surplus, masses, shares), (other_new, other_masses, other_shares) = first, second
    weights, total_shares = np.empty(len(masses)), np.empty(shares.shape)
    for node in range(len(masses)):
        weights[node] = surplus * masses[node] + seen[classes[node]]
        weights[node] += other_new * (masses[node] - other_masses[node])
    for end in range(2):
        for cell in range(shares.shape[1]):
            own, other = shares[end, cell], other_shares[end, cell]
            total_shares[end, cell] = surplus * own + other_new * (own - other)
    return weights, total_shares


@compiled
def spreading_slack(
    gaps: Floats, weights: Floats, shares: Floats, flow: Floats, slack: Floats
) -> float:
    """Fill `slack` with what each cell may add to BL when its mass is put back; return BL itself.

    The spread measure's BL is a lower bound. Its optimal `flow` also gives a plan for the true
    measure. In a cell without flow, mass that is created or destroyed costs 1 wherever it lies.
    Other mass makes the flow vary about its mean, which costs more only if it changes direction.
    """
    cost, left = 0.0, 0.0
    for node in range(len(weights)):
        has_before, has_after = node > 0, node < len(gaps)
        inflow = flow[node - 1] if has_before else 0.0
        outflow = flow[node] if has_after else 0.0
        destroyed = weights[node] + inflow - outflow
        cost += abs(destroyed)
        if has_before:
            own_left, own_right = shares[0, node - 1], shares[1, node - 1]
            claimed = _part_of(own_right, destroyed) if inflow == 0 else 0.0
            destroyed -= claimed
            right = own_right - claimed
            gap, travelling = gaps[node - 1], abs(left) + abs(right)
            mean_flow = travelling
            if left * right > 0 and left == own_left and right == own_right:
                mean_flow = (
                    abs(right * (inflow - left)) + abs(left * (inflow + right))
                ) / travelling
            excess = min(gap * max(mean_flow - abs(inflow), 0.0), 2 * travelling)
            # Two densities may cross inside the cell and hide mass of the other sign.
            first, last = 2 * own_left - own_right, 2 * own_right - own_left
            if first * last < 0:
                excess += 2 * min(gap, 2.0) * min(first**2, last**2) / abs(first - last)
            slack[node - 1] = excess
        if has_after:
            cost += gaps[node] * abs(outflow)
            left = shares[0, node] - (_part_of(shares[0, node], destroyed) if outflow == 0 else 0.0)
    return cost


@compiled
def _part_of(share: float, total: float) -> float:
    """As much of `share` as fits in `total`; none if their signs differ."""
    return min(max(share, min(total, 0.0)), max(total, 0.0))
