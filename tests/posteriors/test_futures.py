"""Simulated futures against the urn scheme and against exact moments."""

from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

import priormerge as pm


def urn_law(prior, counts, more):
    """The exact law of the sorted counts, one observation at a time."""
    law = {tuple(counts): 1.0}
    for _ in range(more):
        following = Counter()
        for state, chance in law.items():
            data = pm.Data.from_counts(state)
            posterior = prior.posterior(data)
            repeats = dict(zip(data.sizes, posterior.predictive_weights, strict=True))
            following[(1, *state)] += chance * posterior.new_value_probability
            for i, count in enumerate(state):
                grown = sorted([*state[:i], count + 1, *state[i + 1 :]])
                following[tuple(grown)] += chance * repeats[count]
        law = following
    return law


@pytest.mark.slow
@pytest.mark.parametrize(
    "prior", [pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5), pm.DirichletProcess(alpha=2)]
)
def test_nested_futures_follow_the_urn(prior):
    posterior, rng = prior.posterior(pm.Data.from_counts([1, 2])), np.random.default_rng(0)
    ends = (list(posterior.futures([2, 4], rng))[-1] for _ in range(800))
    seen = Counter(tuple(np.repeat(end.sizes, end.multiplicities)) for end in ends)
    law = urn_law(prior, [1, 2], 4)
    test = stats.chisquare([seen[state] for state in law], 800 * np.array(list(law.values())))
    assert test.pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(("n", "theta"), [(10**4, 30), (10**9, 3000)])
def test_histogram_has_the_pitman_yor_means(n, theta):
    prior, sigma, rng = pm.PitmanYor(theta=theta, sigma=0.4), 0.4, np.random.default_rng(1)
    edges = np.array([1, 2, 3, 10, 100, 1000])
    found = []
    for _ in range(40):
        *_, data = prior.posterior().futures([n // 100, n // 2, n], rng)
        assert data.n == n
        found.append(np.histogram(data.sizes, edges - 0.5, weights=data.multiplicities)[0])
    # The first observation's count, less one, is beta-binomial; a count j has j observations.
    j = np.arange(1, edges[-1])
    log_ways = np.cumsum(np.log(np.r_[1, (n - j[:-1]) / j[:-1]]))
    log_beta = special.betaln(j - sigma, n - j + theta + sigma) - special.betaln(0.6, theta + sigma)
    expected = np.add.reduceat(n / j * np.exp(log_ways + log_beta), edges[:-1] - 1)
    errors = np.std(found, axis=0) / np.sqrt(40)
    assert np.all(np.abs(np.mean(found, axis=0) - expected) < 4 * errors)


@pytest.mark.slow
def test_a_seen_value_grows_by_a_beta_binomial():
    prior = pm.PitmanYor(theta=2, sigma=0.25, base=stats.norm(100))
    posterior, rng = prior.posterior(pm.Data.from_values([0, 0, 0, 1])), np.random.default_rng(2)
    shares = [posterior.simulate(10**6, rng).counts[0] / 10**6 for _ in range(200)]
    assert stats.kstest(shares, stats.beta(2.75, 3.25).cdf).pvalue > 1e-3


def test_unseen_mass_of_pitman_yor_is_beta():
    data = pm.Data.from_histogram({1: 300, 5: 20})
    draws = pm.PitmanYor(theta=2, sigma=0.9).posterior(data).sample_unseen_mass(4000, rng=3)
    assert stats.kstest(draws, stats.beta(2 + 320 * 0.9, 400 - 320 * 0.9).cdf).pvalue > 1e-3


def test_a_base_with_atoms_gives_ties():
    data = pm.DirichletProcess(alpha=100, base=pm.WeightedPoints([0, 1, 5])).simulate(500, rng=4)
    assert data.points.tolist() == [0, 1, 5]


def test_a_base_on_named_places():
    prior = pm.DirichletProcess(alpha=50, base=pm.WeightedPoints(["oak", "ash", "elm"]))
    posterior = prior.posterior(pm.Data.from_counts({"ash": 950}))
    future = posterior.simulate(10**6, rng=5)
    assert (
        sorted(future.labels) == sorted(prior.simulate(200, rng=5).labels) == ["ash", "elm", "oak"]
    )
    assert future.n == 10**6 + 950
    shares = posterior.sample(400, rng=5).normalized().integrate(lambda name: name == "ash")
    assert stats.kstest(shares, stats.beta(950 + 50 / 3, 100 / 3).cdf).pvalue > 1e-3


def test_impossible_futures_are_refused():
    posterior = pm.DirichletProcess(alpha=1).posterior(pm.Data.from_counts([2]))
    with pytest.raises(pm.InputError, match="10 or more"):
        list(posterior.futures([10, 5]))
    with pytest.raises(pm.LimitError):
        posterior.simulate(10**15)
    with pytest.raises(pm.InputError, match="labels"):
        pm.DirichletProcess(alpha=1, base=stats.norm()).posterior(posterior.data).simulate(3)


@pytest.mark.slow
def test_too_many_draws_of_a_far_future_are_refused():
    posterior = pm.PitmanYor(theta=50, sigma=0.7).posterior(pm.Data.from_counts([5, 2, 1]))
    with pytest.raises(pm.LimitError, match="Look less far"):
        posterior.sample_new_values(10**12, 2000, rng=0)
    assert posterior.sample_new_values(10**12, 3, rng=0).min() > 10**8
