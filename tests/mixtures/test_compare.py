"""Mixtures compared, by refitting and by reweighting, against exact enumeration."""

import numpy as np
import pytest
import xarray
from mixture_oracles import CASES, all_partitions, assert_within_error, enumerated, model_of

import priormerge as pm
from priormerge.numerics.estimate import Simulated

KERNEL = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2)
Y = CASES[0]["values"][:7]
NEAR = ["dp(alpha=1)", "py(theta=1, sigma=0.15)"]


def change(pair, name):
    return Simulated(pair.conclusions[name].change, pair.conclusions[name].change_error)


def exact_figures(priors):
    """Mean K under each, the mean change in co-clustering, the distance and the log factor."""
    partitions = all_partitions(len(Y))
    (p, first), (q, second) = (enumerated(pm.Mixture(prior, KERNEL), Y) for prior in priors)
    gaps = np.abs(np.tensordot(q - p, partitions[:, :, None] == partitions[:, None], 1))
    means = np.array([p, q]) @ (partitions.max(axis=1) + 1)
    return means, gaps.sum(axis=1) / (len(Y) - 1), np.abs(p - q).sum() / 2, second - first


@pytest.fixture(scope="module")
def posterior():
    return pm.Mixture(NEAR[0], KERNEL).posterior(Y, draws=1000, rng=0)


@pytest.mark.parametrize("case", CASES)
def test_a_pair_matches_the_exact_figures(case):
    result = pm.compare_mixtures(map(model_of, case["models"]), case["values"], draws=2000, rng=0)
    (pair,) = result.pairs
    assert_within_error(pair.partition_distance, case["partition"])
    assert_within_error(pair.log_bayes_factor, case["log_bayes_factor"])
    assert_within_error(pair.cluster_count_distance, case["cluster_count"])
    assert_within_error(pair.largest_coclustering_change, case["coclustering"])
    low, high = sorted(model["clusters"] for model in case["models"])
    assert_within_error(change(pair, "clusters"), 1 - low / high)
    if "density" in case:
        assert_within_error(change(pair, "density"), case["density"])
    assert max(pair.partition_distance.error, pair.log_bayes_factor.error) < 0.03
    assert pair.conclusions["clusters"].verdict == "sensitive"


def test_the_density_change_in_the_plane_is_the_total_variation():
    result = pm.compare_mixtures(
        map(model_of, CASES[3]["models"]), CASES[3]["values"], draws=100, rng=0
    )
    t = np.linspace(-4, 4, 81)
    x, widths = np.sinh(t), np.cosh(t) * 0.1
    first, second = (each.density(np.stack(np.meshgrid(x, x), -1)) for each in result.posteriors)
    assert_within_error(
        change(result.pairs[0], "density"), widths @ abs(first - second) @ widths / 2
    )


def test_one_model_twice_is_robust_and_within_its_error_of_nothing():
    (pair,) = pm.compare_mixtures([NEAR[0]] * 2, Y, draws=1000, rng=0).pairs
    for name in ("clusters", "coclustering", "density"):
        assert pair.conclusions[name].verdict == "robust"
        assert_within_error(change(pair, name), 0)
    assert len(pair.changed_observations) == 0


def test_chains_between_far_apart_models_give_the_bayes_factor():
    far = pm.NormalKernel(mean=0, kappa=1e-3, df=30, scatter=0.003)
    models = [pm.Mixture("dp(alpha=0.01)", KERNEL), pm.Mixture("py(theta=50, sigma=0.5)", far)]
    (pair,) = pm.compare_mixtures(models, Y, draws=500, rng=0).pairs
    assert pair.partition_distance.value > 0.999
    assert_within_error(pair.log_bayes_factor, np.diff([enumerated(m, Y)[1] for m in models]))


def test_chains_that_have_not_mixed_are_undecided():
    (pair,) = pm.compare_mixtures(["dp(alpha=1)", "dp(alpha=100)"], Y, draws=5, rng=0).pairs
    assert {each.verdict for each in pair.conclusions.values()} == {"undecided"}
    assert np.isnan([pair.partition_distance.value, pair.log_bayes_factor.value]).all()


@pytest.mark.parametrize("other", [NEAR[1], "crm(jumps=beta(alpha=1, concentration=1.5))"])
def test_reweighting_gives_the_refit(posterior, other):
    means, changes, distance, log_factor = exact_figures([NEAR[0], other])
    result = pm.compare_allocations([NEAR[0], other], 7 * posterior.allocations - 3)
    (pair,) = result.pairs
    assert_within_error(result.posteriors[1].clusters, means[1])
    assert_within_error(pair.partition_distance, distance)
    assert_within_error(pair.log_bayes_factor, log_factor)
    assert_within_error(change(pair, "coclustering"), changes.mean())
    assert_within_error(pair.observation_changes, changes)
    assert pair.conclusions["density"].verdict == "undecided"


