"""What a mixture's posterior gives, on ordinary and on awkward data."""

import pickle

import numpy as np
import pytest
from mixture_oracles import CASES, all_partitions, enumerated, model_of
from scipy import stats

import priormerge as pm

DP = pm.DirichletProcess(alpha=1)
KERNEL = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2)
Y = np.random.default_rng(0).normal(np.repeat([-5, 5], [25, 15]))


@pytest.fixture(scope="module")
def posterior():
    return pm.Mixture(pm.PitmanYor(theta=1, sigma=0.25), KERNEL).posterior(Y, rng=0)


@pytest.mark.slow
def test_by_default_it_runs_until_precise(posterior):
    assert posterior.diagnostics.rhat <= 1.01
    assert posterior.diagnostics.effective_draws >= 2500
    assert posterior.partition.tolist() == [0] * 25 + [1] * 15


def test_chains_that_have_not_mixed_give_no_confident_number():
    y = np.random.default_rng(0).normal(size=2000)
    found = pm.Mixture(DP).posterior(y, draws=8, warmup=0, rng=0)
    assert not found.diagnostics.is_reliable
    assert "not mixed" in found.diagnostics.advice
    assert found.clusters.error == np.inf


@pytest.mark.slow
def test_the_point_partition_has_the_least_expected_loss():
    y = CASES[0]["values"][:6]
    model, partitions = pm.Mixture(DP, KERNEL), all_partitions(6)

    def entropy(labels):
        return -np.log2((labels[..., None] == labels[..., None, :]).mean(axis=-1)).mean(axis=-1)

    alone = entropy(partitions)
    losses = 2 * entropy(6 * partitions[:, None] + partitions) - alone - alone[:, None]
    expected = losses @ enumerated(model, y)[0]
    found = model.posterior(y, draws=2000, rng=0)
    best = partitions[expected.argmin()]
    assert np.array_equal(found.partition[:, None] == found.partition, best[:, None] == best)
    assert abs(found.partition_loss.value - expected.min()) < 4 * found.partition_loss.error


@pytest.mark.slow
@pytest.mark.parametrize("case", [CASES[0], CASES[3]])
def test_the_mixing_measure_averages_to_the_predictive(case):
    exact = case["models"][1]
    draws = model_of(exact).posterior(case["values"], 100, 0).mixing_measure(150, 0, tolerance=0.02)
    assert draws.total_mass == pytest.approx(1)
    x = np.atleast_1d(case["points"][0])

    def normal_density(atoms):
        first = (x[0] - atoms[:, 0]) / atoms[:, len(x)]
        density = stats.norm.pdf(first) / atoms[:, len(x)]
        if len(x) == 1:
            return density
        return density * stats.norm.pdf(x[1], atoms[:, 1] + first * atoms[:, 3], atoms[:, 4])

    values = draws.integrate(normal_density)
    assert abs(values.mean() - exact["density"][0]) < 4 * stats.sem(values)


@pytest.mark.slow
def test_the_band_is_that_of_one_normal_when_there_is_one_cluster():
    y, rng = Y[:25], np.random.default_rng(1)
    found = pm.Mixture(pm.DirichletProcess(alpha=1e-4), KERNEL).posterior(y, 200, 0)
    low, high = found.density_band([-5.0], draws=200, rng=0)
    scatter = 2 + 25 * y.var() + 2.5 / 25.1 * y.mean() ** 2
    sds = np.sqrt(scatter / rng.chisquare(29, 10**5))
    densities = stats.norm.pdf(-5, rng.normal(y.sum() / 25.1, sds / 25.1**0.5), sds)
    assert [low[0], high[0]] == pytest.approx(np.quantile(densities, [0.05, 0.95]), rel=0.08)


def test_figures_are_arrays_that_carry_their_errors(posterior):
    density = posterior.density(np.zeros((2, 3)))
    assert density.shape == density.error.shape == (2, 3)
    assert type(density * 2) is type(density[0]) is np.ndarray
    assert np.array_equal(pickle.loads(pickle.dumps(density)).error, density.error)
    part = posterior.coclustering_among([3, 30])
    assert part.value == pytest.approx(posterior.coclustering[np.ix_([3, 30], [3, 30])])


@pytest.mark.slow
def test_the_default_kernel_ignores_units():
    y = np.column_stack([Y, Y[::-1] ** 2])
    first, second = (pm.Mixture(DP).posterior(z, 100, 0) for z in (y, y * [1e-9, 1e6] + [0, 1e9]))
    assert np.array_equal(first.allocations, second.allocations)
    assert second.density([5e-9, 1.025e9]) == pytest.approx(first.density([5, 25]) * 1e3, rel=1e-6)


