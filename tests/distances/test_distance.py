"""`distance` as a whole: symmetry, extremes, batches, two random intensities and refusals."""

import itertools

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import priormerge as pm
from priormerge.distances.between_posteriors import distances_paired

NORMAL = stats.norm(0, 1)
VALUES = pm.Data.from_values([0.1, 0.1, 0.1, 0.7, 2.0, -1.0])


def priors(alpha, sigma, base=None):
    return [
        pm.DirichletProcess(alpha=alpha, base=base),
        pm.DirichletProcess(alpha=stats.gamma(2, scale=alpha), base=base),
        pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=sigma, base=base),
        pm.PitmanYor(theta=alpha, sigma=sigma, base=base),
    ]


any_prior = st.builds(
    lambda index, log_alpha, sigma: priors(10**log_alpha, sigma)[index],
    st.integers(0, 3),
    st.floats(-8, 10),
    st.sampled_from([1e-14, 1e-3, 0.3, 0.8, 0.999]),
)
any_histogram = st.dictionaries(st.integers(1, 10**6), st.integers(1, 10**5), max_size=3)


@pytest.mark.slow
@settings(max_examples=30)
@given(any_prior, any_prior, any_prior, any_histogram)
def test_brackets_are_symmetric_and_obey_the_triangle_inequality(a, b, c, histogram):
    data = pm.Data.from_histogram(histogram)
    ab, ba, bc, ac = (pm.distance(*pair, data) for pair in ((a, b), (b, a), (b, c), (a, c)))
    assert abs(ab.adapted - ba.adapted) <= ab.error + ba.error
    assert 0 <= max(ab.lower, ba.lower) <= min(ab.upper, ba.upper) <= 2
    assert ac.lower <= ab.upper + bc.upper
    assert ac.adapted - ac.error <= ab.adapted + ab.error + bc.adapted + bc.error


@pytest.mark.slow
@pytest.mark.parametrize("data", [None, VALUES])
@pytest.mark.parametrize("base", [None, (0, 1)])
@pytest.mark.parametrize("index", range(4))
def test_identical_priors_are_at_exactly_zero(index, base, data):
    found = pm.distance(*(priors(2, 0.4, base and stats.norm(*base))[index] for _ in "ab"), data)
    assert (found.upper, found.adapted, found.error, found.predictive) == (0, 0, 0, 0)


def test_identical_vague_hyperpriors_are_at_exactly_zero():
    vague = pm.DirichletProcess(alpha=stats.gamma(0.001, scale=1000))
    assert pm.distance(vague, vague).upper == 0


def test_rates_that_nearly_cancel_keep_their_digits():
    data = pm.Data.from_histogram({10**6: 10**6})
    found = pm.distance(pm.DirichletProcess(alpha=1.25), pm.DirichletProcess(alpha=1.5), data)
    assert found.jumps * 1e12 == pytest.approx(0.25 * 0.5629872599, rel=1e-8)
    assert (found.atoms * 1e12, found.lower * 1e12) == pytest.approx((0.5, 0.5), rel=1e-7)


def test_a_vanishing_discount_is_the_dirichlet_process():
    other = pm.DirichletProcess(alpha=7)
    expected = pm.distance(pm.DirichletProcess(alpha=2), other, VALUES)
    for prior in priors(2, 1e-14)[2:]:
        found = pm.distance(prior, other, VALUES)
        assert (found.adapted, found.lower) == pytest.approx(
            (expected.adapted, expected.lower), 1e-4
        )


@pytest.mark.slow
@pytest.mark.parametrize("base", [None, NORMAL])
def test_a_batch_agrees_with_single_distances(base):
    x = np.round(np.random.default_rng(0).normal(size=300), 1)
    datasets = [pm.Data.from_values(x[:n]) for n in (300, 0, 7, 1, 60)]
    for a, b in itertools.combinations(priors(2, 0.4, base)[1:], 2):
        for data, found in zip(datasets, pm.distance_batch(a, b, datasets, rtol=0.01), strict=True):
            single = pm.distance(a, b, data)
            assert found.n == data.n
            assert abs(found.adapted - single.adapted) <= found.error + single.error
            assert max(found.lower, single.lower) <= min(found.upper, single.upper)


@pytest.mark.slow
@pytest.mark.parametrize("base", [None, NORMAL])
def test_error_covers_a_much_finer_computation(base):
    a, _, b, _ = priors(2, 0.4, base)
    found, finer = (pm.distance(a, b, VALUES, rtol=rtol) for rtol in (1e-4, 1e-6))
    assert abs(found.adapted - finer.adapted) <= found.error <= 1e-4 * found.adapted
    assert finer.error <= 1e-6 * finer.adapted


