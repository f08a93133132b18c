"""What a kernel must say, and what the rest of the package may ask of any kernel."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.columns import check_squarable, finite_numbers
from priormerge.data.observations import Data
from priormerge.data.univariate import number_text
from priormerge.errors import InputError
from priormerge.files.reading_result import Reading
from priormerge.mixtures.kernels.hyperpriors import is_hyperprior, spelled
from priormerge.mixtures.sampler.likelihood import Likelihood, MarginalArithmetic
from priormerge.report.text import parameter

Names = Sequence[str] | None

_REGISTER: dict[str, type["Kernel"]] = {}
_SUPPORTS: dict[str, tuple[str, Callable[[Floats], Any]]] = {
    "real": ("numbers", np.isfinite),
    "positive": ("numbers above 0", lambda x: x > 0),
    "counts": ("whole numbers, 0 or more", lambda x: (x >= 0) & (x == np.floor(x))),
    "binary": ("values of 0 or 1", lambda x: (x == 0) | (x == 1)),
}
_LONGEST_SHOWN = 4  # numbers of one parameter, in a sentence


@dataclass(frozen=True, eq=False)
class Kernel:
    """The law of an observation given its cluster's parameters, and their conjugate base.

    A kernel of your own is a frozen dataclass under this one, whose fields are the base's
    parameters. It sets `support`, and defines `statistics`, `log_marginal`, `draw_parameters` and
    `distribution`. Strings then know it by its class's name. docs/kernels.md has an example.

    Attributes:
        support: What an observation's values are: "real", "positive", "counts" or "binary".

    Examples:
        >>> import priormerge as pm
        >>> kernel = pm.PoissonKernel(shape=1.5, rate=0.3)
        >>> isinstance(kernel, pm.Kernel), kernel.name, kernel.parameters
        (True, 'poisson', {'shape': 1.5, 'rate': 0.3})
    """

    name: ClassVar[str]
    support: ClassVar[str] = "real"
    _work_a_statistic: ClassVar[float] = 20.0  # rough nanoseconds, in `log_marginal`

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower().removesuffix("kernel"))
        if cls.support not in _SUPPORTS:
            raise InputError(f"A kernel's support is one of: {', '.join(_SUPPORTS)}.")
        # A notebook's cell may be run again, but the package's own kernels keep their names.
        holder = _REGISTER.get(cls.name)
        if holder is None or not holder.__module__.startswith(f"{__package__}."):
            _REGISTER[cls.name] = cls

    # What a kernel must say.

    def statistics(self, y: Floats) -> Floats:
        """(n, m): each observation's sufficient statistics, which add up over a cluster."""
        raise NotImplementedError(f"{type(self).__name__} must define statistics.")

    @staticmethod
    def log_marginal(count: float, sums: Floats, constants: Floats) -> float:
        """The log density of a cluster's members together, from the sums of their statistics.

        Numba compiles it, so it may use `math` and NumPy, but not SciPy.
        """
        raise NotImplementedError("A kernel must define log_marginal.")

    def draw_parameters(self, counts: Floats, sums: Floats, rng: np.random.Generator) -> Floats:
        """(k, p): a draw from each cluster's posterior. `counts` is (k, 1), and may be 0."""
        raise NotImplementedError(f"{type(self).__name__} must define draw_parameters.")

    def distribution(self, parameters: Floats) -> Any:
        """The frozen SciPy law of the columns, independent, given parameters on the last axis."""
        raise NotImplementedError(f"{type(self).__name__} must define distribution.")

    # What it may say.

    @classmethod
    def from_data(cls, y: Any, names: Names = None, **given: Any) -> Self:
        """The kernel with the `given` parameters, and defaults that suit y for the others."""
        if missing := cls.lacking(given):
            raise InputError(f"The {cls.name} kernel needs {', '.join(missing)}.")
        return cls(**given)

    def constants(self, n: int, d: int) -> Floats:
        """What `log_marginal` is given, for n rows of d columns: by default, the parameters."""
        return np.hstack([[], *map(np.ravel, self.parameters.values())])

    def scaled(self, factor: float) -> Self | None:
        """A wider or narrower kernel, with `factor` times the variance; None if there is none."""
        return None

    def notes(self, y: Floats, names: Names = None) -> list[str]:
        """What a reader should know about how this kernel treats these observations."""
        return []

    # What follows from those.

    @classmethod
    def lacking(cls, given: dict[str, Any]) -> list[str]:
        """The parameters that are not given and have no default."""
        return [f.name for f in fields(cls) if f.default is MISSING and f.name not in given]

    @property
    def parameters(self) -> dict[str, Any]:
        """Numbers, arrays and hyperpriors, by name."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def is_learned(self) -> bool:
        """Whether any parameter has a hyperprior."""
        return any(map(is_hyperprior, self.parameters.values()))

    @property
    def is_discrete(self) -> bool:
        """Whether a density is a probability."""
        return self.support in ("counts", "binary")

    @property
    def text(self) -> str:
        """The kernel for a sentence, with few digits."""
        parts = (f"{name}={self._brief(name, value)}" for name, value in self.parameters.items())
        return f"{self.name}({', '.join(parts)})"

    def __str__(self) -> str:
        return self._spelling

    @cached_property
    def _spelling(self) -> str:
        parts = (f"{name}={spelled(value)}" for name, value in self.parameters.items())
        return f"{self.name}({', '.join(parts)})"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and (self is other or str(self) == str(other))

    def __hash__(self) -> int:
        return hash(self.name)

    def is_comparable(self, other: "Kernel") -> bool:
        """Whether draws under one kernel can be weighted to the other."""
        steps = [each.parameters.get("rounding", 0.0) for each in (self, other)]
        if self.is_learned or other.is_learned or np.any(steps[0] != steps[1]):
            return False
        if np.any(steps[0]):
            return type(self) is type(other)
        return self.is_discrete == other.is_discrete

    def toward(self, other: Self, share: float, dimension: int) -> Self | None:
        """A kernel `share` of the way to another; None if there is no path between them."""
        if type(self) is not type(other) or not self.is_comparable(other):
            return None
        between = {}
        for name, start in self.parameters.items():
            end = other.parameters[name]
            is_scale = np.all(start > 0) and np.all(end > 0)
            step = start * ((end / start) ** share - 1) if is_scale else share * (end - start)
            between[name] = start + step
        return replace(self, **between)

    def likelihood(self, y: Floats) -> Likelihood:
        """The kernel made ready for the observations y, of shape (n, d)."""
        self.require_possible(y)
        points = self.standardized(y)[0]
        arithmetic = MarginalArithmetic.of(self.log_marginal, self.constants(*y.shape), points)
        work = 12 + self._work_a_statistic * points.shape[1]
        return Likelihood(arithmetic, points, y, points.shape[1] + 2, work, work)

    def standardized(self, x: Floats) -> tuple[Floats, Floats]:
        """Possible points as the sampler reads them, and the log Jacobian of that at each."""
        statistics = np.reshape(self.statistics(x), (len(x), -1))
        return np.ascontiguousarray(statistics, float), np.zeros(len(x))

    def draw_atoms(self, rows: Floats, dimension: int, rng: np.random.Generator) -> Floats:
        """For each cluster's row in the sampler, one draw of its parameters."""
        return np.reshape(self.draw_parameters(rows[:, :1], rows[:, 1:-1], rng), (len(rows), -1))

    def draw_observations(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """(m, d): one observation for each row of parameters."""
        drawn = self.distribution(parameters).rvs(random_state=rng)
        return np.reshape(drawn, (len(parameters), -1)).astype(float)

    def densities(self, parameters: Floats, x: Floats) -> Floats:
        """The density at the points x, with a row for each row of parameters."""
        law = self.distribution(parameters.reshape(len(parameters), 1, -1))
        return (law.pmf(x) if self.is_discrete else law.pdf(x)).prod(axis=-1)

    @classmethod
    def is_possible(cls, x: Floats) -> Any:
        """For each row, whether all its values lie in the support."""
        return _SUPPORTS[cls.support][1](x).all(axis=1)

    @classmethod
    def require_possible(cls, y: Floats) -> None:
        if (impossible := np.flatnonzero(~cls.is_possible(y))).size:
            raise InputError(
                f"The {cls.name} kernel is for {_SUPPORTS[cls.support][0]}, but observation "
                f"{impossible[0] + 1} is {number_text(y[impossible[0]].squeeze())}."
            )

    def _brief(self, name: str, value: Any, spread: float = 0.0) -> str:
        if is_hyperprior(value):
            return "learned"
        if np.size(value) > _LONGEST_SHOWN:
            return "[...]"
        if np.ndim(value):
            return f"[{', '.join(Kernel._brief(self, name, item, spread) for item in value)}]"
        return parameter(value, spread)


def kernel_named(key: str) -> type[Kernel]:
    """The class with this name. Every file in this folder is loaded, so that it enters its own."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    for name, family in _REGISTER.items():
        if name.replace("_", "").lower() == key.removesuffix("kernel"):
            return family
    raise InputError(f"Unknown kernel {key!r}. Choose from: {', '.join(sorted(_REGISTER))}.")


def kernel_numbers(name: str, value: Any, most_axes: int) -> Any:
    """A parameter as a float, or as a read-only array of more than one."""
    numbers = finite_numbers([value] if np.ndim(value) == 0 else value, f"kernel's {name}")
    if numbers.ndim > most_axes or numbers.size == 0:
        raise InputError(f"The kernel's {name} cannot have the shape {numbers.shape}.")
    numbers.flags.writeable = False
    return numbers.item() if numbers.size == 1 else numbers


def require_dimension(name: str, value: Any, d: int) -> None:
    if set(shape := np.shape(value)) - {d}:
        raise InputError(
            f"The kernel's {name} has shape {shape}, which does not fit dimension {d}."
        )


def column_names(y: object) -> list[str] | None:
    """The names of a data frame's columns; None for anything else."""
    names = list(getattr(y, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_observations(y: object) -> Floats:
    """(n, d): numbers given as an array, a data frame, `Data`, or what `load` gives."""
    y = y.data if isinstance(y, Reading) else y
    if isinstance(y, Data):
        if y.points is None or y.counts is None:
            raise InputError("A mixture needs measurements, but these data are labels or counts.")
        limits.refuse_above(limits.MIXTURE_OBSERVATIONS, y.n, "observations in a mixture")
        y = np.repeat(y.points, y.counts, axis=0) if y.order is None else y.points[y.order]
    is_boolean = hasattr(y, "__array__") and np.asarray(y).dtype == bool and not np.ma.is_masked(y)
    values = finite_numbers(np.asarray(y, float) if is_boolean else y, "observations")
    if values.ndim > 2 or values.size == 0:
        raise InputError(
            f"A mixture needs observations of shape (n,) or (n, d), not {values.shape}."
        )
    check_squarable(values)
    values = np.ascontiguousarray(values.reshape(len(values), -1))
    limits.refuse_above(limits.MIXTURE_OBSERVATIONS, len(values), "observations in a mixture")
    limits.refuse_above(
        limits.MIXTURE_DIMENSIONS,
        values.shape[1],
        "columns in a mixture",
        "Give a row for each observation.",
    )
    return values
