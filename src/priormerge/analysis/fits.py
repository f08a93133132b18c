"""The number of clusters: each family's fit to the data, and what a prior expects beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from priormerge.analysis.choosing import Choice
from priormerge.analysis.tables import Row, Tabular
from priormerge.measures.data import Data
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.fitting import BoundaryFit
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.prior import Prior

_FAMILIES = {
    "Dirichlet": DirichletProcess,
    "generalized gamma": NormalizedGeneralizedGamma,
    "Pitman-Yor": PitmanYor,
}


@dataclass(frozen=True)
class Fit:
    """One family at its maximum partition likelihood. Without a maximum, only `boundary` is set."""

    family: str
    boundary: str | None
    prior: Prior | None = None
    log_likelihood: float | None = None
    expected_clusters: float | None = None
    new_value_probability: float | None = None

    @classmethod
    def of(cls, name: str, family: Any, data: Data) -> Self:
        """Fit `family`, a class of priors."""
        try:
            prior = family.fit(data)
        except BoundaryFit as edge:
            return cls(name, edge.boundary)
        return cls(
            name,
            prior.special_case,
            prior,
            prior.log_likelihood(data),
            prior.expected_clusters(data.n),
            prior.posterior(data).new_value_probability,
        )


@dataclass(frozen=True)
class Fits(Tabular):
    """Each family's fit to one data set."""

    fits: Sequence[Fit]
    n: int
    k: int

    @classmethod
    def of(cls, data: Data) -> Self:
        """Fit every family."""
        fits = [Fit.of(name, family, data) for name, family in _FAMILIES.items()]
        return cls(fits, data.n, data.k)

    def rows(self) -> list[Row]:
        return [vars(fit) | {"prior": fit.prior and str(fit.prior)} for fit in self.fits]


@dataclass(frozen=True)
class ClusterCounts(Tabular):
    """What priors expect of the number of clusters: for each, one value for each of `sizes`.

    `probabilities` are those of k = 1, 2, ... at the last size, if they were asked for.
    """

    choice: Choice
    sizes: Sequence[int]
    expected: Sequence[Sequence[float]]
    probabilities: Sequence[Sequence[float]]

    @classmethod
    def of(cls, choice: Choice, sizes: Sequence[int], with_probabilities: bool) -> Self:
        """Ask each prior."""
        expected = [[prior.expected_clusters(n) for n in sizes] for prior in choice.priors]
        asked = choice.priors if with_probabilities else []
        laws = [prior.cluster_probabilities(sizes[-1]).tolist() for prior in asked]
        return cls(choice, sizes, expected, laws)

    def rows(self) -> list[Row]:
        if self.probabilities:
            return [
                {"prior": str(prior), "n": self.sizes[-1], "k": k, "probability": probability}
                for prior, law in zip(self.choice.priors, self.probabilities, strict=True)
                for k, probability in enumerate(law, start=1)
            ]
        return [
            {"prior": str(prior), "n": n, "expected_clusters": clusters}
            for prior, expected in zip(self.choice.priors, self.expected, strict=True)
            for n, clusters in zip(self.sizes, expected, strict=True)
        ]
