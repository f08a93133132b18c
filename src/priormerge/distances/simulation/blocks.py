"""Jumps paired by rank: two CRMs that share the arrival times of one Poisson process.

The largest jumps are drawn one by one. The rest are drawn in blocks of ranks, of which only the
last arrival is simulated, so that no mass is lost however near 1 the index is.

The gaps between arrivals come from normal scores. A *lead* is the standardised sum of the scores
of one group of ranks. The two sides may have different leads, and share all the other noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priormerge.arrays import Floats
from priormerge.distances.simulation.ranked import RankedJumps, gamma_laws

#: Gamma jumps that arrive this many typical times late carry e^-20 of the mass.
_TYPICAL_TIMES = 20.0
_LAST_LOG_RANK, _WIDENING = 150.0, 1.3
_GROUP_ENDS = np.unique(np.round(2.0 ** np.arange(0, 100, 0.5)))
#: Below this early time, most draws would miss the jumps that carry the mean.
_RARE = 0.1
_SHARE_HASTENED, _WINDOW = 0.4, 4.0
_LOG_FLOOR = -200.0
_NEAR_LAST = np.arange(-3, 3, 1 / 16)  # in usual widths


def block_counts(
    singles: int, width: float, typical_time: float, last_times: ArrayLike = ()
) -> Floats:
    """How many ranks each block has: one at first, then `width` times as many as came before.

    Past the jumps that carry the variance, the blocks widen ever faster. Around the `last_times`,
    where jumps run out and the two sides' difference turns sharply, they are narrower.
    """
    start = np.log(singles)
    even = np.arange(start, max(np.log(_TYPICAL_TIMES * typical_time), start + 2), width)
    wider = even[-1] + np.cumsum(width * _WIDENING ** np.arange(60))
    logs = np.append(even, wider[wider < even[-1] + _LAST_LOG_RANK])
    if (lasts := np.log(np.maximum(last_times, singles))).size:
        places = np.unique(np.round(lasts / width))[:, None] + _NEAR_LAST
        logs = np.append(logs, width * np.unique(places))
    ends = np.round(np.exp(logs))
    return np.diff(np.union1d(np.arange(singles + 1), ends))


def groups_up_to(typical_time: float) -> int:
    """How many groups of ranks hold the jumps that carry the variance."""
    return int(np.searchsorted(_GROUP_ENDS, _TYPICAL_TIMES * max(typical_time, 1.0)))


def draw_leads(
    early_times: Floats, groups: int, alone: bool, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Leads (D, `groups`) for jumps with these early times (2, D), and importance weights.

    Where an early time is small, the jumps that matter are rare. Some such draws have the first
    arrival hastened: to about one side's early time, or to anywhere after both. If the jumps are
    `alone` in a measure that will be normalised, the gap to the second is shortened likewise.
    """
    draws = early_times.shape[1]
    leads, weights = rng.standard_normal((draws, groups)), np.ones(draws)
    rare = np.flatnonzero(early_times.min(axis=0) < _RARE)
    logs = np.log(early_times[:, rare].clip(max=_RARE))
    lows = np.vstack([logs, logs.min(axis=0)]) - _WINDOW
    widths = np.vstack([np.full(logs.shape, _WINDOW + 2), np.log(_RARE) + 2 - lows[2]])
    for rank in range(1 + alone):
        window = rng.integers(3, size=len(rare)), np.arange(len(rare))
        hastened = np.exp(lows[window] + widths[window] * rng.random(len(rare)))
        is_chosen = rng.random(len(rare)) < _SHARE_HASTENED
        leads[rare[is_chosen], rank] = -special.ndtri_exp(-hastened[is_chosen])
        gaps = -special.log_ndtr(-leads[rare, rank])
        is_inside = np.abs(np.log(gaps) - lows - widths / 2) <= widths / 2
        density = (is_inside / widths).mean(axis=0) / gaps
        weights[rare] /= 1 + _SHARE_HASTENED * (density * np.exp(gaps) - 1)
    return leads, weights


@dataclass(frozen=True, eq=False)
class Blocks:
    """Each side's jumps in blocks of `counts` (B,) ranks.

    `logs` (2, D, B) is the log size of each block's last jump, and `rest` (2, D, B + 1) the mass
    of its others. The last column holds all the later jumps, which are too many to vary.
    """

    counts: Floats
    logs: Floats
    rest: Floats

    @classmethod
    def draw(
        cls, sides: Sequence[RankedJumps], counts: Floats, leads: Floats, rng: np.random.Generator
    ) -> "Blocks":
        """D draws, given each side's `leads` (2, D, G)."""
        singles, gaps = int(np.argmax(counts > 1)), _gaps(counts, leads, rng)
        times = np.cumsum(gaps, axis=2)
        logs = np.array([side.log_sizes(own) for side, own in zip(sides, times, strict=True)])
        after = np.array(
            [side.mass_after(own[:, singles - 1 :]) for side, own in zip(sides, times, strict=True)]
        )
        rest = np.zeros((*times.shape[:2], len(counts) + 1))
        rest[..., singles:] = np.maximum(-np.diff(after, append=0.0), 0.0)
        # Given its last arrival, the other arrivals of a block are uniform.
        rest[..., singles:-1] *= (counts[singles:] - 1) / gaps[..., singles:]
        return cls(counts, logs, rest)


def masses_of(parts: Sequence[Blocks], alone: bool) -> list[Floats]:
    """(2, D, B + 1) for each part. If they are `alone`, sizes that all underflow are enlarged."""
    tops = np.max([part.logs[..., :1] for part in parts], axis=0)
    is_faint = alone & (tops < _LOG_FLOOR)
    masses = []
    for part in parts:
        masses.append(part.rest / np.where(is_faint, np.exp(np.maximum(tops, -700)), 1.0))
        masses[-1][..., :-1] += np.exp(part.logs - tops * is_faint)
    return masses


def _gaps(counts: Floats, leads: Floats, rng: np.random.Generator) -> Floats:
    """(2, D, B): gamma variables with the shapes `counts`, whose scores have these leads."""
    _, draws, groups = leads.shape
    group = np.searchsorted(_GROUP_ENDS, np.cumsum(counts))
    led = int(np.searchsorted(group, groups))
    basis = (group[:led] == np.arange(groups)[:, None]) * np.sqrt(counts[:led])
    basis /= np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), 1.0)
    noise = rng.standard_normal((draws, led))
    scores = (noise - noise @ basis.T @ basis) + leads @ basis
    gaps = np.empty((2, draws, len(counts)))
    singles = min(int(np.argmax(counts > 1)), led)
    gaps[..., :singles] = -special.log_ndtr(-scores[..., :singles])
    if led > singles:
        laws = gamma_laws(counts[singles:led], np.ones(1))
        gaps[..., singles:led] = laws.sizes(np.arange(led - singles), scores[..., singles:])
    gaps[..., led:] = rng.standard_gamma(counts[led:], (draws, len(counts) - led))
    return gaps
