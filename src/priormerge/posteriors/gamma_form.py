"""The posterior of every named prior given V, in closed form.

With c = V + n − kσ, it has the unseen mass w = V/c in jumps G(σ, c), and a jump
Gamma(n_i − σ, rate c) at each observed value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

from priormerge.arrays import Complexes, Floats, Ints
from priormerge.crm.gamma.tails import Discount, pick
from priormerge.crm.jumps.batches import GammaJumpBatch, GammaLawBatch
from priormerge.data.histograms import Histograms
from priormerge.numerics.special import nonzero, total_seen_shape
from priormerge.posteriors.conditional import ChosenJumps, Conditional, PosteriorBatch, Weights
from priormerge.posteriors.latent import LatentLaw

#: With no data c = V, and below this its square is no longer a 64-bit number.
SMALLEST_LATENT = 1e-140


class DiscountAndLaw(Protocol):
    """What a prior must give: σ, and for a batch of states (n, k) the law of V and the odds.

    σ may differ from state to state.
    """

    @property
    def sigma(self) -> Discount: ...

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw: ...

    def new_value_odds(self, n: Floats, k: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class GammaConditional(Conditional):
    """`latent` holds V, with shape (R, Q). σ is a number, or has the shape (R, 1)."""

    sigma: Discount
    latent: Floats
    histograms: Histograms

    @cached_property
    def seen_shape(self) -> Floats:
        """(R, 1): n − kσ."""
        return total_seen_shape(self.histograms.n[:, None], self.histograms.k[:, None], self.sigma)

    @cached_property
    def rate(self) -> Floats:
        """(R, Q): c."""
        return self.latent + self.seen_shape

    @cached_property
    def shapes(self) -> Floats:
        """(R, 1, C): n_i − σ."""
        return self.histograms.sizes[:, None, :] - np.asarray(self.sigma)[..., None]

    @cached_property
    def new(self) -> Floats:
        return self.latent / self.rate

    @cached_property
    def seen(self) -> Floats:
        return self.shapes / self.rate[..., None]

    def unseen_jumps(self, places: Floats | None = None) -> GammaJumpBatch:
        copies = 1 if places is None else len(places)
        return GammaJumpBatch(
            self._sigma_by_state, np.repeat(self.rate, copies), np.repeat(self.new, copies)
        )

    def seen_jumps(self, chosen: ChosenJumps | None = None) -> GammaLawBatch:
        states, counts, _ = self.every_class() if chosen is None else chosen
        return GammaLawBatch(counts - pick(self._sigma_by_state, states), self.rate.ravel()[states])

    def log_transform(self, frequency: Floats, seen_sign: int) -> tuple[Complexes, Floats]:
        x = frequency[:, None, :] / self.rate[..., None]
        # log(1 − ix): NumPy's complex log1p drops the real part when x is small.
        log = np.log1p(x**2) / 2 - 1j * np.arctan(x)
        log_seen = abs(seen_sign) * log.real + 1j * seen_sign * log.imag
        return -self._exponent(log, log_seen), np.zeros(x.shape)

    def variance(self, seen_sign: int) -> Floats:
        return (self.new * (1 - self.sigma) + seen_sign**2 * (1 - self.new)) / self.rate

    def log_laplace(self, u: Floats) -> Floats:
        """(R, Q, U): log E exp(−u·T), for the total mass T."""
        log = np.log1p(u / self.rate[..., None])
        return -self._exponent(log, log)

    @cached_property
    def _sigma_by_state(self) -> Discount:
        is_shared = not isinstance(self.sigma, np.ndarray)
        return self.sigma if is_shared else np.repeat(self.sigma, self.latent.shape[1])

    def _exponent(self, log_new: np.ndarray, log_seen: np.ndarray) -> np.ndarray:
        """The Laplace exponent, from log(1 + u/c) for the unseen and the seen mass."""
        sigma = nonzero(self.sigma)[..., None]
        new = special.expm1(sigma * log_new) / sigma if np.any(self.sigma) else log_new
        return self.latent[..., None] * new + self.seen_shape[..., None] * log_seen


class GammaPosteriors(PosteriorBatch):
    """The posteriors of a prior of this form."""

    predictive_error = 1e-9

    def __init__(self, form: DiscountAndLaw, histograms: Histograms) -> None:
        self.form, self.histograms = form, histograms
        sigmas = np.unique(form.sigma)
        self.sigma: Discount = float(sigmas[0]) if len(sigmas) == 1 else form.sigma
        self.is_finite = bool((sigmas < 0).any())
        self.law = form.latent_law(histograms.n, histograms.k)

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return self.law.is_random

    def steps(self, row: int) -> Floats:
        return self.law.steps(row)

    def at_scores(self, rows: Ints, scores: Floats) -> GammaConditional:
        return self.given(rows, self.law.at_scores(rows, scores))

    def given(self, rows: Ints, latent: Floats) -> GammaConditional:
        """The posteriors of the data sets `rows`, given these values (R, Q) of V."""
        latent = np.clip(latent, SMALLEST_LATENT, 1 / SMALLEST_LATENT)
        return GammaConditional(pick(self.sigma, rows[:, None]), latent, self.histograms[rows])

    @cached_property
    def at_predictive(self) -> GammaConditional:
        """Given the V at which V/c is the chance of a new value, the mean is the predictive."""
        n, k = self.histograms.n, self.histograms.k
        rows = np.arange(len(n))
        latent = self.law.at_scores(rows, np.zeros(1))[:, 0]
        if (is_mixed := self.is_random & (n > 0)).any():
            seen_shape = total_seen_shape(n, k, self.sigma)
            latent[is_mixed] = self.form.new_value_odds(n, k)[is_mixed] * seen_shape[is_mixed]
        return self.given(rows, latent[:, None])

    @property
    def predictive(self) -> Weights:
        return Weights(self.at_predictive.new[:, 0], self.at_predictive.seen[:, 0])

    def log_laplace(self, scores: Floats, u: Floats) -> Floats:
        given = self.at_scores(np.arange(len(self.histograms)), scores)
        logs = given.log_laplace(u)
        if self.is_finite:  # the unseen jumps may be none, so only the seen ones keep it falling
            fall = given.seen_shape * np.log1p((u[-1] - u[-2]) / (given.rate + u[-2]))
            logs[..., -1] = logs[..., -2] - fall
        return logs
