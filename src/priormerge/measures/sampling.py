"""Draws of a completely random measure with any jumps, on labels or with any base.

The jumps above a threshold are drawn exactly. The infinitely many below it are replaced by filler
atoms, spread evenly over the base, whose gamma weights have the same total mean and variance. So
integrals keep their mean and variance however coarse the threshold is.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number
from priormerge.errors import InputError, LimitError
from priormerge.measures.base import Base
from priormerge.measures.draws import FILLER, Draws
from priormerge.measures.filler import FillerPlaces
from priormerge.measures.jump_table import JumpTable
from priormerge.measures.jumps import Jumps

Method = Literal["ferguson-klass", "compound-poisson"]

FEWEST_JUMPS = 40.0  # expected, so that no draw is left without one
_DEFAULT_TOLERANCE, _DEFAULT_SHARE = 1e-3, 0.01  # the latter of the total mass's spread
_DEFAULT_JUMPS, _DEFAULT_JUMPS_A_DRAW = 2e7, 2e5
_FEWEST_FILLERS, _AMPLE_FILLERS = 16, 2**13
_BLOCK = 2**16  # numbers handled at once, to stay in the cache
_LOG_FLOOR = -600.0


@dataclass(frozen=True, eq=False)
class CrmBatch:
    """Draw i has the jumps masses[i] · e^(-tilts[i]·s) ρ(ds), each divided by divisors[i]."""

    jumps: Jumps
    masses: Floats
    divisors: Floats
    tilts: Floats | None = None


@dataclass(frozen=True)
class FixedAtoms:
    """`count` more atoms a draw: `draw(rows)` gives their weights, (R, count), and places."""

    count: int
    draw: Callable[[Ints], tuple[Floats, NDArray[Any]]]


def sample_crm(
    batch: CrmBatch,
    base: Base | None,
    rng: np.random.Generator,
    *,
    tolerance: float | None = None,
    method: Method = "ferguson-klass",
    fixed: FixedAtoms | None = None,
) -> Draws:
    """One draw for each row of the batch: the fixed atoms, then the jumps, then the filler.

    Args:
        tolerance: The most that the standard deviation of the replaced mass may be; refused if
            that needs too many atoms. By default 0.001, or 1% of the total mass's if that is less,
            as far as 2·10⁷ jumps in all reach. `Draws.truncation_error` is the value reached.
        method: "ferguson-klass" lists the jumps from the largest down; "compound-poisson" draws a
            Poisson number of independent ones. The law is the same.
    """
    if method not in get_args(Method):
        raise InputError(f"method must be one of {get_args(Method)}, not {method!r}.")
    size, fixed_count = len(batch.masses), fixed.count if fixed else 0
    advice = "Use fewer draws."
    limits.refuse_above(limits.DRAWN_ATOMS, size * (fixed_count + FEWEST_JUMPS), "atoms", advice)
    groups = _groups(batch)
    tolerance, most = _budget(groups, size, tolerance)
    horizon = _horizon(groups, tolerance, most)
    error = _truncation_error(groups, horizon)
    fillers = _filler_count(groups, horizon, max(tolerance, error) if base else None)
    a_draw = fixed_count + horizon + fillers
    advice += " A larger tolerance helps too." * (horizon > fixed_count + fillers)
    limits.refuse_above(limits.DRAWN_ATOMS, size * a_draw, "atoms", advice)

    counts = rng.poisson(horizon, size)
    offsets = np.append(0, np.cumsum(fixed_count + counts + fillers))
    weights = np.empty(offsets[-1])
    places = FillerPlaces(base, fillers, rng) if base else None
    point = places.shape if places else ()
    is_placed = places is not None and places.points.dtype.kind == "f"
    kind = np.float64 if is_placed else object if base else np.int64  # numbers, names or codes
    atoms = np.empty((len(weights), *point), dtype=kind)
    for group in groups:
        for part in group.blocks(a_draw):
            rows = part.rows
            large, filler = part.draw(counts[rows], horizon, fillers, method, rng)
            block = np.hstack([np.empty((len(rows), fixed_count)), large, filler])
            where = np.empty((*block.shape, *point), dtype=atoms.dtype)
            if base and places:
                drawn = base.sample(large.size, rng)
                where[:, fixed_count:-fillers] = drawn.reshape(*large.shape, *point)
                where[:, -fillers:] = places.draw(len(rows), rng)
            else:
                where[:] = FILLER - 1 - np.arange(block.shape[1])
                where[:, -fillers:] = FILLER
            if fixed and fixed_count:
                block[:, :fixed_count], where[:, :fixed_count] = fixed.draw(rows)
            is_used = np.ones(block.shape, dtype=bool)
            is_used[:, fixed_count:-fillers] = np.arange(large.shape[1]) < counts[rows, None]
            slots = _slots(offsets, rows)
            weights[slots], atoms[slots] = block[is_used], where[is_used]
    return Draws(weights, atoms, offsets, labels=not is_placed, truncation_error=error)


def sample_total_masses(batch: CrmBatch, rng: np.random.Generator) -> Floats:
    """The total mass of each draw: its 200 or so largest jumps, and one filler for the rest."""
    horizon, totals = 200.0, np.empty(len(batch.masses))
    for group in _groups(batch):
        for part in group.blocks(horizon):
            counts = rng.poisson(horizon, len(part.rows))
            large, filler = part.draw(counts, horizon, 1, "compound-poisson", rng)
            totals[part.rows] = large.sum(axis=1) + filler[:, 0]
    return totals


@dataclass(frozen=True, eq=False)
class _Group:
    """Draws that share a table. What is left of their tilts is applied by thinning."""

    table: JumpTable
    rows: Ints
    masses: Floats
    divisors: Floats
    tilts: Floats

    def blocks(self, atoms_a_draw: float) -> Iterator["_Group"]:
        length = math.ceil(_BLOCK / atoms_a_draw)
        for start in range(0, len(self.rows), length):
            at = slice(start, start + length)
            yield _Group(
                self.table, self.rows[at], self.masses[at], self.divisors[at], self.tilts[at]
            )

    def replaced(self, horizon: float) -> tuple[Floats, Floats]:
        """The shape and log scale of the gamma law matched to the jumps after `horizon`."""
        times = horizon / self.masses
        first, second = self.table.relative_moments(times)
        log_scale = self.table.log_sizes(times) + np.log(second / first)
        # Tilting a gamma law only changes its scale.
        log_scale -= np.log1p(self.tilts * np.exp(log_scale))
        return self.masses * first * (first / second), log_scale - np.log(self.divisors)

    def draw(
        self, counts: Ints, horizon: float, fillers: int, method: Method, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The jumps, padded with zeros after each row's count, and the fillers' weights."""
        shape = len(counts), counts.max() + 1
        if method == "ferguson-klass":
            times = np.cumsum(rng.standard_exponential(shape), axis=1)
            ends = times[np.arange(len(counts)), counts]
        else:
            times, ends = rng.random(shape), np.ones(len(counts))
        times *= (horizon / ends / self.masses)[:, None]
        logs = self.table.log_sizes(times)
        logs[np.arange(shape[1]) >= counts[:, None]] = -np.inf
        if self.tilts.any():
            logs[rng.standard_exponential(shape) < self.tilts[:, None] * np.exp(logs)] = -np.inf
        logs -= np.log(self.divisors)[:, None]
        filler_shape, log_scale = self.replaced(horizon)

        # A draw that would underflow whole is lifted to about 1e-260, so that it can be normalized.
        top = np.maximum(logs.max(axis=1), log_scale)
        is_faint = top < _LOG_FLOOR
        logs[is_faint] = logs[is_faint] - top[is_faint, None] + _LOG_FLOOR
        log_scale[is_faint] = log_scale[is_faint] - top[is_faint] + _LOG_FLOOR
        filler = rng.standard_gamma(filler_shape[:, None] / fillers, (len(counts), fillers))
        return np.exp(logs, out=logs), filler * np.exp(log_scale)[:, None]


