import math
import pickle

import mpmath
import numpy as np
import pytest
from hidden_forms import Hidden
from numpy.testing import assert_allclose

from priormerge.crm.jumps import (
    BetaJumps,
    GammaJumps,
    GeneralizedGammaJumps,
    Jumps,
    StableBetaJumps,
)
from priormerge.errors import InputError, SolverError


def assert_same_jumps(found, expected, sizes, rtol=1e-8):
    for method in ("density", "tail", "integrated_tail"):
        assert_allclose(getattr(found, method)(sizes), getattr(expected, method)(sizes), rtol=rtol)
    assert_allclose(found.inverse_tail(expected.tail(sizes)), sizes, rtol=rtol)
    assert_allclose(found.mean, expected.mean, rtol=rtol)
    u = 1 / sizes
    assert_allclose(found.laplace_exponent(u), expected.laplace_exponent(u), rtol=rtol)
    orders = np.array([[1], [2], [37]])
    assert_allclose(found.log_tau(orders, u), expected.log_tau(orders, u), atol=rtol, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1e-6, 1, 1e9])
@pytest.mark.parametrize("sigma", [0, 0.5, 0.99])
def test_quadrature_matches_the_gamma_formulas(sigma, rate):
    jumps = GeneralizedGammaJumps(alpha=2.5, sigma=sigma, rate=rate)
    typed = Jumps.from_density(
        lambda s: 2.5 * s ** (-1 - sigma) * math.exp(-rate * s) / math.gamma(1 - sigma)
    )
    sizes = np.array([1e-100, 1e-9, 0.01, 1, 30]) / rate
    assert_same_jumps(typed, jumps, sizes)
    assert_same_jumps(typed.scaled(), jumps.scaled(), sizes / jumps.mean)
    assert_same_jumps(Hidden(jumps).tilted(3 * rate), jumps.tilted(3 * rate), sizes)
    assert typed.gamma_form() == jumps


def test_huge_counts_do_not_overflow():
    jumps = GeneralizedGammaJumps(alpha=1, sigma=0.3)
    orders, u = np.array([1e6, 1e9, 1e12]), np.array([0.0, 1e5, 1e11])
    assert_allclose(Hidden(jumps).log_tau(orders, u), jumps.log_tau(orders, u), rtol=1e-13)


