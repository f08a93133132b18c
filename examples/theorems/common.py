"""What the six scripts share. In every figure, dots are computed and lines are theory."""

import numpy as np
from scipy import stats

import priormerge as pm

BASE = stats.norm(0, 1)
SHIFTED = stats.norm(1, 2)


def sizes(largest, count=30):
    """Log-spaced sample sizes from 1."""
    return np.unique(np.rint(np.geomspace(1, largest, count)).astype(np.int64))


def quantile_points(law, count=20_000):
    """Equally weighted points that stand for a continuous law."""
    return law.ppf((np.arange(count) + 0.5) / count)


def distance_between(law, other_law):
    """BL between two laws on the line."""
    return pm.bounded_lipschitz(quantile_points(law), quantile_points(other_law))


def beside(axes, n, computed, expected, label):
    """Computed values as dots on the line that theory gives, in one colour."""
    (dots,) = axes.plot(n, computed, "o", label=label)
    axes.plot(n, np.broadcast_to(expected, np.shape(n)), color=dots.get_color())


def finish(axes, title, ylabel, yscale="log"):
    axes.set(title=title, xlabel="n", ylabel=ylabel, xscale="log", yscale=yscale)
    axes.legend()
