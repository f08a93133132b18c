"""The normal kernel's densities, as they are compiled into the sampler."""

import math
from typing import Any, NamedTuple

from priormerge.arrays import Floats
from priormerge.mixtures.kernels.normal_rows import (
    EXPONENT,
    INFLATION,
    KAPPA,
    PEAK,
    PEAK_WITHOUT,
    ROOT,
    SHRINKAGE,
    TERMS,
    invert,
)
from priormerge.mixtures.sampler.inlining import inlined

# Squared distances grow with d. Beyond these, a ceiling's series is of a square and a fourth root.
_FEW_AXES, _MORE_AXES = 2, 6


class NormalArithmetic(NamedTuple):
    """The kernel, in units near its own.

    Attributes:
        axes: One entry a dimension. As a tuple, its length is known to the compiler.
        by_size: For each size, the constants of the predictive and of the log marginal density.
    """

    axes: Any
    base: Floats
    by_size: Floats
    scratch: Floats

    def include(self, row: Floats, point: Floats, sign: float) -> None:
        d = len(self.axes)
        row[0] += sign
        for at in range(d * (d + 3) // 2):
            row[1 + at] += sign * point[at]

    def refresh(self, row: Floats) -> None:
        _refresh(row, self.axes, self.base, self.by_size, self.scratch)

    def squared_distance(self, row: Floats, point: Floats) -> float:
        d = len(self.axes)
        size = d * (d + 3) // 2
        total, coefficients = row[size + 1], row[size + 2 :]
        for at in range(size):
            total += coefficients[at] * point[at]
        return total

    def density(self, row: Floats, point: Floats) -> float:
        stretch = 1 + row[SHRINKAGE] * self.squared_distance(row, point)
        return row[PEAK] * math.exp(-row[EXPONENT] * math.log(stretch))

    def ceiling(self, row: Floats, point: Floats) -> float:
        d, q, series = len(self.axes), self.squared_distance(row, point), 0.0
        for order in range(TERMS):
            series = series * q + row[1 + d * (d + 3) + TERMS - order]
        power = 1 + q * series
        power *= power if d > _FEW_AXES else 1.0
        return row[PEAK] / (power * power if d > _MORE_AXES else power)

    def density_without(self, row: Floats, point: Floats) -> float:
        kept = max(1 - self.squared_distance(row, point) * row[INFLATION], 1e-300)
        return row[PEAK_WITHOUT] * math.exp((row[EXPONENT] - 1) * math.log(kept))

    def log_marginal(self, row: Floats) -> float:
        return self.by_size[int(row[0]), 1] + (2 * row[EXPONENT] - 1) * math.log(row[ROOT])


@inlined
def _refresh(row: Floats, axes: Any, base: Floats, by_size: Floats, matrix: Floats) -> None:
    d, size, kappa = len(axes), int(row[0]), base[0] + row[0]
    # With the mean as its border, the inverse of the scatter is the form of (1, x).
    matrix[0, 0], at = 0.0, 1 + d
    for a in range(d):
        row[KAPPA - d + a] = mean = (base[0] * base[2 + a] + row[1 + a]) / kappa
        matrix[0, 1 + a], matrix[1 + a, 0], pull = mean, -mean, base[0] * (base[2 + a] - mean)
        for b in range(a + 1):
            entry = base[2 + d + a * d + b] + row[at] + pull * base[2 + b] - mean * row[1 + b]
            matrix[1 + a, 1 + b] = matrix[1 + b, 1 + a] = entry
            at += 1
    if d == 1:  # the same, twice as fast
        inverse, at = 1 / entry, 6
        root = math.sqrt(inverse)
        row[3], row[4], row[5] = mean * mean * inverse, -2 * mean * inverse, inverse
    else:
        root = invert(matrix, 1, d + 1)
        row[at], linear, at = matrix[0, 0], at + 1, at + 1 + d
        for a in range(d):
            row[linear + a] = 2 * matrix[1 + a, 0]
            for b in range(a + 1):
                row[at] = matrix[1 + a, 1 + b] * (1 if a == b else 2)
                at += 1
    shrinkage, exponent = kappa / (kappa + 1), (base[1] + size + 1) / 2
    row[KAPPA], row[SHRINKAGE], row[EXPONENT], row[ROOT] = kappa, shrinkage, exponent, root
    row[PEAK], row[PEAK_WITHOUT] = root * by_size[size, 0], root * by_size[size - 1, 0]
    row[INFLATION] = kappa / (kappa - 1)
    # The binomial series of (1 + x)^e, cut at any order up to e, lies below it.
    term, power = 1.0, exponent / (4 if d > _MORE_AXES else 2 if d > _FEW_AXES else 1)
    for order in range(TERMS):
        term *= (power - order) * shrinkage * (1 / (order + 1)) if order + 1 <= power else 0.0
        row[at + order] = term
