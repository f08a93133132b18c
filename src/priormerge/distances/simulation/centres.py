"""A witness that sees spread: Φ(P) = BL(P, centre), which is 1-Lipschitz whatever the centre.

If one side is the other shrunk towards a point, the centre at that point attains the distance.
The search starts on the line through the two means, and then climbs the pilot's gradient.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.simulation.couplings import Paired
from priormerge.spaces.support_points import SupportPoints

#: How far beyond the tight mean to start, and how much more unseen mass to give the centre.
_BEYOND, _MORE = (0.0, 1.0, 5.0), (0.5, 3.0)
_STEP = 0.25


@dataclass(frozen=True, eq=False)
class PairedCells(Paired):
    """Draws sent to the N nodes of `support`, if there is one.

    `masses` (2, D, N) are each side's. `means` (2, 2, N) are the two predictives, as their seen and
    their unseen part. `bands` (N,) are those of the `RandomCells`.
    """

    support: SupportPoints | None
    masses: Floats
    means: Floats
    bands: Floats


@dataclass(frozen=True, eq=False)
class Centre:
    """The mean of the `tight` side, plus `shifts` times some measures.

    These are the difference of the means, and each part of the tight mean in each band.
    """

    tight: int
    shifts: Floats

    @classmethod
    def fitted(cls, pilot: Sequence[PairedCells], bands: int, steps: int) -> "Centre":
        """A centre from which the other side is much further than the tight one."""

        @cache
        def merit(centre: Centre) -> float:
            return sum(float(drawn.weights @ centre.gains(drawn)) for drawn in pilot[:2])

        on_line = [
            cls(tight, np.pad([beyond], (0, 2 * bands))) for tight in (0, 1) for beyond in _BEYOND
        ]
        more = np.repeat([0.0, 1.0], [1 + bands, bands])
        starts = [on_line[0], on_line[len(_BEYOND)], max(on_line, key=merit)]
        start = max(starts + [x._moved(size * more) for x in starts for size in _MORE], key=merit)
        # The bands need to move no further than the draws lie from the centre.
        assert pilot[0].support
        reach = min(2 * float(np.median(pilot[0].support.norms(start._offsets(pilot[0])[0]))), 1.0)
        lengths = _STEP * np.repeat([1.0, reach], [1, 2 * bands])
        centre, (drift, square) = start, np.zeros((2, len(lengths)))
        for step, drawn in enumerate(islice(cycle(pilot), steps)):
            slope = centre._slope(drawn)
            drift, square = 0.7 * drift + 0.3 * slope, 0.9 * square + 0.1 * slope**2
            sizes = lengths * (1 - step / steps) * (1 + np.abs(centre.shifts))
            centre = centre._moved(sizes * drift / np.sqrt(square + 1e-300))
        return max(start, centre, key=merit)

    def gains(self, drawn: PairedCells) -> Floats:
        """Φ of the other side less Φ of the tight one, in each draw."""
        assert drawn.support
        wide, tight = (drawn.support.norms(own) for own in self._offsets(drawn))
        return wide - tight

    def _moved(self, by: Floats) -> "Centre":
        return Centre(self.tight, self.shifts + by)

    def _slope(self, drawn: PairedCells) -> Floats:
        assert drawn.support
        wide, tight = (
            np.array([*map(drawn.support.potential, own)]) for own in self._offsets(drawn)
        )
        return self._measures(drawn) @ (drawn.weights @ (tight - wide))

    def _offsets(self, drawn: PairedCells) -> Floats:
        centre = drawn.means[self.tight].sum(axis=0) + self.shifts @ self._measures(drawn)
        return drawn.masses[[1 - self.tight, self.tight]] - centre

    def _measures(self, drawn: PairedCells) -> Floats:
        own, count = drawn.means[self.tight], len(self.shifts) // 2
        is_inside = (drawn.bands * count).astype(int) == np.arange(count)[:, None]
        difference = (own - drawn.means[1 - self.tight]).sum(axis=0)
        return np.vstack([difference, *(part * is_inside for part in own)])
