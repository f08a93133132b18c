"""The distance between two posteriors as the data arrive."""

import dataclasses
from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import whole_number
from priormerge.columns import whole_counts
from priormerge.crm.jumps import Jumps
from priormerge.data.observations import Data, as_data
from priormerge.data.subsampling import histogram_of, prefixes, subsamples
from priormerge.data.survey import Survey
from priormerge.distances.between_surveys import survey_distances
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.merging.columns import DISTANCE_COLUMNS, DistanceArrays
from priormerge.merging.settings import Scale, Settings, entries_of
from priormerge.priors.beta_process import BetaProcess
from priormerge.priors.strings import PriorLike
from priormerge.questions.arguments import Pair, checked_level, checked_priors, is_on_labels
from priormerge.questions.tables import Row
from priormerge.questions.workers import Progress, run_tasks, task_seeds

FIELDS = (
    "k",
    *DISTANCE_COLUMNS,
    "predictive_error",
    "mean_bound",
    "normalized_lower",
    "normalized_upper",
)
_DEFAULT_POINTS = 60
_ORDERS = {"low": 8, "medium": 5, "high": 2}
_POINTS_A_TASK = 500
_VALUES_A_TASK = 10**6
_WORTH_THREADS = 10**5  # distinct values on the line


@dataclasses.dataclass(frozen=True, eq=False)
class Curve(DistanceArrays):
    """Each field of a `Distance`, as an array along the sizes `n`.

    If `is_averaged`, the fields are means over random orders of the data: `lower` and `upper`
    then estimate bounds on the mean distance at that size, and `band` shows how much the order
    matters. The points at n = 0 and at the whole data set do not depend on the order.

    Source: Catalano and Lavenant (2026).

    Attributes:
        paths: Each field in each order, of shape (replicates, len(n)).
        last: The distance at the largest size, in the first order.
        lower_method, upper_method: The bound that won at each size, in most of the orders.
    """

    priors: Pair
    n: Ints
    paths: Mapping[str, Floats] = dataclasses.field(repr=False)
    is_averaged: bool
    last: Distance
    lower_method: NDArray[np.str_] = dataclasses.field(repr=False)
    upper_method: NDArray[np.str_] = dataclasses.field(repr=False)

    def array(self, field: str) -> Floats:
        paths = self.paths[field]
        # Taken from the first path, so that a value on which all agree is returned exactly.
        return paths[0] + (paths - paths[0]).mean(axis=0)

    @property
    def k(self) -> Floats:
        """The number of distinct values at each size."""
        return self.array("k")

    @property
    def replicates(self) -> int:
        """The number of orders."""
        return len(self.paths["upper"])

    def band(self, field: str = "upper", level: float = 1.0) -> tuple[Floats, Floats]:
        """The range of a field over the orders, or the central share `level` of them."""
        if field not in FIELDS:
            raise InputError(f"A curve has the fields {', '.join(FIELDS)}, not {field!r}.")
        tail = 0.0 if level == 1 else (1 - checked_level(level)) / 2
        low, high = np.quantile(self.paths[field], [tail, 1 - tail], axis=0)
        return low, high

    def rows(self) -> list[Row]:
        columns = {"n": self.n} | {field: getattr(self, field) for field in FIELDS}
        if self.is_averaged:
            for field in ("lower", "upper"):
                columns[f"{field}_least"], columns[f"{field}_most"] = self.band(field)
        cells = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True), scale=self.last.scale) for row in cells]


