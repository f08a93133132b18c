import numpy as np
import pytest
from scipy import stats

import priormerge as pm


def test_a_dirichlet_process_predicts_its_closed_forms():
    data = pm.Data.from_counts([50, 30, 20])
    (found,) = pm.implications([pm.DirichletProcess(alpha=20)], data, 400, draws=2000).predictions
    assert found.new_value_probability == pytest.approx(20 / 120)
    assert found.new_value_interval == pytest.approx(stats.beta(20, 100).interval(0.9), rel=0.03)
    chances = 20 / (120 + np.arange(400))
    assert found.new_values == pytest.approx(chances.sum())
    cdf = stats.poisson_binom(chances).cdf(np.arange(100))
    assert found.new_values_interval == pytest.approx(np.searchsorted(cdf, [0.05, 0.95]), abs=1)
    with pytest.raises(pm.InputError, match="on the line"):
        found.cdf(0.0)


def test_the_predictive_distribution_function_steps_at_the_data():
    prior = pm.PitmanYor(theta=2, sigma=0.5, base=stats.uniform(0, 10))
    (found,) = pm.implications([prior], pm.Data.from_values([4, 1, 1, 1])).predictions
    new, at_one, at_four = 3 / 6, 2.5 / 6, 0.5 / 6
    expected = [0, new * 0.09, new * 0.1 + at_one, new * 0.4 + at_one + at_four, 1]
    assert found.cdf([-1, 0.9, 1, 4, 10]) == pytest.approx(expected)


EXAMPLE = pm.example("naegleria").data


def test_merged_priors_can_disagree_on_the_new_labels():
    words = pm.Data.from_counts(np.ceil(2e5 / np.arange(1, 20_000) ** 1.35).astype(int))
    (pair,) = pm.compare(["dp(fit)", "py(fit)"], words, n=[], tolerance=0.05).pairs
    assert pair.verdict == "merged"
    verdicts = {name: each.verdict for name, each in pair.conclusions.items()}
    assert verdicts["new_values"] == verdicts["unseen_share"] == "sensitive"
    assert verdicts["entropy"] == verdicts["simpson"] == "robust"


def test_changes_and_shifts_follow_their_definitions():
    data = pm.Data.from_counts([50, 30, 20])
    result = pm.implications(["dp(alpha=20)", "dp(alpha=23)"], data, draws=4000)
    found, (first, second) = result.pairs[0].conclusions, result.predictions
    laws = stats.beta(20, 100), stats.beta(23, 100)
    gap = laws[1].mean() - laws[0].mean()
    assert found["unseen_share"].change == pytest.approx(gap / laws[1].mean())
    shift = 2 * gap / (laws[0].std() + laws[1].std())
    assert found["unseen_share"].shift == pytest.approx(shift, rel=0.05)
    ratio = first.hill_shannon.value / second.hill_shannon.value
    assert found["entropy"].change == pytest.approx(1 - ratio)


@pytest.mark.slow
def test_a_fit_carries_the_uncertainty_of_its_parameter():
    data = pm.Data.from_counts([40, 9, 5, 2, 1, 1, 1])
    fitted = pm.DirichletProcess.fit(data)
    priors = [fitted, pm.DirichletProcess(alpha=fitted.alpha)]
    unsure, sure = pm.implications(priors, data, 10**6, draws=4000).predictions
    assert unsure.new_values == sure.new_values
    alphas, rng = np.linspace(0.01, 15, 1500), np.random.default_rng(0)
    weights = np.exp([pm.DirichletProcess(alpha=a).log_likelihood(data) for a in alphas])
    weights /= 1 + alphas
    drawn = rng.choice(alphas, 10**5, p=weights / weights.sum())
    expected = np.quantile(rng.poisson(drawn * np.log1p(10**6 / (drawn + data.n))), [0.05, 0.95])
    assert unsure.new_values_interval == pytest.approx(expected, abs=2)
    assert np.ptp(unsure.new_values_interval) > 1.7 * np.ptp(sure.new_values_interval)
    assert not pm.implications([fitted], EXAMPLE).predictions[0].allows_for_fit


@pytest.mark.slow
def test_intervals_on_a_huge_histogram_hold_their_means():
    data = pm.Data.from_histogram({1: 4 * 10**8, 2: 10**8, 3: 5 * 10**7, 10: 5 * 10**7})
    for each in pm.implications(None, data, [1, 10**9, 10**12]).predictions:
        for value, low, high in (each.unseen_share, *each.ahead[1:], each.entropy, each.simpson):
            assert low < value < high < 1.001 * low


