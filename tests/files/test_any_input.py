"""Any input gives a result or our own error, and what a program writes is read back."""

import contextlib
import csv
import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priormerge.errors import InputError
from priormerge.files.reading import load
from priormerge.files.reading_result import LAYOUTS

pytestmark = pytest.mark.slow

CELLS = st.sampled_from(
    [
        *["", " ", "0", "1", "2", "12", "007", "-1", "1.5", "1,5", "1.200", "1,200", "1e400", "NA"],
        *["oak", "a b", "species", "count", "site", "id", "Total", "#", "# x", '"', '"a"', "é"],
    ]
)
TABLES = st.builds(
    lambda rows, separator: "\n".join(separator.join(row) for row in rows).encode(),
    st.integers(1, 4).flatmap(
        lambda width: st.lists(st.lists(CELLS, min_size=width - 1, max_size=width), max_size=6)
    ),
    st.sampled_from(",;\t |"),
)
MARKS = st.sampled_from([b"", b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b"\x93NUMPY", b"\xff\xfe"])
OPTIONS = st.dictionaries(
    st.sampled_from(["column", "by", "labels"]), st.sampled_from([1, 2, "site"]), max_size=2
) | st.sampled_from(
    [{}, {"header": True}, {"header": False}, {"skip": 1}, {"samples": "rows"}, {"decimal": ","}]
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "data"


@settings(max_examples=400)
@given(
    content=TABLES | st.builds(bytes.__add__, MARKS, st.binary(max_size=40)),
    layout=st.sampled_from([None, *LAYOUTS]),
    options=OPTIONS,
)
def test_any_file_gives_data_or_our_error(path, content, layout, options):
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        reading = load(path, layout, **options)
        assert reading.data.n >= reading.data.k >= 1
        assert "\n" not in reading.description
        if reading.samples is not None:
            assert sum(data.n for data in reading.samples.values()) == reading.data.n


@given(
    rows=st.lists(
        st.tuples(st.text('ab07 ,;"é', min_size=1).filter(str.strip), st.integers(1, 10**9)),
        min_size=1,
    ),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_written_counts_are_read_back(path, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("label", "count"), *rows])
    path.write_bytes(text.getvalue().encode(encoding))
    expected = Counter()
    for label, count in rows:
        expected[label.strip()] += count
    data = load(path, "counts", encoding=encoding).data
    assert dict(zip(data.labels, data.counts, strict=True)) == expected


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1),
    mark=st.sampled_from(".,"),
    header=st.sampled_from(["", "x\n", "A title\nspeed\n"]),
)
def test_written_values_are_read_back(path, values, mark, header):
    values = [*values, 0.5]  # shows the decimal mark
    path.write_text(header + "\n".join(repr(value).replace(".", mark) for value in values))
    data = load(path, "values").data
    assert data.points[data.order].tolist() == values
