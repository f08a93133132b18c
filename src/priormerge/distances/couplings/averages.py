"""The mean of one quantity over independent batches of coupled draws, with a confidence limit."""

import math
from collections.abc import Callable
from typing import Generic

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.distances.couplings.scheme import Drawn
from priormerge.numerics.estimate import Simulated

#: A quantity that is 1-Lipschitz and at most 2 has no use for steeper slopes on the controls.
_STEEPEST = np.array([1.2, 2.0])
#: How far an event that no draw has met may move a term, in standard deviations of the quantity.
_UNMET_SPREADS = 0.5


class Average(Generic[Drawn]):
    """The noise of two controls of mean 0 is taken off: a known integral, and the weights.

    Each batch uses the slopes fitted to all the others, so that no bias is added.
    """

    def __init__(self, quantity: Callable[[Drawn], Floats]) -> None:
        self._quantity = quantity
        self._rows: list[Floats] = []
        self._batches: list[Ints] = []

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


def _mean_of(means: Floats) -> Simulated:
    return Simulated(float(means.mean()), float(means.std(ddof=1)) / math.sqrt(len(means)))
