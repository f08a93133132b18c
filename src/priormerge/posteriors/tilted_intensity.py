"""The jumps over the base and at the observed values, and their integrals under many tilts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss

from priormerge.arrays import Floats, Ints, in_groups
from priormerge.crm.intensity import (
    LATTICE_WEIGHTS,
    Intensity,
    abrupt_scores,
    lattice_places,
    places_at,
)
from priormerge.crm.jumps import Jumps
from priormerge.crm.jumps.tilted import JumpsByRow, TiltedLaws
from priormerge.data.bases import ContinuousBase
from priormerge.data.observations import Data
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev
from priormerge.numerics.chebyshev import Mesh
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.numerics.interpolation import interpolated

_ROUNDING = 3e-13  # of an integral's logarithm
_MOST_INTERVALS = 1000
_LAST_SCORE = 38.0  # the normal tail underflows here


@dataclass(frozen=True, eq=False)
class TiltedIntensity:
    """Which jumps an intensity has where. `data` matter only if the jumps vary."""

    intensity: Intensity
    data: Data
    _known: dict[bytes, JumpsByRow] = field(default_factory=dict, init=False, repr=False)

    @property
    def varies(self) -> bool:
        return not self.intensity.is_homogeneous

    @property
    def is_guessed(self) -> bool:
        """Whether some density at the observed values is only a guess for extreme sizes."""
        kinds = self.at(self.data.points).kinds
        return bool(np.isfinite([kind.known_range for kind in kinds]).any())

    def at(self, places: Floats | None) -> JumpsByRow:
        """A row for each place; one row for None, if the jumps do not vary."""
        if places is None or not self.varies:
            count = 1 if places is None else len(places)
            return JumpsByRow([self.intensity.jumps], np.zeros(count, np.int64))
        if (key := places.tobytes()) not in self._known:
            self._known[key] = JumpsByRow.of(map(self.intensity.jumps_at, places))
        return self._known[key]

    def seen(self, classes: Ints) -> Jumps | JumpsByRow:
        """The jumps at the observed values of these classes."""
        return self.at(self.data.points)[classes] if self.varies else self.intensity.jumps

    @cached_property
    def unseen(self) -> tuple[JumpsByRow, Floats]:
        """The different jumps over the base, and the share of the base that has each.

        Sums over them are good to about 1e-6 on the line. In R^d they are quasi-Monte Carlo.
        """
        if not self.varies:
            return self.at(None), np.ones(1)
        if isinstance(self.intensity.base, ContinuousBase):
            places, weights = self._rule_on_line()
        else:
            base = self.intensity.discretized().base
            places, weights = base.points, base.weights
        jumps = self.at(places)
        return JumpsByRow.of(jumps.kinds), np.bincount(jumps.index, weights).astype(np.float64)

    @cached_property
    def mean(self) -> float:
        """The expected total mass."""
        jumps, shares = self.unseen
        return float(shares @ [kind.mean for kind in jumps.kinds])

    @cached_property
    def mean_error(self) -> float:
        """How far the sums over the base are off, relatively, judged by the intensity's mean."""
        return 1e-6 + abs(self.mean / self.intensity.mean - 1) if self.varies else 0.0

    def _rule_on_line(self) -> tuple[Floats, Floats]:
        """Gauss rules in the base's normal score, on intervals adapted to ψ_x at likely u."""
        base = self.intensity.base
        u = np.geomspace(1e-2, 1e2 * max(self.data.n, 1), 5) / self.intensity.mean

        def psi(places: Floats) -> Floats:
            jumps = JumpsByRow.of(map(self.intensity.jumps_at, places.tolist()))
            return np.array([kind.laplace_exponent(u) for kind in jumps.kinds])[jumps.index]

        def sample(_: Ints, z: Floats) -> Floats:
            if len(z) > _MOST_INTERVALS:
                raise SolverError("The jumps vary too irregularly over the base to be integrated.")
            values = psi(places_at(base, z.ravel())).reshape(*z.shape, -1)
            return values / totals * np.exp(-z * z / 2)[..., None]

        def judge(mesh: Mesh) -> tuple[Ints, Floats]:
            rough = chebyshev.roughness(mesh.values.swapaxes(1, 2)).max(axis=1)
            errors = rough * (mesh.right - mesh.left)
            return 1 + (errors > 1e-7), errors

        def end(sign: float) -> float:
            """The score beyond which the jumps hold no mass, or the base has no more places."""
            scores = sign * np.arange(WIDEST_SCORE, _LAST_SCORE)
            for z in scores[:-1]:
                here, further = places_at(base, np.array([z, z + sign]))
                share = (psi(np.array([here])) / totals).max() * np.exp(-z * z / 2)
                if share < 1e-7 or not low < further < high:
                    return z
            return scores[-1]

        low, high = base.distribution.support
        on_lattice = psi(lattice_places(base)).T
        totals = on_lattice @ LATTICE_WEIGHTS
        edges = np.union1d([end(-1), end(1)], abrupt_scores(on_lattice))
        mesh = chebyshev.refine(sample, judge, np.zeros(len(edges) - 1, int), edges[:-1], edges[1:])
        nodes, weights = leggauss(15)
        middles, halves = np.array([mesh.right + mesh.left, mesh.right - mesh.left])[..., None] / 2
        z = (middles + halves * nodes).ravel()
        weights = (halves * weights).ravel() * np.exp(-z * z / 2)
        return places_at(base, z), weights / weights.sum()


