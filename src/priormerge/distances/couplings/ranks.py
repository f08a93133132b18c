"""Jumps paired by rank: two CRMs that share the arrival times of one Poisson process.

The early arrivals are drawn one by one. The later ones, infinitely many and small, are described
by their expected mass in cells of time, so that no mass is lost however near 1 the index is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.couplings.marginals import RankedJumps

FEWEST_ARRIVALS = 200.0
_AMPLE_ARRIVALS, _ARRIVALS_A_PLACE = 500.0, 3.0
#: Gamma jumps that arrive this many typical times late carry e^-20 of the mass.
_TYPICAL_TIMES = 20.0
#: Log times: narrow cells for as long as jumps can be many, then ever wider ones.
_LOG_EDGES = np.append(np.arange(0, 32, 0.04), 32 * 1.01 ** np.arange(160))
#: Cells that are summed on places give only a covariance, for which fewer will do.
_STRIDE_ON_PLACES = 5
#: Below this typical time, most draws would miss the jumps that carry the mean.
_RARE = 0.3
_LOG_FLOOR = -600.0


@dataclass(frozen=True, eq=False)
class RankedPair:
    """Two sets of jumps, to be spread over so many `places`; 0 if each is a label of its own."""

    sides: tuple[RankedJumps, RankedJumps]
    places: int

    @property
    def horizon(self) -> float:
        """The expected number of jumps that are drawn one by one."""
        wanted = _TYPICAL_TIMES * max(side.typical_time for side in self.sides)
        most = _AMPLE_ARRIVALS + _ARRIVALS_A_PLACE * self.places
        return min(max(wanted, FEWEST_ARRIVALS), most)

    @property
    def rare_span(self) -> float:
        """How far before time 1, in logs, rare jumps that matter arrive; 0 if none is rare."""
        earliest = min(side.typical_time for side in self.sides)
        return 4 - float(np.log(earliest)) if earliest < _RARE else 0.0


@dataclass(frozen=True, eq=False)
class Arrivals:
    """One draw of a `RankedPair`.

    `sizes` (2, J) are the early jumps. In each later cell of time, `counts` (L,) jumps are
    expected, with the total `masses` (2, L).
    """

    sizes: Floats
    counts: Floats
    masses: Floats

    @property
    def variation(self) -> float:
        """The sum of |s − s′| over all the pairs of jumps."""
        return float(np.abs(np.subtract(*np.hstack([self.sizes, self.masses]))).sum())

    def spread(self, shares: Floats, rng: np.random.Generator) -> Floats:
        """(2, places): both sides' mass, when each pair of jumps picks a place by `shares`.

        The late jumps at a place are a normal pair with their exact means and covariance.
        """
        picks = np.repeat(np.arange(len(shares)), rng.multinomial(self.sizes.shape[1], shares))
        early = np.array([np.bincount(picks, sizes, len(shares)) for sizes in self.sizes])
        # A triangular root of the covariance, found without squaring, so that nothing cancels.
        root = np.transpose(np.linalg.qr((self.masses / np.sqrt(self.counts)).T, mode="r"))
        noise = root @ rng.standard_normal((2, len(shares))) * np.sqrt(shares)
        return early + self.masses.sum(axis=1)[:, None] * shares + noise

    def normal_error(self, stays: bool) -> float:
        """About how far the normal pairs of `spread` shift the law of an integral of μ − μ′.

        By Stein's method that is the ratio of the third to the second moment of the terms.
        """
        sizes = self.masses / self.counts
        terms = np.abs(sizes[0] - sizes[1]) if stays else sizes.max(axis=0)
        variance, third = self.counts @ terms**2, self.counts @ terms**3
        return float(min(np.sqrt(variance), third / variance)) if variance else 0.0


def draw_arrivals(
    pairs: Sequence[RankedPair], rng: np.random.Generator, may_rescale: bool
) -> tuple[list[Arrivals], float]:
    """Independent draws of the pairs, and the importance weight of the whole.

    Two nearly equal posteriors differ by jumps that are large but rare. So half of the draws get
    one more early arrival, and the weight, whose mean is 1, undoes that. If the caller
    `may_rescale` each side, sizes that would all underflow are enlarged.
    """
    horizons = [pair.horizon for pair in pairs]
    times = [horizon * (1 - rng.random(rng.poisson(horizon))) for horizon in horizons]
    spans = {index: span for index, pair in enumerate(pairs) if (span := pair.rare_span)}
    weight = 1.0
    if spans:
        if rng.random() < 0.5:
            index = rng.choice([*spans])
            extra = np.exp(-spans[index] * rng.random())
            times[index] = np.insert(times[index], rng.integers(len(times[index]) + 1), extra)
        densities = [_log_uniform(times[index], span).sum() for index, span in spans.items()]
        weight = 2 / (1 + float(np.mean(densities)))
    logs = [
        np.array([side.log_sizes(own) for side in pair.sides])
        for pair, own in zip(pairs, times, strict=True)
    ]
    if may_rescale:
        tops = np.hstack(logs).max(axis=1, keepdims=True)
        logs = [own - tops * (tops < _LOG_FLOOR) for own in logs]
    return [
        Arrivals(np.exp(own), *_late_cells(pair, horizon))
        for pair, horizon, own in zip(pairs, horizons, logs, strict=True)
    ], weight


def _log_uniform(times: Floats, span: float) -> Floats:
    return 1 / (span * times[(times <= 1) & (times >= np.exp(-span))])


def _late_cells(pair: RankedPair, horizon: float) -> tuple[Floats, Floats]:
    edges = horizon * np.exp(_LOG_EDGES[:: _STRIDE_ON_PLACES if pair.places else 1])
    after = np.array([side.mass_after(edges) for side in pair.sides])
    # The last cell holds all that is left, in jumps too many to vary.
    return np.diff(edges, append=1e3 * edges[-1]), np.maximum(-np.diff(after, append=0.0), 0.0)
