"""What every prior offers, and the one form that the named priors share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Protocol

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Seed
from priormerge.checks import dirichlet_shape, discount, finite_number, whole_number
from priormerge.crm.draws import Draws
from priormerge.crm.sampling import Method
from priormerge.data.bases import Base, as_base
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data, as_data
from priormerge.data.univariate import number_text
from priormerge.errors import InputError
from priormerge.numerics.special import total_seen_shape
from priormerge.posteriors.conditional import PosteriorBatch
from priormerge.posteriors.gamma_form import GammaPosteriors
from priormerge.posteriors.gamma_means import mean_new_values
from priormerge.posteriors.latent import LatentLaw
from priormerge.posteriors.latent_u import LatentU
from priormerge.posteriors.posterior import GammaFormPosterior, Posterior
from priormerge.priors.partitions import GibbsLaw, PartitionLaw


class Prior(ABC):
    """A law of random probability measures. Without a `base`, the data are labels.

    Each is a normalized CRM, as in James, Lijoi and Prünster (2009), or a mixture of them.
    """

    base: Base | None

    @property
    def varies(self) -> bool:
        """Whether the jumps depend on location."""
        return False

    @property
    def first_n(self) -> int:
        """The fewest observations at which the posterior has a scaled form, and so a distance."""
        return 0

    @property
    def special_case(self) -> str | None:
        """The simpler process that these parameters make of the family, in words, if any."""
        return None

    @abstractmethod
    def gamma_form(self) -> "GammaFormPrior | None":
        """The same prior in the form that the named priors share, if it has one."""

    @property
    @abstractmethod
    def partition_law(self) -> PartitionLaw:
        """The law of the ties among the observations."""

    def log_likelihood(self, data: Data) -> float:
        """The log probability that the observations, in a given order, tie as they do.

        It depends on the counts alone, not on the base, and is what `fit` maximises.
        """
        return float(self.partition_law.log_probability(Histograms.of([as_data(data)]))[0])

    def cluster_probabilities(self, n: int) -> Floats:
        """P(k clusters among n observations) for k = 1..n."""
        return self.partition_law.cluster_probabilities(n)

    def expected_clusters(self, n: int) -> float:
        """The expected number of clusters among n observations.

        Clusters are the distinct values, unless the base has atoms: then some share a value.
        """
        return self.posterior().expected_new_values(whole_number("n", n))

    @abstractmethod
    def posterior(self, data: Data | None = None) -> Posterior:
        """The posterior given `data`; without data, the prior in the same form."""

    @abstractmethod
    def posteriors(self, datasets: Sequence[Data], by_value: bool = False) -> PosteriorBatch:
        """The posteriors given many data sets, as functions of their latent variables.

        With `by_value` there is one data set, each of whose values is a count class of its own.
        """

    def sample(
        self,
        size: int,
        rng: Seed = None,
        *,
        tolerance: float | None = None,
        method: Method = "ferguson-klass",
    ) -> Draws:
        """Draws of the scaled random measure, as described at `Posterior.sample`."""
        return self.posterior().sample(size, rng, tolerance=tolerance, method=method)

    def simulate(self, n: int, rng: Seed = None) -> Data:
        """n observations in order; labels are numbered as they first appear.

        For more than can be listed, `posterior().simulate(n)` gives the counts alone.
        """
        rng, n = np.random.default_rng(rng), whole_number("n", n)
        limits.refuse_above(
            limits.LISTED_OBSERVATIONS, n, "listed observations", "Use posterior().simulate(n)."
        )
        data = self.posterior().simulate(n, rng)
        counts = np.repeat(data.sizes, data.multiplicities) if data.counts is None else data.counts
        order = rng.permutation(np.repeat(np.arange(data.k), counts))
        if data.points is not None:
            return Data.from_values(data.points[order])
        if data.labels is not None:
            return Data.from_order(data.labels, order)
        first_seen = np.full(data.k, n)
        np.minimum.at(first_seen, order, np.arange(n))
        return Data.from_order(np.arange(data.k), np.argsort(np.argsort(first_seen))[order])

    @abstractmethod
    def __str__(self) -> str:
        """A short prior string, such as `dp(alpha=10, base=norm(0, 1))`."""

    def _checked(self, data: Data | None) -> Data:
        data = as_data(data)
        if self.base is not None and data.points is not None and data.k:
            dimension = data.points[0].size
            if dimension != self.base.dimension:
                raise InputError(
                    f"The data have dimension {dimension}, but the base {self.base} has "
                    f"dimension {self.base.dimension}."
                )
        return data

    def _read_base(self, diffuse_because: str | None) -> None:
        """Turn the user's `base` into a Base, refusing atoms if there is a reason to."""
        base = as_base(self.base)
        if base is not None and base.has_atoms and diffuse_because:
            raise InputError(
                f"The base {base} has atoms. With {diffuse_because} the posterior is only known "
                "for a base without atoms; a Dirichlet process with a fixed alpha accepts any base."
            )
        object.__setattr__(self, "base", base)

    def _spelled(self, name: str, **parameters: object) -> str:
        if self.base is not None:
            parameters["base"] = self.base
        texts = (
            f"{key}={number_text(value) if isinstance(value, float) else value}"
            for key, value in parameters.items()
        )
        return f"{name}({', '.join(texts)})"


