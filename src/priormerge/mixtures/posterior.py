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
from priormerge.mixtures.hindsight import fixed_at_centre, log_hindsight
from priormerge.mixtures.kernels.hyperpriors import is_hyperprior
from priormerge.mixtures.kernels.kernel import Kernel
from priormerge.mixtures.kernels.normal import NormalKernel
from priormerge.mixtures.sampler.chains import with_states
from priormerge.mixtures.sampler.diagnostics import BATCHES, Batched, SimulatedArray
from priormerge.mixtures.sampler.likelihood import Likelihood
from priormerge.mixtures.sampler.partition_table import next_observation
from priormerge.mixtures.sampler.partitions import DrawnPartitions, add_densities
from priormerge.numerics.estimate import Simulated
from priormerge.priors.partitions import GibbsLaw

_DENSITIES = 1e8  # of one cluster at one point, in one call
_FEWEST_DRAWS = 256
_BAND_TOLERANCE = 0.02
_NEXT_DRAWS, _NOTABLE_SHARE = 20_000, 0.03


@dataclass(frozen=True, eq=False, repr=False)
class MixturePosterior(PartitionPosterior):
    """A mixture's posterior: that of the partition, with the density and the mixing measure.

    It is the result of `Mixture.posterior`.

    Attributes:
        y: (n, d), the observations.
    """

    kernel: Kernel
    y: Floats

    def __getstate__(self) -> dict[str, Any]:
        # A likelihood holds addresses of compiled code, which mean nothing in another process.
        return {name: value for name, value in vars(self).items() if name != "likelihood"}

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.kernel.likelihood(self.y)

    @cached_property
    def hyperparameters(self) -> dict[str, Floats]:
        """The draws of each parameter of the kernel that is learned, with (chains, draws) first."""
        if not (isinstance(kernel := self.kernel, NormalKernel) and kernel.is_learned):
            return {}
        partitions, law = self.selection().partitions, self.prior.partition_law
        states = with_states(partitions, law, self.likelihood).states
        return {
            name: drawn.reshape(self.run.chains, -1, *drawn.shape[1:])
            for name, drawn in kernel.hyperparameters(states, self.y.shape[1]).items()
            if is_hyperprior(kernel.parameters[name])
        }

    @cached_property
    def fixed_kernel(self) -> Kernel:
        """The kernel, with each parameter that is learned fixed at the centre of its posterior."""
        return fixed_at_centre(self.kernel, self.hyperparameters)

    @cached_property
    def log_hindsight(self) -> Simulated[float]:
        """The log evidence of `fixed_kernel`, less this model's; NaN if the draws cannot tell."""
        return log_hindsight(self) if self.kernel.is_learned else Simulated(0.0, 0.0)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know about this fit."""
        is_signless = (self.y >= 0).all() and self.kernel.support == "real"
        if not (is_signless and self.diagnostics.has_overlap):
            return []
        size = max(1000, _NEXT_DRAWS // self.y.shape[1] ** 2)
        drawn = self.draw_next(size, self.selection(_FEWEST_DRAWS), np.random.default_rng(0))
        least = -self.kernel.parameters.get("rounding", 0) / 2  # of what is recorded as 0
        if (share := (drawn < least).any(axis=1).mean()) < _NOTABLE_SHARE:
            return []
        note = f"About {share:.0%} of the density lies below 0, but no value does."
        note += " For the log scale, use the kernel 'lognormal'." * bool(self.y.all())
        return [note + " For counts, use the kernel 'poisson'." * (not (self.y % 1).any())]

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
        is_possible = self.kernel.is_possible(points)
        curves = np.zeros((len(cuts) + 1, len(points)))
        for curve, (weights, atoms) in zip(curves, parts, strict=True):
            curve[is_possible] = weights @ self.kernel.densities(atoms, points[is_possible])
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

        Each kernel says what its atoms are. `tolerance` is that of `Posterior.sample`.
        """
        generator = np.random.default_rng(rng)
        partitions = self.selection(number_of_draws(size)).partitions
        law, d = self.prior.partition_law, self.y.shape[1]
        rows, empties = self._rows(partitions)
        places = self.kernel.draw_atoms(rows, d, generator)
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
                empty = np.broadcast_to(empties[member], (len(mass) - k, empties.shape[1]))
                unseen = self.kernel.draw_atoms(empty, d, generator) if len(empty) else places[:0]
                weights[member], atoms[member] = mass, np.vstack([places[seen], unseen])
        in_order = ([part[member] for member in sorted(part)] for part in (weights, atoms))
        return Draws(*in_order, truncation_error=variance**0.5)

    def draw_next(self, size: int, draws: EvenDraws, rng: np.random.Generator) -> Floats:
        """(size, d): draws from the predictive density."""
        partitions = draws.partitions
        joining, opening = next_observation(self.prior.partition_law, partitions)
        rows, chances = np.vstack(self._rows(partitions)), np.append(joining, opening)
        picks = np.searchsorted(np.cumsum(chances), (np.arange(size) + 0.5) * chances.sum() / size)
        parameters = self.kernel.draw_atoms(rows[picks], self.y.shape[1], rng)
        return self.kernel.draw_observations(parameters, rng)

    def batched_density(self, points: Floats, draws: EvenDraws) -> Batched:
        """The predictive density at points of shape (m, d), by batch."""
        likelihood, is_possible = self.likelihood, self.kernel.is_possible(points)
        totals = np.zeros((BATCHES, len(points)))
        if not is_possible.any():
            return draws.averaged(totals)
        x, log_jacobians = self.kernel.standardized(points[is_possible])
        joining, opening = next_observation(self.prior.partition_law, draws.partitions)
        sums, done = np.zeros((BATCHES, len(x))), 0
        for block in draws.partitions.blocks(likelihood.width):
            partitions, batches = draws.partitions[block], draws.batches[block]
            rows, empties = self._rows(partitions)
            weights = joining[done : done + len(rows)]
            add_densities(likelihood, rows, weights, batches[partitions.owners], x, sums)
            add_densities(likelihood, empties, opening[block], batches, x, sums)
            done += len(rows)
        totals[:, is_possible] = sums * np.exp(log_jacobians)
        return draws.averaged(totals)

    def _rows(self, partitions: DrawnPartitions) -> tuple[Floats, Floats]:
        completed = with_states(partitions, self.prior.partition_law, self.likelihood)
        return completed.rows(self.likelihood)

    def _points(self, x: Any) -> tuple[Floats, tuple[int, ...]]:
        """(m, d), and the shape that a value for each should have."""
        points, d = finite_numbers(np.atleast_1d(x), "points"), self.y.shape[1]
        if d == 1:
            shape = np.shape(x)
            return points.reshape(-1, 1), shape[:1] if shape[1:] == (1,) else shape
        if points.shape[-1] != d:
            raise InputError(f"The points need a last axis of length {d}, not {points.shape[-1]}.")
        return points.reshape(-1, d), points.shape[:-1]
