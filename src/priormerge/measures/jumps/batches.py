"""Batches of measures on the half-line, known through their tails, for distances between them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincc

from priormerge.arrays import Floats, Ints
from priormerge.measures import gamma_tails
from priormerge.measures.jumps import chebyshev
from priormerge.measures.jumps.panels import Panels
from priormerge.measures.jumps.tilted import TiltedLaws


class Batch(ABC):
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
        log_tail = self._measures.log_above(rows, self.laws.jumps.position(log_sizes))
        return np.exp(log_sizes + log_tail + self._log_factors[rows])

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        positions = self.laws.jumps.position(log_sizes + self.log_divisors[rows])
        moment = np.exp(self._size_biased.log_above(rows, positions) + self._log_factors[rows])
        return moment - self.rectangle(rows, log_sizes)

    def knots(self) -> tuple[Ints, Floats]:
        panels = self.laws.panels
        matters = self._size_biased.shares @ chebyshev.WEIGHTS > 1e-12
        columns = np.array([0, 4, 6, 8, 10, 12] if self.laws.divisible else [0, 6, 10])
        rows = panels.rows[matters]
        log_sizes = self.laws.log_sizes[matters][:, columns] - self.log_divisors[rows, None]
        return np.repeat(rows, len(columns)), log_sizes.ravel()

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
        share = gammaincc(self.shapes[rows] + 1, self.rates[rows] * _sizes(log_sizes))
        return self.means[rows] * share - self.rectangle(rows, log_sizes)

    def knots(self) -> tuple[Ints, Floats]:
        scores = np.linspace(-6, 4, 11)
        spread = 1 / np.sqrt(self.shapes + 1)[:, None]
        log_sizes = np.log((self.shapes + 1) / self.rates)[:, None] + spread * scores
        return np.repeat(np.arange(len(self.shapes)), len(scores)), log_sizes.ravel()


@dataclass(eq=False)
class GammaJumpBatch(Batch):
    """Generalized gamma jumps with the given rates and means."""

    sigma: float
    rates: Floats
    means: Floats

    def rectangle(self, rows: Ints, log_sizes: Floats) -> Floats:
        x = self.rates[rows] * _sizes(log_sizes)
        # Where x underflows, the tail is a pure power.
        least = np.maximum(x, 1e-250)
        log_x = np.log(self.rates[rows]) + log_sizes
        fall = np.exp((1 - self.sigma) * np.minimum(log_x - np.log(1e-250), 0))
        return self.means[rows] * least * gamma_tails.tail(self.sigma, least) * fall

    def excess(self, rows: Ints, log_sizes: Floats) -> Floats:
        x = np.maximum(self.rates[rows] * _sizes(log_sizes), 1e-250)
        log_x = np.log(self.rates[rows]) + log_sizes
        fall = np.exp((1 - self.sigma) * np.minimum(log_x - np.log(1e-250), 0))
        return self.means[rows] * (1 - (1 - gamma_tails.integrated_tail(self.sigma, x)) * fall)

    def knots(self) -> tuple[Ints, Floats]:
        standard = 3.5 - np.expm1(np.linspace(0, np.log(35 / (1 - self.sigma)), 40))
        log_sizes = standard - np.log(self.rates)[:, None]
        return np.repeat(np.arange(len(self.rates)), len(standard)), log_sizes.ravel()


def _sizes(log_sizes: Floats) -> Floats:
    return np.exp(np.minimum(log_sizes, 500))
