"""Which columns of a sheet hold the data, when the user has not said."""

from collections.abc import Sequence

from priormerge.errors import InputError
from priormerge.files.sheet import Sheet
from priormerge.files.words import (
    COUNT_WORDS,
    INDEX_WORDS,
    LABEL_WORDS,
    is_only,
    is_run,
    mentions,
    words,
)


def given_columns(sheet: Sheet) -> list[int]:
    """The columns given with --column. One name may list several, as in `x,y`."""
    found = []
    for wanted in sheet.options.columns:
        try:
            found.append(sheet.find(wanted))
        except InputError:
            if "," not in str(wanted):
                raise
            found += [sheet.find(part) for part in str(wanted).split(",")]
    if len(set(found)) < len(found):
        raise InputError("A column is given twice.")
    return found


def free_columns(sheet: Sheet, *kinds: str) -> list[int]:
    """The columns of these kinds, other than row names and those given with --by or --labels."""
    options = sheet.options
    taken = {sheet.find(name) for name in (options.by, options.labels) if name is not None}
    if sheet.has_row_names:
        taken.add(0)
    return [column for column in sheet.of_kind(*kinds) if column not in taken]


def value_columns(sheet: Sheet) -> list[int]:
    if given := given_columns(sheet):
        return given
    numeric = free_columns(sheet, "whole", "decimal")
    measured = [at for at in numeric if not is_only(sheet.names[at], INDEX_WORDS)]
    candidates = measured or numeric or free_columns(sheet, "text")
    is_all_measured = candidates == free_columns(sheet, "text", "whole", "decimal") and all(
        sheet.kinds[at] == "decimal" for at in candidates
    )
    if sheet.options.layout == "values" and candidates and is_all_measured:
        return candidates
    if (
        len(candidates) == 2
        and candidates[0] == 0
        and is_run(sheet.first_cells[0])
        and sheet.names[0] in ("", "X")
    ):
        candidates = candidates[1:]
    return [_only(sheet, candidates, "values", " Give several for values in R^d.")]


def label_column(sheet: Sheet) -> int:
    if given := given_columns(sheet):
        return _one_given(given, "labels")
    every, text = free_columns(sheet, "text", "whole", "decimal"), free_columns(sheet, "text")
    candidates = _named_as(sheet, every + sheet.of_kind("empty"), LABEL_WORDS) or text or every
    if len(text) > 1 and not any(sheet.names):
        sheet.note(f"{len(text)} columns of text (--column picks another)")
        return text[0]
    return _only(sheet, candidates, "labels")


def count_column(sheet: Sheet) -> int:
    if given := given_columns(sheet):
        return _one_given(given, "counts")
    # A column called "count" is taken even if it is faulty, so that its fault is reported.
    by_kind = [free_columns(sheet, kind) for kind in ("whole", "decimal", "empty")]
    named = [_named_as(sheet, columns, COUNT_WORDS) for columns in by_kind]
    candidates = next(filter(None, named + by_kind[:2]), free_columns(sheet, "text")[-1:])
    if candidates == [0, 1] and len(sheet.columns) == 2:
        is_labelled = not any(sheet.names) or mentions(sheet.names[0], LABEL_WORDS)
        candidates = [1] if is_labelled else candidates
    return _only(sheet, candidates, "counts")


def counted_label_column(sheet: Sheet, counts: int) -> int | None:
    """The column that says what was counted, or None if each row is a label of its own."""
    if sheet.options.labels is not None:
        return sheet.find(sheet.options.labels)
    others = [at for at in free_columns(sheet, "text", "whole") if at != counts]
    text = [at for at in others if sheet.kinds[at] == "text"]
    # A numeric column called "clusters" or "gene length" labels nothing, unless it is the only one.
    candidates = _named_as(sheet, text, LABEL_WORDS) or text
    if not candidates and sheet.has_row_names and counts != 0:
        return 0
    if not candidates and len(others) == 1:
        name = sheet.names[others[0]]
        candidates = others if not name or mentions(name, LABEL_WORDS) else []
    if len(candidates) <= 1:
        return candidates[0] if candidates else None
    # With many descriptive columns, as in a clonotype table, no single one need be the label.
    if any(sheet.columns[at].n_unique() > 0.9 * len(sheet.rows) for at in candidates):
        return None
    raise InputError(
        f"The labels may be in column {sheet.listed(candidates)}. Name one with --labels."
    )


def _named_as(sheet: Sheet, columns: Sequence[int], vocabulary: frozenset[str]) -> list[int]:
    named = [at for at in columns if mentions(sheet.names[at], vocabulary)]
    return [at for at in named if len(words(sheet.names[at])) == 1] or named


def _one_given(columns: list[int], what: str) -> int:
    if len(columns) > 1:
        raise InputError(f"The layout {what} takes one --column, not {len(columns)}.")
    return columns[0]


def _only(sheet: Sheet, candidates: Sequence[int], what: str, advice: str = "") -> int:
    if not candidates:
        raise InputError(f"No column holds {what}.")
    if len(candidates) > 1:
        raise InputError(
            f"The {what} may be in column {sheet.listed(candidates)}. "
            f"Name one with --column.{advice}"
        )
    return candidates[0]
