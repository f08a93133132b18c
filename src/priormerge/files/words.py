"""What a single cell is: a number, text, or one of the few names that say what a column holds."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# The only names that mean anything outside a known tool's header, by what their columns hold.
# fmt: off
NAMES = {
    "count": ["count", "counts", "abundance", "individuals", "individual count",
              "observation count", "n", "freq", "frequency", "reads", "clones"],
    "label": ["species", "sp", "scientific name", "taxon", "otu", "asv", "gene", "clonotype",
              "word", "label"],
    "sample": ["site", "plot", "sample", "station", "transect", "quadrat"],
    "times": ["j", "times"],
    "index": ["id", "index", "rownames", "unnamed: 0", "iteration"],
    "name": ["name"],
    "code": ["class", "cluster", "group", "sex", "tag", "band", "ring", "specimen"],
    "context": ["year", "month", "day", "date", "latitude", "longitude", "easting", "northing",
                "lat", "lon", "long"],
    "measure": ["length", "width", "height", "depth", "diameter", "dbh", "weight", "mass",
                "biomass", "age", "elevation", "altitude", "temperature", "ph", "mm", "cm", "kg"],
    "total": ["total", "grand total", "sum", "all"],
}
# fmt: on
_ENDINGS = {"label": ("id", "name", "code"), "sample": ("id", "name", "code", "number", "no")}
_ROLES = {
    (name + ending).replace(" ", ""): role
    for role, names in NAMES.items()
    for name in names
    for ending in ("", *_ENDINGS.get(role, ()))
}
# Within a longer name these are as likely to be part of a species' name: Lat.pra, Long-eared owl.
_ONLY_ALONE = {"lat", "lon", "long", "ph", "age"}
MISSING = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing", *"-–—.?"]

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
_SPOILT = re.compile(r"(?i)[+\-]?(nan|inf|infinity|∞)|#[a-z/0]+[!?]")


@lru_cache(maxsize=2**14)
def role(name: str) -> str | None:
    """What a column with this name holds, if the name is in the list."""
    return _ROLES.get(re.sub("[ _.]", "", folded(name)).rstrip(":"))


def implied_role(name: str) -> str | None:
    """The same, going by one word of a longer name, as in `STUDY_ID` or `bodyMass (g)`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or "per" in words or re.search(r"\d", name):  # Day_1 is a sample
        return None
    if words[0] == "id" or (words[1:] and words[-1] in ("id", "nr", "code", "key", "tag")):
        return "label" if role("".join(words[1:])) == "label" else "code"
    if words[-1] in ("no", "num", "number") and role(words[0]) == "code":
        return "code"
    roles = {role(word) for word in words if word not in _ONLY_ALONE}
    found = [each for each in ("context", "measure") if each in roles]
    return found[0] if found and "count" not in roles else None  # day_count may be counts


def is_listed(name: str) -> bool:
    """Whether `name` is one that heads a column, which shows its row to be a header."""
    return role(name) in ("count", "label", "sample", "times", "index", "name")


@lru_cache(maxsize=2**14)
def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark."""
    return _NUMBER.match(cell) is not None


def is_text(cell: str) -> bool:
    """Whether `cell` is neither empty, a number, nor a stand-in for one such as NA or inf."""
    return not (is_missing(cell) or is_number(cell) or _SPOILT.fullmatch(cell))


def is_missing(cell: object) -> bool:
    """Whether `cell` is empty, or NA in any of its spellings."""
    return cell in (None, "") or str(cell).lower() in MISSING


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
