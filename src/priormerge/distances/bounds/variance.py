"""The variance bound: paired jumps differ with mean zero, so the differences mostly cancel.

A coupling splits μ − μ′ into mass that is moved and a centred part that is independent on disjoint
sets, which the space bounds from its variance. That part lies at the places of one of the two
sides, so both ways round are tried.
"""

from typing import NamedTuple

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma.gaps import squared_gap
from priormerge.distances.gamma_pair import NEW, SEEN, GammaConditionalPair
from priormerge.distances.posterior_pair import ConditionalPair, PosteriorPair, Quantities
from priormerge.numerics.estimate import Estimate
from priormerge.spaces import MeanMeasure

_WAYS = ("first", "second")


class Fluctuation(NamedTuple):
    """The bound, and the mean standard deviation of μ(X) − μ′(X) under its coupling."""

    cost: Floats
    spread: Floats


class _Split(NamedTuple):
    """The cost (R, Q) of what is moved, and two measures for the rest: on the base, then on one
    atom of each count class, (R, Q, 1 + C).
    """

    moved: Floats
    variance: Floats
    variation: Floats


def variance_bound(pair: PosteriorPair, rows: Ints, moved: Floats, rtol: float) -> Fluctuation:
    """The bound for the chosen data sets. `moved` is E BL(P, P′) if AD's coupling is known."""
    rtol = max(rtol, 1e-3 if pair.is_closed_form else 1e-2)

    def moments(given: ConditionalPair, _: Ints) -> Quantities:
        if isinstance(given, GammaConditionalPair):
            splits = _under_adapted(pair, given)
        else:
            splits = _under_matched(pair, given, rtol)
        found: dict[str, Floats] = {}
        for way, split in zip(_WAYS, splits, strict=True):
            seen = pair.space.over_atoms(given.rows, split.variance[..., 1:])
            spread = np.sqrt(split.variance[..., 0] + seen)
            # By Cauchy–Schwarz, E √M(A) ≤ √(E ρ · E M(A)/ρ). With ρ² = M(X) little is lost.
            found |= {
                f"{way} spread": spread,
                f"{way} moved": split.moved,
                f"{way} variance": split.variance / np.maximum(spread, 1e-150)[..., None],
                f"{way} variation": split.variation,
            }
        return {name: Estimate.rounded(x, 10 * given.relative_error) for name, x in found.items()}

    judged = [f"{way} {name}" for way in _WAYS for name in ("spread", "moved")]
    expected = pair.expect(moments, rtol, judged, rows, pair.spread_noise[rows])
    means = {name: mean.high for name, mean in expected.items()}
    costs, spreads = [], []
    for way in _WAYS:
        spread = means[f"{way} spread"]
        variances = means[f"{way} variance"] * spread[:, None]
        variations = means[f"{way} variation"]
        centred = [
            pair.space.sites[row].fluctuation(_measure(variance, way), _measure(variation, way))
            for row, variance, variation in zip(rows, variances, variations, strict=True)
        ]
        costs.append(moved + means[f"{way} moved"] + centred)
        spreads.append(spread)
    best = np.argmin(costs, axis=0)
    return Fluctuation(np.choose(best, costs), np.choose(best, spreads))


def _under_adapted(pair: PosteriorPair, given: GammaConditionalPair) -> list[_Split]:
    """Couple the mean measures, leaving their common mass in place, and pair the jumps by rank.

    Then μ − μ′ = Σ (s − s′) δ(x) + Σ s′ (δ(x) − δ(y)), and the second sum costs BL(P, P′).
    """
    squares, splits = given.by_kinds(squared_gap) / given.first.rate, []
    is_real = given.first.histograms.multiplicities[:, None, :] > 0
    for side, sign in ((given.first, 1), (given.second, -1)):
        leaving_new = np.maximum(sign * given.surplus, 0.0) if pair.space.same_base else side.new
        leaving_seen = np.maximum(sign * given.seen_difference, 0.0)
        weighted = []
        for cost in (squares, given.kind_cost):
            cost = cost if sign > 0 else cost.swapaxes(0, 1)
            # Mass that leaves its place is charged for the dearer kind that it may meet.
            dearer_new = np.maximum(cost[NEW, SEEN] - cost[NEW, NEW], 0.0) * (side.seen_shape > 0)
            dearer_seen = np.maximum(cost[SEEN, NEW] - cost[SEEN, SEEN], 0.0)
            new = side.new * cost[NEW, NEW] + leaving_new * dearer_new
            seen = side.seen * cost[SEEN, SEEN, ..., None] + leaving_seen * dearer_seen[..., None]
            weighted.append(np.dstack([new, seen * is_real]))
        splits.append(_Split(np.zeros(side.new.shape), *weighted))
    return splits


def _under_matched(pair: PosteriorPair, given: ConditionalPair, rtol: float) -> list[_Split]:
    """Put one side's unseen jumps at the other's places, at their mass times BL(P₀, P₀′).

    What is left of μ − μ′ is its mean, which is moved too, and the centred part.
    """
    unseen, seen = given.paired_variances()
    variance = np.dstack([unseen, seen])
    variation = np.dstack([2 * given.unseen_gap, np.sqrt(seen)])
    base_distance, splits = float(pair.space.base_distance(rtol / 10).high), []
    for carried, weight_on_other_base in ((given.second, 0.0), (given.first, -1.0)):
        mean = pair.space.bounded_lipschitz(
            given.rows, weight_on_other_base * given.surplus, given.seen_difference, rtol / 10
        )
        splits.append(_Split(mean.high + carried.new * base_distance, variance, variation))
    return splits


def _measure(table: Floats, way: str) -> MeanMeasure:
    return MeanMeasure(table[0] * (way == "first"), table[0] * (way == "second"), table[1:])
