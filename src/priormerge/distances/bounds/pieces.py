"""Piece by piece: a lower bound on labels, from the law of each jump by itself.

A sum of 1-Lipschitz functions of single jumps is 1-Lipschitz for total variation. For one piece
let D(t) be the difference between the two sides of E Σ (s − t)₊. Whatever the thresholds
t₁ < t₂, some such function gains |D(0) − D(t₁)| + |D(t₁) − D(t₂)| + |D(t₂)|. So the search for
the thresholds may be rough, and only the final expectation needs an error.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from priormerge.arrays import Floats, Ints
from priormerge.distances.pairs import Given, PosteriorPair, Side
from priormerge.measures.gamma.gaps import jump_crossings
from priormerge.measures.gamma.tails import integrated_tail
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp

_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_WEIGHTS /= _WEIGHTS.sum()
_OFFSETS = np.linspace(-3.0, 2.0, 11)
#: Past this count, a jump's law loses too many digits; its mean is used instead.
_LARGEST_COUNT = 1e6
_ROUNDING = 1e-13

#: E Σ (s − t)₊ on one side, (R, Q, T), for the pieces with the given counts (R,).
StopLoss = Callable[[Side, Floats, Floats], Floats]


def piece_by_piece(
    pair: PosteriorPair, rows: Ints, matched: Estimate, seen_difference: Floats, rtol: float
) -> Floats:
    """The bound for the chosen data sets, from the parts of the matched coupling and the means."""
    histograms = pair.histograms[rows]
    multiplicities, mean_gaps = histograms.multiplicities, np.abs(seen_difference[rows])
    allowed = rtol * matched.value[0, rows] / 4
    # A piece gains at most the matched coupling's cost, so few can gain much over their mean.
    room = multiplicities * (matched.value[2:, rows].T - mean_gaps)
    room[histograms.sizes > _LARGEST_COUNT] = 0.0
    most = 64 if is_sharp(rtol) else 8
    best = np.argsort(-room, axis=1)[:, :most]
    at, rank = np.nonzero(np.take_along_axis(room, best, axis=1) > allowed[:, None] / most)
    classes = best[at, rank]
    if at.size:
        tolerance = allowed[at] / multiplicities[at, classes] / 4
        gains = _piece_gap(pair, rows[at], histograms.sizes[at, classes], _seen_loss, tolerance)
        mean_gaps[at, classes] = np.maximum(mean_gaps[at, classes], gains)
    unseen = np.abs((multiplicities * seen_difference[rows]).sum(axis=1))
    at = np.flatnonzero(matched.value[1, rows] - unseen > allowed)
    if at.size:
        crossings = _unseen_crossings(pair.at_scores(rows[at], np.zeros(1)))
        gains = _piece_gap(pair, rows[at], np.zeros(at.size), _unseen_loss, allowed[at], *crossings)
        unseen[at] = np.maximum(unseen[at], gains)
    return (multiplicities * mean_gaps).sum(axis=1) + unseen


def _seen_loss(side: Side, counts: Floats, thresholds: Floats) -> Floats:
    shape, rate = (counts - side.sigma)[:, None, None], side.rate[..., None]
    x = rate * thresholds[:, None, :]
    # (s − t)₊ = s − t + (t − s)₊, and SciPy is much faster at the lower tail. Far out it cancels.
    x = np.minimum(x, shape + 12 * np.sqrt(shape) + 45)
    below = x * special.gammainc(shape, x) - shape * special.gammainc(shape + 1, x)
    return (shape - x + below) / rate


def _unseen_loss(side: Side, counts: Floats, thresholds: Floats) -> Floats:
    x = side.rate[..., None] * thresholds[:, None, :]
    return side.new[..., None] * integrated_tail(side.sigma, x)


def _unseen_crossings(given: Given) -> Floats:
    """(2, R): where the unseen tails cross, or 0. For σ near 1 that is far below the bulk."""
    sigmas = given.first.sigma, given.second.sigma
    crossings = jump_crossings(*sigmas, given.log_rate_ratio[:, 0], given.log_new_ratio[:, 0])
    return np.nan_to_num(crossings / given.first.rate).T.clip(0.0, 1e140)


def _piece_gap(
    pair: PosteriorPair,
    rows: Ints,
    counts: Floats,
    loss: StopLoss,
    tolerance: Floats,
    *hints: Floats,
) -> Floats:
    """A lower bound on the distance between the two laws of each piece; `hints` are thresholds."""

    def gaps(given: Given, pieces: Ints | slice, thresholds: Floats) -> Estimate:
        own, other = (
            loss(side, counts[pieces], thresholds) for side in (given.first, given.second)
        )
        return Estimate(own - other, _ROUNDING * (own + other)[..., :1])

    rough = pair.at_scores(rows, _SCORES)
    trials = _trial_thresholds(rough, counts)
    profile = np.einsum("rqt,q->rt", gaps(rough, slice(None), np.exp(trials)).value, _WEIGHTS)
    turns = np.exp([_peak(trials, sign * profile) for sign in (1, -1)])
    thresholds = np.sort(np.column_stack([np.zeros(len(rows)), *turns, *hints]))

    def steps(pieces: Ints, scores: Floats) -> Estimate:
        found = gaps(pair.at_scores(rows[pieces], scores), pieces, thresholds[pieces])
        falls = np.moveaxis(np.diff(found.value, append=0.0), -1, 0)
        return Estimate(falls, np.broadcast_to(found.error[..., 0], falls.shape))

    means = pair.average(steps, rows, 0.0, atol=tolerance)
    return (np.abs(means.value) - means.error).sum(axis=0)


def _trial_thresholds(given: Given, counts: Floats) -> Floats:
    """Evenly spaced log thresholds, (R, T), across the bulk of both sides' jumps."""
    sides = (given.first, given.second)
    shapes = [np.maximum(counts - side.sigma, 0.0)[:, None] + 0.4 for side in sides]
    logs = np.hstack([np.log(shape / side.rate) for shape, side in zip(shapes, sides, strict=True)])
    weights = np.tile(_WEIGHTS, 2) / 2
    centre = logs @ weights
    variance = (logs - centre[:, None]) ** 2 @ weights + 1 / (shapes[0] + shapes[1])[:, 0] * 2
    return np.clip(centre[:, None] + np.sqrt(variance)[:, None] * _OFFSETS, -340.0, 340.0)


def _peak(places: Floats, heights: Floats) -> Floats:
    """Where each row peaks, by a parabola through its highest point and the two neighbours."""
    rows = np.arange(len(places))
    top = heights.argmax(axis=1).clip(1, places.shape[1] - 2)
    before, middle, after = (heights[rows, top + step] for step in (-1, 0, 1))
    bend = 2 * middle - before - after
    shift = np.divide(after - before, 2 * bend, out=np.sign(after - before), where=bend > 0)
    return places[rows, top] + shift.clip(-1, 1) * (places[:, 1] - places[:, 0])
