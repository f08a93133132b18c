import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormerge.data.histograms import Histograms
from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError, LimitError

CONTAINERS = [list, tuple, iter, np.array, pd.Series, pl.Series]


def histogram(data):
    return dict(zip(data.sizes.tolist(), data.multiplicities.tolist(), strict=True))


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_kind_of_column_gives_the_same_data(container):
    values = Data.from_values(container([2.5, -1.0, 2.5]))
    assert (values.points.tolist(), values.order.tolist()) == ([-1, 2.5], [1, 0, 1])
    labels = Data.from_labels(container(["7", "007", "NA", "7"]))
    assert (labels.labels.tolist(), labels.counts.tolist()) == (["7", "007", "NA"], [2, 1, 1])
    counts = Data.from_counts(container([3, 0, 1]))
    assert (counts.labels.tolist(), counts.counts.tolist(), counts.order) == ([0, 2], [3, 1], None)


@pytest.mark.slow
@given(st.lists(st.sampled_from([-0.0, 0.0, 1e-300, 1.5, -2.0, 1e15]), max_size=30))
def test_values_agree_with_counting_by_hand(values):
    data = Data.from_values(values)
    assert data.points.tolist() == sorted(set(values))
    assert data.points[data.order].tolist() == values
    assert histogram(data) == Counter(Counter(values).values())
    assert (data.n, data.k) == (len(values), len(set(values)))


@pytest.mark.slow
@given(st.lists(st.tuples(*[st.sampled_from([-0.0, 0.0, 1.0])] * 2), min_size=1, max_size=20))
def test_points_in_the_plane_agree_with_counting_by_hand(rows):
    data = Data.from_values(rows)
    assert dict(zip(map(tuple, data.points), data.counts, strict=True)) == Counter(rows)
    assert np.array_equal(data.points[data.order], rows)


def test_weighted_values_are_merged_and_unordered():
    data = Data.from_values([[3.0], [1.0], [3.0], [2.0]], counts=[1, 5, 2, 0])
    assert (data.points.tolist(), data.counts.tolist(), data.order) == ([1, 3], [5, 3], None)


def test_narrow_types_give_64_bit_answers():
    sizes, labels = np.array([2, 3, 70_000], np.int32), np.array([79_859, 38_548, 70_000], np.int32)
    assert Data.from_histogram(sizes, labels).n == 2 * 79_859 + 3 * 38_548 + 70_000**2
    assert Data.from_counts(np.full(3, 2**31 - 1, np.int32)).n == 3 * (2**31 - 1)
    assert Data.from_values(np.float32([0.1])).points.dtype == np.float64


def test_a_histogram_is_not_expanded():
    data = Data.from_histogram({2: 10**11, 1: 10**12, 5: 0, 0: 4})
    assert (data.n, data.k, data.counts) == (12 * 10**11, 11 * 10**11, None)
    assert data.sizes.tolist() == [1, 2]


def test_named_counts_keep_their_names():
    for counts in ({"oak": 2, "elm": 0, "ash": 1}, pd.Series(["oak", "ash", "oak"]).value_counts()):
        assert Data.from_counts(counts).labels.tolist() == ["oak", "ash"]


def test_later_changes_to_the_input_do_not_reach_the_data():
    values, counts = np.array([2.0, 1.0]), np.array([4, 5])
    from_values, from_counts = Data.from_values(values), Data.from_counts(counts)
    values[:], counts[:] = [0, 9], 0
    assert from_values.order.tolist() == [1, 0]
    assert from_counts.counts.tolist() == [4, 5]


def test_with_counts_keeps_the_values_that_remain():
    data = pickle.loads(pickle.dumps(Data.from_values([3, 1, 2])))
    fewer = data.with_counts(np.array([2, 0, 100]))
    assert (fewer.points.tolist(), histogram(fewer), fewer.order) == ([1, 3], {2: 1, 100: 1}, None)
    assert data.with_counts(np.zeros(3, int)).n == 0


@pytest.mark.parametrize(
    ("build", "given", "cause"),
    [
        (Data.from_values, [1, np.nan], "position 1 holds NaN"),
        (Data.from_values, [[1, 2], [np.inf, 0]], "position 1 holds infinity"),
        (Data.from_values, pl.Series([1, None]), "NaN"),
        (Data.from_values, [1, None], "None"),
        (Data.from_values, ["1.5"], "must be numbers"),
        (Data.from_values, [1j], "must be numbers"),
        (Data.from_values, np.array([1], "datetime64[ns]"), "dates"),
        (Data.from_values, [[1, 2], [3]], "different lengths"),
        (Data.from_values, np.zeros((2, 2, 2)), "shape"),
        (Data.from_values, [2**60, 2**60 + 1], "too large to tell apart"),
        (Data.from_values, np.ma.array([1, 2], mask=[0, 1]), "masked"),
        (Data.from_values, 3.0, "not float"),
        (Data.from_labels, ["a", None], "position 1 is missing"),
        (Data.from_labels, np.array([1, np.nan]), "missing"),
        (Data.from_labels, pd.Series(["a", pd.NA], dtype="string"), "missing"),
        (Data.from_labels, "abc", "not str"),
        (Data.from_labels, {"a": 3}, "not dict"),
        (Data.from_labels, pd.DataFrame({"a": [1], "b": [2]}), "one column"),
        (Data.from_counts, [0.98, 0.015, 0.005], "Shares"),
        (Data.from_counts, [3, -1], "negative"),
        (Data.from_counts, [True, False], "must be numbers"),
        (Data.from_counts, [[1, 2], [3, 4]], "one column"),
        (Data.from_counts, pd.Series([1, 2], index=["a", "a"]), "more than one count"),
        (Data.from_histogram, {1.5: 2}, "whole numbers"),
        (Data.from_histogram, [3, 2, 1], "mapping"),
        (as_data, [1, 2], "from_values"),
    ],
)
def test_bad_input_is_refused_by_name(build, given, cause):
    with pytest.raises(InputError, match=cause):
        build(given)


def test_totals_that_would_overflow_are_refused():
    with pytest.raises(LimitError):
        Data.from_histogram({2**32: 2**32})
    with pytest.raises(LimitError):
        Data.from_counts([2**62] * 4)
    with pytest.raises(LimitError):
        Data.from_counts([10**30])


def test_histograms_are_padded_and_indexed():
    batch = Histograms.of([Data.from_counts([2, 2, 5]), as_data(None), Data.from_counts([7])])
    assert batch.sizes.tolist() == [[2, 5], [1, 1], [7, 1]]
    assert batch.multiplicities.tolist() == [[2, 1], [0, 0], [1, 0]]
    assert (batch.n.tolist(), batch.k.tolist()) == ([9, 0, 7], [3, 0, 1])
    assert batch[batch.n > 0].n.tolist() == [9, 7]
    assert len(batch[2]) == 1
