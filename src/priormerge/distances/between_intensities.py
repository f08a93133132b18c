"""AD between two intensities, and W_AD between two random ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats
from priormerge.crm.intensity import POINTS, Intensity, RandomIntensity
from priormerge.crm.jumps import Jumps, extended_wasserstein
from priormerge.errors import InputError
from priormerge.spaces import space_for
from priormerge.transport.general import solve
from priormerge.transport.metrics import as_metric, capped_costs, check_dense_size

_JUMP_ERROR = 1e-8  # of W_* between jumps of mean one
_BASE_RTOL = 1e-5
_GRID_CELLS = 1000
_PRICING_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Plan:
    """An optimal coupling, which moves `mass[i]` from `source[i]` to `target[i]`.

    Between intensities these are locations, on the discretization if a base is continuous; on
    labels the plan is empty. Between random intensities they are positions in the two lists.
    """

    source: NDArray[Any]
    target: NDArray[Any]
    mass: Floats


@dataclass(frozen=True, eq=False)
class AdaptedDistance:
    """AD or W_AD, an upper bound on W_BL, as the sum of its jump and atom terms.

    `error` is the numerical error of `value`. Where a continuous base had to be discretized it is
    a cautious estimate, and otherwise a bound.

    It is the result of `adapted_distance`.
    """

    jumps: float
    atoms: float
    error: float
    plan: Plan

    @property
    def value(self) -> float:
        return self.jumps + self.atoms


def adapted_distance(
    a: Intensity | RandomIntensity,
    b: Intensity | RandomIntensity,
    *,
    scale: float = 1.0,
    metric: Any = None,
    points: int = POINTS,
) -> AdaptedDistance:
    """The least E[min(d(X, Y), 2) + W_*(ρ_X, ρ′_Y)] over couplings of the two mean measures.

    Both intensities are first scaled and put in canonical form. If either is random, the result
    is W_AD: the least expected AD over couplings of the two.

    Returns an `AdaptedDistance`. It is the adapted distance of Catalano and Lavenant (2026).

    Args:
        scale, metric: As for `distance`.
        points: How many stand for a continuous base: in the plan, and in the value if jumps vary.

    >>> import priormerge as pm
    >>> a, b = (pm.Intensity(pm.GammaJumps(alpha=2), pm.WeightedPoints([x])) for x in (0, 0.5))
    >>> found = pm.adapted_distance(a, b)  # the same jumps, half a unit apart
    >>> round(found.jumps, 6), round(found.atoms, 6)
    (0.0, 0.5)
    """
    metric = as_metric(metric)

    @cache
    def between_bases(first: Any, second: Any) -> AdaptedDistance:
        found = space_for(first, second, scale, metric).base_distance(_BASE_RTOL)
        return AdaptedDistance(0.0, float(found.value), float(found.error), _NO_PLAN)

    def between(first: Intensity, second: Intensity) -> AdaptedDistance:
        if not (first.is_homogeneous and second.is_homogeneous):
            return _discretized(first, second, scale, metric, points)
        # The jump term is the same under every coupling.
        gap = extended_wasserstein(first.jumps.scaled(), second.jumps.scaled())
        moved = between_bases(first.base, second.base)
        return replace(moved, jumps=gap, error=moved.error + _JUMP_ERROR * (gap > 0))

    if not (isinstance(a, Intensity) and isinstance(b, Intensity)):
        return _between_mixtures(_as_random(a), _as_random(b), between)
    found = between(a, b)
    if found.plan is _NO_PLAN and a.base is not None:
        discrete = a.discretized(points), b.discretized(points)
        return replace(found, plan=_between_discrete(*discrete, scale, metric).plan)
    return found


_NO_PLAN = Plan(np.empty(0), np.empty(0), np.empty(0))


def _as_random(intensity: Intensity | RandomIntensity) -> RandomIntensity:
    if not isinstance(intensity, Intensity | RandomIntensity):
        raise InputError(f"Expected an Intensity or a RandomIntensity, not {intensity!r}.")
    return RandomIntensity([intensity]) if isinstance(intensity, Intensity) else intensity


def _between_mixtures(
    a: RandomIntensity,
    b: RandomIntensity,
    between: Callable[[Intensity, Intensity], AdaptedDistance],
) -> AdaptedDistance:
    check_dense_size(len(a.intensities), len(b.intensities))
    pairs = (between(first, second) for first in a.intensities for second in b.intensities)
    table = np.array([(pair.jumps, pair.atoms, pair.error) for pair in pairs])
    jumps, atoms, errors = table.T.reshape(3, len(a.intensities), -1)
    plan = solve(a.weights, b.weights, jumps + atoms).plan
    terms = (float(plan.data @ term[plan.row, plan.col]) for term in (jumps, atoms))
    return AdaptedDistance(
        next(terms), next(terms), float(errors.max()), Plan(plan.row, plan.col, plan.data)
    )


def _discretized(
    first: Intensity, second: Intensity, scale: float, metric: Any, points: int
) -> AdaptedDistance:
    space_for(first.base, second.base, scale, metric)  # refuses bases that do not go together
    discrete = first.discretized(points), second.discretized(points)
    is_exact = first.is_discrete and second.is_discrete
    found = _between_discrete(*discrete, scale, metric, _PRICING_ROUNDS if is_exact else 1)
    error = found.error
    for side, chosen in zip((first, second), discrete, strict=True):
        error += 4 * side.base.misplaced_mass
        if not side.is_discrete:
            # By convexity, two independent discretizations are on average further from each
            # other than from the intensity.
            error += _between_discrete(chosen, side.discretized(points, 1), scale, metric).value
            # Both may miss mass that lies far out in the base.
            error += 4 * abs(chosen.mean / side.mean - 1)
    return replace(found, error=error)


def _between_discrete(
    first: Intensity, second: Intensity, scale: float, metric: Any, rounds: int = 1
) -> AdaptedDistance:
    """Start from lower bounds on W_*, and price exactly the pairs that each optimal plan uses."""
    moving = capped_costs(first.base.points, second.base.points, scale, metric)
    first, second = first.canonical(), second.canonical()
    (own, rows), (other, columns) = _distinct(first), _distinct(second)
    gaps = _gaps_from_below(own, other)
    is_priced = np.zeros(gaps.shape, dtype=bool)
    for _ in range(rounds):
        relaxed = solve(
            first.base.weights, second.base.weights, moving + gaps[np.ix_(rows, columns)]
        )
        plan = relaxed.plan
        used = rows[plan.row], columns[plan.col]
        unpriced = {pair for pair in zip(*used, strict=True) if not is_priced[pair]}
        for row, column in unpriced:
            gaps[row, column] = extended_wasserstein(own[row], other[column])
            is_priced[row, column] = True
        if not unpriced:
            break
    jumps, atoms = float(plan.data @ gaps[used]), float(plan.data @ moving[plan.row, plan.col])
    error = abs(jumps + atoms - relaxed.value) + _JUMP_ERROR
    ends = first.base.points[plan.row], second.base.points[plan.col]
    return AdaptedDistance(jumps, atoms, error, Plan(*ends, plan.data))


def _distinct(intensity: Intensity) -> tuple[list[Jumps], NDArray[np.intp]]:
    jumps = intensity.jumps_by_point
    _, first, index = np.unique(list(map(id, jumps)), return_index=True, return_inverse=True)
    return [jumps[position] for position in first], index


def _gaps_from_below(own: list[Jumps], other: list[Jumps]) -> Floats:
    """W_* for all pairs, but for the crossings of the tails within the cells of one grid."""
    from scipy.spatial.distance import cdist

    def cell_areas(family: list[Jumps], log_sizes: Floats) -> Floats:
        edges = np.concatenate([[0], np.exp(log_sizes), [np.inf]])
        return -np.diff([jumps.integrated_tail(edges) for jumps in family])

    # Cells as dense as the cube root of the area spread the loss evenly.
    coarse = np.arange(-690.0, 300.0)
    areas = cell_areas(own[:: len(own) // 8 + 1] + other[:: len(other) // 8 + 1], coarse)
    running = np.append(0, np.cumsum(np.cbrt(np.abs(areas[:, 1:-1]).mean(axis=0))))
    grid = np.interp(np.linspace(0, running[-1], _GRID_CELLS), running, coarse)
    return cdist(cell_areas(own, grid), cell_areas(other, grid), "cityblock")
