"""The normalized completely random measure with any jumps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from priormerge.crm.intensity import Intensity
from priormerge.crm.jumps import (
    BetaJumps,
    GammaJumps,
    GeneralizedGammaJumps,
    Jumps,
    StableBetaJumps,
)
from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.posteriors.conditional import PosteriorBatch
from priormerge.posteriors.crm_posterior import CRMPosterior, GammaCRMPosterior
from priormerge.posteriors.intensity_posterior import IntensityPosterior, require_infinite_mass
from priormerge.posteriors.posterior import Posterior
from priormerge.posteriors.quadrature import QuadraturePosteriors
from priormerge.posteriors.tilted_intensity import TiltedIntensity
from priormerge.priors.calls import Call, Spellings, build
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.families import Family, register_family
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.partitions import CRMLaw, PartitionLaw
from priormerge.priors.prior import GammaFormPrior, Prior


@dataclass(frozen=True, kw_only=True)
class NormalizedCRM(Prior):
    """The CRM with Lévy intensity jumps(ds)·base(dx), divided by its total mass.

    Its posterior is that of James, Lijoi and Prünster (2009).

    Args:
        jumps: Any `Jumps` of infinite mass, or a function from a location to its `Jumps`.
            Generalized gamma jumps, even typed in as a density, are treated as the named prior
            that they are.
        base: The law of new values; None for labels. It may have atoms only for gamma jumps that
            are the same everywhere.
    """

    jumps: Any
    base: Any = None

    def __post_init__(self) -> None:
        if not (isinstance(self.jumps, Jumps) or callable(self.jumps)):
            raise InputError(
                "jumps must be a Jumps, such as Jumps.from_density(f), or a function from a "
                f"location to its Jumps, not {self.jumps!r}."
            )
        form = self._gamma_jumps
        reason = "jumps that depend on location" if self.varies else "jumps other than gamma"
        self._read_base(None if form and form.sigma == 0 else reason)
        require_infinite_mass(self.intensity)

    @cached_property
    def intensity(self) -> Intensity:
        """The Lévy intensity of the measure before it is normalized."""
        return Intensity(self._gamma_jumps or self.jumps, self.base)

    @property
    def varies(self) -> bool:
        return not isinstance(self.jumps, Jumps)

    @property
    def _gamma_jumps(self) -> GeneralizedGammaJumps | None:
        return None if self.varies else self.jumps.gamma_form()

    def gamma_form(self) -> GammaFormPrior | None:
        form = self._gamma_jumps
        if form is None:
            return None
        if form.sigma == 0:
            return DirichletProcess(alpha=form.concentration, base=self.base)
        return NormalizedGeneralizedGamma(
            alpha=form.concentration, sigma=form.sigma, base=self.base
        )

    @property
    def partition_law(self) -> PartitionLaw:
        if self.varies:
            raise InputError(
                "With jumps that depend on location, the ties among the data say something about "
                "where they lie, so there is no law on partitions alone."
            )
        named = self.gamma_form()
        return named.partition_law if named else CRMLaw(self.jumps)

    def posteriors(self, datasets: Sequence[Data], by_value: bool = False) -> PosteriorBatch:
        if named := self.gamma_form():
            return named.posteriors(datasets, by_value)
        histograms = Histograms.of(datasets, by_value or self.varies)
        return QuadraturePosteriors(TiltedIntensity(self.intensity, datasets[0]), histograms)

    def posterior(self, data: Data | None = None) -> Posterior:
        data = self._checked(data)
        if self.varies:
            return IntensityPosterior(self.intensity, data, self)
        general, named = CRMPosterior(self, data, self.intensity), self.gamma_form()
        return GammaCRMPosterior(named, data, general) if named else general

    def __str__(self) -> str:
        name = getattr(self.jumps, "__name__", "function")
        return self._spelled("crm", jumps=f"{name}(x)" if self.varies else self.jumps)


_JUMPS: dict[str, Spellings] = {
    "gamma": dict.fromkeys(["alpha", "alpha rate"], GammaJumps),
    "generalized_gamma": dict.fromkeys(["alpha sigma", "alpha sigma rate"], GeneralizedGammaJumps),
    "beta": {"alpha concentration": BetaJumps},
    "stable_beta": {"alpha concentration sigma": StableBetaJumps},
}


def read_jumps(call: Call) -> Jumps:
    """The jumps that a call such as `beta(alpha=2, concentration=3)` names."""
    for name, spellings in _JUMPS.items():
        if call.key.removesuffix("jumps") == Call(name).key:
            return build(call, spellings, {})
    raise InputError(f"jumps must be one of {', '.join(_JUMPS)}, with its parameters.")


register_family(
    Family(
        name="crm",
        title="normalized completely random measure",
        kind=NormalizedCRM,
        spellings={"jumps": NormalizedCRM},
        readers={"jumps": read_jumps},
    )
)
