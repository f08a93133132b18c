"""Entropy and Simpson's index, and the quick draws, against closed forms and plain simulation."""

import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import stats
from scipy.special import digamma

import priormerge as pm

NGG = pm.NormalizedGeneralizedGamma
SMALL = pm.Data.from_histogram({1: 5, 2: 2, 4: 1, 9: 1})
DIVERSE = pm.Data.from_histogram({1: 6000, 2: 300, 3: 60, 5: 20, 20: 6, 150: 1})
HUGE = pm.Data.from_histogram({1: 4 * 10**8, 2: 10**8, 10: 10**8, 10**6: 100})


@pytest.mark.parametrize("data", [pm.Data.empty(), SMALL, DIVERSE, HUGE])
@pytest.mark.parametrize(("theta", "sigma"), [(1e-3, 0), (3, 0), (-0.2, 0.3), (1e6, 0.95)])
def test_pitman_yor_has_the_means_of_its_dirichlet_weights(theta, sigma, data):
    shapes, rest, total = data.sizes - sigma, theta + data.k * sigma, theta + data.n
    masses = shapes * data.multiplicities
    entropy = (
        digamma(total + 1) - (masses @ digamma(shapes + 1) + rest * digamma(1 - sigma)) / total
    )
    simpson = (masses @ (shapes + 1) + rest * (1 - sigma)) / total / (total + 1)
    posterior = pm.PitmanYor(theta=theta, sigma=sigma).posterior(data)
    assert (posterior.entropy, posterior.simpson) == pytest.approx((entropy, simpson), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alpha", "sigma", "data", "entropy", "simpson"),
    [
        (2, 0.3, SMALL, 2.251229434284339, 0.2020121385394096),
        (30, 0.9, DIVERSE, 17.09109634585578, 0.0005332188194928239),
    ],
)
def test_both_routes_match_quadrature_of_the_definition(alpha, sigma, data, entropy, simpson):
    for prior in NGG(alpha=alpha, sigma=sigma), pm.NormalizedCRM(jumps=hidden_gamma(alpha, sigma)):
        posterior = prior.posterior(data)
        assert (posterior.entropy, posterior.simpson) == pytest.approx((entropy, simpson), rel=1e-6)


@pytest.mark.slow
def test_simpson_without_data_is_the_chance_of_a_tie():
    prior = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=2, concentration=0.5))
    tie = np.exp(prior.log_likelihood(pm.Data.from_counts([2])))
    assert prior.posterior().simpson == pytest.approx(tie, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "prior",
    [
        pm.DirichletProcess(alpha=stats.gamma(2, scale=30)),
        pm.PitmanYor(theta=1, sigma=0.7),
        pm.NormalizedCRM(jumps=pm.StableBetaJumps(alpha=5, concentration=2, sigma=0.4)),
    ],
    ids=str,
)
def test_quick_draws_follow_the_law_of_whole_draws(prior):
    posterior = prior.posterior(pm.Data.from_histogram({1: 60, 2: 20, 5: 9, 40: 1}))
    rng = np.random.default_rng(0)
    quick, whole = posterior.draw_jumps(1500, rng), posterior.sample(400, rng).normalized()
    for found, expected in [
        (quick.entropy, whole.entropy()),
        (quick.simpson, whole.power_sum(2)),
        (quick.unseen_share, posterior.sample_unseen_mass(1500, rng)),
        (quick.new_values(2000, rng), posterior.sample_new_values(2000, 120, rng)),
    ]:
        assert stats.ks_2samp(found, expected).pvalue > 1e-3


def test_a_base_with_atoms_has_no_diversity():
    with pytest.raises(pm.InputError, match="without atoms"):
        _ = pm.DirichletProcess(alpha=1, base=stats.poisson(3)).posterior().entropy
