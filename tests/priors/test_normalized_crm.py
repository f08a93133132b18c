import math
import pickle

import numpy as np
import pytest
from hidden_forms import hidden_gamma
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import priormerge as pm

HISTOGRAMS = [
    {1: 1},
    {1: 30, 2: 7, 9: 2, 55: 1},
    {10**9: 1000, 1: 5},
    {1: 6 * 10**8, 2: 10**8},
    {1: 10**12},
]
STABLE_BETA = pm.NormalizedCRM(jumps=pm.StableBetaJumps(alpha=2, concentration=1.5, sigma=0.3))
SMALL = pm.Data.from_counts([1, 1, 2, 5])


def assert_mean(draws, expected):
    assert abs(draws.mean() - expected) < 4.5 * draws.std() / math.sqrt(len(draws))


@pytest.mark.slow
@pytest.mark.parametrize("histogram", HISTOGRAMS)
@pytest.mark.parametrize(
    ("alpha", "sigma", "rate"), [(1e-3, 0, 1e9), (46, 0.67, 1), (2, 0.95, 1e-6)]
)
def test_the_general_route_agrees_with_the_generalized_gamma(alpha, sigma, rate, histogram):
    data = pm.Data.from_histogram(histogram)
    found = pm.NormalizedCRM(jumps=hidden_gamma(alpha, sigma, rate)).posterior(data)
    named = pm.NormalizedGeneralizedGamma.from_rate(alpha=alpha, sigma=sigma, rate=rate)
    expected = named.posterior(data)
    assert_allclose(found.new_value_probability, expected.new_value_probability, rtol=1e-7)
    assert_allclose(found.predictive_weights, expected.predictive_weights, rtol=1e-7)
    levels = [1e-6, 0.3, 0.99]
    log_u = expected.latent.quantile_of_log(levels)
    # The log density is a sum of k terms, so its rounding grows with k and with log U.
    tolerance = np.ptp(log_u) * (1e-6 + 3e-17 * data.k * np.abs(log_u).max())
    assert_allclose(found.latent.quantile_of_log(levels) - math.log(rate), log_u, atol=tolerance)


def test_a_typed_generalized_gamma_is_the_named_prior_with_its_own_units():
    jumps = pm.Jumps.from_density(lambda s: 3 * s**-1.5 * np.exp(-4 * s) / math.sqrt(math.pi))
    prior, named = pm.NormalizedCRM(jumps=jumps), pm.NormalizedGeneralizedGamma(alpha=6, sigma=0.5)
    assert prior.gamma_form() == named
    posterior = prior.posterior(SMALL)
    assert_allclose(posterior.latent.quantile(0.3), 4 * named.posterior(SMALL).latent.quantile(0.3))
    assert_allclose(posterior.psi(5), 6 * (3 - 2))


@pytest.mark.slow
def test_stable_beta_posterior_against_the_theorem_by_plain_quadrature():
    constant = 2 / special.beta(0.7, 1.8)

    def tau(m, u):
        return constant * special.beta(m - 0.3, 1.8) * special.hyp1f1(m - 0.3, m + 1.5, -u)

    def integral(counts):
        def density(u):
            psi = integrate.quad(lambda v: tau(1, v), 0, u)[0]
            return u ** (sum(counts) - 1) * math.exp(-psi) * math.prod(tau(m, u) for m in counts)

        pieces = [(0, 30), (30, 3000)]
        total = sum(integrate.quad(density, *piece)[0] for piece in pieces)
        return total / math.gamma(sum(counts)), density

    total, density = integral([1, 1, 2, 5])
    posterior = STABLE_BETA.posterior(SMALL)
    assert_allclose(
        posterior.new_value_probability, integral([1, 1, 2, 5, 1])[0] / total, rtol=1e-6
    )
    assert_allclose(posterior.predictive_weights[2], integral([1, 1, 2, 6])[0] / total, rtol=1e-6)
    assert_allclose(posterior.latent.density(4), density(4) / total / math.gamma(9), rtol=1e-6)
    assert_allclose(posterior.tau(3, 2), tau(3, 2))


