"""BL between the two mean measures, which bounds W_BL below, and between the two predictives."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.pairs import Given, PosteriorPair
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.special import total_seen_shape

_ODDS_ERROR = 1e-9


@dataclass(frozen=True, eq=False)
class Means:
    """BL(E μ, E μ′), and E μ − E μ′ at an atom of each count class, (S, C)."""

    distance: Estimate
    seen_difference: Floats


def mean_measures(pair: PosteriorPair, rtol: float) -> Means:
    """The mean weight at an atom is linear in its count, so two expectations give them all."""
    n, k = pair.histograms.n, pair.histograms.k

    def parts(given: Given) -> Estimate:
        firsts, repeats = k[given.rows, None], (n - k)[given.rows, None]
        at_singleton, per_repeat = given.seen_difference_line
        other_new = given.second.new * (not pair.space.same_base)
        return Estimate.rounded(np.array([firsts * at_singleton, repeats * per_repeat, other_new]))

    means = pair.expect(parts, rtol / 8)
    at_singleton, per_repeat = means.value[:2] / np.maximum([k, n - k], 1)
    seen = at_singleton[:, None] + (pair.histograms.sizes - 1) * per_repeat[:, None]
    found = pair.space.bounded_lipschitz(
        pair.rows, means.value[2, :, None], seen[:, None], rtol / 2
    )
    error = found.error[:, 0] + 2 * means.error.sum(axis=0)
    return Means(Estimate(found.value[:, 0], error), seen)


def predictive_distance(pair: PosteriorPair, rtol: float) -> Estimate:
    """A predictive is the mean measure given the V at which V/c is the chance of a new value."""
    n, k = pair.histograms.n, pair.histograms.k
    latents = []
    for prior, law in zip(pair.priors, pair.laws, strict=True):
        latent = law.at_scores(pair.rows, np.zeros(1))[:, 0]
        rows = np.flatnonzero(law.is_random & (n > 0))
        if rows.size:
            seen_shape = total_seen_shape(n[rows], k[rows], prior.sigma)
            latent[rows] = prior.new_value_odds(n[rows], k[rows]) * seen_shape
        latents.append(latent[:, None])
    given = pair.given(pair.rows, *latents)
    found = pair.mean_distance(given, rtol / 2)[:, 0]
    sides = (given.first, given.second)
    movable = sum((side.new * side.seen_shape / side.rate)[:, 0] for side in sides)
    return Estimate(found.value, found.error + 2 * _ODDS_ERROR * movable * pair.is_random)
