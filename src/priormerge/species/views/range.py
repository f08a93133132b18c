"""The view of the range over every prior that fits, and the parts that other views borrow."""

import math

from priormerge import digits
from priormerge.files.words import counted
from priormerge.report.document import Block, Detail, Section, Table
from priormerge.report.view import Context, Record, View
from priormerge.species.range import Ends, PriorRange

TITLE = "every prior that fits"


class PriorRangeView(View[PriorRange]):
    """The ends of each conclusion, the horizon and the two extreme populations."""

    def answer(self, context: Context) -> list[str]:
        return [" ".join(findings(self.result))]

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        rows = [
            [f"new labels in {further(result, more)}", new_labels(result, place)]
            for place, more in enumerate(result.more)
        ]
        rows += [
            ["unseen share", between(result.unseen_share)],
            ["entropy (nats)", between(result.entropy)],
            ["Simpson's index", between(result.simpson)],
            ["expected labels in all", f"{math.floor(result.least_richness):,} or more"],
        ]
        table = Table(["conclusion", TITLE], rows, ["conclusion"], key_rows=range(len(rows)))
        return [Section("Whatever the prior", [table, legend(result), populations(result)])]

    def record(self, context: Context) -> Record:
        return record(self.result)

    def method(self, context: Context) -> list[str]:
        return method(self.result)

    def for_paper(self, context: Context) -> list[str]:
        return findings(self.result)


def findings(result: PriorRange) -> list[str]:
    """The new labels at the first size, and the horizon, as sentences."""
    if not result.is_estimable:
        return []
    low, high = result.new_values.low[0], result.new_values.high[0]
    opening = f"Whatever the prior, if it fits, {further(result, result.more[0])} should bring"
    if not result.is_bounded:
        least = f"{opening} at least {math.floor(low):,} new labels on average."
        return [least] * int(low >= 1) + ["Without the singletons, the data set no upper limit."]
    if result.censoring.lumped_from or low < 0.5:
        extent = f"at most {digits.up(high, 2) if high < 10 else f'{math.ceil(high):,}'}"
    else:
        extent = new_labels(result, 0)
    first = f"{opening} {extent} new labels on average."
    if result.censoring.lumped_from or math.isinf(result.horizon):
        return [first]
    if result.horizon < 1:
        return [first, "Even the next one's yield rests on the prior."]
    more = digits.roughly(result.horizon) if result.horizon > 10 else f"{result.horizon:.0f}"
    return [first, f"Beyond about {more} more, the answer rests on the prior."]


def further(result: PriorRange, more: int) -> str:
    """'959 more observations', or '20 more units'."""
    return counted(int(more), f"more {result.classes.unit}")


def new_labels(result: PriorRange, place: int) -> str:
    """The range at one of the sizes."""
    high = result.new_values.high[place] if result.is_bounded else math.inf
    return between(Ends(result.new_values.low[place], high))


def between(ends: Ends[float]) -> str:
    """A range, rounded outward. A lower end that is negligible beside the upper reads 0."""
    return digits.interval(ends.low * (ends.low > 1e-4 * min(ends.high, 1)), ends.high)


def legend(result: PriorRange) -> str:
    """What the ranges are."""
    lumped = " If the last bin hides observations, less is unseen and the diversity is lower."
    return (
        "Each range runs from the least to the greatest posterior mean under priors that fit the "
        f"counts, with {digits.percent(result.level)} sampling error."
        + " No prior fits them well, so they were trusted less." * result.is_irregular
        + lumped * bool(result.censoring.lumped_from)
    )


def populations(result: PriorRange) -> Block:
    """The two extreme populations at the largest size, as details."""
    if not result.is_estimable:
        return ""
    rows = [
        [name, digits.nearest(share), digits.amount(labels), digits.amount(round(unseen, 2))]
        for name, population in zip(("fewest", "most"), result.populations(), strict=True)
        for share, labels, unseen in zip(*population or (), strict=True)
    ]
    return Detail(
        "The rare labels of the populations that fit the counts and bring the fewest and the most "
        f"new labels in {further(result, result.more.max())}:",
        Table(["brings", "share of each label", "labels", "unseen"], rows, ["brings"])
        if rows
        else "",
    )


def record(result: PriorRange, is_brief: bool = False) -> Record:
    """The JSON key `prior_range`. A brief one, for one of many samples, has no populations."""
    fields = ["level", "more", "new_values", "predicted", "unseen_share", "entropy", "simpson"]
    found = {name: getattr(result, name) for name in [*fields, "least_richness", "horizon"]}
    if not is_brief:
        fewest, most = result.populations()
        found["populations"] = {"fewest": fewest._asdict(), "most": most and most._asdict()}
    return {"prior_range": found}


def method(result: PriorRange) -> list[str]:
    """How the ranges were found."""
    return [
        "We bounded each posterior mean over all completely random measures whose deviance on the "
        f"labels seen up to 20 times is within the {digits.percent(result.level)} chi-squared "
        "quantile (one degree of freedom) of the least attainable."
    ] * result.is_estimable
