from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from scipy.special import xlogy

import priormerge as pm
from priormerge.species.rarefaction import Rarefaction, hypergeometric

# The spiders of a girdled plot and the ants at 1,500 m, with the values of iNEXT 3.0.2's estimateD.
SPIDERS = [46, 22, 17, 15, 15, 9, 8, 6, 6, 4] + [2] * 4 + [1] * 12
ANTS = [144, 113, 79, 76, 74, 73, 53, 50, 43, 33, 32, 30, 29, 25, 25, 25, 24, 23, 23, 19, 18, 17]
ANTS += [17, 11, 11, 9, 9, 9, 9, 6, 6, 5, 5, 5, 5, 4, 4, 3, 3] + [2] * 4 + [1] * 13
TABLE = np.random.default_rng(3).random((8, 25)) < np.linspace(0.05, 1, 25) ** 2


@pytest.mark.parametrize(
    ("sample", "options", "expected"),
    [
        (pm.Data.from_counts(SPIDERS), {"size": 150}, [24.670562, 11.899841, 7.801655]),
        (pm.Data.from_counts(SPIDERS), {"coverage": 0.9}, [19.00035, 10.982209, 7.537635]),
        (pm.Survey.from_frequencies(ANTS, 200), {"size": 60}, [42.71331, 25.226156, 18.296738]),
    ],
)
def test_values_are_those_of_inext(sample, options, expected):
    hill = pm.diversity({"a": sample}, **options).samples["a"].hill
    assert [each.value for each in hill] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("size", [1, 3, 7])
@pytest.mark.parametrize("least", [1, 2])
def test_sums_are_means_over_every_subsample(size, least):
    k = np.array([TABLE[list(rows)].sum(axis=0) for rows in combinations(range(8), size)])
    k = k * (k >= least)
    expected = [each.sum(axis=1).mean() for each in (k > 0, k, xlogy(k, k), k * k, k == 1)]
    assert Rarefaction(pm.Survey(TABLE), least).sums(size) == pytest.approx(expected)


def test_coverage_is_the_share_of_another_units_labels_that_were_seen():
    found = [
        (TABLE[list(rows)].any(axis=0) & TABLE[other]).sum()
        for rows in combinations(range(8), 3)
        for other in set(range(8)) - set(rows)
    ]
    coverage = Rarefaction(pm.Survey(TABLE)).coverage(np.array([3.0]))
    assert coverage == pytest.approx(np.mean(found) / TABLE.sum(axis=1).mean())


def test_errors_are_those_of_leaving_each_unit_out():
    table = np.random.default_rng(0).random((60, 300)) < np.geomspace(0.002, 0.9, 300)
    parts = [Rarefaction(pm.Survey(np.delete(table, unit, 0))) for unit in range(60)]
    whole = Rarefaction(pm.Survey(table))
    at_size = np.log([each.hill(20) for each in parts]).std(axis=0) * 60**0.5
    assert whole.errors(20) == pytest.approx(at_size, rel=0.03)
    at_coverage = np.log([each.hill(each.size_at(0.9)) for each in parts]).std(axis=0) * 60**0.5
    assert whole.errors(whole.size_at(0.9), True) == pytest.approx(at_coverage, rel=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(("whole", "kept"), [(10**4, 9_990), (10**4, 2_000), (10**12, 500)])
def test_the_law_of_a_count_keeps_its_digits(whole, kept):
    counts = np.unique(np.geomspace(1, 0.9 * whole, 25).round())
    k, chances = hypergeometric(counts, whole, kept)
    every = np.arange(kept + 1)
    law = stats.hypergeom(whole, counts[:, None], kept)
    if whole > 10**9:
        law = stats.binom(kept, counts[:, None] / whole)
    expected = law.pmf(every) @ xlogy(every, every)
    assert (xlogy(k, k) * chances).sum(axis=1) == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_order_two_has_the_same_closed_form():
    subsamples = Rarefaction(pm.Survey(TABLE))
    assert subsamples.hill_2(5) == pytest.approx(subsamples.hill(5)[2])
