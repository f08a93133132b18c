import math
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import priormerge as pm

GAMMA = pm.GammaJumps(alpha=2, rate=3)
BETA = pm.BetaJumps(alpha=4, concentration=2)


def gamma_by_location(x):
    return pm.GammaJumps(alpha=1 + x, rate=2)


def least_cost(source, target, cost):
    rows, columns = cost.shape
    sums = np.vstack([np.kron(np.eye(rows), np.ones(columns)), np.tile(np.eye(columns), rows)])
    return optimize.linprog(cost.ravel(), A_eq=sums, b_eq=np.append(source, target)).fun


def random_intensity(rng, count):
    jumps = [
        pm.GeneralizedGammaJumps(alpha=a, sigma=s, rate=r)
        if s < 0.6
        else pm.StableBetaJumps(alpha=a, concentration=r, sigma=s - 0.6)
        for a, s, r in rng.uniform([0.2, 0, 0.2], [3, 1, 5], (count, 3))
    ]
    return pm.Intensity(jumps, pm.WeightedPoints(rng.random((count, 2)), rng.random(count)))


def test_canonical_form_is_the_same_scaled_intensity():
    intensity = pm.Intensity([GAMMA, BETA], pm.WeightedPoints([0, 1], [3, 1]))
    canonical, scaled = intensity.canonical(), intensity.scaled()
    assert (intensity.mean, scaled.mean) == pytest.approx((1.5, 1))
    assert intensity.mean_measure.weights == pytest.approx([1 / 3, 2 / 3])
    for point in (0, 1):
        assert canonical.jumps[point].mean == pytest.approx(1)
        assert canonical.base.weights[point] * canonical.jumps[point].tail(0.2) == pytest.approx(
            scaled.base.weights[point] * intensity.jumps[point].tail(0.3)
        )


def test_homogeneous_intensities_agree_with_the_priors():
    bases = stats.norm(0, 1), stats.norm(1, 2)
    jumps = pm.GeneralizedGammaJumps(alpha=2, sigma=0.5)
    found = pm.adapted_distance(
        pm.Intensity(jumps, bases[0]), pm.Intensity(GAMMA, bases[1]), scale=2
    )
    expected = pm.distance(
        pm.NormalizedGeneralizedGamma(alpha=2, sigma=0.5, base=bases[0]),
        pm.DirichletProcess(alpha=2, base=bases[1]),
        scale=2,
    )
    assert abs(found.value - expected.adapted) <= found.error + expected.error
    moved = np.minimum(np.abs(found.plan.source - found.plan.target) / 2, 2) @ found.plan.mass
    assert moved == pytest.approx(found.atoms, abs=0.02)
    assert pm.adapted_distance(pm.Intensity(BETA), pm.Intensity(BETA)).value == 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_discrete_intensities_against_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    a, b = random_intensity(rng, 5), random_intensity(rng, 6)
    first, second = a.canonical(), b.canonical()
    cost = np.linalg.norm(first.base.points[:, None] - second.base.points, axis=-1)
    cost += [[pm.extended_wasserstein(x, y) for y in second.jumps] for x in first.jumps]
    found = pm.adapted_distance(a, b)
    expected = least_cost(first.base.weights, second.base.weights, cost)
    assert abs(found.value - expected) <= found.error < 1e-7
    plan = found.plan
    assert np.linalg.norm(plan.source - plan.target, axis=1) @ plan.mass == pytest.approx(
        found.atoms
    )


@pytest.mark.slow
def test_jumps_that_vary_over_a_continuous_base():
    # The mean measure has density (1 + x)/1.5, and every canonical ρ_x is the gamma of rate 1.5.
    varying = pm.Intensity(gamma_by_location, stats.uniform())
    assert (varying.mean, pickle.loads(pickle.dumps(varying.scaled())).mean) == pytest.approx(
        (0.75, 1)
    )
    found = pm.adapted_distance(varying, pm.Intensity(GAMMA, stats.uniform()), points=64)
    atoms = integrate.quad(lambda x: x - (x + x * x / 2) / 1.5, 0, 1)[0]
    jumps = pm.extended_wasserstein(pm.GammaJumps(alpha=1.5).scaled(), GAMMA.scaled())
    assert abs(found.value - atoms - jumps) <= found.error < 0.03


def test_random_intensities_are_coupled_optimally():
    def mixture(alphas, weights):
        return pm.RandomIntensity([pm.Intensity(pm.GammaJumps(alpha=a)) for a in alphas], weights)

    a, b = mixture([1, 5, 30], [1, 2, 1]), mixture([20, 2], None)
    cost = np.array(
        [[pm.adapted_distance(x, y).value for y in b.intensities] for x in a.intensities]
    )
    found = pm.adapted_distance(a, b)
    assert found.value == pytest.approx(least_cost(a.weights, b.weights, cost))
    assert cost[found.plan.source, found.plan.target] @ found.plan.mass == pytest.approx(
        found.value
    )
    assert pm.adapted_distance(a, b.intensities[0]).value == pytest.approx(cost[:, 0] @ a.weights)


def test_draws_have_the_laplace_functional():
    varying = pm.Intensity([GAMMA, BETA], pm.WeightedPoints([1, 2]))
    cox = pm.RandomIntensity([varying, pm.Intensity(GAMMA, pm.WeightedPoints([3]))], [3, 1])
    values = np.exp(-cox.sample(4000, rng=0).integrate(lambda x: x))
    expected = 0.75 * math.exp(-(GAMMA.laplace_exponent(1) + BETA.laplace_exponent(2)) / 2)
    expected += 0.25 * math.exp(-GAMMA.laplace_exponent(3))
    assert abs(values.mean() - expected) < 4 * values.std() / math.sqrt(4000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: pm.Intensity(gamma_by_location), "need a base"),
        (lambda: pm.Intensity([GAMMA], pm.WeightedPoints([0, 1])), "one point"),
        (lambda: pm.Intensity(np.exp, stats.norm()).canonical(), "from_density"),
        (lambda: pm.RandomIntensity([pm.Intensity(GAMMA)], [-1]), "weight"),
        (lambda: pm.adapted_distance(pm.Intensity(GAMMA), GAMMA), "Expected an Intensity"),
        (
            lambda: pm.adapted_distance(pm.Intensity(GAMMA), pm.Intensity(GAMMA, stats.norm())),
            "base",
        ),
        (
            lambda: pm.adapted_distance(
                pm.Intensity(lambda x: pm.GammaJumps(alpha=1 + x * x), stats.cauchy()),
                pm.Intensity(GAMMA, stats.cauchy()),
            ),
            "infinite",
        ),
    ],
)
def test_refusals(attempt, cause):
    with pytest.raises(pm.InputError, match=cause):
        attempt()
