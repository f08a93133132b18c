"""One sample's Hill numbers at any size: exact in a subsample, from the rare counts beyond."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit, xlogy

from priormerge.arrays import Floats, Seed
from priormerge.errors import InputError
from priormerge.species.estimates import Estimates, Ranged
from priormerge.species.extrapolate import COVERAGE, Extrapolation, extrapolate
from priormerge.species.range import prior_range
from priormerge.species.rare_counts import Abundances
from priormerge.species.rarefaction import Rarefaction, hypergeometric

_CURVE_POINTS = 16
# Draws from so large a population are binomial.
_ENDLESS = 1e30
# An interval whose log reaches so far says nothing.
_BOUNDLESS = 10


class HillNumbers(NamedTuple):
    """The Hill numbers of orders 0, 1 and 2, among `size` observations or units."""

    size: float
    coverage: float
    hill: tuple[Ranged, ...]


@dataclass(frozen=True, eq=False)
class HillCurve:
    """The Hill numbers of one sample's population, with intervals that cover at `level`."""

    rarefaction: Rarefaction
    level: float
    rng: Seed

    def at_size(self, size: float) -> HillNumbers:
        """Among so many observations or units."""
        within = self.rarefaction
        if size > within.whole:
            return self._ahead(np.array([size - within.whole]))[0]
        coverage = within.coverage(np.array([min(size, within.whole - 1.0)]))[0]
        hill = self._ranged(within.hill(size), within.errors(size))
        return HillNumbers(size, float(coverage) if within.least == 1 else math.nan, hill)

    def at_coverage(self, coverage: float) -> HillNumbers:
        """At the size that has this coverage. The doubt about that size is in the intervals."""
        within = self.rarefaction
        if coverage <= within.reached:
            size = within.size_at(coverage)
            hill = self._ranged(within.hill(size), within.errors(size, is_at_coverage=True))
            return HillNumbers(size, coverage, hill)
        needed = self._extrapolated(None, coverage)[0].needed
        if not math.isfinite(needed.value):
            raise InputError("That coverage is too far beyond the sample. Ask for less.")
        is_open = math.isinf(needed.high)
        middle, low, high = self._ahead(np.array([*needed[:2], needed[0 if is_open else 2]]))
        hill = tuple(
            Ranged(b.value, a.low, math.inf if is_open and order < 2 else c.high)
            for order, (a, b, c) in enumerate(zip(low.hill, middle.hill, high.hill, strict=True))
        )
        return HillNumbers(middle.size, coverage, hill)

    def up_to(self, last: float) -> list[HillNumbers]:
        """A curve from one observation or unit to the whole sample, and on to `last`."""
        whole, steps = self.rarefaction.whole, np.linspace(0, 1, _CURVE_POINTS + 1)
        sizes = (
            np.append(whole**steps, whole * steps[1:]).round().clip(self.rarefaction.least, whole)
        )
        seen = list(map(self.at_size, np.unique(sizes)))
        ahead = np.unique(
            (max(last - whole, 0) * (self.rarefaction.least == 1) * steps[2::2] ** 2).round()
        )
        return seen + (self._ahead(ahead[ahead > 0]) if ahead.any() else [])

    @cached_property
    def population(self) -> Floats:
        """The whole population's least and greatest log Hill numbers, over every prior that fits.

        For each of the orders 1 and 2: the ends with sampling error, and the ends without.
        """
        found = prior_range(self.rarefaction.sample, level=self.level)
        entropy, simpson = np.array([found.entropy.low, found.entropy.high]), found.simpson
        error = ndtri((1 + self.level) / 2) * found.classes.entropy_error(found.classes.counts.n)
        with np.errstate(divide="ignore"):
            hill_2 = -np.log([simpson.high, simpson.low])
        # All priors agree on order 2, unless labels were removed.
        agreed = [hill_2[0], hill_2[int(not found.is_bounded)]]
        return np.array([[entropy, np.add(entropy, [error, -error])], [hill_2, agreed]])

    def _ranged(self, band: Floats, errors: Floats) -> tuple[Ranged, ...]:
        """Estimates, or rows of estimates and ends, widened by standard errors of their logs."""
        values, low, high = np.broadcast_to(band, (3, len(errors)))
        reach = stdtrit(self.rarefaction.whole - 1, (1 + self.level) / 2) * errors
        factors = np.exp(np.where(reach < _BOUNDLESS, reach, np.inf))
        ends = np.maximum(low / factors, np.minimum(values, 1)), high * factors
        return tuple(map(Ranged, *np.array([values, *ends]).tolist()))

    def _extrapolated(
        self, more: Floats | None, coverage: float = COVERAGE
    ) -> tuple[Extrapolation, Estimates]:
        sample = self.rarefaction.sample
        found = extrapolate(sample, more, coverage=coverage, level=self.level, rng=self.rng)
        if self.rarefaction.least > 1 or not found.model:
            raise InputError("Without its rarest labels, a sample is compared within its size.")
        return found, found.model

    def _ahead(self, more: Floats) -> list[HillNumbers]:
        """The doubt about what lies ahead is added in full to that about the sample in hand."""
        within, (found, model) = self.rarefaction, self._extrapolated(more)
        now, errors = within.hill(within.whole), within.errors(within.whole)
        unseen, points = model.unseen_shares(more)[0].tolist(), []
        for at, size in enumerate((within.whole + more).tolist()):
            new = np.array(found.ahead[at])
            # The entropy gained is known no worse than the labels gained.
            gained = _entropy_gained(model.found, size) * new / max(new[0], 1e-9)
            shannon = now[1] * np.exp(np.minimum(gained, math.log(size / within.whole)))
            band = np.array([now[0] + new, shannon, [within.hill_2(size)] * 3]).T
            band[:2] = np.minimum.accumulate(band[:2], axis=1)  # no order exceeds a lower one
            # The error of order 2 is fixed on the scale of its reciprocal.
            own = errors * [1, 1, band[0, 2] / now[2]]
            points.append(HillNumbers(size, 1 - unseen[at], self._ranged(band, own)))
        return points


def _entropy_gained(model: Abundances, size: float) -> float:
    """How much less a sample of this size understates the entropy than the one in hand."""
    classes, rates = model.classes, model.rates
    whole, counts = classes.size, classes.counts
    # The model speaks for the rare labels. The bias that a common one brings is known.
    labels = (
        model.weights
        @ model.labels
        * classes.chances(np.arange(classes.edges[-1]), rates).sum(axis=0)
    )
    is_common = counts.sizes >= classes.edges[-1]
    common = counts.multiplicities @ (is_common * (1 - counts.sizes / whole)) / 2
    shares = np.minimum(-np.expm1(-rates / whole), 0.999)

    def bias(m: float) -> float:
        k, chances = hypergeometric(shares * _ENDLESS, _ENDLESS, m)
        each = (xlogy(k, k) * chances).sum(axis=1) - xlogy(m * shares, m * shares)
        return float(labels @ each + common) / (counts.n * m / whole)

    return max(bias(whole) - bias(size), 0.0)
