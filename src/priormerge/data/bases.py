"""Base measures on the line, on given points or in R^d, and the reading of a user's `base`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats, Seed
from priormerge.data.cdf_table import CdfTable
from priormerge.data.univariate import Univariate, is_univariate, number_text
from priormerge.errors import InputError, LimitError

# Half-widths of the window of integers, and the mass that may lie outside each.
_WINDOWS = ((2**6, 1e-14), (2**10, 1e-13), (2**14, 1e-9), (2**17, 1e-6), (2**20, 1e-2))

_PARAMETERS = {
    "multivariate_normal": ("mean", "cov"),
    "multivariate_t": ("loc", "shape", "df"),
    "dirichlet": ("alpha",),
}


class Base(ABC):
    """A probability measure from which new values are drawn."""

    dimension: int = 1
    has_atoms: bool = False
    #: Mass that `quadrature` puts in the wrong place, however many points it is given.
    misplaced_mass: float = 0.0

    @abstractmethod
    def sample(self, size: int, rng: Seed) -> Floats:
        """Independent draws, of shape (size,) on the line and (size, d) in R^d."""

    @abstractmethod
    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        """Points and weights that stand for the measure: its atoms, or `size` spread points."""

    def cdf(self, x: ArrayLike) -> Floats:
        raise InputError(f"The base {self} is not on the line: it has no distribution function.")

    def log_density(self, points: Floats) -> Floats:
        """The log density against volume; NaN if there is none, or none is known."""
        return np.full(len(points), np.nan)

    def __repr__(self) -> str:
        return str(self)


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
        points, weights = distribution.listed or _likely_atoms(distribution)
        self.misplaced_mass = abs(1 - float(weights.sum()))
        super().__init__(points, weights)

    def sample(self, size: int, rng: Seed) -> Floats:
        if self.misplaced_mass < 1e-12:
            return super().sample(size, rng)
        return self.distribution.sample(size, rng)

    def __str__(self) -> str:
        return super().__str__() if self.distribution.listed else str(self.distribution)


def _likely_atoms(distribution: Univariate) -> tuple[Floats, Floats]:
    law = distribution.centred()
    low, high = law.support
    median = float(np.round(law.ppf(0.5)))
    for reach, allowed in _WINDOWS:
        points = np.arange(max(low, median - reach), min(high, median + reach) + 1)
        weights = np.exp(law.logpdf(points))
        if 1 - weights.sum() <= allowed:
            return points[weights > 1e-20] + distribution.location, weights[weights > 1e-20]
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
        return MultivariateBase(base)
    if isinstance(base, list | tuple) and base and all(map(is_univariate, base)):
        return ProductBase(base) if len(base) > 1 else as_base(base[0])
    if isinstance(base, tuple) and len(base) == 2 and all(map(np.ndim, base)):
        return WeightedPoints(*base)
    raise InputError(
        "base must be a SciPy distribution with its parameters, such as stats.norm(0, 1), "
        f"WeightedPoints, or None for labels; not {base!r}."
    )


def sobol_points(size: int, dimension: int, rng: Seed) -> Floats:
    """Scrambled Sobol points, strictly inside the unit cube."""
    from scipy.stats import qmc

    # Given a generator, SciPy would scramble by its first seed and ignore its state.
    seed = rng if isinstance(rng, int | np.integer) else np.random.default_rng(rng).integers(2**63)
    engine = qmc.Sobol(dimension, rng=np.random.default_rng(seed))
    return engine.random_base2((size - 1).bit_length())[:size] + 2.0**-31


class MultivariateBase(Base):
    """A frozen multivariate SciPy distribution."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self.family = type(distribution).__name__.removesuffix("_frozen")
        trial = self._draw(2, 0)
        if trial.ndim > 2 or not np.isfinite(trial).all():
            raise InputError(f"The base {self.family} does not give finite vectors.")
        self.dimension = trial.size // 2
        if self.dimension == 1:
            raise InputError(f"The base {self} has one coordinate: use a univariate distribution.")
        # Two draws of a sparse Dirichlet law may both be rounded to one corner.
        point_mass = np.array_equal(trial[0], trial[1]) and self.family != "dirichlet"
        self.has_atoms = hasattr(distribution, "pmf") or point_mass

    def sample(self, size: int, rng: Seed) -> Floats:
        return self._draw(size, rng).reshape(size, self.dimension)

    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        """Quasi-Monte Carlo points; plain draws for a family with no known map from the cube."""
        law, weights = self.distribution, np.full(size, 1 / size)
        if self.family not in _PARAMETERS:
            return self.sample(size, rng), weights
        cube = sobol_points(size, self.dimension + 1, rng)
        if self.family == "dirichlet":
            return special.softmax(_log_gamma_quantiles(law.alpha, cube[:, :-1]), axis=1), weights
        is_normal = self.family == "multivariate_normal"
        centre, shape = (law.mean, law.cov) if is_normal else (law.loc, law.shape)
        variances, axes = np.linalg.eigh(shape)
        root = (axes * np.sqrt(np.maximum(variances, 0.0))) @ axes.T
        offsets = special.ndtri(cube[:, :-1]) @ root
        if not is_normal:
            offsets *= np.sqrt(law.df / special.chdtri(law.df, cube[:, -1:]))
        return centre + offsets, weights

    def log_density(self, points: Floats) -> Floats:
        law = self.distribution
        shape = getattr(law, "cov_object", getattr(law, "shape_info", None))
        # A singular normal or t lives on a subspace, as a Dirichlet distribution does.
        if self.family in _PARAMETERS and shape is not None and shape.rank == self.dimension:
            return np.reshape(law.logpdf(points), len(points))
        return super().log_density(points)

    def _is_product_of(self, coordinates: Sequence[Univariate]) -> bool:
        """Whether this is the normal law with these independent coordinates, up to rounding."""
        if self.family != "multivariate_normal" or len(coordinates) != self.dimension:
            return False
        means, variances = np.transpose([_normal_moments(law.distribution) for law in coordinates])
        return np.array_equal(self.distribution.mean, means) and np.allclose(
            self.distribution.cov, np.diag(variances), rtol=1e-15, atol=0
        )

    def _draw(self, size: int, rng: Seed) -> Floats:
        draws = self.distribution.rvs(size=size, random_state=np.random.default_rng(rng))
        if isinstance(draws, tuple):  # one array for each coordinate
            draws = np.stack(draws, axis=-1)
        return np.asarray(draws, dtype=float)

    def __str__(self) -> str:
        values = (getattr(self.distribution, name) for name in _PARAMETERS.get(self.family, ()))
        return f"{self.family}({', '.join(map(number_text, values))})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, ProductBase):
            return self._is_product_of(other.coordinates)
        if not isinstance(other, MultivariateBase):
            return NotImplemented
        known = self.family in _PARAMETERS
        return self.distribution is other.distribution or (known and str(self) == str(other))

    def __hash__(self) -> int:
        return self.dimension


