import re
from pathlib import Path

import numpy as np
import pytest

from priormerge.errors import InputError
from priormerge.files.reading import load, read
from priormerge.files.reading_result import example
from priormerge.files.words import NAMES


def histogram(data):
    return dict(zip(data.sizes.tolist(), data.multiplicities.tolist(), strict=True))


def sizes(reading):
    return {name: (data.n, data.k) for name, data in reading.samples.items()}


def test_the_example_has_its_published_size():
    reading = example("Naegleria")
    assert (reading.data.n, reading.data.k) == (959, 473)
    assert "Susko and Roger" in reading.citation


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("j n_j\n1 1346\n2 57\n3 2\n9 2\n", None),
        ('times,species\n1,"1,346"\n2,57\n3,2\n9,2\n', None),
        ("n_j,j\n1346,1\n57,2\n2,3\n2,9\n", None),
        ("j,n_j,Remarks\n1,1346,ok\n2,57,ok\n3,2,\n9,2,ok\n", "histogram"),
        ("species,times\n1346,1\n57,2\n2,3\n2,9\n", None),
        ("1\t1346\n2\t57\n3\t2\n4\t0\n9\t2\n", "histogram"),
        ("A title here\n1,1346\n2,57\n3,2\n9,2\n", "histogram"),
        ("Butterflies of Malaya 1943\nj n_j\n1 1346\n2 57\n3 2\n9 2\n", None),
        ("Butterflies of Malaya\n1 1346\n2 57\n# a note\n3 2\n9 2\n", "histogram"),
        ("1346,1\n57,2\n2,3\n2,9\n", "histogram"),
        ("9,2\n3,2\n2,57\n1,1346\n0,5\n", "histogram"),
        ('"","Var1","Freq"\n"1","1",1346\n"2","2",57\n"3","3",2\n"4","9",2\n', "histogram"),
        ("size,n\n1,1346\n2,57\n3,2\n9,2\nTotal,1407\n", "histogram"),
    ],
)
def test_histograms(loaded, content, layout):
    assert histogram(loaded(content, layout).data) == {1: 1346, 2: 57, 3: 2, 9: 2}


def test_a_histogram_may_pass_32_bits(loaded):
    assert loaded("1 3000000000\n70000 70000\n", "histogram").data.n == 79 * 10**8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,1,1,1", {1: 4}),
        ("word count\nthe 2\n# 5\nof 2\n", {2: 2, 5: 1}),
        ("word,count\n#,5\nthe,2\n##,2\n", {2: 2, 5: 1}),
        ("1,2,3,4,5", {1: 1, 2: 1, 3: 1, 4: 1, 5: 1}),
        ("5000", {5000: 1}),
        ("3\n0\n3\n1\n", {1: 1, 3: 2}),
        ("NA,2\n007,1\n7,1\n7,4\n", {1: 1, 2: 1, 5: 1}),
        ("site,species,count\nA,oak,1\nB,oak,2\nB,elm,1\n", {1: 1, 3: 1}),
        ("Clones,Share,clonotype,V\n2,0.4,AC,v1\n2,0.4,AG,v1\n1,0.2,AT,v1\n", {1: 1, 2: 2}),
        ("site,code,count\nA,17,3\nA,12,1\n", {1: 1, 3: 1}),
        ('"","tree","count"\n"1","oak",3\n"2","elm",1\n"3","oak",1\n', {1: 1, 4: 1}),
        ("genus,species,count\nAbies,alba,3\nSalix,alba,1\nSalix,alba,1\n", {2: 1, 3: 1}),
        ("g1\t5\ng2\t3\n__no_feature\t100\n__ambiguous\t7\n", {3: 1, 5: 1}),
        ("taxon,reads\nx,3\nunclassified,90\ny,1\n", {1: 1, 3: 1}),
        ("species,count\noak,3\nelm,X\nash,1\nyew,NA\n", {1: 1, 3: 1}),
        ('"species","n"\n"oak",3\n"elm",1\nNA,7\n', {1: 1, 3: 1}),
        ("species,count\noak,120\nelm,30\nTotal,150\nash,1\n", {1: 1, 30: 1, 120: 1}),
        (
            "site,sp,count\nA,oak,2\nA,elm,1\nA Total,,3\nB,oak,1\nB Total,,1\nGrand Total,,4\n",
            {1: 1, 3: 1},
        ),
    ],
)
def test_counts(loaded, content, expected):
    assert histogram(loaded(content, "counts").data) == expected


