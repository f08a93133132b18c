"""The view of a comparison within each of many samples."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.merging.samples import NewValues, Sample, SampleComparison, SamplePair
from priormerge.merging.views import verdicts
from priormerge.questions.choice import Choice
from priormerge.report import by_sample, canvas, origins, text
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOT_COUNTS = "Merged priors can still expect very different numbers of new labels: see predict."


class SamplesView(View[SampleComparison]):
    """Each sample's verdicts, and how they tally."""

    @property
    def choice(self) -> Choice | None:
        return _fullest(self.result).choice

    @property
    def whose_priors(self) -> str | None:
        priors = by_sample.whose_priors(bool(self.result.pooled))
        own = [priors] * _is_chosen_by_sample(self.result) + _own_scales(self.result)
        return " ".join(own) or None

    @property
    def distance(self) -> Distance:
        return _fullest(self.result).pairs[0].distance

    def answer(self, context: Context) -> list[str]:
        pairs = [pair for sample in self.result.samples for pair in sample.pairs]
        merged = [pair for pair in pairs if pair.verdict == "merged" and pair.distance.upper]
        is_unsaid = len(_new_values(merged)) < len(merged) and self.distance.space == "labels"
        caution = [_NOT_COUNTS] * is_unsaid
        return [" ".join([*self._tallies(), *caution])]

    def sections(self, context: Context) -> list[Section]:
        result, everything = self.result, _with_pooled(self.result)
        found = {
            name: {id(sample): pair for sample, pair in pairs}
            for name, pairs in _by_pair(everything).items()
        }
        overview = [
            [*_sizes(sample), *(_cell(sample, own.get(id(sample))) for own in found.values())]
            for sample in everything
        ]
        kept = by_sample.key_rows(len(everything))
        blocks: list[Block] = [
            Table(["sample", "n", "k", *found], overview, ["sample", *found], kept),
        ]
        if known := _new_values(pair for sample in everything for pair in sample.pairs):
            blocks.append(
                "After each verdict is the ratio of the new labels that the two priors expect in "
                f"{_further(known)}, where known. predict gives all the conclusions."
            )
        for name, own in found.items():
            rows = [_row(sample, own.get(id(sample))) for sample in everything]
            table = Table(["sample", *verdicts.COLUMNS], rows, words=["sample", *verdicts.WORDS])
            blocks.append(Detail(f"The distance for {name}:", table))
        judged = [pair.judgement for sample in everything for pair in sample.pairs]
        blocks.append(Detail(*verdicts.how_to_read(judged)))
        blocks += by_sample.problems(result.samples)
        blocks.append(
            Detail(*by_sample.notes((each.name, _fit_note(each)) for each in result.samples))
        )
        picture = Picture(
            partial(samples, result),
            "Each bar runs from the lower bound to the upper bound, which has the marker.",
            canvas.height_for_rows(len(everything)) + 0.17 * len(found),
        )
        return [Section("Each sample", blocks, [picture])]

    def record(self, context: Context) -> Record:
        return {"samples": list(map(_record, self.result.samples))}

    def method(self, context: Context) -> list[str]:
        return [verdicts.method(self.result.tolerance)]

    def for_paper(self, context: Context) -> list[str]:
        anew = ", with the priors that depend on the data chosen anew"
        opening = "We also made the comparison within each sample"
        return [f"{opening}{anew * _is_chosen_by_sample(self.result)}.", *self._tallies()]

    def _tallies(self) -> list[str]:
        sentences, total = [], len(self.result.samples)
        for name, found in _by_pair(self.result.samples).items():
            tally = Counter(pair.verdict for _, pair in found)
            parts = [f"{word} in {count:,}" for word, count in tally.most_common()]
            if missing := total - len(found):
                parts.append(f"missing in {missing:,}")
            sentences.append(
                f"For {name.replace(' vs ', ' and ')}, the verdict is {text.listed(parts)} of "
                f"{counted(total, 'sample')}."
            )
            if stalled := sum(pair.is_stalled for _, pair in found):
                sentences.append(
                    f"In {stalled:,} (stalled), nearly every observation is new, and while that "
                    "lasts these priors are not expected to merge."
                )
            sentences += _on_new_values([pair for _, pair in found], self.result.threshold)
        choices = [sample.choice for sample in self.result.samples if sample.choice]
        rejected = Counter(place for choice in choices for place in choice.rejected)
        parts = [f"{text.letter(place)} in {rejected[place]:,}" for place in sorted(rejected)]
        rejections = f"By likelihood alone, the data reject {text.listed(parts)} of the samples."
        return sentences + [rejections] * bool(parts)


