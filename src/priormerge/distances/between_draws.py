"""W_BL by its definition, between two sets of draws."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number
from priormerge.errors import InputError
from priormerge.measures.draws import FILLER, Draws
from priormerge.transport.bounded import general_distance, sorted_distance
from priormerge.transport.compiled import kernel
from priormerge.transport.costs import Metric, check_dense_size
from priormerge.transport.general import solve
from priormerge.transport.metrics import as_metric

# Given a draw's index and a range of others, the BL distances from the one to the others.
Row = Callable[[int, range], Floats]

_SINGLE_RANKS, _POOLS_AN_OCTAVE = 1000, 128


@dataclass(frozen=True)
class DrawsDistance:
    """An estimate of W_BL from draws, with the two errors to read it by.

    `value` is exact for the draws in hand, but as an estimate for the laws behind them it is
    biased upward, and the bias falls only slowly with more draws; like any mean of draws it also
    varies with the seed. `noise_floor` is the same figure between the halves of one set (the larger
    of the two sets' figures), where the truth is 0; it is NaN if each set is a single draw. A value
    near the floor is no evidence of a difference.
    `truncation_error` is the sum of the two sets' own estimates, and no bound.
    """

    value: float
    noise_floor: float
    truncation_error: float


def wasserstein_bl(
    draws: Draws, other: Draws, *, scale: float = 1.0, metric: Any = None
) -> DrawsDistance:
    """The least mean BL distance over all ways of pairing `draws` with `other`.

    BL is exact for every pair of draws, and so is the transport between the sets, whose sizes may
    differ. `metric` is as in `distance`. With one, or in R^d, the two sets may hold 200,000 atoms
    in all, and some tens of thousands take minutes.

    Labels never seen have no names of their own, so they are paired as W_BL pairs them: from the
    largest weight down, and past the thousandth in pools of 0.5% of the rank. Filler is never
    paired, so its mass is part of both `value` and `noise_floor`; `distance` has no such bias.
    """
    scale = positive_number("scale", scale)
    _check_comparable(draws, other)
    first, second = range(len(draws)), range(len(draws), len(draws) + len(other))
    problems = [(first, second)] + [
        (both[: len(both) // 2], both[len(both) // 2 :]) for both in (first, second) if both[1:]
    ]
    pairs = max(len(rows) * len(columns) for rows, columns in problems)
    limits.refuse_above(limits.DENSE_COSTS, pairs, "pairs of draws", "Thin the draws.")

    row = _row_for(
        Draws.joined([draws.with_filler(), other.with_filler()]), scale, as_metric(metric)
    )
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        value, *floors = [_transport(row, rows, columns, threads) for rows, columns in problems]
    return DrawsDistance(
        value, max(floors, default=math.nan), draws.truncation_error + other.truncation_error
    )


def _check_comparable(draws: Draws, other: Draws) -> None:
    if not (isinstance(draws, Draws) and isinstance(other, Draws)):
        raise InputError("wasserstein_bl compares two Draws; make them with Draws(weights, atoms)")
    if _space(draws) != _space(other):
        raise InputError(f"one set of draws is on {_space(draws)} and the other on {_space(other)}")


def _space(draws: Draws) -> str:
    if draws.labels:
        return "numbered labels" if draws.atoms.dtype.kind in "iuf" else "named labels"
    return "the line" if draws.atoms.ndim == 1 else f"R^{draws.atoms.shape[1]}"


def _transport(row: Row, rows: range, columns: range, threads: ThreadPoolExecutor) -> float:
    cost = np.array(list(threads.map(lambda index: row(index, columns), rows)))
    # Whole-number masses, which balance exactly.
    source, target = np.full(len(rows), len(columns)), np.full(len(columns), len(rows))
    return solve(source, target, cost).value / cost.size


def _row_for(draws: Draws, scale: float, metric: Metric | None) -> Row:
    if metric is not None or draws.atoms.ndim == 2:
        return _dense_row(draws, scale, metric)
    if draws.labels:
        return _label_row(draws)
    return _line_row(draws.atoms, draws.weights, draws.offsets, scale)


def _dense_row(draws: Draws, scale: float, metric: Metric | None) -> Row:
    check_dense_size(*np.sort(draws.sizes)[-2:])
    advice = "Off the line each pair of draws is a transport problem: use fewer or coarser draws."
    limits.refuse_above(limits.DENSE_ATOMS, len(draws.weights), "atoms in both sets", advice)
    measures = [(draws.atoms[a:b], draws.weights[a:b]) for a, b in pairwise(draws.offsets)]
    return lambda index, columns: np.array(
        [general_distance(*measures[index], *measures[other], scale, metric) for other in columns]
    )


def _label_row(draws: Draws) -> Row:
    """Total variation, once each draw's unseen labels are named by the rank of their weights."""
    from scipy.sparse import csr_array

    signs = draws.atoms if draws.atoms.dtype.kind in "if" else np.zeros(len(draws.atoms))
    is_seen, is_filler = signs >= 0, signs == FILLER
    codes, weights = np.zeros(len(signs), np.int64), np.where(is_filler, 0.0, draws.weights)
    names, codes[is_seen] = np.unique(draws.atoms[is_seen], return_inverse=True)
    for start, stop in pairwise(draws.offsets):
        unseen = start + np.flatnonzero(~is_seen[start:stop])
        weights[unseen] = np.sort(weights[unseen])[::-1]
        codes[unseen] = len(names) + _pooled_ranks(len(unseen))
    table = csr_array(
        (weights, codes, draws.offsets.copy()), (len(draws), codes.max(initial=0) + 1)
    )
    table.sum_duplicates()
    arrays = table.indices.astype(np.int64), table.data, table.indptr.astype(np.int64)
    # The sizes of the jumps behind a filler are unknown, so it matches only in a copy of its draw.
    filler = draws.integrate(lambda _: is_filler)

    def row(index: int, columns: range) -> Floats:
        listed = _variation_row(*arrays, index, columns.start, columns.stop)
        is_copy = (listed == 0) & (filler[columns] == filler[index])
        return np.where(is_copy, 0.0, listed + filler[index] + filler[columns])

    return row


def _pooled_ranks(count: int) -> Ints:
    """Far down the ranking, neighbours weigh nearly the same, and share a code."""
    ranks = np.arange(count)
    octaves = np.log2(np.maximum(ranks / _SINGLE_RANKS, 1))
    return np.minimum(ranks, _SINGLE_RANKS) + (_POOLS_AN_OCTAVE * octaves).astype(np.int64)


def _line_row(atoms: Floats, weights: Floats, offsets: Ints, scale: float) -> Row:
    order = np.concatenate(
        [start + np.argsort(atoms[start:stop], kind="stable") for start, stop in pairwise(offsets)]
    )
    atoms, weights = atoms[order], weights[order]
    return lambda index, columns: _sorted_row(
        atoms, weights, offsets, index, columns.start, columns.stop, scale
    )


@kernel
def _sorted_row(
    atoms: Floats, weights: Floats, offsets: Ints, index: int, start: int, stop: int, scale: float
) -> Floats:
    a, b = offsets[index], offsets[index + 1]
    distances = np.empty(stop - start)
    for other in range(start, stop):
        c, d = offsets[other], offsets[other + 1]
        distances[other - start] = sorted_distance(
            atoms[a:b], weights[a:b], atoms[c:d], weights[c:d], scale
        )
    return distances


@kernel
def _variation_row(
    codes: Ints, weights: Floats, offsets: Ints, index: int, start: int, stop: int
) -> Floats:
    """For draws whose codes ascend strictly."""
    distances = np.empty(stop - start)
    for other in range(start, stop):
        i, j, i_end, j_end = offsets[index], offsets[other], offsets[index + 1], offsets[other + 1]
        total = 0.0
        while i < i_end and j < j_end:
            if codes[i] == codes[j]:
                total += abs(weights[i] - weights[j])
                i, j = i + 1, j + 1
            elif codes[i] < codes[j]:
                total, i = total + weights[i], i + 1
            else:
                total, j = total + weights[j], j + 1
        distances[other - start] = total + weights[i:i_end].sum() + weights[j:j_end].sum()
    return distances
