"""The view of mixtures compared, whether they were fitted here or by another sampler."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from priormerge import digits
from priormerge.files.words import counted
from priormerge.mixtures.compare import MixtureComparison, MixturePair, simulated_cells
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.views import figures as mixture_figures
from priormerge.mixtures.views.figures import model_labels, pair_label
from priormerge.numerics.estimate import Simulated
from priormerge.questions.choice import Choice
from priormerge.questions.tables import Row
from priormerge.report import canvas, sensitivity, text
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.view import Context, Record, View

_MOST_NAMED = 8
_PANEL = "A standard panel fills in the models that were not named."
_FROM_DATA = "What was not given of a kernel was set from the data."
_ROUNDED = (
    "Values were spread at random over the step of their rounding, so that ties do not pass for "
    "clusters."
)
_NO_DENSITY = "Allocations alone say nothing of the density."
_NAME_THE_PRIOR = (
    "No priors were compared, since that needs the one that the sampler used. Name it first with "
    "--prior, and then the others."
)
_DISTANCES = (
    "The partition distance is the total variation between the two posteriors of the partition: no "
    "statement about the clustering changes its probability by more. A positive log Bayes factor "
    "favours the second model."
)


class MixturesView(View[MixtureComparison]):
    """Which conclusions differ between the models, and what each model concludes."""

    @property
    def choice(self) -> Choice:
        return Choice(tuple(each.prior for each in self.result.posteriors), "given")

    def answer(self, context: Context) -> list[str]:
        result = self.result
        paragraphs = [*_verdicts(result), *_extremes(result)]
        return [each for each in (*paragraphs, *warnings(result.posteriors)) if each]

    def sections(self, context: Context) -> list[Section]:
        result, pairs = self.result, {pair_label(pair): pair for pair in self.result.pairs}
        models = [
            [
                text.letter(place),
                figure(each.clusters),
                digits.MISSING if _is_reweighted(each) else f"{each.diagnostics.rhat:.3f}",
                f"{each.diagnostics.effective_draws:,.0f}",
            ]
            for place, each in enumerate(result.posteriors)
        ]
        rows = [
            [label, figure(pair.partition_distance), figure(pair.log_bayes_factor)]
            for label, pair in pairs.items()
        ]
        distances: list[Block] = [
            Table(["pair", "partition distance", "log Bayes factor"], rows, ["pair"]),
            _DISTANCES,
            _missing_factors(result.pairs),
        ]
        columns = ["model", "mean clusters", "R-hat", "effective draws"]
        fits: list[Block] = [" ".join(_origins(result)), Table(columns, models, ["model"])]
        changed = [_changed(pair, result.n) for pair in result.pairs]
        first = changed.pop(result.pairs.index(mixture_figures.most_changed(result)))
        conclusions = [*sensitivity.blocks(pairs), first, Detail(*changed)]
        return [
            Section("Fits", fits),
            Section("Conclusions", conclusions, _pictures(result)),
            Section("The whole clustering", distances),
        ]

    def record(self, context: Context) -> Record:
        result = self.result
        first = result.posteriors[0]
        record: Record = {
            "n": result.n,
            "threshold": result.threshold,
            "choice": {
                "kind": "panel" if result.is_panel else "given",
                "used_data": result.data_set_kernel,
                "note": " ".join(_origins(result)),
            },
            "posteriors": list(map(posterior_record, result.posteriors)),
            "pairs": list(map(pair_record, result.pairs)),
        }
        if not result.is_sampled_here:
            record |= {"k": first.clusters.value, "draws": len(first.run.partitions)}
        return record

    def method(self, context: Context) -> list[str]:
        result = self.result
        if result.is_sampled_here:
            chains = result.posteriors[0].run.chains
            how = (
                f"We fitted each mixture to the n = {result.n:,} observations by collapsed Gibbs "
                f"sampling with splits and merges, in {counted(chains, 'chain')}."
            )
        else:
            how = f"We used draws of the partition of n = {result.n:,} observations."
        return [how, *sensitivity.method(result.pairs)]

    def for_paper(self, context: Context) -> list[str]:
        result = self.result
        means = [
            f"{figure(each.clusters)} under {text.letter(place)}"
            for place, each in enumerate(result.posteriors)
            if each.diagnostics.is_reliable
        ]
        sentences = _origins(result)
        if means:
            sentences.append(
                "The posterior mean number of clusters, with its Monte Carlo standard error, is "
                f"{text.listed(means)}."
            )
        for pair in result.pairs:
            sentences += sensitivity.sentences(pair, pair_label(pair, "and"))
        return sentences + warnings(result.posteriors)


class DrawsAloneView(View[ChainDraws]):
    """Another sampler's draws, when the prior that made them was not named."""

    def answer(self, context: Context) -> list[str]:
        mean = f"The draws have {figure(self.result.clusters)} clusters on average."
        return [f"{mean} {self.result.diagnostics.advice}".strip(), _NAME_THE_PRIOR]

    def sections(self, context: Context) -> list[Section]:
        return []

    def record(self, context: Context) -> Record:
        return self.rows()[0] | {"pairs": []}

    def rows(self) -> list[Row]:
        partitions, mean = self.result.partitions, self.result.clusters
        return [{"n": partitions.n, "draws": len(partitions)} | simulated_cells("k", mean)]


def figure(number: Simulated[float]) -> str:
    """A simulated number with its standard error."""
    return digits.plus_minus(number.value, number.error)


