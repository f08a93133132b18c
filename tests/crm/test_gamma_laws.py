import mpmath
import numpy as np
import pytest
from gamma_oracles import exact_gamma_w1, exact_jump_gap
from scipy import special

from priormerge.crm.gamma.laws import gamma_w1
from priormerge.crm.jumps.batches import GammaLawBatch


@pytest.mark.slow
@pytest.mark.parametrize("shape", [1e-8, 1e-3, 0.33, 1.5, 11.9, 12.1, 800.0])
@pytest.mark.parametrize("relative_difference", [1e-12, -4e-5, 0.3, -0.9])
def test_matches_brute_force_from_the_bulk_to_the_tails(shape, relative_difference):
    difference = relative_difference * shape
    spread = 1 / np.sqrt(1 + shape)
    log_rates = np.log1p(relative_difference) * (1 + 4 * spread) ** np.array([-1, 0, 0.4, 1.5])
    exact = [exact_gamma_w1(shape, difference, each) for each in log_rates]
    np.testing.assert_allclose(gamma_w1(shape, difference, log_rates), exact, rtol=2e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "difference"),
    [(1.0, 8.0), (1e-8, 1e10), (1.0, 1e15), (20.0, 1e7), (1e10, 1 - 1e10), (1e6, 0.5), (1e12, 9.0)],
)
def test_total_masses_with_equal_means(shape, difference):
    log_rate = np.copysign(np.log1p(abs(difference) / min(shape, shape + difference)), difference)
    exact = exact_gamma_w1(shape, difference, log_rate)
    assert gamma_w1(shape, difference, log_rate) == pytest.approx(exact, rel=2e-9, abs=0)


def test_huge_shapes_reach_the_normal_limit():
    shape = 1e15
    spread_gap = 0.5 / np.sqrt(shape)
    expected = spread_gap * np.sqrt(2 / np.pi)
    assert gamma_w1(shape, 1.0, np.log1p(1 / shape)) == pytest.approx(expected, rel=1e-8, abs=0)


def test_ordered_laws_differ_by_their_means():
    assert gamma_w1(3.0, 0.0, 0.0) == 0
    assert gamma_w1(1e12, 0.0, 1e-12) == pytest.approx(1 - 5e-13, rel=1e-14)
    assert gamma_w1(3.0, 1.0, -np.log(2)) == pytest.approx(5.0, rel=1e-14)


def test_broadcast_arrays_agree_with_the_quantile_integral():
    rng = np.random.default_rng(0)
    shape = np.array([0.4, 1.4, 5.4, 30.4])
    difference = np.array([0.6, -0.3])[:, None, None]
    log_rate = np.sign(difference) * np.exp(rng.uniform(-5, 1, (2, 12, 1)))
    z = np.linspace(-7, 7, 2001)
    quantiles, others = (
        special.gammaincinv(a[..., None], special.ndtr(z)) for a in (shape, shape + difference)
    )
    gaps = np.abs(quantiles - others * np.exp(-log_rate)[..., None])
    integral = np.trapezoid(gaps * np.exp(-(z**2) / 2), z) / np.sqrt(2 * np.pi)
    np.testing.assert_allclose(gamma_w1(shape, difference, log_rate), integral, rtol=2e-5)


def test_convex_in_the_scale_over_the_whole_range():
    """A missed or misplaced crossing would dent W₁, which is convex in e^(−λ)."""
    rng = np.random.default_rng(1)
    shape = 10 ** rng.uniform(-8, 8, (600, 1))
    difference = shape * 10 ** rng.uniform(-10, 3, shape.shape)
    reach = 1 + 60 / np.sqrt(1 + shape)
    log_rate = np.log1p(difference / shape) * reach ** np.linspace(-1, 0.9, 80)
    distance = gamma_w1(shape, difference, log_rate)
    steps = -np.exp(-log_rate[:, :-1]) * np.expm1(-np.diff(log_rate))
    share = steps[:, :-1] / (steps[:, :-1] + steps[:, 1:])
    chord = (1 - share) * distance[:, :-2] + share * distance[:, 2:]
    assert np.all(distance[:, 1:-1] <= chord * (1 + 3e-9))


@pytest.mark.parametrize("shape", [1e-30, 1e-300])
def test_vanishing_shapes_reach_the_gap_between_gamma_jumps(shape):
    """So small a gamma variable has one jump at most, and W₁ is W_* of the jump measures."""
    expected = shape * exact_jump_gap(0.0, 0.0, np.log(2))
    assert gamma_w1(shape, shape, np.log(2)) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("score", [-6, -4.6, -4.3, 0, 4.6])
def test_the_excess_of_a_gamma_law_of_large_shape(score):
    shape = mpmath.mpf(10**7)
    threshold = shape + score * mpmath.sqrt(shape)

    def excess(x):
        return (x - threshold) * mpmath.exp(
            (shape - 1) * mpmath.log(x) - x - mpmath.loggamma(shape)
        )

    with mpmath.workdps(30):
        exact = mpmath.quad(excess, mpmath.linspace(threshold, shape + 40_000, 5)) / shape
    law = GammaLawBatch(np.array([1e7]), np.array([1e7]))
    found = law.excess(np.zeros(1, int), np.log([float(threshold / shape)]))
    assert found[0] == pytest.approx(float(exact), abs=1e-14)
