"""`priormerge forecast`: how much more data, for each pair."""

from typing import TYPE_CHECKING, Annotated, Any

import priormerge as pm
from priormerge.cli.options import (
    LEVEL,
    Jobs,
    Level,
    Output,
    Priors,
    Seed,
    Source,
    Yardstick,
    option,
)

if TYPE_CHECKING:
    from priormerge.cli.run import Run
    from priormerge.questions.arguments import Pair


def forecast(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    level: Level = LEVEL,
    futures: Annotated[
        int | None, option("Futures to simulate in each scenario: 21, or 7 if costly.", "N")
    ] = None,
    horizon: Annotated[
        float | None, option("Simulate up to about this many observations, whatever the cost.", "N")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """How many more observations until the posteriors merge?"""
    from priormerge.cli.run import running
    from priormerge.merging.compare import Distances, PairDistance
    from priormerge.questions.arguments import pairs_of

    with running(source, output, priors, yardstick, seed=seed, jobs=jobs) as run:
        choice = run.choice()
        found = [
            _forecast(run, pair, level=level, futures=futures, horizon=horizon)
            for pair in pairs_of(choice.priors)
        ]
        now = [PairDistance(each.priors, each.distance, each.judgement) for each in found]
        run.deliver(*found, Distances(now, choice, run.tolerance), table=found)


def forecast_or_reason(run: "Run", pair: "Pair") -> object:
    """A forecast, or why there is none: a refusal must not cost the comparison that it follows."""
    from priormerge.merging.forecast import NoForecast

    try:
        return _forecast(run, pair)
    except (pm.InputError, pm.SolverError) as error:
        return NoForecast(pair, str(error))


def _forecast(run: "Run", pair: "Pair", **options: Any) -> "pm.Forecast":
    options |= {"rng": run.seed, "progress": run.stage("Forecast")}
    return pm.forecast(pair[0], pair[1], run.data, **run.measuring, **options)
