"""How sure a fit is: draws of a family's parameters, given the data."""

import contextlib
import math

import numpy as np
from scipy.special import softmax

from priormerge.arrays import Floats
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data
from priormerge.errors import InputError, SolverError
from priormerge.priors.families import Family
from priormerge.priors.prior import Prior
from priormerge.priors.prior_batch import log_likelihoods

_CANDIDATES, _ENOUGH, _LEAST_TO_ADAPT = 160, 50, 12
_MOST_ROUNDS = 40
_FREEDOM = 4  # of the t laws that propose the candidates


def plausible_members(
    family: Family, fit: Prior, data: Data, rng: np.random.Generator
) -> tuple[list[Prior], Floats]:
    """Members of the family on labels, and weights that make them a sample of its posterior.

    The hyperprior is flat in σ and in log(1 + concentration). The candidates come from a t law,
    which is moved and reshaped until their importance weights are even enough.

    For a finite family, γ/(1 + γ) takes the place of σ, and that times the expected labels is the
    concentration: one over the chance of a tie, about. Its edge γ = 0 is the Dirichlet process.
    """
    concentration, sigma = family.place(fit)
    if family.is_finite:
        sigma /= 1 + sigma
        concentration = concentration * sigma if sigma else getattr(fit, "alpha", None)
    concentration, dimension = concentration or 0.0, len(family.axes)
    centre = np.array([math.log1p(concentration), sigma])[:dimension]
    informative = min(data.k, data.n - data.k)
    spread = (
        math.sqrt(sigma / (1 + concentration) + 2 / informative),
        (1 if family.is_finite else 1 - sigma) / informative**0.5,
    )
    shape = np.diag(spread[:dimension])
    # Near γ = 0, the few members nearest to it set the upper end of the richness.
    count = _CANDIDATES * (3 if family.is_finite and sigma < 5 * spread[1] else 1)
    for _ in range(_MOST_ROUNDS):
        offsets, log_proposal = _t_points(count, dimension, rng)
        points = centre + offsets @ shape.T
        members = _members(family, points)
        rows = list(members)
        if len(rows) < _LEAST_TO_ADAPT:
            shape /= 2
            continue
        histograms = Histograms.of([data])[np.zeros(len(rows), dtype=np.int64)]
        logs = log_likelihoods(list(members.values()), histograms, is_rough=True)
        logs -= log_proposal[rows]
        weights = softmax(logs)
        if 1 / (weights @ weights) >= _ENOUGH:
            return list(members.values()), weights
        while 1 / (weights @ weights) < _LEAST_TO_ADAPT - 1:
            logs = logs / 2
            weights = softmax(logs)
        centre = weights @ points[rows]
        deviations = (points[rows] - centre) * np.sqrt(weights)[:, None]
        shape = np.linalg.qr(deviations).R.T
    raise SolverError(f"The uncertainty in the parameters of {fit} could not be found.")


def _t_points(count: int, dimension: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points spread evenly over a t law in one or two dimensions, and its log density there."""
    levels = (np.arange(count) + rng.uniform(0.1, 0.9)) / count
    angles = 2 * np.pi * (np.arange(count) * (5**0.5 - 1) / 2 + rng.random())
    radii = np.sqrt(_FREEDOM * (levels ** (-2 / _FREEDOM) - 1))
    points = (radii * [np.cos(angles), np.sin(angles)]).T[:, :dimension]
    return points, -(_FREEDOM + dimension) / 2 * np.log1p((points**2).sum(axis=1) / _FREEDOM)


def _members(family: Family, points: Floats) -> dict[int, Prior]:
    """The member at each point that lies within the family."""
    members = {}
    for row, (log_concentration, *sigma) in enumerate(points.tolist()):
        with contextlib.suppress(InputError, OverflowError):
            concentration = math.expm1(log_concentration)
            if concentration > family.least_concentration and all(0 <= x < 1 for x in sigma):
                if family.is_finite:
                    concentration, sigma = concentration / sigma[0], [sigma[0] / (1 - sigma[0])]
                members[row] = family.member(concentration, *sigma)
    return members
