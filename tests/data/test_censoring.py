"""Histograms that were cut off at either end are noticed, and honest ones are left alone."""

import numpy as np
import pytest

from priormerge import Data
from priormerge.data.censoring import Censoring, censoring


@pytest.mark.parametrize(
    ("histogram", "first", "words"),
    [
        ({2: 400, 3: 90, 4: 20, 6: 1}, 2, "Singletons look removed: the data have none"),
        ({1: 1, 2: 40, 3: 35, 4: 20, 9: 3, 100: 1}, 2, "have only 1, against 40 seen twice"),
        ({5: 30, 6: 22, 7: 20, 8: 11, 40: 1}, 5, "fewer than 5 times"),
    ],
)
def test_removed_classes_are_named(histogram, first, words):
    found = censoring(Data.from_histogram(histogram))
    assert (found.counted_from, found.lumped_from) == (first, None)
    assert words in found.notes[0]


@pytest.mark.parametrize(
    "histogram",
    [{1: 90000, 2: 4000, 3: 900, 9999: 2, 10000: 1, 10001: 5000}, {1: 99, 2: 70, 9: 6, 10: 110}],
)
def test_a_lumped_last_bin_is_named(histogram):
    found = censoring(Data.from_histogram(histogram))
    assert (found.counted_from, found.lumped_from) == (1, max(histogram))
    assert f'"at least {max(histogram):,}"' in found.lump_note


@pytest.mark.parametrize(
    "histogram", [{}, {1: 50}, {5: 100}, {9: 30, 10: 40, 11: 30}, {2: 1, 3: 1, 50: 1}, {10**12: 3}]
)
def test_small_or_designed_counts_are_not_flagged(histogram):
    assert censoring(Data.from_histogram(histogram)) == Censoring()


def test_rounded_measurements_are_not_flagged():
    values = np.repeat(np.arange(510.0), [2] * 400 + [3] * 90 + [4] * 20)
    assert not censoring(Data.from_values(values)).notes


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.0, 0.5, 1.5])
def test_random_samples_seldom_raise_an_alarm(spread):
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(150):
        means = rng.lognormal(rng.uniform(0, 5), spread, int(10 ** rng.uniform(1, 3.5)))
        alarms += bool(censoring(Data.from_counts(rng.poisson(means))).notes)
    assert alarms <= 3


@pytest.mark.parametrize("labels", [3 * 10**3, 3 * 10**9, 3 * 10**12])
def test_a_lumped_bin_is_noticed_among_any_number_of_labels(labels):
    histogram = {size: labels // size**2 for size in range(1, 10)}
    assert censoring(Data.from_histogram(histogram | {10: labels})).lumped_from == 10
    assert censoring(Data.from_histogram(histogram | {10: labels // 100})).lumped_from is None


def test_scaled_counts_are_named_and_not_taken_for_removed_labels():
    found = censoring(Data.from_histogram({4: 21, 8: 7, 12: 4, 16: 3, 56: 1}))
    assert (found.multiple_of, found.counted_from) == (4, 1)
    assert "multiple of 4" in found.notes[0]
    assert f"{84 / 292:.1%}" in found.notes[0]


@pytest.mark.parametrize(
    "counts", [[5000, 2000, 900, 150, 150], [50, 30, 10, 10], [301] * 7 + [977, 5003]]
)
def test_round_or_tied_counts_are_not_flagged(counts):
    assert censoring(Data.from_counts(counts)) == Censoring()
