"""Many named priors as one, with a prior for each row of a batch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats, Ints
from priormerge.data.histograms import Histograms
from priormerge.posteriors.gamma_means import LEAST_ROUGH_SHAPE, rough_new_values
from priormerge.posteriors.latent import LatentLaw
from priormerge.priors.log_u import LogU, RoughLogU
from priormerge.priors.partitions import log_count_factors
from priormerge.priors.prior import GammaFormPrior, Prior, PriorRows


@dataclass(frozen=True, eq=False)
class PriorBatch:
    """Stands in for a prior: the state (n[r], k[r]) is taken under `priors[r]`.

    If it `is_rough`, the laws and the partition weights may have only the digits that draws need.
    """

    priors: Sequence[GammaFormPrior]
    is_rough: bool = False

    @cached_property
    def sigma(self) -> Floats:
        """(S,): each row's discount."""
        return np.array([prior.sigma for prior in self.priors], dtype=np.float64)

    def latent_law(self, n: Floats, k: Floats) -> LatentLaw:
        groups = self._groups(n, k)
        return _joined([(rows, part.law_of_v()) for rows, part in groups])

    def new_value_odds(self, n: Floats, k: Floats) -> Floats:
        odds = np.empty(len(n))
        for rows, part in self._groups(n, k):
            odds[rows] = part.new_value_odds()
        return odds

    def expected_new_values(self, n: Floats, k: Floats, more: Floats) -> Floats:
        """Each row's mean number of new values in `more` >= 1 after n >= 1, to four digits."""
        means, shapes = np.empty(len(n)), n - k * self.sigma
        # Where a family has no formula of its own, its rows share one integral.
        by_integral = GammaFormPrior.expected_new_values
        can_share = [
            prior.shares_rows and type(prior).expected_new_values is by_integral
            for prior in self.priors
        ]
        is_shared = np.logical_and(can_share, shapes >= LEAST_ROUGH_SHAPE) & (self.sigma >= 0)
        for row in np.flatnonzero(~is_shared).tolist():
            state = (int(each[row]) for each in (n, k, more))
            means[row] = self.priors[row].expected_new_values(*state)
        if rows := np.flatnonzero(is_shared).tolist():
            law = PriorBatch([self.priors[row] for row in rows]).latent_law(n[rows], k[rows])
            means[rows] = rough_new_values(law, self.sigma[rows], shapes[rows], more[rows])
        return means

    def log_partition_weight(self, n: Floats, k: Floats) -> Floats:
        logs = np.empty(len(n))
        for rows, part in self._groups(n, k):
            logs[rows] = part.log_partition_weight()
        return logs

    def log_probability(self, histograms: Histograms) -> Floats:
        """The log probability of each row's partition, of n >= 1, under that row's prior."""
        weights = self.log_partition_weight(histograms.n, histograms.k)
        return weights + log_count_factors(self.sigma[:, None], histograms)

    def _groups(self, n: Floats, k: Floats) -> list[tuple[Ints, PriorRows]]:
        """Rows of one family share their integrals where it can; so do rows of one prior."""
        together: dict[object, list[int]] = defaultdict(list)
        for row, prior in enumerate(self.priors):
            can_share = prior.shares_rows and n[row] > 0
            together[type(prior) if can_share else id(prior)].append(row)
        groups: list[tuple[Ints, PriorRows]] = []
        for key, listed in together.items():
            rows, priors = np.array(listed), [self.priors[row] for row in listed]
            if isinstance(key, int):
                groups.append((rows, _OnePrior(priors[0], n[rows], k[rows])))
            else:
                part = priors[0].by_rows(priors, n[rows], k[rows])
                if self.is_rough and isinstance(part, LogU) and part.grid:
                    part = RoughLogU(part, part.grid)
                groups.append((rows, part))
        return groups


def log_likelihoods(
    priors: Sequence[Prior], histograms: Histograms, is_rough: bool = False
) -> Floats:
    """The log-likelihood of each row, of n >= 1, under its own prior of any kind."""
    forms = [form for prior in priors if (form := prior.gamma_form())]
    if len(forms) == len(priors):
        return PriorBatch(forms, is_rough).log_probability(histograms)
    laws = (prior.partition_law for prior in priors)
    return np.concatenate([law.log_probability(histograms[row]) for row, law in enumerate(laws)])


@dataclass(frozen=True, eq=False)
class _OnePrior:
    prior: GammaFormPrior
    n: Floats
    k: Floats

    def law_of_v(self) -> LatentLaw:
        return self.prior.latent_law(self.n, self.k)

    def new_value_odds(self) -> Floats:
        return self.prior.new_value_odds(self.n, self.k)

    def log_partition_weight(self) -> Floats:
        return self.prior.log_partition_weight(self.n, self.k)


def _joined(parts: Sequence[tuple[Ints, LatentLaw]]) -> LatentLaw:
    """One law from several, each of which serves the rows listed with it."""
    if len(parts) == 1:
        return parts[0][1]
    part, place = np.empty((2, sum(len(rows) for rows, _ in parts)), dtype=np.int64)
    for index, (rows, _) in enumerate(parts):
        part[rows], place[rows] = index, np.arange(len(rows))
    return _JoinedLaw([law for _, law in parts], part, place)


@dataclass(frozen=True, eq=False)
class _JoinedLaw(LatentLaw):
    """Row r has the law of state `place[r]` of `laws[part[r]]`."""

    laws: Sequence[LatentLaw]
    part: Ints
    place: Ints

    @cached_property
    def is_random(self) -> NDArray[np.bool_]:
        is_random = np.empty(len(self.part), dtype=bool)
        for index, law in enumerate(self.laws):
            is_random[self.part == index] = law.is_random
        return is_random

    def at_scores(self, rows: Ints, z: Floats) -> Floats:
        scores = np.broadcast_to(z, (len(rows), np.shape(z)[-1]))
        quantiles = np.empty(scores.shape)
        for index in np.unique(self.part[rows]):
            own = self.part[rows] == index
            quantiles[own] = self.laws[index].at_scores(self.place[rows[own]], scores[own])
        return quantiles

    def steps(self, row: int) -> Floats:
        return self.laws[self.part[row]].steps(self.place[row])
