"""Transport off the line between masses of two kinds, where the cost depends on the kinds too.

Moves at the capped distance go through one depot for each kind of target, so they need no arcs of
their own. A depot is a target and a source of equal mass, joined by a free arc: as much as others
bring to the one, the other has left to send on.
"""

from itertools import product
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.transport.flows import check_size, in_units, nearby_order, saving_arcs, search_arcs
from priormerge.transport.metrics import CAP, Metric, capped_costs
from priormerge.transport.simplex import Arcs, Network, arcs_below


def cost_with_kinds(
    points: Any,
    supply: Floats,
    demand: Floats,
    kinds: Ints,
    kind_cost: Floats,
    scale: float,
    metric: Metric | None,
) -> tuple[float, float]:
    """The least cost of d∧2 + kind_cost[source kind, target kind], and its second part.

    `supply` and `demand` have the same total, and `kinds` are 0 or 1.
    """
    rows, columns = np.flatnonzero(supply), np.flatnonzero(demand)
    if not (rows.size and columns.size):
        return 0.0, 0.0
    check_size(len(rows), len(columns), metric)
    unit = 1.0
    if metric is None:
        points, unit = in_units(points, scale)
        rows, columns = (side[nearby_order(points[side])] for side in (rows, columns))
    sites, count = np.append(rows, columns), len(rows) + len(columns)
    sides = np.split(np.arange(count), [len(rows)])
    sources, targets = ([side[kinds[sites[side]] == kind] for kind in (0, 1)] for side in sides)
    extra, total = unit * kind_cost, supply.sum()
    masses = np.concatenate([supply[rows], -demand[columns], [-total, -total, total, total]])
    # The hub is dearer than any move, so it takes only what rounding leaves over.
    network = Network(masses, 2 * (unit * CAP + extra.max()))

    lists = []
    for kind in (0, 1):
        inlet, outlet = count + kind, count + 2 + kind
        lists.append(_fan(sides[0], inlet, unit * CAP + extra[kinds[rows], kind]))
        lists.append(_fan(outlet, np.append(targets[kind], inlet), 0.0))
    depots = Arcs.joined(*lists)
    if metric is None:
        placed = points[sites]

        def find(potential: Floats, least: float, count: int) -> Arcs:
            found = []
            for first, second in product((0, 1), repeat=2):
                ends, toll = (sources[first], targets[second]), extra[first, second]
                arcs = saving_arcs(placed, *ends, potential, least + toll, count)
                found.append(arcs._replace(costs=arcs.costs + toll))
            return Arcs.joined(*found)

        search_arcs(network, find, find(network.potential, 0.0, 1), depots)
    else:
        near = arcs_below(capped_costs(points[rows], points[columns], scale, metric), CAP)
        near.costs[:] += extra[kinds[sites[near.sources]], kinds[sites[near.targets]]]
        network.improve(Arcs.joined(depots, near))

    plan, amounts = network.plan()
    node_kinds = np.append(kinds[sites], [0, 1, 0, 1])
    tolls = kind_cost[node_kinds[plan.sources], node_kinds[plan.targets]] * (plan.sources < count)
    return float(amounts @ plan.costs) / unit, float(amounts @ tolls)


def _fan(sources: Any, targets: Any, costs: Any) -> Arcs:
    sources, targets, costs = np.broadcast_arrays(sources, targets, costs)
    return Arcs(sources.astype(np.int32), targets.astype(np.int32), costs)
