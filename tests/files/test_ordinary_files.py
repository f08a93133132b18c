"""Files as their users have them are read at once, or their first offer is the right one."""

import numpy as np
import pytest

from priormerge.errors import InputError
from priormerge.files import options as file_options
from priormerge.files.options import AmbiguousFileError

BIRDS = "rownames,species,band_id,wing_mm,mass,colony,year\n" + "".join(
    f"{at},{'ab'[at % 2]},{90 - at},{40 + at / 4},{30 + at**2 % 17},{at % 2},{2020 + at % 3}\n"
    for at in range(1, 13)
)
CAPTURES = (
    "record_id,month,year,plot_id,decimalLatitude,species,hindfoot_length\n"
    "1,7,1990,1,47.5,DM,31\n2,7,1990,1,47.5,DM,NA\n3,8,1991,2,47.6,NL,12\n4,8,1991,2,47.6,NA,30\n"
)


def sizes(reading):
    return {name: (data.n, data.k) for name, data in reading.samples.items()}


def offers(loaded, content, **options):
    with pytest.raises(AmbiguousFileError) as doubt:
        loaded(content, **options)
    return [choice.options for choice in doubt.value.choices]


@pytest.mark.parametrize("gap", ["", "NA", "na", "N/A", "#N/A", "NaN", "<NA>", "NULL", ".", "?"])
def test_a_row_of_measurements_with_a_gap_is_skipped(loaded, gap):
    reading = loaded(f"A title\nkind,x,y\na,{gap},1\nb,1.5,2\na,2.5,{gap}\nb,3.5,4\n", "values")
    assert reading.data.points.tolist() == [[1.5, 2], [3.5, 4]]
    assert (reading.columns, reading.rows.tolist()) == (("x", "y"), [2, 4])
    assert "2 rows with an empty cell or NA skipped" in reading.description


def test_a_column_may_start_with_a_long_gap(loaded):
    assert loaded("kind,x\n" + "a,NA\n" * 300 + "b,1.5\n", "values").data.n == 1


