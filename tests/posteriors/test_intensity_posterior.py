import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import priormerge as pm

pytestmark = pytest.mark.slow

DATA = pm.Data.from_values([0.1, 0.6, 0.8, 0.9], [3, 1, 2, 1])


def test_a_mass_that_varies_is_a_dirichlet_process_with_another_base():
    intensity = pm.Intensity(lambda x: pm.GammaJumps(alpha=1 + x * x), stats.norm())
    posterior = pm.IntensityPosterior(intensity, DATA)
    assert_allclose(posterior.psi([1, 9]), 2 * np.log([2, 10]), rtol=1e-6)
    assert_allclose(posterior.new_value_probability, 2 / 9, rtol=1e-6)
    assert_allclose(posterior.repeat_probabilities, DATA.counts / 9, rtol=1e-6)
    assert_allclose(posterior.new_value_density(2.0), 5 / 9, rtol=1e-6)


def test_a_rate_that_steps_against_the_theorem():
    intensity = pm.Intensity(
        lambda x: pm.GammaJumps(alpha=2, rate=1 if x < 0.7 else 10), stats.uniform()
    )

    def density(u):
        return u**6 * (1 + u) ** (-1.4 - 4) * (10 + u) ** (-0.6 - 3)

    def mean(function):
        total = integrate.quad(density, 0, np.inf)[0]
        return integrate.quad(lambda u: function(u) * density(u), 0, np.inf)[0] / total

    slow, fast = mean(lambda u: u / (1 + u)) / 7, mean(lambda u: u / (10 + u)) / 7
    posterior = pm.IntensityPosterior(intensity, DATA)
    assert_allclose(posterior.repeat_probabilities, [3 * slow, slow, 2 * fast, fast], rtol=1e-6)
    assert_allclose(posterior.new_value_probability, 1.4 * slow + 0.6 * fast, rtol=1e-6)
    assert_allclose(posterior.tau(2, 5, x=0.9), 2 / 15**2)


@pytest.mark.parametrize(("low", "high"), [(0.52, 0.54), (3.3, np.inf)])
def test_a_narrow_band_or_a_far_tail_counts(low, high):
    base = stats.norm()
    intensity = pm.Intensity(lambda x: pm.GammaJumps(alpha=200 if low < x < high else 2), base)
    mass = 2 + 198 * (base.cdf(high) - base.cdf(low))
    assert_allclose(intensity.mean, mass, rtol=1e-7)
    found = pm.IntensityPosterior(intensity, DATA).new_value_probability
    assert_allclose(found, mass / (mass + DATA.n), rtol=1e-6)


@pytest.mark.parametrize(
    ("jumps", "base", "cause"),
    [
        (pm.GammaJumps(alpha=1), stats.poisson(1), "without atoms"),
        (pm.GammaJumps(alpha=1), stats.multivariate_normal([0, 0]), "dimension 2"),
        (pm.Jumps.from_density(lambda s: np.exp(-s)), stats.norm(), "finite intensity"),
    ],
)
def test_refusals(jumps, base, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.IntensityPosterior(pm.Intensity(jumps, base), DATA)


def tilted_base(shift):
    """The gamma process with mass 2 on N(shift, 1), written over the base N(0, 1)."""
    return pm.Intensity(
        lambda x: pm.GammaJumps(alpha=2 * np.exp(shift * x - shift**2 / 2)), stats.norm()
    )


@pytest.mark.parametrize("shift", [3, -3, 6])
def test_mass_far_out_in_the_base_is_found(shift):
    assert tilted_base(shift).mean == pytest.approx(2, rel=1e-8)


def test_a_posterior_with_its_mass_far_out_in_the_base():
    posterior = pm.IntensityPosterior(tilted_base(4), pm.Data.from_values([2.0, 2.0, 3.5, 3.5]))
    assert posterior.new_value_probability == pytest.approx(2 / 6, rel=1e-6)


def test_points_and_cells_own_up_to_the_mass_that_they_miss():
    same = pm.Intensity(pm.GammaJumps(alpha=2), stats.norm(5))
    found = pm.adapted_distance(tilted_base(5), same, points=64)
    assert found.value <= found.error
    with pytest.raises(pm.SolverError, match="sliver"):
        tilted_base(5).sample(1, rng=0)


def test_a_divergent_mean_is_not_extrapolated_to_a_finite_one():
    intensity = pm.Intensity(lambda x: pm.GammaJumps(alpha=100 + np.exp(1.1 * x)), stats.expon())
    with pytest.raises(pm.InputError, match="infinite"):
        intensity.scaled()
