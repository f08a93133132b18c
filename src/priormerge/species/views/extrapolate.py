"""The view of what the rare counts say of the labels not yet seen."""

from __future__ import annotations

import math
from collections.abc import Mapping
from statistics import median

from priormerge import digits
from priormerge.data.observations import Data
from priormerge.data.pooling import LEAST_UNITS
from priormerge.data.survey import Survey
from priormerge.questions.samples import BySample
from priormerge.report import samples as by_sample
from priormerge.report import text
from priormerge.report.document import Detail, Section, Table
from priormerge.report.view import Context, Parts, Record, SampleView
from priormerge.species.estimates import Ranged
from priormerge.species.extrapolate import Extrapolation
from priormerge.species.rare_counts import CHECKED_FOLD
from priormerge.species.views import accumulation
from priormerge.species.views import range as any_prior

_METHOD = (
    "the labels seen up to 20 times were fitted with the extended negative binomial of Engen "
    "(1974), whose exponent may drift, and with up to three levels of equal abundance"
)


class ExtrapolationView(SampleView[Extrapolation]):
    """The unseen share, and the new labels at each size asked for."""

    title = "How much is still unseen?"

    def answer(self, context: Context) -> list[str]:
        result = self.result
        # What looks cut off is said where the data are described.
        notes = [note for note in result.notes if note not in result.censoring.notes]
        paragraphs = _estimates(result), assumptions(result), notes
        return [" ".join(words) for words in paragraphs if words]

    def sections(self, context: Context) -> list[Section]:
        result, curve = self.result, self.result.curve
        interval = f"{digits.percent(result.level)} interval"
        sizes = f"{result.range.classes.unit}s"
        ahead = [
            [
                f"{more:,}",
                _about(x),
                digits.interval(*x[1:]),
                any_prior.new_labels(result.range, at),
            ]
            for at, (more, x) in enumerate(zip(result.more, result.ahead, strict=True))
        ]
        whole = [
            [f"{n:,}", digits.amount(value), digits.interval(low, high)]
            for n, value, low, high in zip(
                curve.n, curve.distinct, curve.low, curve.high, strict=True
            )
        ]
        details = Detail(
            Table([sizes, "distinct labels", f"{digits.percent(result.level)} of samples"], whole),
            f"Up to the {result.size:,} {sizes} in hand, these are exact means over "
            "subsamples, and their spread, which is no interval for the population."
            + f" Beyond that, {_METHOD}."
            * result.is_estimable,
        )
        table = Table([f"more {sizes}", "new labels", interval, "mean, any prior"], ahead)
        blocks = [table, any_prior.populations(result.range)] * result.is_estimable
        pictures = [accumulation.picture(result)]
        return [Section("What the rare counts say", [*blocks, details], pictures)]

    def record(self, context: Context) -> Record:
        result = self.result
        fields = ("level", "more", "new_values", "low", "high", "notes", "curve", "coverage")
        figures = ("unseen_share", "entropy", "simpson", "hill_shannon", "hill_simpson", "needed")
        return any_prior.record(result.range, is_brief=not context.holds("Extrapolation")) | {
            "extrapolation": {
                **{name: getattr(result, name)._asdict() for name in figures},
                "units": result.size if isinstance(result.data, Survey) else None,
                **{field: getattr(result, field) for field in fields},
                "removed": result.removed and result.removed._asdict(),
                "counted_from": result.censoring.counted_from,
                "lumped_from": result.censoring.lumped_from,
            }
        }

    def method(self, context: Context) -> list[str]:
        own = [f"To estimate the labels not yet seen, {_METHOD}."] * self.result.is_estimable
        return own + any_prior.method(self.result.range)

    def for_paper(self, context: Context) -> list[str]:
        return [*_estimates(self.result), *assumptions(self.result), *self.result.notes]

    @classmethod
    def summary(cls, samples: BySample[Extrapolation], context: Context) -> list[str]:
        pooled = samples.pooled.result if samples.pooled else None
        paragraphs = summary(samples.found), of_pooled(pooled), cautions(samples.found)
        return list(map(" ".join, paragraphs))

    def cells(self, context: Context) -> dict[str, str]:
        result = self.result
        needed = {f"to {digits.percent(result.coverage)}": _needed(result, result.needed.value)}
        return cells(result) | needed

    @classmethod
    def under_table(cls, samples: BySample[Extrapolation], context: Context) -> Parts:
        found, goal = samples.found, digits.percent(samples.fullest.coverage)
        note = (
            f"{legend(found, samples.fullest)} The last column is how many more it takes to "
            f"reach {goal} coverage. The CSV and the JSON have every figure."
        )
        return [note, remarks(found)], accumulation.picture_of_samples(found, samples)


