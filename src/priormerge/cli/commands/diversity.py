"""`priormerge diversity`: which sample is more diverse."""

from typing import Annotated

import priormerge as pm
from priormerge.cli.options import LEVEL, SWITCH, GroupedSource, Level, Output, Seed, option


def diversity(
    source: GroupedSource,
    output: Output,
    size: Annotated[
        float | None, option("Compare among so many observations or, for groups, units.", "N")
    ] = None,
    coverage: Annotated[
        float | None,
        option("Compare at this coverage. By default the most that every sample reaches.", "X"),
    ] = None,
    pairs: Annotated[
        bool, option("Give --csv a row for each pair, not each sample.", SWITCH, "--pairs")
    ] = False,
    level: Level = LEVEL,
    seed: Seed = 0,
) -> None:
    """Which sample, or group of samples, is more diverse?

    Hill numbers of orders 0, 1 and 2 at equal coverage, and a verdict on each pair.
    """
    from priormerge.cli.run import running

    with running(source, output, seed=seed, wants="labels") as run:
        reading = run.reading
        samples = (reading and reading.parts) or {"all": run.required_data}
        found = pm.diversity(samples, size=size, coverage=coverage, level=level, rng=seed)
        run.deliver(found, table=[found.pairs if pairs else found], is_pooled=False)
