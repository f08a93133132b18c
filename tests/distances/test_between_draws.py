import numpy as np
import ot
import pytest

import priormerge as pm


def random_draws(count, seed, atoms_of, **options):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, count)
    weights = [rng.dirichlet(np.ones(size)) for size in sizes]
    return pm.Draws(weights, [atoms_of(rng, size) for size in sizes], **options)


def by_pot(draws, other, support):
    cost = [
        [
            ot.emd2(
                a.weights, b.weights, np.array([[support(x, y) for y in b.atoms] for x in a.atoms])
            )
            for b in other
        ]
        for a in draws
    ]
    return ot.emd2([], [], np.array(cost))


def manhattan(x, y):
    return abs(x - y).sum()


SPACES = {
    "line": (lambda rng, size: rng.normal(0, 3, size).round(1), None, lambda x, y: abs(x - y) / 2),
    "plane": (
        lambda rng, size: rng.normal(0, 2, (size, 2)),
        None,
        lambda x, y: np.linalg.norm(x - y) / 2,
    ),
    "metric": (
        lambda rng, size: rng.normal(0, 2, (size, 2)),
        manhattan,
        lambda x, y: manhattan(x, y) / 2,
    ),
    "labels": (
        lambda rng, size: rng.integers(-1, 4, size),
        None,
        lambda x, y: 2 * (x != y or x < 0),
    ),
    "names": (lambda rng, size: rng.choice(list("abcd"), size), None, lambda x, y: 2 * (x != y)),
}


@pytest.mark.slow
@pytest.mark.parametrize("space", SPACES)
def test_value_and_noise_floor_match_nested_transport(space):
    atoms_of, metric, distance = SPACES[space]
    draws, other = (
        random_draws(count, count, atoms_of, labels=space == "labels") for count in (7, 10)
    )
    found = pm.wasserstein_bl(draws, other, scale=2, metric=metric)

    def support(x, y):
        return min(float(distance(x, y)), 2.0)

    assert found.value == pytest.approx(by_pot(draws, other, support), rel=1e-10)
    dealt = [*draws[:3], *other[:4]], [*draws[3:], *other[4:]]
    assert found.noise_floor == pytest.approx(by_pot(*dealt, support), rel=1e-10)
    assert pm.wasserstein_bl(draws, draws[::-1], metric=metric).value == 0


