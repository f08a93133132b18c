"""Figures of the results.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them. The legend and
the notes stand under the axes, so give a figure of your own `layout="constrained"`.
The colours are safe for colour-blind readers, and no global style is changed.
"""

from priormerge.report.along_n import curves as curves
from priormerge.report.along_n import terms as terms
from priormerge.report.views.allocations_view import allocations as allocations
from priormerge.report.views.check_view import counts as counts
from priormerge.report.views.extrapolate_view import accumulation as accumulation
from priormerge.report.views.forecast_view import forecast as forecast
from priormerge.report.views.predict_view import new_values as new_values
from priormerge.report.views.predict_view import predictive as predictive
from priormerge.report.views.samples_view import samples as samples
from priormerge.report.views.sweep_view import sweep as sweep
