"""Extrapolation from the rare counts, against listed subsamples and known populations."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import priormerge as pm

NAEGLERIA = pm.example("naegleria").data
RANKS = np.arange(1, 300_001)
ZIPF = (RANKS + 10.0) ** -1.3 / ((RANKS + 10.0) ** -1.3).sum()


def sample(shares, n, seed):
    """Counts, and the shares of the labels that they miss."""
    counts = np.random.default_rng(seed).multinomial(n, shares)
    return counts, shares[counts == 0]


def expected_new(unseen, more):
    return -np.expm1(more * np.log1p(-unseen)).sum()


def test_rarefaction_is_the_mean_over_all_subsamples():
    labels = [0, 0, 0, 0, 1, 1, 2, 2, 3, 4]
    curve = pm.extrapolate(pm.Data.from_labels(labels)).curve
    listed = [np.mean([len(set(part)) for part in combinations(labels, m)]) for m in range(11)]
    assert curve.n[:11].tolist() == list(range(11))
    assert curve.distinct[:11] == pytest.approx(listed, abs=1e-10)


def test_the_band_of_rarefaction_holds_subsamples():
    curve, rng = pm.extrapolate(NAEGLERIA).curve, np.random.default_rng(0)
    counts = np.repeat(NAEGLERIA.sizes, NAEGLERIA.multiplicities)
    found = (rng.multivariate_hypergeometric(counts, curve.n[14], size=2000) > 0).sum(axis=1)
    assert 0.85 < np.mean((curve.low[14] <= found) & (found <= curve.high[14])) < 0.95


@pytest.mark.slow
def test_intervals_cover_what_further_samples_bring():
    rng, covered = np.random.default_rng(0), []
    for seed in range(30):
        shares = rng.lognormal(0, rng.uniform(1.5, 3), 3000)
        shares /= shares.sum()
        counts, unseen = sample(shares, 3000, seed)
        e = pm.extrapolate(pm.Data.from_counts(counts), [3000, 27_000])
        new = [(rng.poisson(unseen * more) > 0).sum() for more in e.more]
        share = e.unseen_share.low <= unseen.sum() <= e.unseen_share.high
        covered.append([*((e.low <= new) & (new <= e.high)), share])
    assert (np.mean(covered, axis=0) >= 0.75).all()


def test_a_large_sample_gives_a_close_estimate_and_a_band_that_opens():
    counts, unseen = sample(ZIPF, 30_000, 0)
    e = pm.extrapolate(pm.Data.from_counts(counts), [30_000, 120_000, 3_000_000])
    assert e.new_values[:2] == pytest.approx([expected_new(unseen, m) for m in e.more[:2]], rel=0.1)
    assert e.unseen_share.value == pytest.approx(unseen.sum(), rel=0.06)
    assert (np.diff(e.high / e.low) > 0).all()
    assert not e.notes


def test_an_even_community_runs_out_of_labels():
    counts, unseen = sample(np.full(3000, 1 / 3000), 9000, 0)
    e = pm.extrapolate(pm.Data.from_counts(counts), 90_000)
    assert e.new_values[0] == pytest.approx(len(unseen), rel=0.2)
    assert pm.extrapolate(pm.Data.from_counts([10] * 50)).new_values.max() < 1


@pytest.mark.parametrize("least", [2, 3])
def test_removed_classes_are_estimated_from_the_rest(least):
    counts, unseen = sample(ZIPF, 30_000, 1)
    e = pm.extrapolate(pm.Data.from_counts(counts[counts >= least]), 30_000)
    assert e.removed.low <= ((counts > 0) & (counts < least)).sum() <= e.removed.high
    assert e.unseen_share.low <= unseen.sum() <= e.unseen_share.high
    assert e.unseen_share.value == pytest.approx(unseen.sum(), rel=0.4)
    assert e.low[0] <= expected_new(unseen, 30_000) <= e.high[0]
    assert "look removed" in e.notes[0]


def test_the_last_class_of_a_top_list_is_not_trusted():
    counts, unseen = sample(ZIPF, 30_000, 1)
    kept = np.sort(counts)[::-1][: round(int((counts > 2).sum() + (counts == 2).sum() // 2), -2)]
    e = pm.extrapolate(pm.Data.from_counts(kept))
    assert (e.censoring.counted_from, e.censoring.whole_from) == (2, 3)
    assert e.unseen_share.low <= unseen.sum() <= e.unseen_share.high


def test_with_only_common_labels_left_there_is_no_estimate():
    counts, _ = sample(ZIPF, 30_000, 1)
    e = pm.extrapolate(pm.Data.from_counts(counts[counts >= 10]), 50)
    assert not e.is_estimable
    assert np.isnan(e.new_values[0])
    assert (e.low[0], e.high[0]) == (0, 50)


def test_a_lumped_bin_is_left_out_of_the_fit_and_gives_upper_figures():
    counts, _ = sample(ZIPF, 30_000, 2)
    whole, lumped = (pm.Data.from_counts(each) for each in (counts, counts.clip(max=8)))
    exact, e = pm.extrapolate(whole), pm.extrapolate(lumped)
    assert e.is_at_most
    assert not e.is_irregular
    assert e.unseen_share.value > exact.unseen_share.value
    assert e.new_values[0] == pytest.approx(exact.new_values[0], rel=0.03)  # twice either sample


def test_counts_that_no_random_sample_gives_widen_the_band():
    counts, _ = sample(ZIPF, 100_000, 3)
    smooth = pm.extrapolate(pm.Data.from_counts(counts))
    bumpy = pm.extrapolate(pm.Data.from_counts(np.append(counts, counts[counts == 3])))
    assert (smooth.is_irregular, bumpy.is_irregular) == (False, True)
    assert bumpy.high[0] - bumpy.low[0] > 2 * (smooth.high[0] - smooth.low[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "histogram",
    [{1: 1}, {2: 1}, {1: 50}, {1: 10**12}, {10**12: 3}, {1: 1000, 10: 1000}, {1: 10**9, 2: 10**8}],
)
def test_every_figure_is_ordered_and_possible(histogram):
    e = pm.extrapolate(pm.Data.from_histogram(histogram), [10**15, 0, 1, 1000])
    assert (np.diff([0 * e.low, e.low, e.new_values, e.high, e.more], axis=0) >= 0).all()
    assert 0 <= e.unseen_share.low <= e.unseen_share.value <= e.unseen_share.high <= 1
    assert (np.diff(e.curve.distinct) >= 0).all()
    assert (e.curve.n[0], e.curve.n[-1]) == (0, e.data.n + 10**15)


def test_the_seed_moves_only_the_intervals_and_those_little():
    first, second = (pm.extrapolate(NAEGLERIA, rng=seed) for seed in (0, 1))
    assert first.new_values == pytest.approx(second.new_values, rel=1e-12)
    assert first.high == pytest.approx(second.high, rel=0.01)


@pytest.mark.parametrize("more", [-1, 1.5, [], "many", [[1, 2]], np.nan, range(5000)])
def test_bad_sizes_are_refused(more):
    with pytest.raises(pm.InputError):
        pm.extrapolate(NAEGLERIA, more)


def test_no_data_are_refused():
    with pytest.raises(pm.InputError, match="no observations"):
        pm.extrapolate(pm.Data.empty())


@pytest.mark.slow
@pytest.mark.parametrize("labels", [10_000, 50_000])
def test_a_community_with_two_levels_runs_out_of_labels(labels):
    shares = np.where(np.arange(labels) < labels / 5, 5, 1) / (1.8 * labels)
    covered, errors = [], []
    for seed in range(12):
        counts, unseen = sample(shares, labels, seed)
        e, new = (
            pm.extrapolate(pm.Data.from_counts(counts), 9 * labels),
            expected_new(unseen, 9 * labels),
        )
        assert e.range.new_values.low[0] <= e.new_values[0] <= e.range.new_values.high[0]
        assert not e.is_irregular
        covered.append(e.low[0] <= new <= e.high[0])
        errors.append(abs(e.new_values[0] / new - 1))
    assert np.mean(covered) >= 0.8
    assert np.median(errors) < 0.08


def test_a_large_sample_of_equal_abundances_is_regular_and_pinned():
    counts, unseen = sample(np.full(200_000, 1 / 200_000), 600_000, 0)
    e = pm.extrapolate(pm.Data.from_counts(counts))
    assert e.low[0] <= expected_new(unseen, 600_000) <= e.high[0] < 1.06 * e.low[0]
    assert e.hill_shannon.low <= 200_000 <= e.hill_shannon.high < 202_000
    assert not e.notes


def test_an_exact_sample_that_no_shape_fits_is_not_called_irregular():
    sizes, rates = np.arange(1, 60), np.array([0.05, 0.6, 2.5, 7, 16])
    labels = stats.poisson.pmf(sizes[:, None], rates) @ [4e6, 1e5, 1e6, 1e4, 1e6]
    assert not pm.extrapolate(pm.Data.from_histogram(sizes, labels.round())).is_irregular


@pytest.mark.slow
@pytest.mark.parametrize("least", [1, 2])
def test_diversity_is_corrected_for_unseen_and_removed_labels(least):
    shares = np.random.default_rng(0).lognormal(0, 2, 3000)
    shares /= shares.sum()
    truths, covered, errors = (stats.entropy(shares), shares @ shares), [], []
    for seed in range(20):
        counts, _ = sample(shares, 2000, seed)
        e = pm.extrapolate(pm.Data.from_counts(counts[counts >= least]), 1)
        covered.append(
            [f.low <= x <= f.high for f, x in zip((e.entropy, e.simpson), truths, strict=True)]
        )
        errors.append([e.entropy.value, stats.entropy(counts[counts >= least])] - truths[0])
    ours, plain = np.median(np.abs(errors), axis=0)
    assert (np.mean(covered, axis=0) >= 0.75).all()
    assert ours < plain / 2


def test_simpsons_index_is_the_share_of_pairs_that_agree():
    labels = [0, 0, 0, 0, 1, 1, 2, 2, 3, 4]
    e = pm.extrapolate(pm.Data.from_labels(labels))
    assert e.simpson.value == pytest.approx(np.mean([a == b for a, b in combinations(labels, 2)]))
    assert e.hill_simpson == pytest.approx([1 / e.simpson[at] for at in (0, 2, 1)])


def plots(units, rng):
    """Counts in plots that differ in size, of labels that are clumped."""
    means = np.outer(rng.gamma(3, 1 / 3, units), 150 * ZIPF[:1500])
    return rng.poisson(means * rng.gamma(0.3, 1 / 0.3, means.shape))


def test_a_survey_is_rarefied_by_whole_units():
    table = plots(6, np.random.default_rng(0))
    curve = pm.extrapolate(pm.Survey(table)).curve
    parts = (combinations(table > 0, m) for m in range(1, 7))
    listed = [np.mean([np.any(part, axis=0).sum() for part in each]) for each in parts]
    assert curve.n[[6, -1]].tolist() == [6, 60]
    assert curve.distinct[1:7] == pytest.approx(listed)


@pytest.mark.slow
@pytest.mark.parametrize("least", [1, 2])
def test_intervals_cover_what_further_units_bring(least):
    rng, covered, ratios = np.random.default_rng(0), [], []
    for _ in range(30):
        table = plots(80, rng)
        table *= table >= least
        survey = pm.Survey(table[:20])
        e, new = pm.extrapolate(survey, 60), pm.Survey(table).k - survey.k
        assert any("same filter" in note for note in e.notes) == (least > 1)
        covered.append(e.low[0] <= new <= e.high[0])
        ratios.append(e.new_values[0] / new)
    assert np.mean(covered) >= 0.8
    assert 0.75 < np.median(ratios) < 1.33


def test_the_unseen_share_of_a_survey_is_that_of_the_next_units_labels():
    table = plots(440, np.random.default_rng(1)) > 0
    e, later = pm.extrapolate(pm.Survey(table[:40]), 1), table[40:]
    share = later[:, ~table[:40].any(axis=0)].sum() / later.sum()
    assert e.unseen_share.low <= share <= e.unseen_share.high < 2 * e.unseen_share.low


def test_a_survey_of_one_unit_is_refused():
    with pytest.raises(pm.InputError, match="at least two"):
        pm.extrapolate(pm.Survey([[1, 2, 0]]))


def test_scaled_counts_get_no_estimate():
    counts, _ = sample(ZIPF, 200, 0)
    e = pm.extrapolate(pm.Data.from_counts(4 * counts))
    assert (e.is_estimable, e.removed) == (False, None)
    assert len(e.notes) == 1
    assert "multiple of 4" in e.notes[0]


def test_only_a_plain_filter_on_prevalence_is_taken_for_one():
    frequencies = (plots(30, np.random.default_rng(2)) > 0).sum(axis=0)
    filtered = pm.extrapolate(pm.Survey.from_frequencies(frequencies[frequencies > 1], 30))
    assert 0 < filtered.range.least_removed <= (frequencies == 1).sum() <= filtered.removed.high
    saturated = pm.Survey.from_frequencies([6] * 7 + [7, 7, 8, 9, 20, 30, 30, 30, 30], 30)
    assert pm.extrapolate(saturated).new_values[0] < 1


@pytest.mark.slow
def test_the_unseen_share_covers_the_luck_of_a_nearly_complete_sample():
    rng, covered = np.random.default_rng(0), []
    for counts in rng.multinomial(12_000, np.full(2000, 1 / 2000), 25):
        _, low, high = pm.extrapolate(pm.Data.from_counts(counts), 1).unseen_share
        covered.append(low <= np.mean(counts == 0) <= high)
    assert np.mean(covered) >= 0.8


def test_a_goal_that_the_unseen_share_rules_out_takes_some_effort():
    found = pm.extrapolate(pm.Survey.from_frequencies([4, 3, 3, 3, 2, 2, 2, 2, *[1] * 7], 8))
    assert found.unseen_share.low > 0.05
    assert found.needed.low > 0
    assert len(repr(found)) < 1000


def test_an_early_lump_leaves_the_range_of_the_entropy_near_that_of_a_late_one():
    early, late = ({1: 300, 2: 100, 3: 50} | rest for rest in ({4: 300}, {4: 30, 5: 20, 6: 250}))
    highs = [pm.prior_range(pm.Data.from_histogram(x)).entropy.high for x in (early, late)]
    assert highs[0] == pytest.approx(highs[1], rel=0.15)
