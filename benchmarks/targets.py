"""The benchmarks that have a target."""

import os
import sys
import tempfile
from functools import partial

import inputs
import numpy as np
import peers
import scipy
from harness import COMMAND, Race, Side, Terms, run

import priormerge as pm

EXAMPLE = partial(run, COMMAND, "compare", "--example", "naegleria")

# Touches every compiled kernel.
FIRST_RUN = """
import numpy as np, priormerge as pm
from scipy import stats
data = pm.Data.from_values(np.random.default_rng(0).normal(1, 2, 200).round(1))
a = pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=stats.norm(0, 1))
b = pm.PitmanYor(theta=1, sigma=0.25, base=stats.norm(3, 1))
c = pm.DirichletProcess(alpha=1, base=stats.norm(0, 1))
pm.distance(a, b, data), pm.distance(a, c, data), pm.bounded_lipschitz([0], [1], [1], [1])
pm.wasserstein_bl(a.sample(4, rng=0), c.sample(4, rng=0))
pm.coupled_distance(a, c, data, draws=4, rng=0)
"""


def _kernel(count, name, peer, terms, warm_peer=False):
    atoms = inputs.weighted_atoms(count)
    warm_up = partial(peer, *inputs.weighted_atoms(10)) if warm_peer else None
    return Race(
        Side(
            f"`bounded_lipschitz`, {count:,} weighted atoms a side",
            lambda: pm.bounded_lipschitz(*atoms),
        ),
        Side(name, partial(peer, *atoms), warm_up=warm_up),
        terms,
    )


def bl_pot():
    return _kernel(3000, "`ot.emd2`", peers.pot_bl, Terms(1e-9, times_faster=1000), True)


def bl_highs():
    terms = Terms(1e-6, times_faster=200)
    return _kernel(10**4, "the sparse dual in HiGHS", peers.highs_bl, terms, True)


def bl_scipy():
    def peer(*atoms):
        return scipy.stats.wasserstein_distance(*atoms)

    return _kernel(10**6, "SciPy's W1, an easier problem", peer, Terms(times_faster=2))


def bl_pot_1d():
    def peer(*atoms):
        import ot

        return ot.emd2_1d(*atoms, metric="euclidean")

    return _kernel(10**6, "`ot.emd2_1d`, an easier problem", peer, Terms(times_as_long=1))


def distance_line():
    values = inputs.values(10**4)
    return Race(
        Side(
            "`distance`, generalized gamma against Dirichlet, 10,000 values",
            lambda: pm.distance(*inputs.line_priors(), pm.Data.from_values(values)).adapted,
        ),
        Side(
            "200 draws of U, SciPy quadrature, HiGHS",
            partial(peers.scripted_adapted_distance, values, 10),
            parts=20,
            warm_up=partial(peers.scripted_adapted_distance, values[:10], 1),
        ),
        Terms(1e-3, times_faster=500),
    )


def _curve(name, a, b, values):
    def call(count=None):
        return pm.merging_curve(a, b, pm.Data.from_values(values[:count]))

    return Side(name, call, warm_up=partial(call, 100))


def curve_line():
    x, y = inputs.values(2 * 10**6).reshape(2, -1)
    return Race(
        _curve("`merging_curve`, the same priors, 1,000,000 values", *inputs.line_priors(), x),
        Side("one SciPy W1 at 1,000,000 a side", lambda: scipy.stats.wasserstein_distance(x, y)),
        Terms(times_as_long=10, megabytes=1000),
    )


def curve_heavy_tails():
    x, y = np.random.default_rng(0).standard_t(2, (2, 10**6))
    a = pm.PitmanYor(theta=1, sigma=0.3, base=scipy.stats.cauchy())
    b = pm.DirichletProcess(alpha=5, base=scipy.stats.norm(1, 2))
    return Race(
        _curve("`merging_curve`, two bases, 1,000,000 heavy-tailed values", a, b, x),
        Side("one SciPy W1 at 1,000,000 a side", lambda: scipy.stats.wasserstein_distance(x, y)),
        Terms(times_as_long=4, megabytes=1000),
    )


def _two_sigmas(case, values, base):
    a, _ = inputs.line_priors()
    b = pm.NormalizedGeneralizedGamma(alpha=2, sigma=0.25, base=base)
    return Race(
        _curve(f"`merging_curve`, σ > 0 on both sides, 10,000 values{case}", a, b, values),
        _curve("the same against Dirichlet", a, pm.DirichletProcess(alpha=2, base=base), values),
        Terms(times_as_long=20),
    )


def curve_sigmas():
    return _two_sigmas("", inputs.values(10**4), scipy.stats.norm(0, 1))


def curve_sigmas_ties():
    values = inputs.values(10**4).round(3)
    return _two_sigmas(" with ties, two bases", values, scipy.stats.norm(1, 1))


