"""Further observations from a population that the rare counts make plausible."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats, Ints, Seed
from priormerge.data.censoring import class_counts
from priormerge.data.observations import Data
from priormerge.species.count_classes import CountClasses, poisson_chances
from priormerge.species.rare_counts import Abundances, infer_abundances

# Labels that expect more further observations than this all gain alike: distances are smooth there.
_MANY_GAINS = 16
_GAINS = np.arange(48)
_LEAST_OBSERVATIONS = 30


@dataclass(frozen=True, eq=False)
class RareCounts:
    """A source of futures, like a posterior. They lose labels seen under `counted_from` times."""

    data: Data
    abundances: Abundances
    counted_from: int

    @classmethod
    def of(cls, data: Data) -> "RareCounts | None":
        """None if the rare counts are too few, or too many look removed, to say anything."""
        if data.n < _LEAST_OBSERVATIONS or not (classes := CountClasses.of(data)).is_estimable:
            return None
        return cls(data, infer_abundances(classes), classes.cut.counted_from)

    def futures(self, stops: Iterable[int], rng: Seed) -> Iterator[Data]:
        """One growing histogram, just after each of these numbers of further observations."""
        generator = np.random.default_rng(rng)
        population = self._population(generator)
        for more in stops:
            while (missing := self.data.n + more - population.observations(self.counted_from)) > 0:
                time = population.time_for(missing + 2 * math.sqrt(missing), self.counted_from)
                population = population.sampled(time, generator)
            yield population.histogram(self.counted_from)

    def _population(self, rng: np.random.Generator) -> "_Population":
        """Each label gets an abundance, given its count and one draw of the law of abundance."""
        found, data = self.abundances, self.data
        sizes, (rates, drawn) = np.arange(found.classes.edges[-1]), found.draw(rng)
        expected = drawn * poisson_chances(sizes, rates) + 1e-300
        totals = expected.sum(axis=1, keepdims=True)
        labels = rng.multinomial(class_counts(data, sizes).astype(np.int64), expected / totals)
        labels[: self.counted_from] = rng.poisson(np.minimum(expected[: self.counted_from], 1e18))
        is_common = data.sizes > sizes[-1]
        rows, nodes = np.nonzero(labels)
        common = data.sizes[is_common]
        return _Population(
            np.append(sizes[rows], common),
            np.append(rates[nodes], common),
            np.append(labels[rows, nodes], data.multiplicities[is_common]),
        )


@dataclass(frozen=True, eq=False)
class _Population:
    """Groups of `labels` that share a count so far, which may be 0, and an abundance."""

    counts: Ints
    rates: Floats
    labels: Ints

    def observations(self, least: int) -> int:
        return int(self.counts @ (self.labels * (self.counts >= least)))

    def histogram(self, least: int) -> Data:
        return Data.from_histogram(self.counts, self.labels * (self.counts >= least))

    def time_for(self, more: float, least: int) -> float:
        """How long `more` observations should take, if labels count only from `least` times on."""
        worth = np.where(self.counts >= least, 1, least * (self.counts == least - 1))
        time = more / float((self.rates * worth) @ self.labels)
        # Under a filter the pace picks up as the sample grows, so a step stops well short.
        growth = time * float(self.rates @ self.labels) / self.observations(0)
        return time if least == 1 else time / (1.5 + growth)

    def sampled(self, time: float, rng: np.random.Generator) -> "_Population":
        """After each label has been observed at its rate for this long."""
        means = self.rates * time
        alike = (means > _MANY_GAINS) | (self.counts > _GAINS[-1])
        gains = rng.poisson(means[alike] * self.labels[alike]) / self.labels[alike]
        gains = (gains + rng.random(len(gains))).astype(np.int64)
        # The last cell of a multinomial takes the rounding error, so it must be a likely one.
        chances = poisson_chances(_GAINS[::-1], means[~alike]).T
        split = rng.multinomial(self.labels[~alike], chances / chances.sum(axis=1, keepdims=True))
        groups, cells = np.nonzero(split)
        counts = np.append(
            self.counts[alike] + gains, self.counts[~alike][groups] + _GAINS[::-1][cells]
        )
        rates = np.append(self.rates[alike], self.rates[~alike][groups])
        # As one complex number, a count and a rate are merged by a plain sort.
        merged, index = np.unique(counts + 1j * rates, return_inverse=True)
        labels = np.zeros(len(merged), dtype=np.int64)
        np.add.at(labels, index, np.append(self.labels[alike], split[groups, cells]))
        return _Population(merged.real.astype(np.int64), merged.imag, labels)
