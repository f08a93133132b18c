"""The finite prior from its definition: a sum over the number of labels."""

import numpy as np
from scipy import special, stats


def log_joint(prior, n, k):
    """Each number of labels M >= k, and the log of its term in V(n, k)."""
    gamma, mean = prior.gamma, prior.expected
    labels = np.arange(k, k + int(mean + 12 * mean**0.5) + 60.0)
    logs = stats.poisson.logpmf(labels, mean) - np.log(-np.expm1(-mean)) + k * np.log(gamma)
    logs += special.gammaln(labels + 1) - special.gammaln(labels - k + 1)
    return labels, logs + special.betaln(gamma * labels, n) - special.gammaln(n)


def law_of_labels(prior, n, k):
    labels, logs = log_joint(prior, n, k)
    return labels, special.softmax(logs)


def shares(prior, counts, size, rng):
    """Posterior draws of the shares: the seen labels first, then the unseen, padded with zeros."""
    labels, chances = law_of_labels(prior, sum(counts), len(counts))
    totals = rng.choice(labels, size, p=chances).astype(int)
    shapes = prior.gamma + np.pad(counts, (0, totals.max() - len(counts)))
    masses = rng.standard_gamma(shapes, (size, len(shapes)))
    masses *= np.arange(len(shapes)) < totals[:, None]
    return masses / masses.sum(axis=1, keepdims=True)
