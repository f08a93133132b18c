"""How distances are measured throughout one analysis."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import finite_number, positive_number
from priormerge.columns import check_squarable
from priormerge.distances.between_posteriors import distance, distance_batch, distances_paired
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.measures.subsampling import histogram_of
from priormerge.numerics.expectation import ROUGH_RTOL
from priormerge.priors.prior import Prior
from priormerge.priors.strings import FitRequest, as_prior, as_request

Pair = tuple[Prior, Prior]
Scale = float | Literal["sd"]

TOLERANCE = 0.02

# A batch of data sets is closed once it holds this many distinct values or count classes.
_BATCH_ENTRIES = 500_000


@dataclass(frozen=True)
class Settings:
    """The keywords of `distance`, with the scale as a number."""

    scale: float
    rtol: float
    metric: Any = None

    @classmethod
    def of(cls, data: Data, scale: Scale, rtol: float, metric: Any) -> "Settings":
        """Settings for these data; the scale "sd" is their standard deviation."""
        if not isinstance(scale, str):
            return cls(scale, rtol, metric)
        if scale != "sd":
            raise InputError(f'The scale must be a positive number or "sd", not {scale!r}.')
        if data.points is None or metric is not None:
            raise InputError('The scale "sd" is for numbers, not for labels or your own metric.')
        if data.k < 2:
            raise InputError('The scale "sd" needs at least two different values.')
        _, spread = centre_and_spread(data)
        return cls(math.hypot(*spread) / math.sqrt(len(spread)), rtol)

    def rough(self) -> "Settings":
        """The cheap mode, whose bounds are still bounds."""
        return replace(self, rtol=max(self.rtol, ROUGH_RTOL))

    def is_dense(self, priors: Iterable[Prior]) -> bool:
        """Whether a distance needs the cost between every two points."""
        bases = (prior.base for prior in priors)
        return self.metric is not None or any(base and base.dimension != 1 for base in bases)

    def cost(self, priors: Sequence[Prior], data: Data) -> Literal["low", "medium", "high"]:
        """How long a distance takes, which sets how many are simulated by default."""
        is_general = any(prior.gamma_form() is None for prior in priors)
        if is_general or entries_of(data) > 10**5 or self.is_dense(priors):
            return "high"
        return "low" if is_on_labels(priors) and len(data.sizes) <= 200 else "medium"

    def distance(self, pair: Pair, data: Data) -> Distance:
        """The distance between one pair of posteriors."""
        return distance(*pair, data, scale=self.scale, rtol=self.rtol, metric=self.metric)

    def distances_to(self, prior: Prior, others: Sequence[Prior], data: Data) -> list[Distance]:
        """The distance from one posterior to each of many."""
        return self.paired([(prior, other) for other in others], [data] * len(others))

    def paired(self, pairs: Sequence[Pair], datasets: Sequence[Data]) -> list[Distance]:
        """The distance for each pair, given its own data set."""
        firsts, seconds = zip(*pairs, strict=True)
        return distances_paired(
            firsts, seconds, datasets, scale=self.scale, rtol=self.rtol, metric=self.metric
        )

    def distances(self, pairs: Sequence[Pair], datasets: Iterable[Data]) -> list[list[Distance]]:
        """For each pair, its distance given each data set, computed in batches."""
        if all(is_on_labels(pair) for pair in pairs):
            datasets = map(histogram_of, datasets)
        results: list[list[Distance]] = [[] for _ in pairs]
        for batch in _batches(datasets):
            distinct, positions = without_repeats(batch)
            for pair, result in zip(pairs, results, strict=True):
                found = distance_batch(
                    *pair, distinct, scale=self.scale, rtol=self.rtol, metric=self.metric
                )
                result.extend(found[position] for position in positions)
        return results


def natural_scale(data: Data | None) -> Scale:
    """The scale under which the unit of the data does not matter: "sd", if they have a spread."""
    return "sd" if data is not None and data.points is not None and data.k > 1 else 1.0


def checked_tolerance(tolerance: object) -> float:
    """The distance within which two posteriors have merged."""
    return positive_number("The tolerance", tolerance, or_zero=True)


def checked_level(level: object) -> float:
    """The probability that an interval is to cover."""
    chance = finite_number("The level", level)
    if not 0 < chance < 1:
        raise InputError(f"The level must lie between 0 and 1, not {chance:g}.")
    return chance


def checked_priors(priors: object, least: int = 2, data: Data | None = None) -> tuple[Prior, ...]:
    """A collection of priors or prior strings, as a tuple of priors. Fits are to `data`."""
    return tuple(as_prior(each, data) for each in checked_requests(priors, least))


def checked_requests(priors: object, least: int = 2) -> tuple[Prior | FitRequest, ...]:
    """As `checked_priors`, but fits are left for later."""
    if not isinstance(priors, Iterable) or isinstance(priors, str):
        raise InputError(f"Expected a list of priors, not {type(priors).__name__}.")
    listed = tuple(map(as_request, priors))
    if len(listed) < least:
        raise InputError(f"Give at least {least} prior{'s' * (least > 1)}, not {len(listed)}.")
    return listed


def pairs_of(priors: Sequence[Prior]) -> list[Pair]:
    """Every pair, in the order (1, 2), (1, 3), ..., (2, 3), ..."""
    return list(combinations(priors, 2))


def is_on_labels(priors: Iterable[Prior]) -> bool:
    """Whether these priors see nothing of the data but their histogram."""
    return all(prior.base is None for prior in priors)


def entries_of(data: Data) -> int:
    """What the cost of a distance grows with: distinct values, or for a histogram its classes."""
    return len(data.sizes) if data.counts is None else data.k


def centre_and_spread(data: Data) -> tuple[Floats, Floats]:
    """The mean and the sample standard deviation of each coordinate of numeric data."""
    points = np.reshape(np.asarray(data.points), (data.k, -1))
    check_squarable(points)
    shifted = points - points[0]  # values near 1e15 would lose their differences in a sum
    centre = np.average(shifted, axis=0, weights=data.counts)
    unit = np.ldexp(1.0, np.frexp(np.abs(shifted).max(axis=0))[1])  # or tiny squares would vanish
    variance = np.average(((shifted - centre) / unit) ** 2, axis=0, weights=data.counts)
    return points[0] + centre, unit * np.sqrt(variance * (data.n / max(data.n - 1, 1)))


def without_repeats(datasets: Iterable[Data]) -> tuple[list[Data], list[int]]:
    """The data sets with equal histograms kept once, and where each one is among those kept."""
    distinct: list[Data] = []
    known: dict[object, int] = {}
    positions = []
    for number, data in enumerate(datasets):
        is_histogram = data.counts is None
        key = (data.sizes.tobytes(), data.multiplicities.tobytes()) if is_histogram else number
        positions.append(known.setdefault(key, len(distinct)))
        if len(known) > len(distinct):
            distinct.append(data)
    return distinct, positions


def _batches(datasets: Iterable[Data]) -> Iterator[list[Data]]:
    batch, entries = [], 0
    for data in datasets:
        batch.append(data)
        entries += entries_of(data)
        if entries >= _BATCH_ENTRIES:
            yield batch
            batch, entries = [], 0
    if batch:
        yield batch
