"""Transport on the line between masses of two kinds, where the cost depends on the kinds too.

Sending kind 0 to 1 and as much of 1 to 0, rather than each to its own, costs
δ = C[0,1] + C[1,0] − C[0,0] − C[1,1] more. The totals force some changes of kind, so the cost is

    (least cost of kinds that the totals allow) + (cost of moving) + δ·(mass swapped by choice).

That is a flow on two rails, one a kind, joined by rungs of length δ/2. Naming the target's kinds
the other way round changes the sign of δ, so δ ≥ 0 is the only case.

The flow is found by Mehrotra's primal-dual interior point method. Node 2i + k is place i on rail k,
and each rail has a hub at distance 1/2 from its nodes, which caps distances at 1. The dual asks for
potentials that differ across no edge by more than its length. Each Newton step is an electrical
network on the same graph, solved in O(m). Any flow and any potentials give bounds, so the answer
does not rest on convergence.
"""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError, SolverError
from priormerge.numerics.compiled import compiled
from priormerge.transport.line import sweep
from priormerge.transport.metrics import CAP

# Rounding stops the bracket at about these shares of the cost, and of (mass to move) × (diameter).
_FINEST_RTOL = 1e-9
_RESOLUTION = 1e-12

_MOST_STEPS = 200
_TO_BOUNDARY = 0.995
_WORTH_CERTIFYING = 10  # how far the method's own duality gap may be above the one asked for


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


