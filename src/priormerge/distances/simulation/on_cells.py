"""Couplings in a space with a geometry: places go by a plan, and jumps are paired by rank."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.distances.result import Distance
from priormerge.distances.simulation.blocks import Blocks, block_counts, draw_leads, masses_of
from priormerge.distances.simulation.centres import Centre, PairedCells
from priormerge.distances.simulation.couplings import Coupling, Couplings, Noise
from priormerge.distances.simulation.on_labels import OnLabels
from priormerge.distances.simulation.ranked import Ranked, RankedJumps, SeenJumps
from priormerge.priors.prior import Prior
from priormerge.spaces.random_cells import LineCellSampler, RandomCells, cell_sampler_for
from priormerge.spaces.space import MetricSpace, count_classes
from priormerge.spaces.support_points import Routes

#: So many typical times' worth of jumps are placed one by one, within these limits.
_TYPICAL_TIMES, _FEWEST_SINGLES, _AMPLE_SINGLES = 8.0, 48, 200
_WIDTH = 0.3
_DRAWING_WORK = 250.0
#: Two bases far apart may share so little mass that its arrival times would overflow.
_NEGLIGIBLE = 1e-40

#: Routes, and the jumps of each side that take them.
Group = tuple[Routes, list[RankedJumps]]


@dataclass(frozen=True, eq=False)
class RoutedJumps:
    """Each pair of jumps picks one of the `routes`, which all stay or all move, by its mass.

    `masses` (2, D, B + 1) are each side's, in blocks of `counts` (B,) ranks and then the rest.
    """

    routes: Routes
    counts: Floats
    masses: Floats

    def spread(self, sites: int, rng: np.random.Generator) -> Floats:
        """(3, D, sites): each side's mass, and the total variation of their difference.

        The single jumps are placed one by one. The blocks give each route a normal pair, with the
        mean and covariance of their jumps.
        """
        routes, masses, singles = self.routes, self.masses, self._singles
        draws, shares = masses.shape[1], routes.masses / routes.masses.sum()
        numbers = rng.multinomial(draws * singles, shares)
        picks = rng.permutation(np.repeat(np.arange(len(shares)), numbers)).reshape(draws, -1)
        starts, noise = sites * np.arange(draws)[:, None], self._noise(shares, rng)

        def summed(ends: Ints, own: Floats, noise: Floats | float) -> Floats:
            late = own[:, singles:].sum(axis=1, keepdims=True) * shares + noise
            early = np.bincount((starts + ends[picks]).ravel(), own[:, :singles].ravel(), size)
            return np.add(early, np.bincount((starts + ends).ravel(), late.ravel(), size))

        size = draws * sites
        first = summed(routes.sources, masses[0], noise[:, 0])
        second = summed(routes.targets, masses[1], noise[:, 1])
        if self._stays:
            variation = summed(routes.sources, np.abs(masses[0] - masses[1]), 0.0)
        else:
            variation = first + second
        return np.array([first, second, variation]).reshape(3, draws, sites)

    def normal_error(self) -> Floats:
        """(D,): about how far the normal pairs shift the law of an integral of the difference.

        By Stein's method that is the ratio of the third to the second moment of the terms.
        """
        counts = self.counts[self._singles :]
        sizes = self.masses[..., self._singles : -1] / counts
        terms = np.abs(sizes[0] - sizes[1]) if self._stays else sizes.max(axis=0)
        return terms**3 @ counts / np.maximum(terms**2 @ counts, 1e-300)

    @property
    def _singles(self) -> int:
        return int(np.argmax(self.counts > 1))

    @property
    def _stays(self) -> bool:
        return bool(self.routes.sources[0] == self.routes.targets[0])

    def _noise(self, shares: Floats, rng: np.random.Generator) -> Floats:
        """(D, 2, routes), with sums of 0, since the totals of the blocks are already drawn."""
        scaled = self.masses[..., self._singles : -1] / np.sqrt(self.counts[self._singles :])
        # A triangular root of the covariance, found without squaring, so that nothing cancels.
        root = np.asarray(np.linalg.qr(np.moveaxis(scaled, 0, -1), mode="r"))
        normals = rng.standard_normal((len(root), 2, len(shares))) * np.sqrt(shares)
        return root.transpose(0, 2, 1) @ (normals - normals.sum(axis=2, keepdims=True) * shares)


class OnCells(Couplings[PairedCells]):
    """The matched coupling, and for named priors that of the adapted distance too."""

    def __init__(
        self, a: Prior, b: Prior, data: Data, normalized: bool, space: MetricSpace, known: Distance
    ) -> None:
        super().__init__(a, b, data, normalized)
        self._cells, self._classes = cell_sampler_for(space, data), count_classes(data)
        self._known = known
        self._as_labels = OnLabels(a, b, data, normalized)
        self.atoms = self._cells.sites + _AMPLE_SINGLES
        self.work += self.atoms * _DRAWING_WORK + 2 * self._cells.sites * self._cells.work
        self.batch, self._bands, self._steps = 32, 12, 16
        if not isinstance(self._cells, LineCellSampler):  # each BL costs a hundred times more
            self.batch, self._bands, self._steps, self.budget = 16, 3, 6, 5 * self.budget

    def draw(
        self, coupling: Coupling, batches: Ints, rng: np.random.Generator
    ) -> Iterator[PairedCells]:
        for size in batches[:, None]:
            yield self._batch(coupling, self.noise(coupling, size, rng), rng)

    def alternatives(self, rng: np.random.Generator) -> list[Coupling]:
        found = self._as_labels.alternatives(rng)
        if self.data.n and all(side.shapes is not None for side in self.sides):
            found.append(Coupling(moves_seen=True))
        return found

    def witnesses(self, pilot: Sequence[PairedCells]) -> list[Callable[[PairedCells], Floats]]:
        if pilot[0].support is None:
            return []
        return [Centre.fitted(pilot, self._bands, self._steps).gains]

    def _batch(self, coupling: Coupling, noise: Noise, rng: np.random.Generator) -> PairedCells:
        tiling, given, k = self._cells.draw(rng), self.given(noise), self.data.k
        means = np.zeros((2, 2, len(tiling.nodes)))
        for own, side, base in zip(means, self.sides, tiling.bases, strict=True):
            own[0, :k], own[1, k:] = side.seen[self._classes], side.new * base
        predictives = means.sum(axis=1)
        staying, groups = self._planned(coupling, tiling, predictives, given)
        parts, weights = self._blocks(groups, noise, not coupling.moves_seen, rng)

        scores = rng.standard_normal((len(weights), k))
        seen = np.array([own.sizes(self._classes, scores) for own in staying])
        seen, unseen = self.retotalled(seen, given, noise), masses_of(parts, self.is_alone)
        totals = np.sum([masses.sum(axis=2) for masses in [seen, *unseen]], axis=0)
        divisors = self.divisors(totals)[..., None]
        routed_jumps = [
            RoutedJumps(routes, part.counts, masses / divisors)
            for (routes, _), part, masses in zip(groups, parts, unseen, strict=True)
        ]
        found = np.sum([routed.spread(len(tiling.nodes), rng) for routed in routed_jumps], axis=0)
        found[:2, :, :k] += seen / divisors
        difference, surplus = found[0] - found[1], predictives[0] - predictives[1]

        potential = tiling.central.potential(surplus)
        new, seen = self.means(given)
        integrals = new * (tiling.bases @ potential[k:])[:, None]
        integrals = integrals + seen @ np.bincount(self._classes, potential[:k], seen.shape[2])
        errors = np.max([routed.normal_error() for routed in routed_jumps], axis=0)
        return PairedCells(
            batches=np.array([len(weights)]),
            weights=weights,
            costs=_from_above(tiling, difference, found[2]),
            control=difference @ potential - (integrals[0] - integrals[1]),
            errors=errors + self.size_errors(given, totals),
            drifts=self._drifts(tiling, surplus),
            stake=self._stake(tiling, weights @ found[2, :, k:] / len(weights)),
            support=tiling.inner,
            masses=_on_nodes(tiling, found[:2]),
            means=_on_nodes(tiling, means),
            bands=tiling.bands,
        )

    def _planned(
        self, coupling: Coupling, tiling: RandomCells, predictives: Floats, given: Sequence[Ranked]
    ) -> tuple[list[SeenJumps], list[Group]]:
        """The jumps that stay at the observed values, and all the others with their routes."""
        k, staying = self.data.k, [own.seen for own in given]
        # Each side's jumps for one unit of mass in the plan: at unseen values, then at seen ones.
        units = [[own.unseen] for own in given]
        masses = np.pad(tiling.bases, [(0, 0), (k, 0)])
        if coupling.moves_seen:
            masses, common = predictives, np.minimum(*(side.seen for side in self.sides))
            for index, (side, own) in enumerate(zip(self.sides, given, strict=True)):
                assert side.shapes is not None
                staying[index], rest = own.split(side.shapes, common / side.seen)
                shape = side.shapes[0] / side.seen[0]
                units[index] = [own.unseen.thinned(1 / side.new), rest.thinned(shape)]
        shared = k + np.flatnonzero(masses[:, k:].min(axis=0))
        moves = tiling.central.routes(masses[0] - masses[1])
        sorted_routes = [(Routes(shared, shared, masses[:, shared].min(axis=0)), (False, False))]
        for kinds in product((False, True), (False, True)):
            is_chosen = ((moves.sources < k) == kinds[0]) & ((moves.targets < k) == kinds[1])
            sorted_routes.append((moves[is_chosen], kinds))
        return staying, [
            (routes, [own[kind].thinned(mass) for own, kind in zip(units, kinds, strict=True)])
            for routes, kinds in sorted_routes
            if (mass := float(routes.masses.sum())) > _NEGLIGIBLE
        ]

    def _blocks(
        self, groups: Sequence[Group], noise: Noise, is_led: bool, rng: np.random.Generator
    ) -> tuple[list[Blocks], Floats]:
        """The jumps of each group, and the weights. If `is_led`, the largest takes the leads."""
        largest = max(routes.masses.sum() for routes, _ in groups)
        parts, weights = [], noise.weights if is_led else noise.latent_weights
        for routes, sides in groups:
            if is_led and routes.masses.sum() == largest:
                leads, typical, is_led = noise.scores[..., 2:], self.most_typical, False
            else:
                times = np.array([side.early_times for side in sides])
                own, factors = draw_leads(times, 2, self.is_alone, rng)
                leads, weights = np.array([own, own]), weights * factors
                typical = max(side.typical_times.max() for side in sides)
            most = _AMPLE_SINGLES + self._cells.sites // 4
            singles = int(np.clip(_TYPICAL_TIMES * typical, _FEWEST_SINGLES, most))
            lasts = np.concatenate([side.last_times for side in sides])
            counts = block_counts(singles, _WIDTH, typical, lasts)
            parts.append(Blocks.draw(sides, counts, leads, rng))
        return parts, weights

    def _stake(self, tiling: RandomCells, variation: Floats) -> float:
        """A cube may hold a little mass from far away. On the line, far mass has its own cells."""
        if tiling.outer is None or isinstance(self._cells, LineCellSampler):
            return 0.0
        return float(2 * variation @ variation / (variation.sum() or 1.0))

    def _drifts(self, tiling: RandomCells, surplus: Floats) -> tuple[float, float]:
        """Cells hide how two bases differ inside them, and in R^d their masses are sampled."""
        known, surplus = self._known, surplus[None]
        below = tiling.inner.norms(_on_nodes(tiling, surplus))[0] if tiling.inner else 0.0
        above = _from_above(tiling, surplus, 0 * surplus)[0]
        return below - known.predictive - known.predictive_error, known.normalized_lower - above


def _from_above(tiling: RandomCells, difference: Floats, variation: Floats) -> Floats:
    """BL with the positive and the negative part in each cell gathered on their own points."""
    if tiling.outer is None:
        return tiling.central.norms(difference)
    cells = tiling.bases.shape[1]
    net = difference[:, -cells:]
    both = np.maximum(variation[:, -cells:], np.abs(net))
    parts = [difference[:, :-cells], (net + both) / 2, (net - both) / 2]
    return tiling.outer.norms(np.hstack(parts))


def _on_nodes(tiling: RandomCells, measures: Floats) -> Floats:
    rows, nodes = measures.reshape(-1, len(tiling.nodes)), len(tiling.bands)
    places = nodes * np.arange(len(rows))[:, None] + tiling.nodes
    sums = np.bincount(places.ravel(), rows.ravel(), nodes * len(rows))
    return np.reshape(sums, (*measures.shape[:-1], nodes))
