"""Results that the command gathers from several calls to the library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from priormerge.analysis.choosing import Choice
from priormerge.analysis.curve import Curve
from priormerge.analysis.rate import Rate
from priormerge.analysis.settings import Pair, Verdict, verdict_of
from priormerge.analysis.tables import Row, Tabular, distance_cells
from priormerge.distances.result import Distance
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.priors.fitting import BoundaryFit
from priormerge.priors.prior import GammaFormPrior, Prior


@dataclass(frozen=True)
class PairDistance:
    """One distance and its verdict, with no curve."""

    priors: Pair
    distance: Distance
    tolerance: float

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.distance.lower, self.distance.upper, self.tolerance)


@dataclass(frozen=True)
class Distances(Tabular):
    """The distance for every pair of priors."""

    pairs: Sequence[PairDistance]
    choice: Choice
    tolerance: float

    def rows(self) -> list[Row]:
        return [
            {"first": str(pair.priors[0]), "second": str(pair.priors[1])}
            | distance_cells(pair.distance)
            | {"verdict": pair.verdict, "scale": pair.distance.scale}
            | {"predictive_error": pair.distance.predictive_error}
            for pair in self.pairs
        ]


@dataclass(frozen=True)
class NoForecast:
    """A pair for which a forecast was refused, and why."""

    priors: Pair
    reason: str


@dataclass(frozen=True)
class Fit:
    """One family at its maximum partition likelihood. Without a maximum, only `boundary` is set."""

    family: str
    boundary: str | None
    prior: Prior | None = None
    log_likelihood: float | None = None
    expected_clusters: float | None = None
    new_value_probability: float | None = None

    @classmethod
    def of(cls, name: str, family: Any, data: Data) -> Self:
        """Fit `family`, a class of priors."""
        try:
            prior = family.fit(data)
        except BoundaryFit as edge:
            return cls(name, edge.boundary)
        return cls(
            name,
            prior.special_case,
            prior,
            prior.log_likelihood(data),
            prior.expected_clusters(data.n),
            prior.posterior(data).new_value_probability,
        )


@dataclass(frozen=True)
class Fits(Tabular):
    """Each family's fit to one data set."""

    fits: Sequence[Fit]
    n: int
    k: int

    def rows(self) -> list[Row]:
        return [vars(fit) | {"prior": fit.prior and str(fit.prior)} for fit in self.fits]


@dataclass(frozen=True)
class Clusters(Tabular):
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
        forms = list(map(_named_form, choice.priors))
        expected = [[form.expected_clusters(n) for n in sizes] for form in forms]
        asked = forms if with_probabilities else []
        laws = [form.cluster_probabilities(sizes[-1]).tolist() for form in asked]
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


@dataclass(frozen=True)
class Regime:
    """The curve of one pair while the number of clusters follows the law `k`."""

    k: str
    curve: Curve
    rate: Rate


@dataclass(frozen=True)
class Regimes(Tabular):
    """A curve for each pair of priors and each regime."""

    regimes: Sequence[Regime]
    choice: Choice

    def rows(self) -> list[Row]:
        return [
            dict(zip(("first", "second"), map(str, regime.curve.priors), strict=True))
            | {"regime": regime.k}
            | row
            for regime in self.regimes
            for row in regime.curve.rows()
        ]


def _named_form(prior: Prior) -> GammaFormPrior:
    form = prior.gamma_form()
    if form is None:
        raise InputError(f"The number of clusters is known for dp, ngg and py, not for {prior}.")
    return form
