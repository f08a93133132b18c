"""`priormerge check`: whether each prior fits the counts."""

from typing import Annotated

import priormerge as pm
from priormerge.cli.options import Output, Priors, Seed, Source, option


def check(
    source: Source,
    output: Output,
    priors: Priors = None,
    significance: Annotated[float, option("The chance of rejecting a true prior.", "X")] = 0.05,
    seed: Seed = 0,
) -> None:
    """Does the prior fit? The labels seen once, twice and so on, against what it expects."""
    from priormerge.cli.run import running
    from priormerge.report.origins import choice_note

    with running(source, output, priors, seed=seed, wants="labels") as run:
        data, choice = run.required_data, run.choice(least=1)
        run.stage("Checks")
        checks = [
            pm.check(each, data, significance=significance, rng=seed) for each in choice.priors
        ]
        run.deliver(*checks, table=checks, prior_note=choice_note(choice))
