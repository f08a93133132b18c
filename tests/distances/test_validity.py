"""A quick subset of benchmarks/validity.py."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from priormerge.distances.result import Method

validity = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "validity.py"))
Problem, Trial = validity["Problem"], validity["Trial"]


@pytest.mark.parametrize("seed", range(20))
def test_no_bound_contradicts_another_or_the_simulation(seed):
    assert Trial.of(Problem.of(seed), draws=160).violations() == []


def test_wrong_bounds_are_caught():
    trial = Trial.of(Problem.of(7), draws=160)
    too_low = {**trial.upper, Method.VARIANCE: 0.8 * trial.coupled.value}
    too_high = {Method.MEANS: 1.2 * trial.coupled.value}
    assert replace(trial, lower={}, upper=too_low).violations()
    assert replace(trial, lower=too_high, upper={}).violations()
