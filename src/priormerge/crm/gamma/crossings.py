"""Where the tails T of G(σ, 1) and T′ of e^m G(σ′, e^λ) cross, and the area between them.

With y = log x, the log ratio of the two densities is h = A − (σ′ − σ) y − (e^λ − 1) e^y. Take
λ ≥ 0, so that h is concave: it is positive on one interval (y₁, y₂) at most, and y₁ = −∞ unless
σ′ < σ. So D = T′ − T rises up to y₁, falls from there to y₂, and then rises to 0 from below.
Hence D is positive on one interval at most, and if it is positive anywhere, it is at y₁. That
gives each of the two possible crossings a bracket of its own, whatever the masses. Nothing here
needs σ ≥ 0: where D is finite at 0, the interval may start there or be empty.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma.tails import (
    Discount,
    Profile,
    log_mills_ratio,
    log_spread,
    pick,
    tail_area,
)
from priormerge.numerics.roots import Derivatives, rising_roots

# Below these differences (that of σ in units of 1 − σ), subtracting loses more digits than the
# derivative at the midpoint does. Either way about ten are left. Both shrink with `log_spread`.
CLOSE_LOG_RATES = 5e-5
_CLOSE_SIGMAS = 2e-5


def sigmas_are_close(sigma: Discount, other_sigma: Discount) -> np.ndarray:
    return np.abs(other_sigma - sigma) < _CLOSE_SIGMAS * (1 - sigma) * log_spread(sigma)


@dataclass(frozen=True)
class TailPairs:
    """Pairs of tails with λ ≥ 0. They are `close` if all are so in both σ and rate."""

    sigma: Discount
    other_sigma: Discount
    log_rate: Floats
    log_mass: Floats
    close: bool

    def __getitem__(self, rows: Ints) -> "TailPairs":
        sigmas = pick(self.sigma, rows), pick(self.other_sigma, rows)
        return TailPairs(*sigmas, self.log_rate[rows], self.log_mass[rows], self.close)

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """The range of log x outside which the area of T′ above T is lost in rounding."""
        power = np.minimum(1 - np.maximum(self.sigma, self.other_sigma), 1)
        gamma = np.maximum(-self.other_sigma, 0)
        largest = 45 + self.log_rate + gamma + 10 * np.sqrt(gamma)
        return -40 / power - self.log_rate, np.log(largest) - self.log_rate

    def interval_above(self, last_step: float) -> tuple[Floats, Floats]:
        """The ends, in log x and within `limits`, of the interval where T′ > T.

        Both ends are at the lowest limit if there is no such interval.
        """
        lowest, highest = self.limits
        last_step *= float(log_spread(np.minimum(self.sigma, self.other_sigma)).min())
        first, second = (np.minimum(np.maximum(y, lowest), highest) for y in self._density_zeros())
        left, right = lowest.copy(), lowest.copy()
        rows = np.flatnonzero(second > first)
        peaked = np.flatnonzero(first > lowest)
        if peaked.size:
            is_above = self._log_tail_ratio(first[peaked], peaked)[0] > 0
            above = peaked[is_above]
            left[above] = self._roots(above, 1, first, lowest, first, last_step)
            rows = np.union1d(rows[first[rows] == lowest[rows]], above)
        right[rows] = self._roots(rows, -1, second, first, second, last_step)
        return left, right

    def area_above(self) -> Floats:
        """The integral of (T′ − T)₊. An error in the crossings enters it only squared."""
        left, right = self.interval_above(last_step=5e-3)
        area = np.expm1(self.log_mass)
        inner = np.flatnonzero(left > self.limits[0])
        if inner.size:
            area[inner] = self[inner]._area_beyond(left[inner])
        return np.where(right > left, area - self._area_beyond(right), 0.0)

    def _roots(
        self, rows: Ints, sign: int, start: Floats, low: Floats, high: Floats, last_step: float
    ) -> Floats:
        def rising(log_x: Floats, active: Ints) -> Derivatives:
            value, slope, curvature = self._log_tail_ratio(log_x, rows[active])
            return sign * value, sign * slope, sign * curvature

        return rising_roots(rising, start[rows], low[rows], high[rows], last_step)

    @cached_property
    def _intercept(self) -> Floats:
        shape, other_shape = 1 - self.sigma, 1 - self.other_sigma
        constant = np.where(
            sigmas_are_close(self.sigma, self.other_sigma),
            (self.other_sigma - self.sigma) * special.digamma((shape + other_shape) / 2),
            special.gammaln(shape) - special.gammaln(other_shape),
        )
        return self.log_mass + other_shape * self.log_rate + constant

    @cached_property
    def _log_extra_rate(self) -> Floats:
        """log(e^λ − 1), kept finite."""
        return self.log_rate + np.log(np.maximum(-np.expm1(-self.log_rate), 1e-300))

    def _density_zeros(self) -> tuple[Floats, Floats]:
        """y₁ and y₂, which are equal if h is nowhere positive."""
        difference = np.broadcast_to(self.other_sigma - self.sigma, self.log_rate.shape)
        first, second = np.full((2, difference.size), -np.inf)
        is_level = np.abs(difference) < 1e-100
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            np.copyto(
                second,
                np.log(np.maximum(self._intercept, 0)) - self._log_extra_rate,
                where=is_level,
            )
            centre = np.log(np.abs(difference)) - self._log_extra_rate
            level = self._intercept / difference - centre
        if (rows := np.flatnonzero(~is_level & (difference > 0))).size:
            # v = y − centre solves e^v + v = level
            omega = special.wrightomega(np.maximum(level[rows], -40))
            second[rows] = centre[rows] + np.where(level[rows] < -40, level[rows], np.log(omega))
        if (rows := np.flatnonzero(~is_level & (difference < 0) & (level < -1))).size:
            first[rows], second[rows] = centre[rows] + _exponential_zeros(-level[rows] - 1)
        return first, second

    def _log_tail_ratio(self, log_x: Floats, rows: Ints) -> Derivatives:
        """log(T′/T) and its derivatives in log x."""
        other_sigma = pick(self.other_sigma, rows)
        difference = other_sigma - pick(self.sigma, rows)
        log_mills, change = self._change(_log_mills, log_x, rows)
        extra = np.exp(self._log_extra_rate[rows] + log_x)
        value = self._intercept[rows] - difference * log_x - extra + change
        hazard = np.exp(change - log_mills)
        slope = np.sign(change) * np.maximum(hazard, np.exp(-log_mills)) * -np.expm1(-abs(change))
        curvature = slope * (2 * hazard - slope - other_sigma - np.exp(log_x) - extra)
        return value, slope, curvature + hazard * (difference + extra)

    def _area_beyond(self, log_x: Floats) -> Floats:
        """The integral of T′ − T from x on."""
        other_area, change = self._change(tail_area, log_x, slice(None))
        # Of the two ways to split e^m·other_area − area, this one has no large parts.
        return np.where(
            self.log_mass > 0,
            np.expm1(self.log_mass) * other_area + change,
            np.expm1(self.log_mass) * (other_area - change) + np.exp(self.log_mass) * change,
        )

    def _change(self, profile: Profile, log_x: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
        """A profile's value at σ′ and e^λ x, and how far it is above that at σ and x."""
        sigma, other_sigma = pick(self.sigma, rows), pick(self.other_sigma, rows)
        log_rate, difference = self.log_rate[rows], other_sigma - sigma
        if not self.close:
            other = profile(other_sigma, log_x + log_rate)[0]
            return other, other - profile(sigma, log_x)[0]
        sigma, middle = sigma + difference / 2, log_x + log_rate / 2
        value, slope = profile(sigma, middle)
        change = log_rate * slope
        if np.any(difference):
            step = _CLOSE_SIGMAS * (1 - sigma) * log_spread(sigma) / 2
            up, down = sigma + step, sigma - step
            rise = profile(up, middle)[0] - profile(down, middle)[0]
            change += rise * (difference / (up - down))
        return value + change / 2, change


def _log_mills(sigma: Discount, log_x: Floats) -> Floats:
    log_ratio = log_mills_ratio(sigma, log_x)
    return np.array([log_ratio, sigma + np.exp(log_x) - np.exp(-log_ratio)])


def _exponential_zeros(level: Floats) -> Floats:
    """The negative and the positive v with e^v − 1 − v = level ≥ 0."""
    root = np.sqrt(2 * level) + 1e-7
    negative = -level - root / (1 + root * (2 / 3 + root / 3)) * (1 + root / 3)
    positive = np.log1p(level + root)
    for _ in range(3):
        negative -= (np.expm1(negative) - negative - level) / np.expm1(negative)
        positive -= (np.expm1(positive) - positive - level) / np.expm1(positive)
    return np.array([negative, positive])
