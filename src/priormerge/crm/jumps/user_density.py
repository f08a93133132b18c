"""A user's Lévy density: checked, searched for narrow features, and continued past its range."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import expit, logit

from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number
from priormerge.crm.jumps.measure import GeneralizedGammaJumps, Jumps
from priormerge.errors import InputError
from priormerge.numerics import chebyshev
from priormerge.numerics.chebyshev import Mesh
from priormerge.numerics.special import log_logistic

_PROBES, _PROBES_ONE_BY_ONE = 128, 32  # in each stretch of positions
_STRETCHES = 16  # in each unit of position at ordinary sizes and near the bulk; elsewhere 1
_LEAST_MISFIT = 1e-6
_MOST_FEATURES = 100
_UNDERFLOW = 1e-297  # below this a factor may be denormal, and make the density a staircase
_LADDER = np.outer([-1, 1], 4.0 ** -np.arange(2, 21)).ravel()

# Panels from 1e-60 to 1e60, offset so that no node is a round number, where a formula may be 0/0.
SCAN = np.arange(-138.0, 139.0) + 1 / math.pi
LAST_BOUNDED_POSITION = 12.0  # closer to the end, the rounding of s shows in largest - s
FADED = 500.0  # this far in logs below its peak, a density is about to underflow
SLOPE_ERROR = 1e-6


@dataclass(frozen=True)
class Formula:
    """A user's density, evaluated on arrays. Arithmetic that fails gives NaN."""

    function: Callable[[Any], Any]
    largest: float
    breakpoints: tuple[float, ...] = ()

    def __call__(self, sizes: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self._takes_arrays:
                values = np.asarray(self.function(sizes.ravel().copy()))
            else:
                values = np.array([self._at(size) for size in sizes.ravel().tolist()])
        if values.dtype.kind not in "biufc" or values.shape != (sizes.size,):
            raise InputError("a Lévy density must return one number for each jump size")
        return np.where(values.imag == 0, values.real, np.nan).astype(float).reshape(sizes.shape)

    def sizes(self, positions: Floats) -> Floats:
        return np.exp(positions) if self.largest == math.inf else self.largest * expit(positions)

    def log_weight(self, positions: Floats) -> Floats:
        """NaN where the density is negative or NaN."""
        log_slope = positions
        if self.largest < math.inf:
            log_slope = math.log(self.largest) + 2 * log_logistic(positions) - positions
        values = self(self.sizes(positions))
        values[np.abs(values) < _UNDERFLOW] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(values) + log_slope

    def features(self, cuts: Floats, bulk: float) -> tuple[Floats, Floats]:
        """The positions of breakpoints and narrow features, and the cuts that lay them open.

        A feature is a place between the unit-spaced `cuts` where dense probes leave a smooth curve.
        """
        is_near = (np.abs(cuts[:-1]) < 12.5) | (np.abs(cuts[:-1] - bulk) < 6)
        parent, start, end = chebyshev.pieces_of(np.where(is_near, _STRETCHES, 1))
        points, basis = _polynomials(_PROBES if self._takes_arrays else _PROBES_ONE_BY_ONE)
        probes = chebyshev.nodes(cuts[parent] + start, cuts[parent] + end, points)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.fmin(np.fmax(np.log(self(self.sizes(probes))), -700), 700)
        misfits = np.abs(logs - logs @ basis @ basis.T)
        worst = misfits.max(axis=1) * (np.abs(logs).min(axis=1) < 600)  # ignore underflow
        found = np.argsort(-worst)[: min(np.count_nonzero(worst > _LEAST_MISFIT), _MOST_FEATURES)]
        given = np.array([size for size in self.breakpoints if size < self.largest])
        given = np.log(given) if self.largest == math.inf else logit(given / self.largest)
        features = np.append(probes[found, misfits[found].argmax(axis=1)], given)
        # Other features may share a stretch with the strongest, so all of it is cut finely.
        around = probes[found, :: len(points) // 16], features[:, None] + _LADDER, features
        return features, np.concatenate([part.ravel() for part in around])

    def refuse(self, positions: Floats) -> None:
        """Name the fault at the first of these positions, if there are any."""
        if positions.size:
            size = self.sizes(positions[:1])
            value = self(size)[0]
            fault = "negative" if value < 0 else "infinite" if value == np.inf else "NaN"
            raise InputError(
                f"the Lévy density is {fault} at s = {size[0]:.3g}; "
                "if the jumps are bounded, say so with largest=; if a factor overflows, rescale it"
            )

    @cached_property
    def _takes_arrays(self) -> bool:
        try:
            return np.shape(self.function(self.sizes(np.array([-1.1, -0.9])))) == (2,)
        except (TypeError, ValueError):
            return False

    def _at(self, size: float) -> complex:
        try:
            return complex(self.function(size))
        except (ArithmeticError, ValueError):
            return math.nan
        except TypeError as error:
            raise InputError(f"a Lévy density must map one size to one number: {error}") from error


@dataclass(frozen=True)
class Asymptote:
    """A power times exp(-b·s^growth): value + slope·x + bend·expm1(growth·x) at x = t - position.

    `is_exact` says that the log weight it was fitted to has this form, to rounding.
    """

    position: float
    value: float
    slope: float
    bend: float
    growth: float
    is_exact: bool

    @classmethod
    def fit(cls, positions: Floats, log_weights: Floats, growth: float) -> "Asymptote":
        """Fit the even stretch that ends at positions[-1], where the asymptote takes over.

        `growth` is kept unless another fits exactly, as β does for a factor exp(-s^β).
        """
        if not np.isfinite(log_weights).all():
            return cls(float(positions[-1]), -np.inf, 0.0, 0.0, growth, True)
        usual, step = cls._with_growth(positions, log_weights, growth), len(positions) // 4
        # Second differences remove the power, and leave a geometric sequence.
        *_, inner, outer = np.diff(log_weights[::step], 2)
        if usual.is_exact or inner * outer <= 0:
            return usual
        own = math.log(outer / inner) / float(positions[step] - positions[0])
        other = cls._with_growth(positions, log_weights, own)
        return other if other.is_exact and own * growth > 0 else usual

    @classmethod
    def _with_growth(cls, positions: Floats, log_weights: Floats, growth: float) -> "Asymptote":
        end, value = float(positions[-1]), float(log_weights[-1])
        x, rise = positions - end, log_weights - value
        terms = np.column_stack([x, np.expm1(growth * x)])
        slope, bend = np.linalg.lstsq(terms, rise)[0]
        if growth * x[0] < 0 and bend > -1e-9:
            # This term grows outwards, so rounding in it would swamp a pure power.
            slope, bend = x @ rise / (x @ x), 0.0
        is_exact = bool(np.abs(terms @ [slope, bend] - rise).max() < 1e-8)
        return cls(end, value, float(slope), float(bend), growth, is_exact)

    def __call__(self, positions: Floats) -> Floats:
        x = positions - self.position
        return self.value + self.slope * x + self.bend * np.expm1(np.minimum(self.growth * x, 600))


@cache
def _polynomials(count: int) -> tuple[Floats, Floats]:
    """Evenly spaced points in [-1, 1], and an orthonormal basis of smooth functions on them."""
    points = np.linspace(-1, 1, count)
    return points, np.linalg.qr(chebvander(points, 8))[0]


@dataclass(frozen=True, repr=False)
class UserJumps(Jumps):
    """The result of `Jumps.from_density`: a user's formula, between its two asymptotes."""

    formula: Formula
    low: Asymptote = field(compare=False)
    high: Asymptote = field(compare=False)
    features: Floats = field(compare=False)
    cuts: Floats = field(compare=False)

    @classmethod
    def read(
        cls, function: Callable[[Any], Any], largest: float, breakpoints: Iterable[float]
    ) -> Self:
        """Check a density over the whole scan, and find its support and asymptotes."""
        if not callable(function):
            raise InputError(
                f"a Lévy density must be a function of the jump size, not {function!r}"
            )
        is_bounded = largest != math.inf
        largest = positive_number("largest", largest) if is_bounded else math.inf
        breakpoints = tuple(positive_number("a breakpoint", size) for size in breakpoints)
        formula = Formula(function, largest, breakpoints)
        cuts = SCAN[SCAN < LAST_BOUNDED_POSITION] if is_bounded else SCAN
        positions = chebyshev.nodes(cuts[:-1], cuts[1:])
        log_weights = formula.log_weight(positions)
        clean = _first_panel_free_of_noise(log_weights)
        cuts, positions, log_weights = cuts[clean:], positions[clean:], log_weights[clean:]
        log_masses = log_weights + np.log(formula.sizes(positions))
        bulk = positions.flat[np.where(log_masses < np.inf, log_masses, -np.inf).argmax()]
        features, more_cuts = formula.features(cuts, bulk)
        if len(features):
            cuts = np.union1d(cuts, np.clip(more_cuts, cuts[0], cuts[-1]))
            positions = chebyshev.nodes(cuts[:-1], cuts[1:])
            log_weights = formula.log_weight(positions)
        positions, log_weights = positions.ravel(), log_weights.ravel()
        sizes = formula.sizes(positions)

        faulty = ~(log_weights < np.inf)
        log_masses = np.where(faulty, -np.inf, log_weights + np.log(sizes))
        if log_masses.max() == -np.inf:
            formula.refuse(positions[faulty])
            raise InputError("the Lévy density is zero everywhere between 1e-60 and 1e60")
        # The second condition keeps clear of denormal numbers.
        visible = (log_masses > log_masses.max() - FADED) & (log_weights - np.log(sizes) > -680)
        last = np.flatnonzero(visible | (log_masses == log_masses.max()))[-1]
        formula.refuse(positions[: last + 1][faulty[: last + 1]])
        formula.refuse(positions[formula(sizes) < 0])
        if last + 1 < len(positions) and log_masses[last + 1] == -np.inf:
            inner, outer = _end_of_support(formula, sizes[last], sizes[last + 1])
            if formula(np.array([inner]))[0] > 1e-280:  # an abrupt end, not an underflow
                formula.refuse(positions[faulty])
                return cls.read(function, outer, breakpoints)

        first = np.flatnonzero(log_weights > log_weights[log_masses.argmax()] - FADED)[0]
        if log_weights[first - 1] == -np.inf:  # an abrupt start needs no asymptote
            first = 0
        stretch = np.linspace(2, 0, 33)
        low, high = positions[first] + stretch, positions[last] - stretch
        jumps = cls(
            formula,
            Asymptote.fit(low, formula.log_weight(low), 1.0),
            Asymptote.fit(high, formula.log_weight(high), -1.0 if is_bounded else 1.0),
            features,
            cuts,
        )
        if jumps.high.value == -np.inf:  # the support is too short to fit anything to
            jumps = replace(jumps, high=replace(jumps.high, position=float(positions[-1])))
        _require_finite_mean(jumps)
        return jumps

    def __repr__(self) -> str:
        name = getattr(self.formula.function, "__name__", "function")
        return f"Jumps.from_density({name})"

    def log_weight(self, positions: Floats) -> Floats:
        positions = np.asarray(positions)
        below, above = positions < self.low.position, positions > self.high.position
        inside = ~(below | above)
        log_weights = np.empty(positions.shape)
        log_weights[below] = self.low(positions[below])
        log_weights[above] = self.high(positions[above])
        if inside.any():
            log_weights[inside] = self.formula.log_weight(positions[inside])
        self.formula.refuse(positions[~(log_weights < np.inf)])
        return log_weights

    @property
    def largest(self) -> float:
        return self.formula.largest

    @property
    def known_range(self) -> tuple[float, float]:
        return (
            -math.inf if self.low.is_exact else self.low.position,
            math.inf if self.high.is_exact else self.high.position,
        )

    @cached_property
    def edges(self) -> Floats:
        """The usual edges, the density's peaks and troughs, and brackets of its kinks and steps."""
        edges, depths = [super().edges, self.features], count()

        def judge(mesh: Mesh) -> tuple[Ints, Floats]:
            depth, log_weights = next(depths), np.maximum(mesh.values, -1e3)
            if depth < 8:
                edges.append(_turning_points(chebyshev.nodes(mesh.left, mesh.right), log_weights))
            errors = chebyshev.roughness(log_weights)
            rough = (errors > 1e-5) & (log_weights.max(axis=1) > -600)
            rough &= np.count_nonzero(rough) <= 1000
            last = ~chebyshev.can_be_cut(mesh.left, mesh.right)
            edges.extend(side[rough & (last | (depth < 3))] for side in (mesh.left, mesh.right))
            return 1 + (rough & ~last), errors

        cuts = self._scan_edges
        rows = np.zeros(len(cuts) - 1, np.int64)
        chebyshev.refine(lambda _, at: self.log_weight(at), judge, rows, cuts[:-1], cuts[1:])
        return np.unique(np.concatenate(edges))

    def gamma_form(self) -> GeneralizedGammaJumps | None:
        return self._gamma_fit

    @cached_property
    def _gamma_fit(self) -> GeneralizedGammaJumps | None:
        """The generalized gamma jumps that these equal to rounding, if any."""
        if self.largest < math.inf or self.high.bend == 0:
            return None
        positions = chebyshev.nodes(self._scan_edges[:-1], self._scan_edges[1:]).ravel()
        log_weights = self.log_weight(positions)
        if not np.isfinite(log_weights).all():
            return None
        terms = np.column_stack(
            [np.ones_like(positions), -positions, -np.exp(positions - self.high.position)]
        )
        solver = np.linalg.pinv(terms)
        fitted = solver @ log_weights
        fitted += solver @ (log_weights - terms @ fitted)  # takes out the solver's own rounding
        misfit, (log_constant, sigma, decay) = np.abs(terms @ fitted - log_weights), fitted
        sigma = _as_typed(float(sigma)) if abs(sigma) > 1e-13 else 0.0
        is_close = (misfit < 1e-11 + 1e-12 * decay * -terms[:, 2]).all()
        if not (is_close and 0 <= sigma < 1 and decay > 0):
            return None
        alpha = _as_typed(math.exp(log_constant) * math.gamma(1 - sigma))
        rate = _as_typed(float(decay) * math.exp(-self.high.position))
        return GeneralizedGammaJumps(alpha=alpha, sigma=sigma, rate=rate)

    @property
    def _scan_edges(self) -> Floats:
        return np.unique(np.clip(self.cuts, self.low.position, self.high.position))


def _first_panel_free_of_noise(log_weights: Floats) -> int:
    """Skip the small sizes at which a term like 1 - exp(-s) has cancelled.

    That leaves a long run of panels that are slightly rough, whereas a kink spoils only one.
    """
    is_finite = np.isfinite(np.abs(log_weights).max(axis=1))
    rough = chebyshev.roughness(np.where(is_finite[:, None], log_weights, 0))
    noisy = is_finite & (rough > 1e-12) & (rough < 1e-2) & (np.abs(log_weights).max(axis=1) < 400)
    runs = np.flatnonzero(np.convolve(noisy, np.ones(12), "valid") == 12)
    clean = np.flatnonzero(is_finite & (rough <= 1e-12))
    after = clean[clean > runs[0]] if len(runs) else []
    return int(after[0]) if len(after) else 0


def _end_of_support(formula: Formula, inner: float, outer: float) -> tuple[float, float]:
    """Neighbouring floats between which the density stops being positive."""
    while inner < (middle := (inner + outer) / 2) < outer:
        is_inside = 0 < formula(np.array([middle]))[0] < np.inf
        inner, outer = (middle, outer) if is_inside else (inner, middle)
    return float(inner), float(outer)


def _as_typed(fitted: float) -> float:
    """The short decimal that a fitted parameter equals but for rounding, if there is one."""
    short = float(f"{fitted:.9g}")
    return short if math.isclose(short, fitted, rel_tol=1e-12) else fitted


def _turning_points(positions: Floats, log_weights: Floats) -> Floats:
    steps = np.diff(log_weights, axis=1)
    return positions[:, 1:-1][steps[:, 1:] * steps[:, :-1] < -1e-12]


def _require_finite_mean(jumps: UserJumps) -> None:
    low, high = jumps.low, jumps.high
    if low.value > -np.inf and low.slope < -1 + SLOPE_ERROR:
        cause = f"grows like s^{low.slope - 1:.4g} near 0"
    elif high.value == -np.inf:
        return
    elif jumps.largest < math.inf and high.slope > -SLOPE_ERROR:
        cause = f"is not integrable at {jumps.largest:g}"
    elif jumps.largest == math.inf and high.bend == 0 and high.slope > -1 - SLOPE_ERROR:
        cause = f"behaves like s^{high.slope - 1:.4g} for large s"
    else:
        return
    raise InputError(f"the jumps have an infinite mean: the density {cause}")
