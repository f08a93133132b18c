"""Result 4. With one α the distance only falls. With one base it can rise first."""

import numpy as np
from theorems.common import BASE, SHIFTED, beside, distance_between, finish, sizes

import priormerge as pm


def draw(falling_axes, rising_axes):
    values, n = np.random.default_rng(0).normal(10, 1, 10_000), sizes(10_000, 40)
    data = pm.Data.from_values(values)
    for alpha in (1, 10, 100):
        a, b = (pm.DirichletProcess(alpha=alpha, base=base) for base in (BASE, SHIFTED))
        expected = alpha / (alpha + n) * distance_between(BASE, SHIFTED)
        beside(falling_axes, n, pm.merging_curve(a, b, data, n=n).adapted, expected, f"α = {alpha}")
    finish(falling_axes, "N(0, 1) against N(1, 2²)", "AD", "linear")

    # Data this far from the base are the worst case, so its bound is attained.
    a, b = (pm.DirichletProcess(alpha=alpha, base=BASE) for alpha in (20, 500))
    curve = pm.merging_curve(a, b, data, n=n)
    beside(rising_axes, n, curve.adapted, pm.theory.dirichlet_guarantee(20, 500, n), "AD")
    beside(rising_axes, n, curve.atoms, pm.theory.atom_bound(20, 500, n), "A")
    beside(rising_axes, n, curve.jumps, pm.theory.dirichlet_jumps(20, 500, n), "J")
    rising_axes.axvline(pm.theory.peak_size(20, 500), color="grey", linestyle=":", label="√(αα′)")
    finish(rising_axes, "α = 20 against 500, data far from the base", "distance", "linear")
