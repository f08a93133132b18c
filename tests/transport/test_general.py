import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from priormerge.errors import InputError, SolverError
from priormerge.transport import general
from priormerge.transport.general import solve


@pytest.mark.parametrize("mass", [1e-14, 1, 1e9])
@pytest.mark.parametrize("unit", [1e-14, 1, 1e9])
def test_any_units_give_the_best_assignment(mass, unit):
    cost = np.random.default_rng(0).random((60, 60))
    expected = cost[linear_sum_assignment(cost)].sum()
    found = solve(np.full(60, mass), np.full(60, mass), cost * unit)
    assert found.value / mass / unit == pytest.approx(expected, rel=1e-12)


def test_plan_and_potentials_close_the_duality_gap_with_zero_weights():
    rng = np.random.default_rng(1)
    source, target = rng.random(30).round(1), rng.random(40).round(1)
    source[0] = target[0] = 0
    target *= source.sum() / target.sum()
    cost = rng.random((30, 40)) * 7
    found = solve(source, target, cost)
    np.testing.assert_allclose(found.plan.sum(axis=1), source, atol=1e-13)
    np.testing.assert_allclose(found.plan.sum(axis=0), target, atol=1e-13)
    assert (found.source_potential[:, None] + found.target_potential <= cost + 1e-11).all()
    dual = source @ found.source_potential + target @ found.target_potential
    assert found.value == pytest.approx(dual, rel=1e-11)


def test_a_speck_of_mass_that_must_go_far_is_paid_in_full():
    found = solve([1, 2**-40], [1 + 2**-40, 0], [[1e-15, 2], [2, 0]])
    assert found.value == pytest.approx(1e-15 + 2**-39, rel=1e-9, abs=0)


def test_no_mass_costs_nothing():
    assert solve([0, 0], [0], [[1], [2]]).value == 0


@pytest.mark.parametrize(
    ("target", "cost", "cause"),
    [([1], [[np.nan]], "NaN"), ([2], [[1]], "masses"), ([1], [[1, 1]], "shape")],
)
def test_problems_that_pot_would_price_at_zero_are_refused(target, cost, cause):
    with pytest.raises(InputError, match=cause):
        solve([1], target, cost)


@pytest.mark.filterwarnings("ignore:numItermax")
def test_the_iteration_cap_is_an_error(monkeypatch):
    monkeypatch.setattr(general, "_ITERATIONS", 5)
    with pytest.raises(SolverError, match="numItermax"):
        solve(np.ones(50), np.ones(50), np.random.default_rng(0).random((50, 50)))
