import numpy as np
import ot
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.spatial.distance import cdist

import priormerge as pm
from priormerge.transport.line import sweep


def by_definition(x, y, x_weights, y_weights):
    """The largest ∫ f d(μ − μ′) over |f| ≤ 1 and Lip f ≤ 1, with a constraint for every pair."""
    points = np.concatenate([x, y]).reshape(len(x) + len(y), -1)
    unit = np.eye(len(points))
    drops = (unit[:, None] - unit).reshape(-1, len(points))
    gains = np.concatenate([x_weights, -y_weights])
    return -optimize.linprog(-gains, drops, cdist(points, points).ravel(), bounds=(-1, 1)).fun


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
@pytest.mark.parametrize("seed", range(10))
def test_unequal_masses_and_ties_match_the_definition(seed, shape):
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(0, 3, (size, *shape)).round(seed % 2) for size in rng.integers(1, 15, 2))
    weights = rng.random(len(x)).round(1), rng.random(len(y)).round(1)
    expected = pytest.approx(by_definition(x / 2.5, y / 2.5, *weights), rel=1e-8)
    assert pm.bounded_lipschitz(x, y, *weights, scale=2.5) == expected
    norm = lambda a, b: np.linalg.norm(a - b)  # noqa: E731
    assert pm.bounded_lipschitz(x, y, *weights, scale=2.5, metric=norm) == expected


def test_the_line_matches_pot():
    rng = np.random.default_rng(0)
    x, y = rng.standard_cauchy(400), rng.normal(1, 2, 300)
    a, b = rng.dirichlet(np.ones(400)), rng.dirichlet(np.ones(300))
    expected = ot.emd2(a, b, np.minimum(abs(x[:, None] - y), 2))
    assert pm.bounded_lipschitz(x, y, a, b) == pytest.approx(expected, rel=1e-11)


def test_within_the_cap_it_is_the_wasserstein_distance():
    rng = np.random.default_rng(0)
    x, y = rng.random(50_000), rng.random(70_001)
    assert pm.bounded_lipschitz(x, y) == pytest.approx(stats.wasserstein_distance(x, y), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-4, 0.1, 30])
@pytest.mark.parametrize("digits", [-3, 0, 9])
def test_a_sweep_from_both_ends_is_the_sweep_from_one(digits, scale):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=50_000).round(digits), rng.standard_t(3, 60_000).round(digits)
    a, b = rng.random(len(x)), rng.random(len(y))
    places, index = np.unique(np.append(x, y), return_inverse=True)
    expected = sweep(np.diff(places) / scale, np.bincount(index, np.append(a, -b)))
    assert pm.bounded_lipschitz(x, y, a, b, scale=scale) == pytest.approx(expected, rel=1e-10)
    assert pm.bounded_lipschitz(x, x, a, a, scale=scale) == 0


def test_sorted_matching_is_not_optimal():
    assert pm.bounded_lipschitz([0, 10], [10, 20]) == 1


measures = st.lists(st.tuples(st.floats(-5, 5), st.floats(0, 3)), max_size=8).map(
    lambda atoms: np.reshape(atoms, (-1, 2)).T
)


def between(first, second):
    return pm.bounded_lipschitz(first[0], second[0], first[1], second[1])


@pytest.mark.slow
@given(measures, measures, measures)
def test_it_is_a_metric(a, b, c):
    assert between(a, a) == 0
    assert between(a, b) == pytest.approx(between(b, a), abs=1e-12)
    assert between(a, c) <= between(a, b) + between(b, c) + 1e-12
    assert abs(a[1].sum() - b[1].sum()) - 1e-12 <= between(a, b) <= a[1].sum() + b[1].sum() + 1e-12


def test_empty_sides():
    assert pm.bounded_lipschitz([], []) == 0
    assert pm.bounded_lipschitz([], [[1, 2], [3, 4]]) == 1
    assert pm.bounded_lipschitz([1, 2], [], [2, 3]) == 5


