"""Putting results together into one document."""

from collections.abc import Sequence
from importlib.metadata import version

from priormerge import digits
from priormerge.analysis.allocations import AllocationComparison
from priormerge.analysis.choosing import Choice
from priormerge.analysis.comparison import Comparison
from priormerge.analysis.forecasting import Forecast
from priormerge.analysis.inference import Implications
from priormerge.analysis.samples import SampleComparison
from priormerge.analysis.sweeping import Sweep
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.priors.prior import Prior
from priormerge.report import group_sections, paper, sections, text, wording
from priormerge.report.document import Document, Provenance, Section, Table
from priormerge.report.samples import fullest
from priormerge.report.summaries import Clusters, Distances, Fits, NoForecast, Regimes
from priormerge.report.text import Names


def compose(results: Sequence[object], provenance: Provenance) -> Document:
    """The priors, and then each result in turn. Forecasts share a section."""
    choice, scale = choice_of(results), scale_note_of(results)
    names = Names(choice.priors, choice.used_data or bool(provenance.prior_note))
    parts = []
    if choice.priors:
        key = Table(["", "prior"], names.key, words=["", "prior"])
        notes = provenance.prior_note or wording.choice_note(choice), scale
        parts.append(Section("Priors", [key, *filter(None, notes)]))
    forecasts = [each for each in results if isinstance(each, Forecast | NoForecast)]
    has_samples = any(isinstance(each, SampleComparison) for each in results)
    has_comparison = any(isinstance(each, Comparison) for each in results)
    for result in results:
        if not isinstance(result, Forecast | NoForecast):
            parts += _sections(result, names, has_samples)
        elif result is forecasts[0]:
            parts.append(sections.forecasts(forecasts, names, is_detail=has_comparison))

    for_paper = paper.paragraph(
        results, choice, names, list(filter(None, [provenance.prior_note, scale]))
    )
    settings = {f"Prior {text.letter(at)}": str(prior) for at, prior in enumerate(choice.priors)}
    if tolerances := [each.tolerance for each in results if hasattr(each, "tolerance")]:
        settings["Tolerance"] = digits.setting(tolerances[0])
    if scale and (distance := distance_of(results)):
        settings["Scale"] = repr(float(distance.scale)).removesuffix(".0")
    settings |= {**provenance.settings, "Version": f"priormerge {version('priormerge')}"}
    return Document(provenance.source, parts, for_paper, settings)


def choice_of(results: Sequence[object]) -> Choice:
    """The priors that the results are about."""
    for result in results:
        holder = fullest(result) if isinstance(result, SampleComparison) else result
        if isinstance(choice := getattr(holder, "choice", None), Choice):
            return choice
    groups: list[Sequence[Prior]] = [
        [each.reference] for each in results if isinstance(each, Sweep)
    ]
    groups += [each.priors for each in results if isinstance(each, Forecast)]
    return Choice(Names.among(groups).priors, "given")


def distance_of(results: Sequence[object]) -> Distance | None:
    """Any distance among the results, which tells their space and their scale."""
    for result in results:
        match result:
            case Comparison() | Distances():
                return result.pairs[0].distance
            case SampleComparison():
                return fullest(result).pairs[0].distance
            case Forecast():
                return result.distance
            case Sweep():
                return result.distances[0]
    return None


def scale_note_of(results: Sequence[object]) -> str | None:
    """The sentence on the scale, if the results have one."""
    distance = distance_of(results)
    return wording.scale_note(distance) if distance else None


def _sections(result: object, names: Names, has_samples: bool) -> list[Section]:
    match result:
        case Comparison():
            return sections.comparison(result, names, is_pooled=has_samples)
        case SampleComparison():
            return [group_sections.samples(result)]
        case AllocationComparison():
            return [group_sections.allocations(result, names)]
        case Implications():
            return [sections.implications(result, names)]
        case Sweep():
            return [sections.sweep(result, names)]
        case Distances():
            return [sections.distances(result, names)]
        case Fits():
            return [sections.fits(result)]
        case Clusters():
            return sections.clusters(result, names)
        case Regimes():
            return [sections.regimes(result, names)]
    raise InputError(
        "A report takes the results of compare, compare_samples, compare_allocations, forecast, "
        f"implications and sweep, not a {type(result).__name__}."
    )
