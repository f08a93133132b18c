"""The posterior of a normalized CRM whose jumps may depend on location."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import ndtr

from priormerge.arrays import Floats
from priormerge.errors import InputError, SolverError
from priormerge.measures.bases import ContinuousBase
from priormerge.measures.data import Data
from priormerge.measures.intensity import Intensity
from priormerge.measures.jumps import Jumps
from priormerge.measures.jumps.tilted import TiltedLaws
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.posteriors.latent_u import LatentU
from priormerge.posteriors.mixing import Mixing


@dataclass(frozen=True, eq=False)
class IntensityPosterior:
    """The James-Lijoi-Prünster posterior of the normalized CRM with this intensity.

    The base must have no atoms, and the data one or more values. Integrals over the base are good
    to about 1e-6 on the line; in R^d they are estimates on the points of `discretized()`.
    The time grows with the number of different jumps among the observed values.
    """

    intensity: Intensity
    data: Data

    def __post_init__(self) -> None:
        if not isinstance(self.intensity, Intensity) or not isinstance(self.data, Data):
            raise InputError("An IntensityPosterior needs an Intensity and a Data.")
        base, points = self.intensity.base, self.data.points
        if base is None or base.has_atoms:
            raise InputError("The posterior needs a base without atoms; for labels, NormalizedCRM.")
        if points is None or not len(points) or points[0].size != base.dimension:
            raise InputError(f"The data must be one or more values of dimension {base.dimension}.")
        if not any(jumps.has_infinite_mass for jumps in self._shares):
            raise InputError("A finite intensity can give the measure 0, and cannot be normalized.")

    def psi(self, u: ArrayLike) -> Floats:
        """ψ(u) = ∫∫ (1 - e^(-us)) ρ_x(ds) P₀(dx)."""
        return np.sum(
            [share * jumps.laplace_exponent(u) for jumps, share in self._shares.items()], 0
        )

    def tau(self, m: ArrayLike, u: ArrayLike, x: Any) -> Floats:
        """τ_(m,x)(u) = ∫ s^m e^(-us) ρ_x(ds)."""
        return self.intensity.jumps_at(x).tau(m, u)

    @property
    def latent(self) -> LatentU:
        """The law of U."""
        return self._mixing.latent

    @property
    def new_value_probability(self) -> float:
        """The chance that the next observation has not been seen."""
        return float(self._mixing.predictive[0])

    def new_value_density(self, x: Any) -> float:
        """The predictive's density at a new value x, with respect to the base."""

        def at(log_u: Floats) -> Floats:
            laws = TiltedLaws(self.intensity.jumps_at(x), np.ones(log_u.size), log_u.ravel())
            return np.exp(log_u + laws.log_tau.reshape(log_u.shape))

        return self.latent.expect(at) / self.data.n

    @property
    def repeat_probabilities(self) -> Floats:
        """The chance that the next observation is each of `data.points`."""
        chances, start = np.empty(self.data.k), 1
        counts = np.asarray(self.data.counts)
        for values, (_, data) in zip(self._groups.values(), self._mixing.seen, strict=True):
            classes = np.searchsorted(data.sizes, counts[values])
            chances[values] = self._mixing.predictive[start + classes]
            start += len(data.sizes)
        return chances

    @cached_property
    def _mixing(self) -> Mixing:
        counts = np.asarray(self.data.counts)
        seen = [(jumps, Data.from_counts(counts[values])) for jumps, values in self._groups.items()]
        return Mixing(list(self._shares.items()), seen)

    @cached_property
    def _groups(self) -> dict[Jumps, list[int]]:
        """The observed values, by their jumps."""
        groups = defaultdict(list)
        for index, point in enumerate(np.asarray(self.data.points)):
            groups[self.intensity.jumps_at(point)].append(index)
        return groups

    @cached_property
    def _shares(self) -> dict[Jumps, float]:
        """The base, by its jumps."""
        if isinstance(self.intensity.base, ContinuousBase):
            points, weights = self._rule_on_line()
        else:
            base = self.intensity.discretized().base
            points, weights = base.points, base.weights
        shares: dict[Jumps, float] = defaultdict(float)
        for point, weight in zip(points, weights, strict=True):
            shares[self.intensity.jumps_at(point)] += weight
        return shares

    def _rule_on_line(self) -> tuple[Floats, Floats]:
        """Gauss rules in the base's normal score, on intervals adapted to ψ_x at likely u."""
        from scipy.integrate import quad_vec

        quantile = self.intensity.base.distribution.ppf
        u = np.geomspace(1e-2, 1e2 * self.data.n, 5) / self.intensity.mean

        def psi(z: float) -> Floats:
            jumps = self.intensity.jumps_at(float(quantile(ndtr(z))))
            return jumps.laplace_exponent(u) * np.exp(-z * z / 2)

        unit = np.sum([psi(z) for z in range(-3, 4)], axis=0)
        *_, found = quad_vec(
            lambda z: psi(z) / unit,
            -WIDEST_SCORE,
            WIDEST_SCORE,
            epsrel=1e-7,
            limit=500,
            full_output=True,
        )
        if not found.success:
            raise SolverError("The jumps vary too irregularly over the base to be integrated.")
        nodes, weights = leggauss(15)
        middles, halves = found.intervals.mean(axis=1)[:, None], np.diff(found.intervals) / 2
        z = (middles + halves * nodes).ravel()
        weights = (halves * weights).ravel() * np.exp(-z * z / 2)
        return quantile(ndtr(z)), weights / weights.sum()
