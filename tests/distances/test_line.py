"""Distances on the line, against fine uniform grids and dense transport."""

import numpy as np
import ot
import pytest
from scipy import special, stats

import priormerge as pm
from priormerge.distances.adapted import adapted_given
from priormerge.distances.between_posteriors import posterior_pair
from priormerge.spaces import space_for

VALUES = np.round(np.random.default_rng(0).normal(1, 2, 30), 1)
DATA = pm.Data.from_values(VALUES)


def dirichlet(alpha, base):
    return pm.DirichletProcess(alpha=alpha, base=base)


def cells(cdf):
    """Midpoints and masses of cells that are 1e-4 wide near the data, and wider in the tails."""
    edges = 10 * np.sinh(np.linspace(-2, 2, 400_001))
    edges = np.concatenate([-np.geomspace(1e9, 37, 3000), edges, np.geomspace(37, 1e9, 3000)])
    return (edges[1:] + edges[:-1]) / 2, np.diff(cdf(edges)).clip(0)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.05, 1, 7])
@pytest.mark.parametrize(
    ("base", "other"),
    [
        (stats.norm(0, 1), stats.norm(0, 1)),
        (stats.cauchy(0, 1), stats.t(2, 1, 3)),
        (stats.uniform(-4, 9), stats.uniform(-2, 5)),
        (stats.gamma(0.3), stats.Normal(mu=1, sigma=0.01)),
        (stats.Mixture([stats.Normal(mu=-3), stats.Normal(mu=4)]), stats.norm(0, 20)),
    ],
    ids=["same", "heavy", "flat", "singular", "mixture"],
)
def test_atom_term_is_bl_between_finely_cut_predictives(base, other, scale):
    found = pm.distance(dirichlet(2, base), dirichlet(9, other), DATA, scale=scale)
    sides = []
    for alpha, law in ((2, base), (9, other)):
        points, masses = cells(law.cdf)
        weights = np.append(alpha * masses, np.ones(30)) / (alpha + 30)
        sides += [np.append(points, VALUES), weights]
    expected = pm.bounded_lipschitz(sides[0], sides[2], sides[1], sides[3], scale=scale)
    assert abs(found.atoms - expected) <= found.error + 2e-6 * expected
    assert found.error <= 1e-4 * found.adapted


@pytest.mark.parametrize("base", [stats.binom(8, 0.3), stats.Binomial(n=8, p=0.3)])
def test_discrete_bases_share_atoms_with_the_data(base):
    x, support = [0, 2, 2, 3.5], np.arange(9)
    masses = stats.binom.pmf(support, 8, 0.3)
    expected = (5 / 9 - 1 / 5) * pm.bounded_lipschitz(x, support, y_weights=masses)
    for same in (base, pm.WeightedPoints(support, 7 * masses)):
        found = pm.distance(dirichlet(1, base), dirichlet(5, same), pm.Data.from_values(x))
        assert found.atoms == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "unit"), [(1e15, 1.0), (0.0, 1e-15), (0.0, 1e15), (-1e9, 8.0)])
def test_units_and_origin_do_not_matter(shift, unit):
    def found(shift, unit):
        a = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.4, base=stats.norm(shift, unit))
        b = dirichlet(3, stats.Normal(mu=shift + unit, sigma=2 * unit))
        data = pm.Data.from_values(shift + unit * np.round(4 * VALUES) / 4)
        result = pm.distance(a, b, data, scale=unit)
        return result.adapted, result.lower, result.upper

    assert found(shift, unit) == pytest.approx(found(0.0, 1.0), rel=2e-4)


def test_values_far_below_the_scale_keep_their_digits():
    def atoms(unit):
        priors = (dirichlet(alpha, stats.norm(0, unit)) for alpha in (1, 4))
        return pm.distance(*priors, pm.Data.from_values(unit * VALUES)).predictive / unit

    assert atoms(1e-15) == pytest.approx(atoms(1e-2), rel=2e-4)


