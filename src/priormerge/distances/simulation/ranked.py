"""One posterior at D values of its latent, as the quantile functions that couplings pair."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma.gaps import LEAST_SMOOTH
from priormerge.crm.jump_table import JumpTable
from priormerge.crm.jumps.batches import Batch
from priormerge.crm.jumps.measure import UnitJumps
from priormerge.data.observations import Data
from priormerge.posteriors.gamma_form import GammaConditional
from priormerge.priors.prior import Prior

_SCORE_STEP = 0.125
_SCORES = _SCORE_STEP * np.arange(-48, 49)
_SMALLEST_SIZE = 1e-300
_LARGEST_SHAPE = 1e30
#: With no data, a smaller V changes the normalised measure only with about this chance.
_LEAST_ALONE = 1e-20


@dataclass(frozen=True, eq=False)
class RankedJumps(ABC):
    """A random `share` of the jumps of D CRMs, which arrive at the times of a Poisson process.

    The largest come first. Times and the results are (D, J).
    """

    share: float

    @property
    @abstractmethod
    def typical_times(self) -> Floats:
        """(D,): about when the jumps that carry the variance arrive."""

    @property
    def early_times(self) -> Floats:
        """(D,): about when the largest jumps that matter arrive."""
        return self.typical_times

    @property
    def last_times(self) -> Floats:
        """(D,): when the jumps run out, if they do so abruptly; else empty."""
        return np.zeros(0)

    @abstractmethod
    def log_sizes(self, times: Floats) -> Floats:
        """The log size of the jump that arrives at each time."""

    @abstractmethod
    def mass_after(self, times: Floats) -> Floats:
        """The expected sum of the jumps that arrive later."""

    def thinned(self, share: float) -> "RankedJumps":
        """Each jump is kept with the chance `share`."""
        return replace(self, share=self.share * share)


@dataclass(frozen=True, eq=False)
class RankedGamma(RankedJumps):
    """Generalized gamma jumps, with the mean mass `shapes` / `rates` (D,)."""

    sigma: float
    shapes: Floats
    rates: Floats

    @property
    def typical_times(self) -> Floats:
        return self._unit_times / max(-self.sigma, 1)

    @property
    def last_times(self) -> Floats:
        return self._unit_times / -self.sigma if self.sigma < LEAST_SMOOTH else np.zeros(0)

    @property
    def _unit_times(self) -> Floats:
        return self.share * self.shapes

    @property
    def early_times(self) -> Floats:
        return self.typical_times * min(1 - self.sigma, 1) / 4

    def log_sizes(self, times: Floats) -> Floats:
        logs = _table(self.sigma).log_sizes(times / self._unit_times[:, None])
        # Finitely many jumps run out. Those that follow have the size 0, by a finite logarithm.
        return logs.clip(min=-1e300) - np.log(self.rates)[:, None]

    def mass_after(self, times: Floats) -> Floats:
        table, times = _table(self.sigma), times / self._unit_times[:, None]
        shares = np.exp(table.log_sizes(times) + table.log_moment(1, times))
        return shares * (self._unit_times / self.rates)[:, None]


@lru_cache(maxsize=64)
def _table(sigma: float) -> JumpTable:
    return JumpTable(UnitJumps(sigma=sigma), _LARGEST_SHAPE)


@dataclass(frozen=True, eq=False)
class RankedQuadrature(RankedJumps):
    """The Lévy measures of a batch."""

    batch: Batch

    @cached_property
    def typical_times(self) -> Floats:
        times = np.geomspace(1e-20, 1e20, 41)
        return times[np.argmax(np.log(times) + 2 * self.log_sizes(times), axis=1)]

    def log_sizes(self, times: Floats) -> Floats:
        return np.log(np.maximum(self.batch.inverse_tails(times / self.share), _SMALLEST_SIZE))

    def mass_after(self, times: Floats) -> Floats:
        logs = self.log_sizes(times)
        rows = np.broadcast_to(np.arange(len(logs))[:, None], logs.shape)
        above = self.share * self.batch.excess(rows, logs) + np.exp(logs) * times
        return np.maximum(self.share * self.batch.means[:, None] - above, 0.0)


@dataclass(frozen=True, eq=False)
class SeenJumps:
    """The jump at a value of each count class, which has the mean `means` (D, C).

    `log_shapes` (D or 1, C, Z) holds its quantiles over that mean, at evenly spaced normal scores.
    """

    means: Floats
    log_shapes: Floats

    def sizes(self, classes: Ints, scores: Floats) -> Floats:
        """The quantiles Φ(`scores`), (D, J), of the jumps of the classes (J,)."""
        table = self.log_shapes
        # The cubic through four neighbours, for each interval but the two outermost.
        a, b, c, d = (table[..., step : len(_SCORES) - 3 + step] for step in range(4))
        place = (np.clip(scores, _SCORES[1], _SCORES[-2] - 1e-9) - _SCORES[1]) / _SCORE_STEP
        node = place.astype(np.intp)
        place -= node
        node += b.shape[2] * (classes + b.shape[1] * np.arange(len(b))[:, None])
        logs = np.zeros(place.shape)
        for terms in ((d - a) / 6 + (b - c) / 2, (a + c) / 2 - b, c - b / 2 - a / 3 - d / 6, b):
            logs *= place
            logs += terms.take(node)
        return self.means[:, classes] * np.exp(logs, out=logs)


@dataclass(frozen=True, eq=False)
class Ranked:
    """A scaled posterior given each latent. `new` (D,) is the mean of its unseen mass."""

    new: Floats
    unseen: RankedJumps
    seen: SeenJumps

    def split(self, shapes: Floats, kept: Floats) -> tuple[SeenJumps, RankedJumps]:
        """Gamma jumps of these `shapes` (C,) as sums of two independent parts.

        The first has the share `kept` (C,) of each shape. The second is made of jumps, which are
        given for one unit of shape, to be thinned.
        """
        assert isinstance(self.unseen, RankedGamma)
        rates = self.unseen.rates
        return gamma_laws(shapes * kept, rates), RankedGamma(1.0, 0.0, np.ones(len(rates)), rates)


class RankedPosterior:
    """A prior and its data. `new` and `seen` (C,) are the predictive's weights."""

    def __init__(self, prior: Prior, data: Data, is_alone: bool) -> None:
        self._batch, self._is_alone, self._sizes = prior.posteriors([data]), is_alone, data.sizes
        self.is_random, self.steps = bool(self._batch.is_random[0]), self._batch.steps(0)
        predictive, form = self._batch.predictive, prior.gamma_form()
        self.new, self.seen = float(predictive.new[0]), predictive.seen[0, : len(data.sizes)]
        self.sigma = None if form is None else form.sigma
        #: Of the gamma jump at a value of each count class; None for a general CRM.
        self.shapes = None if form is None else data.sizes - np.float64(form.sigma)

    def at(self, scores: Floats) -> Ranked:
        """The posterior at these normal scores of its latent."""
        given = self._batch.at_scores(np.zeros(1, np.int64), scores)
        new, means = given.new[0], given.seen[0, :, : len(self._sizes)]
        if isinstance(given, GammaConditional):
            sigma, rates = float(given.sigma), given.rate[0].clip(_LEAST_ALONE * self._is_alone)
            unseen = RankedGamma(1.0, sigma, new * rates, rates)
            return Ranked(new, unseen, gamma_laws(self._sizes - np.float64(sigma), rates))
        quantiles = np.ones((*means.shape, len(_SCORES)))
        if means.size:
            levels = special.ndtr(-_SCORES)
            quantiles = given.seen_jumps().inverse_tails(levels).reshape(quantiles.shape)
        seen = SeenJumps(means, _logs(quantiles / means[..., None]))
        return Ranked(new, RankedQuadrature(1.0, given.unseen_jumps()), seen)


def gamma_laws(shapes: Floats, rates: Floats) -> SeenJumps:
    """Gamma laws with these shapes (C,) and rates (D,)."""
    return SeenJumps(shapes / rates[:, None], _gamma_log_shapes(shapes.tobytes()))


@lru_cache(maxsize=16)
def _gamma_log_shapes(packed: bytes) -> Floats:
    shapes = np.maximum(np.frombuffer(packed), _SMALLEST_SIZE)[None, :, None]
    return _logs(special.gammainccinv(shapes, special.ndtr(-_SCORES)) / shapes)


def _logs(sizes: Floats) -> Floats:
    return np.log(np.maximum(sizes, _SMALLEST_SIZE))
