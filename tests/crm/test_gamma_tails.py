import mpmath as mp
import numpy as np
import pytest

from priormerge.crm.gamma.tails import integrated_tail, inverse_tail, tail
from priormerge.errors import SolverError
from priormerge.numerics.roots import rising_roots

SIGMAS = [0.0, 1e-14, 1e-6, 0.3, 0.5, 0.51, 0.9, 0.999]
POINTS = np.array([1e-200, 1e-12, 1e-3, 0.4, 0.999, 1.0, 1.001, 3.0, 40.0, 600.0])


@pytest.mark.slow
@pytest.mark.parametrize("sigma", SIGMAS)
def test_tails_match_mpmath(sigma):
    with mp.workdps(40):
        s = mp.mpf(sigma)
        tails = np.array([mp.gammainc(-s, x) / mp.gamma(1 - s) for x in POINTS])
        areas = np.array([mp.gammainc(1 - s, x, regularized=True) for x in POINTS]) - POINTS * tails
    np.testing.assert_allclose(tail(sigma, POINTS), tails.astype(float), rtol=1e-12)
    np.testing.assert_allclose(integrated_tail(sigma, POINTS), areas.astype(float), rtol=1e-12)
    np.testing.assert_allclose(inverse_tail(sigma, tails.astype(float)), POINTS, rtol=1e-11)


@pytest.mark.parametrize("sigma", SIGMAS)
def test_ends_of_the_half_line(sigma):
    ends = [0.0, np.inf]
    assert tail(sigma, ends).tolist() == [np.inf, 0.0]
    assert integrated_tail(sigma, ends).tolist() == [1.0, 0.0]
    assert inverse_tail(sigma, ends).tolist() == [np.inf, 0.0]


@pytest.mark.parametrize("shape", [(), (0,), (2, 3), (3, 5000)])
def test_shapes_are_kept(shape):
    x = np.random.default_rng(0).exponential(size=shape)
    back = inverse_tail(0.4, tail(0.4, x))
    assert back.shape == shape
    np.testing.assert_allclose(back, x, rtol=1e-12)


def test_roots_survive_a_misleading_slope_and_stop_at_their_limits():
    targets = np.array([-50.0, -3.0, 0.1, 7.0, 50.0])

    def sigmoid(x, rows):
        value = np.tanh(5 * (x - targets[rows]))
        return value, 5 * (1 - value**2), -50 * value * (1 - value**2)

    limit = np.full(5, 10.0)
    roots = rising_roots(sigmoid, np.zeros(5), -limit, limit, 1e-4)
    np.testing.assert_allclose(roots, np.clip(targets, -10, 10), atol=1e-9)


def test_a_failed_search_raises():
    one = np.ones(1)
    with pytest.raises(SolverError):
        rising_roots(lambda x, rows: (x * np.nan, one, one), 0 * one, -one, one, 1e-4)
