"""iNEXT's incidence frequencies: under each site its units, then how many hold each label."""

import re
from dataclasses import replace

import numpy as np

from priormerge.arrays import Floats
from priormerge.data.survey import Survey
from priormerge.files.count_tables import list_columns, odd_ends, read_table, table_parts
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import Sheet
from priormerge.files.totals import without_totals
from priormerge.files.words import counted

_UNITS = re.compile(
    r"(?i)(n|no|number)?[ _.]*(of[ _.])?(sampling[ _.]?)?"
    r"(unit|plot|site|sample|quadrat|trap|transect|survey|visit)(s|s?[ _.](no|number|count))"
)


def read_incidence(sheet: Sheet) -> Reading:
    columns = table_parts(sheet)[1]
    body = sheet.without(np.arange(len(sheet.rows)) == 0, "row", " giving the number of units")
    body = without_totals(body).with_options(samples="columns", column=[at + 1 for at in columns])
    reading, units = read_table(body), sheet.counts(columns)[0]
    sites = zip((reading.samples or {}).items(), units, strict=True)
    surveys = {name: Survey.from_frequencies(data, units=size) for (name, data), size in sites}
    notes = (f"{counted(int(units.sum()), 'unit')}, and n counts presences", *reading.notes)
    samples = reading.samples if len(surveys) > 1 else None
    return replace(reading, layout="incidence", notes=notes, samples=samples, surveys=surveys)


def names_units(sheet: Sheet) -> bool:
    """Whether the first row is called `plots` or the like, and is large enough to count them."""
    is_data = "word" in map(str.lower, sheet.names) or sheet.options.totals is False
    is_called = _UNITS.fullmatch(_name(sheet)) or (_name(sheet) == "T" and "label" in sheet.roles)
    return bool(not is_data and is_called and _leads(_numbers(sheet)).all())


def may_give_units(sheet: Sheet) -> str | None:
    """Whether a first row that is not surely the units is "likely" or "possible" to be."""
    numbers, name = _numbers(sheet), _name(sheet)
    names = next(([name, *sheet.first_cells[at][1:]] for at in sheet.free("text")), ["sp"])
    is_unlike = names[0] in ("", "N", "n") or 0 in odd_ends(names)
    is_called = name in ("T", "nT") or _UNITS.fullmatch(name)
    if (is_called and _leads(numbers).any()) or (is_unlike and _leads(numbers).all()):
        return "likely"
    if len(numbers) < 4 or not _leads(numbers).all():
        return None
    first, are_lists = numbers[0], bool(list_columns(sheet))
    if len(first) == 1:
        return None if name or {*sheet.roles} - {None, "index"} else "possible"
    # The number of units is chosen, so it is often the same or round.
    is_shared = np.ptp(first) == 0 and (numbers[1:] < first).mean() > 0.9
    if is_shared or (are_lists and np.mean(first % 10 == 0) > 0.5):
        return "likely"
    # iNEXT's own lists of counts and of frequencies are both sorted, and look alike.
    is_unsorted = (np.diff(numbers, axis=0) > 0).any()
    return "possible" if are_lists and (is_unsorted or sheet.separator is None) else None


def _name(sheet: Sheet) -> str:
    return next((str(sheet.columns[at][0] or "") for at in sheet.free("text")), "")


def _numbers(sheet: Sheet) -> Floats:
    columns = [at for at in table_parts(sheet)[1][:50] if sheet.kinds[at] == "whole"]
    return np.nan_to_num(sheet.peek(columns, 1000)) if columns else np.zeros((1, 1))


def _leads(numbers: Floats) -> np.ndarray:
    """For each column, whether its first number is above 1 and as large as any below it."""
    return numbers[0] >= np.maximum(numbers.max(axis=0), 2)
