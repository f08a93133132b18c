"""Draws of richness and diversity, at a cost that grows with neither n nor k.

The largest jumps, seen and unseen, are drawn one by one. Each of the two bulks that remain is a sum
of many small terms, and is drawn from its exact means and covariances. docs/derivations.md
describes it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.special import digamma, exprel, xlogy, zeta

from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data
from priormerge.numerics.special import nonzero

#: How many seen jumps are drawn one by one, and how many unseen ones on average.
LISTED_SEEN, LISTED_UNSEEN = 48, 40
#: The unseen bulk is tilted by at most e to this power, which leaves nothing of it.
MOST_TILT = 120.0
_TINY = 1e-300


class Moments(NamedTuple):
    """Of T = Σ s, L = Σ s log s and Q = Σ s² over some jumps. They add over independent parts."""

    mass: Floats
    logs: Floats
    squares: Floats
    mass_variance: Floats
    logs_variance: Floats
    squares_variance: Floats
    logs_covariance: Floats  # with T, as is the next
    squares_covariance: Floats


class Sums(NamedTuple):
    """Draws of T, L and Q."""

    mass: Floats
    logs: Floats
    squares: Floats


@dataclass(frozen=True, eq=False)
class DrawnJumps:
    """D draws of a posterior's jumps, in any unit, as far as richness and diversity need them.

    Attributes:
        seen, unseen: (D, ·): the jumps drawn one by one, padded with zeros.
        seen_bulk: The other seen jumps.
        unseen_bulk, bulk_moments: The other unseen jumps, each multiplied by e^`bulk_tilt`.
        discover: From (D,) times t to ψ(t) and τ₁(t) of the Lévy measure of those.
        unseen_labels: The mean of the Poisson number of all the unseen jumps.
    """

    seen: Floats
    unseen: Floats
    seen_bulk: Sums
    unseen_bulk: Sums
    bulk_moments: Moments
    bulk_tilt: Floats
    discover: Callable[[Floats], tuple[Floats, Floats]]
    unseen_labels: Floats | float = np.inf

    @property
    def unseen_share(self) -> Floats:
        """The share of all values not yet seen."""
        return self._shares.sum(axis=1)

    @property
    def entropy(self) -> Floats:
        """-Σ p log p."""
        listed = np.hstack([self.seen, self.unseen]) / self._total[:, None]
        seen, unseen, log_total = self.seen_bulk, self.unseen_bulk, np.log(self._total)
        bulks = seen.logs - seen.mass * log_total
        bulks += (unseen.logs - unseen.mass * (log_total + self.bulk_tilt)) * self._bulk_unit
        return np.maximum(-xlogy(listed, listed).sum(axis=1) - bulks / self._total, 0)

    @property
    def simpson(self) -> Floats:
        """Σ p²."""
        listed = np.hstack([self.seen, self.unseen]) / self._total[:, None]
        bulks = self.seen_bulk.squares + self.unseen_bulk.squares * self._bulk_unit**2
        return np.minimum((listed**2).sum(axis=1) + bulks / self._total / self._total, 1)

    def new_values(self, more: int, rng: np.random.Generator) -> Floats:
        """The new values among `more` further observations."""
        shares = self._shares / np.maximum(self.unseen_share * (1 + 1e-13), 1)[:, None]
        hits = rng.multinomial(more, np.column_stack([shares, np.zeros(len(shares))]))
        in_bulk = self._found_in_bulk(hits[:, -2].astype(np.float64), rng)
        return np.count_nonzero(hits[:, :-2], axis=1) + in_bulk

    def _found_in_bulk(self, hits: Floats, rng: np.random.Generator) -> Floats:
        """By time t, Poisson(ψ(t)) labels are found. This regresses that on mass and hits."""
        mass, moments = self.unseen_bulk.mass, self.bulk_moments
        times = np.maximum(hits, 1) / np.maximum(mass, 1e-100)
        found, left = self.discover(times)
        slope = (moments.mass - left) / moments.mass_variance
        variance = found - slope**2 * moments.mass_variance - times * left**2 / moments.mass
        noise = np.sqrt(np.maximum(variance, 0)) * rng.standard_normal(len(hits))
        count = np.rint(found + slope * (mass - moments.mass) + noise)
        return np.clip(count, np.minimum(hits, 1), hits)

    @cached_property
    def _bulk_unit(self) -> Floats:
        return np.exp(-self.bulk_tilt)

    @cached_property
    def _total(self) -> Floats:
        bulks = self.seen_bulk.mass + self.unseen_bulk.mass * self._bulk_unit
        return np.maximum(self.seen.sum(axis=1) + self.unseen.sum(axis=1) + bulks, _TINY)

    @cached_property
    def _shares(self) -> Floats:
        """Of each listed unseen jump, and last of the unseen bulk."""
        masses = np.column_stack([self.unseen, self.unseen_bulk.mass * self._bulk_unit])
        return masses / self._total[:, None]


def draw_gamma_form(v: Floats, sigma: Floats, data: Data, rng: np.random.Generator) -> DrawnJumps:
    """One draw for each pair of V and σ, given n >= 1 observations.

    A Lévy density ρ is (1 - e^(-ts)) ρ + e^(-ts) ρ. The first part has few jumps, each a gamma
    variable with a random rate between 1 and 1 + t. The second is generalized gamma again.
    """
    listed, rest = commonest(data, LISTED_SEEN)
    seen = rng.standard_gamma(listed - sigma[:, None])

    power = nonzero(sigma)
    growth = power * LISTED_UNSEEN / np.maximum(v, 1e-100)
    # Of finitely many jumps, all are listed unless as many again are left for the bulk.
    tilt = np.where(growth < -0.5, MOST_TILT, np.log1p(np.maximum(growth, -0.5)) / power)
    tilt = np.minimum(tilt, MOST_TILT)
    is_drawn = slots(rng.poisson(v * tilt * exprel(sigma * tilt)))
    owner = np.nonzero(is_drawn)[0]
    log_rates = np.log1p(rng.random(len(owner)) * np.expm1(power * tilt)[owner]) / power[owner]
    unseen = np.zeros(is_drawn.shape)
    unseen[is_drawn] = rng.standard_gamma(1 - sigma[owner]) * np.exp(-log_rates)

    weight = np.maximum(v * np.exp(sigma * tilt), 1e-100)
    bulk = _levy_moments(weight, 1 - sigma)

    def discover(times: Floats) -> tuple[Floats, Floats]:
        growth = np.log1p(times)
        return weight * growth * exprel(sigma * growth), weight * np.exp((sigma - 1) * growth)

    seen_bulk = draw_sums(_seen_moments(sigma, data.sizes, rest), rng)
    labels = np.divide(v, -sigma, out=np.full(len(v), np.inf), where=sigma < 0)
    return DrawnJumps(seen, unseen, seen_bulk, draw_sums(bulk, rng), bulk, tilt, discover, labels)


def commonest(data: Data, most: int) -> tuple[Ints, Ints]:
    """The counts of the `most` commonest values, and how many of each class that leaves."""
    commoner = np.cumsum(data.multiplicities[::-1])[::-1] - data.multiplicities
    taken = np.clip(most - commoner, 0, data.multiplicities)
    return np.repeat(data.sizes, taken), data.multiplicities - taken


def slots(counts: Ints) -> np.ndarray:
    """A mask whose rows start with so many True."""
    return np.arange(counts.max(initial=0)) < counts[:, None]


def draw_sums(moments: Moments, rng: np.random.Generator) -> Sums:
    """T from a gamma law; given T, L from a normal and Q from a lognormal one."""
    if not moments.mass.any():
        return Sums(moments.mass, moments.mass, moments.mass)
    mean, variance = moments.mass, moments.mass_variance
    mass = rng.gamma(mean * (mean / variance), variance / mean)
    first, second = rng.standard_normal((2, len(mean)))

    slope = moments.logs_covariance / variance
    spread = np.sqrt(np.maximum(moments.logs_variance - slope**2 * variance, 0))
    logs = moments.logs + slope * (mass - mean) + spread * first

    slope = moments.squares_covariance / variance
    rest = np.maximum(moments.squares_variance - slope**2 * variance, 0)
    log_variance = np.log1p(rest / moments.squares**2)
    trend = np.maximum(moments.squares + slope * (mass - mean), 0)
    squares = trend * np.exp(np.sqrt(log_variance) * second - log_variance / 2)
    return Sums(mass, logs, np.minimum(squares, mass**2))


def _levy_moments(weight: Floats, shape: Floats) -> Moments:
    """Of the Lévy density `weight` · s^(shape - 2) e^(-s) / Γ(shape)."""
    second, log_mean = weight * shape, digamma(shape + 1)
    return Moments(
        mass=weight,
        logs=weight * digamma(shape),
        squares=second,
        mass_variance=second,
        logs_variance=second * (log_mean**2 + zeta(2, shape + 1)),
        squares_variance=second * (shape + 1) * (shape + 2),
        logs_covariance=second * log_mean,
        squares_covariance=second * (shape + 1),
    )


def _seen_moments(sigma: Floats, sizes: Ints, multiplicities: Ints) -> Moments:
    """Of Gamma(size - σ) jumps. The sums over classes are interpolated in σ, over a short range."""
    nodes, low, width = chebpts1(7), sigma.min(), np.ptp(sigma)
    distinct, places = np.unique(sigma, return_inverse=True)
    shape = sizes - (distinct if width > 1 else low + width * (nodes + 1) / 2)[:, None]
    log_mean, second = digamma(shape + 1), shape * (shape + 1)
    by_class = Moments(
        mass=shape,
        logs=shape * log_mean,
        squares=second,
        mass_variance=shape,
        logs_variance=shape * log_mean * (log_mean + 2) + second * zeta(2, shape + 1),
        squares_variance=second * (4 * shape + 6),
        logs_covariance=shape * (log_mean + 1),
        squares_covariance=2 * second,
    )
    sums = np.array(by_class) @ multiplicities
    if width > 1:
        return Moments(*sums[:, places])
    series = np.linalg.solve(chebvander(nodes, 6), sums.T)
    return Moments(*(chebvander(2 * (sigma - low) / (width or 1) - 1, 6) @ series).T)
