"""Slow, independent values of the distances between gamma tails and between gamma laws.

Crossings are found by brute force, as sign changes of the summed difference of the densities on
a fine grid, with no theory of how many there are. The areas between them come from mpmath.
"""

import mpmath as mp
import numpy as np


def _sign_changes(y, log_density, log_ratio):
    """Where the integral of density · (ratio − 1), from y[0] on, changes sign."""
    with np.errstate(divide="ignore"):
        size = log_density + np.maximum(log_ratio, 0) + np.log(-np.expm1(-np.abs(log_ratio)))
    size += np.log(np.abs(np.gradient(y)))
    gain, loss = (
        np.logaddexp.accumulate(np.where(side, size, -1e300))
        for side in (log_ratio > 0, log_ratio < 0)
    )
    balance, edges = (gain - loss)[:-1], (y[1:] + y[:-1]) / 2
    at = np.flatnonzero(np.sign(balance[1:]) * np.sign(balance[:-1]) < 0)
    return edges[at] + (edges[at + 1] - edges[at]) * balance[at] / (balance[at] - balance[at + 1])


def _total_variation(values):
    return float(sum(abs(step) for step in np.diff(values)))


@mp.workdps(50)
def exact_jump_gap(sigma, other_sigma, log_rate, log_mass=0.0):
    if log_rate < 0:
        return np.exp(log_mass) * exact_jump_gap(other_sigma, sigma, -log_rate, -log_mass)
    s, t, rate = mp.mpf(sigma), mp.mpf(other_sigma), mp.exp(log_rate)
    intercept = log_mass + (1 - t) * log_rate + mp.loggamma(1 - s) - mp.loggamma(1 - t)
    depth = 10 + 40 / (1 - max(sigma, other_sigma))
    y = np.log(80 + log_rate) - log_rate - np.expm1(np.linspace(0, np.log(depth), 40_000))
    y = np.concatenate([np.linspace(5, y[0], 4000, endpoint=False), y]) if log_rate > 1 else y
    log_ratio = float(intercept) - float(t - s) * y - np.expm1(log_rate) * np.exp(y)

    def area(sigma, x):
        return (mp.gammainc(1 - sigma, x) - x * mp.gammainc(-sigma, x)) / mp.gamma(1 - sigma)

    crossings = map(mp.exp, _sign_changes(y, -sigma * y - np.exp(y), log_ratio))
    areas = [mp.exp(log_mass) * area(t, rate * x) - area(s, x) for x in crossings]
    return _total_variation([0, *areas, mp.expm1(log_mass)])


def _bulk(shape):
    """A grid of log(x / mean) over all that matters of a gamma law."""
    spread = 1 / np.sqrt(1 + shape)
    highest = np.log1p((12 * np.sqrt(shape) + 60) / shape)
    return np.linspace(-12 * spread - 60 * spread**2, highest, 100_000)


@mp.workdps(60)
def exact_gamma_w1(shape, difference, log_rate):
    a, b, rate = mp.mpf(shape), mp.mpf(shape) + difference, mp.exp(log_rate)
    if difference < 0:
        return float(exact_gamma_w1(b, -difference, -log_rate) / rate)
    mean = b / rate
    u = np.union1d(_bulk(float(b)), _bulk(float(a)) + float(mp.log(a / mean)))  # log(x / mean)
    curve = np.where(abs(u) < 1e-4, u**2 / 2 + u**3 / 6 + u**4 / 24, np.expm1(u) - u)
    intercept = b * log_rate + mp.loggamma(a) - mp.loggamma(b) + difference * mp.log(mean)
    extra = (rate - 1) * mean
    log_ratio = float(intercept - extra) + float(difference - extra) * u - float(extra) * curve
    log_density = float(a - mean) * u - float(mean) * curve

    def stop_loss(a, x):
        if a < 1e4:
            tail = mp.gammainc(a, x, regularized=True)
            return (a - x) * tail + mp.exp(a * mp.log(x) - x - mp.loggamma(a))
        if abs(x - a) > 14 * mp.sqrt(a):
            return max(a - x, 0)
        constant, ends = mp.loggamma(a), mp.linspace(x, a + 16 * mp.sqrt(a), 8)
        return mp.quad(
            lambda s: (s - x) * mp.exp((a - 1) * mp.log(s) - s - constant),
            ends,
            method="gauss-legendre",
            maxdegree=4,
        )

    # Summed from the right, the balance is exact above the crossing but drowns in its own error
    # far below. Extra cuts do no harm, so both directions are used.
    forward = _sign_changes(u, log_density, log_ratio)
    backward = _sign_changes(u[::-1], log_density[::-1], log_ratio[::-1])
    cuts = [mean * mp.exp(each) for each in sorted([*forward, *backward])]
    areas = [stop_loss(b, rate * x) / rate - stop_loss(a, x) for x in cuts]
    return _total_variation([mean - a, *areas, 0])
