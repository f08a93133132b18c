"""Whether counts look cut off at either end: the rarest labels removed, or the last bin lumped.

Both tests rest on one fact: in a random sample of any community, each count is Poisson about
its label's abundance, so a histogram cannot begin or end abruptly.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammaln

from priormerge import digits
from priormerge.arrays import Floats, Ints
from priormerge.data.observations import Data

# A filter can leave a few rare labels behind, so thresholds up to this one are always tried.
_LEAKY_THRESHOLD = 10
_WINDOWS = (1, 2, 4, 8, 16)
_LEAST_DEVIANCE = 10.0
_LUMP_CHANCE = 1e-4
# Fewer labels than this, near a threshold or sharing a factor, can do so by luck.
_LEAST_LABELS = 6


@dataclass(frozen=True)
class Censoring:
    """Which classes of a histogram can be taken at face value.

    Attributes:
        counted_from: Labels seen fewer times than this look removed; 1 if none do.
        lumped_from: The last bin, if it looks like "this many times or more"; otherwise None.
        rare_note, lump_note: A sentence on each finding, or "".
        is_top_list: Rare labels look removed and k is a round number, as if only the commonest
            labels were kept. The class `counted_from` is then likely to be incomplete too.
        multiple_of: A factor of every count, if it shows that they were scaled up; otherwise 1.
    """

    counted_from: int = 1
    lumped_from: int | None = None
    rare_note: str = ""
    lump_note: str = ""
    is_top_list: bool = False
    multiple_of: int = 1

    @property
    def whole_from(self) -> int:
        """The smallest class that looks complete."""
        return self.counted_from + self.is_top_list

    @property
    def lacks_rare(self) -> bool:
        """Whether the singletons, and perhaps more classes, look removed or scaled away."""
        return self.counted_from > 1 or self.multiple_of > 1

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences to show; none for data that look whole."""
        return tuple(note for note in (self.rare_note, self.lump_note) if note)


def censoring(data: Data) -> Censoring:
    """Whether the rarest labels look removed, and whether the last bin looks lumped.

    Returns a `Censoring`. Measurements are never flagged: their ties come from rounding.
    """
    if data.points is not None or len(data.sizes) < 2:
        return Censoring()
    if _is_scaled(data):
        return Censoring(rare_note=_scaled_note(data), multiple_of=int(data.sizes[0]))
    is_lumped = _ends_in_lump(data)
    first = _first_counted(Data(data.sizes[:-1], data.multiplicities[:-1]) if is_lumped else data)
    first = max(first, data.counted_from)
    return Censoring(
        first,
        int(data.sizes[-1]) if is_lumped else None,
        _rare_note(data, first) if first > 1 else "",
        _lump_note(data) if is_lumped else "",
        is_top_list=first > 1 and data.k % 100 == 0,
    )


def class_counts(data: Data, sizes: Ints) -> Floats:
    """How many labels were seen each of these numbers of times."""
    at = np.minimum(np.searchsorted(data.sizes, sizes), len(data.sizes) - 1)
    return np.where(data.sizes[at] == sizes, data.multiplicities[at], 0.0)


def _is_scaled(data: Data) -> bool:
    """Whether every count is a multiple of the smallest, among too many labels for luck."""
    factor = int(data.sizes[0])
    is_unlikely = data.k > _LEAST_LABELS and (data.k - 1) * math.log(factor) > _LEAST_DEVIANCE
    return is_unlikely and len(data.sizes) > 2 and not (data.sizes % factor).any()


def _ends_in_lump(data: Data) -> bool:
    """Within a Poisson standard deviation below the last bin, bins should be at least as full."""
    last, labels = int(data.sizes[-1]), int(data.multiplicities[-1])
    if len(data.sizes) < 4 or labels < 3:
        return False
    width = math.isqrt(last)
    before = int(data.multiplicities[:-1][data.sizes[:-1] >= last - width].sum())
    # One label is in the last bin by definition. This is the chance that the others join it.
    # It is a binomial tail, which `bdtrc` gives only up to 2³¹ trials.
    chance = betainc(labels - 1, before + 1, 1 / (width + 1))
    return bool(chance < _LUMP_CHANCE and labels > 1.5 * before / width)


