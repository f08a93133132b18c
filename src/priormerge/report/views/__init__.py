"""The register of views: each result's class, and the `View` that shows it.

A view is imported only when its result is shown, so no command pays for another's imports.
"""

import pkgutil
from collections.abc import Sequence
from typing import Any

from priormerge.errors import InputError
from priormerge.report.view import View

_VIEWS = {
    "ChainDraws": "mixture_view:DrawsAloneView",
    "Check": "check_view:ChecksView",
    "ClusterCounts": "clusters_view:ClustersView",
    "Comparison": "compare_view:ComparisonView",
    "Distances": "compare_view:DistancesView",
    "Extrapolation": "extrapolate_view:ExtrapolationView",
    "Fits": "fit_view:FitsView",
    "Forecast": "forecast_view:ForecastView",
    "Implications": "predict_view:PredictionsView",
    "MixtureComparison": "mixture_view:MixturesView",
    "MixtureCurve": "mixture_sweep_view:MixtureCurveView",
    "MixtureSweep": "mixture_sweep_view:MixtureSweepView",
    "NoForecast": "forecast_view:ForecastView",
    "Regimes": "regime_view:RegimesView",
    "SampleComparison": "samples_view:SamplesView",
    "SampleExtrapolations": "extrapolate_view:SampleExtrapolationsView",
    "SampleFits": "fit_view:SampleFitsView",
    "SamplePredictions": "predict_view:SamplePredictionsView",
    "Sweep": "sweep_view:SweepView",
}


def views_of(results: Sequence[object]) -> list[View[Any]]:
    """A view for each result, in order. One that `gathers` takes all the results of its kind."""
    kinds = list(map(_kind_of, results))
    views = []
    for place, kind in enumerate(kinds):
        if not kind.gathers:
            views.append(kind(results[place]))
        elif kinds.index(kind) == place:
            views.append(kind([each for at, each in enumerate(results) if kinds[at] is kind]))
    return views


def _kind_of(result: object) -> type[View[Any]]:
    for ancestor in type(result).__mro__:
        if ancestor.__name__ in _VIEWS:
            return pkgutil.resolve_name(f"{__name__}.{_VIEWS[ancestor.__name__]}")
    raise InputError(
        "A report takes results such as those of compare, forecast, implications and sweep, "
        f"not a {type(result).__name__}."
    )
