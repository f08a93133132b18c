"""Conclusions, checks and fits on counts: at the usual size and ten times it."""

import sys
from functools import partial

import inputs
import numpy as np
from harness import COMMAND, Race, Side, Terms, run

import priormerge as pm

IMPORT = Side("`import scipy.stats`", partial(run, sys.executable, "-c", "import scipy.stats"))


def _sites(count):
    """Counts of 500 labels at sites that differ in effort and in evenness."""
    rng = np.random.default_rng(count)
    spread, effort = rng.uniform(1.3, 2.2, (count, 1)), rng.uniform(0.3, 3, (count, 1))
    return rng.poisson(effort * rng.lognormal(0, spread, (count, 500)))


def _by_simulation(data):
    """The same intervals from whole draws of each posterior, with its parameters held fixed."""
    for prior in pm.choose_priors(None, data).priors:
        posterior = prior.posterior(data)
        draws = posterior.sample(1000, 0).normalized()
        draws.entropy(), draws.power_sum(2), posterior.sample_new_values(data.n, 1000, 0)


def _implications(n):
    data = inputs.species(n)
    return Race(
        Side(f"`implications`, three fits to {n:,} labels", partial(pm.implications, None, data)),
        Side("whole posterior draws", partial(_by_simulation, data)),
        Terms(times_faster=2),
    )


def implications_labels():
    return _implications(1000)


def implications_many_labels():
    return _implications(10_000)


def _check(n):
    data = inputs.species(n)

    def bootstrap():
        prior, rng = pm.PitmanYor.fit(data), np.random.default_rng(0)
        for _ in range(20):
            pm.PitmanYor.fit(prior.posterior().simulate(n, rng))

    return Race(
        Side(f"`check`, a fit to {n:,} labels", partial(pm.check, "py(fit)", data)),
        Side("a bootstrap of 200 refits", bootstrap, parts=10),
        Terms(times_faster=2),
    )


def check_labels():
    return _check(10_000)


def check_many_labels():
    return _check(100_000)


def _command(name, count, seconds=None):
    path = inputs.table_file(_sites(count), f"sites{count}.csv")
    arguments = COMMAND, name, path, "--layout", "table", "--samples", "rows"
    what = f"`priormerge {name}`, default fits, {count} sites of 500 labels"
    return Race(Side(what, partial(run, *arguments)), IMPORT, Terms(seconds=seconds))


def command_sites():
    return _command("compare", 50)


def command_many_sites():
    return _command("compare", 500, seconds=5)


def command_fit_sites():
    return _command("fit", 50)


def command_fit_many_sites():
    return _command("fit", 500)


def command_predict_sites():
    return _command("predict", 50)


def command_predict_many_sites():
    return _command("predict", 200, seconds=5)


def range_curve():
    data = inputs.species(10_000)
    more = [data.n * fold for fold in range(1, 26)]
    ours = Side("`prior_range`, 50 ends of a curve", lambda: pm.prior_range(data, more).new_values)
    return Race(ours, IMPORT, Terms(seconds=1))


def command_check():
    arguments = COMMAND, "check", inputs.kmer_file(), "--layout", "histogram"
    return Race(Side("`priormerge check`, k-mers", partial(run, *arguments)), IMPORT, Terms())


BENCHMARKS = [
    implications_labels,
    implications_many_labels,
    check_labels,
    check_many_labels,
    command_sites,
    command_many_sites,
    command_fit_sites,
    command_fit_many_sites,
    command_predict_sites,
    command_predict_many_sites,
    range_curve,
    command_check,
]
