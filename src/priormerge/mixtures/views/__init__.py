"""Sentences, tables and figures. `VIEWS` names the view of each result."""

VIEWS = {
    "ChainDraws": "compare:DrawsAloneView",
    "MixtureComparison": "compare:MixturesView",
    "MixtureCurve": "sweep:MixtureCurveView",
    "MixtureSweep": "sweep:MixtureSweepView",
}
