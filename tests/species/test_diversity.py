import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import xlogy

import priormerge as pm
from priormerge import figures

SHARES = 1 / np.arange(1, 401) ** 1.2 / (1 / np.arange(1, 401) ** 1.2).sum()


def sample(rng, n, shares=SHARES):
    return pm.Data.from_counts(rng.multinomial(n, shares))


def plots(rng, units):
    """Plots that differ in richness, with the labels of each clumped."""
    chances = -np.expm1(-40 * rng.gamma(3, 1 / 3, (units, 1)) * SHARES)
    return (rng.random(chances.shape) < chances) * rng.geometric(0.2, chances.shape)


def true_hill(size):
    k = np.arange(size + 1)
    logs = stats.binom.pmf(k, size, SHARES[:, None]).sum(axis=0) @ xlogy(k, k)
    simpson = 1 / size + (1 - 1 / size) * SHARES @ SHARES
    return [(1 - (1 - SHARES) ** size).sum(), size * np.exp(-logs / size), 1 / simpson]


def false_shares(pairs, **options):
    found = [pm.diversity(dict(enumerate(each)), **options).pairs[0].verdicts for each in pairs]
    return (np.array(found) != "unclear").mean(axis=0)


@pytest.mark.slow
def test_sets_of_plots_from_one_place_seldom_differ_though_their_pooled_counts_do():
    rng = np.random.default_rng(0)
    pairs = [(pm.Survey(plots(rng, 10)), pm.Survey(plots(rng, 25))) for _ in range(150)]
    assert false_shares(pairs).max() <= 0.15
    assert false_shares(pairs, size=10).max() <= 0.15
    assert false_shares([(a.pooled, b.pooled) for a, b in pairs[:40]]).min() > 0.3


@pytest.mark.slow
def test_a_filter_does_not_make_the_deeper_sample_more_diverse():
    rng = np.random.default_rng(1)
    counts = [[rng.multinomial(n, SHARES) for n in (400, 6000)] for _ in range(50)]
    pairs = [[pm.Data.from_counts(x * (x > 1)) for x in each] for each in counts]
    assert false_shares(pairs).max() <= 0.16
    found = pm.diversity(dict(enumerate(pairs[0])))
    assert (found.counted_from, found.coverage, found.size) == (2, None, pairs[0][0].n)
    curve = np.array([each.hill for each in found.samples["0"].curve.up_to(800)])
    assert (np.diff(curve[:, 0, 0]) > 0).all()
    with pytest.raises(pm.InputError, match="coverage is unknown"):
        pm.diversity(dict(enumerate(pairs[0])), coverage=0.9)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "runs"), [(150, 150), (300, 150), (1200, 40)])
def test_intervals_cover_the_population_within_and_beyond_the_sample(size, runs):
    rng, truth = np.random.default_rng(2), np.array(true_hill(size))
    found = [pm.diversity({"a": sample(rng, 300)}, size=size).samples["a"] for _ in range(runs)]
    value, low, high = np.array([each.hill for each in found]).transpose(2, 0, 1)
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() >= 0.85
    # Beyond the sample, richness is that of `extrapolate`, which cannot tell that this law ends.
    orders, rel = (slice(None), 0.02) if size <= 300 else (slice(1, None), 0.06)
    assert value.mean(axis=0)[orders] == pytest.approx(truth[orders], rel=rel)


def test_the_default_is_the_coverage_that_every_sample_reaches():
    small, large = pm.Data.from_counts([9, 5, 2, 1, 1, 1, 1]), pm.Data.from_counts([50, 40, 9, 1])
    found = pm.diversity({"small": small, "large": large})
    assert (found.coverage, found.set_by, found.size) == (pytest.approx(0.8), "small", None)
    assert found.samples["small"].size == 19
    assert found.samples["large"].size < 5


def test_with_no_coverage_in_common_the_size_is_made_equal():
    found = pm.diversity({"a": pm.Data.from_counts([1] * 9), "b": pm.Data.from_counts([30, 2])})
    assert (found.coverage, found.size, found.pairs[0].verdicts) == (None, 9, ("higher",) * 3)


def test_a_coverage_beyond_the_sample_is_reached_where_extrapolate_says():
    data = sample(np.random.default_rng(3), 300)
    found = pm.diversity({"a": data}, coverage=0.95).samples["a"]
    more = pm.extrapolate(data).needed.value
    assert found.size == 300 + more
    assert found.hill[0].value == pytest.approx(data.k + pm.extrapolate(data, more).new_values[0])


