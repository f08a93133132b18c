"""The laws of V and U against their defining densities, evaluated in many digits."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import priormerge as pm
from priormerge.priors.prior_batch import PriorBatch

SCORES = np.array([-6.0, -2.5, -0.3, 1.0, 3.0, 6.0])


def quantiles(prior, n, k, z=SCORES):
    return prior.latent_law(np.array([float(n)]), np.array([float(k)])).at_scores(np.array([0]), z)[
        0
    ]


def odds(prior, n, k):
    return prior.new_value_odds(np.array([float(n)]), np.array([float(k)]))[0]


def integrate(log_density, edges):
    """Nodes, and their shares of the mass, for a Gauss rule between each pair of edges."""
    x, w = np.polynomial.legendre.leggauss(20)
    nodes = edges[:-1, None] + np.diff(edges)[:, None] * (x + 1) / 2
    with mp.workdps(50):
        logs = [log_density(mp.mpf(y)) for y in nodes.flat]
        peak = max(logs)
        masses = np.array([float(mp.exp(value - peak)) for value in logs]).reshape(nodes.shape)
    masses *= np.diff(edges)[:, None] * w
    return nodes, masses / masses.sum()


def assert_scores(masses, z):
    """The edges were quantiles at the scores z, with further panels outside them."""
    panels = masses.sum(axis=1)
    below, above = np.cumsum(panels)[:-1], np.cumsum(panels[::-1])[::-1][1:]
    found = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
    assert found[2:-2] == pytest.approx(z, abs=1e-6)


def padded(edges):
    low, high = edges[1] - edges[0], edges[-1] - edges[-2]
    return np.r_[
        edges[0] - low * np.array([25, 8, 2]), edges, edges[-1] + high * np.array([2, 8, 25])
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alpha", "sigma", "n", "k"),
    [
        (1, 0.5, 1, 1),
        (30, 0.6, 959, 473),
        (1e10, 0.999, 2, 2),
        (1e-8, 0.999, 1e12, 1e12),
        (1e-8, 1e-14, 1e12, 1e12),
        (1e-8, 1e-14, 1e12, 3),
        (1e-2, 1e-3, 10, 2),
        (1e10, 1e-14, 1e12, 5),
        (5, 0.3, 1e14, 1e6),
    ],
)
def test_generalized_gamma(alpha, sigma, n, k):
    prior = pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=sigma)
    z = np.linspace(-7, 7, 29)
    log_u = prior.latent_u(n, k).log_at_scores(z)

    def log_density(y):
        growth = mp.log1p(mp.exp(y))
        return (k * mp.mpf(sigma) - n) * growth + n * y - mp.expm1(sigma * growth) * alpha / sigma

    nodes, masses = integrate(log_density, padded(log_u))
    assert_scores(masses, z)
    v = alpha * np.exp(sigma * np.logaddexp(0, nodes))
    assert quantiles(prior, n, k, z) == pytest.approx(
        alpha * np.exp(sigma * np.logaddexp(0, log_u)), rel=1e-9
    )
    chance = odds(prior, n, k) / (1 + odds(prior, n, k))
    assert chance == pytest.approx(np.sum(masses * v * special.expit(nodes)) / n, rel=1e-9, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hyperprior", "log_prior", "n", "k"),
    [
        (stats.gamma(2), lambda v: mp.log(v) - v, 959, 473),
        (stats.gamma(2), lambda v: mp.log(v) - v, 1e12, 30),
        (stats.gamma(2), lambda v: mp.log(v) - v, 2.3e9, 6e7),
        (stats.halfcauchy(), lambda v: -mp.log1p(v**2), 0, 0),
        (stats.halfcauchy(), lambda v: -mp.log1p(v**2), 1e12, 1e12),
        (stats.halfcauchy(), lambda v: -mp.log1p(v**2), 1e12, 1e12 - 5),
        (stats.halfcauchy(), lambda v: -mp.log1p(v**2), 1e12, 5e11),
        (stats.exp(stats.Normal(sigma=3)), lambda v: -mp.log(v) - mp.log(v) ** 2 / 18, 50, 1),
    ],
)
def test_hyperprior(hyperprior, log_prior, n, k):
    prior, z = pm.DirichletProcess(alpha=hyperprior), np.linspace(-6, 6, 25)

    def log_density(y):
        v = mp.exp(y)
        with mp.workdps(100):
            return log_prior(v) + (k + 1) * y + mp.loggamma(v) - mp.loggamma(v + n)

    nodes, masses = integrate(log_density, padded(np.log(quantiles(prior, n, k, z))))
    assert_scores(masses, z)
    v = np.exp(nodes)
    if n:
        expected = np.sum(masses * v / (v + n)) / np.sum(masses * n / (v + n))
        assert odds(prior, n, k) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "hyperprior",
    [
        stats.uniform(0, 10),
        stats.beta(0.5, 0.5, loc=1, scale=4),
        stats.gamma(0.001, scale=1000),
        stats.gamma(1e6, scale=1e-5),
        stats.pareto(0.5),
        stats.triang(0.3, scale=20),
        stats.rv_histogram(([1, 2, 0, 3], [1, 2, 3, 4, 9]), density=True)(),
        stats.poisson(4, loc=1),
        stats.geom(1e-3),
        stats.rv_discrete(values=([0.5, 2, 100], [0.2, 0.3, 0.5])),
    ],
)
def test_without_data_alpha_has_its_hyperprior(hyperprior):
    z = SCORES[1:-1]
    found = quantiles(pm.DirichletProcess(alpha=hyperprior), 0, 0, z)
    assert found == pytest.approx(hyperprior.ppf(special.ndtr(z)), rel=1e-6, abs=2e-300)


def test_a_bounded_hyperprior_piles_up_at_its_end():
    # Near 10 the posterior of log(10 / alpha) is exponential, with a rate of about k.
    found = quantiles(pm.DirichletProcess(alpha=stats.uniform(0, 10)), 1e9, 1e7, SCORES[:4])
    assert np.log(10 / found) == pytest.approx(-special.log_ndtr(SCORES[:4]) / 1e7, rel=1e-4)


@pytest.mark.parametrize("hyperprior", [stats.zipf(3), stats.randint(1, 5000), stats.geom(0.01)])
def test_discrete_hyperprior_against_the_sum(hyperprior):
    v, n, k = np.arange(1.0, 200_000), 100, 80
    masses = hyperprior.pmf(v) * np.exp(k * np.log(v) + special.gammaln(v) - special.gammaln(v + n))
    expected = masses @ (v / (v + n)) / (masses @ (n / (v + n)))
    assert odds(pm.DirichletProcess(alpha=hyperprior), n, k) == pytest.approx(expected, rel=1e-9)


def test_discrete_hyperprior_after_a_trillion():
    n, k, v = 10**12, 200, range(1, 40)
    with mp.workdps(50):
        masses = [mp.mpf(i) ** k / mp.rf(i, n) / 2**i for i in v]
        chance = float(mp.fdot(masses, [mp.mpf(i) / (i + n) for i in v]) / sum(masses))
    found = odds(pm.DirichletProcess(alpha=stats.geom(0.5)), n, k)
    assert found == pytest.approx(chance / (1 - chance), rel=1e-9, abs=0)


@pytest.mark.parametrize("shape", [0.01, 1, 7.5, 1e5])
def test_pitman_yor_is_gamma(shape):
    found = quantiles(pm.PitmanYor(theta=(shape - 1) / 2, sigma=0.5), 5, 1)
    expected = stats.gamma.isf(special.ndtr(-SCORES), shape, scale=0.5)
    assert found == pytest.approx(expected, abs=1e-7 * np.sqrt(shape))


def test_generalized_gamma_is_constant_only_without_data():
    law = pm.NormalizedGeneralizedGamma(alpha=2, sigma=0.5).latent_law(np.r_[0.0, 3], np.r_[0.0, 2])
    assert law.is_random.tolist() == [False, True]
    assert np.all(law.at_scores(np.array([0]), SCORES) == 2)


def test_public_law_of_u():
    # With gamma jumps, U / (1 + U) is Beta(n, alpha).
    prior = pm.NormalizedGeneralizedGamma(alpha=2.5, sigma=0)
    law, exact = prior.posterior(pm.Data.from_counts([3, 4])).latent, stats.betaprime(7, 2.5)
    assert law.density([-1, 0.3, 40]) == pytest.approx(exact.pdf([-1, 0.3, 40]), rel=1e-9)
    assert law.quantile([1e-6, 0.5, 0.99]) == pytest.approx(exact.ppf([1e-6, 0.5, 0.99]), rel=1e-7)
    assert stats.kstest(law.sample(5000, rng=0), exact.cdf).pvalue > 1e-3
    with pytest.raises(pm.InputError, match="probabilities"):
        law.quantile(1.5)


def test_a_density_that_scipy_underflows_is_refused():
    class Exponential(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

        def _cdf(self, x):
            return -np.expm1(-x)

    with pytest.raises(pm.SolverError, match="tail"):
        odds(pm.DirichletProcess(alpha=Exponential(a=0)()), 1e6, 1e5)


@pytest.mark.parametrize(("n", "k"), [(100, 40), (500, 85), (10**9, 10**6)])
@pytest.mark.parametrize("is_finite", [False, True])
def test_the_grid_behind_the_draws_agrees_with_the_exact_law(n, k, is_finite):
    priors = [
        pm.Finite(expected=2 * k, gamma=x)
        if is_finite
        else pm.NormalizedGeneralizedGamma(alpha=k / 3, sigma=x)
        for x in (0.01, 0.3, 0.9)
    ]
    state, rows = (np.full(3, float(n)), np.full(3, float(k))), np.arange(3)
    batches = PriorBatch(priors), PriorBatch(priors, is_rough=True)
    exact, rough = (each.latent_law(*state).at_scores(rows, np.arange(-2.0, 3)) for each in batches)
    assert 0 < np.max(np.abs(rough - exact).max(axis=1) / np.ptp(exact, axis=1)) < 0.01
    exact, rough = (each.log_partition_weight(*state) for each in batches)
    assert rough == pytest.approx(exact, abs=1e-3, rel=0)
