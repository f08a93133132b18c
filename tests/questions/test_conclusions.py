import math

import pytest

from priormerge.questions.conclusions import Conclusion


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