def summary(samples: Mapping[str, Extrapolation]) -> list[str]:
    """The range of the unseen share over the samples."""
    shares = [each.unseen_share.value for each in samples.values() if each.is_estimable]
    if not shares:
        return ["The rare counts give no estimate in any sample."] * bool(samples)
    least, middle, most = (digits.share(pick(shares)) for pick in (min, median, max))
    extent = f"about {least} of a sample's population"
    if least != most:
        extent = f"from {least} to {most} of a sample's population, with a median of {middle}"
    are_surveys = isinstance(next(iter(samples.values())).data, Survey)
    if are_surveys:
        extent = extent.replace("a sample's population", "the labels in a unit")
    independent = "units" if are_surveys else "individuals"
    return [
        f"The rare counts suggest that labels not yet seen make up {extent}.",
        f"Within a sample, {independent} are taken as independent.",
    ]


def of_pooled(result: Extrapolation | None) -> list[str]:
    """The answer for all the samples together, and what it takes as independent."""
    if result is None:
        return []
    if not isinstance(result.data, Survey):
        return [f"With under {LEAST_UNITS} samples, pooled individuals are taken as independent."]
    first, *rest = findings(result)
    opening = f"Pooled, with the {result.size:,} samples as the units, {text.lowered(first)}"
    return [opening, *rest, *effort(result), *result.notes]


def legend(samples: Mapping[str, Extrapolation], pooled: Extrapolation) -> str:
    """What `cells` are."""
    every = samples.values() or [pooled]
    ahead = {any_prior.further(each.range, each.more[0]) for each in every}
    further = ahead.pop() if len(ahead) == 1 else "as many again"
    units = any_prior.further(pooled.range, pooled.more[0])
    is_unlike = isinstance(pooled.data, Survey) and pooled not in every
    parts = ["the unseen share", f"the new labels in {further}"]
    if any(isinstance(each.data, Data) for each in every):
        parts.append("the Shannon diversity, as a number of equally common labels")
    presences = f" The pooled row counts presences, not individuals, and looks at {units}."
    return f"From the rare counts: {text.listed(parts)}.{presences * is_unlike}"


def cautions(samples: Mapping[str, Extrapolation]) -> list[str]:
    """Which samples look cut off, and what their figures then mean."""
    removed = (
        "the rarest labels look removed: any estimate is for the sample before the removal, and "
        "holds only if those labels were real."
    )
    lumped = "the last bin looks lumped, so the figures are upper estimates (≤)."
    return [
        *by_sample.where([n for n, each in samples.items() if each.censoring.lacks_rare], removed),
        *by_sample.where([n for n, each in samples.items() if each.is_at_most], lumped),
    ]


def remarks(samples: Mapping[str, Extrapolation]) -> Detail:
    """All the samples' notes."""
    return Detail(*by_sample.notes((name, " ".join(each.notes)) for name, each in samples.items()))


def cells(result: Extrapolation) -> dict[str, str]:
    """One sample's unseen share, its new labels at the first size, and its diversity."""
    if not result.is_estimable:
        return {}
    bound = "≤" * result.is_at_most
    # A survey's diversity is of presences, and would mislead in the same column.
    shannon = {"Shannon": bound + _about(result.hill_shannon)}
    return {
        "unseen": bound + digits.share(result.unseen_share.value, 2),
        "new": bound + _about(result.ahead[0]),
        f"{digits.percent(result.level)} interval": digits.interval(result.low[0], result.high[0]),
    } | ({} if isinstance(result.data, Survey) else shannon)


