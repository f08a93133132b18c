"""Exact mixture posteriors, by listing every partition of a few observations."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import logsumexp, multigammaln

import priormerge as pm
from priormerge.data.histograms import Histograms

CASES = json.loads((Path(__file__).parent / "mixtures/exact_mixtures.json").read_text())


def model_of(case):
    parameters = dict(case["prior"])
    families = {"dp": pm.DirichletProcess, "py": pm.PitmanYor, "ngg": pm.NormalizedGeneralizedGamma}
    family = families[parameters.pop("kind")]
    if "hyperprior" in parameters:
        shape, scale = parameters["hyperprior"]
        parameters = {"alpha": stats.gamma(shape, scale=scale)}
    return pm.Mixture(family(**parameters), pm.NormalKernel(**case["kernel"]))


def assert_within_error(found, exact, errors=4.5):
    assert np.isfinite(found.error).all()
    np.testing.assert_array_less(np.abs(found.value - exact), errors * found.error + 1e-6)


@cache
def all_partitions(n):
    partitions = [[0]]
    for _ in range(n - 1):
        partitions = [[*p, label] for p in partitions for label in range(max(p) + 2)]
    return np.array(partitions)


def log_marginal(kernel, y):
    """The textbook formula, with none of the sampler's updates."""
    n, d = y.shape
    scatter = kernel.scatter if np.ndim(kernel.scatter) == 2 else kernel.scatter * np.eye(d)
    centred, gap = y - y.mean(axis=0), y.mean(axis=0) - kernel.mean
    shrinkage = kernel.kappa / (kernel.kappa + n)
    after = scatter + centred.T @ centred + n * shrinkage * np.outer(gap, gap)
    return (
        multigammaln((kernel.df + n) / 2, d)
        - multigammaln(kernel.df / 2, d)
        + kernel.df / 2 * np.linalg.slogdet(scatter)[1]
        - (kernel.df + n) / 2 * np.linalg.slogdet(after)[1]
        + d / 2 * (np.log(shrinkage) - n * np.log(np.pi))
    )


def enumerated(model, y):
    """The probability of each of `all_partitions`, and the log density of the data."""
    y = np.reshape(y, (len(y), -1))
    partitions = all_partitions(len(y))
    marginal = cache(lambda members: log_marginal(model.kernel, y[list(members)]))
    histograms = Histograms.of(pm.Data.from_counts(np.bincount(p)) for p in partitions)
    logs = model.prior.partition_law.log_probability(histograms)
    logs += [sum(marginal(tuple(p == label)) for label in set(p)) for p in partitions]
    return np.exp(logs - logsumexp(logs)), logsumexp(logs)


def prior_draws(theta, sigma, n, size, rng):
    """Independent Pitman-Yor partitions, by the Chinese restaurant process."""
    labels, sizes, every = np.zeros((size, n), int), np.zeros((size, n)), np.arange(size)
    sizes[:, 0] = 1
    for i in range(1, n):
        k, chances = (sizes > 0).sum(axis=1), np.maximum(sizes - sigma, 0)
        chances[every, k] = theta + k * sigma
        labels[:, i] = (chances.cumsum(axis=1) < rng.random((size, 1)) * (theta + i)).sum(axis=1)
        sizes[every, labels[:, i]] += 1
    return labels
