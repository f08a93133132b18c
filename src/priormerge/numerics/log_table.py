"""A fast stand-in for a costly positive function of a log ratio."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from priormerge.arrays import Floats

_LOWEST, _PIECES_PER_UNIT, _PIECES = -32.0, 4, 152  # sizes from 1e-14 to 400
_NODES = chebyshev.chebpts1(9)


class LogTable:
    """Piecewise polynomials for log f(λ) in log |λ|, on either side of λ = 0.

    Beyond the table, and on pieces whose last Chebyshev coefficients show that they may miss
    `rtol`, the function itself is called.
    """

    def __init__(self, function: Callable[[Floats], Floats], rtol: float) -> None:
        self._function = function
        positions = np.arange(_PIECES) + (_NODES[:, None] + 1) / 2
        sizes = np.exp(_LOWEST + positions / _PIECES_PER_UNIT)
        values = np.log(function(np.hstack([sizes, -sizes])))
        series = np.linalg.solve(chebyshev.chebvander(_NODES, _NODES.size - 1), values)
        powers = np.linalg.solve(np.vander((_NODES + 1) / 2), values)
        powers[:, np.abs(series[-1]) + np.abs(series[-2]) / 10 > rtol] = np.nan
        # A piece of NaN at each end of each side catches what lies beyond the table.
        self._powers = np.insert(powers, [0, _PIECES, _PIECES, 2 * _PIECES], np.nan, axis=1)

    def __call__(self, log_ratio: Floats) -> Floats:
        """The function on a flat array."""
        position = np.log(np.abs(log_ratio) + 1e-300) * _PIECES_PER_UNIT
        position = np.fmin(np.fmax(position + (1 - _LOWEST * _PIECES_PER_UNIT), 0), _PIECES + 1)
        piece = position.astype(np.intp)
        position -= piece
        piece += (log_ratio < 0) * (_PIECES + 2)
        values = self._powers[0].take(piece)
        for coefficients in self._powers[1:]:
            values *= position
            values += coefficients.take(piece)
        np.exp(values, out=values)
        missing = np.flatnonzero(np.isnan(values))
        if missing.size:
            distinct, places = np.unique(log_ratio[missing], return_inverse=True)
            values[missing] = self._function(distinct)[places]
        return values
