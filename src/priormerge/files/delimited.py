"""Delimited text: a look at its first rows, and the one parse of its body."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from priormerge.errors import InputError
from priormerge.files.options import LONG_TABLE, TRIED_ROWS, AmbiguousFileError, Options, Suggestion
from priormerge.files.sources import check_size
from priormerge.files.words import COMMENT, shown

Rows = list[list[str]]

HEAD_ROWS = 200
# The look at a very wide file ends sooner, once it has this many cells.
_HEAD_CELLS = 100_000
_RESAVE = "Save it as CSV UTF-8, or give its --encoding"
# Between spaces, `# 5` is a label and its count.
_COMMENT_LINE = re.compile(rf'^"?(?!# +\d+ *$){COMMENT}.*', re.MULTILINE)
_SEQUENCES = re.compile(r"\s*(;.*\n)*>.*\n\s*[A-Za-z*.-]+ *(\n|$)|@.*\n[A-Za-z]+\n\+")


class Text:
    """The text of a file from row `first_row` on, with its comments taken out and kept by row."""

    def __init__(self, content: bytes, options: Options) -> None:
        text = _decoded(content, options.encoding).removeprefix("\ufeff").removesuffix("\x1a")
        text, skip = text.replace("\r\n", "\n").replace("\r", "\n"), options.skip or 0
        if "\0" in text or re.search(r"[\x01-\x08]|^[^\n -~]{8,}$", text[:4096]):
            raise InputError(f"The file is not text in {options.encoding or 'UTF-8'}. {_RESAVE}.")
        self.height = text.count("\n")
        check_size(self.height, 1)
        if options.is_trial and self.height > LONG_TABLE:
            text = "".join(line[0] for line in islice(re.finditer(".*\n", text), skip + TRIED_ROWS))
        self.text = "".join(text.split("\n", min(skip, len(text) + 1))[skip:])
        self.first_row = skip + 1
        self.comments: dict[int, str] = {}
        if any(mark in self.text for mark in ("#", "`", "sep=")):
            row, place = self.first_row, 0
            for comment in _COMMENT_LINE.finditer(self.text):
                row, place = row + self.text.count("\n", place, comment.start()), comment.start()
                self.comments[row] = comment[0]
            self.text = _COMMENT_LINE.sub("", self.text)
        if _SEQUENCES.match(self.text):
            raise InputError("The file is FASTA or FASTQ. Give a table of its sequences' counts.")

    def lines(self) -> Iterator[str]:
        """One line at a time, so that looking at the top of a large file is free."""
        return (line[0] for line in re.finditer(r".*\n|.+", self.text))

    def head(self, separator: str) -> tuple[Rows, list[int]]:
        """The first rows as stripped cells, and the index of the line on which each starts."""
        lines = self.lines()
        if separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, starts, filled, cells = [], [0], 0, 0
        try:
            for row in reader:
                check_size(1, len(row))
                rows.append([cell.strip() for cell in row])
                starts.append(reader.line_num)
                filled, cells = filled + any(row), cells + len(row)
                if filled == HEAD_ROWS or (filled >= 12 and cells > _HEAD_CELLS):
                    break
        except csv.Error:  # a cell too long to be one, so this is not the separator
            pass
        return rows, starts

    def body(self, separator: str, line: int, width: int) -> pl.DataFrame:
        """The rows from index `line` on, as text in `width` columns. Empty rows are kept."""
        check_size(self.height, width)
        text = self.text[sum(map(len, islice(self.lines(), line))) :]
        # Quotation marks quote only if a cell starts with one: `5" nail` is a label.
        edge = re.escape(separator + "\t" * (separator == " "))
        is_quoted = '"' in text and pl.Series([text]).str.contains(f'(?m)(^|[{edge}]) *"')[0]
        tidy = _without_padding(text, separator, is_quoted)
        # One column more than expected shows the rows that are too long.
        content = f"{separator * width}\n{tidy}".encode()
        try:
            frame = parse(content, separator, [pl.String] * (width + 1), is_quoted=is_quoted)[1:]
        except pl.exceptions.PolarsError as error:
            raise self._fault(tidy, separator, line, width, str(error)) from None
        is_faulty = frame[:, -1].str.strip_chars().fill_null("") != ""
        if separator == " ":  # nothing shows which of a short row's cells is missing
            is_faulty |= frame[:, -2].is_null() & frame[:, 0].is_not_null()
        if is_faulty.any():
            raise self._fault(tidy, separator, line, width, "a row is too long")
        if is_quoted and frame.height <= tidy.count("\n", 0, -1):
            _refuse_joined_rows(frame, separator, self.first_row + line)
        return frame[:, :-1]

    def _fault(self, text: str, separator: str, line: int, width: int, cause: str) -> InputError:
        """The complaint about a body that does not parse, with the first line at fault."""
        for number, each in enumerate(text.split("\n"), self.first_row + line):
            row = re.sub('"[^"]*"', "_", each).split(separator)
            if any(cell.startswith('"') or cell.endswith('"') for cell in row):
                return InputError(f"Line {number:,} has a stray quotation mark: {shown(each)}.")
            is_short = separator == " " and each and len(row) < width
            if is_short or len(row) > width + 1 or any(row[width:]):
                return InputError(
                    f"Row {number:,} has {len(row):,} cells where {width:,} are expected: "
                    f"{shown(each)}. Quote any cell that holds {separator!r}."
                )
        return InputError(f"The text cannot be split into cells: {cause.splitlines()[0]}.")


def parse(
    source: bytes | str,
    separator: str,
    types: Sequence[type[pl.DataType]],
    *,
    skip: int = 0,
    is_quoted: bool = True,
) -> pl.DataFrame:
    """The cells of text, or of the file at a path, after `skip` lines."""
    return pl.read_csv(
        source,
        glob=False,
        has_header=False,
        separator=separator,
        quote_char='"' if is_quoted else None,
        skip_lines=skip,
        schema={str(at): kind for at, kind in enumerate(types)},
    )


def _decoded(content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"There is no encoding {shown(encoding)}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise AmbiguousFileError(
            f"Line {line:,} is not text in {encoding or 'UTF-8'}. {_RESAVE}.",
            [
                Suggestion("Excel's CSV in western Europe and the Americas", encoding="cp1252"),
                Suggestion("Excel's Unicode text", encoding="utf-16"),
            ],
        ) from None


def _refuse_joined_rows(frame: pl.DataFrame, separator: str, first_row: int) -> None:
    """A cell may run over several lines, but not with a whole row's separators for each."""
    for cells in frame:
        breaks = cells.str.count_matches(r"\n+")
        marks = cells.str.count_matches(separator, literal=True)
        for row in ((breaks > 0) & (marks >= breaks * (frame.width - 2))).arg_true()[:1]:
            raise InputError(
                f"Row {first_row + row:,}: {shown(cells[row])} runs over several lines. "
                "Look for a stray quotation mark."
            )


def _without_padding(text: str, separator: str, is_quoted: bool) -> str:
    """`text` with no spaces around quoted cells, and one space between space-separated ones."""
    quoted = '("[^"]*")' if is_quoted else r"(\x00)"
    signs: tuple[str, ...]
    if separator == " ":
        text = text.replace("\t", " ")
        signs, padding = ("  ", "\n ", " \n"), f"(?m){quoted}|^ +| +$|( ) +"
    else:
        signs, padding = (' "', '" ') * is_quoted, f" *{quoted} *()"
    if any(sign in text for sign in signs) or text[:1] == " " or text[-1:] == " ":
        return pl.Series([text]).str.replace_all(padding, "${1}${2}")[0]
    return text
