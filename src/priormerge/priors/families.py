"""The register of prior families. Each family's own file enters it."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.priors.calls import Call, Readers, Spellings
from priormerge.priors.prior import Prior

AnyPrior = TypeVar("AnyPrior", bound=Prior)


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    """What prior strings, fits, sweeps and reports know of a family. See `register_family`.

    Attributes:
        name, aliases: Its names in prior strings, such as "py" and "pitman_yor".
        title: Its name in sentences, such as "Pitman-Yor".
        spellings: For each set of parameters that may be given together, such as "theta sigma",
            what builds the prior from them and `base`, all by name.
        readers: How to read parameters that are not plain numbers.
        kind: The class of its priors, if it has one of its own.
        axes: The names of a concentration and, if there is one, of a discount in [0, 1). They
            must be a spelling, and attributes of `kind`. Sweeps run over them, and intervals
            under a fit allow for the uncertainty in them.
        least_concentration: The concentration stays above this.
        is_finite: The axes are instead a number of labels, and a γ = -σ > 0. With `fit`, the family
            joins the default priors where that is no Dirichlet process.
        within: A wider family, over which a sweep from one of these priors runs by default.
        fit: From `(data, base)` to the prior of greatest `log_likelihood`.
        fit_each: The same for a list of data sets on labels, if that is quicker than one by one.
        typical: A usual member on a `base`. With this and `fit`, it is among the default priors.
        matched: From `(clusters, n, sigma=)` to a member that expects so many clusters, which
            stands in for a default fit that is only the Dirichlet process again.
    """

    name: str
    title: str
    spellings: Spellings
    aliases: Sequence[str] = ()
    readers: Readers = field(default_factory=dict)
    kind: type[Prior] | None = None
    axes: Sequence[str] = ()
    least_concentration: float = 0.0
    is_finite: bool = False
    within: str | None = None
    fit: Callable[[Data, Any], Prior] | None = None
    fit_each: Callable[[Sequence[Data]], Sequence[Prior]] | None = None
    typical: Callable[..., Prior] | None = None
    matched: Callable[..., Prior] | None = None

    def member(self, concentration: float, sigma: float = 0.0, base: Any = None) -> Prior:
        """The prior at this place on the axes."""
        place = dict(zip(self.axes, (concentration, sigma), strict=False))
        return self.spellings[" ".join(self.axes)](**place, base=base)

    @property
    def second_axis(self) -> str:
        """The name of the discount, or of what takes its place."""
        return self.axes[1] if self.is_finite else "sigma"

    def place(self, prior: Prior) -> tuple[Any, float]:
        """A member's concentration, None if it has none, and its discount."""
        concentration, *discount = (getattr(prior, axis, None) for axis in self.axes)
        return concentration, (discount[0] if discount else None) or 0.0

    def fitted(self, datasets: Sequence[Data], base: Any = None) -> list[Prior]:
        """The fit to each data set, marked as such."""
        if self.fit is None:
            raise InputError(f"The {self.title} family has no fit.")
        if self.fit_each and base is None:
            priors = self.fit_each(datasets)
        else:
            priors = [self.fit(data, base) for data in datasets]
        return [self.marked(*each) for each in zip(priors, datasets, strict=True)]

    def marked(self, prior: AnyPrior, data: Data) -> AnyPrior:
        """`prior`, which from now on `fitted_family` knows as this family's fit to `data`."""
        vars(prior)["_fit"] = self, data.sizes, data.multiplicities
        return prior

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Fitted priors are pickled with their family. Ours hold lambdas, and are known anywhere.
        if self.kind and self.kind.__module__.startswith("priormerge."):
            return family_named, (self.name,)
        return super().__reduce_ex__(protocol)


_REGISTER: dict[str, Family] = {}


def register_family(family: Family) -> Family:
    """Make a family known to prior strings, `fit`, `sweep` and the report.

    Returns the family. docs/families.md shows a whole one.

    >>> def quarter(theta, base=None):
    ...     return pm.PitmanYor(theta=theta, sigma=0.25, base=base)
    >>> family = pm.Family(name="quarter", title="quarter", spellings={"theta": quarter})
    >>> print(pm.parse_prior(pm.register_family(family).name + "(theta=3)"))
    py(theta=3, sigma=0.25)
    """
    if family.axes and (len(family.axes) > 2 or " ".join(family.axes) not in family.spellings):
        raise InputError("The axes must be one or two parameters that are also a spelling.")
    if not family.name.isidentifier():
        raise InputError(f"A family's name must be one word, not {family.name!r}.")
    for other in _REGISTER.values():
        # Running a notebook's cell again enters the same family again.
        is_same = other.name == family.name and other.title == family.title
        if _keys(family) & _keys(other) and not is_same:
            raise InputError(f"A name of {family.name!r} is taken by the {other.title} family.")
    _REGISTER[family.name] = family
    return family


def families() -> list[Family]:
    """Every registered family, in the order of their names, with the finite ones last."""
    _load_own_families()
    return sorted(_REGISTER.values(), key=lambda family: (family.is_finite, family.name))


def family_named(name: object) -> Family:
    """The family with this name, alias or class."""
    key = _key(name) if isinstance(name, str) else None
    for family in families():
        if key in _keys(family) or (name is not None and name in (family, family.kind)):
            return family
    known = ", ".join(family.name for family in families())
    raise InputError(f"Unknown family {name!r}. Choose from: {known}.")


def family_of(prior: Prior) -> Family | None:
    """The family whose class the prior has, if any."""
    return next((family for family in families() if type(prior) is family.kind), None)


def fitted_family(prior: Prior, data: Data) -> Family | None:
    """The family whose fit to these very counts the prior is; None if it was not so fitted."""
    family, sizes, multiplicities = vars(prior).get("_fit", (None, (), ()))
    is_same = np.array_equal((sizes, multiplicities), (data.sizes, data.multiplicities))
    return family if is_same else None


@cache
def _load_own_families() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")


def _keys(family: Family) -> set[str]:
    return set(map(_key, (family.name, *family.aliases)))


def _key(name: str) -> str:
    key = Call(name).key.replace("ised", "ized")
    return key.removeprefix("normalized").removesuffix("process")
