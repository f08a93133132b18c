"""The commands and their options. Numerics are imported only once a command runs."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from priormerge.cli.options import (
    SWITCH,
    Jobs,
    Level,
    Output,
    Priors,
    Seed,
    Source,
    StrictCommand,
    TableOutput,
    Yardstick,
    option,
    with_option_groups,
)

if TYPE_CHECKING:
    from priormerge.cli.runs import Run

LEVEL = 0.9

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})


def _start(*arguments: Any, **settings: Any) -> "Run":
    from priormerge.cli.runs import Run

    return Run(*arguments, **settings)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"priormerge {version('priormerge')}")
        raise typer.Exit


@app.callback()
def priormerge(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """How far apart two Bayesian nonparametric posteriors are, and how fast they merge.

    Try: priormerge compare --example naegleria
    """


@app.command(cls=StrictCommand)
@with_option_groups
def compare(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    keep_order: Annotated[
        bool,
        option("Take the data in the file's order, not in random ones.", SWITCH, "--keep-order"),
    ] = False,
    forecast: Annotated[
        bool,
        option("Also say how much more data is needed, as --report does.", SWITCH, "--forecast"),
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """Do the priors merge, how fast, and monotonically?

    With no --prior, the data choose three. A table or --by adds a row for each sample.
    """
    run = _start(source, output, priors, yardstick, seed=seed, jobs=jobs)
    run.compare(keep_order, forecast)


@app.command(cls=StrictCommand)
@with_option_groups
def distance(
    source: Source,
    output: TableOutput,
    yardstick: Yardstick,
    priors: Priors = None,
) -> None:
    """The distance alone. With no FILE, between the priors themselves."""
    _start(source, output, priors, yardstick).distance()


@app.command(cls=StrictCommand)
@with_option_groups
def forecast(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    level: Level = LEVEL,
    futures: Annotated[
        int | None, option("Futures to simulate under each prior: 21, or 7 if costly.", "N")
    ] = None,
    horizon: Annotated[
        float | None, option("Simulate up to this many observations, whatever the cost.", "N")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """How many more observations until the posteriors merge?"""
    run = _start(source, output, priors, yardstick, seed=seed, jobs=jobs)
    run.forecast(level=level, futures=futures, horizon=horizon)


@app.command(cls=StrictCommand)
@with_option_groups
def predict(
    source: Source,
    output: Output,
    priors: Priors = None,
    more: Annotated[
        float | None, option("Further observations; by default as many again.", "N")
    ] = None,
    level: Level = LEVEL,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """What each prior predicts: the chance of a new value, and how many to expect."""
    _start(source, output, priors, seed=seed, jobs=jobs).predict(more, level)


@app.command(cls=StrictCommand)
@with_option_groups
def sweep(
    source: Source,
    output: Output,
    yardstick: Yardstick,
    priors: Priors = None,
    alpha: Annotated[
        str | None,
        option(
            "1,2,5 or FROM:TO:COUNT, log-spaced. For py, theta.", "VALUES", "--alpha", "--theta"
        ),
    ] = None,
    sigma: Annotated[
        str | None, option("0,0.25 or FROM:TO:COUNT, evenly spaced.", "VALUES")
    ] = None,
    family: Annotated[str | None, option("The grid's family: dp, ngg or py.", "NAME")] = None,
    jobs: Jobs = 1,
) -> None:
    """Which parameters give nearly the same posterior?

    Measures from the first --prior to a grid, which by default surrounds it, or to further priors.
    """
    run = _start(source, output, priors, yardstick, jobs=jobs)
    run.sweep(alpha, sigma, family)


@app.command(cls=StrictCommand)
@with_option_groups
def fit(source: Source, output: TableOutput) -> None:
    """Fit the three families by maximum partition likelihood."""
    _start(source, output).fit()


@app.command(cls=StrictCommand)
@with_option_groups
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
    if probabilities and not sizes:
        raise typer.BadParameter("--probabilities needs --n.")
    sizes = sizes or [10.0**power for power in range(1, 7)]
    _start(Source(), output, priors).clusters(sizes, probabilities)


@app.command(cls=StrictCommand)
@with_option_groups
def regime(
    output: Output,
    priors: Priors = None,
    laws: Annotated[
        list[str] | None,
        option("A number, 'log n', 'n^0.5' or 'n'; repeat it for more.", "LAW", "--k"),
    ] = None,
    up_to: Annotated[float, option("The largest n.", "N")] = 1e12,
) -> None:
    """Curves and slopes from a law for the number of clusters, with no data."""
    _start(Source(), output, priors).regime(laws or ["10", "log n", "n^0.5", "n"], up_to)