@pytest.mark.parametrize(
    "content",
    [
        "species,A,B,C\noak,3,1,0\nelm,0,2,0\n",
        "site,oak,elm\nA,3,0\nB,1,2\nC,0,0\n",
        ",Quercus robur,Ulmus minor,Acer rubrum\nA,3,,\nB,1,2,\nC,,,\n",
        '"A" "B" "C"\n"Quercus_robur" 3 1 0\n"Ulmus_minor" 0 2 0\n"Acer_rubrum" 0 0 0\n',
        ",sp1,sp2\nA,3,0\nB,1,2\nC,0,0\n",
        "otu,A,B,C,Total\nx,3,1,0,4\ny,0,2,0,2\nTotal,3,3,0,6\n",
        "otu,A,B,C\n4401,3,1,0\n977,0,2,0\n",
        "otu,Total,A,B,C\nx,4,3,1,0\ny,2,0,2,0\n",
        "otu,A,B,C,lineage\nx,2,1,0,p\ny,0,2,0,q\nx,1,0,0,p\n",
    ],
)
def test_a_table_in_either_orientation(loaded, content):
    reading = loaded(content, "table")
    assert sizes(reading) == {"A": (3, 1), "B": (3, 2), "C": (0, 0)}
    assert histogram(reading.data) == {2: 1, 4: 1}


def test_numbers_may_name_a_table_s_samples(loaded):
    years = loaded("species,2019,2020\noak,3,1\nelm,0,2\n")
    assert sizes(years) == {"2019": (3, 1), "2020": (3, 2)}
    assert sizes(
        loaded("Puu,2019,2020\noak,3,1\nelm,0,2\n", samples="columns", header=True)
    ) == sizes(years)
    numbered = loaded(
        "Ruutu,sp1,sp2\n" + "".join(f"{plot},2,1\n" for plot in range(1, 7)), "table", labels=1
    )
    assert sizes(numbered) == dict.fromkeys("123456", (3, 2))
    plots = loaded("plot,oak,elm\n10,3,0\n20,1,2\n", "table")
    assert sizes(plots) == {"10": (3, 1), "20": (3, 2)}
    unnamed_rows = loaded("site1,site2\n3,1\n0,2\n", "table")
    assert sizes(unnamed_rows) == {"site1": (3, 1), "site2": (3, 2)}


def test_an_unclear_orientation_is_asked_for(loaded):
    content = ",u,v\na,3,1\nb,0,2\n"
    with pytest.raises(InputError, match=r"--samples columns.*\n.*--samples rows"):
        loaded(content, "table")
    assert sizes(loaded(content, samples="rows")) == {"a": (4, 2), "b": (2, 1)}
    assert sizes(loaded(content, samples="columns")) == {"u": (3, 1), "v": (3, 2)}


@pytest.mark.parametrize(
    "content",
    [
        "site,species,count\nA,oak,2\nB,oak,1\nC,oak,0\nB,elm,1\n",
        "site,species\nA,oak\nB,oak\nC,\nA,oak\nB,elm\n",
        "site,mass\nA,1.5\nB,1.5\nC,\nA,1.5\nB,2.5\n",
        'site species\nA oak\nB oak\nC ""\nA oak\nB elm\n',
    ],
)
def test_a_column_splits_the_samples(loaded, content):
    reading = loaded(content, by="Site")
    assert sizes(reading) == {"A": (2, 1), "B": (2, 2), "C": (0, 0)}
    assert histogram(reading.data) == {1: 1, 3: 1}


