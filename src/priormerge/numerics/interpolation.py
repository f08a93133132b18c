"""A costly smooth function at many points, from its values at a few."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from priormerge.arrays import Floats, Ints
from priormerge.numerics import chebyshev

_NODES = len(chebyshev.POINTS)
_CROWD = 3 * _NODES  # fewer points than this in one cell are evaluated one by one
_CELL_WIDTHS = 2.0 ** np.arange(1, -6, -1)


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
            is_smooth = ((chebyshev.roughness(at_nodes) <= allowed) & (allowed < np.inf)).all(
                axis=1
            )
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
