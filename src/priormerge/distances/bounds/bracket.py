"""The best of all the bounds that apply, each rounded outward by its numerical error."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.adapted import Adapted
from priormerge.distances.bounds.matched import matched_coupling
from priormerge.distances.bounds.pieces import piece_by_piece
from priormerge.distances.bounds.totals import integral_gap, total_mass
from priormerge.distances.bounds.variance import fluctuation
from priormerge.distances.means import Means
from priormerge.distances.pairs import PosteriorPair
from priormerge.distances.result import Method
from priormerge.errors import SolverError
from priormerge.numerics.expectation import is_sharp


@dataclass(frozen=True, eq=False)
class Bounds:
    """Every bound, by its name, for each data set. One that was not needed is 0 or 2."""

    lower: dict[Method, Floats]
    upper: dict[Method, Floats]

    def best(self, row: int) -> dict[str, Any]:
        """The two bounds that win for one data set, and their names, as fields of a `Distance`."""
        below = max(self.lower, key=lambda method: self.lower[method][row])
        above = min(self.upper, key=lambda method: self.upper[method][row])
        lower, upper = float(self.lower[below][row]), float(self.upper[above][row])
        every = (values[row] for side in (self.lower, self.upper) for values in side.values())
        if lower > upper or any(map(math.isnan, every)):
            raise SolverError(
                "The bounds on the distance cross, so a numerical error was misjudged."
            )
        return {
            "lower": lower,
            "upper": upper,
            "lower_method": str(below),
            "upper_method": str(above),
        }


def all_bounds(
    pair: PosteriorPair, adapted: Adapted, means: Means, base_distance: float, rtol: float
) -> Bounds:
    """A bound is skipped only where the bracket is already closed, to within `rtol`."""
    count, on_labels, sharp = len(pair.rows), not pair.space.has_geometry, is_sharp(rtol)
    matched = matched_coupling(pair, base_distance, rtol)
    unresolved = 2 * pair.unresolved
    upper = {
        Method.ADAPTED: adapted.total.high,
        Method.MATCHED: matched.high[0] + unresolved,
        Method.LOWERED: adapted.lowered.high + unresolved,
        Method.DIAMETER: np.full(count, 2.0),
    }
    lower = {Method.MEANS: means.distance.low}

    def still_open() -> tuple[Ints, Floats]:
        least, greatest = np.min([*upper.values()], axis=0), np.max([*lower.values()], axis=0)
        rows = np.flatnonzero(least - greatest > 2 * rtol * least)
        return rows, rtol * least[rows] / 4

    def add(bounds: dict[Method, Floats], method: Method, rows: Ints, values: Floats) -> None:
        bounds[method] = np.full(count, 0.0 if bounds is lower else 2.0)
        bounds[method][rows] = values

    if on_labels:
        # With no V to mix over, the matched coupling is optimal for each piece.
        lower[Method.PIECES] = np.where(pair.is_random, 0.0, matched.low[0])
        if (rows := still_open()[0]).size:
            pieces = piece_by_piece(pair, rows, matched, means.seen_difference, rtol)
            lower[Method.PIECES][rows] = pieces - means.distance.error[rows]
        rows, tolerance = still_open()
        if rows.size:
            gaps = [integral_gap(pair, rows, sign, tolerance, sharp) for sign in (0, -1)]
            add(lower, Method.UNSEEN_MASS, rows, np.maximum(*gaps))
    elif (rows := still_open()[0]).size:
        bound = (adapted.moved.high + unresolved)[rows] + fluctuation(pair, rows, max(rtol, 1e-3))
        add(upper, Method.VARIANCE, rows, bound)
    rows, tolerance = still_open()
    if rows.size:
        add(lower, Method.TOTAL_MASS, rows, total_mass(pair, rows, tolerance, sharp))
    lower = {method: np.maximum(values - unresolved, 0.0) for method, values in lower.items()}
    return Bounds(lower, upper)