@pytest.mark.parametrize("column", [list, np.float32, np.int32, pd.Series, pl.Series, pl.DataFrame])
def test_any_column_gives_the_64_bit_answer(column):
    x, y = [0, 1, 5], [1, 2, 2, 9, 3, 3, 4]
    expected = pm.bounded_lipschitz(np.float64(x), np.float64(y), scale=3)
    assert pm.bounded_lipschitz(column(x), column(y), scale=3) == expected


@pytest.mark.parametrize("shape", [(), (2,)])
def test_huge_and_tiny_values(shape):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 20, (30, *shape)), rng.integers(0, 20, (7, *shape))
    near_zero = pytest.approx(pm.bounded_lipschitz(x, y, scale=7), rel=1e-12)
    assert pm.bounded_lipschitz(x + 1e15, y + 1e15, scale=7) == near_zero
    tiny = pm.bounded_lipschitz(x * 1e-15, y * 1e-15)
    assert tiny * 1e13 == pytest.approx(pm.bounded_lipschitz(x / 100, y / 100), rel=1e-10)


def test_tiny_distances_beside_large_ones():
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 200))
    clusters = np.repeat([0.0, 5.0], 100)
    expected = sum(stats.wasserstein_distance(x[clusters == c], y[clusters == c]) for c in (0, 5))
    found = pm.bounded_lipschitz(np.c_[x * 1e-13, clusters], np.c_[y * 1e-13, clusters])
    assert found * 1e13 == pytest.approx(expected / 2, rel=1e-9)


@pytest.mark.slow
def test_a_shift_of_3000_points_in_the_plane_costs_its_length():
    x = np.random.default_rng(0).random((3000, 2)) / 2
    assert pm.bounded_lipschitz(x, x + np.array([0.3, 0.4])) == pytest.approx(0.5, rel=1e-9)


def test_a_metric_on_names():
    tree = pm.DistanceMatrix([[0, 1, 4], [1, 0, 4], [4, 4, 0]], labels=["oak", "beech", "pine"])
    assert pm.bounded_lipschitz(["oak", "oak"], ["beech", "pine"], metric=tree) == 1.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": [0, np.nan]}, "NaN"),
        ({"y": [np.inf]}, "infinity"),
        ({"x": ["a", "b"]}, "numbers"),
        ({"x": [[0, 1]]}, "dimension"),
        ({"x_weights": [1, -1]}, "negative"),
        ({"x_weights": [1, np.nan]}, "NaN"),
        ({"y_weights": [1, 1]}, "shape"),
        ({"scale": 0}, "scale"),
        ({"scale": np.nan}, "scale"),
        ({"metric": lambda a, b: np.nan}, "NaN"),
        ({"metric": lambda a, b: -1}, "negative"),
        ({"metric": "euclidean"}, "function"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.bounded_lipschitz(**{"x": [0, 1], "y": [2]} | arguments)


@pytest.mark.slow
def test_the_limit_counts_distinct_points():
    x = np.random.default_rng(0).normal(size=(40_000, 2))
    with pytest.raises(pm.LimitError, match="pairs of points"):
        pm.bounded_lipschitz(x, x + 1)
    with pytest.raises(pm.LimitError, match="transport costs"):
        pm.bounded_lipschitz(x, x + 1, metric=lambda a, b: abs(a - b).sum())
    assert pm.bounded_lipschitz(x.round(), x.round() + 100) == 2


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_plane_has_no_preferred_unit(unit):
    found = pm.bounded_lipschitz([[0.3 * unit, 0]], [[0, 0.4 * unit]], scale=unit)
    assert found == pytest.approx(0.5)


def test_a_metric_gets_the_rows_of_a_nested_list_as_arrays():
    assert pm.bounded_lipschitz([[0, 1]], [[1, 1.5]], metric=lambda x, y: abs(x - y).sum()) == 1.5


def test_a_bare_square_array_is_a_metric_on_its_rows():
    table = np.array([[0, 0.5, 3], [0.5, 0, 3], [3, 3, 0]])
    assert pm.bounded_lipschitz([0], [1, 2], metric=table) == pytest.approx((0.5 + 2) / 2)
