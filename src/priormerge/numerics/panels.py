"""The shared quadrature: many positive integrands at once, adaptively and in logarithms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebval

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.blocks import in_blocks

LogIntegrand = Callable[[Ints, Floats], Floats]

NEGLIGIBLE = 40.0  # an integrand is dropped this far, in logs, below its peak
LOG_TINY = -760.0  # below the least double
TOLERANCE = 1e-9  # on the last coefficients; the integrals are some four digits better
NOISE = 1e-6  # roughness below this that halving does not reduce is the integrand's rounding
MOST_PANELS = 100_000  # for each integrand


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
        return np.exp(log_scales - self.log_totals[self.rows])[:, None] * values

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
        parent, place = chebyshev.pieces_of(pieces)
        start, end = place / pieces[parent], (place + 1) / pieces[parent]
        top = self.log_values.max(axis=1)[parent, None]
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
        log_scales, values = self._scaled
        with np.errstate(divide="ignore"):
            share = -np.expm1(cumulative[rows, self._columns[index] + 1] - log_integrals)
            target = np.exp(log_integrals + np.log(share) - log_scales[index])
        integral, density = (
            self._series[:, index],
            np.moveaxis(values[index] @ chebyshev.TO_SERIES, -1, 0),
        )
        low, high = np.full(index.shape, -1.0), np.ones(index.shape)
        local = np.clip(1 - 2 * target / (values[index] @ chebyshev.WEIGHTS), -1, 1)
        for _ in range(60):  # Newton's method, kept inside a bracket
            excess = chebval(local, integral, tensor=False) - target
            low, high = np.where(excess > 0, local, low), np.where(excess > 0, high, local)
            step = excess / np.maximum(chebval(local, density, tensor=False), 1e-30)
            settled = (np.abs(step) < 1e-8) | (high - low < 1e-12)
            inside = (low <= local + step) & (local + step <= high)
            local = np.where(inside, local + step, np.where(settled, local, (low + high) / 2))
            if settled.all():
                break
        left, right = self.left[index], self.right[index]
        return np.where(past, -np.inf, (left + right + local * (right - left)) / 2)

    def draw(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """One point from each of the normalised functions `rows`."""
        log_integrals = self.log_totals[rows] - rng.standard_exponential(rows.shape)
        return in_blocks(lambda r, x: self.invert(r.astype(np.int64), x), rows, log_integrals)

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
        top = self.log_values.max(axis=1)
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
        return Panels(
            0, np.zeros(0, np.int64), edges[:0], edges[:0], chebyshev.nodes(edges[:0], edges[:0])
        )
    rows, left, right, peaks = _locate(log_integrand, count, edges, log_factor, everywhere)
    _require_every_row(rows, count)
    before = np.full(len(rows), np.inf)
    done = []
    while len(rows):
        _refuse_too_many(len(rows), count)
        log_values = log_integrand(rows[:, None], chebyshev.nodes(left, right))
        top = log_values.max(axis=1)
        alive = top > -np.inf
        rough = chebyshev.roughness(np.exp(log_values - np.where(alive, top, 0)[:, None]))
        importance = 1.0 if everywhere else np.exp(np.minimum(top - peaks[rows], 0))
        split = (rough * importance > TOLERANCE) & ((rough > NOISE) | (rough < before / 4))
        split &= chebyshev.can_be_halved(left, right) & (rough > 1e-14 * np.abs(top))
        keep = alive & ~split
        done.append((rows[keep], left[keep], right[keep], log_values[keep]))
        rows, before = np.tile(rows[split], 2), np.tile(rough[split], 2)
        left, right = chebyshev.halves(left[split], right[split])
    rows, left, right, log_values = (np.concatenate(part) for part in zip(*done, strict=True))
    _require_every_row(rows, count)
    order = np.argsort(rows + 1j * left)
    return Panels(count, rows[order], left[order], right[order], log_values[order])


def _locate(
    log_integrand: LogIntegrand,
    count: int,
    edges: Floats,
    log_factor: Callable[[Floats], Floats] | None,
    everywhere: bool,
) -> tuple[Ints, Floats, Floats, Floats]:
    """Halve panels, at one value each, until the integrands vary little over those that matter."""
    at_edges = log_integrand(np.arange(count)[:, None], np.tile(edges, (count, 1)))
    peaks = at_edges.max(axis=1)
    if not np.isfinite(peaks).all():
        raise SolverError("an integral over the jumps has no finite, positive integrand")
    rows = np.repeat(np.arange(count), len(edges) - 1)
    left, right = np.tile(edges[:-1], count), np.tile(edges[1:], count)
    at_left, at_right = at_edges[:, :-1].ravel(), at_edges[:, 1:].ravel()
    done = []
    while len(rows):
        _refuse_too_many(len(rows), count)
        floor = LOG_TINY if everywhere else peaks[rows] - NEGLIGIBLE
        keep = np.flatnonzero(np.maximum(at_left, at_right) > floor)
        rows, left, right = rows[keep], left[keep], right[keep]
        at_left, at_right = at_left[keep], at_right[keep]
        at_middle = log_integrand(rows, (left + right) / 2)
        np.maximum.at(peaks, rows, at_middle)
        top = np.maximum(np.maximum(at_left, at_right), at_middle)
        fall = top - np.minimum(np.minimum(at_left, at_right), at_middle)
        split = fall > (4 if everywhere else 5 + (peaks[rows] - top))
        if log_factor is not None:
            split |= log_factor(right) - log_factor(left) > 4.001
        split &= chebyshev.can_be_halved(left, right)
        done.append((rows[~split], left[~split], right[~split], top[~split]))
        rows, (left, right) = np.tile(rows[split], 2), chebyshev.halves(left[split], right[split])
        at_left = np.concatenate([at_left[split], at_middle[split]])
        at_right = np.concatenate([at_middle[split], at_right[split]])
    rows, left, right, top = (np.concatenate(part) for part in zip(*done, strict=True))
    matters = everywhere | (top > peaks[rows] - NEGLIGIBLE)
    return rows[matters], left[matters], right[matters], peaks


def _require_every_row(rows: Ints, count: int) -> None:
    if not np.bincount(rows, minlength=count).all():
        raise SolverError("an integral lies among jumps too small for floating point")


def _refuse_too_many(panels: int, count: int) -> None:
    if panels > min(MOST_PANELS * count, 4_000_000):
        raise SolverError("the density of the jumps is too rough or too singular to integrate")
