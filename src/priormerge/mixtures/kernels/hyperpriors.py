"""Hyperpriors on a kernel's parameters: reading SciPy's distributions, and spelling them."""

from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.univariate import Univariate, is_univariate, number_text
from priormerge.errors import InputError

_GAMMAS = ("gamma", "expon", "chi2", "erlang")


def is_hyperprior(value: object) -> bool:
    return hasattr(value, "logpdf") or is_univariate(value)


def spelled(value: Any) -> str:
    """A parameter, in a form that a kernel string reads back exactly."""
    match _family(value):
        case "wishart":
            return f"wishart({number_text(value.df)}, {number_text(value.scale)})"
        case "multivariate_normal":
            return f"multivariate_normal({number_text(value.mean)}, {number_text(value.cov)})"
    return Univariate(value).spelled(is_named=True) if is_hyperprior(value) else number_text(value)


def as_gamma(name: str, law: Any, or_else: str = "") -> tuple[float, float]:
    """The shape and the scale."""
    if _family(law) not in _GAMMAS or Univariate(law).support[0] != 0:
        raise InputError(f"A hyperprior on {name} must be a gamma, with loc 0{or_else}.")
    with np.errstate(all="ignore"):  # the variance may leave the range of floats; these do not
        shape = float(4 / law.stats("s") ** 2)
        return shape, float(law.mean()) / shape


def as_wishart(name: str, law: Any) -> tuple[float, Floats]:
    """The degrees of freedom and the scale matrix. On the line, a gamma is one."""
    if _family(law) == "wishart":
        return float(law.df), np.atleast_2d(law.scale)
    shape, scale = as_gamma(name, law, ", or in several dimensions a Wishart")
    return 2 * shape, np.array([[scale / 2]])


def as_normal(name: str, law: Any) -> tuple[Any, Any]:
    """The mean and the covariance: a vector and a matrix, or two numbers for every coordinate."""
    if _family(law) == "multivariate_normal":
        return law.mean, law.cov
    if _family(law) not in ("norm", "Normal"):
        raise InputError(f"A hyperprior on {name} must be a norm or a multivariate_normal.")
    return float(Univariate(law).location), float(law.var() if _is_frozen(law) else law.variance())


def as_lognormal(name: str, law: Any) -> tuple[float, float, float]:
    """The least value, and the mean and standard deviation of the log of the excess over it."""
    if _family(law) != "lognorm":
        raise InputError(f"A hyperprior on {name} must be a lognorm.")
    excess = Univariate(law).centred().distribution
    centre = np.log(excess.median())
    return float(law.support()[0]), centre, np.sqrt(2 * (np.log(excess.mean()) - centre))


def _is_frozen(law: Any) -> bool:
    return hasattr(law, "dist")


def _family(law: Any) -> str:
    return law.dist.name if _is_frozen(law) else type(law).__name__.removesuffix("_frozen")
