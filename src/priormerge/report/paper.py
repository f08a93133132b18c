"""A paragraph that can stand in a paper without the rest of the report."""

from collections.abc import Sequence
from importlib.metadata import version

from priormerge import digits
from priormerge.analysis.allocations import AllocationComparison
from priormerge.analysis.choosing import Choice
from priormerge.analysis.comparison import Comparison
from priormerge.analysis.forecasting import Forecast
from priormerge.analysis.samples import SampleComparison
from priormerge.analysis.settings import Pair
from priormerge.files.result import counted
from priormerge.report import text, waits, wording
from priormerge.report.samples import by_pair, is_chosen_by_sample
from priormerge.report.text import Names

_FAMILIES = {
    "dp": "the Dirichlet process",
    "ngg": "the normalized generalized gamma process",
    "py": "the Pitman-Yor process",
}
_OUTCOMES = {
    "merged": "so they have merged",
    "apart": "so they remain apart",
    "undecided": "which leaves the question open",
}


def paragraph(results: Sequence[object], choice: Choice, names: Names, notes: Sequence[str]) -> str:
    """The method and the findings; empty if nothing was compared. `notes` follow the priors."""
    compared = [
        each
        for each in results
        if isinstance(each, Comparison | SampleComparison | AllocationComparison)
    ]
    if not compared:
        return ""
    priors = [
        f"({letter}) {_FAMILIES.get(prior.partition('(')[0], 'the prior')} {prior}"
        for letter, prior in names.key
    ]
    sentences = [
        "We measured sensitivity to the prior by the Wasserstein distance, built on the bounded "
        "Lipschitz metric, between the scaled posterior random measures (Catalano and Lavenant, "
        f"Bernoulli, 2026), with bounds computed by priormerge {version('priormerge')}. "
        "The distance runs from "
        "0 to 2, and we count two posteriors as merged if it is at most "
        f"{digits.setting(compared[0].tolerance)}.",
        f"We compared {text.listed(priors)}.",
    ]
    if choice.used_data:
        sentences.append(f"The priors depend on the data: {wording.how_chosen(choice)}.")
        sentences += wording.boundaries(choice.boundaries)
    sentences += notes
    for result in results:
        if isinstance(result, Comparison):
            sentences += _comparison(result, names)
        elif isinstance(result, SampleComparison):
            sentences += _samples(result)
        elif isinstance(result, AllocationComparison):
            sentences += _allocations(result, names)
    forecasts = [each for each in results if isinstance(each, Forecast)]
    return " ".join(sentences + _forecasts(forecasts, names))


def _comparison(result: Comparison, names: Names) -> list[str]:
    sentences = [
        f"The data hold n = {result.n:,} observations with k = {result.k:,} distinct values."
    ]
    for pair in result.pairs:
        extent = wording.extent(pair.distance.lower, pair.distance.upper, pair.tolerance)
        sentences.append(
            f"For {_both(pair.priors, names)} the distance is {extent}, {_OUTCOMES[pair.verdict]}."
        )
        if pair.rate.is_stalled:
            sentences.append(wording.stalled(pair.rate))
    return sentences


def _forecasts(results: Sequence[Forecast], names: Names) -> list[str]:
    sentences = []
    for result in results:
        if result.outcome != "already" and waits.has_wait(result):
            first, *rest = waits.findings(result, names)
            sentences += [f"For {_both(result.priors, names)}, {text.lowered(first)}", *rest]
    method = "We simulated further data from each posterior, and report median waits."
    return [method, *sentences] if sentences else []


def _samples(result: SampleComparison) -> list[str]:
    anew = ", with the priors that depend on the data chosen anew" * is_chosen_by_sample(result)
    sentences = [f"We also made the comparison within each sample{anew}."]
    for name, found in by_pair(result.samples).items():
        tally = wording.over_samples([pair for _, pair in found], len(result.samples))[0]
        sentences.append(f"For {name.replace(' vs ', ' and ')}, {text.lowered(tally)}")
    return sentences


def _allocations(result: AllocationComparison, names: Names) -> list[str]:
    sentences = [
        f"We used {counted(len(result.clusters), 'draw')} of the partition of n = {result.n:,} "
        f"observations, with {digits.amount(result.clusters.mean())} clusters on average.",
        wording.PARTITION_OBSERVED,
    ]
    for pair in result.pairs:
        extent = wording.extent(pair.mean("lower"), pair.mean("upper"), pair.tolerance)
        sentences.append(
            f"For {_both(pair.priors, names)} the mean distance over the "
            f"draws is {extent}, {_OUTCOMES[pair.verdict]}."
        )
    return sentences


def _both(pair: Pair, names: Names) -> str:
    return " and ".join(map(names.of, pair))
