"""What every result can be turned into, given its rows: data frames, CSV, a notebook's table."""

import csv
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from priormerge import digits
from priormerge.questions.conclusions import Conclusion
from priormerge.questions.fields import Row as Row

if TYPE_CHECKING:
    import pandas
    import polars

CONCLUSION_PARTS = ("verdict", "change", "change_error", "shift", "shift_error")
_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_DISPLAYED = 100
_ROUNDED_OUTWARD = dict.fromkeys(("lower", "verdict_lower"), digits.down) | dict.fromkeys(
    ("upper", "normalized_upper", "verdict_upper"), digits.up
)
_ERROR_OF = {
    "adapted": "error",
    "jumps": "error",
    "atoms": "error",
    "predictive": "predictive_error",
}


class Tabular(ABC):
    """A result that is also a table."""

    @abstractmethod
    def rows(self) -> list[Row]:
        """The table, as dictionaries of plain Python values with the same keys."""

    def to_polars(self) -> "polars.DataFrame":
        """The table as a Polars data frame."""
        import polars

        return polars.DataFrame(self.rows(), infer_schema_length=None)

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a pandas data frame. pandas must be installed."""
        import pandas

        return pandas.DataFrame(self.rows())

    def to_csv(self) -> str:
        """The table as CSV text that is safe to open in a spreadsheet.

        Save it with `encoding="utf-8-sig"` for Excel, which otherwise garbles accents.
        """
        return csv_text(self.rows())

    def _repr_html_(self) -> str:
        rows = self.rows()
        header = "".join(f"<th>{escape(column)}</th>" for row in rows[:1] for column in row)
        body = "".join(
            "<tr>" + "".join(f"<td>{_html_cell(row, column)}</td>" for column in row) + "</tr>"
            for row in rows[:_ROWS_DISPLAYED]
        )
        caption = ""
        if len(rows) > _ROWS_DISPLAYED:
            caption = f"<caption>The first {_ROWS_DISPLAYED} of {len(rows):,} rows</caption>"
        # The classes stop a notebook from typesetting a name such as $x$ as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore">{caption}'
            f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
        )


def conclusion_cells(conclusions: Mapping[str, Conclusion]) -> Row:
    """The columns that every table gives for each conclusion, such as `entropy_verdict`."""
    return {
        f"{name}_{part}": getattr(conclusion, part)
        for name, conclusion in conclusions.items()
        for part in CONCLUSION_PARTS
    }


def _html_cell(row: Row, column: str) -> str:
    value = row[column]
    if not isinstance(value, float):
        return "" if value is None else escape(str(value))
    if column in _ROUNDED_OUTWARD:
        return _ROUNDED_OUTWARD[column](value)
    if column in _ERROR_OF and row.get(_ERROR_OF[column]) is not None:
        return digits.known(value, row[_ERROR_OF[column]])
    return f"{value:.4g}"


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """The rows as CSV with a header. None and NaN are empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """`csv_text` as a file. Excel reads accents only after a byte order mark, so they get one."""
    text = csv_text(rows)
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        # The csv module leaves a lone carriage return unquoted, and it would start a new row.
        value = value.replace("\r\n", "\n").replace("\r", "\n")
        if value.startswith("\t") or value.lstrip().startswith(_FORMULA_STARTS):
            return "'" + value
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