def distance_labels():
    sizes = np.arange(1, 21)

    def side(name, n):
        multiplicities = np.ceil(n * sizes**-2.0 / (1 / sizes).sum() * 0.9).astype(int)
        multiplicities[0] += n - sizes @ multiplicities
        data = pm.Data.from_histogram(sizes, multiplicities)
        return Side(name, partial(pm.distance, *inputs.label_priors(), data))

    return Race(
        side("`distance` on labels, n = 10¹², 20 count classes", 10**12),
        side("the same at n = 10³", 10**3),
        Terms(times_as_long=2),
    )


def command_kmers():
    path = inputs.kmer_file()
    return Race(
        Side(
            f"`priormerge compare {path.name}`, with fits and curves",
            partial(run, COMMAND, "compare", path, "--layout", "histogram"),
            warm_up=EXAMPLE,
        ),
        Side("`compare --example naegleria`", EXAMPLE),
        Terms(times_as_long=10),
    )


def wasserstein_bl():
    rng = np.random.default_rng(0)
    weights, other_weights = rng.dirichlet(np.full(200, 0.3), (2, 128))
    atoms, other_atoms = rng.normal(0, 1, (128, 200)), rng.normal(1, 2, (128, 200))
    draws, other = pm.Draws(weights, atoms), pm.Draws(other_weights, other_atoms)

    def by_pot(count):
        sets = weights, atoms, other_weights, other_atoms
        return peers.pot_wasserstein_bl(*(array[:count] for array in sets))

    def check_a_corner():
        np.testing.assert_allclose(pm.wasserstein_bl(draws[:6], other[:6]).value, by_pot(6), 1e-9)

    return Race(
        Side(
            "`wasserstein_bl`, 128 by 128 draws of 200 atoms, with its noise floor",
            lambda: pm.wasserstein_bl(draws, other),
            warm_up=check_a_corner,
        ),
        Side("`ot.emd2` for each pair", partial(by_pot, 32), 16, partial(by_pot, 1)),
        Terms(times_faster=100),
    )


def ferguson_klass():
    prior, _ = inputs.line_priors()
    sample = partial(prior.sample, 2000, rng=0, method="ferguson-klass")
    count = len(sample().weights)
    return Race(
        Side(f"Ferguson–Klass draws, {count:,} atoms", sample),
        Side(
            "as many `standard_gamma(0.5)`",
            partial(np.random.default_rng(0).standard_gamma, 0.5, count),
        ),
        Terms(times_as_long=4),
    )


def command_example():
    return Race(
        Side("`priormerge compare --example naegleria`", EXAMPLE),
        Side("`import scipy.stats`", partial(run, sys.executable, "-c", "import scipy.stats")),
        Terms(times_as_long=3),
    )


def command_help():
    def check_no_numerics():
        imports = run(sys.executable, "-X", "importtime", COMMAND, "--help").stderr
        assert "typer" in imports
        assert "numpy" not in imports

    return Race(
        Side(
            "`priormerge --help`, without NumPy",
            partial(run, COMMAND, "--help"),
            warm_up=check_no_numerics,
        ),
        Side(
            "`import typer.rich_utils`",
            partial(run, sys.executable, "-c", "import typer.rich_utils"),
        ),
        Terms(),
    )


def _reading(name, attribute, rtol):
    path = inputs.values_file(10**7)

    def by_polars():
        import polars

        return polars.read_csv(path).height

    return Race(
        Side(name, lambda: getattr(pm.read(path, layout="values"), attribute)),
        Side("`polars.read_csv`", by_polars),
        Terms(rtol, times_as_long=1.5),
    )


def reading():
    return _reading("`read`, 10,000,000 values, not yet sorted", "n", rtol=0)


def reading_sorted():
    return _reading("the same, with the sort that any distance needs", "k", rtol=None)


def first_run():
    def with_cache(directory):
        run(sys.executable, "-c", FIRST_RUN, env=os.environ | {"NUMBA_CACHE_DIR": directory})

    warm = partial(with_cache, "kernels")
    return Race(
        Side(
            "a first run, which compiles the kernels",
            lambda: with_cache(tempfile.mkdtemp(dir=".")),
            warm_up=warm,
        ),
        Side("a later run", warm, warm_up=warm),
        Terms(seconds_longer=10),
    )


BENCHMARKS = [
    bl_pot,
    bl_highs,
    bl_scipy,
    bl_pot_1d,
    distance_line,
    curve_line,
    curve_heavy_tails,
    curve_sigmas,
    curve_sigmas_ties,
    distance_labels,
    command_kmers,
    wasserstein_bl,
    ferguson_klass,
    command_example,
    command_help,
    reading,
    reading_sorted,
    first_run,
]
