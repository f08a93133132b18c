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

# So many samples repay the start of a worker; half as many, if their priors are drawn from.
_SAMPLES_A_WORKER = 50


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
    jobs: Jobs = None,
) -> None:
    """What is still unseen, how diverse is the population, and do the priors agree?

    A table or --by gives a row for each sample.
    """
    from priormerge.cli.run import running
    from priormerge.species.predict import MOST_SAMPLES_JUDGED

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
        count = len(reading.parts) if reading else 0
        # The table of many samples shows no interval of a prior, and those take the time.
        is_drawn = count <= MOST_SAMPLES_JUDGED or output.json or bool(output.csv)
        shared: dict[str, Any] = options | {
            "jobs": run.workers(count * (2 if is_drawn else 1) // _SAMPLES_A_WORKER)
        }

        def of_each(read: Any) -> Any:
            chosen = priors_for(read.samples or {})
            if is_drawn:
                return pm.predict_samples(chosen, read, **shared)
            found = pm.predict_samples(chosen, read, draws=0, **shared)
            if output == Output():
                return found
            data = found.fullest.predictions[0].posterior.data
            return found.with_fullest(pm.implications(chosen, data, **options))

        run.ask(lambda data: pm.implications(run.priors.given(data), data, **options), of_each)
