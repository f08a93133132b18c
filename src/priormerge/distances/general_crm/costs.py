"""The matched coupling, the piece-by-piece bound and the mean measures, in one pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.bounds.matched import cost_of_moving
from priormerge.distances.general_crm.pair import GeneralPair
from priormerge.distances.general_crm.sides import Parts
from priormerge.measures.jumps.batches import Batch, Mixture
from priormerge.measures.jumps.gaps import Cuts, tail_gaps
from priormerge.numerics.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Costs:
    """`weights` is the second mean measure's on its base, then the differences by count class."""

    matched: Estimate
    pieces: Estimate
    unseen_gap: Estimate
    weights: Estimate


def expected_costs(pair: GeneralPair, base_distance: float, on_labels: bool, rtol: float) -> Costs:
    data = pair.data
    pieces = _piece_by_piece(pair) if on_labels else None
    shares = np.append(np.ones(5), data.sizes / max(data.n, 1))

    def costs(first: Parts, second: Parts) -> Estimate:
        new, other_new = first.unseen.means, second.unseen.means
        unseen = tail_gaps(first.unseen, second.unseen)
        matched = unseen + cost_of_moving(base_distance, new, other_new, unseen)
        if first.seen and second.seen:
            gaps = tail_gaps(first.seen, second.seen)
            matched += gaps.reshape(len(new), -1) @ data.multiplicities
        gain = pieces(first, second) if pieces else np.zeros(len(new))
        # The surplus is there only to be refined, and with it the differences by class.
        totals = [matched, gain, new - other_new, unseen, other_new]
        values = np.vstack([totals, (first.seen_means - second.seen_means).T])
        return Estimate(values, pair.quadrature_error * shares[:, None])

    means = pair.expect(costs, rtol, judged=3 if data.n else 4)
    return Costs(means[0], means[1], means[3], means[4:])


def _piece_by_piece(pair: GeneralPair) -> Callable[[Parts, Parts], Floats]:
    """The gain of one test function for each part, the same at every value of the latents."""

    def cuts(first: Batch, second: Batch) -> Cuts:
        return Cuts.between(Mixture(first, pair.rough_weights), Mixture(second, pair.rough_weights))

    own, other = pair.rough
    unseen_cuts = cuts(own.unseen, other.unseen)
    seen_cuts = cuts(own.seen, other.seen) if own.seen and other.seen else None

    def gain(first: Parts, second: Parts) -> Floats:
        total = unseen_cuts.areas(first.unseen, second.unseen)[:, 0]
        if seen_cuts and first.seen and second.seen:
            total += seen_cuts.areas(first.seen, second.seen) @ pair.data.multiplicities
        return total

    return gain
