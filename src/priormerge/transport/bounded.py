"""The bounded Lipschitz distance between two weighted sets of points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats
from priormerge.checks import positive_number
from priormerge.columns import finite_numbers
from priormerge.errors import InputError
from priormerge.numerics.compiled import compiled, map_in_threads
from priormerge.transport.flows import flow_among, flow_for_costs
from priormerge.transport.line import CostSoFar, sweep
from priormerge.transport.metrics import Metric, as_metric, capped_costs
from priormerge.transport.sorting import sort_with_order

_WORTH_A_THREAD = 50_000


def bounded_lipschitz(
    x: Any,
    y: Any,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    scale: float = 1.0,
    metric: Metric | None = None,
) -> float:
    """The exact BL distance between Σ x_weights·δ(x) and Σ y_weights·δ(y).

    It is the largest difference between the two integrals of an f with |f| ≤ 1 and Lip f ≤ 1,
    distances being in units of `scale`. Equally, it is the least cost of turning one measure into
    the other, when moving a unit of mass costs min(distance, 2) and adding or removing one costs 1.
    Between probability measures it runs from 0 to 2.

    Points are numbers, rows of an (n, d) array, or anything that `metric(a, b)` accepts. Weights
    are used as given, and are 1/len by default. On the line the time is about linear. R^d takes
    `limits.SEARCHED_PAIRS` pairs of distinct points, and a metric `limits.DENSE_COSTS`.

    Returns that number: the bounded Lipschitz distance, as Catalano and Lavenant (2026) define it.

    >>> import priormerge as pm
    >>> pm.bounded_lipschitz([0, 10], [10, 20])  # half stays, and half costs 2
    1.0
    """
    scale, metric = positive_number("scale", scale), as_metric(metric)
    x, y = _points(x, "x values", metric), _points(y, "y values", metric)
    unit = 1.0
    if x_weights is None and y_weights is None and len(x) and len(y):
        # Whole numbers, so that rounding leaves no surplus mass to swamp a tiny distance.
        source, target = np.full(len(x), float(len(y))), np.full(len(y), float(len(x)))
        unit = len(x) * len(y)
    else:
        source, target = _weights(x_weights, len(x), "x"), _weights(y_weights, len(y), "y")
    if len(x) == 0 or len(y) == 0:
        return float(source.sum() + target.sum())
    if metric is None and x.shape[1:] != y.shape[1:]:
        raise InputError(f"x of shape {x.shape} and y of shape {y.shape} differ in dimension")
    if metric is None and x.ndim == 1:
        sides = (x, y), (source, target), (x_weights is None, y_weights is None)
        is_large = min(len(x), len(y)) >= _WORTH_A_THREAD
        first, second = map_in_threads(
            lambda side: _sorted(*side), zip(*sides, strict=True), is_large
        )
        solve = _from_both_ends if is_large else sorted_distance
        return solve(*first, *second, scale) / unit
    return general_distance(x, source, y, target, scale, metric) / unit


@compiled
def sorted_distance(x: Floats, source: Floats, y: Floats, target: Floats, scale: float) -> float:
    """BL between two measures on the line, each with its points in ascending order."""
    gaps, weights = np.empty(len(x) + len(y) + 1), np.empty(len(x) + len(y) + 1)
    size = _merge(x, source, y, target, scale, gaps, weights)
    return sweep(gaps[2 : size + 1], weights[1 : size + 1])


def _from_both_ends(x: Floats, source: Floats, y: Floats, target: Floats, scale: float) -> float:
    """`sorted_distance` on two threads, which meet at about the middle atom."""
    some = np.sort(np.append(x[::1000], y[::1000]))
    middle = some[len(some) // 2]
    i, j = np.searchsorted(x, middle), np.searchsorted(y, middle)
    if not i + j:
        return sorted_distance(x, source, y, target, scale)
    with np.errstate(over="ignore"):
        between = (middle - np.append(x[:i][-1:], y[:j][-1:]).max()) / scale

    def swept(is_left: bool) -> CostSoFar:
        own, other = (slice(at) if is_left else slice(at, None) for at in (i, j))
        gaps, weights = np.empty((2, len(x[own]) + len(y[other]) + 1))
        size = _merge(x[own], source[own], y[other], target[other], scale, gaps, weights)
        gaps, weights = gaps[2 : size + 1], weights[1 : size + 1]
        if is_left:
            return CostSoFar.of(gaps, weights, between)
        return CostSoFar.of(gaps[::-1].copy(), weights[::-1].copy(), 0.0)

    left, right = map_in_threads(swept, (True, False))
    return left.meeting(right)


@compiled
def _merge(
    x: Floats,
    source: Floats,
    y: Floats,
    target: Floats,
    scale: float,
    gaps: Floats,
    weights: Floats,
) -> int:
    """Count the distinct places, and from index 1 on write each one's gap before and net weight."""
    i = j = size = 0
    previous, surplus, deficit = -np.inf, 0.0, 0.0
    # Which side comes next cannot be foreseen, so the loop selects and does not branch.
    for _ in range(len(x) + len(y)):
        next_x, next_y = x[i] if i < len(x) else np.inf, y[j] if j < len(y) else np.inf
        is_x, place = next_x <= next_y, min(next_x, next_y)
        if place > previous:
            size += 1
            gaps[size], previous, surplus, deficit = (place - previous) / scale, place, 0.0, 0.0
        # Summed apart, so that equal measures cancel exactly.
        surplus += source[i] * is_x if i < len(x) else 0.0
        deficit += target[j] * (not is_x) if j < len(y) else 0.0
        weights[size] = surplus - deficit
        i, j = i + is_x, j + (not is_x)
    return size