def test_verdicts_follow_the_differences_and_turn_with_the_order():
    rng = np.random.default_rng(4)
    sites = {"even": sample(rng, 600, np.full(60, 1 / 60)), "steep": sample(rng, 600)}
    (pair,) = pm.diversity(sites, size=600).pairs
    (turned,) = pm.diversity(dict(reversed(sites.items())), size=600).pairs
    assert pair.verdicts == ("lower", "higher", "higher")
    assert turned.verdicts == ("higher", "lower", "lower")
    assert np.array(turned.differences) == pytest.approx(-np.array(pair.differences)[:, [0, 2, 1]])


def test_an_order_holds_for_the_populations_only_if_no_prior_can_turn_it():
    even, steep = pm.Data.from_counts([30] * 40), pm.Data.from_counts([900, 200, 60, 30, 10])
    (pair,) = pm.diversity({"even": even, "steep": steep}).pairs
    assert pair.populations == ("rests on the prior", "holds", "holds")
    # Half of this repertoire is unseen, and its entropy may be almost anything.
    tail = pm.Data.from_histogram({200: 1, 20: 2, 2: 15, 1: 200})
    (pair,) = pm.diversity({"even": pm.Data.from_counts([8] * 60), "tail": tail}, size=50).pairs
    assert (pair.verdicts[1], *pair.populations[1:]) == ("higher", "rests on the prior", "holds")


def test_a_sample_that_cannot_be_compared_costs_only_its_row():
    rng = np.random.default_rng(5)
    found = pm.diversity({"a": sample(rng, 90), "none": pm.Data.empty(), "b": sample(rng, 70)})
    assert [(row["sample"], row["problem"]) for row in found.rows()] == [
        ("a", None),
        ("b", None),
        ("none", "The sample has no observations."),
    ]


def test_huge_counts_keep_their_digits():
    data = pm.Data.from_histogram({1: 10**9, 2: 10**8, 3: 10**7, 10**11: 5})
    hill = pm.diversity({"a": data}, size=1000).samples["a"].hill
    assert hill[0].value == pytest.approx(5 + 1000 * 1.23e9 / data.n)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([pm.Data.from_counts([2, 1])], {}, "must be a mapping"),
        ({"a": pm.Data.from_counts([2, 1]), "b": pm.Survey(np.eye(3))}, {}, "for every sample"),
        ({"a": pm.Data.from_values([0.5, 2.0])}, {}, "measurements"),
        ({"a": pm.Data.from_counts([2, 1])}, {"size": 2, "coverage": 0.5}, "not both"),
        ({"a": pm.Data.from_counts([2, 1])}, {"coverage": 95}, "such as 0.95"),
        ({"a": pm.Data.from_counts([1] * 500)}, {"coverage": 0.99999}, "too far"),
        ({"a": pm.Survey(np.eye(3)), "b": pm.Survey([[1, 1]])}, {}, "b: One observation"),
    ],
)
def test_bad_requests_are_refused(samples, options, message):
    with pytest.raises(pm.InputError, match=message):
        pm.diversity(samples, **options)


@pytest.mark.slow
def test_each_sample_has_a_named_curve_and_a_band():
    rng = np.random.default_rng(6)
    sites = {"_soil": sample(rng, 200), "sea": sample(rng, 90)}
    for draw, result in [
        (figures.diversity, pm.diversity(sites)),
        (figures.accumulation, pm.extrapolate_samples(sites)),
        (figures.accumulation, pm.predict_samples(["dp(alpha=5)"], sites, draws=20)),
    ]:
        ax = draw(result, Figure().add_subplot())
        assert [each.get_text().strip() for each in ax.get_legend().get_texts()][:2] == [*sites]
        assert len(ax.collections) == 2
        ends = [line.get_xydata()[-1].tolist() for line in ax.lines if line.get_linestyle() == "-"]
        assert np.array(ends) == pytest.approx(np.array([[x.n, x.k] for x in sites.values()]))


def test_the_result_is_a_table_of_samples_and_one_of_pairs():
    rng = np.random.default_rng(7)
    found = pm.diversity({name: sample(rng, 200) for name in "abc"})
    assert [(row["first"], row["second"]) for row in found.pairs.rows()] == [
        ("a", "b"),
        ("a", "c"),
        ("b", "c"),
    ]
    assert json.dumps(found.rows())
    clear = np.sum([np.array(pair.verdicts) != "unclear" for pair in found.pairs], axis=0)
    assert (found.exceeded.sum(axis=0) == clear).all()


def test_two_units_that_happen_to_be_alike_give_no_verdict():
    first, second = pm.Survey([[1, 1, 0], [1, 0, 1]]), pm.Survey([[1, 1, 0, 0], [0, 0, 1, 1]])
    assert pm.diversity({"a": first, "b": second}, size=2).pairs[0].verdicts == ("unclear",) * 3
