"""`priormerge mixture`: mixture models of one set of measurements, under several priors."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import priormerge as pm
from priormerge.cli.options import SWITCH, MixtureOutput, Priors, Seed, Source, Threshold, option

if TYPE_CHECKING:
    from priormerge.cli.run import Run

_VALUES = "1,2,5 or FROM:TO:COUNT"


def mixture(
    source: Source,
    output: MixtureOutput,
    priors: Priors = None,
    kernels: Annotated[
        list[str] | None,
        option(
            "normal, lognormal (the log scale), poisson or bernoulli, or such as 'normal(mean=20, "
            "kappa=0.05, df=4, scatter=5)'. What is left out comes from the data. Repeat it to fit "
            "every prior with each.",
            "TEXT",
            "--kernel",
        ),
    ] = None,
    threshold: Threshold = 0.05,
    sweep: Annotated[
        bool, option("Map where one model's conclusions hold, over a grid.", SWITCH, "--sweep")
    ] = False,
    alpha: Annotated[
        str | None,
        option(f"The sweep's first axis: {_VALUES}.", "VALUES", "--alpha", "--theta", "--expected"),
    ] = None,
    sigma: Annotated[
        str | None, option(f"The sweep's second axis: {_VALUES}.", "VALUES", "--sigma", "--gamma")
    ] = None,
    family: Annotated[str | None, option("The sweep's family: py, ngg or finite.", "NAME")] = None,
    curve: Annotated[
        bool, option("Compare on more and more of the observations.", SWITCH, "--curve")
    ] = False,
    draws: Annotated[
        int | None, option("Draws that each chain keeps; by default, until precise.", "N")
    ] = None,
    thin: Annotated[int, option("Sweeps for each draw kept. Raise it to run longer.", "N")] = 1,
    seed: Seed = 0,
    jobs: Annotated[int, option("Threads for the chains, or -1 for every core.", "N")] = -1,
) -> None:
    """Would another prior change a mixture's density, its number of clusters, or who is with whom?

    With fewer than two models named, a standard panel fills in the rest.
    """
    from priormerge.cli.inputs import parse_axis
    from priormerge.cli.run import running

    grid: dict[str, Any] = {
        "alpha": parse_axis(alpha, "--alpha", log_spaced=True),
        "sigma": parse_axis(sigma, "--sigma", log_spaced=False),
        "family": family,
    }
    sweep = sweep or any(grid.values())
    if sweep and curve:
        raise pm.InputError("Ask for a sweep or for a curve, one at a time.")
    if output.assignments and (sweep or curve):
        raise pm.InputError("--assignments goes with a comparison, not a sweep or a curve.")
    if not (source.files or source.example):
        raise pm.InputError(
            "Give a FILE of measurements, with a row for each observation, or try --example "
            "galaxies."
        )
    if source.files:
        source = replace(source, layout=source.layout or "values")
    with running(source, output, priors, seed=seed) as run:
        data, models = run.required_data and run.reading, _named_models(run, kernels)
        settings: dict[str, Any] = {"draws": draws, "thin": thin, "rng": seed, "jobs": jobs}
        settings |= {"threshold": threshold, "progress": run.stage("Sampling")}
        if sweep:
            if len(models) > 1:
                raise pm.InputError("A sweep starts from one model: one --prior and one --kernel.")
            return run.deliver(pm.mixture_sweep(models[0], data, **grid, **settings))
        compare = pm.mixture_curve if curve else pm.compare_mixtures
        run.deliver(compare(models, data, **settings))


def _named_models(run: "Run", kernels: list[Any] | None) -> list[Any]:
    from priormerge.mixtures.panel import PRIORS

    return [
        pm.Mixture(prior, kernel)
        for kernel in kernels or [None]
        for prior in run.priors.texts or PRIORS[:1]
    ]
