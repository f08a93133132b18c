import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import priormerge as pm

TABLE = np.array([[3, 0, 1, 0, 0], [1, 0, 0, 0, 0], [0, 0, 0, 0, 0], [2, 5, 0, 0, 7]])
NAMES = list("abcde")


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.tolist(),
        sparse.coo_matrix(TABLE),
        sparse.csc_array(TABLE.astype(float)),
        pd.DataFrame(TABLE, columns=NAMES),
        pd.DataFrame(TABLE, columns=NAMES).astype(pd.SparseDtype(int, 0)),
        pl.DataFrame({"plot": list("wxyz")} | dict(zip(NAMES, TABLE.T, strict=True))),
    ],
)
def test_every_kind_of_table_gives_the_same_survey(table):
    survey = pm.Survey(table)
    assert (survey.units, survey.n, survey.k) == (4, 19, 4)
    assert survey.incidence.counts.tolist() == [3, 1, 1, 1]
    assert survey.pooled.counts.tolist() == [6, 5, 1, 7]
    assert list(survey.pooled.labels) == (
        list("abce") if hasattr(table, "columns") else [0, 1, 2, 4]
    )
    assert (survey.table.toarray() == TABLE).all()


def test_presences_have_no_pooled_counts():
    survey = pm.Survey(TABLE > 0)
    assert (survey.pooled, survey.n, survey.lacks_singletons) == (None, 6, False)


def test_stored_zeros_and_repeated_cells_are_not_presences():
    table = sparse.csr_array(([0, 2, 1, 1], [0, 1, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert pm.Survey(table).incidence.counts.tolist() == [2]
    assert table.nnz == 4


def test_a_huge_sparse_table_is_never_made_dense():
    rng = np.random.default_rng(0)
    cells = rng.integers(10**4, size=50_000), rng.integers(10**6, size=50_000)
    survey = pm.Survey(sparse.coo_array((np.ones(50_000), cells), shape=(10**4, 10**6)))
    assert (survey.units, survey.k) == (10**4, len(set(cells[1])))
    assert survey.dispersion == pytest.approx(1, abs=0.05)


def test_dispersion_is_of_each_units_own_labels():
    table = np.zeros((4, 10))
    table[0, :8] = table[1, 8] = table[:, 9] = 1
    assert pm.Survey(table).dispersion == pytest.approx(np.var([8, 1, 0, 0], ddof=1) / 2.25)
    assert pm.Survey.from_frequencies([1] * 9 + [4], units=4).dispersion == 1


def test_singletons_removed_from_each_sample_are_noticed():
    rng = np.random.default_rng(0)
    table = rng.poisson(rng.lognormal(-1, 2, 60), (8, 60))
    assert not pm.Survey(table).lacks_singletons
    assert pm.Survey(table * (table > 1)).lacks_singletons
    assert not pm.Survey(rng.poisson(rng.lognormal(7, 1, 6), (8, 6))).lacks_singletons


def test_a_reading_matches_the_labels_of_its_samples(tmp_path):
    path = tmp_path / "records.csv"
    path.write_text("site,species\nA,oak\nA,oak\nA,ash\nB,elm\nB,oak\n")
    incidence = pm.load(path, by="site").survey.incidence
    assert list(incidence.labels) == ["oak", "ash", "elm"]
    assert list(incidence.counts) == [2, 1, 1]
    assert pm.example("naegleria").survey is None


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2, 3], "from_frequencies"),
        ([[1, 2], [3, -1]], "row 2, column 2 holds -1"),
        ([[0, 0], [0.5, 1]], "row 2, column 1 holds 0.5"),
        ([[1, None]], "holds nan"),
        (np.ma.masked_equal([[1, 9]], 9), "holds nan"),
        ([[1, "oak"]], "'oak'"),
        ([[1, 2], [3]], "table of counts"),
        (np.zeros((0, 3)), "a row for each unit"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(pm.InputError, match=message):
        pm.Survey(table)


def test_frequencies_cannot_exceed_the_units():
    with pytest.raises(pm.InputError, match="in 9 units, but there are only 8"):
        pm.Survey.from_frequencies([9, 1], units=8)
