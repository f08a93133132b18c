"""The view of mixtures compared, whether they were fitted here or by another sampler."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from priormerge import digits
from priormerge.files.words import counted
from priormerge.mixtures.clustering import kernel_of
from priormerge.mixtures.compare import MixtureComparison, MixturePair, with_errors
from priormerge.mixtures.evidence import DECISIVE
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.views import clusters, figures, models
from priormerge.mixtures.views.models import figure, letters, pair_label
from priormerge.questions.choice import Choice
from priormerge.questions.fields import Field
from priormerge.questions.tables import Row
from priormerge.report import canvas, sensitivity, text
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.view import Context, Record, View

_MOST_NAMED, _ALIKE = 8, 0.9
_PANEL = "A standard panel fills in the models that were not named."
_FROM_DATA = "What was not given of a kernel was set from the data."
_NO_DENSITY = "Allocations alone say nothing of the density."
_NAME_THE_PRIOR = (
    "No priors were compared, since that needs the one that the sampler used. Name it first with "
    "--prior, and then the others."
)
_PAIRS = (
    "The Rand index, adjusted, is 1 if the two best partitions are the same, and 0 if they agree "
    "by chance alone. No statement about the clustering changes its probability by more than the "
    "partition distance. A positive log Bayes factor favours the second model."
)
_TUNED = " For a narrower or wider kernel, A's is taken as fixed at what it learned."
_ROUNDED = (
    " Between two kernels the distance is an upper bound, since it counts the true values of "
    "rounded data too."
)
_MISSING = (
    " A dash stands where the draws overlap too little or have not mixed, and for the distance "
    "between a kernel that learns and any other."
)


def _factor(pair: MixturePair) -> str:
    """The log Bayes factor, or else a bound that shows its sign."""
    low, high = pair.log_bayes_bounds
    if math.isnan(pair.log_bayes_factor.value) and (low > 0 or high < 0):
        return f"> {digits.down(low, 2)}" if low > 0 else f"< {digits.up(high, 2)}"
    return figure(pair.log_bayes_factor)


def _has_bounded_distance(pair: MixturePair) -> bool:
    first, second = map(kernel_of, pair.posteriors)
    is_found = not math.isnan(pair.partition_distance.value)
    return is_found and first != second and "rounding" in first.parameters


def _two_places(number: float) -> str:
    return digits.MISSING if math.isnan(number) else f"{number:z.2f}"


_PAIR_COLUMNS = (
    Field("pair", pair_label, "pair"),
    Field("rand_index", None, "Rand index", _two_places),
    Field("partition_distance", None, "partition distance", figure),
    Field("log_bayes_factor", _factor, "log Bayes factor", str),
)
_FIT_COLUMNS = (
    Field(
        "prior_mean", lambda fit: fit.prior.expected_clusters(fit.n), "prior mean", digits.amount
    ),
    Field("clusters", None, "mean clusters", figure),
    Field("large_clusters", None, "large clusters", figure),
    Field("rhat", "diagnostics.rhat", "R-hat", lambda r: "> 10" if r > 10 else _two_places(r)),
    Field("effective_draws", "diagnostics.effective_draws", "effective draws", "{:,.0f}".format),
)


class MixturesView(View[MixtureComparison]):
    """The clusters, and which conclusions differ between the models."""

    title = "What are the clusters, and does the model matter?"

    @property
    def choice(self) -> Choice:
        return Choice(tuple(each.prior for each in self.result.posteriors), "given")

    @property
    def variants(self) -> Sequence[str]:
        return models.variants(self.result)

    def answer(self, context: Context) -> list[str]:
        result = self.result
        paragraphs = [clusters.summary(result), *_verdicts(result), *_cautions(result)]
        return list(filter(None, paragraphs))

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        fits = Table.of(_FIT_COLUMNS, result.posteriors)
        rows = [[text.letter(place), *row] for place, row in enumerate(fits.rows)]
        note = (
            "The prior mean is of the number of clusters. A large one holds 5% of the data or more."
        )
        like = [pair for pairs in _groups(result).values() for pair in pairs]
        judged = {pair_label(pair): pair for pair in result.pairs if pair in like}
        first, rest = result.pairs[: len(rows) - 1], result.pairs[len(rows) - 1 :]
        shown = Table.of(_PAIR_COLUMNS, first)
        is_lacking = any(digits.MISSING in row for row in shown.rows)
        is_tuned = (
            max(result.panel_factors, default=1) > 1 and result.posteriors[0].kernel.is_learned
        )
        bounds = _ROUNDED * any(map(_has_bounded_distance, result.pairs))
        whole: list[Block] = [shown, _PAIRS + _TUNED * is_tuned + _MISSING * is_lacking + bounds]
        whole += [Detail(Table.of(_PAIR_COLUMNS, rest))] if rest else []
        changed = {pair: _changed(pair, result) for pair in like}
        most = changed.pop(figures.most_changed(result), "")
        conclusions = [*sensitivity.blocks(judged, is_brief=True), most, Detail(*changed.values())]
        lead, *others = _pictures(result)
        fitted: list[Block] = [
            " ".join(_origins(result)),
            Table(["model", *fits.columns], rows, ["model"]),
            note,
        ]
        return [
            Section("Clusters under A", clusters.blocks(result), [lead]),
            Section("Conclusions", conclusions, others),
            Section("Fits", fitted),
            Section("The whole clustering", whole),
        ]

    def record(self, context: Context) -> Record:
        result = self.result
        first = result.posteriors[0]
        posteriors = [
            models.posterior_record(each)
            | {"best_clusters": result.clusters(at).rows() if each.diagnostics.is_usable else None}
            | {"is_ruled_out": at in result.ruled_out}
            for at, each in enumerate(result.posteriors)
        ]
        record: Record = {
            "n": result.n,
            "threshold": result.threshold,
            "choice": {
                "kind": "panel" if result.is_panel else "given",
                "used_data": result.data_set_kernel,
                "note": " ".join(_origins(result)),
            },
            "rows": None if result.row_numbers is None else list(result.row_numbers),
            "posteriors": posteriors,
            "pairs": list(map(models.pair_record, result.pairs)),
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
        return [how, *sensitivity.method(result.pairs, "model")]

    def for_paper(self, context: Context) -> list[str]:
        result = self.result
        means = [
            f"{figure(each.clusters)} under {text.letter(place)}"
            for place, each in enumerate(result.posteriors)
            if each.diagnostics.is_usable
        ]
        sentences = [*_origins(result), clusters.summary(result)]
        if means:
            sentences.append(
                "The posterior mean number of clusters, with its Monte Carlo standard error, is "
                f"{text.listed(means)}."
            )
        for pairs in _groups(result).values():
            for pair in pairs:
                sentences += sensitivity.sentences(pair, pair_label(pair, "and"))
        return list(filter(None, sentences + _cautions(result)))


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
        return [with_errors({"n": partitions.n, "draws": len(partitions), "k": mean})]


def _groups(result: MixtureComparison) -> dict[str, list[MixturePair]]:
    """The pairs by what differs. Those that differ in both are kept only where needed."""
    groups: dict[str, list[MixturePair]] = {"prior": [], "kernel": [], "model": []}
    for pair in result.pairs:
        first, second = map(kernel_of, pair.posteriors)
        has_one_prior = pair.priors[0] == pair.priors[1]
        groups["prior" if first == second else "kernel" if has_one_prior else "model"].append(pair)
    if groups["prior"] and groups["kernel"]:
        covered = {at for pair in groups["prior"] + groups["kernel"] for at in pair.places}
        groups["model"] = [pair for pair in groups["model"] if set(pair.places) - covered]
    return {what: pairs for what, pairs in groups.items() if pairs}


def _verdicts(result: MixtureComparison) -> list[str]:
    """The effect of the prior apart from that of the kernel, each over the models that it names."""
    paragraphs, ruled_out = [], result.ruled_out
    for what, every in _groups(result).items():
        pairs = [pair for pair in every if not math.isnan(pair.rand_index)] or every
        places = sorted({at for pair in pairs for at in pair.places})
        verdicts = sensitivity.answer(pairs, what)
        sentences = [f"The {what} was varied over {letters(places)}.", *verdicts]
        left = [pair for pair in pairs if not ruled_out.keys() & set(pair.places)]
        if left and (without := sensitivity.answer(left, what)) != verdicts:
            rest = letters([at for at in places if at not in ruled_out])
            opening = f"Leaving only {rest}, which the data do not rule out,"
            sentences += [f"{opening} {text.lowered(without[0])}", *without[1:]]
        least = np.min([pair.rand_index for pair in pairs])
        if least >= _ALIKE and any(
            p.conclusions["coclustering"].verdict == "sensitive" for p in pairs
        ):
            alike = f"alike (Rand index {digits.down(least, 2)} or more)"
            alike = alike if least < 1 else "the same"
            sentences.append(f"The best partitions of {letters(places)} are {alike}.")
        paragraphs.append(" ".join(sentences))
    return paragraphs


def _cautions(result: MixtureComparison) -> list[str]:
    """Models that the data rule out, and draws that cannot be trusted."""
    labels, losers = models.model_labels(result), defaultdict(list)
    for at, rival in result.ruled_out.items():
        losers[rival].append(labels[at])
    sentences = [
        f"The data rule out {text.listed(names)}: the Bayes factor for {text.letter(rival)} "
        f"against {'each' if names[1:] else 'it'} is over {DECISIVE}."
        for rival, names in losers.items()
    ]
    found = [" ".join(sentences)]
    if clashes := [pair_label(pair, "and") for pair in result.pairs if pair.is_contradictory]:
        cause = (
            "Check that each set of draws was made under its own prior, with one kernel, and mixed."
        )
        if result.is_sampled_here:
            cause = "Some chains have missed a mode. Try another --seed, or a larger --thin."
        found.append(
            f"There is no verdict between {', nor '.join(clashes)}: their draws differ in a way "
            f"that their models do not allow. {cause}"
        )
    return found + models.warnings(result.posteriors) + getattr(result.posteriors[0], "notes", [])


def _origins(result: MixtureComparison) -> list[str]:
    sentences = [_PANEL] * result.is_panel
    sentences += models.kernel_sentences(result.posteriors, result.panel_factors, result.columns)
    sentences += [_FROM_DATA] * result.data_set_kernel
    if result.posteriors[-1].run.log_weights is not None:
        sentences.append(
            "The draws are taken to have been made under A, and are reweighted to the rest."
        )
    elif not result.is_sampled_here:
        sentences.append("Each prior has draws of its own.")
    if kernel_of(result.posteriors[0]) is None:
        sentences += ["The kernel and its base are taken to be the same under all.", _NO_DENSITY]
    return sentences


def _changed(pair: MixturePair, result: MixtureComparison) -> str:
    changed = pair.changed_observations
    if not len(changed):
        return ""
    threshold = digits.percent(pair.conclusions["coclustering"].threshold)
    verb = "change who they cluster" if len(changed) > 1 else "changes who it clusters"
    rows = result.observation_rows
    named = list(dict.fromkeys(f"{rows[at]:,}" for at in changed[:_MOST_NAMED]))
    where = "" if kernel_of(result.posteriors[0]) is None else f"in row{'s' * (len(named) > 1)} "
    return (
        f"Between {pair_label(pair, 'and')}, {len(changed):,} of the {result.n:,} observations "
        f"clearly {verb} with by over {threshold}. Counting from 1, the most changed "
        f"{'are' if len(changed) > 1 else 'is'} {where}{text.listed(named)}."
    )


def _pictures(result: MixtureComparison) -> list[Picture]:
    """The one that shows the answer comes first."""
    height, d = canvas.height_for_lines(len(result.posteriors)), len(result.columns)
    together = "Who clusters with whom, under A and the model least like it."
    drawn = [
        (figures.clusters, "The clusters under A.", 4.4, d > 1),
        (figures.densities, "The fits, over the data.", height + 0.4, figures.has_curves(result)),
        (figures.cluster_laws, "The number of clusters, before and after the data.", height, True),
        (figures.coclustering, together, 3, True),
    ]
    return [
        Picture(partial(draw, result), words, h) for draw, words, h, applies in drawn if applies
    ]
