"""The normal kernel with unknown mean and covariance, under a normal-inverse-Wishart base."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number, prior_parameter
from priormerge.columns import finite_numbers
from priormerge.data.univariate import number_text
from priormerge.errors import InputError
from priormerge.mixtures.kernels.kernel import Kernel, Likelihood, as_observations
from priormerge.mixtures.kernels.normal_drift import NormalDrift

# Sums of squares lose the unit of the scatter to rounding beyond this many of those units.
_FARTHEST = 1e6
_LARGEST_DF = 1e9
_FEWEST_ON_A_GRID = 5  # fewer distinct values are more likely groups than rounding
# Up to this dimension the loops are unrolled, and a power costs more than the rest of a density.
_FEW_AXES = 2
_TERMS = 6
# Columns of the table by size. The terms of the ceiling follow them.
_CONSTANT, _SHRINKAGE, _EXPONENT, _LOG_MARGINAL, _FIRST_TERM = range(5)
# A row: count, sums, products, mean, inverse scatter, the terms of the ceiling, and these two.
_ROOT, _PEAK = -1, -2


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalKernel(Kernel):
    """Normal clusters, with Σ ~ inverse Wishart(df, scatter) and centre ~ N(mean, Σ / kappa).

    On the line, the variance is inverse gamma with shape df / 2 and scale scatter / 2.

    This is the usual conjugate base. The defaults of `from_data` are this project's own.

    Args:
        mean: A vector, or one number for every coordinate.
        kappa: How many observations the mean is worth. Small values let clusters lie far apart.
        df: The degrees of freedom, above d - 1 in d dimensions.
        scatter: A positive definite matrix, its diagonal, or one number for all of the diagonal.
            A cluster's covariance has the prior mean scatter / (df - d - 1).
        rounding: The step to which each column was rounded, or one for all. Values are spread
            evenly over it, by one fixed random draw, so that ties do not pass for clusters.
    """

    mean: Any
    kappa: float
    df: float
    scatter: Any
    rounding: Any = 0.0

    def __post_init__(self) -> None:
        mean, scatter = _numbers("mean", self.mean, 1), _numbers("scatter", self.scatter, 2)
        kappa, df = prior_parameter("kappa", self.kappa), positive_number("df", self.df)
        if df > _LARGEST_DF:
            raise InputError(f"df must be at most {_LARGEST_DF:g}, not {df:g}.")
        if np.min(rounding := _numbers("rounding", self.rounding, 1)) < 0:
            raise InputError("The kernel's rounding cannot be negative.")
        rounding = rounding if np.any(rounding) else 0.0
        vars(self).update(mean=mean, kappa=kappa, df=df, scatter=scatter, rounding=rounding)
        self._frame(max(np.shape(mean) + np.shape(scatter) + np.shape(rounding), default=1))

    @classmethod
    def from_data(cls, y: Any) -> "NormalKernel":
        """The default kernel, under which the unit and origin of each column do not matter.

        It has the data's mean, kappa = 0.05, df = 2d + 2, and the scatter at which a cluster's
        expected variance is ∛d / 8 of each column's: on the line, a quarter of the variance.
        Gross outliers are left out of the mean and variance, or they would blur the other clusters.
        It has the `rounding` of each column that lies on a grid coarse enough to matter.
        """
        y = as_observations(y)
        if len(y) == 1:
            raise InputError("One observation has no spread to set a kernel by. Give a kernel.")
        if (constant := np.flatnonzero(np.ptp(y, axis=0) == 0)).size:
            raise InputError(
                f"Column {constant[0] + 1} is constant, so it has no spread to set a kernel by. "
                "Leave it out, or give a kernel."
            )
        low, high = np.quantile(y, [0.1, 0.9], axis=0, method="nearest")
        reach = np.where(high > low, 3 * (high - low), np.inf)
        is_usual = (y >= low - reach) & (y <= high + reach)
        mean, variance = y.mean(axis=0, where=is_usual), y.var(axis=0, ddof=1, where=is_usual)
        # In many dimensions, a base that expects narrow or oddly shaped clusters finds too few.
        d = y.shape[1]
        scatter, df = variance * (d + 1) * d ** (1 / 3) / 8, 2 * d + 2
        rounding = list(map(_coarse_step, y.T, variance / 4))
        return cls(mean=mean, kappa=0.05, df=df, scatter=scatter, rounding=rounding)

    def __str__(self) -> str:
        names = ["mean", "kappa", "df", "scatter"] + ["rounding"] * bool(np.any(self.rounding))
        parts = (f"{name}={number_text(getattr(self, name))}" for name in names)
        return f"normal({', '.join(parts)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NormalKernel) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash((self.kappa, self.df))

    def likelihood(self, y: Floats) -> Likelihood:
        n, d = y.shape
        log_jacobian = -np.log(np.diag(self._frame(d)[1])).sum()
        offsets = np.random.default_rng(0).uniform(-0.5, 0.5, y.shape) * self.rounding
        points = self.standardized(y + offsets)
        farthest = int(np.abs(points).max(axis=1).argmax())
        if np.abs(points[farthest]).max() > _FARTHEST:
            raise InputError(
                f"Observation {farthest + 1}, {number_text(y[farthest].squeeze())}, lies over a "
                "million times the kernel's scale from its mean. If it is no mistake or code for "
                "a missing value, take logarithms or give a kernel with a larger scatter."
            )
        axes = (0,) * d if d <= _FEW_AXES else np.zeros(d)
        arithmetic = NormalArithmetic(axes, self.kappa, self._by_size(n, d))
        width = 1 + 2 * d * (d + 1) + _TERMS + 2
        return Likelihood(arithmetic, points, width, log_jacobian, self._drift)

    def standardized(self, x: Floats) -> Floats:
        mean, root = self._frame(x.shape[1])
        return np.ascontiguousarray(np.linalg.solve(root, (x - mean).T).T)

    def draw_parameters(self, rows: Floats, dimension: int, rng: np.random.Generator) -> Floats:
        """The centre, then the lower Cholesky factor of Σ by rows: on the line, (mean, sd)."""
        d, counts = dimension, rows[:, 0]
        kappas, sums = (self.kappa + counts)[:, None], rows[:, 1 : 1 + d]
        products = rows[:, 1 + d : 1 + d + d * d].reshape(-1, d, d)
        scatters = np.eye(d) + products - sums[:, :, None] * (sums / kappas)[:, None, :]
        # Bartlett's decomposition, from the last axis back, so that the factor of Σ is lower too.
        bartlett = np.tril(rng.standard_normal(scatters.shape), -1)
        freedoms = self.df + counts[:, None] - np.arange(d)[::-1]
        bartlett[:, range(d), range(d)] = np.sqrt(rng.chisquare(freedoms) + 1e-100)
        mean, root = self._frame(d)
        factors = root @ np.linalg.cholesky(scatters) @ np.linalg.inv(bartlett)
        noise = np.einsum("kab,kb->ka", factors, rng.standard_normal(sums.shape))
        centres = mean + sums / kappas @ root.T + noise / np.sqrt(kappas)
        return np.hstack([centres, factors[:, *np.tril_indices(d)]])

    def draw_observations(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        centres, factors = _unpacked(parameters)
        return centres + np.einsum("kab,kb->ka", factors, rng.standard_normal(centres.shape))

    def densities(self, parameters: Floats, x: Floats) -> Floats:
        centres, factors = _unpacked(parameters)
        scores = np.linalg.inv(factors) @ (x.T - centres[:, :, None])
        log_peaks = -np.log(np.einsum("kaa->ka", factors) * math.sqrt(2 * math.pi)).sum(axis=1)
        return np.exp(log_peaks[:, None] - (scores**2).sum(axis=1) / 2)

    def toward(self, other: "NormalKernel", share: float, dimension: int) -> "NormalKernel":
        (mean, root), (other_mean, other_root) = self._frame(dimension), other._frame(dimension)
        axes, stretches, _ = np.linalg.svd(np.linalg.solve(root, other_root))
        factor = root @ axes * stretches**share
        return NormalKernel(
            mean=mean + share * (other_mean - mean),
            kappa=self.kappa * (other.kappa / self.kappa) ** share,
            df=self.df * (other.df / self.df) ** share,
            scatter=factor @ factor.T,
            rounding=self.rounding + share * (other.rounding - self.rounding),
        )

    def _drift(
        self, points: Floats, rows: Floats, weights: Floats, least: float, rng: np.random.Generator
    ) -> Ints | None:
        d = points.shape[1]
        standard = NormalKernel(mean=0, kappa=self.kappa, df=self.df, scatter=1)
        inverses = np.tile(np.eye(d + 1), (len(rows), 1, 1))
        inverses[:, 1:, 0], inverses[:, 1:, 1:] = _unpacked(standard.draw_parameters(rows, d, rng))
        drift = NormalDrift(points, self.kappa, self.df, least)
        return drift.moved(np.linalg.inv(inverses), weights, rng)

    def _frame(self, d: int) -> tuple[Floats, Floats]:
        """The mean and the Cholesky factor of the scatter, in d dimensions."""
        for name in ("mean", "scatter", "rounding"):
            if set(shape := np.shape(getattr(self, name))) - {d}:
                raise InputError(
                    f"The kernel's {name} has shape {shape}, which does not fit dimension {d}."
                )
        if self.df <= d - 1:
            raise InputError(f"df must be above {d - 1} in {d} dimensions, not {self.df:g}.")
        scatter = self.scatter if np.ndim(self.scatter) == 2 else self.scatter * np.eye(d)
        try:
            root = np.linalg.cholesky(scatter)
        except np.linalg.LinAlgError:
            raise InputError("The kernel's scatter must be positive definite.") from None
        spreads = np.sqrt(np.diag(scatter))
        if (np.abs(scatter - scatter.T) > 1e-8 * np.outer(spreads, spreads)).any():
            raise InputError("The kernel's scatter must be symmetric.")
        return np.broadcast_to(self.mean, d), root

    def _by_size(self, n: int, d: int) -> Floats:
        """Each size's predictive is constant · |S|^(-1/2) · (1 + shrinkage · q)^(-exponent)."""
        sizes = np.arange(n + 1)
        shrinkage = (self.kappa + sizes) / (self.kappa + sizes + 1)
        exponent = (self.df + sizes + 1) / 2
        logs = gammaln(exponent) - gammaln(exponent - d / 2) + d / 2 * np.log(shrinkage / np.pi)
        # The binomial series of (1 + x)^e, cut at any order up to e, lies below it.
        orders = np.arange(1, _TERMS + 1)
        steps = (exponent[:, None] - orders + 1) / orders * shrinkage[:, None]
        terms = np.cumprod(steps * (orders <= exponent[:, None]), axis=1)
        return np.column_stack([np.exp(logs), shrinkage, exponent, np.cumsum(logs) - logs, terms])


