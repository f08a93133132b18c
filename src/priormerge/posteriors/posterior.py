"""Posteriors: what all of them offer, and the one that serves every named prior."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import number_of_draws, whole_number
from priormerge.crm.draws import FILLER, Draws
from priormerge.crm.jumps.measure import UnitJumps
from priormerge.crm.sampling import (
    FEWEST_JUMPS,
    CrmBatch,
    FixedAtoms,
    Method,
    sample_crm,
    sample_total_masses,
)
from priormerge.data.bases import Base, WeightedPoints
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.numerics.special import total_seen_shape
from priormerge.posteriors.functionals import DrawnJumps, draw_gamma_form
from priormerge.posteriors.gamma_form import DiscountAndLaw
from priormerge.posteriors.gamma_futures import LabelTally, Totals, ValueTally
from priormerge.posteriors.gamma_means import mean_diversity, mean_unseen_labels
from priormerge.posteriors.latent import LatentLaw
from priormerge.posteriors.latent_u import LatentU

_TRIAL_COUNTS = 10**6  # enough to tell what all the draws will take
_NO_DIVERSITY = "Richness and diversity are not available where the jumps depend on location."


class HasBase(Protocol):
    """What every posterior needs of its prior."""

    @property
    def base(self) -> Base | None: ...


class GammaForm(HasBase, DiscountAndLaw, Protocol):
    """What `GammaFormPosterior` needs of its prior. `GammaFormPrior` explains each part."""

    @property
    def sigma(self) -> float: ...

    @property
    def first_n(self) -> int: ...

    def latent_u(self, n: int, k: int) -> LatentU: ...

    def expected_new_values(self, n: int, k: int, more: int) -> float: ...


@dataclass(frozen=True, eq=False)
class Posterior(ABC):
    """A prior's opinion after seeing `data`.

    `prior.posterior(data)` returns it. Source: James, Lijoi and Prünster (2009).
    """

    prior: HasBase
    data: Data

    @property
    @abstractmethod
    def new_value_probability(self) -> float:
        """The chance that the next observation is a fresh draw from the base."""

    @property
    @abstractmethod
    def predictive_weights(self) -> Floats:
        """The chance that the next observation repeats one given value, for each `data.sizes`."""

    def sample(
        self,
        size: int,
        rng: Seed = None,
        *,
        tolerance: float | None = None,
        method: Method = "ferguson-klass",
    ) -> Draws:
        """Draws of the scaled random measure; `.normalized()` makes them probability measures.

        Each draw lists the k seen values first. On labels these have the codes 0..k-1, in the order
        of `data.counts` (for a histogram, of rising count), and unseen labels have negative codes.

        The smallest jumps are not listed, but are in `remainder`, which the draws' methods count.
        `truncation_error` is the standard deviation of their mass. It is at most `tolerance`
        if one is given, and by default at most 0.001 where 2·10⁷ jumps in all reach that.
        A finite prior's jumps are by default all listed, if they are no more than that.
        `method` is "ferguson-klass" or "compound-poisson".
        """
        size = number_of_draws(size, self.data.k + FEWEST_JUMPS)
        return self._sample(size, np.random.default_rng(rng), tolerance=tolerance, method=method)

    @abstractmethod
    def expected_new_values(self, more: int) -> float:
        """The expected number of new values in `more` further observations."""

    def sample_unseen_mass(self, size: int, rng: Seed = None) -> Floats:
        """Draws of the share of all values not yet seen. Its mean is `new_value_probability`."""
        size, rng = number_of_draws(size), np.random.default_rng(rng)
        return self._unseen_masses(size, rng) if self.data.n else np.ones(size)

    @abstractmethod
    def _sample(self, size: int, rng: np.random.Generator, **options: Any) -> Draws:
        """The options are those of `sample_crm`."""

    @abstractmethod
    def _unseen_masses(self, size: int, rng: np.random.Generator) -> Floats:
        """For n >= 1."""

    @abstractmethod
    def _futures(self, steps: Iterable[int], rng: np.random.Generator) -> Iterator[Data]:
        """The data after each further step of observations."""

    @cached_property
    def richness(self) -> float:
        """The posterior mean of the number of labels, seen or not; inf but for a finite prior."""
        return np.inf

    @property
    def entropy(self) -> float:
        """The posterior mean of Shannon's entropy -Σ p log p, in nats, unseen labels included."""
        return self._diversity[0]

    @property
    def simpson(self) -> float:
        """The posterior mean of Σ p²: the chance that two further observations are equal."""
        return self._diversity[1]

    @cached_property
    def _diversity(self) -> tuple[float, float]:
        if (base := self.prior.base) is not None and base.has_atoms:
            raise InputError(f"Diversity needs a base without atoms, which {base} is not.")
        # One observation teaches nothing about the weights.
        informed = self if self.data.n else replace(self, data=Data.from_counts([1]))
        return informed._mean_diversity()

    def _mean_diversity(self) -> tuple[float, float]:
        """The entropy and Σ p², for n >= 1."""
        raise InputError(_NO_DIVERSITY)

    def draw_jumps(self, size: int, rng: np.random.Generator) -> DrawnJumps:
        """Quick draws of the unseen share, new values and diversity, for n >= 1."""
        raise InputError(_NO_DIVERSITY)

    def simulate(self, more: int, rng: Seed = None) -> Data:
        """The data together with `more` future observations, drawn from this posterior.

        The result has no order: a histogram on labels, else distinct values with their counts.
        """
        return next(self.futures([more], rng))

    def futures(self, more: Iterable[int], rng: Seed = None) -> Iterator[Data]:
        """One future, as by `simulate`, seen after each of the increasing numbers in `more`."""
        return self._futures(self._steps(more), np.random.default_rng(rng))

    def sample_new_values(self, more: int, size: int, rng: Seed = None) -> Ints:
        """Draws of the number of new values in `more` further observations.

        Draws that would take over 10⁸ simulated counts in all are refused after the first few.
        """
        size, (more,) = number_of_draws(size), self._steps([more])
        totals: list[int] = []
        counts = 0
        for k, simulated in self._future_totals(more, size, np.random.default_rng(rng)):
            totals.append(k)
            counts += simulated
            if counts > _TRIAL_COUNTS and len(totals) < size:
                limits.refuse_above(
                    limits.LISTED_OBSERVATIONS,
                    counts / len(totals) * size,
                    "counts to simulate",
                    "Look less far ahead.",
                )
        return np.array(totals) - self.data.k

    def _future_totals(
        self, more: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """For each future: its distinct values, and how many counts were simulated for it."""
        for _ in range(size):
            k = self.simulate(more, rng).k
            yield k, k

    def _steps(self, totals: Iterable[int]) -> Iterator[int]:
        reached = 0
        for given in totals:
            total = whole_number("more", given, least=reached)
            limits.refuse_above(limits.OBSERVATIONS, self.data.n + total, "observations")
            yield total - reached
            reached = total

    def _seen_counts(self) -> Ints:
        if self.data.counts is not None:
            return self.data.counts
        return np.repeat(self.data.sizes, self.data.multiplicities)

    def _seen_atoms(self) -> NDArray[Any]:
        """The seen values as points, or as codes if the prior has no base."""
        base = self.prior.base
        if base is None:
            return np.arange(self.data.k)
        if self.data.k == 0:
            return np.empty((0, base.dimension) if base.dimension > 1 else 0)
        if self.data.points is not None:
            return self.data.points
        if isinstance(base, WeightedPoints) and self.data.labels is not None:
            # The places of a distance matrix, by name or by number.
            labels = self.data.labels
            if base.points.dtype.kind != "f":
                return labels.astype(object)
            if base.dimension == 1 and all(isinstance(label, Real) for label in labels):
                return labels.astype(np.float64)
        raise InputError(
            f"The data are labels, which have no place under the base {base}. "
            "Use a prior without a base, or Data.from_values."
        )


@dataclass(frozen=True, eq=False)
class GammaFormPosterior(Posterior):
    """The posterior of a Dirichlet, generalized gamma, Pitman-Yor or finite prior."""

    prior: GammaForm

    @property
    def new_value_probability(self) -> float:
        return 1.0 if self.data.n == 0 else self._odds / (1 + self._odds)

    @property
    def predictive_weights(self) -> Floats:
        return (self.data.sizes - self.prior.sigma) / self._seen_shape / (1 + self._odds)

    @cached_property
    def latent(self) -> LatentU:
        """The law of U, for the generalized gamma."""
        if self.data.n == 0:
            raise InputError("Without data U is 0: it has a law only from one observation on.")
        return self.prior.latent_u(self.data.n, self.data.k)

    def expected_new_values(self, more: int) -> float:
        """The expected number of new values in `more` further observations, good to about 1e-9."""
        more, n, k = whole_number("more", more), self.data.n, self.data.k
        if more == 0 or (n == 0 and more == 1):
            return float(more)
        if n == 0:
            return 1 + self.prior.expected_new_values(1, 1, more - 1)
        return self.prior.expected_new_values(n, k, more)

    @cached_property
    def richness(self) -> float:
        return max(self.data.k, 1) + mean_unseen_labels(self._law_of_v, self.prior.sigma)

    def _mean_diversity(self) -> tuple[float, float]:
        return mean_diversity(self._law_of_v, self.prior.sigma, self.data)

    def draw_jumps(self, size: int, rng: np.random.Generator) -> DrawnJumps:
        sigma = np.full(size, self.prior.sigma)
        return draw_gamma_form(self._law_of_v.sample(size, rng), sigma, self.data, rng)

    def _future_totals(
        self, more: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        for v in self._law_of_v.sample(size, rng):
            tally = Totals(self.data)
            next(tally.grow([more], v, self.prior.sigma, rng))
            yield tally.k, tally.simulated

    def _unseen_masses(self, size: int, rng: np.random.Generator) -> Floats:
        v = self._law_of_v.sample(size, rng)
        unseen = sample_total_masses(CrmBatch(self._unit_jumps, v, np.ones(size)), rng)
        return unseen / (unseen + rng.standard_gamma(self._seen_shape, size))

    def _sample(self, size: int, rng: np.random.Generator, **options: Any) -> Draws:
        base, sigma = self.prior.base, self.prior.sigma
        # A prior with no scaled form is the average of its posteriors after one observation.
        imagines_one = self.data.n < self.prior.first_n
        shapes = np.array([1 - sigma]) if imagines_one else self._seen_counts() - sigma
        seen = self._seen_atoms()
        law = self._law_of_v if len(shapes) else self.prior.latent_law(np.zeros(1), np.zeros(1))
        v = law.sample(size, rng)
        rates = v + shapes.sum()

        def draw_seen(rows: Ints) -> tuple[Floats, NDArray[Any]]:
            weights = rng.standard_gamma(shapes, (len(rows), len(shapes))) / rates[rows, None]
            if not imagines_one:
                return weights, seen
            if base is None:
                return weights, np.array([FILLER - 1])
            return weights, base.sample(len(rows), rng)[:, None]

        batch, fixed = CrmBatch(self._unit_jumps, v, rates), FixedAtoms(len(shapes), draw_seen)
        return sample_crm(batch, base, rng, fixed=fixed, **options)

    def _futures(self, steps: Iterable[int], rng: np.random.Generator) -> Iterator[Data]:
        base = self.prior.base
        tally = (
            ValueTally(self._seen_atoms(), self._seen_counts(), base, rng)
            if base
            else LabelTally(self.data)
        )
        for _ in tally.grow(steps, self._law_of_v.sample(1, rng)[0], self.prior.sigma, rng):
            yield tally.data

    @property
    def _unit_jumps(self) -> UnitJumps:
        return UnitJumps(sigma=self.prior.sigma)

    @property
    def _seen_shape(self) -> float:
        return total_seen_shape(self.data.n, self.data.k, self.prior.sigma)

    @cached_property
    def _law_of_v(self) -> LatentLaw:
        """Given the data, or given one observation if there are none."""
        n, k = np.maximum([[self.data.n], [self.data.k]], 1.0)
        return self.prior.latent_law(n, k)

    @cached_property
    def _odds(self) -> float:
        n, k = np.array([[self.data.n], [self.data.k]], dtype=np.float64)
        return float(self.prior.new_value_odds(n, k)[0])