def log_exponents(jumps: JumpsByRow, shares: Floats, log_u: Floats) -> Floats:
    """log ψ(u) for the mixture of the kinds of jumps with these shares."""

    def integrated(_: Ints, log_u: Floats) -> Floats:
        with np.errstate(over="ignore"):
            psi = shares @ [in_groups(kind.laplace_exponent_at_log, log_u) for kind in jumps.kinds]
        return np.log(np.clip(psi, 1e-300, 1e300))[:, None]

    return interpolated(integrated, np.zeros(len(log_u), np.int64), log_u, 1e-14, _ROUNDING)[:, 0]


def log_moments(
    jumps: Jumps | JumpsByRow, counts: Floats, log_u: Floats, atol: float = _ROUNDING
) -> Floats:
    """(N, 2): log of τ_m(u) over the peak of s^m e^(−us), and of u/m times the law's mean.

    Each costs an integral, so they are interpolated where many counts share a tilt, and where many
    tilts share a count.
    """
    by_row = TiltedLaws(jumps, counts, log_u).by_row

    def integrated(kinds: Ints, counts: Floats, log_u: Floats) -> Floats:
        laws = TiltedLaws(JumpsByRow(by_row.kinds, kinds)[np.arange(len(kinds))], counts, log_u)
        return np.column_stack([laws.panels.log_totals, laws.log_means + log_u - np.log(counts)])

    def at_log_counts(kinds: Ints, log_counts: Floats, log_u: Floats) -> Floats:
        return in_groups(integrated, kinds, np.exp(log_counts), log_u)

    def along_tilts(kinds: Ints, log_u: Floats, log_counts: Floats) -> Floats:
        return _along(at_log_counts, kinds, log_counts, log_u, atol)

    return _along(along_tilts, by_row.index, log_u, np.log(counts), atol)


def _along(
    function: Callable[[Ints, Floats, Floats], Floats],
    kinds: Ints,
    fixed: Floats,
    x: Floats,
    atol: float,
) -> Floats:
    """`function(kinds, fixed, x)`, interpolated in x."""
    # A complex number holds the pair, so that one sort finds the equal pairs.
    lines, rows = np.unique(kinds + 1j * fixed, return_inverse=True)

    def on_lines(rows: Ints, x: Floats) -> Floats:
        return function(lines.real[rows].astype(np.int64), lines.imag[rows], x)

    return interpolated(on_lines, rows, x, _ROUNDING, atol)
