"""The Gibbs step for the normal kernel's hyperparameters, and for the true values of rounded data.

Each cluster draws its parameters, as the F and w for which a member's standard scores are F'x - w.
Given those, every hyperparameter but df is conjugate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.kernels.normal_rows import EXPONENT, KAPPA, cholesky, invert
from priormerge.mixtures.sampler.inlining import bare, inlined
from priormerge.mixtures.sampler.likelihood import OFFSETS
from priormerge.mixtures.sampler.variates import gamma, normal, uniform

_DF_STEPS = 3


class NormalLearning(NamedTuple):
    """The hyperprior, in units where the mean's is centred on 0. What is fixed has zeros.

    Attributes:
        df_least, df_centre, df_spread: log(df - df_least) is normal.
        scatter_df, scatter_rate: Of a Wishart; the latter is the inverse of its scale. If df is
            learned too, it is the law of scatter / df.
        lows, steps: For rounded data, a true value is its low plus its offset times its step.
        base, by_size: Those of the `NormalArithmetic`.
    """

    kappa_shape: float
    kappa_rate: float
    df_least: float
    df_centre: float
    df_spread: float
    scatter_df: float
    scatter_rate: Floats
    mean_precision: Floats
    lows: Floats
    steps: Floats
    base: Floats
    by_size: Floats
    scratch: Floats


@bare
def restore(learning: NormalLearning, offsets: Any, points: Floats) -> float:
    """Bring the points up to date with the offsets, and the table by size with the base."""
    base, work, d = learning.base, learning.scratch[0], learning.lows.shape[1]
    for i in range(len(offsets) // d):
        point, at = points[i], d
        for a in range(d):
            point[a] = learning.lows[i, a] + learning.steps[i, a] * offsets[i * d + a]
            for b in range(a + 1):
                point[at] = point[a] * point[b]
                at += 1
    kappa, df = base[0], base[1]
    for a in range(d):
        for b in range(d):
            work[a, b] = base[2 + d + a * d + b]
    total = -df * math.log(invert(work, 0, d))
    # log Γ(e) - log Γ(e - d/2) at this size's exponent and the next, and then by recurrence.
    this = math.lgamma((df + 1) / 2) - math.lgamma((df + 1 - d) / 2)
    following = math.lgamma((df + 2) / 2) - math.lgamma((df + 2 - d) / 2)
    for size in range(len(learning.by_size)):
        log = this + d / 2 * math.log((kappa + size) / (kappa + size + 1) / math.pi)
        learning.by_size[size, 0], learning.by_size[size, 1] = math.exp(log), total
        total += log
        this, following = following, this + math.log((df + size + 1) / (df + size + 1 - d))
    return 0.0


@bare
def learn(
    learning: NormalLearning, offsets: Any, points: Floats, labels: Any, rows: Floats, seed: Any
) -> float:
    """Redraw the offsets and what is learned of the base. Each row ends up as its w and F."""
    base, d = learning.base, learning.lows.shape[1]
    factor, precision, pull = learning.scratch[0], learning.scratch[1], learning.scratch[2, 0]
    squares = log_determinant = 0.0
    for a in range(d):
        pull[a] = 0.0
        for b in range(d):
            precision[a, b] = 0.0
    for row in rows:
        at = 2 + d * (d + 3) // 2 + d
        for a in range(d):
            for b in range(a + 1):
                factor[a, b] = row[at] / (1 if a == b else 2)
                at += 1
        _wishart_factor(factor, d, 2 * row[EXPONENT] - 1, seed)
        _add_square(factor, d, precision)
        for b in range(d):
            w, expected = normal(seed) / math.sqrt(row[KAPPA]), 0.0
            for a in range(b, d):
                w += factor[a, b] * row[KAPPA - d + a]
                expected += factor[a, b] * base[2 + a]
            for a in range(d):
                row[d + a * d + b] = entry = factor[a, b] if a >= b else 0.0
                pull[a] += entry * w
            row[b] = w
            squares += (w - expected) * (w - expected)
            log_determinant += 2 * math.log(factor[b, b])
    for i in range(len(offsets) // d):
        drawn, steps = rows[labels[i]], learning.steps[i]
        _draw_true_values(drawn, points[i], steps, offsets[i * d :], factor[0], seed)

    k, work = len(rows), factor
    if learning.kappa_shape > 0:
        shape = learning.kappa_shape + k * d / 2
        base[0] = gamma(shape, seed) / (learning.kappa_rate + squares / 2)
    if learning.mean_precision[0, 0] > 0:
        _invert_sum(learning.mean_precision, precision, base[0], work)
        for a in range(d):
            base[2 + a] = 0.0
            for b in range(d):
                base[2 + a] += base[0] * work[a, b] * pull[b]
        cholesky(work, d)
        for b in range(d):
            score = normal(seed)
            for a in range(b, d):
                base[2 + a] += work[a, b] * score
    if learning.df_spread > 0:
        _draw_df(learning, k, log_determinant, seed)
    if learning.scatter_df > 0:
        # The scale is the inverse of precision + rate / unit.
        unit = base[1] if learning.df_spread else 1.0
        _invert_sum(learning.scatter_rate, precision, unit, work)
        _wishart_factor(work, d, learning.scatter_df + k * base[1], seed)
        for a in range(d):
            for b in range(a + 1):
                entry = 0.0
                for c in range(b + 1):
                    entry += unit * work[a, c] * work[b, c]
                base[2 + d + a * d + b] = base[2 + d + b * d + a] = entry
    return 0.0


@inlined
def _draw_true_values(
    drawn: Floats, point: Floats, steps: Floats, offsets: Any, scores: Floats, seed: Any
) -> None:
    """A Metropolis step within each rounded value's interval, given its cluster's w and F."""
    d = len(steps)
    for a in range(d):
        scores[a] = -drawn[a]
        for b in range(a + 1):
            scores[b] += drawn[d + a * d + b] * point[a]
    for a in range(d):
        if steps[a] > 0:
            offset, loss = int(uniform(seed) * OFFSETS), 0.0
            shift = steps[a] * (offset - float(offsets[a]))
            for b in range(a + 1):
                change = shift * drawn[d + a * d + b]
                loss += change * (scores[b] + change / 2)
            chance = uniform(seed)
            if chance < 1 - loss or chance < math.exp(-loss):
                offsets[a] = offset
                for b in range(a + 1):
                    scores[b] += shift * drawn[d + a * d + b]


@inlined
def _draw_df(learning: NormalLearning, k: int, log_determinant: float, seed: Any) -> None:
    """Metropolis steps, with the scatter integrated out if it is learned: it would pin df."""
    base, work, d = learning.base, learning.scratch[0], learning.lows.shape[1]
    excess, current = math.log(base[1] - learning.df_least), -np.inf
    for a in range(d):
        for b in range(d):
            work[a, b] = base[2 + d + a * d + b] / 2
    log_root = math.log(invert(work, 0, d))
    for step in range(_DF_STEPS + 1):
        trial = excess + (step > 0) * normal(seed) * 3 / math.sqrt(1 + k * d * (d + 1) / 4)
        df = learning.df_least + math.exp(trial)
        score = (trial - learning.df_centre) / learning.df_spread
        total = learning.scatter_df + k * df
        log = (df * log_determinant - score * score) / 2
        for a in range(d):
            log -= k * math.lgamma((df - a) / 2)
            log += math.lgamma((total - a) / 2) if learning.scatter_df else 0.0
        if learning.scatter_df:
            root = _invert_sum(learning.scatter_rate, learning.scratch[1], df, work)
            log += total * math.log(root) + k * df * d / 2 * math.log(df)
        else:
            log -= total * log_root
        if math.log(1 - uniform(seed)) < log - current:
            base[1], excess, current = df, trial, log


@inlined
def _invert_sum(first: Floats, second: Floats, factor: float, result: Floats) -> float:
    """`invert` first + factor · second, of which the lower triangles are read."""
    for a in range(len(first)):
        for b in range(a + 1):
            result[a, b] = result[b, a] = first[a, b] + factor * second[a, b]
    return invert(result, 0, len(first))


@inlined
def _add_square(factor: Floats, d: int, total: Floats) -> None:
    """Add the lower triangle of FF', for a lower triangular F."""
    for a in range(d):
        for b in range(a + 1):
            entry = 0.0
            for c in range(b + 1):
                entry += factor[a, c] * factor[b, c]
            total[a, b] += entry


@inlined
def _wishart_factor(matrix: Floats, d: int, df: float, seed: Any) -> None:
    """Write over a scale matrix the lower factor of a Wishart draw, by Bartlett's decomposition."""
    cholesky(matrix, d)
    for b in range(d):
        root = math.sqrt(2 * gamma((df - b) / 2, seed))
        for a in range(b, d):
            matrix[a, b] *= root
        for c in range(b + 1, d):
            score = normal(seed)
            for a in range(c, d):
                matrix[a, b] += matrix[a, c] * score
