"""Every kernel keeps to one contract, and gives the exact posterior of a few observations."""

import math
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from mixture_oracles import all_partitions, assert_within_error, log_marginal
from scipy import stats
from scipy.special import gammaln, logsumexp, multigammaln

import priormerge as pm
from priormerge.mixtures.arviz_io import as_run
from priormerge.mixtures.sampler.partitions import DrawnPartitions

pytestmark = pytest.mark.slow
DP = "dp(alpha=1)"
LINE = [-2.48, -0.13, -1.54, 3.51, 3.31, 3.39, -2.69, 0.74]
BITS = [
    list(map(int, row))
    for row in ["11111"] * 2 + ["11100", "00000", "00000", "11111", "01110", "00000", "11111"]
]
PLANE = np.array([[0.1, 0.4], [0.9, 1.5], [4.0, 1.0], [3.1, -0.2], [-1.0, 0.3]])


@dataclass(frozen=True)
class CountsKernel(pm.Kernel):
    """An outsider's Poisson kernel, which says no more than it must."""

    support = "counts"
    shape: float
    rate: float

    def statistics(self, y):
        return np.column_stack([y, gammaln(y + 1)])

    @staticmethod
    def log_marginal(count, sums, constants):
        shape, rate = constants[0], constants[1]
        after = math.lgamma(shape + sums[0]) - (shape + sums[0]) * math.log(rate + count)
        return after - math.lgamma(shape) + shape * math.log(rate) - sums[1]

    def draw_parameters(self, counts, sums, rng):
        return rng.gamma(self.shape + sums[:, :1]) / (self.rate + counts)

    def distribution(self, parameters):
        return stats.poisson(parameters)


KERNELS = [
    (pm.NormalKernel(mean=0, kappa=0.5, df=5, scatter=2), [[0.3], [1.2], [0.8]]),
    (pm.NormalKernel(mean=[0, 1], kappa=0.5, df=5, scatter=[[2, 1], [1, 3]]), PLANE[:3]),
    (pm.NormalKernel(mean=0, kappa=2, df=30, scatter=20), np.cos(np.arange(21).reshape(3, 7))),
    (pm.LogNormalKernel(mean=1, kappa=0.5, df=5, scatter=2), [[3.0], [7.5], [4.0]]),
    (pm.PoissonKernel(shape=1.5, rate=[0.3, 1]), [[4, 0], [7, 1], [5, 2]]),
    (pm.BernoulliKernel(a=0.5, b=1), BITS[1:4]),
    (CountsKernel(1.5, 0.3), [[4], [7], [5]]),
]


@pytest.mark.parametrize(("kernel", "y"), KERNELS, ids=lambda each: getattr(each, "name", ""))
def test_the_draws_the_densities_and_the_marginal_likelihood_agree(kernel, y):
    y, rng = np.array(y, float), np.random.default_rng(0)
    two, three = (DrawnPartitions(np.zeros((1, n), np.int16)) for n in (2, 3))
    seen = kernel.likelihood(y[:2])
    ratio = np.exp(three.log_marginals(kernel.likelihood(y)) - two.log_marginals(seen)).item()
    atoms = kernel.draw_atoms(np.repeat(two.rows(seen)[0], 20_000, axis=0), y.shape[1], rng)
    densities = kernel.densities(atoms, y[2:])[:, 0]
    assert abs(densities.mean() - ratio) < 4 * stats.sem(densities)
    alone = pm.Mixture("dp(alpha=1e-9)", kernel).posterior(y[:2], draws=8, rng=0)
    assert alone.density(y[2:])[0] == pytest.approx(ratio, rel=1e-6)
    drawn = kernel.draw_observations(atoms, rng)
    assert drawn.shape == (20_000, y.shape[1])
    assert kernel.is_possible(drawn).all()
    assert pm.Mixture(DP, str(kernel)).kernel_for(y) == kernel


