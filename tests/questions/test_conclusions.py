import math

import numpy as np
import pytest
from scipy import stats

from priormerge.questions.conclusions import Conclusion, gap_between


@pytest.mark.parametrize(
    ("conclusion", "verdict"),
    [
        (Conclusion(0.04), "robust"),
        (Conclusion(0.06), "sensitive"),
        (Conclusion(0.06, threshold=0.1), "robust"),
        (Conclusion(0.06, change_error=0.01), "undecided"),
        (Conclusion(0.04, change_error=0.01), "undecided"),
        (Conclusion(0.5, shift=0.1), "robust"),
        (Conclusion(0.5, shift=0.24, shift_error=0.02), "undecided"),
        (Conclusion(0.01, shift=3.0), "robust"),
        (Conclusion(0.5, shift=3.0), "sensitive"),
        (Conclusion(math.nan, shift=0.0), "undecided"),
    ],
)
def test_the_rule_for_verdicts(conclusion, verdict):
    assert conclusion.verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("family", [stats.poisson, stats.gamma])
def test_noise_in_a_rare_tail_does_not_pass_for_a_gap(family):
    """These laws are ordered, so W₁ is the gap between their means."""
    rng = np.random.default_rng(0)
    found = [
        gap_between(*(family(mean).rvs(2000, rng) for mean in (0.002, 0.003)), 0.001, rng).distance
        for _ in range(40)
    ]
    assert np.mean(found) == pytest.approx(0.001, rel=0.25)
