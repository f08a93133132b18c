"""Metrics: Euclidean, a user's function or a table; and the matrices of capped costs they give."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError

CAP = 2.0
FEWER_POINTS = "Use fewer distinct points, by rounding or subsampling."

_TRIANGLE_CHECKS = 2 * 10**8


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


class DistanceMatrix:
    """Distances between finitely many places.

    The places are named by `labels`, by the columns of a data frame, or else 0, 1, 2 and so on.
    Data and bases (`WeightedPoints`) then refer to them by those names.

    >>> import priormerge as pm
    >>> metric = pm.DistanceMatrix([[0, 0.5], [0.5, 0]], ["oak", "beech"])
    >>> pm.bounded_lipschitz(["oak"], ["beech"], metric=metric)
    0.5
    """

    def __init__(self, matrix: ArrayLike, labels: Iterable[Hashable] | None = None) -> None:
        self.matrix = np.array(matrix, dtype=float)
        check_metric(self.matrix)
        names = getattr(matrix, "columns", range(len(self.matrix))) if labels is None else labels
        self._rows = {name: row for row, name in enumerate(names)}
        if len(self._rows) != len(self.matrix):
            raise InputError(f"The distance matrix needs {len(self.matrix)} distinct labels.")

    def rows(self, places: Any) -> Ints:
        try:
            return np.array([self._rows[place] for place in np.ravel(places).tolist()], dtype=int)
        except KeyError as missing:
            raise InputError(f"{missing} is not among the distance matrix's labels.") from None

    def pairwise(self, x: Any, y: Any) -> Floats:
        return self.matrix[np.ix_(self.rows(x), self.rows(y))]


def as_metric(metric: Any) -> Any:
    """A square array or data frame becomes a `DistanceMatrix`; anything else is left as it is."""
    return DistanceMatrix(metric) if np.ndim(metric) == 2 else metric


def check_metric(distances: Floats) -> None:
    """Refuse a table that is no metric: every bound rests on the triangle inequality.

    Past about 600 places, only detours through evenly spaced ones are tried.
    """
    if distances.ndim != 2 or len(distances) != distances.shape[1] or not distances.size:
        raise InputError(f"A distance matrix must be square, not of shape {distances.shape}.")
    if not (distances >= 0).all():
        raise InputError("The metric gives NaN or a negative distance.")
    # Tables are often printed to a few digits.
    allowance = 1e-5 * distances[np.isfinite(distances)].max(initial=0.0)
    if distances.diagonal().max() > allowance or (distances > distances.T + allowance).any():
        raise InputError("The metric must be symmetric, and 0 from a point to itself.")
    shortened = distances - allowance
    for via in distances[:: 1 + len(distances) ** 3 // _TRIANGLE_CHECKS]:
        if (shortened > via[:, None] + via).any():
            raise InputError("The metric breaks the triangle inequality, so no bound would hold.")
