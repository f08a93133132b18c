"""Another sampler's draws of the partition, under other priors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priormerge.arrays import Seed
from priormerge.errors import InputError
from priormerge.mixtures.arviz_io import as_run
from priormerge.mixtures.changes import ChangeEstimator
from priormerge.mixtures.clustering import PartitionPosterior
from priormerge.mixtures.compare import MixtureComparison, checked_mixtures, compared
from priormerge.mixtures.kernels.kernel import as_observations
from priormerge.mixtures.posterior import MixturePosterior
from priormerge.mixtures.reweight import Densities, Pool, Target
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.questions.conclusions import THRESHOLD, checked_threshold


def compare_allocations(
    priors: Sequence[Any],
    allocations: Any,
    *,
    threshold: float = THRESHOLD,
    y: Any = None,
    variable: str | None = None,
    rng: Seed = 0,
) -> MixtureComparison:
    """Would another prior have changed the clusters that a sampler found?

    Draws made under the first prior are reweighted to the others, by the ratio of the priors'
    probabilities of each partition. That holds for any kernel and base, if they stay the same.
    Where Pareto's k is above 0.7 or under 100 draws are effective there is no estimate, and the
    verdicts are `undecided`: refit under that prior, and give one set of draws for each.

    Returns a `MixtureComparison`: read `conclusions` of each of its `pairs`. The rules for trusting
    the weights are this project's own; docs/mixtures.md gives them.

    Args:
        priors: Two or more priors or prior strings, the sampler's own first.
        allocations: Cluster numbers of shape (chains, draws, n) or (draws, n), an ArviZ object, or
            the path of its netCDF file. Or a list with one of those for each prior.
        y: The observations, if the sampler used a `NormalKernel`. Then give `Mixture`s with their
            kernels as `priors`. The kernels may differ, and the density gets a verdict too.
        variable: The allocations' name in an ArviZ object, if several variables could be them.
        rng: Picks the points and pairs at which the posteriors are compared.
    """
    if priors is None:
        raise InputError("Name the prior that the sampler used, and then those to compare it with.")
    mixtures, threshold = checked_mixtures(priors), checked_threshold(threshold)
    runs = _runs(allocations, len(mixtures), variable)
    kernels: list[Any] = [mixture.kernel for mixture in mixtures]
    if y is not None:
        y = as_observations(y)
        if len(y) != runs[0].partitions.n:
            raise InputError(
                f"There are {len(y):,} observations, but allocations of {runs[0].partitions.n:,}."
            )
        if None in kernels:
            raise InputError("With y, give each prior as a Mixture with the sampler's kernel.")
        kernels = [mixture.kernel_for(y) for mixture in mixtures]
    is_shared = len(set(kernels)) == 1
    if y is None and not is_shared:
        raise InputError("The kernels differ, so the observations are needed too: give y.")
    targets = [
        Target(mixture.prior.partition_law, None if is_shared else kernel)
        for mixture, kernel in zip(mixtures, kernels, strict=True)
    ]
    mixed = [at for at, run in enumerate(runs) if len(runs) == 1 or run.diagnostics.is_reliable]
    pool = Pool(tuple(targets[at] for at in mixed), tuple(runs[at] for at in mixed), Densities(y))
    runs += [pool.reweighted(target) for target in targets[len(runs) :]]
    posteriors = tuple(
        PartitionPosterior(each.prior, run)
        if y is None
        else MixturePosterior(each.prior, run, kernel, y)
        for each, run, kernel in zip(mixtures, runs, kernels, strict=True)
    )
    estimator = ChangeEstimator(posteriors, threshold, np.random.default_rng(rng))
    pairs = compared(posteriors, targets, pool, estimator)
    return MixtureComparison(posteriors, pairs, threshold, is_sampled_here=False)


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
