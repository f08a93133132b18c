"""Numbers of clusters, fits and parameter checks."""

import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.priors.fitting import BoundaryFit

DP, NGG, PY = FAMILIES = pm.DirichletProcess, pm.NormalizedGeneralizedGamma, pm.PitmanYor
NAEGLERIA = pm.Data.from_histogram(
    [*range(1, 13), 16, 17, 18, 27, 55], [346, 57, 19, 12, 9, 5, 4, 2, 4, 5, 4, 1, 1, 1, 1, 1, 1]
)


@pytest.mark.parametrize(
    ("prior", "published"),
    [
        (DP(alpha=1.2), 0.0984448739),
        (PY(theta=1.2, sigma=0.8), 2.56237264e-5),
        (NGG.from_beta(beta=1.2, sigma=0.8), 8.98461804e-11),
    ],
)
def test_probability_of_ten_clusters_as_in_gibbs_type_priors_jl(prior, published):
    assert prior.cluster_probabilities(500)[9] == pytest.approx(published, rel=2e-9, abs=0)


def test_published_expectations():
    assert PY(theta=0, sigma=0.8).expected_clusters(100) == pytest.approx(42.70947633, rel=1e-9)
    assert DP.from_expected_clusters(25, n=50).alpha == pytest.approx(19.233, rel=1e-4)
    assert PY.from_expected_clusters(25, n=50, sigma=0.25).theta == pytest.approx(12.2157, rel=1e-4)
    assert NGG.from_expected_clusters(25, n=50, sigma=0.25).alpha == pytest.approx(
        12.1046, rel=1e-4
    )


@pytest.mark.parametrize("n", [2, 1000, 10**12])
@pytest.mark.parametrize("sigma", [1e-14, 0.5, 0.999])
@pytest.mark.parametrize("theta", [1e-8, 3, 1e10])
def test_pitman_yor_expectation_in_many_digits(theta, sigma, n):
    with mp.workdps(60):
        t, s = mp.mpf(theta), mp.mpf(sigma)
        exact = float(t / s * (mp.rf(t + s, n) / mp.rf(t, n) - 1))
    assert PY(theta=theta, sigma=sigma).expected_clusters(n) == pytest.approx(exact, rel=1e-11)


def test_generalized_gamma_expectation_at_its_two_limits():
    n = 10**12
    for alpha in (1e-8, 5, 1e10):
        expected = DP(alpha=alpha).expected_clusters(n)
        assert NGG(alpha=alpha, sigma=1e-14).expected_clusters(n) == pytest.approx(
            expected, rel=1e-9
        )
    expected = PY(theta=0, sigma=0.7).expected_clusters(n)
    assert NGG(alpha=1e-12, sigma=0.7).expected_clusters(n) == pytest.approx(expected, rel=1e-9)


def test_too_few_clusters_for_the_generalized_gamma():
    with pytest.raises(pm.InputError, match=r"at least 42\.7"):
        NGG.from_expected_clusters(20, n=100, sigma=0.8)
    assert PY.from_expected_clusters(20, n=100, sigma=0.8).theta < 0


