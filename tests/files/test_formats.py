import bz2
import gzip
import io
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from scipy import sparse

import priormerge as pm
from priormerge import limits
from priormerge.errors import InputError, LimitError
from priormerge.files import reading
from priormerge.files.reading import load, read

VALUES = [1.234567890123e-15, 0.1234567890123456, 1e15 + 1, -3.0]


def workbook(sheets, corner=(0, 0), extra=None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"nan_inf_to_errors": True}) as book:
        if extra:
            extra(book)
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return content.getvalue()


def old_workbook(rows):
    content, book = io.BytesIO(), xlwt.Workbook()
    sheet = book.add_sheet("a")
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            is_error = str(cell).startswith("#")
            (sheet.row(number).set_cell_error if is_error else sheet.row(number).write)(at, cell)
    book.save(content)
    return content.getvalue()


def with_prefixes(content):
    """The same workbook as the Open XML SDK writes it, with a prefix on each tag."""
    source, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name in source.namelist():
            markup = source.read(name)
            if "worksheets/" in name:
                markup = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", markup).replace(b"xmlns=", b"xmlns:x=")
            archive.writestr(name, markup)
    return result.getvalue()


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def parquet(columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        workbook({"a": [["x"], *([value] for value in VALUES)]}),
        workbook({"cover": [["Made by us"]], "b": [[value] for value in VALUES]}, corner=(2, 1)),
        npy(VALUES),
        npy(np.array(VALUES, ">f8")[:, None]),
        npy(np.array([(value,) for value in VALUES], [("x", float)])),
        gzip.compress(npy(VALUES)),
        bz2.compress(npy(VALUES)),
        old_workbook([["x"], *([value] for value in VALUES)]),
        parquet({"x": VALUES, "kind": list("abab"), "extra": [[1], [2], [], []]}),
    ],
    ids=range(9),
)
def test_every_format_keeps_every_digit(loaded, content):
    data = loaded(content, "values").data
    assert data.points[data.order].tolist() == VALUES


def test_narrow_types_give_64_bit_answers(loaded):
    narrow = np.float32([0.1, 0.7])
    for content in (npy(narrow), parquet({"x": narrow})):
        assert loaded(content).data.points.tolist() == narrow.tolist()
    pairs = np.int32([[2, 79_859], [70_000, 70_000]])
    assert loaded(npy(pairs), "histogram").data.n == 2 * 79_859 + 70_000**2


def test_a_workbook_keeps_labels_as_text(loaded):
    rows = [["label", "count"], ["007", 1], [7, 2], ["NA", 3]]
    assert loaded(workbook({"a": rows})).data.labels.tolist() == ["007", "7", "NA"]


def test_a_sheet_is_asked_for_when_several_hold_tables(loaded):
    content = workbook({"May": [[1.5]] * 5, "June": [[2.5]] * 6})
    with pytest.raises(InputError, match=r"--sheet June.*n = 6.*\n.*--sheet May.*n = 5"):
        loaded(content)
    assert loaded(content, sheet="june").data.n == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            workbook({"a": [["species", "n"], ["a", 1], ["b", np.inf], ["c", 2]]}, corner=(2, 1)),
            "Row 5, column 'n': '#DIV/0!'",
        ),
        (with_prefixes(workbook({"a": [["species", "n"], ["a", 1], ["b", np.inf]]})), "#DIV/0!"),
        (old_workbook([[], ["species", "n"], ["a", 1], ["b", "#DIV/0!"]]), "Row 4.*#DIV/0!"),
        (workbook({"a": []}), "empty"),
        (workbook({"a": [[1.5]]})[:-30], "Excel file cannot be read"),
        (npy(np.array([{}, 1.5], object)), "cannot be read"),
        (npy([1.5, np.inf]), "Row 2, column 1: 'inf'"),
        (npy([1j]), "complex"),
        (npy(np.zeros((2, 2, 2))), "shape"),
        (npy([1.5, 2.5])[:-3], "cannot be read"),
        (parquet({"x": [1.5, np.inf]}), "Row 2, column 'x': 'inf'"),
        (parquet({"x": [1.5]})[:-5], "Parquet file cannot be read"),
    ],
    ids=range(12),
)
def test_faults_are_named(loaded, content, message):
    with pytest.raises(InputError, match=message):
        loaded(content)


def test_typed_cells_keep_their_meaning(loaded):
    assert loaded(parquet({"word": ["# a", "# a", "b"]})).data.n == 3
    assert loaded(npy([1, np.nan, 2]), "labels").data.n == 2
    with pytest.raises(InputError, match="no rows"):
        loaded(parquet({"x": [[1], [2]]}))
    with pytest.raises(InputError, match=r"Row 1.*too large"):
        loaded(npy([2**60, 2**60 + 1]), "values")


