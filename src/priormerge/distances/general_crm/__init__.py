"""Bounds on W_BL when a prior is a general CRM, whose posterior is known only by quadrature."""

from priormerge.distances.general_crm.bracket import general_distance

__all__ = ["general_distance"]
