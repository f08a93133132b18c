"""`priormerge extrapolate`: what the rare counts say, with no prior named."""

from functools import partial
from typing import Annotated, Any

import priormerge as pm
from priormerge.cli.options import LEVEL, Jobs, Level, Output, Seed, Source, option


def extrapolate(
    source: Source,
    output: Output,
    more: Annotated[
        list[float] | None,
        option("Further observations, or units; repeat it. By default 1, 4 and 9 times n.", "N"),
    ] = None,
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
        run.ask(
            partial(pm.extrapolate, **options),
            partial(pm.extrapolate_samples, **options, jobs=jobs, progress=run.stage("Samples")),
        )