class ProductBase(Base):
    """Independent coordinates, each with a SciPy distribution of its own."""

    def __init__(self, distributions: Sequence[Any]) -> None:
        self.coordinates = tuple(Univariate(distribution) for distribution in distributions)
        self.dimension = len(self.coordinates)
        self.has_atoms = all(coordinate.is_discrete for coordinate in self.coordinates)

    def sample(self, size: int, rng: Seed) -> Floats:
        generator = np.random.default_rng(rng)
        return np.column_stack([law.sample(size, generator) for law in self.coordinates])

    def quadrature(self, size: int, rng: Seed = 0) -> tuple[Floats, Floats]:
        cube = sobol_points(size, self.dimension, rng)
        columns = [law.ppf(column) for law, column in zip(self.coordinates, cube.T, strict=True)]
        return np.column_stack(columns), np.full(size, 1 / size)

    def log_density(self, points: Floats) -> Floats:
        if any(law.is_discrete for law in self.coordinates):
            return super().log_density(points)
        columns = zip(self.coordinates, points.T, strict=True)
        return np.sum([law.logpdf(column) for law, column in columns], axis=0)

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.coordinates))}]"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ProductBase):
            return NotImplemented
        return self.coordinates == other.coordinates

    def __hash__(self) -> int:
        return self.dimension


def _log_gamma_quantiles(shapes: Floats, levels: Floats) -> Floats:
    """Where a quantile x underflows, as it does for a small shape a, its level is x^a/Γ(a + 1)."""
    quantiles = special.gammaincinv(shapes, levels)
    tiny = (np.log(levels) + special.gammaln(shapes + 1)) / shapes
    return np.log(quantiles, out=tiny, where=quantiles > 1e-100)


def _normal_moments(law: Any) -> tuple[float, float]:
    """The mean and variance of a SciPy normal distribution of either style; NaN for any other."""
    from scipy import stats

    if type(getattr(law, "dist", None)) is type(stats.norm):
        return law.mean(), law.var()
    return (law.mean(), law.variance()) if isinstance(law, stats.Normal) else (np.nan, np.nan)
