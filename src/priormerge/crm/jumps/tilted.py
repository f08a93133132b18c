"""The laws proportional to s^m e^(-us) ρ(ds): the jump at a value seen m times, given U = u."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics.panels import Panels, resolve

if TYPE_CHECKING:
    from priormerge.crm.jumps.measure import Jumps


@dataclass(frozen=True, eq=False)
class JumpsByRow:
    """Row r has the jumps `kinds[index[r]]`. The methods are those of `Jumps`, for many rows."""

    kinds: Sequence[Jumps]
    index: Ints

    @classmethod
    def of(cls, jumps: Iterable[Jumps]) -> JumpsByRow:
        numbers: dict[Jumps, int] = {}
        index = np.array([numbers.setdefault(each, len(numbers)) for each in jumps], np.int64)
        return cls(list(numbers), index)

    def __getitem__(self, rows: Ints) -> JumpsByRow:
        used, index = np.unique(self.index[rows], return_inverse=True)
        return JumpsByRow([self.kinds[kind] for kind in used], index)

    def log_weight(self, rows: Ints, positions: Floats) -> Floats:
        if self._gamma_parameters is None:
            return self._each("log_weight", rows, positions)
        log_constant, sigma, rate = self._gamma_parameters[:, rows]
        with np.errstate(over="ignore"):
            return log_constant - sigma * positions - rate * np.exp(positions)

    def log_size(self, rows: Ints, positions: Floats) -> Floats:
        if self._share_positions:
            return self.kinds[0].log_size(positions)
        return self._each("log_size", rows, positions)

    def position(self, rows: Ints, log_sizes: Floats) -> Floats:
        if self._share_positions:
            return self.kinds[0].position(log_sizes)
        return self._each("position", rows, log_sizes)

    @cached_property
    def edges(self) -> Floats:
        return np.unique(np.concatenate([kind.edges for kind in self.kinds]))

    @cached_property
    def _share_positions(self) -> bool:
        """Whether a position stands for the same size in every kind."""
        probes = np.array([-5.0, 0.0, 5.0])
        return len({kind.log_size(probes).tobytes() for kind in self.kinds}) == 1

    @cached_property
    def _gamma_parameters(self) -> Floats | None:
        """(3, rows), if there are several kinds and one formula serves them all."""
        forms = [form for kind in self.kinds if (form := kind.gamma_form())]
        if len(forms) < max(len(self.kinds), 2):
            return None
        return np.array([(form.log_constant, form.sigma, form.rate) for form in forms]).T[
            :, self.index
        ]

    def _each(self, method: str, rows: Ints, x: Floats) -> Floats:
        if len(self.kinds) == 1:
            return getattr(self.kinds[0], method)(x)
        index, x = np.broadcast_arrays(self.index[rows], x)
        order = np.argsort(index, axis=None)
        ends = np.cumsum(np.bincount(index.ravel(), minlength=len(self.kinds)))
        parts = zip(self.kinds, np.split(x.ravel()[order], ends[:-1]), strict=True)
        values = np.empty(x.size)
        found = [getattr(kind, method)(part) for kind, part in parts if part.size]
        values[order] = np.concatenate(found or [[]])
        return values.reshape(x.shape)


@dataclass(frozen=True, eq=False)
class TiltedLaws:
    """One law for each pair of `orders` m and `log_u`, which is -inf for no tilt.

    With `divisible`, the panels are narrow enough for the laws to be divided by s as well.
    """

    jumps: Jumps | JumpsByRow
    orders: Floats
    log_u: Floats
    divisible: bool = False

    @cached_property
    def by_row(self) -> JumpsByRow:
        if isinstance(self.jumps, JumpsByRow):
            return self.jumps
        return JumpsByRow([self.jumps], np.zeros(len(self.orders), np.int64))

    def checked(self) -> TiltedLaws:
        """These laws, unless one has mass where the density is only a guess."""
        ranges, panels = np.array([kind.known_range for kind in self.by_row.kinds]), self.panels
        if np.isinf(ranges).all():
            return self
        low, high = ranges[self.by_row.index[panels.rows]].T[..., None]
        is_guessed = (panels.nodes < low) | (panels.nodes > high)
        if (panels.average(is_guessed.astype(np.float64)) > 1e-9).any():
            raise SolverError(
                "the result depends on jumps so small or so large that their density cannot be "
                "evaluated in floating point; subclass Jumps and give its logarithm"
            )
        return self

    @cached_property
    def panels(self) -> Panels:
        """The densities of the position, divided by the kernel s^m e^(-us) at its peak m/u."""
        jumps, is_tilted = self.by_row, np.isfinite(self.log_u)

        def log_integrand(rows: Ints, positions: Floats) -> Floats:
            # Measured from the peak, the two terms of size m cancel before they are rounded.
            offset = jumps.log_size(rows, positions) - self._log_centres[rows]
            tilt = np.expm1(np.minimum(offset, 600)) * is_tilted[rows]
            return self.orders[rows] * (offset - tilt) + jumps.log_weight(rows, positions)

        # log s changes fastest with the position for the jumps that reach furthest.
        widest = max(jumps.kinds, key=lambda kind: kind.largest)
        log_factor = widest.log_size if self.divisible else None
        return resolve(log_integrand, len(self.orders), jumps.edges, log_factor=log_factor)

    @property
    def log_tau(self) -> Floats:
        """The logarithms of the normalising constants τ_m(u)."""
        panels = self.panels
        log_peaks = self.orders * (self._log_centres - np.isfinite(self.log_u))
        diverges = panels.right[panels.starts[1:] - 1] >= self.by_row.edges[-1]
        return np.where(diverges, np.inf, panels.log_totals + log_peaks)

    @cached_property
    def log_means(self) -> Floats:
        """The logarithms of the means τ_(m+1)(u) / τ_m(u)."""
        panels = self.panels
        largest = self.log_sizes[panels.starts[1:] - 1, -1]
        return largest + np.log(panels.average(np.exp(self.log_sizes - largest[panels.rows, None])))

    @cached_property
    def log_sizes(self) -> Floats:
        """log s at the nodes of the panels."""
        return self.by_row.log_size(self.panels.rows[:, None], self.panels.nodes)

    @cached_property
    def _log_centres(self) -> Floats:
        return np.where(np.isfinite(self.log_u), np.log(self.orders) - self.log_u, 0)


def discovered(jumps: Jumps, log_u: Floats, log_wait: Floats) -> Panels:
    """The measures (1 - e^(-wait·s)) e^(-us) ρ(ds), whose totals are ψ(u + wait) - ψ(u).

    If a jump s is observed at rate s, these are the jumps first seen between u and u + wait.
    """

    def log_integrand(rows: Ints, positions: Floats) -> Floats:
        log_sizes = jumps.log_size(positions)
        log_hits = log_wait[rows] + log_sizes
        clipped = np.clip(log_hits, -50, 50)
        log_seen = np.log(-np.expm1(-np.exp(clipped))) + np.minimum(log_hits - clipped, 0)
        tilt = np.exp(np.minimum(log_u[rows] + log_sizes, 600))
        return log_seen - tilt + jumps.log_weight(positions)

    return resolve(log_integrand, len(log_u), jumps.edges)
