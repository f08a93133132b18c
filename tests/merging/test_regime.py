import math

import numpy as np
import pytest
from scipy import stats

import priormerge as pm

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
