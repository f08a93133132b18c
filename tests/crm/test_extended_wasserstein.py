import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hidden_forms import Hidden

from priormerge.crm.jumps import (
    BetaJumps,
    GammaJumps,
    GeneralizedGammaJumps,
    Jumps,
    StableBetaJumps,
    extended_wasserstein,
)

SLOPE = 0.5629872599  # of W_* between mean-one gamma jumps, in the log of their rate
REFERENCE = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())


@pytest.mark.parametrize("case", REFERENCE["w_star"])
def test_reference_values(case):
    first, second = (
        GeneralizedGammaJumps(alpha=rate, sigma=sigma).scaled()
        for sigma, rate in zip(case["sigma"], case["rate"], strict=True)
    )
    assert extended_wasserstein(first, second) == pytest.approx(case["w_star"], rel=1e-8, abs=0)


def test_rates_near_a_trillion_that_differ_by_one():
    first, second = GammaJumps(alpha=1e12, rate=3), GammaJumps(alpha=1e12 + 1, rate=7)
    gap = extended_wasserstein(first.scaled(), second.scaled())
    assert gap == pytest.approx(SLOPE * 1e-12, rel=1e-9, abs=0)


@pytest.mark.parametrize("sigma", [1e-12, 0.3, 0.5, 0.99])
def test_an_alpha_written_for_mean_one_is_taken_as_that(sigma):
    rates = 1e12, 1e12 + 1
    written = [GeneralizedGammaJumps(alpha=c ** (1 - sigma), sigma=sigma, rate=c) for c in rates]
    exact = extended_wasserstein(
        *(GeneralizedGammaJumps(alpha=c, sigma=sigma).scaled() for c in rates)
    )
    for pair in (written, [jumps.scaled() for jumps in written]):
        assert extended_wasserstein(*pair) == pytest.approx(exact, rel=1e-9, abs=0)


@pytest.mark.parametrize("sigma", [1e-12, 0.3, 0.99])
def test_scaling_keeps_the_digits_of_close_parameters(sigma):
    def gap(alpha):
        pair = [GeneralizedGammaJumps(alpha=a, sigma=sigma, rate=1.7) for a in (alpha, alpha + 1)]
        return alpha * extended_wasserstein(pair[0].scaled(), pair[1].scaled().scaled())

    assert gap(1e12) == pytest.approx(gap(1e10), rel=1e-9)


def test_ordered_tails_differ_by_their_means():
    first, second = GammaJumps(alpha=1, rate=1e12), GammaJumps(alpha=1, rate=1e12 + 1)
    assert extended_wasserstein(first, second) == pytest.approx(1e-24, rel=1e-9, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_quadrature_matches_the_closed_form(seed):
    rng = np.random.default_rng(seed)
    unit = 10 ** rng.uniform(-3, 12)
    pair = [
        GeneralizedGammaJumps(
            alpha=np.exp(rng.normal()),
            sigma=rng.choice([0, 0.98, 0.99, *rng.uniform(size=5)]),
            rate=unit * np.exp(rng.normal()),
        )
        for _ in range(2)
    ]
    first, second = [jumps.scaled() for jumps in pair] if seed % 2 else pair
    found = extended_wasserstein(Hidden(first), Hidden(second))
    assert abs(found - extended_wasserstein(first, second)) < 1e-10 * (first.mean + second.mean)


@pytest.mark.slow
def test_mixed_families_against_the_definition():
    family = [
        BetaJumps(alpha=2, concentration=0.5).scaled(),
        StableBetaJumps(alpha=1, concentration=2, sigma=0.4),
        GammaJumps(alpha=3, rate=2),
        Jumps.from_density(lambda s: 1 / (s * (1 + s) ** 3)),
        Jumps.from_density(lambda s: (2 + np.cos(9 * s)) * np.exp(-s)),
    ]
    levels = np.exp(np.linspace(-45, 25, 35_001))
    ranked = [jumps.inverse_tail(levels) for jumps in family]
    for i, j in itertools.combinations(range(len(family)), 2):
        by_rank = np.trapezoid(np.abs(ranked[i] - ranked[j]) * levels, np.log(levels))
        assert extended_wasserstein(family[i], family[j]) == pytest.approx(by_rank, rel=3e-6)
    assert extended_wasserstein(family[0], family[0]) == 0
