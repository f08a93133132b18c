"""The number of clusters: each family's fit to the data, and what a prior expects beforehand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from priormerge import digits
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.priors.families import Family, families
from priormerge.priors.fitting import BoundaryFit, check_fittable
from priormerge.priors.prior import Prior
from priormerge.questions.choice import Choice
from priormerge.questions.fields import Field, fields_in, values
from priormerge.questions.samples import BySample, for_each_sample
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress
from priormerge.species.check import Check, check

_SAMPLES_A_TASK = 50


@dataclass(frozen=True, eq=False)
class Fit:
    """One family at its maximum partition likelihood.

    Attributes:
        family: Its title.
        boundary: The special case that the fit is; or, if `prior` is None, why there is no fit.
        aic: Akaike's criterion, 2 (parameters - log_likelihood). Smaller is better.
        new_value_probability: None if the rarest labels look removed from the data.
        check: Whether even this best member fits.
    """

    family: str
    boundary: str | None
    prior: Prior | None = None
    log_likelihood: float | None = None
    expected_clusters: float | None = None
    new_value_probability: float | None = None
    aic: float = math.nan
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Fits(Tabular):
    """The result of `fit`."""

    fits: Sequence[Fit]
    n: int
    k: int
    censoring: Censoring

    @property
    def ranked(self) -> list[Fit]:
        """The fits that exist, from the best supported down, by Akaike's criterion."""
        return sorted((each for each in self.fits if each.prior), key=lambda each: each.aic)

    @property
    def best(self) -> Fit | None:
        """The best-supported fit; None if there is no fit."""
        return next(iter(self.ranked), None)

    @property
    def fields(self) -> tuple[Field, ...]:
        """Of each fit."""
        best = self.best
        return (
            *fields_in("", "family", "boundary"),
            Field("prior", lambda each: each.prior and str(each.prior)),
            Field("log_likelihood", heading="log likelihood", text="{:,.2f}".format),
            Field("expected_clusters", heading="expected k", text=digits.amount),
            Field("new_value_probability", heading="P(new)", text=digits.chance),
            Field(
                "delta_aic", lambda each: best and each.aic - best.aic, "AIC gap", "{:,.1f}".format
            ),
            Field("best", lambda each: each is best),
            Field("rejected", "check.is_rejected"),
            Field("p_value", "check.p_value"),
        )

    def rows(self) -> list[Row]:
        return [values(self.fields, each) for each in self.fits]


def fit(data: Data) -> Fits:
    """Every registered family at its maximum partition likelihood, ranked and checked.

    Returns `Fits`: `best` is the best-supported family, and `best.check` says whether it fits.

    >>> import priormerge as pm
    >>> pm.fit(pm.example("naegleria").data).best.family
    'generalized gamma'
    """
    return _fit_each(families(), [as_data(data)])[0]


def fit_samples(
    samples: Any,
    pooled: Data | None = None,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BySample[Fits]:
    """`fit` for each of `samples`, a mapping {name: Data}, and for the `pooled` data.

    Returns a `BySample`, with the `Fits` of each sample.

    >>> import priormerge as pm
    >>> sites = {"a": pm.Data.from_counts([40, 9, 1]), "b": pm.Data.from_counts([5, 2, 1, 1])}
    >>> pm.fit_samples(sites).found["a"].best.family
    'Dirichlet'
    """
    work = partial(_fit_each, families())
    return for_each_sample(work, samples, pooled, _SAMPLES_A_TASK, jobs, progress)


def _fit_each(known: Sequence[Family], datasets: list[Data]) -> list[Fits]:
    known, edges = [family for family in known if family.fit], list(map(_edge, datasets))
    inside = [data for data, edge in zip(datasets, edges, strict=True) if not edge]
    priors = zip(*(family.fitted(inside) for family in known if inside), strict=True)
    results = []
    for data, edge in zip(datasets, edges, strict=True):
        if edge:
            fits = [Fit(family.title, edge) for family in known]
        else:
            fits = [_described(*each, data) for each in zip(known, next(priors), strict=True)]
        results.append(Fits(fits, data.n, data.k, censoring(data)))
    return results


def _edge(data: Data) -> str | None:
    try:
        check_fittable(data)
    except BoundaryFit as edge:
        return edge.boundary
    return None


def _described(family: Family, prior: Prior, data: Data) -> Fit:
    found, log_likelihood = check(prior, data), prior.log_likelihood(data)
    return Fit(
        family.title,
        prior.special_case,
        prior,
        log_likelihood,
        prior.expected_clusters(data.n),
        None if found.censoring.lacks_rare else prior.posterior(data).new_value_probability,
        2 * (max(len(family.axes), 1) - log_likelihood),
        found,
    )


@dataclass(frozen=True)
class ClusterCounts(Tabular):
    """What priors expect of the number of clusters: for each, one value for each of `sizes`.

    `probabilities` are those of k = 1, 2, ... at the last size, if they were asked for.
    """

    choice: Choice
    sizes: Sequence[int]
    expected: Sequence[Sequence[float]]
    probabilities: Sequence[Sequence[float]]

    @classmethod
    def of(cls, choice: Choice, sizes: Sequence[int], with_probabilities: bool) -> Self:
        """Ask each prior."""
        expected = [[prior.expected_clusters(n) for n in sizes] for prior in choice.priors]
        asked = choice.priors if with_probabilities else []
        laws = [prior.cluster_probabilities(sizes[-1]).tolist() for prior in asked]
        return cls(choice, sizes, expected, laws)

    def rows(self) -> list[Row]:
        if self.probabilities:
            return [
                {"prior": str(prior), "n": self.sizes[-1], "k": k, "probability": probability}
                for prior, law in zip(self.choice.priors, self.probabilities, strict=True)
                for k, probability in enumerate(law, start=1)
            ]
        return [
            {"prior": str(prior), "n": n, "expected_clusters": clusters}
            for prior, expected in zip(self.choice.priors, self.expected, strict=True)
            for n, clusters in zip(self.sizes, expected, strict=True)
        ]
