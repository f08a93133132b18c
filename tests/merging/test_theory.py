import math

import mpmath as mp
import numpy as np
import pytest
from gamma_oracles import exact_jump_gap

from priormerge import InputError
from priormerge.merging import theory


def test_the_constant_matches_its_integral():
    crossing = mp.findroot(lambda t: mp.e1(t) - mp.exp(-t), 0.4)
    integral = mp.quad(lambda t: abs(mp.e1(t) - mp.exp(-t)), [0, crossing, 5, 50])
    assert theory.jump_constant() == pytest.approx(float(integral), rel=1e-11)
    assert theory.jump_constant() == pytest.approx(0.5629872599, abs=1e-10)


def test_the_sigma_gap_and_the_limits():
    gap = exact_jump_gap(0.25, 0.0, 0.0)
    assert theory.sigma_gap(0.25) == pytest.approx(gap, rel=1e-9)
    assert theory.adapted_limit(0.25, 0.6) == pytest.approx(0.25 * (gap + 0.6), rel=1e-9)
    assert theory.distance_limit(0.25, 0.6) == pytest.approx(0.15)
    assert theory.adapted_limit(0.0) == 0


def test_the_atom_bound_peaks_at_the_geometric_mean_in_either_order():
    n = np.arange(500)
    bound = theory.atom_bound(400, 4, n)
    np.testing.assert_allclose(bound, 2 * (400 / (400 + n) - 4 / (4 + n)), rtol=1e-12)
    assert np.argmax(bound) == theory.peak_size(4, 400) == 40


def test_the_guarantee_keeps_its_digits_at_huge_sizes():
    expected = (theory.jump_constant() + 2) * 9 + 0.5
    assert 1e15 * theory.dirichlet_guarantee(1, 10, 1e15, 0.5) == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_guaranteed_size_matches_a_scan_of_every_size(seed):
    rng = np.random.default_rng(seed)
    alphas, base_distance = 10 ** rng.uniform(-1, 2.5, 2), rng.choice([0, 0.3, 2])
    bounds = theory.dirichlet_guarantee(*alphas, np.arange(20_000), base_distance)
    for tolerance in (0.1, *np.outer([bounds[0], bounds.max()], [1 - 1e-9, 1 + 1e-9]).ravel()):
        expected = np.flatnonzero(bounds > tolerance).max(initial=-1) + 1
        if expected < len(bounds):
            assert theory.guaranteed_size(*alphas, tolerance, base_distance) == expected


def test_guaranteed_sizes_at_the_extremes():
    assert theory.guaranteed_size(3, 3, 0.0) == 0
    assert theory.guaranteed_size(3, 4, 0.0) == math.inf
    expected = (theory.jump_constant() + 2) * 1e22
    assert theory.guaranteed_size(1e-8, 1e10, 1e-12) == pytest.approx(expected, rel=1e-9)


def test_the_regime_switches_at_n_to_the_q():
    n = 10**9
    assert n ** theory.switch_exponent(0.5) == pytest.approx(1000)
    few, many = theory.merging_rate(0.5, n, 900), theory.merging_rate(0.5, n, 1100)
    assert (few.regime, few.value) == ("few clusters", pytest.approx(1e-6))
    assert (many.regime, many.value) == ("many clusters", pytest.approx(1.1e-6))
    assert theory.rate_exponent(0.5, 0.2) == pytest.approx(-2 / 3)
    assert theory.rate_exponent(0.5, 0.8) == pytest.approx(-0.2)


def test_dirichlet_processes_merge_at_one_rate_for_any_k():
    assert theory.merging_rate(0, 1000, 1000).value == pytest.approx(1e-3)
    assert theory.rate_exponent(0, 1.0) == -1


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (theory.sigma_gap, (1.0,), "sigma"),
        (theory.peak_size, (0, 1), "alpha"),
        (theory.atom_bound, (1, 2, -1), "size n"),
        (theory.atom_bound, (1, 2, 5, 0.0, 2.5), "data_distance"),
        (theory.adapted_limit, (0.5, math.nan), "base_distance"),
        (theory.guaranteed_size, (1, 2, -0.1), "tolerance"),
        (theory.merging_rate, (0.5, 10, 11), "distinct"),
        (theory.rate_exponent, (0.5, 1.5), "growth"),
    ],
)
def test_bad_arguments_are_named(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        function(*arguments)
