"""Every general family, followed to n = 10¹² against its known rate."""

import math

import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import special

import priormerge as pm

pytestmark = pytest.mark.slow

DIRICHLET = pm.DirichletProcess(alpha=1)
SIZES = 10 ** np.arange(6, 13)


def curve_of(jumps, k, n=SIZES, **options):
    return pm.regime_curve(DIRICHLET, pm.NormalizedCRM(jumps=jumps), k, n, **options)


def assert_follows(curve, expected, rtol):
    """Both bounds and the predictive's distance are `expected`, but for their rounding."""
    allowed = rtol * expected + 2.5 * curve.array("rounding")
    for found in (curve.lower, curve.upper, curve.predictive):
        assert (np.abs(found - expected) <= allowed).all(), found / expected


@pytest.mark.parametrize(("concentration", "k"), [(3, 100), (10, 100), (10, 7), (3, 1000)])
def test_a_beta_process_becomes_the_dirichlet_process_of_alpha_times_c(concentration, k):
    sizes = np.append(np.geomspace(1e6, 1e12, 19).round(), 100 * 99_999)
    curve = curve_of(pm.BetaJumps(alpha=2, concentration=concentration), k, sizes)
    assert_follows(curve, 2 * (2 * concentration - 1) / curve.n, 2e-3)


def test_uneven_huge_counts_give_what_even_ones_do():
    data = pm.Data.from_counts(10**8 + 1000 * np.arange(100))
    found = pm.distance(DIRICHLET, "crm(jumps=beta(alpha=2, concentration=3))", data)
    assert abs(found.predictive - 10 / data.n) <= found.predictive_error
    assert 0.99 * found.upper < 10 / data.n < 1.01 * found.lower


def test_a_distance_that_lies_in_a_rare_latent_variable_is_not_missed():
    # The two agree unless U is near the counts, which has a chance of order n^-1/2.
    jumps = pm.BetaJumps(alpha=1, concentration=1)
    curve = curve_of(jumps, 10, SIZES // 10, rtol=0.02)  # which starts from the coarsest rule
    assert curve.lower[0] * curve.n[0] > 0.71
    assert (curve.upper * curve.n > 0.71).all()
    assert ((curve.upper - 3 * curve.array("rounding")) * curve.n < 0.74).all()


@pytest.mark.parametrize("sigma", [0.5, 0.8])
def test_a_stable_beta_process_merges_like_n_to_the_sigma_less_one(sigma):
    # U is near the counts n/k, and the unseen mass is U·τ₁(U)/n.
    curve = curve_of(pm.StableBetaJumps(alpha=2, concentration=3, sigma=sigma), 10, SIZES[-3:])
    new = 2 * special.poch(3 + sigma, 1 - sigma) * (curve.n / 10) ** sigma / curve.n
    assert_follows(curve, 2 * new, 0.02)


@pytest.mark.parametrize(("sigma", "power"), [(0.5, 4), (0.5, 0.5), (0.8, 2)])
def test_a_stretched_exponential_follows_its_saddle_point(sigma, power):
    # Each seen jump is near s = n/(kU), and the unseen rate Γ(1 − σ)U^σ balances kβs^β.
    jumps = pm.Jumps.from_density(lambda s: s ** (-1 - sigma) * np.exp(-(s**power)))
    curve, constant = curve_of(jumps, 2, SIZES[-3:]), math.gamma(1 - sigma)
    u = (2 * power * (curve.n / 2) ** power / constant) ** (1 / (sigma + power))
    assert_follows(curve, 2 * constant * u**sigma / curve.n, 0.01)


def test_a_power_tail_merges_like_one_over_n():
    # In the limit U has the density u^(2.5k − 1) e^(−ψ(u)), so U·ψ′(U) has the mean 2.5k.
    jumps = pm.Jumps.from_density(lambda s: s**-1.5 / (1 + s) ** 2)
    curve = curve_of(jumps, 10)
    assert_follows(curve, 2 * (25 - 1) / curve.n, 5e-3)


@pytest.mark.parametrize("k", [1, 10, "n^0.5", "n"])
def test_generalized_gamma_jumps_by_quadrature(k):
    exact = pm.regime_curve(DIRICHLET, "ngg(alpha=3, sigma=0.4)", k, SIZES)
    curve = curve_of(hidden_gamma(3, 0.4), k)
    assert (curve.lower <= exact.upper).all()
    assert (exact.lower <= curve.upper).all()
    np.testing.assert_allclose(curve.upper, exact.upper, rtol=2e-3)
