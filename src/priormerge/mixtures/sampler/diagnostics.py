"""Whether draws can be trusted, and the Monte Carlo errors of what they say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats
from priormerge.numerics.estimate import Simulated

LARGEST_RHAT, FEWEST_EFFECTIVE = 1.05, 100.0
BATCHES = 32
_STRETCHES = 8  # the halves of four chains
_FEWEST_DRAWS = 8
APART_RHAT = 1.5  # beyond it, R-hat no longer says how soon the chains would meet


@dataclass(frozen=True)
class Diagnostics:
    """The worst figures among the number of clusters, their sizes, their members and their fit.

    Attributes:
        rhat: The rank-normalised split R-hat. Near 1, the chains agree.
        effective_draws: How many independent draws would be as precise.
        has_overlap: Whether reweighted draws reach where the posterior lies.
        is_frozen: Whether another sampler's partition changes too seldom to show that it can.
        draws: How many there are, in all chains.
        thin: The sweeps for each draw; None for another sampler's.
    """

    rhat: float
    effective_draws: float
    has_overlap: bool = True
    is_frozen: bool = False
    draws: int = 0
    thin: int | None = None

    @property
    def is_reliable(self) -> bool:
        """Whether R-hat is at most 1.05, with 100 effective draws and sound weights."""
        is_mixed = self.rhat <= LARGEST_RHAT and self.effective_draws >= FEWEST_EFFECTIVE
        return is_mixed and self.is_usable

    @property
    def is_usable(self) -> bool:
        """Whether the draws can show how far the chains agree, and so give errors at all."""
        are_enough = self.draws >= FEWEST_EFFECTIVE and not math.isnan(self.rhat)
        return are_enough and self.has_overlap and not self.is_frozen

    @property
    def lengthening(self) -> int:
        """How many times as long the chains should run to be reliable, with a margin of two."""
        # R-hat² - 1 and 1 / (effective draws) both fall like 1 / length.
        by_rhat = (min(self.rhat, APART_RHAT) ** 2 - 1) / (LARGEST_RHAT**2 - 1)
        factor = max(1, by_rhat, FEWEST_EFFECTIVE / max(self.effective_draws, 1))
        return 2 ** math.ceil(math.log2(2 * factor))

    @property
    def advice(self) -> str:
        """Why the draws cannot be trusted and what to do about it; empty if they can."""
        if self.is_reliable:
            return ""
        effective = f"{self.effective_draws:,.0f} effective draws"
        if math.isnan(self.rhat) or self.draws < FEWEST_EFFECTIVE:
            return f"The chains have not mixed: {self.draws} draws are too few. Keep 1,000 or more."
        if self.is_frozen:
            return (
                "The partition changes seldom or never from one draw to the next, so the draws "
                "cannot tell a sure clustering from a sampler that is stuck."
            )
        if not self.has_overlap and self.rhat <= LARGEST_RHAT:
            return (
                f"The draws do not reach where this posterior lies ({effective}). Refit under "
                "this prior and give those draws too (--refit, or a list to compare_allocations), "
                "or fit the data with priormerge mixture."
            )
        remedy = f"a run {self.lengthening} times as long"
        if self.thin:
            remedy = f"--thin {self.thin * self.lengthening}"
        if self.rhat > APART_RHAT:
            return f"The chains have not mixed: they keep to different clusterings. Try {remedy}."
        found = f"R-hat {self.rhat:.2f}, {effective}"
        return f"The chains have not mixed ({found}); {remedy} should do."


class SimulatedArray(np.ndarray):
    """An array of Monte Carlo estimates that carries their standard errors as `error`.

    What is cut or computed from it is a plain array.
    """

    error: Floats

    def __new__(cls, value: Floats, error: Floats) -> "SimulatedArray":
        array = np.asarray(value).view(cls)
        array.error = error
        return array

    @property
    def value(self) -> Floats:
        """The estimates, as a plain array."""
        return self.view(np.ndarray)

    def __getitem__(self, index: Any) -> Any:
        return self.value[index]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        return (SimulatedArray, (self.value, self.error)) if vars(self) else self.value.__reduce__()

    def __repr__(self) -> str:
        return repr(self.value)


def diagnosed(traces: Sequence[NDArray[Any]], chains: int) -> Diagnostics:
    """From figures with a value for each draw, chain after chain. arviz-stats has the measures."""
    from arviz_stats.base import array_stats

    rhat, effective, draws = 1.0, math.inf, len(traces[0])
    if draws < chains * _FEWEST_DRAWS:
        return Diagnostics(math.nan, float(chains), draws=draws)
    for trace in np.reshape(traces, (len(traces), chains, -1)).astype(float):
        effective = min(effective, effective_draws(trace))
        if np.ptp(trace) > 0:
            halves = trace if chains > 1 else trace[0, : draws // 2 * 2].reshape(2, -1)
            with np.errstate(divide="ignore", invalid="ignore"):
                rhat = max(rhat, float(array_stats.rhat(halves)))
    return Diagnostics(rhat, effective, draws=draws)


def effective_draws(trace: Floats) -> float:
    """The effective sample size for the mean of a figure of shape (chains, draws)."""
    from arviz_stats.base import array_stats

    if trace.shape[1] < _FEWEST_DRAWS:
        return float(len(trace))
    spread = trace.std()
    return float(array_stats.ess(trace / spread, method="mean") if spread else trace.size)


def mean_of(trace: NDArray[Any], weights: Floats) -> Simulated[float]:
    """The mean of a figure of shape (chains, draws), under weights that add up to 1."""
    value = float((weights * trace).sum())
    influence = weights * weights.size * (trace - value)
    return Simulated(value, float(influence.std()) / math.sqrt(effective_draws(influence)))


@dataclass(frozen=True, eq=False)
class Batched:
    """A mean over draws, kept apart by batches of neighbouring draws, which are near independent.

    Attributes:
        sums: (B, ...), each batch's part of the mean.
        shares: (B,), each batch's weight. They add up to 1.
    """

    sums: NDArray[Any]
    shares: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.sums.sum(axis=0)

    @cached_property
    def without_each(self) -> Floats:
        """(B, ...): the mean with each batch left out."""
        rest = np.maximum(1 - self.shares, 1e-300).reshape(-1, *[1] * (self.sums.ndim - 1))
        return (self.mean - self.sums) / rest.astype(self.sums.dtype)

    @property
    def error(self) -> Floats:
        return np.sqrt(jackknife_variance(self.without_each))

    def unmixed(self) -> "Batched":
        """The same mean, with the errors that suit chains that have not mixed.

        They come from the spread between half chains. The more that exceeds the spread between
        batches, the more a chain's two halves are alike, and the error rises to twice its size.
        """
        even = np.multiply.outer(self.shares, self.mean).astype(self.sums.dtype)
        pulls, length = self.sums - even, BATCHES // _STRETCHES
        halves = pulls.reshape(_STRETCHES, length, *self.mean.shape).sum(axis=1)
        # This is 1 for independent batches, and `length` for chains that never move.
        likeness = float((halves**2).sum() / ((pulls**2).sum() or 1))
        factor = min(max(2.5 * likeness / length, 1), 2) * math.sqrt(
            _STRETCHES / (_STRETCHES - 1) / length
        )
        return Batched(even + np.repeat(factor * halves, length, axis=0), self.shares)


def jackknife_variance(replicates: Floats) -> Any:
    """The variance of an estimate, from its values with each batch left out in turn."""
    return (len(replicates) - 1) * replicates.var(axis=0)
