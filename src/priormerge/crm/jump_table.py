"""A table of the inverse tail of some jumps, and of what lies below each size, for sampling."""

import math

import numpy as np
from scipy.special import exprel

from priormerge.arrays import Floats
from priormerge.crm.jumps import Jumps
from priormerge.errors import InputError

_STEP = 0.004  # in log time; straight lines between nodes put sizes within about 1e-5
_SMALLEST = 1e-12  # of a typical jump; below that the density is continued as a power
_INDEX_ERROR = 1e-9
_NEVER = 40.0  # an arrival as unlikely as e^-40 is not tabulated


class JumpTable:
    """The jump that arrives at time u has the size x with tail(x) = u.

    Args:
        largest_mass: The greatest factor by which the jumps' intensity will be multiplied.
    """

    def __init__(self, jumps: Jumps, largest_mass: float) -> None:
        if not jumps.has_infinite_mass:
            raise InputError("Only jumps of infinite mass can be sampled, not a finite intensity.")
        smallest = _SMALLEST * _typical_size(jumps)
        self._last_time = float(jumps.tail(smallest))
        end = math.log(self._last_time)
        steps = math.ceil((abs(end) + _NEVER + math.log1p(largest_mass)) / _STEP)
        self._log_times = end - _STEP * np.arange(steps, -1, -1)
        self._log_sizes = np.log(jumps.inverse_tail(np.exp(self._log_times)))
        self._slopes = np.append(np.diff(self._log_sizes), 0.0)

        # The density near the end is height · (x / smallest)^-index / x.
        sizes = smallest * np.exp([-1.0, 0.0])
        heights = sizes * jumps.density(sizes)
        self._height, self.index = heights[1], max(math.log(heights[0] / heights[1]), 1e-30)

        # The mean is known exactly, and nearly all of it can lie in the remainder.
        largest = math.exp(self._log_sizes[0])
        untabulated = float(jumps.integrated_tail(largest)) + largest * math.exp(self._log_times[0])
        self._integrals: dict[float, Floats] = {}
        self._log_correction = math.log(jumps.mean - untabulated) - self._log_moments(1)[0]

    def log_sizes(self, times: Floats) -> Floats:
        """The log sizes of the jumps that arrive at these times."""
        with np.errstate(divide="ignore"):
            places = np.log(times)
        places -= self._log_times[0]
        places *= 1 / _STEP
        np.clip(places, 0, len(self._slopes) - 1, out=places)
        nodes = places.astype(np.intp)
        places -= nodes
        places *= self._slopes.take(nodes)
        places += self._log_sizes.take(nodes)
        is_late = times > self._last_time
        if is_late.any():
            overrun = (times[is_late] - self._last_time) / self._height
            places[is_late] -= np.log1p(self.index * overrun) / self.index
        return places

    def log_moment(self, power: float, times: Floats) -> Floats:
        """log ∫ (s/x)^power ρ(ds) over the jumps that arrive later than x does; it may be inf."""
        if power <= self.index + _INDEX_ERROR:
            return np.full(times.shape, np.inf)
        logs = self._log_moments(power) - power * self._log_sizes
        growth = np.log1p(self.index / self._height * np.maximum(times - self._last_time, 0))
        return np.interp(np.log(times), self._log_times, logs) + growth + self._log_correction

    def log_sizes_below(self, times: Floats, shares: Floats) -> Floats:
        """The log sizes below which lie these shares of the mass that arrives after the times."""
        log_masses = self.log_moment(1, times) + self.log_sizes(times) + np.log(shares)
        known = self._log_moments(1)[::-1] + self._log_correction
        beyond = np.minimum(log_masses - known[0], 0) / (1 - self.index)
        return np.interp(log_masses, known, self._log_sizes[::-1]) + beyond

    def _log_moments(self, power: float) -> Floats:
        """log ∫ x^power du from each node on, exact where x is a power of u."""
        if power in self._integrals:
            return self._integrals[power]
        logs = power * self._log_sizes + self._log_times
        pieces = logs[:-1] + np.log(_STEP * exprel(np.diff(logs)))
        rest = power * self._log_sizes[-1] + math.log(self._height / (power - self.index))
        integrals = np.logaddexp.accumulate(np.append(pieces, rest)[::-1])[::-1]
        if power in (1, 2, 3):  # the sampler asks for these again and again
            self._integrals[power] = integrals
        return integrals


def _typical_size(jumps: Jumps) -> float:
    """Roughly the size at which x · tail(x), the mass carried on a log scale, is greatest."""
    sizes = np.geomspace(1e-280, min(1e100, jumps.largest / 2), 200)
    with np.errstate(over="ignore"):
        carried = sizes * jumps.tail(sizes)
    carried[~np.isfinite(carried)] = 0
    return float(sizes[carried.argmax()])