def test_allocations_are_draws_by_observations(loaded, tmp_path):
    draws = [[1, 1, 2, 3, 1, 1, 2, 2, 1, 1 + draw % 4] for draw in range(12)]
    rows = [",".join(map(str, draw)) for draw in draws]
    header = '"",' + ",".join(f'"V{i}"' for i in range(10))
    from_r = [header, *(f'"{i + 1}",{row}' for i, row in enumerate(rows))]
    indexed = [f"{i},{row}" for i, row in enumerate(rows)]
    assert np.array_equal(loaded("\n".join(indexed), "allocations").allocations, draws)
    for lines in (rows, from_r, ["Draws" + "," * 9, *rows], [",".join(map(str, range(10))), *rows]):
        assert np.array_equal(loaded("\n".join(lines)).allocations, draws)
    with pytest.warns(UserWarning, match="compare_allocations"):
        assert read(tmp_path / "data").k == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("35,1\n11,2\n5,3\n", {"layout": "histogram"}, "--column 2 --column 1"),
        ("1,5\n1,5\n2,3\n", {"layout": "histogram"}, "Row 2.*repeated"),
        ("1\n2\n", {"layout": "histogram"}, "two columns"),
        ("a,b\n1,2\n", {"layout": "histogram", "by": "a"}, "--by does not apply"),
        ("species,A,A\nx,1,2\ny,3,4\n", {"layout": "table"}, "samples are called 'A'"),
        ("site,a,b\nA,0.5,0.5\nB,1,0\n", {"layout": "table"}, "Row 2, column 'a'.*Shares"),
        ("1,1,2\n1,,2\n", {"layout": "allocations"}, "Row 2, column 2.*empty"),
        ("1,1,2\n1,1.5,2\n", {"layout": "allocations"}, "Row 2, column 2.*whole"),
        ("1,2,3,4,5\n1,1,2,2,1\n", {"layout": "allocations"}, "--no-header"),
        ("d__A\t9\nd__A|p__B\t6\n", {"layout": "counts"}, "Row 2.*counted twice"),
        ("x\n1.5\n", {"column": 1.5}, "a name or a position"),
        ("x\n1.5\n", {"skip": "1"}, "--skip must be"),
        ("site,mass\nA,1.5\n,2.5\n", {"by": "site"}, "Row 3.*no sample"),
        ("a,b\n1.5,2\n", {"column": "c"}, "no column 'c'.*'a', 'b'"),
        ("a,a\n1.5,2\n", {"column": "a"}, "Several columns"),
        ("site,species\nA,\nB,\n", {"layout": "labels"}, "no observations|no rows"),
    ],
)
def test_faults_are_named(loaded, content, options, message):
    with pytest.raises(InputError, match=message):
        loaded(content, **options)


def test_the_name_that_says_only_times_seen_is_that_column(loaded):
    assert histogram(loaded("n_j,j\n1420,1\n50,2\n9,3\n1,17\n").data) == {
        1: 1420,
        2: 50,
        3: 9,
        17: 1,
    }


@pytest.mark.parametrize("name", ["N", "N1", "Reads", "count_a"])
def test_a_sample_is_not_taken_for_the_only_counts(loaded, name):
    content = f"OTU,{name},T\nx,5,2\ny,0,3\n"
    with pytest.raises(InputError, match="--layout table"):
        loaded(content)
    assert sizes(loaded(content, "table")) == {name: (5, 1), "T": (5, 2)}


@pytest.mark.parametrize(
    "header",
    [
        "site,moisture,oak,elm",
        "site,oak,slope,elm",
        "site,sp1,slope,sp2",
        "plot,Quercus robur,Ulmus minor,Soil type",
        "species,girth,north,south",
    ],
)
def test_columns_that_may_be_covariates_are_not_counted_unasked(loaded, header):
    with pytest.raises(InputError, match="covariate, leave it out with --ignore"):
        loaded(f"{header}\nA,2,3,0\nB,0,1,2\nC,4,0,1\n")


def test_long_columns_with_rare_and_common_labels_are_counts(loaded):
    rows = [f"t{chr(97 + at)},{5 * at % 12},{11 - at}" for at in range(12)]
    assert sizes(loaded("\n".join(["species,edge,core", *rows]))) == {
        "edge": (66, 11),
        "core": (66, 11),
    }


def test_row_names_are_the_labels_and_their_taxonomy_is_not(loaded):
    reading = loaded('"","S1","S2","Genus"\n"ASV1",3,0,"x"\n"ASV2",1,2,"x"\n')
    assert histogram(reading.data) == {3: 2}


