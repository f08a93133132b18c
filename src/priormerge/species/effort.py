"""How much more sampling a given coverage takes."""

import math

import numpy as np
from scipy.special import ndtri

from priormerge.checks import finite_number
from priormerge.errors import InputError
from priormerge.species.estimates import Estimates, Ranged
from priormerge.species.rare_counts import CHECKED_FOLD

COVERAGE = 0.95
_FOLDS = np.geomspace(1, 1 + CHECKED_FOLD, 24) - 1


def checked_coverage(coverage: object) -> float:
    """The share of a population that the labels seen are to make up."""
    share = finite_number("The coverage", coverage)
    if not 0 < share < 1:
        raise InputError(f"The coverage must lie between 0 and 1, such as 0.95, not {share:g}.")
    return share


def needed_for(coverage: float, now: Ranged, model: Estimates) -> Ranged:
    """The further observations, or units, until the unseen share falls from `now` to its goal.

    Each figure is infinite if it lies past the sizes at which predictions were checked.
    """
    found = model.found
    band = model.unseen_shares(found.classes.size * _FOLDS)
    band[:, 0] = now
    # Which of the unseen labels turn up is a matter of luck too.
    hits = np.outer(1 + _FOLDS, found.rates)
    squares = np.exp(-hits) @ (found.weights @ found.labels * found.classes.means(found.rates) ** 2)
    luck = (
        ndtri((1 + model.level) / 2)
        * np.sqrt(squares * found.classes.clumping)
        / found.classes.counts.n
    )
    band[1:] += [-luck, luck]
    heights = np.maximum.accumulate(-np.log(np.maximum(band, 1e-300)), axis=1)
    goal = -math.log1p(-coverage)
    logs = [np.interp(goal, row, np.log1p(_FOLDS), right=math.inf) for row in heights]
    return Ranged(*np.ceil(found.classes.size * np.expm1(logs)).tolist())
