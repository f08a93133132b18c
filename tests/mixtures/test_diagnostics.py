"""Which draws get a verdict: sticking chains, false refits, and weights that tie."""

import numpy as np
import pytest
from mixture_oracles import CASES, all_partitions, assert_within_error, enumerated, prior_draws

import priormerge as pm
from priormerge.mixtures.sampler.diagnostics import Diagnostics

NEAR = ["dp(alpha=1)", "dp(alpha=1.1)"]
KERNEL = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2)
ACROSS, UP = np.repeat([0, 0, 1, 1], 20), np.repeat([0, 1, 0, 1], 20)


def chains(*partitions, draws=400, seed=0):
    """A chain about each partition: in every draw, one observation is in a cluster of its own."""
    labels = np.repeat(np.array(partitions)[:, None], draws, axis=1)
    strays = np.random.default_rng(seed).integers(labels.shape[2], size=(*labels.shape[:2], 1))
    np.put_along_axis(labels, strays, labels.max() + 1, axis=2)
    return labels


def verdicts(pair):
    return {name: each.verdict for name, each in pair.conclusions.items()}


@pytest.mark.parametrize("across", [1, 2, 3])
def test_chains_in_mirrored_modes_lose_only_the_conclusions_that_differ(across):
    mixed_up = chains(*[ACROSS] * across, *[UP] * (4 - across))
    result = pm.compare_allocations(NEAR, [mixed_up, chains(*[UP] * 4, seed=1)])
    assert "different clusterings" in result.posteriors[0].diagnostics.advice
    assert list(verdicts(result.pairs[0]).values())[:3] == ["robust", "robust", "undecided"]
    assert np.isnan(result.pairs[0].conclusions["coclustering"].change)
    assert np.isnan(result.pairs[0].partition_distance.value)


def test_two_runs_that_each_missed_the_other_s_mode_get_no_verdict():
    (pair,) = pm.compare_allocations(NEAR, [chains(*[ACROSS] * 4), chains(*[UP] * 4)]).pairs
    assert all(each.diagnostics.is_reliable for each in pair.posteriors)
    assert pair.is_contradictory
    assert set(verdicts(pair).values()) == {"undecided"}


@pytest.mark.parametrize("moves", [0, 3])
def test_a_frozen_chain_is_not_reliable(moves):
    draws = np.tile(UP, (2000, 1))
    draws[100 : 100 * moves + 100 : 100, 0] = 2
    result = pm.compare_allocations(NEAR, draws)
    assert not result.posteriors[0].diagnostics.is_reliable
    assert "stuck" in result.posteriors[0].diagnostics.advice
    assert set(verdicts(result.pairs[0]).values()) == {"undecided"}


@pytest.mark.slow
def test_our_own_chains_may_all_be_sure_of_one_partition():
    kernel = pm.NormalKernel(mean=0, kappa=1e-6, df=4, scatter=2)
    found = pm.Mixture("dp(alpha=1e-6)", kernel).posterior([0, 0.1, 0.2, 500, 500.1], 200, 0)
    assert np.ptp(found.allocations.max(axis=2)) == 0
    assert found.diagnostics.is_reliable


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alphas", "contradict"), [((1, 2), False), ((2, 1), True), ((1, 1), True), ((1, 4), True)]
)
def test_refits_must_agree_with_their_priors(alphas, contradict):
    rng = np.random.default_rng(0)
    draws = [prior_draws(alpha, 0, 30, 1500, rng) for alpha in alphas]
    (pair,) = pm.compare_allocations(["dp(alpha=1)", "dp(alpha=2)"], draws).pairs
    assert pair.is_contradictory == np.isnan(pair.partition_distance.value) == contradict


@pytest.mark.slow
def test_an_unsettled_count_does_not_cost_the_verdict_on_the_density():
    rng = np.random.default_rng(0)
    y, runs = rng.normal(np.repeat([-5, 5], 200)), []
    for seed in (0, 1):
        runs.append(chains(*[np.repeat([0, 1], 200)] * 4, draws=100, seed=seed))
        for chain, labels in enumerate(runs[-1]):
            labels[:, :chain] = 3 + np.arange(chain)
    (pair,) = pm.compare_allocations([pm.Mixture(p, KERNEL) for p in NEAR], runs, y=y).pairs
    assert list(verdicts(pair).values()) == ["undecided", "robust", "robust", "robust"]
    assert 0.5 < pair.posteriors[0].clusters.error < 2


def test_the_advice_names_a_thinning_that_would_do():
    advice = Diagnostics(1.04, 20, draws=1000, thin=4).advice
    assert "--thin 64 should do" in advice
    assert "a run 16 times as long" in Diagnostics(1.04, 20, draws=1000).advice


@pytest.mark.slow
def test_tied_weights_give_the_exact_posterior_or_nothing():
    y, rng = CASES[0]["values"][:8], np.random.default_rng(0)
    priors = ["dp(alpha=1)", "py(theta=1, sigma=0.2)", "dp(alpha=3)", "dp(alpha=100)"]
    laws, partitions = [enumerated(pm.Mixture(p, KERNEL), y)[0] for p in priors], all_partitions(8)
    for _ in range(3):
        *near, far = pm.compare_allocations(
            priors, rng.choice(partitions, 6000, p=laws[0])
        ).posteriors
        for found, law in zip(near, laws, strict=False):
            assert_within_error(found.clusters, law @ (partitions.max(axis=1) + 1), errors=3.5)
        assert np.isnan(far.clusters.value)


@pytest.mark.slow
def test_reweighted_draws_of_one_prior_give_the_other_prior():
    draws = prior_draws(1, 0, 80, 6000, np.random.default_rng(0))
    others = ["dp(alpha=2)", "py(theta=1, sigma=0.1)", "finite(expected=5, gamma=0.3)"]
    for found in pm.compare_allocations(["dp(alpha=1)", *others], draws).posteriors:
        assert_within_error(found.clusters, found.prior.expected_clusters(80), errors=3.5)
