"""The law of U, the latent variable given which a normalized CRM's posterior is a CRM.

For general jumps its density is tabulated, since every value costs one integral for each count.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander
from scipy import special

from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import number_of_draws
from priormerge.errors import InputError, SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.chebyshev import Mesh
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges

#: (rows, log u) -> one line for each: the columns below, then further smooth functions.
Terms = Callable[[Ints, Floats], Floats]
#: The log density of log U, up to a constant, and its slope.
DENSITY, SLOPE, FURTHER = 0, 1, slice(2, None)

_DEPTH = 45.0  # the table ends this far, in logs, below the density's peak
_TOLERANCE = 1e-8
_OVERSHOOT = 100.0  # the error of a polynomial across a kink, in units of its last coefficients
_MOST_PANELS = 200  # for each row
_ZOOM = np.linspace(0, 1, 9)
_LADDER = np.outer([-1, 1], 4.0 ** np.arange(2, 17)).ravel()


class LatentU:
    """The law of U given the data, with density ∝ u^(n-1) e^(-ψ(u)) Π τ_(n_i)(u).

    U can be far above the largest float, and then reads as inf; the methods for log U stay finite.
    Quantiles are good to about 1e-7 of the spread of log U.

    Args:
        log_mode: The mode of log U, or a point near it.
        log_density: The log density of log U at `log_mode + t`, up to a constant, for any array t.
    """

    def __init__(self, log_mode: float, log_density: Callable[[Floats], Floats]) -> None:
        self.log_mode = log_mode
        self._log_density = log_density
        self._law = NumericLaw(self._by_row, ladder_edges(self._by_row, 1))

    def density_of_log(self, log_u: Any) -> Floats:
        """The density of log U."""
        offset = np.asarray(log_u, dtype=np.float64) - self.log_mode
        logs = self._log_density(offset.reshape(1, -1)).reshape(offset.shape)
        return np.exp(logs - self._law.log_total[0])

    def quantile_of_log(self, probability: Any) -> Floats:
        """Quantiles of log U, for probabilities between 1e-11 and 1 - 1e-11."""
        z = special.ndtri(np.asarray(probability, dtype=np.float64))
        if not np.all(np.abs(z) <= WIDEST_SCORE):
            raise InputError("The probabilities must lie between 1e-11 and 1 - 1e-11.")
        return self.log_at_scores(z.ravel()).reshape(z.shape)[()]

    def sample_log(self, size: int, rng: Seed = None) -> Floats:
        """Draws of log U."""
        z = np.random.default_rng(rng).standard_normal(number_of_draws(size))
        return self.log_at_scores(np.clip(z, -WIDEST_SCORE, WIDEST_SCORE))

    def log_at_scores(self, z: Floats) -> Floats:
        """The quantiles Φ(z) of log U, for |z| <= 7."""
        return self.log_mode + self._law.at_scores(np.zeros(1, dtype=np.int64), z)[0]

    def density(self, u: Any) -> Floats:
        """The density of U."""
        u = np.asarray(u, dtype=np.float64)
        is_outside = (u <= 0) | np.isinf(u)
        inside = np.where(is_outside, 1.0, u)
        return np.where(is_outside, 0.0, self.density_of_log(np.log(inside)) / inside)[()]

    def quantile(self, probability: Any) -> Floats:
        """Quantiles of U."""
        with np.errstate(over="ignore"):
            return np.exp(self.quantile_of_log(probability))

    def sample(self, size: int, rng: Seed = None) -> Floats:
        """Draws of U."""
        with np.errstate(over="ignore"):
            return np.exp(self.sample_log(size, rng))

    def _by_row(self, _: Ints, t: Floats) -> Floats:
        return self._log_density(t)


@dataclass(frozen=True, eq=False)
class LatentTable:
    """The `Terms` of S data sets, as piecewise polynomials in t = log u − log_modes."""

    log_modes: Floats
    rows: Ints
    left: Floats
    right: Floats
    series: Floats  # (panels, coefficients, terms)

    def further_terms(self, rows: Ints, t: Floats) -> Floats:
        """(R, Q, terms) at t (R, Q); constant outside the table."""
        panels, local, _ = self._located(rows, t)
        series = self.series[..., FURTHER]
        basis = chebvander(local, series.shape[1] - 1)
        values = np.empty((*local.shape, series.shape[2]))
        # Going panel by panel avoids a copy of the series for each t, which would be large.
        firsts = self._starts[rows]
        for place in np.unique(panels - firsts[:, None]):
            is_here = panels == firsts[:, None] + place
            some = np.flatnonzero(is_here.any(axis=1))
            values[is_here] = (basis[some] @ series[firsts[some] + place])[is_here[some]]
        return values

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        """Beyond the table, where there is next to no mass, it falls along its last slope."""
        panels, local, beyond = self._located(rows, t)
        logs = chebval(local, self.series[..., DENSITY].T[:, panels], tensor=False)
        slopes = self.series[..., SLOPE]
        at_ends = slopes @ chebvander([-1.0, 1.0], slopes.shape[1] - 1).T
        return np.asarray(logs - np.abs(at_ends[panels, (beyond > 0).astype(np.int64)] * beyond))

    def _located(self, rows: Ints, t: Floats) -> tuple[Ints, Floats, Floats]:
        """Each point's panel, its place in that from −1 to 1, and how far beyond it lies."""
        # Complex numbers sort by their real part first.
        panels = np.searchsorted(self.rows + 1j * self.right, rows[:, None] + 1j * t)
        panels = np.minimum(panels, self._starts[rows + 1, None] - 1)
        left, right = self.left[panels], self.right[panels]
        inside = np.clip(t, left, right)
        return panels, (2 * inside - left - right) / (right - left), t - inside

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.rows, np.arange(len(self.log_modes) + 1))


