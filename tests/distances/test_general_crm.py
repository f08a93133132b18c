import math
from dataclasses import astuple

import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import stats

import priormerge as pm

pytestmark = pytest.mark.slow

COUNTS = pm.Data.from_histogram({1: 346, 2: 57, 3: 19, 12: 1, 55: 1})
BETA = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=3, concentration=2))


def both_routes(alpha, sigma, rate, other, data, base=None, **options):
    general = pm.NormalizedCRM(jumps=hidden_gamma(alpha, sigma, rate), base=base)
    named = pm.NormalizedGeneralizedGamma.from_rate(alpha=alpha, sigma=sigma, rate=rate, base=base)
    found, expected = (pm.distance(prior, other, data, **options) for prior in (general, named))
    assert found.lower <= expected.upper
    assert expected.lower <= found.upper
    error = found.predictive_error + expected.predictive_error
    assert abs(found.predictive - expected.predictive) <= error
    return found, expected


@pytest.mark.parametrize("rate", [1e-6, 1, 1e9])
@pytest.mark.parametrize("data", [None, COUNTS, pm.Data.from_histogram({10**9: 1000, 1: 5})])
def test_labels_against_the_closed_forms(rate, data):
    found, expected = both_routes(40 / rate**0.6, 0.6, rate, pm.DirichletProcess(alpha=300), data)
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper), rel=1e-3)
    assert found.mean_bound == pytest.approx(expected.mean_bound, rel=1e-4)
    assert found.has_adapted == (data is None)


def test_the_adapted_distance_without_data():
    other = pm.PitmanYor(theta=1, sigma=0.3, base=stats.norm(1, 1))
    found, expected = both_routes(2, 0.5, 3, other, None, stats.norm())
    assert abs(found.adapted - expected.adapted) <= found.error + expected.error
    assert found.atoms == pytest.approx(expected.atoms, rel=1e-3)
    assert found.error < 2e-4 * found.adapted


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_overlap_the_closed_forms(seed):
    rng = np.random.default_rng(seed)
    base = [None, stats.norm(), stats.cauchy()][seed % 3]
    other_base = stats.norm(0.5, 2) if base and seed % 2 else base
    other = pm.PitmanYor(theta=rng.exponential(5), sigma=rng.uniform(0, 0.9), base=other_base)
    data = pm.Data.from_values(rng.normal(size=int(10 ** rng.uniform(-0.5, 3))).round(seed % 4))
    alpha, sigma = rng.exponential(5), rng.uniform(0, 0.9)
    both_routes(alpha, sigma, 1, other, data, base, rtol=1e-2, scale=rng.exponential())


def test_a_prior_against_itself_by_the_other_route():
    found, _ = both_routes(3, 0.4, 1, pm.NormalizedGeneralizedGamma(alpha=3, sigma=0.4), COUNTS)
    assert found.upper < 1e-7


def test_spread_alone_gives_a_lower_bound():
    base = stats.norm()
    found, _ = both_routes(1, 0, 1, pm.DirichletProcess(alpha=9, base=base), None, base)
    assert (found.mean_bound, found.lower_method) == (0, "total mass")
    assert found.lower > 0.3


def test_nearly_equal_random_posteriors_are_told_apart_by_their_unseen_mass():
    fitted = pm.NormalizedGeneralizedGamma.fit(COUNTS)
    found, _ = both_routes(fitted.alpha, fitted.sigma, 1, pm.PitmanYor.fit(COUNTS), COUNTS)
    assert found.lower_method == "unseen mass"
    assert found.lower > 2 * found.mean_bound


def test_the_variance_bound_closes_the_bracket_on_the_line():
    base, values = stats.norm(), np.random.default_rng(0).normal(1, 2, 10_000)
    other = pm.DirichletProcess(alpha=1, base=base)
    found, _ = both_routes(1, 0.5, 1, other, pm.Data.from_values(values), base)
    assert found.upper_method == "variance bound"
    assert found.upper < 1.15 * found.lower


def test_the_plane():
    base = stats.multivariate_normal([0, 0])
    data = pm.Data.from_values(np.random.default_rng(0).normal(2, 1, (20, 2)))
    found, _ = both_routes(1, 0.5, 1, pm.DirichletProcess(alpha=1, base=base), data, base, rtol=0.1)
    assert found.lower > 0.3


def test_the_bracket_holds_what_draws_give_piece_by_piece():
    other = pm.NormalizedCRM(jumps=pm.Jumps.from_density(lambda s: s**-1.4 / (1 + s) ** 3))
    data = pm.Data.from_counts([1, 1, 2, 6])
    found = pm.distance(BETA, other, data)
    assert pm.distance(other, BETA, data).upper == pytest.approx(found.upper, rel=1e-9)
    draws = [prior.posterior(data).sample(3000, rng=0) for prior in (BETA, other)]
    seen = sum(
        stats.wasserstein_distance(*(side.weights[side.atoms == code] for side in draws))
        for code in range(4)
    )
    # With the mass of each draw at 1/3000, the area between the tails is a sum over ranks.
    unseen = [np.sort(side.weights[side.atoms < 0])[::-1] for side in draws]
    length = max(map(len, unseen))
    ranked = [np.pad(jumps, (0, length - len(jumps))) for jumps in unseen]
    simulated = seen + np.abs(ranked[0] - ranked[1]).sum() / 3000
    assert found.lower == pytest.approx(simulated, rel=0.06)
    assert math.isnan(found.adapted)


