"""W_BL by its definition, between two sets of draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints
from priormerge.checks import positive_number
from priormerge.crm.draws import FILLER, Draws
from priormerge.errors import InputError
from priormerge.numerics.compiled import compiled, map_in_threads
from priormerge.transport.bounded import general_distance, sorted_distance
from priormerge.transport.flows import check_size
from priormerge.transport.metrics import Metric, as_metric, check_dense_size
from priormerge.transport.nested import PointMeasures, coded_rows, even_transport

# Given a draw's index and a range of others, the BL distances from the one to the others.
# In R^d they are lower bounds.
Row = Callable[[int, range], Floats]
# Given two sets of indices and their table of such rows, the least mean BL. It may raise the table.
Transport = Callable[[Ints, Ints, Floats], float]

_SINGLE_RANKS, _POOLS_AN_OCTAVE = 1000, 128
_FEWER_DRAWS = "Off the line each pair of draws is a transport problem: use fewer or coarser draws."


@dataclass(frozen=True)
class DrawsDistance:
    """An estimate of W_BL from draws, with the two errors to read it by.

    `value` is exact for the draws in hand, but as an estimate for the laws behind them it is
    biased upward, and the bias falls only slowly with more draws; like any mean of draws it also
    varies with the seed. `noise_floor` is the same figure once the draws are dealt anew into two
    sets of the same sizes, each with its share of both. If the two laws are one, it has the law of
    `value`, so a value near the floor is no evidence of a difference. It is NaN for two single
    draws.
    `truncation_error` is the sum of the two sets' own estimates, and no bound.

    It is the result of `wasserstein_bl`.
    """

    value: float
    noise_floor: float
    truncation_error: float


def wasserstein_bl(
    draws: Draws, other: Draws, *, scale: float = 1.0, metric: Any = None
) -> DrawsDistance:
    """The least mean BL distance over all ways of pairing `draws` with `other`.

    BL is exact, and so is the transport between the sets, whose sizes may differ. In R^d, lower
    bounds rule out most pairs of draws without solving them. `metric` is as in `distance`. With
    one, every pair is solved, and the two sets may hold 200,000 atoms in all.

    Labels never seen have no names of their own, so they are paired as W_BL pairs them: from the
    largest weight down, and past the thousandth in pools of 0.5% of the rank. The remainder is
    never paired, so it is part of both `value` and `noise_floor`; `distance` has no such bias.

    Returns a `DrawsDistance`: read `value` beside `noise_floor`. It estimates the W_BL of Catalano
    and Lavenant (2026).

    >>> import priormerge as pm
    >>> draws = pm.Draws([[0.5, 0.5], [0.9, 0.1]], [[0.0, 1.0], [0.0, 1.0]])
    >>> other = pm.Draws([[0.8, 0.2], [0.5, 0.5]], [[0.0, 1.0], [0.0, 1.0]])
    >>> round(pm.wasserstein_bl(draws, other).value, 6)
    0.05
    """
    scale = positive_number("scale", scale)
    _check_comparable(draws, other)
    pairs = len(draws) * len(other)
    limits.refuse_above(limits.DENSE_COSTS, pairs, "pairs of draws", "Thin the draws.")
    both, metric = Draws.joined([draws.with_filler(), other.with_filler()]), as_metric(metric)
    row: Row
    transport: Transport
    if both.atoms.ndim == 2 and metric is None:
        measures = _point_measures(both, len(draws), scale)
        row, transport = measures.first_bounds, measures.transport
    else:
        row, transport = _row_for(both, scale, metric), _exact_transport
    first, second = range(len(draws)), range(len(draws), len(both))
    between = _table(row, first, second)
    value = transport(np.asarray(first), np.asarray(second), between)
    floor = transport(*_dealt_anew(row, first, second, between)) if pairs > 1 else math.nan
    return DrawsDistance(value, floor, draws.truncation_error + other.truncation_error)


def _dealt_anew(
    row: Row, first: range, second: range, between: Floats
) -> tuple[Ints, Ints, Floats]:
    """Two sets of the same sizes, each with its share of both, and the table between them."""
    # Each set is cut in one place only, since a chain's neighbouring draws are alike.
    kept = round(len(first) ** 2 / (len(first) + len(second)))
    traded = len(first) - kept
    table = np.block(
        [
            [_table(row, first[:kept], first[kept:]), between[:kept, traded:]],
            [between[kept:, :traded].T, _table(row, second[:traded], second[traded:])],
        ]
    )
    rows, columns = [*first[:kept], *second[:traded]], [*first[kept:], *second[traded:]]
    return np.array(rows), np.array(columns), table


def _table(row: Row, rows: range, columns: range) -> Floats:
    found = map_in_threads(lambda index: row(index, columns), rows)
    return np.reshape(found, (len(rows), len(columns)))


def _exact_transport(rows: Ints, columns: Ints, table: Floats) -> float:
    return even_transport(table).value / table.size


def _check_comparable(draws: Draws, other: Draws) -> None:
    if not (isinstance(draws, Draws) and isinstance(other, Draws)):
        raise InputError("wasserstein_bl compares two Draws; make them with Draws(weights, atoms)")
    if _space(draws) != _space(other):
        raise InputError(f"one set of draws is on {_space(draws)} and the other on {_space(other)}")


def _space(draws: Draws) -> str:
    if draws.labels:
        return "numbered labels" if draws.atoms.dtype.kind in "iuf" else "named labels"
    return "the line" if draws.atoms.ndim == 1 else f"R^{draws.atoms.shape[1]}"


def _point_measures(draws: Draws, first_size: int, scale: float) -> PointMeasures:
    first, second = np.split(draws.sizes, [first_size])
    check_size(first.max(), second.max(), None)
    atoms = first.sum() * len(second) + second.sum() * len(first)
    limits.refuse_above(limits.PAIRED_ATOMS, atoms, "atoms over all pairs of draws", _FEWER_DRAWS)
    return PointMeasures(draws.atoms, draws.weights, draws.offsets, scale)


def _row_for(draws: Draws, scale: float, metric: Metric | None) -> Row:
    if metric is not None:
        return _metric_row(draws, scale, metric)
    if draws.labels:
        return _label_row(draws)
    return _line_row(draws.atoms, draws.weights, draws.offsets, scale)


def _metric_row(draws: Draws, scale: float, metric: Metric) -> Row:
    check_dense_size(*np.sort(draws.sizes)[-2:])
    limits.refuse_above(limits.DENSE_ATOMS, len(draws.weights), "atoms in both sets", _FEWER_DRAWS)
    measures = [(draws.atoms[a:b], draws.weights[a:b]) for a, b in pairwise(draws.offsets)]
    return lambda index, columns: np.array(
        [general_distance(*measures[index], *measures[other], scale, metric) for other in columns]
    )


def _label_row(draws: Draws) -> Row:
    """Total variation, once each draw's unseen labels are named by the rank of their weights."""
    signs = draws.atoms if draws.atoms.dtype.kind in "if" else np.zeros(len(draws.atoms))
    is_seen, is_filler = signs >= 0, signs == FILLER
    codes, weights = np.zeros(len(signs), np.int64), np.where(is_filler, 0.0, draws.weights)
    names, codes[is_seen] = np.unique(draws.atoms[is_seen], return_inverse=True)
    for start, stop in pairwise(draws.offsets):
        unseen = start + np.flatnonzero(~is_seen[start:stop])
        weights[unseen] = np.sort(weights[unseen])[::-1]
        codes[unseen] = len(names) + _pooled_ranks(len(unseen))
    arrays = coded_rows(codes, weights, draws.offsets)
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


@compiled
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


@compiled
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
