"""`priormerge extrapolate`: what the rare counts say, with no prior named."""

from typing import Annotated

import priormerge as pm
from priormerge.cli.options import LEVEL, Level, Output, Seed, Source, option


def extrapolate(
    source: Source,
    output: Output,
    more: Annotated[
        list[float] | None,
        option("Further observations; repeat it for more. By default 1, 4 and 9 times n.", "N"),
    ] = None,
    level: Level = LEVEL,
    seed: Seed = 0,
) -> None:
    """How many labels are still unseen? From the rare counts, with no prior."""
    from priormerge.cli.run import running

    with running(source, output, seed=seed) as run:
        run.deliver(pm.extrapolate(run.required_data, more or None, level=level, rng=seed))
