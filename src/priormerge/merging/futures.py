"""Simulated futures, each followed until two posteriors have merged."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.distances.result import Distance
from priormerge.merging.asymptotics import theoretical_slope
from priormerge.merging.rate import LEVEL_SLOPE, log_slope
from priormerge.merging.settings import Settings, entries_of
from priormerge.merging.verdict import judge
from priormerge.numerics.expectation import ROUGH_RTOL
from priormerge.priors.prior import Prior
from priormerge.questions.arguments import Pair, is_on_labels
from priormerge.species.population import RareCounts

Outcome = Literal["already", "simulated", "extrapolated", "beyond horizon", "undecided", "never"]

_LEAST_GROWTH, _FIRST_GROWTH, _MOST_GROWTH = 1.5, 8.0, 16.0
_SLOWEST_FALL = 0.4
_DOMINANT_SHARE = 0.05
# A wait that changes by less than this factor needs no further verdict to place it.
_SETTLED, _MOST_VERDICTS = 1.15, 3
# Where between the computed bounds a verdict turns: a first guess, and the doubt once measured.
_USUAL_PLACE, _PLACE_DOUBT = 0.3, 0.1
_FOREVER_FOLD = 10**9
_SHARED_SIZES = np.append([1, 2, 3], 2 ** np.arange(2, 52))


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


@dataclass(frozen=True, eq=False)
class FuturePlan:
    """What the futures of one scenario follow, how many there are, and how far they go."""

    truth: Prior | RareCounts
    futures: int
    horizon: Horizon

    def eventual_slope(self, pair: Pair) -> float:
        """The slope of the distance far ahead; NaN if theory gives none."""
        if isinstance(self.truth, RareCounts):
            return -1.0  # the quickest fall: that of a population which runs out of labels
        form = self.truth.gamma_form()  # in its own futures k grows like n^sigma
        return theoretical_slope(pair, form.sigma if form else math.nan)

    def source(self, data: Data) -> Any:
        """What has the `futures` method."""
        return self.truth if isinstance(self.truth, RareCounts) else self.truth.posterior(data)


def follow_futures(
    pair: Pair,
    data: Data,
    start: Distance,
    tolerance: float,
    settings: Settings,
    courses: list[tuple[FuturePlan, np.random.SeedSequence]],
) -> list[list[Distance]]:
    """The distances along one future for each plan and seed, until the bounds show a merge.

    The futures advance side by side, so that each step is one batch of distances.
    """
    sources = {plan: plan.source(data) for plan in dict(courses)}
    paths = [[start] for _ in courses]
    running = [
        (path, plan.horizon, sources[plan].futures(_stops(path, tolerance, plan.horizon), seed))
        for path, (plan, seed) in zip(paths, courses, strict=True)
    ]
    while running:
        grown = [next(future) for *_, future in running]
        simpler = map(_coarsened, grown) if is_on_labels(pair) else grown
        (found,) = settings.rough().distances([pair], simpler)
        for (path, *_), distance in zip(running, found, strict=True):
            path.append(distance)
        running = [
            (path, horizon, future)
            for (path, horizon, future), so_far in zip(running, grown, strict=True)
            if path[-1].normalized_upper > tolerance and not horizon.is_reached(so_far)
        ]
    return paths


def waits_for_verdict(
    pair: Pair,
    data: Data,
    tolerance: float,
    settings: Settings,
    plan: FuturePlan,
    paths: list[list[Distance]],
    seed: np.random.SeedSequence,
) -> list[Future]:
    """When the verdict turns to `merged` on each path of one plan, in order of the waits.

    A verdict may simulate, so it turns somewhere between the computed bounds. That is too dear to
    do at every stop. Its place between them is measured on fresh futures, near the median wait.
    """
    slope, source = plan.eventual_slope(pair), plan.source(data)

    def futures(places: dict[int, float], doubt: float) -> list[Future]:
        found = (_future(path, places, doubt, slope, tolerance) for path in paths)
        return sorted(found, key=lambda future: future.additional)

    found = futures({data.n: _USUAL_PLACE}, doubt=1.0)
    places: dict[int, float] = {}
    for own_seed in seed.spawn(_MOST_VERDICTS):
        median = found[len(found) // 2]
        more = int(min(median.additional, median.simulated))
        is_known = any(1 / _SETTLED <= (n - data.n) / more <= _SETTLED for n in places)
        if is_known or median.most <= _SETTLED * median.least:
            break
        grown = next(source.futures([more], own_seed))
        distance = settings.rough().distance(pair, grown)
        lower, upper = _floor(distance), distance.normalized_upper
        turn = judge(pair, grown, distance, tolerance, settings, is_upper_only=True).upper
        places[data.n + more] = (turn - lower) / (upper - lower) if upper > lower else 1.0
        found = futures(places, _PLACE_DOUBT)
    return found


def _coarsened(data: Data) -> Data:
    """The same n and k on a few sizes that all futures share, which makes a batch far cheaper.

    Each label goes to the size just below or above its own, in numbers that keep the total. The
    few that dominate the sample keep their counts. Distances move by about 1% at most.
    """
    is_minor = data.sizes < _DOMINANT_SHARE * data.n
    if not is_minor.any():
        return data
    bins = np.searchsorted(_SHARED_SIZES, data.sizes[is_minor], side="right") - 1
    labels, totals = np.zeros((2, bins[-1] + 2), dtype=np.int64)
    np.add.at(labels, bins, data.multiplicities[is_minor])
    np.add.at(totals, bins, (data.multiplicities * data.sizes)[is_minor])
    sizes, spare = _SHARED_SIZES[: len(labels)], 0
    for at in range(bins[-1], -1, -1):
        spare += totals[at] - labels[at] * sizes[at]
        step = sizes[at + 1] - sizes[at]
        raised = min(spare // step, labels[at])
        labels[at : at + 2] += -raised, raised
        spare -= raised * step
    # What the rarer labels could not take stays with one of the commonest.
    top = np.flatnonzero(labels)[-1]
    labels[top] -= 1
    return Data.from_histogram(
        np.concatenate([sizes, [sizes[top] + spare], data.sizes[~is_minor]]),
        np.concatenate([labels, [1], data.multiplicities[~is_minor]]),
    )


def _stops(path: list[Distance], tolerance: float, horizon: Horizon) -> Iterator[int]:
    """After how many further observations to look next, given the path as it is by then.

    Each stop is just past where the last slope, or at first a fall like 1/n, would meet the
    tolerance, so steps shorten near the end.
    """
    while True:
        last, fall, most = path[-1], 1.0, _FIRST_GROWTH
        if len(path) > 1 and (before := path[-2]).n > 0:
            ratio = before.normalized_upper / last.normalized_upper
            # Curves steepen, and a long overshoot would blur the crossing.
            fall = min(max(1.3 * math.log(ratio) / math.log(last.n / before.n), _SLOWEST_FALL), 1)
            most = _MOST_GROWTH
        needed = 1.1 * last.normalized_upper / tolerance if tolerance > 0 else math.inf
        size = math.ceil(last.n * min(max(min(needed, most) ** (1 / fall), _LEAST_GROWTH), most))
        yield min(max(size, 1), horizon.n) - path[0].n


def _future(
    path: list[Distance], places: dict[int, float], doubt: float, slope: float, tolerance: float
) -> Future:
    """`places` are where the verdict turns at some n, from 0 (the floor) to 1 (the upper bound)."""
    n = np.array([each.n for each in path])
    lower, upper = np.array([(each.normalized_lower, each.normalized_upper) for each in path]).T
    floor = np.array(list(map(_floor, path)))
    sizes, known = np.array(sorted(places.items())).T
    place = np.interp(np.log1p(n), np.log1p(sizes), known)
    found = []
    for shift in (0, -doubt, doubt):
        turn = floor + np.clip(place + shift, 0, 1) * (upper - floor)
        turn[0] = max(turn[0], min(upper[0], tolerance * (1 + ROUGH_RTOL)))  # not merged yet
        found.append(_crossing(n, lower, turn, slope, tolerance))
    least, most = min(each.least for each in found), max(each.most for each in found)
    return replace(found[0], least=least, most=most)


def _floor(distance: Distance) -> float:
    """How low W_P may plausibly be. Normalising can lower W_BL about as much as it can raise it."""
    gain = distance.normalized_upper - distance.upper
    return max(distance.normalized_lower, distance.lower - gain if gain >= 0 else 0.0)


def _crossing(n: Ints, lower: Floats, turn: Floats, slope: float, tolerance: float) -> Future:
    if turn[1:].min() > tolerance:
        return _extended(n, lower, turn, slope, tolerance)
    # The bounds are rounded and known only at the stops, so the crossing is in doubt.
    waits = [
        _wait(n, turn, tolerance * factor, degree)
        for degree in (2, 1)
        for factor in (1, 1 + ROUGH_RTOL, 1 - ROUGH_RTOL)
    ]
    return Future(waits[0], min(waits), max(waits), "simulated", int(n[-1] - n[0]))


def _wait(n: Ints, bound: Floats, tolerance: float, degree: int) -> float:
    """When the bound first meets the tolerance, by a line or a parabola on log-log axes."""
    after = int(np.argmax(bound <= max(tolerance, bound.min())))
    if after == 0:
        return 1.0
    if n[after - 1] == 0 or bound[after] == 0:
        return float(n[after] - n[0])
    stops = [at for at in range(max(after - degree, 0), after + 1) if n[at]]
    x = np.log(n[stops] / n[after - 1])
    grid = np.linspace(0, x[-1], 50)
    curve = np.polyval(np.polyfit(x, np.log(bound[stops]), len(x) - 1), grid)
    crossing = np.interp(math.log(tolerance), np.minimum.accumulate(curve)[::-1], grid[::-1])
    return float(max(min(math.ceil(n[after - 1] * math.exp(crossing)), n[after]) - n[0], 1))


def _extended(n: Ints, lower: Floats, turn: Floats, slope: float, tolerance: float) -> Future:
    """A future that ended unmerged. From there it bends from its last slope to theory's `slope`."""
    first, last = int(n[0]), int(n[-1])
    simulated, forever = last - first, max(limits.OBSERVATIONS, _FOREVER_FOLD * first)

    def needed(bound: float, slope: float) -> float:
        if not slope < 0 or bound * (forever / last) ** slope > tolerance:
            return math.inf
        return float(math.ceil(last * (tolerance / bound) ** (1 / slope)) - first)

    # The last step, and the one before if the horizon cut it short.
    recent = np.flatnonzero(n)[-2 if last >= 2 * n[-2] > 0 else -3 :]
    sizes = n[recent].astype(float)
    measured = log_slope(sizes, turn[recent], least_points=2)
    if measured < LEVEL_SLOPE:
        least, more, most = (
            needed(turn[-1], float(pick([measured, slope])))
            for pick in (np.nanmin, np.nanmean, np.nanmax)
        )
        if more < math.inf:
            return Future(more, least, most, "extrapolated", simulated)
    if lower[-1] <= tolerance:
        return Future(math.inf, simulated, math.inf, "undecided", simulated)
    # A level curve may yet turn down, so "never" must hold at the steeper of the two slopes.
    eventual = -1.0 if math.isnan(slope) else slope
    steeper = np.fmin(log_slope(sizes, lower[recent], least_points=2), eventual)
    if needed(lower[-1], steeper) < math.inf:
        return Future(math.inf, simulated, math.inf, "beyond horizon", simulated)
    return Future(math.inf, math.inf, math.inf, "never", simulated)
