"""From a coupling of the scaled measures to an upper bound on W_P, with no simulation.

With ξ = μ − μ′ and T = μ(X), the normalised measures differ by (ξ − ξ(X)·P′)/T. So everything
turns on how small T can be, which its Laplace transform tells. Either side may supply T.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import Floats
from priormerge.distances.gamma_pair import GammaPair
from priormerge.posteriors.conditional import PosteriorBatch

#: The latent variable is taken at its worst within each of these scores; beyond, 2 is charged.
_REACHES = np.array([2.0, 3.0, 4.5, 7.0])
#: Where the worst is sought. With finitely many jumps it need not be at either end.
_ENDS, _THROUGHOUT = np.concatenate([[0.0], -_REACHES, _REACHES]), np.arange(-7, 7.1, 0.25)
_BEYOND = np.append(4 * ndtr(-_REACHES[:-1]), 0.0)
_STEP = 0.7
_DECAYS = np.exp(_STEP * np.arange(-10, 30))
_RULE_ERROR = 1.3e-4  # the rule in log u errs by up to 1.02e-4 in E T⁻² and 0.12e-4 in E T⁻¹
_FLOORS = np.append(1 - np.geomspace(0.003, 0.5, 5), np.geomspace(0.25, 1e-5, 12))


@dataclass(frozen=True, eq=False)
class SmallTotals:
    """Upper bounds on how small T is, for each of S data sets and each reach: (S, reaches).

    `mean`, `root` and `spread` are E[1/T], √E[1/T²] and the standard deviation of 1/T.
    `shortfalls` has a further axis, and is E (1 − T/t)₊ at each floor t.
    """

    mean: Floats
    root: Floats
    spread: Floats
    shortfalls: Floats

    @classmethod
    def of(cls, posteriors: PosteriorBatch) -> "SmallTotals":
        scores = _THROUGHOUT if posteriors.is_finite else _ENDS

        def worst(by_score: Floats) -> Floats:
            return np.stack([by_score[:, abs(scores) <= x].max(axis=1) for x in _REACHES], axis=1)

        logs = posteriors.log_laplace(scores, _DECAYS)
        first, second = _inverse_moment(logs, 1), _inverse_moment(logs, 2)
        with np.errstate(invalid="ignore"):
            variance = np.nan_to_num(
                second * (1 + _RULE_ERROR) - first**2, nan=np.inf, posinf=np.inf
            )
        # (1 − T/t)₊ ≤ e^(ut − 1 − uT) / ut, for every u.
        products = np.outer(_FLOORS, _DECAYS)
        chernoff = worst(logs)[:, :, None] + (products - 1 - np.log(products))
        return cls(
            worst(first) * (1 + _RULE_ERROR),
            np.sqrt(worst(second) * (1 + _RULE_ERROR)),
            np.sqrt(np.maximum(worst(variance), 0.0)),
            np.exp(np.minimum(chernoff.min(axis=-1), 0.0)),
        )

    def any_coupling(self, cost: Floats) -> Floats:
        """BL(P, P′) ≤ min(2, 2·BL(ξ)/T) ≤ 2·BL(ξ)/t + 2·(1 − T/t)₊, for every floor t."""
        return _best((2 * cost[:, None, None] / _FLOORS + 2 * self.shortfalls).min(axis=-1))

    def matched(self, cost: Floats, spread: Floats) -> Floats:
        """A sum over pairs of jumps gains E[1/T]. Those paired by quantiles add a covariance."""
        return _best(_times(self.mean, cost) + _times(self.root + self.spread, spread))

    def fluctuating(self, cost: Floats, spread: Floats) -> Floats:
        """A root of a variance gains √E[1/T²], by Cauchy–Schwarz."""
        return _best(_times(self.root, cost + spread))


def between_dirichlets(pair: GammaPair, base_distance: float) -> Floats:
    """αb/(α + n) + 2(α′ − α)/(α′ + n) for fixed α ≤ α′ and bases b apart; 2 for other priors.

    The second posterior is the first, moved to the other base and mixed with a share of another.
    """
    given, n = pair.at_scores(pair.rows, np.zeros(1)), pair.histograms.n[:, None]
    first, second = given.first, given.second
    least, most = np.sort([first.latent, second.latent], axis=0)
    bound = least * base_distance / (least + n) + 2 * (most - least) / (most + n)
    applies = (first.sigma == 0) & (second.sigma == 0) & ~pair.is_random[:, None]
    return np.where(applies, bound, 2.0)[:, 0]


def _inverse_moment(log_laplace: Floats, order: int) -> Floats:
    """E T^(−r) = ∫ u^(r−1) E e^(−uT) du / Γ(r), for r = 1 or 2. It may be infinite."""
    logs = log_laplace + order * np.log(_DECAYS)
    terms = _STEP * np.exp(logs)
    # Below the first node the transform is at most 1. Above the last it falls no slower than there.
    below = _STEP * _DECAYS[0] ** order / np.expm1(order * _STEP)
    fall = logs[..., -2] - np.minimum(logs[..., -1], logs[..., -2] + 1)
    is_over = logs[..., -1] < -60
    above = terms[..., -1] / np.expm1(np.clip(fall, 1e-3, 50))
    return np.where(is_over | (fall > 1e-3), below + terms.sum(axis=-1) + above, np.inf)


def _times(factors: Floats, amounts: Floats) -> Floats:
    return np.minimum(factors, 1e100) * amounts[:, None]


def _best(by_reach: Floats) -> Floats:
    return (by_reach + _BEYOND).min(axis=1)
