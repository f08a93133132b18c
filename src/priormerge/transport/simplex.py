"""The network simplex method for BL, over any list of arcs from surplus to deficit.

One more node, the hub, takes or gives mass at half the cap. So pairs that are further apart than
the cap need no arc, the masses need not balance, and the star around the hub is a first plan.
A plan is a spanning tree hung from the hub. It is kept strongly feasible, which rules out cycling:
an arc without flow always points towards the hub.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled

Nodes = NDArray[np.int32]

#: An arc enters the plan if it saves this share of the cap. Smaller savings may be rounding.
RESOLUTION = 1e-12
_GOLDEN_RATIO = (1 + 5**0.5) / 2

# The rows of `links`. NEXT and PREVIOUS go round the tree in preorder; SIZE counts a subtree.
_PARENT, _NEXT, _PREVIOUS, _SIZE = range(4)


class Arcs(NamedTuple):
    """Arcs from nodes of positive mass to nodes of negative mass."""

    sources: Nodes
    targets: Nodes
    costs: Floats

    @classmethod
    def joined(cls, *lists: "Arcs") -> "Arcs":
        return cls(*(np.concatenate(parts) for parts in zip(*lists, strict=True)))

    def take(self, chosen: Ints) -> "Arcs":
        return Arcs(self.sources[chosen], self.targets[chosen], self.costs[chosen])


def arcs_below(costs: Floats, cap: float) -> Arcs:
    """The arcs of a matrix that cost less than `cap`. Its columns are the nodes after its rows."""
    return Arcs(*_scattered_arcs(np.ascontiguousarray(costs), cap))


class Network:
    """A plan for `masses`, none of them 0, that gets better as it is shown more arcs."""

    def __init__(self, masses: Floats, cap: float) -> None:
        self.cap = cap
        self.is_source, self.links, self.flows, self.costs, self.potential = _star(masses, cap)

    def improve(self, arcs: Arcs) -> None:
        """Make the plan optimal among those that use these arcs and the hub's."""
        tree = self.is_source, self.links, self.flows, self.costs, self.potential
        _optimise(*arcs, self.cap, *tree)

    def plan(self) -> tuple[Arcs, Floats]:
        """The arcs in use, apart from the hub's, and the flow on each."""
        parents = self.links[_PARENT, :-1]
        nodes = np.flatnonzero((parents < len(parents)) & (self.flows > 0))
        is_upward, parents = self.is_source[nodes], parents[nodes]
        ends = np.where(is_upward, nodes, parents), np.where(is_upward, parents, nodes)
        return Arcs(*ends, self.costs[nodes]), self.flows[nodes]

    def through_hub(self) -> tuple[float, float]:
        """The mass that is removed, and the mass that is added."""
        flows = self.flows * (self.links[_PARENT, :-1] == len(self.flows))
        return float(flows @ self.is_source[:-1]), float(flows @ ~self.is_source[:-1])


@compiled
def optimal_potential(masses: Floats, costs: Floats, cap: float) -> Floats:
    """For compiled callers: the potential of the best `Network` over `arcs_below(costs, cap)`."""
    is_source, links, flows, tree_costs, potential = _star(masses, cap)
    sources, targets, arc_costs = _scattered_arcs(costs, cap)
    _optimise(sources, targets, arc_costs, cap, is_source, links, flows, tree_costs, potential)
    return potential[:-1]


@compiled
def _star(masses: Floats, cap: float) -> tuple[np.ndarray, Nodes, Floats, Floats, Floats]:
    """Every node hung on the hub. A node holds the flow and the cost of the arc to its parent."""
    hub = len(masses)
    is_source, links = np.empty(hub + 1, np.bool_), np.empty((4, hub + 1), np.int32)
    flows, costs, potential = np.empty(hub), np.empty(hub), np.empty(hub + 1)
    for node in range(hub + 1):
        links[_PARENT, node], links[_SIZE, node] = hub, 1
        links[_NEXT, node], links[_PREVIOUS, node] = node + 1, node - 1
    links[_NEXT, hub], links[_PREVIOUS, 0], links[_SIZE, hub] = 0, hub, hub + 1
    for node in range(hub):
        is_source[node], flows[node], costs[node] = masses[node] > 0, abs(masses[node]), cap / 2
        potential[node] = cap / 2 if is_source[node] else -cap / 2
    is_source[hub], potential[hub] = False, 0.0
    return is_source, links, flows, costs, potential


@compiled
def _scattered_arcs(costs: Floats, cap: float) -> tuple[Nodes, Nodes, Floats]:
    """Listed so that neighbours share neither end, which gives the simplex a better choice."""
    rows, columns = costs.shape
    # Pages that no arc reaches are never given memory.
    sources, targets = np.empty(costs.size + 1, np.int32), np.empty(costs.size + 1, np.int32)
    kept, count = np.empty(costs.size + 1), 0
    starts = np.empty(rows, np.int64)
    for row in range(rows):
        starts[row] = int(row * _GOLDEN_RATIO % 1 * columns)
    for shift in range(columns):
        for row in range(rows):
            column = starts[row] + shift
            column -= columns * (column >= columns)
            sources[count], targets[count], kept[count] = row, rows + column, costs[row, column]
            count += costs[row, column] < cap
    return sources[:count], targets[:count], kept[:count]


