"""How the normal kernel keeps a cluster, and the small matrix routines that it compiles.

A point is kept as x and the lower triangle of xx'. So a cluster's statistics are the sum of its
points, and a squared distance is one dot product. A row holds the count and that sum; the constant
and the coefficients of the squared distance; the terms of the ceiling; the posterior mean; and the
figures named below. A `base` is kappa, df, the mean and the scatter, end to end.
"""

import math

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.sampler.inlining import add_four, inlined

TERMS = 6
# A predictive density is peak · (1 + shrinkage · q)^(-exponent), for a squared distance q.
KAPPA, SHRINKAGE, EXPONENT, PEAK, PEAK_WITHOUT, INFLATION, ROOT = range(-7, 0)


def row_width(d: int) -> int:
    return 2 + d * (d + 3) + TERMS + d - KAPPA


def with_products(x: Floats) -> Floats:
    first, second = np.tril_indices(x.shape[1])
    return np.ascontiguousarray(np.hstack([x, x[:, first] * x[:, second]]))


def posteriors(rows: Floats, d: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each cluster's kappa, df, mean and inverse scatter."""
    halves, end = np.zeros((len(rows), d, d)), 2 + d * (d + 3)
    halves[:, *np.tril_indices(d)] = rows[:, end - d * (d + 1) // 2 : end] / 2
    return rows[:, KAPPA], 2 * rows[:, EXPONENT] - 1, rows[:, KAPPA - d : KAPPA], halves + halves.mT


@inlined
def invert(matrix: Floats, first: int, d: int) -> float:
    """Gauss-Jordan elimination in place, of the axes from `first` up to d.

    The matrix has columns to spare, up to a multiple of four. Returns the root of the inverse's
    determinant.
    """
    root, flat = 1.0, matrix.shape[1]
    for a in range(first, d):
        scale = 1 / matrix[a, a]
        root *= math.sqrt(scale)
        matrix[a, a] = 1.0
        for other in range(d):
            # The column is kept aside, since a lone store would stall the loads of four.
            matrix[d, other], matrix[other, a] = -matrix[other, a] * scale, 1.0 * (other == a)
        for other in range(d):
            if other != a:
                for b in range(0, d, 4):
                    add_four(matrix, other * flat + b, a * flat + b, matrix[d, other])
        for b in range(d):
            matrix[a, b] *= scale
    return root


@inlined
def cholesky(matrix: Floats, d: int) -> None:
    """Write the lower factor over the lower triangle."""
    for b in range(d):
        for c in range(b):
            for a in range(b, d):
                matrix[a, b] -= matrix[a, c] * matrix[b, c]
        scale = 1 / math.sqrt(matrix[b, b])
        for a in range(b, d):
            matrix[a, b] *= scale
