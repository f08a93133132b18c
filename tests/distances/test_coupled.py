import numpy as np
import pytest
from hidden_forms import hidden_gamma
from scipy import special, stats

import priormerge as pm
from priormerge.distances.simulation.blocks import Blocks, block_counts, draw_leads, masses_of
from priormerge.distances.simulation.on_cells import RoutedJumps
from priormerge.distances.simulation.on_labels import OnLabels
from priormerge.distances.simulation.ranked import RankedGamma, gamma_laws
from priormerge.spaces.support_points import Routes

pytestmark = pytest.mark.slow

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
    assert known.lower <= coupled.lower <= coupled.upper <= known.upper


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
    coupled = pm.coupled_distance(a, b, data, draws=64, rng=0, **options)
    allowed = 4 * coupled.standard_error
    assert bounds.lower - allowed <= coupled.value <= bounds.adapted + bounds.error + allowed
    assert coupled.draws == 64


def test_rare_large_jumps_are_not_missed():
    a, b = DP(alpha=1, base=NORMAL), DP(alpha=1 + 1e-6, base=NORMAL)
    bounds, coupled = pm.distance(a, b, VALUES), pm.coupled_distance(a, b, VALUES, draws=512, rng=0)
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
    rng, sigmas, rates = np.random.default_rng(0), np.array([0.0, 0.9]), np.full(4000, rate)
    sides = [RankedGamma(share, sigma, rates, rates) for sigma in sigmas]
    leads, weights = draw_leads(np.array([rates, rates]) * share, 2, False, rng)
    counts = block_counts(48, 0.3, rate * share)
    (masses,) = masses_of([Blocks.draw(sides, counts, np.array([leads, leads]), rng)], False)
    routes = Routes(np.arange(2), np.arange(2), np.array([0.3, 0.7]))
    at_first = RoutedJumps(routes, counts, masses).spread(2, rng)[:2, :, 0].T
    u = rate / np.sqrt(1 + rate * share)
    log = np.log1p(u / rate)
    exponents = 0.3 * share * rate * log * special.exprel(sigmas * log)
    terms = weights[:, None] * np.expm1(exponents - u * at_first)
    assert (np.abs(terms.mean(axis=0)) < 4 * stats.sem(terms)).all()


def test_seen_jumps_have_gamma_quantiles():
    shapes, scores = LABELS.sizes - 0.9, np.linspace(-3, 5, 50)[:, None]
    found = gamma_laws(shapes, np.full(1, 2.0)).sizes(np.arange(5), np.tile(scores, 5))
    assert found == pytest.approx(stats.gamma.isf(stats.norm.sf(scores), shapes) / 2, rel=1e-4)


@pytest.mark.parametrize("counts", [[], [3, 1, 1] + [2] * 90])
def test_every_coupling_keeps_the_law_of_each_side(counts):
    # Σ p² has the chance of a tie as its mean, and the unseen mass that of a new value.
    data = pm.Data.from_counts(counts) if counts else pm.Data.empty()
    priors = PY(theta=0.2, sigma=0.25), DP(alpha=stats.lognorm(1.5, scale=8))
    scheme, rng = OnLabels(*priors, data, normalized=True), np.random.default_rng(0)
    couplings = scheme.alternatives(rng)
    assert len(couplings) == 2 - bool(counts)
    for coupling in couplings:
        drawn = list(scheme.draw(coupling, np.full(200, 16), rng))
        weights = np.concatenate([each.weights for each in drawn])
        masses = np.concatenate([each.masses for each in drawn], axis=1)
        for prior, own in zip(priors, masses, strict=True):
            if counts:
                found = own[:, : len(scheme.unseen_counts) + 1].sum(axis=1)
                expected = prior.posterior(data).new_value_probability
            else:
                found = (own[:, :-1] ** 2 / scheme.unseen_counts).sum(axis=1)
                expected = prior.cluster_probabilities(2)[0]
            terms = weights * (found - expected)
            assert abs(terms.mean()) < 4 * stats.sem(terms)


def test_total_masses_beyond_floating_point_leave_the_computed_bounds():
    a, b = PY(theta=1e-4, sigma=0.3), PY(theta=1e-3, sigma=0.3)
    known, found = pm.distance(a, b), pm.coupled_distance(a, b, draws=256, rng=0)
    assert found.truncation_error > 1
    assert (found.lower, found.upper) == (known.lower, known.upper)


def test_nearly_equal_random_intensities_get_a_narrow_bracket():
    a, b = NGG(alpha=46.14, sigma=0.6684), PY(theta=46.24, sigma=0.6685)
    data = pm.example("naegleria").data
    known, found = pm.distance(a, b, data), pm.coupled_distance(a, b, data, rng=0, normalized=True)
    assert known.normalized_upper > 5 * known.normalized_lower
    assert found.upper < 1.2 * found.lower


def test_a_witness_sees_spread_where_the_means_agree():
    a, b = DP(alpha=1, base=NORMAL), DP(alpha=10, base=NORMAL)
    found = pm.coupled_distance(a, b, draws=2048, rng=0, normalized=True)
    assert pm.distance(a, b).predictive == 0
    assert found.upper < 1.4 * found.lower


def test_jumps_that_depend_on_location_keep_the_computed_bounds():
    a = pm.NormalizedCRM(jumps=lambda x: pm.GammaJumps(alpha=4 * x), base=stats.uniform())
    b = DP(alpha=2, base=stats.uniform())
    known, found = pm.distance(a, b), pm.coupled_distance(a, b)
    assert (found.lower, found.upper, found.draws) == (known.lower, known.upper, 0)
    assert np.isnan(found.value)


@pytest.mark.parametrize("normalized", [False, True])
def test_identical_priors_give_exactly_zero(normalized):
    a, b = (PY(theta=1, sigma=0.9, base=stats.norm(0, 1)) for _ in range(2))
    coupled = pm.coupled_distance(a, b, VALUES, normalized=normalized)
    assert (coupled.upper, coupled.value, coupled.standard_error) == (0, 0, 0)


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


def test_jumps_far_more_than_the_cells_are_still_bracketed():
    # At this scale all the jumps are far apart, as labels are.
    a, b = (DP(alpha=alpha, base=PLANE) for alpha in (1e4, 1e5))
    coupled = pm.coupled_distance(a, b, draws=32, rng=0, scale=1e-6)
    exact = pm.distance(DP(alpha=1e4), DP(alpha=1e5)).lower
    assert coupled.value == pytest.approx(exact, rel=0.02)
    assert coupled.witnessed < exact
