"""The normalized completely random measure with any jumps."""

from dataclasses import dataclass, replace
from typing import Any

from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.measures.jumps import (
    BetaJumps,
    GammaJumps,
    GeneralizedGammaJumps,
    Jumps,
    StableBetaJumps,
)
from priormerge.posteriors.crm_posterior import CRMPosterior, GammaCRMPosterior
from priormerge.priors.calls import Call, Spellings, build
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.families import Family, register_family
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.partitions import CRMLaw, PartitionLaw
from priormerge.priors.prior import GammaFormPrior, Prior


@dataclass(frozen=True, kw_only=True)
class NormalizedCRM(Prior):
    """The CRM with Lévy intensity jumps(ds)·base(dx), divided by its total mass.

    Args:
        jumps: Any `Jumps` of infinite mass. Generalized gamma jumps, even typed in as a density,
            are treated as the named prior that they are.
        base: The law of new values; None for labels. It may have atoms only for gamma jumps.
    """

    jumps: Jumps
    base: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.jumps, Jumps):
            raise InputError(
                f"jumps must be a Jumps, such as Jumps.from_density(f), not {self.jumps!r}. "
                "For jumps that depend on location, see Intensity and IntensityPosterior."
            )
        if not self.jumps.has_infinite_mass:
            raise InputError(
                "The jumps are a finite intensity, so the random measure is 0 with positive "
                "probability and cannot be normalized. The density must not be integrable at 0."
            )
        form = self.jumps.gamma_form()
        self._read_base(None if form and form.sigma == 0 else "jumps other than gamma")

    def gamma_form(self) -> GammaFormPrior | None:
        form = self.jumps.gamma_form()
        if form is None:
            return None
        if form.sigma == 0:
            return DirichletProcess(alpha=form.concentration, base=self.base)
        return NormalizedGeneralizedGamma(
            alpha=form.concentration, sigma=form.sigma, base=self.base
        )

    @property
    def partition_law(self) -> PartitionLaw:
        named = self.gamma_form()
        return named.partition_law if named else CRMLaw(self.jumps)

    def posterior(self, data: Data | None = None) -> CRMPosterior | GammaCRMPosterior:
        return self._posterior(self._checked(data))

    def _posterior(self, data: Data) -> CRMPosterior | GammaCRMPosterior:
        form = self.jumps.gamma_form()
        general = CRMPosterior(replace(self, jumps=form) if form else self, data)
        named = self.gamma_form()
        return GammaCRMPosterior(named, data, general) if named else general

    def __str__(self) -> str:
        return self._spelled("crm", jumps=self.jumps)


_JUMPS: dict[str, Spellings] = {
    "gamma": dict.fromkeys(["alpha", "alpha rate"], GammaJumps),
    "generalized_gamma": dict.fromkeys(["alpha sigma", "alpha sigma rate"], GeneralizedGammaJumps),
    "beta": {"alpha concentration": BetaJumps},
    "stable_beta": {"alpha concentration sigma": StableBetaJumps},
}


def _read_jumps(call: Call) -> Jumps:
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
        readers={"jumps": _read_jumps},
    )
)
