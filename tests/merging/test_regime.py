import math

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.merging.rate import rate_of

DIRICHLET = pm.DirichletProcess(alpha=1)
GAMMA = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5)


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


@pytest.mark.parametrize(("prior", "first"), [(GAMMA, 0), (pm.PitmanYor(theta=0, sigma=0.5), 1)])
def test_default_sizes_run_from_the_first_possible_to_a_trillion(prior, first):
    curve = pm.regime_curve(prior, DIRICHLET, "n^0.5")
    assert curve.n[[0, -1]].tolist() == [first, 10**12]
    assert np.all((curve.lower > 0) & (curve.lower <= curve.upper))


@pytest.mark.parametrize("regime", ["n^2", "sqrt n", 0, 0.5, None, lambda n: math.nan])
def test_a_bad_regime_is_refused(regime):
    with pytest.raises(pm.InputError, match=r"^k "):
        pm.regime_curve(GAMMA, DIRICHLET, regime, [10])


def test_priors_with_a_base_are_refused():
    prior = pm.DirichletProcess(alpha=1, base=stats.norm())
    with pytest.raises(pm.InputError, match="no base"):
        pm.regime_curve(prior, prior, "n")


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
