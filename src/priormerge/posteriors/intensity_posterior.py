"""The posterior of a normalized CRM whose jumps may depend on location."""

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats
from priormerge.crm.intensity import Intensity
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.posteriors.crm_posterior import QuadraturePosterior

_PROBES = 16


class IntensityPosterior(QuadraturePosterior):
    """The posterior of James, Lijoi and Prünster (2009), for the normalized CRM of an intensity.

    The base must have no atoms. Integrals over it are good to about 1e-6 on the line; in R^d they
    are estimates on the points of `discretized()`. The time grows with the number of different
    jumps among the observed values. It has draws, but no simulated futures.
    """

    def __init__(self, intensity: Intensity, data: Data, prior: Any = None) -> None:
        if not isinstance(intensity, Intensity) or not isinstance(data, Data):
            raise InputError("An IntensityPosterior needs an Intensity and a Data.")
        base, points = intensity.base, data.points
        if base is None or base.has_atoms:
            raise InputError("The posterior needs a base without atoms; for labels, NormalizedCRM.")
        if data.n and (points is None or points[0].size != base.dimension):
            raise InputError(f"The data must be values of dimension {base.dimension}.")
        require_infinite_mass(intensity)
        super().__init__(prior or intensity, data, intensity)

    def tau(self, m: ArrayLike, u: ArrayLike, x: Any) -> Floats:
        """τ_(m,x)(u) = ∫ s^m e^(-us) ρ_x(ds)."""
        return self.intensity.jumps_at(x).tau(m, u)

    def new_value_density(self, x: Any) -> float:
        """The predictive's density at a new value x, with respect to the base."""
        return float(self.batch.new_value_density(np.array([x], dtype=np.float64))[0, 0])

    @property
    def repeat_probabilities(self) -> Floats:
        """The chance that the next observation is each of `data.points`."""
        return self.batch.predictive.seen[0, self._seen_classes()]

    @property
    def predictive_weights(self) -> Floats:
        raise InputError(
            "With jumps that depend on location, values with one count differ in weight. "
            "Read repeat_probabilities."
        )

    def _unseen_masses(self, size: int, rng: np.random.Generator) -> Floats:
        draws = self.sample(size, rng).normalized()
        return 1 - draws.weights[draws.offsets[:-1, None] + np.arange(self.data.k)].sum(axis=1)

    def expected_new_values(self, more: int) -> float:
        _refuse_futures()

    def _futures(self, steps: Iterable[int], rng: np.random.Generator) -> Iterator[Data]:
        _refuse_futures()


def require_infinite_mass(intensity: Intensity) -> None:
    """Refuse an intensity whose measure can be 0. Jumps that vary are judged at a few places."""
    places = [None] if intensity.is_homogeneous else intensity.base.quadrature(_PROBES)[0]
    if not any(intensity.jumps_at(place).has_infinite_mass for place in places):
        raise InputError(
            "The jumps are a finite intensity, so the random measure is 0 with positive "
            "probability and cannot be normalized. The density must not be integrable at 0."
        )


def _refuse_futures() -> NoReturn:
    raise InputError(
        "Future observations cannot be simulated for jumps that depend on location. "
        "Use sample for draws of the random measure."
    )
