"""The sampler's moves: Gibbs sweeps, splits and merges, with all parameters integrated out.

A split deals out a cluster's members one after another, and a merge is its reverse.
docs/kernels.md derives the acceptance ratio.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from priormerge.arrays import Floats
from priormerge.mixtures.sampler.inlining import bare, call_at, inlined
from priormerge.mixtures.sampler.likelihood import Arithmetic, Learner, Likelihood
from priormerge.mixtures.sampler.partition_table import PartitionTable
from priormerge.mixtures.sampler.partitions import clear, copy, gather
from priormerge.mixtures.sampler.variates import uniform

_SPARE_ROWS = 3  # past the last cluster, as scratch
_DEALING = 8  # a member that is dealt costs about this many densities
# Most merges are turned down at a glance, so more of them than of splits are proposed.
_MERGE_ODDS = 3.0
# A new cluster starts with this weight, where the old one starts with 1. That spreads the
# proposed sizes about evenly over the orders of magnitude, as the posterior does.
_SEED_WEIGHT = 0.25
_TINY = 1e-280


class Chain(NamedTuple):
    """One chain's state, and its scratch space.

    Attributes:
        labels: Each observation's cluster. The k clusters are numbered from 0 without gaps.
        points: The observations in the kernel's form; if rounded, their true values.
        rows: The clusters, in the kernel's form.
        seed: The state of the random numbers.
        alone: Each point's density in a cluster of its own.
        tally: How many densities the moves have taken, and how many rows they have refreshed.
    """

    labels: Any
    points: Floats
    rows: Floats
    seed: Any
    alone: Floats
    weights: Floats
    members: Any
    tally: Any

    @classmethod
    def at(cls, labels: Any, own: Likelihood, table: PartitionTable, most: int, seed: Any) -> Self:
        """A chain that moves these labels, with room for `most` clusters."""
        n, rows = len(labels), np.zeros((most + _SPARE_ROWS, own.width))
        # The padding keeps each chain's scratch off the others' cache lines.
        weights, members = np.zeros(max(most, len(table.joining)) + 16), np.zeros(n + 32, np.int32)
        return cls(labels, own.points, rows, seed, np.zeros(n), weights, members, np.zeros(16))


class Record(NamedTuple):
    """Where a chain's draws go, a row for each. The middle two are the `Learner`'s."""

    labels: Any
    states: Floats
    offsets: Any
    log_marginals: Floats

    @classmethod
    def empty(cls, likelihood: Likelihood, *shape: int) -> Self:
        return cls(
            np.empty((*shape, len(likelihood.points)), np.int16),
            np.empty((*shape, len(likelihood.learner.state))),
            np.empty((*shape, len(likelihood.learner.offsets)), np.uint16),
            np.empty(shape),
        )


@bare
def advance(
    chain: Chain,
    table: PartitionTable,
    arithmetic: Arithmetic,
    learner: Learner,
    proposals: int,
    thin: int,
    record: Record,
) -> int:
    """Fill the record with one draw for every `thin` iterations.

    An iteration redraws what the kernel learns and U, sweeps once, and proposes `proposals` splits
    or merges. If that is negative, the partition stays. Returns the most clusters reached.
    """
    labels, points, rows, alone = chain.labels, chain.points, chain.rows, chain.alone
    is_learning = learner.learn != 0
    k: Any = np.int64(0)  # a literal 0 would have Numba compile each callee twice
    most = k
    for label in labels:
        k = max(k, label + 1)
    for step in range(-1, len(record.labels) * thin):
        is_redrawn = step < 0 or uniform(chain.seed) < learner.eagerness
        learning = learner.learning, learner.offsets[: is_redrawn * len(learner.offsets)], points
        if is_learning and step >= 0:
            call_at(learner.learn, (*learning, labels, rows[:k], chain.seed))
        if is_learning:
            call_at(learner.restore, learning)
        # Statistics are summed afresh, also so that rounding cannot build up.
        if is_learning or step < 0 or step % thin == 0:
            gather(arithmetic, points, labels, rows[: k + 1])
        if is_learning or step < 0:
            for i in range(len(labels)):
                alone[i] = arithmetic.density(rows[k], points[i])
        if step >= 0 and proposals >= 0:
            u = _draw_u(chain, table, k)
            k = _sweep(chain, table.joining[u], table.opening[u], arithmetic, points, alone, k)
            for _ in range(proposals):
                most = max(most, k)
                k = _split_or_merge(
                    chain, table.log_by_size[u], table.log_by_count[u], arithmetic, points, k
                )
        if step >= 0 and (step + 1) % thin == 0:
            draw = step // thin
            copy(labels, record.labels[draw])
            copy(learner.state, record.states[draw])
            copy(learner.offsets, record.offsets[draw])
            record.log_marginals[draw] = 0.0
            for cluster in range(k):
                record.log_marginals[draw] += arithmetic.log_marginal(rows[cluster])
    return max(most, k)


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
    return _pick(weights, nodes - 1, uniform(chain.seed) * total)


@inlined
def _close(chain: Chain, emptied: int, last: int) -> None:
    """Give the number of an emptied cluster to the last one."""
    if emptied != last:
        copy(chain.rows[last], chain.rows[emptied])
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
    chain.tally[0] += k * len(labels)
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
            target = uniform(chain.seed) * (total + staying) - staying
            if target < 0:
                break
            drawn = _pick(weights, k, target)
            if drawn == k:
                chosen = own if size == 1 else k
                break
            weight = joining[int(rows[drawn, 0])] * arithmetic.density(rows[drawn], point)
            if uniform(chain.seed) * weights[drawn] < weight:
                chosen = drawn
                break
            weights[drawn] = weight
            total = 0.0 if size == 1 else opening[k] * alone[i]
            for cluster in range(k):
                total += weights[cluster]
        if chosen == own:
            continue
        if chosen == k:
            clear(rows[k])
            k += 1
        labels[i] = chosen
        chain.tally[1] += 2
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
    is_split = uniform(seed) * (1 + _MERGE_ODDS) < 1
    anchor = int(uniform(seed) * len(labels))
    host: Any = np.int64(labels[anchor])
    guest = host
    whole, left, right = rows[k], rows[k + 1], rows[k + 2]
    copy(rows[host], whole)
    log_gain = 0.0
    if is_split:
        if whole[0] == 1 or k + 1 >= len(log_by_count) - 1:
            return k
    elif k == 1:
        return k
    else:
        guest = int(uniform(seed) * (k - 1))
        guest += guest >= host
        for at in range(len(whole)):
            whole[at] += rows[guest, at]
        arithmetic.refresh(whole)
        log_gain = _log_split_gain(
            log_by_size, log_by_count, arithmetic, whole, rows[host], rows[guest], k - 1
        )
    log_uniform = math.log(1 - uniform(seed))
    # A merge passes if the reverse split has a log chance above this. No chance is above 1.
    needed = -np.inf if is_split else log_uniform + log_gain
    if needed > 0:
        return k

    count = np.int64(0)
    for i in range(len(labels)):
        members[count] = i
        count += ((labels[i] == host) | (labels[i] == guest)) & (i != anchor)
    first = int(uniform(seed) * count)
    while labels[members[first]] != guest:
        first = int(uniform(seed) * count)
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
            copy(left, rows[host])
            copy(right, rows[k])
            return k + 1
    elif log_chance > needed:
        for i in range(len(labels)):
            labels[i] = host if labels[i] == guest else labels[i]
        copy(whole, rows[host])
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
    clear(host)
    clear(guest)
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
            swap = at + int(uniform(seed) * (count - at))
            i, members[swap] = members[swap], members[at]
            to_host = host_weight * arithmetic.ceiling(host, points[i]) + _TINY
            to_guest = guest_weight * arithmetic.ceiling(guest, points[i]) + _TINY
            total = to_host + to_guest
            is_guest = uniform(seed) * total < to_guest if forced < 0 else chain.labels[i] == forced
            chance *= (to_guest if is_guest else to_host) / total
            members[at] = ~i if is_guest else i
            arithmetic.include(guest if is_guest else host, points[i], 1.0)
        log_chance += math.log(chance)
        chain.tally[0] += _DEALING * (stop - start)
        chain.tally[1] += 2
        start = stop
