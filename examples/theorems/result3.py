"""Result 3. n·J tends to C·(α′ − α), so two Dirichlet processes merge like 1/n."""

from theorems.common import beside, finish, sizes

import priormerge as pm


def draw(constant_axes, rate_axes):
    n, constant = sizes(10**12, 40), pm.theory.jump_constant()
    for alpha, other_alpha in [(1, 2), (10, 100), (1, 10_000)]:
        a, b = pm.DirichletProcess(alpha=alpha), pm.DirichletProcess(alpha=other_alpha)
        curve = pm.regime_curve(a, b, "log n", n)
        difference, label = other_alpha - alpha, f"α = {alpha}, α′ = {other_alpha:,}"
        beside(constant_axes, n, n * curve.jumps / difference, constant, label)
        beside(rate_axes, n, curve.adapted, (constant + 2) * difference / n, label)
    finish(constant_axes, f"The constant C = {constant:.10f}", "n·J / (α′ − α)", "linear")
    finish(rate_axes, "On labels, AD approaches (C + 2)(α′ − α) / n", "AD")
