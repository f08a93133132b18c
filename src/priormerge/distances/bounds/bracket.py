"""The list of bounds, and the best of those that apply, each rounded outward by its error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.adapted import Adapted, adapted_between
from priormerge.distances.bounds.matched import Matched, matched_coupling, matched_spread
from priormerge.distances.bounds.normalized import SmallTotals, between_dirichlets
from priormerge.distances.bounds.pieces import piece_by_piece
from priormerge.distances.bounds.totals import integral_gap, total_mass
from priormerge.distances.bounds.variance import Fluctuation, variance_bound
from priormerge.distances.gamma_pair import GammaPair
from priormerge.distances.posterior_pair import Means, PosteriorPair
from priormerge.distances.result import Method
from priormerge.errors import SolverError
from priormerge.numerics.estimate import Estimate

Side = Literal["lower", "upper"]
_TRIVIAL = {"lower": 0.0, "upper": 2.0}
#: Without closed forms, the dear bounds are not tried once lower/upper is above this.
_CLOSE_ENOUGH = 0.95


class Bracket:
    """Every bound on W_BL for each data set, by name. One that was not needed is 0 or 2.

    It also holds the work that several bounds share.
    """

    def __init__(self, pair: PosteriorPair, rtol: float) -> None:
        self.pair, self.rtol = pair, rtol
        self.found: dict[Side, dict[Method, Floats]] = {"lower": {}, "upper": {}}
        trivial = np.full(len(pair.rows), _TRIVIAL["upper"])
        self._fluctuation = Fluctuation(cost=trivial, spread=trivial.copy())
        for bound in BOUNDS:
            if bound.applies(pair) and (rows := self._open_rows(bound.effort)).size:
                self._add(bound, rows)
        values = [x for side in self.found.values() for x in side.values()]
        if np.isnan(values).any() or (self.best("lower") > self.best("upper")).any():
            raise SolverError(
                "The bounds on the distance cross, so a numerical error was misjudged."
            )

    def best(self, side: Side) -> Floats:
        """The greatest lower bound, or the least upper bound."""
        values = [*self.found[side].values()]
        return np.max(values, axis=0) if side == "lower" else np.min(values, axis=0)

    def methods(self, side: Side) -> list[str]:
        """The name of the best bound; of equal ones, the first in the list."""
        names, values = zip(*self.found[side].items(), strict=True)
        return [str(names[index]) for index in np.argmax(np.equal(values, self.best(side)), axis=0)]

    @cached_property
    def adapted(self) -> Adapted:
        """W_AD, which is NaN where it is not known to exist."""
        if isinstance(self.pair, GammaPair):
            return adapted_between(self.pair, self.rtol)
        # Without data the jumps are the same everywhere, so every coupling has one jump term.
        is_known = (self.pair.histograms.n == 0) & (not self.pair.varies)
        return Adapted.of_terms(self.matched.unseen, self._base_distance, is_known)

    @cached_property
    def means(self) -> Means:
        return self.pair.mean_measures(self.rtol)

    @cached_property
    def matched(self) -> Matched:
        return matched_coupling(self.pair, float(self._base_distance.high), self._rtol_of_parts)

    def normalized_upper(self) -> Floats:
        """An upper bound on W_P, from the couplings that gave the upper bounds on W_BL."""
        pair, upper = self.pair, self.best("upper")
        bounds = [np.where(upper > 0, 2.0, 0.0)]
        matched, variance = self.found["upper"][Method.MATCHED], self._fluctuation
        # The matched coupling's spread is dear, and of no use where its cost alone is too high.
        rows = np.flatnonzero(matched < variance.cost + variance.spread + 2 * pair.unresolved)
        spread = np.full(len(upper), 2.0)
        if rows.size:
            spread[rows] = matched_spread(pair, rows) + pair.unresolved[rows]
        if isinstance(pair, GammaPair):
            bounds.append(between_dirichlets(pair, float(self._base_distance.high)))
        for totals in map(SmallTotals.of, pair.sides):
            bounds += [
                totals.any_coupling(upper),
                totals.matched(matched, spread),
                totals.fluctuating(variance.cost + pair.unresolved, variance.spread),
            ]
        return np.min(bounds, axis=0)

    def pieces(self, rows: Ints) -> Floats:
        gains = piece_by_piece(self.pair, rows, self.matched, self.means.seen_difference, self.rtol)
        return gains - self.means.distance.error[rows]

    def unseen_mass(self, rows: Ints) -> Floats:
        bound = np.zeros(len(rows))
        for seen_sign in (-1, 0):
            to_beat = np.maximum(self.best("lower")[rows], bound)
            bound = np.maximum(bound, integral_gap(self.pair, rows, seen_sign, to_beat, self.rtol))
        return bound

    def variance(self, rows: Ints) -> Floats:
        moved = self.adapted.moved.high[rows] if self.pair.is_closed_form else np.zeros(len(rows))
        found = variance_bound(self.pair, rows, moved, self.rtol)
        self._fluctuation.cost[rows], self._fluctuation.spread[rows] = found
        return found.cost

    @property
    def _rtol_of_parts(self) -> float:
        """Without closed forms W_AD is the sum of two such parts, so each gets half of rtol."""
        return self.rtol / (1 if self.pair.is_closed_form else 2)

    @property
    def _base_distance(self) -> Estimate:
        return self.pair.space.base_distance(self._rtol_of_parts)

    def _open_rows(self, effort: "Effort") -> Ints:
        """The data sets whose bracket is still wide enough to be worth this effort."""
        if effort == "free":
            return self.pair.rows
        if self.pair.is_closed_form:
            closed = 1 - 2 * self.rtol
        else:
            closed = _CLOSE_ENOUGH if effort == "dear" else 1 - self.rtol / 2
        return np.flatnonzero(self.best("lower") < closed * self.best("upper"))

    def _add(self, bound: "Bound", rows: Ints) -> None:
        trivial = np.full(len(self.pair.rows), _TRIVIAL[bound.side])
        known = self.found[bound.side].setdefault(bound.name, trivial)
        values, margin = bound.evaluate(self, rows), self.pair.unresolved[rows]
        if bound.side == "lower":
            known[rows] = np.maximum(known[rows], values - margin)
        else:
            known[rows] = np.minimum(known[rows], values + margin)


#: "free" bounds are always taken, "cheap" ones while the bracket is open, and "dear" ones while
#: it is wide.
Effort = Literal["free", "cheap", "dear"]


@dataclass(frozen=True)
class Bound:
    """One bound on W_BL. `evaluate` gives it for some rows, its own numerical error included."""

    name: Method
    side: Side
    effort: Effort
    applies: Callable[[PosteriorPair], bool]
    evaluate: Callable[[Bracket, Ints], Floats]


def _always(pair: PosteriorPair) -> bool:
    return True


def _closed_form(pair: PosteriorPair) -> bool:
    return pair.is_closed_form


def _on_labels(pair: PosteriorPair) -> bool:
    return not pair.space.has_geometry


def _off_labels(pair: PosteriorPair) -> bool:
    return pair.space.has_geometry and not pair.varies


def _exact_pieces(bracket: Bracket, rows: Ints) -> Floats:
    """With no latent variable to mix over, the matched coupling is optimal for each piece."""
    return np.where(bracket.pair.is_random, 0.0, bracket.matched.cost.low)


def _total_mass(bracket: Bracket, rows: Ints) -> Floats:
    return total_mass(bracket.pair, rows, bracket.best("lower")[rows], bracket.rtol)


BOUNDS = (
    Bound(Method.DIAMETER, "upper", "free", _always, lambda _, rows: np.full(len(rows), 2.0)),
    Bound(Method.ADAPTED, "upper", "free", _closed_form, lambda b, _: b.adapted.total.high),
    Bound(Method.MATCHED, "upper", "free", _always, lambda b, _: b.matched.cost.high),
    Bound(Method.LOWERED, "upper", "free", _closed_form, lambda b, _: b.adapted.lowered.high),
    Bound(Method.MEANS, "lower", "free", _always, lambda b, _: b.means.distance.low),
    Bound(Method.PIECES, "lower", "free", _on_labels, _exact_pieces),
    Bound(Method.PIECES, "lower", "cheap", _on_labels, Bracket.pieces),
    Bound(Method.UNSEEN_MASS, "lower", "dear", _on_labels, Bracket.unseen_mass),
    Bound(Method.VARIANCE, "upper", "dear", _off_labels, Bracket.variance),
    Bound(Method.TOTAL_MASS, "lower", "dear", _always, _total_mass),
)
