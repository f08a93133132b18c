"""What a merging curve shows: its slope, whether it rises, and whether it has stalled."""

import math
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.observations import Data
from priormerge.merging.asymptotics import keeps_apart, theoretical_slope
from priormerge.merging.curve import Curve
from priormerge.numerics.expectation import ROUGH_RTOL

# Slopes are measured over the sizes within this factor of the largest.
_WINDOW = 10
# A value this many times its rounding moves a slope by about 0.005 at most.
_RESOLVED = 300
# A bound whose slope is above this needs a thousand times the data to halve.
LEVEL_SLOPE = -0.1
_STANDARD_ERRORS = 3
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Rate:
    """How the distance changes with n. A slope s means a change like n^s.

    Slopes are measured from `slope_from` to `slope_to`, about ten times as large. That is the end
    of the data, or the last size at which the upper bound is clear of rounding. They are NaN if
    fewer than three sizes lie there, or if a value is not clear of it. They describe these sizes:
    theory holds for large n, and may not have set in. All but `merged_from` and `is_stalled` are
    about the bounds on W_BL, the distance of that theory.

    Attributes:
        slope: The slope of the upper bound.
        slope_error: Its uncertainty: the standard error over random orders, combined with how
            much the slope drifts between the two halves of the window.
        lower_slope, adapted_slope: The slopes of the lower bound and of W_AD.
        growth: The slope of k, the number of distinct values.
        theoretical_slope: The slope of the bound that theory gives for that growth; NaN if it
            gives none for these priors. The distance itself may fall faster.
        merged_from: From this size to the end of the data, `normalized_upper` is within the
            tolerance at every size computed. It is n itself if only simulation shows that the
            priors have merged, and None unless they have.
        peak_n, peak_upper: Where the upper bound is greatest, and its value there, if it rises
            above its start; otherwise None. A `peak_n` equal to n means that it is still rising.
        is_monotone: The upper bound nowhere rises by more than noise and rounding explain.
        is_stalled: The priors are apart, neither the lower bound nor k/n is falling, and the
            priors keep a gap while that lasts: more data of this kind is unlikely to help.
    """

    slope: float
    slope_error: float
    lower_slope: float
    adapted_slope: float
    growth: float
    theoretical_slope: float
    slope_from: int
    slope_to: int
    merged_from: int | None
    peak_n: int | None
    peak_upper: float | None
    is_monotone: bool
    is_stalled: bool

    @property
    def rises_first(self) -> bool:
        """Whether the data push the upper bound above where it started."""
        return self.peak_n is not None


def rate_of(curve: Curve, data: Data, tolerance: float) -> Rate:
    """Read the curve, which ends at `data`."""
    upper, least = curve.upper, _RESOLVED * curve.array("rounding")
    end = len(upper) - 1 - int(np.argmax((upper > least)[::-1]))
    start = min(int(np.searchsorted(curve.n, max(curve.n[end] / _WINDOW, 1))), end)
    window = slice(start, end + 1)
    n = curve.n[window].astype(float)
    growth = log_slope(n, curve.k[window])
    slope, lower_slope, adapted_slope = (
        log_slope(n, (values * (values > least))[window])
        for values in (upper, curve.lower, curve.adapted)
    )

    margin = _margin(curve)
    floor, ceiling = upper - margin, upper + margin
    peak = int(np.argmax(upper)) if floor.max() > ceiling[0] else None
    return Rate(
        slope=slope,
        slope_error=_slope_error(n, curve.paths["upper"][:, window])
        if math.isfinite(slope)
        else slope,
        lower_slope=lower_slope,
        adapted_slope=adapted_slope,
        growth=growth,
        theoretical_slope=theoretical_slope(curve.priors, growth),
        slope_from=int(n[0]),
        slope_to=int(n[-1]),
        merged_from=merged_from(curve, tolerance),
        peak_n=None if peak is None else int(curve.n[peak]),
        peak_upper=None if peak is None else float(upper[peak]),
        is_monotone=bool((floor <= np.minimum.accumulate(ceiling)).all()),
        is_stalled=lower_slope > LEVEL_SLOPE
        and keeps_apart(curve.priors, data, curve.last, tolerance),
    )


def merged_from(curve: Curve, tolerance: float) -> int | None:
    """The size on the curve that follows the last one whose bound on W_P is above the tolerance."""
    first = int(np.flatnonzero(curve.normalized_upper > tolerance).max(initial=-1)) + 1
    return int(curve.n[first]) if first < len(curve.n) else None


def log_slope(n: Floats, values: Floats, least_points: int = 3) -> float:
    """The least-squares slope of log(values) on log(n); NaN if there is nothing to fit."""
    if len(n) < least_points or not (values > 0).all():
        return math.nan
    centred = np.log(n) - np.log(n).mean()
    return float(centred @ np.log(values / values[0]) / (centred @ centred))


def _slope_error(n: Floats, paths: Floats) -> float:
    if len(n) < 3:
        return math.nan
    mean = paths.mean(axis=0)
    middle = int(np.clip(np.searchsorted(n, math.sqrt(n[0] * n[-1])), 1, len(n) - 2))
    early = log_slope(n[: middle + 1], mean[: middle + 1], least_points=2)
    late = log_slope(n[middle:], mean[middle:], least_points=2)
    slopes = [log_slope(n, path) for path in paths]
    noise = np.std(slopes, ddof=1) / math.sqrt(len(slopes)) if len(slopes) > 1 else 0.0
    return math.hypot(noise, (late - early) / 2)


def _margin(curve: Curve) -> Floats:
    """How far noise and outward rounding may have moved each point of the upper bound."""
    paths, upper = curve.paths["upper"], curve.upper
    rounding = ROUGH_RTOL / 2 * upper
    if len(paths) == 1:
        return rounding
    # A few orders give a poor variance, so each size borrows from its neighbours.
    padded = np.pad(paths.var(axis=0, ddof=1), _NEIGHBOURS, mode="edge")
    variance = np.convolve(padded, np.full(2 * _NEIGHBOURS + 1, 1.0), "valid")
    noise = np.sqrt(variance / (2 * _NEIGHBOURS + 1) / len(paths))
    return rounding + _STANDARD_ERRORS * np.where(curve.n > 0, noise, 0.0)