def test_a_gross_outlier_does_not_blur_the_clusters():
    found = pm.Mixture(DP).posterior([*Y, 1e4], 300, 0)
    assert found.partition.tolist() == [0] * 25 + [1] * 15 + [2]


def test_ties_and_constant_columns_work_under_a_given_kernel():
    found = pm.Mixture(DP, KERNEL).posterior(np.repeat([[-4, 1], [4, 1]], 20, axis=0), 200, 0)
    assert found.partition.tolist() == [0] * 20 + [1] * 20


@pytest.mark.slow
def test_whole_numbers_give_the_fit_of_the_values_before_rounding():
    y = np.random.default_rng(0).normal(0, 2, 400)
    exact, rounded = (pm.Mixture(DP).posterior(z, 100, 0, chains=2) for z in (y, y.round()))
    assert (exact.kernel.rounding, rounded.kernel.rounding) == (0, 1)
    assert np.bincount(rounded.partition)[0] > 390
    assert rounded.density([0, 0.5]) == pytest.approx(exact.density([0, 0.5]), rel=0.1)
    assert pm.Mixture(DP).posterior([0, 8] * 20, 200, 0).partition.tolist() in (
        [0, 1] * 20,
        [1, 0] * 20,
    )


def test_one_observation():
    found = pm.Mixture(DP, KERNEL).posterior([1.0], 50, 0)
    after = stats.t.pdf(0.5, 5, 1 / 1.1, np.sqrt((2 + 0.1 / 1.1) * 2.1 / 1.1 / 5))
    assert found.density(0.5) == pytest.approx((after + stats.t.pdf(0.5, 4, 0, 5.5**0.5)) / 2)
    assert (found.clusters.value, found.partition.tolist()) == (pytest.approx(1), [0])


def test_a_kernel_string_takes_what_it_lacks_from_the_data():
    kernel = pm.Mixture(DP, "normal(kappa=0.01, scatter=3)").posterior(Y, 10, 0).kernel
    assert kernel == pm.NormalKernel(mean=kernel.mean, kappa=0.01, df=4, scatter=3)
    assert kernel.mean == pytest.approx(Y.mean())
    assert pm.Mixture(DP, str(kernel)).posterior([1.0], 10, 0).kernel == kernel


@pytest.mark.parametrize(
    ("kernel", "y", "message"),
    [
        (None, [1.5], "One observation"),
        (None, [[1, 2], [3, 2]], "Column 2 is constant"),
        (None, [*Y, 1e12], "Observation 41"),
        (None, [1, np.nan], "missing value"),
        (None, [], "shape"),
        (None, np.eye(40), "columns"),
        (None, pm.Data.from_labels(["a", "b", "a"]), "labels"),
        ("normal(mean=[0, 0])", Y, "does not fit dimension 1"),
        ("normal(df=0.5)", np.eye(2), "df must be above 1"),
        ("normal(scatter=[[1, 2], [2, 1]])", np.eye(2), "positive definite"),
        ("normal(scatter=[[1, 0.5], [0, 1]])", np.eye(2), "symmetric"),
        ("normal(sd=1)", Y, "takes, by name"),
        ("student()", Y, "Unknown kernel"),
        ("poisson", [1, 2.5], "whole numbers, 0 or more, but observation 2 is 2.5"),
        ("poisson(shape=1, rate=[1, 2])", [1, 2], "does not fit dimension 1"),
        ("bernoulli", [0, 2], "0 or 1, but observation 2"),
        ("lognormal", [1, 0], "above 0, but observation 2"),
        ("normal(kappa=uniform(0, 1))", Y, "must be a gamma"),
        ("normal(kappa=gamma(2, 4))", Y, "must be a gamma, with loc 0"),
        ("normal(scatter=gamma(2))", np.eye(2), "give a wishart"),
    ],
)
def test_bad_input_is_refused_by_name(kernel, y, message):
    with pytest.raises(pm.InputError, match=message):
        pm.Mixture(DP, kernel).posterior(y)


def test_priors_that_have_no_place_in_a_mixture():
    with pytest.raises(pm.InputError, match="kernel holds the base"):
        pm.Mixture(pm.DirichletProcess(alpha=1, base=stats.norm()))
    with pytest.raises(pm.InputError, match="nothing is fitted"):
        pm.Mixture("py(fit)")
    located = pm.Intensity(lambda x: pm.GammaJumps(alpha=1, rate=1 + x), stats.uniform())
    with pytest.raises(pm.InputError, match="depend on location"):
        pm.Mixture(located)