@pytest.mark.parametrize(("c", "sigma"), [(1, 0), (0.05, 0), (300, 0), (-0.2, 0.6), (2, 0.95)])
def test_stable_beta_against_special_functions(c, sigma):
    jumps = StableBetaJumps(alpha=3, concentration=c, sigma=sigma)
    constant = 3 / mpmath.beta(1 - sigma, c + sigma)
    for s in (1e-7, 0.02, 0.6):
        with mpmath.workdps(40):
            tail = constant * mpmath.betainc(c + sigma, -sigma, 0, 1 - mpmath.mpf(s))
            moment = constant * mpmath.betainc(c + sigma, 1 - sigma, 0, 1 - mpmath.mpf(s))
        assert_allclose(jumps.tail(s), float(tail), rtol=1e-9)
        assert_allclose(jumps.integrated_tail(s), float(moment - s * tail), rtol=1e-7)
    for m, u in [(1, 0), (1, 7), (40, 500)]:
        tau = constant * mpmath.beta(m - sigma, c + sigma) * mpmath.hyp1f1(m - sigma, m + c, -u)
        assert_allclose(jumps.tau(m, u), float(tau), rtol=1e-9)
    psi = 3 * 7 * mpmath.hyper([1, 1 - sigma], [2, 1 + c], -7)
    assert_allclose(jumps.laplace_exponent(7), float(psi), rtol=1e-9)
    assert (jumps.tail(1), jumps.density(2), jumps.inverse_tail(0)) == (0, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("c", [0.3, 1, 4, 200])
@pytest.mark.parametrize("declared", [True, False])
def test_typed_density_with_bounded_support(c, declared):
    if declared:
        typed = Jumps.from_density(lambda s: 2 * c * (1 - s) ** (c - 1) / s, largest=1)
    else:
        typed = Jumps.from_density(lambda s: 2 * c * (1 - s) ** (c - 1) / s if s < 1 else 0)
    assert_same_jumps(typed, BetaJumps(alpha=2, concentration=c), np.array([1e-8, 0.01, 0.4]))
    assert typed.gamma_form() is None


def test_power_tail():
    jumps = Jumps.from_density(lambda s: s**-1.5 / (1 + s) ** 0.6)
    assert_allclose(jumps.mean, float(mpmath.beta(0.5, 0.1)), rtol=1e-9)
    assert_allclose(jumps.tail(1e100), 1e-110 / 1.1, rtol=1e-9)
    assert jumps.tau(2) == math.inf


def test_steps_and_bumps():
    def density(s):
        return np.where(s < 0.3, 2, 1) * np.exp(-s) / s + np.exp(-(((s - 40) / 0.5) ** 2))

    mean = 2 - math.exp(-0.3) + 20 * math.sqrt(math.pi)
    assert_allclose(Jumps.from_density(density).mean, mean, rtol=1e-9)


def with_spikes(places, width, height=1e4):
    def density(s):
        return np.exp(-s) / s + sum(
            height * np.exp(-(((s / at - 1) / width) ** 2) / 2) for at in places
        )

    return density, 1 + height * width * math.sqrt(2 * math.pi) * sum(at**2 for at in places)


@pytest.mark.slow
@pytest.mark.parametrize(("width", "height"), [(1e-4, 0.01), (1e-3 / 3, 1e4), (5e-3, 0.01)])
@pytest.mark.parametrize("places", [[3], [0.02], [3, 3.01, 3.1], [400], [5000]], ids=str)
def test_narrow_spikes_are_found(places, height, width):
    density, mean = with_spikes(places, width, height)
    jumps = Jumps.from_density(density)
    assert jumps.gamma_form() is None
    assert_allclose(jumps.mean, mean, rtol=1e-8)
    assert_allclose(jumps.integrated_tail(1e-12), mean, rtol=1e-8)


@pytest.mark.parametrize("largest", [math.inf, 50])
@pytest.mark.parametrize("miss", [0, 2e-8])
def test_breakpoints_show_finer_spikes(miss, largest):
    density, mean = with_spikes([3], 1e-8, height=1e8)
    jumps = Jumps.from_density(density, largest=largest, breakpoints=[3 + miss])
    assert_allclose(jumps.mean, mean, rtol=1e-7)
    with pytest.raises(InputError, match="breakpoint"):
        Jumps.from_density(density, breakpoints=[-3])


def test_a_narrow_box_and_a_narrow_fault_are_found():
    box = Jumps.from_density(lambda s: math.exp(-s) / s + 100 * (2 < s < 2.01))
    assert_allclose(box.mean, 1 + 2.005, rtol=1e-8)
    with pytest.raises(InputError, match="negative"):
        Jumps.from_density(lambda s: np.exp(-s) / s - (np.abs(s - 2) < 1e-3))


def test_a_formula_that_cancels_near_zero():
    jumps = Jumps.from_density(lambda s: (1 - np.exp(-3 * s)) / (1 - np.exp(-s)) * np.exp(-s) / s)
    u = np.array([0.1, 1e4, 1e20])
    assert_allclose(jumps.laplace_exponent(u), sum(np.log1p(u / j) for j in (1, 2, 3)), rtol=1e-7)
    assert jumps.has_infinite_mass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("density", "total", "mean"),
    [
        (lambda s: 3 * np.exp(-s), 3, 3),
        (lambda s: 1.0 if 1 < s < 2 else 0.0, 1, 1.5),
        (lambda s: 1 / s if 1e-9 < s < 1 else 0.0, 9 * math.log(10), 1 - 1e-9),
        (lambda s: np.exp(-(np.log(s) ** 2) / 2) / s / math.sqrt(2 * math.pi), 1, math.exp(0.5)),
    ],
)
def test_finite_intensities(density, total, mean):
    jumps = Jumps.from_density(density)
    assert not jumps.has_infinite_mass
    assert_allclose([jumps.tail(0), jumps.mean], [total, mean], rtol=1e-8)
    assert jumps.inverse_tail(1.01 * total) == 0


