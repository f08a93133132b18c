"""Piece by piece: a lower bound on labels, from the law of each jump by itself.

A sum of 1-Lipschitz functions of single jumps is 1-Lipschitz for total variation. For one piece
let D(t) be the difference between the two sides of E Σ (s − t)₊. Whatever the thresholds
t₁ < t₂, some such function gains |D(0) − D(t₁)| + |D(t₁) − D(t₂)| + |D(t₂)|. So the search for
the thresholds may be rough, and only the final expectation needs an error.
"""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.crm.gamma.gaps import jump_crossings
from priormerge.crm.jumps.areas import crossings
from priormerge.crm.jumps.batches import Averaged, Batch
from priormerge.distances.bounds.matched import Matched
from priormerge.distances.gamma_pair import GammaConditionalPair
from priormerge.distances.posterior_pair import ConditionalPair, PosteriorPair, Quantities
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp
from priormerge.posteriors.conditional import ChosenJumps, Conditional

_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_WEIGHTS /= _WEIGHTS.sum()
_OFFSETS = np.linspace(-3.0, 2.0, 11)
_ROUNDING = 1e-13
_LOG_ZERO = -1e30


def piece_by_piece(
    pair: PosteriorPair, rows: Ints, matched: Matched, seen_difference: Floats, rtol: float
) -> Floats:
    """The bound for the chosen data sets, from the parts of the matched coupling and the means."""
    histograms = pair.histograms[rows]
    multiplicities, mean_gaps = histograms.multiplicities, np.abs(seen_difference[rows])
    allowed = rtol * matched.cost.value[rows] / 4

    # A piece gains between its difference of means and its cost in the matched coupling. Only the
    # pieces with the most room between the two are searched.
    room = multiplicities * (matched.seen.value[rows] - mean_gaps)
    most = 64 if is_sharp(rtol) else 8
    best = np.argsort(-room, axis=1)[:, :most]
    at, rank = np.nonzero(np.take_along_axis(room, best, axis=1) > allowed[:, None] / most)
    classes = best[at, rank]
    if at.size:
        tolerance = allowed[at] / multiplicities[at, classes] / 4
        gains = _gain(pair, rows[at], histograms.sizes[at, classes], tolerance)
        mean_gaps[at, classes] = np.maximum(mean_gaps[at, classes], gains)

    unseen = np.abs((multiplicities * seen_difference[rows]).sum(axis=1))
    at = np.flatnonzero(matched.unseen.value[rows] - unseen > allowed)
    if at.size:
        unseen[at] = np.maximum(unseen[at], _gain(pair, rows[at], None, allowed[at]))
    return (multiplicities * mean_gaps).sum(axis=1) + unseen


def _gain(pair: PosteriorPair, rows: Ints, counts: Floats | None, tolerance: Floats) -> Floats:
    """A lower bound on the distance between the two laws of each piece.

    A piece is the jump at a value with one of the `counts`, or for None all the unseen jumps.
    """
    rough = pair.at_scores(rows, _SCORES)
    if isinstance(rough, GammaConditionalPair):
        thresholds = _searched_thresholds(rough, counts)
    else:
        thresholds = _crossing_thresholds(rough, counts)

    def falls(given: ConditionalPair, pieces: Ints) -> Quantities:
        found = _differences(given, None if counts is None else counts[pieces], thresholds[pieces])
        return {"falls": Estimate(np.diff(found.value, append=0.0), found.error)}

    means = pair.expect(falls, 0.0, rows=rows, atol=tolerance)["falls"]
    return (np.abs(means.value) - means.error).sum(axis=1)


def _jumps(side: Conditional, counts: Floats | None) -> Batch:
    if counts is None:
        return side.unseen_jumps()
    states = np.arange(side.new.size)
    return side.seen_jumps(ChosenJumps(states, np.repeat(counts, side.new.shape[1]), 0 * states))


def _differences(given: ConditionalPair, counts: Floats | None, log_thresholds: Floats) -> Estimate:
    """(R, Q, 1 + T): D at 0 and at each threshold."""
    states = np.arange(given.first.new.size).reshape(len(log_thresholds), -1, 1)
    rows, logs = np.broadcast_arrays(states, log_thresholds[:, None])
    own, other = (
        np.dstack([jumps.means[states], jumps.excess(rows, logs)])
        for jumps in (_jumps(given.first, counts), _jumps(given.second, counts))
    )
    return Estimate(own - other, _ROUNDING * (own + other)[..., :1])


def _crossing_thresholds(rough: ConditionalPair, counts: Floats | None) -> Floats:
    """(R, T): the logarithms of the sizes at which the two mean tails cross."""
    own, other = (Averaged(_jumps(side, counts), _WEIGHTS) for side in (rough.first, rough.second))
    rows, log_sizes = crossings(own, other)
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    thresholds = np.full((len(rough.rows), places.max(initial=0) + 1), _LOG_ZERO)
    thresholds[rows, places] = log_sizes
    return np.sort(thresholds)


def _searched_thresholds(rough: GammaConditionalPair, counts: Floats | None) -> Floats:
    """The same, several times faster, from a grid across the bulk of two gamma laws."""
    sides = (rough.first, rough.second)
    shapes = [
        np.maximum((0.0 if counts is None else counts[:, None]) - side.sigma, 0.0) + 0.4
        for side in sides
    ]
    logs = np.hstack([np.log(shape / side.rate) for shape, side in zip(shapes, sides, strict=True)])
    weights = np.tile(_WEIGHTS, 2) / 2
    centre = (logs @ weights)[:, None]
    variance = ((logs - centre) ** 2 @ weights)[:, None] + 2 / (shapes[0] + shapes[1])
    trials = np.clip(centre + np.sqrt(variance) * _OFFSETS, -340.0, 340.0)
    profile = _WEIGHTS @ _differences(rough, counts, trials).value[..., 1:]
    thresholds = np.column_stack([_peak(trials, profile), _peak(trials, -profile)])
    if counts is None:  # for σ near 1 the unseen tails cross far below the bulk
        middle = np.s_[:, [len(_SCORES) // 2]]
        ratios = rough.log_rate_ratio[middle], rough.log_new_ratio[middle]
        sizes = jump_crossings(rough.first.sigma, rough.second.sigma, *ratios)[:, 0]
        with np.errstate(divide="ignore"):
            crossed = np.log(sizes) - np.log(rough.first.rate[middle])
        thresholds = np.hstack([thresholds, np.fmax(crossed, _LOG_ZERO)])
    return np.sort(thresholds)


def _peak(places: Floats, heights: Floats) -> Floats:
    """Where each row peaks, by a parabola through its highest point and the two neighbours."""
    rows = np.arange(len(places))
    top = heights.argmax(axis=1).clip(1, places.shape[1] - 2)
    before, middle, after = (heights[rows, top + step] for step in (-1, 0, 1))
    bend = 2 * middle - before - after
    shift = np.divide(after - before, 2 * bend, out=np.sign(after - before), where=bend > 0)
    return places[rows, top] + shift.clip(-1, 1) * (places[:, 1] - places[:, 0])
