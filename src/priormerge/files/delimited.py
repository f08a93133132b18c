"""Text split into cells on a known separator."""

import contextlib
import csv
import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from priormerge.errors import InputError
from priormerge.files.grid import HEAD_ROWS, MOST_COLUMNS, Grid, Rows, check_size
from priormerge.files.options import NO_SEPARATOR
from priormerge.files.words import is_comment, is_content, is_number, shown

# Rows of a very wide file are cut short of HEAD_ROWS once they hold this many cells.
_HEAD_CELLS = 200_000


def lines(text: str) -> Iterator[str]:
    """The lines of `text` one at a time, so that looking at the top of a large file is free."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


class TextGrid(Grid):
    """Delimited text. A space as the separator stands for any run of spaces and tabs."""

    separator: str

    def __init__(self, text: str, separator: str, first_row: int = 1) -> None:
        self.text, self.separator, self.first_row = text, separator, first_row
        self.head: Rows = []
        self.line_of_row = [0]
        filled = cells = 0
        for line, row in self._rows():
            self.head.append(row)
            self.line_of_row.append(line)
            filled, cells = filled + is_content(row), cells + len(row)
            if filled == HEAD_ROWS or (filled >= 12 and cells > _HEAD_CELLS):
                break

    def body(self, start: int, width: int) -> pl.DataFrame:
        check_size(self.text.count("\n"), width)
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        if (content := self._regular_text(start)) is not None:
            # Polars is the quicker by far, but refuses stray quotes and cannot name a long row.
            with contextlib.suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(
                    content.encode(), has_header=False, separator=self.separator, schema=schema
                )
                is_short = frame[:, -1].is_null() & frame[:, 0].is_not_null()
                if self.separator != " " or not is_short.any():
                    return frame
        rows = islice(enumerate(self._rows(), self.first_row), start, None)
        fitted = [self._fitted(row, width, number) for number, (_, row) in rows]
        return pl.DataFrame(fitted, schema=schema, orient="row")

    def _regular_text(self, start: int) -> str | None:
        """The text from row `start` on, with no space left to skip, which Polars does not do."""
        skipped = sum(map(len, islice(lines(self.text), self.line_of_row[start])))
        text = self.text[skipped:]
        if self.separator != " ":
            return None if ' "' in text else text
        if text.startswith("#") or "\n#" in text:
            return None
        if not any(gap in text for gap in ("  ", "\t", "\n ", " \n")) and text[:1] != " ":
            return text
        if '"' in text:
            return None
        single = pl.Series([text]).str.replace_all(r"[ \t]{2,}|\t", " ")
        return single.str.replace_many([" \n ", " \n", "\n "], ["\n"], leftmost=True)[0].strip(" ")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's stripped cells, with the number of lines read so far."""
        source = map(self._prepared, lines(self.text))
        reader = csv.reader(source, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield line, [cell.strip() for cell in row]
        except csv.Error as error:
            text = next(islice(lines(self.text), line, None))
            raise InputError(
                f"Line {line + self.first_row:,} has a quotation mark out of place or an overlong "
                f"cell ({error}): {shown(text.strip())}."
            ) from None

    def _prepared(self, line: str) -> str:
        if len(line) > MOST_COLUMNS:
            check_size(1, line.count(self.separator))
        if line[0] == "#" and is_comment(line) and not is_number(line[1:].strip()):
            return '"{}"'.format(line.strip().replace('"', "'"))  # a comment is one cell
        return (
            line.replace("\t", " ").strip() if self.separator == " " else line.rstrip(" \n") + "\n"
        )

    def _fitted(self, row: list[str], width: int, number: int) -> list[str]:
        if len(row) == width:
            return row
        is_short = self.separator == " " and len(row) < width  # which cell is missing is unknown
        if is_content(row) and (any(row[width:]) or is_short):
            text = shown(self.separator.replace(NO_SEPARATOR, "").join(row))
            raise InputError(
                f"Row {number:,} has {len(row):,} cells where {width:,} are expected: {text}. "
                f"Quote cells that hold {self.separator!r}, or give --separator "
                "(none for a lone column)."
            )
        return row[:width] + [""] * (width - len(row))
