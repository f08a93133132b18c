"""Which character separates the cells. In a lone column, commas and spaces belong to the cells."""

import re
from collections import Counter
from itertools import dropwhile, islice
from typing import NamedTuple

from priormerge.files.delimited import HEAD_ROWS, Rows, Text
from priormerge.files.header import MOST_TITLES, is_wanted
from priormerge.files.known_formats import recognised
from priormerge.files.options import NO_SEPARATOR, AmbiguousFileError, Options, Suggestion
from priormerge.files.words import ONE_GROUP, is_listed, is_number, is_run, is_text, role, shown

_NUMBERED = re.compile(r"\D+ \d+$")


def find_separator(text: Text, options: Options) -> str:
    """The one that gives a known header or rows of one width; else NO_SEPARATOR."""
    lines = list(islice(filter(None, map(str.strip, text.lines())), HEAD_ROWS))
    if _is_column_of_numbers(lines, options):
        return NO_SEPARATOR
    ranks = {}
    for separator in "\t;,| ":
        if any(separator in line for line in lines):
            rows = list(filter(any, text.head(separator)[0]))
            if rank := _rank(separator, rows, lines[-1], options):
                ranks[separator] = rank
    best = max(ranks, key=ranks.__getitem__, default=NO_SEPARATOR)
    is_bare = best == "," and not (ranks[best].is_named or ranks[best].has_numbers)
    if is_bare and not options.named_columns and all(", " in x for x in lines if "," in x):
        raise _one_or_more(lines[-1], ",", "label")
    return best


class _Rank(NamedTuple):
    """How well a separator splits the rows, the weightiest sign first."""

    is_even: bool
    is_not_space: bool
    is_named: bool
    has_numbers: bool


def _rank(separator: str, rows: Rows, last: str, options: Options) -> _Rank | None:
    """None if the rows are better taken as one column of labels that hold the separator."""
    split = [row for row in rows if len(row) > 1]
    if not split:
        return None
    titles, body = rows[: rows.index(split[0])], rows[rows.index(split[0]) :]
    lower = body[min(len(body) // 2, MOST_TITLES) :]
    width, alike = Counter(map(len, lower)).most_common(1)[0]
    has_numbers = any(
        2 * sum(is_number(row[side]) for row in part if len(row) > 1) >= len(part)
        for side in (0, 1, -1)
        for part in (body, lower)
    )
    headers = [row for row in split[:MOST_TITLES] if len(row) >= width > 1] or split[: not titles]
    is_named = any(is_wanted(row, options) for row in headers)
    is_headed = has_numbers and len(split[0]) == width and all(map(is_text, split[0]))
    is_quoted = re.search('^"[^"]*"{0}|{0}"[^"]*"$'.format(re.escape(separator)), last)
    if separator == " ":
        # In `sp 1`, `sp 2`, ... the number is part of the label.
        is_series = _NUMBERED.match(last) and len(lower) > 1 and len({x[0] for x in body[1:]}) == 1
        are_labels = options.layout == "labels" or (is_series and not options.layout)
        is_numbered = len(body) > 3 and is_run([row[0] for row in body[1:]])
        has_header = is_headed or all(map(role, split[0]))
        is_table = is_numbered or has_header or (has_numbers and not are_labels)
        is_table = is_table and not role(" ".join(split[0])) and len(titles) <= len(body)
    else:
        is_named = is_named or any(recognised(row) or any(map(is_listed, row)) for row in headers)
        # A name that stands alone above text makes it one column, as for lineages with semicolons.
        is_lone = bool(titles) and (is_listed(titles[-1][0]) or " " not in titles[-1][0])
        is_regular = len(split) >= 0.9 * len(body) >= 0.9 * len(titles) and not is_lone
        is_tabbed = separator == "\t" and len(split) > len(rows) / 2
        is_table = is_headed if separator == "|" else has_numbers or is_regular or is_tabbed
    if not (is_table or is_quoted or is_named):
        return None
    is_even = is_named or (width > 1 and alike >= 0.9 * len(lower))
    return _Rank(is_even, separator != " ", is_named, has_numbers)


def _is_column_of_numbers(lines: list[str], options: Options) -> bool:
    """Whether lines such as `9,172` or `1 200` are each one number rather than two."""
    if options.layout in ("histogram", "table", "allocations") or len(options.named_columns) > 1:
        return False
    body = list(dropwhile(lambda line: not is_number(line), lines))
    mark = next((mark for mark in ", " if any(mark in x and is_number(x) for x in body)), "")
    if not mark or any(re.search("[,;\t ]", line) and is_text(line) for line in body):
        return False
    heading = lines[-len(body) - 1] if len(lines) > len(body) else ""
    if any(all(map(is_listed, line.split(","))) for line in lines[:1] if "," in line):
        return False
    if re.match(r"[+\-]?[\d.]+[,;\t ]\W*\d", heading):  # a row of several numbers
        return False
    names_two = heading.count(mark) == 1 and not re.fullmatch('"[^"]*"', heading)
    if options.layout == "values" and ", " in heading:  # as in "Body mass, g"
        names_two = is_wanted(heading.split(","), options)
    if any(mark not in line for line in body):
        return not (names_two and mark == ",")
    if names_two or any(str(name) == "2" for name in options.named_columns):
        return False
    if options.layout == "values" or any(re.search(f"{mark}0[0-9]", line) for line in body):
        return True
    if options.layout == "counts" and all(re.match(ONE_GROUP, x.replace(" ", ",")) for x in body):
        raise _one_or_more(body[0], mark, "count")
    is_like_histogram = is_run(["0", *(line.partition(mark)[0] for line in body[:2])])
    return bool(heading) and " " not in heading and not is_like_histogram


def _one_or_more(line: str, mark: str, noun: str) -> AmbiguousFileError:
    return AmbiguousFileError(
        f"{shown(line)} may be one {noun} or several cells.",
        [
            Suggestion(f"one {noun} a line", separator="none"),
            Suggestion("several columns", separator=mark.replace(" ", "space")),
        ],
    )
