"""The posterior of any normalized CRM, after James, Lijoi and Prünster (2009)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priormerge import limits
from priormerge.arrays import Floats, Ints, in_groups
from priormerge.checks import whole_number
from priormerge.crm.draws import Draws
from priormerge.crm.intensity import Intensity
from priormerge.crm.jumps import Jumps
from priormerge.crm.jumps.tilted import discovered
from priormerge.crm.sampling import CrmBatch, FixedAtoms, sample_total_masses
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data
from priormerge.errors import SolverError
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.numerics.interpolation import interpolated
from priormerge.posteriors.crm_diversity import draw_crm, mean_crm_diversity
from priormerge.posteriors.crm_futures import Stream, count_new_values
from priormerge.posteriors.functionals import DrawnJumps
from priormerge.posteriors.latent_u import LatentU
from priormerge.posteriors.posterior import GammaFormPosterior, Posterior
from priormerge.posteriors.quadrature import QuadratureConditional, QuadraturePosteriors
from priormerge.posteriors.tilted_intensity import TiltedIntensity

_DRAWN_ONE_BY_ONE = 50
_ESTIMATE_DRAWS = 20_000


class _Masses(NamedTuple):
    """Draws of log U, the log of the divisor that scales the measure, and its two scaled masses."""

    log_u: Floats
    log_totals: Floats
    unseen: Floats
    seen: Floats


@dataclass(frozen=True, eq=False)
class QuadraturePosterior(Posterior):
    """Given U, a CRM with jumps e^(-Us) ρ_x(ds), plus a jump ∝ s^m e^(-Us) ρ_x(ds) at each value
    seen m times. The predictive is good to 1e-6, relative.
    """

    intensity: Intensity

    @cached_property
    def batch(self) -> QuadraturePosteriors:
        """This posterior as a function of U, in a batch of one."""
        tilted = TiltedIntensity(self.intensity, self.data)
        return QuadraturePosteriors(tilted, Histograms.of([self.data], tilted.varies))

    def psi(self, u: ArrayLike) -> Floats:
        """ψ(u) = ∫∫ (1 - e^(-us)) ρ_x(ds) P₀(dx)."""
        jumps, shares = self.batch.tilted.unseen
        return np.tensordot(shares, [kind.laplace_exponent(u) for kind in jumps.kinds], 1)[()]

    @property
    def latent(self) -> LatentU:
        """The law of U."""
        return self.batch.latent

    @property
    def new_value_probability(self) -> float:
        return float(self.batch.predictive.new[0])

    def _sample(self, size: int, rng: np.random.Generator, **options: Any) -> Draws:
        atoms, given = self._seen_atoms(), self._given(_draw_scores(size, rng))

        @cache  # drawn only once the sampler has accepted the request
        def weights() -> Floats:
            return np.exp(given.log_seen_draws(np.arange(size), self._seen_classes(), rng))

        seen = FixedAtoms(self.data.k, lambda rows: (weights()[rows], atoms))
        tilts, divisors = _tilts_and_divisors(given.log_u[0], given.log_totals[0])
        return self.intensity.draw(tilts, divisors, rng, fixed=seen, **options)

    def _given(self, scores: Floats) -> QuadratureConditional:
        return self.batch.at_scores(np.zeros(1, np.int64), scores)

    def _seen_classes(self) -> Ints:
        if self.batch.varies:
            return np.arange(self.data.k)
        return np.searchsorted(self.data.sizes, self._seen_counts())


@dataclass(frozen=True, eq=False)
class CRMPosterior(QuadraturePosterior):
    """The posterior when the jumps are the same everywhere."""

    @property
    def jumps(self) -> Jumps:
        return self.intensity.jumps

    def tau(self, m: ArrayLike, u: ArrayLike) -> Floats:
        """τ_m(u) = ∫ s^m e^(-us) ρ(ds). For large counts, see `Jumps.log_tau`."""
        return self.jumps.tau(m, u)

    @property
    def predictive_weights(self) -> Floats:
        return self.batch.predictive.seen[0, : len(self.data.sizes)]

    def _mean_diversity(self) -> tuple[float, float]:
        return mean_crm_diversity(self.jumps, self.latent, self.data)

    def draw_jumps(self, size: int, rng: np.random.Generator) -> DrawnJumps:
        return draw_crm(self.jumps, self.latent, self.data, size, rng)

    def _unseen_masses(self, size: int, rng: np.random.Generator) -> Floats:
        masses = self._masses(size, rng)
        return masses.unseen / (masses.unseen + masses.seen)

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
        tilts, states = np.unique(log_u, return_inverse=True)

        def integrated(states: Ints, log_waits: Floats) -> Floats:
            return discovered(self.jumps, tilts[states], log_waits).log_totals[:, None]

        return interpolated(partial(in_groups, integrated), states, log_waits, 0.0, 1e-6)[:, 0]

    def _future_totals(
        self, more: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        if self.data.n == 0:
            yield from super()._future_totals(more, size, rng)
            return
        log_u, log_totals, _, seen = self._masses(size, rng)
        for state in zip(log_u, np.log(seen) + log_totals, strict=True):
            new = count_new_values(self.jumps, *state, more, rng)
            yield self.data.k + new, new

    def _futures(self, steps: Iterable[int], rng: np.random.Generator) -> Iterator[Data]:
        limits.refuse_above(limits.LISTED_OBSERVATIONS, self.data.k, "distinct values to follow")
        base, points, counts = self.prior.base, self._seen_atoms(), self._seen_counts()
        given = self._given(_draw_scores(1, rng))
        log_jumps = given.log_seen_draws(np.zeros(1, np.int64), self._seen_classes(), rng)
        stream = Stream(self.jumps, given.log_u[0], (log_jumps + given.log_totals)[0], counts)
        for step in steps:
            counts = stream.observe(step, rng)
            if base is None:
                yield Data.from_histogram(*np.unique(counts[counts > 0], return_counts=True))
                continue
            if len(counts) > len(points):
                points = np.concatenate([points, base.sample(len(counts) - len(points), rng)])
            yield Data.from_values(points, counts)

    def _masses(self, size: int, rng: np.random.Generator) -> _Masses:
        """U is rounded to a twentieth of its spread, so that the draws share their integrals."""
        rounded = np.round(20 * _draw_scores(size, rng)) / 20 * (self.data.n > 0)
        scores, states = np.unique(rounded, return_inverse=True)
        given = self._given(scores)
        log_u, log_totals = given.log_u[0, states], given.log_totals[0, states]
        tilts, divisors = _tilts_and_divisors(log_u, log_totals)
        unseen = sample_total_masses(CrmBatch(self.jumps, np.ones(size), divisors, tilts), rng)
        return _Masses(log_u, log_totals, unseen, self._seen_masses(given, states, rng))

    def _seen_masses(
        self, given: QuadratureConditional, states: Ints, rng: np.random.Generator
    ) -> Floats:
        """The mass of all seen values; if they are many, from a gamma law matched to it."""
        if self.data.k <= _DRAWN_ONE_BY_ONE:
            return np.exp(given.log_seen_draws(states, self._seen_classes(), rng)).sum(axis=1)
        variances = given.by_class(
            lambda chosen: given.seen_jumps(chosen).variances()[:, None], 1, 1e-6, exactly=False
        )
        mean = given.seen[0] @ self.data.multiplicities
        variance = variances[0, ..., 0] @ self.data.multiplicities
        return rng.gamma((mean**2 / variance)[states], (variance / mean)[states])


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


def _tilts_and_divisors(log_u: Floats, log_totals: Floats) -> tuple[Floats, Floats]:
    if log_u.max() > 500:
        raise SolverError("The jumps of this posterior are too small for floating point.")
    return np.exp(log_u), np.exp(log_totals)
