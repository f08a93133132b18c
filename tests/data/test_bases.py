import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

import priormerge as pm
from priormerge.data.bases import as_base

ON_THE_LINE = [
    stats.norm,
    stats.cauchy(1, 2),
    stats.gamma(0.2, scale=3),
    stats.Normal(mu=1, sigma=2),
    stats.Mixture([2 * stats.Normal(mu=-1) + 1, stats.Uniform(a=5, b=6)]),
    stats.rv_histogram(([1, 3], [0, 1, 2]), density=False),
    stats.poisson(3, loc=0.25),
    stats.Binomial(n=10, p=0.3),
    stats.rv_discrete(values=([0.5, 2.0], [0.3, 0.7])),
    ([0.5, 2.0], [3, 7]),
]


@pytest.mark.parametrize("given", ON_THE_LINE, ids=range(len(ON_THE_LINE)))
def test_draws_quadrature_and_distribution_function_agree(given):
    base = as_base(given)
    points, weights = base.quadrature(4096)
    draws = base.sample(20_000, rng=0)
    for x in (0.1, 0.6, 1.7, 3.5):
        assert weights @ (points <= x) == pytest.approx(base.cdf(x), abs=1e-3)
        assert np.mean(draws <= x) == pytest.approx(base.cdf(x), abs=0.015)
    assert pickle.loads(pickle.dumps(base)) == base


@pytest.mark.parametrize("law", [stats.norm(3, 2), stats.t(0.5), stats.beta(0.5, 2)])
def test_table_follows_the_distribution_function(law):
    table = as_base(law).table
    x = table.location + table.knots[:-1] + 0.3 * np.diff(table.knots)
    assert table.coefficients @ 0.3 ** np.arange(4) == pytest.approx(law.cdf(x), abs=2e-10)


@pytest.mark.slow
@pytest.mark.parametrize(
    "law",
    [
        stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]),
        stats.multivariate_t([1, 2], [[2, 1], [1, 3]], df=4),
        stats.dirichlet([1, 2, 3]),
        [stats.expon(), stats.Normal()],
    ],
    ids=["normal", "t", "dirichlet", "product"],
)
def test_sobol_points_have_the_law_of_the_draws(law):
    base = as_base(law)
    means = [
        np.cos(points @ np.eye(base.dimension)[0] + points.sum(axis=1)).mean()
        for points in (base.quadrature(4096)[0], base.sample(200_000, rng=0))
    ]
    assert means[0] == pytest.approx(means[1], abs=0.015)


SLOW_FAMILIES = ("studentized_range", "levy_stable", "kstwo", "ksone", "gausshyper")
FAMILIES = {
    name: shapes
    for name, shapes in distcont + distdiscrete
    if isinstance(name, str) and name not in SLOW_FAMILIES
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_scipy_family_draws_from_its_distribution_function():
    wrong = []
    for name, shapes in FAMILIES.items():
        family = getattr(stats, name)
        base = as_base(family(*shapes, 3.25, *([] if hasattr(family, "pmf") else [2])))
        draws = np.sort(base.sample(200, rng=0))
        gaps = base.cdf(draws[10::20]) - np.mean(draws[:, None] <= draws[10::20], axis=0)
        if not np.abs(gaps).max() < 0.14:
            wrong.append(name)
    assert len(FAMILIES) > 100
    assert wrong == []


def test_a_circular_law_lies_on_one_turn_around_its_centre():
    base = as_base(stats.vonmises(4, loc=3))
    assert base.cdf([-50, 3, 50]) == pytest.approx([0, 0.5, 1])


def test_discrete_coordinates_keep_their_fractions():
    listed = stats.rv_discrete(values=([0.5, 2.25], [0.3, 0.7]))
    draws = as_base([stats.poisson(3, loc=0.25), listed]).sample(2000, rng=0)
    assert draws.mean(axis=0) == pytest.approx([3.25, 1.725], abs=0.1)
    assert set(draws[:, 0] % 1) == {0.25}


def test_a_family_that_draws_one_array_a_coordinate():
    draws = as_base(stats.normal_inverse_gamma(mu=-10, a=5, b=8)).sample(4000, rng=0)
    assert draws.mean(axis=0) == pytest.approx([-10, 2], abs=0.1)


@pytest.mark.parametrize(
    "bits", [lambda: np.random.PCG64(1).jumped(), lambda: np.random.Philox(key=5)]
)
def test_sobol_points_follow_the_state_of_the_generator(bits):
    base, generator = as_base(stats.norm()), np.random.Generator(bits())
    first, second = (base.quadrature(8, generator)[0] for _ in range(2))
    assert np.array_equal(first, base.quadrature(8, np.random.Generator(bits()))[0])
    assert not np.array_equal(first, second)


def test_equal_laws_are_equal_however_they_are_spelled():
    assert as_base(stats.norm(0, 2)) == as_base(stats.norm(scale=2.0))
    assert as_base(stats.norm(0, 2)) != as_base(stats.norm(0, 2 + 1e-12))
    histograms = (stats.rv_histogram((h, [0, 1, 2]), density=False) for h in ([1, 3], [3, 1]))
    assert len({as_base(histogram) for histogram in histograms}) == 2


def test_a_heavy_discrete_tail_is_counted():
    base = as_base(stats.zipf(3))
    assert base.misplaced_mass == pytest.approx(stats.zipf(3).sf(base.points[-1]), rel=1e-2)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (stats.norm(0, -1), "invalid parameters"),
        (stats.norm(np.nan, 1), "invalid parameters"),
        (stats.Normal(sigma=-1), "invalid parameters"),
        (stats.gamma, "needs its parameters"),
        (stats.norm([0, 1]), "arrays"),
        ("norm", "SciPy distribution"),
        (([0, np.nan], [1, 1]), "finite"),
        (([0, 1], [1, -1]), "negative"),
        (([0, 1], [1]), "as many weights"),
    ],
)
def test_bad_bases_are_refused_by_name(given, cause):
    with pytest.raises(pm.InputError, match=cause):
        as_base(given)


@pytest.mark.parametrize("alpha", [1e-6, 0.001, 0.05])
def test_a_sparse_dirichlet_base_keeps_to_its_corners(alpha):
    base = as_base(stats.dirichlet([alpha] * 3))
    points, weights = base.quadrature(4096)
    assert weights @ (points**2).sum(axis=1) == pytest.approx((alpha + 1) / (3 * alpha + 1), 2e-3)
    assert weights @ points == pytest.approx([1 / 3] * 3, abs=0.005)
    assert not base.has_atoms