def test_measurements_leave_out_ids_dates_and_codes(loaded):
    reading = loaded(BIRDS, "values", by="species")
    assert reading.columns == ("wing_mm", "mass")
    assert "'rownames', 'band_id', 'colony', 'year' left out" in reading.description
    assert reading.sample_rows["a"].tolist() == [2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize("sizes", [(10.5, 11.5, 12.5), (10, 11, 12)])
def test_a_length_frequency_table_gives_each_fish(loaded, sizes):
    content = "length,count\n{},3\n{},0\n{},2\n".format(*sizes)
    data = loaded(content, "values").data
    assert data.points[data.order].tolist() == [sizes[0]] * 3 + [sizes[2]] * 2
    assert loaded(content, "values", ignore="count").data.n == 3


def test_sorted_measurements_are_no_ids(loaded):
    rows = "".join(f"{9000 + 40 * at},{at % 5 / 2}\n" for at in range(15))
    assert loaded("speed,index\n" + rows, "values").columns == ("speed", "index")


def test_padded_columns_are_samples_of_unequal_length(loaded):
    reading = loaded('"","burnt","unburnt"\n"1",9,14\n"2",4,6\n"3",NA,2\n"4",NA,1\n')
    assert (sizes(reading), reading.pooled) == ({"burnt": (13, 2), "unburnt": (23, 4)}, None)
    content = "a,b\n1.5,2.5\n3.5,4.5\nNA,5.5\nNA,6.5\n"
    first = offers(loaded, content, layout="values")[0]
    assert sizes(loaded(content, **first)) == {"a": (2, 2), "b": (4, 4)}


def test_one_record_a_row(loaded):
    assert loaded(CAPTURES, wants="labels").size == "n = 3, k = 2"
    assert offers(loaded, CAPTURES) == [{"layout": "labels"}, {"layout": "values"}]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plots", "T", "No. of units", "n_sites", "plot.no"])
@pytest.mark.parametrize("layout", [None, "table", "incidence"])
def test_a_first_row_of_units_is_no_species(loaded, name, layout):
    reading = loaded(f"species,A,B\n{name},20,12\noak,5,12\nelm,1,0\n", layout)
    assert (reading.layout, reading.data.n, reading.data.k) == ("incidence", 18, 2)
    assert [(x.units, x.k) for x in reading.surveys.values()] == [(20, 2), (12, 1)]


def community(seed):
    rng = np.random.default_rng(seed)
    return rng.poisson(np.exp(rng.normal(0, 1.5, 12)), (10, 12))


def table(counts):
    names = [f"n{chr(97 + at)}x" for at in range(counts.shape[1])]
    rows = (",".join(map(str, [f"m{chr(97 + at)}y", *row])) for at, row in enumerate(counts))
    return "\n".join([",".join(["", *names]), *rows])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('"","index","frequency"\n"1",1,22\n"2",2,6\n"3",4,3\n', {"layout": "histogram"}),
        ("size,count,share\n1,22,0.7\n2,6,0.2\n4,3,0.1\n", {"layout": "histogram"}),
        (
            "species,count\n22,1\n6,2\n3,4\n",
            {"layout": "histogram", "column": ["count", "species"]},
        ),
        ("species,girth\noak,31\noak,40\nelm,12\n", {"layout": "labels"}),
        ("site,species,Anzahl\nA,oak,3\nB,oak,1\nB,elm,12\n", {"layout": "counts"}),
        ("Art,A,B\nParcelas,20,20\nx,5,8\ny,3,0\nz,1,1\n", {"layout": "incidence"}),
        ("species,A,B\nnights,31,24\nsp1,5,3\nsp2,3,0\n", {"layout": "incidence"}),
        ("species,individualCount\noak,\noak,2\nelm,\n", {"layout": "labels"}),
        ("otu,Mock,S1,S2\nx,3,0,1\ny,1,2,4\n", {"column": ["Mock:S2"]}),
        ("site,species,day_count\nA,oak,3\nB,oak,1\nB,elm,12\n", {"layout": "counts"}),
        ("site,species,biomass\nA,oak,3.5\nB,oak,1.5\nB,elm,1.2\n", {"layout": "labels"}),
        ("a,b\n30,50\n22,41\n7,9\n1,2\nNA,1\n", {"layout": "incidence"}),
        (table(community(0)), {"layout": "table", "samples": "rows"}),
        (table(community(0).T), {"layout": "table", "samples": "columns"}),
        (
            "site,Year,Latitude,oak,elm\nA,2019,50.5,3,0\nB,2020,50.7,1,2\n",
            {"layout": "table", "ignore": ["Year", "Latitude"]},
        ),
        ("species,count\na,30\nb,8\nSumme,38\nc,2\n", {"totals": True}),
    ],
    ids=range(16),
)
def test_the_first_offer(loaded, content, first):
    assert offers(loaded, content, wants="labels")[0] == first


def test_a_table_of_cover_is_refused_as_such(loaded):
    with pytest.raises(InputError, match="Shares and cover"):
        loaded(table(community(0) / 4), wants="labels")


def test_no_offer_sums_an_id_a_date_or_a_place(loaded):
    content = "tree,tagID,when,easting,stems\noak,17,20190501,5100,2\nelm,4,20190502,5230,1\n"
    for options in offers(loaded, content, wants="labels"):
        assert options["layout"] != "counts" or loaded(content, **options).data.n == 3
        assert options["layout"] != "table"


def test_the_offers_for_a_long_file_are_tried_on_its_top(loaded):
    content = "species,girth\n" + "oak,31\nelm,12\n" * file_options.LONG_TABLE
    with pytest.raises(AmbiguousFileError, match="n = 999, k = 2 in the first 1,000 rows"):
        loaded(content)
    assert loaded(content, "labels").data.n == 100_000
