from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.files.reading_result import example
from priormerge.merging.rate import rate_of


def dp(alpha, base=None):
    return pm.DirichletProcess(alpha=alpha, base=base)


def ngg(alpha, sigma):
    return pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=sigma)


def only_pair(a, b, data, **keywords):
    (pair,) = pm.compare([a, b], data, **keywords).pairs
    return pair


@pytest.mark.slow
def test_dirichlet_processes_merge_like_one_over_n():
    pair = only_pair(dp(1), dp(10), pm.Data.from_counts([10**4] * 10))
    rate = pair.rate
    assert pair.verdict == "merged"
    assert rate.theoretical_slope == -1
    assert rate.slope == pytest.approx(-1, abs=0.02)
    assert rate.slope_error < 0.02
    # The distance is 18 n / ((n + 1) (n + 10)) and a little more: 0.02 from n = 889 on. The
    # computed bound on it gets there later, and the curve finds that size to within 4%.
    bounds = [
        pm.distance(dp(1), dp(10), pm.Data.from_counts([size // 10] * 10)).normalized_upper
        for size in (int(rate.merged_from / 1.04), rate.merged_from + 10)
    ]
    assert rate.merged_from >= 889
    assert bounds[0] > 0.02 >= bounds[1]
    assert pair.curve.normalized_upper[pair.curve.n < rate.merged_from][-1] > 0.02


@pytest.mark.slow
def test_few_clusters_give_the_slow_rate_of_the_generalized_gamma():
    rate = only_pair(dp(1), ngg(1, 0.5), pm.Data.from_histogram({10**11: 5})).rate
    assert rate.growth == pytest.approx(0, abs=1e-9)
    assert rate.theoretical_slope == pytest.approx(-2 / 3)
    assert rate.slope == pytest.approx(-2 / 3, abs=0.02)


@pytest.mark.slow
def test_the_hump_is_found_near_the_geometric_mean_of_the_alphas():
    rate = only_pair(dp(100), dp(400), pm.Data.from_counts([10**4])).rate
    base = stats.norm(0, 1)
    far = pm.Data.from_values([50.0], counts=[10**4])
    assert only_pair(dp(100, base), dp(400, base), far).rate.rises_first
    assert rate.rises_first
    assert not rate.is_monotone
    assert 50 <= rate.peak_n <= 250


@pytest.mark.slow
def test_equal_alphas_fall_monotonically():
    data = pm.Data.from_values(np.random.default_rng(0).normal(size=100))
    rate = only_pair(dp(3, stats.norm(0, 1)), dp(3, stats.norm(1, 1)), data).rate
    assert rate.is_monotone
    assert not rate.rises_first


@pytest.mark.slow
def test_noise_between_orders_is_not_a_rise():
    data = pm.Data.from_counts([500, 500])
    real = only_pair(dp(1), dp(2), data).curve
    rng = np.random.default_rng(0)

    def rate(shape):
        noisy = shape * (1 + 0.05 * rng.standard_normal((5, len(real.n))) * (real.n > 0))
        curve = replace(real, paths={**real.paths, "upper": noisy}, is_averaged=True)
        return rate_of(curve, data, 0.02)

    assert sum(rate(1.0).rises_first for _ in range(100)) <= 5
    assert rate(np.where((real.n > 20) & (real.n < 50), 1.2, 1.0)).rises_first


@pytest.mark.slow
def test_merged_from_is_where_the_bound_stays_under():
    labels = pm.Data.from_labels([0] * 1000 + list(range(1, 300)) + [0] * 30_000)
    pair = only_pair(dp(1), pm.PitmanYor(theta=1, sigma=0.5), labels, keep_order=True)
    assert (pair.curve.upper[pair.curve.n < 1000] <= 0.02).any()
    assert pair.rate.merged_from > 10_000


@pytest.mark.slow
def test_singletons_stall_only_priors_that_theory_keeps_apart():
    data = pm.Data.from_histogram({1: 9_800, 2: 100})
    result = pm.compare([dp(10), dp(10**7), ngg(1, 0.5)], data)
    assert [pair.verdict for pair in result.pairs] == ["apart"] * 3
    assert [pair.rate.is_stalled for pair in result.pairs] == [False, True, True]


def test_a_few_singletons_are_no_sign_of_a_stall():
    assert not only_pair(dp(1), ngg(1, 0.5), pm.Data.from_counts([1] * 4)).rate.is_stalled


def test_a_curve_names_the_bounds_that_won_at_each_size():
    a, b = dp(1, stats.norm()), dp(10, stats.norm())
    values = np.random.default_rng(0).normal(size=500)
    curve = pm.merging_curve(a, b, pm.Data.from_values(values), n=[1, 20, 500])
    direct = [pm.distance(a, b, pm.Data.from_values(values[:n])) for n in curve.n]
    assert list(curve.lower_method) == [each.lower_method for each in direct]
    assert list(curve.upper_method) == [each.upper_method for each in direct]
    assert len(set(curve.upper_method)) > 1


def test_identical_priors_have_no_slope():
    pair = only_pair(ngg(1, 0.5), ngg(1, 0.5), pm.Data.from_counts([5, 3, 1]))
    assert (pair.distance.upper, pair.verdict, pair.rate.merged_from) == (0, "merged", 0)
    assert np.isnan(pair.rate.slope)


@pytest.mark.slow
@pytest.mark.parametrize("counts", [[], [1], [2]])
def test_next_to_no_data_still_get_a_verdict(counts):
    pair = only_pair(dp(1), dp(10), pm.Data.from_counts(counts))
    assert pair.verdict == "apart"
    assert np.isnan(pair.rate.slope)


@pytest.mark.slow
def test_labels_get_the_fitted_families():
    result = pm.compare(None, example("naegleria").data, n=[100])
    dirichlet, gamma, pitman_yor = result.priors
    assert (result.choice.kind, result.choice.used_data) == ("fitted", True)
    assert (dirichlet.alpha, gamma.alpha, pitman_yor.theta) == pytest.approx(
        (369.15, 46.14, 46.24), abs=0.01
    )
    assert [pair.verdict for pair in result.pairs] == ["apart", "apart", "merged"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("counts", "kind", "where"),
    [
        ([1, 1, 1, 1], "panel", "all singletons"),
        ([5000], "panel", "a single species"),
        ([10] * 20, "matched", "the Dirichlet process"),
    ],
)
def test_a_boundary_is_named_and_the_priors_still_differ(counts, kind, where):
    result = pm.compare(None, pm.Data.from_counts(counts), n=[1])
    assert result.choice.kind == kind
    assert {boundary.where for boundary in result.choice.boundaries} == {where}
    assert all(pair.distance.lower > 0 for pair in result.pairs)


@pytest.mark.slow
def test_values_get_a_base_centred_on_them():
    result = pm.compare(None, pm.Data.from_values([1.0, 3.0, 3.0, 9.0]), n=[1])
    assert result.choice.kind == "panel"
    points = np.array([0.0, 4.0, 7.0])
    assert result.priors[0].base.cdf(points) == pytest.approx(stats.norm(4, 3.46).cdf(points))


@pytest.mark.parametrize(
    ("priors", "tolerance", "cause"),
    [
        ([dp(1)], 0.02, "at least 2"),
        ([dp(1), 2.0], 0.02, "Expected a prior"),
        ([dp(1), dp(2)], float("nan"), "tolerance"),
        ([dp(1), dp(2)], -1, "tolerance"),
    ],
)
def test_bad_arguments_are_named(priors, tolerance, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.compare(priors, pm.Data.from_counts([3, 1]), tolerance)
