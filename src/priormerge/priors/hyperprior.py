"""The posterior of a Dirichlet process's concentration: π(v) v^k Γ(v) / Γ(v + n), normalised."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.data.univariate import Univariate
from priormerge.errors import InputError, SolverError
from priormerge.numerics.numeric_law import NumericLaw, find_modes, ladder_edges
from priormerge.numerics.special import (
    Real,
    log1p_shortfall,
    log_rising,
    softplus_step,
    stirling_remainder,
)
from priormerge.posteriors.latent import SMALLEST, DiscreteLaw, InvertedLaw

_LARGEST = 1e100  # from here on, α may as well be infinite
_EPSILON = np.finfo(float).eps


def dirichlet_log_weight(alpha: Real, n: Real, k: Real) -> Floats:
    """log α^k Γ(α) / Γ(α + n)."""
    safe = np.maximum(alpha, n)
    large = -(n - k) * np.log(safe) - (n - 0.5) * np.log1p(n / safe) + n * log1p_shortfall(n / safe)
    large += stirling_remainder(safe) - stirling_remainder(safe + n)
    return np.where(alpha > n, large, (k - 1) * np.log(alpha) - log_rising(alpha + 1, n - 1))


def _log_weight_step(centre: Floats, step: Floats, n: Real, k: Real) -> Floats:
    """The change in `dirichlet_log_weight` from α = centre to centre · e^step."""
    log_centre = np.log(centre)
    alpha = np.exp(log_centre + step)
    log_odds = log_centre - np.log(n)
    rise = np.where(step < 1, centre * np.expm1(np.minimum(step, 1)), alpha - centre)
    change = (
        -(n - k) * softplus_step(log_odds, step)
        - (k + centre - 0.5) * softplus_step(-log_odds, -step)
        - rise * np.logaddexp(0, -log_odds - step)
        + (stirling_remainder(alpha) - stirling_remainder(centre))
        - (stirling_remainder(alpha + n) - stirling_remainder(centre + n))
    )
    # Nearly all values are distinct here, and the weights themselves are the smaller numbers.
    is_huge = centre > n ** (4 / 3)
    if not is_huge.any():
        return change
    direct = dirichlet_log_weight(alpha, n, k) - dirichlet_log_weight(centre, n, k)
    return np.where(is_huge, direct, change)


@dataclass(frozen=True)
class Hyperprior(ABC):
    """A law π of the concentration."""

    distribution: Univariate

    @abstractmethod
    def update(self, n: Floats, k: Floats) -> tuple[InvertedLaw | DiscreteLaw, Floats]:
        """The posterior in each state with n >= 1, and the log of its normalising constant."""


def as_hyperprior(distribution: Univariate) -> Hyperprior:
    low, _ = distribution.support
    frozen = distribution.distribution
    shapes = frozen.dist.numargs if hasattr(frozen, "dist") else 0
    if shapes and distribution.location and len(frozen.args) == shapes + 1 and not frozen.kwds:
        raise InputError(
            f"SciPy takes the last argument of {distribution} for a shift. In a hyperprior, "
            "name it: scale= (one over a rate) or loc=."
        )
    if low < 0 or (low == 0 and distribution.is_discrete):
        raise InputError(
            f"alpha must be positive, but the support of its hyperprior {distribution} "
            f"starts at {low:g}."
        )
    return (DiscreteHyperprior if distribution.is_discrete else ContinuousHyperprior)(distribution)


class ContinuousHyperprior(Hyperprior):
    """Works in y = log(v - low), or its logit if v is bounded, where powers at the ends are lines.

    Mass too near an end to be told from it in floating point is kept as an atom there.
    """

    def update(self, n: Floats, k: Floats) -> tuple[InvertedLaw, Floats]:
        def rough_log_density(rows: Ints, y: Floats) -> Floats:
            v = self.value(y)
            return self.log_prior(y, v) + dirichlet_log_weight(v, n[rows, None], k[rows, None])

        modes = find_modes(rough_log_density, np.broadcast_to(self.grid, (len(n), len(self.grid))))
        rows, centres = np.arange(len(n)), self.value(modes)
        heights = self.log_prior(modes, centres)
        centred = _CentredPosterior(self, n, k, modes, heights)
        self._refuse_underflow(centres)

        grid = self.grid - modes[:, None]
        ends = grid[:, [0, -1]]
        ladder = np.clip(ladder_edges(centred.log_density, len(n)), ends[:, :1], ends[:, 1:])
        offsets = NumericLaw(
            centred.log_density,
            np.sort(np.hstack([grid, ladder]), axis=1),
            log_ends=self.log_end_masses - heights[:, None] + centred.log_likelihood(rows, ends),
            noise=200 * _EPSILON * (np.abs(heights) + k ** (2 / 3)) + self._end_noise,
        )
        log_weights = offsets.log_total + heights + dirichlet_log_weight(centres, n, k)
        return InvertedLaw(offsets, centred.value), log_weights

    @cached_property
    def support(self) -> tuple[float, float]:
        return self.distribution.support

    def value(self, y: Floats) -> Floats:
        low, high = self.support
        return low + (np.exp(y) if high == np.inf else (high - low) * special.expit(y))

    def log_prior(self, y: Floats, v: Floats) -> Floats:
        """The log density of y, whose value is v."""
        low, high = self.support
        with np.errstate(all="ignore"):
            log_density = self.distribution.logpdf(v)
        # SciPy's formulas give NaN or inf where their terms overflow, far out in the tails.
        log_density = np.where(log_density < np.inf, log_density, -np.inf)
        if high == np.inf:
            return log_density + y
        return log_density + np.log(high - low) + special.log_expit(y) + special.log_expit(-y)

    @cached_property
    def grid(self) -> Floats:
        """Values of y from end to end, close enough to miss no part of prior or likelihood."""
        low, high = self.support
        margins = np.clip(1e-10 * np.array([low, high]), SMALLEST, 1e-3 * (high - low))
        tails = special.ndtr(-np.arange(0, 4.1, 0.5))
        with np.errstate(all="ignore"):
            ends = self._position(np.array([low + margins[0], _LARGEST]))
            if high < np.inf:
                ends[1] = np.log(high - low) - np.log(margins[1])
            quantiles = np.append(self.distribution.ppf(tails), self.distribution.isf(tails[1:]))
            inner = self._position(np.append(quantiles, low + np.exp(np.arange(-40.0, 81, 5))))
        return np.unique(np.append(ends, inner[(inner > ends[0]) & (inner < ends[1])]))

    @cached_property
    def log_end_masses(self) -> Floats:
        first, last = self.value(self.grid[[0, -1]])
        with np.errstate(all="ignore"):
            masses = np.array([self.distribution.cdf(first), self.distribution.sf(last)])
            return np.log(np.where(masses > 0, masses, 0))

    @cached_property
    def _end_noise(self) -> float:
        """What rounding v does to the log density beside a pole at an end of the support."""
        ends = self.value(self.grid[[0, -1]])[self.log_end_masses > -25]
        with np.errstate(all="ignore"):
            changes = np.diff(self.distribution.logpdf([ends, np.nextafter(ends, 0)]), axis=0)
        return float(np.abs(changes[np.isfinite(changes)]).max(initial=0))

    def _position(self, v: Floats) -> Floats:
        low, high = self.support
        return np.log(v - low) - (np.log(high - v) if high < np.inf else 0)

    def _refuse_underflow(self, centres: Floats) -> None:
        # Many SciPy families take the log of a density that has already underflowed.
        beside = np.outer(centres, [0.8, 1, 1.25])
        with np.errstate(all="ignore"):
            logs = self.distribution.logpdf(beside)
        is_cut = np.isinf(logs) & (beside > self.support[0]) & (beside < self.support[1])
        if np.any((logs[:, 1] < -600) & is_cut.any(axis=1)):
            raise SolverError(
                f"The data put alpha so far into the tail of {self.distribution} that SciPy "
                "cannot compute its density there. Use a hyperprior that covers the data."
            )


@dataclass(frozen=True, eq=False)
class _CentredPosterior:
    """The posterior in terms of t = y - mode, for each state."""

    prior: ContinuousHyperprior
    n: Floats
    k: Floats
    modes: Floats
    heights: Floats  # the prior's log density at the modes

    def value(self, rows: Ints, t: Floats) -> Floats:
        return self.prior.value(self.modes[rows, None] + t)

    def log_likelihood(self, rows: Ints, t: Floats) -> Floats:
        low, high = self.prior.support
        modes = self.modes[rows, None]
        step, log_excess = t, modes  # of v - low, and then of v
        if high < np.inf:
            step = -softplus_step(-modes, -t)
            log_excess = np.log(high - low) + special.log_expit(modes)
        if low > 0:
            step = softplus_step(log_excess - np.log(low), step)
        centres = self.prior.value(modes)
        return _log_weight_step(centres, step, self.n[rows, None], self.k[rows, None])

    def log_density(self, rows: Ints, t: Floats) -> Floats:
        modes = self.modes[rows, None]
        inside = np.clip(t, self.prior.grid[0] - modes, self.prior.grid[-1] - modes)
        logs = self.prior.log_prior(modes + inside, self.value(rows, inside))
        logs -= self.heights[rows, None]
        return np.where(
            np.abs(t - inside) < 1e-9, logs + self.log_likelihood(rows, inside), -np.inf
        )


class DiscreteHyperprior(Hyperprior):
    """Sums over the support. A posterior spread over very many integers is summed on a lattice."""

    _PROBES, _MOST_LISTED, _DEPTH = 300, 100_000, 50.0

    def update(self, n: Floats, k: Floats) -> tuple[DiscreteLaw, Floats]:
        values, probabilities, log_weights = [], [], []
        for state in zip(n, k, strict=True):
            atoms, log_prior = self._atoms(*state)
            logs, log_scale = self._log_posterior(atoms, log_prior, *state)
            masses, is_live = np.exp(logs), logs > -self._DEPTH
            values.append(atoms[is_live])
            probabilities.append(masses[is_live] / masses.sum())
            log_weights.append(log_scale + np.log(masses.sum()))
        return DiscreteLaw(values, probabilities), np.array(log_weights)

    @staticmethod
    def _log_posterior(
        atoms: Floats, log_prior: Floats, n: float, k: float
    ) -> tuple[Floats, float]:
        """Log masses relative to the greatest, and the log of that one."""
        logs = log_prior + dirichlet_log_weight(atoms, n, k)
        if n <= 1e4:  # the weights, near n log n, still have eleven decimals
            return logs - logs.max(), logs.max()
        centre = atoms[[logs.argmax()]]
        logs = log_prior + _log_weight_step(centre, np.log(atoms / centre), n, k)
        return logs - logs.max(), logs.max() + dirichlet_log_weight(centre, n, k)[0]

    def _atoms(self, n: float, k: float) -> tuple[Floats, Floats]:
        """The values that hold the posterior, and the log of the prior mass each stands for."""
        if self.distribution.listed:
            values, chances = self.distribution.listed
            return values[chances > 0], np.log(chances[chances > 0])
        low, high = self._centred.support
        first, last = 1.0, min(high - low + 1, _LARGEST)
        while last - first > self._PROBES:
            ranks, atoms, log_prior = self._lattice(first, last, self._PROBES)
            logs, _ = self._log_posterior(atoms, log_prior, n, k)
            live = np.flatnonzero(logs > -self._DEPTH)
            before = last - first
            first, last = ranks[max(live[0] - 1, 0)], ranks[min(live[-1] + 1, len(ranks) - 1)]
            if last - first >= before / 2:
                break
        return self._lattice(first, last, self._MOST_LISTED)[1:]

    def _lattice(self, first: float, last: float, most: int) -> tuple[Floats, Floats, Floats]:
        """Ranks in the support from first to last, their values and log masses with the gaps."""
        if last - first < most:
            ranks = np.arange(first, last + 1)
        else:
            ranks = np.unique(np.round(np.geomspace(first, last, most)))
        gaps = np.diff(ranks, prepend=first - 1, append=last + 1)
        integers = self._centred.support[0] + ranks - 1
        with np.errstate(all="ignore"):
            log_prior = self._centred.logpdf(integers) + np.log((gaps[1:] + gaps[:-1]) / 2)
        log_prior[~(log_prior < np.inf)] = -np.inf
        return ranks, integers + self.distribution.location, log_prior

    @cached_property
    def _centred(self) -> Univariate:
        return self.distribution.centred()
