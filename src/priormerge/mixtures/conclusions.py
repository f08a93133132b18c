"""What a mixture concludes. Each conclusion is one entry of `CONCLUSIONS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from priormerge.arrays import Ints
from priormerge.errors import InputError
from priormerge.mixtures.changes import Change, Contrast
from priormerge.mixtures.clustering import count_large, summarised
from priormerge.mixtures.sampler.diagnostics import SimulatedArray
from priormerge.numerics.estimate import Simulated
from priormerge.questions.conclusions import Conclusion, checked_threshold

Summaries = Mapping[str, Callable[[Ints], float]] | None
NO_ESTIMATE = Simulated(math.nan, math.nan)
_REMEMBERED = 16  # sets of draws at which a user's function was evaluated


@dataclass(frozen=True)
class Definition:
    """One conclusion: what it is called, how its change is computed, and how much is too much.

    Attributes:
        title, heading, meaning: As in `Conclusion`.
        allowance: Its threshold, as a multiple of the comparison's.
    """

    title: str
    heading: str
    change: Callable[[Contrast], Change]
    meaning: str = ""
    allowance: float = 1.0

    def judged(self, contrast: Contrast | None, threshold: float) -> Conclusion:
        """The conclusion for two posteriors.

        There is no estimate if the chains of one disagree about it by more than the threshold,
        unless the two posteriors differ by far more.
        """
        found = self.change(contrast) if contrast else Change()
        threshold = float(f"{self.allowance * threshold:.12g}")
        if found.disagreement > max(threshold, found.change / 3):
            found = Change()
        words: Any = {"title": self.title, "heading": self.heading, "meaning": self.meaning}
        return Conclusion(*found[:4], threshold, **words)


CONCLUSIONS = {
    "clusters": Definition(
        "the number of clusters", "clusters", methodcaller("number", attrgetter("clusters"))
    ),
    "large_clusters": Definition(
        "the number of large clusters",
        "large clusters",
        methodcaller("number", count_large),
        "A large cluster holds at least 5% of the observations.",
    ),
    "coclustering": Definition(
        "who clusters with whom",
        "co-clustering",
        lambda contrast: contrast.coclustering[0],
        "For who clusters with whom, it is the sum over pairs of observations of the change in "
        "their chance of sharing a cluster, over the sum of the larger of the two chances.",
        allowance=4,
    ),
    "density": Definition(
        "the density",
        "density",
        attrgetter("density"),
        "The density's change is the total variation between the predictive densities.",
    ),
}


@dataclass(frozen=True, eq=False)
class Changes:
    """What differs between two posteriors. Figures are NaN where the draws cannot be trusted.

    Attributes:
        conclusions: For "clusters", "large_clusters", "coclustering", "density" and any summaries.
            Without the data, the density has no estimate.
        cluster_count_distance: The total variation between the two laws of the number of clusters.
        largest_coclustering_change: In the chance of sharing a cluster, over all pairs of
            observations; past n = 549, over a sample.
        observation_changes: The change in co-clustering over each observation's own pairs, with
            `.error`.
    """

    conclusions: dict[str, Conclusion]
    cluster_count_distance: Simulated[float]
    largest_coclustering_change: Simulated[float]
    observation_changes: SimulatedArray

    @property
    def changed_observations(self) -> Ints:
        """The positions, from 0, whose change is clearly above the threshold; the largest first."""
        changes, threshold = self.observation_changes, self.conclusions["coclustering"].threshold
        changed = np.flatnonzero(changes.value - 2 * changes.error > threshold)
        return changed[np.argsort(-changes[changed], kind="stable")]


@dataclass(frozen=True, eq=False)
class Criteria:
    """The conclusions that are compared, and the threshold that they are held to."""

    definitions: Mapping[str, Definition]
    threshold: float

    @classmethod
    def checked(cls, threshold: object, summaries: Summaries) -> "Criteria":
        return cls(_with_summaries(summaries), checked_threshold(threshold))

    def changes(self, contrast: Contrast, is_sound: bool = True) -> Changes:
        """Every conclusion; all without an estimate unless the pair of draws `is_sound`."""
        is_sound = is_sound and all(each.diagnostics.is_usable for each in contrast.both)
        conclusions = {
            name: each.judged(contrast if is_sound else None, self.threshold)
            for name, each in self.definitions.items()
        }
        count = largest = NO_ESTIMATE
        by_observation = SimulatedArray(*np.full((2, contrast.both[0].n), math.nan))
        if not math.isnan(conclusions["clusters"].change):
            count = contrast.cluster_count_distance
        if not math.isnan(conclusions["coclustering"].change):
            _, largest, by_observation = contrast.coclustering
        return Changes(conclusions, count, largest, by_observation)


def _with_summaries(summaries: Summaries) -> dict[str, Definition]:
    """The standard conclusions, and then a user's own functions of the partition."""
    if not isinstance(summaries, Mapping | None):
        raise InputError("Give summaries as a mapping {name: function of the cluster numbers}.")
    definitions = dict(CONCLUSIONS)
    for name, summary in (summaries or {}).items():
        if not isinstance(name, str) or name in CONCLUSIONS or not callable(summary):
            raise InputError(f"The summary {name!r} must be a function, with a name of its own.")
        values = lru_cache(_REMEMBERED)(partial(summarised, summary))
        definitions[name] = Definition(name, name, methodcaller("number", values))
    return definitions
