"""Each command, as a whole process, beside the same work in a Python that is already running."""

import json
from dataclasses import replace
from functools import partial

import inputs
import numpy as np
from harness import COMMAND, Race, Side, Terms, run

import priormerge as pm

LINE_PRIORS = "ngg(alpha=1, sigma=0.5, base=norm(0, 1))", "dp(alpha=1, base=norm(0, 1))"
LABEL_PRIORS = "ngg(alpha=30, sigma=0.6)", "dp(alpha=10)"


def _race(what, arguments, priors, pick, by_library):
    """`pick` takes from the command's JSON the number that `by_library` returns."""
    options = [word for prior in priors for word in ("--prior", prior)]

    def by_command():
        return pick(json.loads(run(COMMAND, *arguments, *options, "--json").stdout))

    return Race(
        Side(f"`priormerge {arguments[0]}`, {what}", by_command),
        Side("the library, with the data in memory", by_library),
        Terms(1e-9),
    )


def _upper(record):
    return record["pairs"][0]["upper"]


def _counts(command, n):
    return command, inputs.table_file(inputs.species_counts(n), "counts.csv"), "--layout", "counts"


def _compare_values(count):
    def by_library():
        data = pm.Data.from_values(inputs.values(count))
        return pm.compare(inputs.line_priors(), data, scale="sd").pairs[0].distance.upper

    arguments = "compare", inputs.values_file(count), "--layout", "values"
    return _race(f"{count:,} values", arguments, LINE_PRIORS, _upper, by_library)


def command_values():
    return _compare_values(1000)


def command_many_values():
    return _compare_values(10**6)


def command_forecast():
    forecast = partial(pm.forecast, *inputs.label_priors(), inputs.species(1000), rng=0)
    return _race(
        "1,000 labels",
        _counts("forecast", 1000),
        LABEL_PRIORS,
        lambda record: record["forecasts"][0]["additional"],
        lambda: forecast().additional,
    )


def command_extrapolate():
    return _race(
        "100,000 labels",
        _counts("extrapolate", 10**5),
        (),
        lambda record: record["extrapolation"]["new_values"][0],
        lambda: pm.extrapolate(inputs.species(10**5)).new_values[0],
    )


def command_sweep():
    sweep = partial(pm.sweep, inputs.label_priors()[1], inputs.species(10**4))
    return _race(
        "the default grid, 10,000 labels",
        _counts("sweep", 10**4),
        LABEL_PRIORS[1:],
        lambda record: [row["upper"] for row in record["sweep"]],
        lambda: sweep().upper.ravel(),
    )


def command_fit():
    data = inputs.species(10**4)
    families = pm.DirichletProcess, pm.NormalizedGeneralizedGamma, pm.PitmanYor
    return _race(
        "three families, 10,000 labels",
        _counts("fit", 10**4),
        (),
        lambda record: sorted(fit["log_likelihood"] for fit in record["fits"]),
        lambda: sorted(family.fit(data).log_likelihood(data) for family in families),
    )


def command_samples():
    path = inputs.table_file([inputs.species_counts(500, seed) for seed in range(100)], "sites.csv")
    sites = {seed: inputs.species(500, seed) for seed in range(100)}
    compare = partial(pm.compare_samples, inputs.label_priors(), sites)
    return _race(
        "100 sites of 500 labels",
        ("compare", path, "--layout", "table", "--samples", "rows"),
        LABEL_PRIORS,
        lambda record: [_upper(sample) for sample in record["samples"]],
        lambda: [sample.pairs[0].distance.upper for sample in compare().samples],
    )


def _clusters(record):
    return record["posteriors"][1]["clusters"]["value"]


def command_allocations():
    priors = "dp(alpha=1)", "dp(alpha=1.2)"
    draws = (
        pm.Mixture(priors[0]).posterior(inputs.measurements(82), 10_000, 0, chains=1).allocations
    )
    return _race(
        "10,000 draws of allocations",
        ("compare", inputs.table_file(draws[0], "draws.csv"), "--layout", "allocations"),
        priors,
        _clusters,
        lambda: pm.compare_allocations(priors, draws).posteriors[1].clusters.value,
    )


def _mixture(n, dimension, seconds):
    y = inputs.measurements(n, dimension)
    np.save("measurements.npy", y)
    race = _race(
        f"the standard panel on {n:,} points in R^{dimension}",
        ("mixture", "measurements.npy", "--column", f"1:{dimension}"),
        (),
        _clusters,
        lambda: pm.compare_mixtures(None, y, rng=0).posteriors[1].clusters.value,
    )
    return replace(race, terms=replace(race.terms, seconds=seconds))


def command_mixture():
    return _mixture(82, 1, seconds=5)


def command_large_mixture():
    return _mixture(10_000, 2, seconds=60)


BENCHMARKS = [
    command_values,
    command_many_values,
    command_forecast,
    command_extrapolate,
    command_sweep,
    command_fit,
    command_samples,
    command_allocations,
    command_mixture,
    command_large_mixture,
]
