"""The six merging results, checked on computed curves."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from gamma_oracles import exact_jump_gap
from scipy import stats

import priormerge as pm
from priormerge import theory

BASE, SHIFTED = stats.norm(0, 1), stats.norm(1, 2)
LEVELS = (np.arange(50_000) + 0.5) / 50_000
POINTS = {law: law.ppf(LEVELS) for law in (BASE, SHIFTED)}
BETWEEN_BASES = pm.bounded_lipschitz(POINTS[BASE], POINTS[SHIFTED])
SIZES = np.array([1, 3, 10, 100, 1000])
SEQUENCES = {
    "random": np.random.default_rng(0).normal(-1, 1, 1000),
    "constant": np.full(1000, 0.5),
    "running away": np.arange(1000.0),
}


def dirichlet_curve(alpha, other_alpha, other_base, values, n):
    a = pm.DirichletProcess(alpha=alpha, base=BASE)
    b = pm.DirichletProcess(alpha=other_alpha, base=other_base)
    return pm.merging_curve(a, b, pm.Data.from_values(values), n=n)


def gamma_curve(sigma, regime, n, alpha=1):
    prior = pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=sigma)
    return pm.regime_curve(prior, pm.DirichletProcess(alpha=1), regime, n)


@pytest.mark.slow
@pytest.mark.parametrize("name", SEQUENCES)
def test_result_1_the_atom_term_is_the_distance_between_predictives(name):
    values = SEQUENCES[name]
    curve = dirichlet_curve(2, 20, SHIFTED, values, SIZES)

    def predictive(alpha, base, n):
        weights = np.append(np.full(len(LEVELS), alpha / len(LEVELS)), np.ones(n)) / (alpha + n)
        return np.append(POINTS[base], values[:n]), weights

    for n, atoms, adapted in zip(SIZES, curve.atoms, curve.adapted, strict=True):
        (x, x_weights), (y, y_weights) = predictive(2, BASE, n), predictive(20, SHIFTED, n)
        expected = pm.bounded_lipschitz(x, y, x_weights, y_weights)
        jumps = exact_jump_gap(0.0, 0.0, np.log((20 + n) / (2 + n)))
        assert atoms == pytest.approx(expected, rel=2e-4)
        assert adapted == pytest.approx(jumps + expected, rel=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", SEQUENCES)
@pytest.mark.parametrize(("other_alpha", "other_base"), [(10, SHIFTED), (5, SHIFTED), (10, BASE)])
def test_result_2_the_bound_holds_and_is_attained(name, other_alpha, other_base):
    values = SEQUENCES[name]
    curve = dirichlet_curve(5, other_alpha, other_base, values, SIZES)
    between_bases = 0.0 if other_base is BASE else BETWEEN_BASES
    to_data = [pm.bounded_lipschitz(values[:n], POINTS[other_base]) for n in SIZES]
    bound = theory.atom_bound(5, other_alpha, SIZES, between_bases, to_data)
    assert np.all(curve.atoms <= bound * (1 + 2e-4))
    guarantee = theory.dirichlet_guarantee(5, other_alpha, SIZES, between_bases)
    assert np.all(curve.adapted <= guarantee * (1 + 2e-4))
    if other_alpha == 5 or other_base is BASE:
        np.testing.assert_allclose(curve.atoms, bound, rtol=2e-4)


@pytest.mark.parametrize("regime", [3, "n"])
@pytest.mark.parametrize(("alpha", "other_alpha"), [(1, 2), (0.1, 500)])
def test_result_3_the_constant_and_the_rate(regime, alpha, other_alpha):
    a, b = pm.DirichletProcess(alpha=alpha), pm.DirichletProcess(alpha=other_alpha)
    curve = pm.regime_curve(a, b, regime, [1e11, 1e12])
    per_unit = curve.n / (other_alpha - alpha)
    np.testing.assert_allclose(curve.jumps * per_unit, theory.jump_constant(), rtol=1e-8)
    np.testing.assert_allclose(curve.adapted * per_unit, theory.jump_constant() + 2, rtol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", SEQUENCES)
def test_result_4_with_one_alpha_the_distance_only_falls(name):
    curve = dirichlet_curve(7, 7, SHIFTED, SEQUENCES[name], np.arange(0, 1000, 25))
    np.testing.assert_allclose(curve.adapted, 7 / (7 + curve.n) * BETWEEN_BASES, rtol=2e-4)
    assert np.all(np.diff(curve.adapted) < 0)


def test_result_4_with_one_base_the_distance_rises_first():
    curve = dirichlet_curve(2, 50, BASE, np.full(30, 3.0), "all")
    assert curve.n[np.argmax(curve.atoms)] == theory.peak_size(2, 50) == 10
    peak = np.argmax(curve.adapted)
    assert 0 < peak < 10
    assert curve.adapted[peak] > 1.3 * curve.adapted[0]
    assert np.all(np.diff(curve.adapted[peak:]) < 0)


@pytest.mark.slow
@pytest.mark.parametrize("sigma", [0.25, 0.5, 0.75])
@pytest.mark.parametrize("growth", [0.0, 0.05, 0.65, 0.85])
def test_result_5_slopes_on_both_sides_of_the_switch(sigma, growth):
    curve = gamma_curve(sigma, f"n^{growth}", [1e11, 1e12])
    for values in (curve.adapted, curve.lower, curve.upper):
        slope = np.log10(values[1] / values[0])
        assert slope == pytest.approx(theory.rate_exponent(sigma, growth), abs=0.005)


@pytest.mark.parametrize(("k", "latent"), [(5, 3 * (1e12 / 3) ** (1 / 3)), (10**9, 0.5e9)])
def test_result_5_the_latent_variable_on_both_sides_of_the_switch(k, latent):
    prior = pm.NormalizedGeneralizedGamma(alpha=3, sigma=0.5)
    posterior = prior.posterior(pm.Data.from_histogram({10**12 // k: k}))
    assert 1e12 * posterior.new_value_probability == pytest.approx(latent, rel=1e-3)


@pytest.mark.parametrize("sigma", [0.1, 0.5, 0.9])
def test_result_6_the_limit_for_labels_that_never_repeat(sigma):
    curve = gamma_curve(sigma, "n", 1e12)
    assert curve.adapted[0] == pytest.approx(theory.adapted_limit(sigma), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("truth", "misfit"), [(SHIFTED, BETWEEN_BASES), (BASE, 0.0)])
def test_result_6_the_limits_on_the_line(truth, misfit):
    a = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=BASE)
    b = pm.DirichletProcess(alpha=1, base=BASE)
    found = pm.distance(a, b, pm.Data.from_values(truth.rvs(200_000, random_state=0)))
    # The empirical distribution and the variance bound both settle like 1/√n = 0.002.
    assert found.adapted == pytest.approx(theory.adapted_limit(0.5, misfit), abs=0.005)
    for bound in (found.lower, found.upper):
        assert bound == pytest.approx(theory.distance_limit(0.5, misfit), abs=0.01)


@pytest.mark.slow
def test_one_command_draws_every_result(tmp_path, monkeypatch):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.syspath_prepend(examples)
    monkeypatch.setattr(sys, "argv", ["reproduce.py", str(tmp_path)])
    runpy.run_path(str(examples / "reproduce.py"), run_name="__main__")
    pictures = sorted(tmp_path.iterdir())
    assert [path.name for path in pictures] == [f"result{number}.png" for number in range(1, 7)]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in pictures)
