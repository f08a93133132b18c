"""Continuous mass on a grid of the line: spreading it onto the nodes, and what that can cost."""

import numpy as np

from priormerge.arrays import Floats
from priormerge.transport.compiled import kernel


@kernel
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
        shares[0, cell] = step * (linear / 2 + step * (square / 3 + step * cubic / 4))
        shares[1, cell] = step * (linear + step * (square + step * cubic)) - shares[0, cell]
    return shares


@kernel
def spreading_slack(
    gaps: Floats, weights: Floats, shares: Floats, flow: Floats, slack: Floats
) -> float:
    """Fill `slack` with what each cell may add to BL when its mass is put back; return BL itself.

    The spread measure's BL is a lower bound. Its optimal `flow` also gives a plan for the true
    measure: mass that is created or destroyed costs 1 wherever it lies, and the rest makes the
    flow vary within its cell, which costs more only if the flow changes direction there.
    """
    cost, left = 0.0, 0.0
    for node in range(len(weights)):
        has_before, has_after = node > 0, node < len(gaps)
        inflow = flow[node - 1] if has_before else 0.0
        outflow = flow[node] if has_after else 0.0
        right = shares[1, node - 1] if has_before else 0.0
        next_left = shares[0, node] if has_after else 0.0
        destroyed = weights[node] + inflow - outflow
        cost += abs(destroyed) + (gaps[node] * abs(outflow) if has_after else 0.0)
        # The side on which nothing flows has the first claim on the mass destroyed.
        for before in (inflow == 0, inflow != 0):
            share = right if before else next_left
            claimed = min(max(share, min(destroyed, 0.0)), max(destroyed, 0.0))
            destroyed -= claimed
            if before:
                right -= claimed
            else:
                next_left -= claimed
        if has_before:
            gap, travelling = gaps[node - 1], abs(left) + abs(right)
            if left * right > 0:
                ends = abs(right) * abs(inflow - left) + abs(left) * abs(inflow + right)
                excess = gap * max(ends / travelling - abs(inflow), 0.0)
            else:
                excess = gap * max(travelling - abs(inflow), 0.0)
            # Two densities may cross inside the cell and hide mass of the other sign.
            first = 2 * shares[0, node - 1] - shares[1, node - 1]
            last = 2 * shares[1, node - 1] - shares[0, node - 1]
            hidden = 0.0
            if first * last < 0:
                hidden = min(first**2, last**2) / abs(first - last)
            slack[node - 1] = min(excess, 2 * travelling) + 2 * min(gap, 2.0) * hidden
        left = next_left
    return cost