class NormalArithmetic(NamedTuple):
    """The kernel in units where its mean is 0 and its scatter the identity.

    `axes` has one entry a dimension. As a tuple, its length is known to the compiler.
    """

    axes: Any
    kappa: float
    by_size: Floats

    def include(self, row: Floats, point: Floats, sign: float) -> None:
        d = len(self.axes)
        row[0] += sign
        for a in range(d):
            row[1 + a] += sign * point[a]
            for b in range(d):
                row[1 + d + a * d + b] += sign * point[a] * point[b]

    def refresh(self, row: Floats) -> None:
        d = len(self.axes)
        mean, inverse = row[1 + d + d * d :], row[1 + 2 * d + d * d :]
        for a in range(d):
            mean[a] = row[1 + a] / (self.kappa + row[0])
            for b in range(d):
                inverse[a * d + b] = (a == b) + row[1 + d + a * d + b] - mean[a] * row[1 + b]
        # Gauss-Jordan inversion in place. The pivots give the determinant.
        root = 1.0
        for a in range(d):
            pivot = inverse[a * d :]
            scale = 1 / pivot[a]
            root *= math.sqrt(scale)
            pivot[a] = 1.0
            for b in range(d):
                pivot[b] *= scale
            for other in range(d):
                if other != a:
                    line = inverse[other * d :]
                    factor, line[a] = line[a], 0.0
                    for b in range(d):
                        line[b] -= factor * pivot[b]
        constants = self.by_size[int(row[0])]
        row[_ROOT], row[_PEAK] = root, root * constants[_CONSTANT]
        for order in range(_TERMS):
            row[1 + 2 * d * (d + 1) + order] = constants[_FIRST_TERM + order]

    def squared_distance(self, row: Floats, point: Floats) -> float:
        d = len(self.axes)
        mean, total = row[1 + d + d * d :], -0.0
        for a in range(d):
            line, inner = row[1 + 2 * d + d * d + a * d :], -0.0
            for b in range(d):
                inner += line[b] * (point[b] - mean[b])
            total += inner * (point[a] - mean[a])
        return total

    def density(self, row: Floats, point: Floats) -> float:
        constants = self.by_size[int(row[0])]
        stretch = 1 + constants[_SHRINKAGE] * self.squared_distance(row, point)
        return row[_PEAK] * math.exp(-constants[_EXPONENT] * math.log(stretch))

    def ceiling(self, row: Floats, point: Floats) -> float:
        d = len(self.axes)
        if d > _FEW_AXES:
            return self.density(row, point)
        q, series = self.squared_distance(row, point), 0.0
        for order in range(_TERMS):
            series = series * q + row[2 * d * (d + 1) + _TERMS - order]
        return row[_PEAK] / (1 + q * series)

    def density_without(self, row: Floats, point: Floats) -> float:
        constants = self.by_size[int(row[0]) - 1]
        kept = max(1 - self.squared_distance(row, point) / constants[_SHRINKAGE], 1e-300)
        power = math.exp((constants[_EXPONENT] - 0.5) * math.log(kept))
        return constants[_CONSTANT] * row[_ROOT] * power

    def log_marginal(self, row: Floats) -> float:
        constants = self.by_size[int(row[0])]
        return constants[_LOG_MARGINAL] + (2 * constants[_EXPONENT] - 1) * math.log(row[_ROOT])


