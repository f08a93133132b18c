"""The verdict on two posteriors: merged, apart or undecided.

It is about W_P, the distance between the random probability measures, which are all that inference
uses. Computed bounds decide where they can, and a simulation where they cannot.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from priormerge.data.observations import Data
from priormerge.distances.result import Distance
from priormerge.errors import LimitError, SolverError
from priormerge.merging.settings import Settings
from priormerge.questions.arguments import Pair
from priormerge.spaces import space_for

Verdict = Literal["merged", "apart", "undecided"]

#: One seed for all, so that every command and any number of workers give one pair one verdict.
_SEED = 0
_MOST_SECONDS = 5.0


@dataclass(frozen=True)
class Judgement:
    """The bracket on W_P that a verdict rests on.

    Attributes:
        lower, upper: Computed bounds if `draws` is 0. Otherwise a simulation of so many draws has
            narrowed them, and each holds with 99.9% confidence.
        obstacle: Why there was no simulation, though the computed bounds do not decide.
    """

    lower: float
    upper: float
    tolerance: float
    draws: int = 0
    obstacle: str | None = None

    @property
    def verdict(self) -> Verdict:
        """`merged` if upper <= tolerance, `apart` if lower > tolerance, else `undecided`."""
        if self.upper <= self.tolerance:
            return "merged"
        return "apart" if self.lower > self.tolerance else "undecided"

    @property
    def decided_by(self) -> Literal["bounds", "simulation", "neither"]:
        """What gave the verdict."""
        if self.verdict == "undecided":
            return "neither"
        return "simulation" if self.draws else "bounds"


def judge(
    pair: Pair,
    data: Data,
    distance: Distance,
    tolerance: float,
    settings: Settings,
    is_upper_only: bool = False,
) -> Judgement:
    """The judgement of a pair whose computed `distance` is at hand.

    With `is_upper_only`, `upper` is about the least tolerance at which the verdict is `merged`.
    """
    lower, upper = distance.normalized_lower, distance.normalized_upper
    computed = Judgement(lower, upper, tolerance)
    if distance.space == "survey" or (computed.verdict != "undecided" and not is_upper_only):
        return computed
    from priormerge.distances.simulation.coupled import Simulation

    if any(prior.varies for prior in pair):
        return Judgement(lower, upper, tolerance, obstacle="the jumps depend on location")
    a, b = sorted(pair, key=str)
    space = space_for(a.base, b.base, settings.scale, settings.metric)
    try:
        simulation = Simulation(a, b, data, space, distance, normalized=True)
        if simulation.least_seconds > _MOST_SECONDS:
            obstacle = "it would take long; coupled_distance makes one on request"
            return Judgement(lower, upper, tolerance, obstacle=obstacle)
        found = simulation.run(np.random.default_rng(_SEED), None, tolerance, is_upper_only)
    except (LimitError, SolverError) as error:
        return Judgement(lower, upper, tolerance, obstacle=f"it failed ({error})")
    return Judgement(found.lower, found.upper, tolerance, found.draws)
