"""The spaces in which observations live: labels, the line, and any other metric space."""

from typing import Any

from priormerge.checks import positive_number
from priormerge.data.bases import Base, WeightedPoints
from priormerge.errors import InputError
from priormerge.spaces.space import LabelSpace, MeanMeasure, Space
from priormerge.transport.metrics import as_metric

__all__ = ["MeanMeasure", "Space", "space_for"]


def space_for(
    base: Base | None, other_base: Base | None, scale: float = 1.0, metric: Any = None
) -> Space:
    """The space that two priors' base measures and a metric imply."""
    scale = positive_number("scale", scale)
    if base is None and other_base is None:
        if metric is not None:
            raise InputError("A metric needs priors with a base measure on its points.")
        return LabelSpace(scale)
    if base is None or other_base is None:
        raise InputError(
            "Only one of the priors has a base measure. Give both a base, or neither for labels."
        )
    if base.dimension != other_base.dimension:
        raise InputError(
            f"The base measures have dimensions {base.dimension} and {other_base.dimension}."
        )
    if metric is None:
        if any(
            isinstance(side, WeightedPoints) and side.points.dtype.kind != "f"
            for side in (base, other_base)
        ):
            raise InputError("A base measure on named points needs a metric between them.")
        if base.dimension == 1:
            from priormerge.spaces.line_space import LineSpace

            return LineSpace(base, other_base, scale)
    from priormerge.spaces.point_space import PointSpace

    return PointSpace(base, other_base, scale, as_metric(metric))
