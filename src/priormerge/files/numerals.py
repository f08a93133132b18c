"""Numbers as people write them: decimal commas, thousands separators, typographic minus signs."""

import re

import polars as pl

from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.words import GROUP_GAPS, NUMBER_WITH, ONE_GROUP, shown

_OTHER_MARK = {".": ",", ",": "."}


def evident_mark(cells: list[str]) -> str | None:
    """The decimal mark, if some of `cells` show it and none shows the other."""
    marks = set()
    for cell in set(cells):
        fitting = [mark for mark, pattern in NUMBER_WITH.items() if re.match(pattern, cell)]
        if len(fitting) == 1:
            marks.update(fitting)
    return marks.pop() if len(marks) == 1 else None


def to_numbers(
    cells: pl.Series, *, whole: bool, given: str | None, evident: str | None, separator: str | None
) -> tuple[pl.Series, str | None]:
    """Float64 numbers, null where a cell is not one, and a note on any choice made.

    The decimal mark is the one `given` by the user; else the one that the cells show; else the one
    `evident` in other columns. What is left are cells such as 1,234, which `_likely_mark` decides.
    """
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64), None
    plain = cells.cast(pl.Float64, strict=False)
    is_plain = plain.null_count() == cells.null_count()
    if is_plain and (given or evident) == ".":
        return plain, None
    has_points = cells.str.contains(".", literal=True).any()
    if is_plain and not has_points:
        return plain, None
    if (given or evident) == "," and not has_points:  # a short cut for large files
        plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain, "decimal commas"
    fits = {mark: cells.str.contains(pattern) for mark, pattern in NUMBER_WITH.items()}
    shows = {mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in _OTHER_MARK.items()}
    doubtful = cells.filter(cells.str.contains(ONE_GROUP))
    if given or any(shows.values()):
        mark = given or max(shows, key=lambda mark: shows[mark])
    elif evident or doubtful.is_empty():
        mark = evident or "."
    else:
        mark = _likely_mark(doubtful, cells.count(), whole, separator)
    bare = cells.str.replace_all(f"[{_OTHER_MARK[mark]}{GROUP_GAPS}]", "")
    numbers = bare.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    numbers = numbers.set(~fits[mark].fill_null(True), None)
    notes = ["decimal commas"] if mark == "," and shows[","] else []
    if not doubtful.is_empty() and not given and not shows[mark]:
        example = doubtful[0]
        meaning = example.replace(_OTHER_MARK[mark], "").replace(",", ".")
        if meaning != example or separator == ";":
            notes.append(f"{example} read as {meaning}")
    return numbers, ", ".join(notes) or None


def loose_numbers(cells: pl.Series, mark: str | None, whole: bool) -> pl.Series:
    """The numbers among `cells`, with no question asked: 1,200 is 1200 among `whole` ones."""
    if cells.dtype == pl.String:
        groups = _OTHER_MARK[mark] if mark else ".," * whole
        cells = cells.str.replace_all(f"[{groups}{GROUP_GAPS}]", "").str.replace(",", ".")
    return cells.cast(pl.Float64, strict=False)


def _likely_mark(doubtful: pl.Series, total: int, whole: bool, separator: str | None) -> str:
    has_comma = doubtful.str.contains(",", literal=True)
    has_bare_numbers = len(doubtful) < total
    if not has_comma.any():
        # What writes 950 rather than 950.000 would write 1.2 rather than 1.200.
        is_padded = len(doubtful) < 0.9 * total and doubtful.str.ends_with("0").any()
        if separator in (",", None) or not (whole or is_padded):
            return "."
        if whole and has_bare_numbers:
            return ","
    elif has_comma.all():
        may_be_decimals = separator == ";" or doubtful.str.ends_with("000").all()
        if whole and (has_bare_numbers or not may_be_decimals):
            return "."
        if not whole and separator == ";" and not has_bare_numbers:
            return ","
    raise AmbiguousFileError(
        f"{shown(doubtful[0])} may have a decimal mark or a thousands separator.",
        [Suggestion("decimal points", decimal="."), Suggestion("decimal commas", decimal=",")],
    )
