"""Exact BL of a signed measure off the line, with its optimal plan and function.

In R^d no matrix of costs is made. The simplex method sees a few arcs for each point, and the arcs
that would lower the cost are searched for and added until there are none. The first arcs are those
that suit the optimal function of a coarser measure.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError
from priormerge.transport.metrics import CAP, FEWER_POINTS, Metric, capped_costs, check_dense_size
from priormerge.transport.point_search import cheapest, coarsened
from priormerge.transport.simplex import RESOLUTION, Arcs, Network, arcs_below

_FEW_PAIRS = 200_000  # up to here it is quicker to list every arc
_MANY_POINTS, _POINTS_A_CELL = 700, 4  # from here on a coarser measure is solved first
_FIRST_ARCS, _ADDED_ARCS, _KEPT_ARCS = 10, 4, 12  # for each point
# The simplex resolves costs to a share of the cap. A mean cost far below the cap is sought again
# under a lower one.
_SMALL_COST, _LOWER_CAP = 1e-5, 1e3


@dataclass(frozen=True, eq=False)
class Flow:
    """An optimal plan for a signed measure, and the function f that attains its BL norm.

    `amounts` move from the points `sources` to the points `targets`. What else has a counterpart
    is moved at the capped cost, and `cost` is that of both. `excess` is the mass that has none.
    `potential` is f at each point with mass, and 0 at the others.
    """

    cost: float
    excess: float
    sources: Ints
    targets: Ints
    amounts: Floats
    potential: Floats

    @property
    def value(self) -> float:
        """The BL norm."""
        return self.cost + self.excess


def check_size(rows: int, columns: int, metric: Metric | None) -> None:
    """Refuse a problem that is past the limit, from `rows` points to `columns` points."""
    if metric is not None:
        check_dense_size(rows, columns)
    what = f"pairs of points ({rows:,} by {columns:,})"
    limits.refuse_above(limits.SEARCHED_PAIRS, rows * columns, what, FEWER_POINTS)


def flow_among(points: Any, masses: Floats, scale: float, metric: Metric | None = None) -> Flow:
    """The flow for Σ masses·δ(points), of any total mass. Euclidean distance by default."""
    rows, columns = np.flatnonzero(masses > 0), np.flatnonzero(masses < 0)
    if metric is not None or len(rows) * len(columns) <= _FEW_PAIRS:
        return flow_for_costs(masses, capped_costs(points[rows], points[columns], scale, metric))
    check_size(len(rows), len(columns), metric)
    points, unit = in_units(points, scale)
    rows, columns = rows[nearby_order(points[rows])], columns[nearby_order(points[columns])]
    nodes = np.append(rows, columns)
    search = partial(_search, points[nodes], masses[nodes], len(rows))
    return _resolved(search, nodes, len(masses), unit)


def flow_for_costs(masses: Floats, costs: Floats) -> Flow:
    """The flow for `masses`, given the distances from each positive one to each negative one."""
    nodes = np.append(np.flatnonzero(masses > 0), np.flatnonzero(masses < 0))

    def solved(cap: float) -> Network:
        network = Network(masses[nodes], cap)
        network.improve(arcs_below(costs, cap))
        return network

    return _resolved(solved, nodes, len(masses), 1.0)


def least_cones(
    points: Any, anchors: Any, heights: Floats, scale: float, metric: Metric | None = None
) -> Floats:
    """The largest f ≤ 1 with Lip f ≤ 1 that is at most `heights` at the `anchors`, at `points`."""
    if metric is not None or not len(anchors):
        return (capped_costs(points, anchors, scale, metric) + heights).min(axis=1, initial=1.0)
    order = nearby_order(anchors)
    (points, unit), (anchors, _) = in_units(points, scale), in_units(anchors[order], scale)
    ceilings = np.full(len(points), unit)
    return cheapest(points, ceilings, anchors, unit * heights[order], 1)[1][:, 0] / unit


def _resolved(solved: Callable[[float], Network], nodes: Ints, count: int, unit: float) -> Flow:
    def flow(cap: float) -> Flow:
        network = solved(cap * unit)
        (sources, targets, costs), amounts = network.plan()
        removed, added = network.through_hub()
        potential = np.zeros(count)
        potential[nodes] = network.potential[:-1] / unit
        cost = float(amounts @ costs) / unit + CAP * min(removed, added)
        return Flow(cost, abs(removed - added), nodes[sources], nodes[targets], amounts, potential)

    best = flow(cap := CAP)
    while 0 < best.cost < _SMALL_COST * cap * best.amounts.sum():
        closer = flow(cap := _LOWER_CAP * best.cost / best.amounts.sum())
        if closer.cost <= best.cost:
            best = closer
    return best


def _search(points: Floats, masses: Floats, sources: int, cap: float) -> Network:
    """The optimal network, where the first `sources` points are those of positive mass."""
    network = Network(masses, cap)
    guess = network.potential[:-1]
    if len(masses) >= _MANY_POINTS:
        centres, totals = coarsened(points, masses, len(masses) // _POINTS_A_CELL, cap)
        scale = cap / CAP
        rough = flow_among(centres, totals, scale).potential
        above, below = (least_cones(points, centres, sign * rough, scale) for sign in (1, -1))
        guess = scale * (above - below) / 2
    find = partial(saving_arcs, points, np.arange(sources), np.arange(sources, len(masses)))
    search_arcs(network, find, find(guess, -cap / 10, _FIRST_ARCS))
    return network


def search_arcs(
    network: Network, find: Callable[[Floats, float, int], Arcs], arcs: Arcs, *always: Arcs
) -> None:
    """Make `network` optimal over the arcs that it `always` has and all that `find` can give.

    `find` takes the last three arguments of `saving_arcs`, and `arcs` are the first to be tried.
    """
    shuffle, most = np.random.default_rng(0).permutation, _KEPT_ARCS * len(network.flows)
    while True:
        # Neighbouring arcs in one block of the simplex method would double its time.
        shown = Arcs.joined(arcs, *always)
        network.improve(shown.take(shuffle(len(shown.costs))))
        added = find(network.potential, 2 * RESOLUTION * network.cap, _ADDED_ARCS)
        if not len(added.costs):
            return
        if len(arcs.costs) > most:
            drops = network.potential[arcs.sources] - network.potential[arcs.targets]
            arcs = arcs.take(np.argpartition(arcs.costs - drops, most)[:most])
        arcs = Arcs.joined(arcs, added)


def saving_arcs(
    points: Floats, sources: Ints, targets: Ints, potential: Floats, least: float, count: int
) -> Arcs:
    """About `count` of each point's best arcs, among those that would save more than `least`."""
    ends = []
    for sign, own, other in ((1, sources, targets), (-1, targets, sources)):
        # The points of the smaller side have more arcs each in a plan.
        share = min(max(len(other) // (2 * len(own) + 1), 1), 8)
        ceilings, heights = sign * potential[own] - least, sign * potential[other]
        found = cheapest(points[own], ceilings, points[other], heights, count * share)[0]
        rows, ranks = np.nonzero(found >= 0)
        ends.append(np.array([own[rows], other[found[rows, ranks]]])[::sign])
    tails, heads = np.hstack(ends).astype(np.int32)
    return Arcs(tails, heads, np.sqrt(sum((axis[tails] - axis[heads]) ** 2 for axis in points.T)))


def in_units(points: Floats, scale: float) -> tuple[Floats, float]:
    """The points and the scale, both divided by a power of two: exact, and safe to square."""
    unit, exponent = math.frexp(scale)
    with np.errstate(over="ignore"):
        points = np.ldexp(np.ascontiguousarray(points, np.float64), -exponent)
    if not np.isfinite(points).all():
        raise InputError(f"The scale {scale:g} is too small for points this far from 0.")
    return points, unit


def nearby_order(points: Floats) -> Ints:
    """An order in which neighbours are near each other, as `saving_arcs` likes them."""
    from scipy.spatial import cKDTree

    return cKDTree(points).indices
