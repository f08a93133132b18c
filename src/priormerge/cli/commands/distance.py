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
    from priormerge.merging.surveys import survey_choice

    with running(source, output, priors, yardstick) as run:
        survey = run.presences()
        choice = survey_choice(priors or None, survey) if survey else run.choice()
        data = survey or run.data or pm.Data.empty()
        found = pair_distances(choice, data, run.tolerance, run.scale, run.stage("Distances"))
        run.deliver(found, is_pooled=survey is None)