@pytest.mark.slow
def test_no_unseen_share_is_given_as_if_singletons_had_been_counted():
    data = pm.Data(EXAMPLE.sizes[1:], 10 * EXAMPLE.multiplicities[1:])
    result = pm.implications(["dp(fit)", "py(fit)"], data)
    assert np.isnan([row["new_value_probability"] for row in result.rows()]).all()
    assert result.pairs[0].conclusions["new_values"].verdict == "undecided"
    assert {each.new_value_probability for each in pm.fit(data).fits} == {None}


def test_each_sample_gets_its_own_fit_and_sizes():
    samples = {"a": EXAMPLE, "b": pm.Data.from_counts([9, 4, 1, 1]), "c": pm.Data.from_counts([1])}
    rows = pm.predict_samples(["dp(fit)"], samples, more=[10, 100]).rows()
    assert [(row["sample"], row["more"]) for row in rows] == [
        *((name, more) for name in "ab" for more in (10, 100)),
        ("c", None),
    ]
    alone = pm.DirichletProcess.fit(samples["b"]).posterior(samples["b"])
    assert rows[3]["new_values"] == pytest.approx(alone.expected_new_values(100))
    assert "all singletons" in rows[4]["problem"]


def test_new_values_that_are_almost_surely_none_are_robust():
    priors, data = ["dp(alpha=1)", "dp(alpha=3)"], pm.Data.from_counts([10**6, 10**5, 1])
    found = pm.implications(priors, data, more=10).pairs[0].conclusions["new_values"]
    means = np.array([10, 30]) / data.n  # of two nearly Bernoulli counts
    assert found.shift == pytest.approx(np.ptp(means) / np.sqrt(means).mean(), rel=0.01)
    assert found.verdict == "robust"


def test_the_priors_chosen_for_a_sample_record_those_that_its_check_rejects():
    data = pm.Data.from_histogram({1: 300, 2: 20, 3: 150, 4: 10, 50: 30})
    found = pm.predict_samples(None, {"bumpy": data}, draws=20).samples[0].result
    assert [each.is_rejected for each in found.predictions] == [True] * 3
    assert list(found.choice.rejected) == [0, 1, 2]


def conclusions(priors, counts, more=None, **options):
    return (
        pm.implications(priors, pm.Data.from_counts(counts), more, **options).pairs[0].conclusions
    )


@pytest.mark.slow
def test_equal_means_do_not_hide_different_spreads():
    priors, counts = ["dp(alpha=8)", "dp(alpha=gamma(0.5, scale=50))"], [3, 2, 1, 1, 1]
    found = conclusions(priors, counts, 1000, draws=4000)["new_values"]
    posteriors = [pm.parse_prior(each).posterior(pm.Data.from_counts(counts)) for each in priors]
    drawn = [each.sample_new_values(1000, 2000, rng=1) for each in posteriors]
    expected = stats.wasserstein_distance(*drawn) / max(map(np.mean, drawn))
    assert found.change == pytest.approx(expected, rel=0.1)
    assert found.verdict == "sensitive"


def test_a_share_near_one_is_judged_by_what_is_left():
    found = conclusions(["dp(alpha=240)", "dp(alpha=9990)"], [1] * 10)["unseen_share"]
    assert found.change == pytest.approx((0.04 - 0.001) / 0.04, rel=1e-3)
    assert found.verdict == "sensitive"


def test_a_difference_that_nobody_could_care_about_is_robust():
    found = conclusions(["dp(alpha=1)", "dp(alpha=1.5)"], [10**5] * 10)
    assert found["unseen_share"].change > 0.3
    assert found["unseen_share"].verdict == found["new_values"].verdict == "robust"


@pytest.mark.slow
def test_noise_alone_makes_no_change():
    changes = [
        conclusions(["dp(alpha=1)"] * 2, [3, 1], rng=seed)["unseen_share"] for seed in range(12)
    ]
    assert all(each.change <= 3 * each.change_error for each in changes)
    assert {each.verdict for each in changes} == {"robust"}


def test_without_draws_there_is_no_verdict_and_every_other_figure_is_the_same():
    sites, priors = {"a": pm.example("naegleria").data}, ["dp(alpha=330)", "py(fit)"]
    quick, whole = (pm.predict_samples(priors, sites, draws=d).found["a"] for d in (0, 50))
    for own, other in zip(quick.predictions, whole.predictions, strict=True):
        assert (own.new_values, own.check.p_value) == (other.new_values, other.check.p_value)
    assert quick.extrapolation.rows() == whole.extrapolation.rows()
    assert np.isnan(quick.predictions[0].entropy.low)
    assert quick.pairs[0].conclusions["new_values"].verdict == "undecided"
    assert "new_values" in quick.pairs[0].means_differ == whole.pairs[0].means_differ
