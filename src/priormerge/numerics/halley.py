"""Many bracketed roots at once, for functions whose two derivatives come almost free."""

from collections.abc import Callable

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError

Derivatives = tuple[Floats, Floats, Floats]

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
    than `last_step`, which leaves an error of about its cube.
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
    raise SolverError("The search for a crossing of two gamma tails did not converge.")
