"""What must hold for every prior, however it is defined."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import stats

import priormerge as pm

pytestmark = pytest.mark.slow

PRIORS = {
    "dirichlet": pm.DirichletProcess(alpha=3),
    "gamma hyperprior": pm.DirichletProcess(alpha=stats.gamma(4)),
    "bounded hyperprior": pm.DirichletProcess(alpha=stats.Uniform(a=1, b=6)),
    "discrete hyperprior": pm.DirichletProcess(alpha=stats.poisson(2, loc=1)),
    "generalized gamma": pm.NormalizedGeneralizedGamma(alpha=2, sigma=0.4),
    "pitman-yor": pm.PitmanYor(theta=2, sigma=0.3),
    "negative theta": pm.PitmanYor(theta=-0.2, sigma=0.5),
    "finite": pm.Finite(expected=6, gamma=0.7),
    "finite and even": pm.Finite(expected=9, gamma=30),
    "gamma jumps": pm.NormalizedCRM(jumps=pm.GammaJumps(alpha=2, rate=5)),
    "stable-beta jumps": pm.NormalizedCRM(
        jumps=pm.StableBetaJumps(alpha=3, sigma=0.3, concentration=1)
    ),
}
NAMED = [name for name, prior in PRIORS.items() if hasattr(prior, "fit")]
COUNTS = np.array([1, 4, 1, 2])
LABELS = pm.Data.from_counts(COUNTS)
VALUES = pm.Data.from_values([-1.0, 0.5, 2.0, 3.0], COUNTS)

every_prior = pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
every_named_prior = pytest.mark.parametrize("prior", [PRIORS[name] for name in NAMED], ids=NAMED)


def assert_mean(draws, expected):
    error = np.std(draws, axis=0) / np.sqrt(len(draws))
    assert np.all(np.abs(np.mean(draws, axis=0) - expected) < 4 * error)


@every_prior
def test_is_an_immutable_picklable_value(prior):
    posterior = prior.posterior(LABELS)
    chance, draws = posterior.new_value_probability, posterior.sample(2, rng=0)
    copy = pickle.loads(pickle.dumps(posterior))
    assert copy.prior == posterior.prior
    assert copy.new_value_probability == chance
    assert np.array_equal(copy.sample(2, rng=0).weights, draws.weights)
    assert hash(dataclasses.replace(prior)) == hash(prior)
    assert dataclasses.replace(prior, base=stats.norm()) != prior
    with pytest.raises(dataclasses.FrozenInstanceError):
        prior.base = None


@every_prior
def test_predictive_is_a_probability(prior):
    posterior = prior.posterior(LABELS)
    repeats = posterior.predictive_weights @ LABELS.multiplicities
    assert posterior.new_value_probability + repeats == pytest.approx(1, rel=1e-9)
    assert prior.posterior().new_value_probability == 1


@every_prior
def test_normalized_draws_average_to_the_predictive(prior):
    posterior = prior.posterior(LABELS)
    draws = posterior.sample(1500, rng=1, tolerance=0.01)
    assert_mean(draws.total_mass, 1)
    shares = draws.normalized()
    assert_mean(shares.integrate(lambda code: code < 0), posterior.new_value_probability)
    assert_mean(shares.integrate(lambda code: code == 1), posterior.predictive_weights[-1])


@every_prior
def test_two_observations_tie_as_often_as_draws_say(prior):
    shares = prior.sample(1500, rng=2, tolerance=0.003).normalized()
    ties = np.add.reduceat(shares.weights**2, shares.offsets[:-1])
    assert_mean(ties, prior.posterior(pm.Data.from_counts([1])).predictive_weights[0])


@every_prior
def test_draws_on_the_line_follow_the_base(prior):
    posterior = dataclasses.replace(prior, base=stats.norm()).posterior(VALUES)
    shares = posterior.sample(1000, rng=3, tolerance=0.01).normalized()
    expected = posterior.new_value_probability / 2 + posterior.predictive_weights[0]
    assert_mean(shares.integrate(lambda x: x < 0), expected)


@every_prior
def test_futures_extend_the_data(prior):
    base = stats.multivariate_normal([0, 0])
    data = pm.Data.from_values([[0, 1], [2, 3]], [3, 1])
    for future in dataclasses.replace(prior, base=base).posterior(data).futures([0, 5, 300], rng=4):
        counts = dict(zip(map(tuple, future.points), future.counts, strict=True))
        assert all(counts[tuple(x)] >= c for x, c in zip(data.points, data.counts, strict=True))
        data = future
    assert data.n == 304


@every_prior
def test_simulated_data_are_ordered_and_seeded(prior):
    data = prior.simulate(50, rng=5)
    assert data.n == 50
    assert np.array_equal(data.order, prior.simulate(50, rng=5).order)
    assert np.all(np.diff(np.unique(data.order, return_index=True)[1]) > 0)
    assert prior.simulate(0).n == 0
    assert len(dataclasses.replace(prior, base=stats.norm()).simulate(9, rng=5).order) == 9


@every_named_prior
def test_cluster_probabilities_agree_with_their_mean(prior):
    chances = prior.cluster_probabilities(40)
    assert chances.sum() == pytest.approx(1, rel=1e-9)
    assert chances @ np.arange(1, 41) == pytest.approx(prior.expected_clusters(40), rel=1e-9)


@every_named_prior
def test_likelihood_grows_by_the_predictive(prior):
    posterior, before = prior.posterior(LABELS), prior.log_likelihood(LABELS)
    new = prior.log_likelihood(pm.Data.from_counts([1, 4, 1, 2, 1])) - before
    repeat = prior.log_likelihood(pm.Data.from_counts([1, 5, 1, 2])) - before
    assert np.exp(new) == pytest.approx(posterior.new_value_probability, rel=1e-9)
    assert np.exp(repeat) == pytest.approx(posterior.predictive_weights[-1], rel=1e-9)
    assert posterior.expected_new_values(1) == pytest.approx(np.exp(new), rel=1e-9)


@every_named_prior
def test_simulated_summaries_have_the_exact_means(prior):
    posterior = prior.posterior(LABELS)
    assert_mean(posterior.sample_unseen_mass(2000, rng=6), posterior.new_value_probability)
    assert_mean(posterior.sample_new_values(500, 300, rng=7), posterior.expected_new_values(500))


@every_named_prior
def test_a_batch_of_states_equals_each_alone(prior):
    n, k = np.array([[1e12, 5, 1, 5, 1e12], [1e6, 2, 1, 2, 40]])
    z = np.linspace(-7, 7, 29)
    together = prior.latent_law(n, k).at_scores(np.arange(5)[::-1], z)[::-1]
    assert np.all(np.diff(together) >= 0)
    for row, odds in enumerate(prior.new_value_odds(n, k)):
        alone = prior.latent_law(n[[row]], k[[row]]).at_scores(np.array([0]), z)
        assert alone[0] == pytest.approx(together[row], rel=1e-7)
        assert prior.new_value_odds(n[[row]], k[[row]]) == pytest.approx(odds, rel=1e-9)
