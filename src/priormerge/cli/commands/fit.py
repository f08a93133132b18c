"""`priormerge fit`: each family at its maximum partition likelihood."""

from priormerge.cli.options import Source, TableOutput


def fit(source: Source, output: TableOutput) -> None:
    """Fit the three families by maximum partition likelihood."""
    from priormerge.analysis.fits import Fits
    from priormerge.cli.run import running

    with running(source, output) as run:
        run.stage("Fits")
        run.deliver(Fits.of(run.required_data))
