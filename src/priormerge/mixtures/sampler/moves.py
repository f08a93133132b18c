"""The sampler's moves: Gibbs sweeps, splits and merges, with all parameters integrated out.

A split deals out a cluster's members one after another, and a merge is its reverse.
docs/mixtures.md derives the acceptance ratio.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.kernels.kernel import Arithmetic
from priormerge.mixtures.sampler.inlining import bare, inlined
from priormerge.mixtures.sampler.partition_table import PartitionTable

#: Rows past the last cluster that the moves use as scratch.
SPARE_ROWS = 3
# Most merges are turned down at a glance, so more of them than of splits are proposed.
_MERGE_ODDS = 3.0
# A new cluster starts with this weight, where the old one starts with 1. That spreads the
# proposed sizes about evenly over the orders of magnitude, as the posterior does.
_SEED_WEIGHT = 0.25
_TINY = 1e-280
_STEP, _MIX, _REMIX = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Chain(NamedTuple):
    """One chain's state, and its scratch space.

    Attributes:
        labels: Each observation's cluster. The k clusters are numbered from 0 without gaps.
        rows: The clusters, in the kernel's form.
        seed: The state of the random numbers.
    """

    labels: Any
    rows: Floats
    seed: Any
    weights: Floats
    members: Any


@bare
def advance(
    chain: Chain,
    table: PartitionTable,
    arithmetic: Arithmetic,
    points: Floats,
    alone: Floats,
    proposals: int,
    thin: int,
    allocations: Any,
    log_marginals: Floats,
) -> int:
    """Fill the last two arguments with one draw for every `thin` iterations.

    An iteration draws U, sweeps once, and proposes `proposals` splits or merges. `alone` is each
    point's density in a cluster of its own. Returns the most clusters that were reached.
    """
    labels, rows = chain.labels, chain.rows
    k = most = 0
    for label in labels:
        k = max(k, label + 1)
    for draw in range(len(allocations)):
        # Statistics are summed afresh, so that rounding cannot build up.
        for cluster in range(k):
            _clear(rows[cluster])
        for i in range(len(labels)):
            arithmetic.include(rows[labels[i]], points[i], 1.0)
        for cluster in range(k):
            arithmetic.refresh(rows[cluster])
        for _ in range(thin):
            u = _draw_u(chain, table, k)
            k = _sweep(chain, table.joining[u], table.opening[u], arithmetic, points, alone, k)
            for _ in range(proposals):
                most = max(most, k)
                k = _split_or_merge(
                    chain, table.log_by_size[u], table.log_by_count[u], arithmetic, points, k
                )
        for i in range(len(labels)):
            allocations[draw, i] = labels[i]
        log_marginals[draw] = 0.0
        for cluster in range(k):
            log_marginals[draw] += arithmetic.log_marginal(rows[cluster])
    return max(most, k)


@inlined
def _uniform(seed: Any) -> float:
    """A number in [0, 1), by SplitMix64. NumPy's generator cannot be inlined."""
    seed[0] += _STEP
    bits = (seed[0] ^ (seed[0] >> np.uint64(30))) * _MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _REMIX
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def _clear(row: Floats) -> None:
    for at in range(len(row)):
        row[at] = 0.0


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inlined
def _pick(weights: Floats, count: int, target: float) -> int:
    """The first index at which the running sum passes `target`; `count` if it never does."""
    index = 0
    for at in range(count):
        target -= weights[at]
        index += target >= 0
    return index


@inlined
def _draw_u(chain: Chain, table: PartitionTable, k: int) -> int:
    """The node of U, given the partition. Named priors have only one."""
    nodes, weights = len(table.log_by_size), chain.weights
    if nodes == 1:
        return 0
    top, total = -np.inf, 0.0
    for u in range(nodes):
        weights[u] = table.log_by_count[u, k]
        for cluster in range(k):
            weights[u] += table.log_by_size[u, int(chain.rows[cluster, 0])]
        top = max(top, weights[u])
    for u in range(nodes):
        weights[u] = math.exp(weights[u] - top)
        total += weights[u]
    return _pick(weights, nodes - 1, _uniform(chain.seed) * total)


@inlined
def _close(chain: Chain, emptied: int, last: int) -> None:
    """Give the number of an emptied cluster to the last one."""
    if emptied != last:
        _copy(chain.rows[last], chain.rows[emptied])
        labels = chain.labels
        for i in range(len(labels)):
            labels[i] = emptied if labels[i] == last else labels[i]


@inlined
def _sweep(
    chain: Chain,
    joining: Floats,
    opening: Floats,
    arithmetic: Arithmetic,
    points: Floats,
    alone: Floats,
    k: int,
) -> int:
    """Draw each observation's cluster given the others. Returns the new number of clusters."""
    labels, rows, weights = chain.labels, chain.rows, chain.weights
    for i in range(len(labels)):
        point, own = points[i], labels[i]
        size = int(rows[own, 0])
        if size == 1:
            staying, total = opening[k - 1] * alone[i], 0.0
        else:
            staying = joining[size - 1] * arithmetic.density_without(rows[own], point)
            total = opening[k] * alone[i]
        for cluster in range(k):
            weight = joining[int(rows[cluster, 0])] * arithmetic.ceiling(rows[cluster], point)
            weights[cluster] = weight = 0.0 if cluster == own else weight
            total += weight
        # Rejection sampling under the ceilings: only the cluster drawn needs its true density.
        chosen = own
        while total + staying > _TINY:
            target = _uniform(chain.seed) * (total + staying) - staying
            if target < 0:
                break
            drawn = _pick(weights, k, target)
            if drawn == k:
                chosen = own if size == 1 else k
                break
            weight = joining[int(rows[drawn, 0])] * arithmetic.density(rows[drawn], point)
            if _uniform(chain.seed) * weights[drawn] < weight:
                chosen = drawn
                break
            weights[drawn] = weight
            total = 0.0 if size == 1 else opening[k] * alone[i]
            for cluster in range(k):
                total += weights[cluster]
        if chosen == own:
            continue
        if chosen == k:
            _clear(rows[k])
            k += 1
        labels[i] = chosen
        arithmetic.include(rows[chosen], point, 1.0)
        arithmetic.refresh(rows[chosen])
        if size == 1:
            k -= 1
            _close(chain, own, k)
        else:
            arithmetic.include(rows[own], point, -1.0)
            arithmetic.refresh(rows[own])
    return k


