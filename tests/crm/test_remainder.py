"""Entropy and power sums of draws, most of which lie in jumps too small to list."""

import pickle

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import digamma, gammaln

import priormerge as pm

DATA = pm.Data.from_counts([1] * 30 + [2, 2, 7])


def assert_mean(draws, expected):
    assert abs(np.mean(draws) - expected) < 4 * stats.sem(draws)


@pytest.mark.slow
@pytest.mark.parametrize(("theta", "sigma"), [(0.5, 0), (1e6, 0), (3, 0.5), (1e5, 0.9), (5, 0.999)])
def test_pitman_yor_means(theta, sigma):
    posterior = pm.PitmanYor(theta=theta, sigma=sigma).posterior(DATA)
    draws = posterior.sample(1000, rng=0, tolerance=0.02).normalized()
    # The next observation's share is a beta variable, whichever label it has.
    total, shapes = theta + DATA.n, np.append(DATA.counts - sigma, -sigma) + 1
    chances = np.append(DATA.counts - sigma, theta + sigma * DATA.k) / total
    assert_mean(draws.entropy(), digamma(total + 1) - chances @ digamma(shapes))
    for q in ((1 + sigma) / 2, 2, 3):
        logs = gammaln(shapes + q - 1) - gammaln(shapes) + gammaln(total + 1) - gammaln(total + q)
        assert_mean(draws.power_sum(q), chances @ np.exp(logs))
    assert draws.power_sum(1) == pytest.approx(1)
    assert np.all(draws.power_sum(sigma) == np.inf)


@pytest.mark.slow
def test_the_sums_of_any_jumps_have_their_covariances():
    jumps = pm.StableBetaJumps(alpha=3000, concentration=1, sigma=0.6)
    draws = pm.Intensity(jumps).sample(3000, rng=1, tolerance=1e3)
    mass = draws.total_mass
    assert draws.remainder.mass.mean() > 0.9 * mass.mean()
    sums = [mass, mass * (np.log(mass) - draws.entropy()), draws.power_sum(2)]
    terms = [lambda s: s, lambda s: s * np.log(s), lambda s: s * s]

    def integral(g):
        return integrate.quad(lambda t: g(t**5) * jumps.density(t**5) * 5 * t**4, 0, 1)[0]

    for found, g in zip(sums, terms, strict=True):
        assert_mean(found, integral(g))
        assert_mean((found - integral(g)) ** 2, integral(lambda s, g=g: g(s) ** 2))
        centred = (found - integral(g)) * (mass - 3000)
        assert_mean(centred, integral(lambda s, g=g: s * g(s)))


@pytest.mark.slow
def test_a_general_posterior_has_the_chance_of_a_tie_that_its_predictive_gives():
    prior = pm.NormalizedCRM(jumps=pm.StableBetaJumps(alpha=300, concentration=2, sigma=0.8))
    counts = [1] * 200
    before = prior.posterior(pm.Data.from_counts(counts))
    new, repeated = (
        prior.posterior(pm.Data.from_counts(more)) for more in ([*counts, 1], [*counts[1:], 2])
    )
    expected = before.new_value_probability * new.predictive_weights[0]
    expected += 200 * before.predictive_weights[0] * repeated.predictive_weights[1]
    assert_mean(before.sample(1500, rng=2, tolerance=0.5).normalized().power_sum(2), expected)


def test_the_remainder_follows_its_draw():
    prior = pm.NormalizedGeneralizedGamma(alpha=50, sigma=0.9, base=stats.norm())
    draws = prior.sample(6, rng=3, tolerance=0.05)
    assert np.all(draws.remainder.mass > 0.3)
    assert draws.weights.min() >= draws.remainder.limits.min()
    assert draws.integrate(lambda x: 1) == pytest.approx(draws.total_mass)
    assert draws.normalized().power_sum(2) == pytest.approx(
        draws.power_sum(2) / draws.total_mass**2
    )
    picked = pickle.loads(pickle.dumps(draws[[4, 1]])).normalized()
    assert picked.entropy() == pytest.approx(draws.entropy()[[4, 1]])
    assert picked.integrate(np.cos) == pytest.approx(draws.normalized().integrate(np.cos)[[4, 1]])
    flat = draws.with_filler()
    assert flat.remainder is None
    assert flat.integrate(np.cos) == pytest.approx(draws.integrate(np.cos))


def test_equal_atoms_are_one_value():
    draws = pm.Draws([[1, 1, 2], [0, 3, 1]], [[5, 5, 6], [4, 5, 6]])
    assert draws.entropy() == pytest.approx([np.log(2), stats.entropy([3, 1])])
    assert draws.power_sum(0).tolist() == [2, 2]
    assert pm.Draws([1, 1, 1], [-2, -2, 0], labels=True).power_sum(2).tolist() == [3]
    prior = pm.DirichletProcess(alpha=4, base=pm.WeightedPoints([0, 1]))
    assert_mean(prior.sample(1000, rng=4).entropy(), digamma(5) - digamma(3))


def test_filler_alone_has_no_entropy():
    with pytest.raises(pm.InputError, match="remainder, labelled -1"):
        pm.PitmanYor(theta=1, sigma=0.5).sample(2, rng=0).with_filler().entropy()
    with pytest.raises(pm.InputError, match="q must be positive"):
        pm.Draws([1], [0]).power_sum(-1)


def test_a_random_intensity_keeps_each_draw_whole():
    bases = stats.norm(), pm.WeightedPoints([0.0])
    cox = pm.RandomIntensity([pm.Intensity(pm.GammaJumps(alpha=1e4), base) for base in bases])
    draws = cox.sample(40, rng=5, tolerance=1e3)
    is_point = draws.integrate(np.abs) == 0
    assert 10 < is_point.sum() < 30
    assert draws.entropy() == pytest.approx(np.where(is_point, 0, np.log(1e4) + 0.577), abs=0.05)


def by_location(x):
    if x < 0.25:
        return pm.StableBetaJumps(alpha=100, concentration=2, sigma=0.9)
    return pm.GammaJumps(alpha=400, rate=round(4 * x))


@pytest.mark.slow
@pytest.mark.parametrize("tolerance", [0.1, 1e3])
def test_jumps_that_vary_fall_where_their_intensity_puts_them(tolerance):
    tilts = np.repeat([2.0, 2.01, 30.0], 400)
    intensity, rng = pm.Intensity(by_location, stats.uniform()), np.random.default_rng(6)
    draws = intensity.draw(tilts, np.full(1200, 2.0), rng, tolerance=tolerance)
    assert len(np.unique(draws[0].atoms)) == draws.sizes[0]
    for low, high in [(0, 0.25), (0.25, 0.375), (0.875, 1)]:
        masses = 2 * draws.integrate(lambda x, low=low, high=high: (low < x) & (x < high))
        mean, variance = (high - low) * by_location(low + 0.01).tau([[1], [2]], tilts)
        assert_mean((masses - mean) / np.sqrt(variance), 0)
        if tolerance < 1:
            assert_mean((masses - mean) ** 2 / variance, 1)
