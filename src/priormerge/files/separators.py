"""Which character separates the cells. In a lone column, commas and spaces belong to the cells."""

import re
from collections import Counter
from itertools import dropwhile, islice

from priormerge.files.delimited import HEAD_ROWS, Rows, Text
from priormerge.files.header import MOST_TITLES, is_wanted
from priormerge.files.known_formats import recognised
from priormerge.files.options import NO_SEPARATOR, AmbiguousFileError, Options, Suggestion
from priormerge.files.words import ONE_GROUP, is_listed, is_number, is_run, is_text, role, shown


def find_separator(text: Text, options: Options) -> str:
    """The one that gives a known header or rows of one width; else NO_SEPARATOR."""
    lines = list(islice(filter(None, map(str.strip, text.lines())), HEAD_ROWS))
    if _is_column_of_numbers(lines, options):
        return NO_SEPARATOR
    present = [mark for mark in "\t;,| " if any(mark in line for line in lines)]
    ranks = {x: _rank(x, list(filter(any, text.head(x)[0])), lines[-1], options) for x in present}
    best = max(filter(ranks.get, ranks), key=ranks.__getitem__, default=NO_SEPARATOR)
    is_bare = best == "," and not any(ranks[best][2:])
    if is_bare and not options.named_columns and all(", " in x for x in lines if "," in x):
        raise _one_or_more(lines[-1], ",", "label")
    return best


def _rank(separator: str, rows: Rows, last: str, options: Options) -> tuple[bool, ...]:
    """The signs that it splits the rows, weightiest first. Empty if they are better left whole."""
    split = [row for row in rows if len(row) > 1]
    if not split:
        return ()
    titles, body = rows[: rows.index(split[0])], rows[rows.index(split[0]) :]
    lower = body[min(len(body) // 2, MOST_TITLES) :]
    width, alike = Counter(map(len, lower)).most_common(1)[0]
    has_numbers = any(
        2 * sum(is_number(row[side]) for row in lower if len(row) > 1) >= len(lower)
        for side in (0, 1, -1)
    )
    headers = [row for row in split[:MOST_TITLES] if len(row) >= width > 1] or split[: not titles]
    is_named = any(is_wanted(row, options) for row in headers)
    is_headed = has_numbers and len(split[0]) == width and all(map(is_text, split[0]))
    is_quoted = re.search('^"[^"]*"{0}|{0}"[^"]*"$'.format(re.escape(separator)), last)
    if separator == " ":
        # In `sp 1`, `sp 2`, ... the number is part of the label.
        is_series = is_text(body[-1][0]) and len(lower) > 1 and len({x[0] for x in body[1:]}) == 1
        is_series = is_series and body[-1][-1].isdigit()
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
    is_even = is_named or (width > 1 and alike >= 0.9 * len(lower))
    signs = is_even, separator != " ", is_named, has_numbers
    return signs if is_table or is_quoted or is_named else ()


def _is_column_of_numbers(lines: list[str], options: Options) -> bool:
    """Whether lines such as `9,172` or `1 200` are each one number rather than two."""
    if options.layout in ("histogram", "table", "allocations") or len(options.named_columns) > 1:
        return False
    body = list(dropwhile(lambda line: not is_number(line), lines))
    mark = next((mark for mark in ", " if any(mark in x and is_number(x) for x in body)), "")
    if not mark or any(re.search("[,;\t ]", line) and is_text(line) for line in body):
        return False
    heading = lines[-len(body) - 1] if len(lines) > len(body) else ""
    if re.search(r"[,;\t]\W*\d+$|^[+\-]?[\d.]+[,;\t ]\W*\d", heading):  # a row of several cells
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
    one = Suggestion(f"one {noun} a line", separator="none")
    several = Suggestion("several columns", separator=mark.replace(" ", "space"))
    return AmbiguousFileError(f"{shown(line)} may be one {noun} or several cells.", [one, several])
