"""The shared quadrature: many positive integrands at once, adaptively and in logarithms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebval

from priormerge.arrays import BLOCK, Floats, Ints, in_blocks, in_groups
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.chebyshev import Mesh
from priormerge.numerics.roots import Derivatives, rising_roots

LogIntegrand = Callable[[Ints, Floats], Floats]

NEGLIGIBLE = 40.0  # an integrand is dropped this far, in logs, below its peak
LOG_TINY = -760.0  # below the least double
TOLERANCE = 1e-9  # on the last coefficients; the integrals are some four digits better
NOISE = 1e-6  # roughness below this may be only the integrand's rounding error
MOST_PANELS = 100_000  # for each integrand
_FEW_PANELS = 16
_ENDS_AND_MIDDLE = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True)
class Panels:
    """`count` positive functions on the line, resolved on panels sorted by row and position."""

    count: int
    rows: Ints
    left: Floats
    right: Floats
    log_values: Floats

    @cached_property
    def nodes(self) -> Floats:
        return chebyshev.nodes(self.left, self.right)

    @cached_property
    def starts(self) -> Ints:
        """Row r has the panels from starts[r] to starts[r + 1]."""
        return np.searchsorted(self.rows, np.arange(self.count + 1))

    @property
    def log_totals(self) -> Floats:
        """The logarithm of each function's integral."""
        return self._log_cumulative[:, 0]

    @cached_property
    def shares(self) -> Floats:
        """Each function, normalised, at the nodes, times its panel's half-width."""
        log_scales, values = self._scaled
        shares = np.exp(log_scales - self.log_totals[self.rows])
        # A large logarithm is rounded, which would leave the sum off 1 by as much.
        shares /= np.bincount(self.rows, shares * (values @ chebyshev.WEIGHTS))[self.rows]
        return shares[:, None] * values

    def average(self, values: Floats) -> Floats:
        """The mean under each normalised function of `values`, given at the nodes."""
        return np.add.reduceat((self.shares * values) @ chebyshev.WEIGHTS, self.starts[:-1])

    def average_error(self, values: Floats) -> Floats:
        """The error of `average`, for values that the panels may not resolve."""
        return np.add.reduceat(2 * chebyshev.roughness(self.shares * values), self.starts[:-1])

    def times(self, log_factors: Floats) -> "Panels":
        """The functions multiplied by a factor that varies little over a panel."""
        return Panels(self.count, self.rows, self.left, self.right, self.log_values + log_factors)

    def subdivided(self, pieces: Ints) -> "Panels":
        """The same functions, with each panel cut into so many equal pieces."""
        parent, start, end = chebyshev.pieces_of(pieces)
        top = chebyshev.largest(self.log_values)[parent, None]
        series = (self._scaled[1] @ chebyshev.TO_SERIES)[parent].T[..., None]
        values = chebval(2 * chebyshev.nodes(start, end) - 1, series, tensor=False)
        left, width = self.left[parent], (self.right - self.left)[parent]
        log_values = top + np.log(np.maximum(values, 1e-300))
        return Panels(
            self.count, self.rows[parent], left + start * width, left + end * width, log_values
        )

    def log_above(self, rows: Ints, points: Floats) -> Floats:
        """The logarithm of the integral of function `rows` above `points`."""
        points = np.clip(points, -1e100, 1e100)
        # Complex numbers sort by their real part first.
        index = np.searchsorted(self._keys, rows + 1j * points)
        index = np.minimum(index, self.starts[rows + 1] - 1)
        left, right = self.left[index], self.right[index]
        local = np.clip((2 * points - left - right) / (right - left), -1, 1)
        within = np.where(local < 1, chebval(local, self._series[:, index], tensor=False), 0)
        beyond = self._log_cumulative[rows, self._columns[index] + 1]
        with np.errstate(divide="ignore"):
            return np.logaddexp(beyond, self._scaled[0][index] + np.log(np.maximum(within, 0)))

    def invert(self, rows: Ints, log_integrals: Floats) -> Floats:
        """The points above which functions `rows` have these integrals; -inf past their totals."""
        cumulative = self._log_cumulative
        past = log_integrals > cumulative[rows, 0]
        log_integrals = np.clip(log_integrals, -1e100, cumulative[rows, 0])
        index = np.searchsorted(self._integral_keys, rows - 1j * log_integrals, side="right") - 1
        with np.errstate(divide="ignore"):
            share = -np.expm1(cumulative[rows, self._columns[index] + 1] - log_integrals)
            target = np.exp(log_integrals + np.log(share) - self._scaled[0][index])
        local = self._solve_within(index.ravel(), target.ravel()).reshape(index.shape)
        left, right = self.left[index], self.right[index]
        return np.where(past, -np.inf, (left + right + local * (right - left)) / 2)

    def draw(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """One point from each of the normalised functions `rows`."""
        log_integrals = self.log_totals[rows] - rng.standard_exponential(rows.shape)
        return in_blocks(lambda r, x: self.invert(r.astype(np.int64), x), rows, log_integrals)

    def _solve_within(self, index: Ints, targets: Floats) -> Floats:
        """The places in [-1, 1] above which these panels, scaled, have these integrals."""
        values = self._scaled[1][index]
        series = self._series.take(index, axis=1), chebyshev.TO_SERIES.T @ values.T
        # The first guess and the curvature are those of an exponential through the two ends.
        logs = np.log(values[:, [0, -1]] + 1e-9)
        growth = (logs[:, 1] - logs[:, 0]) / 2 + 1e-9
        shares = np.minimum(targets / (values @ chebyshev.WEIGHTS), 1)
        start = 1 + np.log1p(shares * np.expm1(-2 * growth)) / growth

        def shortfall(local: Floats, going: Ints) -> Derivatives:
            integral, density = (
                chebval(local, part if len(going) == len(index) else part[:, going], tensor=False)
                for part in series
            )
            return targets[going] - integral, np.asarray(density, float), density * growth[going]

        ends = np.ones(len(index))
        return rising_roots(shortfall, start, -ends, ends, 1e-7)

    @cached_property
    def _columns(self) -> Ints:
        return np.arange(len(self.rows)) - self.starts[self.rows]

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.rows + 1j * self.right

    @cached_property
    def _integral_keys(self) -> np.ndarray:
        return self.rows - 1j * self._log_cumulative[self.rows, self._columns]

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        top = chebyshev.largest(self.log_values)
        return top + np.log((self.right - self.left) / 2), np.exp(self.log_values - top[:, None])

    @cached_property
    def _series(self) -> Floats:
        return chebyshev.TO_INTEGRAL_ABOVE.T @ self._scaled[1].T

    @cached_property
    def _log_cumulative(self) -> Floats:
        """By row, the log integral from each panel on, padded with -inf."""
        log_scales, values = self._scaled
        padded = np.full((self.count, np.diff(self.starts).max(initial=0) + 1), -np.inf)
        padded[self.rows, self._columns] = log_scales + np.log(values @ chebyshev.WEIGHTS)
        return np.logaddexp.accumulate(padded[:, ::-1], axis=1)[:, ::-1]


def resolve(
    log_integrand: LogIntegrand,
    count: int,
    edges: Floats,
    *,
    log_factor: Callable[[Floats], Floats] | None = None,
    everywhere: bool = False,
) -> Panels:
    """Resolve `count` integrands between edges[0] and edges[-1].

    Each may have one peak, however narrow, and more only where `edges` set them apart.
    `log_factor` is a monotone factor by which the result is to be multiplied or divided.
    Accuracy is relative to each integrand's peak, or with `everywhere` to its local value.
    """
    if count == 0:
        none = np.zeros(0)
        return Panels(0, none.astype(np.int64), none, none, chebyshev.nodes(none, none))

    def sample(rows: Ints, points: Floats) -> Floats:
        _refuse_too_many(len(rows), count)
        return in_groups(log_integrand, rows[:, None], points, size=BLOCK // points.shape[1] + 1)

    def judge(mesh: Mesh) -> tuple[Ints, Floats]:
        top = chebyshev.largest(mesh.values)
        is_alive = top > -np.inf
        rough = chebyshev.roughness(np.exp(mesh.values - np.where(is_alive, top, 0)[:, None]))
        importance = 1.0 if everywhere else np.exp(np.minimum(top - peaks[mesh.rows], 0))
        cut = (rough * importance > TOLERANCE) & (rough > 1e-14 * np.abs(top))
        cut &= chebyshev.is_worth_cutting(rough, mesh.errors, NOISE)
        return _pieces(mesh, cut) * is_alive, rough

    located, peaks = _locate(sample, count, edges, log_factor, everywhere)
    mesh = chebyshev.refine(sample, judge, located.rows, located.left, located.right)
    _require_every_row(mesh.rows, count)
    return Panels(count, mesh.rows, mesh.left, mesh.right, mesh.values)


def _locate(
    sample: chebyshev.Sample,
    count: int,
    edges: Floats,
    log_factor: Callable[[Floats], Floats] | None,
    everywhere: bool,
) -> tuple[Mesh, Floats]:
    """The panels that matter, cut until the integrands vary little over them; and their peaks."""
    at_edges = sample(np.arange(count), np.tile(edges, (count, 1)))
    peaks = at_edges.max(axis=1)
    if not np.isfinite(peaks).all():
        raise SolverError("an integral over the jumps has no finite, positive integrand")

    def floor(rows: Ints) -> Floats | float:
        return LOG_TINY if everywhere else peaks[rows] - NEGLIGIBLE

    def judge(mesh: Mesh) -> tuple[Ints, Floats]:
        first, middle, last = mesh.values.T
        top = np.maximum(np.maximum(first, last), middle)
        np.maximum.at(peaks, mesh.rows, top)
        allowed = 4 if everywhere else 5 + (peaks[mesh.rows] - top)
        matters = top > floor(mesh.rows)
        with np.errstate(invalid="ignore"):
            cut = top - np.minimum(np.minimum(first, last), middle) > allowed
        if log_factor is not None:
            cut |= log_factor(mesh.right) - log_factor(mesh.left) > 4.001
        return _pieces(mesh, cut & matters) * matters, top

    is_high = at_edges > floor(np.arange(count)[:, None])
    rows, index = np.nonzero(is_high[:, :-1] | is_high[:, 1:])
    mesh = chebyshev.refine(
        sample, judge, rows, edges[index], edges[index + 1], points=_ENDS_AND_MIDDLE
    )
    return mesh.picked(np.flatnonzero(mesh.errors > floor(mesh.rows))), peaks


def _pieces(mesh: Mesh, cut: np.ndarray) -> Ints:
    """Halves; but while few panels are cut, a round costs more than the extra pieces do."""
    cut = cut & chebyshev.can_be_cut(mesh.left, mesh.right)
    count = np.count_nonzero(cut)
    return 1 + cut * (7 if count <= _FEW_PANELS else 3 if count <= 4 * _FEW_PANELS else 1)


def _require_every_row(rows: Ints, count: int) -> None:
    if not np.bincount(rows, minlength=count).all():
        raise SolverError("an integral lies among jumps too small for floating point")


def _refuse_too_many(panels: int, count: int) -> None:
    if panels > min(MOST_PANELS * count, 4_000_000):
        raise SolverError("the density of the jumps is too rough or too singular to integrate")
