"""Figures of the results.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them. The legend and
the notes stand under the axes, so give a figure of your own `layout="constrained"`.
The colours are safe for colour-blind readers, and no global style is changed.
"""

from priormerge.report.along_n import curves as curves
from priormerge.report.along_n import terms as terms
from priormerge.report.mixture_figures import cluster_laws as cluster_laws
from priormerge.report.mixture_figures import coclustering as coclustering
from priormerge.report.mixture_figures import densities as densities
from priormerge.report.views.check_view import counts as counts
from priormerge.report.views.extrapolate_view import accumulation as accumulation
from priormerge.report.views.forecast_view import forecast as forecast
from priormerge.report.views.mixture_sweep_view import mixture_curve as mixture_curve
from priormerge.report.views.mixture_sweep_view import mixture_sweep as mixture_sweep
from priormerge.report.views.predict_view import new_values as new_values
from priormerge.report.views.predict_view import predictive as predictive
from priormerge.report.views.samples_view import samples as samples
from priormerge.report.views.sweep_view import sweep as sweep
