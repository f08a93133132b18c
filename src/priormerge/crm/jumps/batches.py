"""Batches of measures on the half-line, known through their tails, for distances between them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betainc, expit, gammainc, gammaincc, gammainccinv, log1p, ndtr

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma import tails as gamma_tails
from priormerge.crm.jumps.tilted import TiltedLaws
from priormerge.numerics import chebyshev
from priormerge.numerics.panels import Panels


class Tails(ABC):
    """Measures with finite means, one a row. Sizes are given by their logarithms."""

    means: Floats

    @abstractmethod
    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        """s times the tail at s, which unlike the tail is bounded by the mean."""

    @abstractmethod
    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        """The integral of the tail above s."""

    @abstractmethod
    def knots(self) -> tuple[Ints, Floats]:
        """Rows and log sizes, dense enough to trace each tail."""


class Batch(Tails):
    """Laws of random masses: one jump each, or the sum of all the jumps of a Lévy measure."""

    @abstractmethod
    def inverse_tails(self, levels: Floats) -> Floats:
        """(rows, L): the sizes at which the tails have these levels."""


@dataclass(eq=False)
class Averaged(Tails):
    """Each row is the weighted mean of a run of the batch's rows, one for each weight."""

    batch: Batch
    weights: Floats

    def __post_init__(self) -> None:
        self.means = self.batch.means.reshape(-1, len(self.weights)) @ self.weights

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        return self.batch.rectangle(*self._runs(rows, log_sizes)) @ self.weights

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        return self.batch.excess(*self._runs(rows, log_sizes)) @ self.weights

    def knots(self) -> tuple[Ints, Floats]:
        rows, log_sizes = self.batch.knots()
        rows, places = np.divmod(rows, len(self.weights))
        is_heaviest = places == self.weights.argmax()
        return rows[is_heaviest], log_sizes[is_heaviest]

    def _runs(self, rows: Ints, log_sizes: Floats) -> tuple[Ints, Floats]:
        length = len(self.weights)
        return length * rows[:, None] + np.arange(length), np.repeat(log_sizes[:, None], length, 1)