@pytest.mark.slow
@pytest.mark.parametrize(("counts", "atoms"), [((9, 13), 150), ((3, 2), 700)])
def test_pairs_ruled_out_by_bounds_change_nothing_in_the_plane(counts, atoms):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(atoms // 3, 2))

    def drawn(count):
        places = [np.vstack([shared, rng.normal(size=(atoms, 2))]) for _ in range(count)]
        return pm.Draws(rng.gamma(0.5, 2 / atoms, (count, len(places[0]))), places)

    draws, other = map(drawn, counts)
    costs = [
        [pm.bounded_lipschitz(a.atoms, b.atoms, a.weights, b.weights, scale=0.7) for b in other]
        for a in draws
    ]
    found = pm.wasserstein_bl(draws, other, scale=0.7)
    assert found.value == pytest.approx(ot.emd2([], [], np.array(costs)), rel=1e-10)


@pytest.mark.slow
def test_under_one_law_the_floor_is_as_large_as_the_value():
    rng = np.random.default_rng(0)

    def drawn(count):
        return pm.Draws(rng.dirichlet(np.ones(2), count), rng.normal(size=(count, 2)))

    found = [pm.wasserstein_bl(*map(drawn, (12, 24))) for _ in range(144)]
    gaps = np.array([each.noise_floor - each.value for each in found])
    assert abs(gaps.mean()) < 3 * gaps.std() / 12 < 0.06 * np.mean([each.value for each in found])


def test_unseen_labels_pair_by_rank_and_filler_never_pairs():
    first = pm.Draws([0.4, 0.1, 0.3, 0.2], [0, -2, -3, -1], labels=True)
    second = pm.Draws([0.5, 0.35, 0.05, 0.1], [0, -2, -3, -1], labels=True)
    assert pm.wasserstein_bl(first, second).value == pytest.approx(0.1 + 0.05 + 0.05 + 0.3)


def test_pooling_far_ranks_keeps_the_distance():
    weights = np.random.default_rng(0).dirichlet(np.ones(20_000), size=2)
    first, second = (pm.Draws(each, -2 - np.arange(20_000), labels=True) for each in weights)
    ranked = np.abs(np.diff(np.sort(weights), axis=0)).sum()
    assert pm.wasserstein_bl(first, second).value == pytest.approx(ranked, abs=5e-5)


@pytest.mark.slow
def test_on_labels_the_value_nears_the_exact_distance():
    a, b = pm.DirichletProcess(alpha=1), pm.DirichletProcess(alpha=9)
    found = pm.wasserstein_bl(a.sample(600, rng=0), b.sample(600, rng=1))
    assert found.value == pytest.approx(pm.distance(a, b).upper, abs=0.08)
    assert found.noise_floor < 0.3


def test_coarse_filler_does_not_pass_for_real_jumps():
    a, b = pm.DirichletProcess(alpha=1e4), pm.NormalizedGeneralizedGamma(alpha=1e4, sigma=0.9)
    found = pm.wasserstein_bl(a.sample(4, rng=0), b.sample(4, rng=1))
    assert found.value > pm.distance(a, b).lower - 0.03


def test_identical_draws_under_a_metric_are_at_exactly_zero():
    draws = random_draws(8, 0, lambda rng, size: rng.normal(size=size))
    assert pm.wasserstein_bl(draws, draws, metric=lambda x, y: abs(x - y)).value == 0


def test_single_draws_keep_their_masses_and_have_no_floor():
    found = pm.wasserstein_bl(pm.Draws([0.9], [0], truncation_error=0.1), pm.Draws([1], [0.5]))
    assert found.value == pytest.approx(0.9 * 0.5 + 0.1)
    assert np.isnan(found.noise_floor)
    assert found.truncation_error == 0.1


@pytest.mark.parametrize("point", [0.0, [0.0, 0.0]])
def test_an_empty_draw_is_the_zero_measure(point):
    draws = pm.Draws([[], [1]], [[], [point]])
    assert pm.wasserstein_bl(draws, draws[1]).value == pytest.approx(0.5, rel=1e-12)


def test_refusals():
    line = pm.Draws([1], [0])
    with pytest.raises(pm.InputError, match="the line and the other on R\\^2"):
        pm.wasserstein_bl(line, pm.Draws([1], [[0, 0]]))
    with pytest.raises(pm.InputError, match="two Draws"):
        pm.wasserstein_bl(line, [1])
    with pytest.raises(pm.InputError, match="NaN"):
        pm.wasserstein_bl(line, line, metric=lambda x, y: np.nan)
    many = pm.Draws(np.ones((10_000, 1)), np.zeros((10_000, 1)))
    with pytest.raises(pm.LimitError, match="pairs of draws"):
        pm.wasserstein_bl(many, many)
    plane = pm.Draws(np.ones((4000, 100)), np.zeros((4000, 100, 2)))
    with pytest.raises(pm.LimitError, match="atoms over all pairs"):
        pm.wasserstein_bl(plane, plane)
    with pytest.raises(pm.LimitError, match="atoms in both sets"):
        pm.wasserstein_bl(plane, plane, metric=manhattan)


def test_a_square_array_is_a_metric_on_numbered_places():
    found = pm.wasserstein_bl(pm.Draws([1], [0]), pm.Draws([1], [1]), metric=[[0, 0.3], [0.3, 0]])
    assert found.value == pytest.approx(0.3, rel=1e-12)
