import math

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.merging.rate import rate_of

DIRICHLET = pm.DirichletProcess(alpha=1)
GAMMA = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("regime", "expected"),
    [
        (7, [1, 7, 7]),
        ("log n", [1, 5, 28]),
        ("n^0.5", [1, 10, 10**6]),
        ("n", [1, 100, 10**12]),
        (lambda n: 30 * math.log10(n), [1, 60, 360]),
    ],
)
def test_the_number_of_clusters_follows_the_regime(regime, expected):
    assert pm.regime_curve(GAMMA, DIRICHLET, regime, [1, 100, 1e12]).k.tolist() == expected


def test_a_point_is_the_distance_given_an_even_histogram():
    point = pm.regime_curve(GAMMA, DIRICHLET, 3, n=11).last
    assert point == pm.distance(GAMMA, DIRICHLET, pm.Data.from_counts([4, 4, 3]))


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "first"), [(GAMMA, 0), (pm.PitmanYor(theta=0, sigma=0.5), 1)])
def test_default_sizes_run_from_the_first_possible_to_a_trillion(prior, first):
    curve = pm.regime_curve(prior, DIRICHLET, "n^0.5")
    assert curve.n[[0, -1]].tolist() == [first, 10**12]
    assert np.all((curve.lower > 0) & (curve.lower <= curve.upper))


@pytest.mark.parametrize("regime", ["n^2", "sqrt n", 0, 0.5, None, lambda n: math.nan])
def test_a_bad_regime_is_refused(regime):
    with pytest.raises(pm.InputError, match=r"^k "):
        pm.regime_curve(GAMMA, DIRICHLET, regime, [10])


def test_two_bases_merge_as_the_paper_says():
    a, b = (pm.DirichletProcess(alpha=3, base=stats.norm(mean)) for mean in (0, 1))
    curve = pm.regime_curve(a, b, "n^0.5", [1, 1000, 10**8], scale=2)
    expected = 3 / (3 + curve.n) * pm.distance(a, b, scale=2).adapted
    np.testing.assert_allclose(curve.adapted, expected, rtol=2e-4)
    assert curve.k.tolist() == [1, 32, 10**4]


@pytest.mark.slow
def test_with_bases_a_point_is_the_distance_given_quantiles():
    a, b = "dp(alpha=1, base=norm(0, 1))", "ngg(alpha=1, sigma=0.5, base=norm(1, 1))"
    point = pm.regime_curve(a, b, 4, 10, values=stats.uniform(0, 8)).last
    assert point == pm.distance(a, b, pm.Data.from_values([1, 3, 5, 7], [2, 3, 2, 3]))


@pytest.mark.parametrize("base", ["poisson(3)", "multivariate_normal([0, 0])"])
@pytest.mark.slow
def test_other_kinds_of_base(base):
    curve = pm.regime_curve(*(f"dp(alpha={a}, base={base})" for a in (1, 2)), 3, 50, rtol=0.1)
    assert 0 < curve.last.lower < curve.last.upper < pm.theory.dirichlet_guarantee(1, 2, 50)


def test_too_many_values_are_refused_and_labels_take_none():
    prior = pm.DirichletProcess(alpha=1, base=stats.norm())
    with pytest.raises(pm.InputError, match="100,000"):
        pm.regime_curve(prior, prior, "n", [10**9])
    with pytest.raises(pm.InputError, match="labels"):
        pm.regime_curve(GAMMA, DIRICHLET, 3, values=stats.norm())


@pytest.mark.slow
def test_the_command_stops_where_the_values_get_too_many(command):
    priors = [word for mean in (0, 1) for word in ("--prior", f"dp(alpha=1, base=norm({mean}))")]
    found = command("regime", *priors, "--k", "n^0.5", "--values", "cauchy", "--json").json
    assert found["regimes"][0]["rate"]["slope"] == pytest.approx(-1, abs=1e-3)
    assert found["regimes"][0]["curve"]["k"][-1] == 10**5


@pytest.mark.parametrize(
    ("pair", "k", "slope"),
    [
        (("dp(alpha=1)", "crm(jumps=beta(alpha=1, concentration=1))"), 10, -1),
        ((GAMMA, "ngg(alpha=5, sigma=0.5)"), "n", -2),
    ],
)
@pytest.mark.slow
def test_slopes_are_measured_short_of_the_rounding(pair, k, slope):
    sizes = np.geomspace(100, 1e12, 24).round()
    rate = rate_of(pm.regime_curve(*pair, k, sizes), pm.Data.empty(), 0.02)
    assert rate.slope == pytest.approx(slope, abs=0.01)
    assert 100 < rate.slope_from < rate.slope_to < 10**11


@pytest.mark.slow
def test_a_curve_that_is_all_rounding_has_no_slope():
    curve = pm.regime_curve(GAMMA, "ngg(alpha=5, sigma=0.5)", "n", [1e9, 2e9, 4e9])
    rate = rate_of(curve, pm.Data.empty(), 0.02)
    assert np.isnan([rate.slope, rate.slope_error, rate.lower_slope, rate.adapted_slope]).all()
