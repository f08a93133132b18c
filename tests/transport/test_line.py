import numpy as np
import pytest
from scipy import optimize, sparse

from priormerge.transport.line import optimal_flow, sweep
from priormerge.transport.sorting import sort_with_order


def by_definition(gaps, weights):
    """The largest Σ f·weights over |f| ≤ 1 and Lip f ≤ 1."""
    size = len(weights)
    step = sparse.eye(size - 1, size, k=1) - sparse.eye(size - 1, size)
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    constraints = sparse.vstack([step, -step]), np.tile(gaps, 2)
    return -optimize.linprog(-weights, *constraints, bounds=(-1, 1), options=tight).fun


def random_problem(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([2, 3, 10, 63, 64, 65, 300, 4200], p=[0.14] * 7 + [0.02])
    gaps = rng.exponential(10 ** rng.uniform(-3, 0.5), size - 1)
    weights = rng.normal(rng.choice([0, 0.3]), 1, size) * rng.random(size) ** rng.choice([0, 8])
    if seed % 3 == 0:
        return gaps.round(), np.sign(weights)
    return gaps, weights


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(90))
def test_value_and_flow_match_the_linear_program(seed):
    gaps, weights = random_problem(seed)
    expected = by_definition(gaps, weights)
    assert sweep(gaps, weights) == pytest.approx(expected, rel=1e-8)

    flow = optimal_flow(gaps, weights)
    unmoved = weights - np.diff(flow, prepend=0, append=0)
    assert gaps @ abs(flow) + abs(unmoved).sum() == pytest.approx(expected, rel=1e-8)
    assert not flow[gaps >= 2].any()


def test_no_atom_one_atom_and_endless_gaps():
    assert sweep(np.empty(0), np.empty(0)) == 0
    assert sweep(np.empty(0), np.array([-3.0])) == 3
    assert sweep(np.array([np.inf]), np.array([1.0, -1.0])) == 2
    assert optimal_flow(np.empty(0), np.empty(0)).shape == (0,)


def test_tiny_gaps_keep_their_relative_accuracy():
    weights = np.array([1.0, 1.0, -2.0])
    assert sweep(np.array([1e-30, 3e-30]), weights) == pytest.approx(7e-30, rel=1e-14, abs=0)


def test_a_long_problem_reads_the_same_from_either_end():
    rng = np.random.default_rng(0)
    gaps, weights = rng.exponential(1e-4, 299_999), rng.normal(size=300_000)
    backward = sweep(gaps[::-1].copy(), weights[::-1].copy())
    assert sweep(gaps, weights) == pytest.approx(backward, rel=1e-10)


def test_a_nan_weight_gives_no_number():
    assert np.isnan(sweep(np.ones(99), np.where(np.arange(100) == 50, np.nan, 1.0)))


@pytest.mark.parametrize("size", [0, 1, 25, 1000, 50_000])
def test_sorting_agrees_with_numpy(size):
    rng = np.random.default_rng(size)
    normal = rng.normal(size=size)
    widest = rng.uniform(-1, 1, size) * 1.7e308
    for values in (normal, normal.round(), normal**41, normal * 1e-320, widest, np.zeros(size)):
        ordered, order = sort_with_order(values)
        np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))
        np.testing.assert_array_equal(ordered, values[order])
