"""Expectations over a standard normal score, for many integrands at once.

A latent variable is a smooth function of its normal score, so the trapezoid rule converges very
fast, except at kinks. Fourth differences find those, give the error, and say where to refine.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from priormerge.arrays import Floats, Ints
from priormerge.errors import SolverError
from priormerge.numerics.estimate import Estimate

#: A latent variable is followed this many standard deviations out, on the normal scale.
WIDEST_SCORE = 7.0

#: The cheap mode starts here. Subsamples and simulated futures differ among themselves by more.
ROUGH_RTOL = 1e-2
#: The reach and the step of the first rule. The fine one spares a few calls of the integrand.
_COARSE_START, _FINE_START = (3.0, 1.0), (5.0, 0.5)
_FINEST_STEP = 2.0**-12
_LEAST_STEP = 1e-12
_MOST_STEPS = 4000
#: How much larger than its last value the integrand is allowed to be in the tail beyond.
_TAIL_GROWTH = 20.0


Integrand = Callable[[Ints, Floats], Estimate]


def is_sharp(rtol: float) -> bool:
    """Whether searches for sharper bounds are made in full, rather than kept short."""
    return rtol < ROUGH_RTOL


def normal_rule(reach: float, size: int) -> tuple[Floats, Floats]:
    """Evenly spaced scores within ±reach, and their weights under the normal law."""
    scores = np.linspace(-reach, reach, size)
    weights = np.exp(-(scores**2) / 2)
    return scores, weights / weights.sum()


def expectation(
    integrand: Integrand,
    is_random: NDArray[np.bool_],
    rtol: float,
    *,
    atol: Floats | float = 0.0,
    judged: int | None = None,
    steps: Callable[[int], Floats] = lambda row: np.zeros(0),
    is_per_call: bool = False,
    surprise: float = 0.0,
) -> Estimate:
    """E integrand(Z) for each of S problems, as arrays of shape (K, S).

    `integrand(rows, scores)` gives K components of shape (K, len(rows), len(scores)). A problem
    that is not random is evaluated at the score 0 alone. Each of the first `judged` components (all
    by default) is refined to `rtol`, to `atol`, or to the integrand's own error, whichever comes
    first; the error returned is the one reached. `steps(row)` are the probabilities at which a
    discrete latent variable jumps. `is_per_call` says that the integrand costs about as much for
    many scores as for few. `surprise` is how far the judged components may move beyond the scores
    tried, however level they are within them.
    """
    floor = np.broadcast_to(atol, is_random.shape)
    fixed, random = np.flatnonzero(~is_random), np.flatnonzero(is_random)
    finished = [(fixed, integrand(fixed, np.zeros(1))[..., 0])] if fixed.size else []
    stepped = {row: levels for row in random.tolist() if (levels := steps(row)).size}
    finished += [_between_steps(integrand, row, levels, rtol) for row, levels in stepped.items()]
    if (smooth := np.setdiff1d(random, list(stepped))).size:
        start = _FINE_START if is_per_call else _COARSE_START
        finished += _refine(integrand, smooth, rtol, floor, slice(judged), surprise, *start)
    order = np.argsort(np.concatenate([rows for rows, _ in finished]))
    value = np.concatenate([part.value for _, part in finished], axis=1)[:, order]
    error = np.concatenate([part.error for _, part in finished], axis=1)[:, order]
    if not np.isfinite(value + error).all():
        raise SolverError("An expectation over the latent variable is not finite.")
    return Estimate(value, error)


def _between_steps(
    integrand: Integrand, row: int, levels: Floats, rtol: float
) -> tuple[Ints, Estimate]:
    """The midpoint rule on cells that end at the steps, checked against their halves.

    On even scores, a staircase can pass for a smooth curve.
    """
    scores = np.arange(-WIDEST_SCORE, WIDEST_SCORE, 1 / 16 if is_sharp(rtol) else 1 / 4)
    levels = levels[(levels > _LEAST_STEP) & (levels < 1 - _LEAST_STEP)]
    edges = np.union1d(levels[:: 1 + len(levels) // _MOST_STEPS], np.append(ndtr(scores), 1.0))
    rows, chances = np.array([row]), np.diff(edges)
    inside = ndtri(edges[:-1] + chances * np.array([[0.25], [0.5], [0.75]]))
    found = integrand(rows, inside.clip(-WIDEST_SCORE, WIDEST_SCORE).ravel())
    first, whole, second = np.split(found.value, 3, axis=-1)
    own_error = np.broadcast_to(found.error, found.value.shape) @ np.tile(chances / 3, 3)
    halves = (first + second) / 2
    return rows, Estimate(halves @ chances, np.abs(halves - whole) @ chances + own_error)


def _refine(
    integrand: Integrand,
    rows: Ints,
    rtol: float,
    floor: Floats,
    judged: slice,
    surprise: float,
    reach: float,
    step: float,
) -> list[tuple[Ints, Estimate]]:
    def sample(scores: Floats) -> Floats:
        found = integrand(rows, scores)
        return np.stack([found.value, np.broadcast_to(found.error, found.value.shape)])

    scores = np.arange(-reach, reach + step, step)
    samples = sample(scores)
    interpolation = np.zeros(samples.shape[1:3])
    finished = []
    while True:
        weights = normal_rule(scores[-1], len(scores))[1]
        values = samples[0]
        mean, own_error = values @ weights, samples[1] @ weights
        # A kink costs the rule at most 1/48 of the fourth differences that it causes.
        local = np.abs(np.diff(values, 4)) * weights[2:-2] / 12
        ends = np.abs(values[..., [0, -1]] - mean[..., None]).sum(axis=-1)
        tail = _TAIL_GROWTH * ndtr(scores[0] - step / 2) * ends
        tail[judged] += surprise * 2 * ndtr(scores[0]) * (scores[-1] < WIDEST_SCORE)
        error = local.sum(axis=-1) + tail + interpolation
        size = np.maximum(np.abs(mean), 1e-3 * np.abs(mean[judged]).max(axis=0))
        allowed = np.maximum(np.maximum(rtol * size / 2, floor[rows]), own_error)
        unsettled = (error > allowed)[judged].any(axis=0) & (step > _FINEST_STEP)
        finished.append((rows[~unsettled], Estimate(mean, error + own_error)[:, ~unsettled]))
        if not unsettled.any():
            return finished
        rows, samples = rows[unsettled], samples[:, :, unsettled]
        local, tail, allowed, interpolation = (
            part[:, unsettled] for part in (local, tail, allowed, interpolation)
        )
        if scores[-1] < WIDEST_SCORE and (tail > allowed / 4)[judged].any():
            beyond = scores[-1] + np.arange(step, 1 + step / 2, step)
            below, above = np.split(sample(np.concatenate([-beyond[::-1], beyond])), 2, axis=-1)
            samples = np.concatenate([below, samples, above], axis=-1)
            scores = np.concatenate([-beyond[::-1], scores, beyond])
            continue
        # Halve the step, but ask the integrand only where a cubic would not do.
        padded = np.pad(local, [(0, 0), (0, 0), (2, 2)], mode="edge")
        between = np.maximum(padded[..., 1:], padded[..., :-1])
        needed = (between > allowed[..., None] * step**0.5 / (8 * len(scores)))[judged].any((0, 1))
        middles = _cubic_middles(samples)
        step, scores = step / 2, np.linspace(scores[0], scores[-1], 2 * len(scores) - 1)
        if needed.any():
            middles[..., needed] = sample(scores[1::2][needed])
        interpolation = interpolation + between[..., ~needed].sum(axis=-1) / 2
        samples = np.insert(samples, np.arange(1, samples.shape[-1]), middles, axis=-1)


def _cubic_middles(samples: Floats) -> Floats:
    middles = (samples[..., 1:] + samples[..., :-1]) / 2
    curvature = np.pad(np.diff(samples[0], 2), [(0, 0), (0, 0), (1, 1)], mode="edge")
    middles[0] -= (curvature[..., 1:] + curvature[..., :-1]) / 16
    return middles
