"""A quick subset of benchmarks/validity.py."""

from dataclasses import replace

import pytest
from problems import Problem
from validity import Trial, known_answers

import priormerge as pm
from priormerge.distances.result import Method

pytestmark = pytest.mark.slow

KNOWN = known_answers()


@pytest.mark.parametrize("seed", [0, 4, 6, 10, 11, 16, 28, 34])
def test_no_bound_contradicts_another_or_the_simulation(seed):
    assert Trial.of(Problem.of(seed), draws=128).violations() == []


@pytest.mark.parametrize(
    ("seed", "space"), [(6, "labels"), (24, "labels"), (42, "labels"), (112, "line"), (116, "line")]
)
def test_no_bound_is_contradicted_with_finitely_many_labels(seed, space):
    assert Trial.of(Problem.finite(seed, space), draws=128).violations() == []


def test_blocks_of_ranks_hide_nothing_where_the_jumps_run_out():
    a, b = (pm.Finite(expected=3000, gamma=gamma) for gamma in (30, 24.6))
    problem = Problem(0, "labels", a, b, pm.Data.from_histogram({3: 300}), 1.0)
    known = problem.computed()
    assert known.lower <= problem.simulated(known, False, 0, 2048).upper <= 1.02 * known.upper


def test_wrong_bounds_are_caught():
    trial = Trial.of(Problem.of(7), draws=128)
    assert not trial.violations()
    too_low = {**trial.upper, Method.VARIANCE: 0.8 * trial.scaled.value}
    too_high = {Method.MEANS: 1.2 * trial.scaled.value}
    assert replace(trial, lower={}, upper=too_low).violations()
    assert replace(trial, lower=too_high, upper={Method.MATCHED: 2.0}).violations()
    wrong = replace(trial.known, normalized_upper=0.8 * trial.normalized.value)
    assert replace(trial, known=wrong).violations()


@pytest.mark.parametrize("case", KNOWN[:7] + KNOWN[8:9], ids=lambda case: case.name)
def test_the_simulated_bracket_holds_a_known_answer(case):
    seeds = range(8 if case.name.startswith("labels") else 1)
    assert case.misses(seeds, draws=128) == (0, 0)


def test_a_wrong_answer_is_missed():
    case = KNOWN[0]
    wrong = replace(case, least=1.2 * case.least, most=0.8 * case.most)
    assert wrong.misses(range(2), draws=2048) == (2, 2)


@pytest.mark.parametrize("case", KNOWN[10:12] + KNOWN[14:], ids=lambda case: case.name)
def test_the_margins_hold_where_the_draws_show_no_spread(case):
    seeds = range(10 if case.name.startswith("labels") else 2)
    assert case.misses(seeds, draws=128) == (0, 0)


def test_rare_mass_is_measured_and_not_only_allowed_for():
    case = KNOWN[10]
    found = case.problem.simulated(case.problem.computed(), True, seed=0, draws=4096)
    assert found.value == pytest.approx(case.least, rel=0.5)
    assert case.least < found.upper < 5 * case.least
