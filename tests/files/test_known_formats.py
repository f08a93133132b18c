"""Each known tool's file, written here in the shape that its documentation gives."""

import pytest

from priormerge.errors import InputError
from priormerge.files.known_formats import FORMATS

SHARED = "label Group numOtus Otu1 Otu2 Otu3\n0.03 A 3 4 1 0\n0.03 B 3 2 0 3\n"
COUNT_TABLE = "Representative_Sequence total A B\n"
AIRR = "sequence_id v_call junction "
KAIJU = "file percent reads taxon_id taxon_name\n"
CONTIGS = "barcode is_cell reads raw_clonotype_id\n"

# The format, a file with spaces for tabs, and how often each of its labels was seen.
FILES = [
    ("mothur shared", SHARED, [6, 1, 3]),
    ("mothur count table", COUNT_TABLE + "11 6 4 2\n12 1 1 0\n", [6, 1]),
    ("mothur count table", "Representative_Sequence total\nx 6\ny 1\n", [6, 1]),
    (
        "mothur count table",
        "#Compressed_Format\n#1,A 2,B\n" + COUNT_TABLE + "x 326 1,325 2,1\ny 7 2,7\nz 100 1,100\n",
        [326, 7, 100],
    ),
    ("QIIME or BIOM table", "#OTU_ID 7 8 taxonomy\n40 5.0 2.0 k_g\n9 1.0 0.0 k_g\n", [7, 1]),
    ("QIIME or BIOM table", "#OTUID Soil N ConsensusLineage\n0 5 2 a\n1 1 0 a\n", [7, 1]),
    ("QIIME or BIOM table", "feature-id A\n#q2:types numeric\nfa3 5\n07e 2\n", [5, 2]),
    (
        "Bracken",
        "name taxonomy_id taxonomy_lvl kraken_assigned_reads added_reads new_est_reads "
        "fraction_total_reads\nx 562 S 5 1 6 0.75\ny 1280 S 2 0 2 0.25\n",
        [6, 2],
    ),
    (
        "combined Bracken",
        "name taxonomy_id taxonomy_lvl a_num a_frac b_num b_frac\nx 562 S 3 1.0 1 0.5\n"
        "y 9 S 0 0.0 1 0.5\n",
        [4, 1],
    ),
    (
        "10x contigs",
        CONTIGS + "a true 9 c1\na true 8 c1\nb true 7 None\nb true 7 c1\nc false 5 c1\n"
        "d true 4 c2\ne true 1 \n",
        [2, 1],
    ),
    ("10x clonotypes", "clonotype_id frequency proportion\nc1 3 0.75\nc2 1 0.25\n", [3, 1]),
    (
        "single-cell AIRR",
        AIRR + "cell_id clone_id duplicate_count\n1 v AA a 7 50\n2 w CC a 7 9\n3 v AA b 7 2\n"
        "4 v GG c  4\n5 v TT d 8 1\n",
        [2, 1],
    ),
    (
        "bulk AIRR",
        AIRR + "cell_id clone_id duplicate_count\n1 v AA  7 5\n2 v AC  7 2\n3 w GG  9 1\n",
        [7, 1],
    ),
    ("bulk AIRR", AIRR + "clone_id duplicate_count\na v AA 17 \nb v AC 17 \nc w GG 5 \n", [2, 1]),
    ("bulk AIRR", AIRR + "clone_id duplicate_count\na v AA  4\nb v AC  1\n", [4, 1]),
    ("bulk AIRR", AIRR + "junction_length\na v AA 2\nb v AA 2\nc v AC 2\n", [2, 1]),
    ("MiXCR", "cloneId cloneCount cloneFraction aaSeqCDR3\n0 3.0 0.75 CF\n1 1.0 0.25 CF\n", [3, 1]),
    ("MiXCR", "cloneId readCount readFraction\n0 3 0.75\n1 1 0.25\n", [3, 1]),
    ("MiXCR", "Clone.ID Clone.count Clone.fraction\n0 3 0.75\n1 1 0.25\n", [3, 1]),
    ("mothur shared", SHARED.replace("numOtus", "numASVs"), [6, 1, 3]),
    ("mothur taxonomy summary", "taxlevel rankID total\n1 0.1 7\n1 0.2 2\n", [7, 2]),
    ("QIIME 2 bar plot", "index k__A k__B days site\nx 5.0 1.0 4 gut\ny 1.0 0.0 9 gut\n", [6, 1]),
    ("Kraken report", "% reads taxReads taxID rank\n75 3 2 6 species\n25 1 1 8 species\n", [3, 1]),
    ("QIIME 2 bar plot", "index D_0__A D_0__B Unassigned\nx 5.0 1.0 2.0\n", [5, 1, 2]),
    ("Kaiju", KAIJU + "a 60 6 11 x\na 10 1 12 y\na 30 3 NA unclassified\n", [6, 1]),
    ("single-cell MiXCR", "cloneId cellId readCount\n0 a 90\n0 b 70\n1 c 50\n", [2, 1]),
    (
        "single-cell MiXCR",
        "cloneId tagValueCELL readCount\n0 a 9\n1 a 7\n1 b 5\n0 b 4\n2 c 1\n",
        [2, 1],
    ),
    (
        "single-cell AIRR",
        AIRR + "cell_id\n1 v AA a\n2 w CC a\n3 w CC b\n4 v AA b\n5 v GG c\n",
        [2, 1],
    ),
    ("immunoSEQ", "rearrangement amino_acid templates seq_reads\nAA K 3 90\nAG K 1 20\n", [3, 1]),
    ("immunoSEQ", "rearrangement amino_acid templates reads\nAA K na 9\nAG K na 2\n", [9, 2]),
    ("VDJtools", "count freq cdr3nt v\n3 0.75 TG v1\n1 0.25 TC v1\n", [3, 1]),
    ("immunarch", "Clones Proportion CDR3.aa V.end\n3 0.75 CF 16\n1 0.25 CF 11\n", [3, 1]),
    ("Stan draws", "lp__ divergent__ K mu.1 z.1 z.2 z.3\n-5.1 0 2 0.5 1 1 2\n", [2, 1]),
    ("ArviZ draws", "chain draw z[0] z[1] z[2]\n0 0 0 0 1\n", [2, 1]),
    ("ArviZ draws", "z[1] z[2] z[3] .chain .iteration .draw\n1 1 2 1 1 1\n", [2, 1]),
]