@compiled
def _optimise(
    sources: Nodes,
    targets: Nodes,
    arc_costs: Floats,
    cap: float,
    is_source: np.ndarray,
    links: Nodes,
    flows: Floats,
    costs: Floats,
    potential: Floats,
) -> None:
    """Bring in the best arc of each block in turn, until a whole round finds none."""
    hub, arcs = len(flows), len(sources)
    block = int(np.sqrt(arcs)) + 8
    least, is_optimal = RESOLUTION * cap, False
    while not is_optimal:
        is_optimal = True
        for start in range(0, arcs, block):
            best, most = 0, least
            for arc in range(start, min(start + block, arcs)):
                at = np.uint64(arc)  # an unsigned index needs no test for counting from the end
                drop = potential[np.uint32(sources[at])] - potential[np.uint32(targets[at])]
                saving = drop - arc_costs[at]
                if saving > most:
                    best, most = arc, saving
            if most > least:
                tail, head = sources[best], targets[best]
                _pivot(tail, head, arc_costs[best], is_source, links, flows, costs, potential)
                is_optimal = False
        # Rounding builds up in the potentials, so they are taken afresh from the tree.
        node = links[_NEXT, hub]
        while node != hub:
            step = costs[node] if is_source[node] else -costs[node]
            potential[node] = potential[links[_PARENT, node]] + step
            node = links[_NEXT, node]
        for node in range(hub):
            if (potential[node] if is_source[node] else -potential[node]) > cap / 2 + least:
                tail = np.int32(node if is_source[node] else hub)
                head = np.int32(hub if is_source[node] else node)
                _pivot(tail, head, cap / 2, is_source, links, flows, costs, potential)
                is_optimal = False


@compiled
def _pivot(
    tail: int,
    head: int,
    cost: float,
    is_source: np.ndarray,
    links: Nodes,
    flows: Floats,
    costs: Floats,
    potential: Floats,
) -> None:
    """Send flow round the cycle that a new arc closes, and drop the arc that this empties."""
    parent, size = links[_PARENT], links[_SIZE]
    # Flow falls on the arcs of sources above the tail, and on those of targets above the head.
    # Of several that empty at once, the last on the way round from the apex is dropped.
    above_tail, above_head = tail, head
    tail_room = head_room = np.inf
    tail_top = head_top = -1
    while above_tail != above_head:
        if size[above_tail] < size[above_head]:
            if is_source[above_tail] and flows[above_tail] < tail_room:
                tail_room, tail_top = flows[above_tail], above_tail
            above_tail = parent[above_tail]
        else:
            if not is_source[above_head] and flows[above_head] <= head_room:
                head_room, head_top = flows[above_head], above_head
            above_head = parent[above_head]
    apex, amount = above_tail, min(tail_room, head_room)
    shift = potential[tail] - potential[head] - cost
    if tail_room < head_room:
        inner, outer, top, shift = tail, head, tail_top, -shift
    else:
        inner, outer, top = head, tail, head_top
    moved = size[top]
    for start, change in ((tail, -amount), (head, amount)):
        node, growth = start, moved if start == outer else 0
        while node != apex:
            flows[node] += change if is_source[node] else -change
            size[node] += growth
            if node == top:
                growth = -moved
            node = parent[node]
    _rehang(inner, outer, top, amount, cost, shift, links, flows, costs, potential)


@compiled
def _rehang(
    inner: int,
    outer: int,
    top: int,
    flow: float,
    cost: float,
    shift: float,
    links: Nodes,
    flows: Floats,
    costs: Floats,
    potential: Floats,
) -> None:
    """Cut off the subtree of `top`, hang it from `outer` by its node `inner`, shift its potential.

    The path from `inner` up to `top` turns over. In the new preorder, each node of that path is
    followed by what it had before its child on the path, and then by what it had after it.
    """
    parent, following, previous, size = links[_PARENT], links[_NEXT], links[_PREVIOUS], links[_SIZE]
    moved, before_top = size[top], previous[top]
    node, child, child_size = inner, outer, 0
    last = before_child = after_child = -1
    while True:
        before_node, left = previous[node], size[node] - child_size - 1
        if child_size:
            following[last], previous[node] = node, last
        last = node
        potential[last] += shift
        if child_size:
            while last != before_child:
                last = following[np.uint32(last)]
                potential[np.uint32(last)] += shift
                left -= 1
            if left:
                following[last], previous[after_child] = after_child, last
        for _ in range(left):
            last = following[np.uint32(last)]
            potential[np.uint32(last)] += shift
        if left or not child_size:
            after_child = following[last]
        above = parent[node]
        parent[node], child, before_child = child, node, before_node
        flows[node], flow = flow, flows[node]
        costs[node], cost = cost, costs[node]
        size[node], child_size = moved - child_size, size[node]
        if node == top:
            break
        node = above
    following[before_top], previous[after_child] = after_child, before_top
    after_outer = following[outer]
    following[outer], previous[inner] = inner, outer
    following[last], previous[after_outer] = after_outer, last
