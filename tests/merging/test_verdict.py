import json

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.cli import main
from priormerge.merging.settings import Settings
from priormerge.merging.verdict import Judgement, judge

DP, NGG, PY = pm.DirichletProcess, pm.NormalizedGeneralizedGamma, pm.PitmanYor
SETTINGS = Settings(1.0, 1e-4)
FEW = pm.Data.from_counts([3, 1, 1])
# Given FEW, their predictives are 0.057 apart, and W_P is about 0.063.
CLOSE = NGG(alpha=3, sigma=0.5), PY(theta=3, sigma=0.5)
NO_DATA = DP(alpha=1), DP(alpha=1.1)


def judged(pair, data, tolerance=0.02):
    return judge(pair, data, pm.distance(*pair, data), tolerance, SETTINGS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "counts"),
    [
        (
            (pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=10, concentration=0.001)), DP(alpha=0.01)),
            [100],
        ),
        ((NGG(alpha=1e-8, sigma=0.5), NGG(alpha=1e-4, sigma=0.5)), []),
    ],
)
def test_a_difference_in_total_mass_alone_is_merged(pair, counts):
    data = pm.Data.from_counts(counts) if counts else pm.Data.empty()
    (found,) = pm.compare(pair, data, n=[data.n]).pairs
    assert found.distance.lower > 0.05
    assert found.verdict == "merged"
    assert found.rate.merged_from == data.n
    assert pm.coupled_distance(*pair, data, normalized=True, draws=128, rng=0).upper < 0.002


@pytest.mark.slow
def test_shares_that_differ_are_apart_though_the_scaled_measures_are_close():
    pair = PY(theta=-0.989, sigma=0.99), PY(theta=-0.9866, sigma=0.99)
    (found,) = pm.compare(pair, pm.Data.from_counts([1])).pairs
    assert found.distance.upper < 0.02
    assert (found.verdict, found.judgement.decided_by) == ("apart", "bounds")
    assert found.judgement.lower == pytest.approx(2 * (0.0034 / 0.0134 - 0.001 / 0.011))
    assert found.rate.merged_from is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "data", "tolerance", "verdict", "decided_by"),
    [
        (CLOSE, FEW, 0.05, "apart", "bounds"),
        (CLOSE, FEW, 0.5, "merged", "bounds"),
        (CLOSE, FEW, 0.08, "merged", "simulation"),
        (CLOSE, FEW, 0.063, "undecided", "neither"),
        (NO_DATA, pm.Data.empty(), 0.02, "apart", "simulation"),
        (NO_DATA, pm.Data.empty(), 0.0, "apart", "simulation"),
        ((DP(alpha=1), DP(alpha=1)), FEW, 0.0, "merged", "bounds"),
    ],
)
def test_simulation_decides_only_where_the_bounds_cannot(
    pair, data, tolerance, verdict, decided_by
):
    found = judged(pair, data, tolerance)
    assert (found.verdict, found.decided_by) == (verdict, decided_by)
    assert (found.draws == 0) == (decided_by == "bounds")
    assert found == judged(pair[::-1], data, tolerance)


@pytest.mark.slow
def test_every_question_gives_one_pair_one_verdict():
    expected = judged(CLOSE, FEW, 0.08)
    (compared,) = pm.compare(CLOSE, FEW, 0.08, rng=5).pairs
    swept = pm.sweep(CLOSE[0], FEW, [CLOSE[1]], tolerance=0.08)
    samples = pm.compare_samples(CLOSE, {"one": FEW, "two": FEW}, tolerance=0.08)
    for found in (compared.judgement, swept.judgements[0], samples.samples[1].pairs[0].judgement):
        assert (found.verdict, found.draws) == ("merged", expected.draws)
        assert found.upper == pytest.approx(expected.upper, rel=1e-3)
    assert compared.rate.merged_from == FEW.n
    for result in (compared, swept, samples):
        assert result.rows()[0]["decided_by"] == "simulation"


def test_merged_from_follows_the_bound_on_the_normalised_distance():
    data = pm.Data.from_labels(np.random.default_rng(0).integers(5, size=2000))
    (found,) = pm.compare([DP(alpha=1), DP(alpha=4)], data, keep_order=True).pairs
    later = found.curve.n >= found.rate.merged_from
    assert found.curve.normalized_upper[later].max() <= 0.02
    assert found.curve.normalized_upper[~later][-1] > 0.02


def test_a_simulation_that_would_take_long_is_left_out_and_named():
    base, values = stats.norm(0, 1), np.random.default_rng(0).normal(size=200_000)
    pair = DP(alpha=1, base=base), DP(alpha=9, base=base)
    distance = pm.distance(*pair, data := pm.Data.from_values(values), rtol=1e-2)
    between = (distance.normalized_lower + distance.normalized_upper) / 2
    found = judge(pair, data, distance, between, SETTINGS)
    assert (found.verdict, found.draws) == ("undecided", 0)
    assert "coupled_distance" in found.obstacle


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(0.0, 0.02, "merged"), (0.02, 0.03, "undecided"), (0.021, 0.03, "apart")],
)
def test_the_tolerance_itself_counts_as_merged(lower, upper, verdict):
    assert Judgement(lower, upper, 0.02).verdict == verdict


def test_the_command_says_what_decided_beside_the_scaled_distance(capsys):
    command = ["distance", "-p", "ngg(alpha=1e-8, sigma=0.5)", "-p", "ngg(alpha=1e-4, sigma=0.5)"]
    assert not main([*command, "--json"])
    (pair,) = json.loads(capsys.readouterr().out)["pairs"]
    assert (pair["verdict"], pair["decided_by"]) == ("merged", "simulation")
    assert pair["verdict_upper"] < 0.02 < pair["lower"]
    assert not main(command)
    shown = " ".join(capsys.readouterr().out.split())
    assert "merged simulation 1.9" in shown
    assert "99.9% confidence" in shown


@pytest.mark.slow
def test_priors_that_differ_only_in_rare_draws_are_not_merged():
    # W_P is at least 0.00139, by the mean of the largest share.
    pair = DP(alpha=2e-5), PY(theta=2e-5, sigma=0.001)
    assert judged(pair, pm.Data.empty(), 0.001).upper > 0.00139
    assert judged(pair, pm.Data.empty(), 0.02).verdict == "merged"
