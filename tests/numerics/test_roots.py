import numpy as np
import pytest

from priormerge import SolverError
from priormerge.numerics.roots import falling_root, falling_roots, rising_roots, roots_between

ROOTS = np.random.default_rng(0).normal(0, 20, 50)
SHAPES = {
    "smooth": np.arcsinh,
    "steep": lambda x: np.expm1(np.minimum(x, 600)),
    "flat at the root": lambda x: x**3,
    "a step": np.sign,
    "infinite far off": lambda x: np.where(x > 1, np.inf, x),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_roots_are_found_outwards_or_end_at_a_bound(shape):
    found = falling_roots(lambda rows, x: shape(ROOTS[rows] - x), np.zeros(50), 0.5, (-25, 30))
    assert found == pytest.approx(np.clip(ROOTS, -25, 30), abs=1e-10, rel=0)


def test_one_root_is_found_as_many_are():
    found = [falling_root(lambda x, at=at: np.arcsinh(at - x), 0, 0.5, (-25, 30)) for at in ROOTS]
    assert found == pytest.approx(np.clip(ROOTS, -25, 30), abs=1e-10, rel=0)


def test_a_smooth_function_takes_few_steps():
    calls = []

    def function(rows, x):
        calls.append(rows)
        return np.expm1(x - ROOTS[rows])

    values = np.full(50, np.expm1(-1)), np.full(50, np.expm1(2))
    found = roots_between(function, (ROOTS - 1, ROOTS + 2), values, xtol=1e-12)
    assert found == pytest.approx(ROOTS, abs=1e-12, rel=0)
    assert len(calls) <= 10


def test_derivatives_that_mislead_are_caught_by_the_bracket():
    def function(x, rows):
        offset = x - ROOTS[rows]
        return np.arctan(offset), 1 / (1 + offset**2), np.zeros(len(x))

    found = rising_roots(function, np.zeros(50), np.full(50, -99.0), np.full(50, 99.0), 1e-6)
    assert found == pytest.approx(ROOTS, abs=1e-10, rel=0)


@pytest.mark.parametrize("gap", [(0.5, 9), (1.5, 2.9)])
def test_a_value_that_is_no_number_raises(gap):
    with pytest.raises(SolverError):
        falling_roots(
            lambda _, x: np.where((gap[0] < x) & (x < gap[1]), np.nan, 2 - x),
            np.zeros(1),
            3.0,
            (-5, 5),
        )