@pytest.mark.parametrize(
    ("prior", "kernel", "y", "clusters", "first_with_second"),
    [
        (
            "finite(expected=3, gamma=1)",
            "normal(mean=0, kappa=0.1, df=4, scatter=2)",
            LINE,
            3.3474,
            0.2546,
        ),
        (
            DP,
            "normal(mean=0, kappa=gamma(2, scale=0.1), df=4, scatter=gamma(1.5, scale=2))",
            LINE,
            3.4422,
            0.3031,
        ),
        (
            DP,
            "normal(mean=0, kappa=0.1, df=4, scatter=0.1, rounding=1)",
            [-1, 2, 1, 1, 2, 0, 1, 1],
            3.1460,
            0.0138,
        ),
        (
            "py(theta=1, sigma=0.25)",
            "poisson(shape=1.5, rate=0.3)",
            [2, 1, 13, 1, 3, 13, 0, 7, 9],
            4.6420,
            0.4226,
        ),
        (
            "py(theta=1, sigma=0.25)",
            "counts(shape=1.5, rate=0.3)",
            [2, 1, 13, 1, 3, 13, 0, 7, 9],
            4.6420,
            0.4226,
        ),
        (DP, "bernoulli(a=0.5, b=1)", BITS, 2.7069, 0.9793),
    ],
)
def test_the_posterior_is_the_one_from_listing_every_partition(
    prior, kernel, y, clusters, first_with_second
):
    found = pm.Mixture(prior, kernel).posterior(y, draws=4000, rng=0)
    assert found.clusters.error < 0.02
    assert_within_error(found.clusters, clusters)
    assert abs(found.coclustering[0, 1] - first_with_second) < 4.5 * found.coclustering.error[0, 1]


def averaged_over(y, mean, kappa, df, scatter):
    """The mean K and the log evidence under Dirichlet(1), averaged over draws of the arguments."""
    (n, d), partitions, logs = y.shape[1:], all_partitions(y.shape[1]), []
    marginals = {}
    for members in {tuple(p == label) for p in partitions for label in set(p)}:
        part, m = y[:, list(members)], sum(members)
        centred, gap = part - part.mean(axis=1, keepdims=True), part.mean(axis=1) - mean
        shrinkage = kappa / (kappa + m)
        after = scatter + centred.mT @ centred
        after = after + m * shrinkage[:, None, None] * gap[:, :, None] * gap[:, None]
        marginals[members] = (
            multigammaln((df + m) / 2, d)
            - multigammaln(df / 2, d)
            + df / 2 * np.linalg.slogdet(scatter)[1]
            - (df + m) / 2 * np.linalg.slogdet(after)[1]
            + d / 2 * (np.log(shrinkage) - m * np.log(np.pi))
        )
    for p in partitions:
        each = sum(marginals[tuple(p == label)] for label in set(p))
        logs.append(logsumexp(each) - np.log(len(each)) + gammaln(np.bincount(p)).sum())
    evidence = logsumexp(logs)
    return np.exp(logs - evidence) @ (partitions.max(axis=1) + 1), evidence - gammaln(n + 1)


@pytest.mark.parametrize("learned", ["mean kappa df scatter", "mean scatter", "df"])
def test_each_hyperprior_in_the_plane_against_averaging_over_it(learned):
    rng, size = np.random.default_rng(0), 40_000
    laws = {
        "mean": stats.multivariate_normal([1, 0], [[2, 0.5], [0.5, 1]]),
        "kappa": stats.gamma(2, scale=0.2),
        "df": stats.lognorm(0.8, loc=2, scale=3),
        "scatter": stats.wishart(4, [[0.2, 0.05], [0.05, 0.1]]),
    }
    given = {"mean": np.ones(2), "kappa": 0.3, "df": 5.0, "scatter": np.diag([2.0, 1.0])}
    drawn = {name: np.array([value] * size) for name, value in given.items()}
    for name in learned.split():
        given[name], drawn[name] = laws[name], laws[name].rvs(size, random_state=rng)
    if learned.endswith("df scatter"):
        drawn["scatter"] *= drawn["df"][:, None, None]
    clusters, evidence = averaged_over(PLANE[None], **drawn)
    found = pm.Mixture(DP, pm.NormalKernel(**given)).posterior(PLANE, draws=3000, rng=0)
    assert sorted(found.hyperparameters) == sorted(learned.split())
    assert abs(found.clusters.value - clusters) < 4 * math.hypot(found.clusters.error, 0.005)
    assert found.clusters.error < 0.015

    fixed = found.fixed_kernel
    logs = [
        sum(log_marginal(fixed, PLANE[p == label]) + gammaln(sum(p == label)) for label in set(p))
        for p in all_partitions(5)
    ]
    gain = logsumexp(logs) - gammaln(6) - evidence
    assert abs(found.log_hindsight.value - gain) < 4 * math.hypot(found.log_hindsight.error, 0.015)
    assert found.log_hindsight.error < 0.05