class _Modes(NamedTuple):
    """Modes of the log density: the data set, log u, height and rough width of each."""

    rows: Ints
    places: Floats
    heights: Floats
    spreads: Floats

    def only(self, which: np.ndarray) -> "_Modes":
        return _Modes(*(column[which] for column in self))


def tabulate(terms: Terms, starts: Floats, n: Floats, k: Floats) -> LatentTable:
    """Tabulate over the bulk of log U in each data set, which is sought outwards from `starts`."""
    # U is a Gamma(n) variable over the total mass, so its logarithm is at least this wide.
    least_spread = n**-0.5
    modes = _modes(terms, starts, least_spread)
    peaks = np.full(len(n), -np.inf)
    np.maximum.at(peaks, modes.rows, modes.heights)
    edges, log_modes = [], np.empty(len(n))
    modes = modes.only(modes.heights > peaks[modes.rows] - _DEPTH)
    firsts = np.searchsorted(modes.rows, np.arange(len(n) + 1))
    outermost = np.column_stack([firsts[:-1], firsts[1:] - 1])
    ends = _ends(terms, modes.places[outermost], modes.spreads[outermost], peaks)
    for row, (first, last) in enumerate(outermost):
        own = modes.places[first : last + 1]
        log_modes[row] = own[modes.heights[first : last + 1].argmax()]
        low, high = ends[row] - log_modes[row]
        # A very wide law can still bend sharply near its mode, so the panels start narrow there.
        ladder = _LADDER[(low < 2 * _LADDER) & (high > 2 * _LADDER)]
        edges.append(np.unique(np.concatenate([[low, high], own - log_modes[row], ladder])))
    rows = np.repeat(np.arange(len(n)), [len(each) - 1 for each in edges])
    left, right = (np.concatenate([each[cut] for each in edges]) for cut in np.s_[:-1, 1:])

    # The rounding of the log density, which sums k integrals.
    noise = np.minimum(1e-9 * k + 1e-14 * (1 + np.abs(ends).max(axis=1)) * (n * k) ** 0.5, 0.5)
    # The slope gives the total mass, by which all the jumps are divided.
    allowed = np.column_stack([np.full(len(n), _TOLERANCE), 1e-13 * n + 1e-10 * k])
    # It is a sum of terms of size n, so its own rounding is far above that of the density.
    units = np.column_stack([np.ones(len(n)), np.minimum(noise / (1e-9 * n), 1.0)])

    def sample(rows: Ints, t: Floats) -> Floats:
        if np.bincount(rows).max() > _MOST_PANELS:
            raise SolverError("The density of the latent variable U is too irregular to tabulate.")
        log_u = log_modes[rows, None] + t
        values = terms(np.repeat(rows, t.shape[1]), log_u.ravel()).reshape(*t.shape, -1)
        values[..., DENSITY] -= peaks[rows, None]
        return values

    def judge(mesh: Mesh) -> tuple[Ints, Floats]:
        rough = chebyshev.roughness(mesh.values[..., [DENSITY, SLOPE]].swapaxes(1, 2))
        # Where the density plunges, the polynomial swings far above it and would pass for a mode.
        top = mesh.values[..., DENSITY].max(axis=1) + _OVERSHOOT * rough[:, DENSITY]
        importance = np.exp(np.minimum(top, 0) / 3)
        is_rough = rough * importance[:, None] > allowed[mesh.rows]
        worst = (rough * units[mesh.rows] * is_rough).max(axis=1)
        cut = (worst > 0) & chebyshev.is_worth_cutting(worst, mesh.errors, noise[mesh.rows])
        return 1 + (cut & (mesh.right - mesh.left > least_spread[mesh.rows])), worst

    mesh = chebyshev.refine(sample, judge, rows, left, right)
    series = chebyshev.TO_SERIES.T @ mesh.values
    return LatentTable(log_modes, mesh.rows, mesh.left, mesh.right, series)


