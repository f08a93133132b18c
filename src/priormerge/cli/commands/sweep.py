"""`priormerge sweep`: from the first prior, to a grid or to the other priors."""

from typing import Annotated

import priormerge as pm
from priormerge.cli.options import Jobs, Output, Priors, Source, Yardstick, option


def sweep(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    alpha: Annotated[
        str | None,
        option(
            "1,2,5 or FROM:TO:COUNT, log-spaced. For py, theta; for finite, expected.",
            "VALUES",
            "--alpha",
            "--theta",
            "--expected",
        ),
    ] = None,
    sigma: Annotated[
        str | None,
        option(
            "0,0.25 or FROM:TO:COUNT, evenly spaced. For finite, gamma.",
            "VALUES",
            "--sigma",
            "--gamma",
        ),
    ] = None,
    family: Annotated[
        str | None, option("The grid's family: dp, ngg, py or finite.", "NAME")
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Which parameters give nearly the same posterior?

    Measures from the first --prior to a grid, which by default surrounds it, or to further priors.
    """
    from priormerge.cli.inputs import parse_axis
    from priormerge.cli.run import running
    from priormerge.report.origins import reference_note

    with running(source, output, priors, yardstick, jobs=jobs) as run:
        choice = run.choice(least=1)
        reference, *others = choice.priors[-1:] if choice.used_data else choice.priors
        result = pm.sweep(
            reference,
            run.data,
            others or None,
            alpha=parse_axis(alpha, "--alpha", log_spaced=True),
            sigma=parse_axis(sigma, "--sigma", log_spaced=False),
            family=family,
            **run.measuring,
            progress=run.stage("Sweep"),
        )
        run.deliver(result, prior_note=reference_note(choice) if choice.used_data else None)
