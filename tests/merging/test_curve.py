from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.merging import curve as curve_module
from priormerge.merging import settings
from priormerge.merging.curve import FIELDS

DP = pm.DirichletProcess(alpha=2)
NGG = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5)
ON_LINE = (
    pm.DirichletProcess(alpha=1, base=stats.norm(0, 1)),
    pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=stats.norm(0, 1)),
)
VALUES = np.random.default_rng(0).normal(1, 2, 200).round(1)


@pytest.mark.slow
def test_a_sequence_gives_the_distance_on_each_prefix(monkeypatch):
    monkeypatch.setattr(curve_module, "_VALUES_A_TASK", 100)
    monkeypatch.setattr(settings, "_BATCH_ENTRIES", 50)
    sizes = [0, 1, 7, 50, 120, 199]
    curve = pm.merging_curve(*ON_LINE, pm.Data.from_values(VALUES), n=sizes, scale=2.0)
    assert curve.n.tolist() == sizes
    assert not curve.is_averaged
    for index, n in enumerate(sizes):
        expected = pm.distance(*ON_LINE, pm.Data.from_values(VALUES[:n]), scale=2.0)
        for field in ("k", "lower", "upper", "adapted", "jumps", "atoms", "predictive"):
            assert getattr(curve, field)[index] == pytest.approx(getattr(expected, field), rel=2e-4)


@pytest.mark.slow
def test_both_ends_of_an_averaged_curve_are_exactly_the_distance():
    data = pm.Data.from_histogram({1: 6 * 10**11, 2: 10**11, 50: 4 * 10**9})
    curve = pm.merging_curve(DP, NGG, data, replicates=3)
    assert 58 <= len(curve.n) <= 64
    for index, given in ((0, None), (-1, data)):
        expected = pm.distance(DP, NGG, given)
        assert curve.n[index] == expected.n
        assert all(getattr(curve, field)[index] == getattr(expected, field) for field in FIELDS)
    low, high = curve.band()
    assert (low <= curve.upper + 1e-15).all()
    assert (curve.upper <= high + 1e-15).all()
    assert (low < high).any()


@pytest.mark.slow
def test_counts_are_averaged_over_all_subsets():
    labels = list("aaaabbcd")
    subsets = [tuple(sorted(subset)) for subset in combinations(labels, 4)]
    given = {s: pm.distance(DP, NGG, pm.Data.from_labels(s)).adapted for s in set(subsets)}
    exact = [given[subset] for subset in subsets]
    curve = pm.merging_curve(DP, NGG, pm.Data.from_counts([4, 2, 1, 1]), n=[4], replicates=400)
    assert curve.adapted[0] == pytest.approx(np.mean(exact), abs=4 * np.std(exact) / 20)


@pytest.mark.slow
def test_the_layout_of_unordered_labels_does_not_matter():
    layouts = [pm.Data.from_counts([9, 1, 3, 1]), pm.Data.from_histogram({1: 2, 3: 1, 9: 1})]
    first, second = (pm.merging_curve(DP, NGG, data, n="all") for data in layouts)
    assert first.n.tolist() == list(range(15))
    assert first.rows() == second.rows()
    assert first.rows() != pm.merging_curve(DP, NGG, layouts[0], n="all", rng=1).rows()


def test_a_stable_process_starts_at_one_observation():
    stable, data = pm.PitmanYor(theta=0, sigma=0.5), pm.Data.from_counts([3, 1])
    assert pm.merging_curve(DP, stable, data).n.tolist() == [1, 2, 3, 4]
    with pytest.raises(pm.InputError, match="starts at n = 1"):
        pm.merging_curve(DP, stable, data, n=[0, 2])


def test_the_scale_can_be_the_spread_of_the_data():
    data = pm.Data.from_values(VALUES)
    curve = pm.merging_curve(*ON_LINE, data, n=[200], scale="sd")
    assert curve.last.scale == pytest.approx(VALUES.std(ddof=1))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"n": [5]}, "more than the 4"),
        ({"n": [1.5]}, "whole numbers"),
        ({"n": [-1]}, "negative"),
        ({"n": []}, "at least one"),
        ({"replicates": 0}, "replicates"),
        ({"replicates": 10**9}, "limit"),
        ({"scale": "sd"}, "for numbers"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_arguments_are_named(keywords, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.merging_curve(DP, NGG, pm.Data.from_counts([3, 1]), **keywords)


def test_the_spread_of_tiny_numbers_does_not_vanish():
    data = pm.Data.from_values([1e-200, 2e-200, 3e-200])
    assert settings.Settings.of(data, "sd", 0.01, None).scale == pytest.approx(
        1e-200, rel=1e-12, abs=0
    )
