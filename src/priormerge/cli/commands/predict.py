"""`priormerge predict`: what each posterior predicts."""

from functools import partial
from typing import Annotated, Any

import priormerge as pm
from priormerge.cli.options import (
    LEVEL,
    Jobs,
    Level,
    Output,
    Priors,
    Seed,
    Source,
    Threshold,
    option,
)

_MOST_SAMPLES_DRAWN = 20


def predict(
    source: Source,
    output: Output,
    priors: Priors = None,
    more: Annotated[
        list[float] | None,
        option("Further observations; repeat it for more. By default as many again.", "N"),
    ] = None,
    level: Level = LEVEL,
    threshold: Threshold = 0.05,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """What is still unseen, how diverse is the population, and do the priors agree?

    A table or --by gives a row for each sample.
    """
    from priormerge.cli.run import running

    with running(source, output, priors, seed=seed, jobs=jobs, wants="labels") as run:
        options: dict[str, Any] = {
            "level": level,
            "threshold": threshold,
            "rng": seed,
            "jobs": jobs,
        }
        options |= {"more": more or None, "progress": run.stage("Predictions")}
        priors_for, reading = run.priors.for_samples, run.reading
        if reading and not priors and (run.only_survey or reading.surveys):
            run.account += " The usual priors do not take surveys, so the rare counts answer alone."
            return run.ask(
                partial(pm.extrapolate, more=more or None, level=level, rng=seed),
                partial(pm.extrapolate_samples, more=more or None, level=level, rng=seed),
            )
        # The short table of many samples shows no interval of a prior, and those take the time.
        is_long = bool(reading and len(reading.parts or ()) > _MOST_SAMPLES_DRAWN)
        each: dict[str, Any] = options | ({"draws": 0} if is_long and output == Output() else {})
        run.ask(
            lambda data: pm.implications(run.priors.given(data), data, **options),
            lambda read: pm.predict_samples(priors_for(read.samples or {}), read, **each),
        )
