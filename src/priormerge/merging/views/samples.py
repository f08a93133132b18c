"""The view of a comparison within each of many samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.merging.samples import NewValues, SampleComparison, SamplePair, SampleVerdicts
from priormerge.merging.views import verdicts
from priormerge.questions.choice import Choice
from priormerge.questions.samples import SampleResult
from priormerge.report import canvas, origins, text
from priormerge.report import samples as by_sample
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Parts, Record, SampleView

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SampleVerdictsView(SampleView[SampleVerdicts]):
    """Each sample's verdicts, and how they tally. `compare` itself shows the pooled data."""

    blank: ClassVar[Record] = {"priors": [], "choice": None, "pairs": [], "scale": None}

    @property
    def distance(self) -> Distance:
        return self.result.pairs[0].distance

    def answer(self, context: Context) -> list[str]:
        return [" ".join(verdicts.answer(self.result.pairs, context.names))]

    def sections(self, context: Context) -> list[Section]:
        return []

    def record(self, context: Context) -> Record:
        return {}

    def method(self, context: Context) -> list[str]:
        return [verdicts.method(self.result.pairs[0].tolerance)]

    @classmethod
    def summary(cls, samples: Any, context: Context) -> list[str]:
        sentences, total = [], len(samples.samples)
        for name, found in _by_pair(samples.samples).items():
            pairs = list(found.values())
            words = [pair.verdict for pair in pairs] + ["missing"] * (total - len(pairs))
            sentences.append(
                f"For {name.replace(' vs ', ' and ')}, the verdict is {by_sample.tally(words)} of "
                f"{counted(total, 'sample')}."
            )
            if stalled := sum(pair.is_stalled for pair in pairs):
                sentences.append(
                    f"In {stalled:,} (stalled), nearly every observation is new, and while that "
                    "lasts these priors are not expected to merge."
                )
            sentences += _on_new_values(pairs, samples.threshold)
        results = samples.found.values()
        if rejected := sorted(place for each in results for place in each.choice.rejected):
            tally = by_sample.tally(map(text.letter, rejected))
            sentences.append(f"By likelihood alone, the data reject {tally} of the samples.")
        merged = [p for each in results for p in each.pairs if p.verdict == "merged"]
        is_unsaid = any(p.distance.upper and not p.new_values for p in merged)
        on_labels = cls(samples.fullest).distance.space == "labels"
        return [" ".join(sentences + [verdicts.NOT_COUNTS] * (is_unsaid and on_labels))]

    def cells(self, context: Context) -> dict[str, str]:
        return {name: _cell(pair) for name, pair in _named(self.result).items()}

    @staticmethod
    def is_words(heading: str) -> bool:
        return True

    @classmethod
    def under_table(cls, result: Any, context: Context) -> Parts:
        everything, found = result.everything, _by_pair(result.everything)
        pairs = [pair for own in found.values() for pair in own.values()]
        blocks: list[Block] = []
        if known := _new_values(pairs):
            blocks.append(
                "After each verdict is the ratio of the new labels that the two priors expect in "
                f"{by_sample.further({each.more for each in known})}, where known. predict gives "
                "all the conclusions."
            )
        for name, own in found.items():
            rows = [[everything[row].name, *_bracket(pair)] for row, pair in own.items()]
            table = Table(["sample", *verdicts.COLUMNS], rows, words=["sample", *verdicts.WORDS])
            blocks.append(Detail(f"The distance for {name}:", table))
        blocks.append(Detail(*verdicts.how_to_read([pair.judgement for pair in pairs])))
        fits = ((name, _fit_note(each.choice)) for name, each in result.found.items())
        picture = Picture(
            partial(samples, result),
            "Each bar runs from the lower bound to the upper bound, which has the marker.",
            canvas.height_for_rows(len(everything)) + 0.17 * len(found),
            is_lead=True,
        )
        return [*blocks, Detail(*by_sample.notes(fits))], [picture]

    def sample_record(self, context: Context) -> Record:
        pairs = list(map(_pair_record, self.result.pairs))
        return origins.record(self.result.choice) | {"pairs": pairs, "scale": self.distance.scale}


def _new_values(pairs: Iterable[SamplePair]) -> list[NewValues]:
    return [pair.new_values for pair in pairs if pair.new_values]


def _on_new_values(pairs: Sequence[SamplePair], threshold: float) -> list[str]:
    """In how many samples two priors expect different numbers of new labels, merged or not."""
    if not (known := _new_values(pairs)):
        return []
    differing = [pair for pair in pairs if pair.new_values and pair.new_values.change > threshold]
    opening, limit = "The new labels that they expect differ by", digits.percent(threshold)
    among = counted(len(known), "sample")
    if not differing:
        return [f"{opening} at most {limit} in {among}."]
    merged = sum(pair.verdict == "merged" for pair in differing)
    return [
        f"{opening} over {limit} in {len(differing):,} of {among}"
        f"{f' ({merged:,} of them merged)' * bool(merged)}, and by a factor of up to "
        f"{digits.nearest(max(each.ratio for each in known))}."
    ]


def _pair_record(pair: SamplePair) -> Record:
    new = pair.new_values
    figures = new and new._asdict() | {"change": new.change}
    return verdicts.record(pair) | {"stalled": pair.is_stalled, "new_values": figures}


def _verdict(pair: SamplePair) -> str:
    return pair.verdict + ", stalled" * pair.is_stalled


def _cell(pair: SamplePair) -> str:
    ratio = f" {digits.nearest(pair.new_values.ratio)}x" if pair.new_values else ""
    return _verdict(pair) + ratio


def _bracket(pair: SamplePair) -> list[str]:
    cells = verdicts.cells(pair.judgement, pair.distance)
    cells[verdicts.COLUMNS.index("verdict")] = _verdict(pair)
    return cells


def _fit_note(choice: Choice) -> str:
    sentences = origins.boundaries(choice.boundaries)
    if sentences and choice.kind != "fitted":
        sentences.append(f"Instead, {origins.how_chosen(choice)}.")
    return " ".join(sentences)


def _named(result: SampleVerdicts) -> dict[str, SamplePair]:
    """The pairs as 'A vs B' and so on. Letters go by position, since fits differ."""
    letters = map(text.letter, range(len(result.choice.priors)))
    return dict(zip(map(" vs ".join, combinations(letters, 2)), result.pairs, strict=True))


def _by_pair(samples: Iterable[SampleResult[SampleVerdicts]]) -> dict[str, dict[int, SamplePair]]:
    """For each pair's name, its result in each row that has one."""
    found = defaultdict[str, dict[int, SamplePair]](dict)
    for row, sample in enumerate(samples):
        for name, pair in (_named(sample.result) if sample.result else {}).items():
            found[name][row] = pair
    return dict(found)


def samples(result: SampleComparison, ax: Axes | None = None) -> Axes:
    """Each sample's bracket for each pair of priors. Past 60 samples, rows are numbered."""
    everything, example = result.everything, result.fullest
    names = Names(example.choice.priors)
    legends = {name: names.legend(pair.priors) for name, pair in _named(example).items()}
    series = {
        legends.get(name, name): {row: pair.judgement for row, pair in found.items()}
        for name, found in _by_pair(everything).items()
    }
    ax = verdicts.brackets([sample.name for sample in everything], series, result.tolerance, ax)
    if result.pooled:
        ax.axhline(len(everything) - 1.5, color="0.7", linewidth=0.8)
    whose = by_sample.SamplesView(result, SampleVerdictsView).whose_priors
    return canvas.finish(ax, names, origins.scale_note(example.pairs[0].distance), whose)
