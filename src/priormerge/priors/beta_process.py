"""Priors for presences: each unit holds each label independently, with its jump as the chance."""

import math
from dataclasses import dataclass, replace
from typing import Self

from scipy.special import betaln

from priormerge.crm.jumps import StableBetaJumps
from priormerge.data.survey import Survey
from priormerge.errors import InputError
from priormerge.numerics.special import log_rising
from priormerge.priors.calls import parse_call
from priormerge.priors.normalized_crm import NormalizedCRM, read_jumps
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.strings import as_prior, asks_for_fit, names_beta_jumps

_LARGEST_SIGMA = 0.999


@dataclass(frozen=True, kw_only=True)
class BetaProcess(NormalizedCRM):
    """Beta or stable-beta jumps, which a survey takes as they are (Teh and Görür, 2009)."""

    jumps: StableBetaJumps

    @classmethod
    def of(cls, prior: object, survey: Survey) -> Self:
        """From the jumps, a CRM that has them, or a string such as `stable_beta(fit)`."""
        if isinstance(prior, str) and names_beta_jumps(prior):
            if asks_for_fit(call := parse_call(prior)) and not call.named:
                return cls.fit(survey, is_stable="stable" in call.key)
            prior = read_jumps(call)
        elif isinstance(prior, str) and "jumps" in prior:
            prior = as_prior(prior)
        jumps = prior.jumps if isinstance(prior, NormalizedCRM) and not prior.base else prior
        if not isinstance(jumps, StableBetaJumps):
            raise InputError(
                'A survey needs beta or stable-beta jumps, such as "beta(alpha=8, '
                f'concentration=1)" or "stable_beta(fit)", not {prior}.'
            )
        return cls(jumps=jumps)

    @classmethod
    def fit(cls, survey: Survey, is_stable: bool, shortfall: float = 0.0) -> Self:
        """The jumps of greatest likelihood; or the largest σ that is within `shortfall` of it."""
        from scipy.optimize import brentq, minimize_scalar

        m = survey.incidence.sizes
        if not (((m > 1) & (m < survey.units)).any() or (len(m) > 1 and not is_stable)):
            raise InputError(
                "There is no fit, since no label is in more than one unit and fewer than all. "
                'Give the priors, such as "beta(alpha=8, concentration=1)".'
            )

        def loss(sigma: float) -> float:
            return _best_at(survey, sigma)[1]

        sigma = 0.0
        if is_stable:
            found = minimize_scalar(loss, bounds=(0, _LARGEST_SIGMA), options={"xatol": 1e-7})
            sigma, limit = min(0.0, found.x, key=loss), found.fun + shortfall
            if shortfall and loss(_LARGEST_SIGMA) > limit:
                sigma = brentq(lambda sigma: loss(sigma) - limit, sigma, _LARGEST_SIGMA)
        return cls(jumps=_best_at(survey, sigma)[0])

    @property
    def title(self) -> str:
        return "stable-beta process" if self.jumps.sigma else "beta process"

    def unseen(self, units: int) -> StableBetaJumps:
        """The jumps (1 − s)^T ρ(s) of the labels that are in none of T units."""
        jumps, c = self.jumps, self.jumps.concentration
        fall = log_rising(c + jumps.sigma, 1 - jumps.sigma)
        fall -= log_rising(c + jumps.sigma + units, 1 - jumps.sigma)
        return replace(jumps, alpha=jumps.alpha * math.exp(fall), concentration=c + units)

    def new_labels(self, units: int, more: int) -> float:
        """The mean of the Poisson number of new labels in `more` units after so many."""
        left = self.unseen(units)
        return left.alpha * _labels_per_alpha(left.concentration, left.sigma, more)

    def __str__(self) -> str:
        shared = {"alpha": self.jumps.alpha, "concentration": self.jumps.concentration}
        if self.jumps.sigma == 0:
            return self._spelled("beta", **shared)
        return self._spelled("stable_beta", **shared, sigma=self.jumps.sigma)


def _labels_per_alpha(concentration: float, sigma: float, units: int) -> float:
    """A unit brings α times the chance of a new label under this Pitman-Yor process."""
    return PitmanYor(theta=concentration, sigma=sigma).expected_clusters(units)


def _best_at(survey: Survey, sigma: float) -> tuple[StableBetaJumps, float]:
    """The fit with this σ, and minus its log-likelihood up to a constant. α gives the k seen."""
    from scipy.optimize import minimize_scalar

    units, m, labels = survey.units, survey.incidence.sizes, survey.incidence.multiplicities

    def loss(log_power: float) -> float:
        power = math.exp(log_power)
        logs = betaln(m - sigma, units - m + power) - betaln(1 - sigma, power)
        return survey.k * math.log(_labels_per_alpha(power - sigma, sigma, units)) - labels @ logs

    found = minimize_scalar(loss, bounds=(-15, 25), options={"xatol": 1e-7})
    concentration = math.exp(found.x) - sigma
    alpha = survey.k / _labels_per_alpha(concentration, sigma, units)
    return StableBetaJumps(alpha=alpha, concentration=concentration, sigma=sigma), found.fun
