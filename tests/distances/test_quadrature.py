import numpy as np
import pytest
from scipy import stats

from priormerge.errors import SolverError
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import expectation

PLACES = np.linspace(-2.5, 2.5, 41)
INTEGRANDS = {
    "kink": (
        lambda z, t: np.abs(z - t),
        2 * stats.norm.pdf(PLACES) + PLACES * (2 * stats.norm.cdf(PLACES) - 1),
    ),
    "step": (lambda z, t: 1.0 + (z < t), 1 + stats.norm.cdf(PLACES)),
    "heavy tail": (lambda z, t: np.exp(t * z), np.exp(PLACES**2 / 2)),
}


@pytest.mark.slow
@pytest.mark.parametrize("rtol", [1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("name", INTEGRANDS)
def test_error_covers_the_truth_and_meets_the_tolerance(name, rtol):
    function, truth = INTEGRANDS[name]
    for place, expected in zip(PLACES, truth, strict=True):
        found = expectation(
            lambda rows, z, t=place: Estimate.rounded(function(z, t)[None, None]),
            np.array([True]),
            rtol,
        )[0, 0]
        assert abs(found.value - expected) <= found.error <= rtol * expected


def test_fixed_and_random_problems_keep_their_places():
    def integrand(rows, z):
        return Estimate.rounded((rows[:, None] + z**2)[None])

    found = expectation(integrand, np.array([True, False, True]), 1e-6)
    assert found.value[0] == pytest.approx([1, 1, 3], rel=1e-6)


def test_nan_is_an_error():
    with pytest.raises(SolverError):
        expectation(lambda rows, z: Estimate.rounded(np.nan * z[None, None]), np.array([True]), 0.1)
