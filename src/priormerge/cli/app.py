"""The register of commands, in the order of `--help`."""

from collections.abc import Callable
from typing import Annotated

import typer

from priormerge.cli.commands.check import check
from priormerge.cli.commands.clusters import clusters
from priormerge.cli.commands.compare import compare
from priormerge.cli.commands.distance import distance
from priormerge.cli.commands.diversity import diversity
from priormerge.cli.commands.extrapolate import extrapolate
from priormerge.cli.commands.fit import fit
from priormerge.cli.commands.forecast import forecast
from priormerge.cli.commands.mixture import mixture
from priormerge.cli.commands.predict import predict
from priormerge.cli.commands.regime import regime
from priormerge.cli.commands.sweep import sweep
from priormerge.cli.options import StrictCommand, with_option_groups

_COMMANDS: list[Callable[..., None]] = [
    compare,
    distance,
    forecast,
    predict,
    extrapolate,
    diversity,
    sweep,
    mixture,
    fit,
    check,
    clusters,
    regime,
]

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for command in _COMMANDS:
    app.command(cls=StrictCommand)(with_option_groups(command))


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
