"""Whether each conclusion depends on the prior, as a table, as sentences and as JSON."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Protocol

from priormerge import digits
from priormerge.questions.conclusions import SMALL_SHIFT, Conclusion
from priormerge.questions.tables import CONCLUSION_PARTS
from priormerge.report import text
from priormerge.report.document import Block, Detail, Table
from priormerge.report.view import Record

_NEGLIGIBLE = 0.001
# With more pairs than this the table is turned, so that it grows down and not across.
_MOST_COLUMNS = 3


class Concluded(Protocol):
    """A pair with conclusions, of species or of mixtures."""

    @property
    def conclusions(self) -> Mapping[str, Conclusion]: ...


def answer(pairs: Iterable[Concluded], what: str = "prior") -> list[str]:
    """Which conclusions are sensitive for some pair, and which are robust for all."""
    found = defaultdict(set)
    for pair in pairs:
        for conclusion in _stated(pair).values():
            found[conclusion.title].add(conclusion.verdict)
    sensitive = [title for title, words in found.items() if "sensitive" in words]
    robust = [title for title, words in found.items() if words == {"robust"}]
    undecided = [title for title in found if title not in sensitive + robust]
    choice, it = f"Which of these {what}s you use", "it" if sensitive or robust else f"the {what}"
    forms = (
        (sensitive, f"{choice} matters for {{}}."),
        (robust, f"{'It' if sensitive else choice} makes little difference to {{}}."),
        (undecided, f"The results do not settle whether {it} matters for {{}}."),
    )
    return [form.format(text.listed(titles)) for titles, form in forms if titles]


def blocks(pairs: Mapping[str, Concluded], is_brief: bool = False) -> list[Block]:
    """The table for pairs by their names, such as 'A vs B'; nothing if none has conclusions."""
    every = [
        (label, name, conclusion)
        for label, pair in pairs.items()
        for name, conclusion in _stated(pair).items()
    ]
    if not every:
        return []
    named = {name: each for _, name, each in every}
    titles = [each.heading or each.title.removeprefix("the ") for each in named.values()]
    grid = [
        [cell(pair.conclusions.get(name), is_brief) for name in named] for pair in pairs.values()
    ]
    columns, labels = ["pair", *titles], list(pairs)
    if len(pairs) <= _MOST_COLUMNS:
        columns, labels = ["conclusion", *pairs], titles
        grid = [list(row) for row in zip(*grid, strict=True)]
    rows = [[label, *row] for label, row in zip(labels, grid, strict=True)]
    note = (
        f"Robust means a change of at most {_thresholds(named.values())}, or one that is "
        "small beside the posterior's own uncertainty, or too small to matter."
    )
    if any("~" in each for row in grid for each in row):
        note += " ~ marks a standard error of over one point."
    numbers = [
        [
            label,
            conclusion.title.removeprefix("the "),
            *_numbers(conclusion),
            conclusion.verdict,
        ]
        for label, _, conclusion in every
    ]
    headings = ["pair", "conclusion", "change", "shift", "verdict"]
    detail = Detail(Table(headings, numbers, ["pair", "conclusion", "verdict"]), _definition(named))
    return [Table(columns, rows, words=columns), note, detail]


def sentences(pair: Concluded, whose: str) -> list[str]:
    """One pair's conclusions with their changes, for a paper. `whose` is such as 'A and B'."""
    parts = [
        f"{conclusion.title} is {conclusion.verdict} (change {_change(conclusion)})"
        for conclusion in _stated(pair).values()
    ]
    return [f"Between {whose}, {text.listed(parts)}."] if parts else []


def method(pairs: Iterable[Concluded], what: str = "prior") -> list[str]:
    """The rule, for a paper."""
    return [
        f"We call a conclusion robust between two {what}s if it changes by at most {most} or, for "
        f"a number, if its posterior moves by under {SMALL_SHIFT} standard deviations or by a "
        "negligible amount."
        for most in {_thresholds(pair.conclusions.values()) for pair in pairs if pair.conclusions}
    ]


def record(pair: Concluded) -> Record:
    """The JSON key `conclusions`, if the pair has any."""
    found = {
        name: {part: getattr(conclusion, part) for part in (*CONCLUSION_PARTS, "threshold")}
        for name, conclusion in pair.conclusions.items()
    }
    return {"conclusions": found} if found else {}


def _stated(pair: Concluded) -> dict[str, Conclusion]:
    return {name: each for name, each in pair.conclusions.items() if not each.is_left_out}


def _thresholds(conclusions: Iterable[Conclusion]) -> str:
    """'5%', or '5% (20% for who clusters with whom)'."""
    first, *rest = conclusions
    return digits.percent(first.threshold) + "".join(
        f" ({digits.percent(each.threshold)} for {each.title})"
        for each in rest
        if each.threshold != first.threshold
    )


def cell(conclusion: Conclusion | None, is_brief: bool = False) -> str:
    """The verdict with its change; if brief, in whole percent, with ~ for an error over 1."""
    if conclusion is None:
        return digits.MISSING
    if math.isnan(conclusion.change):
        return conclusion.verdict
    change = _change(conclusion)
    if is_brief and "±" in change:
        whole = "~" * (conclusion.change_error >= 0.01) + f"{conclusion.change:.0%}"
        change = "<1%" if whole == "0%" else whole
    return f"{conclusion.verdict} {change}"


def _change(conclusion: Conclusion) -> str:
    """In percent, to the digits that are known and that show its side of the threshold."""
    change, error = conclusion.change, conclusion.change_error
    if math.isnan(change):
        return "unknown"
    if change + 2 * error < _NEGLIGIBLE:
        return f"<{digits.percent(_NEGLIGIBLE)}"
    if change - 2 * error > 1 - _NEGLIGIBLE:
        return f">{digits.percent(1 - _NEGLIGIBLE)}"
    if change < 2 * error and change + 2 * error < conclusion.threshold:
        return f"<{float(digits.up(100 * (change + 2 * error), 1)):g}%"
    if error > change / 20:
        return f"{digits.plus_minus(100 * change, 100 * error)}%"
    is_on_the_border = float(digits.nearest(change, 2)) == conclusion.threshold
    return digits.percent(change, 4 if is_on_the_border and not error else 2)


def _numbers(conclusion: Conclusion) -> list[str]:
    return [
        digits.plus_minus(conclusion.change, conclusion.change_error),
        digits.plus_minus(conclusion.shift, conclusion.shift_error),
    ]


def _definition(named: Mapping[str, Conclusion]) -> str:
    special = " ".join(each.meaning for each in named.values() if each.meaning)
    return (
        "For a number, the change is how far its whole posterior moves (W1) over the larger mean, "
        f"and the shift is the same in standard deviations: under {SMALL_SHIFT} is "
        f"robust too. {special} Errors are Monte Carlo standard errors, and a conclusion within "
        "two of them of the border is undecided."
    )
