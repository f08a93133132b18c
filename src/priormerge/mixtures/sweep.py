"""Over which priors a mixture's conclusions hold, and how that changes with n."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import LEAST_GAMMA, MOST_GAMMA
from priormerge.columns import finite_numbers, whole_counts
from priormerge.errors import InputError
from priormerge.mixtures import panel
from priormerge.mixtures.changes import Contrast, Probes
from priormerge.mixtures.compare import (
    MixtureComparison,
    MixturePair,
    checked_mixtures,
    compared,
    named_observations,
    part_of,
    with_errors,
    with_kernels,
)
from priormerge.mixtures.conclusions import Changes, Criteria, Summaries
from priormerge.mixtures.evidence import Evidence
from priormerge.mixtures.model import Mixture, as_mixture
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.reweight import Densities, Pool, Target
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.numerics.estimate import Simulated
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.families import family_named, family_of
from priormerge.priors.prior import Prior
from priormerge.questions.conclusions import THRESHOLD
from priormerge.questions.tables import Row, Tabular, conclusion_cells
from priormerge.questions.workers import Progress

_FACTORS, _SIGMAS = (0.125, 0.25, 0.5, 0.8, 1, 1.25, 2, 4, 8), (0, 0.05, 0.1, 0.2, 0.3, 0.5)
_FAMILIES, _GAMMA_FACTORS = ("py", "ngg", "finite"), (0.1, 0.3, 1, 3, 10)
_GOOD_SHARE = 0.15  # effective draws of a reweighted prior, over the draws of one run
_WITHIN_REACH = 10  # effective draws, at which a new run will still overlap the others
_CURVE_POINTS, _SMALLEST_N = 6, 10


@dataclass(frozen=True, eq=False)
class SweptPrior(Changes):
    """One prior of a sweep against the reference. Unless it `is_sampled`, it was reweighted."""

    prior: Prior
    alpha: float
    sigma: float
    clusters: Simulated[float]
    effective_draws: float
    is_sampled: bool


@dataclass(frozen=True, eq=False)
class MixtureSweep(Tabular):
    """The result of `mixture_sweep`. `cells` has each `alpha` with every `sigma` in turn."""

    reference: MixturePosterior
    family: str
    alpha: Floats
    sigma: Floats
    cells: tuple[SweptPrior, ...]
    threshold: float

    @property
    def axis(self) -> str:
        """What the family calls `alpha`."""
        return family_named(self.family).axes[0]

    @property
    def second_axis(self) -> str:
        """What the family calls `sigma`."""
        return family_named(self.family).second_axis

    def verdicts(self, conclusion: str) -> NDArray[np.str_]:
        """(alpha, sigma): the verdict on one conclusion, such as "clusters"."""
        words = [cell.conclusions[conclusion].verdict for cell in self.cells]
        return np.reshape(words, (len(self.alpha), -1))

    def changes(self, conclusion: str) -> Floats:
        """(alpha, sigma): the change in that conclusion."""
        changes = [cell.conclusions[conclusion].change for cell in self.cells]
        return np.reshape(changes, (len(self.alpha), -1))

    def rows(self) -> list[Row]:
        return [
            {"reference": str(self.reference.prior), "prior": str(cell.prior)}
            | {
                self.axis if self.family == "finite" else "alpha": cell.alpha,
                self.second_axis: cell.sigma,
            }
            | with_errors({"clusters": cell.clusters})
            | {"effective_draws": cell.effective_draws, "is_sampled": cell.is_sampled}
            | conclusion_cells(cell.conclusions)
            for cell in self.cells
        ]


@dataclass(frozen=True, eq=False)
class MixtureCurve(Tabular):
    """The result of `mixture_curve`: `comparisons[i]` is for the first `n[i]` observations."""

    n: Ints
    comparisons: tuple[MixtureComparison, ...]

    def along(self, pair: int = 0) -> list[MixturePair]:
        """One pair of the models, at each n."""
        return [comparison.pairs[pair] for comparison in self.comparisons]

    def rows(self) -> list[Row]:
        return [row for comparison in self.comparisons for row in comparison.rows()]


def mixture_sweep(
    reference: Any,
    y: Any,
    threshold: float = THRESHOLD,
    *,
    summaries: Summaries = None,
    alpha: Sequence[float] | None = None,
    sigma: Sequence[float] | None = None,
    family: str | None = None,
    draws: int | None = None,
    thin: int = 1,
    rng: Seed = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> MixtureSweep:
    """A map of the priors under which each conclusion of the `reference` mixture still holds.

    The kernel stays the same. A few priors are sampled and their draws pooled, and all the others
    are reweighted from the pool. Wherever the weights give out, one more prior is sampled.

    Returns a `MixtureSweep`: read `verdicts` for a conclusion.

    Args:
        alpha: The grid's first axis, which is theta for Pitman-Yor. By default it runs from an
            eighth of the reference's to eight times it.
        sigma: The second axis; by default from 0 to 0.5. At 0 the prior is a Dirichlet process.
        family: "py", "ngg" or "finite", whose axes are expected and gamma; by default the
            reference's own, or else "py".

    Examples:
        >>> grid = {"alpha": [1, 4], "sigma": [0], "draws": 1000, "rng": 0}
        >>> sweep = pm.mixture_sweep("dp(alpha=1)", pm.example("galaxies"), **grid)
        >>> sweep.verdicts("clusters").tolist()
        [['robust'], ['sensitive']]
    """
    (y, columns), criteria = named_observations(y), Criteria.checked(threshold, summaries)
    (model,) = with_kernels([as_mixture(reference)], y, columns)
    family, alphas, sigmas = _grid(model.prior, family, alpha, sigma)
    places = [(float(a), float(s)) for a in alphas for s in sigmas]
    swept = family_named(family)
    priors = [
        swept.member(a, s) if s or swept.is_finite else DirichletProcess(alpha=a) for a, s in places
    ]
    schedule = Schedule(draws, thin=thin, jobs=jobs, models=2)
    generator = np.random.default_rng(rng)
    steps = 2 * len(priors) + 1
    first = model.fit(y, schedule, generator, part_of(progress, 0, steps))
    sampled = {at: first for at, prior in enumerate(priors) if prior == model.prior}
    targets = [Target(prior.partition_law) for prior in priors]
    pool = Pool((Target(model.prior.partition_law),), (first.run,), Densities())
    lacking = set(range(len(priors))) - set(sampled)
    while first.diagnostics.is_reliable:
        found = {at: pool.reweighted(targets[at]) for at in sorted(lacking)}
        lacking = {at for at, run in found.items() if not _is_good(run, len(first.run.weights))}
        if not lacking:
            # A prior that an earlier pool served must be served by the last one too.
            found = {
                at: pool.reweighted(targets[at]) for at in range(len(priors)) if at not in sampled
            }
            lacking = {at for at, run in found.items() if not run.diagnostics.is_reliable}
        if not lacking:
            break
        at = _next_to_sample({at: found[at].diagnostics.effective_draws for at in sorted(lacking)})
        report = part_of(progress, len(priors) + 1 - len(lacking), steps)
        sampled[at] = Mixture(priors[at], first.kernel).fit(y, schedule, generator, report)
        lacking.remove(at)
        if sampled[at].diagnostics.is_reliable:
            pool = pool.joined(targets[at], sampled[at].run)
    probes, cells = Probes([first, *sampled.values()], generator), []
    for at, prior in enumerate(priors):
        fit = sampled.get(at) or MixturePosterior(
            prior, pool.reweighted(targets[at]), first.kernel, y
        )
        cells.append(
            SweptPrior(
                **vars(criteria.changes(Contrast(probes, (first, fit)))),
                prior=prior,
                alpha=places[at][0],
                sigma=places[at][1],
                clusters=fit.clusters,
                effective_draws=fit.diagnostics.effective_draws,
                is_sampled=at in sampled,
            )
        )
        if report := part_of(progress, len(priors) + 1 + at, steps):
            report(1, 1)
    return MixtureSweep(first, family, alphas, sigmas, tuple(cells), criteria.threshold)


def mixture_curve(
    models: Sequence[Any] | None,
    y: Any,
    threshold: float = THRESHOLD,
    *,
    summaries: Summaries = None,
    n: Sequence[int] | None = None,
    keep_order: bool = False,
    draws: int | None = None,
    thin: int = 1,
    rng: Seed = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> MixtureCurve:
    """`compare_mixtures` on more and more of the observations: which conclusions merge?

    The kernels are set once, from all the data. No chains are run between far-apart models, so a
    Bayes factor may be NaN. Errors are Monte Carlo errors for this one order of the data.

    Returns a `MixtureCurve`, with a comparison at each size.

    Args:
        n: The numbers of observations; by default six, evenly spaced in log n from 10 to all.
        keep_order: Take the observations as they come, not in a random order.

    Examples:
        >>> models, galaxies = ["dp(alpha=1)", "dp(alpha=4)"], pm.example("galaxies")
        >>> curve = pm.mixture_curve(models, galaxies, n=[10, 82], draws=1000, rng=0)
        >>> [pair.conclusions["clusters"].verdict for pair in curve.along(0)]
        ['sensitive', 'sensitive']
    """
    (y, columns), criteria = named_observations(y), Criteria.checked(threshold, summaries)
    named = checked_mixtures(models, least=1)
    mixtures = with_kernels(named, y, columns)
    spaced = np.geomspace(min(_SMALLEST_N, math.ceil(len(y) / 2)), len(y), _CURVE_POINTS).round()
    sizes = np.unique(whole_counts(spaced if n is None else n, "sizes n"))
    if not len(sizes) or sizes[0] < 1 or sizes[-1] > len(y):
        raise InputError(f"The sizes n must lie between 1 and the {len(y):,} observations.")
    schedule = Schedule(draws, thin=thin, jobs=jobs, models=len(sizes) * len(mixtures))
    generator, factors = np.random.default_rng(rng), tuple[float, ...]()
    if len(mixtures) == 1:
        others = panel.panel_for(mixtures[0].fit(y, schedule, generator, None))
        mixtures, factors = [*mixtures, *others], (1.0, *others.values())
    order = np.arange(len(y)) if keep_order else generator.permutation(len(y))
    comparisons = []
    for at, size in enumerate(sizes):
        some, report = y[np.sort(order[:size])], part_of(progress, at, len(sizes))
        fits = [
            model.fit(some, schedule, generator, part_of(report, place, len(mixtures)))
            for place, model in enumerate(mixtures)
        ]
        found = compared(fits, Evidence(fits), criteria, generator)
        comparisons.append(replace(found, panel_factors=factors, columns=columns))
    return MixtureCurve(sizes, tuple(comparisons))


def _grid(prior: Prior, family: str | None, alpha: Any, sigma: Any) -> tuple[str, Floats, Floats]:
    """The family and the two axes; by default around the prior, and through it."""
    name = own_family.name if (own_family := family_of(prior)) else ""
    family = family_named(family or (name if name in _FAMILIES else "py")).name
    if family not in _FAMILIES:
        raise InputError(
            f"The family must be py or ngg (dp at sigma = 0) or finite, not {family!r}."
        )
    own = getattr(prior, "theta", getattr(prior, "alpha", None))
    sigmas: Any = [*_SIGMAS, max(getattr(prior, "sigma", 0), 0)]
    if family == "finite":
        own = getattr(prior, "expected", 4.0)
        sigmas = np.multiply(_GAMMA_FACTORS, getattr(prior, "gamma", 1)).clip(
            LEAST_GAMMA, MOST_GAMMA
        )
    if alpha is None:
        alpha = np.multiply(_FACTORS, own if isinstance(own, float) and own > 0 else 1.0)
    alphas = np.unique(finite_numbers(alpha, "values of alpha"))
    sigmas = np.unique(finite_numbers(sigmas if sigma is None else sigma, "values of sigma"))
    if not alphas.size * sigmas.size:
        raise InputError("The grid needs at least one alpha and one sigma.")
    limits.refuse_above(limits.SWEPT_MIXTURES, alphas.size * sigmas.size, "priors in a sweep")
    return family, alphas, sigmas


def _is_good(run: ChainDraws, draws_a_run: int) -> bool:
    found = run.diagnostics
    return found.is_reliable and found.effective_draws >= _GOOD_SHARE * draws_a_run


def _next_to_sample(effective: dict[int, float]) -> int:
    """The farthest prior that is still within reach of the pool, or else the nearest."""
    near = [at for at, draws in effective.items() if draws >= _WITHIN_REACH]
    return min(near, key=effective.__getitem__, default=max(effective, key=effective.__getitem__))
