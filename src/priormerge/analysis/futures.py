"""Simulated futures, each followed until two posteriors have merged."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from priormerge import limits
from priormerge.analysis.outlook import theoretical_slope
from priormerge.analysis.population import RareCounts
from priormerge.analysis.rate import LEVEL_SLOPE, log_slope
from priormerge.analysis.settings import Pair, Settings, entries_of, is_on_labels
from priormerge.distances.result import Distance
from priormerge.measures.data import Data
from priormerge.numerics.expectation import ROUGH_RTOL
from priormerge.priors.prior import Prior

Outcome = Literal["already", "simulated", "extrapolated", "beyond horizon", "undecided", "never"]

_LEAST_GROWTH, _MOST_GROWTH = 1.5, 8.0
_FOREVER_FOLD = 10**9
_EXACT_BELOW = 8


@dataclass(frozen=True)
class Future:
    """After how many more observations the priors merge in one future, and how that is known.

    `least` and `most` give the doubt about that number, and `simulated` is how many observations
    were drawn. `Forecast` explains the outcomes.
    """

    additional: float
    least: float
    most: float
    outcome: Outcome
    simulated: int


@dataclass(frozen=True)
class Horizon:
    """A future is followed up to `n` observations, or until it is too large to be quick."""

    n: int
    entries: int

    def is_reached(self, data: Data) -> bool:
        """Whether these data are at the horizon."""
        return data.n >= self.n or entries_of(data) >= self.entries


def follow_futures(
    pair: Pair,
    truth: Prior | RareCounts,
    data: Data,
    start: Distance,
    tolerance: float,
    horizon: Horizon,
    settings: Settings,
    seeds: list[np.random.SeedSequence],
) -> list[Future]:
    """One future for each seed, drawn from the rare counts or from a prior's posterior.

    The futures advance side by side, so that each step is one batch of distances.
    """
    source: Any = truth
    growth = 0.0  # the rare counts cannot say how fast k grows in the end: it may stop
    if isinstance(truth, Prior):
        source, form = truth.posterior(data), truth.gamma_form()
        growth = form.sigma if form else math.nan  # in its own futures k grows like n^sigma
    paths = [[start] for _ in seeds]
    running = [
        (path, source.futures(_stops(path, tolerance, horizon), seed))
        for path, seed in zip(paths, seeds, strict=True)
    ]
    while running:
        grown = [next(future) for _, future in running]
        simpler = map(_coarsened, grown) if is_on_labels(pair) else grown
        (found,) = settings.rough().distances([pair], simpler)
        for (path, _), distance in zip(running, found, strict=True):
            path.append(distance)
        running = [
            each
            for each, distance, so_far in zip(running, found, grown, strict=True)
            if distance.upper > tolerance and not horizon.is_reached(so_far)
        ]
    return [_future(path, theoretical_slope(pair, growth), tolerance) for path in paths]


def _coarsened(data: Data) -> Data:
    """The same n and k in few classes: common labels within a factor of 2 share their counts.

    This moves a distance by well under the rounding of the rough bounds.
    """
    octaves = _EXACT_BELOW + np.log2(data.sizes).astype(np.int64)
    bins = np.where(data.sizes < _EXACT_BELOW, data.sizes, octaves)
    _, starts = np.unique(bins, return_index=True)
    labels = np.add.reduceat(data.multiplicities, starts)
    each, spare = np.divmod(np.add.reduceat(data.sizes * data.multiplicities, starts), labels)
    return Data.from_histogram(np.append(each, each + 1), np.append(labels - spare, spare))


def _stops(path: list[Distance], tolerance: float, horizon: Horizon) -> Iterator[int]:
    """After how many further observations to look next, given the path as it is by then.

    Each stop is just past where a fall like 1/n would meet the tolerance, so steps shorten near
    the end.
    """
    while True:
        last = path[-1]
        needed = 1.1 * last.upper / tolerance if tolerance > 0 else math.inf
        size = math.ceil(last.n * min(max(needed, _LEAST_GROWTH), _MOST_GROWTH))
        yield min(max(size, 1), horizon.n) - path[0].n


def _future(path: list[Distance], eventual_slope: float, tolerance: float) -> Future:
    first, before, last = path[0], path[-2], path[-1]
    if last.upper > tolerance:
        return _extended(path, eventual_slope, tolerance)
    # The bounds are rounded, so the crossing is only known between two nearby tolerances.
    least, more, most = (
        float(max(_crossing(before, last, tolerance * factor) - first.n, 1))
        for factor in (1 + ROUGH_RTOL, 1, 1 - ROUGH_RTOL)
    )
    return Future(more, least, most, "simulated", last.n - first.n)


def _crossing(before: Distance, after: Distance, tolerance: float) -> int:
    """The size at which the upper bound meets the tolerance, if straight on log-log axes."""
    if before.n == 0 or after.upper == 0:
        return after.n
    share = math.log(before.upper / tolerance) / math.log(before.upper / after.upper)
    return min(math.ceil(before.n * (after.n / before.n) ** min(share, 1)), after.n)


def _extended(path: list[Distance], eventual_slope: float, tolerance: float) -> Future:
    """A future that ended unmerged. From there it bends from its last slope to that of theory."""
    first, last = path[0], path[-1]
    simulated = last.n - first.n
    forever = max(limits.OBSERVATIONS, _FOREVER_FOLD * first.n)

    def needed(bound: float, slope: float) -> float:
        if not slope < 0 or bound * (forever / last.n) ** slope > tolerance:
            return math.inf
        return float(math.ceil(last.n * (tolerance / bound) ** (1 / slope)) - first.n)

    # The last two steps, since one alone may have been cut short by the horizon.
    recent = [(each.n, each.lower, each.upper) for each in path[-3:] if each.n > 0]
    n, lower, upper = np.array(recent, dtype=float).T
    measured = log_slope(n, upper, least_points=2)
    if measured < LEVEL_SLOPE:
        slopes = np.array([measured, eventual_slope])
        least, more, most = (
            needed(last.upper, pick(slopes)) for pick in (np.nanmin, np.nanmean, np.nanmax)
        )
        if more < math.inf:
            return Future(more, least, most, "extrapolated", simulated)
    if last.lower <= tolerance:
        return Future(math.inf, simulated, math.inf, "undecided", simulated)
    # A level curve may yet turn down, so "never" must hold at the steeper of the two slopes.
    turned = -1.0 if math.isnan(eventual_slope) else eventual_slope
    if needed(last.lower, np.fmin(log_slope(n, lower, least_points=2), turned)) < math.inf:
        return Future(math.inf, simulated, math.inf, "beyond horizon", simulated)
    return Future(math.inf, math.inf, math.inf, "never", simulated)
