"""Result 6. On continuous data, generalized gamma and Dirichlet priors need not merge."""

from theorems.common import BASE, SHIFTED, beside, distance_between, finish, sizes

import priormerge as pm

SIGMA = 0.5


def draw(wrong_axes, right_axes):
    draw_limits(wrong_axes, SHIFTED)
    wrong_axes.set_ylim(bottom=0)
    finish(wrong_axes, "σ = 0.5, base N(0, 1), data from N(1, 2²)", "distance", "linear")
    draw_limits(right_axes, BASE)
    finish(right_axes, "Data from the base: only $W_{BL}$ tends to 0", "distance")


def draw_limits(axes, truth):
    a = pm.NormalizedGeneralizedGamma(alpha=1, sigma=SIGMA, base=BASE)
    b = pm.DirichletProcess(alpha=1, base=BASE)
    n = sizes(100_000)
    curve = pm.merging_curve(a, b, pm.Data.from_values(truth.rvs(n[-1], random_state=0)), n=n)
    misfit = distance_between(BASE, truth)
    beside(axes, n, curve.adapted, pm.theory.adapted_limit(SIGMA, misfit), "$W_{AD}$")
    axes.fill_between(
        n, curve.lower, curve.upper, color="C1", alpha=0.3, label="bounds on $W_{BL}$"
    )
    if misfit:
        axes.axhline(pm.theory.distance_limit(SIGMA, misfit), color="C1")
