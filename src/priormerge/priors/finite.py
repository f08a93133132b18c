"""Finitely many labels, with symmetric Dirichlet shares."""

from dataclasses import dataclass
from typing import Any, Self

from priormerge.checks import MOST_GAMMA, dirichlet_shape, prior_parameter
from priormerge.data.observations import Data
from priormerge.priors import fitting
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.families import Family, register_family
from priormerge.priors.generalized_gamma import GeneralizedGammaForm


@dataclass(frozen=True, kw_only=True)
class Finite(GeneralizedGammaForm):
    """A Poisson number of labels, given that it is not 0, with Dirichlet(γ, …, γ) shares.

    In a mixture it is the mixture of finite mixtures of Miller and Harrison (2018). It is also the
    generalized gamma process with σ = -γ and α = γ · `expected`, given that it has a jump.

    Args:
        expected: The mean of the Poisson law.
        gamma: How even the shares are, from 1e-10 (nearly a Dirichlet process) to 10,000 (equal
            to within 1%).
        base: The law of the labels' values, without atoms; None for labels.

    >>> posterior = pm.Finite(expected=2, gamma=4).posterior(pm.Data.from_counts([3, 1, 1]))
    >>> round(posterior.richness, 2)
    3.67
    """

    expected: float
    gamma: float
    base: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "expected", prior_parameter("expected", self.expected))
        object.__setattr__(self, "gamma", dirichlet_shape(self.gamma))
        self._read_base("finitely many labels")

    @property
    def alpha(self) -> float:  # type: ignore[override]
        """The α of the generalized gamma process."""
        return self.gamma * self.expected

    @property
    def sigma(self) -> float:  # type: ignore[override]
        """The discount, -γ."""
        return -self.gamma

    @classmethod
    def fit(cls, data: Data, base: Any = None) -> Self | DirichletProcess:
        """The prior of greatest partition likelihood. Raises BoundaryFit if there is none.

        Counts with a heavy tail give the limit γ → 0, a `DirichletProcess`. Counts as even as
        equal shares would leave them give the largest γ. `special_case` names either.
        """
        ((alpha, gamma),) = fitting.fit_finite([data])
        return FAMILY.marked(cls._or_dirichlet(alpha, gamma, base), data)

    @classmethod
    def _or_dirichlet(cls, alpha: float, gamma: float, base: Any = None) -> Self | DirichletProcess:
        if gamma == 0:
            return DirichletProcess(alpha=alpha, base=base)
        return cls(expected=alpha / gamma, gamma=gamma, base=base)

    @classmethod
    def from_expected_clusters(
        cls, clusters: float, n: int, *, gamma: float, base: Any = None
    ) -> Self:
        """The prior with this γ that expects `clusters` distinct values among n observations."""
        gamma = dirichlet_shape(gamma)
        expected = fitting.match_clusters(lambda x: cls(expected=x, gamma=gamma), clusters, n, 0.0)
        return cls(expected=expected, gamma=gamma, base=base)

    @property
    def special_case(self) -> str | None:
        return "nearly equal shares" if self.gamma == MOST_GAMMA else None

    def __str__(self) -> str:
        return self._spelled("finite", expected=self.expected, gamma=self.gamma)


FAMILY = register_family(
    Family(
        name="finite",
        aliases=["mfm"],
        title="finite",
        kind=Finite,
        spellings={"expected gamma": Finite, "clusters n gamma": Finite.from_expected_clusters},
        axes=["expected", "gamma"],
        is_finite=True,
        fit=Finite.fit,
        fit_each=lambda datasets: [
            Finite._or_dirichlet(*each) for each in fitting.fit_finite(datasets)
        ],
    )
)