@inlined
def _split_or_merge(
    chain: Chain,
    log_by_size: Floats,
    log_by_count: Floats,
    arithmetic: Arithmetic,
    points: Floats,
    k: int,
) -> int:
    """Propose to split a guest off a host cluster, or to merge one into it. Returns the new k."""
    labels, rows, members, seed = chain.labels, chain.rows, chain.members, chain.seed
    is_split = _uniform(seed) * (1 + _MERGE_ODDS) < 1
    anchor = int(_uniform(seed) * len(labels))
    host = guest = labels[anchor]
    whole, left, right = rows[k], rows[k + 1], rows[k + 2]
    _copy(rows[host], whole)
    log_gain = 0.0
    if is_split:
        if whole[0] == 1 or k + 1 >= len(log_by_count) - 1:
            return k
    elif k == 1:
        return k
    else:
        guest = int(_uniform(seed) * (k - 1))
        guest += guest >= host
        for at in range(len(whole)):
            whole[at] += rows[guest, at]
        arithmetic.refresh(whole)
        log_gain = _log_split_gain(
            log_by_size, log_by_count, arithmetic, whole, rows[host], rows[guest], k - 1
        )
    log_uniform = math.log(1 - _uniform(seed))
    # A merge passes if the reverse split has a log chance above this. No chance is above 1.
    needed = -np.inf if is_split else log_uniform + log_gain
    if needed > 0:
        return k

    count = 0
    for i in range(len(labels)):
        members[count] = i
        count += ((labels[i] == host) | (labels[i] == guest)) & (i != anchor)
    first = int(_uniform(seed) * count)
    while labels[members[first]] != guest:
        first = int(_uniform(seed) * count)
    members[0], members[first] = members[first], members[0]
    log_chance = _allocate(
        chain, arithmetic, points, anchor, count, left, right, -1 if is_split else guest, needed
    )

    if is_split:
        log_gain = _log_split_gain(log_by_size, log_by_count, arithmetic, whole, left, right, k)
        if log_uniform < log_gain - log_chance:
            for at in range(count):
                if members[at] < 0:
                    labels[~members[at]] = k
            _copy(left, rows[host])
            _copy(right, rows[k])
            return k + 1
    elif log_chance > needed:
        for i in range(len(labels)):
            labels[i] = host if labels[i] == guest else labels[i]
        _copy(whole, rows[host])
        _close(chain, guest, k - 1)
        return k - 1
    return k


@inlined
def _log_split_gain(
    log_by_size: Floats,
    log_by_count: Floats,
    arithmetic: Arithmetic,
    whole: Floats,
    host: Floats,
    guest: Floats,
    k: int,
) -> float:
    """The log acceptance ratio of a split from k clusters, less the chance of its allocation."""
    gain = log_by_count[k + 1] - log_by_count[k]
    gain += log_by_size[int(host[0])] + arithmetic.log_marginal(host)
    gain += log_by_size[int(guest[0])] + arithmetic.log_marginal(guest)
    gain -= log_by_size[int(whole[0])] + arithmetic.log_marginal(whole)
    return gain + math.log(_MERGE_ODDS * (whole[0] - 1) / (k * guest[0]))


@inlined
def _allocate(
    chain: Chain,
    arithmetic: Arithmetic,
    points: Floats,
    anchor: int,
    count: int,
    host: Floats,
    guest: Floats,
    forced: int,
    needed: float,
) -> float:
    """Deal `count` members, in random order, to a host that holds `anchor` and a guest that takes
    the first. Returns the log chance of the deal, or stops once that is below `needed`.

    With a label as `forced`, the guest gets those that have it. Members dealt to it are negated.
    """
    members, seed = chain.members, chain.seed
    _clear(host)
    _clear(guest)
    arithmetic.include(host, points[anchor], 1.0)
    arithmetic.include(guest, points[members[0]], 1.0)
    members[0] = ~members[0]
    log_chance, start = 0.0, 1
    while True:
        arithmetic.refresh(host)
        arithmetic.refresh(guest)
        if start == count or log_chance < needed:
            return log_chance
        # Within a batch the densities stay as they are, so its members do not wait for each other.
        stop = min(count, start + 1 + min(start // 4, 24))
        chance, host_weight, guest_weight = 1.0, host[0], guest[0] - 1 + _SEED_WEIGHT
        for at in range(start, stop):
            swap = at + int(_uniform(seed) * (count - at))
            i, members[swap] = members[swap], members[at]
            to_host = host_weight * arithmetic.ceiling(host, points[i]) + _TINY
            to_guest = guest_weight * arithmetic.ceiling(guest, points[i]) + _TINY
            total = to_host + to_guest
            is_guest = (
                _uniform(seed) * total < to_guest if forced < 0 else chain.labels[i] == forced
            )
            chance *= (to_guest if is_guest else to_host) / total
            members[at] = ~i if is_guest else i
            arithmetic.include(guest if is_guest else host, points[i], 1.0)
        log_chance += math.log(chance)
        start = stop
