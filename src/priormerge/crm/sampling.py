"""Draws of a completely random measure with any jumps, on labels or with any base.

The jumps above a limit are drawn exactly. The infinitely many below it are the draw's remainder,
whose mass has the right mean and variance and is spread evenly over the base. So integrals keep
their mean and variance however coarse the limit is.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import number_of_draws, positive_number
from priormerge.crm.draws import Draws
from priormerge.crm.jumps import Jumps
from priormerge.crm.places import AtomPlaces, BasePlaces, NewLabels
from priormerge.crm.remainder import Remainder, SmallJumps
from priormerge.data.bases import Base
from priormerge.errors import InputError, LimitError
from priormerge.numerics.roots import falling_roots

Method = Literal["ferguson-klass", "compound-poisson"]

FEWEST_JUMPS = 40.0  # expected, so that no draw is left without one
_DEFAULT_TOLERANCE = 1e-3
_DEFAULT_SHARE = 0.01  # of the standard deviation of the total mass
_DEFAULT_JUMPS, _DEFAULT_JUMPS_A_DRAW = 2e7, 2e5
_JUMPS_IN_A_TOTAL = 200.0
_FEWEST_FILLERS, _AMPLE_FILLERS = 16, 2**13
_ATOMS_AT_ONCE = 2**16  # to stay in the processor's cache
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
    base: Base | AtomPlaces | None,
    rng: np.random.Generator,
    *,
    tolerance: float | None = None,
    method: Method = "ferguson-klass",
    fixed: FixedAtoms | None = None,
) -> Draws:
    """One draw for each row of the batch: the fixed atoms, then the jumps, and the remainder.

    Args:
        tolerance: The most that the standard deviation of the remainder's mass may be; refused if
            that needs too many atoms. By default 0.001, or 1% of the total mass's if that is less,
            as far as 2·10⁷ jumps in all reach. `Draws.truncation_error` is the value reached.
        method: "ferguson-klass" lists the jumps from the largest down; "compound-poisson" draws a
            Poisson number of independent ones. The law is the same.
    """
    if method not in get_args(Method):
        raise InputError(f"method must be one of {get_args(Method)}, not {method!r}.")
    fixed_count = fixed.count if fixed else 0
    size = number_of_draws(len(batch.masses), fixed_count + FEWEST_JUMPS)
    places = BasePlaces(base) if isinstance(base, Base) else base or NewLabels(fixed_count)
    jumps, log_divisors = _all_jumps(batch), np.log(batch.divisors)
    horizon, error, fillers = _plan(jumps, log_divisors, tolerance, base is not None)
    advice = "Use fewer draws." + " A larger tolerance helps too." * (horizon > fixed_count)
    a_draw = fixed_count + horizon + fillers
    limits.refuse_above(limits.DRAWN_ATOMS, size * a_draw, "atoms", advice)

    small = jumps.after(horizon)
    counts = rng.poisson(small.counts)
    offsets = np.append(0, np.cumsum(fixed_count + counts))
    filler_places = places.of_filler(small, fillers, rng)
    point, kind = filler_places.shape[2:], filler_places.dtype
    weights, atoms = np.empty(offsets[-1]), np.empty((offsets[-1], *point), kind)
    log_limits = small.log_limits - log_divisors
    for rows, log_sizes in _large_jumps(small, counts, method, rng, a_draw):
        block = np.empty((len(rows), fixed_count + log_sizes.shape[1]))
        where = np.empty((*block.shape, *point), kind)
        where[:, fixed_count:] = places.of_jumps(log_sizes, rng)
        log_sizes -= log_divisors[rows, None]
        log_limits[rows] = _lift_faint_draws(log_sizes, log_limits[rows])
        np.exp(log_sizes, out=block[:, fixed_count:])
        if fixed and fixed_count:
            block[:, :fixed_count], where[:, :fixed_count] = fixed.draw(rows)
        is_used = np.arange(block.shape[1]) < fixed_count + counts[rows, None]
        slots = _slots(offsets, rows)
        weights[slots], atoms[slots] = block[is_used], where[is_used]

    log_limits[small.are_over] = -np.inf
    filler = _filler(small, fillers, rng)
    relative_mass = filler.sum(axis=1)
    filler *= np.exp(log_limits)[:, None]
    scores = rng.standard_normal(size)
    remainder = Remainder(filler, filler_places, small, log_limits, relative_mass, scores)
    draws = Draws(
        weights,
        atoms,
        offsets,
        labels=kind.kind != "f",
        truncation_error=error,
        remainder=remainder,
    )
    # Where the base has atoms, the small jumps add to those and are no values of their own.
    return draws.with_filler() if places.has_atoms else draws


def sample_total_masses(batch: CrmBatch, rng: np.random.Generator) -> Floats:
    """The total mass of each draw: its 200 or so largest jumps, and the remainder."""
    small, log_divisors = _all_jumps(batch).after(_JUMPS_IN_A_TOTAL), np.log(batch.divisors)
    counts = rng.poisson(small.counts)
    log_limits, totals = small.log_limits - log_divisors, np.empty(len(counts))
    for rows, log_sizes in _large_jumps(small, counts, "compound-poisson", rng, _JUMPS_IN_A_TOTAL):
        log_sizes -= log_divisors[rows, None]
        log_limits[rows] = _lift_faint_draws(log_sizes, log_limits[rows])
        totals[rows] = np.exp(log_sizes).sum(axis=1)
    return totals + _filler(small, 1, rng)[:, 0] * np.exp(log_limits)


def _all_jumps(batch: CrmBatch) -> SmallJumps:
    tilts = np.zeros(len(batch.masses)) if batch.tilts is None else batch.tilts
    return SmallJumps.of(batch.jumps, batch.masses, tilts)


def _plan(
    jumps: SmallJumps, log_divisors: Floats, tolerance: float | None, needs_places: bool
) -> tuple[float, float, int]:
    """The expected number of jumps to list in a draw, the error left, and the number of fillers."""

    def error(small: SmallJumps) -> float:
        """The standard deviation of these jumps' mass, given the draw's intensity."""
        log_variances = small.log_moment(2) + 2 * (small.log_limits - log_divisors)
        return math.sqrt(np.mean(np.exp(np.minimum(log_variances, 600)) * ~small.are_over))

    size, spread = len(log_divisors), error(jumps)
    every = max(float(jumps.after(math.inf).counts.max()) * (1 + 1e-9), FEWEST_JUMPS)
    if tolerance is None:
        tolerance = min(_DEFAULT_TOLERANCE, _DEFAULT_SHARE * spread)
        most = max(min(_DEFAULT_JUMPS / size, _DEFAULT_JUMPS_A_DRAW), FEWEST_JUMPS)
        fewest = every if every <= most else FEWEST_JUMPS  # all, if they are so few
    else:
        tolerance, most = positive_number("tolerance", tolerance), limits.DRAWN_ATOMS / size
        fewest = FEWEST_JUMPS
        if (best := error(jumps.after(most))) > tolerance:
            raise LimitError(
                f"A tolerance of {tolerance:g} needs more than the limit of {limits.DRAWN_ATOMS:,} "
                f"atoms; {size:,} draws can reach about {best:.2g}. "
                "Use fewer draws or a larger one."
            )

    def excess(_: Ints, log_counts: Floats) -> Floats:
        found = error(jumps.after(math.exp(log_counts[0])))
        return np.diff(np.log(np.maximum([tolerance, found], 1e-300)))

    bounds = math.log(fewest), math.log(most)
    (log_horizon,) = falling_roots(excess, np.array(bounds[:1]), 4.0, bounds, xtol=0.01)
    horizon = min(math.exp(log_horizon + 0.01), most, every)
    small = jumps.after(horizon)
    reached = error(small)
    if not needs_places or small.are_over.all():
        return horizon, reached, 1
    # It gains nothing to have more fillers than listed jumps, or smaller ones than the unlisted.
    # But a region may get one filler too many or too few, so each must be within the tolerance.
    shapes, scales = small.gamma_law()
    masses = shapes * scales * np.exp(small.log_limits - log_divisors)
    grain = max(min(max(tolerance, reached), spread / 20), 1e-300)
    count = min(horizon / 2, shapes.mean(), _AMPLE_FILLERS)
    count = max(count, _FEWEST_FILLERS, math.sqrt(np.mean(masses**2)) / grain)
    return horizon, reached, 2 ** math.ceil(math.log2(count))


def _large_jumps(
    small: SmallJumps, counts: Ints, method: Method, rng: np.random.Generator, atoms_a_draw: float
) -> Iterator[tuple[Ints, Floats]]:
    """Blocks of draws, with the log sizes of their `counts` jumps above the limit, then -inf."""
    length = math.ceil(_ATOMS_AT_ONCE / atoms_a_draw)
    for table, group in small.by_table():
        for rows in np.split(group, range(length, len(group), length)):
            shape = len(rows), counts[rows].max() + 1
            if method == "ferguson-klass":
                times = np.cumsum(rng.standard_exponential(shape), axis=1)
                ends = times[np.arange(len(rows)), counts[rows]]
            else:
                times, ends = rng.random(shape), np.ones(len(rows))
            times *= (small.times[rows] / ends)[:, None]
            logs = table.log_sizes(times)
            logs[np.arange(shape[1]) >= counts[rows, None]] = -np.inf
            if (tilts := small.tilts[rows, None]).any():  # thinning applies the rest of the tilt
                logs[rng.standard_exponential(shape) < tilts * np.exp(logs)] = -np.inf
            yield rows, logs


def _lift_faint_draws(log_sizes: Floats, log_limits: Floats) -> Floats:
    """Lift to about 1e-260 each draw that would underflow whole, so that it can be normalized.

    The sizes change in place, and the limits are returned.
    """
    top = np.maximum(log_sizes.max(axis=1), log_limits)
    is_faint = top < _LOG_FLOOR
    log_sizes[is_faint] = log_sizes[is_faint] - top[is_faint, None] + _LOG_FLOOR
    return np.where(is_faint, log_limits - top + _LOG_FLOOR, log_limits)


def _filler(small: SmallJumps, count: int, rng: np.random.Generator) -> Floats:
    """(draws, count): the mass of the small jumps, in units of their limit, cut at random."""
    shapes, scales = small.gamma_law()
    filler = rng.standard_gamma(shapes[:, None] / count, (len(shapes), count))
    filler *= scales[:, None]
    return filler


def _slots(offsets: Ints, rows: Ints) -> slice | Ints:
    """Where the atoms of these draws go in the flat arrays."""
    if rows[-1] - rows[0] < len(rows):
        return slice(offsets[rows[0]], offsets[rows[-1] + 1])
    return np.concatenate([np.arange(offsets[row], offsets[row + 1]) for row in rows])
