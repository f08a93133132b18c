"""Each conclusion of the fitted rare counts, with its interval."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, exprel, logit, ndtri

from priormerge.arrays import Floats, Ints, Seed
from priormerge.species.rare_counts import CHECKED_FOLD, Abundances

_DRAWS = 4000
_FOLDS = np.geomspace(1, 1 + CHECKED_FOLD, 24) - 1
_CORRELATION, _ENTROPY_REACH = 0.5, 3.0
# Real populations can run out sooner than the model allows, so the lower end stops rising here.
_LAST_SURE_FOLD = 70
# Multiples of these, modulo 1, fill the unit cube far more evenly than random points do.
_LATTICE = 1.2207440846 ** -np.arange(1.0, 4.0)


class Ranged(NamedTuple):
    """An estimate and the ends of its interval."""

    value: float
    low: float
    high: float

    def within(self, least: float, most: float) -> "Ranged":
        return Ranged(*np.clip(self, least, most).tolist())

    def exponential(self) -> "Ranged":
        with np.errstate(over="ignore"):
            return Ranged(*np.exp(self).tolist())

    def reciprocal(self) -> "Ranged":
        with np.errstate(divide="ignore"):
            return Ranged(*np.reciprocal([self.value, self.high, self.low]).tolist())

    def cells(self, name: str) -> dict[str, float]:
        """The three columns of a table."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fit, with stratified draws: a shape, a deviate for its parameters and one for the noise.

    The same draws serve every size, which keeps a band smooth. A band has three rows: estimates,
    lower ends and upper ends.
    """

    found: Abundances
    level: float
    shapes: Ints
    parameter: Floats
    noise: Floats

    @classmethod
    def of(cls, found: Abundances, level: float, rng: Seed) -> "Estimates":
        sequence = _LATTICE[:, None] * np.arange(_DRAWS) + np.random.default_rng(rng).random((3, 1))
        shapes, parameter, noise = sequence - np.floor(sequence)
        chosen = np.searchsorted(np.cumsum(found.weights)[:-1], shapes)
        return cls(found, level, chosen, ndtri(parameter), ndtri(noise))

    def unseen_shares(self, more: Floats, is_cautious: bool = False) -> Floats:
        """A band for the share that is still unseen after each of `more`.

        If it `is_cautious`, the luck of the sample is added in full to the doubt about the fit.
        """
        found, classes = self.found, self.found.classes
        hits, means = self._hits(more), classes.means(found.rates)
        parts = found.labels * means * np.exp(-found.rates - hits)
        value, draws = self._shares(parts, parts * (1 - hits * (not classes.survey)))
        # Which labels are missed is a matter of luck too, and each adds about so much to the share.
        held = found.weights @ parts + 1e-300
        step = (held @ means / held.sum(axis=1) / (found.weights @ found.observations))[:, None]
        missed = _counts(draws / step, draws, 1.0, self.parameter if is_cautious else self.noise)
        return self._band(value, np.minimum(step * missed, 1))

    def needed(self, coverage: float, now: Ranged) -> Ranged:
        """The further observations, or units, until the unseen share falls from `now` to its goal.

        Each figure is infinite if it lies past the sizes at which predictions were checked.
        """
        size = self.found.classes.size
        band = self.unseen_shares(size * _FOLDS, is_cautious=True)
        band[:, 0] = now
        heights = np.maximum.accumulate(-np.log(np.maximum(band, 1e-30)), axis=1)
        goal = -math.log1p(-coverage)
        logs = [np.interp(goal, row, np.log1p(_FOLDS), right=math.inf) for row in heights]
        return Ranged(*np.ceil(size * np.expm1(logs)).tolist())

    def new_labels(self, more: Ints) -> Floats:
        """A band for the new labels in each of `more`, with the noise of the further sample."""
        found, classes = self.found, self.found.classes
        sure, last = _LAST_SURE_FOLD * float(classes.size), CHECKED_FOLD * float(classes.size)
        sizes = np.union1d(more.astype(np.float64), [sure, last])
        hits, unseen = self._hits(sizes), found.labels * found.rates * np.exp(-found.rates)
        if classes.survey:
            value, draws = self._totals(unseen * exprel(-hits) / classes.size)
            counts = _counts(sizes[:, None] * draws, 0.0, classes.clumping, self.noise)
        else:
            value, draws = self._shares(unseen * exprel(-hits), unseen * np.exp(-hits))
            counts = np.minimum(
                _counts(sizes[:, None] * draws, draws, 1.0, self.noise), sizes[:, None]
            )
        value *= sizes
        low, high = self._band(value, counts)[1:]
        low, high = (
            np.minimum(low.round(), np.floor(value)),
            np.maximum(high.round(), np.ceil(value)),
        )
        # The curve is concave, so past what was checked it lies between level and straight on.
        turn, end = np.searchsorted(sizes, [sure, last])
        pace = max(high[end] - high[turn], 1) / (last - sure)
        onward = high[end] + (pace if classes.survey else min(pace, 1)) * (sizes[end:] - last)
        low[turn:], high[end:] = low[turn], np.ceil(np.maximum(onward, value[end:]))
        return np.maximum.accumulate([value, low, high], axis=1)[:, np.searchsorted(sizes, more)]

    def removed(self) -> Ranged:
        """How many labels were removed as too rare."""
        classes = self.found.classes
        return _ranged(np.maximum(self._lost(0) - (classes.counts.k - classes.kept.k), 0))

    def entropy(self) -> Ranged:
        """The counts' own entropy, corrected for the labels that they miss."""
        found, classes, rates = self.found, self.found.classes, self.found.rates
        # Far below the rarest labels seen, a power law would add much that nothing confirms. The
        # estimate takes such labels as no rarer than this, and only the upper end does not.
        floor = math.exp(min(classes.typical_log_rate, 0) - _ENTROPY_REACH)
        both = (classes.entropy(found.labels, rates, least) for least in (floor, 0.0))
        values, slopes = map(np.array, zip(*both, strict=True))
        value, draws = self._spread(values, found.deviations(slopes * found.labels))
        # More singletons raise the counts' entropy and the correction alike.
        noise = _CORRELATION * self.parameter + math.sqrt(1 - _CORRELATION**2) * self.noise
        error = classes.entropy_error(self._total().value)
        band = np.maximum(self._band(value, draws + error * noise), 0)
        return Ranged(*band[[0, 1, 2], [0, 0, 1]].tolist())

    def simpson(self) -> Ranged:
        """The share of pairs of observations that agree, among those before any were removed."""
        found, classes = self.found, self.found.classes
        pairs = float(found.weights @ found.labels @ classes.removed(found.rates)[2])
        value, least, most = (classes.simpson(n, pairs, self.level) for n in self._total())
        return Ranged(value[0], most[1], least[2])

    def _total(self) -> Ranged:
        """The sum of the counts before any were removed."""
        classes = self.found.classes
        if not classes.cut.lacks_rare:
            return Ranged(*[float(classes.counts.n)] * 3)
        return _ranged(classes.kept.n + self._lost(1))

    def _lost(self, power: int) -> Floats:
        """A band for the sum of this power of the counts that are not to be trusted."""
        found = self.found
        each = found.classes.removed(found.rates)[power]
        return self._band(*self._totals((found.labels * each)[None]))

    def _hits(self, more: Floats) -> Floats:
        """The expected count in each of `more`, by shape and rate."""
        found, classes = self.found, self.found.classes
        sample = classes.size if classes.survey else found.observations[:, None]
        return more[:, None, None] * found.rates / sample

    def _shares(self, parts: Floats, paces: Floats) -> tuple[Floats, Floats]:
        """The sums of `parts` over the sample's size, with their logits taken as normal.

        More rare labels also mean a larger sample, which costs each sum that of its `paces`.
        """
        found, sample = self.found, self.found.observations[:, None]
        shares = np.clip((parts / sample).sum(axis=2), 1e-200, 1 - 1e-13)
        slopes = parts - paces.sum(axis=2, keepdims=True) * found.labels * found.exposure / sample
        deviations = found.deviations(slopes / sample / (shares * (1 - shares))[..., None])
        value, draws = self._spread(logit(shares), deviations)
        return expit(value), expit(draws)

    def _totals(self, parts: Floats) -> tuple[Floats, Floats]:
        """The sums of `parts`, with their logs taken as normal."""
        totals = parts.sum(axis=2) + 1e-200
        value, draws = self._spread(
            np.log(totals), self.found.deviations(parts / totals[..., None])
        )
        return np.exp(value), np.exp(np.minimum(draws, 200))

    def _spread(self, centres: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """The mean of the shapes' centres, and draws from their normal laws, row by row."""
        draws = centres[:, self.shapes] + deviations[:, self.shapes] * self.parameter
        return centres @ self.found.weights, draws

    def _band(self, value: Floats, draws: Floats) -> Floats:
        tail = int((1 - self.level) / 2 * _DRAWS)
        low, high = np.sort(draws, axis=1)[:, [tail, -1 - tail]].T
        return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def _ranged(band: Floats) -> Ranged:
    return Ranged(*band[:, 0].tolist())


def _counts(means: Floats, chances: Floats | float, clumping: float, z: Floats) -> Floats:
    """Binomial or clumped Poisson counts at the normal deviates z, by Cornish and Fisher."""
    spread = np.sqrt(clumping * means * (1 - chances))
    skew = (1 - 2 * chances) * np.minimum(spread, clumping) * (z**2 - 1) / 6
    return np.maximum(means + spread * z + skew, 0)
