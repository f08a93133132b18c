"""What the default normal kernel takes from the data: their frame, and how they were rounded."""

from itertools import compress, count
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import gammaln

from priormerge.arrays import Floats
from priormerge.errors import InputError
from priormerge.mixtures.kernels.kernel import Names
from priormerge.report.text import listed

_FEWEST_ON_A_GRID = 5  # fewer distinct values on the line are more likely groups than rounding
_NEARLY_ALL = 0.95
_ROWS_A_CLUSTER, _LEAST_SHARE = 4, 1e-8
_SINGULAR, _NEARLY_SINGULAR = 1e-10, 1e-2  # the least variance of a mix of standardized columns


def named_columns(columns: Any, names: Names) -> str:
    """'column 2', or 'columns head, tail and whole', from a mask."""
    shown = list(compress(names or map(str, count(1)), columns))
    return f"column{'s' * (len(shown) > 1)} {listed(shown)}"


def usual_values(y: Floats, names: Names) -> Floats:
    """The observations, with each gross outlier masked. Refuses what has no spread."""
    if len(y) == 1:
        raise InputError("One observation has no spread to set a kernel by. Give a kernel.")
    if (is_constant := np.ptp(y, axis=0) == 0).any():
        first = np.arange(y.shape[1]) == is_constant.argmax()
        raise InputError(
            f"C{named_columns(first, names)[1:]} is constant, so it has no spread to set a kernel "
            "by. Leave it out, or give a kernel."
        )
    low, high = np.quantile(y, [0.1, 0.9], axis=0, method="nearest")
    reach = np.where(high > low, 3 * (high - low), np.inf)
    return np.ma.masked_array(y, (y < low - reach) | (y > high + reach))


def learnable_covariance(usual: Floats, names: Names) -> Floats:
    """The covariance of the columns, or a refusal of those that leave a direction no spread.

    A learned scatter would shrink to nothing along it, and that would decide the clusters.
    """
    y, d = np.ma.getdata(usual), usual.shape[1]
    ties = [np.unique(column, return_counts=True) for column in y.T]
    is_flat = np.array([counts.max() > _NEARLY_ALL * len(y) for _, counts in ties])
    if d > 1 and is_flat.any():
        raise InputError(
            f"Over {_NEARLY_ALL:.0%} of the rows have one value in {named_columns(is_flat, names)}"
            ", so no spread within clusters can be learned. Leave it out."
        )
    _refuse_collinear(y, np.array([np.diff(values).min() for values, _ in ties]), names)
    centred = np.ma.filled(usual - usual.mean(axis=0), 0)
    return centred.T @ centred / (len(y) - 1)


def within_shares(usual: Floats) -> Floats:
    """The share of each column's variance within clusters, at the best cut of Ward's tree.

    A cut is scored by its probability under Dirichlet(1), with independent columns and with centres
    that spread as the data do.
    """
    scores = np.ma.filled((usual - usual.mean(axis=0)) / usual.std(axis=0, ddof=1), 0)
    n, tree, found = len(scores), ward(scores), {}
    # Ties are no sign of a spread finer than the values' own steps.
    least = np.maximum([np.diff(np.unique(x)).min() ** 2 / 12 for x in scores.T], _LEAST_SHARE)
    for cells in range(1, n // _ROWS_A_CLUSTER + 1):
        labels = fcluster(tree, cells, "maxclust") - 1
        sizes = np.bincount(labels)[:, None]
        centres = np.column_stack([np.bincount(labels, x) for x in scores.T]) / sizes
        squares, freedom = ((scores - centres[labels]) ** 2).sum(axis=0), n - len(sizes)
        shares = np.maximum(squares / freedom, least)
        within = freedom * np.log(shares) + squares / shares
        between = np.log(shares + sizes) + sizes * centres**2 / (shares + sizes)
        found[gammaln(sizes).sum() - (within.sum() + between.sum()) / 2] = shares
    return found[max(found)]


def _refuse_collinear(y: Floats, resolutions: Floats, names: Names) -> None:
    """Columns are collinear if one is a sum of multiples of others, to within their rounding."""
    centred = (y - y.mean(axis=0)) / y.std(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(y))
    noise = (resolutions / y.std(axis=0)) ** 2 @ directions**2 / 12
    is_lost = (variances < _SINGULAR) | (variances < np.minimum(2 * noise, _NEARLY_SINGULAR))
    if is_lost.any():
        weights = np.abs(directions[:, is_lost.argmax()])
        raise InputError(
            f"C{named_columns(weights > 0.01 * weights.max(), names)[1:]} are collinear: each "
            "follows from the rest, so the clusters would have no thickness. Leave one out."
        )


def rounding_steps(y: Floats) -> Floats:
    """For each column whose ties could pass for clusters, the step of its values; otherwise 0.

    A cluster of m ties has the variance scatter / m, and beats a smooth density once m · step² is
    17 times the scatter. A cluster's width is not known yet, so it is taken to be a small share of
    the distinct values.
    """
    steps = np.zeros(y.shape[1])
    for at, column in enumerate(y.T):
        values, counts = np.unique(column, return_counts=True)
        is_tied = counts.max() >= 4 or len(y) - len(values) >= max(3, len(y) / 5)
        if is_tied and len(values) > 1 and counts.max() > (len(values) / 30) ** 2:
            is_grouped = len(values) < _FEWEST_ON_A_GRID and y.shape[1] == 1
            steps[at] = _grid(column)[0] / (10 if is_grouped else 1)
    return steps


def has_repeats(y: Floats) -> bool:
    """Whether many rows are copies of others, though some column lies on no grid.

    A learned scale would then shrink to nothing, with a cluster for each row and its copies.
    """
    counts = np.unique(y, axis=0, return_counts=True)[1]
    if (counts > 1).sum() < max(_FEWEST_ON_A_GRID, len(counts) / 5):
        return False
    return any(np.ptp(column) > 0 and _grid(column)[1] < 0.5 for column in y.T)


def _grid(column: Floats) -> tuple[float, float]:
    """The usual step between neighbouring values, and the share of rows that have one so near."""
    values, counts = np.unique(column, return_counts=True)
    gaps = np.diff(values)
    nearest = np.repeat(np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps]), counts)
    step = min(np.quantile(each, 0.5, method="lower") for each in (gaps, nearest))
    return float(f"{step:.9g}"), np.isclose(nearest, step, rtol=0.1, atol=0).mean()
