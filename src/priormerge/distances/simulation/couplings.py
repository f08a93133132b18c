"""What the couplings of every space share: the two posteriors, their latents, and the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.distances.simulation.blocks import block_counts, draw_leads
from priormerge.distances.simulation.ranked import Ranked, RankedJumps, RankedPosterior, gamma_laws
from priormerge.errors import SolverError
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.priors.prior import Prior

_STRATA = 64
_GRID = np.linspace(-6, 6, 25)
#: The share of the latents that is spent on rare values, and where the tails are cut for that.
_SHARE_RARE = 0.15
_TAILS = special.ndtr(np.array([-6.0, -5, -4, -3, -2, 2, 3, 4, 5, 6]))
#: Strata are paired otherwise than in order only if that leaves less than this share of the cost.
_WORTHWHILE = 0.98
#: The nanoseconds that one law of a general CRM takes.
_QUADRATURE_WORK = 1e5
#: The relative error of a tabulated jump, and a size near that at which V is cut off.
_SIZE_ERROR, _FAINT = 1e-5, 1e-130
#: A gamma law of a smaller shape has its mean in draws that are seldom met.
_SKEWED = 0.05
#: The chance of a latent past the next score inward on the grid, and fractions of a rare time.
_BEYOND, _SOONER = special.ndtr(0.5 - np.abs(_GRID)), np.geomspace(1e-30, 1, 100)
_TYPICAL_ARRIVALS = 3.0


@dataclass(frozen=True, eq=False)
class Paired:
    """D draws of the two measures, whose difference is ξ.

    Attributes:
        batches: The sizes of the independent batches that the draws come in.
        weights: Importance weights, whose mean is 1.
        costs: On average at least BL(ξ), up to `errors`.
        control: ∫ f dξ less its known mean, for the f that is optimal for that mean.
        errors: What the approximations may have moved BL or a witness by.
        drifts: How far the cells overstate BL between the predictives from below, and understate
            it from above. Each counts as an error of its end if its mean over batches is positive.
        stake: What a rare choice of the point that stands for a cell could add to a batch's cost.
    """

    batches: Ints
    weights: Floats
    costs: Floats
    control: Floats
    errors: Floats
    drifts: tuple[float, float]
    stake: float


Drawn = TypeVar("Drawn", bound=Paired)


@dataclass(frozen=True, eq=False)
class Coupling:
    """How the second side's noise follows from the first side's. By default it is the same.

    Attributes:
        turn: A rotation of the normal scores of the latent, of the seen mass and of the leads.
        strata: Which stratum of the second latent goes with each stratum of the first.
        moves_seen: Jumps at observed values travel as well, as in the adapted distance.
    """

    turn: Floats | None = None
    strata: Ints | None = None
    moves_seen: bool = False


@dataclass(frozen=True, eq=False)
class Noise:
    """`scores` (2, D, 2 + G): each side's latent, its seen mass, and its leads.

    The second column is used only if the scores `are_turned`. The importance weights are those of
    the latent alone, and those of the latent and the leads.
    """

    scores: Floats
    are_turned: bool
    latent_weights: Floats
    weights: Floats


class Couplings(ABC, Generic[Drawn]):
    """The ways to couple two posteriors in one kind of space."""

    #: The usual draws in a batch, whose latents are stratified. Batches are independent.
    batch: int
    #: About how many nanoseconds a draw takes, and how many all may take by default.
    work: float
    budget = 6e8
    #: About how many masses a draw holds.
    atoms: int

    def __init__(self, a: Prior, b: Prior, data: Data, normalized: bool) -> None:
        self.data, self.normalized = data, normalized
        #: Whether only the ratios of the unseen jumps matter.
        self.is_alone = normalized and data.n == 0
        self.sides = [RankedPosterior(prior, data, self.is_alone) for prior in (a, b)]
        general = sum(side.sigma is None for side in self.sides)
        self.work = general * _QUADRATURE_WORK * (3 + len(data.sizes))

    @abstractmethod
    def draw(self, coupling: Coupling, batches: Ints, rng: np.random.Generator) -> Iterator[Drawn]:
        """Batches of these sizes, in order, though several may be joined."""

    @abstractmethod
    def witnesses(self, pilot: Sequence[Drawn]) -> list[Callable[[Drawn], Floats]]:
        """Φ(first) − Φ(second), for some Φ that are 1-Lipschitz for BL and suit the pilot."""

    @abstractmethod
    def alternatives(self, rng: np.random.Generator) -> list[Coupling]:
        """The couplings that may do better than the default."""

    @cached_property
    def most_typical(self) -> float:
        """About the most unseen jumps that carry the variance of a draw."""
        return float(max(jumps.typical_times[_GRID <= 3].max() for jumps in self._on_grid))

    def noise(self, coupling: Coupling, batches: Ints, rng: np.random.Generator) -> Noise:
        """The coupled scores of batches of these sizes."""
        places = np.concatenate([(np.arange(size) + rng.random(size)) / size for size in batches])
        edges, chances = self._proposal
        levels = np.interp(places, np.append(0, np.cumsum(chances)), edges)
        latents = _score(levels)
        early = np.exp([np.interp(latents, _GRID, np.log(x.early_times)) for x in self._on_grid])
        groups = 2 if coupling.turn is None else len(coupling.turn) - 2
        leads, weights = draw_leads(early, groups, self.is_alone, rng)
        piece = np.searchsorted(np.cumsum(chances)[:-1], places)
        latent_weights = (np.diff(edges) / chances)[piece]
        first = np.column_stack([latents, rng.standard_normal(len(places)), leads])
        second = first.copy() if coupling.turn is None else first @ coupling.turn
        if coupling.strata is not None:
            stratum = np.minimum(levels * _STRATA, _STRATA - 1).astype(np.intp)
            second[:, 0] = _score(levels + (coupling.strata[stratum] - stratum) / _STRATA)
        is_turned = coupling.turn is not None
        return Noise(np.array([first, second]), is_turned, latent_weights, latent_weights * weights)

    def unmet(self, chance: float) -> float:
        """How far an event of this chance could move a mean of costs or gains.

        No draw need have met it, so it is sized from the posteriors and not from the sample: as
        their largest jump, wherever it lands, or their most extreme latent.
        """
        times = chance * _SOONER
        logs = [jumps.log_sizes(np.tile(times, (len(_GRID), 1))) for jumps in self._on_grid]
        sizes = np.exp(np.max(logs, axis=0)[np.abs(_GRID) <= 1])
        first, second = self.sides
        jump = (times * sizes).max()
        if self.is_alone and self.most_typical < 1:
            # One jump holds much of the mass, however small it is. Under one σ the two sides
            # differ only if it arrives before about the typical time.
            is_alike = first.sigma is not None and first.sigma == second.sigma
            jump = min(chance, _TYPICAL_ARRIVALS * self.most_typical) if is_alike else chance
        latent = (np.minimum(_BEYOND, chance) * self._swings).max()
        return float(min(2 * jump + latent, 2 * chance if self.normalized else np.inf))

    def given(self, noise: Noise) -> list[Ranked]:
        """Both posteriors at their latents."""
        latents = noise.scores[..., 0].clip(-WIDEST_SCORE, WIDEST_SCORE)
        return [side.at(own) for side, own in zip(self.sides, latents, strict=True)]

    def retotalled(self, seen: Floats, given: Sequence[Ranked], noise: Noise) -> Floats:
        """The seen masses (2, D, J), with their totals taken from turned scores.

        Gamma jumps of one rate have shares that are independent of their sum.
        """
        if not (noise.are_turned and self.data.n):
            return seen
        multiplicities = self.data.multiplicities
        for own, side, at, scores in zip(seen, self.sides, given, noise.scores, strict=True):
            if side.shapes is not None:
                shape = np.array([side.shapes @ multiplicities])
                law = gamma_laws(shape, shape / (at.seen.means @ multiplicities))
                own /= own.sum(axis=1, keepdims=True)
                own *= law.sizes(np.zeros(1, np.intp), scores[:, 1:2])
        return seen

    def divisors(self, totals: Floats) -> Floats:
        """What each side of each draw is divided by, given its total mass."""
        if not self.normalized:
            return np.ones(totals.shape)
        if not (totals > 0).all():
            raise SolverError("The jumps of a draw are too small for floating point.")
        return totals

    def size_errors(self, given: Sequence[Ranked], totals: Floats) -> Floats:
        """(D,): what tables and floating point may do to draws with these totals (2, D)."""
        first, second = self.sides
        # One table errs alike on both sides.
        tabulated = 0.0 if first.sigma == second.sigma else max(first.new, second.new)
        if first.sigma is None or second.sigma is None:
            tabulated = 1.0
        # V is cut off from below. That shows if it sets the scale, or if all else is as small.
        telling = np.ones(totals.shape)
        if self.normalized and self.data.n:
            telling = totals
        elif not (self.normalized or self.data.n):
            telling = np.array([own.unseen.typical_times for own in given])
        is_lost = telling.min(axis=0) < _FAINT
        if self.data.n and not self.normalized:
            is_lost |= any(self.data.n - self.data.k * (x.sigma or 0) < _SKEWED for x in self.sides)
        return _SIZE_ERROR * tabulated + 2.0 * is_lost

    def means(self, given: Sequence[Ranked]) -> tuple[Floats, Floats]:
        """Each side's known mean: its unseen mass (2, D), and a value's of each class (2, D, C).

        Scaled measures have it given the latent, and normalised ones only over all latents.
        """
        if not self.normalized:
            return np.array([own.new for own in given]), np.array([own.seen.means for own in given])
        new, seen = zip(*((side.new, side.seen) for side in self.sides), strict=True)
        return np.array(new)[:, None], np.array(seen)[:, None]

    @cached_property
    def _given_grid(self) -> list[Ranked]:
        return [side.at(_GRID) for side in self.sides]

    @property
    def _on_grid(self) -> list[RankedJumps]:
        return [given.unseen for given in self._given_grid]

    @cached_property
    def _swings(self) -> Floats:
        """How far each score on the grid moves the two sides' difference from the median's."""
        gaps = np.subtract(*map(self._profiles, self._given_grid))
        swings = np.abs(gaps - gaps[len(_GRID) // 2]).sum(axis=1)
        if self.is_alone:  # shares also change where the scaled masses are too faint to show it
            logs = np.subtract(*np.log([jumps.typical_times for jumps in self._on_grid]))
            swings = np.maximum(swings, np.abs(logs - logs[len(_GRID) // 2]))
        return swings.clip(max=2.0)

    @cached_property
    def _proposal(self) -> tuple[Floats, Floats]:
        """Pieces of the latents' levels, and the chance of drawing from each.

        Tails and the atoms of a discrete law get a share each, so that none is missed.
        """
        cuts = [x.steps if x.steps.size else _TAILS for x in self.sides if x.is_random]
        edges = np.unique(np.concatenate([[0, 1], *cuts]).clip(0, 1))
        return edges, (1 - _SHARE_RARE) * np.diff(edges) + _SHARE_RARE / (len(edges) - 1)

    def better_strata(self) -> Ints | None:
        """A pairing of strata that beats their order, judged on typical jumps, if there is one.

        Order is best for a convex cost. BL levels off at 2, so wide laws keep their common mass.
        """
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        scores = special.ndtri((np.arange(_STRATA) + 0.5) / _STRATA)
        costs = cdist(*(self._profiles(side.at(scores)) for side in self.sides), "cityblock")
        # The small convex term settles the many ties in favour of order.
        strata = linear_sum_assignment(costs + 1e-3 * costs**2 / (costs.max() or 1))[1]
        is_better = costs[np.arange(_STRATA), strata].sum() < _WORTHWHILE * np.trace(costs)
        return strata if is_better else None

    def _profiles(self, given: Ranked) -> Floats:
        """For each latent, the mean masses of blocks of unseen jumps and of the count classes."""
        times = np.cumsum(block_counts(2, 0.4, self.most_typical))
        after = given.unseen.mass_after(np.tile(times, (len(given.new), 1)))
        unseen = -np.diff(after, prepend=given.new[:, None], append=0.0)
        return np.hstack([unseen, given.seen.means * self.data.multiplicities])


def _score(levels: Floats) -> Floats:
    return special.ndtri(levels.clip(0, 1)).clip(-WIDEST_SCORE, WIDEST_SCORE)
