"""Which sample is more diverse: Hill numbers on an equal footing, and a verdict on each pair."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import whole_number
from priormerge.data.censoring import censoring
from priormerge.data.observations import Data, as_data
from priormerge.data.survey import Survey, least_kept
from priormerge.errors import InputError
from priormerge.questions.arguments import checked_level
from priormerge.questions.tables import Row, Tabular
from priormerge.species.estimates import Ranged
from priormerge.species.hill_numbers import HillCurve, HillNumbers
from priormerge.species.rarefaction import ORDERS, Rarefaction

Verdict = Literal["higher", "lower", "unclear"]
Reach = Literal["holds", "reverses", "rests on the prior", "unclear"]


@dataclass(frozen=True, eq=False)
class SampleDiversity:
    """One sample's Hill numbers: `hill[q]` for q = 0, 1, 2, among `size` observations or units.

    The intervals are for the population, so they do not vanish at the sample's own size.
    """

    name: str
    size: float
    coverage: float
    hill: tuple[Ranged, ...]
    curve: HillCurve = field(repr=False)

    @property
    def data(self) -> Data | Survey:
        """What was given."""
        return self.curve.rarefaction.sample

    @property
    def whole(self) -> int:
        """The observations, or the units, in hand."""
        return self.curve.rarefaction.whole

    def row(self) -> Row:
        units = self.whole if isinstance(self.data, Survey) else None
        sizes = {"n": self.data.n, "k": self.data.k, "units": units, "size": self.size}
        return sizes | {"coverage": self.coverage} | _cells("hill", self.hill)


@dataclass(frozen=True, eq=False)
class DiversityPair:
    """Two samples. Each attribute has an entry for each order q = 0, 1, 2."""

    first: SampleDiversity
    second: SampleDiversity

    @cached_property
    def differences(self) -> tuple[Ranged, ...]:
        """The first's Hill numbers less the second's."""
        a, b = np.array(self.first.hill), np.array(self.second.hill)
        columns = a[:, 0] - b[:, 0], _least_excess(a, b), -_least_excess(b, a)
        return tuple(map(Ranged, *np.array(columns).tolist()))

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The first is "higher" or "lower" than the second, or it is "unclear"."""
        return tuple(
            "higher" if each.low > 0 else "lower" if each.high < 0 else "unclear"
            for each in self.differences
        )

    @cached_property
    def populations(self) -> tuple[Reach | None, ...]:
        """What becomes of each clear verdict in the whole populations, unseen labels included.

        It "holds" or "reverses" under every prior that fits; it "rests on the prior"; or sampling
        error leaves it "unclear". None where the verdict itself is unclear.
        """
        pairs = {"higher": (self.first, self.second), "lower": (self.second, self.first)}
        return tuple(
            _reach(*pairs[verdict], order) if verdict in pairs else None
            for order, verdict in enumerate(self.verdicts)
        )

    def row(self) -> Row:
        row = {"first": self.first.name, "second": self.second.name}
        return (
            row
            | _cells("difference", self.differences)
            | {f"verdict_{order}": self.verdicts[order] for order in ORDERS}
            | {f"populations_{order}": self.populations[order] for order in ORDERS}
        )


class DiversityPairs(list[DiversityPair], Tabular):
    """Every pair of samples, in their order: a list that is also a table."""

    def rows(self) -> list[Row]:
        return [pair.row() for pair in self]


@dataclass(frozen=True, eq=False)
class Diversity(Tabular):
    """The result of `diversity`. Its table has a row for each sample; `pairs` has its own.

    Attributes:
        samples, problems: By name, the samples that could be compared, and why the others not.
        size, coverage: What was made equal. The other is None.
        set_by: The sample that limits it; None if it was given.
        counted_from: If above 1, rarer labels look removed, and are left out of every subsample.
    """

    samples: dict[str, SampleDiversity]
    problems: dict[str, str]
    size: int | None
    coverage: float | None
    set_by: str | None
    counted_from: int
    level: float

    @cached_property
    def pairs(self) -> DiversityPairs:
        """Each sample with each later one."""
        count = len(self.samples) * (len(self.samples) - 1) // 2
        limits.refuse_above(limits.SAMPLE_PAIRS, count, "pairs", "Put the samples in groups.")
        every = combinations(self.samples.values(), 2)
        return DiversityPairs(DiversityPair(*pair) for pair in every)

    @cached_property
    def exceeded(self) -> Ints:
        """For each sample (rows) and order, how many of the others it is clearly higher than."""
        every = np.array([each.hill for each in self.samples.values()])
        return np.array([(_least_excess(own, every) > 0).sum(axis=0) for own in every])

    def rows(self) -> list[Row]:
        rows = [
            {"sample": name, **each.row()}
            | {f"higher_than_{order}": counts[order] for order in ORDERS}
            | {"level": self.level, "problem": None}
            for (name, each), counts in zip(
                self.samples.items(), self.exceeded.tolist(), strict=True
            )
        ]
        blank = dict.fromkeys(rows[0])
        return rows + [blank | {"sample": n, "problem": why} for n, why in self.problems.items()]


