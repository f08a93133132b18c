"""The couplings themselves. Each yields, for every normal score, one draw of BL(μ, μ′)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.distances.couplings.marginals import (
    Marginal,
    RankedGamma,
    RankedJumps,
    Thinned,
    latents_and_rates,
    marginals,
)
from priormerge.distances.couplings.ranks import (
    FEWEST_ARRIVALS,
    Arrivals,
    RankedPair,
    draw_arrivals,
)
from priormerge.errors import SolverError
from priormerge.measures.data import Data
from priormerge.priors.prior import GammaFormPrior, Prior
from priormerge.spaces.sites import Routes, Sites

# A count class with more labels than cells is drawn as its numbers in cells of the normal score.
_CELLS = 256
_EDGES = np.concatenate([[-np.inf], np.linspace(-5.0, 5.0, _CELLS - 1), [np.inf]])
_CHANCES = np.diff(special.ndtr(_EDGES))
_CENTRES = -np.diff(np.exp(-(_EDGES**2) / 2)) / np.sqrt(2 * np.pi) / _CHANCES


class Outcome(NamedTuple):
    """BL for one draw and its importance weight.

    `hidden` is what jumps may have cancelled by being summed, and `error` any other error.
    """

    distance: float
    weight: float
    error: float
    hidden: float


@dataclass(frozen=True, eq=False)
class Simulation:
    """The draws to make: one for each normal score, at which both latent variables are taken."""

    data: Data
    scores: Floats
    normalized: bool
    rng: np.random.Generator

    def on_labels(self, a: Prior, b: Prior) -> Iterator[Outcome]:
        """The matched coupling, where BL is total variation and only the histogram is needed."""
        multiplicities, rng = self.data.multiplicities, self.rng
        binned = np.flatnonzero(multiplicities > _CELLS)
        check_work(len(self.scores), np.minimum(multiplicities, _CELLS).sum())
        listed = np.repeat(
            np.arange(len(multiplicities)), multiplicities * (multiplicities <= _CELLS)
        )
        for sides in self._marginals(a, b):
            pair = RankedPair((sides[0].unseen, sides[1].unseen), places=0)
            (unseen,), weight = self._arrivals([pair])
            # A gamma number has the mean and variance of the Poisson count, however large.
            late = unseen.masses * (rng.standard_gamma(unseen.counts) / unseen.counts)
            cells = np.hstack([self._in_cells(sides, binned), late])
            single = np.hstack([unseen.sizes, self._matched(sides, listed)])
            difference = self._difference(np.hstack([cells, single]))
            hidden = _hidden_by_sums(difference[: cells.shape[1]])
            yield Outcome(np.abs(difference).sum(), weight, 0.0, hidden)

    def matched(self, a: Prior, b: Prior, sites: Sites) -> Iterator[Outcome]:
        """Observed values keep their places; unseen jumps go by a plan between the two bases."""
        check_work(len(self.scores), len(sites.classes))
        groups = [routes for routes in _plan(sites, *sites.bases) if routes.masses.size]
        seen = np.flatnonzero(sites.classes >= 0)
        for sides in self._marginals(a, b):
            pairs = [_along(routes, sides[0].unseen, sides[1].unseen) for routes in groups]
            weights = np.zeros(sites.bases.shape)
            weights[:, seen] = self._matched(sides, sites.classes[seen])
            yield self._travelled(sites, weights, pairs, groups)

    def adapted(self, a: GammaFormPrior, b: GammaFormPrior, sites: Sites) -> Iterator[Outcome]:
        """AD's coupling: an optimal plan between the mean measures, and jumps paired by rank."""
        check_work(len(self.scores), len(sites.classes))
        is_seen, counts = sites.classes >= 0, np.append(self.data.sizes, 0)[sites.classes]
        shapes = [np.maximum(counts - prior.sigma, 0.0) for prior in (a, b)]

        @lru_cache(maxsize=1)  # the same in every draw if neither V is random
        def laid_out(
            latent: float, rate: float, other_latent: float, other_rate: float
        ) -> tuple[list[RankedPair], list[Routes]]:
            mean = (latent * sites.bases[0] + shapes[0]) / rate
            other_mean = (other_latent * sites.bases[1] + shapes[1]) / other_rate
            pairs, groups = [], []
            for routes in _plan(sites, mean, other_mean):
                sigmas = a.sigma * ~is_seen[routes.sources], b.sigma * ~is_seen[routes.targets]
                for sigma, other_sigma in product({0.0, a.sigma}, {0.0, b.sigma}):
                    group = routes[(sigmas[0] == sigma) & (sigmas[1] == other_sigma)]
                    if group.masses.size:
                        jumps = RankedGamma(sigma, rate), RankedGamma(other_sigma, other_rate)
                        pairs.append(_along(group, *jumps))
                        groups.append(group)
            return pairs, groups

        states = np.hstack([latents_and_rates(prior, self.data, self.scores) for prior in (a, b)])
        for state in states:
            yield self._travelled(sites, np.zeros(sites.bases.shape), *laid_out(*state))

    def _travelled(
        self, sites: Sites, weights: Floats, pairs: list[RankedPair], groups: list[Routes]
    ) -> Outcome:
        """Add to `weights` (2, sites) each pair's jumps, at the two ends of its group's routes."""
        arrivals, weight = self._arrivals(pairs)
        errors, variation = [], np.zeros(weights.shape[1])
        for drawn, routes in zip(arrivals, groups, strict=True):
            shares = routes.masses / routes.masses.sum()
            masses = drawn.spread(shares, self.rng)
            for side, ends in enumerate((routes.sources, routes.targets)):
                weights[side] += np.bincount(ends, masses[side], len(variation))
            stays = routes.sources[0] == routes.targets[0]
            errors.append(drawn.normal_error(stays))
            if stays:
                variation[routes.sources] += shares * drawn.variation
        difference = self._difference(weights)
        # Jumps of either sign cancel on a site. If it stands for a wide region, they should not.
        hidden = np.maximum(variation - np.abs(weights[0] - weights[1]), 0.0) @ sites.wide_radii
        error = max(errors) + float(np.abs(difference) @ sites.radii)
        return Outcome(sites.distance(difference), weight, error, hidden)

    def _marginals(self, a: Prior, b: Prior) -> Iterator[tuple[Marginal, Marginal]]:
        first, second = (marginals(prior, self.data, self.scores) for prior in (a, b))
        return zip(first, second, strict=True)

    def _arrivals(self, pairs: Sequence[RankedPair]) -> tuple[list[Arrivals], float]:
        return draw_arrivals(pairs, self.rng, may_rescale=self.normalized and self.data.n == 0)

    def _matched(self, sides: Sequence[Marginal], classes: Ints) -> Floats:
        """(2, atoms): the jumps at values of these classes, paired by their quantiles."""
        scores = self.rng.standard_normal(len(classes))
        return np.array([side.seen_sizes(classes, scores) for side in sides])

    def _in_cells(self, sides: Sequence[Marginal], classes: Ints) -> Floats:
        """(2, classes × cells): the same, summed over the labels whose scores share a cell."""
        numbers = self.rng.multinomial(self.data.multiplicities[classes], _CHANCES)
        sums = []
        for side in sides:
            sizes = side.seen_sizes(classes[:, None], _CENTRES)
            exact_mean = side.seen_means[classes] / (sizes @ _CHANCES)
            sums.append((numbers * sizes * exact_mean[:, None]).ravel())
        return np.array(sums)

    def _difference(self, weights: Floats) -> Floats:
        if self.normalized:
            totals = weights.sum(axis=1, keepdims=True)
            if not (totals > 0).all():
                raise SolverError("The jumps of a draw are too small for floating point.")
            weights = weights / totals
        return weights[0] - weights[1]


def check_work(draws: int, places: int) -> None:
    """Refuse so many draws on so many places, if that is past the limit."""
    atoms = draws * (places + FEWEST_ARRIVALS)
    limits.refuse_above(limits.DRAWN_ATOMS, atoms, "atoms", "Use fewer draws.")


def _hidden_by_sums(cells: Floats) -> float:
    """A line that changes sign inside a cell cancels at most a quarter of its step to the next."""
    cells = cells[cells != 0]
    return float(np.abs(np.diff(cells)) @ np.diff(cells > 0)) / 4


def _plan(sites: Sites, mean: Floats, other_mean: Floats) -> tuple[Routes, Routes]:
    """The mass that two probability measures share, which stays, and the rest, which moves."""
    common = np.minimum(mean, other_mean)
    staying = np.flatnonzero(common)
    return Routes(staying, staying, common[staying]), sites.routes(mean - other_mean)


def _along(routes: Routes, jumps: RankedJumps, other_jumps: RankedJumps) -> RankedPair:
    """The jumps that fall on these routes."""
    mass = float(routes.masses.sum())
    return RankedPair((Thinned(jumps, mass), Thinned(other_jumps, mass)), len(routes.masses))
