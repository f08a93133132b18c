"""What each prior concludes from the data, and whether those conclusions differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Seed
from priormerge.checks import number_of_draws, whole_number
from priormerge.columns import finite_numbers
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError
from priormerge.posteriors.posterior import Posterior
from priormerge.priors.prior import Prior
from priormerge.priors.strings import FitRequest, PriorLike
from priormerge.questions.arguments import Pair, checked_level, checked_requests
from priormerge.questions.choice import Choice
from priormerge.questions.conclusions import THRESHOLD, Conclusion, checked_threshold, gap_between
from priormerge.questions.samples import BySample, for_each_sample
from priormerge.questions.tables import Row, Tabular
from priormerge.questions.workers import Progress, run_tasks, task_seeds
from priormerge.species.check import Check, check
from priormerge.species.default_priors import choose_for_each, choose_priors
from priormerge.species.extrapolate import Extrapolation, Ranged, extrapolate
from priormerge.species.posterior_draws import Outcomes, allows_for_fit, draw_outcomes

_UNKNOWN = Ranged(math.nan, math.nan, math.nan)
_LEVEL, _DRAWS = 0.9, 1000
_SAMPLES_A_TASK = 8
_NEGLIGIBLE_SHARE = 1e-4
# A general CRM's expected new values are a mean over this many simulations.
_SIMULATIONS_BEHIND_MEAN = 20_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one posterior concludes. Each `Ranged` is a computed mean and a simulated interval.

    The unseen share and the new values are NaN if the rarest labels look removed from the data,
    and the diversities if the base has atoms.

    Attributes:
        unseen_share: The share of the population not seen so far: one minus the coverage.
        ahead: The new distinct values in each number of further observations, with a prediction
            interval. For a general CRM the mean is simulated too, to 1% or better.
        entropy, simpson: -Σ p log p in nats, and Σ p², over all labels, seen or not.
        check: Whether the prior fits the data; None without data, or if the base has atoms.
        allows_for_fit: The prior was fitted to these data, and the intervals include the
            uncertainty of its parameters. The means are those at the fitted values.
    """

    prior: Prior
    posterior: Posterior
    unseen_share: Ranged
    ahead: tuple[Ranged, ...]
    entropy: Ranged
    simpson: Ranged
    check: Check | None
    allows_for_fit: bool

    @property
    def new_value_probability(self) -> float:
        """The chance that the next observation is a new value: the mean unseen share."""
        return self.unseen_share.value

    @property
    def new_value_interval(self) -> tuple[float, float]:
        """The interval for the unseen share."""
        return self.unseen_share.low, self.unseen_share.high

    @property
    def new_values(self) -> float:
        """The new values expected in the first number of further observations."""
        return self.ahead[0].value

    @property
    def new_values_interval(self) -> tuple[float, float]:
        """The interval for those."""
        return self.ahead[0].low, self.ahead[0].high

    @property
    def hill_shannon(self) -> Ranged:
        """exp(entropy): the Hill number of order 1."""
        with np.errstate(over="ignore"):
            return Ranged(*np.exp(self.entropy).tolist())

    @property
    def hill_simpson(self) -> Ranged:
        """1 / Σ p²: the Hill number of order 2."""
        return Ranged(1 / self.simpson.value, 1 / self.simpson.high, 1 / self.simpson.low)

    @property
    def is_rejected(self) -> bool:
        """Whether the data contradict the prior, so that these figures cannot be trusted."""
        return self.check is not None and self.check.is_rejected

    @property
    def is_on_line(self) -> bool:
        """Whether there is a predictive distribution function."""
        base, data = self.prior.base, self.posterior.data
        has_numbers = data.n == 0 or data.points is not None
        return base is not None and base.dimension == 1 and has_numbers

    def cdf(self, x: Any) -> Floats:
        """The chance that the next observation is at most x."""
        base, data = self.prior.base, self.posterior.data
        if base is None or not self.is_on_line:
            raise InputError("Only a prior with a base on the line has a distribution function.")
        x = finite_numbers(np.atleast_1d(x), "points x").reshape(np.shape(x))
        unseen = self.new_value_probability * base.cdf(x)
        if data.points is None or data.counts is None:
            return unseen
        weights = self.posterior.predictive_weights[np.searchsorted(data.sizes, data.counts)]
        seen = np.concatenate([[0.0], np.cumsum(weights)])
        return unseen + seen[np.searchsorted(data.points, x, side="right")]


@dataclass(frozen=True, eq=False)
class PairConclusions:
    """Whether "unseen_share", "new_values", "entropy" and "simpson" depend on the prior."""

    priors: Pair
    conclusions: Mapping[str, Conclusion]


