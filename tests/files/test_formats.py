import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from priormerge import limits
from priormerge.errors import InputError, LimitError
from priormerge.files.large import plain_values
from priormerge.files.options import Options
from priormerge.files.reading import load, read

VALUES = [1.234567890123e-15, 0.1234567890123456, 1e15 + 1, -3.0]


def workbook(sheets, corner=(0, 0)):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"nan_inf_to_errors": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return content.getvalue()


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def parquet(columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        workbook({"a": [["x"], *([value] for value in VALUES)]}),
        workbook({"cover": [["Made by us"]], "b": [[value] for value in VALUES]}, corner=(2, 1)),
        npy(VALUES),
        npy(np.array(VALUES, ">f8")[:, None]),
        npy(np.array([(value,) for value in VALUES], [("x", float)])),
        gzip.compress(npy(VALUES)),
        parquet({"x": VALUES, "kind": list("abab"), "extra": [[1], [2], [], []]}),
    ],
    ids=range(7),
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
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        loaded(content)
    assert loaded(content, sheet="june").data.n == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            workbook({"a": [["species", "n"], ["a", 1], ["b", np.inf], ["c", 2]]}, corner=(2, 1)),
            "Row 5, column 'n': '#ERROR!'",
        ),
        (workbook({"a": []}), "empty"),
        (workbook({"a": [[1.5]]})[:-30], "xlsx file cannot be read"),
        (npy(np.array([{}, 1.5], object)), "cannot be read"),
        (npy([1.5, np.nan]), "Row 2, column 1: 'nan'"),
        (npy([1j]), "complex"),
        (npy(np.zeros((2, 2, 2))), "shape"),
        (npy([1.5, 2.5])[:-3], "cannot be read"),
        (parquet({"x": [1.5, np.inf]}), "Row 2, column 'x': 'inf'"),
        (parquet({"x": [1.5]})[:-5], "Parquet file cannot be read"),
    ],
    ids=range(10),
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


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"1.5\n2.5\n"))))
    assert read("-").points.tolist() == [1.5, 2.5]


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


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
def test_a_large_file_reads_alike_on_the_short_cut_and_off_it(tmp_path, options, is_plain):
    values, path = np.random.default_rng(0).normal(size=5000), tmp_path / "x[1].csv"
    pd.DataFrame({"x": values}).to_csv(path, **options)
    assert (plain_values(path, Options()) is not None) == is_plain
    data = read(path)
    assert np.array_equal(data.points[data.order], values)


@pytest.mark.parametrize("cell", ["abc", "nan", "2,5"])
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
