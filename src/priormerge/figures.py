"""Figures of the results.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them. The legend and
the notes stand under the axes, so give a figure of your own `layout="constrained"`.
The colours are safe for colour-blind readers, and no global style is changed.
"""

from priormerge.merging.views.curves import curves as curves
from priormerge.merging.views.curves import terms as terms
from priormerge.merging.views.forecast import forecast as forecast
from priormerge.merging.views.samples import samples as samples
from priormerge.merging.views.sweep import sweep as sweep
from priormerge.mixtures.views.figures import cluster_laws as cluster_laws
from priormerge.mixtures.views.figures import clusters as clusters
from priormerge.mixtures.views.figures import coclustering as coclustering
from priormerge.mixtures.views.figures import densities as densities
from priormerge.mixtures.views.sweep import mixture_curve as mixture_curve
from priormerge.mixtures.views.sweep import mixture_sweep as mixture_sweep
from priormerge.species.views.accumulation import accumulation as accumulation
from priormerge.species.views.check import counts as counts
from priormerge.species.views.diversity import diversity as diversity
from priormerge.species.views.diversity import diversity_ranking as diversity_ranking
from priormerge.species.views.predict import new_values as new_values
from priormerge.species.views.predict import predictive as predictive
