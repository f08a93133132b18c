"""Each flow is checked by duality: a feasible plan and a feasible function of equal value."""

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from priormerge.transport.flows import flow_among, flow_for_costs, least_cones
from priormerge.transport.two_kinds import cost_with_kinds

CLOUDS = {
    "normal": lambda rng, size: rng.normal(size=(size, 2)),
    "lattice with ties": lambda rng, size: rng.integers(0, 12, (size, 2)) / 4,
    "heavy tails": lambda rng, size: rng.standard_cauchy((size, 3)) ** 3,
    "a line": lambda rng, size: np.outer(rng.normal(size=size), [0.6, 0.8]),
    "eight dimensions": lambda rng, size: rng.normal(0, 0.5, (size, 8)),
}
MASSES = {
    "equal": lambda rng, size: rng.choice([-1.0, 1.0], size),
    "lopsided": lambda rng, size: rng.choice([-1.0, 0.0, 19.0], size, p=[0.86, 0.1, 0.04]),
    "uneven": lambda rng, size: rng.choice([-1, 1], size) * rng.gamma(0.05, size=size),
}


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2, 40, 900, 3400])
@pytest.mark.parametrize("weights", MASSES)
@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_plan_and_the_function_prove_each_other_optimal(cloud, weights, size):
    rng = np.random.default_rng(size)
    points, masses = CLOUDS[cloud](rng, size), MASSES[weights](rng, size)
    flow = flow_among(points, masses, scale=0.7)
    f, total = flow.potential, np.abs(masses).sum()

    drops = f[masses > 0, None] - f[masses < 0]
    assert (drops <= cdist(points[masses > 0], points[masses < 0]) / 0.7 + 1e-10).all()
    assert np.abs(f).max() <= 1 + 1e-10
    assert f @ masses == pytest.approx(flow.value, abs=1e-11 * total)

    assert (masses[flow.sources] > 0).all()
    assert (masses[flow.targets] < 0).all()
    ends = np.append(flow.sources, flow.targets)
    left = np.abs(masses) - np.bincount(ends, np.tile(flow.amounts, 2), size)
    assert left.min() >= -1e-12 * total
    lengths = np.linalg.norm(points[flow.sources] - points[flow.targets], axis=1) / 0.7
    assert flow.amounts @ lengths + left.sum() == pytest.approx(flow.value, abs=1e-11 * total)


def test_a_matrix_of_costs_matches_pot():
    rng = np.random.default_rng(0)
    source, target = rng.dirichlet(np.ones(70)), rng.dirichlet(np.ones(90))
    costs = np.minimum(cdist(rng.normal(size=(70, 2)), rng.normal(size=(90, 2)), "cityblock"), 2)
    found = flow_for_costs(np.append(source, -target), costs)
    assert found.value == pytest.approx(ot.emd2(source, target, costs), rel=1e-11)


def test_a_scale_far_above_the_spread_keeps_every_digit():
    rng = np.random.default_rng(0)
    points, masses = rng.random((3200, 2)), np.repeat([1.0, -1.0], 1600)
    expected = flow_among(points, masses, 1.0).value
    assert 1e14 * flow_among(points, masses, 1e14).value == pytest.approx(expected, rel=1e-10)


def test_least_cones_match_their_definition():
    rng = np.random.default_rng(0)
    points, anchors = rng.normal(0, 3, (2, 500, 3))
    heights = rng.uniform(-1, 1, 500)
    expected = np.minimum((cdist(points, anchors) / 1.5 + heights).min(axis=1), 1)
    np.testing.assert_allclose(least_cones(points, anchors, heights, 1.5), expected, atol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [None, lambda x, y: np.hypot(*(x - y))])
@pytest.mark.parametrize("kind_cost", [[[0.1, 0.9], [0.6, 0.2]], [[1.5, 0.3], [0.2, 0.4]]])
@pytest.mark.parametrize("share", [0.0, 0.4])
def test_costs_of_kinds_match_pot(share, kind_cost, metric):
    rng = np.random.default_rng(0)
    points, kinds = rng.normal(0, 3, (150, 2)), (rng.random(150) < share).astype(int)
    supply, demand = (x / x.sum() for x in rng.random((2, 150)).round(1))
    tolls = np.array(kind_cost)[np.ix_(kinds, kinds)]
    costs = np.minimum(cdist(points, points) / 0.7, 2) + tolls
    plan = ot.emd(supply, demand, costs)
    found = cost_with_kinds(points, supply, demand, kinds, np.array(kind_cost), 0.7, metric)
    assert found == pytest.approx([(plan * costs).sum(), (plan * tolls).sum()], rel=1e-9)
