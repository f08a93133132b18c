"""The columns that every table of distances has."""

from abc import abstractmethod
from typing import Any

from priormerge.arrays import Floats
from priormerge.distances.result import Distance
from priormerge.merging.verdict import Judgement
from priormerge.questions.tables import Row, Tabular

DISTANCE_COLUMNS = ("lower", "upper", "adapted", "jumps", "atoms", "error", "predictive")


def _array_of(field: str) -> Any:
    return property(lambda result: result.array(field), doc=f"`Distance.{field}`, as an array.")


class DistanceArrays(Tabular):
    """A result that holds many distances, and gives each numeric field of them as an array.

    The fields are those of `Distance`, such as `lower`, `upper` and `normalized_upper`.
    """

    @abstractmethod
    def array(self, field: str) -> Floats:
        """One field of `Distance`."""

    lower = _array_of("lower")
    upper = _array_of("upper")
    adapted = _array_of("adapted")
    jumps = _array_of("jumps")
    atoms = _array_of("atoms")
    error = _array_of("error")
    predictive = _array_of("predictive")
    predictive_error = _array_of("predictive_error")
    mean_bound = _array_of("mean_bound")
    normalized_lower = _array_of("normalized_lower")
    normalized_upper = _array_of("normalized_upper")


def distance_cells(distance: Distance | None) -> Row:
    """The columns that every table gives for a distance; empty cells if there is none."""
    return {
        name: None if distance is None else float(getattr(distance, name))
        for name in DISTANCE_COLUMNS
    }


def judgement_cells(distance: Distance | None, judgement: Judgement | None) -> Row:
    """The columns that say what a verdict rests on; empty cells if there is none."""
    return {
        "normalized_upper": distance and distance.normalized_upper,
        "verdict_lower": judgement and judgement.lower,
        "verdict_upper": judgement and judgement.upper,
        "decided_by": judgement and judgement.decided_by,
        "draws": judgement and judgement.draws,
    }
