"""`distance`: W_AD and the bracket on W_BL between the posteriors of two priors."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.crm.jumps import Jumps
from priormerge.data.observations import Data, as_data
from priormerge.data.survey import Survey
from priormerge.distances.between_surveys import survey_distances
from priormerge.distances.bounds.bracket import Bracket
from priormerge.distances.gamma_pair import GammaPair
from priormerge.distances.located_pair import LocatedPair
from priormerge.distances.posterior_pair import PosteriorPair
from priormerge.distances.result import Distance, Method
from priormerge.errors import InputError
from priormerge.posteriors.gamma_form import GammaPosteriors
from priormerge.priors.beta_process import BetaProcess
from priormerge.priors.prior import GammaFormPrior, Prior
from priormerge.priors.prior_batch import PriorBatch
from priormerge.priors.strings import PriorLike, as_prior
from priormerge.spaces import Space, space_for

# A batch shares NumPy's overhead. These keep its arrays to some tens of megabytes.
_CLASSES_PER_BATCH = 12_000
_POINTS_PER_BATCH = 200_000
_GRID_OVERHEAD = 2_000


def distance(
    a: PriorLike | Jumps,
    b: PriorLike | Jumps,
    data: Data | Survey | None = None,
    *,
    scale: float = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
) -> Distance:
    """How far apart the posteriors of `a` and `b` are given `data`, or the priors without it.

    Read `lower` and `upper`: W_BL, the least expected BL distance between the two scaled random
    measures, lies between them. Priors without a base measure treat the data as labels.

    Returns a `Distance`. W_BL and W_AD are from Catalano and Lavenant (2026). docs/bounds.md
    proves the sharper bounds.

    Args:
        scale: The unit of distance. Values more than 2 × scale apart count as fully different.
        rtol: The relative error sought in `adapted`; `error` is the one reached. It is 0.5% at
            best where both intensities are random, and a continuous base in R^d limits it too.
        metric: A function of two points, or a `DistanceMatrix`. Euclidean by default.

    >>> import priormerge as pm
    >>> found = pm.distance("dp(alpha=10)", "py(theta=1, sigma=0.25)", pm.example("naegleria").data)
    >>> round(found.lower, 2), round(found.upper, 2)
    (0.23, 0.23)

    A `Survey` takes beta or stable-beta jumps, or "beta(fit)", and its distance is exact.

    >>> survey = pm.Survey.from_frequencies([12, 7, 2, 1, 1], units=30)
    >>> round(pm.distance("beta(alpha=1, concentration=1)", "beta(fit)", survey).upper, 3)
    0.073
    """
    if isinstance(data, Survey):
        return survey_distances(BetaProcess.of(a, data), BetaProcess.of(b, data), [data])[0]
    a, b = as_prior(a, data), as_prior(b, data)
    return distance_batch(a, b, [as_data(data)], scale=scale, rtol=rtol, metric=metric)[0]


def distance_batch(
    a: PriorLike,
    b: PriorLike,
    datasets: Iterable[Data],
    *,
    scale: float = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
) -> list[Distance]:
    """`distance` for each data set, many times faster than one by one.

    From rtol = 0.01 on, the searches for sharp bounds are shorter too. The bounds remain valid.

    Returns a `Distance` for each, in order. W_BL and W_AD are from Catalano and Lavenant (2026).

    >>> import priormerge as pm
    >>> datasets = [pm.Data.from_counts([n, n]) for n in (5, 50, 500)]
    >>> [round(each.upper, 3) for each in pm.distance_batch("dp(alpha=1)", "dp(alpha=5)", datasets)]
    [0.485, 0.075, 0.008]
    """
    a, b = as_prior(a), as_prior(b)
    _check_rtol(rtol)
    # Rounding and sampled bases would otherwise let the order of the priors show in the result.
    a, b = sorted((a, b), key=str)
    space = space_for(a.base, b.base, scale, metric)
    checked = (checked_data(data, a, b) for data in datasets)
    found: dict[int, Distance] = {}
    for positions, batch in _batches(checked, a, b):
        held = space.holding(batch, rtol)
        solved = _solved(posterior_pair(a, b, batch, held), rtol, is_one_prior=a == b)
        found.update(zip(positions, solved, strict=True))
    return [found[position] for position in range(len(found))]


def posterior_pair(a: Prior, b: Prior, datasets: Sequence[Data], space: Space) -> PosteriorPair:
    """Both posteriors given each data set, in the closed form if they have it."""
    by_value = a.varies or b.varies
    first, second = a.posteriors(datasets, by_value), b.posteriors(datasets, by_value)
    if isinstance(first, GammaPosteriors) and isinstance(second, GammaPosteriors):
        return GammaPair(first, second, space)
    if by_value and a.base and b.base:
        return LocatedPair((first, second), (a.base, b.base), datasets[0], space)
    return PosteriorPair(first, second, space)


def distances_paired(
    firsts: Sequence[Prior],
    seconds: Sequence[Prior],
    datasets: Sequence[Data],
    *,
    scale: float = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
) -> list[Distance]:
    """`distance(firsts[i], seconds[i], datasets[i])` for each i.

    Named priors on labels are taken in batches, with results equal to within `rtol`.
    """
    _check_rtol(rtol)
    found: dict[int, Distance] = {}
    together = []
    for position, (a, b, data) in enumerate(zip(firsts, seconds, datasets, strict=True)):
        first, second = a.gamma_form(), b.gamma_form()
        if first and second and first != second and data.n and not (a.base or b.base or metric):
            together.append((position, first, second, data))
        else:
            found[position] = distance(a, b, data, scale=scale, rtol=rtol, metric=metric)
    if together:
        positions, own, others, listed = zip(*together, strict=True)
        for rows, batch in _batches(listed, own[0], others[0]):
            space = space_for(None, None, scale).holding(batch, rtol)
            sides = (_lined_up([priors[row] for row in rows], space) for priors in (own, others))
            solved = _solved(GammaPair(next(sides), next(sides), space), rtol)
            found.update(zip((positions[row] for row in rows), solved, strict=True))
    return [found[position] for position in range(len(found))]


def _lined_up(priors: list[GammaFormPrior], space: Space) -> GammaPosteriors:
    is_one = all(prior is priors[0] for prior in priors)
    return GammaPosteriors(priors[0] if is_one else PriorBatch(priors), space.histograms)


def _check_rtol(rtol: float) -> None:
    if not isinstance(rtol, Real) or not 1e-10 <= float(rtol) < 1:
        raise InputError(f"rtol must be at least 1e-10 and below 1, not {rtol!r}.")


def checked_data(data: Data | None, *priors: Prior) -> Data:
    """The data, if the priors have scaled posteriors given them."""
    data = as_data(data)
    for prior in priors:
        if data.n < prior.first_n:
            raise InputError(f"The prior {prior} has distances only once there are data.")
    return data


def _batches(
    datasets: Iterable[Data], a: Prior, b: Prior
) -> Iterator[tuple[list[int], list[Data]]]:
    """Groups of data sets, with their positions. Data with points are read only as needed."""
    numbered: Iterable[tuple[int, Data]] = enumerate(datasets)
    on_labels, is_general = a.base is None, not (a.gamma_form() and b.gamma_form())
    if on_labels:  # histograms are padded to the longest in their batch
        numbered = sorted(numbered, key=lambda item: len(item[1].sizes))
    positions: list[int] = []
    batch: list[Data] = []
    classes = points = 0
    for position, data in numbered:
        # Quadrature has no latent variable without data, and takes located jumps one at a time.
        if batch and is_general and (a.varies or b.varies or not (data.n and batch[0].n)):
            yield positions, batch
            positions, batch, classes, points = [], [], 0, 0
        positions.append(position)
        batch.append(data)
        classes = max(classes, len(data.sizes), 1)
        points += 0 if on_labels else data.k + _GRID_OVERHEAD
        if classes * len(batch) >= _CLASSES_PER_BATCH or points >= _POINTS_PER_BATCH:
            yield positions, batch
            positions, batch, classes, points = [], [], 0, 0
    if batch:
        yield positions, batch


def _solved(pair: PosteriorPair, rtol: float, is_one_prior: bool = False) -> list[Distance]:
    if is_one_prior:
        exists = pair.is_closed_form | ((pair.histograms.n == 0) & (not pair.varies))
        columns = _of_one_prior(np.where(exists, 0.0, np.nan))
    else:
        columns = _columns(Bracket(pair, rtol))
    columns |= {"n": pair.histograms.n.astype(np.int64), "k": pair.histograms.k.astype(np.int64)}
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    where: dict[str, Any] = {"space": pair.space.name, "scale": float(pair.space.scale)}
    return [Distance(**dict(zip(columns, row, strict=True)), **where) for row in rows]


def _columns(bracket: Bracket) -> dict[str, Any]:
    adapted, predictive = bracket.adapted, bracket.pair.predictive_distance(bracket.rtol)
    return {
        "lower": bracket.best("lower"),
        "upper": bracket.best("upper"),
        "adapted": adapted.total.value,
        "jumps": adapted.jumps,
        "atoms": np.maximum(adapted.total.value - adapted.jumps, 0.0),
        "error": adapted.total.error,
        "predictive": predictive.value,
        "predictive_error": predictive.error,
        "mean_bound": bracket.means.distance.value,
        "normalized_upper": bracket.normalized_upper(),
        "rounding": bracket.pair.unresolved,
        "lower_method": bracket.methods("lower"),
        "upper_method": bracket.methods("upper"),
    }


def _of_one_prior(adapted: Floats) -> dict[str, Any]:
    """A prior is exactly 0 from itself, where quadrature would leave its rounding."""
    zeros = "lower", "upper", "predictive", "predictive_error", "mean_bound", "normalized_upper"
    return (
        dict.fromkeys(zeros, np.zeros(len(adapted)))
        | dict.fromkeys(("adapted", "jumps", "atoms", "error"), adapted)
        | {"lower_method": [str(Method.MEANS)] * len(adapted)}
        | {"upper_method": [str(Method.MATCHED)] * len(adapted)}
    )
