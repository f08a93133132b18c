"""How sharp the bounds are, and each against a route of its own."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import priormerge as pm
from priormerge.distances.bounds.totals import best_wave
from priormerge.spaces.line_variance_bound import least_cell_bound

NORMAL = stats.norm(0, 1)
RNG = np.random.default_rng(0)


def area_between(first, second, end):
    return integrate.quad(lambda s: abs(first(s) - second(s)), 0, end, limit=400, epsabs=1e-12)[0]


def test_two_dirichlet_processes_on_labels_are_exact():
    counts, alphas = [1, 1, 3, 5], (1, 5)
    rates = [alpha + sum(counts) for alpha in alphas]
    seen = sum(
        area_between(*(stats.gamma(count, scale=1 / c).sf for c in rates), 8) for count in counts
    )
    tails = (
        lambda s, a=a, c=c: a * special.exp1(c * s) for a, c in zip(alphas, rates, strict=True)
    )
    expected = seen + area_between(*tails, 4)
    found = pm.distance(
        *(pm.DirichletProcess(alpha=a) for a in alphas), pm.Data.from_counts(counts)
    )
    assert expected * (1 - 1e-6) < found.lower < found.upper < expected * (1 + 1e-6)
    assert (found.lower_method, found.upper_method) == ("piece by piece", "matched coupling")


@pytest.mark.parametrize(
    "other",
    [
        pm.DirichletProcess(alpha=10, base=NORMAL),
        pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=NORMAL),
    ],
    ids=str,
)
def test_the_bracket_is_within_five_percent_on_the_line(other):
    data = pm.Data.from_values(RNG.normal(1, 2, 10**4))
    found = pm.distance(pm.DirichletProcess(alpha=1, base=NORMAL), other, data)
    assert found.upper <= 1.05 * found.lower < found.adapted / 1.6


@pytest.mark.parametrize("base", [NORMAL, stats.cauchy(0, 1)], ids=["normal", "cauchy"])
@pytest.mark.parametrize("sigma", [0, 0.2])
def test_the_variance_bound_copes_with_far_clusters_and_heavy_tails(base, sigma):
    data = pm.Data.from_values(RNG.normal(size=3000) + 1e6 * RNG.integers(3, size=3000))
    a, b = (pm.PitmanYor(theta=1, sigma=s, base=base) for s in (sigma, 0.6))
    found = pm.distance(a, b, data)
    assert found.upper_method == "variance bound"
    assert found.upper <= 1.1 * found.lower


def test_equal_means_are_told_apart_by_the_total_mass():
    found = pm.distance(*(pm.DirichletProcess(alpha=a, base=NORMAL) for a in (1, 9)))
    expected = area_between(stats.gamma(1).cdf, stats.gamma(9, scale=1 / 9).cdf, 40)
    assert found.lower_method == "total mass"
    assert 0.3 < expected * (1 - 1e-5) < found.lower <= expected


@pytest.mark.parametrize(("alpha", "sharpness"), [(3.0, 0.9), (0.01, 0.6)])
def test_total_mass_from_transforms_is_just_below_the_true_distance(alpha, sharpness):
    # At sigma = 1/2 the scaled total mass is inverse Gaussian.
    nig = pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=0.5, base=NORMAL)
    found = pm.distance(nig, pm.DirichletProcess(alpha=40, base=NORMAL))
    laws = stats.invgauss(0.5 / alpha, scale=2 * alpha), stats.gamma(40, scale=1 / 40)
    x = np.geomspace(1e-9, 1e4, 20_000)
    expected = integrate.trapezoid(np.abs(laws[0].cdf(x) - laws[1].cdf(x)), x)
    assert sharpness * expected < found.lower < expected


def test_nearly_equal_random_intensities_are_told_apart_by_the_unseen_mass():
    data = pm.example("naegleria").data
    a = pm.NormalizedGeneralizedGamma(alpha=46.14, sigma=0.6684)
    found = pm.distance(a, pm.PitmanYor(theta=46.24, sigma=0.6685), data)
    assert found.lower_method == "unseen mass"
    assert found.upper < 2 * found.lower


@pytest.mark.parametrize("sigma", [0.99, 0.999])
def test_pieces_find_tails_that_cross_far_below_the_bulk(sigma):
    a, b = pm.NormalizedGeneralizedGamma(alpha=1, sigma=sigma), pm.PitmanYor(theta=1, sigma=0.9)
    found = pm.distance(a, b, pm.Data.from_counts([5, 1, 1]))
    assert found.upper < 1.01 * found.lower


def test_the_wave_is_lipschitz_whatever_it_is_fitted_to():
    frequency = np.tile(2 * np.pi / 3 * np.arange(1, 13), (20, 1))
    wave = best_wave(RNG.normal(size=(20, 12)) + 1j * RNG.normal(size=(20, 12)), frequency)
    phases = np.exp(1j * np.outer(frequency[0], np.linspace(0, 3, 5000)))
    assert 0.8 < np.abs(((1j * frequency * wave) @ phases).real).max() <= 1 + 1e-12


@pytest.mark.parametrize("length", [0.5, 6, 60])
def test_cells_bound_simulated_noise_within_a_small_factor(length):
    x, variances = np.sort(RNG.uniform(0, length, 200)), RNG.exponential(size=200)
    noise = RNG.choice([-1, 1], size=(300, 200)) * np.sqrt(variances)
    simulated = np.mean(
        [pm.bounded_lipschitz(x, x, np.maximum(w, 0), np.maximum(-w, 0)) for w in noise]
    )
    upto = np.cumsum(variances)
    bound = least_cell_bound(np.diff(x), upto, upto[:-1], np.cumsum(np.sqrt(variances)))
    assert simulated < bound < 2 * simulated
