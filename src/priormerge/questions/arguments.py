"""What the questions share in reading their arguments: priors, levels and the data's spread."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import finite_number
from priormerge.columns import check_squarable
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.priors.prior import Prior
from priormerge.priors.strings import FitRequest, as_prior, as_request

Pair = tuple[Prior, Prior]


def checked_level(level: object, name: str = "level") -> float:
    """The probability that an interval is to cover, or another share."""
    chance = finite_number(f"The {name}", level)
    if not 0 < chance < 1:
        raise InputError(f"The {name} must lie between 0 and 1, such as 0.95, not {chance:g}.")
    return chance


def checked_priors(priors: object, least: int = 2, data: Data | None = None) -> tuple[Prior, ...]:
    """A collection of priors or prior strings, as a tuple of priors. Fits are to `data`."""
    return tuple(as_prior(each, data) for each in checked_requests(priors, least))


def checked_requests(priors: object, least: int = 2) -> tuple[Prior | FitRequest, ...]:
    """As `checked_priors`, but fits are left for later."""
    return tuple(map(as_request, listed_priors(priors, least)))


def listed_priors(priors: object, least: int = 2) -> tuple[Any, ...]:
    """A collection of enough priors as a tuple, with its entries not yet read."""
    if not isinstance(priors, Iterable) or isinstance(priors, str):
        raise InputError(f"Expected a list of priors, not {type(priors).__name__}.")
    listed = tuple(priors)
    if len(listed) < least:
        raise InputError(f"Give at least {least} prior{'s' * (least > 1)}, not {len(listed)}.")
    return listed


def pairs_of(priors: Sequence[Prior]) -> list[Pair]:
    """Every pair, in the order (1, 2), (1, 3), ..., (2, 3), ..."""
    return list(combinations(priors, 2))


def is_on_labels(priors: Iterable[Prior]) -> bool:
    """Whether these priors see nothing of the data but their histogram."""
    return all(prior.base is None for prior in priors)


def centre_and_spread(data: Data) -> tuple[Floats, Floats]:
    """The mean and the sample standard deviation of each coordinate of numeric data."""
    points = np.reshape(np.asarray(data.points), (data.k, -1))
    check_squarable(points)
    shifted = points - points[0]  # values near 1e15 would lose their differences in a sum
    centre = np.average(shifted, axis=0, weights=data.counts)
    unit = np.ldexp(1.0, np.frexp(np.abs(shifted).max(axis=0))[1])  # or tiny squares would vanish
    variance = np.average(((shifted - centre) / unit) ** 2, axis=0, weights=data.counts)
    return points[0] + centre, unit * np.sqrt(variance * (data.n / max(data.n - 1, 1)))
