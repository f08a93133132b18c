import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from waits import cases, merged_by

import priormerge as pm
from priormerge.merging.settings import Settings
from priormerge.species.population import RareCounts

DATA = pm.Data.from_histogram({1: 20, 2: 10, 6: 10})
DP = pm.DirichletProcess(alpha=1)


def test_between_dirichlet_processes_on_labels_the_forecast_is_enough_and_not_much_more():
    other = pm.DirichletProcess(alpha=50)
    result = pm.forecast(DP, other, DATA, futures=5)

    def upper_after(more):
        return pm.distance(DP, other, pm.Data.from_counts([1] * 100 + [int(more)])).upper

    assert result.outcome == "simulated"
    assert upper_after(0.9 * result.additional) > 0.02 > upper_after(1.1 * result.additional)
    assert result.interval[0] <= result.additional <= result.interval[1] <= result.guarantee
    assert upper_after(result.guarantee) <= 0.02


@pytest.mark.slow
def test_half_of_independent_futures_have_merged_by_the_median():
    truth = pm.PitmanYor(theta=5, sigma=0.5)
    result = pm.forecast(DP, truth, DATA, tolerance=0.1, futures=41)
    slower = result.scenarios[1]
    assert slower.additional > result.scenarios[0].additional
    assert result.guarantee is None

    rng, merged = np.random.default_rng(1), 0
    for _ in range(40):  # the urn scheme, one observation at a time
        counts = np.repeat(DATA.sizes, DATA.multiplicities).astype(float)
        for _ in range(int(slower.additional)):
            chances = np.cumsum([*(counts - 0.5), 5 + 0.5 * len(counts)])
            drawn = np.searchsorted(chances, rng.random() * chances[-1])
            counts = np.append(counts, 0.0) if drawn == len(counts) else counts
            counts[drawn] += 1
        merged += pm.distance(DP, truth, pm.Data.from_counts(counts), rtol=1e-2).upper <= 0.1
    assert 10 <= merged <= 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("futures", "level", "outside"), [(7, 0.75, 0), (21, 0.9, 0), (39, 0.9, 1)]
)
def test_an_interval_claims_no_more_than_its_futures_cover(futures, level, outside):
    other = pm.PitmanYor(theta=5, sigma=0.25)
    scenario = pm.forecast(DP, other, DATA, tolerance=0.1, futures=futures).scenarios[1]
    # A further future is equally likely to fall in each of the gaps between those simulated.
    assert scenario.level == level <= (futures - 1 - 2 * outside) / (futures + 1)
    assert scenario.interval[1] == sorted(each.most for each in scenario.futures)[-1 - outside]


def test_already():
    result = pm.forecast(DP, pm.DirichletProcess(alpha=1.1), DATA)
    assert (result.additional, result.interval, result.outcome) == (0, (0, 0), "already")


@pytest.mark.slow
def test_never():
    result = pm.forecast(DP, pm.PitmanYor(theta=1, sigma=0.95), DATA, futures=3, horizon=1e6)
    assert (result.scenarios[1].additional, result.scenarios[1].outcome) == (math.inf, "never")
    assert math.isfinite(result.scenarios[0].additional)


@pytest.mark.slow
def test_a_curve_that_has_yet_to_turn_down_is_not_called_never():
    other = pm.NormalizedGeneralizedGamma(alpha=1e6, sigma=0.1)
    result = pm.forecast(DP, other, DATA, futures=3, horizon=1e4)
    assert (result.additional, result.outcome) == (math.inf, "beyond horizon")
    assert result.scenarios[1].horizon == 10**4 <= result.horizon < 1.03e4


@pytest.mark.slow
def test_an_upper_bound_that_levels_off_alone_is_not_called_never(monkeypatch):
    exact = Settings.distances

    def loose(*arguments):
        return [
            [
                replace(each, normalized_upper=max(each.normalized_upper, 0.1))
                for each in exact(*arguments)[0]
            ]
        ]

    monkeypatch.setattr(Settings, "distances", loose)
    monkeypatch.setattr("priormerge.merging.verdict._MOST_SECONDS", 0)  # no simulation helps
    result = pm.forecast(DP, pm.PitmanYor(theta=1, sigma=0.25), DATA, futures=1, horizon=1e6)
    assert (result.additional, result.outcome) == (math.inf, "undecided")


@pytest.mark.slow
def test_extrapolation_agrees_with_simulation():
    other = pm.PitmanYor(theta=5, sigma=0.25)
    short, full = (
        pm.forecast(DP, other, DATA, tolerance=1e-3, futures=5, horizon=horizon).scenarios[1]
        for horizon in (1e4, 1e8)
    )
    assert (short.outcome, full.outcome) == ("extrapolated", "simulated")
    assert short.additional == pytest.approx(full.additional, rel=0.3)
    assert short.interval[0] <= full.additional <= short.interval[1]


