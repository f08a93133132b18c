"""The view of whether priors fit, and the sentences that other views borrow from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from priormerge import digits
from priormerge.priors.prior import Prior
from priormerge.questions.fields import Field, fields_in, values
from priormerge.report import canvas
from priormerge.report.document import Block, Detail, Picture, Section, Table
from priormerge.report.text import Names
from priormerge.report.view import Context, Record, View
from priormerge.species.check import BAND, OUTCOME, Check

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_P = 0.001
# With this little out of place, a reader should hear that the rejection owes much to the size.
_SMALL_MISFIT = 0.03
_HEIGHT = 4.4
_WIDEST_PLAIN_AXIS = 30
METHOD = (
    "We checked each prior by comparing the numbers of labels seen once, twice and so on with "
    "those that it expects, in a chi-squared test, and, unless it was fitted, by the number of "
    "labels itself."
)


class ChecksView(View[Sequence[Check]]):
    """Each prior's verdict, and its expected counts beside those observed."""

    gathers = True
    title = "Does the prior fit?"

    @property
    def priors(self) -> Sequence[Prior]:
        return [each.prior for each in self.result]

    def answer(self, context: Context) -> list[str]:
        sentences = [finding(each, context.names.spoken(each.prior)) for each in self.result]
        notes = self.result[0].censoring.notes
        if notes and any(each.is_rejected for each in self.result):
            notes += ("That alone can reject a prior.",)
        return [" ".join(sentences), " ".join(notes)]

    def sections(self, context: Context) -> list[Section]:
        names, band = context.names, digits.percent(BAND)
        summary = [
            [
                names.of(each.prior),
                word(each),
                p_text(each.p_value),
                digits.percent(each.misfit, 2) if len(each.last) > 1 else digits.MISSING,
                digits.interval(*each.clusters[1:]) if each.clusters else "fitted",
            ]
            for each in self.result
        ]
        columns = ["prior", "verdict", "p", "misfit", f"k expected ({band})"]
        note = (
            f"{self.result[0].k:,} labels were seen. The misfit is the share of them that would "
            "have to be seen another number of times for an exact fit. A prior that is not "
            "rejected may still be wrong."
        )
        details = [
            Detail(f"The classes under {names.of(each.prior)}, given n and k:", _classes(each))
            for each in self.result
        ]
        caption = f"Labels by how often they were seen, and the range of {band} of samples."
        pictures = [
            Picture(partial(counts, each, names=names), caption, _HEIGHT) for each in self.result
        ]
        blocks: list[Block] = [Table(columns, summary, ["prior", "verdict"]), note]
        return [Section("Do the priors fit?", [*blocks, *self._rarest(names), *details], pictures)]

    def _rarest(self, names: Names) -> list[Table]:
        """The first classes, as far as all the priors have them in common."""
        rows = []
        for place in range(min(5, *(len(each.last) for each in self.result))):
            if len({_times(each, place) for each in self.result}) > 1:
                break
            expected = (digits.amount(each.expected[place]) for each in self.result)
            first = self.result[0]
            rows.append([_times(first, place), f"{first.observed[place]:,}", *expected])
        headings = [f"{names.of(each.prior)} expects" for each in self.result]
        return [Table(["times seen", "labels", *headings], rows)] * (len(rows) > 1)

    def record(self, context: Context) -> Record:
        return {"checks": list(map(record, self.result))}

    def method(self, context: Context) -> list[str]:
        return [METHOD]

    def for_paper(self, context: Context) -> list[str]:
        return [finding(each, context.names.of(each.prior)) for each in self.result]


def word(check: Check | None) -> str:
    """The verdict, for a table."""
    if check is None or math.isnan(check.p_value):
        return "untested"
    return "rejected" if check.is_rejected else "not rejected"


def p_text(chance: float) -> str:
    """A p-value. The approximations behind it do not reach far into the tail."""
    return f"<{_LEAST_P}" if chance < _LEAST_P else digits.nearest(chance, 2)


def finding(check: Check, name: str) -> str:
    """Whether the data reject the prior called `name`, and where it is furthest off."""
    if math.isnan(check.p_value):
        return f"There are too few labels, or too few repeats, to test {name}."
    chance = p_text(check.p_value)
    chance = f"p < {chance[1:]}" if chance.startswith("<") else f"p = {chance}"
    if not check.is_rejected:
        return f"The data do not reject {name} ({chance})."
    if check.clusters and check.clusters_p_value < check.significance:
        expected = digits.interval(*check.clusters[1:])
        return f"The data reject {name} ({chance}): it expects {expected} labels, not {check.k:,}."
    place, given = check.worst, "among this many labels, " * bool(check.clusters)
    times = {"1": "once", "2": "twice"}.get(_times(check, place), f"{_times(check, place)} times")
    slight = f", though only {digits.percent(check.misfit, 2)} of all labels are out of place"
    return (
        f"The data reject {name} ({chance}): {given}it expects "
        f"{digits.amount(check.expected[place])} {'labels ' * (not given)}seen {times}, not "
        f"{check.observed[place]:,}{slight * (check.misfit < _SMALL_MISFIT)}."
    )


def record(check: Check) -> Record:
    """A check in the JSON."""
    parts = fields_in("", "prior", "shape_p_value", "clusters_p_value", "significance", "misfit")
    expected = check.clusters and check.clusters._asdict()
    return values((*parts, *OUTCOME, Field("classes")), check) | {"expected_clusters": expected}


def _times(check: Check, place: int) -> str:
    first, last = check.first[place], check.last[place]
    if first == last:
        return f"{first:,}"
    return f"{first:,} or more" if place == len(check.last) - 1 else f"{first:,} to {last:,}"


def _classes(check: Check) -> Table:
    rows = [
        [
            _times(check, place),
            f"{check.observed[place]:,}",
            digits.amount(check.expected[place]),
            digits.interval(check.low[place], check.high[place]),
        ]
        for place in range(len(check.last))
    ]
    return Table(["times seen", "labels", "expected", f"{digits.percent(BAND)} range"], rows)


def counts(check: Check, ax: Axes | None = None, *, names: Names | None = None) -> Axes:
    """The labels seen once, twice and so on, against what the prior expects given n and k."""
    ax, names = canvas.axes_or_new(ax, _HEIGHT), names or Names((check.prior,))
    places, colour = np.arange(len(check.last)), canvas.colour(0)
    reach = [check.expected - check.low, check.high - check.expected]
    label = f"expected, with {digits.percent(BAND)} range"
    ax.errorbar(places, check.expected, reach, fmt="_", color=colour, markersize=12, label=label)
    ax.plot(places, check.observed, "o", color=canvas.colour(1), markersize=4, label="observed")
    least, most = np.percentile([check.low, check.high, check.observed], [0, 100])
    is_wide = most > _WIDEST_PLAIN_AXIS * check.expected.min()
    if is_wide:
        ax.set_yscale("symlog", linthresh=1)
    ax.set_ylim(bottom=is_wide * least / 1.5 - 0.1)
    labels = [
        _times(check, place).replace(" to ", "-").replace(" or more", "+")
        for place in range(len(places))
    ]
    ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlabel="times seen", ylabel="labels")
    return canvas.finish(ax, names, finding(check, names.label(check.prior)), legend_above=True)
