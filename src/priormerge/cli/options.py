"""The options that commands share. Nothing here imports numerics, so `--help` is quick."""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option
from typer.core import TyperCommand

# What the help shows as the value of an option that takes none.
SWITCH = " "
LEVEL = 0.9


def _panel(title: str) -> Callable[..., Any]:
    def option(words: str, metavar: str, *names: str) -> Any:
        return Option(*names, help=words, metavar=metavar, rich_help_panel=title)

    return option


option, _reading, _output = map(_panel, ("Options", "Reading the file", "Output"))

Priors = Annotated[
    list[str] | None,
    option(
        "Give one for each prior: 'dp(alpha=10)', 'ngg(alpha=30, sigma=0.6)', 'py(fit)', "
        "'dp(clusters=200, n=5000)', 'dp(alpha=1, base=norm(20, 5))'.",
        "TEXT",
        "--prior",
        "-p",
    ),
]
Seed = Annotated[
    int, Option(min=0, metavar="N", help="Seeds the random orders and the simulations.")
]
Jobs = Annotated[
    int | None, option("Workers, or -1 for every core. The numbers do not depend on it.", "N")
]
Threshold = Annotated[float, option("The largest change in a conclusion that is robust.", "X")]
Level = Annotated[float, option("The probability that intervals cover.", "X")]


@dataclass(frozen=True)
class Source:
    """Where the data are, and how to read them."""

    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE]...",
            help="Text, Excel, .rds, .rda, Parquet, .npy or BIOM; - for standard input. Several "
            "files are one sample each.",
        ),
    ] = None
    example: Annotated[str | None, _reading("Built-in data: naegleria or galaxies.", "NAME")] = None
    layout: Annotated[
        str | None,
        _reading("values, labels, counts, histogram, table, incidence or allocations.", "NAME"),
    ] = None
    column: Annotated[
        list[str] | None, _reading("A name, a position from 1, or FIRST:LAST. Repeatable.", "COL")
    ] = None
    ignore: Annotated[list[str] | None, _reading("A column to leave out. Repeatable.", "COL")] = (
        None
    )
    by: Annotated[str | None, _reading("The column that splits rows into samples.", "COL")] = None
    labels: Annotated[str | None, _reading("The column that names what is counted.", "COL")] = None
    counts: Annotated[
        str | None, _reading("The column that says how often a value was seen.", "COL")
    ] = None
    samples: Annotated[
        str | None, _reading("Where a table's samples are: rows or columns.", "WHERE")
    ] = None
    cutoff: Annotated[str | None, _reading("A mothur cutoff, or a Kraken rank.", "X")] = None
    header: Annotated[
        bool | None, _reading("Whether the first row holds names.", SWITCH, "--header/--no-header")
    ] = None
    totals: Annotated[
        bool | None,
        _reading("Whether a row in doubt holds totals.", SWITCH, "--totals/--no-totals"),
    ] = None
    skip: Annotated[int | None, _reading("Rows that stand above the table.", "N")] = None
    separator: Annotated[str | None, _reading("A character, tab, space or none.", "SEP")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,", "MARK")] = None
    sheet: Annotated[str | None, _reading("A sheet of a workbook, or an R object.", "NAME")] = None
    encoding: Annotated[str | None, _reading("If not UTF-8: cp1252, utf-16, ...", "NAME")] = None


@dataclass(frozen=True)
class GroupedSource(Source):
    """The same, for a command that takes each group of samples as a survey."""

    group: Annotated[
        str | None, _reading("The column that puts the samples in groups, as units.", "COL")
    ] = None
    metadata: Annotated[
        str | None, _reading("A table with a row for each sample, and that column.", "FILE")
    ] = None


@dataclass(frozen=True)
class Yardstick:
    """How distances are measured and judged."""

    tolerance: Annotated[
        float, option("The distance within which two posteriors have merged.", "X")
    ] = 0.02
    scale: Annotated[
        str | None,
        option(
            "Values more than 2 x scale apart count as fully different. By default 'sd', the "
            "data's spread.",
            "X|sd",
            "--scale",
        ),
    ] = None


@dataclass(frozen=True)
class TableOutput:
    """Where the numbers go."""

    details: Annotated[
        bool,
        _output("Also the paper's terms, rates, methods and whole tables.", SWITCH, "--details"),
    ] = False
    json: Annotated[bool, _output("Print one JSON object and nothing else.", SWITCH, "--json")] = (
        False
    )
    csv: Annotated[
        str | None, _output("Write the table as CSV; - for standard output.", "FILE")
    ] = None


@dataclass(frozen=True)
class Output(TableOutput):
    """Where the numbers and their figures go."""

    plot: Annotated[str | None, _output("Draw the figures: .png, .pdf or .svg.", "FILE")] = None
    report: Annotated[str | None, _output("Write one self-contained HTML page.", "FILE")] = None


@dataclass(frozen=True)
class MixtureOutput(Output):
    """Where a mixture's numbers, figures and clusters go."""

    assignments: Annotated[
        str | None, _output("Write each row's cluster, and how sure it is, as CSV.", "FILE")
    ] = None


class StrictCommand(TyperCommand):
    """A command that refuses an option given twice, where Typer would keep the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[-1]
        for each, times in Counter(given).items():
            if times > 1 and not each.multiple and (not each.is_flag or each.secondary_opts):
                raise BadParameter(f"it takes one value, but was given {times} times", ctx, each)
        return super().parse_args(ctx, args)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    flat = [parameter for name, parameter in parameters.items() if name not in groups]
    flat += [parameter for group in fields.values() for parameter in group.values()]
    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened
