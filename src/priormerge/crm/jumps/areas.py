"""The area between two tails: W_* for jump measures, and W_1 for probability laws."""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma import gaps as gamma_gaps
from priormerge.crm.jumps.batches import QuadratureBatch, Tails
from priormerge.crm.jumps.measure import Jumps
from priormerge.crm.jumps.tilted import JumpsByRow, TiltedLaws
from priormerge.errors import InputError
from priormerge.numerics.roots import roots_between


def extended_wasserstein(first: Jumps, second: Jumps) -> float:
    """W_* = ∫ |first.tail(s) - second.tail(s)| ds: the cost of pairing jumps by rank.

    The jumps are taken as given; between `scaled()` jumps the result is at most 2. Two
    (generalized) gamma measures have a closed form, good to 1e-8 relative. Any other pair is
    good to about 1e-10 times the sum of the means.

    Returns that number. It is the extended Wasserstein distance of Catalano and Lavenant (2026).

    >>> import priormerge as pm
    >>> round(pm.extended_wasserstein(pm.GammaJumps(alpha=1), pm.GammaJumps(alpha=3)), 6)
    2.0
    """
    for jumps in (first, second):
        if not isinstance(jumps, Jumps):
            raise InputError(f"extended_wasserstein compares two Jumps, not {jumps!r}")
    if first == second and first.gamma_form() is None:
        return 0.0
    form, other_form = first.gamma_form(), second.gamma_form()
    if form and other_form:
        gap = gamma_gaps.jump_gap(form.sigma, other_form.sigma, *form.log_ratios(other_form))
        return form.mean * float(gap)
    return float(tail_gaps(untilted([first]), untilted([second]))[0])


def untilted(jumps: list[Jumps]) -> Tails:
    """The tails of these Lévy measures as they are, one a row."""
    ones = np.ones(len(jumps))
    laws = TiltedLaws(
        JumpsByRow(jumps, np.arange(len(jumps))), ones, -np.inf * ones, divisible=True
    )
    return QuadratureBatch(laws.checked(), 0 * ones)


def tail_gaps(first: Tails, second: Tails) -> Floats:
    """The area between the tails of each row of `first` and the same row of `second`."""
    rows, log_sizes = crossings(first, second)
    count = len(first.means)
    # The integral of the difference from each crossing on, after that from 0 on, for each row.
    beyond = first.excess(rows, log_sizes) - second.excess(rows, log_sizes)
    starts = np.searchsorted(rows, np.arange(count))
    beyond = np.insert(beyond, starts, first.means - second.means)
    rows = np.insert(rows, starts, np.arange(count))
    following = np.where(np.diff(rows, append=count) == 0, np.roll(beyond, -1), 0.0)
    return np.bincount(rows, np.abs(beyond - following), count).astype(np.float64)


def crossings(first: Tails, second: Tails) -> tuple[Ints, Floats]:
    """The rows and log sizes, sorted, at which the tails cross."""

    def difference(rows: Ints, points: Floats) -> Floats:
        return first.rectangle(rows, points) - second.rectangle(rows, points)

    keys = np.unique(np.concatenate([r + 1j * x for r, x in (first.knots(), second.knots())]))
    rows, points = keys.real.astype(np.int64), keys.imag
    values = difference(rows, points)
    after, vertices = _near_misses(rows, points, values)
    values = np.insert(values, after, difference(rows[after], vertices))
    rows, points = np.insert(rows, after, rows[after]), np.insert(points, after, vertices)

    # Where the tails agree to rounding, the sign of their difference says nothing.
    signed = np.abs(values) > 1e-14 * (first.means + second.means)[rows]
    rows, points, values = rows[signed], points[signed], values[signed]
    index = np.flatnonzero((rows[1:] == rows[:-1]) & ((values[1:] > 0) != (values[:-1] > 0)))
    rows = rows[index]
    return rows, roots_between(
        lambda crossings, at: difference(rows[crossings], at),
        (points[index], points[index + 1]),
        (values[index], values[index + 1]),
        area=1e-13 * (first.means + second.means)[rows],
    )


def _near_misses(rows: Ints, points: Floats, values: Floats) -> tuple[Ints, Floats]:
    """Where a parabola through three knots dips towards zero, as between two close crossings."""
    size = np.abs(values)
    i = 1 + np.flatnonzero((rows[2:] == rows[:-2]) & (size[1:-1] < np.minimum(size[2:], size[:-2])))
    before, after = points[i] - points[i - 1], points[i + 1] - points[i]
    fall, rise = (size[i - 1] - size[i]) / before, (size[i + 1] - size[i]) / after
    vertices = points[i] - before / 2 + (before + after) / 2 * fall / (fall + rise)
    return i + (vertices > points[i]), vertices
