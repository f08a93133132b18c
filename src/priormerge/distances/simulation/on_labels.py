"""Couplings on labels, where BL is total variation and only the histogram is needed.

The unseen jumps, and the jumps of each count class, are sorted and paired by rank. Sorting and
summing blocks of ranks shorten total variation, so a draw is one vector of block masses.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.distances.simulation.blocks import Blocks, block_counts, groups_up_to, masses_of
from priormerge.distances.simulation.couplings import Coupling, Couplings, Noise, Paired
from priormerge.distances.simulation.ranked import Ranked
from priormerge.priors.prior import Prior

_SINGLES, _WIDTH = 10, 0.1
_LIKELY = np.linspace(-3, 3, 61)
_LEVELS = special.ndtr(np.linspace(-5, 5, 31))
_THRESHOLD_LEVELS = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
_NUMBERS_AT_ONCE = 2**16
#: The slopes of the masses in the scores are taken over this step, for about so many nanoseconds.
_STEP, _SLOPES_WORK = 0.7, 2e7


@dataclass(frozen=True, eq=False)
class PairedLabels(Paired):
    """`masses` (2, D, B) are each side's blocks, the unseen ones first."""

    masses: Floats


class OnLabels(Couplings[PairedLabels]):
    """The matched coupling."""

    batch = 16

    def __init__(self, a: Prior, b: Prior, data: Data, normalized: bool) -> None:
        super().__init__(a, b, data, normalized)
        lasts = np.concatenate([side.at(_LIKELY).unseen.last_times for side in self.sides])
        self.unseen_counts = block_counts(_SINGLES, _WIDTH, self.most_typical, lasts)
        self._by_class = [
            np.diff(np.union1d([0, labels], np.round(labels * _LEVELS)))
            for labels in data.multiplicities
        ]
        self._counts = np.concatenate([[], *self._by_class])
        lengths = np.array([len(counts) for counts in self._by_class], np.int64)
        self._classes = np.repeat(np.arange(len(lengths)), lengths)
        self.atoms = len(self.unseen_counts) + 1 + len(self._counts)
        self.work += 200.0 * self.atoms

    def draw(
        self, coupling: Coupling, batches: Ints, rng: np.random.Generator
    ) -> Iterator[PairedLabels]:
        step = 1 + _NUMBERS_AT_ONCE // (self.atoms * int(batches[0]))
        for start in range(0, len(batches), step):
            yield self._joined(coupling, batches[start : start + step], rng)

    def alternatives(self, rng: np.random.Generator) -> list[Coupling]:
        are_random = [side.is_random for side in self.sides]
        found = [Coupling(turn=self._best_turn(rng))] if any(are_random) else []
        if all(are_random) and (strata := self.better_strata()) is not None:
            found.append(Coupling(strata=strata))
        return found

    def witnesses(self, pilot: Sequence[PairedLabels]) -> list[Callable[[PairedLabels], Floats]]:
        """The sum over blocks of ±|mass − threshold|, and the same for one signed sum of blocks.

        The signs in that sum are those of the direction in which the two sides differ most.
        """
        masses = np.concatenate([drawn.masses for drawn in pilot], axis=1)
        weights = np.concatenate([drawn.weights for drawn in pilot])
        difference = masses[0] - masses[1]
        signs = np.sign(difference[np.argmax(weights * np.abs(difference).sum(axis=1))])
        for _ in range(5):
            signs = np.sign(weights * np.sign(difference @ signs) @ difference)
        by_block, summed = (_best_fold(own, weights) for own in (masses, masses @ signs[:, None]))
        return [
            lambda drawn: by_block(drawn.masses),
            lambda drawn: summed(drawn.masses @ signs[:, None]),
        ]

    def _best_turn(self, rng: np.random.Generator) -> Floats:
        """The rotation that would be optimal if the masses were linear in the scores.

        A larger latent looks much like earlier arrivals, so each can make up for the other.
        """
        size = 2 + groups_up_to(self.most_typical)
        repeats = int(np.clip(_SLOPES_WORK / (size * self.work), 4, 32))
        steps = _STEP * np.tile(np.eye(size), (repeats, 1))
        centres, seed = rng.standard_normal(steps.shape), rng.integers(2**63)

        def masses_at(scores: Floats) -> Floats:
            noise = Noise(np.array([scores, scores]), True, *np.ones((2, len(scores))))
            masses = self._masses(self.given(noise), noise, np.random.default_rng(seed))
            return masses / self.divisors(masses.sum(axis=2))[..., None]

        above, below = masses_at(centres + steps), masses_at(centres - steps)
        slopes = (above - below).reshape(2, repeats, size, -1).mean(axis=1)
        # With these weights, a sum of squares is about the sum of absolute values.
        gaps = np.abs(above[0] - above[1]).mean(axis=0)
        cross = slopes[0] / (gaps + 1e-12 * gaps.sum() + 1e-300) @ slopes[1].T
        left, _, right = np.linalg.svd(cross + (1e-7 * np.abs(cross).max() or 1) * np.eye(size))
        return left @ right

    def _masses(self, given: Sequence[Ranked], noise: Noise, rng: np.random.Generator) -> Floats:
        sides = [own.unseen for own in given]
        blocks = Blocks.draw(sides, self.unseen_counts, noise.scores[..., 2:], rng)
        scores = self._seen_scores(noise.scores.shape[1], rng)
        seen = np.array([own.seen.sizes(self._classes, scores).mean(axis=0) for own in given])
        seen = self.retotalled(seen * self._counts, given, noise)
        return np.concatenate([*masses_of([blocks], self.is_alone), seen], axis=2)

    def _joined(self, coupling: Coupling, batches: Ints, rng: np.random.Generator) -> PairedLabels:
        noise = self.noise(coupling, batches, rng)
        given = self.given(noise)
        masses = self._masses(given, noise, rng)
        totals = masses.sum(axis=2)
        masses /= self.divisors(totals)[..., None]
        difference = masses[0] - masses[1]

        first, second = self.sides
        new_sign = np.sign(first.new - second.new) or 1.0
        seen_signs = np.sign(first.seen - second.seen)
        signs = np.append(np.full(len(self.unseen_counts) + 1, new_sign), seen_signs[self._classes])
        new, seen = (np.subtract(*means) for means in self.means(given))
        mean = new_sign * new + seen @ (seen_signs * self.data.multiplicities)
        return PairedLabels(
            batches=batches,
            weights=noise.weights,
            costs=np.abs(difference).sum(axis=1),
            control=difference @ signs - mean,
            errors=self._hidden_by_sums(difference) + self.size_errors(given, totals),
            drifts=(0.0, 0.0),
            stake=0.0,
            masses=masses,
        )

    def _seen_scores(self, draws: int, rng: np.random.Generator) -> Floats:
        """(2, D, B): two normal scores whose levels have the mean and spread of a block's."""
        gaps = rng.standard_gamma(self._counts, (draws, len(self._counts)))
        ends, start = np.empty(gaps.shape), 0
        for counts in self._by_class:
            own = slice(start, start := start + len(counts))
            np.cumsum(gaps[:, own], axis=1, out=ends[:, own])
            total = ends[:, own][:, -1:] + rng.standard_exponential((draws, 1))
            ends[:, own] /= total
            gaps[:, own] /= total
        inside = 1 - 1 / self._counts  # all but the last of a block are uniform in its gap
        spread = np.sqrt(inside / 3 - inside**2 / 4)
        offsets = np.array([inside / 2 - spread, inside / 2 + spread]).clip(0, 1)
        return -special.ndtri((ends - gaps * offsets[:, None]).clip(0, 1))

    def _hidden_by_sums(self, difference: Floats) -> Floats:
        """A line that changes sign inside a block cancels at most a quarter of its step."""
        counts = np.concatenate([self.unseen_counts, [np.inf], self._counts])
        kinds = np.append(np.full(len(self.unseen_counts) + 1, -1), self._classes)
        may_hide = (np.diff(kinds) == 0) & (np.maximum(counts[1:], counts[:-1]) > 1)
        return (np.abs(np.diff(difference)) * np.diff(difference > 0)) @ may_hide / 4


def _best_fold(masses: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """The sum over columns of ±|mass − threshold| that parts the sides of `masses` the most."""

    def folded(masses: Floats, thresholds: Floats) -> Floats:
        return np.abs(masses[0] - thresholds) - np.abs(masses[1] - thresholds)

    ordered = np.sort(masses.mean(axis=0), axis=0)
    trials = ordered[(_THRESHOLD_LEVELS * len(weights)).astype(int)]
    trials = np.vstack([2 * masses.min(axis=(0, 1)).clip(max=0), trials])
    gains = np.array([weights @ folded(masses, trial) for trial in trials])
    best = np.abs(gains).argmax(axis=0), np.arange(masses.shape[2])
    return lambda masses: folded(masses, trials[best]) @ np.sign(gains[best])