def test_a_near_miss_is_not_taken_for_a_gamma():
    assert Jumps.from_density(lambda s: np.exp(-s) / s * (1 + 1e-8 / (1 + s))).gamma_form() is None


def test_results_beyond_floating_point_are_refused():
    with pytest.raises(SolverError, match="cannot be evaluated"):
        Jumps.from_density(lambda s: np.exp(-s * s - s) / s).tau(1e5)


@pytest.mark.parametrize("power", [0.3, 0.5, 2, math.pi, 4, 12])
def test_a_stretched_exponential_is_continued_past_its_underflow(power):
    jumps = Jumps.from_density(lambda s: s**-1.5 * np.exp(-(s**power)))
    expected = math.lgamma((1e6 - 0.5) / power) - math.log(power)
    assert jumps.log_tau(1e6) == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("density", "cause"),
    [
        (lambda s: s**-1.5, "infinite mean"),
        (lambda s: s**-2 * np.exp(-s), "infinite mean"),
        (lambda s: 1 / (s * (1 + s)), "infinite mean"),
        (lambda s: 1.0, "infinite mean"),
        (lambda s: 1 / (s * (1 - s)) if s < 1 else 0, "infinite mean"),
        (lambda s: (1 - s) / s, "negative"),
        (lambda s: -np.exp(-s), "negative"),
        (lambda s: (1 - s) ** 0.5 / s, "NaN"),
        (lambda s: math.sqrt(1 - s) / s, "NaN"),
        (lambda s: np.where(s < 0.01, np.nan, np.exp(-s)), "NaN"),
        (lambda s: math.nan, "NaN"),
        (lambda s: 0 * s, "zero everywhere"),
        (3, "function"),
    ],
)
def test_bad_densities_are_refused_by_name(density, cause):
    with pytest.raises(InputError, match=cause):
        Jumps.from_density(density)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: GammaJumps(alpha=0), "alpha"),
        (lambda: GammaJumps(alpha=math.nan), "alpha"),
        (lambda: GeneralizedGammaJumps(alpha=1, sigma=0.5, rate=0), "mean is infinite"),
        (lambda: GeneralizedGammaJumps(alpha=1, sigma=1), "sigma"),
        (lambda: StableBetaJumps(alpha=1, concentration=-0.5, sigma=0.5), "concentration"),
        (lambda: BetaJumps(alpha=1, concentration=1).tail(-1), "negative"),
        (lambda: GammaJumps(alpha=1).tau(0.5), "order"),
    ],
)
def test_bad_parameters(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


@pytest.mark.parametrize("jumps", [GammaJumps(alpha=2), BetaJumps(alpha=2, concentration=3)])
def test_scaled_jumps_have_mean_one_and_pickle(jumps):
    scaled = jumps.scaled()
    assert scaled.mean == pytest.approx(1, rel=1e-12)
    assert pickle.loads(pickle.dumps(scaled)) == scaled
    assert (scaled.tail(0), scaled.tail(np.inf), scaled.inverse_tail(np.inf)) == (np.inf, 0, 0)
    assert scaled.integrated_tail([0, np.inf]) == pytest.approx([1, 0])


@pytest.mark.parametrize("density", [lambda s: None, lambda s, x: 1 / s])
def test_a_function_that_is_no_density_is_named(density):
    with pytest.raises(InputError, match="one size to one number"):
        Jumps.from_density(density)
