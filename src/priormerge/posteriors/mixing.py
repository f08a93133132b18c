"""The law of U over which a normalized CRM's posterior is mixed, and the predictive it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.measures.data import Data
from priormerge.measures.jumps import Jumps
from priormerge.measures.jumps.tilted import TiltedLaws
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.posteriors.given_u import GivenU, in_chunks
from priormerge.posteriors.latent_table import LatentTable, tabulate
from priormerge.posteriors.latent_u import LatentU


@dataclass(frozen=True, eq=False)
class Mixing:
    """`unseen` lists the jumps found over the base, each with its share of the base; `seen` lists
    the jumps at the observed values, each with the data that lie there.
    """

    unseen: Sequence[tuple[Jumps, float]]
    seen: Sequence[tuple[Jumps, Data]]

    @cached_property
    def latent(self) -> LatentU:
        return LatentU(self._table.log_mode, self._table.log_density)

    @cached_property
    def predictive(self) -> Floats:
        """The chance of a new value, then of one value of each count class of each of `seen`."""
        extremes = self.latent.log_at_scores(np.array([-5.0, 5.0]))
        for jumps, data in self.seen:
            GivenU(jumps, data, extremes).seen.checked()
        z = np.linspace(-WIDEST_SCORE, WIDEST_SCORE, 281)
        offsets = self.latent.log_at_scores(z) - self._table.log_mode
        sizes, multiplicities = self._classes
        chances = np.exp(-(z**2) / 2) @ np.exp(self._table.terms(offsets)[:, 2:])
        chances *= np.append(1, sizes)
        return chances / (chances @ np.append(1, multiplicities))

    @cached_property
    def _classes(self) -> Ints:
        return np.hstack([(data.sizes, data.multiplicities) for _, data in self.seen])

    @cached_property
    def _table(self) -> LatentTable:
        sizes, multiplicities = self._classes
        n, k = int(sizes @ multiplicities), int(multiplicities.sum())
        widest = max((data for _, data in self.seen), key=lambda data: len(data.sizes))

        def terms(log_u: Floats) -> Floats:
            return np.vstack([self._terms(chunk) for chunk in in_chunks(log_u, widest)])

        mean = sum(share * jumps.mean for jumps, share in self.unseen)
        return tabulate(terms, math.log(n / mean), n, k)

    def _terms(self, log_u: Floats) -> Floats:
        """The log density of log U and its slope; then log u·τ₁(u), and for each class of count m
        the logarithm of u/m times its mean jump. Their means give the predictive.
        """
        psi = sum(share * jumps.laplace_exponent_at_log(log_u) for jumps, share in self.unseen)
        log_taus = [
            math.log(share) + TiltedLaws(jumps, np.ones(len(log_u)), log_u).log_tau
            for jumps, share in self.unseen
        ]
        log_new = log_u + np.logaddexp.reduce(log_taus)
        seen = [GivenU(jumps, data, log_u).seen_terms() for jumps, data in self.seen]
        log_repeat = np.hstack([by_class for _, by_class in seen])
        with np.errstate(over="ignore"):
            slope = -np.expm1(log_repeat) @ self._classes.prod(axis=0) - np.exp(log_new)
        log_density = np.sum([log_factor for log_factor, _ in seen], axis=0) - psi
        return np.column_stack([log_density, slope, log_new, log_repeat])