def _groups(batch: CrmBatch) -> list[_Group]:
    tilts = np.zeros(len(batch.masses)) if batch.tilts is None else batch.tilts
    octaves = np.frexp(tilts)[1] + np.where(tilts > 0, 0, -2000)
    groups = []
    for octave in np.unique(octaves):
        rows = np.flatnonzero(octaves == octave)
        least, masses = tilts[rows].min(), batch.masses[rows]
        table = JumpTable(batch.jumps.tilted(least) if least else batch.jumps, masses.max())
        groups.append(_Group(table, rows, masses, batch.divisors[rows], tilts[rows] - least))
    return groups


def _replaced(groups: list[_Group], horizon: float) -> tuple[Floats, Floats]:
    shapes, log_scales = np.hstack([group.replaced(horizon) for group in groups])
    return shapes, np.exp(log_scales)


def _truncation_error(groups: list[_Group], horizon: float) -> float:
    shapes, scales = _replaced(groups, horizon)
    return math.sqrt(np.mean(shapes * scales * scales))


def _spread(groups: list[_Group]) -> float:
    """The standard deviation of the total mass, given the draw's intensity."""
    variances = [g.table.variance * g.masses / g.divisors / g.divisors for g in groups]
    return math.sqrt(np.concatenate(variances).mean())


