"""Result 5. Generalized gamma and Dirichlet merge at the rate max(n^(−1/(1+σ)), k/n)."""

import numpy as np
from theorems.common import beside, finish, sizes

import priormerge as pm

DIRICHLET = pm.DirichletProcess(alpha=1)


def draw(curve_axes, slope_axes):
    n, prior = sizes(10**12), pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5)
    for regime in ("n^0.8", "n^0.6", "log n"):
        curve = pm.regime_curve(prior, DIRICHLET, regime, n)
        rate = np.array(
            [pm.theory.merging_rate(0.5, *point).value for point in zip(n, curve.k, strict=True)]
        )
        beside(curve_axes, n, curve.adapted, rate * curve.adapted[-1] / rate[-1], f"k = {regime}")
    finish(curve_axes, "σ = 0.5; each line is drawn through the last dot", "$W_{AD}$")

    growths = np.linspace(0, 1, 21)
    for sigma in (0.25, 0.5, 0.75):
        slopes = [final_slope(sigma, growth) for growth in growths]
        expected = [pm.theory.rate_exponent(sigma, growth) for growth in growths]
        beside(slope_axes, growths, slopes, expected, f"σ = {sigma}")
    slope_axes.set(title="The switch at γ = σ/(1+σ)", xlabel="γ, where $k = n^γ$")
    slope_axes.set(ylabel="slope of $W_{AD}$ from n = 10¹¹ to 10¹²")
    slope_axes.legend()


def final_slope(sigma, growth):
    prior = pm.NormalizedGeneralizedGamma(alpha=1, sigma=sigma)
    before, after = pm.regime_curve(prior, DIRICHLET, lambda n: n**growth, [1e11, 1e12]).adapted
    return np.log10(after / before)
