"""Text files as people save them give the same data as the clean file."""

import gzip

import numpy as np
import pytest

from priormerge.errors import InputError

COUNTS = "species,count\nQuercus robur,1200\nAcer é,35\nAcer è,1\n"
TALLY = {"Quercus robur": 1200, "Acer é": 35, "Acer è": 1}
ROWS = COUNTS.partition("\n")[2]


def tally(data):
    return dict(zip(data.labels.tolist(), data.counts.tolist(), strict=True))


def sequence(data):
    return (data.labels if data.points is None else data.points)[data.order].tolist()


SAVED_COUNTS = {
    "clean": COUNTS,
    "gzip": gzip.compress(COUNTS.encode()),
    "byte-order mark": COUNTS.encode("utf-8-sig"),
    "Excel CSV": COUNTS.replace("\n", "\r\n").replace(",", ";"),
    "old Mac line ends": COUNTS.replace("\n", "\r"),
    "pipes": COUNTS.replace(",", "|"),
    "no header": ROWS,
    "empty rows": "\n" + COUNTS.replace("\n", "\n\n") + ",\n  \n",
    "title": "Trees of the north plot\n" + COUNTS,
    "one-word title": "Trees\n" + COUNTS,
    "title with a year": "Trees, 2020\n" + COUNTS,
    "padded title": "Trees,\n,\n" + COUNTS,
    "title with commas": "Trees, shrubs, and so on\n" + COUNTS.replace(",", ";"),
    "title and no header": "Trees of the north plot\n" + ROWS,
    "export details": "Made by,someone\nDate,2020-01-02\n\n" + COUNTS,
    "group names": "What,How many\n" + COUNTS,
    "comments": '# a 5" note, or two, or three\n' + COUNTS + "# the end, at last, really\n",
    "header after a hash": COUNTS.replace("species", "#OTU ID").replace(",", "\t"),
    "separator line": "sep=;\n" + COUNTS.replace(",", ";"),
    "trailing separators": COUNTS.replace("\n", ",\n"),
    "spaces": COUNTS.replace(",", " , ").replace("Acer é ", '"Acer é"'),
    "totals row": COUNTS + "Total,1236\n",
    "totals row first": COUNTS.replace("count\n", "count\nTOTAL,1236\n"),
    "totals row and a source": COUNTS + "Total count,1236\nSource: our survey\n",
    "dated title and no header": "Survey,2024\n\n" + ROWS,
    "German header": "Art;Anzahl\n" + ROWS.replace(",", ";"),
    "zero count": COUNTS + "Ulmus,0\n",
    "label in two rows": COUNTS.replace("1200", "1000") + "Quercus robur,200\n",
    "look-alike spellings": COUNTS.replace("35", "30") + "Acer\u00a0e\u0301,5\n",
    "columns reversed": "count,species\n1200,Quercus robur\n35,Acer é\n1,Acer è\n",
    "R write.csv": '"","species","n"\n"1","Quercus robur",1200\n"2","Acer é",35\n"3","Acer è",1\n',
    "R write.table": '"x"\n"Quercus robur" 1200\n"Acer é" 35\n"Acer è" 1\n',
    "aligned": 'species      count\n"Quercus robur" 1200\n "Acer é"\t35 \n"Acer è"   1\n',
    **{
        f"count {spelling}": COUNTS.replace(",", ";").replace("1200", spelling)
        for spelling in ("1200.0", "1200,0", "1.2e3", "1,200", "1.200", "1 200", "1'200")
    },
    "quoted thousands": COUNTS.replace("1200", '"1,200"'),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVED_COUNTS)
def test_saved_counts(loaded, name):
    assert tally(loaded(SAVED_COUNTS[name], "counts").data) == TALLY
    if not any(unnamed in name for unnamed in ("no header", "German", "write.table")):
        assert tally(loaded(SAVED_COUNTS[name]).data) == TALLY


