"""The views of `compare`, and of the distances alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.files.words import counted
from priormerge.merging.asymptotics import dirichlet_alpha
from priormerge.merging.compare import Comparison, Distances, PairComparison, PairDistance
from priormerge.merging.curve import FIELDS, Curve
from priormerge.merging.rate import LEVEL_SLOPE, Rate
from priormerge.merging.views import curves as along_n
from priormerge.merging.views import verdicts
from priormerge.report import canvas, sensitivity, text
from priormerge.report.document import Detail, Finding, Picture, Section, as_detail
from priormerge.report.view import Context, Record, View
from priormerge.species.views import accumulation
from priormerge.species.views import conclusions as species
from priormerge.species.views import range as range_view

_LEAST_SLOPE_ERROR = 0.02
_TITLE = "Distance between the posteriors"
# Rounding alone can make half of the measurements repeats.
_FEW_REPEATS = 0.4
_FOR_MIXTURES = (
    "These numbers seldom repeat, while these priors take every tie as a cluster. To model them as "
    "a mixture, use priormerge mixture."
)
_NOT_COMPARED = "Richness and diversity could not be compared, and may still depend on the prior."


class DistancesView(View[Distances]):
    """Each pair's bracket, and the bounds that gave it."""

    @property
    def distance(self) -> Distance:
        return self.result.pairs[0].distance

    def answer(self, context: Context) -> list[str]:
        pairs = self.result.pairs
        return [" ".join([*verdicts.answer(pairs, context.names), *_not_covered(pairs)])]

    def sections(self, context: Context) -> list[Section]:
        pairs, names = self.result.pairs, context.names
        found = [
            Finding(names.pair(pair.priors), _bounds_used(pair), pair.verdict) for pair in pairs
        ]
        title = _TITLE if self.distance.n else "Distance between the priors"
        return [verdicts.section(pairs, names, title), Section("Bounds", [Detail(*found)])]

    def record(self, context: Context) -> Record:
        return {"pairs": list(map(verdicts.record, self.result.pairs))}


class ComparisonView(View[Comparison]):
    """Each pair's verdict and conclusions and, as details, what its curve shows."""

    @property
    def distance(self) -> Distance:
        return self.result.pairs[0].distance

    def answer(self, context: Context) -> list[str]:
        pairs, names = self.result.pairs, context.names
        sentences = verdicts.answer(pairs, names)
        if context.holds("SampleComparison"):
            sentences[0] = f"With the samples pooled, {text.lowered(sentences[0])}"
        if stuck := [names.pair(pair.priors) for pair in pairs if pair.rate.is_stalled]:
            whom = f" for {text.listed(stuck)}" * (len(stuck) < len(pairs))
            sentences.append(
                "Nearly every observation is new, and more data of this kind is unlikely to "
                f"help{whom}."
            )
        if self.distance.space != "labels" and self.result.k > _FEW_REPEATS * self.result.n > 1:
            sentences.append(_FOR_MIXTURES)
        if obstacle := self.result.obstacle:
            return [" ".join(sentences), f"{_NOT_COMPARED} {obstacle}"]
        if not (found := self.result.implications):
            return [" ".join(sentences), " ".join(sensitivity.answer(pairs))]
        concluded = species.answer(found, names)
        limits = range_view.findings(found.range) if found.range else []
        return [" ".join(sentences), " ".join(concluded), " ".join(limits)]

    def sections(self, context: Context) -> list[Section]:
        pairs, names = self.result.pairs, context.names
        pooled = ", with the samples pooled" * context.holds("SampleComparison")
        conclusions = sensitivity.blocks({names.pair(pair.priors): pair for pair in pairs})
        growth = []
        if figures := self.result.implications:
            if figures.extrapolation:
                growth = [replace(accumulation.picture(figures), is_detail=bool(pooled))]
            both = species.main_columns(), species.hill_columns()
            every = (species.table(figures, names, each) for each in both)
            details = [each for each in conclusions if isinstance(each, Detail)]
            conclusions = [*species.overview(figures, names), Detail(*every), *details]
        bracket = verdicts.section(pairs, names, f"{_TITLE}{pooled}")
        order = _order_note(pairs[0].curve)
        found = [Finding(names.pair(pair.priors), findings(pair), pair.verdict) for pair in pairs]
        draw = partial(along_n.curves, self.result)
        curves = Picture(draw, f"{along_n.BRACKETS} {order}", canvas.height_for_lines(len(pairs)))
        terms = [
            Picture(partial(along_n.terms, pair, names=names), along_n.TERMS, is_detail=True)
            for pair in pairs
            if pair.distance.has_adapted and pair.distance.adapted > 0
        ]
        return [
            Section(f"Conclusions{pooled}", conclusions, growth),
            # The table of the samples ends with the pooled verdicts.
            Section(
                bracket.title, [as_detail(bracket.blocks)] if pooled else bracket.blocks, [curves]
            ),
            Section(f"Verdicts and rates{pooled}", [Detail(*found, order)], terms),
        ]

    def record(self, context: Context) -> Record:
        pairs = [
            verdicts.record(pair)
            | sensitivity.record(pair)
            | {"findings": findings(pair), "rate": pair.rate, "curve": curve_record(pair.curve)}
            for pair in self.result.pairs
        ]
        found = self.result.implications
        limits = range_view.record(found.range) if found and found.range else {}
        return {"pairs": pairs} | (species.record(found) if found else {}) | limits

    def method(self, context: Context) -> list[str]:
        result, found = self.result, self.result.implications
        methods = species.method(found) if found else []
        methods += range_view.method(found.range) if found and found.range else []
        return [verdicts.method(result.tolerance), *methods, *sensitivity.method(result.pairs)]

    def for_paper(self, context: Context) -> list[str]:
        result = self.result
        sentences = [
            f"The data hold n = {result.n:,} observations with k = {result.k:,} distinct values."
        ]
        if found := result.implications:
            sentences += [*found.censoring.notes, *species.for_paper(found, context.names)]
            sentences += range_view.findings(found.range) if found.range else []
        for pair in result.pairs:
            whose = context.names.both(pair.priors)
            sentences.append(verdicts.for_paper(pair.judgement, whose))
            if pair.rate.is_stalled:
                sentences.append(_stalled(pair.rate))
            sentences += sensitivity.sentences(pair, whose)
        return sentences


