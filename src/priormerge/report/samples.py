"""The one view of any question asked of many samples. Each result's own view gives the words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.questions.choice import Choice
from priormerge.questions.samples import BySample
from priormerge.report import text
from priormerge.report.document import Section, Table, as_detail
from priormerge.report.view import Context, Record, SampleView, View

_FIRST_SAMPLES = 6
_MOST_NAMED = 5


class SamplesView(View[BySample[Any]]):
    """A row for each sample, and the pooled data, or else the largest sample, as details."""

    def __init__(self, result: BySample[Any], kind: type[SampleView[Any]]) -> None:
        self.result, self.kind, self.fullest = result, kind, kind(result.fullest)
        self.title = kind.title

    @property
    def choice(self) -> Choice | None:
        return self.fullest.choice

    @property
    def distance(self) -> Distance | None:
        return self.fullest.distance

    @property
    def whose_priors(self) -> str | None:
        own = ["priors"] * self._differ("choice", "priors")
        own += ["a scale"] * self._differ("distance", "scale")
        whose = "the pooled data" if self.result.pooled else "the largest sample"
        words = f"Each sample has {text.listed(own)} of its own, and these are those of {whose}."
        choices = (self.kind(each).choice for each in self.result.found.values())
        if len(counts := {len(each.priors) for each in [self.choice, *choices] if each}) > 1:
            last = text.letter(max(counts) - 1)
            words += f" {last} is the finite fit, left out where that is a Dirichlet process."
        return words if own else None

    def answer(self, context: Context) -> list[str]:
        return self.kind.summary(self.result, context)

    def sections(self, context: Context) -> list[Section]:
        result, kind = self.result, self.kind
        cells = [
            kind(each.result).cells(context) if each.result else {} for each in result.everything
        ]
        columns = list(dict.fromkeys(column for own in cells for column in own))
        rows = [
            [
                each.name,
                f"{each.n:,}",
                f"{each.k:,}",
                *(own.get(c, digits.MISSING) for c in columns),
            ]
            for each, own in zip(result.everything, cells, strict=True)
        ]
        words = [column for column in columns if kind.is_words(column)]
        kept = [*range(_FIRST_SAMPLES), len(rows) - 1]
        table = Table(["sample", "n", "k", *columns], rows, ["sample", *words], kept)
        problems = notes((each.name, each.problem) for each in result.samples)
        blocks, pictures = kind.under_table(result, context)
        title = "with the samples pooled" if result.pooled else "for the largest sample"
        details = [
            Section(
                f"{each.title}, {title}",
                [as_detail(each.blocks)],
                [
                    replace(p, draw=partial(_titled, p.draw, title), is_detail=True, is_lead=False)
                    for p in each.pictures
                ],
            )
            for each in self.fullest.sections(context)
        ]
        return [Section("Each sample", [table, *blocks, *problems], pictures), *details]

    def record(self, context: Context) -> Record:
        """The keys of the pooled result, as for one data set, and `samples`."""
        samples = [
            {"name": each.name, "n": each.n, "k": each.k, "problem": each.problem}
            | (self.kind(each.result).sample_record(context) if each.result else self.kind.blank)
            for each in self.result.samples
        ]
        pooled = self.result.pooled and self.result.pooled.result
        return (self.kind(pooled).record(context) if pooled else {}) | {"samples": samples}

    def method(self, context: Context) -> list[str]:
        return self.fullest.method(context)

    def for_paper(self, context: Context) -> list[str]:
        anew = ", with the priors that depend on the data chosen anew"
        opening = f"We analysed each sample on its own{anew * self._differ('choice', 'priors')}."
        return [opening, *filter(None, self.answer(context))]

    def _differ(self, part: str, fact: str) -> bool:
        views = (self.kind(each.result) for each in self.result.everything if each.result)
        first, *rest = (getattr(getattr(view, part), fact, None) for view in views)
        return any(each != first for each in rest)


def _titled(draw: Callable[[Any], object], title: str, ax: Any) -> None:
    draw(ax)
    ax.set_title(title, fontsize=8, loc="left")


def notes(named: Iterable[tuple[str, str | None]]) -> list[str]:
    """Each note once, after the names of the samples that it is about."""
    whose = defaultdict(list)
    for name, note in named:
        if note:
            whose[note].append(name)
    return [f"{text.listed(names, _MOST_NAMED)}: {note}" for note, names in whose.items()]


def where(names: Sequence[str], finding: str) -> list[str]:
    """A sentence that gives the finding for these samples, if there are any."""
    return [f"In {text.listed(names, _MOST_NAMED)}, {finding}"] if names else []


def tally(found: Iterable[str]) -> str:
    """'merged in 7 and apart in 2', the commonest first."""
    return text.listed([f"{each} in {count:,}" for each, count in Counter(found).most_common()])


def further(sizes: Collection[int]) -> str:
    """How far the samples look ahead, given the number of further observations of each."""
    return (
        counted(min(sizes), "more observation") if len(sizes) == 1 else "as many observations again"
    )
