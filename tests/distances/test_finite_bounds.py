"""Bounds where the jumps run out, against quadrature and draws from the definition."""

import numpy as np
import pytest
from finite_oracles import shares
from scipy import special, stats

import priormerge as pm
from priormerge.crm.gamma.gaps import jump_gap, jump_variance
from priormerge.crm.jumps.areas import tail_gaps
from priormerge.crm.jumps.batches import GammaJumpBatch
from priormerge.distances.bounds.normalized import SmallTotals
from priormerge.distances.posterior_pair import variance_by_rank

# γ and γ′, then the log ratios of the rates and of the masses.
PAIRS = [
    (1, 1, 0.3, 0),
    (0.05, 0.5, -1, 0.4),
    (0.3, 40, 3, -0.2),
    (3, 200, 4.2, 0),
    (200, 3, 0.5, 1),
    (5000, 5000, 1e-3, -1e-3),
    (2, 2.00001, 1e-5, 0),
]
every_pair = pytest.mark.parametrize(("gamma", "other", "log_rate", "log_mass"), PAIRS)
COUNTS = [4, 2, 1]


def batches(gamma, other, log_rate, log_mass):
    first = GammaJumpBatch(-gamma, np.ones(1), np.ones(1))
    return first, GammaJumpBatch(-other, np.exp([log_rate]), np.exp([log_mass]))


@pytest.mark.slow
@every_pair
def test_the_area_between_tails(gamma, other, log_rate, log_mass):
    rate, count = np.exp(log_rate), np.exp(log_rate + log_mass) / other
    laws = stats.gamma(gamma), stats.gamma(other, scale=1 / rate)
    levels = special.ndtr(np.linspace(-7.5, 7.5, 6000))
    x = np.unique([np.geomspace(1e-12, 1e4, 6000), *(law.ppf(levels) for law in laws)])
    area = np.trapezoid(np.abs(laws[0].sf(x) / gamma - count * laws[1].sf(x)), x)
    found = jump_gap(-gamma, -other, log_rate, log_mass)
    assert found == pytest.approx(area, rel=1e-5)
    assert tail_gaps(*batches(gamma, other, log_rate, log_mass))[0] == pytest.approx(found, 1e-7)


@pytest.mark.slow
@every_pair
def test_the_variance_of_ranked_jumps_is_bounded_above(gamma, other, log_rate, log_mass):
    ends = 1 / gamma, np.exp(log_rate + log_mass) / other
    levels = special.expit(np.linspace(-30, 30, 4000))
    u = np.unique(np.outer(ends, [levels, 1 + levels]))
    sizes = special.gammainccinv(gamma, np.minimum(u / ends[0], 1))
    others = special.gammainccinv(other, np.minimum(u / ends[1], 1)) / np.exp(log_rate)
    variance = np.trapezoid((sizes - others) ** 2, u)
    assert variance <= jump_variance(-gamma, -other, log_rate, log_mass) <= 1.001 * variance + 1e-7


@pytest.mark.parametrize("gamma", [0.3, 1, 2, 5, 100])
def test_so_is_that_against_infinitely_many_jumps(gamma):
    rates, masses = np.exp(np.random.default_rng(0).normal(size=(2, 60)))
    finite = GammaJumpBatch(-gamma, np.geomspace(1, 100, 60), np.ones(60))
    known = jump_variance(-gamma, 0.5, np.log(rates), np.log(masses)) / finite.rates
    assert all(known <= variance_by_rank(finite, GammaJumpBatch(0.5, finite.rates * rates, masses)))


def test_a_small_total_mass_is_sought_between_the_ends():
    """With even shares the total varies most at a middling V."""
    posteriors = pm.Finite(expected=30, gamma=20).posteriors([pm.Data.from_counts([12])])
    given = posteriors.at_scores(np.zeros(1, int), np.linspace(-2, 2, 41))
    rng = np.random.default_rng(0)
    shapes = 32 + 20 * rng.poisson(given.latent[0] / 20, (20_000, 41))
    inverse_means = (given.rate[0] / (shapes - 1)).mean(axis=0)
    assert SmallTotals.of(posteriors).mean[0, 0] >= 0.995 * inverse_means.max()


@pytest.mark.slow
@pytest.mark.parametrize("base", [None, stats.norm(0, 1)], ids=["labels", "line"])
@pytest.mark.parametrize("pair", [((8, 1), (20, 1)), ((10, 0.3), (6, 50)), ((9, 800), (12, 800))])
def test_the_normalised_bracket_holds_what_direct_draws_show(pair, base):
    """Any coupling of direct draws bounds W_P above, and any 1-Lipschitz function below."""
    a, b = (pm.Finite(expected=expected, gamma=gamma, base=base) for expected, gamma in pair)
    places, rng, size = np.array([-1.0, 0.2, 1.5]), np.random.default_rng(1), 1500
    data = pm.Data.from_values(places, COUNTS) if base else pm.Data.from_counts(COUNTS)
    drawn = np.zeros((2, size, 80))
    for own, prior in zip(drawn, (a, b), strict=True):
        found = shares(prior, COUNTS, size, rng)
        found[:, 3:] = -np.sort(-found[:, 3:])
        own[:, : found.shape[1]] = found[np.argsort(found[:, 3:].sum(axis=1))]
    above = np.abs(drawn[0] - drawn[1]).sum(axis=1).mean()
    signs = np.r_[-1, -1, -1, np.ones(77)]
    if base:
        atoms = np.hstack([np.tile(places, (size, 1)), rng.normal(size=(size, 77))])
        signs = np.clip(np.abs(atoms - 0.2) - 1, -1, 1)
    below = stats.wasserstein_distance(*(drawn * signs).sum(axis=2))

    known = pm.distance(a, b, data)
    simulated = pm.coupled_distance(a, b, data, normalized=True, rng=0, draws=512)
    assert max(known.normalized_lower, simulated.lower) <= above + 0.02
    assert min(known.normalized_upper, simulated.upper) >= below - 0.02
    assert base or simulated.upper <= 1.1 * above