SAVED_VALUES = {
    "clean": "x\n9.25\n-1234.5\n3\n",
    "no header": "9.25\n-1234.5\n3",
    "lone decimal commas": "x\n9,25\n-1234,5\n3\n",
    "lone decimal commas, no header": "9,25\n-1234,5\n3\n",
    "lone decimal commas in every row": "speed\n9,25\n-1234,5\n3,0\n",
    "quoted decimal commas": '"x"\n"9,25"\n"-1234,5"\n"3"\n',
    "semicolons": "kind;x\na;9,25\nb;-1.234,5\nc;3\n",
    "thousands commas": "x\n9.25\n-1,234.5\n3\n",
    "thousands spaces": "x\n9,25\n−1\u202f234,5\n3\n",
    "exponents": "x\n9.25e+00\n-1.2345E3\n3e0\n",
    "title": "Speeds of galaxies\nspeed\n9.25\n-1234.5\n3\n",
    "title set off": "Galaxies\n\nspeed (km/s)\n9.25\n-1234.5\n3\n",
    "many remarks": "#a\n%b\n// c\n#d\nspeed\n9.25\n-1234.5\n3\n",
    "heading as a title": "Trees\n\nheight\n9.25\n-1234.5\n3\n",
    "aligned": "  kind   x\n  a \t 9.25 \n\n  b  -1234.5\n  c   3\n",
    "R row names read back": "X,x\n1,9.25\n2,-1234.5\n3,3\n",
    "NumPy comment": "# speed\n9.25\n-1234.5\n3\n",
    "R write.csv2": '"";"x"\n"1";9,25\n"2";-1234,5\n"3";3\n',
    "R write.table": '"x"\n"1" 9.25\n"2" -1234.5\n"3" 3\n',
    "pandas index": ",0\n0,9.25\n1,-1234.5\n2,3.0\n",
    "identifier last": "x,id\n9.25,17\n-1234.5,4\n3,9\n",
    "one site": "site mass\nA 9.25\nA -1234.5\nA 3.0\n",
    "trailing separator": "x,\n9.25,\n-1234.5,\n3,\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["values", None])
@pytest.mark.parametrize("content", SAVED_VALUES.values(), ids=SAVED_VALUES)
def test_saved_values(loaded, content, layout):
    assert sequence(loaded(content, layout).data) == [9.25, -1234.5, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    "header",
    ["", "species\n", "Taxon name\n", "Survey of May\nSpecies name\n", "Trees\n\ntaxon\n"],
)
@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "007", "7", "7.0", "null", "7"],
        ["oak", "007", "7", "7"],
        ["a", "b", "7", "7"],
        ["Quercus robur", "Acer campestre", "Quercus robur"],
        ["Quercus robur", "Fagus", "Acer", "NA", "007", "7"],
        ["sp 1", "sp 2", "sp 1"],
        ["Tree sparrow", "Robin", "Robin"],
        ["this", "kind", "of", "text"],
        ["gene_a", "gene_b", "gene_b"],
        ["oak", "Smith, John", "a;b", "elm\tash", "oak"],
        ['5" nail', "bolt", '6" nail'],
        ["#tag", "#other", "=1+1", "<b>", "#", "##ing", "#tag"],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\n\n"])
def test_labels_stay_as_written(loaded, header, labels, end):
    options = {} if header else {"header": False}
    assert sequence(loaded(header + end.join(labels), "labels", **options).data) == labels


@pytest.mark.parametrize(
    "labels",
    [["oak", "elm", "oak"], ["b0", "b1", "b20"], ["NA", "007", "7"], ["a", "b", "b"]],
)
def test_a_first_row_that_is_like_the_labels_is_one(loaded, labels):
    assert sequence(loaded("\n".join(labels), "labels").data) == labels


def test_a_header_keeps_a_column_of_lineages_whole(loaded):
    assert loaded("taxon\nk_A;p_B\nk_A;p_C\nk_A;p_B\n").data.k == 2


def test_semicolons_within_labels_do_not_split_a_comma_separated_file(loaded):
    content = "Full lineage,Barro\nk_A;p_B,3\nk_A;p_C,1\n"
    assert tally(loaded(content, "counts").data) == {"k_A;p_B": 3, "k_A;p_C": 1}


