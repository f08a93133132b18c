"""Base measures on the line or on given points, and the reading of what users pass as `base`."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats, Seed
from priormerge.data.base import Base
from priormerge.data.cdf_table import CdfTable
from priormerge.data.multivariate import MultivariateBase, ProductBase, sobol_points
from priormerge.data.univariate import Univariate, is_univariate
from priormerge.errors import InputError, LimitError

__all__ = ["Base", "ContinuousBase", "DiscreteBase", "WeightedPoints", "as_base"]

# Half-widths of the window of integers, and the mass that may lie outside each.
_WINDOWS = ((2**6, 1e-14), (2**10, 1e-13), (2**14, 1e-9), (2**17, 1e-6), (2**20, 1e-2))


class ContinuousBase(Base):
    """A continuous SciPy distribution on the line."""

    def __init__(self, distribution: Univariate) -> None:
        self.distribution = distribution

    @cached_property
    def table(self) -> CdfTable:
        return _shared_table(self.distribution)

    def sample(self, size: int, rng: Seed) -> Floats:
        return self.distribution.sample(size, rng)

    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        levels = np.sort(sobol_points(size, 1, rng)[:, 0])
        return self.distribution.ppf(levels), np.full(size, 1 / size)

    def cdf(self, x: ArrayLike) -> Floats:
        return self.distribution.cdf(x)

    def log_density(self, points: Floats) -> Floats:
        return self.distribution.logpdf(points)

    def __str__(self) -> str:
        return str(self.distribution)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContinuousBase) and self.distribution == other.distribution

    def __hash__(self) -> int:
        return hash(self.distribution)


# A sweep builds many priors on one base.
_shared_table = lru_cache(maxsize=16)(CdfTable.of)


class WeightedPoints(Base):
    """A base measure on finitely many points.

    `points` are numbers of shape (m,) or (m, d), or the labels of a `DistanceMatrix`. `weights` are
    equal by default, and are divided by their sum: the total mass is the prior's own parameter.
    """

    has_atoms = True

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        places = np.array(points)
        if places.ndim not in (1, 2) or not places.size:
            raise InputError("Weighted points need at least one point, of shape (m,) or (m, d).")
        if places.dtype.kind in "biuf":
            places = places.astype(float)
            if not np.isfinite(places).all():
                raise InputError("The points of a base must be finite, not NaN or infinite.")
        masses = np.ones(len(places)) if weights is None else np.asarray(weights, dtype=float)
        if masses.shape != (len(places),):
            raise InputError(f"{len(places)} points need as many weights, not {masses.size}.")
        if not (np.isfinite(masses).all() and masses.min() >= 0 and masses.max() > 0):
            raise InputError("The weights of a base must be finite, not negative and not all 0.")
        self.dimension = places[0].size if places.ndim == 2 else 1
        self.points = (places.ravel() if self.dimension == 1 else places)[masses > 0]
        self.weights = masses[masses > 0] / masses.sum()

    def sample(self, size: int, rng: Seed) -> Floats:
        return np.random.default_rng(rng).choice(self.points, size, p=self.weights)

    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        return self.points, self.weights

    def cdf(self, x: ArrayLike) -> Floats:
        if self.dimension > 1:
            return super().cdf(x)
        order = np.argsort(self.points)
        running = np.append(0.0, np.cumsum(self.weights[order]))
        return running[np.searchsorted(self.points[order], np.asarray(x), side="right")]

    def __str__(self) -> str:
        return f"{len(self.points):,} weighted points"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, WeightedPoints)
            and np.array_equal(self.points, other.points)
            and np.array_equal(self.weights, other.weights)
        )

    def __hash__(self) -> int:
        return hash(self.weights.tobytes())


class DiscreteBase(WeightedPoints):
    """A discrete SciPy distribution, listed atom by atom. A heavy tail is cut, and counted."""

    def __init__(self, distribution: Univariate) -> None:
        self.distribution = distribution
        centred = distribution.centred()
        family = getattr(centred.distribution, "dist", None)
        points, weights = _listed_atoms(centred, family)
        self.misplaced_mass = abs(1 - float(weights.sum()))
        super().__init__(points + distribution.location, weights)

    def sample(self, size: int, rng: Seed) -> Floats:
        if self.misplaced_mass < 1e-12:
            return super().sample(size, rng)
        return self.distribution.sample(size, rng)

    def __str__(self) -> str:
        listed = hasattr(getattr(self.distribution.distribution, "dist", None), "xk")
        return super().__str__() if listed else str(self.distribution)


def _listed_atoms(law: Univariate, family: Any) -> tuple[Floats, Floats]:
    if hasattr(family, "xk"):
        return family.xk, family.pk
    low, high = law.support
    median = float(np.round(law.ppf(0.5)))
    for reach, allowed in _WINDOWS:
        points = np.arange(max(low, median - reach), min(high, median + reach) + 1)
        weights = np.exp(law.logpdf(points))
        if 1 - weights.sum() <= allowed:
            return points[weights > 1e-20], weights[weights > 1e-20]
    raise LimitError(
        f"The discrete base {law} has over 1% of its mass more than {reach:,} from its median, "
        "which is past the limit. Use a continuous base."
    )


def as_base(base: Any) -> Base | None:
    """The base measure that `base` stands for; None means that the data are labels.

    It may be a SciPy distribution of either style, on the line or multivariate; a list of
    distributions, one for each coordinate; `WeightedPoints`; or a pair (points, weights).
    """
    if base is None or isinstance(base, Base):
        return base
    if is_univariate(base):
        law = Univariate(base)
        return DiscreteBase(law) if law.is_discrete else ContinuousBase(law)
    if type(base).__name__.endswith("_frozen") and hasattr(base, "rvs"):
        return _multivariate(base)
    if isinstance(base, list | tuple) and base and all(map(is_univariate, base)):
        return ProductBase(base) if len(base) > 1 else as_base(base[0])
    if isinstance(base, tuple) and len(base) == 2 and all(map(np.ndim, base)):
        return WeightedPoints(*base)
    raise InputError(
        "base must be a SciPy distribution with its parameters, such as stats.norm(0, 1), "
        f"WeightedPoints, or None for labels; not {base!r}."
    )


def _multivariate(distribution: Any) -> Base:
    base = MultivariateBase(distribution)
    if base.dimension == 1:
        raise InputError(f"The base {base} has one coordinate: use a univariate distribution.")
    return base
