"""Distances in R^d and under users' metrics."""

import numpy as np
import pytest
from scipy import stats

import priormerge as pm

RNG = np.random.default_rng(0)


def dirichlets(base, other=None):
    return pm.DirichletProcess(alpha=1, base=base), pm.DirichletProcess(alpha=6, base=other or base)


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [2, 3])
def test_error_covers_the_sampling_of_the_base(dimension):
    # All the mass goes to one point, so BL is E min(|X|, 2).
    base = stats.multivariate_normal(np.zeros(dimension))
    found = pm.distance(*dirichlets(base), pm.Data.from_values(np.zeros((3, dimension))))
    expected = (6 / 9 - 1 / 4) * stats.chi(dimension).expect(lambda r: min(r, 2))
    assert abs(found.atoms - expected) <= found.error < 0.01 * expected


def test_error_covers_the_bias_where_the_base_fits():
    # Squares of side 1/20 around a lattice: each sends its mass to its centre.
    centres = (np.stack(np.meshgrid(*[np.arange(20)] * 2), axis=-1).reshape(-1, 2) + 0.5) / 20
    found = pm.distance(*dirichlets([stats.uniform()] * 2), pm.Data.from_values(centres))
    expected = (6 / 406 - 1 / 401) * (np.sqrt(2) + np.arcsinh(1)) / 6 / 20
    assert abs(found.atoms - expected) <= found.error < 0.3 * expected


@pytest.mark.slow
@pytest.mark.parametrize("shift", [1e-3, 0.3])
def test_error_covers_two_close_bases_and_is_small_beside_their_distance(shift):
    # The bases differ along one axis, so BL is that of the line.
    def found(bases):
        return pm.distance(*(pm.DirichletProcess(alpha=1, base=base) for base in bases))

    line = found([stats.norm(0, 1), stats.norm(shift, 1)])
    plane = found([stats.multivariate_normal([0, 0]), [stats.norm(shift, 1), stats.norm(0, 1)]])
    assert abs(plane.adapted - line.adapted) <= plane.error < 0.05 * line.adapted


@pytest.mark.slow
@pytest.mark.parametrize("normal", [stats.norm, lambda mu, sigma: stats.Normal(mu=mu, sigma=sigma)])
def test_two_spellings_of_one_base_are_at_no_distance(normal):
    def found(covariance, second=normal):
        bases = stats.multivariate_normal([0, 70], covariance), [normal(0, 2**0.5), second(70, 15)]
        priors = [pm.DirichletProcess(alpha=1, base=base) for base in bases]
        return max(pm.distance(*order, rtol=0.01).upper for order in (priors, priors[::-1]))

    assert found([[2, 0], [0, 225]]) == 0
    assert found([[2, 1], [1, 225]]) > 0.01
    assert found([[2, 0], [0, 225]], second=stats.logistic) > 0.1


@pytest.mark.slow
def test_a_singular_base_shares_no_mass_with_a_full_one():
    flat = stats.multivariate_normal([0, 0], [[1, 0], [0, 0]], allow_singular=True)
    priors = (pm.DirichletProcess(alpha=1, base=b) for b in (flat, [stats.norm()] * 2))
    found = pm.distance(*priors)
    assert abs(found.adapted - stats.halfnorm.expect(lambda r: min(r, 2))) <= found.error < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("n", [0, 40])
def test_the_order_of_the_priors_does_not_matter(n):
    a = pm.DirichletProcess(alpha=2, base=stats.multivariate_normal([0, 0]))
    b = pm.PitmanYor(theta=1, sigma=0.3, base=[stats.uniform(-1, 3), stats.t(4)])
    data = pm.Data.from_values(np.random.default_rng(0).normal(size=(n, 2)).round(1))
    one, other = (pm.distance(*order, data, rtol=0.01) for order in ((a, b), (b, a)))
    for field in ("lower", "upper", "adapted", "predictive"):
        assert getattr(one, field) == pytest.approx(getattr(other, field), rel=1e-3)


