"""What every view of mixtures says of its models: their names, kernels, cautions and JSON."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from priormerge import digits
from priormerge.mixtures.clustering import kernel_of
from priormerge.mixtures.compare import MODEL_FIELDS, PAIR_FIELDS, MixtureComparison, MixturePair
from priormerge.numerics.estimate import Simulated
from priormerge.questions.fields import fields_in, values
from priormerge.report import sensitivity, text
from priormerge.report.view import Record

_DIAGNOSTICS = fields_in("diagnostics", "rhat", "effective_draws", "is_reliable", "advice")
_PAIR_FIELDS = (
    *fields_in("", "priors", "places", "log_bayes_bounds", "cluster_count_distance"),
    *fields_in("", "largest_coclustering_change", "is_contradictory"),
    *PAIR_FIELDS,
)


def figure(number: Simulated[float]) -> str:
    """A simulated number with its standard error, or with a question mark if it has none."""
    if math.isinf(number.error):
        return f"{digits.roughly(number.value)}?"
    return digits.plus_minus(number.value, number.error)


def letters(places: Sequence[int]) -> str:
    """'A, B and D'."""
    return text.listed(list(map(text.letter, places)))


def pair_label(pair: MixturePair, word: str = "vs") -> str:
    """'A vs B'."""
    return f" {word} ".join(map(text.letter, pair.places))


def variants(result: MixtureComparison) -> list[str]:
    """What tells each model from others with its prior, such as ' with a wider kernel'."""
    if result.is_panel:
        words = [("narrower" if f < 1 else "wider") * (f != 1) for f in result.panel_factors]
        return [word and f" with a {word} kernel" for word in words]
    kernels = list(dict.fromkeys(map(kernel_of, result.posteriors)))
    numbers = (kernels.index(kernel_of(each)) + 1 for each in result.posteriors)
    return [f" with kernel {number}" * (len(kernels) > 1) for number in numbers]


def model_labels(result: MixtureComparison) -> list[str]:
    """'dp(alpha=1) (A)', or 'dp(alpha=1) with a wider kernel (F)'."""
    return [
        f"{text.prior_text(each.prior)}{variant} ({text.letter(place)})"
        for place, (each, variant) in enumerate(
            zip(result.posteriors, variants(result), strict=True)
        )
    ]


def kernel_sentences(
    posteriors: Sequence[Any], factors: Sequence[float] = (), columns: Sequence[str] | None = None
) -> list[str]:
    """Which kernel each model has. `factors` are those of a standard panel."""
    first, scaled = posteriors[0], [at for at, factor in enumerate(factors) if factor != 1]
    if kernel_of(first) is None:
        return []
    kernels = list(dict.fromkeys(each.kernel for each in posteriors[: 1 if factors else None]))
    texts = [each.text for each in kernels]
    if len(set(texts)) < len(texts):
        texts = list(map(str, kernels))
    sentences = [f"Kernel {number} is {words}." for number, words in enumerate(texts, 1)]
    sentences = sentences if kernels[1:] else [f"The kernel is {texts[0]}."]
    sentences += dict.fromkeys(note for each in kernels for note in each.notes(first.y, columns))
    if scaled:
        fixed = ", with the kernel fixed at what A learned" * first.kernel.is_learned
        whose = "its base" if first.kernel.is_discrete else "a cluster"
        times = text.listed([digits.setting(factors[at]) for at in scaled])
        sentences.append(f"{letters(scaled)} multiply the variance of {whose} by {times}{fixed}.")
    return sentences


def warnings(posteriors: Sequence[Any]) -> list[str]:
    """Which draws cannot be trusted, or only in part; why; and what to do."""
    unusable, unmixed = defaultdict(list), {}
    for place, each in enumerate(posteriors):
        if not each.diagnostics.is_usable:
            unusable[each.diagnostics.advice].append(place)
        elif not each.diagnostics.is_reliable:
            unmixed[place] = each.diagnostics
    found = [f"There is no verdict on {letters(at)}. {why}" for why, at in unusable.items()]
    if unmixed:
        worst = max(unmixed.values(), key=lambda d: ((d.thin or 1) * d.lengthening, d.rhat))
        advice = text.lowered(worst.advice).replace("(", "(at worst, " if len(unmixed) > 1 else "(")
        found.append(
            f"Under {letters(list(unmixed))}, {advice} Errors count how far "
            "the chains disagree, and a conclusion on which they disagree much is undecided."
        )
    return found


def posterior_record(posterior: Any) -> Record:
    """One model's figures, for JSON."""
    record = {"prior": posterior.prior} | values(MODEL_FIELDS, posterior)
    record["is_reweighted"] = posterior.run.log_weights is not None
    record["diagnostics"] = values(_DIAGNOSTICS, posterior)
    if not posterior.diagnostics.is_usable:
        return record | dict.fromkeys(("cluster_probabilities", "partition", "certainty"))
    law, most = posterior.cluster_probabilities, posterior.run.partitions.clusters.max()
    return record | {
        "cluster_probabilities": Simulated(law[:most], law.error[:most]),
        "partition": posterior.partition + 1,
        "certainty": posterior.certainty.round(3),
    }


def pair_record(pair: MixturePair) -> Record:
    """One pair's figures, for JSON. Observations count from 1, as in the text."""
    changed = {"changed_observations": pair.changed_observations + 1}
    return values(_PAIR_FIELDS, pair) | sensitivity.record(pair) | changed
