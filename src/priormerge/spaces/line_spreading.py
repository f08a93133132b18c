"""Continuous mass on a grid of the line: spreading it onto the nodes, and what that can cost."""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled


@compiled
def spread(nodes: Floats, knots: Floats, coefficients: Floats) -> Floats:
    """The mass (2, cells) that each cell gives to its left node and to its right node.

    The distribution function is cubic between `knots`, which are all among the `nodes`. A point
    shares its mass linearly, so integrals of functions that are linear on each cell are kept.
    """
    shares = np.zeros((2, len(nodes) - 1))
    piece = 0
    for cell in range(len(nodes) - 1):
        if not knots[0] <= nodes[cell] < knots[-1]:
            continue
        while knots[piece + 1] <= nodes[cell]:
            piece += 1
        width = knots[piece + 1] - knots[piece]
        start, step = (nodes[cell] - knots[piece]) / width, (nodes[cell + 1] - nodes[cell]) / width
        cubic = coefficients[piece, 3]
        square = coefficients[piece, 2] + 3 * cubic * start
        linear = coefficients[piece, 1] + start * (coefficients[piece, 2] + square)
        shares[0, cell] = step * (linear / 2 + step * (square * (1 / 3) + step * cubic / 4))
        shares[1, cell] = step * (linear + step * (square + step * cubic)) - shares[0, cell]
    return shares


@compiled
def blended(
    first: tuple[float, Floats, Floats],
    second: tuple[float, Floats, Floats],
    seen: Floats,
    classes: Ints,
) -> tuple[Floats, Floats]:
    """The masses and shares of surplus·P₀ + other_new·(P₀ − P₀′) + the seen atoms.

    `first` is the surplus with the masses and shares of P₀, and `second` the same for P₀′.
    """
    (surplus, masses, shares), (other_new, other_masses, other_shares) = first, second
    weights, total_shares = np.empty(len(masses)), np.empty(shares.shape)
    for node in range(len(masses)):
        weights[node] = surplus * masses[node] + seen[classes[node]]
        weights[node] += other_new * (masses[node] - other_masses[node])
    for end in range(2):
        for cell in range(shares.shape[1]):
            own, other = shares[end, cell], other_shares[end, cell]
            total_shares[end, cell] = surplus * own + other_new * (own - other)
    return weights, total_shares


@compiled
def spreading_slack(
    gaps: Floats, weights: Floats, shares: Floats, flow: Floats, slack: Floats
) -> float:
    """Fill `slack` with what each cell may add to BL when its mass is put back; return BL itself.

    The spread measure's BL is a lower bound. Its optimal `flow` also gives a plan for the true
    measure. In a cell without flow, mass that is created or destroyed costs 1 wherever it lies.
    Other mass makes the flow vary about its mean, which costs more only if it changes direction.
    """
    cost, left = 0.0, 0.0
    for node in range(len(weights)):
        has_before, has_after = node > 0, node < len(gaps)
        inflow = flow[node - 1] if has_before else 0.0
        outflow = flow[node] if has_after else 0.0
        destroyed = weights[node] + inflow - outflow
        cost += abs(destroyed)
        if has_before:
            own_left, own_right = shares[0, node - 1], shares[1, node - 1]
            claimed = _part_of(own_right, destroyed) if inflow == 0 else 0.0
            destroyed -= claimed
            right = own_right - claimed
            gap, travelling = gaps[node - 1], abs(left) + abs(right)
            mean_flow = travelling
            if left * right > 0 and left == own_left and right == own_right:
                mean_flow = (
                    abs(right * (inflow - left)) + abs(left * (inflow + right))
                ) / travelling
            excess = min(gap * max(mean_flow - abs(inflow), 0.0), 2 * travelling)
            # Two densities may cross inside the cell and hide mass of the other sign.
            first, last = 2 * own_left - own_right, 2 * own_right - own_left
            if first * last < 0:
                excess += 2 * min(gap, 2.0) * min(first**2, last**2) / abs(first - last)
            slack[node - 1] = excess
        if has_after:
            cost += gaps[node] * abs(outflow)
            left = shares[0, node] - (_part_of(shares[0, node], destroyed) if outflow == 0 else 0.0)
    return cost


@compiled
def _part_of(share: float, total: float) -> float:
    """As much of `share` as fits in `total`; none if their signs differ."""
    return min(max(share, min(total, 0.0)), max(total, 0.0))
