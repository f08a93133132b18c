"""A batch of bell-shaped laws on one short grid, where draws need only two or three digits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from priormerge.arrays import Floats, Ints
from priormerge.numerics.numeric_law import LogDensity

# The trapezoid rule in s, where t is sinh(s) times this many standard deviations.
_STRETCH = 1.7
_NODES, _STEP = np.linspace(-3, 3, 40, retstep=True)
_MOST_IN_ENDS, _MOST_ROUGHNESS = 1e-5, 1e-3
_ROW_STRIDE = 32.0  # wider than the range of scores, so that one sorted key orders all rows


@dataclass(frozen=True, eq=False)
class GridLaw:
    """Stands in for a `NumericLaw`, at a tenth of the cost."""

    log_total: Floats
    scales: Floats
    scores: Floats

    @classmethod
    def of(cls, log_density: LogDensity, deviations: Floats) -> "GridLaw | None":
        """From rough standard deviations about modes at 0. None unless the grid suits every law."""
        scales = _STRETCH * deviations
        logs = log_density(np.arange(len(scales)), np.outer(scales, np.sinh(_NODES)))
        peaks = logs.max(axis=1)
        masses = np.exp(logs - peaks[:, None]) * np.cosh(_NODES)
        totals = masses.sum(axis=1)
        masses /= totals[:, None]
        roughness = np.abs(2 * masses[:, ::2].sum(axis=1) - 1)
        if not (masses[:, [0, -1]].max() < _MOST_IN_ENDS and roughness.max() < _MOST_ROUGHNESS):
            return None
        scores = ndtri(np.cumsum(masses[:, :-1], axis=1).clip(1e-13, 1 - 1e-13))
        return cls(peaks + np.log(totals * _STEP * scales), scales, scores)

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        """(R, Q): the quantiles Φ(z) of those rows."""
        keys = _ROW_STRIDE * np.arange(len(self.scores))[:, None] + self.scores
        z = np.clip(z, self.scores[rows, :1], self.scores[rows, -1:])
        edges = np.tile(_NODES[:-1] + _STEP / 2, len(keys))
        found = np.interp(_ROW_STRIDE * rows[:, None] + z, keys.ravel(), edges)
        return self.scales[rows, None] * np.sinh(found)
