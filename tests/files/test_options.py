"""A file that leaves a doubt is refused, and every option in the refusal does what it says."""

import re
import shlex

import pytest
from typer.main import get_command

from priormerge.cli.app import app
from priormerge.errors import InputError
from priormerge.files.options import Options

pytestmark = pytest.mark.slow

COMMAND = get_command(app).commands["compare"]
SHARED = "label,Group,numOtus,Otu1,Otu2,Otu3\n0.03,A,3,4,1,2\n0.10,A,2,5,2\n"
KRAKEN = (
    " 10.00\t10\t10\tU\t0\tunclassified\n 90.00\t90\t5\tR\t1\troot\n 85.00\t85\t5\tG\t5\t  Alpha\n"
    " 60.00\t60\t50\tS\t6\t    Alpha prima\n 10.00\t10\t10\tS1\t7\t      Alpha prima K\n"
    " 20.00\t20\t20\tS\t8\t    Alpha altera\n"
)
WITH_MINIMIZERS = re.sub("\t(?=[URGS])", "\t700\t30\t", KRAKEN)
CONTIGS = "sample,barcode,raw_clonotype_id\nA,a,c1\nA,b,c1\nB,c,c1\n"

# The file, the options given, and the n and k of each reading that must be offered, by its options.
DOUBTS = [
    (
        "3\n1\n3\n",
        "",
        {"--layout counts": (7, 3), "--layout values": (3, 2), "--layout labels": (3, 2)},
    ),
    (
        "species,girth\noak,31\nelm,12\n",
        "",
        {"--layout counts": (43, 2), "--layout values": (2, 2)},
    ),
    ("1,35\n2,11\n3,15\n", "", {"--layout histogram": (102, 61), "--layout counts": (61, 3)}),
    ("index,frequency\n1,7\n2,3\n4,1\n", "", {"--layout histogram": (17, 11)}),
    ("j,n_j,Remarks\n1,14,seen\n2,5,seen\n", "", {"--layout histogram": (24, 19)}),
    ("35,1\n11,2\n5,3\n", "--layout histogram", {"--column 2 --column 1": (72, 51)}),
    ("1,1,2\n1,2,2\n1,2,3\n", "", {"--layout table --samples rows": (15, 3)}),
    ("0.98\n0.015\n0.005\n", "", {"--layout values": (3, 3)}),
    ("a,b\n1.5,2.5\n1.5,4.5\n", "", {"--column a": (2, 1), "--column a --column b": (2, 2)}),
    ("a,b\n4,9\n2,1\nNA,1\n", "--layout counts", {"--column a": (6, 2), "--column b": (11, 3)}),
    (
        "species,N,S\noak,1,2\nelm,3,1\n",
        "",
        {"--layout table": (7, 2), "--layout counts --column N": (4, 2)},
    ),
    (
        ",u,v\na,3,1\nb,0,2\nc,1,1\n",
        "--layout table",
        {"--samples rows": (8, 2), "--samples columns": (8, 3)},
    ),
    # Ids and covariates: by name, by place, by the look of the name, and by size.
    ("site,Year,oak,elm\nA,19,3,0\nB,20,1,2\n", "--layout table", {"--ignore Year": (6, 2)}),
    ("code,name,A,B\n5,x,3,0\n7,y,1,2\n", "--samples columns", {"--ignore code": (6, 2)}),
    (
        "site,Soil,sp1,sp2\nA,1,3,0\nB,2,1,2\n",
        "",
        {"--ignore Soil": (6, 2), "--column Soil:sp2": (9, 3)},
    ),
    (
        "site,oak,elm,Rain fall\nA,3,0,650\nB,1,2,900\n",
        "--layout table",
        {"--ignore 'Rain fall'": (6, 2)},
    ),
    ("site,pH,oak,elm,ash\nA,6.5,3,0,1\nB,7,1,2,0\n", "", {"--layout table --ignore pH": (7, 3)}),
    ("otu,A,B,Summe\nx,3,0,3\ny,1,2,3\nz,1,1,2\n", "--layout table", {"--ignore Summe": (8, 3)}),
    ("K,z1,z2,z3\n2,1,1,2\n1,1,1,1\n", "--layout allocations", {"--ignore K": (3, 1)}),
    ("id2,A,B,lineage\n3,5,2,x\n1,1,0,x\n", "--samples columns", {"--labels id2": (8, 2)}),
    (
        "plot,Jahr,oak,elm\nA,2019,900,0\nB,2020,0,700\n",
        "--layout table",
        {"--ignore Jahr": (1600, 2)},
    ),
    ("site,sp1,sp2,burnt\nA,3,0,0\nB,1,2,1\n", "", {"--ignore burnt": (6, 2)}),
    ("line,oak,elm\n1,3,0\n2,1,2\n", "--samples rows", {"--labels line": (6, 2)}),
    ("multiplicity,count\n12,30\n13,10\n", "", {"--layout histogram": (490, 40)}),
    ("3 11\n1 25\n1 30\n", "--layout counts", {"--column 1": (5, 3)}),
    # Which rows are one label.
    (
        "feature,species,count\nf1,x,3\nf2,x,1\n",
        "",
        {"--labels species": (4, 1), "--labels feature": (4, 2)},
    ),
    (
        "genus,code,A,B\nx,a,3,0\nx,b,1,2\n",
        "--samples columns",
        {"--labels genus": (6, 1), "--labels code": (6, 2)},
    ),
    ("place,tree,count\nA,oak,3\nB,oak,1\nC,ash,2\n", "", {"--labels tree": (6, 2)}),
    ("habitat,code,count\nA,17,3\nA,12,1\nB,17,2\nB,13,2\n", "", {"--labels code": (8, 3)}),
    ("site,code,count\nA,17,3\nA,12,1\nB,17,2\n", "", {"--labels code": (6, 2)}),
    ("site,a,b\nA,1,2\nA,3,4\n", "--samples rows", {"--labels none": (10, 2)}),
    # A first row that may be data.
    ("tree;stems\noak;3\nelm;1\n", "--layout counts", {"--header": (4, 2)}),
    ("oak,twelve\nelm,3\nash,1\n", "--layout counts", {"--header": (4, 2)}),
    ("oak,a few\nelm,3\nash,1\n", "--layout counts", {"--header": (4, 2)}),
    ("oak,present\nelm,3\noak,1\n", "--layout counts", {"--header": (4, 2)}),
    ("Art,2019\noak,3\nelm,1\n", "--layout counts", {"--header": (4, 2)}),
    ("Art,101,205\noak,3,0\nelm,1,2\n", "--samples columns", {"--header": (6, 2)}),
    ("Day\nafter\nday\nafter\n", "", {"--no-header": (4, 3)}),
    ("bird\nwren\nlark\ncrow\nkite\nrook\nswan\nteal\ndove\n", "", {"--header": (8, 8)}),
    ("oak,l2\nelm,3\nash,1\n", "--layout counts", {"--header": (4, 2)}),
    ("word,50\nthe,9\nof,7\n", "--layout counts", {"--header": (16, 2), "--no-header": (66, 3)}),
    ("bird\nwren\nrobin\nwren\n", "", {"--header": (3, 2), "--no-header": (4, 3)}),
    ("word\nthe\nword\n", "", {"--header": (2, 2), "--no-header": (3, 2)}),
    ("Birds of May\nLintu\nwren\nwren\n", "", {"--skip 1 --header": (2, 1)}),
    ("Puu,2019,2020\noak,3,1\nelm,0,2\n", "--samples columns", {"--header": (6, 2)}),
    # A row that may hold totals.
    ("word,count\nTotal,9\nthe,5\nof,4\n", "", {"--no-totals": (18, 3), "--totals": (9, 2)}),
    ("word,count\nthe,5\nof,4\nTotal,9\n", "", {"--no-totals": (18, 3), "--totals": (9, 2)}),
    ("Total,9\nthe,5\nof,4\n", "--layout counts", {"--no-totals": (18, 3)}),
    ("word,count\nall,9\nthe,5\nof,4\n", "", {"--no-totals": (18, 3), "--totals": (9, 2)}),
    (
        "species,count\na,30\nb,8\nc,2\nSumme,40\n",
        "",
        {"--no-totals": (80, 4), "--totals": (40, 3)},
    ),
    ("species,count\na,3\nb,4\nTotal,9\n", "", {"--no-totals": (16, 3), "--totals": (7, 2)}),
    # Separators and decimal marks.
    (
        "1,200\n2,350\n",
        "--layout counts",
        {"--separator none": (3550, 2), "--separator ,": (550, 2)},
    ),
    (
        "a;n\nu;1.000\nv;2.000\n",
        "--layout counts",
        {"--decimal .": (3, 2), "--decimal ,": (3000, 2)},
    ),
    ("Smith, Jo\nSmith, Al\nSmith, Jo\n", "", {"--separator none": (3, 2)}),
    # Known tools.
    (SHARED, "", {"--cutoff 0.03": (7, 3), "--cutoff 0.10": (7, 2)}),
    (
        "cloneId,readCount,uniqueMoleculeCount\n0,90,3\n1,20,1\n",
        "",
        {"--column readCount": (110, 2), "--column uniqueMoleculeCount": (4, 2)},
    ),
    (KRAKEN, "", {"--cutoff G": (85, 1), "--cutoff S": (80, 2)}),
    (WITH_MINIMIZERS, "--layout counts", {"--cutoff S": (80, 2)}),
    ("taxlevel,rankID,total\n0,0,9\n1,0.1,7\n1,0.10,2\n", "", {"--cutoff 1": (9, 2)}),
    (CONTIGS, "", {"--by sample": (3, 2), "--ignore sample": (3, 1)}),
    ("lp__,z.1,z.2,y.1,y.2,y.3\n-1,1,2,5,5,5\n", "", {"--column z": (2, 2), "--column y": (3, 1)}),
]


def arguments(flags):
    """The arguments of `load`, as the command's own parser makes them from `flags`."""
    parsed = COMMAND.make_context("compare", shlex.split(flags)).params
    return {name: parsed[name] for name in Options.__dataclass_fields__ if name in parsed}


@pytest.mark.parametrize(("content", "given", "expected"), DOUBTS, ids=range(len(DOUBTS)))
def test_every_suggestion_reads_the_file_as_it_says(loaded, content, given, expected):
    with pytest.raises(InputError) as refusal:
        loaded(content, **arguments(given))
    suggestions = re.findall(r"^  (--.*)  \((.*)\);?$", str(refusal.value), re.MULTILINE)
    assert len(suggestions) == len(re.findall("\n.*--", str(refusal.value), re.MULTILINE))
    assert len(suggestions) == len(refusal.value.choices) <= 3
    found = {}
    for flags, meaning in suggestions:
        reading = loaded(content, **arguments(f"{given} {flags}"))
        assert meaning.endswith(f": {reading.size}")
        found[flags] = reading.data.n, reading.data.k
    assert expected.items() <= found.items()
