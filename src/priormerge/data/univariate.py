"""One adapter over SciPy's frozen distributions and its newer random variables."""

import copyreg
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priormerge.arrays import Floats, Seed
from priormerge.errors import InputError

_CIRCULAR = ("vonmises_line", "wrapcauchy")


def is_univariate(candidate: object) -> bool:
    """Whether `candidate` is a SciPy distribution on the line, of either style."""
    return hasattr(candidate, "support") and any(hasattr(candidate, m) for m in ("ppf", "icdf"))


def number_text(value: Any) -> str:
    """A number, or nested lists of them, in the shortest form that reads back exactly."""
    if np.ndim(value):
        return f"[{', '.join(number_text(item) for item in value)}]"
    return repr(float(value)).removesuffix(".0")


def make_normals_picklable() -> None:
    """Keep `stats.Normal` from losing its parameters on its way to another process.

    SciPy unpickles every Normal as the standard one. It may be hidden in a mixture or in a user's
    closure, so the remedy is registered for the type.
    """
    if stats := sys.modules.get("scipy.stats"):
        for kind in (stats.Normal, *stats.Normal.__subclasses__()):
            copyreg.pickle(kind, lambda normal: (_blank_normal, (type(normal),), vars(normal)))


def _blank_normal(kind: type) -> object:
    import scipy.stats  # noqa: F401

    make_normals_picklable()  # this process may pass it on, as a cluster's scheduler does
    return object.__new__(kind)