def test_a_formula_that_was_never_computed_is_not_a_zero(loaded):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["species", "a", "b", "c"])
        sheet.write_column(0, 1, ["count", 3, None, 2])
        sheet.write_formula(2, 1, "=1+1", None, "")
    with pytest.raises(InputError, match="Row 3, column 'count'"):
        loaded(content.getvalue())


def test_a_chart_tab_does_not_hide_an_error_cell(loaded):
    def add_chart(book):
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=a!$B$2:$B$3"})
        book.add_chartsheet().set_chart(chart)

    rows = [["species", "count"], ["a", 1], ["b", 2]]
    assert loaded(workbook({"a": rows}, extra=add_chart)).data.n == 3
    with pytest.raises(InputError, match="Row 4, column 'count': '#DIV/0!'"):
        loaded(workbook({"a": [*rows, ["c", np.inf]]}, extra=add_chart))


@pytest.mark.slow
def test_a_far_cell_that_is_only_styled_costs_nothing(loaded):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, [1.5, 2.5])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert loaded(content.getvalue()).data.n == 2


@pytest.mark.parametrize("index", ["__index_level_0__", "code"])
def test_the_index_that_pandas_stores_in_parquet_names_the_rows(loaded, index):
    content = io.BytesIO()
    pl.DataFrame({"A": [3, 0], "B": [1, 2], index: [7, 4]}).write_parquet(
        content, metadata={"pandas": json.dumps({"index_columns": [index]})}
    )
    table = loaded(content.getvalue(), samples="columns")
    assert (list(table.samples), table.data.n) == (["A", "B"], 6)
    assert table.data.labels.tolist() == ["7", "4"]


def test_a_range_that_pandas_stores_in_parquet_is_a_column(loaded):
    content, times = io.BytesIO(), {"kind": "range", "name": "times", "start": 1, "step": 1}
    pl.DataFrame({"species": [30, 10, 4]}).write_parquet(
        content, metadata={"pandas": json.dumps({"index_columns": [times]})}
    )
    assert loaded(content.getvalue()).size == "n = 62, k = 44"


@pytest.mark.parametrize("kind", ["Int64", "UInt64", "category"])
def test_large_ids_beside_a_gap_stay_distinct(kind):
    ids = pd.Series([2**60, 2**60 + 1, None, 2**60], dtype="Int64").astype(kind)
    assert load(ids, "labels").size == "n = 3, k = 2"


COUNTS = np.array([[3, 0, 0], [1, 2, 0]])
SPECIES = ["oak", "beech", "maple"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame(COUNTS, pd.Index(["A", "B"], name="site"), SPECIES),
        pd.DataFrame(COUNTS, pd.Index([17, 4], name="plot"), SPECIES).astype("Int64"),
        pd.DataFrame(COUNTS.T, ["sp1", "sp2", "sp3"], ["A", "B"]).replace(0, np.nan),
        pd.DataFrame({"site": list("ABB"), "species": ["oak", "oak", "elm"], "count": [3, 1, 2]}),
        pl.DataFrame({"species": SPECIES, "A": COUNTS[0], "B": COUNTS[1]}),
        sparse.csr_array(COUNTS),
        sparse.coo_matrix(COUNTS.astype(float)),
    ],
    ids=range(7),
)
def test_frames_and_sparse_matrices_go_where_a_file_does(source):
    is_long = "count" in getattr(source, "columns", ())
    assert sorted(load(source, None if is_long else "table").data.counts) == [2, 4]
    result = pm.compare_samples(
        [pm.DirichletProcess(alpha=1), pm.DirichletProcess(alpha=5)], source
    )
    assert [(each.n, each.k) for each in (*result.samples, result.pooled)] == [
        (3, 1),
        (3, 2),
        (6, 2),
    ]


def test_columns_of_frames_are_read():
    trees = pd.Series(["oak", "elm", "oak", None], name="tree")
    for source in (trees, trees.value_counts(), pl.Series("tree", ["oak", "elm", "oak"])):
        assert sorted(read(source).counts) == [1, 2]
    assert read(pd.DataFrame({"x": [1, 2.125, 4, 5]})[1:]).points.tolist() == [2.125, 4, 5]


def test_a_frame_is_asked_about_in_python():
    with pytest.raises(InputError, match="layout='counts'"):
        load(pd.DataFrame({"species": ["oak", "elm"], "girth": [31, 12]}))


def test_a_sparse_matrix_is_checked_and_can_be_turned():
    assert len(load(sparse.csr_array(COUNTS), samples="columns").samples) == 3
    with pytest.raises(InputError, match="whole numbers"):
        load(sparse.csr_array(COUNTS / 2))


