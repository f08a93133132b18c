"""Any posterior given its latent variable, as independent parts whose tails can be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.pairs import SMALLEST_LATENT
from priormerge.measures.data import Data
from priormerge.measures.jumps.batches import Batch, GammaJumpBatch, GammaLawBatch
from priormerge.posteriors.crm_posterior import CRMPosterior
from priormerge.priors.prior import GammaFormPrior, Prior


@dataclass(frozen=True, eq=False)
class Parts:
    """A scaled posterior at Q values of its latent variable.

    `unseen` has the Q Lévy measures at unseen values. `seen` has the laws of the jump at a value
    of each count class, the classes running fastest; it is None without data.
    """

    unseen: Batch
    seen: Batch | None

    @property
    def seen_means(self) -> Floats:
        count = len(self.unseen.means)
        return self.seen.means.reshape(count, -1) if self.seen else np.zeros((count, 0))


@dataclass(frozen=True, eq=False)
class Side:
    """A posterior as a function of a normal score, with which its unseen mass increases."""

    at_scores: Callable[[Floats], Parts]
    is_random: bool
    #: The chance of a new value, then of one value of each count class, and their relative error.
    predictive: Floats
    predictive_error: float
    steps: Floats


def side_of(prior: Prior, data: Data) -> Side:
    form = prior.gamma_form()
    return _gamma_side(form, data) if form else _general_side(prior, data)


def _gamma_side(form: GammaFormPrior, data: Data) -> Side:
    law = form.latent_law(np.array([float(data.n)]), np.array([float(data.k)]))
    shapes, posterior = data.sizes - form.sigma, form.posterior(data)

    def at_scores(z: Floats) -> Parts:
        latent = np.maximum(law.at_scores(np.zeros(1, np.int64), z)[0], SMALLEST_LATENT)
        rates = latent + shapes @ data.multiplicities
        seen = GammaLawBatch(np.tile(shapes, len(z)), np.repeat(rates, len(shapes)))
        return Parts(GammaJumpBatch(form.sigma, rates, latent / rates), seen if data.n else None)

    predictive = np.append(posterior.new_value_probability, posterior.predictive_weights)
    return Side(at_scores, bool(law.is_random[0]), predictive, 1e-9, law.steps(0))


def _general_side(prior: Prior, data: Data) -> Side:
    posterior = cast(CRMPosterior, prior.posterior(data))
    unseen = posterior.given_scores(np.array([-1.0, 1.0])).scaled_unseen().means
    direction = 1.0 if unseen[1] >= unseen[0] else -1.0

    def at_scores(z: Floats) -> Parts:
        given = posterior.given_scores(direction * z)
        return Parts(given.scaled_unseen(), given.scaled_seen() if data.n else None)

    predictive = np.append(posterior.new_value_probability, posterior.predictive_weights)
    return Side(at_scores, data.n > 0, predictive, 1e-6, np.zeros(0))
