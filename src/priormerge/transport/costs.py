"""Matrices of capped distances between two sets of points."""

import math
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.errors import InputError

CAP = 2.0
FEWER_POINTS = "Use fewer distinct points, by rounding or subsampling."


@runtime_checkable
class PairwiseMetric(Protocol):
    """A metric that gives all the distances between two sets of points at once."""

    def pairwise(self, x: Any, y: Any, /) -> ArrayLike: ...


Metric = Callable[[Any, Any], float] | PairwiseMetric


def check_dense_size(rows: int, columns: int) -> None:
    """Refuse a matrix of costs that is past the limit."""
    limits.refuse_above(
        limits.DENSE_COSTS,
        rows * columns,
        f"transport costs ({rows:,} by {columns:,})",
        FEWER_POINTS,
    )


def capped_costs(x: Any, y: Any, scale: float, metric: Metric | None = None) -> Floats:
    """min(d / scale, 2) for each point of `x` (rows) and of `y` (columns); Euclidean by default."""
    check_dense_size(len(x), len(y))
    if len(x) == 0 or len(y) == 0:
        return np.zeros((len(x), len(y)))
    if metric is None:
        # Squares must not underflow or overflow. A change of unit by a power of two is exact.
        scale, exponent = math.frexp(scale)
        x, y = np.ldexp(x, -exponent), np.ldexp(y, -exponent)
    distances = _distances(x, y, metric)
    if not distances.min() >= 0:
        row, column = np.argwhere(~(distances >= 0))[0]
        found = "NaN" if np.isnan(distances[row, column]) else distances[row, column]
        raise InputError(
            f"the metric gave {found} between {x[row]} and {y[column]}: "
            "a distance must be a number that is not negative"
        )
    np.minimum(distances, CAP * scale, out=distances)
    distances /= scale
    return distances


def _distances(x: Any, y: Any, metric: Metric | None) -> Floats:
    if metric is None:
        from scipy.spatial.distance import cdist

        x, y = np.reshape(x, (len(x), -1)), np.reshape(y, (len(y), -1))
        if x.shape[1] != y.shape[1]:
            raise InputError(
                f"points have dimension {x.shape[1]} and {y.shape[1]}; they must agree"
            )
        return cdist(x, y)
    if isinstance(metric, PairwiseMetric):
        return np.array(metric.pairwise(x, y), dtype=np.float64).reshape(len(x), len(y))
    if not callable(metric):
        kind = type(metric).__name__
        raise InputError(f"metric must be a function of two points or a DistanceMatrix, not {kind}")
    return np.array([[metric(a, b) for b in y] for a in x], np.float64).reshape(len(x), len(y))
