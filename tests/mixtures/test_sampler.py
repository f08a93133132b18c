"""The sampler leaves the right law invariant, whatever the prior, dimension or move."""

import numpy as np
import pytest
from mixture_oracles import CASES, all_partitions, assert_within_error, enumerated, model_of
from scipy import stats

import priormerge as pm
from priormerge.mixtures.kernels import normal_drift
from priormerge.mixtures.sampler import chains
from priormerge.mixtures.sampler.diagnostics import mean_of
from priormerge.mixtures.sampler.moves import Chain, Record, advance
from priormerge.mixtures.sampler.partition_table import tabulated
from priormerge.mixtures.sampler.partitions import DrawnPartitions

pytestmark = pytest.mark.slow

BETA = "crm(jumps=stable_beta(alpha=1, concentration=2, sigma=0.3))"
PRIORS = [
    "dp(alpha=1)",
    "dp(alpha=gamma(2, scale=1))",
    "py(theta=-0.2, sigma=0.5)",
    "ngg(alpha=0.5, sigma=0.6)",
    "stable(sigma=0.3)",
    "crm(jumps=beta(alpha=0.5, concentration=1))",
    BETA,
]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("side", [0, 1])
def test_every_figure_matches_the_exact_posterior(case, side):
    exact = case["models"][side]
    posterior = model_of(exact).posterior(case["values"], draws=3000, rng=side)
    assert posterior.allocations.shape == (4, 3000, len(case["values"]))
    assert posterior.clusters.error < 0.02
    assert_within_error(posterior.clusters, exact["clusters"])
    assert_within_error(posterior.cluster_probabilities, exact["cluster_law"])
    assert_within_error(posterior.density(case["points"]), exact["density"])
    together = posterior.coclustering
    assert (np.abs(together[0] - exact["first_with_each"]) <= 4.5 * together.error[0]).all()


@pytest.mark.parametrize("text", PRIORS)
def test_alternating_with_fresh_data_keeps_the_prior(text):
    """A test of the joint distribution of the partition and the data."""
    n, steps, prior, rng = 12, 6000, pm.parse_prior(text), np.random.default_rng(0)
    own = pm.NormalKernel(mean=0, kappa=0.5, df=5, scatter=1).likelihood(np.zeros((n, 1))).private()
    table, labels = tabulated(prior.partition_law, n, n), np.zeros(n, np.int16)
    chain, record = Chain.at(labels, own, table, n, np.ones(1, np.uint64)), Record.empty(own, 1)
    drawn = np.zeros((steps, n), np.int16)
    for step in range(steps):
        sds = rng.chisquare(5, n) ** -0.5
        y = rng.normal(rng.normal(0, sds / 0.5**0.5)[labels], sds[labels])
        chain.points[:] = np.column_stack([y, y**2])
        advance(chain, table, own.arithmetic, own.learner, 8, 1, record)
        drawn[step] = labels
    weights, clusters = np.full((1, steps), 1 / steps), drawn.max(axis=1)[None] + 1
    assert_within_error(mean_of(clusters, weights), prior.expected_clusters(n))
    tie = prior.cluster_probabilities(2)[0]
    assert_within_error(mean_of((drawn[:, 0] == drawn[:, -1])[None], weights), tie)


@pytest.mark.parametrize("dimension", [1, 2, 5])
@pytest.mark.parametrize("proposals", [0, 200])
def test_each_move_is_right_without_the_other(dimension, proposals, monkeypatch):
    monkeypatch.setattr(chains, "_PROPOSALS", proposals)
    y = np.random.default_rng(dimension).normal(size=(6, dimension)) @ np.tri(dimension).T
    kernel = pm.NormalKernel(mean=0.2, kappa=0.3, df=dimension + 1.5, scatter=2 * dimension)
    model = pm.Mixture(pm.PitmanYor(theta=0.5, sigma=0.3), kernel)
    posterior = model.posterior(y, draws=600 if proposals else 10_000, rng=0)
    chances, partitions = enumerated(model, y)[0], all_partitions(6)
    law = np.bincount(partitions.max(axis=1), chances)
    assert_within_error(posterior.cluster_probabilities, law)
    together = np.tensordot(chances, partitions[:, :, None] == partitions[:, None], 1)
    assert_within_error(posterior.coclustering, together)


def test_the_drift_keeps_the_posterior(monkeypatch):
    monkeypatch.setattr(chains, "_LEAST_WEIGHT", 0.6)
    monkeypatch.setattr(normal_drift, "_STEPS_A_ROOT", 0.7)
    rng, kernel = np.random.default_rng(0), pm.NormalKernel(mean=0.2, kappa=1, df=6, scatter=2)
    model = pm.Mixture("py(theta=1, sigma=0.4)", kernel)
    posterior = model.posterior(
        rng.normal(np.repeat([[0, 0], [2, 1]], 20, axis=0)), 2000, 0, chains=1, thin=3
    )
    sampler = chains._Chains(model.prior.partition_law, posterior.likelihood, 1, rng, None, None)
    before, after = posterior.run.partitions, DrawnPartitions(posterior.allocations[0].copy())
    for labels in after.labels:
        sampler.labels[0] = labels
        sampler._drift(0)
    assert (after.labels != before.labels).any(axis=1).mean() > 0.25
    for figure in (lambda z: z.concentrations, lambda z: z.log_marginals(posterior.likelihood)):
        assert abs(stats.ttest_rel(figure(before), figure(after)).statistic) < 4


def test_a_general_crm_predicts_as_the_ratio_of_its_evidences():
    y = [0.36, -0.43, 4.46, 4.29, -2.76]
    model = pm.Mixture(BETA, pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2))
    exact = [np.exp(enumerated(model, [*y, x])[1] - enumerated(model, y)[1]) for x in (0, 9)]
    assert_within_error(model.posterior(y, draws=3000, rng=0).density([0, 9]), exact)


def test_errors_are_calibrated_over_seeds():
    case, scores = CASES[0], []
    exact = case["models"][1]
    for seed in range(80):
        posterior = model_of(exact).posterior(case["values"], draws=250, rng=seed, jobs=1)
        found = posterior.clusters, posterior.density(0)
        truths = exact["clusters"], exact["density"][1]
        scores.append([(f.value - t) / f.error for f, t in zip(found, truths, strict=True)])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.3)


def test_the_seed_alone_sets_the_draws():
    model, y = model_of(CASES[0]["models"][0]), CASES[0]["values"]
    first, second = (model.posterior(y, 50, rng=3, jobs=jobs).allocations for jobs in (1, 2))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, model.posterior(y, 50, rng=4).allocations)


def test_hundreds_of_clusters():
    y = np.repeat(np.arange(300.0), 2) + np.random.default_rng(0).normal(0, 1e-3, 600)
    kernel = pm.NormalKernel(mean=150, kappa=1e-10, df=20, scatter=2e-5)
    posterior = pm.Mixture(pm.DirichletProcess(alpha=50), kernel).posterior(
        y, 10, 0, chains=2, warmup=30
    )
    assert posterior.clusters.value == pytest.approx(300, abs=1)
    assert np.array_equal(posterior.partition[::2], posterior.partition[1::2])
    assert posterior.partition.max() == 299
