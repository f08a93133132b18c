"""A mixture model: a prior on the weights, and a kernel with its base."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Seed
from priormerge.crm.intensity import Intensity, RandomIntensity
from priormerge.errors import InputError
from priormerge.mixtures.kernels.bernoulli import BernoulliKernel
from priormerge.mixtures.kernels.kernel import (
    Kernel,
    Names,
    as_observations,
    column_names,
    kernel_named,
)
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.sampler.chains import Progress, sample
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.priors.calls import parse_call, scipy_value
from priormerge.priors.prior import Prior
from priormerge.priors.strings import as_request


@dataclass(frozen=True)
class Mixture:
    """Each observation comes from `kernel`, with parameters drawn from a measure with this `prior`.

    `posterior` fits it, by a collapsed sampler; docs/kernels.md describes that.

    Args:
        prior: Any prior or prior string, without a base: the kernel holds the base.
        kernel: A `Kernel`, or a string such as `normal(mean=20, kappa=0.05, df=4, scatter=5)`,
            `lognormal` or `poisson`, which takes what it leaves out from the data. By default it is
            `NormalKernel.from_data`, or `BernoulliKernel` if every value is 0 or 1.

    Examples:
        >>> import priormerge as pm
        >>> y = [0.1, -0.4, 0.3, 0.7, 8.2, 7.9, 8.5, 100.3, 99.6]
        >>> pm.Mixture("dp(alpha=1)").posterior(y, rng=0).partition.tolist()
        [0, 0, 0, 0, 1, 1, 1, 2, 2]
    """

    prior: Any
    kernel: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", _weights_prior(self.prior))
        if not isinstance(self.kernel, Kernel | str | None):
            raise InputError(f"Expected a kernel, such as a NormalKernel, not {self.kernel!r:.60}.")

    def __str__(self) -> str:
        return f"{self.prior} with {self.kernel or 'the default kernel'}"

    @property
    def needs_data(self) -> bool:
        """Whether the observations will set any part of the kernel."""
        if not isinstance(self.kernel, str):
            return self.kernel is None
        family, given = _parsed(self.kernel)
        return bool(family.lacking(given))

    def posterior(
        self,
        y: Any,
        draws: int | None = None,
        rng: Seed = None,
        *,
        chains: int = 4,
        thin: int = 1,
        warmup: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> MixturePosterior:
        """The posterior given observations of shape (n,) or (n, d), by collapsed Gibbs sampling
        with splits and merges. Check `diagnostics.is_reliable` on the result.

        Args:
            draws: How many draws each chain keeps. By default the chains double in length until
                R-hat is at most 1.01 and a quarter of the draws kept are effective, or until a
                fixed amount of work, in proportion to `thin`, is done.
            thin: The sweeps for each draw kept.
            warmup: The sweeps dropped first: by default a tenth as many as follow, or 120 to 600
                if that is more.
            jobs: The threads that run the chains; by default, one a core. No number depends on it.
        """
        schedule = Schedule(draws, chains, thin, warmup, jobs)
        names, y = column_names(y), as_observations(y)
        model = Mixture(self.prior, self.kernel_for(y, names))
        return model.fit(y, schedule, np.random.default_rng(rng), progress)

    def fit(
        self, y: Floats, schedule: Schedule, rng: np.random.Generator, progress: Progress | None
    ) -> MixturePosterior:
        """`posterior`, from checked arguments."""
        kernel = self.kernel_for(y)
        run = sample(self.prior.partition_law, kernel.likelihood(y), schedule, rng, progress)
        return MixturePosterior(self.prior, run, kernel, y)

    def kernel_for(self, y: Floats, names: Names = None) -> Kernel:
        """The kernel, with what was left out taken from these observations."""
        if isinstance(self.kernel, Kernel):
            return self.kernel
        family, given = _parsed(self.kernel or _default_kernel(y))
        return family.from_data(y, names, **given) if family.lacking(given) else family(**given)


def as_mixture(model: object) -> Mixture:
    """A `Mixture` as it is; a prior, or a prior string, with the default kernel."""
    return model if isinstance(model, Mixture) else Mixture(model)


def _default_kernel(y: Floats) -> str:
    if BernoulliKernel.is_possible(y).all():
        return "bernoulli"
    if min(y.shape) > 2 and all(len(np.unique(column)) == 2 for column in y.T):
        raise InputError(
            "Every column has just two values, and normal clusters would miss the classes. Code "
            "them as 0 and 1, which get the Bernoulli kernel, or else name the kernel 'normal'."
        )
    return "normal"


def _weights_prior(given: object) -> Prior:
    if isinstance(given, Intensity | RandomIntensity) or getattr(given, "varies", False):
        raise InputError(
            "A mixture cannot have jumps that depend on location: its clusters' parameters would "
            "no longer integrate out. Use NormalizedCRM(jumps=...) with one kind of jumps."
        )
    prior = as_request(given)
    if not isinstance(prior, Prior):
        raise InputError(
            "A mixture's clusters are not observed, so nothing is fitted to them. Give parameters, "
            "such as dp(alpha=1), or a hyperprior, such as dp(alpha=gamma(2, scale=1))."
        )
    if prior.base is not None:
        raise InputError(
            f"{prior} has a base, but in a mixture the kernel holds the base of the clusters' "
            "parameters. Leave base out of the prior."
        )
    return prior


def _parsed(text: str) -> tuple[Any, dict[str, Any]]:
    """The class of the kernel that a string names, and the parameters that it gives."""
    try:
        call = parse_call(text)
        family = kernel_named(call.key)
        names = [each.name for each in fields(family)]
        if call.positional or call.named.keys() - names:
            raise InputError(f"{call.name} takes, by name, {', '.join(names)}.")
        return family, {name: scipy_value(value) for name, value in call.named.items()}
    except InputError as error:
        raise InputError(f"Kernel {text[:80]!r}: {error}") from None
