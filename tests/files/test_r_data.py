import sys

import numpy as np
import pandas as pd
import pytest
import rdata
import xarray

from priormerge.errors import InputError
from priormerge.files import r_data
from priormerge.files.reading import load

TREES = pd.DataFrame({"species": ["oak", "elm", "ash"], "count": pd.array([3, None, 1], "Int32")})


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz", None])
def test_a_data_frame(tmp_path, compression):
    rdata.write_rds(tmp_path / "x", TREES, compression=compression)
    assert load(tmp_path / "x").data.counts.tolist() == [3, 1]


def test_a_workspace_asks_which_object(tmp_path):
    objects = {"trees": TREES, "run": {"alpha": 1.5, "sizes": np.array([1.5, 2.5]), "all": TREES}}
    rdata.write_rda(tmp_path / "x", objects)
    with pytest.raises(InputError, match=r"objects 'trees', 'run\$sizes', 'run\$all'"):
        load(tmp_path / "x")
    assert load(tmp_path / "x", sheet="run$sizes").data.points.tolist() == [1.5, 2.5]


def test_a_list_of_vectors_may_be_either_of_inext_s_kinds(tmp_path):
    rdata.write_rds(tmp_path / "x", {"a": np.array([9, 4, 1]), "b": np.array([7, 6, 2, 1, 1])})
    with pytest.raises(InputError, match=r"--layout table.*n = 31.*\n.*incidence.*n = 15"):
        load(tmp_path / "x")
    assert [x.units for x in load(tmp_path / "x", "incidence").surveys.values()] == [9, 7]


@pytest.mark.parametrize("taxa_are_rows", [True, False])
def test_phyloseq_says_which_side_holds_the_taxa(taxa_are_rows):
    otus = xarray.DataArray([[3, 0], [1, 2], [0, 5]], [("u", list("xyz")), ("v", list("AB"))])
    matrix = r_data._otu_table(
        otus if taxa_are_rows else otus.T, {"taxa_are_rows": [taxa_are_rows]}
    )
    assert (matrix.samples, matrix.counts.toarray().tolist()) == (
        ["A", "B"],
        [[3, 1, 0], [0, 2, 5]],
    )


def test_the_extra_is_named(tmp_path, monkeypatch):
    rdata.write_rds(tmp_path / "x", TREES)
    monkeypatch.setitem(sys.modules, "rdata", None)
    monkeypatch.delitem(sys.modules, "priormerge.files.r_data")
    with pytest.raises(InputError, match=r"priormerge\[r\]"):
        load(tmp_path / "x")
