"""`priormerge fit`: each family at its maximum partition likelihood."""

import priormerge as pm
from priormerge.cli.options import Jobs, Source, TableOutput


def fit(source: Source, output: TableOutput, jobs: Jobs = 1) -> None:
    """Which family do the data support best, and does it fit?

    A table or --by gives a row for each sample.
    """
    from priormerge.cli.run import running

    with running(source, output, jobs=jobs) as run:
        progress, reading = run.stage("Fits"), run.reading
        if reading and reading.samples:
            each = pm.fit_samples(reading.samples, reading.pooled, jobs=jobs, progress=progress)
            run.deliver(each, is_pooled=False)
        else:
            run.deliver(pm.fit(run.required_data))
