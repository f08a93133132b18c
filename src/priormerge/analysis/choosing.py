"""Which priors to compare when the user names none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from priormerge.analysis.settings import centre_and_spread, checked_priors
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.fitting import BoundaryFit
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.prior import Prior

_FAMILY_NAMES = ("Dirichlet", "generalized gamma", "Pitman-Yor")
_MATCHED_SIGMA = 0.25


@dataclass(frozen=True)
class Boundary:
    """A family whose likelihood is greatest on the edge of its parameters.

    `where` is "all singletons" or "a single species" if there is no fit, and otherwise the special
    case that the fit is: "the Dirichlet process" or "the normalized stable process".
    """

    family: str
    where: str


@dataclass(frozen=True)
class Choice:
    """The priors of an analysis, and where they came from.

    Attributes:
        kind: One of
            "given": by the user;
            "fitted": each family at its maximum partition likelihood;
            "matched": a Dirichlet process, and two priors with sigma > 0 that expect as many
            distinct values as were seen;
            "panel": dp(alpha=1), ngg(alpha=1, sigma=0.5) and py(theta=1, sigma=0.25), with, for
            numbers, a normal base that has the data's mean and standard deviation.
        boundaries: The fits that fell on a boundary. They are why labels get another kind than
            "fitted", if they do.
    """

    priors: tuple[Prior, ...]
    kind: Literal["given", "fitted", "matched", "panel"]
    boundaries: tuple[Boundary, ...] = ()

    @property
    def used_data(self) -> bool:
        """Whether the data had a say in the priors, which tends to bring them closer."""
        return self.kind != "given"

    @property
    def boundary_note(self) -> str | None:
        """The boundaries as one table cell."""
        notes = [f"{each.family} fit on the boundary: {each.where}" for each in self.boundaries]
        return "; ".join(notes) or None


def choose_priors(priors: Sequence[Prior] | None, data: Data, least: int = 2) -> Choice:
    """The priors given or, for None, three chosen from the data.

    Numbers get the panel. Labels get the three fitted families; the panel if no fit exists; and
    the matched priors if every fit is the same Dirichlet process, which leaves nothing to compare.
    """
    if priors is not None:
        return Choice(checked_priors(priors, least), "given")
    if data.n == 0:
        raise InputError("There are no observations to choose priors from. Name two or more.")
    if data.points is not None:
        return Choice(_panel(_normal_base(data)), "panel")
    try:
        dirichlet = DirichletProcess.fit(data)
        others = NormalizedGeneralizedGamma.fit(data), PitmanYor.fit(data)
    except BoundaryFit as edge:
        return _without_fit(edge.boundary)
    boundaries = tuple(
        Boundary(family, prior.special_case)
        for family, prior in zip(_FAMILY_NAMES[1:], others, strict=True)
        if prior.special_case
    )
    if all(prior.sigma == 0 for prior in others):
        # The fitted Dirichlet process itself expects the k observed, so it is the first of these.
        return Choice(_matched_priors(data.k, data.n), "matched", boundaries)
    return Choice((dirichlet, *others), "fitted", boundaries)


def matched_choice(clusters: float, n: int) -> Choice:
    """The matched priors; or the panel, if no prior expects so few or so many clusters."""
    if 1 < clusters < n:
        return Choice(_matched_priors(clusters, n), "matched")
    return _without_fit("a single species" if clusters == 1 else "all singletons")


def _without_fit(where: str) -> Choice:
    return Choice(_panel(None), "panel", tuple(Boundary(name, where) for name in _FAMILY_NAMES))


def _matched_priors(clusters: float, n: int) -> tuple[Prior, ...]:
    """A member of each family that expects this many clusters among n observations."""
    # A generalized gamma expects more than the stable process, which expects under (e n)^sigma.
    sigma = min(_MATCHED_SIGMA, float(f"{0.6 * math.log(clusters) / (1 + math.log(n)):.1g}"))
    return (
        DirichletProcess.from_expected_clusters(clusters, n=n),
        NormalizedGeneralizedGamma.from_expected_clusters(clusters, n=n, sigma=sigma),
        PitmanYor.from_expected_clusters(clusters, n=n, sigma=sigma),
    )


def _panel(base: Any) -> tuple[Prior, ...]:
    return (
        DirichletProcess(alpha=1, base=base),
        NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=base),
        PitmanYor(theta=1, sigma=0.25, base=base),
    )


def _normal_base(data: Data) -> Any:
    from scipy import stats

    centre, spread = centre_and_spread(data)
    spread = np.where(spread > 0, spread, 1.0)
    # Rounded to the third digit of the spread, the base can be printed in full.
    places = [2 - math.floor(math.log10(each)) for each in spread]
    centre, spread = (np.array(list(map(round, x.tolist(), places))) for x in (centre, spread))
    if len(centre) == 1:
        return stats.norm(float(centre[0]), float(spread[0]))
    return stats.multivariate_normal(centre, stats.Covariance.from_diagonal(spread**2))
