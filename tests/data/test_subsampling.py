from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from priormerge.data import subsampling
from priormerge.data.observations import Data
from priormerge.data.subsampling import prefixes, subsamples


def sorted_counts(data):
    return tuple(np.repeat(data.sizes, data.multiplicities).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("picked", [4, 5000], ids=["thinning", "picking"])
@pytest.mark.parametrize(
    "data", [Data.from_histogram({1: 4, 2: 4, 4: 1}), Data.from_counts([1] * 4 + [2] * 4 + [4])]
)
def test_the_law_is_that_of_listing_every_subset(data, picked, monkeypatch):
    monkeypatch.setattr(subsampling, "_PICKED", picked)
    observations = np.repeat(np.arange(data.k), sorted_counts(data)).tolist()
    exact = Counter(tuple(sorted(Counter(s).values())) for s in combinations(observations, 5))
    rng = np.random.default_rng(0)
    drawn = Counter(sorted_counts(next(subsamples(data, [5], rng))) for _ in range(800))
    assert set(drawn) <= set(exact)
    expected = np.array(list(exact.values())) * 800 / exact.total()
    assert stats.chisquare([drawn[key] for key in exact], expected).pvalue > 0.001


def test_a_trillion_observations_follow_the_rarefaction_curve():
    data = Data.from_histogram({1: 2 * 10**11, 3: 10**11, 1000: 4 * 10**8, 10**11: 1})
    sizes = [10**12 - 1, 5 * 10**11, 10**10, 10**7, 1000, 1, 0]
    drawn = subsamples(data, sizes, np.random.default_rng(1))
    for n, subsample in zip(sizes, drawn, strict=True):
        assert subsample.n == n
        missed = np.exp(special.xlog1py(data.sizes, -n / data.n))
        expected = data.multiplicities @ (1 - missed)
        assert abs(subsample.k - expected) <= 4 * np.sqrt(expected) + 1


def test_a_class_of_large_counts_is_split_as_a_binomial():
    data = Data.from_histogram({10**9: 10**5})
    (subsample,) = subsamples(data, [10**8], np.random.default_rng(2))
    counts = np.repeat(subsample.sizes, subsample.multiplicities)
    assert len(counts) == 10**5
    assert counts.var() == pytest.approx(1000, rel=0.02)


def test_subsamples_are_nested_and_keep_their_points():
    data = Data.from_values(np.random.default_rng(3).integers(0, 3000, 20_000))
    before = dict(zip(data.points, data.counts, strict=True))
    for subsample in subsamples(data, [12_000, 11_999, 40], np.random.default_rng(4)):
        counts = dict(zip(subsample.points, subsample.counts, strict=True))
        assert all(count <= before[point] for point, count in counts.items())
        before = counts
    assert subsample.n == 40


def test_prefixes_are_the_first_observations():
    values = np.random.default_rng(5).integers(0, 20, 100) / 4
    sizes = [100, 37, 2, 0]
    for n, prefix in zip(sizes, prefixes(Data.from_values(values), sizes), strict=True):
        points, counts = np.unique(values[:n], return_counts=True)
        assert prefix.points.tolist() == points.tolist()
        assert prefix.counts.tolist() == counts.tolist()