def merging_curve(
    a: PriorLike | Jumps,
    b: PriorLike | Jumps,
    data: Data | Survey,
    n: Any = None,
    *,
    scale: Scale = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
    keep_order: bool = True,
    replicates: int | None = None,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Curve:
    """The distance between the posteriors of `a` and `b` given the first n observations.

    A sequence is taken in the order given, and each point is `distance` on that prefix. Counts
    and histograms have no order, so the curve is a mean over random orders, each taken at
    rtol = 0.01: the bounds still hold, and `error` says how far `adapted` may be off. Either
    way the point at the whole data set is `distance(a, b, data)`. For a `Survey` the sizes count
    units, and the rows of its table are their order.

    Returns a `Curve`, with `lower` and `upper` at each size. The distance is that of Catalano and
    Lavenant (2026).

    Args:
        n: The sizes, which are sorted; or "all" for every size. By default 0 and about 60
            log-spaced sizes.
        scale, rtol, metric: As for `distance`. The scale "sd" is the spread of all the data.
        keep_order: False averages a sequence over random orders too.
        replicates: How many random orders: by default 8, 5 or 2, by the cost of a distance.
        jobs: How many joblib workers. The numbers do not depend on it.
        progress: Called with (done, total) as the work advances.

    >>> import priormerge as pm
    >>> data = pm.example("naegleria").data
    >>> curve = pm.merging_curve("dp(alpha=1)", "dp(alpha=5)", data, n=[10, 100, 959])
    >>> curve.upper.round(2).tolist()
    [0.49, 0.08, 0.01]
    """
    if isinstance(data, Survey):
        pair = BetaProcess.of(a, data), BetaProcess.of(b, data)
        return survey_curves([pair], data, n, keep_order, replicates, rng)[0]
    a, b = checked_priors([a, b], data=data)
    data = as_data(data)
    settings = Settings.of(data, scale, rtol, metric)
    (curve,) = trace_curves(
        [(a, b)], data, n, settings, keep_order, replicates, rng, jobs, progress
    )
    return curve


def trace_curves(
    pairs: Sequence[Pair],
    data: Data,
    n: Any,
    settings: Settings,
    keep_order: bool,
    replicates: int | None,
    rng: Seed,
    jobs: int | None,
    progress: Progress | None,
) -> list[Curve]:
    """The curve of each pair. All of them see the same random orders."""
    first_sizes = [max(prior.first_n for prior in pair) for pair in pairs]
    sizes = curve_sizes(n, data.n, max(first_sizes))
    inner = [int(size) for size in sizes[::-1] if 0 < size < data.n]
    is_averaged = not keep_order or data.order is None
    priors = list(chain(*pairs))
    if is_on_labels(priors) and is_averaged:
        data = histogram_of(data)
    if replicates is None:
        replicates = _ORDERS[settings.cost(priors, data)]
    orders = whole_number("replicates", replicates, least=1) if is_averaged else 1
    limits.refuse_above(limits.CURVE_POINTS, orders * len(sizes), "points on a curve")

    # The ends come first: they are where a mistaken prior or setting is refused.
    ends = [
        {
            size: settings.distance(pair, data if size else Data.empty())
            for size in {0, data.n} & set(sizes[[0, -1]].tolist())
            if size >= first_size or size == data.n
        }
        for pair, first_size in zip(pairs, first_sizes, strict=True)
    ]
    plan = _plan(data, inner, task_seeds(rng, orders) if is_averaged else None)
    tasks = [(pairs, data, *part, settings) for part in plan]
    is_compiled = data.k >= _WORTH_THREADS and not (
        is_on_labels(priors) or settings.is_dense(priors)
    )
    parts = run_tasks(_along_orders, tasks, jobs, progress, is_compiled=is_compiled)

    curves = []
    for index, (pair, end) in enumerate(zip(pairs, ends, strict=True)):
        found = iter(chain.from_iterable(part[index] for part in parts))
        by_order = [{size: next(found) for size in inner} | end for _ in range(orders)]
        curves.append(curve_of(pair, by_order, is_averaged))
    return curves


def survey_curves(
    pairs: Sequence[Any],
    survey: Survey,
    n: Any,
    keep_order: bool,
    replicates: int | None,
    rng: Seed,
) -> list[Curve]:
    """The curve along the units, for each pair of beta processes."""
    sizes = curve_sizes(n, survey.units, 0, "units")[::-1].tolist()
    is_averaged = not keep_order or survey.table is None
    if replicates is None:
        replicates = _ORDERS["high" if survey.k > _WORTH_THREADS else "low"]
    orders = whole_number("replicates", replicates, least=1) if is_averaged else 1
    limits.refuse_above(limits.CURVE_POINTS, orders * len(sizes), "points on a curve")
    randomness = [
        np.random.default_rng(s) if is_averaged else None for s in task_seeds(rng, orders)
    ]
    parts = [part for each in randomness for part in survey.prefixes(sizes, each)]
    curves = []
    for a, b in pairs:
        found = iter(survey_distances(a, b, parts))
        by_order = [{size: next(found) for size in sizes} for _ in range(orders)]
        curves.append(curve_of((a, b), by_order, is_averaged))
    return curves


def curve_of(pair: Pair, by_order: list[dict[int, Distance]], is_averaged: bool) -> Curve:
    """The curve through these distances: for each order, a mapping from size to distance."""
    sizes = sorted(by_order[0])
    paths = {
        field: np.array([[getattr(order[n], field) for n in sizes] for order in by_order], float)
        for field in (*FIELDS, "rounding")
    }
    methods = (
        np.array([mode(getattr(order[n], name) for order in by_order) for n in sizes])
        for name in ("lower_method", "upper_method")
    )
    return Curve(pair, np.array(sizes), paths, is_averaged, by_order[0][sizes[-1]], *methods)


def curve_sizes(n: Any, total: int, first_size: int, what: str = "observations") -> Ints:
    """The ascending sizes that the argument `n` asks for, out of `total` observations."""
    if n is None:
        return np.concatenate([[0], _log_spaced(total)])
    if isinstance(n, str) and n == "all":
        limits.refuse_above(limits.CURVE_POINTS, total, "points on a curve")
        return np.arange(total + 1)
    sizes = np.unique(whole_counts(np.atleast_1d(n), "sizes n"))
    if len(sizes) == 0:
        raise InputError("Give at least one size n.")
    if sizes[-1] > total:
        raise InputError(f"The size n = {sizes[-1]:,} is more than the {total:,} {what}.")
    if sizes[0] < first_size:
        raise InputError(f"The distance between these priors starts at n = {first_size}.")
    return sizes


def _log_spaced(total: int) -> Ints:
    """Distinct sizes from 1 to `total`: rounding merges the small ones, so more are laid out."""
    sizes, laid_out = np.arange(1, min(total, _DEFAULT_POINTS) + 1), _DEFAULT_POINTS
    while total > _DEFAULT_POINTS:
        sizes = np.unique(np.rint(np.geomspace(1, total, laid_out)).astype(np.int64))
        if len(sizes) >= _DEFAULT_POINTS:
            break
        laid_out += _DEFAULT_POINTS - len(sizes)
    return sizes


def _plan(
    data: Data, sizes: list[int], seeds: list[np.random.SeedSequence] | None
) -> list[tuple[list[int], list[np.random.SeedSequence] | None]]:
    """The sizes and the seeds of each task: enough to fill a batch, and not much more."""
    if not sizes:
        return []
    if seeds is not None:
        step = max(_POINTS_A_TASK // len(sizes), 1) if entries_of(data) <= 200 else 1
        return [(sizes, seeds[start : start + step]) for start in range(0, len(seeds), step)]
    work = np.cumsum(np.minimum(sizes, data.k) / _VALUES_A_TASK + 1 / _POINTS_A_TASK)
    cuts = np.flatnonzero(np.diff(np.floor(work))) + 1
    return [(part.tolist(), None) for part in np.split(np.array(sizes), cuts)]


def _along_orders(
    pairs: Sequence[Pair],
    data: Data,
    sizes: list[int],
    seeds: list[np.random.SeedSequence] | None,
    settings: Settings,
) -> list[list[Distance]]:
    """For each pair, the distance at each size of each order; no seeds means the order given."""
    if seeds is None:
        return settings.distances(pairs, prefixes(data, sizes))
    orders = (subsamples(data, sizes, np.random.default_rng(seed)) for seed in seeds)
    return settings.rough().distances(pairs, chain.from_iterable(orders))
