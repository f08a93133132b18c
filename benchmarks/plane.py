"""Values in the plane, at the usual size and at ten times it."""

import json
from functools import partial

import inputs
import numpy as np
import peers
import scipy
from harness import COMMAND, Race, Side, Terms, run

import priormerge as pm

BASE = "base=[norm(0, 1), norm(0, 1)]"
PRIORS = f"ngg(alpha=1, sigma=0.5, {BASE})", f"dp(alpha=1, {BASE})"


def _points(count):
    """Two clusters, with a standard deviation near 1 in each coordinate."""
    rng = np.random.default_rng(0)
    centres = rng.choice([-1.2, 0.7], (count, 1), p=[0.35, 0.65])
    return centres + rng.normal(0, [0.25, 0.45], (count, 2))


def _pot(name, atoms, parts=1):
    warm_up = partial(peers.pot_bl, *inputs.weighted_atoms(10, 2))
    return Side(name, partial(peers.pot_bl, *atoms), parts, warm_up)


def _pot_to_the_base(count):
    """The one transport problem in `distance`, with a base of 2,048 points."""
    base = scipy.stats.qmc.MultivariateNormalQMC([0, 0], rng=0).random(2048)
    weights = np.full(count, 1 / count), np.full(len(base), 1 / len(base))
    return _pot("one `ot.emd2` to 2,048 points of the base", (_points(count), base, *weights))


def _bl(count):
    atoms = inputs.weighted_atoms(count, 2)
    name = f"`bounded_lipschitz`, {count:,} atoms a side in R²"
    ours = Side(name, partial(pm.bounded_lipschitz, *atoms))
    return Race(ours, _pot("`ot.emd2`", atoms), Terms(1e-9, times_faster=2))


def bl_plane():
    return _bl(500)


def bl_plane_large():
    return _bl(5000)


def _distance(count, terms):
    data = pm.Data.from_values(_points(count))
    ours = Side(f"`distance`, {count:,} values in R²", partial(pm.distance, *PRIORS, data))
    return Race(ours, _pot_to_the_base(count), terms)


def distance_plane():
    return _distance(2400, Terms())


def distance_plane_large():
    return _distance(24_000, Terms(times_faster=2, megabytes=1000))


def _compare(count, priors, what):
    def call(size=count):
        return pm.compare(priors, pm.Data.from_values(_points(size)))

    ours = Side(f"`compare`, {count:,} values in R², {what}", call, warm_up=partial(call, 600))
    return Race(ours, _pot_to_the_base(count), Terms())


def compare_plane():
    return _compare(2720, None, "the three default priors")


def compare_plane_large():
    return _compare(27_200, PRIORS, "two priors")


def command_plane():
    points = _points(2720)
    np.savetxt("plane.csv", points, delimiter=",", header="x,y", comments="")
    options = "--column", "x", "--column", "y", "--prior", PRIORS[0], "--prior", PRIORS[1]

    def by_command():
        record = json.loads(run(COMMAND, "compare", "plane.csv", *options, "--json").stdout)
        return record["pairs"][0]["upper"]

    def by_library():
        return pm.compare(PRIORS, pm.Data.from_values(points), scale="sd").pairs[0].distance.upper

    return Race(
        Side("`priormerge compare`, 2,720 values in R²", by_command),
        Side("the library, with the data in memory", by_library),
        Terms(1e-6),
    )


def _between_draws(n):
    data = pm.Data.from_values(_points(n))
    draws, other = (
        pm.parse_prior(prior).posterior(data).sample(100, rng=seed).normalized().with_filler()
        for seed, prior in enumerate(PRIORS)
    )

    def by_pot(count):
        sets = [list(each[:count]) for each in (draws, other)]
        fields = ("weights", "atoms")
        lists = ([getattr(draw, field) for draw in each] for each in sets for field in fields)
        return peers.pot_wasserstein_bl(*lists)

    def check_a_corner():
        np.testing.assert_allclose(pm.wasserstein_bl(draws[:4], other[:4]).value, by_pot(4), 1e-9)

    name = f"`wasserstein_bl`, 100 draws a side in R², given {n} values, with its noise floor"
    return Race(
        Side(name, lambda: pm.wasserstein_bl(draws, other), warm_up=check_a_corner),
        Side("`ot.emd2` for each pair", partial(by_pot, 10), 100, partial(by_pot, 1)),
        Terms(times_faster=2),
    )


def wasserstein_plane():
    return _between_draws(20)


def wasserstein_plane_large():
    return _between_draws(200)


BENCHMARKS = [
    bl_plane,
    bl_plane_large,
    distance_plane,
    distance_plane_large,
    compare_plane,
    compare_plane_large,
    command_plane,
    wasserstein_plane,
    wasserstein_plane_large,
]
