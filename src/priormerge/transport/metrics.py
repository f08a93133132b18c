"""A metric given as a table, such as the distances along a phylogeny."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError

_TRIANGLE_CHECKS = 2 * 10**8


class DistanceMatrix:
    """Distances between finitely many places.

    The places are named by `labels`, by the columns of a data frame, or else 0, 1, 2 and so on.
    Data and bases (`WeightedPoints`) then refer to them by those names.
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
