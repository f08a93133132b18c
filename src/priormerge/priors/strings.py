"""Priors from short strings such as `ngg(alpha=30, sigma=0.6, base=norm(0, 1))`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.priors.calls import Argument, Call, parse_call
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.distribution_strings import scipy_value
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.priors.prior import Prior

# For each set of parameters that may be given together, what builds the object from them.
Spellings = dict[str, Any]


def parse_prior(text: str, data: Data | None = None) -> Prior:
    """The prior that `text` names. The text is parsed, never evaluated.

    Examples: `dp(alpha=10)`, `py(theta=1, sigma=0.25, base=norm(20, 5))`,
    `dp(alpha=gamma(2, scale=3))`, `dp(clusters=200, n=5000)`, `ngg(fit)`. Only `fit` uses `data`.
    """
    try:
        call = parse_call(text)
        family = _family(call)
        base = scipy_value(call.named.pop("base", Call("none")))
        if not _asks_for_fit(call):
            return _build(call, _SPELLINGS[family], base=base)
        if family not in _FITTED or call.named:
            raise InputError("fit goes with dp, ngg or py, and with no other parameter than base.")
        if data is None:
            raise InputError("fit needs data.")
    except InputError as error:
        shown = text if len(text) <= 80 else text[:80] + "..."
        raise InputError(f"Prior {shown!r}: {error}") from None
    return _FITTED[family].fit(data, base=base)


def _from_bnpdensity(*, alpha: float, kappa: float, gama: float, base: Any) -> Prior:
    """BNPdensity's (Alpha, Kappa, Gama), whose Alpha is our alpha only when Kappa is 1."""
    if kappa == 0 and gama > 0 and 0 < alpha < math.inf:
        return PitmanYor(theta=0.0, sigma=gama, base=base)
    return NormalizedGeneralizedGamma.from_rate(alpha=alpha, sigma=gama, rate=kappa, base=base)


def _normalized_crm(*, jumps: Argument, base: Any) -> Prior:
    from priormerge.measures import jumps as families
    from priormerge.priors.normalized_crm import NormalizedCRM

    spellings: dict[str, Spellings] = {
        "gamma": dict.fromkeys(["alpha", "alpha rate"], families.GammaJumps),
        "generalized_gamma": dict.fromkeys(
            ["alpha sigma", "alpha sigma rate"], families.GeneralizedGammaJumps
        ),
        "beta": {"alpha concentration": families.BetaJumps},
        "stable_beta": {"alpha concentration sigma": families.StableBetaJumps},
    }
    for name, ways in spellings.items():
        if isinstance(jumps, Call) and jumps.key.removesuffix("jumps") == Call(name).key:
            return NormalizedCRM(jumps=_build(jumps, ways), base=base)
    raise InputError(f"jumps must be one of {', '.join(spellings)}, with its parameters.")


_SPELLINGS: dict[str, Spellings] = {
    "dp": {"alpha": DirichletProcess, "clusters n": DirichletProcess.from_expected_clusters},
    "ngg": {
        "alpha sigma": NormalizedGeneralizedGamma,
        "alpha sigma rate": NormalizedGeneralizedGamma.from_rate,
        "beta sigma": NormalizedGeneralizedGamma.from_beta,
        "Alpha Kappa Gama": _from_bnpdensity,
        "clusters n sigma": NormalizedGeneralizedGamma.from_expected_clusters,
    },
    "py": {"theta sigma": PitmanYor, "clusters n sigma": PitmanYor.from_expected_clusters},
    "nig": {
        "alpha": partial(NormalizedGeneralizedGamma, sigma=0.5),
        "clusters n": partial(NormalizedGeneralizedGamma.from_expected_clusters, sigma=0.5),
    },
    "stable": {"sigma": partial(PitmanYor, theta=0.0)},
    "crm": {"jumps": _normalized_crm},
}
_FITTED: dict[str, Any] = {
    "dp": DirichletProcess,
    "ngg": NormalizedGeneralizedGamma,
    "py": PitmanYor,
}
_LONG_NAMES = {
    "dirichlet": "dp",
    "generalizedgamma": "ngg",
    "pitmanyor": "py",
    "inversegaussian": "nig",
}


def _family(call: Call) -> str:
    name = call.key.replace("ised", "ized").removeprefix("normalized").removesuffix("process")
    name = _LONG_NAMES.get(name, name)
    if name not in _SPELLINGS:
        raise InputError(f"Unknown family {call.name!r}. Choose from: {', '.join(_SPELLINGS)}.")
    return name


def _asks_for_fit(call: Call) -> bool:
    match call.positional:
        case [Call(positional=[]) as word]:
            return word.key == "fit" and not word.named
    return False


def _build(call: Call, spellings: Spellings, **fixed: Any) -> Any:
    for parameters, build in spellings.items():
        if set(parameters.lower().split()) == set(call.named) and not call.positional:
            return build(**{name: _value(name, call, build) for name in call.named}, **fixed)
    forms = " or ".join(f"({', '.join(f'{name}=' for name in way.split())})" for way in spellings)
    unknown = sorted(set(call.named) - set(" ".join(spellings).lower().split()))
    fault = f"There is no parameter {unknown[0]!r}. " if unknown else ""
    raise InputError(f"{fault}{call.name} takes, by name, {forms}.")


def _value(name: str, call: Call, build: Callable[..., Any]) -> Any:
    argument = call.named[name]
    if name == "jumps":
        return argument
    if isinstance(argument, Call) and build is DirichletProcess:
        return scipy_value(argument)
    if not isinstance(argument, float) or not math.isfinite(argument):
        raise InputError(f"{name} must be a finite number.")
    return scipy_value(argument) if name == "n" else argument
