"""Distances between the jumps G(σ, 1) and e^m G(σ′, e^λ).

They take λ and m themselves, so that rates and masses which nearly agree lose no digits.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats, Ints, in_blocks
from priormerge.crm.gamma.crossings import CLOSE_LOG_RATES, TailPairs, sigmas_are_close
from priormerge.crm.gamma.tails import (
    Discount,
    in_discounted_blocks,
    inverse_tail,
    log_spread,
    pick,
)
from priormerge.numerics.interpolation import LogTable

_LOPSIDED_LOG_MASS = 40.0  # past this, the lighter side is lost in the rounding of the heavier

_LOG_TIMES = np.arange(-36.0, 28.0, 0.25)
_FREQUENCIES = 2 * np.pi * np.fft.rfftfreq(_LOG_TIMES.size, 0.25)[:64]
_SQUARED_GAP_MARGIN = 1.0002  # twenty times the tolerance of the table; the sum is good to 1e-6
_WORTH_A_TABLE = 1000
_WIDEST_SHIFT = 30.0  # in log time; the two no longer overlap, and further they would wrap around
#: Below this σ the ranked jumps end too abruptly for so few frequencies.
LEAST_SMOOTH = -0.1
_LOGITS, _LOGIT_STEP = np.linspace(-25.0, 23.0, 81, retstep=True)


def jump_gap(
    sigma: Discount,
    other_sigma: Discount,
    log_rate_ratio: ArrayLike,
    log_mass_ratio: ArrayLike = 0.0,
) -> Floats:
    """W_* between G(σ, 1) and e^m G(σ′, e^λ), the area between their tails, to about 1e-9."""

    def block(sigma: Discount, other_sigma: Discount, log_rate: Floats, log_mass: Floats) -> Floats:
        gap = np.abs(np.expm1(log_mass)) + 0 * log_rate
        for rows, swapped, pairs in _oriented(sigma, other_sigma, log_rate, log_mass):
            # The areas on the two sides differ by the difference of the masses.
            lesser_area = pairs.area_above() - np.maximum(np.expm1(pairs.log_mass), 0)
            unit = np.exp(-pairs.log_mass) if swapped else 1.0
            gap[rows] += 2 * unit * np.maximum(lesser_area, 0)
        return gap

    return in_discounted_blocks(block, (sigma, other_sigma), log_rate_ratio, log_mass_ratio)


def jump_crossings(
    sigma: Discount,
    other_sigma: Discount,
    log_rate_ratio: ArrayLike,
    log_mass_ratio: ArrayLike = 0.0,
) -> Floats:
    """The two x, ascending along a new last axis, at which the tails of `jump_gap` cross.

    Either is NaN if it is absent, or so far out that it has no effect on the gap.
    """

    def block(sigma: Discount, other_sigma: Discount, log_rate: Floats, log_mass: Floats) -> Floats:
        crossings = np.full((log_rate.size, 2), np.nan)
        for rows, swapped, pairs in _oriented(sigma, other_sigma, log_rate, log_mass):
            ends = np.array(pairs.interval_above(last_step=1e-4))
            lowest, highest = pairs.limits
            ends[(ends < lowest + 1e-9) | (ends > highest - 1e-9)] = np.nan
            crossings[rows] = np.exp(ends + swapped * pairs.log_rate).T
        return crossings

    return in_discounted_blocks(block, (sigma, other_sigma), log_rate_ratio, log_mass_ratio)


def mean_one_gap(sigma: Discount, other_sigma: Discount, log_rate_ratio: ArrayLike) -> Floats:
    """`jump_gap` for equal masses, to 1e-8, read from a cached table.

    The table costs about four small calls of `jump_gap`, and one distance makes as many.
    """
    if isinstance(sigma, np.ndarray) or isinstance(other_sigma, np.ndarray):
        return jump_gap(sigma, other_sigma, log_rate_ratio)
    return in_blocks(_table(jump_gap, 1e-8, sigma, other_sigma), log_rate_ratio)


def squared_gap(sigma: Any, other_sigma: Any, log_rate_ratio: ArrayLike) -> Floats:
    """`jump_variance` for equal masses, read from a cached table if there are many."""
    if np.size(log_rate_ratio) < _WORTH_A_TABLE:
        return jump_variance(sigma, other_sigma, log_rate_ratio)
    return in_blocks(_table(jump_variance, 1e-5, sigma, other_sigma), log_rate_ratio)


def _oriented(
    sigma: Discount, other_sigma: Discount, log_rate: Floats, log_mass: Floats
) -> Iterator[tuple[Ints, bool, TailPairs]]:
    """The pairs that may cross, in groups, with sides swapped to put the higher rate second."""
    close = np.abs(log_rate) < CLOSE_LOG_RATES * log_spread(sigma)
    close &= sigmas_are_close(sigma, other_sigma)
    may_cross = (np.abs(log_mass) < _LOPSIDED_LOG_MASS) & np.isfinite(log_rate)
    groups = np.where(may_cross, 2 * close + (log_rate < 0), -1)
    for group in range(4):
        rows = np.flatnonzero(groups == group)
        if rows.size:
            swapped = bool(group % 2)
            first, second, sign = (other_sigma, sigma, -1) if swapped else (sigma, other_sigma, 1)
            sigmas = pick(first, rows), pick(second, rows)
            rates, masses = sign * log_rate[rows], sign * log_mass[rows]
            yield rows, swapped, TailPairs(*sigmas, rates, masses, close=group >= 2)


@lru_cache(maxsize=128)
def _table(gap: Callable[..., Floats], rtol: float, sigma: float, other_sigma: float) -> LogTable:
    return LogTable(partial(gap, sigma, other_sigma), rtol)


def jump_variance(
    sigma: Discount,
    other_sigma: Discount,
    log_rate_ratio: ArrayLike,
    log_mass_ratio: ArrayLike = 0.0,
) -> Floats:
    """An upper bound, within 0.1%, on ∫ (T⁻¹ − T′⁻¹)² du between G(σ, 1) and e^m G(σ′, e^λ).

    This is the variance of the total difference when jumps are paired by rank. With w·G(σ, c) as
    the first, multiply it by w/c. It comes from Parseval's identity in log u, where a change of
    rate or mass only scales and shifts √u T⁻¹(u).
    """

    def block(sigma: Discount, other_sigma: Discount, log_rate: Floats, log_mass: Floats) -> Floats:
        sigmas = np.broadcast_arrays(sigma, other_sigma, log_rate)[:2]
        if (ends := np.minimum(*sigmas) < LEAST_SMOOTH).any():
            variances = np.empty(len(ends))
            for first, second in np.unique(sigmas, axis=1).T.tolist():
                rows = (sigmas[0] == first) & (sigmas[1] == second)
                route = _variance_to_end if ends[rows][0] else block
                variances[rows] = route(first, second, log_rate[rows], log_mass[rows])
            return variances
        # Spectra too close to subtract are subtracted further apart, and scaled back.
        difference = other_sigma - sigma
        apart = np.copysign(np.maximum(np.abs(difference), 1e-7 * (1 - sigma)), difference)
        further = np.where(apart == difference, other_sigma, sigma + np.abs(apart))
        apart, own = further - sigma, _spectra(sigma)
        change = (_spectra(further) - own) * np.reshape(difference / apart, (-1, 1))
        log_gain = (log_mass - log_rate) / 2
        delay = np.clip(log_rate + log_mass, -_WIDEST_SHIFT, _WIDEST_SHIFT)
        # The smaller side is the one that is scaled and shifted.
        swapped = log_gain[:, None] > 0
        smaller = np.where(swapped, -own, own + change)
        phases = np.where(swapped, 1j, -1j) * delay[:, None] * _FREQUENCIES
        terms = (change + np.expm1(phases - np.abs(log_gain)[:, None]) * smaller).view(float)
        return np.einsum("ij,ij->i", terms, terms) * np.exp(np.maximum(2 * log_gain, 0))

    return _SQUARED_GAP_MARGIN * in_discounted_blocks(
        block, (sigma, other_sigma), log_rate_ratio, log_mass_ratio
    )


def _variance_to_end(
    sigma: float, other_sigma: float, log_rate: Floats, log_mass: Floats
) -> Floats:
    """`jump_variance` by the trapezoid rule in logit(u/N), where N is the first abrupt end.

    Outside the nodes, (s − s′)² ≤ s² + s′², whose integrals are closed forms.
    """
    sides = (sigma, 1.0, 1.0), (other_sigma, np.exp(log_rate + log_mass), np.exp(log_rate))
    end = np.full(len(log_rate), np.inf)
    for discount, count, _ in sides:
        end = np.minimum(end, count / -discount) if discount < LEAST_SMOOTH else end
    times, sizes, outside = special.expit(_LOGITS)[:, None] * end, [], np.zeros(len(end))
    for discount, count, rate in sides:
        distinct, places = np.unique(times / count, return_inverse=True)
        x, shape = inverse_tail(discount, distinct)[places].reshape(times.shape), 2 - discount
        share = special.gammaincc(shape, x[0]) + special.gammainc(shape, x[-1])
        outside += count / rate * (1 - discount) / rate * share
        sizes.append(x / rate)
    return _LOGIT_STEP * special.expit(-_LOGITS) @ (times * (sizes[0] - sizes[1]) ** 2) + outside


def _spectra(sigma: Discount) -> np.ndarray:
    distinct, places = np.unique(np.atleast_1d(sigma), return_inverse=True)
    return np.array([_spectrum(each) for each in distinct.tolist()])[places]


@lru_cache(maxsize=1024)
def _spectrum(sigma: float) -> np.ndarray:
    """The Fourier transform of √u T⁻¹(u) in log u, scaled so that its squares sum to 1 − σ."""
    centre = math.log(1 - sigma)
    times = np.exp(_LOG_TIMES + centre)
    spectrum = np.fft.rfft(np.sqrt(times) * inverse_tail(sigma, times))[: _FREQUENCIES.size]
    spectrum[1:] *= math.sqrt(2)  # each stands for its negative frequency too
    return spectrum * np.exp(-1j * _FREQUENCIES * centre) * math.sqrt(0.25 / _LOG_TIMES.size)
