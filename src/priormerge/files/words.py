"""What a single cell is: a number, text, or one of the few names that say what a column holds."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# The only names that mean anything outside a known tool's header. Each counts only as a whole.
NAMES = {
    "count": ["count", "counts", "abundance", "n", "freq", "frequency", "reads", "clones"],
    "label": ["species", "sp", "taxon", "otu", "asv", "gene", "clonotype", "word", "label"],
    "sample": ["site", "plot", "sample"],
    "times": ["j", "times"],
    "index": ["id", "index", "unnamed: 0", "iteration"],
    "name": ["name", "scientific name"],
    "covariate": ["year", "month", "day", "age", "depth", "elevation", "length", "taxonomy id"],
    "total": ["total", "grand total", "sum", "all"],
}
_ROLES = {
    name + ending: role
    for role, names in NAMES.items()
    for name in names
    for ending in (("", " id", " name") if role in ("label", "sample") else ("",))
}

# These patterns are written so that Python and Polars read them alike.
GROUP_GAPS = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][+\-−]?[0-9]+)?"
NUMBER_WITH = {
    mark: rf"^[+\-−]?(?:(?:[1-9][0-9]{{0,2}}(?:[{other}{GROUP_GAPS}][0-9]{{3}})+|[0-9]+)"
    rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    for mark, other in (".,", ",.")
}
# 1,234 or 1.234: a decimal or a thousand.
ONE_GROUP = r"^[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
COMMENT = r"(?:#+ |```|sep=.?$|#q2:)"

_NUMBER = re.compile("|".join(NUMBER_WITH.values()))
_NO_VALUE = re.compile(
    r"(?i)[+\-]?(nan|inf|infinity|∞)|n/?a|null|none|missing|unknown|[\-–—.?]|#[a-z/0]+[!?]|#n/a"
)


@lru_cache(maxsize=2**14)
def role(name: str) -> str | None:
    """What a column with this name holds, if the name is in the list."""
    return _ROLES.get(folded(re.sub("[_.]", " ", name)).rstrip(":"))


def is_listed(name: str) -> bool:
    """Whether `name` is one that heads a column, which shows its row to be a header."""
    return role(name) not in (None, "covariate", "total")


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


def is_run(cells: Sequence[str]) -> bool:
    """Whether `cells` are consecutive whole numbers."""
    if not cells or not re.fullmatch("[0-9]{1,9}", cells[0]):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def holds_numbers(cells: Sequence[str]) -> bool:
    """Whether numbers outweigh text. The text among them is then a fault, to be named."""
    return sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells)))


def template(cell: str) -> str:
    """`cell` with its numbers masked, so that `sp1` and `sp20` are alike."""
    return re.sub(r"\d+", "0", cell)


def folded(name: object) -> str:
    """`name` as compared with a column's: letter case and stray spaces do not matter."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def shown(cell: object) -> str:
    """`cell` quoted for a message, on one short line."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def counted(number: int, noun: str) -> str:
    """'1 row', '2 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