def test_rounding_in_the_plane_against_averaging_over_the_true_values():
    y, size = np.array([[0, 0.1], [0, 0.5], [1, 0.9], [1, 0.2], [0, -0.3]]), 40_000
    scatter, ones = np.array([[0.3, 0.2], [0.2, 0.4]]), np.ones(size)
    true = y + np.random.default_rng(0).uniform(-0.5, 0.5, (size, 5, 2)) * [1, 0]
    clusters, _ = averaged_over(true, 0, 0.2 * ones, 4 * ones, scatter)
    kernel = pm.NormalKernel(mean=0, kappa=0.2, df=4, scatter=scatter, rounding=[1, 0])
    assert_within_error(pm.Mixture(DP, kernel).posterior(y, 4000, 0).clusters, clusters)


def test_the_order_and_the_units_of_rounded_values_do_not_matter():
    y = np.random.default_rng(0).normal(10, 1.3, 200).round()
    first, second = (pm.Mixture(DP).posterior(z, 1000, 0) for z in (y, np.sort(y) * 2.54 - 7))
    assert (first.kernel.rounding, second.kernel.rounding) == (1, 2.54)
    assert np.bincount(first.partition)[0] >= 195
    gap = first.clusters.value - second.clusters.value
    assert abs(gap) < 4 * math.hypot(first.clusters.error, second.clusters.error) < 0.5


@pytest.mark.parametrize(
    ("centres", "size"),
    [
        ([[0]], 100),
        ([[0], [8], [100]], 30),
        (20 * np.arange(20)[:, None], 15),
        (20 * np.arange(100)[:, None], 6),
        (np.random.default_rng(0).normal(0, 1.5, (3, 20)), 50),
    ],
    ids=["one", "far", "twenty", "hundred", "twenty columns"],
)
def test_the_default_kernel_finds_plain_groups(centres, size):
    groups = np.repeat(np.arange(len(centres)), size)
    y = np.random.default_rng(1).normal(np.array(centres)[groups])
    found = pm.Mixture(DP).posterior(y, draws=150, rng=0).partition
    assert np.array_equal(found[:, None] == found, groups[:, None] == groups)


@pytest.mark.parametrize("centres", [[0], [0, 8, 100, 108]])
@pytest.mark.parametrize(("n", "d"), [(24, 8), (60, 13)])
def test_few_rows_in_many_columns_get_their_groups(centres, n, d):
    truth = np.resize(centres, n)
    y = np.random.default_rng(0).normal(truth[:, None], size=(n, d)) * np.geomspace(1, 1e4, d)
    found = pm.Mixture(DP).posterior(y, 100, 0).partition
    assert np.array_equal(found[:, None] == found, truth[:, None] == truth)


def test_a_linear_change_of_the_columns_does_not_matter():
    y = np.random.default_rng(0).normal(np.repeat([[0, 0], [3, 1]], 15, axis=0))
    matrix, x = np.array([[1, 30], [-2, -59]]), np.array([[0, 0], [2, 1.0]])
    first, second = (pm.Mixture(DP).posterior(z, 1500, 0) for z in (y, y @ matrix))
    gap = first.clusters.value - second.clusters.value
    assert abs(gap) < 4 * math.hypot(first.clusters.error, second.clusters.error) < 0.3
    assert second.density(x @ matrix).value == pytest.approx(first.density(x).value, rel=0.05)


def test_columns_that_leave_no_spread_are_refused_by_name():
    head, tail, other = np.random.default_rng(0).normal(10, 3, (3, 60))
    frame = pl.DataFrame({"head": head, "other": other, "tail": tail})
    for whole in (
        frame.with_columns(whole=head + tail),
        frame.with_columns(whole=head + tail).select(pl.all().round(1)),
    ):
        with pytest.raises(pm.InputError, match="Columns head, tail and whole are collinear"):
            pm.Mixture(DP).posterior(whole)
    with pytest.raises(pm.InputError, match="one value in column flag"):
        pm.Mixture(DP).posterior(frame.with_columns(flag=np.eye(60)[0]))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_scale_is_learned_in_extreme_units(unit):
    first, second = (pm.Mixture(DP).posterior(np.multiply(LINE, u), 300, 0) for u in (1, unit))
    assert second.density(unit) * unit == pytest.approx(float(first.density(1)), rel=0.1)


def test_copied_rows_do_not_shrink_the_scale_to_nothing():
    y = np.repeat(np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 9]], 20, axis=0)), 2, 0)
    found = pm.Mixture(DP).posterior(y, 200, 0)
    assert found.partition.max() == 1
    assert "repeat another exactly" in found.kernel.notes(y)[0]


