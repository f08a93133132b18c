"""The layout of a sheet where it is unmistakable, and otherwise the likeliest readings."""

import re

import numpy as np

from priormerge.files.count_tables import is_evident_table, list_columns
from priormerge.files.incidence import may_give_units
from priormerge.files.labels import record_columns
from priormerge.files.layouts import histogram_columns
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sampler_output import are_partitions
from priormerge.files.sheet import FILLED, NUMERIC, Sheet
from priormerge.files.words import folded

_MEANINGS = {
    "values": "measurements",
    "labels": "one observation a row",
    "counts": "how often each label was seen",
    "histogram": "how many labels were seen how often",
    "table": "counts in several samples",
    "incidence": "the number of units, then how many hold each label",
    "allocations": "one draw of clusters a row",
}


def detect_layout(sheet: Sheet) -> str:
    """The only layout that fits. If several do, the user is asked, the likeliest first."""
    if sheet.options.samples or sheet.options.counts is not None:
        return "table" if sheet.options.samples else "values"
    layouts = _layouts(sheet)
    if sheet.options.by is not None:
        layouts = [name for name in layouts if name in ("values", "labels", "counts")] or ["counts"]
    elif layouts[0] in ("counts", "table") and (odds := may_give_units(sheet)):
        layouts.insert(0 if odds == "likely" else 1, "incidence")
    if sheet.options.wants:
        layouts.sort(key=lambda name: name in ("values", "allocations"))
    if len(layouts) == 1:
        return layouts[0]
    question = "The file can be read in more than one way."
    if layouts[0] == "table" and any(sheet.names):
        question += (
            f" If any of the {sheet.listed(sheet.unindexed('whole'))} is an id or a covariate,"
            " leave it out with --ignore."
        )
    raise AmbiguousFileError(question, [Suggestion(_MEANINGS[x], layout=x) for x in layouts])


def _layouts(sheet: Sheet) -> list[str]:
    given = sheet.given()
    columns = given or sheet.free(*FILLED)
    numeric = [at for at in given if sheet.kinds[at] in NUMERIC] if given else sheet.measured()
    whole = [at for at in numeric if sheet.kinds[at] == "whole"] if given else sheet.countable()
    decimal = [at for at in numeric if sheet.kinds[at] == "decimal"]
    counts = [at for at in sheet.named_counts() if at in columns]
    if len(whole) > 1 and not decimal and list_columns(sheet):
        return ["table"]
    if layouts := _with_histogram(sheet, bool(counts)):
        return layouts
    others = {sheet.roles[at] for at in sheet.free("text", "whole") if at not in counts}
    if counts and (sheet.options.labels or others - {"sample", "context", "measure"}):
        # Among occurrence records, most rows may leave the count out.
        is_sparse = 3 * sheet.columns[counts[0]].null_count() > len(sheet.rows)
        are_records = is_sparse and any(map(sheet.has_repeats, record_columns(sheet)[:1]))
        return ["labels", "counts"] if are_records else ["counts"]
    if (
        sheet.options.wants
        and len(decimal) > 8
        and 2 * sum(map(sheet.has_rare, decimal)) > len(decimal)
    ):
        return ["table"]  # of shares or cover, which is refused as such
    if len(whole) > 1 + bool(decimal) and is_evident_table(sheet):
        return ["table"]
    if not decimal and not sheet.free("text") and are_partitions(sheet):
        return ["allocations"]
    if len(sheet.rows) == 1 and not any(sheet.names) and not decimal and len(whole) == len(columns):
        return ["counts", "values", "labels"]
    naming = [at for at in given or record_columns(sheet) if sheet.kinds[at] != "decimal"]
    is_listed = any(sheet.roles[at] == "label" for at in naming)
    if not numeric:
        return _layouts_of_text(sheet, naming, is_listed)
    text = [at for at in naming if is_listed or sheet.kinds[at] == "text"]
    are_records = any(map(sheet.has_repeats, text[:5]))
    if sheet.options.wants and len(counts) == len(numeric) == 1:
        return ["counts"]
    if sheet.options.wants and is_listed and all(sheet.roles[x] == "measure" for x in numeric):
        # With each label once in each sample, a row may be a sum, as of biomass.
        samples = [at for at in columns if sheet.roles[at] == "sample"]
        if sheet.distinct(*text[:1], *samples) < len(sheet.rows):
            return ["labels"]
    # Counts have rare labels, or each label once. Sizes and weights have neither.
    tallies = [at for at in whole[:50] if at in counts or sheet.has_rare(at)]
    tallies = tallies or (whole if text and not (are_records or decimal) else [])
    is_wide = len(tallies) > 1 and 2 * len(tallies) > len(numeric[:50])
    may_be_counts = (text or not decimal) if whole else decimal and _are_shares(sheet, decimal[0])
    may_be_codes = len(numeric) == len(whole) == 1 and not text
    may_be_labels = (
        is_listed or may_be_codes or (are_records and (sheet.options.wants or not decimal))
    )
    # For each layout: whether it is possible, and whether it is likely.
    odds = {
        "table": (len(tallies if are_records else whole) > 1 and not (decimal and given), is_wide),
        "counts": (may_be_counts, tallies and (text or 2 * len(tallies) > len(numeric[:50]))),
        "labels": (may_be_labels, are_records and (sheet.options.wants or len(decimal) < 2)),
        "values": (True, not is_wide),
        "allocations": (len(whole) > 2 and not (decimal or text), is_wide),
    }
    return sorted((name for name in odds if odds[name][0]), key=lambda name: not odds[name][1])


