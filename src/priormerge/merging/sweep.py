"""The distance from one prior to each of many others."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats
from priormerge.checks import LEAST_GAMMA, MOST_GAMMA
from priormerge.columns import finite_numbers
from priormerge.data.observations import Data, as_data
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.merging.columns import BASIS, BRACKET, SCALE, DistanceArrays
from priormerge.merging.compare import PairDistance
from priormerge.merging.settings import Scale, Settings, checked_tolerance
from priormerge.merging.verdict import Judgement, judge
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.families import Family, families, family_named, family_of
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike
from priormerge.questions.arguments import checked_priors
from priormerge.questions.fields import values
from priormerge.questions.tables import Row
from priormerge.questions.workers import Progress, run_tasks

_PRIORS_A_TASK = 12
# The default grid is finest near the reference, where the edge of the merged region tends to be.
_NEARBY_FACTORS = (0.1, 0.25, 0.5, 0.8, 0.9, 1, 1.1, 1.25, 2, 4, 10)
_NEARBY_STEPS = (-0.2, -0.1, -0.03, -0.01, 0.01, 0.03, 0.1, 0.2)


@dataclass(frozen=True)
class SweepGrid:
    """The axes of a sweep. For the finite family, `alpha` holds `expected` and `sigma` `gamma`."""

    family: str
    alpha: tuple[float, ...]
    sigma: tuple[float, ...]

    @property
    def axis(self) -> str:
        """The name of the family's concentration."""
        return family_named(self.family).axes[0]

    @property
    def second_axis(self) -> str:
        """What the family calls `sigma`."""
        return family_named(self.family).second_axis