def test_on_the_line_equal_alphas_follow_the_closed_form():
    a, b = (pm.DirichletProcess(alpha=5, base=stats.norm(mean, 1)) for mean in (0, 100))
    result = pm.forecast(a, b, pm.Data.from_values([0.5, 2.0]), tolerance=1e-3, futures=3)
    # The distance is 2 alpha / (alpha + n), whatever the data.
    assert result.guarantee == pytest.approx(10**4 - 7, abs=3)
    assert result.additional == pytest.approx(10**4 - 7, rel=0.01)


@pytest.mark.slow
def test_a_forecast_from_data_without_repeats_says_that_it_needs_them():
    other = pm.PitmanYor(theta=1, sigma=0.25)
    assert pm.forecast(DP, other, pm.Data.from_histogram({1: 100}), futures=1).needs_repeats
    assert not pm.forecast(DP, other, DATA, futures=1).needs_repeats


@pytest.mark.slow
def test_on_labels_the_wait_follows_the_data_where_neither_prior_fits():
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 1.5, 1500)
    labels = rng.choice(1500, 30_000, p=shares / shares.sum())
    pair = DP, pm.PitmanYor(theta=1, sigma=0.7)
    now, then = (pm.Data.from_labels(labels[:n]) for n in (3000, 15_000))
    tolerance = pm.compare(pair, then).pairs[0].judgement.upper
    result = pm.forecast(*pair, now, tolerance, futures=5)
    assert result.leading is result.rare_counts
    assert 12_000 / 1.5 < result.additional < 12_000 * 1.5
    assert result.scenarios[0].interval[1] < 12_000 < result.scenarios[1].interval[0]
    assert [row["future_under"] for row in result.rows()] == ["rare counts", *map(str, pair)]


def test_futures_from_the_rare_counts_agree_with_extrapolation():
    data = pm.example("naegleria").data
    source, e = RareCounts.of(data), pm.extrapolate(data, [1000, 4000])
    grown = [list(source.futures([1000, 4000], seed)) for seed in range(40)]
    assert all(0 <= last.n - data.n - 4000 < 400 for _, last in grown)
    new = np.array([[each.k - data.k for each in future] for future in grown])
    assert np.median(new, axis=0) == pytest.approx(e.new_values, rel=0.1)
    assert 0.7 <= np.mean((e.low <= new) & (new <= e.high)) < 1


def test_futures_of_filtered_counts_are_filtered_and_still_bring_labels():
    data = pm.Data.from_histogram({2: 400, 3: 90, 4: 20, 6: 1})
    (grown,) = RareCounts.of(data).futures([1000], 0)
    assert grown.sizes[0] == 2
    assert grown.k > data.k + 200
    assert 1000 <= grown.n - data.n < 1200


@pytest.mark.slow
def test_the_rare_counts_are_not_trusted_past_a_hundred_times_the_data():
    result = pm.forecast(DP, pm.PitmanYor(theta=1, sigma=0.5), DATA, tolerance=1e-4, futures=3)
    assert result.outcome == "extrapolated"
    assert 100 * DATA.n <= result.horizon < 110 * DATA.n
    assert result.interval[1] > 3 * result.interval[0]


def test_the_guarantee_also_holds_for_the_normalised_posteriors():
    pair = pm.DirichletProcess(alpha=1000), pm.DirichletProcess(alpha=1030)
    result = pm.forecast(*pair, futures=1)
    # The second posterior is the first, mixed with a share of mean 30 / (1030 + n) of another.
    assert result.guarantee == pytest.approx(2 * 30 / 0.02 - 1030, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("tolerance", [0.01, 0.06, 0.1])
def test_there_is_no_wait_exactly_when_the_verdict_is_merged(tolerance):
    pair, data = (DP, pm.DirichletProcess(alpha=1.2)), pm.Data.from_counts([3, 1, 1])
    verdict = pm.compare(pair, data, tolerance=tolerance, replicates=1).pairs[0].verdict
    result = pm.forecast(*pair, data, tolerance, futures=1)
    assert (result.additional == 0) == (result.outcome == "already") == (verdict == "merged")


@pytest.mark.slow
def test_the_headline_is_when_the_verdict_turns_and_not_the_computed_bound():
    *pair, data, tolerance = cases()[0]
    result = pm.forecast(*pair, data, tolerance)
    early, late = merged_by(result, data, (1 / 1.5, 1.5), futures=5)
    assert early < 2.5 < late