@pytest.mark.slow
def test_pairing_quantiles_is_not_optimal_for_wide_laws():
    laws = stats.gamma(1.0), stats.gamma(1.5)
    found = pm.distance(*(pm.DirichletProcess(alpha=law) for law in laws))
    logs = [np.log(law.ppf((np.arange(800) + 0.5) / 800)) for law in laws]
    ratios = np.linspace(0, 12, 300)
    gaps = [
        pm.extended_wasserstein(*(pm.GammaJumps(alpha=c, rate=c) for c in (1, np.exp(ratio))))
        for ratio in ratios
    ]
    cost = np.interp(np.abs(logs[0][:, None] - logs[1]), ratios, gaps)
    optimum = ot.emd2([], [], cost, numItermax=10**7)
    assert np.diagonal(cost).mean() > 1.3 * optimum
    assert abs(found.adapted - optimum) <= found.error <= 0.005 * optimum


@pytest.mark.slow
@pytest.mark.parametrize("base", [NORMAL, [NORMAL] * 2], ids=["line", "plane"])
def test_with_one_base_and_no_data_the_space_does_not_change_w_ad(base):
    def found(base):
        laws = stats.lognorm(2.5, scale=1.8), stats.halfcauchy(scale=2)
        return pm.distance(*(pm.DirichletProcess(alpha=law, base=base) for law in laws))

    placed, labels = found(base), found(None)
    assert abs(placed.adapted - labels.adapted) <= placed.error + labels.error < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("rtol", [1e-2, 1e-4])
def test_a_discrete_hyperprior_is_a_sum_over_its_values(rtol):
    law, data, alphas = (
        stats.poisson(3, loc=1),
        pm.Data.from_histogram({1: 59, 241: 1}),
        range(1, 80),
    )
    fixed = pm.DirichletProcess(alpha=0.68)
    each = [pm.DirichletProcess(alpha=alpha) for alpha in alphas]
    chances = special.softmax(law.logpmf(alphas) + [prior.log_likelihood(data) for prior in each])
    expected = chances @ [pm.distance(fixed, prior, data).adapted for prior in each]
    found = pm.distance(fixed, pm.DirichletProcess(alpha=law), data, rtol=rtol)
    assert abs(found.adapted - expected) <= found.error <= 1e-7 * expected


def dirichlet(base=None):
    return pm.DirichletProcess(alpha=1, base=base)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((dirichlet(), dirichlet(NORMAL)), {}, "Only one of the priors has a base"),
        ((dirichlet(NORMAL), dirichlet([NORMAL] * 2)), {}, "dimensions (1 and 2|2 and 1)"),
        ((*[dirichlet([NORMAL] * 2)] * 2, VALUES), {}, "dimension"),
        ((*[dirichlet(NORMAL)] * 2, pm.Data.from_values([[0, 1]])), {}, "dimension"),
        ((*[dirichlet(NORMAL)] * 2, pm.Data.from_counts([2, 1])), {}, "labels"),
        ((dirichlet(), pm.PitmanYor(theta=0, sigma=0.5)), {}, "theta"),
        ((dirichlet(), 1), {}, "Expected a prior"),
        ((dirichlet(), dirichlet(), [1, 2]), {}, "Data.from_values"),
        ((dirichlet(), dirichlet()), {"metric": abs}, "base measure"),
        ((dirichlet(), dirichlet()), {"scale": 0}, "scale"),
        ((dirichlet(), dirichlet()), {"scale": np.nan}, "scale"),
        ((dirichlet(), dirichlet()), {"rtol": np.nan}, "rtol"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        pm.distance(*arguments, **options)


@pytest.mark.slow
def test_a_prior_for_each_row_gives_what_single_distances_do():
    rng, rows = np.random.default_rng(0), []
    for sigma, other_sigma in [(0, 0.3), (0.2, 0.2), (0.6, 0), (0.7, 0.70001), (0.95, 0.4), (0, 0)]:
        a = pm.NormalizedGeneralizedGamma(alpha=rng.exponential(9), sigma=sigma)
        b = pm.PitmanYor(theta=a.alpha * 1.001, sigma=other_sigma)
        rows.append((a, b, b.simulate(int(rng.integers(5, 500)), rng)))
    rows.append((a, b, pm.Data.empty()))
    for found, row in zip(distances_paired(*zip(*rows, strict=True)), rows, strict=True):
        alone = pm.distance(*row)
        assert abs(found.adapted - alone.adapted) <= found.error + alone.error
        for field in ("lower", "upper", "predictive", "normalized_upper"):
            assert getattr(found, field) == pytest.approx(getattr(alone, field), rel=2e-3)
