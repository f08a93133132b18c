"""`priormerge predict`: what each posterior predicts."""

from typing import Annotated

import priormerge as pm
from priormerge.cli.options import LEVEL, Jobs, Level, Output, Priors, Seed, Source, option


def predict(
    source: Source,
    output: Output,
    priors: Priors = None,
    more: Annotated[
        float | None, option("Further observations; by default as many again.", "N")
    ] = None,
    level: Level = LEVEL,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """What each prior predicts: the chance of a new value, and how many to expect."""
    from priormerge.cli.run import running

    with running(source, output, priors, seed=seed, jobs=jobs) as run:
        data = run.required_data
        result = pm.implications(
            run.priors.given(data),
            data,
            more,
            level=level,
            rng=seed,
            jobs=jobs,
            progress=run.stage("Predictions"),
        )
        run.deliver(result)