def _coarse_step(column: Floats, scatter: float) -> float:
    """The step of a rounded column whose ties could pass for clusters; otherwise 0.

    A cluster of m ties has the variance scatter / m, and beats a smooth density once m · step² is
    17 times the scatter. The margin is for kernels that are narrower than the default.
    """
    values, counts = np.unique(column, return_counts=True)
    if len(values) < _FEWEST_ON_A_GRID or counts.max() == 1:
        return 0.0
    gaps = np.diff(values)
    step = float(np.quantile(gaps, 0.5, method="lower"))
    is_grid = np.isclose(gaps, step, rtol=0.1, atol=0).mean() >= 0.5
    return step if is_grid and counts.max() * step**2 > scatter else 0.0


def _numbers(name: str, value: Any, most_axes: int) -> Any:
    """A float, or a read-only array of more than one."""
    numbers = finite_numbers([value] if np.ndim(value) == 0 else value, f"kernel's {name}")
    if numbers.ndim > most_axes or numbers.size == 0:
        raise InputError(f"The kernel's {name} cannot have the shape {numbers.shape}.")
    numbers.flags.writeable = False
    return numbers.item() if numbers.size == 1 else numbers


def _unpacked(parameters: Floats) -> tuple[Floats, Floats]:
    """The centres and the factors, from rows of d + d(d + 1)/2 numbers."""
    d = (math.isqrt(9 + 8 * parameters.shape[1]) - 3) // 2
    factors = np.zeros((len(parameters), d, d))
    factors[:, *np.tril_indices(d)] = parameters[:, d:]
    return parameters[:, :d], factors
