"""The range over every prior that fits, against linear programs and known populations."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog
from scipy.special import kl_div

import priormerge as pm
from priormerge.numerics.deviance_ball import DevianceBall

NAEGLERIA = pm.example("naegleria").data
EDGES = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 21])
RATES = np.append(np.geomspace(1e-6, 0.05, 30), np.geomspace(0.055, 50, 130))
ZIPF = (np.arange(1, 100_001) + 10.0) ** -1.3
ZIPF /= ZIPF.sum()


def by_tangents(law, edges, data, gain, clumping=1.0):
    """Both ends as linear programs, with each class's deviance replaced by its tangents."""
    chances = np.diff(law.cdf(edges[:, None] - 1), axis=0)
    counts = np.histogram(data.sizes, edges - 0.5, weights=data.multiplicities)[0]
    scales, rows, sides = chances.sum(axis=0), [], []
    for at, count in enumerate(counts):
        spread = np.sqrt((1 if at else clumping) / (count + 1))
        for mean in (count + 0.1) * np.exp(np.linspace(-4, 4, 81) * spread):
            slope = 1 - count / mean
            rows.append(np.append(slope * chances[at] / scales, -np.eye(len(counts))[at]))
            sides.append(slope * mean - kl_div(count, mean))
    deviance = np.append(0 * gain, np.full(len(counts), 2.0))
    deviance[len(gain)] /= clumping
    budget = linprog(deviance, rows, sides).fun + stats.chi2.ppf(0.9, 1)
    costs = np.append(gain / scales, 0 * counts)
    return [s * linprog(s * costs, [*rows, deviance], [*sides, budget]).fun for s in (1, -1)]


