"""What a mixture's draws say about the density and the mixing measure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Seed
from priormerge.checks import finite_number, number_of_draws
from priormerge.columns import finite_numbers
from priormerge.crm.draws import Draws
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.mixtures.clustering import EvenDraws, PartitionPosterior
from priormerge.mixtures.kernels.kernel import Kernel, Likelihood
from priormerge.mixtures.sampler.diagnostics import BATCHES, Batched, SimulatedArray
from priormerge.mixtures.sampler.partition_table import next_observation
from priormerge.mixtures.sampler.partitions import add_densities
from priormerge.priors.partitions import GibbsLaw

_DENSITIES = 1e8  # of one cluster at one point, in one call
_FEWEST_DRAWS = 256
_BAND_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class MixturePosterior(PartitionPosterior):
    """A mixture's posterior: that of the partition, with the density and the mixing measure.

    It is the result of `Mixture.posterior`.

    Attributes:
        y: (n, d), the observations.
    """

    kernel: Kernel
    y: Floats

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.kernel.likelihood(self.y)

    def density(self, x: Any) -> SimulatedArray:
        """The predictive density, which is the posterior mean of the density, with `.error`.

        `x` has any shape on the line, and a last axis of length d in d dimensions.
        """
        points, shape = self._points(x)
        cost = max(1, len(points)) * (self.run.partitions.clusters.mean() + 1)
        found = self.batched_density(points, self.selection(max(_FEWEST_DRAWS, _DENSITIES / cost)))
        error = self.run.widened(found.error, unit=found.mean)
        return SimulatedArray(found.mean.reshape(shape), error.reshape(shape))

    def density_band(
        self, x: Any, level: float = 0.9, *, draws: int = 400, rng: Seed = None
    ) -> tuple[SimulatedArray, SimulatedArray]:
        """The ends of a pointwise credible band for the density itself, each with `.error`.

        They are quantiles over `draws` draws of the mixing measure.
        """
        if not 0 < finite_number("level", level) < 1:
            raise InputError(f"The level must lie between 0 and 1, not {level:g}.")
        points, shape = self._points(x)
        measures = self.mixing_measure(draws, rng, tolerance=_BAND_TOLERANCE)
        cuts = measures.offsets[1:-1]
        parts = zip(np.split(measures.weights, cuts), np.split(measures.atoms, cuts), strict=True)
        curves = [weights @ self.kernel.densities(atoms, points) for weights, atoms in parts]
        tail = (1 - level) / 2
        spread = np.sqrt(tail * (1 - tail) / min(len(curves), self.diagnostics.effective_draws))

        def end(share: float) -> SimulatedArray:
            shares = np.clip([share - spread, share, share + spread], 0, 1)
            below, value, above = np.quantile(curves, shares, axis=0).reshape(3, *shape)
            return SimulatedArray(value, self.run.widened((above - below) / 2, unit=value))

        return end(tail), end(1 - tail)

    def mixing_measure(
        self, size: int = 400, rng: Seed = None, *, tolerance: float | None = None
    ) -> Draws:
        """Draws of the probability measure over the kernel's parameters, one for each of `size`
        partitions, or for all if there are fewer.

        For `NormalKernel`, an atom is a mean and then the lower Cholesky factor of a covariance, by
        rows: on the line, (mean, sd). `tolerance` is that of `Posterior.sample`.
        """
        generator = np.random.default_rng(rng)
        partitions = self.selection(number_of_draws(size)).partitions
        law, d = self.prior.partition_law, self.y.shape[1]
        places = self.kernel.draw_parameters(partitions.rows(self.likelihood), d, generator)
        # Under a named prior the weights of unseen atoms depend on k alone, so many share a call.
        is_named = isinstance(law, GibbsLaw)
        groups = partitions.clusters if is_named else np.arange(len(partitions))
        weights, atoms, variance = {}, {}, 0.0
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group)
            k = partitions.clusters[members[0]]
            listed = partitions.starts[members, None] + np.arange(k)
            posterior = self.prior.posterior(Data.from_counts(partitions.sizes[listed[0]]))
            drawn = posterior.sample(len(members), generator, tolerance=tolerance)
            drawn = drawn.normalized().with_filler()
            variance += drawn.truncation_error**2 * len(members) / len(partitions)
            masses = np.split(drawn.weights, drawn.offsets[1:-1])
            for member, seen, mass in zip(members, listed, masses, strict=True):
                if isinstance(law, GibbsLaw):
                    shares = generator.dirichlet(partitions.sizes[seen] - law.sigma)
                    mass = np.append(mass[:k].sum() * shares, mass[k:])
                empty = np.zeros((len(mass) - k, self.likelihood.width))
                unseen = self.kernel.draw_parameters(empty, d, generator)
                weights[member], atoms[member] = mass, np.vstack([places[seen], unseen])
        in_order = ([part[member] for member in sorted(part)] for part in (weights, atoms))
        return Draws(*in_order, truncation_error=variance**0.5)

    def draw_next(self, size: int, draws: EvenDraws, rng: np.random.Generator) -> Floats:
        """(size, d): draws from the predictive density."""
        partitions = draws.partitions
        joining, opening = next_observation(self.prior.partition_law, partitions)
        rows = np.vstack([partitions.rows(self.likelihood), np.zeros(self.likelihood.width)])
        chances = np.append(joining, opening.sum())
        picks = np.searchsorted(np.cumsum(chances), (np.arange(size) + 0.5) * chances.sum() / size)
        parameters = self.kernel.draw_parameters(rows[picks], self.y.shape[1], rng)
        return self.kernel.draw_observations(parameters, rng)

    def batched_density(self, points: Floats, draws: EvenDraws) -> Batched:
        """The predictive density at points of shape (m, d), by batch."""
        likelihood, x = self.likelihood, self.kernel.standardized(points)
        joining, opening = next_observation(self.prior.partition_law, draws.partitions)
        sums, done = np.zeros((BATCHES, len(x))), 0
        for block in draws.partitions.blocks(likelihood.width):
            partitions = draws.partitions[block]
            rows, batches = partitions.rows(likelihood), draws.batches[block][partitions.owners]
            add_densities(likelihood, rows, joining[done : done + len(rows)], batches, x, sums)
            done += len(rows)
        empty, new = (
            np.zeros((BATCHES, likelihood.width)),
            np.bincount(draws.batches, opening, BATCHES),
        )
        add_densities(likelihood, empty, new.astype(float), np.arange(BATCHES), x, sums)
        return draws.averaged(sums)

    def _points(self, x: Any) -> tuple[Floats, tuple[int, ...]]:
        """(m, d), and the shape that a value for each should have."""
        points, d = finite_numbers(np.atleast_1d(x), "points"), self.y.shape[1]
        if d == 1:
            return points.reshape(-1, 1), np.shape(x)[:1] if np.shape(x)[1:] == (1,) else np.shape(
                x
            )
        if points.shape[-1] != d:
            raise InputError(f"The points need a last axis of length {d}, not {points.shape[-1]}.")
        return points.reshape(-1, d), points.shape[:-1]
