"""SciPy distributions named in prior strings, as base measures and hyperpriors."""

from typing import Any

import numpy as np

from priormerge.errors import InputError
from priormerge.priors.calls import Argument, Call

_ALIASES = {"normal": "norm", "gaussian": "norm"}
_MULTIVARIATE = ("multivariate_normal", "multivariate_t", "dirichlet")
# SciPy's newer classes take named parameters only, and differ from the families by letter case.
_CLASSES = ("Normal", "Uniform", "Logistic", "Binomial")


def scipy_value(argument: Argument) -> Any:
    """`argument`, with each call in it replaced by the distribution that it names."""
    if isinstance(argument, list):
        return [scipy_value(item) for item in argument]
    if isinstance(argument, Call):
        return None if argument.key == "none" else _distribution(argument)
    return int(argument) if argument.is_integer() and abs(argument) < 2**53 else argument


def _distribution(call: Call) -> Any:
    family = _family(call)
    positional = [scipy_value(item) for item in call.positional]
    named = {name: scipy_value(item) for name, item in call.named.items()}
    try:
        if call.key != "mixture":
            for parameter in [*positional, *named.values()]:
                if np.asarray(parameter).dtype.kind not in "if":
                    raise TypeError("they must be numbers")
        with np.errstate(all="ignore"):
            return family(*positional, **named)
    except (TypeError, ValueError, ArithmeticError, LookupError) as error:
        shapes = getattr(family, "shapes", None)
        order = f" It takes {shapes} first." if shapes else ""
        cause = " ".join(str(error).replace("_parse_args", call.name).split()).rstrip(".")
        raise InputError(f"Wrong parameters for {call.name}: {cause}.{order}") from None


def _family(call: Call) -> Any:
    from scipy import stats

    if call.key == "mixture":
        return stats.Mixture
    if call.key == "standardnormal" or (
        call.key == "normal" and call.named.keys() & {"mu", "sigma"}
    ):
        return stats.Normal
    if call.name in _CLASSES and not call.positional and not call.named.keys() & {"loc", "scale"}:
        return getattr(stats, call.name)
    name = _ALIASES.get(call.key, call.name.lower())
    family = vars(stats).get(name)
    if name not in _MULTIVARIATE and not isinstance(
        family, stats.rv_continuous | stats.rv_discrete
    ):
        raise InputError(f"{call.name!r} is not a distribution in scipy.stats, such as norm(0, 1).")
    return family
