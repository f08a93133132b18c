"""Numbers as people write them: decimal commas, thousands separators, typographic minus signs."""

import re
from collections.abc import Collection

import polars as pl

from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.words import GROUP_GAPS, NUMBER_WITH, ONE_GROUP, shown

_OTHER_MARK = {".": ",", ",": "."}


def evident_mark(cells: Collection[str]) -> str | None:
    """The decimal mark, if more of `cells` fit it than fit the other."""
    points, commas = (sum(bool(re.match(NUMBER_WITH[x], cell)) for cell in cells) for x in ".,")
    return None if points == commas else "." if points > commas else ","


def likely_mark(cells: pl.Series, whole: bool, separator: str | None) -> tuple[str, str | None]:
    """The decimal mark of cells whose first few show none, and a note if it was a choice."""
    marked = cells.filter(cells.str.contains("[.,]") & cells.str.contains(r"\d"))
    first, has_bare = marked.head(1000).to_list(), len(marked) < cells.count()
    doubtful = [cell for cell in first if re.match(ONE_GROUP, cell)]
    if (mark := evident_mark(first)) or not doubtful:
        return mark or ".", None
    example, shows = doubtful[0], {"," if "," in cell else "." for cell in doubtful}
    # What writes 950 rather than 950.000 would write 1.2 rather than 1.200.
    is_padded = len(marked) < 0.9 * cells.count() and any(x.endswith("0") for x in doubtful)
    if shows == {"."} and (separator in (",", None) or not (whole or is_padded)):
        return ".", None
    is_grouped = shows == {","} and separator != ";" and any(x[-3:] != "000" for x in doubtful)
    if len(shows) == 1 and whole and (has_bare or is_grouped):
        return _OTHER_MARK[shows.pop()], f"{example} read as {re.sub('[.,]', '', example)}"
    if shows == {","} and separator == ";" and not (whole or has_bare):
        return ",", None
    raise AmbiguousFileError(
        f"{shown(example)} may have a decimal mark or a thousands separator.",
        [Suggestion("decimal points", decimal="."), Suggestion("decimal commas", decimal=",")],
    )


def to_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Float64 numbers, null where a cell is not one."""
    if cells.dtype == pl.String and mark == ",":
        cells = cells.str.replace_many(_OTHER_MARK)
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return plain
    rest = (plain.is_null() & cells.str.contains(NUMBER_WITH["."])).arg_true()
    bare = cells.gather(rest).str.replace_all(f"[,{GROUP_GAPS}]", "").str.replace_all("−", "-")
    return plain.scatter(rest, bare.cast(pl.Float64, strict=False))