def test_base_far_wider_than_the_data_acts_like_labels():
    def found(base):
        a = pm.PitmanYor(theta=1, sigma=0.3, base=base)
        return pm.distance(a, dirichlet(2, base), DATA, scale=1e-3)

    wide, labels = found(stats.norm(0, 1e6)), found(None)
    assert (wide.adapted, wide.upper) == pytest.approx((labels.adapted, labels.upper), rel=2e-4)


def test_fifty_thousand_distinct_values_need_no_dense_matrix():
    x = np.random.default_rng(1).normal(1, 2, 50_000)
    found = pm.distance(*(dirichlet(a, stats.norm()) for a in (1, 10)), pm.Data.from_values(x))
    quantiles = stats.norm.ppf((np.arange(10**6) + 0.5) / 10**6)
    expected = (10 / 50_010 - 1 / 50_001) * pm.bounded_lipschitz(x, quantiles)
    assert found.atoms == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sigmas", "latents", "swapping_pays"),
    [((0.3, 0.7), (12.0, 9.0), False), ((0.93, 0.55), (900.0, 25.0), True)],
)
def test_two_kinds_agree_with_dense_transport(sigmas, latents, swapping_pays):
    bases = stats.uniform(-2, 5), stats.uniform(-1, 3)
    priors = [pm.PitmanYor(theta=1, sigma=s, base=b) for s, b in zip(sigmas, bases, strict=True)]
    data = pm.Data.from_values([0.0] * 9 + [0.3, 0.5, 0.55, 1.0, 1.0, 4.0])
    space = space_for(priors[0].base, priors[1].base)
    pair = posterior_pair(*priors, [data], space.holding([data]))
    given = pair.given(np.zeros(1, int), *np.reshape(latents, (2, 1, 1)))
    found = adapted_given(pair, given, 1e-5, 1e-4)["total"][0, 0]

    points, weights, jumps = [], [], []
    for sigma, latent, base in zip(sigmas, latents, bases, strict=True):
        rate = latent + data.n - data.k * sigma
        points.append(np.append(base.ppf((np.arange(1000) + 0.5) / 1000), data.points))
        weights.append(np.append(np.full(1000, latent / 1000), data.counts - sigma) / rate)
        jumps.append(
            [
                pm.GeneralizedGammaJumps(alpha=rate ** (1 - s), sigma=s, rate=rate)
                for s in (sigma, 0)
            ]
        )
    by_kind = np.array([[pm.extended_wasserstein(a, b) for b in jumps[1]] for a in jumps[0]])
    assert (2 * np.trace(by_kind) > by_kind.sum()) == swapping_pays
    kinds = (np.arange(1000 + data.k) >= 1000).astype(int)
    cost = np.minimum(np.abs(points[0][:, None] - points[1]), 2) + by_kind[np.ix_(kinds, kinds)]
    assert found.value == pytest.approx(ot.emd2(*weights, cost, numItermax=10**7), rel=1e-3)


@pytest.mark.slow
def test_many_values_with_sparse_tails_match_a_finely_listed_base():
    values = np.random.default_rng(0).standard_t(2, 60_000)
    base, size = stats.cauchy(), 2**21
    priors = (pm.DirichletProcess(alpha=alpha, base=base) for alpha in (1, 60_000))
    found = pm.distance(*priors, pm.Data.from_values(values), scale=3)
    listed = pm.bounded_lipschitz(values, base.ppf((np.arange(size) + 0.5) / size), scale=3)
    expected = (1 / 2 - 1 / 60_001) * listed
    assert abs(found.predictive - expected) <= found.predictive_error + 1 / size < 1e-4 * expected


@pytest.mark.parametrize("alpha", [1e4, 3e5, 1e7, 1e8])
def test_far_apart_concentrations_against_the_total_mass(alpha):
    # The second total mass is so near 1 that W₁ is, to within a, E|T − 1| = 2a^(a−1)e^(−a)/Γ(a).
    small = 1 / alpha
    expected = 2 * np.exp(small * np.log(small) - small) / special.gamma(1 + small)
    found = pm.distance(*(pm.DirichletProcess(alpha=a, base=stats.norm()) for a in (small, alpha)))
    assert found.lower == pytest.approx(expected, rel=small + 2e-6)