def _modes(terms: Terms, starts: Floats, least_spread: Floats) -> _Modes:
    """Every mode, in order of data set and then of place."""
    waiting, brackets = np.arange(len(starts)), []
    for reach in (32, 1024, 2**20, 2**32):
        steps = np.geomspace(2, reach, round(np.log2(reach)))
        grid = np.round(starts[waiting, None]) + np.concatenate([-steps[::-1], [0], steps])
        found = _on_grid(terms, waiting, grid)
        is_spanned = (found[:, 0, SLOPE] > 0) & (found[:, -1, SLOPE] < 0)
        brackets.append(_falls(waiting[is_spanned], grid[is_spanned], found[is_spanned]))
        if not (waiting := waiting[~is_spanned]).size:
            break
    else:
        raise SolverError("The density of the latent variable U has no mode within reach.")
    rows, ends, at_ends = (np.concatenate(part) for part in zip(*brackets, strict=True))
    done = []
    while True:
        widths, slopes = ends[:, 1] - ends[:, 0], at_ends[..., SLOPE]
        # A bracket is narrow enough once the density changes little across it.
        is_narrow = (widths * np.abs(slopes).max(axis=1) < 2) | (widths < least_spread[rows])
        fall = slopes[:, 0] - slopes[:, 1]
        places = ends[:, 0] + widths * slopes[:, 0] / fall
        heights, spreads = at_ends[..., DENSITY].max(axis=1), np.sqrt(widths / fall)
        spreads = np.maximum(spreads, least_spread[rows])
        done.append(_Modes(rows, places, heights, spreads).only(is_narrow))
        if is_narrow.all():
            break
        rows, ends, at_ends = rows[~is_narrow], ends[~is_narrow], at_ends[~is_narrow]
        grid = ends[:, :1] + widths[~is_narrow, None] * _ZOOM
        inside = _on_grid(terms, rows, grid[:, 1:-1])
        rows, ends, at_ends = _falls(
            rows, grid, np.hstack([at_ends[:, :1], inside, at_ends[:, 1:]])
        )
    modes = _Modes(*map(np.concatenate, zip(*done, strict=True)))
    return modes.only(np.lexsort([modes.places, modes.rows]))


def _on_grid(terms: Terms, rows: Ints, grid: Floats) -> Floats:
    """(R, G, 2): the log density and its slope."""
    found = terms(np.repeat(rows, grid.shape[1]), grid.ravel())[:, [DENSITY, SLOPE]]
    return np.clip(found, -1e200, 1e200).reshape(*grid.shape, 2)


def _falls(rows: Ints, grid: Floats, found: Floats) -> tuple[Ints, Floats, Floats]:
    """The cells in which the slope falls through 0: their rows, ends, and `found` at those."""
    lines, cells = np.nonzero((found[:, :-1, SLOPE] > 0) & (found[:, 1:, SLOPE] <= 0))
    ends = lines[:, None], cells[:, None] + np.arange(2)
    return rows[lines], grid[ends], found[ends]


def _ends(terms: Terms, modes: Floats, spreads: Floats, peaks: Floats) -> Floats:
    """(S, 2): a point beyond each outer mode at which the density has become negligible."""
    rows, signs = np.repeat(np.arange(len(peaks)), 2), np.tile([-1.0, 1.0], len(peaks))
    reach, waiting = np.minimum(10 * spreads.ravel(), 4.0), np.arange(len(rows))
    for _ in range(50):
        ends = modes.ravel() + signs * reach
        fall = peaks[rows[waiting]] - terms(rows[waiting], ends[waiting])[:, DENSITY]
        waiting, fall = waiting[~(fall > _DEPTH)], fall[~(fall > _DEPTH)]
        if not waiting.size:
            return ends.reshape(-1, 2)
        # A parabola would need this step. It is capped, since the density may plunge suddenly.
        growth = np.sqrt(1.3 * _DEPTH / np.maximum(fall, 1e-3))
        reach[waiting] *= np.clip(growth, 1.3, 2 + 2 / reach[waiting])
    raise SolverError("The density of the latent variable U does not fall off.")