def test_the_built_in_example():
    found = pm.prior_range(NAEGLERIA, [959, 3836, 9590])
    assert found.new_values.low == pytest.approx([269.5, 700.0, 905.3], rel=0.003)
    assert found.new_values.high == pytest.approx([335.1, 1178.8, 2836.7], rel=0.003)
    assert found.least_richness == pytest.approx(1407.2, rel=0.003)
    assert found.horizon == pytest.approx(2400, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("least", [1, 2])
def test_ends_match_a_linear_program(least):
    counts = np.random.default_rng(0).multinomial(1500, ZIPF)
    data = pm.Data.from_counts(counts[counts >= least])
    found, law = pm.prior_range(data, 4 * data.n), stats.poisson(RATES)
    low, high = by_tangents(law, EDGES[least - 1 :], data, law.pmf(1))
    if least == 2:
        assert found.unseen_share.low == pytest.approx(low / (data.n + low), rel=0.01)
        assert (found.unseen_share.high, found.entropy.high, found.horizon) == (1, np.inf, 0)
        return
    ends = found.unseen_share.low, found.unseen_share.high, *vars(found.new_values).values()
    expected = by_tangents(law, EDGES, data, np.exp(-RATES) - np.exp(-5 * RATES))
    assert np.hstack(ends) == pytest.approx([low / data.n, high / data.n, *expected], rel=0.01)


@pytest.mark.slow
def test_a_survey_matches_a_linear_program():
    rng = np.random.default_rng(1)
    survey = pm.Survey(rng.poisson(np.outer(rng.gamma(1, 1, 13), 60 * ZIPF[:3000])))
    law, gain = stats.binom(13, -np.expm1(-RATES / 13)), np.exp(-RATES) - np.exp(-3 * RATES)
    expected = by_tangents(law, EDGES[:-2], survey.incidence, gain, survey.dispersion)
    found = pm.prior_range(survey, 26).new_values
    assert survey.dispersion > 2
    assert [found.low[0], found.high[0]] == pytest.approx(expected, rel=0.01)


def test_each_bound_is_met_by_a_mixture_that_fits():
    rng = np.random.default_rng(0)
    kernel = stats.poisson(RATES).pmf(np.arange(1, 9)[:, None])
    counts, costs = rng.poisson(kernel @ rng.gamma(0.2, 500, len(RATES))), rng.normal(size=(4, 1))
    costs = costs * np.exp(-RATES) * RATES ** rng.uniform(1, 2, (4, 1))
    ball = DevianceBall.around(kernel, counts.astype(float), 2.7)
    bound, _, mixture = ball.minimize(costs, 1e-6, 0.0)
    assert (2 * kl_div(counts, mixture @ kernel.T).sum(axis=1) <= ball.least + 2.7 + 1e-6).all()
    assert (mixture >= 0).all()
    assert (costs * mixture).sum(axis=1) == pytest.approx(bound, rel=2e-6)


def test_the_extreme_populations_bring_the_ends():
    found = pm.prior_range(NAEGLERIA, 3836)
    brought = [p.unseen @ -np.expm1(-3836 * p.shares) for p in found.populations()]
    assert brought == pytest.approx([found.new_values.low[0], found.new_values.high[0]], rel=0.005)
    assert all(len(each.shares) <= 5 for each in found.populations())


def test_fitted_priors_lie_inside():
    found = pm.prior_range(NAEGLERIA, 5000)
    for each in pm.implications(["py(fit)"], NAEGLERIA, 5000, draws=2).predictions:
        for name in ("unseen_share", "entropy", "simpson"):
            assert getattr(found, name).low < getattr(each, name).value < getattr(found, name).high
        assert found.new_values.low[0] < each.new_values < found.new_values.high[0]


@pytest.mark.parametrize("shares", [ZIPF, ZIPF[:2000] / ZIPF[:2000].sum(), np.full(3000, 1 / 3000)])
def test_known_populations_lie_inside(shares):
    counts = np.random.default_rng(3).multinomial(3000, shares)
    found = pm.prior_range(pm.Data.from_counts(counts), 27_000, level=0.99)
    new = -np.expm1(-27_000 * shares[counts == 0]).sum()
    assert found.predicted.low[0] <= new <= found.predicted.high[0]
    assert found.entropy.low <= stats.entropy(shares) <= found.entropy.high
    assert found.simpson.low <= shares @ shares <= found.simpson.high
    assert found.least_richness <= len(shares)


@pytest.mark.parametrize("labels", [10**4, 10**8, 10**12])
def test_an_even_community_of_any_size(labels):
    sizes = np.arange(1, 25)
    data = pm.Data.from_histogram(sizes, np.round(labels * stats.poisson.pmf(sizes, 0.8)))
    found = pm.prior_range(data, 2 * data.n)
    low, high = found.new_values.low[0], found.new_values.high[0]
    assert low <= labels * (np.exp(-0.8) - np.exp(-2.4)) <= high < low * (1.02 + 50 / labels**0.5)
    assert not found.is_irregular


@pytest.mark.slow
@pytest.mark.parametrize(
    "histogram",
    [{1: 10}, {1: 1}, {10: 1}, {1: 10**12}, {10**12: 3}, {1: 1000, 10: 1000}, {2: 10**9, 3: 10**7}],
)
def test_every_range_is_ordered_and_possible(histogram):
    found = pm.prior_range(pm.Data.from_histogram(histogram), [10**15, 0, 1, 1000])
    ends = [0 * found.more, found.new_values.low, found.new_values.high, found.more]
    assert (np.diff(ends, axis=0) >= 0).all()
    assert 0 <= found.unseen_share.low <= found.unseen_share.high <= 1
    assert 0 <= found.simpson.low <= found.simpson.high <= 1
    assert 0 <= found.entropy.low <= found.entropy.high
    assert found.least_richness >= found.data.k
    assert found.horizon >= 0


def test_the_report_words_the_range_and_the_horizon():
    page = pm.html_report(pm.prior_range(NAEGLERIA))
    assert "959 more observations should bring 269 to 336 new labels" in page
    assert "Beyond about 2,400 more, the answer rests on the prior." in page


def test_one_label_alone_fits_a_sample_of_one_label():
    assert pm.prior_range(pm.Data.from_counts([50])).entropy.low == pytest.approx(0, abs=1e-4)