def test_genus_and_species_make_one_label(loaded):
    content = "genus,species\nAbies,alba\nSalix,alba\nSalix,alba\n"
    assert loaded(content).data.labels.tolist() == ["Abies alba", "Salix alba"]
    assert loaded(content, ignore="genus").data.k == 1
    assert loaded("genus,species\nAbies,Abies alba\n,Abies alba\n").data.k == 1


def test_allocations_may_start_at_zero(loaded):
    draws = [[0, 0, 1, 2, 0, 0, 1, 1, 0, draw % 4] for draw in range(12)]
    for separator in ", ":
        content = "\n".join(separator.join(map(str, draw)) for draw in draws)
        assert np.array_equal(loaded(content).allocations, draws)


def test_the_description_names_what_was_counted_and_what_was_not(loaded):
    reading = loaded("Site,Year,sp1,sp2\nA,2019,5,1\nB,2020,1,1\n", ignore="year")
    assert reading.description == (
        "table: n = 8, k = 2 in 2 samples; samples in rows, counts in columns 'sp1', 'sp2', "
        "row names in column 'Site'; column 'Year' left out; the commonest label 'sp1' has 75% of n"
    )


@pytest.mark.parametrize(
    ("content", "caution"),
    [
        ("1 8000\n2 700\n3 90\n254 1\n255 400\n", "last bin looks lumped"),
        ("1 0\n2 300\n3 70\n4 20\n", "Singletons look removed"),
    ],
)
def test_a_histogram_that_looks_cut_says_so(loaded, content, caution):
    assert caution in loaded(content, "histogram").description


def saved(folder, **contents):
    for name, content in contents.items():
        (folder / f"{name}.csv").write_text(content)
    return [folder / f"{name}.csv" for name in contents]


def test_several_files_are_one_sample_each(tmp_path):
    reading = load(saved(tmp_path, a="species,count\noak,3\n", b="species\nelm\noak\nelm\n"))
    assert sizes(reading) == {"a": (3, 1), "b": (3, 2)}
    assert histogram(reading.pooled) == {2: 1, 4: 1}
    assert read(saved(tmp_path, a="1.5\n2.5\n", b="2.5\n")).counts.tolist() == [1, 2]
    chains = load(saved(tmp_path, a="1,1,2\n1,2,2\n", b="1,1,1\n1,2,1\n"), "allocations")
    assert chains.allocations.tolist() == [[[1, 1, 2], [1, 2, 2]], [[1, 1, 1], [1, 2, 1]]]


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("3\n1\n", "counts"),
        ("1,1\n3,1\n", "histogram"),
        ("clonotype_id,frequency,proportion\nclonotype1,3,0.75\nclonotype2,1,0.25\n", None),
    ],
)
def test_files_whose_labels_cannot_be_matched_are_not_pooled(tmp_path, content, layout):
    paths = saved(tmp_path, a=content, b=content)
    reading = load(paths, layout)
    assert (sizes(reading), reading.pooled) == ({"a": (4, 2), "b": (4, 2)}, None)
    with pytest.raises(InputError, match="cannot be pooled"):
        read(paths, layout)


def test_the_file_at_fault_is_named(tmp_path):
    paths = saved(tmp_path, a="1.5\n2.5\n", b="x\n1.5\nabc\n2.5\n", c="species\noak\n")
    for pair, message in [((0, 1), "b.csv: Row 3"), ((0, 2), "c.csv labels"), ((0, 0), "twice")]:
        with pytest.raises(InputError, match=message):
            load([paths[at] for at in pair])


def test_the_manual_lists_every_name_that_has_a_meaning():
    manual = (Path(__file__).parents[2] / "docs/files.md").read_text("utf-8")
    table = manual[manual.index("| For | Names |") : manual.index("### Tables")]
    assert set(re.findall("`(.+?)`", table)) == {name for names in NAMES.values() for name in names}


def test_a_numbered_name_among_several_series_is_a_sample(loaded):
    header = "otu,CL3,NP2,NP3,TS28,TS29,Even1,Even2\n"
    reading = loaded(header + "a,3,0,1,2,5,1,0\nb,1,4,1,0,2,2,7\n", "table", samples="columns")
    assert len(reading.samples) == 7
