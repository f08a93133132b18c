"""`priormerge regime`: a curve for each pair and each law of k."""

from typing import Annotated

from priormerge.cli.options import Output, Priors, Source, option

_ACCOUNT = "No data were read: at each n, the observations are spread evenly over k {}."


def regime(
    output: Output,
    priors: Priors = None,
    laws: Annotated[
        list[str] | None,
        option("A number, 'log n', 'n^0.5' or 'n'; repeat it for more.", "LAW", "--k"),
    ] = None,
    up_to: Annotated[float, option("The largest n.", "N")] = 1e12,
    values: Annotated[
        str | None, option("With bases, the law of the values; by default the first base.", "LAW")
    ] = None,
    scale: Annotated[float, option("With bases, the unit of distance.", "NUMBER")] = 1.0,
) -> None:
    """Curves and slopes from a law for the number of clusters, with no data."""
    from priormerge.checks import whole_number
    from priormerge.cli.run import running
    from priormerge.merging.regime import regimes_of
    from priormerge.priors.calls import parse_call, scipy_value

    with running(Source(), output, priors) as run:
        choice, largest = run.choice(), whole_number("--up-to", up_to, least=1)
        law = scipy_value(parse_call(values)) if values else None
        source = values or choice.priors[0].base
        run.account = _ACCOUNT.format(f"values that follow {source}" if source else "labels")
        laws = laws or ["10", "log n", "n^0.5", "n"]
        run.deliver(regimes_of(choice, laws, largest, run.stage("Curves"), values=law, scale=scale))
