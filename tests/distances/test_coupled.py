import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import special, stats

import priormerge as pm
from priormerge.distances.couplings.marginals import RankedGamma, Thinned, marginals
from priormerge.distances.couplings.ranks import RankedPair, draw_arrivals
from priormerge.measures.bases import as_base
from priormerge.spaces import space_for
from priormerge.spaces.sites import sites_for

DP, NGG, PY = pm.DirichletProcess, pm.NormalizedGeneralizedGamma, pm.PitmanYor
NORMAL, WIDE = stats.norm(0, 1), stats.norm(1, 2)
PLANE = stats.multivariate_normal([0, 0])
LABELS = pm.Data.from_histogram({1: 346, 2: 57, 3: 19, 9: 4, 55: 1})
HUGE = pm.Data.from_histogram({1: 10**11, 2: 10**9, 10**10: 3})
VALUES = pm.Data.from_values(np.random.default_rng(0).normal(1, 2, 60).round(1))
POINTS = pm.Data.from_values(np.random.default_rng(0).normal(1, 2, (30, 2)))
BETA = pm.BetaJumps(alpha=3, concentration=2)


def allowance(coupled):
    return 4 * coupled.standard_error + coupled.truncation_error


@pytest.mark.parametrize(
    ("a", "b", "data"),
    [
        (DP(alpha=1), DP(alpha=9), None),
        (DP(alpha=1e-8), DP(alpha=9), None),
        (DP(alpha=1e10), NGG(alpha=1e10, sigma=0.9), None),
        (NGG(alpha=1, sigma=0.9), NGG(alpha=3, sigma=0.5), None),
        (DP(alpha=10), DP(alpha=300), LABELS),
        (DP(alpha=10), NGG(alpha=30, sigma=0.9), LABELS),
        (DP(alpha=1), DP(alpha=10), HUGE),
        (PY(theta=10, sigma=0.3), NGG(alpha=30, sigma=0.9), HUGE),
        (pm.NormalizedCRM(jumps=BETA), DP(alpha=2), None),
        (DP(alpha=3, base=NORMAL), DP(alpha=3, base=WIDE), VALUES),
    ],
)
def test_it_finds_w_bl_where_that_is_known(a, b, data):
    known = pm.distance(a, b, data)
    coupled = pm.coupled_distance(a, b, data, draws=500, rng=0)
    assert known.upper < 1.002 * known.lower
    assert known.lower - allowance(coupled) <= coupled.value <= known.upper + allowance(coupled)
    assert allowance(coupled) < 0.3 * known.lower


@pytest.mark.parametrize(
    ("a", "b", "data", "options"),
    [
        (DP(alpha=stats.gamma(2)), PY(theta=5, sigma=0.5), LABELS, {}),
        (DP(alpha=1, base=NORMAL), NGG(alpha=1, sigma=0.9, base=NORMAL), VALUES, {"scale": 3}),
        (PY(theta=1, sigma=0.3, base=WIDE), NGG(alpha=1, sigma=0.7, base=NORMAL), VALUES, {}),
        (DP(alpha=1, base=stats.poisson(3)), DP(alpha=9, base=stats.poisson(3)), VALUES, {}),
        (DP(alpha=1, base=PLANE), DP(alpha=30, base=PLANE), POINTS, {}),
        (
            DP(alpha=1, base=pm.WeightedPoints(["a", "b"])),
            DP(alpha=5, base=pm.WeightedPoints(["b", "c"])),
            pm.Data.from_labels(list("aac")),
            {"metric": pm.DistanceMatrix([[0, 1, 3], [1, 0, 2], [3, 2, 0]], "abc")},
        ),
    ],
)
def test_it_lies_between_the_lower_bound_and_w_ad(a, b, data, options):
    bounds = pm.distance(a, b, data, rtol=1e-2, **options)
    coupled = pm.coupled_distance(a, b, data, draws=150, rng=0, **options)
    allowed = 4 * coupled.standard_error
    assert bounds.lower - allowed <= coupled.value <= bounds.adapted + bounds.error + allowed


