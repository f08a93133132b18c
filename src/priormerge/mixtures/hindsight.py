"""A learned kernel fixed at what it learned, and the evidence that it gains by that hindsight.

Draws under a learned kernel cannot be weighted to another kernel, but those under the fixed one
can. So it stands in for the learned one in Bayes factors.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.kernels.hyperpriors import as_wishart
from priormerge.mixtures.kernels.kernel import Kernel
from priormerge.mixtures.sampler.diagnostics import mean_of
from priormerge.numerics.estimate import Simulated

if TYPE_CHECKING:
    from priormerge.mixtures.posterior import MixturePosterior

_KEPT_SHARE = 0.9  # of the fitted normal, whose tails must be lighter than the posterior's
_MOST_HYPERPARAMETERS, _LARGEST_SHARE = 30, 0.1


def fixed_at_centre(kernel: Kernel, hyperparameters: dict[str, Floats]) -> Kernel:
    """The kernel at the medians of these draws, and for a scatter at their mean shape."""
    drawn = {name: np.concatenate(chains) for name, chains in hyperparameters.items()}
    centre = {name: np.median(values, axis=0) for name, values in drawn.items()}
    if (scatters := drawn.get("scatter")) is not None:
        sizes = np.exp(np.linalg.slogdet(scatters)[1] / scatters.shape[1])
        centre["scatter"] = np.median(sizes) * (scatters / sizes[:, None, None]).mean(axis=0)
    return replace(kernel, **centre) if centre else kernel


def log_hindsight(posterior: "MixturePosterior") -> Simulated[float]:
    """log p(y | fixed kernel) - log p(y), by Gelfand and Dey's (1994) identity.

    For any density q of the hyperparameters h, the ratio is the posterior mean of
    q(h) p(y | partition, fixed) / (p(h) p(y | partition, h)). For each half of the draws, q is a
    normal fitted to the other half.
    """
    from scipy import stats

    run, unknown = posterior.run, Simulated(math.nan, math.nan)
    free, log_priors = _unconstrained(posterior.kernel, posterior.hyperparameters)
    count, size = free.shape
    if run.log_marginals is None or size > min(_MOST_HYPERPARAMETERS, count / 50):
        return unknown
    fixed = posterior.fixed_kernel.likelihood(posterior.y)
    logs = run.partitions.log_marginals(fixed) - run.log_marginals - log_priors
    for half in (first := np.arange(count) < count // 2, ~first):
        fitted = stats.multivariate_normal(free[~half].mean(axis=0), np.cov(free[~half].T))
        log_q = fitted.logpdf(free[half])
        is_kept = 2 * (fitted.logpdf(fitted.mean) - log_q) < stats.chi2.ppf(_KEPT_SHARE, size)
        logs[half] += np.where(is_kept, log_q - math.log(_KEPT_SHARE), -np.inf)
    if not np.isfinite(top := logs.max()):
        return unknown
    ratios = np.exp(logs - top).reshape(run.chains, -1)
    mean = mean_of(ratios, np.full(ratios.shape, 1 / count))
    if (heaviest := 1 / ratios.sum()) > _LARGEST_SHARE:
        return unknown
    return Simulated(top + math.log(mean.value), math.hypot(mean.error / mean.value, 2 * heaviest))


def _unconstrained(kernel: Any, hyperparameters: dict[str, Floats]) -> tuple[Floats, Floats]:
    """The draws in coordinates that have no bounds, and the log hyperprior density there."""
    from scipy import stats

    drawn = {name: np.concatenate(chains) for name, chains in hyperparameters.items()}
    columns, logs = [], []
    for name, values in drawn.items():
        law = getattr(kernel, name)
        if name == "mean":
            columns.append(values)
            logs.append(law.logpdf(values).reshape(len(values), -1).sum(axis=1))
        elif name == "scatter":
            df, scale = as_wishart(name, law)
            matrices = values / np.reshape(drawn.get("df", 1), (-1, 1, 1))
            factors = np.linalg.solve(np.linalg.cholesky(scale), np.linalg.cholesky(matrices))
            # Bartlett's decomposition: chi-squares on the diagonal, and standard normals below.
            squares = np.einsum("saa->sa", factors) ** 2
            below = factors[:, *np.tril_indices(len(scale), -1)]
            columns += [np.log(squares), below]
            log = stats.chi2.logpdf(squares, df - np.arange(len(scale))) + np.log(squares)
            logs.append(log.sum(axis=1) + stats.norm.logpdf(below).sum(axis=1))
        else:
            columns.append(np.log(values - law.support()[0]))
            logs.append(law.logpdf(values) + columns[-1])
    return np.column_stack(columns), np.sum(logs, axis=0)
