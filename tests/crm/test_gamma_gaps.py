import json
from pathlib import Path

import numpy as np
import pytest
from gamma_oracles import exact_jump_gap

from priormerge.crm.gamma.gaps import jump_crossings, jump_gap, mean_one_gap, squared_gap
from priormerge.crm.gamma.tails import inverse_tail, tail

REFERENCE = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())["w_star"]
SIGMA_PAIRS = [
    (0.0, 0.0),
    (1e-14, 0.0),
    (0.0, 1e-12),
    (2.1e-5, 0.0),
    (0.5, 0.0),
    (0.3, 0.6),
    (0.5, 0.5 + 1e-9),
    (0.6684, 0.6685),
    (0.999, 0.0),
    (0.999, 0.999),
    (0.999, 0.999 - 1e-9),
]


def log_ratios(rng, size, largest):
    return rng.choice([-1, 1], size) * np.exp(rng.uniform(np.log(1e-13), np.log(largest), size))


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['sigma']}-{case['rate']}")
def test_reference_values(case):
    rate, other_rate = case["rate"]
    gap = jump_gap(*case["sigma"], np.log1p((other_rate - rate) / rate))
    assert gap == pytest.approx(case["w_star"], rel=1e-9, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("sigmas", SIGMA_PAIRS, ids=str)
def test_gaps_match_brute_force(sigmas):
    cases = [(0, 0), (1e-12, 0), (-1e-12, 1e-12), (1e-9, -7e-10), (4.9e-5, 0), (-5.1e-5, 2e-5)]
    cases += [(0.3, 0), (-2, 0.5), (2, -1), (700, 0), (-700, 3), (1, 39), (1, -41)]
    exact = [exact_jump_gap(*sigmas, *case) for case in cases]
    np.testing.assert_allclose(jump_gap(*sigmas, *np.transpose(cases)), exact, rtol=1e-9)


def test_no_crossing_is_missed_as_two_of_them_meet():
    log_masses = np.linspace(-0.4, 0.0, 21)
    counts = np.isfinite(jump_crossings(0.5, 0.0, 1.5, log_masses - 0.1)).sum(axis=1)
    assert set(counts) == {0, 2}
    exact = [exact_jump_gap(0.5, 0.0, 1.5, m - 0.1) for m in log_masses]
    np.testing.assert_allclose(jump_gap(0.5, 0.0, 1.5, log_masses - 0.1), exact, rtol=1e-9)


@pytest.mark.parametrize("sigmas", [(0.0, 0.0), (0.5, 0.0), (0.3, 0.6)], ids=str)
def test_crossings_are_where_the_tails_change_order(sigmas):
    rng = np.random.default_rng(1)
    log_rates, log_masses = rng.normal(size=(2, 60, 1)) * [[[2]], [[0.3]]]
    crossings = jump_crossings(*sigmas, log_rates[:, 0], log_masses[:, 0])

    def other_tail(x):
        return np.exp(log_masses + log_rates) * tail(sigmas[1], np.exp(log_rates) * x)

    np.testing.assert_allclose(other_tail(crossings), tail(sigmas[0], crossings), rtol=1e-9)
    grid = np.geomspace(1e-10, 20, 500) * np.exp(-np.maximum(log_rates, 0))
    changes = np.diff(other_tail(grid) > tail(sigmas[0], grid)).sum(axis=1)
    on_grid = (crossings > grid[:, :1]) & (crossings < grid[:, -1:])
    np.testing.assert_array_equal(on_grid.sum(axis=1), changes)


@pytest.mark.parametrize("sigma", [0.0, 1e-14, 0.5, 0.999])
@pytest.mark.parametrize("size", [1, 5000])
def test_identical_jumps_are_exactly_zero_apart(sigma, size):
    for gap in (jump_gap, mean_one_gap, squared_gap):
        assert not gap(sigma, sigma, np.zeros(size)).any()
    assert np.isnan(jump_crossings(sigma, sigma, np.zeros(size))).all()


@pytest.mark.slow
@pytest.mark.parametrize("sigmas", SIGMA_PAIRS, ids=str)
def test_metric_properties(sigmas):
    rng = np.random.default_rng(2)
    log_rate, log_mass = log_ratios(rng, 3000, 700), log_ratios(rng, 3000, 700)
    gap = jump_gap(*sigmas, log_rate, log_mass)
    mass_gap = np.abs(np.expm1(log_mass))
    assert np.all(gap >= mass_gap * (1 - 1e-12))
    assert np.all(gap <= (1 + np.exp(log_mass)) * (1 + 1e-12))
    assert np.all(gap <= (jump_gap(*sigmas, log_rate) + mass_gap) * (1 + 1e-8))
    assert np.all(gap >= (jump_gap(*sigmas, log_rate) - mass_gap) * (1 - 1e-8))


@pytest.mark.slow
@pytest.mark.parametrize("sigmas", SIGMA_PAIRS, ids=str)
def test_the_table_agrees_with_the_closed_form(sigmas):
    log_rate = np.append(log_ratios(np.random.default_rng(3), 3998, 700), [0, 1e-18]).reshape(2, -1)
    exact = jump_gap(*sigmas, log_rate)
    np.testing.assert_allclose(mean_one_gap(*sigmas, log_rate), exact, rtol=1e-8)


@pytest.mark.parametrize("sigmas", [(0, 0), (0.5, 0), (0.6684, 0.6685), (0, 0.999)], ids=str)
@pytest.mark.parametrize("copies", [1, 1000])
def test_squared_gap_is_just_above_its_definition(sigmas, copies):
    log_rates = np.array([-30, -2, -1e-6, 1e-4, 0.1, 5, 60])
    u, rate = np.exp(np.arange(-70, 40, 0.2)), np.exp(log_rates)[:, None]
    difference = inverse_tail(sigmas[0], u) - inverse_tail(sigmas[1], u / rate) / rate
    ratio = squared_gap(*sigmas, np.tile(log_rates, (copies, 1))) / (0.2 * difference**2 @ u)
    assert np.all((ratio > 1) & (ratio < 1.001))


def test_squared_gap_stays_quadratic_for_tiny_differences():
    tiny, small = squared_gap(0.0, 1e-13, 2e-13), squared_gap(0.0, 1e-5, 2e-5)
    assert tiny * 1e16 == pytest.approx(small, rel=1e-4, abs=0)