def least_flow(
    gaps: Floats, supply: Floats, rung: float, rtol: float, offset: float, atol: float
) -> tuple[float, float, float]:
    """Return bounds on the least cost, and the mass that the best flow found sends over rungs.

    The positive part of `supply` sums to 1, as does the negative.
    It stops once upper − lower ≤ max(rtol·(lower + offset), atol), or when it gets no further.
    """
    size = len(supply)
    nodes = np.arange(size)
    hubs = size + nodes % 2
    # The edges, in the order that `_potentials` expects: spokes, rungs, rails.
    tails = np.concatenate([nodes, nodes[::2], nodes[:-2]])
    heads = np.concatenate([hubs, nodes[1::2], nodes[2:]])
    lengths = np.concatenate([np.full(size, 0.5), np.full(size // 2, rung), np.repeat(gaps, 2)])
    rungs = slice(size, size + size // 2)
    supply = np.append(supply, [0.0, 0.0])

    # Row 0 is along each edge and row 1 against it; slack = length ∓ drop in potential.
    slack = np.array([lengths, lengths])
    flow = 0.1 / size / np.sqrt(slack)
    potential = np.zeros(size + 2)
    lower, upper, on_rungs = 0.0, np.inf, 0.0
    for _ in range(_MOST_STEPS):
        _step(tails, heads, supply, flow, slack, potential)
        gain = float(supply @ potential)
        if not np.isfinite(gain):
            break
        if np.vdot(flow, slack) > _WORTH_CERTIFYING * max(rtol * (gain + offset), atol):
            continue
        # Mending the potentials would move none by more than their total excess.
        excess = np.maximum(abs(potential[tails] - potential[heads]) - lengths, 0).sum()
        lower = max(lower, gain - float(excess))
        crossing = flow[0, rungs] - flow[1, rungs]
        cost, crossed = _best_given_rungs(gaps, supply[:size], rung, crossing)
        if cost < upper:
            upper, on_rungs = cost, crossed
        if upper - lower <= max(rtol * (lower + offset), atol):
            break
    return lower, upper, on_rungs


def _best_given_rungs(
    gaps: Floats, supply: Floats, rung: float, crossing: Floats
) -> tuple[float, float]:
    """The cost of the best flow that sends `crossing` from rail 0 to 1, and the mass on rungs."""
    rails = supply[::2] - crossing, supply[1::2] + crossing
    crossed = float(abs(crossing).sum() + abs(rails[0].sum()))  # any imbalance crosses hub to hub
    return rung * crossed + sum(sweep(2 * gaps, rail) for rail in rails) / 2, crossed


@compiled
def _step(
    tails: Ints, heads: Ints, supply: Floats, flow: Floats, slack: Floats, potential: Floats
) -> None:
    """One predictor and corrector, in place."""
    edges = len(tails)
    conductance = np.empty(edges)
    change = np.empty((2, edges))
    aim = np.zeros((2, edges))  # what flow × slack should become, over slack
    for e in range(edges):
        conductance[e] = flow[0, e] / slack[0, e] + flow[1, e] / slack[1, e]
    shares = _eliminate(conductance, len(supply) - 2)

    rise, drop = np.empty(len(supply)), np.empty(edges)
    primal = dual = 1.0
    for is_predictor in (True, False):
        for node in range(len(supply)):
            rise[node] = supply[node]
        for e in range(edges):
            rise[tails[e]] -= aim[0, e] - aim[1, e]
            rise[heads[e]] += aim[0, e] - aim[1, e]
        _potentials(shares, rise)

        flow_loss = slack_loss = _TO_BOUNDARY
        for e in range(edges):
            drop[e] = rise[tails[e]] - rise[heads[e]]
            for way in range(2):
                loss = (1 - 2 * way) * drop[e] / slack[way, e]
                change[way, e] = aim[way, e] + flow[way, e] * (loss - 1)
                slack_loss = max(slack_loss, loss)
                flow_loss = max(flow_loss, -change[way, e] / flow[way, e])
        primal, dual = _TO_BOUNDARY / flow_loss, _TO_BOUNDARY / slack_loss

        if is_predictor:
            now = then = 0.0
            for way in range(2):
                for e in range(edges):
                    new_slack = slack[way, e] - dual * (1 - 2 * way) * drop[e]
                    now += flow[way, e] * slack[way, e]
                    then += (flow[way, e] + primal * change[way, e]) * new_slack
            centre = then * then / now / (2 * edges)
            for way in range(2):
                for e in range(edges):
                    second_order = primal * (1 - 2 * way) * drop[e] * change[way, e]
                    aim[way, e] = (centre + second_order) / slack[way, e]

    for way in range(2):
        for e in range(edges):
            flow[way, e] += primal * change[way, e]
            slack[way, e] -= dual * (1 - 2 * way) * drop[e]
    for node in range(len(supply)):
        potential[node] += dual * rise[node]


@compiled
def _eliminate(conductance: Floats, size: int) -> Floats:
    """Remove the nodes in turn by star-mesh transforms, which never subtract and so are stable.

    Row p has the shares of p's conductance that lead to p + 1, p + 2, hub 0 and hub 1, and then
    its resistance. Row `size` ends with the resistance between the hubs.
    """
    shares = np.zeros((size + 2, 5))
    for p in range(size):
        shares[p, 2 + p % 2] = conductance[p]
        if p % 2 == 0:
            shares[p, 0] = conductance[size + p // 2]
        if p < size - 2:
            shares[p, 1] = conductance[size + size // 2 + p]
    between_hubs = 0.0
    for p in range(size):
        one, two, hub_0, hub_1 = shares[p, 0], shares[p, 1], shares[p, 2], shares[p, 3]
        resistance = 1 / (one + two + hub_0 + hub_1)
        for column in range(4):
            shares[p, column] *= resistance
        shares[p, 4] = resistance
        shares[p + 1, 0] += shares[p, 0] * two
        for step in range(2):
            shares[p + 1 + step, 2] += shares[p, step] * hub_0
            shares[p + 1 + step, 3] += shares[p, step] * hub_1
        between_hubs += shares[p, 2] * hub_1
    shares[size, 4] = 1 / between_hubs
    return shares


@compiled
def _potentials(shares: Floats, values: Floats) -> None:
    """Replace the currents fed into the nodes by their potentials, with hub 0 as the ground."""
    size = len(values) - 2
    into_hub = values[size + 1]
    for p in range(size):
        values[p + 1] += shares[p, 0] * values[p]
        values[p + 2] += shares[p, 1] * values[p]
        into_hub += shares[p, 3] * values[p]
    hub = into_hub * shares[size, 4]
    values[size], values[size + 1] = 0.0, hub
    for p in range(size - 1, -1, -1):
        own = shares[p, 4] * values[p] + shares[p, 3] * hub
        values[p] = own + shares[p, 1] * values[p + 2] + shares[p, 0] * values[p + 1]
