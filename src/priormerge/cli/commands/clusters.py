"""`priormerge clusters`: the number of clusters under each prior."""

from typing import Annotated

import typer

from priormerge.cli.options import SWITCH, Priors, Source, TableOutput, option


def clusters(
    output: TableOutput,
    priors: Priors = None,
    sizes: Annotated[
        list[float] | None,
        option("A number of observations; repeat it for more. By default 10 to 10^6.", "N", "--n"),
    ] = None,
    probabilities: Annotated[
        bool, option("Also the law of k at the largest --n.", SWITCH, "--probabilities")
    ] = False,
) -> None:
    """How many clusters each prior expects, before any data."""
    from priormerge.checks import whole_number
    from priormerge.cli.run import running
    from priormerge.species.fit import ClusterCounts

    if probabilities and not sizes:
        raise typer.BadParameter("--probabilities needs --n.")
    sizes = sizes or [10.0**power for power in range(1, 7)]
    with running(Source(), output, priors) as run:
        counts = sorted({whole_number("--n", size, least=1) for size in sizes})
        run.stage("Clusters")
        run.deliver(ClusterCounts.of(run.choice(least=1), counts, probabilities))
