"""The normal kernel with unknown mean and covariance, under a normal-inverse-Wishart base."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number, prior_parameter
from priormerge.data.univariate import number_text
from priormerge.errors import InputError
from priormerge.mixtures.kernels.hyperpriors import (
    as_gamma,
    as_lognormal,
    as_normal,
    as_wishart,
    is_hyperprior,
)
from priormerge.mixtures.kernels.kernel import (
    Kernel,
    Names,
    as_observations,
    column_names,
    kernel_numbers,
    require_dimension,
)
from priormerge.mixtures.kernels.normal_arithmetic import NormalArithmetic
from priormerge.mixtures.kernels.normal_defaults import (
    has_repeats,
    learnable_covariance,
    named_columns,
    rounding_steps,
    usual_values,
    within_shares,
)
from priormerge.mixtures.kernels.normal_drift import NormalDrift
from priormerge.mixtures.kernels.normal_learning import NormalLearning, learn, restore
from priormerge.mixtures.kernels.normal_rows import posteriors, row_width, with_products
from priormerge.mixtures.sampler.inlining import address_of
from priormerge.mixtures.sampler.likelihood import OFFSETS, Learner, Likelihood
from priormerge.report.text import listed

# Sums of squares lose the unit of the scatter to rounding beyond this many of those units.
_FARTHEST = 1e6
_LARGEST_DF = 1e9
_FINE = 0.15  # a step of rounding, over its column's standard deviation
# Beyond this, C / 2d pulls so hard on the directions that hold only noise that it splits clusters.
_MANY_COLUMNS = 13
_FEWEST_TO_CUT = 8  # rows, from which two clusters can show their spread
_NARROW_START = 1e-3  # a learned scale grows far faster than it shrinks
_UNROLLED = 2  # up to this dimension, each has a compilation of its own, with unrolled loops


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalKernel(Kernel):
    """Normal clusters, with Σ ~ inverse Wishart(df, scatter) and centre ~ N(mean, Σ / kappa).

    On the line, the variance is inverse gamma with shape df / 2 and scale scatter / 2. Each of the
    four is fixed, or learned under a hyperprior from `scipy.stats`, as in Escobar and West (1995)
    and Richardson and Green (1997). An atom of the mixing measure is the centre, then the lower
    Cholesky factor of Σ by rows: on the line, (mean, sd).

    Args:
        mean: A vector, or one number for every coordinate; or a `norm` or `multivariate_normal`.
        kappa: How many observations the mean is worth; or a `gamma`. Small values let clusters lie
            far apart.
        df: The degrees of freedom, above d - 1 in d dimensions; or a `lognorm`.
        scatter: A positive definite matrix, its diagonal, or one number for all of the diagonal;
            or a `wishart`, or on the line a `gamma`. A cluster's covariance has the prior mean
            scatter / (df - d - 1). If df is learned too, the hyperprior is that of scatter / df.
        rounding: The step to which each column was rounded, or one for all. The true values lie
            within half a step of those given, and are drawn along with the clusters.

    Examples:
        >>> import priormerge as pm
        >>> from scipy import stats
        >>> print(pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=stats.gamma(1.5, scale=2)))
        normal(mean=0, kappa=0.1, df=4, scatter=gamma(1.5, scale=2))
    """

    mean: Any
    kappa: Any
    df: Any
    scatter: Any
    rounding: Any = 0.0

    def __post_init__(self) -> None:
        readers = {
            "mean": lambda name, value: kernel_numbers(name, value, 1),
            "kappa": prior_parameter,
            "df": positive_number,
            "scatter": lambda name, value: kernel_numbers(name, value, 2),
        }
        for name, read in readers.items():
            if not is_hyperprior(value := getattr(self, name)):
                vars(self)[name] = read(name, value)
        if np.min(rounding := kernel_numbers("rounding", self.rounding, 1)) < 0:
            raise InputError("The kernel's rounding cannot be negative.")
        vars(self)["rounding"] = rounding if np.any(rounding) else 0.0
        if (df := self._typical["df"]) > _LARGEST_DF:
            raise InputError(f"df must be at most {_LARGEST_DF:g}, not {df:g}.")
        shapes = [np.shape(value) for value in (*self._typical.values(), rounding)]
        self._frame(max(sum(shapes, ()), default=1))

    @classmethod
    def from_data(cls, y: Any, names: Names = None, **given: Any) -> Self:
        """The default kernel, which learns the clusters' scale and shape, with any `given` parts.

        With C the data's covariance, it has their mean, kappa ~ Gamma(1/2, rate 2),
        log(df - d - 1) ~ N(log(d + 1), 1) and scatter / df ~ Wishart(d, C / 2d); docs/kernels.md
        says how the last two change in many dimensions. Gross outliers are left out of the mean
        and of C. It has the `rounding` of each column whose ties matter.

        Under 6d - 2 rows nothing is learned: from 8 rows on, the scatter is set by the best cut of
        Ward's tree. With fewer still, many repeated rows or a fixed scatter, kappa = 0.05,
        df = 2d + 2, and a cluster's expected variance is ∛d / 8 of each column's.
        """
        from scipy import stats

        names, y = names or column_names(y), as_observations(y)
        cls.require_possible(y)
        (n, d), usual = y.shape, usual_values(cls._forward(y), names)
        require_dimension("mean", given.get("mean"), d)
        variances = np.asarray(usual.var(axis=0, ddof=1))
        found = {"mean": np.asarray(usual.mean(axis=0)), "kappa": 0.05, "df": 2 * d + 2}
        found["scatter"] = variances * (d + 1) * d ** (1 / 3) / 8
        if "scatter" not in given and n > 2 * d + 1:
            covariance = learnable_covariance(usual, names)
        is_free = "scatter" not in given and not has_repeats(y)
        if is_hyperprior(given.get("scatter")):
            found["kappa"] = stats.gamma(0.5, scale=0.5)
        elif is_free and n >= _fewest_rows(d):
            found |= _hyperpriors(covariance, given.get("df"))
        elif is_free and n >= _FEWEST_TO_CUT:
            shares = within_shares(usual)
            found["kappa"] = min(found["kappa"], stats.gmean(shares) / 2)
            found |= {"df": 4 * d + 4, "scatter": variances * shares * (3 * d + 3)}
        return cls(**found | {"rounding": rounding_steps(y)} | given)

    @property
    def parameters(self) -> dict[str, Any]:
        names = ["mean", "kappa", "df", "scatter"] + ["rounding"] * bool(np.any(self.rounding))
        return {name: getattr(self, name) for name in names}

    def notes(self, y: Floats, names: Names = None) -> list[str]:
        notes = []
        if learned := [name for name, value in self.parameters.items() if is_hyperprior(value)]:
            notes.append(f"The kernel learns its {listed(learned)} along with the clusters.")
        elif len(y) < _fewest_rows(y.shape[1]):
            notes.append("The kernel is fixed, and there are too few rows to learn its scale.")
        elif has_repeats(y):
            notes.append(
                "Many rows repeat another exactly, more than rounding explains, so the clusters' "
                "scale cannot be learned from them. If they are copies, remove them."
            )
        if (is_rounded := np.broadcast_to(self.rounding, y.shape[1]) > 0).any():
            where = "" if is_rounded.all() else f" in {named_columns(is_rounded, names)}"
            notes.append(
                f"The values{where} are taken to be rounded: the true ones, within half a step of "
                "them, are drawn along with the clusters, so that ties do not pass for clusters."
            )
        return notes

    def scaled(self, factor: float) -> Self | None:
        """Clusters with `factor` times the variance, whose centres spread as before."""
        if self.is_learned:
            return None
        return replace(self, kappa=self.kappa * factor, scatter=self.scatter * factor)

    def toward(self, other: Self, share: float, dimension: int) -> Self | None:
        if type(self) is not type(other) or not self.is_comparable(other):
            return None
        (mean, root), (other_mean, other_root) = self._frame(dimension), other._frame(dimension)
        axes, stretches, _ = np.linalg.svd(np.linalg.solve(root, other_root))
        factor = root @ axes * stretches**share
        return replace(
            self,
            mean=mean + share * (other_mean - mean),
            kappa=self.kappa * (other.kappa / self.kappa) ** share,
            df=self.df * (other.df / self.df) ** share,
            scatter=factor @ factor.T,
        )

    def hyperparameters(self, states: Floats, dimension: int) -> dict[str, Floats]:
        """The four parameters at each of the sampler's states, in the data's units."""
        (mean, units), d = self._units(dimension), dimension
        scatter = states[:, 2 + d :].reshape(-1, d, d) * np.outer(units, units)
        found = mean + states[:, 2 : 2 + d] * units, states[:, 0], states[:, 1], scatter
        return dict(zip(("mean", "kappa", "df", "scatter"), found, strict=True))

    def likelihood(self, y: Floats) -> Likelihood:
        self.require_possible(y)
        (n, d), places = y.shape, self._placed(y)
        limits.refuse_above(limits.MIXTURE_PRODUCTS, n * d * (d + 3) / 2, "products of two values")
        farthest = int(np.abs(places).max(axis=1).argmax())
        if np.abs(places[farthest]).max() > _FARTHEST:
            raise InputError(
                f"Observation {farthest + 1}, {number_text(y[farthest].squeeze())}, lies over a "
                "million times the kernel's scale from its mean. If it is no mistake or code for "
                "a missing value, take logarithms or give a kernel with a larger scatter."
            )
        rounded = y[: n * bool(np.any(self.rounding))]
        lows, highs = (self._placed(self._end(rounded, side)) for side in (-0.5, 0.5))
        root = self._frame(d)[1] / self._units(d)[1][:, None]
        base = np.r_[self._typical["kappa"], self._typical["df"], np.zeros(d), *(root @ root.T)]
        base[0] *= _NARROW_START if is_hyperprior(self.kappa) else 1
        base[2 + d :] *= _NARROW_START if is_hyperprior(self.scatter) else 1
        by_size, scratch = np.zeros((n + 1, 2)), np.zeros((4, d + 2, d // 4 * 4 + 4))
        # True values that started tied would hold a learned scale near 0.
        offsets = (np.random.default_rng(0).random(lows.size) * OFFSETS).astype(np.uint16)
        steps = (highs - lows) / OFFSETS
        learning = NormalLearning._make([*self._hyperprior(d), lows, steps, base, by_size, scratch])
        learner, (points, log_jacobians) = Learner(learning=learning), self.standardized(y)
        restore(*(shared := (learning, offsets, points)))
        if self.is_learned or len(offsets):
            others = np.zeros(1, np.int16), np.zeros((1, 1)), np.zeros(1, np.uint64)
            addresses = address_of(learn, *shared, *others), address_of(restore, *shared)
            state = base if self.is_learned else np.zeros(0)
            # Finely rounded values hardly matter, and in many columns are dear to redraw.
            is_fine = d > _UNROLLED and (steps * OFFSETS < _FINE * places.std(axis=0)).all()
            learner = Learner(state, offsets, learning, *addresses, 0.2 if is_fine else 1.0)
        axes = (0,) * d if d <= _UNROLLED else np.zeros(d)
        arithmetic = NormalArithmetic(axes, base, by_size, scratch[3])
        work = 1.5 * d if d <= _UNROLLED else 10 + d * d / 14, 30 + 5 * d * d + d**3 / 7
        places, width, log_jacobian = points[:, :d], row_width(d), log_jacobians.sum()
        return Likelihood(arithmetic, points, places, width, *work, log_jacobian, _drift, learner)

    def standardized(self, x: Floats) -> tuple[Floats, Floats]:
        log_jacobian = -np.log(self._units(x.shape[1])[1]).sum()
        return with_products(self._placed(x)), np.full(len(x), log_jacobian)

    def draw_atoms(self, rows: Floats, dimension: int, rng: np.random.Generator) -> Floats:
        (mean, units), (centres, factors) = self._units(dimension), _drawn(rows, dimension, rng)
        factors *= units[:, None]
        return np.hstack([mean + centres * units, factors[:, *np.tril_indices(dimension)]])

    def draw_observations(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        centres, factors = _unpacked(parameters)
        return centres + np.einsum("kab,kb->ka", factors, rng.standard_normal(centres.shape))

    def densities(self, parameters: Floats, x: Floats) -> Floats:
        centres, factors = _unpacked(parameters)
        scores = np.linalg.inv(factors) @ (x.T - centres[:, :, None])
        log_peaks = -np.log(np.einsum("kaa->ka", factors) * math.sqrt(2 * math.pi)).sum(axis=1)
        return np.exp(log_peaks[:, None] - (scores**2).sum(axis=1) / 2)

    @staticmethod
    def _forward(x: Floats) -> Floats:
        """To the scale on which the clusters are normal."""
        return x

    def _placed(self, x: Floats) -> Floats:
        mean, units = self._units(x.shape[1])
        return np.ascontiguousarray((self._forward(x) - mean) / units)

    def _end(self, y: Floats, side: float) -> Floats:
        """One end of the interval from which each value was rounded."""
        return y + side * self.rounding

    def _brief(self, name: str, value: Any, spread: float = 0.0) -> str:
        # The mean is kept to the last place shown of the clusters' spread.
        spread = self._units(np.size(value))[1].min() if name == "mean" and np.ndim(value) else 0.0
        if name == "mean" and not spread:
            spread = math.sqrt(np.abs(self._typical["scatter"]).max())
        return super()._brief(name, value, spread)

    @cached_property
    def _typical(self) -> dict[str, Any]:
        """The four parameters, with a usual value in place of each hyperprior."""
        found = {name: getattr(self, name) for name in ("mean", "kappa", "df", "scatter")}
        if is_hyperprior(self.mean):
            found["mean"] = as_normal("mean", self.mean)[0]
        if is_hyperprior(self.kappa):
            found["kappa"] = math.prod(as_gamma("kappa", self.kappa))
        if is_hyperprior(self.df):
            least, centre, _ = as_lognormal("df", self.df)
            found["df"] = least + math.exp(centre)
        if is_hyperprior(self.scatter):
            df, scale = as_wishart("scatter", self.scatter)
            found["scatter"] = df * scale * (found["df"] if is_hyperprior(self.df) else 1)
        return found

    def _hyperprior(self, d: int) -> tuple[Any, ...]:
        """The first fields of a `NormalLearning`."""
        units = self._units(d)[1]
        squares, kappa, df = np.outer(units, units), (0.0, 0.0), (0.0, 0.0, 0.0)
        scatter_df, (scatter_rate, mean_precision) = 0.0, np.zeros((2, d, d))
        if is_hyperprior(self.kappa):
            shape, scale = as_gamma("kappa", self.kappa)
            kappa = shape, 1 / scale
        if is_hyperprior(self.df):
            df = as_lognormal("df", self.df)
        if is_hyperprior(self.scatter):
            scatter_df, matrix = as_wishart("scatter", self.scatter)
            scatter_rate[:] = np.linalg.inv(matrix / squares)
        if is_hyperprior(self.mean):
            matrix = as_normal("mean", self.mean)[1]
            matrix = matrix if np.ndim(matrix) else matrix * np.eye(d)
            mean_precision[:] = np.linalg.inv(matrix / squares)
        return *map(float, (*kappa, *df, scatter_df)), scatter_rate, mean_precision

    def _units(self, d: int) -> tuple[Floats, Floats]:
        """The origin and the unit of each column, in the sampler."""
        mean, root = self._frame(d)
        return mean, np.linalg.norm(root, axis=1)

    def _frame(self, d: int) -> tuple[Floats, Floats]:
        """A usual mean, and the Cholesky factor of a usual scatter, in d dimensions."""
        mean, _, df, scatter = self._typical.values()
        if is_hyperprior(self.scatter) and len(scatter) == 1 < d:
            raise InputError(f"For a hyperprior on the scatter in {d} dimensions, give a wishart.")
        for name, value in {"mean": mean, "scatter": scatter, "rounding": self.rounding}.items():
            require_dimension(name, value, d)
        if is_hyperprior(self.df) and self.df.support()[0] < d - 1:
            raise InputError(f"df must stay above {d - 1} in {d} dimensions: give loc={d - 1}.")
        if df <= d - 1:
            raise InputError(f"df must be above {d - 1} in {d} dimensions, not {df:g}.")
        scatter = scatter if np.ndim(scatter) == 2 else scatter * np.eye(d)
        try:
            root = np.linalg.cholesky(scatter)
        except np.linalg.LinAlgError:
            raise InputError("The kernel's scatter must be positive definite.") from None
        spreads = np.sqrt(np.diag(scatter))
        if (np.abs(scatter - scatter.T) > 1e-8 * np.outer(spreads, spreads)).any():
            raise InputError("The kernel's scatter must be symmetric.")
        return np.broadcast_to(mean, d), root


def _hyperpriors(covariance: Floats, df: Any) -> dict[str, Any]:
    """The defaults of a kernel that learns, for data of this covariance. `df` may be None."""
    from scipy import stats

    d = len(covariance)
    if df is None:
        # In many columns df would run to thousands, where the scatter can hardly move.
        df = stats.lognorm(min(1, 4 / d), loc=d + 1, scale=d + 1)
    scale = covariance / (2 * d) * max(1, d / _MANY_COLUMNS) ** 3
    scale *= 1 if is_hyperprior(df) else positive_number("df", df)
    scatter = stats.gamma(0.5, scale=2 * scale.item()) if d == 1 else stats.wishart(d, scale)
    return {"kappa": stats.gamma(0.5, scale=0.5), "df": df, "scatter": scatter}


def _fewest_rows(d: int) -> int:
    """With fewer, a learned shape takes up the differences between the clusters."""
    return 6 * d - 2


def _drawn(rows: Floats, d: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each cluster, a centre and the lower Cholesky factor of a covariance."""
    kappas, dfs, means, inverses = posteriors(rows, d)
    # Bartlett's decomposition, from the last axis back, so that the factor of Σ is lower too.
    bartlett = np.tril(rng.standard_normal(inverses.shape), -1)
    freedoms = dfs[:, None] - np.arange(d)[::-1]
    bartlett[:, range(d), range(d)] = np.sqrt(rng.chisquare(freedoms) + 1e-100)
    factors = np.linalg.cholesky(np.linalg.inv(inverses)) @ np.linalg.inv(bartlett)
    noise = np.einsum("kab,kb->ka", factors, rng.standard_normal(means.shape))
    return means + noise / np.sqrt(kappas[:, None]), factors


def _drift(
    arithmetic: NormalArithmetic,
    points: Floats,
    rows: Floats,
    weights: Floats,
    least: float,
    rng: np.random.Generator,
) -> Ints | None:
    d, base = len(arithmetic.axes), arithmetic.base
    mean, whiten = base[2 : 2 + d], np.linalg.inv(np.linalg.cholesky(base[2 + d :].reshape(d, d)))
    centres, factors = _drawn(rows, d, rng)
    inverses = np.tile(np.eye(d + 1), (len(rows), 1, 1))
    inverses[:, 1:, 0], inverses[:, 1:, 1:] = (centres - mean) @ whiten.T, whiten @ factors
    drift = NormalDrift((points[:, :d] - mean) @ whiten.T, base[0], base[1], least)
    return drift.moved(np.linalg.inv(inverses), weights, rng)


def _unpacked(parameters: Floats) -> tuple[Floats, Floats]:
    """The centres and the factors, from rows of d + d(d + 1)/2 numbers."""
    d = (math.isqrt(9 + 8 * parameters.shape[1]) - 3) // 2
    factors = np.zeros((len(parameters), d, d))
    factors[:, *np.tril_indices(d)] = parameters[:, d:]
    return parameters[:, :d], factors
