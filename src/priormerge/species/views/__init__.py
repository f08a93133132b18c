"""Sentences, tables and figures. `VIEWS` names the view of each result."""

VIEWS = {
    "Check": "check:ChecksView",
    "ClusterCounts": "clusters:ClustersView",
    "Diversity": "diversity:DiversityView",
    "Extrapolation": "extrapolate:ExtrapolationView",
    "Fits": "fit:FitsView",
    "Implications": "predict:PredictionsView",
    "PriorRange": "range:PriorRangeView",
}
