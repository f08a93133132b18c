"""Laws of V, the one number that sets a named prior's posterior, for a batch of data sets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import WIDEST_SCORE, expectation
from priormerge.numerics.numeric_law import NumericLaw

SMALLEST = 1e-300


class LatentLaw(ABC):
    """The law of V in each of S states (n, k).

    V sets the posterior of a `GammaFormPrior`. docs/posteriors.md gives that form.
    """

    @property
    @abstractmethod
    def is_random(self) -> NDArray[np.bool_]:
        """(S,): False where V is a constant."""

    @abstractmethod
    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        """(R, Q): the quantiles Φ(z) of V in those states, for |z| <= 7."""

    def steps(self, row: int) -> Floats:
        """The probabilities at which the quantile function of a discrete V jumps."""
        return np.zeros(0)

    def mean_of(self, function: Callable[[Floats], Floats], state: int = 0) -> Floats:
        """The mean, in one state, of each of the K rows that `function` gives for a vector of V."""

        def integrand(rows: Ints, scores: Floats) -> Estimate:
            values = function(self.at_scores(rows + state, scores)[0])
            return Estimate.rounded(values[:, None], 1e-10)

        is_random, steps = self.is_random[[state]], self.steps(state)
        found = expectation(integrand, is_random, 1e-8, steps=lambda _: steps, is_per_call=True)
        return found.value[:, 0]

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws of V in the first state."""
        z = np.clip(rng.standard_normal(size), -WIDEST_SCORE, WIDEST_SCORE)
        return self.at_scores(np.zeros(1, dtype=np.int64), z)[0]


@dataclass(frozen=True, eq=False)
class FixedLaw(LatentLaw):
    """V is `values[state]`."""

    values: Floats

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.values), dtype=bool)

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        return np.repeat(self.values[rows, None], np.shape(z)[-1], axis=1)


@dataclass(frozen=True, eq=False)
class InvertedLaw(LatentLaw):
    """V is an increasing function, `value(rows, t)`, of a variable t known by its density."""

    offsets: NumericLaw
    value: Callable[[Ints, Floats], Floats]

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return np.ones(len(self.offsets.log_total), dtype=bool)

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        return np.maximum(self.value(rows, self.offsets.at_scores(rows, z)), SMALLEST)

    def expect(self, function: Callable[[Ints, Floats], Floats]) -> Floats:
        """E function(rows, V) in each state."""
        return self.offsets.expect(lambda rows, t: function(rows, self.value(rows, t)))


@dataclass(frozen=True, eq=False)
class FallingLaw(InvertedLaw):
    """The same for a decreasing function.

    If t has two modes, the quantiles leap between them at the probability `leaps[state]`; if not,
    that is NaN.
    """

    leaps: Floats

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        return super().at_scores(rows, -z)

    def steps(self, row: int) -> Floats:
        leap = self.leaps[[row]]
        return leap[np.abs(special.ndtri(leap)) < WIDEST_SCORE]

    def mean_of(self, function: Callable[[Floats], Floats], state: int = 0) -> Floats:
        if not self.steps(state).size:
            return super().mean_of(function, state)
        rows, t, weights = self.offsets.rule()
        return function(self.value(rows, t)[rows == state].ravel()) @ weights[rows == state].ravel()


@dataclass(frozen=True, eq=False)
class DiscreteLaw(LatentLaw):
    """In each state, V takes the ascending `values` with the given `probabilities`."""

    values: list[Floats]
    probabilities: list[Floats]

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return np.array([len(values) > 1 for values in self.values])

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        levels = np.broadcast_to(special.ndtr(z), (len(rows), np.shape(z)[-1]))
        quantiles = np.empty(levels.shape)
        for index, row in enumerate(rows):
            quantiles[index] = self.values[row][np.searchsorted(self.steps(row), levels[index])]
        return quantiles

    def steps(self, row: int) -> Floats:
        return np.cumsum(self.probabilities[row][:-1])

    def expect(self, function: Callable[[Ints, Floats], Floats]) -> Floats:
        """E function(rows, V) in each state."""
        return np.array(
            [
                function(np.array([row]), values[None])[0] @ self.probabilities[row]
                for row, values in enumerate(self.values)
            ]
        )


@dataclass(frozen=True, eq=False)
class SharedLaw(LatentLaw):
    """State s has the law of `law`'s state `index[s]`, or is `constant` where that is -1."""

    law: LatentLaw
    index: Ints
    constant: float = np.nan

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return (self.index >= 0) & self.law.is_random[self.index]

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        index = self.index[rows]
        quantiles = self.law.at_scores(np.maximum(index, 0), z)
        quantiles[index < 0] = self.constant
        return quantiles

    def steps(self, row: int) -> Floats:
        return self.law.steps(self.index[row]) if self.index[row] >= 0 else np.zeros(0)

    def mean_of(self, function: Callable[[Floats], Floats], state: int = 0) -> Floats:
        index = self.index[state]
        return self.law.mean_of(function, index) if index >= 0 else super().mean_of(function, state)


def distinct_states(n: Floats, k: Floats) -> tuple[Floats, Floats, Ints]:
    """The distinct pairs (n, k), and each state's place among them. No data counts as (1, 1)."""
    states, index = np.unique(np.maximum(n, 1) + 1j * np.maximum(k, 1), return_inverse=True)
    return states.real.copy(), states.imag.copy(), index
