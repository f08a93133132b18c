"""Whether draws can be trusted, and the Monte Carlo errors of what they say."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats
from priormerge.numerics.estimate import Simulated

LARGEST_RHAT, FEWEST_EFFECTIVE, LARGEST_PARETO_K = 1.05, 100.0, 0.7
BATCHES = 32
_FEWEST_DRAWS = 8


@dataclass(frozen=True)
class Diagnostics:
    """The worst figures among the number of clusters, their sizes and the fit to the data.

    Attributes:
        rhat: The rank-normalised split R-hat. Near 1, the chains agree.
        effective_draws: How many independent draws would be as precise.
        pareto_k: For reweighted draws, the weight of the tail of the weights; otherwise NaN.
        has_overlap: Whether reweighted draws reach where the posterior lies.
    """

    rhat: float
    effective_draws: float
    pareto_k: float = math.nan
    has_overlap: bool = True

    @property
    def is_reliable(self) -> bool:
        """Whether R-hat is at most 1.05, with 100 effective draws and sound weights."""
        is_mixed = self.rhat <= LARGEST_RHAT and self.effective_draws >= FEWEST_EFFECTIVE
        return is_mixed and self.has_overlap

    @property
    def advice(self) -> str:
        """Why the draws cannot be trusted and what to do about it; empty if they can."""
        effective = f"{self.effective_draws:,.0f} effective draws"
        if math.isnan(self.rhat):
            return "There are too few draws to tell whether the chains have mixed."
        if not self.has_overlap and self.rhat <= LARGEST_RHAT:
            tail = "" if math.isnan(self.pareto_k) else f"Pareto k {self.pareto_k:.2f}, "
            return (
                f"The draws do not reach where this posterior lies ({tail}{effective}). Refit "
                "under this prior and give those draws too (--refit, or a list to "
                "compare_allocations), or fit the data with priormerge mixture."
            )
        if self.is_reliable:
            return ""
        rhat = f"R-hat {self.rhat:.2f}, "
        return f"The chains have not mixed ({rhat}{effective}). Run them longer, by raising thin."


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


def diagnosed(traces: Iterable[Floats]) -> Diagnostics:
    """From figures of shape (chains, draws). See arviz-stats for both measures."""
    from arviz_stats.base import array_stats

    rhat, effective = 1.0, math.inf
    for trace in traces:
        if trace.shape[1] < _FEWEST_DRAWS:
            return Diagnostics(math.nan, float(len(trace)))
        effective = min(effective, effective_draws(trace))
        if np.ptp(trace) > 0:
            half = trace.shape[1] // 2
            chains = trace if len(trace) > 1 else trace[0, : 2 * half].reshape(2, half)
            with np.errstate(divide="ignore", invalid="ignore"):
                rhat = max(rhat, float(array_stats.rhat(chains)))
    return Diagnostics(rhat, effective)


def effective_draws(trace: Floats) -> float:
    """The effective sample size for the mean of a figure of shape (chains, draws)."""
    from arviz_stats.base import array_stats

    if trace.shape[1] < _FEWEST_DRAWS:
        return float(len(trace))
    spread = trace.std()
    return float(array_stats.ess(trace / spread, method="mean") if spread else trace.size)


def pareto_k(log_weights: Floats, independence: float) -> float:
    """The shape of the weights' upper tail, given the effective share of the draws."""
    from arviz_stats.base import array_stats

    # Between Dirichlet priors the weights take a few values, and a tail cannot be fitted to ties.
    # So each is spread evenly over the gap below it.
    levels, ranks = np.unique(np.round(log_weights, 9), return_inverse=True)
    gaps = np.diff(levels, prepend=levels[0] - 1)[ranks]
    spread = log_weights - gaps * (np.arange(len(ranks)) * (math.sqrt(5) - 1) / 2 % 1)
    if len(spread) * independence < FEWEST_EFFECTIVE:
        return math.nan
    with np.errstate(all="ignore"):
        return float(array_stats.psislw(-spread, r_eff=independence)[1])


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

    @property
    def mean(self) -> Floats:
        return self.sums.sum(axis=0)

    @property
    def without_each(self) -> Floats:
        """(B, ...): the mean with each batch left out."""
        rest = np.maximum(1 - self.shares, 1e-300).reshape(-1, *[1] * (self.sums.ndim - 1))
        return (self.mean - self.sums) / rest.astype(self.sums.dtype)

    @property
    def error(self) -> Floats:
        return np.sqrt(jackknife_variance(self.without_each))


def jackknife_variance(replicates: Floats) -> Any:
    """The variance of an estimate, from its values with each batch left out in turn."""
    return (len(replicates) - 1) * replicates.var(axis=0)
