import numpy as np
import pytest

import priormerge as pm

SHARES = 1 / np.arange(1, 601) ** 1.1 / (1 / np.arange(1, 601) ** 1.1).sum()


def clumped(seed, units):
    rng = np.random.default_rng(seed)
    return rng.poisson(300 * SHARES * rng.gamma(0.3, 1 / 0.3, (units, len(SHARES))))


def split(table):
    samples = {f"plot {at}": pm.Data.from_counts(row) for at, row in enumerate(table)}
    return samples, pm.Data.from_counts(table.sum(axis=0))


@pytest.mark.slow
def test_from_five_samples_on_the_pooled_row_takes_them_as_units():
    table = clumped(0, 5)
    pooled = pm.extrapolate_samples(*split(table)).pooled.result
    assert pooled.more.tolist() == [5, 20, 45]
    assert pooled.new_values == pytest.approx(pm.extrapolate(pm.Survey(table)).new_values)
    assert pm.extrapolate_samples(*split(table[:4])).pooled.result.size == table[:4].sum()


def test_samples_whose_labels_do_not_match_the_pooled_data_are_not_units():
    samples, _ = split(clumped(0, 5))
    apart = pm.Data.from_counts(np.concatenate([each.counts for each in samples.values()]))
    assert pm.extrapolate_samples(samples, apart).pooled.result.size == apart.n


@pytest.mark.slow
def test_observations_become_whole_units_for_the_priors_and_the_rare_counts_alike():
    table = clumped(1, 6)
    more = round(2.2 * table.sum() / 6)
    found = pm.predict_samples(["dp(fit)"], *split(table), more=more, draws=400).pooled.result
    assert (found.more, found.extrapolation.more[0]) == (round(table.sum() / 3), 2)
    alone = pm.implications(["dp(fit)"], split(table)[1], draws=400).predictions[0].entropy
    entropy = found.predictions[0].entropy
    assert entropy.value == alone.value
    assert entropy.high - entropy.low > 2 * (alone.high - alone.low)


@pytest.mark.slow
@pytest.mark.parametrize("units", [3, 12])
def test_the_pooled_row_survives_singletons_removed_from_each_sample(units):
    table = clumped(2, 2 * units)
    table *= table > 1
    found = pm.extrapolate_samples(*split(table[:units]))
    new = pm.Survey(table).k - found.pooled.k
    assert found.pooled.result.low[0] <= new <= found.pooled.result.high[0] < 4 * new


@pytest.mark.slow
def test_a_filter_that_no_one_sample_shows_is_seen_in_them_all():
    samples = {at: pm.Data.from_counts([90, 31, 12, 5, 3, 2]) for at in range(8)}
    assert not pm.extrapolate(samples[0]).censoring.lacks_rare
    assert pm.extrapolate_samples(samples).found["0"].censoring.counted_from == 2


@pytest.mark.slow
def test_the_effort_for_a_coverage_holds_the_effort_that_it_took():
    rng, covered, ratios = np.random.default_rng(3), [], []
    for _ in range(40):
        labels, first = np.unique(drawn := rng.choice(600, 20_000, p=SHARES), return_index=True)
        order = np.argsort(first)
        took = first[order][np.searchsorted(np.cumsum(SHARES[labels[order]]), 0.9)] + 1 - 500
        needed = pm.extrapolate(pm.Data.from_labels(drawn[:500]), 1, coverage=0.9).needed
        covered.append(needed.low <= took <= needed.high)
        ratios.append(needed.value / took)
    assert np.mean(covered) >= 0.85
    assert 0.7 < np.median(ratios) < 1.5


def test_no_effort_is_needed_past_the_goal_and_none_is_known_far_from_it():
    assert pm.extrapolate(pm.Data.from_counts([500, 300, 100, 40, 9, 2, 1])).needed == (0, 0, 0)
    assert pm.extrapolate(pm.Data.from_histogram({1: 10**6, 2: 20})).needed.low == np.inf