def general_distance(
    x: Any, source: Floats, y: Any, target: Floats, scale: float, metric: Metric | None
) -> float:
    """BL in R^d, or under any metric."""
    (x, source), (y, target) = _without_ties(x, source), _without_ties(y, target)
    if metric is None:
        # Mass common to both sides stays put. A user's metric is still asked, so a NaN shows.
        points, net = _without_ties(np.concatenate([x, y]), np.concatenate([source, -target]))
        return flow_among(points, net, scale).value
    costs = capped_costs(x, y, scale, metric)
    if np.array_equal(source, target) and not costs.diagonal().any():
        return 0.0
    if not (source.all() and target.all()):
        costs = costs[np.ix_(source > 0, target > 0)]
    return flow_for_costs(np.append(source, -target), costs).value


def _without_ties(points: Any, weights: Floats) -> tuple[Any, Floats]:
    if not isinstance(points, np.ndarray) or points.dtype == object or not len(points):
        return points, weights
    distinct, index = np.unique(points, axis=0, return_inverse=True)
    return distinct, np.bincount(index, weights).astype(np.float64)


def _points(points: Any, what: str, metric: Metric | None) -> Any:
    if metric is not None:
        if hasattr(points, "__array__"):
            return np.asarray(points)
        # The rows of a nested list reach the metric as arrays, as those of an array do.
        return [np.array(point) if isinstance(point, list) else point for point in points]
    points = finite_numbers(points, what)
    if points.ndim > 2:
        raise InputError(f"the {what} must have shape (n,) or (n, d), not {points.shape}")
    return points.ravel() if points.shape[1:] == (1,) else points


def _weights(weights: ArrayLike | None, count: int, side: str) -> Floats:
    if weights is None:
        return np.full(count, 1 / max(count, 1))
    weights = finite_numbers(weights, f"{side}_weights")
    if weights.shape != (count,):
        raise InputError(f"{side} has {count} points, but its weights have shape {weights.shape}")
    if weights.min(initial=0) < 0:
        raise InputError(f"{side}_weights cannot be negative, but one is {weights.min()}")
    return weights


def _sorted(points: Floats, weights: Floats, are_equal: bool) -> tuple[Floats, Floats]:
    if are_equal:
        return np.sort(points), weights
    points, order = sort_with_order(points)
    return points, weights[order]
