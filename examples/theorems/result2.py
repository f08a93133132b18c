"""Result 2. The atom term is bounded through the two bases and the data."""

import numpy as np
from theorems.common import BASE, SHIFTED, beside, distance_between, finish, quantile_points, sizes

import priormerge as pm


def draw(general_axes, equality_axes):
    values, n = np.random.default_rng(0).normal(-1, 1, 10_000), sizes(10_000)

    def add(axes, other_alpha, other_base, label):
        a = pm.DirichletProcess(alpha=5, base=BASE)
        b = pm.DirichletProcess(alpha=other_alpha, base=other_base)
        curve = pm.merging_curve(a, b, pm.Data.from_values(values), n=n)
        points = quantile_points(other_base)
        to_data = [pm.bounded_lipschitz(values[:size], points) for size in n]
        bound = pm.theory.atom_bound(5, other_alpha, n, distance_between(BASE, other_base), to_data)
        beside(axes, n, curve.atoms, bound, label)

    add(general_axes, 10, SHIFTED, "A, under its bound")
    worst = pm.theory.atom_bound(5, 10, n, distance_between(BASE, SHIFTED))
    general_axes.plot(n, worst, "--", label="worst case over all data")
    finish(general_axes, "α = 5, N(0, 1) against α = 10, N(1, 2²)", "A")

    add(equality_axes, 5, SHIFTED, "the same α")
    add(equality_axes, 50, BASE, "the same base")
    finish(equality_axes, "Where the bound is an equality", "A")
