"""The posterior of any normalized CRM, after James, Lijoi and Prünster (2009)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from priormerge import limits
from priormerge.arrays import Floats, Seed
from priormerge.checks import number_of_draws, whole_number
from priormerge.errors import InputError, SolverError
from priormerge.measures.data import Data
from priormerge.measures.draws import Draws
from priormerge.measures.jumps.tilted import discovered
from priormerge.measures.sampling import (
    FEWEST_JUMPS,
    CrmBatch,
    FixedAtoms,
    Method,
    sample_crm,
    sample_total_masses,
)
from priormerge.numerics.blocks import in_blocks
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.posteriors.given_u import GivenU, in_chunks
from priormerge.posteriors.latent_u import LatentU
from priormerge.posteriors.mixing import Mixing
from priormerge.posteriors.posterior import GammaFormPosterior, Posterior
from priormerge.posteriors.stream import Stream, count_new_values

if TYPE_CHECKING:
    from priormerge.priors.normalized_crm import NormalizedCRM

_ESTIMATE_DRAWS = 20_000


@dataclass(frozen=True, eq=False)
class CRMPosterior(Posterior):
    """Given U, a CRM with jumps e^(-Us) ρ(ds), plus a jump ∝ s^m e^(-Us) ρ(ds) at each value seen
    m times. The predictive is good to 1e-6, relative.
    """

    prior: NormalizedCRM

    def psi(self, u: ArrayLike) -> Floats:
        """ψ(u) = ∫ (1 - e^(-us)) ρ(ds)."""
        return self.prior.jumps.laplace_exponent(u)

    def tau(self, m: ArrayLike, u: ArrayLike) -> Floats:
        """τ_m(u) = ∫ s^m e^(-us) ρ(ds). For large counts, see `Jumps.log_tau`."""
        return self.prior.jumps.tau(m, u)

    @property
    def latent(self) -> LatentU:
        """The law of U."""
        if self.data.n == 0:
            raise InputError("Without data U is 0: it has a law only from one observation on.")
        return self._mixing.latent

    @property
    def new_value_probability(self) -> float:
        return float(self._predictive[0])

    @property
    def predictive_weights(self) -> Floats:
        return self._predictive[1:]

    def given_scores(self, z: Floats) -> GivenU:
        """The posterior given that U is at its quantiles Φ(z)."""
        log_u = self.latent.log_at_scores(z) if self.data.n else np.full(len(z), -np.inf)
        return GivenU(self.prior.jumps, self.data, log_u)

    def sample(
        self,
        size: int,
        rng: Seed = None,
        *,
        tolerance: float | None = None,
        method: Method = "ferguson-klass",
    ) -> Draws:
        size = number_of_draws(size, self.data.k + FEWEST_JUMPS)
        generator = np.random.default_rng(rng)
        jumps, data, atoms = self.prior.jumps, self.data, self._seen_atoms()
        if data.n == 0:
            batch, seen = CrmBatch(jumps, np.ones(size), np.full(size, jumps.mean)), None
        else:
            log_u, log_totals, log_jumps = self.latent.sample_log(size, generator), [], []
            for chunk in in_chunks(log_u, data):
                given = GivenU(jumps, data, chunk)
                log_totals.append(given.log_totals)
                log_jumps.append(
                    given.draw_seen(np.arange(len(chunk)), self._seen_counts(), generator)
                )
            weights = np.exp(np.vstack(log_jumps) - np.concatenate(log_totals)[:, None])
            batch = self._unseen_batch(log_u, np.concatenate(log_totals))
            seen = FixedAtoms(data.k, lambda rows: (weights[rows], atoms))
        base = self.prior.base
        return sample_crm(batch, base, generator, tolerance=tolerance, method=method, fixed=seen)

    def sample_unseen_mass(self, size: int, rng: Seed = None) -> Floats:
        """Draws of the share of all values not yet seen. Its mean is `new_value_probability`."""
        size = number_of_draws(size)
        if self.data.n == 0:
            return np.ones(size)
        _, _, unseen, seen = self._masses(size, np.random.default_rng(rng))
        return unseen / (unseen + seen)

    def expected_new_values(self, more: int) -> float:
        """An estimate of the expected number of new values in `more` further observations.

        It is the mean of ψ(U + Gamma(more)/total mass) - ψ(U) over seeded draws, with a standard
        error of 1% or less, except that one more observation is exact.
        """
        more = whole_number("more", more)
        if more <= 1:
            return more * self.new_value_probability
        return float(np.exp(self._log_discoveries(more, np.random.default_rng(0))).mean())

    def _log_discoveries(self, more: int, rng: np.random.Generator) -> Floats:
        log_u, log_totals, unseen, seen = self._masses(_ESTIMATE_DRAWS, rng)
        log_waits = np.log(rng.standard_gamma(more, len(log_u)) / (unseen + seen)) - log_totals
        return in_blocks(
            lambda *times: discovered(self.prior.jumps, *times).log_totals, log_u, log_waits
        )

    def _future_totals(
        self, more: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        if self.data.n == 0:
            yield from super()._future_totals(more, size, rng)
            return
        log_u, log_totals, _, seen = self._masses(size, rng)
        for state in zip(log_u, np.log(seen) + log_totals, strict=True):
            new = count_new_values(self.prior.jumps, *state, more, rng)
            yield self.data.k + new, new

    def _futures(self, steps: Iterable[int], rng: np.random.Generator) -> Iterator[Data]:
        limits.refuse_above(limits.LISTED_OBSERVATIONS, self.data.k, "distinct values to follow")
        base, points, counts = self.prior.base, self._seen_atoms(), self._seen_counts()
        given = self.given_scores(_draw_scores(1, rng))
        log_jumps = given.draw_seen(np.zeros(1, np.int64), counts, rng)[0] if len(counts) else []
        stream = Stream(self.prior.jumps, given.log_u, np.asarray(log_jumps), counts)
        for step in steps:
            counts = stream.observe(step, rng)
            if base is None:
                yield Data.from_histogram(*np.unique(counts[counts > 0], return_counts=True))
                continue
            if len(counts) > len(points):
                points = np.concatenate([points, base.sample(len(counts) - len(points), rng)])
            yield Data.from_values(points, counts)

    def _masses(self, size: int, rng: np.random.Generator) -> tuple[Floats, ...]:
        """Draws of log U, the log divisor, and the scaled unseen and seen mass.

        U is rounded to a twentieth of its spread, so that the draws share their integrals.
        """
        scores = np.round(20 * _draw_scores(size, rng)) / 20 * (self.data.n > 0)
        log_u, log_totals, seen = np.zeros((3, size))
        for chunk in in_chunks(np.unique(scores), self.data):
            given, drawn = self.given_scores(chunk), np.isin(scores, chunk)
            rows = np.searchsorted(chunk, scores[drawn])
            log_u[drawn], log_totals[drawn] = given.log_u[rows], given.log_totals[rows]
            if self.data.n:
                seen[drawn] = given.draw_seen_mass(rows, rng)
        unseen = sample_total_masses(self._unseen_batch(log_u, log_totals), rng)
        return log_u, log_totals, unseen, seen

    def _unseen_batch(self, log_u: Floats, log_totals: Floats) -> CrmBatch:
        if log_u.max() > 500:
            raise SolverError("The jumps of this posterior are too small for floating point.")
        return CrmBatch(self.prior.jumps, np.ones(len(log_u)), np.exp(log_totals), np.exp(log_u))

    @cached_property
    def _mixing(self) -> Mixing:
        return Mixing([(self.prior.jumps, 1.0)], [(self.prior.jumps, self.data)])

    @property
    def _predictive(self) -> Floats:
        return self._mixing.predictive if self.data.n else np.ones(1)


@dataclass(frozen=True, eq=False)
class GammaCRMPosterior(GammaFormPosterior):
    """The posterior of generalized gamma jumps: that of the equivalent named `prior`, with ψ, τ
    and U in the units of the jumps as they were given.
    """

    general: CRMPosterior

    def psi(self, u: ArrayLike) -> Floats:
        return self.general.psi(u)

    def tau(self, m: ArrayLike, u: ArrayLike) -> Floats:
        return self.general.tau(m, u)

    @cached_property
    def latent(self) -> LatentU:
        return self.general.latent


def _draw_scores(size: int, rng: np.random.Generator) -> Floats:
    return np.clip(rng.standard_normal(size), -WIDEST_SCORE, WIDEST_SCORE)
