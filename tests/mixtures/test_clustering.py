"""Summaries of the partition, and the change in who clusters with whom."""

import numpy as np
import pytest
from mixture_oracles import assert_within_error

import priormerge as pm
from priormerge.mixtures.assignments import Clusters
from priormerge.mixtures.changes import Contrast, Probes
from priormerge.mixtures.clustering import PartitionPosterior
from priormerge.mixtures.point_partition import rand_index
from priormerge.mixtures.sampler.chain_draws import ChainDraws
from priormerge.mixtures.sampler.partitions import DrawnPartitions
from priormerge.numerics.estimate import Simulated


def posterior_of(*partitions):
    """Each partition equally often, in a random order."""
    labels = np.random.default_rng(0).permutation(np.repeat(partitions, 200, axis=0))
    run = ChainDraws(DrawnPartitions(labels.astype(np.int16)), 1, np.zeros(len(labels)))
    return PartitionPosterior(pm.DirichletProcess(alpha=1), run)


@pytest.mark.slow
@pytest.mark.parametrize("n", [80, 81, 1200])
def test_forty_clusters_against_twenty(n):
    fine = np.arange(n) % 40
    both = posterior_of(fine), posterior_of(fine // 2)
    whole, _, each = Contrast(Probes(both, np.random.default_rng(0)), both).coclustering
    own, merged = np.bincount(fine)[fine] - 1, np.bincount(fine // 2)[fine // 2] - 1
    assert_within_error(Simulated(*whole[:2]), 1 - own.sum() / merged.sum())
    assert_within_error(each, 1 - own / merged)
    assert whole.change_error < 0.01


@pytest.mark.slow
def test_the_observations_that_moved_are_named():
    before = np.arange(1000) // 250
    after = np.where(np.arange(1000) < 10, 3, before)
    both = posterior_of(before), posterior_of(after)
    _, _, each = Contrast(Probes(both, np.random.default_rng(0)), both).coclustering
    assert np.flatnonzero(each.value - 2 * each.error > 0.2).tolist() == list(range(10))


def test_a_large_cluster_holds_at_least_five_percent():
    found = posterior_of(np.repeat([0, 1, 2, 3], [54, 3, 2, 1]))
    assert (found.clusters.value, found.large_clusters.value) == pytest.approx((4, 2))


def test_certainty_is_the_chance_of_being_with_one_s_cluster():
    usual, moved, alone = [0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 2]
    found = posterior_of(usual, usual, moved, alone)
    assert found.partition.tolist() == usual
    assert found.certainty.value == pytest.approx([1, 1, 1, 0.75, 1, 1, 0.75])


def test_the_rand_index_is_that_of_the_table_of_pairs():
    first, second = np.random.default_rng(0).integers(3, size=(2, 30))
    second[:15] = first[:15]
    a, b = ((z[:, None] == z)[np.triu_indices(30, 1)] for z in (first, second))
    by_chance = a.mean() * b.mean()
    exact = ((a & b).mean() - by_chance) / ((a.mean() + b.mean()) / 2 - by_chance)
    assert rand_index(first, second) == pytest.approx(exact)
    assert rand_index(0 * first, 0 * first) == rand_index(first, 2 - first) == 1


def test_the_first_direction_is_fisher_s():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    y = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)) + labels[:, None] * [1, 0, 0]
    centres = np.array([y[labels == each].mean(axis=0) for each in (0, 1)])
    found = Clusters(np.array([100, 100]), np.ones(2), centres, ("a", "b", "c"))
    fisher = np.linalg.solve(np.cov((y - centres[labels]).T), centres[1] - centres[0])
    ratios = found.separating_directions(y)[:, 0] / y.std(axis=0) / fisher
    assert ratios == pytest.approx(ratios[0], rel=0.01)