@pytest.mark.parametrize("data", [None, COUNTS])
def test_identical_priors_are_exactly_zero_apart(data):
    found = pm.distance(BETA, pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=3, concentration=2)), data)
    assert (found.lower, found.upper, found.predictive) == (0, 0, 0)


def test_thousands_of_count_classes_against_the_closed_forms():
    data = pm.Data.from_histogram({m: max(1, 10**6 // m**2) for m in range(1, 2000)})
    found, expected = both_routes(300, 0.6, 1, pm.PitmanYor(theta=500, sigma=0.4), data)
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper), rel=2e-4)


def test_a_batch_gives_what_its_members_do():
    other = pm.PitmanYor(theta=5, sigma=0.5)
    datasets = [pm.Data.from_histogram({1: 5 * m, 2: m, m + 2: 1}) for m in range(1, 30)]
    datasets.insert(3, pm.Data.empty())
    found = pm.distance_batch(BETA, other, datasets)
    for at in (0, 3, 29):
        alone = pm.distance(BETA, other, datasets[at])
        for field in ("lower", "upper", "predictive", "normalized_upper"):
            assert getattr(found[at], field) == pytest.approx(getattr(alone, field), rel=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_every_distance_is_symmetric(seed):
    rng = np.random.default_rng(seed)
    bases = [
        (None, None),
        (stats.norm(3, 1), stats.norm()),
        (stats.multivariate_normal([0, 0]), stats.multivariate_normal([1, 0], 2)),
        (stats.norm(), stats.cauchy()),
    ][seed % 4]
    data = pm.Data.from_values(rng.normal(size=(30, 1 + (seed % 4 == 2))).round(1))
    a = pm.PitmanYor(theta=rng.exponential(3), sigma=rng.uniform(0, 0.6), base=bases[0])
    b = pm.DirichletProcess(alpha=2, base=bases[1])
    if seed >= 4:
        jumps = (lambda x: pm.GammaJumps(alpha=1 + (x > 0))) if seed == 7 else BETA.jumps
        b = pm.NormalizedCRM(jumps=jumps, base=bases[1])
    there, back = (astuple(pm.distance(*pair, data, rtol=0.01)) for pair in ((a, b), (b, a)))
    np.testing.assert_equal(there, back)


@pytest.mark.parametrize("swapped", [False, True])
def test_the_variance_bound_is_tried_both_ways_round(swapped):
    # The two spellings of one Dirichlet process sort before and after the CRM.
    far, near = stats.norm(3, 1), stats.norm()
    data = pm.Data.from_values(np.random.default_rng(0).normal(size=2000).round(1))
    crm = pm.NormalizedCRM(jumps=pm.StableBetaJumps(alpha=5, concentration=2, sigma=0.4), base=near)
    dirichlet = pm.DirichletProcess(alpha=1, base=far)
    if swapped:
        dirichlet = pm.NormalizedCRM(jumps=pm.GammaJumps(alpha=1), base=far)
    assert pm.distance(dirichlet, crm, data).upper < 0.017  # the other way round gives 0.059


@pytest.mark.parametrize("sigma", [0.3, 0.9])
def test_one_huge_count_agrees_with_the_closed_form(sigma):
    data, other = pm.Data.from_counts([10**11, 5, 1, 1]), pm.PitmanYor(theta=3, sigma=sigma)
    found = pm.distance(pm.NormalizedCRM(jumps=hidden_gamma(12, sigma)), other, data)
    exact = pm.distance(pm.NormalizedGeneralizedGamma(alpha=12, sigma=sigma), other, data)
    assert (found.lower, found.upper) == pytest.approx((exact.lower, exact.upper), rel=2e-3)


def test_the_jump_of_a_huge_count_is_a_piece_too():
    beta = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=0.3, concentration=0.2))
    found = pm.distance(beta, pm.DirichletProcess(alpha=1), pm.Data.from_counts([10**12, 1]))
    assert found.upper < 1.3 * found.lower


def test_rounding_at_a_huge_log_u_is_not_taken_for_a_distance():
    # U is near e^(10⁸), where the logarithms of the sizes have eight digits left.
    hidden, data = pm.NormalizedCRM(jumps=hidden_gamma(1e-8, 0)), pm.Data.from_counts([6, 3, 1])
    found = pm.distance(hidden, pm.DirichletProcess(alpha=1e-8), data)
    assert found.lower == found.normalized_lower == 0
    assert found.upper < 1e-6


def test_the_variance_bound_sees_mass_in_very_rare_jumps():
    # The first measure is nearly always almost 0, and has its mean from jumps of size 10²⁰.
    rare = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=1e-20, concentration=2), base=stats.norm())
    assert pm.distance(rare, pm.DirichletProcess(alpha=1000, base=stats.norm())).upper > 1.99