class Univariate:
    """A SciPy distribution on the line, under the frozen distributions' method names.

    It is the law of `location` plus a variable with the law `centred()`. Working with the latter
    keeps the digits of a narrow distribution that lies far from zero.
    """

    def __init__(self, distribution: Any) -> None:
        if not is_univariate(distribution):
            raise InputError(f"Expected a SciPy distribution on the line, not {distribution!r}.")
        if hasattr(distribution, "freeze"):
            if distribution.numargs:
                raise InputError(
                    f"The distribution {distribution.name} needs its parameters "
                    f"({distribution.shapes})."
                )
            distribution = distribution.freeze()
        self._frozen = hasattr(distribution, "ppf")
        self.distribution = _unwrapped(distribution) if self._frozen else distribution
        self._parameters = _frozen_parameters(distribution) if self._frozen else {}
        is_normal = type(distribution).__name__ == "Normal"
        self.location = distribution.mu if is_normal else self._parameters.get("loc", 0.0)
        family = distribution.dist if self._frozen else distribution
        kinds = {kind.__name__ for kind in type(family).__mro__}
        self.is_discrete = bool(kinds & {"rv_discrete", "DiscreteDistribution"})
        with np.errstate(all="ignore"):
            median = self.ppf(0.5)
        if median.ndim:
            raise InputError(f"The distribution {self} has arrays as parameters; give numbers.")
        if not np.isfinite(median):
            raise InputError(f"The distribution {self} has invalid parameters.")

    def centred(self) -> "Univariate":
        """The same law, shifted by minus `location`."""
        if not self.location:
            return self
        if not self._frozen:
            return Univariate(type(self.distribution)(mu=0.0, sigma=self.distribution.sigma))
        return Univariate(self.distribution.dist(**{**self._parameters, "loc": 0.0}))

    @property
    def support(self) -> tuple[float, float]:
        low, high = self.distribution.support()
        return float(low), float(high)

    @property
    def listed(self) -> tuple[Floats, Floats] | None:
        """The values and their chances, if the law was given as such a list."""
        family: Any = getattr(self.distribution, "dist", None)
        return (family.xk + self.location, family.pk) if hasattr(family, "xk") else None

    def cdf(self, x: ArrayLike) -> Floats:
        return self._call("cdf", "cdf", self._on_lattice(x))

    def sf(self, x: ArrayLike) -> Floats:
        return self._call("sf", "ccdf", self._on_lattice(x))

    def ppf(self, probability: ArrayLike) -> Floats:
        return self._call("ppf", "icdf", probability)

    def isf(self, probability: ArrayLike) -> Floats:
        return self._call("isf", "iccdf", probability)

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log density, or the log probability if the law is discrete."""
        name = "logpmf" if self.is_discrete else "logpdf"
        return self._call(name, name, x)

    def sample(self, size: int, rng: Seed) -> Floats:
        generator = np.random.default_rng(rng)
        if not self._frozen:
            return np.asarray(self.distribution.sample(size, rng=generator), dtype=float)
        from scipy import stats

        family = self.distribution.dist
        if self.listed:  # SciPy would round the values of a listed law to integers
            return self.ppf(1 - generator.random(size))
        if self.is_discrete and self.location:  # and it would round the shift too
            return self.location + self.centred().sample(size, generator)
        # The circular families' own `rvs` wraps the draws away from where the cdf puts them.
        rvs = stats.rv_continuous.rvs if family.name in _CIRCULAR else type(family).rvs
        draws = rvs(family, **self._parameters, size=size, random_state=generator)
        return np.asarray(draws, dtype=float)

    def _call(self, frozen_name: str, new_name: str, argument: ArrayLike) -> Floats:
        method = getattr(self.distribution, frozen_name if self._frozen else new_name)
        return np.asarray(method(np.asarray(argument, dtype=float)), dtype=float)

    def _on_lattice(self, x: ArrayLike) -> ArrayLike:
        # The newer discrete variables interpolate their distribution function between integers.
        return np.floor(x) if self.is_discrete and not self._frozen else x

    def __getstate__(self) -> dict[str, Any]:
        make_normals_picklable()
        return vars(self)

    def spelled(self, is_named: bool = False) -> str:
        """The call that makes it. With `is_named`, its location and scale are given by name."""
        if hasattr(self.distribution, "components"):
            parts = ", ".join(str(Univariate(part)) for part in self.distribution.components)
            return f"Mixture([{parts}], weights={number_text(self.distribution.weights)})"
        if not self._frozen:
            return " ".join(str(self.distribution).split())
        args = self.distribution.args
        unnamed = self.distribution.dist.numargs if is_named else len(args)
        named = dict(zip(("loc", "scale"), args[unnamed:], strict=False)) | self.distribution.kwds
        given = [number_text(value) for value in args[:unnamed]]
        given += [f"{name}={number_text(value)}" for name, value in named.items()]
        return f"{self.distribution.dist.name}({', '.join(given)})"

    __str__ = __repr__ = spelled

    def _fingerprint(self) -> bytes:
        # Names and parameters do not identify histograms or users' own families; quantiles do.
        return self.ppf(np.linspace(0.001, 0.999, 64)).tobytes()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Univariate):
            return NotImplemented
        if self.distribution is other.distribution:
            return True
        if self._frozen and other._frozen:
            families = self.distribution.dist, other.distribution.dist
            alike = type(families[0]) is type(families[1]) and all(
                np.array_equal(getattr(families[0], table, ()), getattr(families[1], table, ()))
                for table in ("xk", "pk", "_hbins", "_hpdf")
            )
            alike = alike and self._parameters == other._parameters
        else:
            alike = str(self) == str(other)
        return alike and self._fingerprint() == other._fingerprint()

    def __hash__(self) -> int:
        return hash(self.support)


def _unwrapped(frozen: Any) -> Any:
    """SciPy's von Mises has a cdf that rises past 1; take the one turn around its centre."""
    if frozen.dist.name != "vonmises":
        return frozen
    from scipy import stats

    return stats.vonmises_line(*frozen.args, **frozen.kwds)


def _frozen_parameters(frozen: Any) -> dict[str, Any]:
    family = frozen.dist
    shapes = family.shapes.replace(",", " ").split() if family.shapes else []
    defaults = {"loc": 0.0} if hasattr(family, "pmf") else {"loc": 0.0, "scale": 1.0}
    given = dict(zip([*shapes, *defaults], frozen.args, strict=False)) | frozen.kwds
    return {name: np.asarray(value).tolist() for name, value in (defaults | given).items()}