def curve_record(curve: Curve) -> Record:
    """A curve in the JSON."""
    record = {field: getattr(curve, field) for field in ("n", *FIELDS)}
    if curve.is_averaged:
        record |= {f"{field}_band": curve.band(field) for field in ("lower", "upper")}
    return record | {"random_orders": curve.replicates if curve.is_averaged else 0}


def _not_covered(pairs: Sequence[PairDistance]) -> list[str]:
    """A merged pair is easily taken to agree on everything."""
    distance = pairs[0].distance
    has_merged = any(pair.verdict == "merged" and pair.judgement.upper for pair in pairs)
    return [verdicts.NOT_COUNTS] * (has_merged and distance.space == "labels" and distance.n > 0)


def _bounds_used(pair: PairDistance) -> list[str]:
    distance = pair.distance
    return [
        verdicts.sentence(pair.judgement),
        f"Lower bound on W_BL: {distance.lower_method}. Upper bound: {distance.upper_method}.",
    ]


def findings(pair: PairComparison) -> list[str]:
    """Do they merge, at what rate, and monotonically?"""
    distance, rate = pair.distance, pair.rate
    sentences = [verdicts.sentence(pair.judgement)]
    if distance.upper == 0 and not pair.curve.upper.any():
        return sentences
    if pair.verdict == "merged" and pair.judgement.draws:
        sentences.append("No computed bound shows this, so no earlier size can be given for it.")
    elif rate.merged_from == pair.curve.n[0]:
        sentences.append("It is within the tolerance all along the curve.")
    elif rate.merged_from is not None:
        sentences.append(
            "Its computed bound stays within the tolerance from about "
            f"n = {_size(rate.merged_from, distance.n)} to the end of the data."
        )
    sentences += [*_speed(pair), _shape(pair)]
    return sentences + [_stalled(rate)] * rate.is_stalled


def _stalled(rate: Rate) -> str:
    """That more data will not help."""
    course = "is rising" if rate.lower_slope > -LEVEL_SLOPE else "has levelled off"
    return (
        f"The lower bound on W_BL {course} and k/n is not falling: more data of this kind is "
        "unlikely to help."
    )


def _size(size: int, most: int) -> str:
    """A size read off a curve, which has no more than three digits to give."""
    return f"{min(float(digits.up(size)), most):,.0f}"


def _speed(pair: PairComparison) -> list[str]:
    rate = pair.rate
    if math.isnan(rate.slope):
        return ["No rate can be measured from these sizes."]
    measured = (
        f"From n = {rate.slope_from:,} to {rate.slope_to:,} the upper bound on W_BL has log-log "
        "slope "
        f"{digits.plus_minus(rate.slope, max(rate.slope_error, _LEAST_SLOPE_ERROR))}, and "
        f"k grows like n^{digits.slope(rate.growth)}."
    )
    if math.isnan(rate.theoretical_slope):
        return [measured, "Theory gives no rate for this pair."]
    exponent = digits.slope(rate.theoretical_slope)
    if float(exponent) == 0:
        return [measured, "If k keeps to that, theory does not promise that W_BL falls."]
    is_for_any_data = None not in map(dirichlet_alpha, pair.priors)
    condition = "For any data" if is_for_any_data else "If k keeps to that"
    return [measured, f"{condition}, theory bounds W_BL by a multiple of n^{exponent}."]


def _shape(pair: PairComparison) -> str:
    rate, curve, n = pair.rate, pair.curve, pair.distance.n
    if rate.peak_n is None or rate.peak_upper is None:
        if rate.is_monotone:
            return "The upper bound on W_BL never rises by more than noise and rounding explain."
        return "The upper bound on W_BL never exceeds its start, but does not fall throughout."
    start = f"from {digits.up(curve.upper[0])} at n = {curve.n[0]:,}"
    if rate.peak_n == n:
        return f"The bound on W_BL rises {start}, and is greatest at the end of the data."
    peak = f"{digits.up(rate.peak_upper)} near n = {_size(rate.peak_n, n)}"
    return f"The upper bound on W_BL rises first, {start}, and peaks at {peak}."


def _order_note(curve: Curve) -> str:
    """In which order the data arrive along a curve."""
    if not curve.is_averaged:
        return "Curves and rates take the data in the order given."
    return f"Curves and rates are means over {counted(curve.replicates, 'random order')}."
