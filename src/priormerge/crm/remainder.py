"""The infinitely many jumps of a random measure that are too small to list.

They form a Poisson process, so the sum of any g(s) over them has the mean ∫ g dρ, and two such sums
have the covariance ∫ g h dρ. Their mass is drawn from the gamma law with those two moments. Any
other sum is its regression on that mass, plus a normal residual with the variance that is left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.crm.jump_table import JumpTable
from priormerge.crm.jumps import Jumps


@dataclass(frozen=True, eq=False)
class SmallJumps:
    """For each draw, the law masses · e^(-tilts·s) ρ(ds) of the jumps that arrive after `times`.

    Here ρ is the table `tables[table_of]`. The size that arrives at `times` is the *limit*.
    """

    tables: tuple[JumpTable, ...]
    table_of: Ints
    masses: Floats
    tilts: Floats
    times: Floats

    @classmethod
    def of(cls, jumps: Jumps, masses: Floats, tilts: Floats) -> "SmallJumps":
        """All the jumps. Tilts within a factor of 2 share the table of the least of them."""
        octaves = np.frexp(tilts)[1] + np.where(tilts > 0, 0, -2000)
        table_of, tables, left = np.unique(octaves, return_inverse=True)[1], [], tilts.copy()
        for index in range(table_of.max() + 1):
            rows = table_of == index
            least = tilts[rows].min()
            tables.append(JumpTable(jumps.tilted(least) if least else jumps, masses[rows].max()))
            left[rows] -= least
        return cls(tuple(tables), table_of, masses, left, masses).after(1e-17)

    @classmethod
    def joined(cls, parts: Sequence["SmallJumps"]) -> "SmallJumps":
        shifts = np.cumsum([0] + [len(part.tables) for part in parts])
        return cls(
            tuple(table for part in parts for table in part.tables),
            np.concatenate([part.table_of + shifts[at] for at, part in enumerate(parts)]),
            *np.hstack([(part.masses, part.tilts, part.times) for part in parts]),
        )

    def __getitem__(self, rows: Ints) -> "SmallJumps":
        columns = self.masses[rows], self.tilts[rows], self.times[rows]
        return SmallJumps(self.tables, self.table_of[rows], *columns)

    def after(self, count: float) -> "SmallJumps":
        """What is left once so many jumps are expected to have arrived, before any tilt."""
        return replace(self, times=np.minimum(count / self.masses, self._ends))

    @property
    def counts(self) -> Floats:
        """How many jumps are expected to have arrived, before any tilt."""
        return self.times * self.masses

    @property
    def are_over(self) -> NDArray[np.bool_]:
        """Where the jumps were finitely many, and all have arrived."""
        return self.times >= self._ends

    @property
    def _ends(self) -> Floats:
        # Just short of the last arrival, where the limit is still above 0.
        return np.array([table.total for table in self.tables])[self.table_of] * (1 - 1e-12)

    def by_table(self) -> Iterator[tuple[JumpTable, Ints]]:
        """Each table with its draws."""
        for index, table in enumerate(self.tables):
            yield table, np.flatnonzero(self.table_of == index)

    @property
    def log_limits(self) -> Floats:
        return self._read(JumpTable.log_sizes)

    def log_moment(self, power: float) -> Floats:
        """log E Σ (s / limit)^power."""
        logs = self._read(lambda table, times: table.log_moment(power, times))
        if self.tilts.any():  # to first order; the tilts that are left hardly bend such small jumps
            higher = self._read(lambda table, times: table.log_moment(power + 1, times))
            logs -= np.log1p(self.tilts * np.exp(self.log_limits + higher - logs))
        return logs + np.log(self.masses)

    def gamma_law(self) -> tuple[Floats, Floats]:
        """The shape and scale of the gamma law matched to Σ s / limit."""
        log_mean, log_variance = self.log_moment(1), self.log_moment(2)
        return np.exp(2 * log_mean - log_variance), np.exp(log_variance - log_mean)

    def _read(self, lookup: Callable[[JumpTable, Floats], Floats]) -> Floats:
        values = np.empty(len(self.times))
        for table, rows in self.by_table():
            values[rows] = lookup(table, self.times[rows])
        return values


@dataclass(frozen=True, eq=False)
class Remainder:
    """What each draw holds besides its listed atoms: infinitely many jumps, all below `limits`.

    For integrals, its `mass` is spread over the base: `weights` of shape (draws, F) at
    the places `atoms`. These are no atoms of the measure, and their sizes mean nothing.
    """

    weights: Floats
    atoms: NDArray[Any]
    law: SmallJumps
    log_limits: Floats
    relative_mass: Floats  # the mass over the limit, since either may underflow
    scores: Floats  # standard normal: the part of the other sums that the mass does not explain

    @classmethod
    def joined(cls, parts: Sequence["Remainder"]) -> "Remainder":
        """The draws of all the parts, with weightless filler where some have less."""
        columns = np.arange(max(part.weights.shape[1] for part in parts))
        weights, atoms = [], []
        for part in parts:
            count = part.weights.shape[1]
            weights.append(part.weights[:, columns % count] * (columns < count))
            atoms.append(part.atoms[:, columns % count])
        return cls(
            np.concatenate(weights),
            np.concatenate(atoms),
            SmallJumps.joined([part.law for part in parts]),
            *np.hstack([(part.log_limits, part.relative_mass, part.scores) for part in parts]),
        )

    def __getitem__(self, rows: Ints) -> "Remainder":
        return Remainder(
            self.weights[rows],
            self.atoms[rows],
            self.law[rows],
            self.log_limits[rows],
            self.relative_mass[rows],
            self.scores[rows],
        )

    @property
    def mass(self) -> Floats:
        """The sum of each draw's small jumps."""
        return self.weights.sum(axis=1)

    @property
    def limits(self) -> Floats:
        """The size below which each draw's jumps are not listed."""
        return np.exp(self.log_limits)

    def divided(self, divisors: Floats) -> "Remainder":
        """Each draw's jumps over its divisor, which is inf to remove them."""
        weights = self.weights / divisors[:, None]
        return replace(self, weights=weights, log_limits=self.log_limits - np.log(divisors))

    def power_sum(self, power: float) -> Floats:
        """Σ s^power for each draw; inf if the jumps shrink too slowly for that."""
        mean, covariance, variance, mass_variance = (
            np.exp(self.law.log_moment(each)) for each in (power, power + 1, 2 * power, 2)
        )
        slope = covariance / mass_variance
        with np.errstate(all="ignore"):  # sums that diverge, and draws with no remainder
            spread = np.sign(power - 1) * np.sqrt(np.maximum(variance - slope * covariance, 0))
            relative = np.maximum(mean + slope * self._surplus + spread * self.scores, 0)
            sums = np.exp(power * self.log_limits + np.log(relative))
        return np.where(self._exists, np.where(mean < np.inf, sums, np.inf), 0.0)

    def s_log_s(self) -> Floats:
        """Σ s log s for each draw: the derivative of `power_sum` at 1."""
        step = 1e-4 * (1 - max(table.index for table in self.law.tables))
        before, at_one, after = (self.law.log_moment(1 + side * step) for side in (-1, 0, 1))
        mean = np.exp(at_one) * (after - before) / (2 * step)
        step = 1e-2
        before, at_two, after = (self.law.log_moment(2 + side * step) for side in (-1, 0, 1))
        slope = (after - before) / (2 * step)
        variance = np.exp(at_two) * np.maximum(before - 2 * at_two + after, 0) / step**2
        relative = np.minimum(mean + slope * self._surplus + np.sqrt(variance) * self.scores, 0)
        return self.mass * np.where(self._exists, self.log_limits, 0) + self.limits * relative

    @property
    def _surplus(self) -> Floats:
        return self.relative_mass - np.exp(self.law.log_moment(1))

    @property
    def _exists(self) -> NDArray[np.bool_]:
        return self.log_limits > -np.inf
