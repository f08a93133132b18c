"""Which character separates the cells. In a lone column, commas and spaces belong to the cells."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice

from priormerge.errors import InputError, LimitError
from priormerge.files.delimited import TextGrid, lines
from priormerge.files.grid import HEAD_ROWS, Rows
from priormerge.files.options import NO_SEPARATOR, Options
from priormerge.files.words import (
    HEADING_WORDS,
    ONE_GROUP,
    folded,
    is_comment,
    is_content,
    is_heading,
    is_number,
    is_run,
    is_text,
    mentions,
    shown,
)

_CANDIDATES = "\t;,| "


def find_separator(text: str, options: Options) -> str:
    """The candidate that gives the most regular and most numeric table, or NO_SEPARATOR."""
    stripped = (line.strip() for line in lines(text))
    top = list(islice((line for line in stripped if line and not is_comment(line)), HEAD_ROWS))
    if not top or _is_column_of_numbers(top, options):
        return NO_SEPARATOR
    best = None
    for separator in _CANDIDATES:
        split = _split(text, separator)
        if split and split.is_table(top[-1], options) and (best is None or split.beats(best)):
            best = split
    if best and best.separator == "," and not options.named_columns:
        rows, has_names = best.body, any(map(is_heading, best.body[0]))
        is_wording = all(", " in line for line in top[-len(rows) :] if "," in line)
        if is_wording and len(rows) > 1 and not (has_names or any(map(is_number, rows[-1]))):
            raise InputError(
                f"{shown(top[-1])} may be one label or several columns. "
                "Give --separator none or --separator ','."
            )
    return best.separator if best else NO_SEPARATOR


@dataclass(frozen=True)
class _Split:
    """The first rows under one separator: `titles` that it leaves whole, then the `body`."""

    separator: str
    titles: Rows
    body: Rows

    def is_table(self, last_line: str, options: Options) -> bool:
        """Whether splitting is more plausible than one column of labels that hold the separator."""
        wanted = {folded(name) for name in options.named_columns}
        mark = re.escape(self.separator)
        is_quoted = re.search(f'^"[^"]*"{mark}|{mark}"[^"]*"$', last_line)
        is_named = any(folded(cell) in wanted for row in self.body[:10] for cell in row)
        starts = [row[0] for row in self.body[1:]]
        if is_quoted or is_named or (len(starts) > 3 and is_run(starts)):
            return True
        split = [row for row in self.body if len(row) > 1]
        share = len(split) / len(self.body)
        numbers = max(sum(is_number(row[side]) for row in split) for side in (0, 1, -1))
        has_numbers = numbers >= len(self.body) / 2
        first, last = self.body[0], self.body[-1]
        has_header = has_numbers and all(map(is_text, first)) and len(first) == len(last)
        if self.separator == "|":
            return has_header
        if self.separator == " ":
            if any(name.isdigit() and name != "1" for name in wanted):
                return True
            if len(set(starts)) == 1 and len(last) == 2 and last[1].isdigit():  # sp 1, sp 2, ...
                is_prefix = not options.layout and is_heading(starts[0])
                if len(starts) > 1 and (is_prefix or options.layout == "labels"):
                    return False
            return has_header if options.layout == "labels" else has_numbers
        if has_numbers or (self.separator == "\t" and share > 0.5):
            return True
        if any(map(is_heading, first)):
            return share >= 0.9 or not self.titles
        is_under_a_name = self.titles and (
            mentions(name := self.titles[-1][0], HEADING_WORDS) or " " not in name
        )
        return share >= 0.9 and not is_under_a_name

    def beats(self, earlier: "_Split") -> bool:
        # The comma in `a;b;1,5` gives a more numeric table, but leaves semicolons in its cells.
        if any(earlier.separator in cell for cell in self.body[-1] if is_text(cell)):
            is_weak = not earlier.score[-1] or self.score[0] > earlier.score[0]
            return self.separator != " " and is_weak and self.score > earlier.score
        return self.score > earlier.score

    @cached_property
    def score(self) -> tuple[bool, bool, float]:
        """Whether it starts with a header, whether it is rectangular, and its share of numbers."""
        first, lower = self.body[0], self.body[len(self.body) // 2 :]
        width, rows = Counter(map(len, lower)).most_common(1)[0]
        is_headed = self.separator != " " and len(first) == width and any(map(is_heading, first))
        cells = [cell for row in lower for cell in row if cell]
        return is_headed, rows >= 0.9 * len(lower), sum(map(is_number, cells)) / len(cells)


def _split(text: str, separator: str) -> _Split | None:
    if separator not in text[: 2**20]:
        return None
    try:
        rows = list(filter(is_content, TextGrid(text, separator).head))
    except LimitError:
        raise
    except InputError:  # quotation marks make no sense under this separator
        return None
    titles = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
    body = rows[titles:]
    return _Split(separator, rows[:titles], body) if body and titles <= len(body) else None


def _is_column_of_numbers(top: list[str], options: Options) -> bool:
    """Whether lines such as `9,172` or `1 200` are each one number rather than two."""
    if options.layout in ("histogram", "table", "allocations") or len(options.named_columns) > 1:
        return False
    body = list(dropwhile(lambda line: not is_number(line), top))
    mark = next(
        (mark for mark in ", " if any(mark in line for line in body if is_number(line))), ""
    )
    if not mark or any(re.search("[,;\t ]", line) and is_text(line) for line in body):
        return False
    heading = top[-len(body) - 1] if len(top) > len(body) else ""
    if re.match(r"[+\-]?[\d.]+[,;\t ]\W*\d", heading):  # a row of several numbers
        return False
    names_two = heading.count(mark) == 1 and not re.fullmatch('"[^"]*"', heading)
    if options.layout == "values" and ", " in heading:  # as in "Body mass, g"
        wanted = {folded(name) for name in options.named_columns}
        names_two = not wanted.isdisjoint(map(folded, heading.split(",")))
    if any(mark not in line for line in body):
        return not (names_two and mark == ",")
    if names_two or any(str(name) == "2" for name in options.named_columns):
        return False
    starts = [line.partition(mark)[0] for line in body[:8]]
    if options.layout is None and len(starts) == 8 and starts[0] == "1" and is_run(starts[:3]):
        return False  # it may be a histogram under a title
    if options.layout == "values" or (heading and (options.layout or " " not in heading)):
        return True
    if options.layout == "counts" and all(re.match(ONE_GROUP, x.replace(" ", ",")) for x in body):
        raise InputError(
            f"{shown(body[0])} may be one count or a label and its count. "
            f"Give --separator none or --separator {mark!r}."
        )
    return any(re.search(f"{mark}0[0-9]", line) for line in body)
