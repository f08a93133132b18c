"""Merging curves from a law for the number of clusters alone, with no data."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.checks import finite_number, whole_number
from priormerge.data.bases import Base, ContinuousBase, as_base
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.limits import OBSERVATIONS, refuse_above
from priormerge.merging.columns import PRIORS
from priormerge.merging.curve import Curve, curve_of, curve_sizes
from priormerge.merging.rate import Rate, rate_of
from priormerge.merging.settings import TOLERANCE, Settings
from priormerge.priors.strings import PriorLike
from priormerge.questions import fields
from priormerge.questions.arguments import Pair, checked_priors, is_on_labels, pairs_of
from priormerge.questions.choice import Choice
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, run_tasks

Regime = int | str | Callable[[int], float]

_DEFAULT_LARGEST_SIZE = 10**12
_POINTS = 60
_POWER = re.compile(r"n(?:\^(0?\.\d+|[01](?:\.0*)?))?")


@dataclass(frozen=True)
class RegimeCurve:
    """The curve of one pair while the number of clusters follows the law `k`."""

    k: str
    curve: Curve
    rate: Rate


@dataclass(frozen=True)
class Regimes(Tabular):
    """A curve for each pair of priors and each regime."""

    regimes: Sequence[RegimeCurve]
    choice: Choice

    def rows(self) -> list[Row]:
        return [
            fields.values(PRIORS, regime.curve) | {"regime": regime.k} | row
            for regime in self.regimes
            for row in regime.curve.rows()
        ]


def regime_curve(
    a: PriorLike,
    b: PriorLike,
    k: Regime,
    n: Any = None,
    *,
    values: Any = None,
    scale: float = 1.0,
    rtol: float = 1e-4,
) -> Curve:
    """The distance between two priors, as the number of clusters follows a regime.

    Each point is `distance` given n observations spread as evenly as possible over k labels or, if
    the priors have bases, over k evenly spaced quantiles of `values` (in R^d, Sobol points).

    Returns a `Curve`. `theory` has the rates that Catalano and Lavenant (2026) give for it.

    Args:
        k: A fixed number; "log n"; a power such as "n^0.5"; "n"; or any function of n. It is
            rounded, and kept between 1 and n.
        n: The sizes. By default 0 and about 60 log-spaced sizes up to 10¹². With bases they
            end before k passes 100,000, or 1,000 in R^d or for jumps that depend on location.
        values: The law of the values, given as a base is. By default the base of `a`.
        scale, rtol: As for `distance`.

    >>> curve = pm.regime_curve("dp(alpha=1)", "dp(alpha=2)", k=10, n=[1e5, 1e6])
    >>> (curve.n * curve.upper).round(2).tolist()
    [2.0, 2.0]
    """
    a, b = checked_priors([a, b])
    law, clusters = a.base if values is None else as_base(values), _cluster_law(k)
    if values is not None and is_on_labels([a, b]):
        raise InputError("Priors without a base see labels, so they take no law of the values.")
    first_size = max(a.first_n, b.first_n)
    largest = _reach((a, b), clusters, _DEFAULT_LARGEST_SIZE) if n is None else OBSERVATIONS
    laid_out = curve_sizes(n, largest, first_size)
    sizes = [size for size in laid_out.tolist() if size >= first_size]
    refuse_above(_most_values((a, b)), _count(sizes[-1], clusters), "values in a regime with bases")
    datasets = (_even_data(size, _count(size, clusters), law) for size in sizes)
    (found,) = Settings(scale=scale, rtol=rtol).distances([(a, b)], datasets)
    return curve_of((a, b), [dict(zip(sizes, found, strict=True))], is_averaged=False)


def regimes_of(
    choice: Choice,
    laws: Sequence[str],
    largest: int,
    progress: Progress | None = None,
    **options: Any,
) -> Regimes:
    """The curve and its slopes, up to `largest`, for each pair of priors and each law of k."""
    options["values"] = options.get("values") or choice.priors[0].base
    tasks = [(pair, law, largest, options) for pair in pairs_of(choice.priors) for law in laws]
    return Regimes(run_tasks(_follow, tasks, 1, progress), choice)


def _follow(pair: Pair, law: str, largest: int, options: dict[str, Any]) -> RegimeCurve:
    k = int(law) if law.isdecimal() else law
    largest = _reach(pair, _cluster_law(k), largest)
    sizes = [round(largest ** (step / _POINTS)) for step in range(_POINTS)] + [largest]
    curve = regime_curve(*pair, k, sizes, **options)
    return RegimeCurve(law, curve, rate_of(curve, Data.empty(), TOLERANCE))


def _cluster_law(k: Regime) -> Callable[[int], float]:
    if callable(k):
        return k
    if not isinstance(k, str):
        fixed = whole_number("k", k, least=1)
        return lambda n: fixed
    text = k.replace(" ", "")
    if text in ("logn", "log(n)"):
        return math.log
    if power := _POWER.fullmatch(text):
        return lambda n: n ** float(power[1] or 1)
    raise InputError(
        f'k must be a number, "log n", "n", a power up to 1 such as "n^0.5", or a function of n, '
        f"not {k!r}."
    )


def _count(n: int, clusters: Callable[[int], float]) -> int:
    return n and min(max(round(finite_number(f"k at n = {n:,}", clusters(n))), 1), n)


def _most_values(pair: Pair) -> int:
    """Values are listed one by one, unlike labels."""
    is_dear = any(prior.varies or (prior.base and prior.base.dimension > 1) for prior in pair)
    return OBSERVATIONS if is_on_labels(pair) else 1000 if is_dear else 100_000


def _reach(pair: Pair, clusters: Callable[[int], float], largest: int) -> int:
    """`largest`, less as many decades as it takes for the values to be few enough."""
    while _count(largest, clusters) > _most_values(pair):
        largest //= 10
    return largest


def _even_data(n: int, k: int, law: Base | None) -> Data:
    if n == 0:
        return Data.empty()
    size, larger = divmod(n, k)
    if law is None:
        return Data.from_histogram({size: k - larger, size + 1: larger})
    if isinstance(law, ContinuousBase):
        points = law.distribution.ppf((np.arange(k) + 0.5) / k)
    else:
        points = law.sample(k, 0) if law.has_atoms else law.quadrature(k)[0]
    # The larger counts are spread evenly too, or they would tilt the data to one side.
    return Data.from_values(points, size + np.diff(np.arange(k + 1) * larger // k))