def diversity(
    samples: Mapping[Any, Data | Survey],
    *,
    size: float | None = None,
    coverage: float | None = None,
    level: float = 0.9,
    rng: Seed = 0,
) -> Diversity:
    """Each sample's Hill numbers of orders 0, 1 and 2, and which of each pair is more diverse.

    Returns a `Diversity`. The numbers are those of Chao et al. (2014), at equal coverage: by
    default the most that every sample reaches. Where there is none, they are at equal size.

    Args:
        samples: A mapping from names to `Data`, whose individuals are taken as independent, or to
            `Survey`s, whose labels are weighed by the number of units that hold them.
        size: Compare among so many observations or, for surveys, units.
        coverage: Compare at this share of each population. Past a sample's own size or coverage,
            its figures come from the rare counts.
        level: The probability that each interval covers.
        rng: Seeds the intervals past a sample's own size.

    >>> even, uneven = pm.Data.from_counts([9] * 8 + [1]), pm.Data.from_counts([60, 5, 4, 2, 1])
    >>> found = pm.diversity({"even": even, "uneven": uneven}, size=50)
    >>> round(found.samples["even"].hill[1].value, 1), found.pairs[0].verdicts[1]
    (8.1, 'higher')
    """
    if size is not None and coverage is not None:
        raise InputError("Give a size or a coverage, not both.")
    common = None if size is None else whole_number("size", size, least=1)
    coverage = None if coverage is None else checked_level(coverage, "coverage")
    level, given = checked_level(level), _checked_samples(samples)
    problems = {name: why for name, each in given.items() if (why := _problem(each))}
    usable = {name: each for name, each in given.items() if name not in problems}
    least = _counted_from([each for each in usable.values() if isinstance(each, Data)])
    subsamples = {name: Rarefaction(each, least) for name, each in usable.items()}
    set_by, found = None, {}
    if subsamples and size is None and coverage is None:
        set_by, common, coverage = _equal_footing(subsamples, least)
    for name, each in subsamples.items():
        curve = HillCurve(each, level, rng)
        try:
            found[name] = SampleDiversity(name, *_at(curve, common, coverage), curve)
        except InputError as error:
            problems[name] = str(error)
    if len(found) < min(len(given), 2):
        raise InputError("{}: {}".format(*next(iter(problems.items()))))
    return Diversity(found, problems, common, coverage, set_by, least, level)


def _checked_samples(samples: Any) -> dict[str, Data | Survey]:
    if not isinstance(samples, Mapping) or not samples:
        raise InputError("The samples must be a mapping {name: Data}, or {name: Survey}.")
    given = {str(name): x if isinstance(x, Survey) else as_data(x) for name, x in samples.items()}
    if len(given) < len(samples):
        raise InputError("Two samples have the same name.")
    if len({isinstance(each, Survey) for each in given.values()}) > 1:
        raise InputError("Give a Survey for every sample or for none: their sizes differ in kind.")
    if any(isinstance(each, Data) and each.points is not None for each in given.values()):
        raise InputError("Diversity is of labels, but these are measurements.")
    return given


def _problem(sample: Data | Survey) -> str | None:
    if not sample.n:
        return "The sample has no observations."
    if Rarefaction(sample).whole < 2:
        return "One observation, or one unit, gives no interval."
    if isinstance(sample, Data) and (cut := censoring(sample)).multiple_of > 1:
        return cut.rare_note
    return None


def _counted_from(samples: list[Data]) -> int:
    """A filter takes more from a small sample than from a large one, so all get the strictest."""
    cuts = [cut for each in samples if (cut := censoring(each)).lacks_rare]
    # Among many filtered samples, one may look like a list of the commonest labels by luck.
    are_top_lists = 2 * sum(cut.is_top_list for cut in cuts) >= len(cuts)
    own = [cut.whole_from if are_top_lists else cut.counted_from for cut in cuts]
    return max([*own, least_kept(samples)]) if samples else 1


def _equal_footing(
    samples: Mapping[str, Rarefaction], least: int
) -> tuple[str, int | None, float | None]:
    """The sample that limits the others, and the size or else the coverage that it allows."""
    poorest = min(samples, key=lambda name: samples[name].reached)
    first = max(each.coverage(np.ones(1))[0] for each in samples.values())
    if least == 1 < len(samples) and samples[poorest].reached > first + 1e-9:
        return poorest, None, samples[poorest].reached
    sizes = {name: each.counted for name, each in samples.items() if each.counted > 1}
    if not sizes:
        raise InputError("No sample has enough observations to compare.")
    smallest = min(sizes, key=sizes.__getitem__)
    return smallest, sizes[smallest], None


def _at(curve: HillCurve, size: int | None, coverage: float | None) -> HillNumbers:
    within = curve.rarefaction
    if within.least > 1:
        if size is None or size > within.counted:
            raise InputError(
                "The rarest labels look removed, so the coverage is unknown and samples are "
                f"compared within their size. Give a size of at most {within.counted:,}."
            )
        return curve.at_size(within.size_holding(size))
    if coverage is None:
        return curve.at_size(size or within.whole)
    if coverage < within.coverage(np.ones(1))[0] - 1e-9:
        raise InputError("One observation, or one unit, already has a higher coverage than that.")
    return curve.at_coverage(coverage)


def _least_excess(first: Floats, second: Floats) -> Floats:
    """The low end for a difference, from the estimates and ends along the last axis (Zou, 2008)."""
    below, above = first[..., 0] - first[..., 1], second[..., 2] - second[..., 0]
    return first[..., 0] - second[..., 0] - np.hypot(below, above)


def _reach(higher: SampleDiversity, lower: SampleDiversity, order: int) -> Reach:
    if order == 0:  # any sample may hide any number of rare labels
        return "rests on the prior"
    (a, core_a), (b, core_b) = (each.curve.population[order - 1] for each in (higher, lower))
    if a[0] > b[1] or b[0] > a[1]:
        return "holds" if a[0] > b[1] else "reverses"
    is_open = core_a[0] < core_b[1] and core_b[0] < core_a[1]
    return "rests on the prior" if is_open else "unclear"


def _cells(name: str, figures: tuple[Ranged, ...]) -> Row:
    return {k: x for q in ORDERS for k, x in figures[q].cells(f"{name}_{q}").items()}
