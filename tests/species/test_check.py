import numpy as np
import pytest
from hidden_forms import hidden_gamma

import priormerge as pm

EXAMPLE = pm.example("naegleria").data


def samples(prior, n, count):
    rng, posterior = np.random.default_rng(1), pm.parse_prior(prior).posterior()
    return [posterior.simulate(n, rng) for _ in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "tested", "count"),
    [
        ("py(theta=20, sigma=0.5)", "py(fit)", 60),
        ("dp(alpha=40)", "dp(fit)", 100),
        ("py(theta=2, sigma=0.6)", "py(theta=2, sigma=0.6)", 25),
    ],
)
def test_p_values_are_about_uniform_under_a_true_prior(truth, tested, count):
    chances = np.array([pm.check(tested, data).p_value for data in samples(truth, 2000, count)])
    for level in (0.05, 0.5):
        assert abs(np.mean(chances < level) - level) < 3 * np.sqrt(level * (1 - level) / count)


@pytest.mark.slow
def test_expected_classes_are_those_of_samples_with_as_many_labels():
    drawn = samples("py(theta=30, sigma=0.4)", 600, 300)
    found = pm.check("py(theta=30, sigma=0.4)", drawn[0])
    alike = [data for data in drawn if abs(data.k - drawn[0].k) <= 3]
    singletons = np.mean([data.multiplicities[0] for data in alike])
    assert found.expected[0] == pytest.approx(singletons, abs=3)
    assert found.expected.sum() == pytest.approx(found.observed.sum())


@pytest.mark.parametrize(
    ("prior", "data", "is_rejected"),
    [
        ("py(fit)", EXAMPLE, False),
        ("dp(fit)", EXAMPLE, True),
        ("dp(alpha=1)", pm.Data.from_histogram({1: 100}), True),
        ("dp(fit)", pm.Data.from_histogram({1: 10_000, 150: 1}), True),
        ("py(fit)", pm.Data.from_histogram({1: 4 * 10**8, 2: 10**8, 10: 10**8}), True),
        ("dp(fit)", pm.Data.from_counts([5, 2, 1]), False),
    ],
)
def test_verdicts(prior, data, is_rejected):
    assert pm.check(prior, data).is_rejected is is_rejected


@pytest.mark.slow
def test_a_general_crm_is_checked_as_the_named_prior_that_it_is():
    named = pm.check("ngg(alpha=46, sigma=0.6)", EXAMPLE)
    general = pm.check(pm.NormalizedCRM(jumps=hidden_gamma(46, 0.6)), EXAMPLE)
    assert general.expected == pytest.approx(named.expected, rel=1e-6)
    assert general.clusters == pytest.approx(named.clusters, rel=0.02)


@pytest.mark.slow
def test_fit_ranks_the_families_and_charges_for_parameters():
    fits = pm.fit(EXAMPLE)
    assert [each.family for each in fits.ranked] == [
        "generalized gamma",
        "Pitman-Yor",
        "Dirichlet",
        "finite",
    ]
    assert [row["rejected"] for row in fits.rows()] == [True, False, False, True]
    even = pm.fit(pm.Data.from_counts([9, 8, 8, 7, 5, 3]))
    gaps = np.array([row["delta_aic"] for row in even.rows()])
    assert gaps[:3] - gaps[0] == pytest.approx([0, 2, 2], abs=1e-6)
    assert even.best.family == "finite"


def test_default_priors_are_plausible_or_named_as_rejected():
    even = pm.Data.from_counts(np.random.default_rng(0).geometric(0.02, 200))
    choice = pm.choose_priors(None, even)
    logs = np.array([prior.log_likelihood(even) for prior in choice.priors])
    assert choice.kind == "matched"
    assert 0.3 < np.ptp(logs[:3]) < 3
    assert list(choice.rejected) == [0, 1, 2]  # only the finite family has so few singletons
    assert pm.choose_priors(None, EXAMPLE).rejected == pytest.approx({0: 53.84}, abs=0.01)
    assert list(pm.choose_priors(None, pm.Data.from_histogram({1: 50})).rejected) == [0, 1, 2]


def test_one_observation_tests_no_prior():
    found = pm.check("dp(alpha=1000)", pm.Data.from_counts([1]))
    assert np.isnan(found.p_value)
    assert not found.is_rejected
