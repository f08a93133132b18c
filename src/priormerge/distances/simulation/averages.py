"""Means over independent batches of coupled draws, and the confidence limits that they give."""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Generic

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.distances.simulation.couplings import Drawn
from priormerge.numerics.estimate import Simulated

#: A quantity that is 1-Lipschitz and at most 2 has no use for steeper slopes on the controls.
_STEEPEST = np.array([1.2, 2.0])
#: How far an event that no draw has met may move a term, in standard deviations of the quantity.
_UNMET_SPREADS = 1.0
#: The error of tables and blocks as a share of the cost, and that of subtracting masses near 1.
_TABLE_ERROR, _ROUNDING = 5e-4, 1e-13


class Average(Generic[Drawn]):
    """The noise of two controls of mean 0 is taken off: a known integral, and the weights.

    Each batch uses the slopes fitted to all the others, so that no bias is added.
    """

    def __init__(self, quantity: Callable[[Drawn], Floats], drawn: Iterable[Drawn] = ()) -> None:
        self._quantity = quantity
        self._rows: list[Floats] = []
        self._batches: list[Ints] = []
        for each in drawn:
            self.add(each)

    def add(self, drawn: Drawn) -> None:
        """Take in more batches."""
        weights = drawn.weights
        columns = weights * drawn.control, weights - 1, weights * self._quantity(drawn)
        self._rows.append(np.column_stack(columns))
        self._batches.append(drawn.batches)

    def estimate(self) -> Simulated:
        """The mean, and its standard error over the batches."""
        return _mean_of(self._controlled()[1])

    def limit(self, direction: int, risk: float) -> float:
        """What the true mean exceeds (direction 1) or falls short of (−1) with the chance `risk`.

        It is Student's limit, with the Cornish–Fisher term for skewness: a sample that misses a
        long tail understates both its mean and its spread. A last term allows for events too rare
        to have been met, where the controls explain all that was.
        """
        terms, means = self._controlled()
        quantile, mean = -special.stdtrit(len(means) - 1, risk), _mean_of(means)
        deviations = direction * (terms - terms.mean())
        deviations /= np.abs(deviations).max() or 1.0
        skewness = max(np.sum(deviations**3), 0.0) / (np.sum(deviations**2) ** 1.5 or 1.0)
        quantile += skewness * (2 * quantile**2 + 1) / 6
        spread = np.concatenate([rows[:, 2] for rows in self._rows]).std()
        unmet = -math.log(risk) / len(terms) * _UNMET_SPREADS * spread
        return float(mean.value + direction * (quantile * mean.error + unmet))

    def _controlled(self) -> tuple[Floats, Floats]:
        """The term of each draw, and the mean of each batch."""
        rows, sizes = np.vstack(self._rows), np.concatenate(self._batches)
        starts = np.cumsum(sizes) - sizes
        centred = rows - rows.mean(axis=0)
        units = np.abs(centred).max(axis=0)
        units[units == 0] = 1.0
        terms = np.column_stack([np.ones(len(rows)), centred / units])
        products = np.add.reduceat(terms[:, :3, None] * terms[:, None, :], starts)
        others = products.sum(axis=0) - products
        slopes = (np.linalg.pinv(others[..., :3], 1e-9) @ others[..., 3:])[:, 1:, 0]
        slopes = (slopes * units[2] / units[:2]).clip(-_STEEPEST, _STEEPEST)
        controlled = rows[:, 2] - (rows[:, :2] * np.repeat(slopes, sizes, axis=0)).sum(axis=1)
        return controlled, np.add.reduceat(controlled, starts) / sizes


class CouplingAverages(Generic[Drawn]):
    """All that the draws of one coupling say: their cost, the witnesses' gains and the errors."""

    def __init__(self, witnesses: Sequence[Callable[[Drawn], Floats]]) -> None:
        self.draws = 0
        self.costs: Average[Drawn] = Average(attrgetter("costs"))
        self._errors: Average[Drawn] = Average(attrgetter("errors"))
        self._gains = [Average(witness) for witness in witnesses]
        self._drifts: list[tuple[float, float]] = []
        self._stakes: list[float] = []

    def add(self, drawn: Drawn) -> None:
        """Take in more batches."""
        for average in (self.costs, self._errors, *self._gains):
            average.add(drawn)
        self._drifts.append(drawn.drifts)
        self._stakes.append(drawn.stake)
        self.draws += len(drawn.weights)

    def gain(self) -> float:
        """The mean gain of the best witness; NaN if there is none."""
        return max((each.estimate().value for each in self._gains), default=math.nan)

    def truncation(self) -> tuple[float, float]:
        """The error that more draws do not remove, at the lower and at the upper end."""
        shared = abs(self._errors.estimate().value) + _ROUNDING
        shared += _TABLE_ERROR * abs(self.costs.estimate().value)
        below, above = np.mean(self._drifts, axis=0).clip(0).tolist()
        return shared + below, shared + above

    def bracket(self, risk: float, unmet: Callable[[float], float]) -> tuple[float, float]:
        """Two ends that are each wrong with the chance `risk`.

        An event is missed that often if it is expected log(1 / risk) times. `unmet` gives the most
        that an event of some chance could matter.
        """
        meetings = -math.log(risk)
        rare = unmet(min(meetings / self.draws, 1.0))
        far = meetings * float(np.mean(self._stakes)) / len(self._stakes)
        gains, (below, above) = self._gains, self.truncation()
        least = max((each.limit(-1, risk / len(gains)) for each in gains), default=0.0)
        return least - below - rare, self.costs.limit(1, risk) + above + rare + far

    def best_bracket(self) -> tuple[float, float]:
        """About the bracket that endless draws would give."""
        below, above = self.truncation()
        return float(np.fmax(self.gain(), 0)) - below, self.costs.estimate().value + above


def _mean_of(means: Floats) -> Simulated:
    return Simulated(float(means.mean()), float(means.std(ddof=1)) / math.sqrt(len(means)))