def test_with_the_data_reweighting_reaches_another_kernel_and_the_density(posterior):
    wider = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2.5)
    models = [pm.Mixture(NEAR[0], KERNEL), pm.Mixture(NEAR[0], wider)]
    result = pm.compare_allocations(models, posterior.allocations, y=Y)
    exact = np.exp(enumerated(models[1], [*Y, 4])[1] - enumerated(models[1], Y)[1])
    assert_within_error(result.posteriors[1].density(4), exact)
    with pytest.raises(pm.InputError, match="give y"):
        pm.compare_allocations(models, posterior.allocations)


def test_weights_that_give_out_give_no_estimate_until_there_is_a_refit(posterior):
    priors = [NEAR[0], "dp(alpha=30)"]
    result = pm.compare_allocations(priors, posterior.allocations)
    assert np.isnan(result.posteriors[1].clusters.value)
    assert {each.verdict for each in result.pairs[0].conclusions.values()} == {"undecided"}
    with pytest.raises(pm.SolverError, match="Refit"):
        result.posteriors[1].coclustering  # noqa: B018
    refit = pm.Mixture(priors[1], KERNEL).posterior(Y, draws=700, rng=1, chains=2)
    (pair,) = pm.compare_allocations(priors, [posterior.allocations, refit.allocations]).pairs
    _, changes, distance, log_factor = exact_figures(priors)
    assert_within_error(pair.partition_distance, distance)
    assert_within_error(pair.log_bayes_factor, log_factor)
    assert set(pair.changed_observations) == set(np.flatnonzero(changes > 0.06))


def test_draws_that_never_vary_do_not_vouch_for_a_far_prior():
    result = pm.compare_allocations(["dp(alpha=0.001)", "dp(alpha=10)"], [[0, 0, 1, 1]] * 1000)
    assert result.pairs[0].conclusions["clusters"].verdict == "undecided"


def test_many_observations_are_compared_on_a_sample_of_pairs():
    rng, n = np.random.default_rng(0), 1000
    before = np.tile(np.arange(n) < 500, (200, 1)).astype(int)
    after = before.copy()
    after[:, :20] = rng.integers(2, size=(200, 1))
    (pair,) = pm.compare_allocations(NEAR, [before, after]).pairs
    moved = 1 - after[:, 0].mean()
    assert_within_error(change(pair, "coclustering"), moved * 2 * 20 * 980 / n / (n - 1))
    assert sorted(pair.changed_observations) == list(range(20))


def test_arviz_objects_and_their_files(posterior, tmp_path):
    tree = posterior.to_arviz()
    tree["posterior"]["mu"] = tree["posterior"]["allocations"] + 0.5
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    expected = pm.compare_allocations(NEAR, posterior.allocations).to_csv()
    turned = tree["posterior"]["allocations"].transpose()
    for source in (tree, tree["posterior"].to_dataset(), turned, tmp_path / "fit.nc"):
        assert pm.compare_allocations(NEAR, source).to_csv() == expected
    twice = xarray.Dataset({"z": turned, "counts": turned})
    with pytest.raises(pm.InputError, match="z, counts"):
        pm.compare_allocations(NEAR, twice)
    assert pm.compare_allocations(NEAR, twice, variable="z").n == len(Y)


@pytest.mark.parametrize(
    ("draws", "cause"),
    [
        ([1, 2, 2], "a row for each draw"),
        ([[0.5, 1]], "whole"),
        ([[1, np.nan]], "NaN"),
        ([np.ones((9, 2))] * 3, "np.stack"),
        ([np.ones((9, 2)), np.ones((9, 3))], "different numbers"),
        ("missing.nc", "no file"),
    ],
)
def test_bad_allocations_are_named(draws, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.compare_allocations(NEAR, draws)


def test_a_sweep_samples_few_priors_and_is_right_at_all():
    reference = pm.Mixture(NEAR[0], KERNEL)
    result = pm.mixture_sweep(
        reference, Y, alpha=[0.1, 1, 1.1, 30], sigma=[0, 0.1, 0.7], draws=500, rng=0
    )
    assert 1 < sum(cell.is_sampled for cell in result.cells) < 7
    counts = all_partitions(len(Y)).max(axis=1) + 1
    for cell in result.cells:
        assert_within_error(
            cell.clusters, enumerated(pm.Mixture(cell.prior, KERNEL), Y)[0] @ counts
        )
    assert result.verdicts("clusters")[:, 0].tolist() == [
        "sensitive",
        "robust",
        "robust",
        "sensitive",
    ]


def test_along_n_the_density_merges_and_the_clusters_do_not():
    y = np.random.default_rng(0).normal(np.repeat([-4, 4], 75))
    result = pm.mixture_curve(["dp(alpha=1)", "dp(alpha=4)"], y, n=[6, 150], draws=400, rng=0)
    verdicts = [
        [p.conclusions[name].verdict for p in result.along()] for name in ("density", "clusters")
    ]
    assert verdicts == [["sensitive", "robust"], ["sensitive", "sensitive"]]
