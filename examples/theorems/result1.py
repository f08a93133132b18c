"""Result 1. Between Dirichlet processes AD = J + A, and A is BL between the predictives."""

import numpy as np
from theorems.common import BASE, SHIFTED, beside, finish, quantile_points, sizes

import priormerge as pm

ALPHA, OTHER_ALPHA = 2, 20


def draw(line_axes, label_axes):
    values, n = np.random.default_rng(0).normal(3, 1, 10_000), sizes(10_000)
    a = pm.DirichletProcess(alpha=ALPHA, base=BASE)
    b = pm.DirichletProcess(alpha=OTHER_ALPHA, base=SHIFTED)
    curve = pm.merging_curve(a, b, pm.Data.from_values(values), n=n)
    predictives = []
    for size in n:
        x, x_weights = predictive(ALPHA, BASE, values[:size])
        y, y_weights = predictive(OTHER_ALPHA, SHIFTED, values[:size])
        predictives.append(pm.bounded_lipschitz(x, y, x_weights, y_weights))
    draw_terms(line_axes, curve, predictives, "α = 2, N(0, 1) against α = 20, N(1, 2²)")

    a, b = pm.DirichletProcess(alpha=ALPHA), pm.DirichletProcess(alpha=OTHER_ALPHA)
    n = sizes(10**12)
    new, other_new = ALPHA / (ALPHA + n), OTHER_ALPHA / (OTHER_ALPHA + n)
    curve = pm.regime_curve(a, b, "n^0.5", n)
    draw_terms(label_axes, curve, 2 * (other_new - new), "The same α on labels, k = √n")


def predictive(alpha, base, values):
    """The atoms and weights of (α P₀ + Σ δ(xᵢ)) / (α + n)."""
    points = quantile_points(base)
    weights = np.concatenate([np.full(len(points), alpha / len(points)), np.ones(len(values))])
    return np.concatenate([points, values]), weights / weights.sum()


def draw_terms(axes, curve, predictives, title):
    jumps = pm.theory.dirichlet_jumps(ALPHA, OTHER_ALPHA, curve.n)
    beside(axes, curve.n, curve.adapted, jumps + predictives, "AD")
    beside(axes, curve.n, curve.atoms, predictives, "atom term A")
    beside(axes, curve.n, curve.jumps, jumps, "jump term J")
    finish(axes, title, "distance")