@dataclass(frozen=True, eq=False)
class Sweep(DistanceArrays):
    """The distance from `reference` to each of `priors`.

    On a grid the arrays have shape (len(alpha), len(sigma)), and `priors` runs through it row by
    row. For a plain list of priors `grid` is None and the arrays are flat. `judgements` hold the
    brackets on W_P that the verdicts rest on.

    It is the result of `sweep`.
    """

    reference: Prior
    priors: tuple[Prior, ...]
    distances: tuple[Distance, ...]
    judgements: tuple[Judgement, ...]
    grid: SweepGrid | None
    tolerance: float

    def array(self, field: str) -> Floats:
        return np.reshape([getattr(distance, field) for distance in self.distances], self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the arrays."""
        return (len(self.grid.alpha), len(self.grid.sigma)) if self.grid else (len(self.priors),)

    @property
    def verdicts(self) -> NDArray[np.str_]:
        """`merged`, `apart` or `undecided` for each prior."""
        return np.reshape([each.verdict for each in self.judgements], self.shape)

    @property
    def merged(self) -> NDArray[np.bool_]:
        """Which priors are within the tolerance of the reference."""
        return self.verdicts == "merged"

    @property
    def merged_ranges(self) -> list[tuple[float, float, float]]:
        """That region as (sigma, least alpha, greatest alpha), for each unbroken run on a grid."""
        if self.grid is None:
            return []
        ranges = []
        for sigma, merged in zip(self.grid.sigma, self.merged.T, strict=True):
            edges = np.flatnonzero(np.diff(merged, prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                ranges.append((sigma, self.grid.alpha[start], self.grid.alpha[stop - 1]))
        return ranges

    def rows(self) -> list[Row]:
        fields = (*BRACKET, SCALE, *BASIS)
        places: list[Row] = [{}] * len(self.priors)
        if grid := self.grid:
            places = [{grid.axis: a, grid.second_axis: s} for a in grid.alpha for s in grid.sigma]
        return [
            {"reference": str(self.reference), "prior": str(prior)}
            | place
            | values(fields, PairDistance((self.reference, prior), distance, judgement))
            for prior, place, distance, judgement in zip(
                self.priors, places, self.distances, self.judgements, strict=True
            )
        ]


def sweep(
    reference: PriorLike,
    data: Data | None = None,
    priors: Sequence[PriorLike] | None = None,
    *,
    alpha: Any = None,
    sigma: Any = None,
    family: str | type[Prior] | None = None,
    tolerance: float = 0.02,
    scale: Scale = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """The distance from `reference` over a grid of alpha and sigma, or to a list of `priors`.

    Returns a `Sweep`: `verdicts` has one for each prior, and `merged_ranges` sums them up. The
    distance is that of Catalano and Lavenant (2026).

    Args:
        alpha, sigma: The axes, which are sorted. An axis left out stays at the reference's value.
            If both are, the grid is laid around the reference. All share its base.
        family: "ngg", "py" (alpha is then theta), "finite" (the axes are then expected and
            gamma), "dp" or another registered family, by name or class. By default the reference's
            own, or "ngg" if that has no sigma to sweep.

    The other arguments are those of `merging_curve`.

    >>> import priormerge as pm
    >>> found = pm.sweep("dp(alpha=10)", pm.example("naegleria").data, alpha=[5, 15, 50])
    >>> found.verdicts.ravel().tolist()
    ['merged', 'merged', 'apart']
    """
    (reference,) = checked_priors([reference], 1, data)
    data, tolerance = as_data(data), checked_tolerance(tolerance)
    settings = Settings.of(data, scale, rtol, metric)
    grid = None
    if priors is None:
        swept = _swept_family(reference, family)
        grid = _grid(reference, alpha, sigma, swept)
        priors = [_member(swept, a, s, reference) for a in grid.alpha for s in grid.sigma]
    elif not (alpha is None and sigma is None and family is None):
        raise InputError("Give either a list of priors or a grid (alpha, sigma, family), not both.")
    others = checked_priors(priors, 1, data)
    # A task runs down one column of the grid, since priors with one sigma can share a batch.
    stride = len(grid.sigma) if grid else 1
    columns = [range(column, len(others), stride) for column in range(stride)]
    places = [
        column[start : start + _PRIORS_A_TASK]
        for column in columns
        for start in range(0, len(column), _PRIORS_A_TASK)
    ]
    tasks = [
        (reference, [others[place] for place in part], data, tolerance, settings) for part in places
    ]
    parts = run_tasks(_judged, tasks, jobs, progress)
    found = dict(zip(chain(*places), chain(*parts), strict=True))
    distances, judgements = zip(*(found[place] for place in range(len(others))), strict=True)
    return Sweep(reference, others, distances, judgements, grid, tolerance)


def _judged(
    reference: Prior, others: Sequence[Prior], data: Data, tolerance: float, settings: Settings
) -> list[tuple[Distance, Judgement]]:
    found = zip(others, settings.distances_to(reference, others, data), strict=True)
    return [
        (distance, judge((reference, other), data, distance, tolerance, settings))
        for other, distance in found
    ]


def _swept_family(reference: Prior, name: object) -> Family:
    if name is None:
        own = family_of(reference)
        name = (own.within or own) if own and own.axes else "ngg"
    if not (family := family_named(name)).axes:
        known = ", ".join(each.name for each in families() if each.axes)
        raise InputError(f"The family must be one of {known}: {family.name} has no axes to sweep.")
    return family


def _grid(reference: Prior, alpha: Any, sigma: Any, family: Family) -> SweepGrid:
    own, has_sigma = family_of(reference), len(family.axes) > 1
    place: tuple[Any, float] = own.place(reference) if own and own.axes else (None, 0.0)
    if family.is_finite != bool(own and own.is_finite):
        place = None, float(family.is_finite)
    own_alpha, own_sigma = place[0], place[1] * has_sigma
    if alpha is None and not isinstance(own_alpha, int | float):
        raise InputError(f"Give the values of {family.axes[0]}: {reference} has none of its own.")
    if alpha is None and sigma is None:
        alpha = (own_alpha if own_alpha > 0 else 1.0) * np.array(_NEARBY_FACTORS)
        # In decimals: a typed sigma stays short, and a fitted one does not come to look typed.
        own_digits = Decimal(str(own_sigma))
        nearby = np.array([float(own_digits + Decimal(str(step))) for step in (0, *_NEARBY_STEPS)])
        sigma = nearby[(nearby >= 0) & (nearby < 1)] if has_sigma else 0.0
        if family.is_finite:
            sigma = np.clip(own_sigma * np.array(_NEARBY_FACTORS[1:-1]), LEAST_GAMMA, MOST_GAMMA)
    alphas = _axis(own_alpha if alpha is None else alpha, "values of alpha")
    sigmas = _axis(own_sigma if sigma is None else sigma, "values of sigma")
    if not has_sigma and sigmas != (0.0,):
        raise InputError(f'The {family.title} family has no sigma. Use "ngg" or "py".')
    limits.refuse_above(limits.SWEPT_PRIORS, len(alphas) * len(sigmas), "priors in a sweep")
    return SweepGrid(family.name, alphas, sigmas)


def _axis(values: Any, what: str) -> tuple[float, ...]:
    axis = np.unique(finite_numbers(np.atleast_1d(values), what))
    if len(axis) == 0:
        raise InputError(f"There are no {what}.")
    return tuple(axis.tolist())


def _member(family: Family, alpha: float, sigma: float, reference: Prior) -> Prior:
    member = family.member(alpha, sigma, reference.base)
    if member.special_case == "the Dirichlet process":
        return DirichletProcess(alpha=alpha, base=reference.base)
    return member
