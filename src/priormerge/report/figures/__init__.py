"""Figures of the results.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them. A key to the
priors and the scale stand under the axes, so give a figure of your own `layout="constrained"`.
The colours are safe for colour-blind readers, and no global style is changed.
"""

from priormerge.report.figures.along_n import curves, terms
from priormerge.report.figures.distributions import allocations, predictive
from priormerge.report.figures.heat_map import sweep
from priormerge.report.figures.intervals import forecast, new_values, samples

__all__ = [
    "allocations",
    "curves",
    "forecast",
    "new_values",
    "predictive",
    "samples",
    "sweep",
    "terms",
]