def test_zeros_and_ones_get_the_bernoulli_kernel():
    classes = np.repeat([0, 1], 50)
    y = np.random.default_rng(0).random((100, 14)) < np.array([0.1, 0.9])[classes, None]
    for given in (y, y.astype(int)):
        found = pm.Mixture(DP).posterior(given, 200, 0)
        assert found.kernel == pm.BernoulliKernel()
        assert np.array_equal(found.partition == found.partition[0], classes == 0)
    with pytest.raises(pm.InputError, match="Code them as 0 and 1"):
        pm.Mixture(DP).posterior(y + 1)


def test_the_log_scale_is_offered_and_keeps_the_data_s_units():
    y = np.random.default_rng(0).lognormal(size=80)
    plain, logged = (pm.Mixture(DP, each).posterior(y, 200, 0) for each in (None, "lognormal"))
    assert "lognormal" in plain.notes[0]
    assert not logged.notes
    x = np.geomspace(1e-4, 1e4, 400)
    assert np.trapezoid(logged.density(x).value, x) == pytest.approx(1, abs=0.01)
    assert logged.density([-1, 0]).tolist() == [0, 0]
    assert logged.density_band([-1, 1], draws=20, rng=0)[1][0] == 0


def test_a_learned_kernel_reads_back_from_its_string():
    y = np.random.default_rng(0).normal(size=(200, 32))
    kernel = pm.NormalKernel.from_data(y)
    assert pm.Mixture(DP, str(kernel)).kernel_for(y) == kernel
    assert kernel.text == "normal(mean=[...], kappa=learned, df=learned, scatter=learned)"


def test_an_outsider_s_kernel_works_through_the_panel_and_the_report():
    y = np.random.default_rng(0).poisson(np.repeat([2, 30], 15))
    result = pm.compare_mixtures([pm.Mixture(DP, CountsKernel(1.5, 0.3))], y, draws=300, rng=0)
    assert result.posteriors[0].coclustering[:15, 15:].mean() < 0.01
    assert result.pairs[0].conclusions["density"].change < 0.1
    assert "counts(shape=1.5, rate=0.3)" in pm.html_report(result)
    assert result.posteriors[0].density(np.arange(0, 200, 0.5)).sum() == pytest.approx(1)


def test_a_kernel_that_numba_cannot_compile_says_so():
    class Unfit(CountsKernel):
        @staticmethod
        def log_marginal(count, sums, constants):
            return float(stats.poisson.logpmf(sums[0], count))

    with pytest.raises(pm.InputError, match="Numba cannot compile"):
        pm.Mixture(DP, Unfit(1, 1)).posterior([1, 2])


def test_draws_from_elsewhere_get_a_learned_kernel_s_density():
    model = pm.Mixture(DP, "normal")
    own = model.posterior(LINE, 600, 0)
    result = pm.compare_allocations([model, model], own.to_arviz(), y=LINE, rng=0)
    assert result.posteriors[0].density(LINE).value == pytest.approx(own.density(LINE), rel=0.05)


def test_draws_from_elsewhere_get_the_true_values_of_rounded_data():
    y, kernel = np.round(LINE), pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=0.1, rounding=1)
    models, x = [pm.Mixture(DP, each) for each in (kernel, kernel.scaled(1.5))], [-2.4, 0.4, 3]
    own = pm.compare_mixtures(models, y, draws=1500, rng=0)
    draws, density = own.posteriors[0].allocations, own.posteriors[0].density(x).value
    alone = pm.compare_allocations(models[:1] * 2, draws, y=y)
    assert alone.posteriors[0].density(x).value == pytest.approx(density, rel=0.04)
    found, right = pm.compare_allocations(models, draws, y=y).pairs[0], own.pairs[0]
    assert found.log_bayes_factor.value == pytest.approx(right.log_bayes_factor.value, abs=0.03)
    assert "upper bound" in pm.html_report(own)


def test_a_pickled_posterior_works_in_another_process():
    found = pm.Mixture(DP).posterior(LINE, 20, 0)
    density = float(found.density(0.0))
    script = "import pickle, sys; print(float(pickle.load(sys.stdin.buffer).density(0.0)))"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(found))
    assert float(printed) == pytest.approx(density)


def test_a_file_of_the_first_release_opens_whole():
    run = as_run(Path(__file__).with_name("released_draws.nc"))
    first, second = "0011 0122 0000", "1000 0011 2103"
    assert run.chains == 2
    assert ["".join(map(str, row)) for row in run.partitions.labels] == f"{first} {second}".split()