def test_a_hash_may_be_a_label_between_tabs(loaded):
    assert tally(loaded('the\t9\n#\t5\n "of"\t2\n', "counts").data) == {"the": 9, "#": 5, "of": 2}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_that_is_not_utf_8_is_offered_its_encoding(loaded, encoding):
    with pytest.raises(InputError, match=r"not text in UTF-8\. Save it as CSV UTF-8") as refusal:
        loaded(COUNTS.encode(encoding))
    assert [choice.options for choice in refusal.value.choices] == [{"encoding": encoding}]
    assert tally(loaded(COUNTS.encode(encoding), encoding=encoding).data) == TALLY


def test_the_line_that_is_not_utf_8_is_named(loaded):
    with pytest.raises(InputError, match=r"(?s)Line 30,001 .*--encoding cp1252"):
        loaded(("oak\n" * 30_000 + "chêne\n").encode("cp1252"))


def test_a_remark_may_run_over_lines(loaded):
    content = 'species,count,remark\noak,3,"old,\nhollow"\nelm,1,\n'
    assert tally(loaded(content).data) == {"oak": 3, "elm": 1}


@pytest.mark.parametrize("column", ["Waiting Time", " waiting  time ", 2, "2"])
def test_a_column_is_found_by_any_spelling(loaded, column):
    reading = loaded("x, WAITING TIME \n1.5,2.5\n3.5,4.5\n", column=column)
    assert sequence(reading.data) == [2.5, 4.5]


