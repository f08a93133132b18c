"""Merging curves from a law for the number of clusters alone, with no data."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from priormerge.checks import finite_number, whole_number
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.limits import OBSERVATIONS
from priormerge.merging.curve import Curve, curve_of, curve_sizes
from priormerge.merging.rate import Rate, rate_of
from priormerge.merging.settings import TOLERANCE, Settings
from priormerge.priors.strings import PriorLike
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
            dict(zip(("first", "second"), map(str, regime.curve.priors), strict=True))
            | {"regime": regime.k}
            | row
            for regime in self.regimes
            for row in regime.curve.rows()
        ]


def regime_curve(
    a: PriorLike, b: PriorLike, k: Regime, n: Any = None, *, rtol: float = 1e-4
) -> Curve:
    """The distance between two priors on labels, as the number of clusters follows a regime.

    Each point is `distance` given n observations spread as evenly as possible over k labels.

    Returns a `Curve`. `theory` has the rates that Catalano and Lavenant (2026) give for it.

    Args:
        k: A fixed number; "log n"; a power such as "n^0.5"; "n"; or any function of n. It is
            rounded, and kept between 1 and n.
        n: The sizes. By default 0 and about 60 log-spaced sizes up to 10¹².
    """
    a, b = checked_priors([a, b])
    if not is_on_labels([a, b]):
        raise InputError("A regime gives counts and no values, so the priors must have no base.")
    clusters = _cluster_law(k)
    first_size = max(a.first_n, b.first_n)
    laid_out = curve_sizes(n, _DEFAULT_LARGEST_SIZE if n is None else OBSERVATIONS, first_size)
    sizes = [size for size in laid_out.tolist() if size >= first_size]
    datasets = (_even_histogram(size, clusters) for size in sizes)
    (found,) = Settings(scale=1.0, rtol=rtol).distances([(a, b)], datasets)
    return curve_of((a, b), [dict(zip(sizes, found, strict=True))], is_averaged=False)


def regimes_of(
    choice: Choice, laws: Sequence[str], largest: int, progress: Progress | None = None
) -> Regimes:
    """The curve and its slopes, up to `largest`, for each pair of priors and each law of k."""
    sizes = [round(largest ** (step / _POINTS)) for step in range(_POINTS)] + [largest]
    tasks = [(pair, law, sizes) for pair in pairs_of(choice.priors) for law in laws]
    return Regimes(run_tasks(_follow, tasks, 1, progress), choice)


def _follow(pair: Pair, law: str, sizes: list[int]) -> RegimeCurve:
    curve = regime_curve(*pair, int(law) if law.isdecimal() else law, sizes)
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


def _even_histogram(n: int, clusters: Callable[[int], float]) -> Data:
    if n == 0:
        return Data.empty()
    k = min(max(round(finite_number(f"k at n = {n:,}", clusters(n))), 1), n)
    size, larger = divmod(n, k)
    return Data.from_histogram({size: k - larger, size + 1: larger})
