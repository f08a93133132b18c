"""Which character separates the cells. In a lone column, commas and spaces belong to the cells."""

import re
from collections import Counter
from itertools import dropwhile, islice

from priormerge.errors import InputError
from priormerge.files.delimited import TextGrid, is_content, lines
from priormerge.files.grid import HEAD_ROWS, Rows
from priormerge.files.header import is_heading
from priormerge.files.options import NO_SEPARATOR, Options
from priormerge.files.words import ONE_GROUP, folded, is_comment, is_number, is_text, shown

_CANDIDATES = "\t;,| "


def find_separator(text: str, options: Options) -> str:
    """The candidate that gives the most regular and most numeric table, or NO_SEPARATOR."""
    stripped = (line.strip() for line in lines(text))
    top = list(islice((line for line in stripped if line and not is_comment(line)), HEAD_ROWS))
    wanted = {folded(name) for name in options.named_columns}
    if _is_column_of_numbers(top, options):
        return NO_SEPARATOR
    best, best_score = NO_SEPARATOR, (False, -1.0)
    for separator in _CANDIDATES:
        if separator not in text[: 2**20]:
            continue
        try:
            rows = list(filter(is_content, TextGrid(text, separator).head))
        except InputError:
            continue
        titles = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
        body = rows[titles:]
        if not body or titles > max(len(body), 1):
            continue
        if best != NO_SEPARATOR and any(best in cell for cell in body[-1] if is_text(cell)):
            continue
        is_asked_for = any(folded(cell) in wanted for row in body[:10] for cell in row)
        is_quoted = f'"{separator}' in top[-1] or f'{separator}"' in top[-1]
        if is_asked_for or is_quoted or _is_table(rows[:titles], body, separator, options):
            score = _is_rectangular(body[len(body) // 2 :]), _numeric_share(body[len(body) // 2 :])
            if score > best_score:
                best, best_score = separator, score
    return best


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
    names_two = heading.count(mark) == 1 and not re.fullmatch('"[^"]*"', heading)
    if any(mark not in line for line in body):
        return not (names_two and mark == ",")
    if names_two or any(str(name) == "2" for name in options.named_columns):
        return False
    if options.layout == "values" or (heading and (options.layout or " " not in heading)):
        return True
    if options.layout == "counts" and all(re.match(ONE_GROUP, x.replace(" ", ",")) for x in body):
        raise InputError(
            f"{shown(body[0])} may be one count or a label and its count. "
            f"Give --separator none or --separator {mark!r}."
        )
    return any(re.search(f"{mark}0[0-9]", line) for line in body)


def _is_table(titles: Rows, body: Rows, separator: str, options: Options) -> bool:
    """Whether splitting is more plausible than one column of labels that hold the separator."""
    split = [row for row in body if len(row) > 1]
    has_numbers = any(
        sum(is_number(row[side]) for row in split) >= max(len(body) / 2, 1) for side in (0, 1, -1)
    )
    has_header = has_numbers and all(map(is_text, body[0])) and len(body[0]) == len(body[-1])
    if separator == "|":
        return has_header
    if separator == " ":
        needs_columns = any(str(name).isdigit() and str(name) != "1" for name in options.columns)
        return needs_columns or (has_header if options.layout == "labels" else has_numbers)
    if has_numbers or separator == "\t" or (not titles and any(map(is_heading, body[0]))):
        return True
    names_one_column = titles and (is_heading(titles[-1][0]) or " " not in titles[-1][0])
    return len(split) >= 0.9 * len(body) and (not names_one_column or any(map(is_heading, body[0])))


def _is_rectangular(rows: Rows) -> bool:
    return Counter(map(len, rows)).most_common(1)[0][1] >= 0.9 * len(rows)


def _numeric_share(rows: Rows) -> float:
    cells = [cell for row in rows for cell in row if cell]
    return sum(map(is_number, cells)) / len(cells)