def test_the_description_counts_what_was_skipped(loaded):
    reading = loaded("A title,\nkind,x\na,1.5\n\nb,\nc,1.5\nd,2\n")
    assert reading.description == (
        "values: n = 3, k = 2; column 'x'; column 'kind' left out; 1 row skipped at the top; "
        "1 blank or comment row skipped; 1 row with an empty cell or NA skipped"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "layout", "options", "expected"),
    [
        ("x\n1,250\n2,500\n", "values", {"decimal": ","}, [1.25, 2.5]),
        ("x\n1,250\n2,500\n", "values", {"decimal": "."}, [1250, 2500]),
        ("a;x\n0,5;1.250\n1,5;2.500\n", "values", {"column": "x"}, [1250, 2500]),
        ("a;x\nu;1,250\nv;2,500\n", "values", {}, [1.25, 2.5]),
        ("1,25\n2,5\n", "values", {}, [1.25, 2.5]),
        ("1,25\n2,5\n", "values", {"column": [1, 2]}, [[1, 25], [2, 5]]),
        ("x,y\n1.5,2\n3,4\n", None, {"column": "x,y"}, [[1.5, 2], [3, 4]]),
        ("1.5 2.5\n3.5 4.5\n", "values", {}, [[1.5, 2.5], [3.5, 4.5]]),
        ('"","x"\n"1","oak"\n"2","elm"\n', None, {}, ["oak", "elm"]),
        ('"x"\n"1" "oak"\n"2" "elm"\n', "labels", {"column": "x"}, ["oak", "elm"]),
        ('"x"\n"oak"\n"elm"\n', None, {}, ["oak", "elm"]),
        ("Galaxies\nspeed\n1.5\n", None, {"skip": 1}, [1.5]),
        ("1e15\n1000000000000001\n1e-15\n", "values", {}, [1e15, 1e15 + 1, 1e-15]),
        ("word\nthe\nword\n", None, {"column": "word"}, ["the", "word"]),
        ("Trees\nPuu\noak\nelm\n", None, {"column": "puu"}, ["oak", "elm"]),
        ("My\nname\nis\nMy\n", None, {}, ["My", "name", "is", "My"]),
        ("oak\noak\nTotal\n", None, {}, ["oak", "oak", "Total"]),
        ("x\n1 oak\n2 elm\n3 oak\n4 oak\n5 a\n", "labels", {}, ["oak", "elm", "oak", "oak", "a"]),
        ("Body mass, g\n1,5\n2,25\n", "values", {"column": "body mass, g"}, [1.5, 2.25]),
        ("# x y\n1.5 2.5\n3.5 4.5\n", None, {"column": "y"}, [2.5, 4.5]),
        ("x,y\n1.5,2.5\n", None, {"column": np.int64(2)}, [2.5]),
        ("a:1.5\nb:2.5\n", None, {"separator": ":"}, [1.5, 2.5]),
    ],
)
def test_options_and_evidence_settle_a_reading(loaded, content, layout, options, expected):
    assert sequence(loaded(content, layout, **options).data) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        ("x\n1.5\n\nabc\n2\n3\n", "values", "Row 4, column 'x': 'abc'"),
        ("x\nabc\n1.5\n2\n", "values", "Row 2, column 'x': 'abc'"),
        ("my speed\nca. 5\n1.5\n2\n", "values", "Row 2, .*'ca. 5'"),
        ("inf\n1.5\n2\n", "values", "Row 1, column 1: 'inf'"),
        ("<0.1\n1.5\n2\n", "values", "Row 1, column 1: '<0.1'"),
        ("# note\nx\n1.5\n-inf\n", None, "Row 4, column 'x': '-inf'"),
        ("x\n1.5\n1e999\n", None, "Row 3.*'1e999'"),
        ("x\n1.5\n2.5\n3,5\n", "values", "Row 4.*'3,5'"),
        ("x\n1,250\n2,500\n", "values", "--decimal"),
        ("a;n\nu;1.000\nv;2.000\n", "counts", "--decimal"),
        ("a;n\nu;33,333\nv;66,667\n", "counts", "--decimal"),
        ("x\n950\n1.200\n", "values", "--decimal"),
        ("x\n9007199254740993\n9007199254740992\n", "values", "Row 2.*too large"),
        ("Smith, John\nSmith, Jane\n", "labels", "--separator none"),
        ("species count\nAbies alba 2\nSalix alba 3\nAcer rubrum 1\n", "counts", "Quote"),
        ("species,count\na,98%\nb,2%\n", None, "Row 2.*'98%'"),
        ("1,200\n2,350\n", "counts", "--separator"),
        ("oak,about 12\nelm,3\nash,4\n", "counts", "Row 1, column 2: 'about 12'"),
        ("species,n\noak,many\nelm,3\nash,4\n", "counts", "Row 2, column 'n': 'many'"),
        ("0.98\n0.015\n0.005\n", "counts", "Row 1.*Shares"),
        ("0.98, 0.015, 0.005\n", "counts", "Shares"),
        ("species,n\noak,3\nelm,-1\n", None, "Row 3.*negative"),
        ("species,n\noak,3\n,4\n", None, "Row 3.*no label"),
        ("species,n\noak,0\n", None, "no observations"),
        ("species,n\noak,1,200\nelm,3\nash,4\n", None, "Row 2 has 3 cells"),
        ("Salix x rubens 12\nAcer 3\nUlmus 4\nTilia 1\n", "counts", "Row 1 has 4 cells"),
        ("Acer 3\nQuercus robur 12\nUlmus 4\nTilia 1\n", None, "Row 2 has 3 cells"),
        ("species,n\noak,3\nelm,4\nTotal,9\n", None, "Row 4.*not the sum"),
        ('oak\n"elm\nash\n', "labels", "Line 2.*quotation mark"),
        ('oak\n"\nash\nfir\n"\nelm\n', "labels", "Row 2.*several lines"),
        ('species,count\n"oak,12\nelm,3\nash",1\nyew,4\n', None, "Row 2.*stray quotation"),
        ('species,n,note\noak,2,"big\nelm,3,old"\nyew,4,\n', None, "Row 2.*stray quotation"),
        ("species,count\noak,3\nelm,w\nash,y\n", None, "Row 3, column 'count'"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", None, "--column a"),
        ("", None, "empty"),
        (b"\xef\xbb\xbf", None, "empty"),
        ("species,count\n", None, "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0", None, "not text"),
        (gzip.compress(b"1.5\n" * 99, mtime=0)[:-9], None, "cut short"),
        ("1.5\n", "numbers", "--layout must be one of"),
    ],
)
def test_faults_are_named(loaded, content, layout, message):
    with pytest.raises(InputError, match=message):
        loaded(content, layout)
