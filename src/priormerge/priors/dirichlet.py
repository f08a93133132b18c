"""The Dirichlet process, with a fixed concentration or a hyperprior on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from priormerge.arrays import Floats
from priormerge.checks import prior_parameter
from priormerge.data.observations import Data
from priormerge.data.univariate import Univariate, is_univariate
from priormerge.numerics.special import harmonic
from priormerge.posteriors.latent import FixedLaw, LatentLaw, SharedLaw, distinct_states
from priormerge.priors import fitting
from priormerge.priors.calls import hyperprior_value
from priormerge.priors.families import Family, register_family
from priormerge.priors.hyperprior import Hyperprior, as_hyperprior, dirichlet_log_weight
from priormerge.priors.prior import GammaFormPrior


@dataclass(frozen=True, kw_only=True)
class DirichletProcess(GammaFormPrior):
    """The Dirichlet process: the next value is new with probability α / (α + n).

    Its posterior is as in Catalano and Lavenant (2026). docs/posteriors.md gives that under a
    hyperprior.

    Args:
        alpha: The concentration, a positive number; or a SciPy distribution on the positive
            numbers, as its hyperprior.
        base: The law of new values; None for labels. It may have atoms only if alpha is fixed.
    """

    alpha: Any
    base: Any = None

    sigma = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.alpha, Univariate):
            alpha: Univariate | float = self.alpha
        elif is_univariate(self.alpha):
            alpha = Univariate(self.alpha)
        else:
            alpha = prior_parameter("alpha", self.alpha)
        object.__setattr__(self, "alpha", alpha)
        # With atoms, the number of distinct values is not the number of clusters that informs α.
        self._read_base("a hyperprior on alpha" if self._hyperprior else None)

    @classmethod
    def fit(cls, data: Data, base: Any = None) -> Self:
        """The α of greatest partition likelihood. Raises BoundaryFit if there is none."""
        (alpha,) = fitting.fit_dirichlet([data])
        return FAMILY.marked(cls(alpha=alpha, base=base), data)

    @classmethod
    def from_expected_clusters(cls, clusters: float, n: int, *, base: Any = None) -> Self:
        """The process that expects `clusters` distinct values among n observations."""
        alpha = fitting.match_clusters(lambda alpha: cls(alpha=alpha), clusters, n, 0.0)
        return cls(alpha=alpha, base=base)

    @property
    def special_case(self) -> str | None:
        family, *_ = vars(self).get("_fit", [FAMILY])
        return None if family is FAMILY else "the Dirichlet process"  # another family's fit

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        if not self._hyperprior:
            return FixedLaw(np.full(len(n), self.alpha))
        n, k, index = distinct_states(n, k)
        return SharedLaw(self._hyperprior.update(n, k)[0], index)

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        if not self._hyperprior:
            return np.where(n > 0, self.alpha / np.maximum(n, 1), np.inf)
        seen, k, index = distinct_states(n, k)
        law, _ = self._hyperprior.update(seen, k)
        new = law.expect(lambda rows, v: v / (v + seen[rows, None]))
        repeat = law.expect(lambda rows, v: seen[rows, None] / (v + seen[rows, None]))
        return np.where(n > 0, (new / repeat)[index], np.inf)

    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        if not self._hyperprior:
            return dirichlet_log_weight(self.alpha, n, k)
        return self._hyperprior.update(n, k)[1]

    def expected_new_values(self, n: int, k: int, more: int) -> float:
        if not self._hyperprior:
            return float(self.alpha * harmonic(self.alpha + n, more))
        law, _ = self._hyperprior.update(np.array([float(n)]), np.array([float(k)]))
        return float(law.expect(lambda _, v: v * harmonic(v + n, more))[0])

    @property
    def latent_growth(self) -> float:
        return 0.0

    @property
    def shares_rows(self) -> bool:
        return not self._hyperprior

    @classmethod
    def by_rows(cls, priors: Sequence[Self], n: Floats, k: Floats) -> "DirichletRows":
        return DirichletRows(np.array([prior.alpha for prior in priors]), n, k)

    @cached_property
    def _hyperprior(self) -> Hyperprior | None:
        return as_hyperprior(self.alpha) if isinstance(self.alpha, Univariate) else None

    def __str__(self) -> str:
        alpha = self.alpha.spelled(is_named=True) if self._hyperprior else self.alpha
        return self._spelled("dp", alpha=alpha)


@dataclass(frozen=True, eq=False)
class DirichletRows:
    """States with n >= 1, each with its own fixed α."""

    alpha: Floats
    n: Floats
    k: Floats

    def law_of_v(self) -> LatentLaw:
        return FixedLaw(self.alpha)

    def new_value_odds(self) -> Floats:
        return self.alpha / self.n

    def log_partition_weight(self) -> Floats:
        return dirichlet_log_weight(self.alpha, self.n, self.k)


FAMILY = register_family(
    Family(
        name="dp",
        aliases=["dirichlet"],
        title="Dirichlet",
        kind=DirichletProcess,
        spellings={
            "alpha": DirichletProcess,
            "clusters n": DirichletProcess.from_expected_clusters,
        },
        readers={"alpha": hyperprior_value},
        axes=["alpha"],
        within="ngg",
        fit=DirichletProcess.fit,
        fit_each=lambda datasets: [
            DirichletProcess(alpha=alpha) for alpha in fitting.fit_dirichlet(datasets)
        ],
        typical=partial(DirichletProcess, alpha=1),
    )
)
