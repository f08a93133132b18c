"""`priormerge compare`: every pair of priors, on one data set, each sample, or each draw."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import priormerge as pm
from priormerge.cli.commands.forecast import forecast_or_reason
from priormerge.cli.options import (
    SWITCH,
    Jobs,
    Output,
    Priors,
    Seed,
    Source,
    Threshold,
    Yardstick,
    option,
)

if TYPE_CHECKING:
    from priormerge.cli.run import Run
    from priormerge.files.reading_result import Reading

_SAMPLES_A_WORKER = 200  # fewer do not repay its start


def compare(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    keep_order: Annotated[
        bool,
        option("Take the data in the file's order, not in random ones.", SWITCH, "--keep-order"),
    ] = False,
    forecast: Annotated[
        bool,
        option("Also say how much more data is needed, as --report does.", SWITCH, "--forecast"),
    ] = False,
    more: Annotated[
        float | None, option("Compare the new labels in N more; by default as many again.", "N")
    ] = None,
    threshold: Threshold = 0.05,
    refits: Annotated[
        list[str] | None,
        option("For allocations: the draws under the next prior. Repeatable.", "FILE", "--refit"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Does the choice of prior matter, and how fast do the posteriors merge?

    With no --prior, the data choose three. A table, --by or several files give a row a sample.
    """
    from priormerge.cli.run import running

    with running(source, output, priors, yardstick, seed=seed, jobs=jobs) as run:
        if run.reading and run.reading.allocations is not None:
            if keep_order or forecast or more or yardstick != Yardstick():
                raise pm.InputError(
                    "Allocations get verdicts on conclusions, with no distance or curve: drop "
                    "--tolerance, --scale, --more, --keep-order and --forecast."
                )
            _compare_draws(run, run.reading.allocations, source, refits or [], threshold)
        elif refits:
            raise pm.InputError("--refit goes with --layout allocations.")
        elif survey := run.presences():
            if forecast:
                raise pm.InputError("A survey has no --forecast: use extrapolate.")
            options: dict[str, Any] = {"more": more, "threshold": threshold, "rng": seed}
            found = pm.compare(
                priors or None, survey, run.tolerance, keep_order=keep_order, **options
            )
            run.deliver(found, is_pooled=False)
        elif run.reading and run.reading.pooled is None and not (keep_order or forecast):
            run.deliver(_compare_samples(run, run.reading, more, threshold), is_pooled=False)
        else:
            _compare_data(run, keep_order, forecast or output.report is not None, more, threshold)


def _compare_data(
    run: "Run", keep_order: bool, with_forecast: bool, more: float | None, threshold: float
) -> None:
    from priormerge.merging.samples import MANY_SAMPLES

    data = run.required_data
    if keep_order and data.order is None:
        raise pm.InputError("--keep-order needs a sequence of observations: counts have no order.")
    result = pm.compare(
        run.priors.given(data),
        data,
        **run.measuring,
        more=more,
        threshold=threshold,
        keep_order=keep_order,
        # Beside so many samples the pooled curves are a detail, and would take the most time.
        replicates=2 if run.reading and len(run.reading.samples or ()) > MANY_SAMPLES else None,
        rng=run.seed,
        progress=run.stage("Curves"),
    )
    forecasts = [forecast_or_reason(run, pair.priors) for pair in result.pairs if with_forecast]
    if not (run.reading and run.reading.samples):
        return run.deliver(result, *forecasts)
    each = _compare_samples(run, run.reading, more, threshold)
    run.deliver(result, *forecasts, each, table=[each], is_pooled=False)


def _compare_samples(
    run: "Run", reading: "Reading", more: float | None, threshold: float
) -> object:
    priors = run.priors.for_samples(reading.samples or {})
    options: dict[str, Any] = run.measuring | {"more": more, "threshold": threshold}
    options["jobs"] = run.workers(len(reading.samples or ()) // _SAMPLES_A_WORKER)
    return pm.compare_samples(priors, reading, **options, progress=run.stage("Samples"))


def _compare_draws(
    run: "Run", allocations: Any, source: Source, refits: list[str], threshold: float
) -> None:
    from priormerge.cli.inputs import read_source
    from priormerge.mixtures.arviz_io import as_run

    run.destinations.inputs = [*run.destinations.inputs, *refits]
    draws = [allocations]
    for path in refits:
        reading, account = read_source(replace(source, files=[path], layout="allocations"))
        draws.append(reading and reading.allocations)
        run.account += f" {account}"
    if not run.priors.texts and not refits:
        return run.deliver(as_run(allocations))
    if len(run.priors.texts) < 2:
        raise pm.InputError(
            "Name the sampler's own prior with --prior, and then those to compare it with."
        )
    if refits and len(draws) != len(run.priors.texts):
        raise pm.InputError("Give one --refit for each prior after the first.")
    run.stage("Weighing the draws")
    run.deliver(pm.compare_allocations(run.priors.texts, draws, threshold=threshold, rng=run.seed))