@dataclass(frozen=True, eq=False)
class Implications(Tabular):
    """The result of `implications`. The table has a row for each prior and each of `sizes`.

    `extrapolation` is the answer of the rare counts, which needs no prior; None but for labels.
    """

    predictions: tuple[Prediction, ...]
    pairs: tuple[PairConclusions, ...]
    choice: Choice
    sizes: tuple[int, ...]
    level: float
    extrapolation: Extrapolation | None
    censoring: Censoring

    @property
    def more(self) -> int:
        """The first of `sizes`, at which the new values are judged."""
        return self.sizes[0]

    def rows(self) -> list[Row]:
        return [
            {"prior": str(each.prior)}
            | _cells("new_value_probability", each.unseen_share)
            | {"more": more}
            | _cells("new_values", each.ahead[place])
            | _cells("entropy", each.entropy)
            | _cells("simpson", each.simpson)
            | _cells("hill_shannon", each.hill_shannon)
            | _cells("hill_simpson", each.hill_simpson)
            | {"rejected": each.is_rejected, "p_value": each.check and each.check.p_value}
            | self._rare_cells(place)
            for each in self.predictions
            for place, more in enumerate(self.sizes)
        ]

    def _rare_cells(self, place: int) -> Row:
        if (rare := self.extrapolation) is None:
            return {}
        new_values = Ranged(*(float(x[place]) for x in (rare.new_values, rare.low, rare.high)))
        cells = _cells("rare_unseen_share", rare.unseen_share) | _cells(
            "rare_new_values", new_values
        )
        return cells | {"note": " ".join(rare.notes) or None}


class SamplePredictions(BySample[Implications]):
    """The result of `predict_samples`."""


