"""Whether a quotation is in some output, but for its layout and last digits."""

import math
import re

NUMBER = r"(-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?)"


def is_quoted(quote, output):
    """The words are exact, and a line of `...` skips ahead. Layout and last digits may differ."""
    for passage in re.split(r"(?m)^\.\.\.$", quote):
        parts, output = re.split(NUMBER, flowing(passage)), flowing(output)
        matches = re.finditer(NUMBER.join(map(re.escape, parts[::2])), output)
        match = next((m for m in matches if all(map(agrees, parts[1::2], m.groups()))), None)
        if match is None:
            return False
        output = output[match.end() :]
    return True


def flowing(text):
    return " ".join(re.sub("─+", "─", text).split())


def agrees(quoted, printed):
    """Within 5%, or one unit of the last decimal: another CPU may round or simulate otherwise."""
    decimals = re.fullmatch(r"-?[\d,]+\.(\d+)", quoted)
    unit = 1.001 * 10.0 ** -len(decimals[1]) if decimals else 0
    values = (float(number.replace(",", "")) for number in (quoted, printed))
    return math.isclose(*values, rel_tol=0.05, abs_tol=unit)
