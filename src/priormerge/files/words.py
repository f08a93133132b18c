"""What a single cell looks like: a number, a comment, or the name of some kind of column."""

import re
import unicodedata
from functools import lru_cache

# The patterns are written so that Python and Polars read them alike.
GROUP_GAPS = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][+\-−]?[0-9]+)?"
NUMBER_WITH = {
    mark: rf"^[+\-−]?(?:(?:[1-9][0-9]{{0,2}}(?:[{other}{GROUP_GAPS}][0-9]{{3}})+|[0-9]+)"
    rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    for mark, other in (".,", ",.")
}
# 1,234 or 1.234: a decimal or a thousand.
ONE_GROUP = r"^[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
COMMENT = r"^(?:#+ |```|sep=.?$)"

_NUMBER = re.compile("|".join(NUMBER_WITH.values()))
_NO_VALUE = re.compile(
    r"(?i)[+\-]?(nan|inf|infinity|∞)|n/?a|null|none|missing|unknown|[\-–—.?]|#[a-z/0]+[!?]|#n/a"
)


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(word + ending for word in text.split() for ending in ("", "s"))


LABEL_WORDS = _vocabulary(
    "species specie spp taxon taxa otu asv gene word token lemma label clonotype kmer cluster "
    "allele haplotype art arten espèce espece especie espécie soort gatunek вид wort mot palabra"
)
SAMPLE_WORDS = _vocabulary(
    "site sample plot quadrat transect station location locality library patient donor subject "
    "standort fläche probe parcelle sitio parcela muestra"
)
COUNT_WORDS = _vocabulary(
    "count n abundance freq frequency frequencies clone read individual occurrence anzahl "
    "häufigkeit effectif abondance abundancia frecuencia cantidad aantal"
)
MEASURE_WORDS = _vocabulary("age year height length width weight mass size area depth time score")
SIZE_WORDS = _vocabulary("j r times size seen")
INDEX_WORDS = _vocabulary("id index row draw iter iteration unnamed rowname")
HEADING_WORDS = (LABEL_WORDS | SAMPLE_WORDS | COUNT_WORDS | INDEX_WORDS) | _vocabulary(
    "name type kind class category group value observation sequence title item code genus cdr "
    "tree plant animal bird colour color variant genotype term author sp scientific common "
    "latin baum nom nombre nome"
)
TOTAL = re.compile(r"(?i)(grand |row |column )?(totals?|sum|summe|gesamt|totale|totaal|итого):?")
# These may also be labels, so only their sums can show them to be totals.
MAYBE_TOTAL = re.compile(rf"{TOTAL.pattern}( .*)?|all( .*)?|insgesamt|somme|suma|合计|合計")


@lru_cache(maxsize=2**14)
def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark."""
    return _NUMBER.match(cell) is not None


def is_text(cell: str) -> bool:
    """Whether `cell` is neither empty, a number, nor a stand-in for one such as NaN or n/a."""
    return bool(cell) and not is_number(cell) and not _NO_VALUE.fullmatch(cell)


def is_code(cell: str) -> bool:
    """Whether `cell` is digits with a leading zero, such as 007, which makes it a label."""
    return cell.startswith("0") and len(cell) > 1 and cell.isdigit()


def is_comment(cell: str) -> bool:
    return re.match(COMMENT, cell) is not None


def is_remark(cell: str) -> bool:
    """Whether `cell` starts as a comment may, but a label such as a hashtag may too."""
    return cell.startswith(("#", "%", "//"))


def is_run(cells: list[str]) -> bool:
    """Whether `cells` are consecutive whole numbers."""
    if not cells or not re.fullmatch("[0-9]{1,9}", cells[0]):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def is_content(row: list[str]) -> bool:
    """Whether `row` is neither empty nor a comment, nor a bare hash between comments."""
    return bool("".join(row).strip("#")) and not is_comment(row[0])


def words(name: str) -> list[str]:
    """The words in a name such as `cloneCount`, `gene_id` or `Site 12`, in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def share_in(name: str, vocabulary: frozenset[str]) -> float:
    """The share of the words in `name` that are in `vocabulary`."""
    return sum(word in vocabulary for word in words(name)) / max(len(words(name)), 1)


def is_only(name: str, vocabulary: frozenset[str]) -> bool:
    return bool(words(name)) and vocabulary.issuperset(words(name))


def is_heading(cell: str) -> bool:
    """Whether `cell` is made only of words that usually name columns, such as `Species name`."""
    return len(cell) > 1 and is_only(cell, HEADING_WORDS) and not re.search(r"\d", cell)


def folded(name: object) -> str:
    """`name` as compared with a column's: letter case and stray spaces do not matter."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def shown(cell: object) -> str:
    """`cell` quoted for a message, on one short line."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")
