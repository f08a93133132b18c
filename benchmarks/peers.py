"""The same answers without priormerge, as a user would get them from SciPy and POT."""

import subprocess

import numpy as np
import scipy


def highs_bl(x, y, x_weights, y_weights):
    """BL on the line, as the sparse dual linear program."""
    points = np.concatenate([x, y])
    order = np.argsort(points)
    size = len(points)
    # HiGHS's tolerances are absolute, so the weights are brought near 1.
    gains = np.concatenate([x_weights, -y_weights])[order] * size
    gaps = np.diff(points[order])
    steps = scipy.sparse.eye(size - 1, size, k=1) - scipy.sparse.eye(size - 1, size)
    result = scipy.optimize.milp(
        -gains, constraints=(steps, -gaps, gaps), bounds=scipy.optimize.Bounds(-1, 1)
    )
    return -result.fun / size


def inext_diversity(samples):
    """Hill numbers at equal coverage, with intervals. It needs `Rscript` and iNEXT."""
    script = """x <- lapply(strsplit(readLines("stdin"), " "), as.numeric)
        cat(iNEXT::estimateD(setNames(x, seq_along(x)), base = "coverage")$qD)"""
    counts = "".join(" ".join(map(str, data.counts)) + "\n" for data in samples)
    return subprocess.check_output(["Rscript", "-e", script], input=counts, text=True).split()


def pot_bl(x, y, x_weights, y_weights):
    """BL between equal masses, as dense transport."""
    import ot

    distances = scipy.spatial.distance.cdist(x.reshape(len(x), -1), y.reshape(len(y), -1))
    return ot.emd2(x_weights, y_weights, np.minimum(distances, 2), numItermax=10**9)


def pot_wasserstein_bl(weights, atoms, other_weights, other_atoms):
    import ot

    cost = [
        [pot_bl(x, y, a, b) for b, y in zip(other_weights, other_atoms, strict=True)]
        for a, x in zip(weights, atoms, strict=True)
    ]
    return ot.emd2([], [], np.array(cost))


def scripted_adapted_distance(values, draws, alpha=1.0, sigma=0.5, other_alpha=1.0):
    """W_AD, generalized gamma against Dirichlet, for distinct values and the base N(0, 1).

    The draws of U are stratified, so that a few of them already check the answer.
    """
    n = len(values)
    log_u = np.linspace(-10, 40, 50_001)
    log_1pu = np.logaddexp(0, log_u)
    log_density = n * (log_u - log_1pu + sigma * log_1pu) - alpha / sigma * np.exp(sigma * log_1pu)
    cdf = np.cumsum(np.exp(log_density - log_density.max()))
    latent = alpha * np.exp(
        sigma * np.interp((np.arange(draws) + 0.5) / draws, cdf / cdf[-1], log_1pu)
    )
    grid = scipy.stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    other_rate = other_alpha + n

    costs = []
    for v in latent:
        rate = v + n * (1 - sigma)
        new, ratio = v / rate, other_rate / rate
        jumps = new * _jump_gap(sigma, ratio) + (1 - new) * _jump_gap(0, ratio)
        moved = new - other_alpha / other_rate
        atoms = highs_bl(grid, values, np.full(len(grid), moved / len(grid)), np.full(n, moved / n))
        costs.append(jumps + atoms)
    return np.mean(costs)


def _jump_gap(sigma, ratio):
    special = scipy.special

    def tail(s):
        if sigma == 0:
            return special.exp1(s)
        return (
            s**-sigma * np.exp(-s) / special.gamma(1 - sigma) - special.gammaincc(1 - sigma, s)
        ) / sigma

    def gap(root):  # s = root², which removes the singularity at 0
        return 2 * root * abs(tail(root**2) - ratio * special.exp1(ratio * root**2))

    return scipy.integrate.quad(gap, 0, 7, epsabs=1e-7, epsrel=1e-6, limit=200)[0]


def scipy_pitman_yor_sigma(sizes, multiplicities):
    """The discount of the Pitman–Yor process of greatest partition likelihood."""
    n, k, log_gamma = sizes @ multiplicities, multiplicities.sum(), scipy.special.gammaln

    def loss(parameters):
        theta, sigma = np.exp(parameters[0]), scipy.special.expit(parameters[1])
        new = (k - 1) * np.log(sigma) + log_gamma(theta / sigma + k) - log_gamma(theta / sigma + 1)
        repeats = multiplicities @ (log_gamma(sizes - sigma) - log_gamma(1 - sigma))
        return -(new + repeats - log_gamma(theta + n) + log_gamma(theta + 1)) / n

    options = {"xatol": 1e-6, "fatol": 1e-12}
    best = scipy.optimize.minimize(loss, [np.log(k), 0], method="Nelder-Mead", options=options)
    return scipy.special.expit(best.x[1])


def scipy_finite_gamma(sizes, multiplicities):
    """The γ of the finite prior, by a sum over the number of labels."""
    from scipy import optimize, special

    n, k = sizes @ multiplicities, multiplicities.sum()

    def loss(logs):
        expected, gamma = np.exp(logs)
        labels = np.arange(k, max(expected, k) + 12 * expected**0.5 + 60)
        terms = (
            labels * logs[0] - special.gammaln(labels - k + 1) + special.betaln(gamma * labels, n)
        )
        counts = (special.gammaln(sizes + gamma) - special.gammaln(gamma)) @ multiplicities
        return expected + np.log(-np.expm1(-expected)) - special.logsumexp(terms) - counts

    return np.exp(optimize.minimize(loss, [np.log(k), 0], method="Nelder-Mead").x[1])