def _layouts_of_text(sheet: Sheet, columns: list[int], is_listed: bool) -> list[str]:
    """Labels, unless the text looks like spoilt numbers, or a column of numbers is left empty."""
    cells = sheet.first_cells[columns[0]] if len(columns) == 1 else []
    spoilt = [cell for cell in cells if re.fullmatch(r"\W?\d+[.,]\d+ ?\S{0,3}", cell)]
    is_named = sheet.options.column or is_listed
    lacks_data = not is_named and any(sheet.names[at] for at in sheet.free("empty"))
    if not sheet.given() and not any(map(sheet.has_repeats, columns)) and sheet.unindexed(*NUMERIC):
        return ["values", "labels"]  # the numbers look like ids or dates, and nothing repeats
    return ["values", "labels"] if 4 * len(spoilt) > len(cells) or lacks_data else ["labels"]


def _with_histogram(sheet: Sheet, has_counts: bool) -> list[str]:
    """The layouts of two columns of whole numbers, of which one may be the times seen."""
    pair = sheet.given() or histogram_columns(sheet)
    if len(pair) < 2 or any(sheet.kinds[at] != "whole" for at in pair[:2]):
        return []
    roles = [sheet.roles[at] for at in pair[:2]]
    if len(pair) == 2 and "times" in roles:
        return ["histogram", "counts"] if sheet.free("text") else ["histogram"]
    if sheet.given() or sheet.free("text") or (len(pair) > 2 and "count" not in roles):
        return []
    if {"code", "context", "sample"} & {*roles} or folded(sheet.names[pair[0]]) == "id":
        return []
    first, second = sheet.peek(pair[:2], 200).T
    is_turned = sheet.rises(pair[1]) and second[0] == 1 and first.argmax() == 0
    is_size = "measure" in roles and first[0] != 1
    if is_size or not (is_turned or (roles[0] != "label" and not sheet.has_repeats(pair[0]))):
        return []
    is_numbering = sheet.is_row_numbers(pair[0]) and not folded(sheet.names[pair[1]]).startswith(
        "freq"
    )
    if is_numbering and not sheet.names[pair[0]] and (first[0] == 0 or second.argmax() > 0):
        return []
    if sheet.free("decimal") and not (has_counts or sheet.rises(pair[0])):
        return []
    rest = ["counts"] if has_counts else ["counts", "table", "values"]
    is_likely = is_turned or (sheet.rises(pair[0]) and first[0] < 20 and not is_numbering)
    return ["histogram", *rest] if is_likely else [*rest[:1], "histogram", *rest[1:]]


def _are_shares(sheet: Sheet, column: int) -> bool:
    if sheet.roles[column] == "count" or len(sheet.rows) > 10**5:
        return sheet.roles[column] == "count"
    numbers = np.nan_to_num(sheet.peek([column]))
    is_within = 0 <= numbers.min() <= numbers.max() <= 100
    return bool(is_within and np.isclose(numbers.sum(), [1, 100], rtol=1e-3).any())