def _verdicts(result: MixtureComparison) -> list[str]:
    """The effect of the prior apart from that of the kernel, where pairs differ in only one."""
    groups: dict[str, list[MixturePair]] = {"priors": [], "kernels": [], "models": []}
    for pair in result.pairs:
        first, second = (getattr(result.posteriors[at], "kernel", None) for at in pair.places)
        has_one_prior = pair.priors[0] == pair.priors[1]
        groups["priors" if first == second else "kernels" if has_one_prior else "models"].append(
            pair
        )
    if groups["priors"] and groups["kernels"]:
        del groups["models"]
    return [
        " ".join(sensitivity.answer(pairs))
        .replace("these priors", f"these {what}")
        .replace("whether it matters", f"whether the {what.removesuffix('s')} matters")
        for what, pairs in groups.items()
    ]


def warnings(posteriors: Sequence[Any]) -> list[str]:
    """For each model whose draws cannot be trusted, why, and what to do."""
    found = []
    for place, each in enumerate(posteriors):
        if advice := each.diagnostics.advice:
            found.append(f"There is no verdict on {text.letter(place)}. {advice}")
    return found


def kernel_sentences(posteriors: Sequence[Any]) -> list[str]:
    """Which kernel each model has."""
    letters: dict[Any, list[str]] = {}
    for place, each in enumerate(posteriors):
        if isinstance(each, MixturePosterior):
            letters.setdefault(each.kernel, []).append(text.letter(place))
    whose = [f" of {text.listed(names)}" * (len(letters) > 1) for names in letters.values()]
    return [
        f"The kernel{names} is {kernel.text}." for kernel, names in zip(letters, whose, strict=True)
    ] + [_ROUNDED] * any(np.any(getattr(kernel, "rounding", 0)) for kernel in letters)


def posterior_record(posterior: Any) -> Record:
    """One model's figures, for JSON."""
    found, kernel = posterior.diagnostics, getattr(posterior, "kernel", None)
    record = {
        "prior": posterior.prior,
        "kernel": kernel and str(kernel),
        "clusters": posterior.clusters,
        "is_reweighted": _is_reweighted(posterior),
        "diagnostics": vars(found) | {"is_reliable": found.is_reliable, "advice": found.advice},
    }
    if not found.is_reliable:
        return record | {"cluster_probabilities": None, "partition": None}
    law, most = posterior.cluster_probabilities, posterior.run.partitions.clusters.max()
    chances = Simulated(law[:most], law.error[:most])
    return record | {"cluster_probabilities": chances, "partition": posterior.partition + 1}


def pair_record(pair: MixturePair) -> Record:
    """One pair's figures, for JSON. Observations count from 1, as in the text."""
    names = "partition_distance log_bayes_factor cluster_count_distance largest_coclustering_change"
    record = {name: getattr(pair, name) for name in ("priors", "places", *names.split())}
    changed = {"changed_observations": pair.changed_observations + 1}
    return record | sensitivity.record(pair) | changed


def _is_reweighted(posterior: Any) -> bool:
    return posterior.run.log_weights is not None


def _origins(result: MixtureComparison) -> list[str]:
    sentences = [_PANEL] * result.is_panel + kernel_sentences(result.posteriors)
    sentences += [_FROM_DATA] * result.data_set_kernel
    if _is_reweighted(result.posteriors[-1]):
        sentences.append(
            "The draws are taken to have been made under A, and are reweighted to the rest."
        )
    elif not result.is_sampled_here:
        sentences.append("Each prior has draws of its own.")
    if not isinstance(result.posteriors[0], MixturePosterior):
        sentences += ["The kernel and its base are taken to be the same under all.", _NO_DENSITY]
    return sentences


def _extremes(result: MixtureComparison) -> list[str]:
    means = {
        label: each.clusters
        for label, each in zip(model_labels(result.posteriors), result.posteriors, strict=True)
        if each.diagnostics.is_reliable
    }
    if len(means) < 2:
        return []
    low, *_, high = sorted(means, key=lambda label: means[label].value)
    return [
        f"The mean number of clusters runs from {figure(means[low])} under {low} to "
        f"{figure(means[high])} under {high}."
    ]


def _changed(pair: MixturePair, n: int) -> str:
    changed = pair.changed_observations
    if not len(changed):
        return ""
    threshold = digits.percent(pair.conclusions["coclustering"].threshold)
    verb = "change who they cluster" if len(changed) > 1 else "changes who it clusters"
    named = text.listed([f"{at + 1:,}" for at in changed[:_MOST_NAMED]])
    return (
        f"Between {pair_label(pair, 'and')}, {len(changed):,} of the {n:,} observations clearly "
        f"{verb} with by over {threshold}. Counting from 1 in the order read, "
        f"the most changed {'are' if len(changed) > 1 else 'is'} {named}."
    )


def _missing_factors(pairs: Sequence[MixturePair]) -> str:
    missing = [
        pair_label(pair)
        for pair in pairs
        if math.isnan(pair.log_bayes_factor.value) and np.isfinite(pair.partition_distance.value)
    ]
    reason = "The draws overlap too little for a Bayes factor for {}."
    return reason.format(text.listed(missing)) if missing else ""


def _pictures(result: MixtureComparison) -> list[Picture]:
    height = canvas.height_for_lines(len(result.posteriors))
    pictures = [
        Picture(
            partial(mixture_figures.cluster_laws, result),
            "The posterior of the number of clusters.",
            height,
        ),
        Picture(
            partial(mixture_figures.coclustering, result),
            "Who clusters with whom, under A and under the model least like it.",
            3.0,
        ),
    ]
    if isinstance(result.posteriors[0], MixturePosterior):
        draw = partial(mixture_figures.densities, result)
        pictures.insert(0, Picture(draw, "The fits, over the data.", height + 0.4))
    return pictures
