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
_LAST_SHARE = 1e-9  # of finitely many jumps, the smallest are continued as a power too


class JumpTable:
    """The jump that arrives at time u has the size x with tail(x) = u.

    If only `total` jumps are expected, none arrives after that time. The nodes are even in
    log u - log(1 - u / total).

    Args:
        largest_mass: The greatest factor by which the jumps' intensity will be multiplied.
    """

    def __init__(self, jumps: Jumps, largest_mass: float) -> None:
        self.total = float(jumps.tail(0.0)) if jumps.gamma_form() else math.inf
        if self.total == math.inf and not jumps.has_infinite_mass:
            raise InputError("Only jumps of infinite mass can be sampled, not a finite intensity.")
        smallest = _SMALLEST * _typical_size(jumps)
        if self.total < math.inf:
            smallest = max(smallest, float(jumps.inverse_tail(self.total * (1 - _LAST_SHARE))))
        self._last_time = float(jumps.tail(smallest))
        (end,) = self._places(np.array([self._last_time]))
        steps = math.ceil((abs(end) + _NEVER + math.log1p(largest_mass)) / _STEP)
        self._nodes = end - _STEP * np.arange(steps, -1, -1)
        log_left = -np.log1p(np.exp(self._nodes) / self.total)
        self._log_paces = self._nodes + 2 * log_left  # of the time, along the nodes
        self._log_sizes = np.log(jumps.inverse_tail(np.exp(self._nodes + log_left)))
        self._slopes = np.append(np.diff(self._log_sizes), 0.0)

        # The density near the end is height · (x / smallest)^-index / x.
        sizes = smallest * np.exp([-1.0, 0.0])
        heights = sizes * jumps.density(sizes)
        self._height = heights[1]
        if self.total < math.inf:
            self.index = self._height / (self._last_time - self.total)
        else:
            self.index = max(math.log(heights[0] / heights[1]), 1e-30)

        # The mean is known exactly, and nearly all of it can lie in the remainder.
        largest = math.exp(self._log_sizes[0])
        untabulated = float(jumps.integrated_tail(largest)) + largest * math.exp(self._nodes[0])
        self._integrals: dict[float, Floats] = {}
        self._log_correction = math.log(jumps.mean - untabulated) - self._log_moments(1)[0]

    def log_sizes(self, times: Floats) -> Floats:
        """The log sizes of the jumps that arrive at these times."""
        places = self._places(times)
        places -= self._nodes[0]
        places *= 1 / _STEP
        np.clip(places, 0, len(self._slopes) - 1, out=places)
        nodes = places.astype(np.intp)
        places -= nodes
        places *= self._slopes.take(nodes)
        places += self._log_sizes.take(nodes)
        is_late = times > self._last_time
        if is_late.any():
            places[is_late] -= self._growth(times[is_late]) / self.index
        return places

    def log_moment(self, power: float, times: Floats) -> Floats:
        """log ∫ (s/x)^power ρ(ds) over the jumps that arrive later than x does; it may be inf."""
        if power <= self.index + _INDEX_ERROR:
            return np.full(times.shape, np.inf)
        logs = self._log_moments(power) - power * self._log_sizes
        at_times = np.interp(self._places(times), self._nodes, logs)
        return at_times + self._growth(times) + self._log_correction

    def log_sizes_below(self, times: Floats, shares: Floats) -> Floats:
        """The log sizes below which lie these shares of the mass that arrives after the times."""
        log_masses = self.log_moment(1, times) + self.log_sizes(times) + np.log(shares)
        known = self._log_moments(1)[::-1] + self._log_correction
        beyond = np.minimum(log_masses - known[0], 0) / (1 - self.index)
        return np.interp(log_masses, known, self._log_sizes[::-1]) + beyond

    def _places(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            if self.total == math.inf:
                return np.log(times)
            return np.log(times / np.maximum(1 - times / self.total, 0))

    def _growth(self, times: Floats) -> Floats:
        """The log of the factor by which the density of log x has grown past the last node."""
        overrun = np.maximum(times - self._last_time, 0) / self._height
        with np.errstate(divide="ignore"):
            return np.log1p(np.maximum(self.index * overrun, -1))

    def _log_moments(self, power: float) -> Floats:
        """log ∫ x^power du from each node on, exact where x is a power of u."""
        if power in self._integrals:
            return self._integrals[power]
        logs = power * self._log_sizes + self._log_paces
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