def test_a_line_embedded_in_the_plane_or_given_as_a_metric_is_the_line():
    x, support = np.round(RNG.normal(size=25), 1), RNG.normal(size=(2, 12))

    def found(place, metric=None):
        priors = dirichlets(*(pm.WeightedPoints(place(points)) for points in support))
        result = pm.distance(*priors, pm.Data.from_values(place(x)), metric=metric, scale=0.5)
        return result.adapted, result.predictive, result.lower

    expected = pytest.approx(found(lambda t: t), rel=1e-8)
    assert found(lambda t: np.outer(t, [0.6, 0.8])) == expected
    assert found(lambda t: t, metric=lambda s, t: abs(s - t)) == expected


@pytest.mark.slow
def test_two_discounts_under_a_metric_agree_with_the_line():
    a = pm.PitmanYor(theta=30, sigma=0.2, base=stats.norm(0, 1))
    b = pm.NormalizedGeneralizedGamma(alpha=30, sigma=0.7, base=stats.norm(1, 1))
    data = pm.Data.from_values([0.0] * 20 + [0.4, 0.5, 1.5, 2.0])
    line = pm.distance(a, b, data)
    general = pm.distance(a, b, data, metric=lambda s, t: abs(s - t))
    assert abs(general.adapted - line.adapted) <= general.error + line.error < 0.02 * line.adapted
    assert max(general.lower, line.lower) <= min(general.upper, line.upper)


def test_distance_matrix_over_named_species():
    names = ["oak", "beech", "pine"]
    tree = pm.DistanceMatrix([[0, 0.5, 3], [0.5, 0, 3], [3, 3, 0]], labels=names)
    data = pm.Data.from_labels(["oak"] * 4)
    found = pm.distance(*dirichlets(pm.WeightedPoints(names)), data, metric=tree)
    assert found.atoms == pytest.approx((6 / 10 - 1 / 5) * (0.5 + 2) / 3)
    with pytest.raises(ValueError, match="elm"):
        pm.distance(
            *dirichlets(pm.WeightedPoints(names)), pm.Data.from_labels(["elm"]), metric=tree
        )


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        (lambda s, t: np.nan, "NaN"),
        (lambda s, t: -1.0, "negative"),
        (lambda s, t: (s - t) ** 2, "triangle"),
        (lambda s, t: max(s - t, 0), "symmetric"),
    ],
)
def test_a_bad_metric_is_an_error_even_for_identical_priors(metric, cause):
    prior = pm.DirichletProcess(alpha=1, base=stats.norm())
    with pytest.raises(ValueError, match=cause):
        pm.distance(prior, prior, pm.Data.from_values([0.0, 0.5, 1.0]), metric=metric)


def test_too_many_points_are_refused():
    data = pm.Data.from_values(RNG.normal(size=(250_000, 2)))
    with pytest.raises(pm.LimitError, match="pairs of points"):
        pm.distance(*dirichlets(stats.multivariate_normal([0, 0])), data)


def test_the_variance_bound_beats_the_adapted_distance_in_the_plane():
    data = pm.Data.from_values(RNG.normal(1, 2, size=(500, 2)))
    found = pm.distance(*dirichlets(stats.multivariate_normal([0, 0])), data)
    assert found.upper_method == "variance bound"
    assert found.upper < 0.95 * found.adapted


@pytest.mark.parametrize("rtol", [1e-2, 1e-4])
@pytest.mark.parametrize(("dimension", "scale"), [(20, 1.0), (2, 1e-6)])
def test_where_all_jumps_are_far_apart_the_bracket_holds_the_value_on_labels(
    dimension, scale, rtol
):
    def found(base):
        priors = (pm.DirichletProcess(alpha=alpha, base=base) for alpha in (1e4, 1e5))
        return pm.distance(*priors, scale=scale, rtol=rtol)

    spread_out = found(stats.multivariate_normal(np.zeros(dimension)))
    assert spread_out.upper == pytest.approx(found(None).lower, rel=1e-6)


def test_error_covers_a_heavy_tail_under_a_scale_that_caps_nothing():
    def found(rest, rtol):
        bases = [stats.norm(), *rest], [stats.t(2), *rest]
        priors = (pm.DirichletProcess(alpha=1, base=base) for base in bases)
        return pm.distance(*priors, scale=1e4, rtol=rtol)

    space = found([stats.norm(0, 0.5)] * 5, 0.01)
    assert abs(space.predictive - found([], 1e-4).predictive) <= space.predictive_error