def _estimates(result: Extrapolation) -> list[str]:
    return findings(result) + (effort(result) + diversity(result) if result.is_estimable else [])


def findings(result: Extrapolation) -> list[str]:
    """The unseen share and the new labels at the first size, as sentences."""
    if not result.is_estimable:
        fault = "scaled up" if result.censoring.multiple_of > 1 else "cut off"
        return [f"These counts look {fault}, and cannot say how many labels are unseen."]
    interval = f"{digits.percent(result.level)} interval"
    about = "at most about" if result.is_at_most else "about"
    share, low, high = result.unseen_share
    part = digits.share(share, digits.places_within(share, low, high))
    opening = "The rare counts suggest"
    whole = "labels in a unit" if isinstance(result.data, Survey) else "population"
    if result.removed:
        opening = (
            f"The counts that remain suggest that about {_about(result.removed)} labels were "
            f"removed ({interval}: {' to '.join(digits.rough_range(*result.removed[1:]))}), and"
        )
    return [
        f"{opening} that labels not yet seen make up {about} {part} of the "
        f"{whole} ({interval}: {digits.interval(100 * low, 100 * high)}%).",
        f"{any_prior.further(result.range, result.more[0])} should bring {about} "
        f"{_about(result.ahead[0])} new labels ({digits.interval(*result.ahead[0][1:])}).",
    ]


def effort(result: Extrapolation) -> list[str]:
    """How many more it takes to reach the coverage, as a sentence."""
    if not result.is_estimable:
        return []
    goal, (value, low, high) = f"{digits.percent(result.coverage)} coverage", result.needed
    kind = f"{result.range.classes.unit}s"
    if high == 0:
        return [f"The data are past {goal} already."]
    least, most = digits.rough_range(low, high)
    if value == 0:
        extent = f"up to {most}" if high < math.inf else "many"
        return [f"It has probably reached {goal}, but that may take {extent} more {kind}."]
    if value == math.inf:
        sure = "is" if low == math.inf else f"takes at least {least} more {kind}, and may be"
        return [f"To reach {goal} {sure} beyond {CHECKED_FOLD} times the data."]
    ends = (
        f"{least} to {most}"
        if high < math.inf
        else f"{least} to over {CHECKED_FOLD} times the data"
    )
    return [f"To reach {goal} takes about {digits.roughly(value)} more {kind} ({ends})."]


def _needed(result: Extrapolation, count: float) -> str:
    if not math.isfinite(count):
        return f">{CHECKED_FOLD}x" if result.is_estimable else digits.MISSING
    return digits.roughly(count) + " units" * isinstance(result.data, Survey)


def diversity(result: Extrapolation) -> list[str]:
    """The Hill numbers of order 1 and 2, as a sentence."""
    shannon, simpson = _hill(result.hill_shannon), _hill(result.hill_simpson)
    whose = "presences" if isinstance(result.data, Survey) else "population"
    about = "at most about" if result.is_at_most else "about"
    return [
        f"The diversity of the {whose} is that of {about} {shannon} equally common labels by "
        f"entropy, and {simpson} by Simpson's index."
    ]


def assumptions(result: Extrapolation) -> list[str]:
    """Which interval assumes what."""
    if not result.is_estimable:
        return []
    shape = "the abundances of the unseen labels continue the pattern of those seen"
    independent = "units" if isinstance(result.data, Survey) else "individuals"
    return [
        f"These intervals take the {independent} as independent, and assume that {shape}.",
        *any_prior.findings(result.range),
    ]


def _hill(figure: Ranged) -> str:
    return f"{_about(figure)} ({digits.interval(figure.low, figure.high)})"


def _about(figure: Ranged) -> str:
    """To three digits or, in a narrow interval, more."""
    return digits.amount(float(f"{figure.value:.{digits.places_within(*figure)}g}"))
