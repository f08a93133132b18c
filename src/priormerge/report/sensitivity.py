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

TITLES = {
    "clusters": "the number of clusters",
    "coclustering": "who clusters with whom",
    "density": "the density",
}
_CHANGES = {
    "density": "The density's change is the total variation between the predictive densities.",
    "coclustering": "For who clusters with whom, it is the mean change over pairs of observations.",
}
_ROBUST_ALONE = "Which of these priors you use makes little difference to {}."
_NEGLIGIBLE = 0.001
# With more pairs than this the table is turned, so that it grows down and not across.
_MOST_COLUMNS = 3


class Concluded(Protocol):
    """A pair with conclusions, of species or of mixtures."""

    @property
    def conclusions(self) -> Mapping[str, Conclusion]: ...


def answer(pairs: Iterable[Concluded]) -> list[str]:
    """Which conclusions are sensitive for some pair, and which are robust for all."""
    found = defaultdict(set)
    for pair in pairs:
        for name, conclusion in _stated(pair).items():
            found[_title(name, conclusion)].add(conclusion.verdict)
    sensitive = [title for title, words in found.items() if "sensitive" in words]
    robust = [title for title, words in found.items() if words == {"robust"}]
    undecided = [title for title in found if title not in sensitive + robust]
    forms = (
        (sensitive, "Which of these priors you use matters for {}."),
        (robust, "It makes little difference to {}." if sensitive else _ROBUST_ALONE),
        (undecided, "The results do not settle whether it matters for {}."),
    )
    return [form.format(text.listed(titles)) for titles, form in forms if titles]


def blocks(pairs: Mapping[str, Concluded]) -> list[Block]:
    """The table for pairs by their names, such as 'A vs B'; nothing if none has conclusions."""
    every = [
        (label, name, conclusion)
        for label, pair in pairs.items()
        for name, conclusion in _stated(pair).items()
    ]
    if not every:
        return []
    named = {name: each for _, name, each in every}
    titles = [_title(*each).removeprefix("the ") for each in named.items()]
    grid = [[cell(pair.conclusions.get(name)) for name in named] for pair in pairs.values()]
    columns, labels = ["pair", *titles], list(pairs)
    if len(pairs) <= _MOST_COLUMNS:
        columns, labels = ["conclusion", *pairs], titles
        grid = [list(row) for row in zip(*grid, strict=True)]
    rows = [[label, *row] for label, row in zip(labels, grid, strict=True)]
    note = (
        f"Robust means a change of at most {digits.percent(every[0][2].threshold)}, or one that is "
        "small beside the posterior's own uncertainty, or too small to matter."
    )
    numbers = [
        [
            label,
            _title(name, conclusion).removeprefix("the "),
            *_numbers(conclusion),
            conclusion.verdict,
        ]
        for label, name, conclusion in every
    ]
    headings = ["pair", "conclusion", "change", "shift", "verdict"]
    detail = Detail(Table(headings, numbers, ["pair", "conclusion", "verdict"]), _definition(named))
    return [Table(columns, rows, words=columns), note, detail]


def sentences(pair: Concluded, whose: str) -> list[str]:
    """One pair's conclusions with their changes, for a paper. `whose` is such as 'A and B'."""
    parts = [
        f"{_title(name, conclusion)} is {conclusion.verdict} (change {_change(conclusion)})"
        for name, conclusion in _stated(pair).items()
    ]
    return [f"Between {whose}, {text.listed(parts)}."] if parts else []


def method(pairs: Iterable[Concluded]) -> list[str]:
    """The rule, for a paper."""
    return [
        f"We call a conclusion robust if it changes by at most {digits.percent(threshold)} between "
        f"two priors or, for a number, if its posterior moves by under {SMALL_SHIFT} standard "
        "deviations or by a negligible amount."
        for threshold in {each.threshold for pair in pairs for each in pair.conclusions.values()}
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


def _title(name: str, conclusion: Conclusion) -> str:
    return conclusion.title or TITLES.get(name, name.replace("_", " "))


def cell(conclusion: Conclusion | None) -> str:
    """The verdict with its change."""
    if conclusion is None:
        return digits.MISSING
    if math.isnan(conclusion.change):
        return conclusion.verdict
    return f"{conclusion.verdict} {_change(conclusion)}"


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
    meanings = (each.meaning or _CHANGES.get(name) for name, each in named.items())
    special = " ".join(filter(None, meanings))
    return (
        "For a number, the change is how far its whole posterior moves (W1) over the larger mean, "
        f"and the shift is the same in standard deviations: under {SMALL_SHIFT} is "
        f"robust too. {special} Errors are Monte Carlo standard errors, and a conclusion within "
        "two of them of the border is undecided."
    )
