"""`coupled_distance`: a bracket on the distance between two posteriors that are drawn together."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from priormerge import limits
from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import whole_number
from priormerge.data.observations import Data
from priormerge.distances.between_posteriors import checked_data, distance
from priormerge.distances.result import Distance
from priormerge.distances.simulation.averages import Average, CouplingAverages
from priormerge.distances.simulation.couplings import Coupling, Couplings, Paired
from priormerge.distances.simulation.on_labels import OnLabels
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike, as_prior
from priormerge.spaces import Space, space_for
from priormerge.spaces.space import MetricSpace

#: The chance that one end of a simulated bracket is wrong. It is shared among the looks.
RISK = 1e-3
_LOOKS, _FIRST_BATCHES, _SMALLEST_BATCH = 8, 16, 4
#: Drawing stops once sampling error is this share of the width or of the value.
_OF_WIDTH, _OF_VALUE = 0.1, 0.004
#: A pilot that misses the tolerance by this factor needs no better coupling, or no witness.
_CLEAR = 1.15
#: Nor does one whose cost is within this factor of the computed lower bound.
_NARROW = 1.01
#: An upper end within this factor of what endless draws would give is as good as final.
_NEAR_BEST = 1.02
#: With fewer draws, the means of the batches may be far from normal.
_FEWEST_TO_NARROW = 128
_FEWEST_PILOTS, _MOST_PILOTS, _PILOT_SHARE = 3, 64, 0.05


@dataclass(frozen=True)
class CoupledDistance:
    """A bracket on the distance between two posteriors, narrowed by simulation.

    Attributes:
        lower, upper: The distance lies between these. Each holds with 99.9% confidence, truncation
            included, and is no worse than the bound that `distance` computes.
        value: The mean BL distance under one coupling, which estimates an upper bound.
        standard_error: The sampling error of `value`, which falls as 1/√draws.
        truncation_error: An estimate of the error that more draws do not remove. It comes from
            summing the smallest jumps and from putting a continuous base on finitely many points.
        draws: The number of pairs drawn, not counting the pilot that chose the coupling. It is 0,
            and the three figures above are NaN, if the jumps depend on location: those are
            not simulated, and the computed bounds stand.
        witnessed: The mean gain of a 1-Lipschitz function, which estimates a lower bound; NaN if
            none was sought.
    """

    lower: float
    upper: float
    value: float = math.nan
    standard_error: float = math.nan
    truncation_error: float = math.nan
    draws: int = 0
    witnessed: float = math.nan


def coupled_distance(
    a: PriorLike,
    b: PriorLike,
    data: Data | None = None,
    *,
    draws: int | None = None,
    rng: Seed = None,
    scale: float = 1.0,
    metric: Any = None,
    normalized: bool = False,
) -> CoupledDistance:
    """Draw the posteriors of `a` and `b` together, and bracket the distance between their laws.

    The mean BL distance under any coupling is an upper bound. The mean difference of any function
    that is 1-Lipschitz for BL is a lower bound. A pilot chooses both, and fresh draws measure them.

    Returns a `CoupledDistance`: read `lower` and `upper`.

    Args:
        draws: How many pairs to draw. By default enough for sampling error to be a tenth of the
            width, or as many as about a second allows (five in R^d).
            The count does not depend on the machine. Fewer than 128 give a `value`, but leave
            `lower` and `upper` as computed.
        normalized: Bracket W_P, the distance between the random probability measures μ/μ(X), and
            not W_BL, that between the scaled measures μ/E μ(X).
        scale, metric: As for `distance`.

    >>> import priormerge as pm
    >>> found = pm.coupled_distance("dp(alpha=1)", "dp(alpha=10)", rng=0, normalized=True)
    >>> round(found.lower, 1), round(found.upper, 1)
    (1.1, 1.1)
    """
    a, b = as_prior(a, data), as_prior(b, data)
    data = checked_data(data, a, b)
    if draws is not None:
        draws = whole_number("draws", draws, least=2)
    known = distance(a, b, data, scale=scale, metric=metric)
    if (a.gamma_form() or a) == (b.gamma_form() or b):
        return CoupledDistance(0.0, 0.0, 0.0, 0.0, 0.0, draws or 0)
    if a.varies or b.varies:
        return _computed(known, normalized)
    simulation = Simulation(a, b, data, space_for(a.base, b.base, scale, metric), known, normalized)
    return simulation.run(np.random.default_rng(rng), draws)


class Simulation:
    """Two posteriors to be drawn together, and what is `known` of them without drawing."""

    def __init__(
        self, a: Prior, b: Prior, data: Data, space: Space, known: Distance, normalized: bool
    ) -> None:
        self.computed = _computed(known, normalized)
        self._couplings: Couplings
        if isinstance(space, MetricSpace):
            from priormerge.distances.simulation.on_cells import OnCells

            self._couplings = OnCells(a, b, data, normalized, space, known)
        else:
            self._couplings = OnLabels(a, b, data, normalized)

    @property
    def least_seconds(self) -> float:
        """About how long the shortest run takes."""
        return 2e-9 * _FIRST_BATCHES * _SMALLEST_BATCH * self._couplings.work

    def run(
        self,
        rng: np.random.Generator,
        draws: int | None = None,
        tolerance: float | None = None,
        is_upper_only: bool = False,
    ) -> CoupledDistance:
        """The bracket, from so many `draws`, or else from as many as it needs.

        With a `tolerance`, drawing stops as soon as the bracket lies on one side of it. With
        `is_upper_only` it goes on instead until the upper end is about as low as a verdict's gets.
        """
        couplings = self._couplings
        affordable = couplings.budget / couplings.work / (1 if tolerance is None else 2)
        size = int(np.clip(2 * affordable / _FIRST_BATCHES, _SMALLEST_BATCH, couplings.batch))
        atoms = (draws or _FIRST_BATCHES * size) * couplings.atoms
        limits.refuse_above(limits.DRAWN_ATOMS, atoms, "atoms", "Use fewer draws.")
        pilots = _PILOT_SHARE * (draws or affordable) / size / (1 if tolerance is None else 8)
        pilot = np.full(int(np.clip(pilots, _FEWEST_PILOTS, _MOST_PILOTS)), size)
        coupling, witnesses = self._tuned(
            pilot, None if is_upper_only else tolerance, rng, is_upper_only
        )

        averages = CouplingAverages(witnesses)
        for batches in _rounds(size, draws):
            for drawn in couplings.draw(coupling, batches, rng):
                averages.add(drawn)
            bracket = self._within(
                *averages.bracket(RISK if draws else RISK / _LOOKS, couplings.unmet)
            )
            best = self._within(*averages.best_bracket())
            is_settled = _is_settled(bracket, best, tolerance)
            if is_upper_only:
                is_settled = bracket[1] <= _NEAR_BEST * best[1]
            if is_settled or 2 * averages.draws > affordable:
                break
        if draws and draws < _FEWEST_TO_NARROW:
            bracket = self.computed.lower, self.computed.upper
        cost, truncation = averages.costs.estimate(), averages.truncation()[1]
        return CoupledDistance(
            *bracket, cost.value, cost.error, truncation, averages.draws, averages.gain()
        )

    def _tuned(
        self, batches: Ints, tolerance: float | None, rng: np.random.Generator, is_upper_only: bool
    ) -> tuple[Coupling, list[Callable[[Any], Floats]]]:
        """The best coupling on a pilot, and witnesses; but no more of either than is needed."""
        couplings, seed = self._couplings, rng.integers(2**63)
        enough = max(_NARROW * self.computed.lower, (tolerance or 0.0) / _CLEAR)

        @cache
        def pilot(coupling: Coupling) -> list[Paired]:
            return list(couplings.draw(coupling, batches, np.random.default_rng(seed)))

        def cost(coupling: Coupling) -> float:
            found = Average(attrgetter("costs"), pilot(coupling)).estimate()
            return found.value + found.error

        best = Coupling()
        if cost(best) <= enough:
            return best, []
        if tolerance is not None and cost(best) > _CLEAR**2 * tolerance:
            witnesses = couplings.witnesses(pilot(best))
            gains = (Average(witness, pilot(best)).estimate().value for witness in witnesses)
            if max(gains, default=0.0) > _CLEAR**2 * tolerance:
                return best, witnesses
        best = min([best, *couplings.alternatives(rng)], key=cost)
        return best, [] if is_upper_only or cost(best) <= enough else couplings.witnesses(
            pilot(best)
        )

    def _within(self, lower: float, upper: float) -> tuple[float, float]:
        """A simulated bracket, cut down to the computed one, which stands if the two conflict."""
        known = self.computed
        lower, upper = max(float(lower), known.lower), min(float(upper), known.upper)
        return (lower, upper) if lower <= upper else (known.lower, known.upper)


def _computed(known: Distance, normalized: bool) -> CoupledDistance:
    if normalized:
        return CoupledDistance(known.normalized_lower, known.normalized_upper)
    return CoupledDistance(known.lower, known.upper)


def _is_settled(
    bracket: tuple[float, float], best: tuple[float, float], tolerance: float | None
) -> bool:
    """Whether more draws, which would lead to about the `best` bracket, are of no use."""
    (lower, upper), (low, high) = bracket, best
    below, above = low - lower, upper - high
    if tolerance is None:
        return below + above <= max(_OF_WIDTH * (upper - lower), _OF_VALUE * upper)
    return not lower <= tolerance < upper or low + below <= tolerance < high - above


def _rounds(size: int, draws: int | None) -> Iterator[Ints]:
    """The sizes of the batches to draw before each look. By default each look doubles the draws."""
    if draws:
        count = max(draws // size, min(draws, _FIRST_BATCHES))
        yield draws // count + (np.arange(count) < draws % count)
    else:
        for look in range(_LOOKS):
            yield np.full(_FIRST_BATCHES * 2 ** max(look - 1, 0), size)
