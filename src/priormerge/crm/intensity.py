"""Lévy intensities ρ_x(ds) P₀(dx), and finite mixtures of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import number_of_draws, positive_number, whole_number
from priormerge.crm.draws import Draws
from priormerge.crm.jumps import Jumps
from priormerge.crm.places import CellPlaces, SummedJumps
from priormerge.crm.sampling import FEWEST_JUMPS, CrmBatch, Method, sample_crm
from priormerge.data.bases import Base, ContinuousBase, WeightedPoints, as_base
from priormerge.errors import InputError, SolverError
from priormerge.numerics.expectation import WIDEST_SCORE

#: How many points stand for a continuous base, by default.
POINTS = 256
# The quantiles that cut a base on the line into cells: evenly, and finer in the tails.
_TAIL_EDGES = ndtr(np.linspace(-6, -2.7, 23))
_CELL_EDGES = np.union1d(np.linspace(0, 1, POINTS + 1), [_TAIL_EDGES, 1 - _TAIL_EDGES])

#: A trapezoid rule in a base's normal score. Its nodes are 0.02 apart in the middle, and reach ±7.
LATTICE_SCORES = np.sinh(np.linspace(-1, 1, POINTS) * np.arcsinh(WIDEST_SCORE))
LATTICE_WEIGHTS = np.hypot(1, LATTICE_SCORES) * np.exp(-(LATTICE_SCORES**2) / 2)
LATTICE_WEIGHTS /= LATTICE_WEIGHTS.sum()


@dataclass(frozen=True)
class Intensity:
    """The Lévy intensity ρ_x(ds) P₀(dx) of a completely random measure.

    The scaled and canonical forms are those of Catalano and Lavenant (2026).

    Args:
        jumps: One `Jumps` for all locations; a function from a location x to its `Jumps`; or, if
            the base is `WeightedPoints`, a list with one for each point.
        base: The probability measure P₀, as for a prior. None means labels.

    Where jumps vary over a continuous base, `canonical` and `mean_measure` are those of
    `discretized()`. Call that yourself to choose the number of points. `sample` takes the jumps to
    be constant within each of 302 cells of the line; in R^d its atoms lie on 256 points.
    """

    jumps: Any
    base: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", as_base(self.base))
        if self.is_homogeneous:
            return
        if not callable(self.jumps) and not isinstance(self.jumps, Sequence):
            raise InputError(f"jumps must be a Jumps, a function or a list, not {self.jumps!r}.")
        if self.base is None:
            raise InputError("Jumps that depend on location need a base: labels have no location.")
        if not callable(self.jumps):
            if not self.is_discrete or len(self.jumps) != len(self.base.points):
                raise InputError(
                    "A list of jumps needs WeightedPoints as its base, with one point of positive "
                    "weight for each."
                )
            object.__setattr__(self, "jumps", tuple(map(_as_jumps, self.jumps)))

    @property
    def is_homogeneous(self) -> bool:
        """Whether the jumps are the same at every location."""
        return isinstance(self.jumps, Jumps)

    @property
    def is_discrete(self) -> bool:
        """Whether the base is a list of points."""
        return isinstance(self.base, WeightedPoints)

    def jumps_at(self, location: Any) -> Jumps:
        """ρ_x, for jumps that are not given as a list."""
        if not (self.is_homogeneous or callable(self.jumps)):
            raise InputError("These jumps are a list: read jumps_by_point.")
        return self.jumps if self.is_homogeneous else _as_jumps(self.jumps(location))

    @cached_property
    def jumps_by_point(self) -> tuple[Jumps, ...]:
        """ρ_x at each point of the base, which must be discrete."""
        if not self.is_discrete:
            raise InputError("The base has no list of points; see discretized().")
        if isinstance(self.jumps, tuple):
            return self.jumps
        return tuple(map(self.jumps_at, self.base.points))

    @cached_property
    def mean(self) -> float:
        """The expected total mass: to 1e-8, but a quasi-Monte Carlo estimate on 4,096 points if
        the jumps vary over a continuous base in R^d.
        """
        if self.is_homogeneous:
            return float(self.jumps.mean)
        if self.is_discrete:
            return float(self.base.weights @ self._means)
        if isinstance(self.base, ContinuousBase):
            return _mean_on_line(self.jumps, self.base)
        return self.discretized(4096).mean

    @property
    def mean_measure(self) -> Base | None:
        """P: the mean of the scaled random measure."""
        return self.canonical().base

    def discretized(self, points: int = POINTS, rng: Seed = 0) -> "Intensity":
        """The intensity with a continuous base replaced by quasi-Monte Carlo points."""
        if self.base is None or self.is_discrete:
            return self
        if isinstance(self.base, ContinuousBase):
            positive_number("the mean", self.mean)  # points would hide an infinite mean
        points = whole_number("points", points, least=1)
        limits.refuse_above(limits.DENSE_COSTS, points, "points")
        return Intensity(self.jumps, WeightedPoints(*self.base.quadrature(points, rng)))

    def scaled(self) -> "Intensity":
        """The intensity of the random measure divided by its expected total mass."""
        if self.is_homogeneous:
            return Intensity(self.jumps.scaled(), self.base)
        if callable(self.jumps):
            return Intensity(partial(_divided, self.jumps, self.mean), self.base)
        return Intensity([jumps.transformed(divisor=self.mean) for jumps in self.jumps], self.base)

    def canonical(self) -> "Intensity":
        """The scaled intensity, factored so that the base is the mean measure and every ρ_x has
        mean one. The adapted distance is defined on this form.
        """
        if self.is_homogeneous:
            return self.scaled()
        if not self.is_discrete:
            return self.discretized().canonical()
        # Jumps shared by several points stay shared, and with them their quadrature.
        distinct = {id(jumps): jumps for jumps in self.jumps_by_point}
        unit = {
            key: jumps.transformed(divisor=self.mean, mass=self.mean / jumps.mean)
            for key, jumps in distinct.items()
        }
        base = WeightedPoints(self.base.points, self.base.weights * self._means)
        return Intensity([unit[id(jumps)] for jumps in self.jumps_by_point], base)

    def sample(
        self,
        size: int,
        rng: Seed = None,
        *,
        tolerance: float | None = None,
        method: Method = "ferguson-klass",
    ) -> Draws:
        """Draws of the random measure, not scaled. The keywords are those of `Posterior.sample`.

        If the jumps vary over given points, each point has one atom, and `tolerance` is
        0.001 × `mean` by default.
        """
        generator, size = np.random.default_rng(rng), number_of_draws(size, FEWEST_JUMPS)
        if self.is_homogeneous or not self.is_discrete:
            return self.draw(None, np.ones(size), generator, tolerance=tolerance, method=method)
        points, weights = self.base.points, self.base.weights
        number_of_draws(size, len(points))
        total = 1e-3 * self.mean if tolerance is None else positive_number("tolerance", tolerance)
        masses, variance, share = [], 0.0, total / len(points) ** 0.5
        for jumps, weight in zip(self.jumps_by_point, weights, strict=True):
            batch = CrmBatch(jumps, np.full(size, weight), np.ones(size))
            draws = sample_crm(batch, None, generator, tolerance=share, method=method)
            masses.append(draws.total_mass)
            variance += draws.truncation_error**2
        return Draws(
            np.transpose(masses).ravel(),
            np.concatenate([points] * size),
            len(points) * np.arange(size + 1),
            truncation_error=variance**0.5,
        )

    def draw(
        self, tilts: Floats | None, divisors: Floats, rng: np.random.Generator, **options: Any
    ) -> Draws:
        """Draw i has the jumps e^(-tilts[i]·s) ρ_x(ds), each divided by divisors[i].

        The options are those of `sample_crm`. Jumps that vary need a continuous base.
        """
        jumps, places = (self.jumps, self.base) if self.is_homogeneous else self._cells
        batch = CrmBatch(jumps, np.ones(len(divisors)), divisors, tilts)
        return sample_crm(batch, places, rng, **options)

    @cached_property
    def _cells(self) -> tuple[Jumps, CellPlaces]:
        """All the jumps, taken to be constant within cells of the base, and where they fall."""
        if isinstance(self.base, ContinuousBase):
            positive_number("the mean", self.mean)  # cells would hide an infinite mean
            points = self.base.distribution.ppf((_CELL_EDGES[1:] + _CELL_EDGES[:-1]) / 2)
            shares, within = np.diff(_CELL_EDGES), partial(_within_quantiles, self.base)
        else:
            points, shares = self.base.quadrature(POINTS)
            within = partial(_at_points, points)
        jumps = SummedJumps([self.jumps_at(point) for point in points], shares)
        if self.base.dimension == 1 and not math.isclose(jumps.mean, self.mean, rel_tol=0.05):
            raise SolverError("The jumps have too much mass in a sliver of the base to be drawn.")
        return jumps, CellPlaces(jumps, within)

    @property
    def _means(self) -> Floats:
        return np.array([jumps.mean for jumps in self.jumps_by_point])


@dataclass(frozen=True)
class RandomIntensity:
    """The intensity of a Cox CRM: one of `intensities`, with chances proportional to `weights`.

    Source: Catalano and Lavenant (2026).
    """

    intensities: Sequence[Intensity]
    weights: Any = None

    def __post_init__(self) -> None:
        intensities = tuple(self.intensities)
        if not intensities or not all(isinstance(each, Intensity) for each in intensities):
            raise InputError("A random intensity needs one or more Intensity objects.")
        given = [1.0] * len(intensities) if self.weights is None else list(self.weights)
        weights = [positive_number("a weight", weight, or_zero=True) for weight in given]
        if len(weights) != len(intensities) or not any(weights):
            raise InputError("Each intensity needs a weight, and not all of them may be 0.")
        object.__setattr__(self, "intensities", intensities)
        object.__setattr__(self, "weights", tuple(weight / sum(weights) for weight in weights))

    def scaled(self) -> "RandomIntensity":
        """Each intensity divided by its own expected total mass."""
        return RandomIntensity([each.scaled() for each in self.intensities], self.weights)

    def canonical(self) -> "RandomIntensity":
        """Each intensity in canonical form."""
        return RandomIntensity([each.canonical() for each in self.intensities], self.weights)

    def sample(self, size: int, rng: Seed = None, **options: Any) -> Draws:
        """Draws of the random measure, with the options of `Intensity.sample`."""
        generator, size = np.random.default_rng(rng), number_of_draws(size)
        sizes = generator.multinomial(size, self.weights)
        parts = [
            intensity.sample(share, generator, **options)
            for intensity, share in zip(self.intensities, sizes, strict=True)
            if share
        ]
        if len({(part.labels, part.atoms.shape[1:]) for part in parts}) > 1:
            raise InputError("The intensities of a random intensity must share one space.")
        return Draws.joined(parts)[generator.permutation(size)]


def lattice_places(base: Base) -> Floats:
    """The quantiles of a continuous base on the line at `LATTICE_SCORES`."""
    return places_at(base, LATTICE_SCORES)


def places_at(base: Base, scores: Floats) -> Floats:
    """The quantiles Φ(scores) of a continuous base on the line, each from its own tail."""
    law, tails = base.distribution, ndtr(-np.abs(scores))  # type: ignore[attr-defined]
    return np.where(scores < 0, law.ppf(tails), law.isf(tails))


def abrupt_scores(values: Floats) -> Floats:
    """The scores at which any of K positive functions, (K, POINTS) on the lattice, is not smooth.

    Adaptive quadrature must be told of them, or it may step over a narrow band or a far tail.
    """
    terms = values * LATTICE_WEIGHTS
    is_abrupt = np.abs(np.diff(terms, 4)) > 1e-6 * terms.sum(axis=1, keepdims=True)
    return LATTICE_SCORES[2:-2][is_abrupt.any(axis=0)]


def _as_jumps(jumps: Any) -> Jumps:
    if not isinstance(jumps, Jumps):
        raise InputError(
            f"Each location needs a Jumps, not {jumps!r}. For a density, use Jumps.from_density."
        )
    return jumps


def _divided(jumps: Callable[[Any], Jumps], divisor: float, location: Any) -> Jumps:
    return _as_jumps(jumps(location)).transformed(divisor=divisor)


def _within_quantiles(base: ContinuousBase, cells: Ints, rng: np.random.Generator) -> Floats:
    levels = _CELL_EDGES[cells] + np.diff(_CELL_EDGES)[cells] * rng.random(cells.shape)
    return base.distribution.ppf(np.clip(levels, 1e-300, 1 - 1e-16))


def _at_points(points: Floats, cells: Ints, rng: np.random.Generator) -> Floats:
    return points[cells]


def _mean_on_line(jumps: Callable[[Any], Jumps], base: ContinuousBase) -> float:
    from scipy.integrate import quad

    def local_means(tail: float) -> float:
        """At both ends together, since a level near 1 has too few digits to reach a far tail."""
        ends = float(base.distribution.ppf(tail)), float(base.distribution.isf(tail))
        return sum(_as_jumps(jumps(end)).mean if math.isfinite(end) else math.nan for end in ends)

    means = [_as_jumps(jumps(place)).mean for place in lattice_places(base).tolist()]
    breaks = ndtr(-np.abs(abrupt_scores(np.array([means])))).tolist() or None
    mean, _, parts, *trouble = quad(
        local_means, 0, 0.5, epsabs=0, epsrel=1e-8, limit=1000, points=breaks, full_output=True
    )
    # Extrapolation gives a divergent power a finite value, which is then below its own parts.
    if trouble or not mean > 0.99 * parts["rlist"][: parts["last"]].sum():
        raise InputError(
            "The intensity's mean is infinite, or too irregular over the base to find."
        )
    return float(mean)
