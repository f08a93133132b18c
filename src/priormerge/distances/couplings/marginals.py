"""Each posterior given its latent variable, as the quantile functions that couplings pair."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.measures.data import Data
from priormerge.measures.jump_table import JumpTable
from priormerge.measures.jumps import GeneralizedGammaJumps
from priormerge.measures.jumps.batches import Batch
from priormerge.posteriors.conditional import Conditional
from priormerge.posteriors.gamma_form import SMALLEST_LATENT
from priormerge.priors.prior import GammaFormPrior, Prior

_SCORE_STEP = 0.125
_SCORES = _SCORE_STEP * np.arange(-48, 49)
_SMALLEST_SIZE = 1e-300
_LARGEST_SHAPE = 1e30


class RankedJumps(ABC):
    """The jumps of a CRM, largest first: they arrive at the times of a unit Poisson process."""

    @property
    @abstractmethod
    def typical_time(self) -> float:
        """About when the jumps that carry the variance arrive."""

    @abstractmethod
    def log_sizes(self, times: Floats) -> Floats: ...

    @abstractmethod
    def mass_after(self, times: Floats) -> Floats:
        """The expected sum of the jumps that arrive later."""


@dataclass(frozen=True, eq=False)
class RankedGamma(RankedJumps):
    """The mean-one jumps G(sigma, rate)."""

    sigma: float
    rate: float

    @property
    def typical_time(self) -> float:
        return self.rate

    def log_sizes(self, times: Floats) -> Floats:
        return _table(self.sigma).log_sizes(times / self.rate) - np.log(self.rate)

    def mass_after(self, times: Floats) -> Floats:
        table, times = _table(self.sigma), times / self.rate
        return np.exp(table.log_sizes(times)) * table.relative_moments(times)[0]


@lru_cache(maxsize=16)
def _table(sigma: float) -> JumpTable:
    return JumpTable(GeneralizedGammaJumps(alpha=1, sigma=sigma), _LARGEST_SHAPE)


@dataclass(frozen=True, eq=False)
class RankedQuadrature(RankedJumps):
    """The one Lévy measure of a batch."""

    batch: Batch

    @cached_property
    def typical_time(self) -> float:
        times = np.geomspace(1e-20, 1e20, 41)
        return float(times[np.argmax(np.log(times) + 2 * self.log_sizes(times))])

    def log_sizes(self, times: Floats) -> Floats:
        return np.log(np.maximum(self.batch.inverse_tails(times)[0], _SMALLEST_SIZE))

    def mass_after(self, times: Floats) -> Floats:
        logs = self.log_sizes(times)
        above = self.batch.excess(np.zeros(len(times), np.int64), logs) + np.exp(logs) * times
        return np.maximum(self.batch.means[0] - above, 0.0)


@dataclass(frozen=True, eq=False)
class Thinned(RankedJumps):
    """A random `share` of some jumps."""

    jumps: RankedJumps
    share: float

    @property
    def typical_time(self) -> float:
        return self.share * self.jumps.typical_time

    def log_sizes(self, times: Floats) -> Floats:
        return self.jumps.log_sizes(times / self.share)

    def mass_after(self, times: Floats) -> Floats:
        return self.share * self.jumps.mass_after(times / self.share)


@dataclass(frozen=True, eq=False)
class Marginal:
    """One scaled posterior given its latent variable.

    The jump at a value of each count class has the mean `seen_means` (C,). `log_shapes` (C, Z)
    holds its quantiles over that mean, in logs, at evenly spaced normal scores.
    """

    unseen: RankedJumps
    seen_means: Floats
    log_shapes: Floats

    def seen_sizes(self, classes: Ints, scores: Floats) -> Floats:
        """The quantiles Φ(`scores`) of the jumps of these classes, by cubic interpolation."""
        place = (np.clip(scores, _SCORES[0], _SCORES[-1]) - _SCORES[0]) / _SCORE_STEP
        node = np.clip(place.astype(np.int64), 1, len(_SCORES) - 3)
        a, b, c, d = (self.log_shapes[classes, node + step] for step in (-1, 0, 1, 2))
        t = place - node
        bend = (2 - t) * (a - 2 * b + c) + (1 + t) * (b - 2 * c + d)
        return self.seen_means[classes] * np.exp(b + t * (c - b + (t - 1) * bend / 6))


def marginals(prior: Prior, data: Data, scores: Floats) -> Iterator[Marginal]:
    """The posterior at each normal score of its latent variable."""
    form = prior.gamma_form()
    if form:
        return _gamma_marginals(form, data, scores)
    side, first = prior.posteriors([data]), np.zeros(1, np.int64)
    if not side.is_random[0]:
        return repeat(_general_marginal(side.at_scores(first, np.zeros(1))), len(scores))
    return (_general_marginal(side.at_scores(first, score)) for score in scores[:, None])


def latents_and_rates(form: GammaFormPrior, data: Data, scores: Floats) -> Floats:
    """(Q, 2): V at each normal score, and c = V + n − kσ."""
    law = form.latent_law(np.array([float(data.n)]), np.array([float(data.k)]))
    latents = law.at_scores(np.zeros(1, np.int64), scores)[0]
    latents = np.clip(latents, SMALLEST_LATENT, 1 / SMALLEST_LATENT)
    return np.column_stack([latents, latents + (data.sizes - form.sigma) @ data.multiplicities])


def _gamma_marginals(form: GammaFormPrior, data: Data, scores: Floats) -> Iterator[Marginal]:
    shapes: Floats = data.sizes - np.float64(form.sigma)
    quantiles = special.gammainccinv(shapes[:, None], special.ndtr(-_SCORES))
    log_shapes = _log_shapes(quantiles, shapes)
    for latent, rate in latents_and_rates(form, data, scores):
        unseen = Thinned(RankedGamma(form.sigma, rate), latent / rate)
        yield Marginal(unseen, shapes / rate, log_shapes)


def _general_marginal(given: Conditional) -> Marginal:
    means, quantiles = np.zeros(0), np.zeros((0, len(_SCORES)))
    if given.histograms.n.any():
        laws = given.seen_jumps()
        means, quantiles = laws.means, laws.inverse_tails(special.ndtr(-_SCORES))
    return Marginal(RankedQuadrature(given.unseen_jumps()), means, _log_shapes(quantiles, means))


def _log_shapes(quantiles: Floats, means: Floats) -> Floats:
    return np.log(np.maximum(quantiles / means[:, None], _SMALLEST_SIZE))
