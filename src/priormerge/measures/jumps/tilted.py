"""The laws proportional to s^m e^(-us) ρ(ds): the jump at a value seen m times, given U = u."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics.panels import Panels, resolve

if TYPE_CHECKING:
    from priormerge.measures.jumps.base import Jumps


@dataclass(frozen=True, eq=False)
class TiltedLaws:
    """One law for each pair of `orders` m and `log_u`, which is -inf for no tilt.

    With `divisible`, the panels are narrow enough for the laws to be divided by s as well.
    """

    jumps: Jumps
    orders: Floats
    log_u: Floats
    divisible: bool = False

    def checked(self) -> TiltedLaws:
        """These laws, unless one has mass where the density is only a guess."""
        (low, high), panels = self.jumps.known_range, self.panels
        if low == -np.inf and high == np.inf:
            return self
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
        jumps = self.jumps

        def log_integrand(rows: Ints, positions: Floats) -> Floats:
            # Measured from the peak, the two terms of size m cancel before they are rounded.
            offset = jumps.log_size(positions) - self._log_centres[rows]
            tilt = np.expm1(np.minimum(offset, 600)) * np.isfinite(self.log_u[rows])
            return self.orders[rows] * (offset - tilt) + jumps.log_weight(positions)

        log_factor = jumps.log_size if self.divisible else None
        return resolve(log_integrand, len(self.orders), jumps.edges, log_factor=log_factor)

    @property
    def log_tau(self) -> Floats:
        """The logarithms of the normalising constants τ_m(u)."""
        panels = self.panels
        log_peaks = self.orders * (self._log_centres - np.isfinite(self.log_u))
        diverges = panels.right[panels.starts[1:] - 1] >= self.jumps.edges[-1]
        return np.where(diverges, np.inf, panels.log_totals + log_peaks)

    @cached_property
    def log_means(self) -> Floats:
        """The logarithms of the means τ_(m+1)(u) / τ_m(u)."""
        panels = self.panels
        largest = self.jumps.log_size(panels.right[panels.starts[1:] - 1])
        return largest + np.log(panels.average(np.exp(self.log_sizes - largest[panels.rows, None])))

    @cached_property
    def log_sizes(self) -> Floats:
        """log s at the nodes of the panels."""
        return self.jumps.log_size(self.panels.nodes)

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