def implications(
    priors: Sequence[PriorLike] | None,
    data: Data,
    more: Any = None,
    *,
    level: float = _LEVEL,
    threshold: float = THRESHOLD,
    draws: int = _DRAWS,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Implications:
    """Each prior's unseen share, new values and diversity, and whether the priors agree on them.

    Returns `Implications`: read `predictions` for the figures and `pairs` for the verdicts.

    The formulas are this project's own, from the posterior of James, Lijoi and Prünster (2009).

    Args:
        priors: One or more, or None to choose them as `compare` would.
        more: One or more numbers of further observations. By default as many again.
        level: The probability that the intervals cover.
        threshold: The largest relative change in a conclusion that counts as robust.
        draws: How many simulations each interval rests on.
    """
    data, request = as_data(data), _Request.of(more, level, threshold, draws, rng)
    return request.answer(choose_priors(priors, data, least=1), data, jobs, progress)


def implications_of(
    choice: Choice, data: Data, more: Any, threshold: float, rng: Seed, jobs: int | None
) -> Implications:
    """`implications`, for priors that are already chosen."""
    return _Request.of(more, _LEVEL, threshold, _DRAWS, rng).answer(choice, data, jobs, None)


def predict_samples(
    priors: Sequence[PriorLike] | None,
    samples: Mapping[Any, Data],
    pooled: Data | None = None,
    more: Any = None,
    *,
    level: float = _LEVEL,
    threshold: float = THRESHOLD,
    draws: int = _DRAWS,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SamplePredictions:
    """`implications` for each of `samples`, a mapping {name: Data}, and for the `pooled` data.

    Strings such as `py(fit)` are fitted to each sample. A sample that is refused gets its reason.

    Returns `SamplePredictions`, with the `Implications` of each sample, by this project's own
    formulas.
    """
    requests = None if priors is None else checked_requests(priors, least=1)
    work = partial(_Request.of(more, level, threshold, draws, rng).answer_each, requests)
    return SamplePredictions(
        *for_each_sample(work, samples, pooled, _SAMPLES_A_TASK, jobs, progress)
    )


@dataclass(frozen=True)
class _Request:
    """The checked arguments of `implications`."""

    sizes: tuple[int, ...]
    level: float
    threshold: float
    draws: int
    seed: np.random.SeedSequence

    @classmethod
    def of(cls, more: Any, level: float, threshold: float, draws: int, rng: Seed) -> "_Request":
        given: Any = [] if more is None else np.atleast_1d(np.asarray(more, dtype=object))
        if more is not None and len(given) == 0:
            raise InputError("more must be a number of further observations, or a list of them.")
        limits.refuse_above(limits.PREDICTED_SIZES, len(given), "sizes to predict for")
        sizes = tuple(dict.fromkeys(whole_number("more", size, least=1) for size in given))
        draws = number_of_draws(whole_number("draws", draws, least=2), len(sizes) + 3)
        return cls(
            sizes, checked_level(level), checked_threshold(threshold), draws, *task_seeds(rng, 1)
        )

    def answer_each(
        self, requests: Sequence[Prior | FitRequest] | None, datasets: list[Data]
    ) -> list[Implications]:
        chosen = zip(choose_for_each(requests, datasets), datasets, strict=True)
        return [self.answer(choice, data, 1, None) for choice, data in chosen]

    def answer(
        self, choice: Choice, data: Data, jobs: int | None, progress: Progress | None
    ) -> Implications:
        sizes, cut = self.sizes or (max(data.n, 1),), censoring(data)
        limits.refuse_above(limits.OBSERVATIONS, data.n + max(sizes), "observations")
        rng = np.random.default_rng(self.seed)
        seeds = zip(choice.priors, task_seeds(rng, len(choice.priors)), strict=True)
        tasks = [(prior, data, sizes, cut, seed) for prior, seed in seeds]
        found = run_tasks(self._predict, tasks, jobs, progress)
        pairs = tuple(
            PairConclusions(
                (a[0].prior, b[0].prior),
                {name: self._judge(name, sizes[0], *a, *b, rng) for name in Outcomes._fields},
            )
            for a, b in combinations(found, 2)
        )
        has_labels = data.n > 0 and data.points is None
        rare = extrapolate(data, sizes, level=self.level, rng=rng) if has_labels else None
        predictions = tuple(prediction for prediction, _ in found)
        if choice.shortfalls:
            misfits = tuple(at for at, each in enumerate(predictions) if each.is_rejected)
            choice = replace(choice, misfits=misfits)
        return Implications(predictions, pairs, choice, sizes, self.level, rare, cut)

    def _predict(
        self, prior: Prior, data: Data, sizes: Sequence[int], cut: Censoring, seed: Any
    ) -> tuple[Prediction, Outcomes]:
        posterior, rng = prior.posterior(data), np.random.default_rng(seed)
        drawn = draw_outcomes(prior, data, sizes, self.draws, rng)
        has_atoms = prior.base is not None and prior.base.has_atoms
        share, ahead, entropy, simpson = _UNKNOWN, (_UNKNOWN,) * len(sizes), _UNKNOWN, _UNKNOWN
        if not cut.lacks_rare:
            share = self._ranged(posterior.new_value_probability, drawn.unseen_share)
            means = map(posterior.expected_new_values, sizes)
            ahead = tuple(map(self._ranged, means, drawn.new_values))
        if not has_atoms:
            entropy = self._ranged(posterior.entropy, drawn.entropy)
            simpson = self._ranged(posterior.simpson, drawn.simpson)
        fit = check(prior, data, rng=rng) if data.n and not has_atoms else None
        figures = share, ahead, entropy, simpson
        return Prediction(prior, posterior, *figures, fit, allows_for_fit(prior, data)), drawn

    def _ranged(self, mean: float, draws: Floats) -> Ranged:
        ends = (1 - self.level) / 2, (1 + self.level) / 2
        return Ranged(float(mean), *np.quantile(draws, ends, method="inverted_cdf").tolist())

    def _judge(
        self,
        name: str,
        more: int,
        a: Prediction,
        of_a: Outcomes,
        b: Prediction,
        of_b: Outcomes,
        rng: Any,
    ) -> Conclusion:
        first, own = _mean_and_draws(a, of_a, name)
        second, other = _mean_and_draws(b, of_b, name)
        if math.isnan(first + second):
            return Conclusion(math.nan, threshold=self.threshold, is_left_out=True)
        distance, error, spread = gap_between(own, other, second - first, rng)
        scale, negligible = max(first, second), 0.0
        if name == "unseen_share":
            scale, negligible = max(min(p, 1 - p) for p in (first, second)), _NEGLIGIBLE_SHARE
        if name == "new_values":
            simulated = [x.var() for p, x in ((a, own), (b, other)) if not p.prior.gamma_form()]
            error = math.sqrt(error**2 + sum(simulated) / _SIMULATIONS_BEHIND_MEAN)
            # A count with a fractional mean varies at least so much, even if no draw shows it.
            spread = max(spread, sum(math.sqrt(x % 1 * (1 - x % 1)) for x in (first, second)) / 2)
            negligible = min(0.5, more / 100)
        change, change_error = distance / max(scale, 1e-300), error / max(scale, 1e-300)
        if name == "entropy":
            change, change_error = -math.expm1(-distance), error * math.exp(-distance)
        shift = (distance / spread, error / spread) if spread else (math.nan, 0.0)
        is_negligible = distance + 2 * error < negligible
        return Conclusion(change, change_error, *shift, self.threshold, is_negligible=is_negligible)


def _mean_and_draws(prediction: Prediction, drawn: Outcomes, name: str) -> tuple[float, Floats]:
    if name == "new_values":
        return prediction.new_values, drawn.new_values[0]
    return getattr(prediction, name).value, getattr(drawn, name)


def _cells(name: str, figure: Ranged) -> Row:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
