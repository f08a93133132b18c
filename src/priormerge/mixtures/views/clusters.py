"""The first model's clusters in words and tables."""

import math
from itertools import pairwise

import numpy as np

from priormerge import digits
from priormerge.files.words import counted
from priormerge.mixtures.clustering import LARGE_SHARE, PartitionPosterior
from priormerge.mixtures.compare import MixtureComparison
from priormerge.mixtures.sampler.diagnostics import APART_RHAT
from priormerge.mixtures.views.models import model_labels
from priormerge.report import text
from priormerge.report.document import Block, Detail, Table

_MOST_SIZES, _MOST_COLUMNS, _MOST_COUNTS = 6, 4, 9
_SURE, _WIDEST_NAMES = 0.9, 46


def summary(result: MixtureComparison) -> str:
    """How many clusters the best partition has, and how sure it is."""
    first = result.posteriors[0]
    if not first.diagnostics.is_usable:
        return ""
    sizes, sure = result.clusters().sizes, int((first.certainty.value >= _SURE).sum())
    opening = f"Under {model_labels(result)[0]}, the best partition has"
    if first.diagnostics.rhat > APART_RHAT:
        opening = opening.replace(", the best", ", whose chains disagree, the best")
    if len(sizes) == 1:
        return f"{opening} one cluster, of all {result.n:,} observations."
    held = f"{text.listed([f'{size:,}' for size in sizes])} observations"
    if not np.ptp(sizes):
        held = f"{counted(sizes[0], 'observation')} each"
    elif len(sizes) > _MOST_SIZES:
        held, large = f"{sizes[-1]:,} to {sizes[0]:,} observations", sizes / result.n >= LARGE_SHARE
        if 0 < large.sum() < len(sizes):
            held += f"; {sizes[large].sum():,} are in the {counted(large.sum(), 'large one')}"
    some = "All" if sure == result.n else f"Of the {result.n:,}, {sure:,}"
    return (
        f"{opening} {counted(len(sizes), 'cluster')}, of {held}. {some} "
        f"{'is in its' if sure == 1 else 'are in their'} cluster with a chance of {_SURE:.0%} or "
        "more."
    )


def blocks(result: MixtureComparison) -> list[Block]:
    """Sizes and centres, and the law of the number of clusters beside its prior."""
    first = result.posteriors[0]
    if not first.diagnostics.is_usable:
        return []
    found, columns = result.clusters(), np.array(result.columns)
    numbers = [f"{at + 1}" for at in range(len(found.sizes))]
    y = getattr(first, "y", found.centres)
    texts = list(map(_centres, found.centres.T, y.std(axis=0)))
    centres = np.reshape(texts, (-1, len(numbers)))
    scores = found.standardized(found.centres, y)
    ranking = np.argsort(-found.sizes @ scores**2, kind="stable")
    shown = np.sort(ranking[:_MOST_COLUMNS])
    if sum(map(len, columns[shown])) > _WIDEST_NAMES:
        shown = np.sort(ranking[:2])
    parts = zip(numbers, found.sizes, found.certainty, centres[shown].T, strict=True)
    rows = [[number, f"{size:,}", f"{sure:.0%}", *centre] for number, size, sure, centre in parts]
    note = "Certainty is its members' mean chance of being in it."
    rest: list[Block] = []
    if len(columns) > len(shown):
        note += (
            f" Their means are given in the {len(shown)} columns where the clusters differ most."
        )
        rest = [Detail(Table(["column", *numbers], np.c_[columns, centres].tolist(), ["column"]))]
    elif len(columns):
        note += " After it comes their mean in each column."
    table = Table(["cluster", "size", "certainty", *columns[shown].tolist()], rows)
    return [table, note, *rest, *_cluster_law(first)]


def _centres(means: np.ndarray, spread: float) -> list[str]:
    """To three digits of the column's spread."""
    places = max(0, 2 - math.floor(math.log10(spread or 1)))
    return [f"{mean:z,.{places}f}" if places < 8 else f"{mean:.4g}" for mean in means]


def _cluster_law(posterior: PartitionPosterior) -> list[Block]:
    laws = {"prior": posterior.prior_probabilities, "posterior": posterior.cluster_probabilities}
    below = {name: np.append(0, law.cumsum()) for name, law in laws.items() if law is not None}
    low, high = np.searchsorted(below["posterior"], [0.005, 0.995])
    step = math.ceil((high - low + 1) / (_MOST_COUNTS - 2))
    edges = np.unique(np.clip([0, *range(low - 1, high + step, step), posterior.n], 0, posterior.n))
    headings = [f"{b}" if b == a + 1 else f"{a + 1}-{b}" for a, b in pairwise(edges)]
    rows = [[name, *(f"{p:z.2f}" for p in np.diff(law[edges]))] for name, law in below.items()]
    error = digits.up(posterior.cluster_probabilities.error.max() * step, 1)
    note = (
        f"The chance of each number of clusters, with standard errors up to {error}. It counts "
        "small clusters that come and go, so it may run higher than the best partition's."
    )
    return [Table(["clusters", *headings], rows, ["clusters"]), note]