def test_u_with_two_distant_modes():
    # Jumps of two very different sizes: either kind can explain the data.
    jumps = pm.Jumps.from_density(lambda s: (3 * np.exp(-1e6 * s) + 0.05 * np.exp(-s)) / s)
    data = pm.Data.from_counts([40, 30])
    log_u = np.linspace(-10, 40, 2001)
    u = np.exp(log_u)
    logs = 70 * log_u - 3 * np.log1p(u / 1e6) - 0.05 * np.log1p(u)
    for m in (40, 30):
        logs += np.logaddexp(math.log(3) - m * np.log(1e6 + u), math.log(0.05) - m * np.log1p(u))
    density = np.exp(logs - logs.max())
    density /= np.trapezoid(density, log_u)
    latent = pm.NormalizedCRM(jumps=jumps).posterior(data).latent
    assert_allclose(latent.density_of_log(log_u), density, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ferguson-klass", "compound-poisson"])
def test_draws_average_to_the_predictive(method):
    posterior = STABLE_BETA.posterior(SMALL)
    draws = posterior.sample(1500, rng=0, method=method)
    assert_mean(draws.total_mass, 1)
    shares = draws.normalized()
    assert_mean(shares.integrate(lambda code: code == 3), posterior.predictive_weights[2])
    assert_mean(shares.integrate(lambda code: code < 0), posterior.new_value_probability)


def test_prior_draws_have_the_laplace_transform():
    totals = STABLE_BETA.sample(3000, rng=1).total_mass
    assert_mean(np.exp(-2 * totals), math.exp(-STABLE_BETA.jumps.scaled().laplace_exponent(2)))


@pytest.mark.slow
@pytest.mark.parametrize("data", [None, SMALL, pm.Data.from_histogram({1: 60, 4: 20})])
def test_futures_agree_with_the_generalized_gamma(data):
    found = pm.NormalizedCRM(jumps=hidden_gamma(1, 0.4, 7)).posterior(data)
    named = pm.NormalizedGeneralizedGamma.from_rate(alpha=1, sigma=0.4, rate=7).posterior(data)
    expected = named.expected_new_values(50)
    assert_mean(found.sample_new_values(50, 150, rng=0), expected)
    assert found.expected_new_values(50) == pytest.approx(expected, rel=0.02)
    shares = [posterior.sample_unseen_mass(2000, rng=1) for posterior in (found, named)]
    assert stats.ks_2samp(*shares).pvalue > 1e-3


def test_simulation_is_nested_and_reaches_a_trillion():
    prior = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=2, concentration=3), base=stats.norm())
    data = prior.simulate(20, rng=0)
    futures = list(prior.posterior(data).futures([0, 10, 10**12], rng=0))
    assert [future.n for future in futures] == [20, 30, 10**12 + 20]
    assert set(data.points) == set(futures[0].points) <= set(futures[1].points)
    assert futures[2].k == pytest.approx(6 * math.log(1e12), rel=0.3)


def test_priors_are_values():
    assert pickle.loads(pickle.dumps(STABLE_BETA)) == STABLE_BETA
    assert pm.parse_prior(str(STABLE_BETA)) == STABLE_BETA


def test_refusals():
    with pytest.raises(pm.InputError, match="finite intensity"):
        pm.NormalizedCRM(jumps=pm.Jumps.from_density(lambda s: s**-0.5 * np.exp(-s)))
    with pytest.raises(pm.InputError, match="has atoms"):
        pm.NormalizedCRM(jumps=STABLE_BETA.jumps, base=stats.poisson(3))
    with pytest.raises(pm.InputError, match="from_density"):
        pm.NormalizedCRM(jumps=3)
    assert pm.NormalizedCRM(jumps=pm.GammaJumps(alpha=1), base=stats.poisson(3)).gamma_form()


@pytest.mark.slow
def test_a_concentration_of_1e_minus_8():
    # As alpha × c falls, a beta process becomes the Dirichlet process with that concentration.
    prior = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=5e-9, concentration=2))
    posterior = prior.posterior(pm.Data.from_counts([6, 3, 1]))
    assert posterior.new_value_probability == pytest.approx(1e-9, rel=1e-6, abs=0)
    assert prior.simulate(100, rng=0).k == 1


@pytest.mark.slow
def test_a_latent_variable_past_floating_point_is_a_solver_error():
    prior = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=1e-13, concentration=2))
    with pytest.raises(pm.SolverError, match="too small"):
        prior.posterior(pm.Data.from_counts([6, 3, 1])).latent.quantile(0.5)
