"""The bound on the distance between the normalised posteriors that needs no simulation."""

import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import stats

import priormerge as pm
from priormerge.crm.gamma.gaps import jump_variance
from priormerge.crm.gamma.laws import gamma_difference_sd
from priormerge.distances.bounds.normalized import SmallTotals

COUNTS = pm.Data.from_histogram({1: 250, 2: 57, 3: 19, 12: 13, 55: 1})


@pytest.mark.parametrize(
    ("data", "alphas", "slack"),
    [(COUNTS, (5, 50), 1.1), (pm.Data.from_counts([60, 30, 10]), (1, 5), 1.8)],
)
def test_two_dirichlet_processes_on_labels(data, alphas, slack):
    # Shrinking every seen share by one beta factor is a coupling that attains the predictives'
    # distance on the seen labels, and the unseen labels add a little.
    found = pm.distance(*(pm.DirichletProcess(alpha=alpha) for alpha in alphas), data)
    shares = [alpha / (alpha + data.n) for alpha in alphas]
    assert found.normalized_lower == pytest.approx(2 * (shares[1] - shares[0]))
    assert found.normalized_lower < found.normalized_upper < slack * found.normalized_lower


def test_it_holds_where_the_scaled_distance_is_far_smaller():
    a, b = (pm.PitmanYor(theta=theta, sigma=0.99) for theta in (-0.989, -0.9866))
    found = pm.distance(a, b, pm.Data.from_counts([1]))
    assert 10 * found.upper < found.normalized_lower < found.normalized_upper <= 2


@pytest.mark.slow
@pytest.mark.parametrize("base", [None, stats.norm()], ids=["labels", "line"])
@pytest.mark.parametrize("seed", range(3))
def test_it_is_above_the_laws_of_one_share(base, seed):
    rng = np.random.default_rng(seed)
    data = pm.Data.from_values(rng.normal(2, 1, 40).round(1))
    a = pm.PitmanYor(theta=rng.exponential(9), sigma=rng.uniform(0, 0.6), base=base)
    b = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=rng.exponential(3), concentration=2), base=base)
    signs = (lambda x: np.sign(x + 0.5)) if base is None else (lambda x: np.clip(x - 0.5, -1, 1))
    shares = [
        prior.posterior(data).sample(400, rng, tolerance=0.01).normalized().integrate(signs)
        for prior in (a, b)
    ]
    assert stats.wasserstein_distance(*shares) < pm.distance(a, b, data).normalized_upper < 2


@pytest.mark.parametrize("data", [pm.Data.empty(), pm.Data.from_counts([3, 1]), COUNTS])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_inverse_moments_of_a_gamma_total(data, is_hidden):
    prior = pm.NormalizedCRM(jumps=hidden_gamma(7, 0) if is_hidden else pm.GammaJumps(alpha=7))
    found, inverse = SmallTotals.of(prior.posteriors([data])), stats.invgamma(7 + data.n)
    for bound, exact, room in [
        (found.mean, inverse.mean(), 1e-3),
        (found.root, inverse.moment(2) ** 0.5, 1e-3),
        (found.spread, inverse.std(), 5e-3),
    ]:
        excess = bound - exact * (7 + data.n)
        assert ((excess > 0) & (excess < room)).all()


def test_a_total_with_no_second_inverse_moment_still_gives_a_bound():
    a, b = pm.DirichletProcess(alpha=1.5), pm.DirichletProcess(alpha=1.501)
    assert np.isinf(SmallTotals.of(a.posteriors([pm.Data.empty()])).root).all()
    assert pm.distance(a, b).normalized_upper < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("shape", [0.01, 0.5, 3, 1000])
@pytest.mark.parametrize(("difference", "log_rate"), [(0.3, 0.0), (1e-3, 0.0), (0.3, -0.2)])
def test_the_spread_of_paired_gamma_laws(shape, difference, log_rate):
    levels = (np.arange(20_000) + 0.5) / 20_000
    other = stats.gamma(shape + difference, scale=np.exp(-log_rate))
    exact = (stats.gamma(shape).ppf(levels) - other.ppf(levels)).std()
    assert exact < gamma_difference_sd(np.array(shape), difference, log_rate) < 1.7 * exact


@pytest.mark.parametrize(("log_rate", "log_mass"), [(0.3, -1.0), (-2.0, 0.5), (0.01, 0.02), (0, 3)])
def test_the_variance_of_jumps_paired_by_rank(log_rate, log_mass):
    rate, times = np.exp(log_rate), np.exp(np.arange(-30, 25, 0.05))
    own = pm.GeneralizedGammaJumps(alpha=1, sigma=0.2)
    other = pm.GeneralizedGammaJumps(alpha=np.exp(log_mass) * rate**0.4, sigma=0.6, rate=rate)
    exact = 0.05 * times @ (own.inverse_tail(times) - other.inverse_tail(times)) ** 2
    assert exact < jump_variance(0.2, 0.6, log_rate, log_mass) < 1.001 * exact


@pytest.mark.parametrize("n", [10, 1000, 4850])
def test_it_is_no_worse_than_the_dirichlet_guarantee(n):
    data = pm.Data.from_histogram({1: n // 2, n // 2: 1})
    found = pm.distance("dp(alpha=1)", "dp(alpha=50)", data)
    assert found.normalized_lower < found.normalized_upper <= 2 * 49 / (50 + n)


def test_that_guarantee_is_not_taken_at_the_median_of_a_hyperprior():
    assert pm.distance("dp(alpha=1)", "dp(alpha=lognorm(3))").normalized_upper > 0.4
