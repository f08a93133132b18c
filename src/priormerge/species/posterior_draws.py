"""Draws of what one prior concludes, allowing for the uncertainty of a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.observations import Data
from priormerge.numerics.expectation import WIDEST_SCORE
from priormerge.posteriors.functionals import DrawnJumps, draw_gamma_form
from priormerge.posteriors.posterior import Posterior
from priormerge.priors.families import fitted_family
from priormerge.priors.prior import Prior
from priormerge.priors.prior_batch import PriorBatch
from priormerge.priors.uncertainty import plausible_members

_DRAWS_AT_ONCE = 20_000
_MOST_POISSON = 1e18  # that NumPy draws
_GENERAL_MEMBERS = 10  # each costs a posterior by quadrature


@dataclass(frozen=True, eq=False)
class Batch:
    """Draws of a posterior's jumps, from which each conclusion takes its own.

    Without data, `jumps` follow one imagined observation: that is new, and teaches nothing.
    """

    jumps: DrawnJumps
    posterior: Posterior
    more: Sequence[int]
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.jumps.seen)

    def unseen_share(self) -> Floats:
        """The share of the labels not yet seen."""
        return self.jumps.unseen_share if self.posterior.data.n else np.ones(len(self))

    def richness(self) -> Floats:
        """The number of labels, seen or not."""
        if self.posterior.richness == np.inf:
            return np.full(len(self), np.inf)
        means = np.minimum(self.jumps.unseen_labels, _MOST_POISSON)
        unseen = self.rng.poisson(means) + (self.jumps.unseen_labels - means)
        return max(self.posterior.data.k, 1) + unseen

    def new_labels(self) -> Floats:
        """A row for each number of further observations."""
        first = int(self.posterior.data.n == 0)
        return first + np.array([self.jumps.new_values(m - first, self.rng) for m in self.more])


def allows_for_fit(prior: Prior, data: Data) -> bool:
    """Whether the prior was fitted to these data, by a family that can say how surely."""
    family = fitted_family(prior, data)
    return bool(family and family.axes)


def draw_batches(
    prior: Prior, posterior: Posterior, more: Sequence[int], size: int, rng: np.random.Generator
) -> Iterator[Batch]:
    """`size` draws from the posterior; under a fit to these data, with its parameters drawn too."""
    data = posterior.data if posterior.data.n else Data.from_histogram({1: 1})
    members, weights = [prior], np.ones(1)
    if (family := fitted_family(prior, data)) and family.axes:
        members, weights = plausible_members(family, prior, data, rng)
    for start in range(0, size, _DRAWS_AT_ONCE):
        for jumps in _draw(members, weights, data, min(size - start, _DRAWS_AT_ONCE), rng):
            yield Batch(jumps, posterior, more, rng)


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
    prior_batch = PriorBatch([forms[pick] for pick in picks], is_rough=True)
    law = prior_batch.latent_law(
        np.full(len(picks), float(data.n)), np.full(len(picks), float(data.k))
    )
    scores = rng.standard_normal((size, 1)).clip(-WIDEST_SCORE, WIDEST_SCORE)
    return [draw_gamma_form(law.at_scores(rows, scores)[:, 0], prior_batch.sigma[rows], data, rng)]


def _resampled(weights: Floats, size: int, rng: np.random.Generator) -> np.ndarray:
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(size) + rng.random()) / size)
