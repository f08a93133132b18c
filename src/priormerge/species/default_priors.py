"""Which priors to compare when the user names none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.priors.families import Family, families, fitted_family
from priormerge.priors.fitting import BoundaryFit, check_fittable, plausible_discounts
from priormerge.priors.prior import Prior
from priormerge.priors.prior_batch import log_likelihoods
from priormerge.priors.strings import FitRequest, PriorLike
from priormerge.questions.arguments import centre_and_spread, checked_priors
from priormerge.questions.choice import Boundary, Choice
from priormerge.species.check import check

PLAUSIBLE_SHORTFALL = 2.0


def choose_priors(priors: Sequence[PriorLike] | None, data: Data, least: int = 2) -> Choice:
    """A `Choice` of the priors given or, for None, of three or four chosen from the data.

    Numbers get the panel. Labels get the three fitted families; the panel if no fit exists; and
    the matched priors if every fit is the same Dirichlet process, which leaves nothing to compare.
    The finite family's fit joins them unless it is a Dirichlet process.

    Returns a `Choice`: read `priors`, and `note` for how they were chosen.

    >>> import priormerge as pm
    >>> pm.choose_priors(None, pm.example("naegleria").data).kind
    'fitted'
    """
    given = None if priors is None else checked_priors(priors, least, data)
    (choice,) = choose_for_each(given, [data])
    if choice.kind in ("fitted", "matched"):
        misfits = [at for at, prior in enumerate(choice.priors) if check(prior, data).is_rejected]
        return replace(choice, misfits=tuple(misfits))
    return choice


def choose_for_each(
    requests: Sequence[Prior | FitRequest] | None, datasets: Sequence[Data]
) -> list[Choice]:
    """`choose_priors` for each data set, with all the fits of a family made at once."""
    if requests is not None:
        columns = [
            [each] * len(datasets)
            if isinstance(each, Prior)
            else each.family.fitted(datasets, each.base)
            for each in requests
        ]
        rows = zip(zip(*columns, strict=True), datasets, strict=True)
        return [Choice(priors, "given", fitted=_fitted(priors, data)) for priors, data in rows]
    unfitted = [_without_fit(data) for data in datasets]
    fitted = iter(_from_fits([d for d, found in zip(datasets, unfitted, strict=True) if not found]))
    return [found or next(fitted) for found in unfitted]


def _defaults() -> list[Family]:
    return [
        family for family in families() if family.fit and family.typical and not family.is_finite
    ]


def _fitted(priors: Sequence[Prior], data: Data) -> tuple[int, ...]:
    return tuple(at for at, prior in enumerate(priors) if fitted_family(prior, data))


def _without_fit(data: Data) -> Choice | None:
    if data.n == 0:
        raise InputError("There are no observations to choose priors from. Name two or more.")
    if data.points is not None:
        return Choice(_panel(_normal_base(data)), "panel")
    try:
        check_fittable(data)
    except BoundaryFit as edge:
        # On the boundary the best likelihood tends to 1.
        choice = _on_boundary(edge.boundary)
        return replace(choice, shortfalls=tuple(-p.log_likelihood(data) for p in choice.priors))
    return None


def _on_boundary(where: str) -> Choice:
    return Choice(_panel(None), "panel", tuple(Boundary(f.title, where) for f in _defaults()))


def _from_fits(datasets: Sequence[Data]) -> list[Choice]:
    if not datasets:
        return []
    defaults = _defaults()
    fits = list(zip(*(family.fitted(datasets) for family in defaults), strict=True))
    alike = [at for at, row in enumerate(fits) if not any(getattr(p, "sigma", 1) for p in row)]
    sigmas = plausible_discounts([datasets[at] for at in alike], PLAUSIBLE_SHORTFALL)
    matched = {
        at: _matched_priors(fits[at], datasets[at], sigma)
        for at, sigma in zip(alike, sigmas, strict=True)
    }
    chosen = [matched.get(at, row) for at, row in enumerate(fits)]
    for family in families():
        if family.is_finite and family.fit:
            joined = zip(chosen, family.fitted(datasets), strict=True)
            chosen = [(*row, fit) if getattr(fit, "sigma", 1) else row for row, fit in joined]
    owners = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
    together = log_likelihoods([*chain(*chosen)], Histograms.of(datasets)[owners])
    logs = np.split(together, np.flatnonzero(np.diff(owners)) + 1)
    return [
        Choice(
            chosen[at],
            "matched" if at in matched else "fitted",
            tuple(
                Boundary(family.title, prior.special_case)
                for family, prior in zip(defaults, fits[at], strict=True)
                if prior.special_case
            ),
            # The matched Dirichlet process is also the fitted one, so the best is among these.
            tuple((logs[at].max() - logs[at]).tolist()),
            _fitted(chosen[at], data),
        )
        for at, data in enumerate(datasets)
    ]


def _matched_priors(fits: Sequence[Prior], data: Data, sigma: float) -> tuple[Prior, ...]:
    """A member of each family that expects the k observed, as the fitted Dirichlet process does."""
    # A generalized gamma expects more than the stable process, which expects under (e n)^sigma.
    sigma = min(sigma, float(f"{0.6 * math.log(data.k) / (1 + math.log(data.n)):.1g}"))
    return tuple(
        family.marked(family.matched(data.k, data.n, sigma=sigma), data) if family.matched else fit
        for family, fit in zip(_defaults(), fits, strict=True)
    )


def _panel(base: Any) -> tuple[Prior, ...]:
    return tuple(family.typical(base=base) for family in _defaults() if family.typical)


def _normal_base(data: Data) -> Any:
    from scipy import stats

    centre, spread = centre_and_spread(data)
    spread = np.where(spread > 0, spread, 1.0)
    # Rounded to the third digit of the spread, the base can be printed in full.
    places = [2 - math.floor(math.log10(each)) for each in spread]
    centre, spread = (np.array(list(map(round, x.tolist(), places))) for x in (centre, spread))
    if len(centre) == 1:
        return stats.norm(float(centre[0]), float(spread[0]))
    return stats.multivariate_normal(centre, stats.Covariance.from_diagonal(spread**2))
