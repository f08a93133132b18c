"""Simulated futures, each followed until two posteriors have merged."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from priormerge import limits
from priormerge.analysis.outlook import theoretical_slope
from priormerge.analysis.rate import LEVEL_SLOPE, log_slope
from priormerge.analysis.settings import Pair, Settings
from priormerge.distances.result import Distance
from priormerge.measures.data import Data
from priormerge.priors.prior import Prior

Outcome = Literal["already", "simulated", "extrapolated", "beyond horizon", "undecided", "never"]

_LEAST_GROWTH, _MOST_GROWTH = 1.5, 8.0


@dataclass(frozen=True)
class Future:
    """After how many more observations the priors merge in one future, and how that is known.

    `simulated` is how many were drawn. `Forecast` explains the outcomes.
    """

    additional: float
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


def entries_of(data: Data) -> int:
    """What the cost of a distance grows with: distinct values, or on labels count classes."""
    return len(data.sizes) if data.counts is None else data.k


def follow_futures(
    pair: Pair,
    truth: Prior,
    data: Data,
    start: Distance,
    tolerance: float,
    horizon: Horizon,
    settings: Settings,
    seeds: list[np.random.SeedSequence],
) -> list[Future]:
    """One future for each seed, drawn from the posterior of `truth`.

    The futures advance side by side, so that each step is one batch of distances.
    """
    generators = [np.random.default_rng(seed) for seed in seeds]
    paths = [[start] for _ in seeds]
    running = dict.fromkeys(range(len(seeds)), data)
    while running:
        for index, so_far in running.items():
            size = min(_next_size(paths[index][-1], tolerance), horizon.n)
            running[index] = truth.posterior(so_far).simulate(size - so_far.n, generators[index])
        (found,) = settings.rough().distances([pair], running.values())
        for index, distance in zip(list(running), found, strict=True):
            paths[index].append(distance)
            if distance.upper <= tolerance or horizon.is_reached(running[index]):
                del running[index]
    return [_future(path, pair, truth, tolerance) for path in paths]


def _next_size(last: Distance, tolerance: float) -> int:
    """Just past where a fall like 1/n would meet the tolerance: steps shorten near the end."""
    needed = 1.1 * last.upper / tolerance if tolerance > 0 else math.inf
    return max(math.ceil(last.n * min(max(needed, _LEAST_GROWTH), _MOST_GROWTH)), last.n + 1)


def _future(path: list[Distance], pair: Pair, truth: Prior, tolerance: float) -> Future:
    first, before, last = path[0], path[-2], path[-1]
    simulated = last.n - first.n
    if last.upper <= tolerance:
        size = float(last.n)
        if before.n > 0 and last.upper > 0:
            share = math.log(before.upper / tolerance) / math.log(before.upper / last.upper)
            size = min(before.n * (last.n / before.n) ** share, size)
        return Future(float(max(math.ceil(size) - first.n, 1)), "simulated", simulated)

    # The last two steps, since one alone may have been cut short by the horizon.
    recent = [distance for distance in path[-3:] if distance.n > 0]
    n, lower, upper = np.array([(each.n, each.lower, each.upper) for each in recent], float).T
    slope = log_slope(n, upper, least_points=2)
    room = limits.OBSERVATIONS / last.n
    if slope < LEVEL_SLOPE and last.upper * room**slope <= tolerance:
        size = last.n * (tolerance / last.upper) ** (1 / slope)
        return Future(float(math.ceil(size) - first.n), "extrapolated", simulated)
    if last.lower <= tolerance:
        return Future(math.inf, "undecided", simulated)
    # A level curve may yet turn down, so "never" allows it the rate that theory gives this future.
    form = truth.gamma_form()
    eventual = theoretical_slope(pair, form.sigma) if form else math.nan
    steepest = np.fmin(
        log_slope(n, lower, least_points=2), -1 if math.isnan(eventual) else eventual
    )
    is_never = last.lower * room**steepest > tolerance
    return Future(math.inf, "never" if is_never else "beyond horizon", simulated)
