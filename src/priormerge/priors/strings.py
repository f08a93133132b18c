"""Priors from short strings such as `ngg(alpha=30, sigma=0.6, base=norm(0, 1))`."""

from dataclasses import dataclass
from typing import Any

from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError
from priormerge.priors.calls import Call, build, parse_call, scipy_value
from priormerge.priors.families import Family, families, family_named
from priormerge.priors.prior import Prior

#: What may stand wherever a prior does.
PriorLike = Prior | str


@dataclass(frozen=True)
class FitRequest:
    """A string such as `py(fit)`, which is a prior only once there are data."""

    family: Family
    base: Any = None


def parse_prior(text: str, data: Data | None = None) -> Prior:
    """The prior that `text` names. The text is parsed, never evaluated.

    Examples: `dp(alpha=10)`, `py(theta=1, sigma=0.25, base=norm(20, 5))`,
    `dp(alpha=gamma(2, scale=3))`, `dp(clusters=200, n=5000)`, `ngg(fit)`. Only `fit` uses `data`.

    Returns a `Prior`. docs/priors.md lists every string.

    >>> import priormerge as pm
    >>> pm.parse_prior("py(theta=1, sigma=0.25)") == pm.PitmanYor(theta=1, sigma=0.25)
    True
    """
    return as_prior(text, data)


def as_prior(prior: object, data: Data | None = None) -> Prior:
    """`prior` itself, or the prior that it names, fitted to `data` if it asks for that."""
    request = as_request(prior)
    if isinstance(request, Prior):
        return request
    if data is None:
        raise _refusal(f"{request.family.name}(fit)", "fit needs data.")
    return request.family.fitted([as_data(data)], request.base)[0]


def as_request(prior: object) -> Prior | FitRequest:
    """As `as_prior`, but a fit is left for later."""
    if isinstance(prior, Prior | FitRequest):
        return prior
    if names_beta_jumps(prior):
        raise InputError(
            "Beta jumps alone go with a survey, in distance, merging_curve and compare. For a "
            "survey's other questions use extrapolate or diversity; for counts, crm(jumps=...)."
        )
    if not isinstance(prior, str):
        raise InputError(
            f'Expected a prior, such as DirichletProcess(alpha=1) or "dp(alpha=1)", not {prior!r}.'
        )
    try:
        call = parse_call(prior)
        family = family_named(call.name)
        base = scipy_value(call.named.pop("base", Call("none")))
        if not asks_for_fit(call):
            return build(call, family.spellings, family.readers, base=base)
        if family.fit is None or call.named:
            *names, last = (each.name for each in families() if each.fit)
            raise InputError(
                f"fit goes with {', '.join(names)} or {last}, and with no other parameter "
                "than base."
            )
    except InputError as error:
        raise _refusal(prior, str(error)) from None
    return FitRequest(family, base)


def names_beta_jumps(prior: object) -> bool:
    """Whether this is a prior for surveys: beta or stable-beta jumps, or a string for them."""
    name = prior.partition("(")[0].strip() if isinstance(prior, str) else type(prior).__name__
    return Call(name).key.replace("-", "").removeprefix("stable").removesuffix("jumps") == "beta"


def asks_for_fit(call: Call) -> bool:
    """Whether the call is such as `py(fit)`."""
    match call.positional:
        case [Call(positional=[]) as word]:
            return word.key == "fit" and not word.named
    return False


def _refusal(text: str, cause: str) -> InputError:
    shown = text if len(text) <= 80 else text[:80] + "..."
    return InputError(f"Prior {shown!r}: {cause}")
