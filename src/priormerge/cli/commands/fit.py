"""`priormerge fit`: each family at its maximum partition likelihood."""

import priormerge as pm
from priormerge.cli.options import Jobs, Source, TableOutput


def fit(source: Source, output: TableOutput, jobs: Jobs = 1) -> None:
    """Which family do the data support best, and does it fit?

    A table or --by gives a row for each sample.
    """
    from priormerge.cli.run import running

    with running(source, output, jobs=jobs, wants="labels") as run:
        progress = run.stage("Fits")
        run.ask(pm.fit, lambda samples: pm.fit_samples(samples, jobs=jobs, progress=progress))
