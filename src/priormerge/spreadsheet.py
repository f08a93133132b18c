"""CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
import math
from collections.abc import Mapping, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """The rows as CSV with a header. None and NaN are empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """`csv_text` as a file. Excel reads accents only after a byte order mark, so they get one."""
    text = csv_text(rows)
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, str):
        # The csv module leaves a lone carriage return unquoted, and it would start a new row.
        value = value.replace("\r\n", "\n").replace("\r", "\n")
        if value.startswith("\t") or value.lstrip().startswith(_FORMULA_STARTS):
            return "'" + value
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