def test_rare_large_jumps_are_not_missed():
    a, b = DP(alpha=1, base=NORMAL), DP(alpha=1 + 1e-6, base=NORMAL)
    bounds, coupled = pm.distance(a, b, VALUES), pm.coupled_distance(a, b, VALUES, rng=0)
    assert bounds.lower - allowance(coupled) <= coupled.value <= bounds.adapted + allowance(coupled)
    assert coupled.standard_error < 0.15 * bounds.lower


@pytest.mark.parametrize("base", [None, NORMAL])
def test_a_general_crm_agrees_with_the_named_prior_that_it_hides(base):
    hidden, other = pm.NormalizedCRM(jumps=hidden_gamma(2, 0.5), base=base), DP(alpha=2, base=base)
    named = pm.distance(NGG(alpha=2, sigma=0.5, base=base), other, VALUES)
    coupled = pm.coupled_distance(hidden, other, VALUES, draws=100, rng=0)
    assert named.lower - allowance(coupled) <= coupled.value <= named.upper + allowance(coupled)


def test_normalized_labels_against_the_definition():
    rng, counts, alphas = np.random.default_rng(1), np.array([1, 1, 4]), (1.0, 6.0)
    times, levels = rng.exponential(size=(4000, 100)).cumsum(axis=1), rng.random((4000, 3))
    sizes = np.geomspace(40, 1e-60, 5000)
    shares = []
    for alpha in alphas:
        unseen = np.interp(times / alpha, special.exp1(sizes), sizes)
        jumps = np.hstack([unseen, stats.gamma.ppf(levels, counts)])
        shares.append(jumps / jumps.sum(axis=1, keepdims=True))
    direct = np.abs(shares[0] - shares[1]).sum(axis=1)
    priors, data = [DP(alpha=alpha) for alpha in alphas], pm.Data.from_counts(counts)
    coupled = pm.coupled_distance(*priors, data, rng=0, normalized=True)
    error = np.hypot(coupled.standard_error, stats.sem(direct))
    assert coupled.value == pytest.approx(direct.mean(), abs=4 * error)


@pytest.mark.parametrize("alpha", [1e-8, 2])
def test_normalized_measures_that_differ_only_in_their_base(alpha):
    a, b = (DP(alpha=alpha, base=stats.uniform(start, 1)) for start in (0, 0.5))
    coupled = pm.coupled_distance(a, b, draws=400, rng=0, normalized=True)
    assert coupled.value == pytest.approx(0.5, abs=allowance(coupled))
    assert allowance(coupled) < 0.15


@pytest.mark.parametrize(("rate", "share"), [(3.0, 1.0), (1e7, 0.5), (3.0, 1e-4)])
def test_paired_jumps_have_the_laplace_transforms_of_their_crms(rate, share):
    rng, sigmas, shares = np.random.default_rng(0), np.array([0.0, 0.9]), np.array([0.3, 0.7])
    pair = RankedPair(tuple(Thinned(RankedGamma(sigma, rate), share) for sigma in sigmas), 2)
    u, mass, terms = rate / np.sqrt(1 + rate * share), 0.3 * share, []
    log = np.log1p(u / rate)
    exponents = mass * rate * log * special.exprel(sigmas * log)
    for _ in range(1500):
        (arrivals,), weight = draw_arrivals([pair], rng, may_rescale=False)
        terms.append(weight * np.expm1(exponents - u * arrivals.spread(shares, rng)[:, 0]))
    assert (np.abs(np.mean(terms, axis=0)) < 4 * stats.sem(terms)).all()