def tabbed(text):
    return text.replace(" ", "\t")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "text", "counts"), FILES, ids=[name for name, *_ in FILES])
@pytest.mark.parametrize("save", [tabbed, lambda text: "Our run\n\n" + text.replace(" ", ";")])
def test_a_tool_s_file(loaded, name, text, counts, save):
    reading = loaded(save(text))
    assert reading.data.counts.tolist() == counts
    assert f"header of {name}" in reading.description


def test_every_format_has_a_file_here():
    assert {known.name for known in FORMATS} == {name for name, *_ in FILES}


def test_the_compressed_count_table_keeps_its_samples(loaded):
    samples = loaded(tabbed(FILES[3][1])).samples
    assert {name: data.counts.tolist() for name, data in samples.items()} == {
        "A": [325, 100],
        "B": [1, 7],
    }


def test_the_groups_of_a_split_count_table_keep_their_numbers(loaded):
    samples = loaded(tabbed("#2,A 5,B\n" + COUNT_TABLE + "x 9 2,8 5,1\ny 7 5,7\n")).samples
    assert [data.counts.tolist() for data in samples.values()] == [[8], [1, 7]]


def test_kaiju_s_files_are_its_samples(loaded):
    reading = loaded(tabbed(KAIJU + "a 60 6 11 x\nb 10 1 11 x\n"))
    assert (list(reading.samples), reading.data.k) == (["a", "b"], 1)


@pytest.mark.parametrize("header", ["", "label numOtus Otu1 Otu2 Otu3 Otu4\n"])
def test_mothur_s_lines_of_abundances(loaded, header):
    content = tabbed(header + "unique 4 5 2 1 1\n0.03 3 6 2 1\n")
    assert loaded(content, "counts", cutoff=0.03).data.counts.tolist() == [6, 2, 1]
    assert loaded(tabbed("0.03 3 a,b,c d,e f\n"), wants="labels").size == "n = 6, k = 3"
    assert loaded(tabbed("0.03 4 5 2 0 1\n")).size == "n = 13, k = 8"