def _first_counted(data: Data) -> int:
    smallest = int(data.sizes[0])
    if _is_too_even(data):
        return 1
    if smallest == 1 and data.multiplicities[0] >= data.multiplicities.max():
        return 1
    sizes = data.sizes[(data.sizes > 1) & (data.sizes <= max(smallest, _LEAKY_THRESHOLD))]
    thresholds = sizes[class_counts(data, sizes - 1) < class_counts(data, sizes)].tolist()
    deviance, first = max(
        ((_shortfall(data, first, width), first) for first in thresholds for width in _WINDOWS),
        default=(0.0, 1),
    )
    return first if deviance > _LEAST_DEVIANCE else 1


def _is_too_even(data: Data) -> bool:
    """Counts that vary less than chance allows were set by design, unless they fall from a cut."""
    mean = data.n / data.k
    variance = data.multiplicities @ (data.sizes - mean) ** 2 / data.k
    first, second = class_counts(data, data.sizes[0] + np.arange(2))
    return bool(variance < mean and not first > 1.5 * second > 0)


def _shortfall(data: Data, first: int, width: int) -> float:
    """The deviance by which the classes below `first` fall short of what those from it imply.

    Equal abundances imply the fewest rare labels, so the test against them is a cautious one.
    """
    sizes = np.arange(max(first - 2 * width, 1), first + width + 1)
    labels, is_kept = class_counts(data, sizes), sizes >= first
    log_means = math.log(first) + np.linspace(-8, 3, 221)[:, None] / math.sqrt(first / 2)
    log_shapes = (sizes - first) * log_means - gammaln(sizes + 1.0)
    shapes = np.exp(log_shapes - log_shapes[:, is_kept].max(axis=1, keepdims=True))
    kept, below = shapes[:, is_kept].sum(axis=1), shapes[:, ~is_kept].sum(axis=1)
    n_kept, n_below = labels[is_kept].sum(), labels[~is_kept].sum()
    # Past a high threshold the classes are about equally full, so a tie alone is no sign of one.
    is_tie = first > _LEAKY_THRESHOLD and labels[sizes == first].sum() > n_kept / 2
    if n_kept < _LEAST_LABELS or is_tie:
        return 0.0
    fit_of_kept = np.log(shapes[:, is_kept] / kept[:, None]) @ labels[is_kept]
    best = np.argmax(fit_of_kept)
    if n_below > n_kept * below[best] / kept[best] / 4:
        return 0.0
    share, seen = below / (below + kept), n_below / (n_below + n_kept)
    fit_of_split = n_kept * np.log(kept / (below + kept) / (1 - seen))
    if n_below:
        fit_of_split += n_below * np.log(share / seen)
    return float(2 * (fit_of_kept[best] - np.max(fit_of_kept + fit_of_split)))


def _lump_note(data: Data) -> str:
    last, labels = int(data.sizes[-1]), int(data.multiplicities[-1])
    return (
        f"The last bin looks lumped: {labels:,} labels were seen exactly {last:,} times, far more "
        f'than in the bins before it. If it means "at least {last:,}", there were at least '
        f"{data.n:,} observations."
    )


def _scaled_note(data: Data) -> str:
    factor = int(data.sizes[0])
    share = digits.percent(factor * int(data.multiplicities[0]) / data.n)
    return (
        f"Every count is a multiple of {factor:,}, as if scaled up from a smaller sample. Give the "
        f"counts as they were made. Divided by {factor:,}, the singletons suggest that {share} of "
        "the population is unseen."
    )


def _rare_note(data: Data, first: int) -> str:
    rare = int(data.multiplicities[data.sizes < first].sum())
    at_first = int(data.multiplicities[data.sizes == first].sum())
    what = "Singletons" if first == 2 else f"Labels seen fewer than {first:,} times"
    there = "none" if rare == 0 else f"only {rare:,}"
    times = "twice" if first == 2 else f"{first:,} times"
    return (
        f"{what} look removed: the data have {there}, against {at_first:,} seen {times}. "
        "Denoising, a minimum count or keeping only the commonest labels does this."
    )
