"""Exact observations from a normalized CRM, with no truncation.

Let each jump s be hit at the times of a Poisson process of rate s. The hits, in order, are the
observations, and U is the time of the last one. Only jumps that have been hit are ever drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.crm.jumps import Jumps
from priormerge.crm.jumps.tilted import TiltedLaws, discovered
from priormerge.data.observations import Data
from priormerge.data.subsampling import subsamples
from priormerge.numerics.roots import falling_root


@dataclass(eq=False)
class Stream:
    """The jumps hit up to the time e^`log_time` (one element), and how often each was observed."""

    jumps: Jumps
    log_time: Floats
    log_sizes: Floats
    counts: Ints

    def __post_init__(self) -> None:
        self._unobserved = np.zeros_like(self.counts)

    def observe(self, more: int, rng: np.random.Generator) -> Ints:
        """The counts after `more` further observations. A jump keeps its index; some count 0."""
        while more > (ready := int(self._unobserved.sum())):
            self.counts, more = self.counts + self._unobserved, more - ready
            if len(self.counts):
                self._advance(more, rng)
            else:
                self._begin(rng)
        # Hits in one stretch of time come in a random order.
        taken = np.zeros_like(self.counts)
        if more:
            picked = next(subsamples(Data.from_counts(self._unobserved), [more], rng))
            taken[picked.labels] = np.asarray(picked.counts)
        self.counts, self._unobserved = self.counts + taken, self._unobserved - taken
        return self.counts

    def _begin(self, rng: np.random.Generator) -> None:
        """Go straight to the first hit, which comes after t with probability e^(-ψ(t))."""
        level = np.log(rng.standard_exponential())

        def shortfall(log_time: float) -> float:
            hit = discovered(self.jumps, self.log_time, np.array([log_time]))
            return float(level - hit.log_totals[0])

        start = level - np.log(self.jumps.mean)
        self.log_time = np.array([falling_root(shortfall, start, 2.0, (start - 1, np.inf))])
        self.counts, self._unobserved = np.zeros(1, np.int64), np.ones(1, np.int64)
        law = TiltedLaws(self.jumps, np.ones(1), self.log_time)
        self.log_sizes = self.jumps.log_size(law.panels.draw(np.zeros(1, np.int64), rng))

    def _advance(self, wanted: int, rng: np.random.Generator) -> None:
        """Wait for about as long as the wanted hits should take."""
        unseen_rate = TiltedLaws(self.jumps, np.ones(1), self.log_time).log_tau
        hits = wanted + 3 * wanted**0.5
        log_wait = np.log([hits]) - logsumexp(np.append(self.log_sizes, unseen_rate))
        fresh = discovered(self.jumps, self.log_time, log_wait)
        expected = float(np.exp(fresh.log_totals[0]))
        limits.refuse_above(
            limits.LISTED_OBSERVATIONS, len(self.counts) + expected, "distinct values to follow"
        )
        rows = np.zeros(rng.poisson(expected), np.int64)
        log_sizes = self.jumps.log_size(fresh.draw(rows, rng))
        means = np.exp(log_sizes + log_wait)
        # After its first hit, a new jump is hit for the rest of the wait like any other.
        rest = np.maximum(means + np.log1p(rng.random(len(means)) * np.expm1(-means)), 0)
        self._unobserved = np.append(
            rng.poisson(np.exp(self.log_sizes + log_wait)), 1 + rng.poisson(rest)
        )
        self.log_sizes = np.append(self.log_sizes, log_sizes)
        self.counts = np.append(self.counts, rows)
        self.log_time = np.logaddexp(self.log_time, log_wait)


def count_new_values(
    jumps: Jumps, log_u: float, log_seen_mass: float, more: int, rng: np.random.Generator
) -> int:
    """The new values in `more` observations. All seen values are hit as one jump would be."""
    stream = Stream(jumps, np.array([log_u]), np.array([log_seen_mass]), np.ones(1, np.int64))
    return int(np.count_nonzero(stream.observe(more, rng))) - 1
