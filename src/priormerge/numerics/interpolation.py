"""A costly smooth function at many points, from its values at a few."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from priormerge.arrays import Floats, Ints
from priormerge.numerics import chebyshev

_NODES = len(chebyshev.POINTS)
_CROWD = 3 * _NODES  # fewer points than this in one cell are evaluated one by one
_CELL_WIDTHS = 2.0 ** np.arange(1, -6, -1)

_LOWEST, _PIECES_PER_UNIT, _PIECES = -32.0, 4, 152  # sizes from 1e-14 to 400
_TABLE_NODES = chebpts1(9)


def interpolated(
    function: Callable[[Ints, Floats], Floats],
    rows: Ints,
    x: Floats,
    rtol: float,
    atol: float = 0.0,
) -> Floats:
    """(N, K): `function(rows, x)`, where each row is K functions with features about 1 wide.

    Where the points of one row crowd together, a polynomial stands in for them if its last
    coefficients are within the tolerance. Around a kink the cells are halved, and what is left in
    the end is evaluated directly. `function` is given flat arrays, and some x between those asked.
    """
    if len(x) <= _CROWD:
        return function(rows, x)
    waiting, places, parts = np.arange(len(x)), [], []
    for width in _CELL_WIDTHS:
        cells, owners, members = np.unique(
            rows[waiting] + 1j * np.floor(x[waiting] / width),
            return_inverse=True,
            return_counts=True,
        )
        is_crowded = (members > _CROWD) & (width > _CELL_WIDTHS[-1])
        alone, waiting = waiting[~is_crowded[owners]], waiting[is_crowded[owners]]
        owners = (np.cumsum(is_crowded) - 1)[owners[is_crowded[owners]]]
        left, right = _spans(x[waiting], owners, int(is_crowded.sum()))
        node_rows = np.repeat(cells[is_crowded].real.astype(np.int64), _NODES)
        values = function(
            np.append(rows[alone], node_rows), np.append(x[alone], chebyshev.nodes(left, right))
        )
        at_nodes = values[len(alone) :].reshape(len(left), _NODES, values.shape[1]).swapaxes(1, 2)
        with np.errstate(invalid="ignore"):  # infinite values are never smooth
            allowed = atol + rtol * np.abs(at_nodes).max(axis=2)
            is_close = (chebyshev.roughness(at_nodes) <= allowed) & (allowed < np.inf)
        is_smooth = is_close.all(axis=1)
        order = np.argsort(owners, kind="stable")
        by_cell = np.split(waiting[order], np.cumsum(members[is_crowded])[:-1])
        places.append(alone)
        parts.append(values[: len(alone)])
        for cell in np.flatnonzero(is_smooth):
            local = (2 * x[by_cell[cell]] - left[cell] - right[cell]) / (right[cell] - left[cell])
            places.append(by_cell[cell])
            parts.append(chebvander(local, _NODES - 1) @ (at_nodes[cell] @ chebyshev.TO_SERIES).T)
        waiting = waiting[~is_smooth[owners]]
        if not waiting.size:
            break
    result = np.empty((len(x), parts[0].shape[1]))
    result[np.concatenate(places)] = np.concatenate(parts)
    return result


def _spans(x: Floats, owners: Ints, count: int) -> tuple[Floats, Floats]:
    """The range of each owner's points, rounded outward so that like ranges share their nodes."""
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, owners, x)
    np.maximum.at(high, owners, x)
    unit = 2.0 ** np.floor(np.log2(high - low + 1e-12 * (1 + np.abs(low)))) / 4
    return np.floor(low / unit) * unit, (np.floor(high / unit) + 1) * unit


class LogTable:
    """Piecewise polynomials for log f(λ) in log |λ|, on either side of λ = 0.

    Beyond the table, and on pieces whose last Chebyshev coefficients show that they may miss
    `rtol`, the function itself is called.
    """

    def __init__(self, function: Callable[[Floats], Floats], rtol: float) -> None:
        self._function = function
        positions = np.arange(_PIECES) + (_TABLE_NODES[:, None] + 1) / 2
        sizes = np.exp(_LOWEST + positions / _PIECES_PER_UNIT)
        values = np.log(function(np.hstack([sizes, -sizes])))
        series = np.linalg.solve(chebvander(_TABLE_NODES, _TABLE_NODES.size - 1), values)
        powers = np.linalg.solve(np.vander((_TABLE_NODES + 1) / 2), values)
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
