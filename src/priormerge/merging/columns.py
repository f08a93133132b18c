"""The columns that every table of distances has."""

from abc import abstractmethod
from typing import Any

from priormerge.arrays import Floats
from priormerge.questions.fields import Field, fields_in
from priormerge.questions.tables import Tabular

DISTANCE_COLUMNS = ("lower", "upper", "adapted", "jumps", "atoms", "error", "predictive")
#: Each is read from an entry that has a `distance` and a `judgement`.
BRACKET = (*fields_in("distance", *DISTANCE_COLUMNS), Field("verdict", "judgement.verdict"))
SCALE = Field("scale", "distance.scale")
BASIS = (
    *fields_in("distance", "predictive_error", "normalized_upper"),
    Field("verdict_lower", "judgement.lower"),
    Field("verdict_upper", "judgement.upper"),
    *fields_in("judgement", "decided_by", "draws"),
)
#: Of an entry that has two `priors`.
PRIORS = (
    Field("first", lambda pair: str(pair.priors[0])),
    Field("second", lambda pair: str(pair.priors[1])),
)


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
