"""`distance`: W_AD and the bracket on W_BL between the posteriors of two priors."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from priormerge.distances.adapted import adapted_between
from priormerge.distances.bounds.bracket import all_bounds
from priormerge.distances.lineup import Lineup
from priormerge.distances.means import mean_measures, predictive_distance
from priormerge.distances.pairs import PosteriorPair
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.measures.data import Data, as_data
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike, as_prior
from priormerge.spaces import Space, space_for

# A batch shares NumPy's overhead. These keep its arrays to some tens of megabytes.
_CLASSES_PER_BATCH = 12_000
_POINTS_PER_BATCH = 200_000
_GRID_OVERHEAD = 2_000


def distance(
    a: PriorLike,
    b: PriorLike,
    data: Data | None = None,
    *,
    scale: float = 1.0,
    rtol: float = 1e-4,
    metric: Any = None,
) -> Distance:
    """How far apart the posteriors of `a` and `b` are given `data`, or the priors without it.

    Read `lower` and `upper`: W_BL, the least expected BL distance between the two scaled random
    measures, lies between them. Priors without a base measure treat the data as labels.

    Args:
        scale: The unit of distance. Values more than 2 × scale apart count as fully different.
        rtol: The relative error sought in `adapted`; `error` is the one reached. It is 0.5% at
            best where both intensities are random, and a continuous base in R^d limits it too.
        metric: A function of two points, or a `DistanceMatrix`. Euclidean by default.
    """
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
    """
    a, b = as_prior(a), as_prior(b)
    _check_rtol(rtol)
    space = space_for(a.base, b.base, scale, metric)
    checked = (checked_data(data, a, b) for data in datasets)
    first, second = a.gamma_form(), b.gamma_form()
    if first is None or second is None:
        from priormerge.distances.general_crm import general_distance

        return [general_distance(a, b, data, space, rtol) for data in checked]
    found: dict[int, Distance] = {}
    for positions, batch in _batches(checked, on_labels=a.base is None):
        pair = PosteriorPair(first, second, space.holding(batch, rtol))
        found.update(zip(positions, _solved(pair, batch, space, rtol), strict=True))
    return [found[position] for position in range(len(found))]


def distances_to(
    a: Prior, others: Sequence[Prior], data: Data, *, scale: float, rtol: float, metric: Any
) -> list[Distance]:
    """`distance` from `a` to each of `others`. On labels, those that share σ share a batch."""
    first, forms = a.gamma_form(), [form for other in others if (form := other.gamma_form())]
    is_small = data.n > 0 and len(data.sizes) * len(others) <= _CLASSES_PER_BATCH
    on_labels = all(prior.base is None for prior in (a, *others))
    one = np.ones(1)
    kinds = {(form.sigma, form.latent_law(one, one).is_random[0]) for form in forms}
    if not (first and len(forms) == len(others) and len(kinds) == 1 and is_small and on_labels):
        return [distance(a, b, data, scale=scale, rtol=rtol, metric=metric) for b in others]
    _check_rtol(rtol)
    space, batch = space_for(None, None, scale, metric), [data] * len(others)
    pair = PosteriorPair(first, Lineup(forms), space.holding(batch, rtol))
    return _solved(pair, batch, space, rtol)


def _check_rtol(rtol: float) -> None:
    if not isinstance(rtol, Real) or not 1e-10 <= float(rtol) < 1:
        raise InputError(f"rtol must be at least 1e-10 and below 1, not {rtol!r}.")


def checked_data(data: Data | None, *priors: Prior) -> Data:
    """The data, if the priors have scaled posteriors given them."""
    data = as_data(data)
    for prior in priors:
        if data.n < prior.first_n:
            raise InputError(f"With theta <= 0, {prior} has distances only once there are data.")
    return data


def _batches(datasets: Iterable[Data], on_labels: bool) -> Iterator[tuple[list[int], list[Data]]]:
    """Groups of data sets, with their positions. Data with points are read only as needed."""
    numbered: Iterable[tuple[int, Data]] = enumerate(datasets)
    if on_labels:  # histograms are padded to the longest in their batch
        numbered = sorted(numbered, key=lambda item: len(item[1].sizes))
    positions: list[int] = []
    batch: list[Data] = []
    classes = points = 0
    for position, data in numbered:
        positions.append(position)
        batch.append(data)
        classes = max(classes, len(data.sizes), 1)
        points += 0 if on_labels else data.k + _GRID_OVERHEAD
        if classes * len(batch) >= _CLASSES_PER_BATCH or points >= _POINTS_PER_BATCH:
            yield positions, batch
            positions, batch, classes, points = [], [], 0, 0
    if batch:
        yield positions, batch


def _solved(pair: PosteriorPair, batch: list[Data], space: Space, rtol: float) -> list[Distance]:
    adapted, means = adapted_between(pair, rtol), mean_measures(pair, rtol)
    predictive = predictive_distance(pair, rtol)
    bounds = all_bounds(pair, adapted, means, float(space.base_distance(rtol).high), rtol)
    total = adapted.total
    return [
        Distance(
            n=data.n,
            k=data.k,
            adapted=float(total.value[row]),
            jumps=float(adapted.jumps[row]),
            atoms=max(float(total.value[row] - adapted.jumps[row]), 0.0),
            error=float(total.error[row]),
            predictive=float(predictive.value[row]),
            predictive_error=float(predictive.error[row]),
            mean_bound=float(means.distance.value[row]),
            space=space.name,
            scale=float(space.scale),
            **bounds.best(row),
        )
        for row, data in enumerate(batch)
    ]
