"""Draws of random measures against their moments, Laplace functionals and marginals."""

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.crm.jump_table import JumpTable
from priormerge.crm.sampling import CrmBatch, sample_crm
from priormerge.data.bases import as_base

NGG = pm.NormalizedGeneralizedGamma
JUMPS = [
    pm.GammaJumps(alpha=0.5, rate=1e6),
    pm.GeneralizedGammaJumps(alpha=2, sigma=0.9),
    pm.GeneralizedGammaJumps(alpha=2, sigma=0.999, rate=1e-3),
    pm.BetaJumps(alpha=3, concentration=0.5),
    pm.Jumps.from_density(lambda s: s**-1.5 / (1 + s) ** 3),
]


def assert_mean(draws, expected):
    assert abs(np.mean(draws) - expected) < 4 * np.std(draws) / np.sqrt(len(draws))


@pytest.mark.slow
@pytest.mark.parametrize("jumps", JUMPS)
def test_table_inverts_the_tail(jumps):
    times = np.geomspace(1e-6, 200, 300)
    found = np.exp(JumpTable(jumps, 1.0).log_sizes(times))
    assert np.log(found) == pytest.approx(np.log(jumps.inverse_tail(times)), rel=5e-6, abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ferguson-klass", "compound-poisson"])
@pytest.mark.parametrize("jumps", JUMPS)
def test_laplace_functional(jumps, method):
    jumps, rng = jumps.scaled(), np.random.default_rng(0)
    batch = CrmBatch(jumps, np.ones(2000), np.ones(2000))
    draws = sample_crm(batch, as_base(stats.uniform()), rng, tolerance=0.01, method=method)
    assert draws.truncation_error <= 0.01
    integrals = draws.integrate(lambda x: np.where(x < 0.3, 8, 1))
    assert_mean(np.exp(-integrals), np.exp(-jumps.laplace_exponent([8, 1]) @ [0.3, 0.7]))


@pytest.mark.slow
@pytest.mark.parametrize("mass", [3, 3000])
def test_tilts_differ_from_draw_to_draw(mass):
    rng, jumps = np.random.default_rng(1), pm.GeneralizedGammaJumps(alpha=1, sigma=0.5)
    tilts = 30 * np.exp(rng.normal(size=2000) / np.sqrt(mass))
    batch = CrmBatch(jumps, np.full(2000, mass), np.ones(2000), tilts)
    totals = sample_crm(batch, None, rng, tolerance=2).total_mass
    scores = (totals - mass * jumps.tau(1, tilts)) / np.sqrt(mass * jumps.tau(2, tilts))
    assert_mean(scores, 0)
    assert_mean(scores**2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("sigma", [0, 0.9])
@pytest.mark.parametrize("base", [stats.norm(), stats.multivariate_normal([0, 0])])
def test_moments_survive_coarse_truncation(base, sigma):
    draws = NGG(alpha=1e4, sigma=sigma, base=base).sample(500, rng=2, tolerance=0.1)
    masses = draws.integrate(lambda x: x.reshape(len(x), -1).mean(axis=1) < 0)
    assert_mean(masses, 0.5)
    assert_mean((masses - 0.5) ** 2, 0.5 * (1 - sigma) / 1e4)


@pytest.mark.slow
@pytest.mark.parametrize("base", [stats.uniform(), pm.WeightedPoints([0, 1], [0.3, 0.7])])
@pytest.mark.parametrize("alpha", [0.5, 200])
def test_dirichlet_marginals_are_beta(alpha, base):
    draws = pm.DirichletProcess(alpha=alpha, base=base).sample(1500, rng=3).normalized()
    masses = draws.integrate(lambda x: x < 0.3)
    assert stats.kstest(masses, stats.beta(0.3 * alpha, 0.7 * alpha).cdf).pvalue > 1e-3


def test_a_vanishing_measure_can_still_be_normalized():
    draws = pm.DirichletProcess(alpha=1e-8).sample(50, rng=4).normalized()
    assert np.maximum.reduceat(draws.weights, draws.offsets[:-1]) == pytest.approx(1)
    assert draws.entropy() == pytest.approx(0, abs=1e-9)
    assert draws.power_sum(2) == pytest.approx(1)


def test_reported_error_is_the_spread_of_the_replaced_mass():
    jumps = pm.GeneralizedGammaJumps(alpha=1, sigma=0.9)
    draws = NGG(alpha=1, sigma=0.9).sample(1000, rng=5, tolerance=0.005)
    first = draws[0].weights
    assert np.all(np.diff(first[:50]) < 0)
    threshold = jumps.inverse_tail(draws.sizes.mean())
    assert draws.remainder.limits == pytest.approx(threshold, rel=0.02)
    assert draws.remainder.mass.std() == pytest.approx(draws.truncation_error, rel=0.1)
    assert draws.truncation_error**2 == pytest.approx(
        0.1 * stats.gamma.cdf(threshold, 1.1), rel=0.02
    )


def test_labels_share_seen_codes_and_have_distinct_unseen_ones():
    draws = pm.PitmanYor(theta=1, sigma=0.5).posterior(pm.Data.from_counts([5, 1, 2])).sample(3, 6)
    for index in range(3):
        codes = draws[index].atoms
        assert codes[:3].tolist() == [0, 1, 2]
        assert codes[3:].max() < -1
        assert len(set(codes)) == len(codes)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"size": 1000, "tolerance": 1e-9}, pm.LimitError, "can reach about"),
        ({"size": 10**7}, pm.LimitError, "atoms"),
        ({"size": 0}, pm.InputError, "size"),
        ({"size": 5, "tolerance": np.nan}, pm.InputError, "tolerance"),
        ({"size": 5, "method": "sticks"}, pm.InputError, "method"),
    ],
)
def test_refusals(options, error, cause):
    with pytest.raises(error, match=cause):
        NGG(alpha=1, sigma=0.9).sample(**options)


@pytest.mark.slow
@pytest.mark.parametrize("power", [0.51, 0.7, 0.8])
def test_jumps_with_a_heavy_power_tail_have_their_laplace_transform(power):
    jumps = pm.Jumps.from_density(lambda s: s**-1.5 / (1 + s) ** power)
    masses = pm.NormalizedCRM(jumps=jumps).sample(4000, rng=0).total_mass
    u = jumps.mean / 10
    values = np.exp(-u * masses)
    expected = np.exp(-jumps.scaled().laplace_exponent(u))
    assert values.mean() == pytest.approx(expected, abs=4 * values.std() / np.sqrt(4000))


@pytest.mark.parametrize(
    "prior",
    [pm.PitmanYor(theta=5, sigma=0.4, base=stats.norm()), pm.NormalizedCRM(jumps=JUMPS[3])],
    ids=str,
)
def test_a_huge_sample_is_refused_before_anything_is_drawn(prior):
    rng = np.random.default_rng(0)
    state, posterior = rng.bit_generator.state, prior.posterior(pm.Data.from_values([1, 2]))
    for draw, size in [
        (prior.sample, 10**8),
        (posterior.sample, 10**7),
        (posterior.sample_unseen_mass, 10**8),
    ]:
        with pytest.raises(pm.LimitError, match="past the limit"):
            draw(size, rng)
    assert rng.bit_generator.state == state


@pytest.mark.slow
def test_new_values_are_drawn_without_following_each_seen_one():
    data = pm.Data.from_histogram({1: 2 * 10**8, 2: 10**8})
    posterior = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=20, concentration=3)).posterior(data)
    assert_mean(posterior.sample_new_values(data.n, 60, rng=0), 60 * np.log(2))
