"""What each prior concludes from the data, and whether those conclusions differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtr

from priormerge import limits
from priormerge.arrays import Floats, Seed
from priormerge.checks import number_of_draws, whole_number
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.data.pooling import Pooled
from priormerge.errors import InputError
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.prior import Prior
from priormerge.priors.strings import FitRequest, PriorLike
from priormerge.questions.arguments import checked_level, checked_requests
from priormerge.questions.choice import Choice
from priormerge.questions.conclusions import THRESHOLD, Conclusion, checked_threshold, gap_between
from priormerge.questions.samples import BySample, for_each_sample
from priormerge.questions.workers import Progress, run_tasks, task_seeds
from priormerge.species.check import check
from priormerge.species.conclusions import QUANTITIES, Quantity
from priormerge.species.default_priors import choose_for_each, choose_priors
from priormerge.species.estimates import Ranged
from priormerge.species.extrapolate import Extrapolation, extrapolate
from priormerge.species.posterior_draws import allows_for_fit, draw_batches
from priormerge.species.prediction import DRAWS, UNKNOWN, Implications, PairConclusions, Prediction

_LEVEL = 0.9
_SAMPLES_A_TASK = 25
#: The summary of more samples than this compares the priors' means, which need no draws.
MOST_SAMPLES_JUDGED = 20


def implications(
    priors: Sequence[PriorLike] | None,
    data: Data,
    more: Any = None,
    *,
    level: float = _LEVEL,
    threshold: float = THRESHOLD,
    draws: int = DRAWS,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Implications:
    """Each prior's unseen share, new labels and diversity, and whether the priors agree on them.

    Returns `Implications`: read `predictions` for the figures and `pairs` for the verdicts.

    The posterior is that of James, Lijoi and Prünster (2009).

    Args:
        priors: One or more, or None to choose them as `compare` would.
        more: One or more numbers of further observations. By default as many again.
        level: The probability that the intervals cover.
        threshold: The largest relative change in a conclusion that counts as robust.
        draws: How many simulations each interval rests on.

    >>> import priormerge as pm
    >>> data = pm.example("naegleria").data
    >>> found = pm.implications(["dp(fit)", "py(fit)"], data, more=1000)
    >>> [round(each.new_values) for each in found.predictions]
    [207, 318]
    >>> found.pairs[0].conclusions["new_values"].verdict
    'sensitive'
    """
    data, request = as_data(data), _Request.of(more, level, threshold, draws, rng)
    return request.answer(choose_priors(priors, data, least=1), data, jobs, progress)


def implications_of(
    choice: Choice, data: Data, more: Any, threshold: float, rng: Seed, jobs: int | None
) -> Implications:
    """`implications`, for priors that are already chosen."""
    return _Request.of(more, _LEVEL, threshold, DRAWS, rng).answer(choice, data, jobs, None)


def predict_samples(
    priors: Sequence[PriorLike] | None,
    samples: Any,
    pooled: Data | None = None,
    more: Any = None,
    *,
    level: float = _LEVEL,
    threshold: float = THRESHOLD,
    draws: int = DRAWS,
    rng: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BySample[Implications]:
    """`implications` for each of `samples`, a mapping {name: Data}, and for the `pooled` data.

    Strings such as `py(fit)` are fitted to each sample. A sample that is refused gets its reason.

    Returns a `BySample`, with the `Implications` of each sample. With `draws=0` it is over twice
    as quick: the priors get no intervals, and the pairs no verdicts.

    >>> import priormerge as pm
    >>> sites = {"a": pm.Data.from_counts([40, 9, 1]), "b": pm.Data.from_counts([5, 2, 1, 1])}
    >>> (found,) = pm.predict_samples(["dp(alpha=1)"], sites).found["b"].predictions
    >>> round(found.unseen_share.value, 3)
    0.1
    """
    requests = None if priors is None else checked_requests(priors, least=1)
    work = partial(_Request.of(more, level, threshold, draws, rng).answer_each, requests)
    return for_each_sample(work, samples, pooled, _SAMPLES_A_TASK, jobs, progress)


class _Drawn(NamedTuple):
    """A prediction, and the draws behind each conclusion at the first size."""

    prediction: Prediction
    draws: Mapping[str, Floats]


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
        if (draws := whole_number("draws", draws)) != 0:
            draws = number_of_draws(whole_number("draws", draws, least=2), len(sizes) + 3)
        return cls(
            sizes, checked_level(level), checked_threshold(threshold), draws, *task_seeds(rng, 1)
        )

    def answer_each(
        self, requests: Sequence[Prior | FitRequest] | None, datasets: list[Data]
    ) -> list[Implications]:
        chosen = zip(choose_for_each(requests, datasets), datasets, strict=True)
        found = [self.answer(choice, data, 1, None) for choice, data in chosen]
        for each in found:  # every table shows it, so the worker should pay for it
            _ = each.extrapolation and each.extrapolation.entropy
        return found

    def answer(
        self, choice: Choice, data: Data, jobs: int | None, progress: Progress | None
    ) -> Implications:
        sizes, cut = self.sizes or (max(data.n, 1),), censoring(data)
        if isinstance(data, Pooled):  # every figure is then for the same whole number of units
            pace = data.n / data.survey.units
            sizes = tuple(dict.fromkeys(max(round(x * pace), 1) for x in data.units_in(sizes)))
        limits.refuse_above(limits.OBSERVATIONS, data.n + max(sizes), "observations")
        rng = np.random.default_rng(self.seed)
        seeds = zip(choice.priors, task_seeds(rng, len(choice.priors)), strict=True)
        tasks = [(prior, data, sizes, cut, seed) for prior, seed in seeds]
        found = run_tasks(self._predict, tasks, jobs, progress)
        # The verdicts come last, so that no other figure depends on the number of draws.
        has_labels = data.n > 0 and data.points is None
        rare = extrapolate(data, sizes, level=self.level, rng=rng) if has_labels else None
        pairs = tuple(self._pair(a, b, sizes[0], cut, rng) for a, b in combinations(found, 2))
        predictions = tuple(prediction for prediction, _ in found)
        if rare and rare.is_estimable and isinstance(data, Pooled) and not cut.lacks_rare:
            predictions = tuple(_reaching(each, rare) for each in predictions)
        if choice.shortfalls:
            misfits = tuple(at for at, each in enumerate(predictions) if each.is_rejected)
            choice = replace(choice, misfits=misfits)
        return Implications(predictions, pairs, choice, sizes, self.level, rare, cut, self.draws)

    def _predict(
        self, prior: Prior, data: Data, sizes: Sequence[int], cut: Censoring, seed: Any
    ) -> _Drawn:
        rng = np.random.default_rng(seed)
        posterior, has_atoms = prior.posterior(data), bool(prior.base and prior.base.has_atoms)
        fit = check(prior, data, rng=rng) if data.n and not has_atoms else None
        batches = [
            [np.atleast_2d(each.draws(batch)) for each in QUANTITIES]
            for batch in (
                draw_batches(prior, posterior, sizes, self.draws, rng) if self.draws else ()
            )
        ]
        figures, hills, first_draws = {}, {}, {}
        for place, each in enumerate(QUANTITIES):
            is_known = not (cut.lacks_rare if each.is_of_unseen else has_atoms)
            means = np.atleast_1d(
                each.mean(posterior, sizes) if each.mean and is_known else math.nan
            )
            # Without draws, each law is taken to be its mean.
            drawn = np.hstack([batch[place] for batch in batches] or [means[:, None]])
            found = [UNKNOWN]
            if is_known:
                means = means if each.mean else drawn.mean(axis=1)
                found = [_widened(x, each, data) for x in map(self._ranged, means, drawn)]
            figures[each.key], first_draws[each.key] = found * (len(sizes) // len(found)), drawn[0]
            if each.hill:
                with np.errstate(over="ignore"):
                    value, *ends = each.hill.of(np.array(found[0])).tolist()
                hills[each.hill.key] = [Ranged(value, *sorted(ends))] * len(sizes)
        is_fitted = allows_for_fit(prior, data)
        if self.draws and is_fitted and math.isfinite((richness := figures["richness"][0]).value):
            # There is no upper end unless the likelihood ratio rejects infinitely many labels.
            lead = prior.log_likelihood(data) - DirichletProcess.fit(data).log_likelihood(data)
            if chdtr(1, 2 * max(lead, 0)) < self.level:
                figures["richness"] = [richness._replace(high=math.inf)] * len(sizes)
        return _Drawn(Prediction(prior, posterior, figures | hills, fit, is_fitted), first_draws)

    def _ranged(self, mean: float, draws: Floats) -> Ranged:
        if not self.draws:
            return UNKNOWN._replace(value=float(mean))
        ends = (1 - self.level) / 2, (1 + self.level) / 2
        return Ranged(float(mean), *np.quantile(draws, ends, method="inverted_cdf").tolist())

    def _pair(self, a: _Drawn, b: _Drawn, more: int, cut: Censoring, rng: Any) -> PairConclusions:
        conclusions, differing = {}, set()
        for each in QUANTITIES:
            means = np.array([x.prediction.figures[each.key][0].value for x in (a, b)])
            if min(a.draws[each.key][0], b.draws[each.key][0]) == math.inf:
                continue
            found = Conclusion(
                math.nan, threshold=self.threshold, title=each.title, meaning=each.meaning
            )
            # A diversity that lacks the removed labels is not the population's under either prior.
            if np.isnan(means).any() or cut.lacks_rare:
                found = replace(found, is_left_out=True)
            elif np.isinf(means).any():
                found = replace(found, change=1.0)
                differing.add(each.key)
            else:
                gap = abs(means[1] - means[0])
                if gap >= each.negligible(more) and each.change(gap, means) > self.threshold:
                    differing.add(each.key)
                if self.draws:
                    found = _judged(found, each, means, more, a, b, rng)
            conclusions[each.key] = found
        priors = a.prediction.prior, b.prediction.prior
        return PairConclusions(priors, conclusions, frozenset(differing))


def _judged(
    blank: Conclusion, quantity: Quantity, means: Floats, more: int, a: _Drawn, b: _Drawn, rng: Any
) -> Conclusion:
    key = quantity.key
    gap, error, spread = gap_between(a.draws[key], b.draws[key], means[1] - means[0], rng)
    errors = (
        quantity.mean_error(bool(each.prediction.prior.gamma_form()), each.draws[key])
        for each in (a, b)
    )
    error = math.hypot(error, *errors)
    if quantity.is_ahead:
        # A count with a fractional mean varies at least so much, even if no draw shows it.
        spread = max(spread, np.sqrt(means % 1 * (1 - means % 1)).mean())
    change, further = (float(quantity.change(x, means)) for x in (gap, gap + error))
    return replace(
        blank,
        change=change,
        change_error=further - change,
        shift=float(gap / spread) if spread else math.nan,
        shift_error=float(error / spread) if spread else 0.0,
        is_negligible=bool(gap + 2 * error < quantity.negligible(more)),
    )


def _reaching(prediction: Prediction, rare: Extrapolation) -> Prediction:
    """Clumps mislead a prior about new labels, so its interval takes in the survey's."""
    ahead = zip(prediction.ahead, rare.ahead, strict=True)
    wider = [Ranged(a.value, min(a.low, b.low), max(a.high, b.high)) for a, b in ahead]
    return replace(prediction, figures={**prediction.figures, "new_values": wider})


def _widened(figure: Ranged, quantity: Quantity, data: Data) -> Ranged:
    """A prior takes individuals as independent. Its interval must allow for the units' clumping."""
    if not isinstance(data, Pooled) or not 0 < figure.value < math.inf:
        return figure
    effect = data.survey.dispersion if quantity.is_of_unseen else data.design_effect
    with np.errstate(over="ignore"):
        ends = figure.value * (np.array(figure[1:]) / figure.value) ** math.sqrt(effect)
    return Ranged(figure.value, *ends.clip(max=quantity.most).tolist())