@pytest.mark.slow
def test_chains_in_an_array_or_in_netcdf(loaded, tmp_path):
    import xarray

    chains = np.array([[[0, 0, 1]], [[0, 1, 1]]])
    posterior = xarray.Dataset({"z": (("chain", "draw", "i"), chains)})
    posterior.to_netcdf(tmp_path / "run.nc", group="posterior", engine="h5netcdf")
    for found in (load(tmp_path / "run.nc", column="z"), loaded(npy(chains), "allocations")):
        assert np.array_equal(found.allocations, chains)


def test_biom_files(tmp_path, monkeypatch):
    import biom
    import h5py

    table = biom.Table(COUNTS.T, SPECIES, ["A", "B"])
    (tmp_path / "json").write_text(table.to_json("test"))
    (tmp_path / "text").write_text(table.to_tsv())
    with h5py.File(tmp_path / "hdf5", "w") as file:
        table.to_hdf5(file, "test")
    for path in tmp_path.iterdir():
        second = load(path).samples["B"]
        assert (second.labels.tolist(), second.counts.tolist()) == (["oak", "beech"], [1, 2])
    monkeypatch.setitem(sys.modules, "biom", None)
    with pytest.raises(InputError, match=r"priormerge\[biom\]"):
        load(tmp_path / "hdf5")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1"), "R file cannot be read"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel file cannot be read"),
        ("\n>s1\nacgt\n>s2\nacgt\n", "FASTA"),
        ("@s1\nACGT\n+\nIIII\n", "FASTQ"),
        (">read1\nACGTACGTACGT\n", "FASTA"),
        ('{"oak": 3}', "JSON"),
    ],
    ids=range(6),
)
def test_a_format_that_is_not_read_is_named(loaded, content, message):
    with pytest.raises(InputError, match=message):
        loaded(content)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"1.5\n2.5\n"))))
    assert read("-").points.tolist() == [1.5, 2.5]


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "is_plain"),
    [
        ({"index": False}, True),
        ({"index": False, "header": False, "lineterminator": "\r\n"}, True),
        ({"sep": ";"}, True),
        ({"index": False, "encoding": "utf-8-sig", "header": False}, True),
        ({"index": False, "encoding": "utf-16"}, False),
        ({"index": False, "decimal": ",", "sep": ";"}, False),
        ({"index": False, "lineterminator": "\r"}, False),
    ],
)
def test_a_large_file_reads_alike_on_the_short_cut_and_off_it(
    tmp_path, monkeypatch, options, is_plain
):
    values, path = np.random.default_rng(0).normal(size=5000), tmp_path / "x[1].csv"
    pd.DataFrame({"x": values}).to_csv(path, **options)
    if is_plain:
        monkeypatch.delattr(reading, "text_sheet")
    data = read(path, encoding="utf-16" if options.get("encoding") == "utf-16" else None)
    assert np.array_equal(data.points[data.order], values)


@pytest.mark.parametrize("cell", ["abc", "inf", "2,5"])
def test_a_fault_deep_in_a_large_file_is_named(loaded, cell):
    with pytest.raises(InputError, match=f"Row 20,002, column 'x': '{cell}'"):
        loaded("x\n" + "1.25\n" * 20_000 + f"{cell}\n1.5\n")


def test_limits_are_checked(loaded, monkeypatch):
    with pytest.raises(LimitError, match="observations"):
        loaded("1e300\n2\n", "counts")
    with pytest.raises(LimitError, match="columns"):
        loaded("1," * 300_000, "counts")
    monkeypatch.setattr(limits, "LISTED_OBSERVATIONS", 10)
    for content in ("1.5\n" * 11, "1.5\n" * 20_000, npy(np.ones(11)), parquet({"x": [1.5] * 11})):
        with pytest.raises(LimitError, match=r"cells|lines"):
            loaded(content)
    monkeypatch.setattr(limits, "FILE_BYTES", 7)
    with pytest.raises(LimitError, match="bytes"):
        loaded("1.5\n2.5\n")


UNDER_A_MEMORY_CAP = """
import re, resource, sys
from priormerge.errors import LimitError
from priormerge.files.reading import load
import priormerge.files.workbook
in_use = 1024 * int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 400 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        load(path)
    except LimitError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_huge_inputs_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "zeros.gz").write_bytes(gzip.compress(b"0" * 2**24) * 200)
    (tmp_path / "lines.gz").write_bytes(gzip.compress(b"1\n" * 2**23) * 100)
    with (tmp_path / "lines.csv").open("wb") as stream:
        stream.writelines([b"1\n" * 2**20] * 100)
    with (tmp_path / "sparse.csv").open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(1_000_000, 16_000, 1)
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *tmp_path.iterdir()]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.count("past the limit") == 5


def test_load_refuses_what_is_not_a_path():
    with pytest.raises(InputError, match="path of a file"):
        load([1.5, 2.5])