@dataclass(eq=False)
class QuadratureBatch(Batch):
    """The tilted laws, with sizes divided by e^`log_divisors`.

    If the laws are `divisible` (and of order 1), it is the Lévy measures e^(-us) ρ(ds) instead.
    """

    laws: TiltedLaws
    log_divisors: Floats

    def __post_init__(self) -> None:
        laws = self.laws
        self._log_means = (laws.log_tau if laws.divisible else laws.log_means) - self.log_divisors
        self.means = np.exp(self._log_means)

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        log_sizes = log_sizes + self.log_divisors[rows]
        log_tail = self._measures.log_above(rows, self.laws.by_row.position(rows, log_sizes))
        return np.exp(log_sizes + log_tail + self._log_factors[rows])

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        positions = self.laws.by_row.position(rows, log_sizes + self.log_divisors[rows])
        moment = np.exp(self._size_biased.log_above(rows, positions) + self._log_factors[rows])
        return moment - self.rectangle(rows, log_sizes)

    def knots(self) -> tuple[Ints, Floats]:
        panels = self.laws.panels
        matters = self._size_biased.shares @ chebyshev.WEIGHTS > 1e-12
        columns = np.array([0, 4, 6, 8, 10, 12] if self.laws.divisible else [0, 6, 10])
        rows = panels.rows[matters]
        log_sizes = self.laws.log_sizes[matters][:, columns] - self.log_divisors[rows, None]
        return np.repeat(rows, len(columns)), log_sizes.ravel()

    def cumulants(self, frequencies: Floats) -> tuple[np.ndarray, Floats]:
        """log E exp(it(mass - mean)) at `frequencies` (rows, K), and its exponential's error."""
        laws, panels = self.laws, self.laws.panels
        ends = _sizes(laws.log_sizes[:, [0, -1]] - self.log_divisors[panels.rows, None])
        radians = frequencies.max(axis=1)[panels.rows] * (ends[:, 1] - ends[:, 0])
        matters = panels.shares @ chebyshev.WEIGHTS > 1e-7
        panels = panels.subdivided(1 + np.minimum(matters * radians / 6, 40).astype(np.int64))
        sizes = _sizes(self._log_sizes(panels.rows[:, None], panels.nodes))
        means = self.means[panels.rows, None]
        if laws.divisible:  # the panels hold the size-biased law
            offsets, factors = sizes, means / np.maximum(sizes, 1e-200)
        else:
            offsets, factors = sizes - means, np.ones(1)
        values, errors = [], []
        for frequency in frequencies.T:
            angles = frequency[panels.rows, None] * offsets
            terms = factors * (-2 * np.sin(angles / 2) ** 2 + 1j * (np.sin(angles) - angles))
            values.append(panels.average(terms))
            errors.append(panels.average_error(terms))
        found = np.column_stack(values)
        return found if laws.divisible else log1p(found), np.column_stack(errors)

    def inverse_tails(self, levels: Floats) -> Floats:
        log_integrals = np.log(levels) - (self._log_factors + self.log_divisors)[:, None]
        rows = np.arange(len(self.means))[:, None]
        return _sizes(self._log_sizes(rows, self._measures.invert(rows, log_integrals)))

    def variances(self) -> Floats:
        laws = self.laws
        deviations = np.expm1(laws.log_sizes - laws.log_means[laws.panels.rows, None])
        return self.means**2 * laws.panels.average(deviations**2)

    def log_draws(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """The logarithm of one independent draw from each of the laws `rows`."""
        return self._log_sizes(rows, self.laws.panels.draw(rows, rng))

    def _log_sizes(self, rows: Ints, positions: Floats) -> Floats:
        return self.laws.by_row.log_size(rows, positions) - self.log_divisors[rows]

    @cached_property
    def _measures(self) -> Panels:
        laws = self.laws
        return laws.panels.times(-laws.log_sizes) if laws.divisible else laws.panels

    @cached_property
    def _size_biased(self) -> Panels:
        laws = self.laws
        return laws.panels if laws.divisible else laws.panels.times(laws.log_sizes)

    @cached_property
    def _log_factors(self) -> Floats:
        return self._log_means - self._size_biased.log_totals


@dataclass(eq=False)
class GammaLawBatch(Batch):
    """Gamma laws."""

    shapes: Floats
    rates: Floats

    def __post_init__(self) -> None:
        self.means = self.shapes / self.rates

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        sizes = _sizes(log_sizes)
        return sizes * gammaincc(self.shapes[rows], self.rates[rows] * sizes)

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        shape, rate = self.shapes[rows], self.rates[rows]
        # (s − t)₊ = s − t + (t − s)₊, and SciPy is much faster at the lower tail than the upper.
        # Far out the terms cancel, so t stops where the excess is below their rounding.
        x = np.minimum(rate * _sizes(log_sizes), shape + 12 * np.sqrt(shape) + 45)
        below, next_below = gammainc(shape, x), gammainc(shape + 1, x)
        # SciPy cuts its series short far below a large mean, where a cube root is nearly normal.
        if (is_far := (shape > 1e6) & (x < shape - 4.4 * np.sqrt(shape))).any():
            for tail, a in ((below, shape[is_far]), (next_below, shape[is_far] + 1)):
                tail[is_far] = ndtr(3 * np.sqrt(a) * (np.cbrt(x[is_far] / a) - 1 + 1 / (9 * a)))
        return (shape - x + x * below - shape * next_below) / rate

    def knots(self) -> tuple[Ints, Floats]:
        scores = np.linspace(-6, 4, 11)
        spread = 1 / np.sqrt(self.shapes + 1)[:, None]
        log_sizes = np.log((self.shapes + 1) / self.rates)[:, None] + spread * scores
        return np.repeat(np.arange(len(self.shapes)), len(scores)), log_sizes.ravel()

    def inverse_tails(self, levels: Floats) -> Floats:
        shapes, index = np.unique(self.shapes, return_inverse=True)
        return gammainccinv(shapes[:, None], levels)[index] / self.rates[:, None]


@dataclass(eq=False)
class BetaTails(Tails):
    """The laws Beta(a, b)."""

    a: Floats
    b: Floats

    def __post_init__(self) -> None:
        self.means = self.a / (self.a + self.b)

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        sizes = np.exp(log_sizes)
        return sizes * (1 - betainc(self.a[rows], self.b[rows], sizes))

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        beyond = 1 - betainc(self.a[rows] + 1, self.b[rows], np.exp(log_sizes))
        return self.means[rows] * beyond - self.rectangle(rows, log_sizes)

    def knots(self) -> tuple[Ints, Floats]:
        # Two of these tails cross once at most, so a few knots on either side will do.
        a, b, scores = self.a[:, None] + 1, self.b[:, None] + 1, np.array([-24, -6, -2, 2, 6, 24])
        logits = np.log(a / b) + np.sqrt(1 / a + 1 / b) * scores
        return np.repeat(np.arange(len(a)), len(scores)), np.log(expit(logits)).ravel()


@dataclass(eq=False)
class GammaJumpBatch(Batch):
    """Generalized gamma jumps with the given rates and means.

    For `excess`, each row may have a discount of its own.
    """

    sigma: Any
    rates: Floats
    means: Floats

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        x, fall = self._standard(rows, log_sizes)
        return self.means[rows] * x * gamma_tails.tail(self.sigma, x) * fall

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        x, fall = self._standard(rows, log_sizes)
        above = gamma_tails.integrated_tail(gamma_tails.pick(self.sigma, rows), x)
        return self.means[rows] * (1 - (1 - above) * fall)

    def knots(self) -> tuple[Ints, Floats]:
        standard = 3.5 - np.expm1(np.linspace(0, np.log(35 / min(1 - self.sigma, 1)), 40))
        if self.sigma < 0:
            bulk = np.linspace(-7, 7, 29) * gamma_tails.log_spread(self.sigma)
            standard = np.append(standard, np.log(1 - self.sigma) + bulk)
        log_sizes = standard - np.log(self.rates)[:, None]
        return np.repeat(np.arange(len(self.rates)), len(standard)), log_sizes.ravel()

    def inverse_tails(self, levels: Floats) -> Floats:
        masses, index = np.unique(self.means * self.rates, return_inverse=True)
        standard = gamma_tails.inverse_tail(self.sigma, levels / masses[:, None])
        return standard[index] / self.rates[:, None]

    def _standard(self, rows: Ints, log_sizes: Floats) -> tuple[Floats, Floats]:
        """The sizes at rate 1, kept from underflow, and the power law that leads on from there."""
        log_x = np.log(self.rates[rows]) + log_sizes
        fall = np.exp((1 - gamma_tails.pick(self.sigma, rows)) * np.minimum(log_x + 600, 0))
        return _sizes(np.maximum(log_x, -600)), fall


def _sizes(log_sizes: Floats) -> Floats:
    return np.exp(np.minimum(log_sizes, 500))
