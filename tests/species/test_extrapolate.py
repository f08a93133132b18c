"""Extrapolation from the rare counts, against listed subsamples and known populations."""

from itertools import combinations

import numpy as np
import pytest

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
