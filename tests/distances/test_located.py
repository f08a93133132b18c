"""Jumps that depend on location."""

import numpy as np
import pytest
from scipy import integrate, stats

import priormerge as pm

pytestmark = pytest.mark.slow

UNIFORM = stats.uniform()
DATA = pm.Data.from_values([0.1, 0.6, 0.8, 0.9], [3, 1, 2, 1])
# A mass that varies is a Dirichlet process with alpha = 2, on the density 2x.
RISING = pm.NormalizedCRM(jumps=lambda x: pm.GammaJumps(alpha=4 * x), base=UNIFORM)
EQUIVALENT = pm.DirichletProcess(alpha=2, base=stats.beta(2, 1))
STEPPED = pm.NormalizedCRM(
    jumps=lambda x: pm.GammaJumps(alpha=2, rate=1 if x < 0.7 else 10), base=UNIFORM
)


@pytest.mark.parametrize("data", [None, DATA])
def test_the_bracket_overlaps_that_of_the_same_model_in_closed_form(data):
    other = pm.PitmanYor(theta=1, sigma=0.3, base=stats.norm(1, 1))
    found, expected = (pm.distance(prior, other, data) for prior in (RISING, EQUIVALENT))
    assert 0.9 * expected.lower < found.lower < expected.upper
    assert expected.lower < found.upper < 2 * expected.upper
    assert abs(found.predictive - expected.predictive) < found.predictive_error < 0.05
    assert not found.has_adapted


@pytest.mark.parametrize("base", [stats.norm(), stats.multivariate_normal([0, 0])], ids=["1", "2"])
def test_a_constant_function_gives_the_matched_coupling_of_its_jumps(base):
    jumps = pm.StableBetaJumps(alpha=2, concentration=1.5, sigma=0.3)
    data = pm.Data.from_values(base.rvs(4, random_state=0), [5, 1, 2, 1])
    on_labels = pm.distance(pm.NormalizedCRM(jumps=jumps), pm.DirichletProcess(alpha=4), data)
    located = pm.NormalizedCRM(jumps=lambda x: jumps, base=base)
    found = pm.distance(located, pm.DirichletProcess(alpha=4, base=base), data)
    assert found.upper == pytest.approx(on_labels.upper, rel=2e-3)
    assert found.normalized_upper == pytest.approx(on_labels.normalized_upper, rel=2e-2)
    assert 0 < found.lower < found.upper


def test_draws_average_to_the_predictive():
    posterior = STEPPED.posterior(DATA)
    draws = posterior.sample(2000, rng=0)
    shares = draws.normalized()
    new_below = integrate.quad(posterior.new_value_density, 0, 0.5)[0]
    for values, expected in [
        (draws.total_mass, 1),
        (shares.integrate(lambda x: x == 0.8), posterior.repeat_probabilities[2]),
        (shares.integrate(lambda x: x < 0.5), new_below + posterior.repeat_probabilities[0]),
        (posterior.sample_unseen_mass(2000, rng=1), posterior.new_value_probability),
    ]:
        assert abs(values.mean() - expected) < 4.5 * stats.sem(values)


def test_draws_keep_the_lower_bound_honest():
    other = pm.DirichletProcess(alpha=2, base=UNIFORM)
    found = pm.distance(STEPPED, other, DATA, scale=0.2)
    draws = [prior.posterior(DATA).sample(1500, rng=0).with_filler() for prior in (STEPPED, other)]
    means = pm.bounded_lipschitz(
        *(side.atoms for side in draws), *(side.weights / 1500 for side in draws), scale=0.2
    )
    assert found.mean_bound == pytest.approx(means, abs=0.04)
    assert means - 0.04 < found.lower < found.upper < 1.25 * found.lower
    assert found.normalized_lower < found.normalized_upper


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: pm.NormalizedCRM(jumps=RISING.jumps), "need a base"),
        (lambda: pm.NormalizedCRM(jumps=RISING.jumps, base=stats.poisson(1)), "has atoms"),
        (lambda: pm.NormalizedCRM(jumps=lambda s: 1 / s, base=UNIFORM), "from_density"),
        (lambda: RISING.simulate(10), "depend on location"),
        (lambda: RISING.log_likelihood(DATA), "depend on location"),
        (lambda: pm.distance(RISING, EQUIVALENT, pm.Data.from_counts([2, 1])), "labels"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(attempt, cause):
    with pytest.raises(pm.InputError, match=cause):
        attempt()


def test_each_data_set_of_a_batch_is_its_own():
    datasets = [DATA, pm.Data.empty(), pm.Data.from_values(np.array([0.3]))]
    other = pm.DirichletProcess(alpha=5, base=UNIFORM)
    found = pm.distance_batch(STEPPED, other, datasets, rtol=0.01)
    assert [(each.n, each.k) for each in found] == [(7, 4), (0, 0), (1, 1)]
    assert found[2].upper == pm.distance(STEPPED, other, datasets[2], rtol=0.01).upper


@pytest.mark.parametrize("law", [stats.norm, lambda x: stats.multivariate_normal([x, 0])])
def test_one_model_written_in_two_ways_is_not_apart(law):
    tilted = pm.NormalizedCRM(
        jumps=lambda x: pm.GammaJumps(alpha=2 * np.exp(2 * np.ravel(x)[0] - 2)), base=law(0)
    )
    found = pm.distance(tilted, pm.DirichletProcess(alpha=2, base=law(2)), rtol=0.01)
    assert found.lower == found.normalized_lower == 0


@pytest.mark.parametrize("base", [stats.norm(), stats.multivariate_normal([0, 0])], ids=["1", "2"])
def test_mass_in_a_far_tail_is_not_missed(base):
    heavy = pm.NormalizedCRM(
        jumps=lambda x: pm.GammaJumps(alpha=2 if np.ravel(x)[0] < 3.3 else 2000), base=base
    )
    beyond = 1000 * stats.norm.sf(3.3)
    found = pm.distance(heavy, pm.DirichletProcess(alpha=2, base=base))
    assert min(found.upper, found.normalized_upper) > beyond / (1 + beyond)


def test_a_change_of_shape_in_a_far_tail_is_not_missed():
    usual, fine = pm.GammaJumps(alpha=2), pm.GammaJumps(alpha=2000, rate=1000)
    prior = pm.NormalizedCRM(jumps=lambda x: usual if x < 3.3 else fine, base=stats.norm())
    found = pm.distance(prior, pm.DirichletProcess(alpha=2, base=stats.norm()))
    matched = stats.norm.sf(3.3) * pm.extended_wasserstein(usual, fine) / 2
    assert 0 < found.lower < matched < found.upper < 1.5 * matched
