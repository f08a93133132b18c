"""Mixtures compared, by refitting and by reweighting, against exact enumeration."""

from dataclasses import replace

import numpy as np
import pytest
import xarray
from mixture_oracles import CASES, all_partitions, assert_within_error, enumerated, model_of
from scipy import stats

import priormerge as pm
from priormerge.numerics.estimate import Simulated

pytestmark = pytest.mark.slow

KERNEL = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2)
Y = CASES[0]["values"][:7]
NEAR = ["dp(alpha=1)", "py(theta=1, sigma=0.15)"]


def change(pair, name):
    return Simulated(pair.conclusions[name].change, pair.conclusions[name].change_error)


def exact_figures(priors):
    """Mean K under each, the change in co-clustering, the distance and the log factor."""
    partitions = all_partitions(len(Y))
    (p, first), (q, second) = (enumerated(pm.Mixture(prior, KERNEL), Y) for prior in priors)
    same = (partitions[:, :, None] == partitions[:, None]) & ~np.eye(len(Y), dtype=bool)
    a, b = np.tensordot([p, q], same, 1)
    gaps, totals = np.abs(a - b).sum(axis=1), np.maximum(a, b).sum(axis=1)
    means = np.array([p, q]) @ (partitions.max(axis=1) + 1)
    return (
        means,
        (gaps.sum() / totals.sum(), gaps / totals),
        np.abs(p - q).sum() / 2,
        second - first,
    )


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
    assert list(pair.conclusions) == ["clusters", "large_clusters", "coclustering", "density"]
    for name in pair.conclusions:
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
    means, (whole, changes), distance, log_factor = exact_figures([NEAR[0], other])
    result = pm.compare_allocations([NEAR[0], other], 7 * posterior.allocations - 3)
    (pair,) = result.pairs
    assert_within_error(result.posteriors[1].clusters, means[1])
    assert_within_error(pair.partition_distance, distance)
    assert_within_error(pair.log_bayes_factor, log_factor)
    assert_within_error(change(pair, "coclustering"), whole)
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
    _, (_, changes), distance, log_factor = exact_figures(priors)
    assert_within_error(pair.partition_distance, distance)
    assert_within_error(pair.log_bayes_factor, log_factor)
    assert set(pair.changed_observations) == set(np.flatnonzero(changes > 0.25))


def test_draws_that_never_vary_do_not_vouch_for_a_far_prior():
    result = pm.compare_allocations(["dp(alpha=0.001)", "dp(alpha=10)"], [[0, 0, 1, 1]] * 1000)
    assert result.pairs[0].conclusions["clusters"].verdict == "undecided"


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
    result = pm.mixture_curve(
        [pm.Mixture(f"dp(alpha={a})", KERNEL) for a in (1, 4)], y, n=[6, 150], draws=400, rng=0
    )
    verdicts = [
        [p.conclusions[name].verdict for p in result.along()] for name in ("density", "clusters")
    ]
    assert verdicts == [["sensitive", "robust"], ["sensitive", "sensitive"]]


def test_any_function_of_the_partition_is_compared_by_its_whole_law(posterior):
    summaries = {"largest": lambda z: np.bincount(z).max() / 7, "tied": lambda z: z[0] == z[1]}
    result = pm.compare_allocations(NEAR, posterior.allocations, summaries=summaries)
    p, q = (enumerated(pm.Mixture(prior, KERNEL), Y)[0] for prior in NEAR)
    for name, summary in summaries.items():
        x = np.array([summary(z) for z in all_partitions(len(Y))], float)
        exact = stats.wasserstein_distance(x, x, p, q) / max(p @ x, q @ x)
        assert_within_error(change(result.pairs[0], name), exact)
        assert_within_error(result.posteriors[1].mean_of(summary), q @ x)
    assert "tied_verdict" in result.rows()[0]
    for bad in ({"clusters": len}, {"sizes": np.bincount}, {"none": lambda z: np.nan}, [len]):
        with pytest.raises(pm.InputError, match="summar"):
            pm.compare_allocations(NEAR, posterior.allocations, summaries=bad)


def test_the_panel_brackets_the_kernel_and_rules_models_out_rightly():
    y, kernel = (
        [-3.1, -3, -2.9, -3.05, 3, 3.1, 2.9, 3.05],
        "normal(mean=0, kappa=0.01, df=20, scatter=2)",
    )
    result = pm.compare_mixtures([pm.Mixture(NEAR[0], kernel)], y, draws=500, rng=0)
    assert isinstance(result.posteriors[3].prior, pm.Finite)
    assert [each.kernel.scatter for each in result.posteriors] == [2, 2, 2, 2, 0.5, 18]
    exact = [enumerated(each, y)[1] for each in result.posteriors]
    for pair in result.pairs:
        assert_within_error(pair.log_bayes_factor, np.diff(np.take(exact, pair.places)))
    assert result.ruled_out == {5: 0}
    assert exact[0] - exact[5] > np.log(100)


def test_the_bayes_factor_is_bounded_where_the_draws_do_not_overlap():
    models = [pm.Mixture(prior, KERNEL) for prior in ("dp(alpha=0.001)", "dp(alpha=300)")]
    rng, exact = np.random.default_rng(0), [enumerated(model, Y) for model in models]
    draws = [rng.choice(all_partitions(len(Y)), 4000, p=p) for p, _ in exact]
    (pair,) = pm.compare_allocations(models, draws).pairs
    low, high = pair.log_bayes_bounds
    assert np.isnan(pair.log_bayes_factor.value)
    assert -np.inf < low < exact[1][1] - exact[0][1] < high < np.inf


def test_the_bayes_factor_of_a_kernel_that_learns():
    hyperprior = stats.gamma(1.5, scale=2)
    models = [pm.Mixture(NEAR[0], replace(KERNEL, scatter=each)) for each in (hyperprior, 8)]
    nodes = hyperprior.ppf((np.arange(40) + 0.5) / 40)
    logs = [
        enumerated(pm.Mixture(NEAR[0], replace(KERNEL, scatter=s)), Y[:5])[1] for s in (8, *nodes)
    ]
    exact = logs[0] - np.log(np.exp(logs[1:]).mean())
    for sign in (1, -1):
        (pair,) = pm.compare_mixtures(models[::sign], Y[:5], draws=1000, rng=0).pairs
        assert_within_error(pair.log_bayes_factor, sign * exact)
