"""What the views of many samples share: a table that a terminal can cut, notes and JSON."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from priormerge import digits
from priormerge.files.words import counted
from priormerge.questions.samples import BySample
from priormerge.report import text
from priormerge.report.document import Section, Table, as_detail
from priormerge.report.view import Record

_FIRST_SAMPLES = 6
_MOST_NAMED = 5


def table(
    result: BySample[Any],
    columns: Sequence[str],
    cells: Callable[[Any], list[str]],
    words: Sequence[str] = (),
) -> Table:
    """A row for each sample, with the `cells` of its result after its name, n and k."""
    blank = [digits.MISSING] * len(columns)
    rows = [
        [each.name, f"{each.n:,}", f"{each.k:,}", *(cells(each.result) if each.result else blank)]
        for each in result.everything
    ]
    return Table(["sample", "n", "k", *columns], rows, ["sample", *words], key_rows(len(rows)))


def key_rows(count: int) -> list[int]:
    """The rows of a long table that a terminal shows: the first, and the pooled data."""
    return [*range(_FIRST_SAMPLES), count - 1]


def notes(named: Iterable[tuple[str, str | None]]) -> list[str]:
    """Each note once, after the names of the samples that it is about."""
    whose = defaultdict(list)
    for name, note in named:
        if note:
            whose[note].append(name)
    return [f"{text.listed(names, _MOST_NAMED)}: {note}" for note, names in whose.items()]


def problems(samples: Iterable[Any]) -> list[str]:
    """Why some samples have no result."""
    return notes((each.name, each.problem) for each in samples)


def where(names: Sequence[str], finding: str) -> list[str]:
    """A sentence that gives the finding for these samples, if there are any."""
    return [f"In {text.listed(names, _MOST_NAMED)}, {finding}"] if names else []


def further(sizes: Collection[int]) -> str:
    """How far the samples look ahead, given the number of further observations of each."""
    return (
        counted(min(sizes), "more observation") if len(sizes) == 1 else "as many observations again"
    )


def whose_priors(has_pooled: bool) -> str:
    """That the priors listed are one set among many."""
    whose = "the pooled data" if has_pooled else "the largest sample"
    return f"Each sample has priors of its own, and these are those of {whose}."


def of_fullest(result: BySample[Any], sections: Iterable[Section]) -> list[Section]:
    """The sections on the pooled data, or else on the largest sample, as details."""
    title = "with the samples pooled" if result.pooled else "for the largest sample"
    return [Section(f"{s.title}, {title}", [as_detail(s.blocks)], s.pictures) for s in sections]


def record(result: BySample[Any], of_one: Callable[[Any], Record]) -> Record:
    """The keys of the pooled result, as for one data set, and `samples`."""
    pooled = result.pooled and result.pooled.result
    samples = [
        {"name": each.name, "n": each.n, "k": each.k, "problem": each.problem}
        | (of_one(each.result) if each.result else {})
        for each in result.samples
    ]
    return (of_one(pooled) if pooled else {}) | {"samples": samples}
