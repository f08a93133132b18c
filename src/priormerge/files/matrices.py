"""The layouts that fill a matrix: a table of counts by sample, and draws of allocations."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from priormerge.arrays import Ints
from priormerge.errors import InputError
from priormerge.files import choosing
from priormerge.files.layouts import numbered, summed
from priormerge.files.result import Reading, counted
from priormerge.files.sheet import Sheet
from priormerge.files.words import (
    LABEL_WORDS,
    MAYBE_TOTAL,
    SAMPLE_WORDS,
    TOTAL,
    is_run,
    mentions,
    shown,
    words,
)
from priormerge.measures.data import Data

_BINOMIAL = re.compile(r"[A-Z][a-z]{2,}[ ._][a-z]{3,}")
_LABEL_NAMES = LABEL_WORDS | {"sp"}


def read_table(sheet: Sheet) -> Reading:
    naming, columns = table_parts(sheet)
    if not columns:
        raise InputError("No column holds counts.")
    counts = sheet.counts(columns)
    columns, counts = _without_total(sheet, columns, counts)
    if unused := [at for at in sheet.of_kind("text") if at not in (naming, *columns)]:
        sheet.note(f"text in column {sheet.listed(unused)} not used")
    where, reason = _orientation(sheet, naming, columns)
    if where is None:
        raise InputError(
            f"The table has {counted(len(counts), 'row')} and {counted(len(columns), 'column')} "
            "of counts, and its names do not show which are the samples (sites). "
            "Give --samples rows or --samples columns."
        )
    sheet.notes.insert(0, f"samples in {where}{reason}")
    column_names = [sheet.names[at] or f"column {at + 1}" for at in columns]
    if naming is None:
        row_names = [f"row {number}" for number in range(1, len(counts) + 1)]
    else:
        cells = sheet.text(naming)
        if sheet.kinds[naming] != "text":
            sheet.note(f"column {sheet.name(naming)} names the rows")
        sheet.refuse(cells.is_null().to_numpy(), [naming], "is empty, so the row has no name")
        row_names = cells.to_list()
    if where == "rows":
        return _samples(sheet, row_names, column_names, counts)
    return _samples(sheet, column_names, row_names, counts.T)


def _without_total(sheet: Sheet, columns: list[int], counts: Ints) -> tuple[list[int], Ints]:
    """Drop a column called Total, once its numbers prove that it is one."""
    for place, column in enumerate(columns if len(columns) > 2 else []):
        if MAYBE_TOTAL.fullmatch(name := sheet.names[column]):
            wrong = counts.sum(axis=1) != 2 * counts[:, place]
            if not wrong.any():
                sheet.note("1 totals column skipped")
                return columns[:place] + columns[place + 1 :], np.delete(counts, place, axis=1)
            if column == columns[-1] and TOTAL.fullmatch(name) and name[0].isupper():
                sheet.refuse(wrong, [column], "is not the sum of its row. Delete the column")
    return columns, counts


def _has_numbered_rows(sheet: Sheet) -> bool:
    """Whether the first column is row names, or a run of numbers too long to be chance."""
    cells = sheet.first_cells[0]
    return sheet.has_row_names or (len(sheet.columns) > 2 and len(cells) > 5 and is_run(cells))


def table_parts(sheet: Sheet) -> tuple[int | None, list[int]]:
    """The column that names the rows, if there is one, and the columns of counts."""
    naming = None
    corner = words(sheet.names[0])
    if sheet.options.labels is not None:
        naming = sheet.find(sheet.options.labels)
    elif text := sheet.of_kind("text"):
        naming = text[0]
    # "site" or "plot id" heads a column of names; "site1" or "siteA" a column of counts.
    is_corner = not re.search(r"\d", sheet.names[0]) and not any(
        words(name)[:1] == corner[:1] for name in sheet.names[1:]
    )
    names_rows = _has_numbered_rows(sheet) or (
        is_corner and mentions(sheet.names[0], LABEL_WORDS | SAMPLE_WORDS | {"year"})
    )
    if names_rows and naming is None:
        naming = 0
    columns = choosing.given_columns(sheet) or [
        at
        for at, kind in enumerate(sheet.kinds)
        if at != naming and not (at == 0 and names_rows)
        if kind in ("whole", "decimal") or (kind == "empty" and sheet.names[at])
    ]
    return naming, columns


def _orientation(sheet: Sheet, naming: int | None, columns: list[int]) -> tuple[str | None, str]:
    """Where the samples are, "rows" or "columns", or None if nothing shows it; and why."""
    if sheet.options.samples:
        return sheet.options.samples, ""
    height, width = len(sheet.rows), len(columns)
    if side := named_side(sheet, naming, columns):
        return "rows" if side > 0 else "columns", ", going by the names (or give --samples)"
    short, long = sorted([height, width])
    if short == 1 or (short <= 10 and long >= 10 * short):
        return "rows" if height < width else "columns", ", the short side (or give --samples)"
    return None, ""


def named_side(sheet: Sheet, naming: int | None, columns: list[int]) -> int:
    """Positive if the names show the samples to be in rows, negative for columns, else 0."""
    corner = [] if naming is None else [sheet.names[naming]]
    row_names = [] if naming is None else sheet.first_cells[naming]
    column_names = [sheet.names[at] for at in columns[:200]]
    by_words = _sampleness(corner) + _sampleness(row_names) - _sampleness(column_names)
    return by_words or _latinness(column_names) - _latinness(row_names)


def read_allocations(sheet: Sheet) -> Reading:
    is_numbered = _has_numbered_rows(sheet)
    every = [at for at in sheet.of_kind("whole", "decimal", "text") if at or not is_numbered]
    columns = choosing.given_columns(sheet) or every
    if len(columns) < 2:
        raise InputError("Allocations have a row for each draw and a column for each observation.")
    numbers = sheet.numbers(columns)
    sheet.refuse(np.isnan(numbers), columns, "is empty, but every observation needs a cluster")
    inexact = (numbers != np.floor(numbers)) | (np.abs(numbers) >= 2**53)
    sheet.refuse(inexact, columns, "is not the whole number of a cluster")
    if is_numbered and columns is every:
        sheet.note(f"column {sheet.name(0)} names the draws")
    allocations = numbers.astype(np.int64, order="C")
    notes = ("draws in rows", *sheet.notes)
    return Reading(Data.from_labels(allocations[-1]), "allocations", notes, allocations=allocations)


def _samples(sheet: Sheet, names: list[str], labels: list[str], counts: np.ndarray) -> Reading:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} samples are called {shown(name)}. Give each its own name.")
    distinct, codes = numbered(pl.Series(labels))
    if repeats := len(labels) - len(distinct):
        sheet.note(f"{counted(repeats, 'repeated label')} summed")

    def data_of(row: np.ndarray) -> Data:
        seen = np.flatnonzero(row)
        return summed(distinct, codes[seen], row[seen])

    samples = dict(zip(names, map(data_of, counts), strict=True))
    if empty := [name for name, data in samples.items() if not data.n]:
        sheet.note(f"no observations in {counted(len(empty), 'sample')}, first {shown(empty[0])}")
    return Reading(data_of(counts.sum(axis=0)), "table", tuple(sheet.notes), samples)


def _sampleness(names: Sequence[str]) -> int:
    """1 if most of `names` speak of samples, -1 if most speak of labels, else 0."""
    samples, labels = (
        sum(mentions(name, vocabulary) for name in names) > len(names) / 2
        for vocabulary in (SAMPLE_WORDS, _LABEL_NAMES)
    )
    return samples - labels


def _latinness(names: Sequence[str]) -> int:
    """1 if most of `names` have the form `Genus species`."""
    return int(sum(bool(_BINOMIAL.match(name)) for name in names) > len(names) / 2)