class PriorRows(Protocol):
    """A batch of states, each under its own prior of one family."""

    def law_of_v(self) -> LatentLaw: ...

    def new_value_odds(self) -> Floats: ...

    def log_partition_weight(self) -> Floats: ...


class GammaFormPrior(Prior):
    """A prior whose posterior is set by a discount σ and the law of one positive number V.

    Given V, and with c = V + n - kσ, the scaled posterior has a Gamma(n_i - σ, rate c) jump at
    each seen value, and elsewhere generalized gamma jumps of discount σ, rate c and mean mass V/c.
    For σ = -γ < 0 those are a Poisson(V/γ) number of Gamma(γ, rate c) jumps.

    A family is a frozen dataclass that gives `sigma`, `base`, `latent_law` and
    `log_partition_weight`. The methods that take `n` and `k` work on a batch of states: float
    arrays of shape (S,). The form follows from the posterior of James, Lijoi and Prünster (2009).
    """

    sigma: float

    def __post_init__(self) -> None:
        """Check `sigma`, and turn `base` into a `Base`, which must have no atoms."""
        if finite_number("sigma", self.sigma) < 0:
            dirichlet_shape(-self.sigma)
        else:
            discount(self.sigma)
        self._read_base("this prior")

    def __str__(self) -> str:
        """The name of its family and its fields, as a prior string."""
        from priormerge.priors.families import family_of

        family = family_of(self)
        names = (each.name for each in fields(self) if each.name != "base")  # type: ignore[arg-type]
        parameters = {name: getattr(self, name) for name in names}
        return self._spelled(family.name if family else type(self).__name__.lower(), **parameters)

    @abstractmethod
    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        """The law of V given n observations with k distinct values."""

    @abstractmethod
    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        """The log probability of a partition, less Σ log (1 - σ)_(n_i - 1), for n >= 1."""

    @property
    def first_n(self) -> int:
        return int(self.sigma < 0)  # until then the measure may be empty

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        """w / (1 - w), where w is the chance that the next value is new; inf without data."""
        seen, k = np.maximum(n, 1), np.maximum(k, 1)
        new, repeat = (self.log_partition_weight(seen + 1, k + step) for step in (1, 0))
        return np.where(n > 0, np.exp(new - repeat) / total_seen_shape(seen, k, self.sigma), np.inf)

    def expected_new_values(self, n: int, k: int, more: int) -> float:
        """The expected number of new values in `more` >= 1 observations after n >= 1."""
        law = self.latent_law(np.array([float(n)]), np.array([float(k)]))
        return mean_new_values(law, self.sigma, total_seen_shape(n, k, self.sigma), more)

    @property
    def latent_growth(self) -> float:
        """The q for which V is of order max(n^q, k) at most; NaN if that is not known."""
        return math.nan

    @property
    def shares_rows(self) -> bool:
        """Whether `by_rows` takes this prior."""
        return False

    @classmethod
    def by_rows(cls, priors: Sequence[Any], n: Floats, k: Floats) -> PriorRows:
        """Many priors of this class at once, each in its own state with n >= 1."""
        raise NotImplementedError

    def latent_u(self, n: int, k: int) -> LatentU:
        """The law of U given n >= 1 observations with k distinct values."""
        raise InputError(
            f"{self} is not given as one normalized CRM with its own U. Use "
            "NormalizedGeneralizedGamma, where sigma=0 is the Dirichlet process, or NormalizedCRM."
        )

    def gamma_form(self) -> "GammaFormPrior":
        return self

    @property
    def partition_law(self) -> GibbsLaw:
        return GibbsLaw(self.sigma, self.log_partition_weight, self.new_value_odds)

    def posterior(self, data: Data | None = None) -> GammaFormPosterior:
        return GammaFormPosterior(self, self._checked(data))

    def posteriors(self, datasets: Sequence[Data], by_value: bool = False) -> GammaPosteriors:
        return GammaPosteriors(self, Histograms.of(datasets, by_value))
