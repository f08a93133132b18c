"""The tables, findings and figures for many samples, and for many draws of a partition."""

from collections import defaultdict
from functools import partial

from priormerge import digits
from priormerge.analysis.allocations import AllocationComparison
from priormerge.analysis.samples import Sample, SampleComparison, SamplePair
from priormerge.report import figures, text, wording
from priormerge.report.document import Finding, Picture, Section, Table
from priormerge.report.figures.canvas import height_for_rows
from priormerge.report.samples import by_pair, is_chosen_by_sample, with_pooled
from priormerge.report.text import Names

_SAMPLE_COLUMNS = ("sample", "n", "k", "lower", "upper", "verdict")


def samples(result: SampleComparison) -> Section:
    """For each pair of priors, a table with a row for each sample and one for the pooled data."""
    everything = with_pooled(result)
    blocks: list[str | Table | Finding] = []
    if is_chosen_by_sample(result):
        blocks.append(wording.CHOSEN_BY_SAMPLE)
    for name, found in by_pair(everything).items():
        pairs = {id(sample): pair for sample, pair in found}
        rows = [_row(sample, pairs.get(id(sample)), result.tolerance) for sample in everything]
        if own := [pair for sample, pair in found if sample is not result.pooled]:
            blocks.append(Finding(name, wording.over_samples(own, len(result.samples))))
        blocks.append(Table(_SAMPLE_COLUMNS, rows, words=["sample", "verdict"]))

    notes = defaultdict(list)
    for sample in result.samples:
        if note := sample.problem or _fit_note(sample):
            notes[note].append(sample.name)
    blocks += [f"{text.listed(names)}: {note}" for note, names in notes.items()]
    picture = Picture(
        partial(figures.samples, result),
        "Each bar runs from the lower bound to the upper bound, which has the marker.",
        height_for_rows(len(everything)),
    )
    return Section("Each sample", blocks, [picture])


def _row(sample: Sample, pair: SamplePair | None, tolerance: float) -> list[str]:
    cells = [sample.name, f"{sample.n:,}", f"{sample.k:,}"]
    if pair is None:
        return [*cells, digits.MISSING, digits.MISSING, "no result" if sample.n else "empty"]
    bounds = text.bracket(pair.distance.lower, pair.distance.upper, tolerance)
    return [*cells, *bounds, pair.verdict + ", stalled" * pair.is_stalled]


def _fit_note(sample: Sample) -> str | None:
    if sample.choice is None or not sample.choice.boundaries:
        return None
    sentences = wording.boundaries(sample.choice.boundaries)
    if sample.choice.kind != "fitted":
        sentences.append(f"Instead, {wording.how_chosen(sample.choice)}.")
    return " ".join(sentences)


def allocations(result: AllocationComparison, names: Names) -> Section:
    """The distance given each draw's partition, summarised over the draws."""
    rows = [
        [
            names.pair(pair.priors),
            *text.bracket(pair.mean("lower"), pair.mean("upper"), pair.tolerance),
            pair.verdict,
            f"{digits.down(pair.interval('lower')[0])} to {digits.up(pair.interval('upper')[1])}",
        ]
        for pair in result.pairs
    ]
    spread = f"{digits.percent(result.pairs[0].level)} of draws"
    columns = ["pair", "mean lower", "mean upper", "verdict", spread]
    clusters = result.clusters
    blocks: list[str | Table | Finding] = [
        f"{wording.PARTITION_OBSERVED} {wording.FOR_MIXTURE_POSTERIORS}",
        f"The draws have {clusters.min():,} to {clusters.max():,} clusters, and "
        f"{digits.amount(clusters.mean())} on average.",
        Table(columns, rows, words=["pair", "verdict"]),
        wording.tolerance_note(result.tolerance, on_labels=True),
    ]
    blocks += [
        Finding(names.pair(pair.priors), wording.over_draws(pair), pair.verdict)
        for pair in result.pairs
    ]
    picture = Picture(
        partial(figures.allocations, result),
        "The bounds, averaged over the draws that have each number of clusters.",
    )
    return Section("Distances given each draw's partition", blocks, [picture])
