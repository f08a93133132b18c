import numpy as np
import pytest

from priormerge.errors import InputError
from priormerge.transport.general import solve
from priormerge.transport.ladder import ladder_transport


def dense_solution(gaps, source, target, kind_cost):
    """The optimal cost and its kind term, from the full matrix of costs."""
    places = np.concatenate([[0], np.cumsum(np.minimum(gaps, 2))])
    moving = np.minimum(abs(places[:, None] - places), 2)
    kinds = np.kron(kind_cost, np.ones_like(moving))
    solution = solve(source.ravel(), target.ravel(), np.tile(moving, (2, 2)) + kinds)
    return solution.value, solution.plan.data @ kinds[solution.plan.row, solution.plan.col]


def random_problem(seed, sizes=(1, 2, 5, 30, 100)):
    rng = np.random.default_rng(seed)
    size = rng.choice(sizes)
    gaps = rng.exponential(10 ** rng.uniform(-2, 4) / size, size - 1) * rng.random(size - 1) ** 3
    gaps[rng.random(size - 1) < 0.1] = 0
    source, target = rng.random((2, 2, size)) ** rng.choice([1, 10])
    source[rng.integers(2)] *= rng.choice([0, 1e-12, 1e-3, 1, 1, 1])
    target[rng.integers(2)] *= rng.choice([0, 1e-12, 1e-3, 1, 1, 1])
    kind_cost = rng.random((2, 2)) * rng.choice([0, 1e-9, 1e-3, 0.1, 1, 2])
    if seed % 3 == 0:
        np.fill_diagonal(kind_cost, 0)
    return gaps, source / source.sum(), target / target.sum(), kind_cost


@pytest.mark.slow
@pytest.mark.parametrize("rtol", [1e-2, 1e-7])
def test_the_bracket_holds_the_dense_optimum(rtol):
    for seed in range(250):
        problem = random_problem(seed)
        expected, _ = dense_solution(*problem)
        found = ladder_transport(*problem, rtol)
        assert found.lower - 1e-12 <= expected <= found.upper + 1e-12, seed
        assert found.upper - found.lower <= rtol * found.lower + 1e-11, seed


@pytest.mark.parametrize("kind_cost", [[[0.1, 0.3], [0.4, 0.2]], [[0.5, 0.1], [0.2, 0.3]]])
def test_the_kind_term_is_that_of_the_optimal_plan(kind_cost):
    rng = np.random.default_rng(1)
    source, target = rng.dirichlet(np.ones(80), 2).reshape(2, 2, 40)
    problem = rng.exponential(0.3, 39), source, target, np.array(kind_cost)
    _, kind_term = dense_solution(*problem)
    assert ladder_transport(*problem, 1e-9).kind_term == pytest.approx(kind_term, rel=1e-5)


def test_a_given_difference_is_free_of_cancellation():
    rng = np.random.default_rng(2)
    source, target = rng.dirichlet(np.ones(60), 2).reshape(2, 2, 30)
    gaps, kind_cost = rng.exponential(0.3, 29), np.array([[0, 0.2], [0.3, 0]])
    expected, _ = dense_solution(gaps, source, target, kind_cost)
    found = ladder_transport(gaps, source, source, kind_cost, 1e-6, 1e-20 * (source - target))
    assert found.upper * 1e20 == pytest.approx(expected, rel=2e-6)


def test_kinds_that_trade_places_at_no_distance():
    source = np.array([[0.5, 0], [0, 0.5]])
    for gap, expected in [(0.0, 0.0), (1e-15, 1e-15), (0.1, 0.1), (5.0, 0.3)]:
        found = ladder_transport(np.array([gap]), source, source[::-1], 0.3 - 0.3 * np.eye(2), 1e-6)
        assert found.upper == pytest.approx(expected, rel=2e-6, abs=0)


def test_nan_is_refused():
    with pytest.raises(InputError, match="finite"):
        ladder_transport(np.ones(1), np.eye(2), np.eye(2), np.full((2, 2), np.nan), 1e-3)