def test_fits_of_the_naegleria_library():
    dp, ngg, py = (family.fit(NAEGLERIA) for family in FAMILIES)
    assert dp.alpha == pytest.approx(369.15, abs=0.005)
    assert (ngg.alpha, py.theta) == pytest.approx((46.14, 46.24), abs=0.005)
    assert (ngg.sigma, py.sigma) == pytest.approx((0.6684, 0.6685), abs=5e-5)
    assert py.posterior(NAEGLERIA).new_value_probability == pytest.approx(0.3606, abs=5e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_no_parameters_beat_the_fit(seed):
    rng = np.random.default_rng(seed)
    data = pm.Data.from_counts([2, 1, *rng.zipf(rng.uniform(1.3, 3), rng.integers(1, 60))])
    for family, name in (NGG, "alpha"), (PY, "theta"):
        fit = family.fit(data)
        near = np.array([getattr(fit, name), fit.sigma]) * rng.uniform(0.99, 1.01, (8, 2))
        far = np.column_stack([10 ** rng.uniform(-3, 3, 20), rng.random(20)])
        rivals = [family(**{name: x}, sigma=min(s, 0.9999)) for x, s in [*near, *far] if x > 0]
        assert max(rival.log_likelihood(data) for rival in rivals) < fit.log_likelihood(data)


@pytest.mark.slow
@pytest.mark.parametrize("truth", [PY(theta=1e5, sigma=0.6), NGG(alpha=1e5, sigma=0.6)])
def test_fit_recovers_the_truth_from_billions(truth):
    fit = type(truth).fit(truth.posterior().simulate(2_300_000_000, rng=0))
    assert fit.sigma == pytest.approx(0.6, abs=5e-4)
    assert fit.expected_clusters(10**5) == pytest.approx(truth.expected_clusters(10**5), rel=0.01)


@pytest.mark.parametrize("n", [10**6, 10**12])
def test_one_tie_among_very_many(n):
    data = pm.Data.from_histogram({1: n - 2, 2: 1})
    alpha = DP.fit(data).alpha
    assert alpha == pytest.approx(n**2 / 2 - 7 * n / 6, rel=1e-9)
    assert NGG.fit(data) == NGG(alpha=alpha, sigma=0)
    assert PY.fit(data) == PY(theta=alpha, sigma=0)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("counts", "boundary"), [([1, 1, 1, 1], "all singletons"), ([5000], "a single species")]
)
def test_boundary_fits_are_named(family, counts, boundary):
    with pytest.raises(BoundaryFit, match=boundary) as caught:
        family.fit(pm.Data.from_counts(counts))
    assert caught.value.boundary == boundary


def test_fits_that_leave_the_family_return_its_limit():
    even = pm.Data.from_counts([20] * 10)
    assert NGG.fit(even) == NGG(alpha=DP.fit(even).alpha, sigma=0)
    assert PY.fit(even).special_case == "the Dirichlet process"
    dominated = pm.Data.from_histogram({1: 1000, 2: 3, 10**9: 1})
    assert NGG.fit(dominated).special_case == "the normalized stable process"


def test_a_rate_only_rescales_alpha():
    assert NGG.from_rate(alpha=3, sigma=0.5, rate=4) == NGG(alpha=6, sigma=0.5)


@pytest.mark.parametrize(
    ("family", "parameters", "cause"),
    [
        (DP, {"alpha": 0}, "alpha must be positive"),
        (DP, {"alpha": np.nan}, "NaN"),
        (DP, {"alpha": np.inf}, "finite"),
        (DP, {"alpha": True}, "bool"),
        (DP, {"alpha": "3"}, "str"),
        (DP, {"alpha": stats.norm(5)}, "support"),
        (DP, {"alpha": stats.poisson(5)}, "support"),
        (DP, {"alpha": stats.gamma(2), "base": stats.poisson(3)}, "atoms"),
        (NGG, {"alpha": 1, "sigma": 1}, "sigma"),
        (NGG, {"alpha": 1, "sigma": -0.1}, "sigma"),
        (NGG, {"alpha": 1, "sigma": 0.5, "base": stats.poisson(3)}, "atoms"),
        (PY, {"theta": -0.5, "sigma": 0.5}, "theta"),
        (PY, {"theta": 0, "sigma": 0}, "theta"),
        (PY, {"theta": 1, "sigma": 0.5, "base": pm.WeightedPoints([0, 1])}, "atoms"),
    ],
)
def test_bad_parameters_name_their_cause(family, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        family(**parameters)


@pytest.mark.slow
def test_labels_need_no_heavy_imports():
    script = (
        "import sys, priormerge as pm;"
        "data = pm.Data.from_counts([1, 1, 1, 2, 9]);"
        "pm.NormalizedGeneralizedGamma.fit(data).posterior(data).simulate(10);"
        "print({'scipy.stats', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
