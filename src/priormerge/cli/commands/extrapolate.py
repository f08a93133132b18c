"""`priormerge extrapolate`: what the rare counts say, with no prior named."""

from functools import partial
from typing import Annotated, Any

import priormerge as pm
from priormerge.cli.options import LEVEL, SWITCH, GroupedSource, Jobs, Level, Output, Seed, option


def extrapolate(
    source: GroupedSource,
    output: Output,
    more: Annotated[
        list[float] | None,
        option("Further observations, or units; repeat it. By default 1, 4 and 9 times n.", "N"),
    ] = None,
    coverage: Annotated[float, option("Say how many more it takes to reach this.", "X")] = 0.95,
    survey: Annotated[
        bool, option("Give only the pooled answer, with --more in units.", SWITCH, "--survey")
    ] = False,
    level: Level = LEVEL,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """How many labels are still unseen? From the rare counts, with no prior.

    A table or --by gives a row for each sample.
    """
    from priormerge.cli.run import running

    with running(source, output, seed=seed, jobs=jobs, wants="labels") as run:
        options: dict[str, Any] = {"more": more or None, "level": level, "rng": seed}
        options["coverage"] = coverage
        if survey:
            if not (units := run.reading and run.reading.survey):
                raise pm.InputError(
                    "--survey needs samples that name their labels, as a table's do."
                )
            return run.deliver(pm.extrapolate(units, **options), is_pooled=False)
        run.ask(
            partial(pm.extrapolate, **options),
            partial(pm.extrapolate_samples, **options, jobs=jobs, progress=run.stage("Samples")),
        )
