"""Roots of many functions at once: with derivatives, within brackets, or sought outwards."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError

Derivatives = tuple[Floats, Floats, Floats]
#: (rows, points) -> the value of each of those functions at its point.
Functions = Callable[[Ints, Floats], Floats]

_TRUSTED_STEPS = 8
_MOST_STEPS = 200


def rising_roots(
    function: Callable[[Floats, Ints], Derivatives],
    start: Floats,
    lowest: Floats,
    highest: Floats,
    last_step: float,
) -> Floats:
    """Where each function passes from negative to positive, by safeguarded Halley steps.

    `function(points, rows)` gives the value, slope and curvature of the functions `rows`. A root
    beyond `lowest` or `highest` is returned as that limit. The search ends with a step shorter
    than `last_step`, which leaves an error of about its cube, or its square if the curvature is
    given as 0.
    """
    roots = np.empty(start.size)
    rows = np.arange(start.size)
    point = np.minimum(np.maximum(start, lowest), highest)
    below, above = np.full(start.size, -np.inf), np.full(start.size, np.inf)
    for attempt in range(_MOST_STEPS):
        if not rows.size:
            return roots
        value, slope, curvature = function(point, rows)
        below = np.where(value <= 0, point, below)
        above = np.where(value >= 0, point, above)
        with np.errstate(all="ignore"):  # a flat function proposes NaN, which is bisected
            step = -value / slope
            step /= np.minimum(np.maximum(1 + 0.5 * step * curvature / slope, 0.5), 2.0)
        proposal = np.minimum(np.maximum(point + step, lowest), highest)
        done = (np.abs(step) < last_step) & (slope > 0)
        trusted = (below < proposal) & (proposal < above)
        if attempt >= _TRUSTED_STEPS and attempt % 2:
            trusted[:] = False
        trusted |= done
        if not trusted.all():
            left, right = np.maximum(below, lowest), np.minimum(above, highest)
            proposal = np.where(trusted, proposal, 0.5 * (left + right))
            done |= right - left <= last_step**3 + 1e-15 * np.abs(point)
        point = proposal
        if done.any():
            roots[rows] = point
            going = np.flatnonzero(~done)
            rows, point, below, above = rows[going], point[going], below[going], above[going]
            lowest, highest = lowest[going], highest[going]
    raise SolverError("The search for a root did not converge.")


def roots_between(
    function: Functions,
    ends: tuple[Floats, Floats],
    values: tuple[Floats, Floats],
    *,
    xtol: float = 0.0,
    area: Floats | float = 0.0,
) -> Floats:
    """A root of each function between two `ends`, where its `values` differ in sign.

    A search stops when its bracket is within `xtol`, or the bracket times the function's value is
    within `area`. This is Chandrupatla's method: inverse quadratic steps where they are safe, and
    bisection elsewhere. SciPy's `elementwise.find_root` is the same method, but its fixed costs
    double the time of a fit, and its import adds a tenth to a short command.
    """
    (newest, across), (at_newest, at_across) = ends, values
    roots, rows = np.empty(len(newest)), np.arange(len(newest))
    areas = np.broadcast_to(area, roots.shape)
    with np.errstate(all="ignore"):
        share = at_newest / (at_newest - at_across)
    for _ in range(_MOST_STEPS):
        width, least = np.abs(across - newest), xtol / 2 + 4e-16 * np.abs(newest)
        roots[rows] = np.where(np.abs(at_newest) <= np.abs(at_across), newest, across)
        at_stake = np.minimum(np.abs(at_newest), np.abs(at_across)) * width
        going = np.flatnonzero((width > 2 * least) & (at_stake > areas[rows]))
        if not len(going):
            return roots
        rows, margin = rows[going], least[going] / width[going]
        a, b, at_a, at_b = newest[going], across[going], at_newest[going], at_across[going]
        share = np.where(np.isfinite(at_a - at_b), share[going], 0.5)
        newest = a + np.minimum(np.maximum(share, margin), 1 - margin) * (b - a)
        at_newest = function(rows, newest)
        if np.isnan(at_newest).any():
            break
        has_crossed = (at_newest > 0) != (at_a > 0)
        across, dropped = np.where(has_crossed, (a, b), (b, a))
        at_across, at_dropped = np.where(has_crossed, (at_a, at_b), (at_b, at_a))
        share = _next_share((newest, across, dropped), (at_newest, at_across, at_dropped))
    raise SolverError("The search for a root did not converge.")


def _next_share(points: tuple[Floats, ...], values: tuple[Floats, ...]) -> Floats:
    """How far from the first point to the second the inverse parabola through all three is 0."""
    (a, b, c), (at_a, at_b, at_c) = points, values
    with np.errstate(all="ignore"):
        run, rise = (a - b) / (c - b), (at_a - at_b) / (at_c - at_b)
        is_monotone = (rise**2 < run) & ((1 - rise) ** 2 < 1 - run)
        share = at_c / (at_a - at_b) + (c - a) / (b - a) * at_b / (at_c - at_a)
        return np.where(is_monotone, share * at_a / (at_c - at_b), 0.5)


def falling_roots(
    function: Functions,
    start: Floats,
    step: ArrayLike,
    bounds: tuple[ArrayLike, ArrayLike],
    xtol: float = 1e-10,
) -> Floats:
    """Where each function falls through 0, sought outwards from `start`; else the bound reached."""
    rows = np.arange(len(start))
    near, at_near = np.array(start, dtype=float), np.array(function(rows, start), dtype=float)
    far, at_far = near.copy(), at_near.copy()
    steps = np.where(at_near > 0, step, np.negative(step))
    while True:
        is_ahead = at_far * steps > 0
        proposal = np.clip(far + steps, *bounds)
        if not len(rows := np.flatnonzero(is_ahead & (proposal != far))):
            break
        near[rows], at_near[rows] = far[rows], at_far[rows]
        far[rows], at_far[rows] = proposal[rows], function(rows, proposal[rows])
        steps = 4 * steps
    if np.isnan(at_far).any():
        raise SolverError("The search for a root met a value that is not a number.")
    found = np.flatnonzero(~is_ahead)
    far[found] = roots_between(
        lambda rows, points: function(found[rows], points),
        (near[found], far[found]),
        (at_near[found], at_far[found]),
        xtol=xtol,
    )
    return far


def falling_root(
    function: Callable[[float], float],
    start: float,
    step: float,
    bounds: tuple[float, float],
    xtol: float = 1e-10,
) -> float:
    """`falling_roots` for one function. Arrays of one number would take ten times as long."""
    from scipy.optimize import brentq

    function = cache(function)
    sign = 1 if function(start) > 0 else -1
    while start != bounds[sign > 0]:
        end = min(max(start + sign * step, bounds[0]), bounds[1])
        if sign * function(end) <= 0:
            return brentq(function, start, end, xtol=xtol)
        start, step = end, 4 * step
    return start