DRAWS = [[1, 1, 2, 1, 2, 2], [1, 2, 3, 1, 1, 1]]


@pytest.mark.parametrize(
    "names",
    [
        "chain1.z.1. chain1.z.2. chain1.z.3. chain2.z.1. chain2.z.2. chain2.z.3.",
        "z[1] z[2] z[3] z[1] z[2] z[3]",
        "z.1. z.2. z.3. z.1..1 z.2..1 z.3..1",
        "V1 V2 V3 V1.1 V2.1 V3.1",
        "chain1_z1 chain1_z2 chain1_z3 chain2_z1 chain2_z2 chain2_z3",
    ],
)
def test_chains_side_by_side(loaded, names):
    content = "\n".join([names, *(" ".join(map(str, draw)) for draw in DRAWS)])
    chains = loaded(tabbed(content), "allocations").allocations
    assert chains.tolist() == [[draw[:3] for draw in DRAWS], [draw[3:] for draw in DRAWS]]


@pytest.mark.parametrize("element", ["{}[{}]", "{}.{}.", "{}.{}"])
def test_the_only_vector_of_whole_numbers_is_the_allocations(loaded, element):
    names = [element.format(name, at) for name in ("mu", "xi") for at in (1, 2, 3)]
    content = ",".join(["alpha", *names]) + "\n0.5,0.1,0.2,0.3,7,7,4\n0.7,0.4,0.2,0.1,2,9,9\n"
    assert loaded(content).allocations.tolist() == [[7, 7, 4], [2, 9, 9]]


def test_options_come_before_the_header(loaded):
    assert loaded(tabbed(SHARED), ignore="Otu1").data.n == 4
    assert loaded(tabbed(FILES[4][1]), labels="taxonomy").data.k == 1
    assert loaded(tabbed(FILES[4][1]), "counts", "7").data.counts.tolist() == [5, 1]
    assert loaded(tabbed(FILES[13][1]), "counts").data.counts.tolist() == [2, 1]
    assert loaded(tabbed(FILES[9][1]), "labels", "raw_clonotype_id").data.n == 3


def test_chains_are_kept_apart_and_observations_in_order(loaded):
    order = sorted(range(11), key=str)
    header = ",".join(["chain", "draw", *(f"\"('posterior', 'z[{at}]', {at})\"" for at in order)])
    rows = [[chain, draw, *(at + chain for at in order)] for draw in (0, 1) for chain in (0, 1)]
    allocations = loaded(
        "\n".join([header, *(",".join(map(str, row)) for row in rows)])
    ).allocations
    assert allocations.tolist() == [[list(range(11))] * 2, [list(range(1, 12))] * 2]


def test_stan_s_warm_up_is_not_a_draw(loaded):
    content = (
        "# save_warmup = 1\n#\nlp__,z.1,z.2\n-9,1,1\n# Adaptation terminated\n# 1, 2, 3, 4, 5\n"
        "-5,1,2\n-4,2,1\n# \n#  Elapsed Time: 1 seconds\n#\n"
    )
    assert loaded(content).allocations.tolist() == [[1, 2], [2, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONTIGS + "a true 9 c1\na true 8 c2\n", "Row 3.*a cell counts once"),
        ("sequence_id v_call cell_id\n1 v a\n", "is not filled"),
        ("index k__A Other k__B\nx 5 1 2\n", "'Other' may be counts too"),
        (COUNT_TABLE + "x 9 1,4 2,4\n", "Row 2.*not the sum"),
        (COUNT_TABLE + "x 9 1,4 3,5\n", "Row 2.*not a pair"),
        ("#OTUID A B\nx 0.5 0.1\ny 0.5 0.9\n", "Shares"),
        ("chain draw z_dim z\n0 0 0 1\n0 0 1 1\n", "Row 3.*a draw is one row"),
        ("lp__ mu.1 mu.2\n-1 0.5 0.25\n", "no vector of whole numbers"),
    ],
)
def test_faults_are_named(loaded, text, message):
    with pytest.raises(InputError, match=message):
        loaded(tabbed(text))
