"""The posterior given its latent variable: the one interface that bounds and couplings use.

Given the latent variable, a posterior is a CRM at the values not yet seen, plus an independent jump
at each observed value. Everything here is scaled, so that the mean total mass is 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Complexes, Floats, Ints, in_groups
from priormerge.crm.jumps.batches import Batch
from priormerge.data.histograms import Histograms
from priormerge.numerics.interpolation import interpolated


class ChosenJumps(NamedTuple):
    """Some jumps at observed values.

    `states` are positions in the flattened (R, Q). `counts` say how often the value was seen, and
    need not be whole. `classes` say which value it is, which matters only if the jumps vary.
    """

    states: Ints
    counts: Floats
    classes: Ints

    def only(self, rows: Ints) -> "ChosenJumps":
        return ChosenJumps(self.states[rows], self.counts[rows], self.classes[rows])


class Weights(NamedTuple):
    """A probability measure: its mass on unseen values, and on one value of each count class."""

    new: Floats
    seen: Floats


class Conditional(ABC):
    """The posteriors of R data sets, each given Q values of the latent variable."""

    histograms: Histograms
    #: Whether the jumps depend on location. Each observed value is then a class of its own.
    varies = False

    @property
    @abstractmethod
    def new(self) -> Floats:
        """(R, Q): the mean mass on unseen values."""

    @property
    @abstractmethod
    def seen(self) -> Floats:
        """(R, Q, C): the mean jump at one value of each class."""

    @abstractmethod
    def unseen_jumps(self, places: Floats | None = None) -> Batch:
        """The Lévy measures at unseen values, with rows (R, Q), or (R, Q, J) at J `places`."""

    @abstractmethod
    def seen_jumps(self, chosen: ChosenJumps | None = None) -> Batch:
        """The laws of the chosen jumps; by default of all, with rows (R, Q, C)."""

    @abstractmethod
    def log_transform(self, frequency: Floats, seen_sign: int) -> tuple[Complexes, Floats]:
        """(R, Q, K): log E exp(it·X) at `frequency` (R, K), and the error in its exponential.

        X is the unseen mass plus `seen_sign` times the seen mass.
        """

    def variance(self, seen_sign: int) -> Floats:
        """(R, Q): roughly the variance of that X, but finite for heavy tails too."""
        logs, _ = self.log_transform(np.ones((len(self.histograms), 1)), seen_sign)
        return -2 * logs.real[..., 0]

    def every_class(self) -> ChosenJumps:
        """All the jumps at observed values, in the order (R, Q, C)."""
        counts = np.broadcast_to(self.histograms.sizes[:, None], self.seen.shape).ravel()
        states, classes = np.divmod(np.arange(len(counts)), self.seen.shape[2])
        return ChosenJumps(states, counts, classes)

    def by_class(
        self, function: Callable[[ChosenJumps], Floats], width: int, rtol: float, exactly: bool
    ) -> Floats:
        """(R, Q, C, width): a costly function of the jump at a value of each class.

        Unless `exactly`, it is interpolated between counts where these are many. It is 0 for the
        classes that only pad a histogram.
        """
        is_real = np.broadcast_to(self.histograms.multiplicities[:, None] > 0, self.seen.shape)
        values = np.zeros((*is_real.shape, width))
        if not is_real.any():
            return values
        real = self.every_class().only(np.flatnonzero(is_real))

        def evaluated(chosen: ChosenJumps) -> Floats:
            return in_groups(lambda *columns: function(ChosenJumps(*columns)), *chosen)

        def at_log_counts(states: Ints, logs: Floats) -> Floats:
            return evaluated(ChosenJumps(states, np.exp(logs), np.zeros_like(states)))

        if exactly:
            values[is_real] = evaluated(real)
        else:
            values[is_real] = interpolated(at_log_counts, real.states, np.log(real.counts), rtol)
        return values


class PosteriorBatch(ABC):
    """One prior's posteriors given each of S data sets, as functions of a normal score.

    The latent variable is at its quantile Φ(score), counted so that the unseen mass rises with it.
    """

    histograms: Histograms
    varies = False
    #: Whether some of them have finitely many jumps.
    is_finite = False
    #: The relative error of the smaller of the predictive's new and seen mass.
    predictive_error: float

    @property
    @abstractmethod
    def is_random(self) -> NDArray[np.bool_]:
        """(S,): False where the latent variable is a constant."""

    @abstractmethod
    def at_scores(self, rows: Ints, scores: Floats) -> Conditional:
        """The posteriors of the data sets `rows`, given each of the Q scores, all within ±7."""

    def steps(self, row: int) -> Floats:
        """The probabilities at which a discrete latent variable jumps."""
        return np.zeros(0)

    @property
    def rounding(self) -> Floats | float:
        """(S,): the relative error that floating point leaves in the sizes of the jumps."""
        return 0.0

    @property
    def base_error(self) -> float:
        """The relative error in integrals over the base, for jumps that depend on location."""
        return 0.0

    @property
    @abstractmethod
    def predictive(self) -> Weights:
        """The law of the next observation, with shapes (S,) and (S, C)."""

    def new_value_density(self, places: Floats) -> Floats:
        """(S, J): the predictive's density at unseen `places`, with respect to the base."""
        return np.repeat(self.predictive.new[:, None], len(places), axis=1)

    @abstractmethod
    def log_laplace(self, scores: Floats, u: Floats) -> Floats:
        """(S, Q, U): log E exp(−u·T) given each score, for the total mass T.

        Past the last u it must fall in log u no slower than over the last step.
        """