def _budget(groups: list[_Group], size: int, tolerance: float | None) -> tuple[float, float]:
    """The tolerance to aim for, and the most jumps a draw to spend on it."""
    if tolerance is None:
        tolerance = min(_DEFAULT_TOLERANCE, _DEFAULT_SHARE * _spread(groups))
        return tolerance, min(_DEFAULT_JUMPS / size, _DEFAULT_JUMPS_A_DRAW)
    tolerance, most = positive_number("tolerance", tolerance), limits.DRAWN_ATOMS / size
    best = _truncation_error(groups, most)
    if best > tolerance:
        raise LimitError(
            f"A tolerance of {tolerance:g} needs more than the limit of {limits.DRAWN_ATOMS:,} "
            f"atoms; {size:,} draws can reach about {best:.2g}. Use fewer draws or a larger one."
        )
    return tolerance, most


def _horizon(groups: list[_Group], tolerance: float, most: float) -> float:
    """The expected number of jumps a draw that meets the tolerance, to within 2%, or `most`."""
    fewest, most = FEWEST_JUMPS, max(most, FEWEST_JUMPS)
    while most > 1.02 * fewest:
        middle = math.sqrt(fewest * most)
        if _truncation_error(groups, middle) > tolerance:
            fewest = middle
        else:
            most = middle
    return most


def _filler_count(groups: list[_Group], horizon: float, grain: float | None) -> int:
    """A power of two: as many as there are jumps, unless fewer are already as small as those.

    Where atoms have places, a set may hold one filler too many or too few. So each must also weigh
    less than `grain`, and be small beside the spread of the set's mass.
    """
    shapes, scales = _replaced(groups, horizon)
    count = max(_FEWEST_FILLERS, min(horizon / 2, shapes.mean(), _AMPLE_FILLERS))
    if grain is not None:
        mass = math.sqrt(np.mean((shapes * scales) ** 2))
        count = max(count, mass / min(grain, _spread(groups) / 20))
    return 2 ** math.ceil(math.log2(count))


def _slots(offsets: Ints, rows: Ints) -> slice | Ints:
    """Where the atoms of these draws go in the flat arrays."""
    if rows[-1] - rows[0] < len(rows):
        return slice(offsets[rows[0]], offsets[rows[-1] + 1])
    return np.concatenate([np.arange(offsets[row], offsets[row + 1]) for row in rows])
