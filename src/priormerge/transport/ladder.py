"""Transport on the line between masses of two kinds, where the cost depends on the kinds too.

Sending kind 0 to 1 and as much of 1 to 0, rather than each to its own, costs
δ = C[0,1] + C[1,0] − C[0,0] − C[1,1] more. The totals force some changes of kind, so the cost is

    (least cost of kinds that the totals allow) + (cost of moving) + δ·(mass swapped by choice).

That is a flow on two rails, one a kind, joined by rungs of length δ/2. Naming the target's kinds
the other way round changes the sign of δ, so δ ≥ 0 is the only case.
"""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.errors import InputError, SolverError
from priormerge.transport.costs import CAP
from priormerge.transport.ladder_flow import least_flow
from priormerge.transport.line import sweep

# Rounding stops the bracket at about these shares of the cost, and of (mass to move) × (diameter).
_FINEST_RTOL = 1e-9
_RESOLUTION = 1e-12


@dataclass(frozen=True)
class LadderSolution:
    """lower ≤ optimal cost ≤ upper; `kind_term` is what a plan within them pays for kinds."""

    lower: float
    upper: float
    kind_term: float


def ladder_transport(
    gaps: Floats,
    source: Floats,
    target: Floats,
    kind_cost: Floats,
    rtol: float,
    difference: Floats | None = None,
) -> LadderSolution:
    """Bracket, within `rtol`, the least cost of min(d, 2) + kind_cost[source kind, target kind].

    `source` and `target` are (2, m) masses of equal total at sorted nodes `gaps` (m − 1,) apart.
    Give `difference` = source − target if it is known without cancellation. An `rtol` under
    1e-9 is taken as 1e-9.
    """
    rtol = max(rtol, _FINEST_RTOL)
    delta = float(kind_cost[0, 1] - kind_cost[0, 0] + kind_cost[1, 0] - kind_cost[1, 1])
    if delta < 0:
        target, kind_cost, delta, difference = target[::-1], kind_cost[:, ::-1], -delta, None
    supply = source - target if difference is None else difference
    gaps = np.minimum(gaps, CAP)

    surplus, deficit = np.maximum(supply, 0).sum(axis=1), np.maximum(-supply, 0).sum(axis=1)
    net = surplus - deficit
    forced = float(net[0] - net[1]) / 2  # from kind 0 to kind 1
    kept = np.minimum(source.sum(axis=1), target.sum(axis=1))
    change_cost = kind_cost[0, 1] if forced > 0 else kind_cost[1, 0]
    forced_cost = float(kept @ np.diagonal(kind_cost) + abs(forced) * change_cost)
    mass, diameter = float(surplus.sum()), min(float(gaps.sum()), CAP)
    rung = min(delta / 2, diameter)  # a swap saves at most two diameters

    # The best plan that ignores kinds swaps no more than the least surplus or deficit of a rail.
    # Mostly one rail has a single sign, and then that plan is optimal.
    lower = forced_cost + sweep(gaps, supply[0] + supply[1])
    swap_cost = 2 * rung * float(min(surplus.min(), deficit.min()))
    if not np.isfinite(lower + swap_cost):
        raise InputError("the gaps, masses and costs of kinds must be finite")
    if swap_cost <= rtol * lower:
        return LadderSolution(lower, lower + swap_cost, forced_cost + swap_cost / 2)

    tolerance = max(rtol * lower, _RESOLUTION * mass * diameter)
    gaps, supply, rounding = _coarsened(gaps, supply, width=tolerance / (4 * mass))
    offset = forced_cost - rung * abs(forced)
    # In units of the mass and the diameter, every length is at most 1.
    unit = mass * diameter
    low, high, on_rungs = least_flow(
        np.minimum(gaps / diameter, 1.0),
        np.ascontiguousarray(supply.T).ravel() / mass,
        rung / diameter,
        rtol / 2,
        (offset - rounding) / unit,
        tolerance / 2 / unit,
    )
    lower = max(lower, offset + low * unit - rounding)
    upper = max(lower, offset + high * unit + rounding)
    if not upper - lower <= max(rtol * lower, tolerance):
        raise SolverError(f"transport between two kinds stalled between {lower} and {upper}")
    return LadderSolution(lower, upper, forced_cost + rung * max(on_rungs * mass - abs(forced), 0))


def _coarsened(gaps: Floats, supply: Floats, width: float) -> tuple[Floats, Floats, float]:
    """Move the nodes of each cell of this width to its first; return the cost of that too."""
    cells = np.floor(np.concatenate([[0.0], np.cumsum(gaps)]) / width)
    is_first = np.diff(cells, prepend=-1) > 0
    firsts = np.flatnonzero(is_first)
    inner = np.cumsum(np.where(is_first, 0.0, np.concatenate([[0.0], gaps])))
    shifts = inner - np.maximum.accumulate(inner * is_first)
    merged_gaps = np.add.reduceat(np.append(gaps, 0.0), firsts)[:-1]
    return merged_gaps, np.add.reduceat(supply, firsts, axis=1), float(abs(supply).sum(0) @ shifts)
