"""Sentences, tables and figures. `VIEWS` names the view of each result."""

VIEWS = {
    "Comparison": "compare:ComparisonView",
    "Distances": "compare:DistancesView",
    "Forecast": "forecast:ForecastView",
    "NoForecast": "forecast:ForecastView",
    "Regimes": "regime:RegimesView",
    "SampleVerdicts": "samples:SampleVerdictsView",
    "SurveyComparison": "surveys:SurveyView",
    "Sweep": "sweep:SweepView",
}
