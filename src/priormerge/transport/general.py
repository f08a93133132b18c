"""Exact transport for any matrix of costs: POT's network simplex, with its failures caught."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError, SolverError
from priormerge.transport.metrics import check_dense_size

_ITERATIONS = 10**10
_OPTIMAL = 1  # POT's result code
_MASS_RTOL = 1e-8
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# The simplex resolves costs to about 1e-11 of the largest. An optimum far below the largest cost
# is sought again with the costs cut off nearer to it.
_SMALL_OPTIMUM = 1e-5
_CUT_OFF = 1e3


@dataclass(frozen=True, eq=False)
class Solution:
    """An optimal plan (`plan.row`, `plan.col`, `plan.data`), its cost and the dual potentials.

    source_potential[i] + target_potential[j] ≤ cost[i, j], also at points of weight zero.
    """

    value: float
    plan: sparse.coo_array
    source_potential: Floats
    target_potential: Floats


def solve(source: ArrayLike, target: ArrayLike, cost: ArrayLike) -> Solution:
    """Minimise Σ plan·cost over plans ≥ 0 with row sums `source` and column sums `target`.

    The two must have the same total mass, up to rounding; it need not be 1.
    """
    source, target = np.asarray(source, np.float64), np.asarray(target, np.float64)
    check_dense_size(len(source) - 1, len(target) - 1)  # callers may add a point to balance mass
    cost = np.asarray(cost, np.float64)
    _check(source, target, cost)
    if not source.any():
        potential = cost.min(axis=1, initial=0.0)
        return Solution(0.0, sparse.coo_array(cost.shape), potential, np.zeros(len(target)))

    ceiling = cost.max()
    best = _simplex(source, target, cost, ceiling)
    while 0 < (mean_cost := best.value / source.sum()) < _SMALL_OPTIMUM * ceiling:
        ceiling = _CUT_OFF * mean_cost
        closer = _simplex(source, target, cost, ceiling)
        if closer.value <= best.value:
            best = closer
    return best


def _check(source: Floats, target: Floats, cost: Floats) -> None:
    if cost.shape != source.shape + target.shape:
        raise InputError(f"costs of shape {cost.shape} do not match the weights")
    if not np.isfinite(cost).all():
        raise InputError("a transport cost is NaN or infinite")
    for weights in (source, target):
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("weights must be finite and not negative")
    if not np.isclose(source.sum(), target.sum(), rtol=_MASS_RTOL, atol=0):
        raise InputError(f"total masses differ: {source.sum()} and {target.sum()}")


def _simplex(source: Floats, target: Floats, cost: Floats, ceiling: float) -> Solution:
    """The plan that is optimal for min(cost, ceiling), priced at the full cost."""
    import ot

    # POT's tolerances are absolute, so both units are brought near 1, by exact powers of two.
    mass_unit = _power_of_two(source.sum())
    cost_unit = _power_of_two(max(ceiling, -cost.min()))
    rows, columns = _scattered(len(source)), _scattered(len(target))
    scaled = cost[rows[:, None], columns]
    np.minimum(scaled, ceiling, out=scaled)
    scaled /= cost_unit
    masses = source[rows] / mass_unit, target[columns] / mass_unit
    dense, log = ot.emd(*masses, scaled, _ITERATIONS, log=True)
    if log["result_code"] != _OPTIMAL:
        raise SolverError(f"the transport solver failed: {log['warning']}")
    i, j = np.divmod(np.flatnonzero(dense > 0), len(target))
    plan = sparse.coo_array((dense[i, j] * mass_unit, (rows[i], columns[j])), shape=cost.shape)
    return Solution(
        float(plan.data @ cost[plan.row, plan.col]),
        plan,
        log["u"][rows.argsort()] * cost_unit,
        log["v"][columns.argsort()] * cost_unit,
    )


def _scattered(size: int) -> Ints:
    """A fixed order that parts neighbours: on sorted points the simplex takes twice as long."""
    return np.argsort(np.arange(size) * _GOLDEN_RATIO % 1)


def _power_of_two(size: float) -> float:
    return float(np.ldexp(1.0, np.frexp(size)[1]))
