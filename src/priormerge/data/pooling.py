"""Samples taken together: as the units of a survey, wherever there are enough of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from priormerge.arrays import Ints
from priormerge.data.observations import Data
from priormerge.data.survey import Survey, has_labels, keeps_rare, least_kept

#: From this many samples on, their pooled figures take the samples as units.
LEAST_UNITS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Data):
    """The summed counts of the units of `survey`. Priors see the counts; all else, the units."""

    survey: Survey = field(kw_only=True)

    def units_in(self, observations: Any) -> Ints:
        """The nearest whole numbers of units that hold so many observations."""
        units = np.multiply(observations, self.survey.units / self.n).round()
        return np.maximum(units, np.sign(observations)).astype(np.int64)

    @cached_property
    def design_effect(self) -> float:
        """How many times clumping multiplies the variance of entropy or of Simpson's index."""
        if (table := self.survey.table) is None:
            return 1.0
        counts, ratios = table.sum(axis=0).astype(np.float64), [1.0]
        for effects in np.log(np.maximum(counts, 1)), counts:
            effects = effects - effects @ counts / self.n
            by_unit = self.survey.units * (table @ effects).var(ddof=1)
            ratios.append(by_unit / max(effects**2 @ counts, 1e-9))
        return float(max(ratios))


def pool(samples: Mapping[Any, Data], pooled: Data) -> Data:
    """`pooled`, tied to its samples as units if they are enough, or if a filter leaves no choice.

    Their labels must be named, and `pooled` must show them to be matched.
    """
    if isinstance(pooled, Pooled) or len(samples) < 2 or not all(map(has_labels, samples.values())):
        return pooled
    least = least_kept(samples.values())
    if len(samples) < LEAST_UNITS and least == 1:
        return pooled
    survey = Survey.from_samples(samples)
    if (survey.n, survey.k) != (pooled.n, pooled.k):
        return pooled
    return Pooled(**vars(replace(pooled, counted_from=least)), survey=survey)


def with_shared_filter(samples: Mapping[Any, Data]) -> Mapping[Any, Data]:
    """The samples, marked with a filter that only all of them together may show."""
    if any(each.points is not None for each in samples.values()):
        return samples
    least = least_kept(samples.values()) if len(samples) > 1 else 1
    return {
        name: each if least == 1 or keeps_rare(each, least) else replace(each, counted_from=least)
        for name, each in samples.items()
    }