def _new_values(pairs: Iterable[SamplePair]) -> list[NewValues]:
    return [pair.new_values for pair in pairs if pair.new_values]


def _further(known: Iterable[NewValues]) -> str:
    return by_sample.further({each.more for each in known})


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


def _record(sample: Sample) -> Record:
    return {
        "name": sample.name,
        "n": sample.n,
        "k": sample.k,
        "problem": sample.problem,
        "scale": sample.scale,
        **(origins.record(sample.choice) if sample.choice else {"priors": [], "choice": None}),
        "pairs": list(map(_pair_record, sample.pairs)),
    }


def _pair_record(pair: SamplePair) -> Record:
    new = pair.new_values
    figures = new and new._asdict() | {"change": new.change}
    return verdicts.record(pair) | {"stalled": pair.is_stalled, "new_values": figures}


def _sizes(sample: Sample) -> list[str]:
    return [sample.name, f"{sample.n:,}", f"{sample.k:,}"]


def _verdict(sample: Sample, pair: SamplePair | None) -> str:
    if pair is None:
        return "no result" if sample.n else "empty"
    return pair.verdict + ", stalled" * pair.is_stalled


def _cell(sample: Sample, pair: SamplePair | None) -> str:
    ratio = f" {digits.nearest(pair.new_values.ratio)}x" if pair and pair.new_values else ""
    return _verdict(sample, pair) + ratio


def _row(sample: Sample, pair: SamplePair | None) -> list[str]:
    cells = [digits.MISSING] * len(verdicts.COLUMNS)
    if pair:
        cells = verdicts.cells(pair.judgement, pair.distance)
    cells[verdicts.COLUMNS.index("verdict")] = _verdict(sample, pair)
    return [sample.name, *cells]


def _fit_note(sample: Sample) -> str | None:
    if sample.choice is None or not sample.choice.boundaries:
        return None
    sentences = origins.boundaries(sample.choice.boundaries)
    if sample.choice.kind != "fitted":
        sentences.append(f"Instead, {origins.how_chosen(sample.choice)}.")
    return " ".join(sentences)


def _with_pooled(result: SampleComparison) -> list[Sample]:
    """The samples, and then the pooled data if there are any."""
    return [*result.samples, *filter(None, [result.pooled])]


def _by_pair(samples: Iterable[Sample]) -> dict[str, list[tuple[Sample, SamplePair]]]:
    """For 'A vs B' and so on, each sample's result. Letters go by position: fits differ."""
    found = defaultdict(list)
    for sample in samples:
        letters = map(text.letter, range(len(sample.choice.priors) if sample.choice else 0))
        for names, pair in zip(combinations(letters, 2), sample.pairs, strict=True):
            found[" vs ".join(names)].append((sample, pair))
    return dict(found)


def _is_chosen_by_sample(result: SampleComparison) -> bool:
    """Whether the samples have priors of their own."""
    first, *rest = (sample.choice.priors for sample in _with_pooled(result) if sample.choice)
    return any(priors != first for priors in rest)


def _own_scales(result: SampleComparison) -> list[str]:
    """That the scale stated is not the only one."""
    differ = len({sample.scale for sample in _with_pooled(result) if sample.pairs}) > 1
    words = "Each sample's scale is its own standard deviation; the one given is that of the row"
    return [f"{words} {_fullest(result).name}."] * differ


def _fullest(result: SampleComparison) -> Sample:
    """The pooled data, or else the largest sample that has a result."""
    return max((each for each in _with_pooled(result)[::-1] if each.pairs), key=lambda each: each.n)


def samples(result: SampleComparison, ax: Axes | None = None) -> Axes:
    """Each sample's bracket for each pair of priors. Past 60 samples, rows are numbered."""
    everything, example = _with_pooled(result), _fullest(result)
    row_of = {id(sample): row for row, sample in enumerate(everything)}
    names = Names(example.choice.priors if example.choice else ())
    legends = {names.pair(pair.priors): names.legend(pair.priors) for pair in example.pairs}
    series = {
        legends.get(name, name): {row_of[id(sample)]: pair.judgement for sample, pair in found}
        for name, found in _by_pair(everything).items()
    }
    ax = verdicts.brackets([sample.name for sample in everything], series, result.tolerance, ax)
    if result.pooled:
        ax.axhline(len(everything) - 1.5, color="0.7", linewidth=0.8)
    whose = f"Each sample has priors of its own. The legend has those of the row {example.name}."
    notes = whose * _is_chosen_by_sample(result), origins.scale_note(example.pairs[0].distance)
    return canvas.finish(ax, names, *notes, *_own_scales(result))
