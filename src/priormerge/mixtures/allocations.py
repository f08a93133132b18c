"""Another sampler's draws of the partition, under other priors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priormerge.arrays import Seed
from priormerge.errors import InputError
from priormerge.mixtures.arviz_io import as_run
from priormerge.mixtures.clustering import PartitionPosterior
from priormerge.mixtures.compare import (
    MixtureComparison,
    checked_mixtures,
    compared,
    named_observations,
    with_kernels,
)
from priormerge.mixtures.conclusions import Criteria, Summaries
from priormerge.mixtures.evidence import Evidence, targets_of
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.reweight import Densities, Pool
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.chains import with_states
from priormerge.questions.conclusions import THRESHOLD


def compare_allocations(
    priors: Sequence[Any],
    allocations: Any,
    *,
    threshold: float = THRESHOLD,
    summaries: Summaries = None,
    y: Any = None,
    variable: str | None = None,
    rng: Seed = 0,
) -> MixtureComparison:
    """Would another prior have changed the clusters that a sampler found?

    Draws made under the first prior are reweighted to the others, by the ratio of the priors'
    probabilities of each partition. That holds for any kernel and base, if they stay the same.
    Where the weight rests on too few draws there is no estimate, and the verdicts are `undecided`:
    refit under that prior, and give one set of draws for each.

    Returns a `MixtureComparison`: read `conclusions` of each of its `pairs`. docs/mixtures.md gives
    the rules for trusting the weights. `threshold` and `summaries` are as in `compare_mixtures`.

    Args:
        priors: Two or more priors or prior strings, the sampler's own first.
        allocations: Cluster numbers of shape (chains, draws, n) or (draws, n), an ArviZ object, or
            the path of its netCDF file. Or a list with one of those for each prior.
        y: The observations, if the sampler used a `Kernel` of ours. Then give `Mixture`s with their
            kernels as `priors`. The kernels may differ, and the density gets a verdict too.
        variable: The allocations' name in an ArviZ object, if several variables could be them.
        rng: Picks the points and pairs at which the posteriors are compared.

    Examples:
        >>> fit = pm.Mixture("dp(alpha=1)").posterior(pm.example("galaxies").data, 1000, rng=0)
        >>> result = pm.compare_allocations(["dp(alpha=1)", "dp(alpha=1.02)"], fit.allocations)
        >>> result.pairs[0].conclusions["clusters"].verdict
        'robust'
    """
    if priors is None:
        raise InputError("Name the prior that the sampler used, and then those to compare it with.")
    mixtures, criteria = checked_mixtures(priors), Criteria.checked(threshold, summaries)
    runs, columns = _runs(allocations, len(mixtures), variable), tuple[str, ...]()
    priors, kernels = [each.prior for each in mixtures], [each.kernel for each in mixtures]
    if y is not None:
        y, columns = named_observations(y)
        if len(y) != runs[0].partitions.n:
            raise InputError(
                f"There are {len(y):,} observations, but allocations of {runs[0].partitions.n:,}."
            )
        if None in kernels:
            raise InputError("With y, give each prior as a Mixture with the sampler's kernel.")
        kernels = [each.kernel for each in with_kernels(mixtures, y, columns)]
    others = set(kernels) - {kernels[0]}
    if others and y is None:
        raise InputError("The kernels differ, so the observations are needed too: give y.")
    # Between kernels, the weights of rounded data depend on the true values.
    for at, run in enumerate(runs):
        if any(kernels[at].is_comparable(each) for each in set(kernels) - {kernels[at]}):
            drawn = with_states(run.partitions, priors[at].partition_law, kernels[at].likelihood(y))
            runs[at] = replace(run, partitions=drawn)
    if len(runs) == 1:
        if not all(kernels[0].is_comparable(each) for each in others):
            raise InputError(
                "Draws can be reweighted to another kernel only if neither has a hyperprior, and "
                "both have the same rounding. Refit, and give a set of draws for each."
            )
        first, *targets = targets_of(priors, kernels)
        runs += map(Pool((first,), (runs[0],), Densities(y)).reweighted, targets)
    posteriors = [
        PartitionPosterior(prior, run) if y is None else MixturePosterior(prior, run, kernel, y)
        for prior, run, kernel in zip(priors, runs, kernels, strict=True)
    ]
    result = compared(posteriors, Evidence(posteriors), criteria, np.random.default_rng(rng))
    return replace(result, is_sampled_here=False, columns=columns)


def _runs(allocations: Any, priors: int, variable: str | None) -> list[ChainDraws]:
    """One run, or one for each prior."""
    first = allocations[0] if isinstance(allocations, list | tuple) and allocations else 0
    is_a_row = np.isscalar(first) and not isinstance(first, str)
    if isinstance(first, list | tuple | np.ndarray):
        is_a_row = len(first) == 0 or np.isscalar(first[0])
    if is_a_row:
        return [as_run(allocations, variable)]
    if len(allocations) not in (1, priors):
        raise InputError(
            f"A list of draws needs one set for each of the {priors} priors, not "
            f"{len(allocations)}. If they are chains under the first prior, np.stack them."
        )
    runs = [as_run(each, variable) for each in allocations]
    if len(sizes := {run.partitions.n for run in runs}) > 1:
        raise InputError(f"The draws are of different numbers of observations: {sorted(sizes)}.")
    return runs
