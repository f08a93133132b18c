"""`Jumps`, by quadrature unless a family has formulas, and the kinds that its methods return."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Context, Decimal, localcontext
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel, gammaln

from priormerge.arrays import Floats
from priormerge.checks import discount, positive_number
from priormerge.crm.gamma import tails as gamma_tails
from priormerge.crm.jumps.tilted import TiltedLaws, discovered
from priormerge.errors import InputError
from priormerge.numerics.panels import LOG_TINY, Panels, resolve
from priormerge.numerics.special import log_logistic

# Wide enough for a power like s^-1.99999 to decay, and for the log U of a concentration of 1e-8.
_EDGES = np.concatenate([-(4.0 ** np.arange(17, 0, -1)), [0.0], 4.0 ** np.arange(1, 13)])


class Jumps(ABC):
    """A Lévy measure ρ(ds) on s > 0 with a finite mean.

    Methods take a number or an array. The quadrature is good to about 1e-9, relative.

    A family need only give `log_weight`, its log density in the *position* t: log s, or
    logit(s / largest) if jumps are bounded. Powers at either end are straight lines there.

    ψ and τ are those of James, Lijoi and Prünster (2009).
    """

    @staticmethod
    def from_density(
        density: Callable[[Any], Any], *, largest: float = math.inf, breakpoints: ArrayLike = ()
    ) -> Jumps:
        """The jumps with Lévy density `density(s)` on 0 < s < `largest`.

        The function may take arrays or single numbers. One that returns 0 past some point needs
        no `largest`. It is read between 1e-60 and 1e60, and continued as a power times
        exp(-b·s^β). It is probed every 0.05% from s = 1e-5 to 1e5 and around its bulk, and every
        0.8% elsewhere (a quarter as often if it takes no arrays). Give in `breakpoints` the sizes
        of any spikes that could fall between those probes.
        """
        from priormerge.crm.jumps.user_density import UserJumps

        return UserJumps.read(density, largest, np.ravel(breakpoints).tolist())

    @abstractmethod
    def log_weight(self, positions: Floats) -> Floats:
        """log(ρ(s) ds/dt) at the positions t."""

    @property
    def largest(self) -> float:
        """The upper end of the support."""
        return math.inf

    @property
    def has_infinite_mass(self) -> bool:
        """Whether there are infinitely many jumps, as normalising the random measure requires."""
        far, near = self.log_weight(np.array([-2e4, -1e4]))
        return bool(far > near - 1e-2)

    @property
    def edges(self) -> Floats:
        """Positions between which the density has no narrow feature."""
        return _EDGES

    @property
    def known_range(self) -> tuple[float, float]:
        """The positions outside which `log_weight` is only a guess."""
        return -math.inf, math.inf

    def log_size(self, positions: Floats) -> Floats:
        """log s at the positions."""
        if self.largest == math.inf:
            return positions
        return math.log(self.largest) + log_logistic(positions)

    def position(self, log_sizes: Floats) -> Floats:
        """The inverse of `log_size`; inf from `largest` on."""
        if self.largest == math.inf:
            return log_sizes
        log_share = np.minimum(log_sizes - math.log(self.largest), 0)
        with np.errstate(divide="ignore"):
            return log_share - np.log(-np.expm1(log_share))

    def gamma_form(self) -> GeneralizedGammaJumps | None:
        """The same jumps as a generalized gamma, if they are one."""
        return None

    def density(self, s: ArrayLike) -> Floats:
        """The Lévy density ρ(s); 0 outside the support."""
        s = _non_negative(s, "a jump size")
        inside = (s > 0) & (s < self.largest)
        s = np.where(inside, s, min(1, self.largest / 2))
        log_density = self.log_weight(self.position(np.log(s))) - np.log(s)
        with np.errstate(over="ignore"):
            return np.where(inside, np.exp(log_density) / (1 - s / self.largest), 0)[()]

    def tail(self, s: ArrayLike) -> Floats:
        """ρ(s, ∞): the expected number of jumps above s."""
        s = _non_negative(s, "a jump size")
        tail = self._above(self._tail_panels, s)
        return np.where((s == 0) & self.has_infinite_mass, np.inf, tail)[()]

    def inverse_tail(self, u: ArrayLike) -> Floats:
        """The size above which u jumps are expected; 0 if there are fewer than u in all."""
        u = _non_negative(u, "a number of jumps")
        with np.errstate(divide="ignore", over="ignore"):
            positions = self._tail_panels.invert(np.zeros(u.shape, np.int64), np.log(u))
            return np.where(u == 0, self.largest, np.exp(self.log_size(positions)))[()]

    def integrated_tail(self, s: ArrayLike) -> Floats:
        """The integral of the tail above s, which is ∫ max(x - s, 0) ρ(dx); the mean at 0."""
        s = np.minimum(_non_negative(s, "a jump size"), 1e300)
        panels = self._tail_panels
        moment = self._above(panels.times(self.log_size(panels.nodes)), s)
        excess = np.maximum(moment - s * self.tail(np.where(s > 0, s, 1)), 0)
        return np.where(s > 0, excess, self.mean)[()]

    @cached_property
    def mean(self) -> float:
        """∫ s ρ(ds): the expected total mass of the random measure."""
        return float(self.tau(1))

    def laplace_exponent(self, u: ArrayLike) -> Floats:
        """ψ(u) = ∫ (1 - e^(-us)) ρ(ds), so that E exp(-u · total mass) = exp(-ψ(u))."""
        u = _non_negative(u, "u", finite=True)
        values = self.laplace_exponent_at_log(np.log(np.where(u > 0, u, 1)).ravel())
        return np.where(u > 0, values.reshape(u.shape), 0)[()]

    def laplace_exponent_at_log(self, log_u: Floats) -> Floats:
        """ψ at a vector of log u, where u itself may overflow."""
        with np.errstate(over="ignore"):
            return np.exp(discovered(self, np.full(len(log_u), -np.inf), log_u).log_totals)

    def log_tau(self, m: ArrayLike, u: ArrayLike = 0.0) -> Floats:
        """The logarithm of `tau`, for counts at which that overflows."""
        m, u = _moment_arguments(m, u)
        with np.errstate(divide="ignore"):
            laws = TiltedLaws(self, m.ravel(), np.log(u).ravel())
        return laws.checked().log_tau.reshape(m.shape)[()]

    def tau(self, m: ArrayLike, u: ArrayLike = 0.0) -> Floats:
        """τ_m(u) = ∫ s^m e^(-us) ρ(ds) for m >= 1. At u = 0 it is the m-th moment, or inf."""
        with np.errstate(over="ignore"):
            return np.exp(self.log_tau(m, u))

    def transformed(self, *, tilt: float = 0.0, divisor: float = 1.0, mass: float = 1.0) -> Jumps:
        """The jumps of mass · e^(-tilt · s) ρ(ds), each divided by `divisor`."""
        return TransformedJumps(self, *_checked(tilt, divisor, mass))

    def tilted(self, u: float) -> Jumps:
        """The exponential tilt e^(-us) ρ(ds)."""
        return self.transformed(tilt=u)

    def scaled(self) -> Jumps:
        """The jumps of the random measure divided by its expected total mass; their mean is 1."""
        return self.transformed(divisor=self.mean)

    @cached_property
    def _tail_panels(self) -> Panels:
        smallest = float(self.position(np.array(LOG_TINY)))
        edges = np.append(smallest, self.edges[self.edges > smallest])
        return resolve(
            lambda _, positions: self.log_weight(positions),
            1,
            edges,
            log_factor=self.log_size,
            everywhere=True,
        )

    def _above(self, panels: Panels, s: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return np.exp(panels.log_above(np.zeros(s.shape, np.int64), self.position(np.log(s))))


@dataclass(frozen=True)
class TransformedJumps(Jumps):
    """The result of `Jumps.transformed`. It keeps the positions of the original jumps."""

    original: Jumps
    tilt: float
    divisor: float
    mass: float

    def log_weight(self, positions: Floats) -> Floats:
        log_weight = self.original.log_weight(positions) + math.log(self.mass)
        if self.tilt == 0:
            return log_weight
        with np.errstate(over="ignore"):
            return log_weight - self.tilt * np.exp(self.original.log_size(positions))

    @property
    def largest(self) -> float:
        return self.original.largest / self.divisor

    @property
    def edges(self) -> Floats:
        return self.original.edges

    @property
    def known_range(self) -> tuple[float, float]:
        return self.original.known_range

    def log_size(self, positions: Floats) -> Floats:
        return self.original.log_size(positions) - math.log(self.divisor)

    def position(self, log_sizes: Floats) -> Floats:
        return self.original.position(log_sizes + math.log(self.divisor))


@dataclass(frozen=True, kw_only=True)
class GeneralizedGammaJumps(Jumps):
    """The Lévy density α s^(-1-σ) e^(-rate·s) / Γ(1-σ), for 0 <= σ < 1.

    Its integrals have closed forms. The notation is that of Catalano and Lavenant (2026).
    """

    alpha: float
    sigma: float
    rate: float = 1.0
    # Kept for `log_ratios`: the rounding in scaling can exceed the gap between two large rates.
    _unscaled: GeneralizedGammaJumps | None = field(
        default=None, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", positive_number("alpha", self.alpha))
        object.__setattr__(self, "sigma", discount(self.sigma))
        name = "rate (at 0 the mean is infinite)" if self.rate == 0 else "rate"
        object.__setattr__(self, "rate", positive_number(name, self.rate))

    def log_weight(self, positions: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.log_constant - self.sigma * positions - self.rate * np.exp(positions)

    def gamma_form(self) -> GeneralizedGammaJumps:
        return self

    @property
    def concentration(self) -> float:
        """α · rate^σ: with σ, all that is left of the parameters once the jumps are scaled."""
        return self.rate if self._unscaled else self.alpha * self.rate**self.sigma

    @property
    def mean(self) -> float:
        return self.concentration / self.rate

    def tail(self, s: ArrayLike) -> Floats:
        x = self.rate * _non_negative(s, "a jump size")
        return self.concentration * gamma_tails.tail(self.sigma, x)

    def inverse_tail(self, u: ArrayLike) -> Floats:
        level = _non_negative(u, "a number of jumps") / self.concentration
        return gamma_tails.inverse_tail(self.sigma, level) / self.rate

    def integrated_tail(self, s: ArrayLike) -> Floats:
        x = self.rate * _non_negative(s, "a jump size")
        return self.mean * gamma_tails.integrated_tail(self.sigma, x)

    def laplace_exponent_at_log(self, log_u: Floats) -> Floats:
        log_growth = np.logaddexp(0, log_u - math.log(self.rate))
        return self.concentration * log_growth * exprel(self.sigma * log_growth)

    def log_tau(self, m: ArrayLike, u: ArrayLike = 0.0) -> Floats:
        m, u = _moment_arguments(m, u)
        shape = m - self.sigma
        return self.log_constant + gammaln(shape) - shape * np.log(self.rate + u)

    def transformed(
        self, *, tilt: float = 0.0, divisor: float = 1.0, mass: float = 1.0
    ) -> GeneralizedGammaJumps:
        tilt, divisor, mass = _checked(tilt, divisor, mass)
        return GeneralizedGammaJumps(
            alpha=mass * self.alpha / divisor**self.sigma,
            sigma=self.sigma,
            rate=(self.rate + tilt) * divisor,
        )

    def scaled(self) -> GeneralizedGammaJumps:
        rate = self.concentration
        scaled = GeneralizedGammaJumps(alpha=rate ** (1 - self.sigma), sigma=self.sigma, rate=rate)
        object.__setattr__(scaled, "_unscaled", self._unscaled or self)
        return scaled

    def log_ratios(self, other: GeneralizedGammaJumps) -> tuple[float, float]:
        """The logarithms of other.rate / rate and of other.mean / mean, free of cancellation."""
        with localcontext(Context(prec=45)):
            (log_rate, log_mean), (other_log_rate, other_log_mean) = self._logs(), other._logs()
            return float(other_log_rate - log_rate), float(other_log_mean - log_mean)

    def _logs(self) -> tuple[Decimal, Decimal]:
        if self._unscaled:
            log_rate, log_mean = self._unscaled._logs()
            return log_rate + log_mean, Decimal(0)
        log_rate = Decimal(self.rate).ln()
        log_mean = Decimal(self.alpha).ln() + (Decimal(self.sigma) - 1) * log_rate
        # No float α gives a mean of exactly 1, so one within rounding of that is taken to.
        is_rounded_one = self.sigma > 0 and abs(log_mean) < 2e-16 * (2 + abs(float(log_rate)))
        return log_rate, Decimal(0) if is_rounded_one else log_mean

    @property
    def log_constant(self) -> float:
        return math.log(self.alpha) - math.lgamma(1 - self.sigma)


@dataclass(frozen=True, kw_only=True)
class GammaJumps(GeneralizedGammaJumps):
    """The Lévy density α e^(-rate·s) / s. Normalised, they give the Dirichlet process.

    The notation is that of Catalano and Lavenant (2026).
    """

    sigma: float = field(default=0.0, init=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class UnitJumps(GeneralizedGammaJumps):
    """G(σ, 1), which posteriors are drawn from. Here σ may be negative, and the jumps then few."""

    alpha: float = 1.0

    def __post_init__(self) -> None:
        pass


def _checked(tilt: float, divisor: float, mass: float) -> tuple[float, float, float]:
    """The arguments of `Jumps.transformed`, once checked."""
    tilt = positive_number("the tilt", tilt, or_zero=True)
    return tilt, positive_number("the divisor", divisor), positive_number("the mass", mass)


def _non_negative(values: ArrayLike, name: str, *, finite: bool = False) -> Floats:
    """An argument as an array of floats, once checked."""
    array = np.asarray(values, dtype=np.float64)
    if not (array >= 0).all():
        raise InputError(f"{name} cannot be negative or NaN")
    if finite and np.isinf(array).any():
        raise InputError(f"{name} must be finite")
    return array


def _moment_arguments(m: ArrayLike, u: ArrayLike) -> tuple[Floats, ...]:
    """The arguments of τ, checked and broadcast."""
    orders = _non_negative(m, "the order m", finite=True)
    if (orders < 1).any():
        raise InputError("the order m must be at least 1")
    return tuple(np.broadcast_arrays(orders, _non_negative(u, "u", finite=True)))
