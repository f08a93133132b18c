"""Draws of what one prior concludes, allowing for the uncertainty of a fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.observations import Data
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.posteriors.functionals import DrawnJumps, draw_gamma_form
from priormerge.priors.families import fitted_family
from priormerge.priors.prior import Prior
from priormerge.priors.prior_batch import PriorBatch
from priormerge.priors.uncertainty import plausible_members

_DRAWS_AT_ONCE = 20_000
_GENERAL_MEMBERS = 10  # each costs a posterior by quadrature


class Outcomes(NamedTuple):
    """Draws, in the last axis. `new_values` has a row for each number of further observations."""

    unseen_share: Floats
    new_values: Floats
    entropy: Floats
    simpson: Floats


def allows_for_fit(prior: Prior, data: Data) -> bool:
    """Whether the prior was fitted to these data, by a family that can say how surely."""
    family = fitted_family(prior, data)
    return bool(family and family.axes)


def draw_outcomes(
    prior: Prior, data: Data, more: Sequence[int], size: int, rng: np.random.Generator
) -> Outcomes:
    """`size` draws from the posterior; under a fit to these data, with its parameters drawn too."""
    if data.n == 0:
        # The first observation is new, and teaches nothing about the weights.
        after = draw_outcomes(prior, Data.from_histogram({1: 1}), [m - 1 for m in more], size, rng)
        return after._replace(unseen_share=np.ones(size), new_values=after.new_values + 1)
    members, weights = [prior], np.ones(1)
    if (family := fitted_family(prior, data)) and family.axes:
        members, weights = plausible_members(family, prior, data, rng)
    parts = [
        (
            jumps.unseen_share,
            np.array([jumps.new_values(each, rng) for each in more]),
            jumps.entropy,
            jumps.simpson,
        )
        for start in range(0, size, _DRAWS_AT_ONCE)
        for jumps in _draw(members, weights, data, min(size - start, _DRAWS_AT_ONCE), rng)
    ]
    return Outcomes(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _draw(
    members: Sequence[Prior], weights: Floats, data: Data, size: int, rng: np.random.Generator
) -> list[DrawnJumps]:
    forms = [form for member in members if (form := member.gamma_form())]
    if len(forms) < len(members):
        picks = _resampled(weights, min(_GENERAL_MEMBERS, size), rng)
        owners = picks[np.arange(size) % len(picks)]
        return [
            members[pick].posterior(data).draw_jumps(int(count), rng)
            for pick, count in zip(*np.unique(owners, return_counts=True), strict=True)
        ]
    picks, rows = np.unique(_resampled(weights, size, rng), return_inverse=True)
    prior_batch = PriorBatch([forms[pick] for pick in picks])
    law = prior_batch.latent_law(
        np.full(len(picks), float(data.n)), np.full(len(picks), float(data.k))
    )
    scores = rng.standard_normal((size, 1)).clip(-WIDEST_SCORE, WIDEST_SCORE)
    return [draw_gamma_form(law.at_scores(rows, scores)[:, 0], prior_batch.sigma[rows], data, rng)]


def _resampled(weights: Floats, size: int, rng: np.random.Generator) -> np.ndarray:
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(size) + rng.random()) / size)
