"""The law of U for any jumps, from a table: every value costs one integral for each count."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.optimize import brentq

from priormerge.arrays import Floats
from priormerge.errors import SolverError
from priormerge.numerics import chebyshev

# At each log u, a row: the log density of log U, up to a constant; its slope; then any
# further smooth functions to tabulate.
Terms = Callable[[Floats], Floats]

_DEPTH = 45.0  # the table ends this far, in logs, below the density's peak
_TOLERANCE = 1e-8
_MOST_PANELS = 200


@dataclass(frozen=True, eq=False)
class LatentTable:
    """The `Terms` as piecewise polynomials in t = log u - log_mode."""

    log_mode: float
    edges: Floats
    series: Floats  # (coefficients, panels, terms)

    def terms(self, t: Floats) -> Floats:
        """The terms, in a new last axis; constant outside the table."""
        t = np.clip(t, self.edges[0], self.edges[-1])
        index = np.searchsorted(self.edges[1:-1], t)
        left, right = self.edges[index], self.edges[index + 1]
        local = (2 * t - left - right) / (right - left)
        return np.asarray(chebval(local[..., None], self.series[:, index], tensor=False), float)

    def log_density(self, t: Floats) -> Floats:
        """Beyond the table, where there is next to no mass, it falls along its last slope."""
        terms = LatentTable(self.log_mode, self.edges, self.series[..., :2]).terms(t)
        beyond = t - np.clip(t, self.edges[0], self.edges[-1])
        return terms[..., 0] - np.abs(terms[..., 1] * beyond)


def tabulate(terms: Terms, start: float, n: int, k: int) -> LatentTable:
    """Tabulate over the bulk of log U, which is sought outwards from `start`."""
    # U is a Gamma(n) variable over the total mass, so its logarithm is at least this wide.
    least_spread = n**-0.5
    modes = _modes(terms, start, least_spread)
    heights = terms(modes)[:, 0]
    log_mode, peak = float(modes[heights.argmax()]), heights.max()
    modes = modes[heights > peak - _DEPTH]
    ends = _ends(terms, modes[[0, -1]], peak, least_spread)
    # However wide the law, its features near the mode are about 1 wide.
    ladder = np.outer([-1, 1], 4.0 ** np.arange(2, 17)).ravel()
    low, high = ends - log_mode
    ladder = ladder[(low < 2 * ladder) & (2 * ladder < high)]
    edges = np.unique(np.concatenate([[low, high], modes - log_mode, ladder]))

    noise = min(1e-9 * k + 1e-14 * (1 + np.abs(ends).max()) * (n * k) ** 0.5, 0.5)
    left, right, before = edges[:-1], edges[1:], np.full(len(edges) - 1, np.inf)
    lefts, tables = [], []
    while len(left):
        if len(left) > _MOST_PANELS:
            raise SolverError("The density of the latent variable U is too irregular to tabulate.")
        offsets = chebyshev.nodes(left, right)
        values = terms(log_mode + offsets.ravel()).reshape(*offsets.shape, -1)
        values[..., 0] -= peak
        rough = chebyshev.roughness(values[..., 0])
        importance = np.exp(np.minimum(values[..., 0].max(axis=1), 0) / 3)
        split = (rough * importance > _TOLERANCE) & ((rough > noise) | (rough < before / 4))
        split &= right - left > least_spread
        lefts.append(left[~split])
        tables.append(values[~split])
        (left, right), before = (
            chebyshev.halves(left[split], right[split]),
            np.tile(rough[split], 2),
        )
    left = np.concatenate(lefts)
    order = np.argsort(left)
    series = np.einsum("pnt,nc->cpt", np.concatenate(tables)[order], chebyshev.TO_SERIES)
    return LatentTable(log_mode, np.append(left[order], edges[-1]), series)


def _modes(terms: Terms, start: float, least_spread: float) -> Floats:
    for reach in (32, 1024, 2**20, 2**32):
        steps = np.geomspace(2, reach, round(np.log2(reach)))
        grid = start + np.concatenate([-steps[::-1], [0], steps])
        slopes = terms(grid)[:, 1]
        if slopes[0] > 0 > slopes[-1]:
            break
    else:
        raise SolverError("The density of the latent variable U has no mode within reach.")
    known = dict(zip(grid, slopes, strict=True))

    def slope(log_u: float) -> float:
        return np.arcsinh(known[log_u] if log_u in known else terms(np.array([log_u]))[0, 1])

    falls = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0))
    return np.array([brentq(slope, grid[i], grid[i + 1], xtol=least_spread / 2) for i in falls])


def _ends(terms: Terms, modes: Floats, peak: float, least_spread: float) -> Floats:
    """A point beyond each outer mode at which the density has become negligible."""
    signs, reach = np.array([-1.0, 1.0]), np.full(2, 10 * least_spread)
    for _ in range(40):
        fall = peak - terms(modes + signs * reach)[:, 0]
        if (fall > _DEPTH).all():
            return modes + signs * reach
        # The step that a parabola would need, but short of where a double exponential plunges.
        growth = np.clip(np.sqrt(1.3 * _DEPTH / np.maximum(fall, 1e-3)), 1.3, 2 + 2 / reach)
        reach = np.where(fall > _DEPTH, reach, reach * growth)
    raise SolverError("The density of the latent variable U does not fall off.")
