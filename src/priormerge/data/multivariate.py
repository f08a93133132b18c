"""Base measures in R^d."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Seed
from priormerge.data.base import Base
from priormerge.data.univariate import Univariate, number_text
from priormerge.errors import InputError

_PARAMETERS = {
    "multivariate_normal": ("mean", "cov"),
    "multivariate_t": ("loc", "shape", "df"),
    "dirichlet": ("alpha",),
}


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
        # Two draws of a sparse Dirichlet law may both be rounded to one corner.
        point_mass = np.array_equal(trial[0], trial[1]) and not (
            self.family == "dirichlet" and self.dimension > 1
        )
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