def test_seen_jumps_have_gamma_quantiles():
    prior, scores = NGG(alpha=1, sigma=0.9), np.linspace(-3, 5, 50)
    (marginal,) = marginals(prior, LABELS, np.zeros(1))
    for index, count in enumerate(LABELS.sizes):
        exact = stats.gamma.isf(stats.norm.sf(scores), count - 0.9) / (count - 0.9)
        found = marginal.seen_sizes(np.full(50, index), scores) / marginal.seen_means[index]
        assert found == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("bases", "data"),
    [
        ((NORMAL, stats.cauchy(3)), VALUES),
        ((stats.poisson(2), stats.poisson(9)), VALUES),
        ((PLANE, PLANE), POINTS),
    ],
)
def test_routes_have_the_right_marginals_and_the_least_cost(bases, data):
    rng = np.random.default_rng(0)
    sites = sites_for(space_for(*map(as_base, bases)), data, rng)
    seen = (sites.classes >= 0) / data.k
    surplus = 0.3 * sites.bases[0] + 0.7 * seen - 0.8 * sites.bases[1] - 0.2 * seen
    routes = sites.routes(surplus)
    for ends, sign in ((routes.sources, 1), (routes.targets, -1)):
        carried = np.bincount(ends, routes.masses, len(surplus))
        assert carried == pytest.approx(np.maximum(sign * surplus, 0), abs=1e-12)
    if data is POINTS:
        costs = sites.costs[routes.sources, routes.targets]
    else:
        places = np.append(0, np.cumsum(sites.gaps))
        costs = np.minimum(np.abs(places[routes.sources] - places[routes.targets]), 2)
    assert costs @ routes.masses == pytest.approx(sites.distance(surplus), rel=1e-6)


@pytest.mark.parametrize("normalized", [False, True])
def test_identical_priors_give_exactly_zero(normalized):
    a, b = (PY(theta=1, sigma=0.9, base=stats.norm(0, 1)) for _ in range(2))
    coupled = pm.coupled_distance(a, b, VALUES, normalized=normalized)
    assert (coupled.value, coupled.standard_error, coupled.truncation_error) == (0, 0, 0)


def test_the_seed_decides_the_result():
    first, again, other = (
        pm.coupled_distance(DP(alpha=1), PY(theta=1, sigma=0.5), LABELS, draws=20, rng=seed)
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("b", "data", "options", "message"),
    [
        (DP(alpha=2), None, {"draws": 1}, "draws"),
        (DP(alpha=2), None, {"draws": 10**9}, "limit"),
        (DP(alpha=2), None, {"scale": 0}, "scale"),
        (DP(alpha=2), [1, 2], {}, "Data"),
        (DP(alpha=2, base=NORMAL), None, {}, "base"),
        (PY(theta=0, sigma=0.5), None, {}, "theta"),
        (2, None, {}, "prior"),
    ],
)
def test_bad_input_is_refused_by_name(b, data, options, message):
    with pytest.raises(pm.InputError, match=message):
        pm.coupled_distance(DP(alpha=1), b, data, **options)


def test_jumps_too_many_for_the_sites_are_refused_or_counted_as_error():
    # At this scale all the jumps are far apart, as labels are.
    a, b = (DP(alpha=alpha, base=PLANE) for alpha in (20, 200))
    coupled = pm.coupled_distance(a, b, draws=50, rng=0, scale=1e-4)
    exact = pm.distance(DP(alpha=20), DP(alpha=200)).lower
    assert coupled.value == pytest.approx(exact, abs=allowance(coupled))
    with pytest.raises(pm.LimitError, match="wider than the scale"):
        pm.coupled_distance(
            DP(alpha=1e4, base=PLANE), DP(alpha=1e5, base=PLANE), draws=2, scale=1e-4
        )


def test_two_bases_in_the_plane_share_their_sites():
    # The second coordinates agree, so the distance is that between the first.
    bases = [[first, NORMAL] for first in (NORMAL, stats.norm(0.1, 1.3))]
    sites = sites_for(space_for(*map(as_base, bases)), pm.Data.empty(), np.random.default_rng(0))
    exact = pm.distance(*(DP(alpha=1, base=base[0]) for base in bases)).atoms
    assert sites.distance(sites.bases[0] - sites.bases[1]) == pytest.approx(exact, rel=0.04)
