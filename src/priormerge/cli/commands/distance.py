"""`priormerge distance`: one bracket for each pair."""

import priormerge as pm
from priormerge.cli.options import Priors, Source, TableOutput, Yardstick


def distance(
    source: Source,
    output: TableOutput,
    yardstick: Yardstick,
    priors: Priors = None,
) -> None:
    """The distance alone. With no FILE, between the priors themselves."""
    from priormerge.cli.run import running
    from priormerge.merging.compare import pair_distances

    with running(source, output, priors, yardstick) as run:
        choice, data = run.choice(), run.data or pm.Data.empty()
        run.deliver(pair_distances(choice, data, run.tolerance, run.scale, run.stage("Distances")))
