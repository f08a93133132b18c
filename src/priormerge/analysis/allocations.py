"""The distance given each partition that a mixture model's sampler drew."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.analysis.choosing import Choice, matched_choice
from priormerge.analysis.settings import (
    Pair,
    Settings,
    Verdict,
    checked_level,
    checked_priors,
    checked_tolerance,
    is_on_labels,
    pairs_of,
    verdict_of,
    without_repeats,
)
from priormerge.analysis.tables import DISTANCE_COLUMNS, Row, Tabular
from priormerge.analysis.workers import Progress, run_tasks
from priormerge.arrays import Floats, Ints
from priormerge.columns import finite_numbers
from priormerge.errors import InputError
from priormerge.measures.data import Data
from priormerge.numerics.expectation import ROUGH_RTOL
from priormerge.priors.prior import Prior

_PARTITIONS_A_TASK = 1_000


@dataclass(frozen=True, eq=False)
class PairOverDraws(Tabular):
    """Two priors, given each draw's partition.

    Attributes:
        draws: For each column of a distance (`lower`, `upper`, ...), its value in each draw.
    """

    priors: Pair
    draws: dict[str, Floats]
    tolerance: float
    level: float

    def mean(self, field: str = "upper") -> float:
        """The mean of a field over the draws."""
        return float(self.draws[field].mean())

    def interval(self, field: str = "upper") -> tuple[float, float]:
        """The range of a field in the central share `level` of the draws."""
        low, high = np.quantile(self.draws[field], [(1 - self.level) / 2, (1 + self.level) / 2])
        return float(low), float(high)

    @property
    def verdict(self) -> Verdict:
        """The verdict on the mean distance."""
        return verdict_of(self.mean("lower"), self.mean("upper"), self.tolerance)

    @property
    def shares(self) -> dict[Verdict, float]:
        """The share of the draws with each verdict."""
        bounds = zip(self.draws["lower"].tolist(), self.draws["upper"].tolist(), strict=True)
        words = [verdict_of(lower, upper, self.tolerance) for lower, upper in bounds]
        kinds: tuple[Verdict, ...] = ("merged", "undecided", "apart")
        return {kind: words.count(kind) / len(words) for kind in kinds}

    def rows(self) -> list[Row]:
        first, second = self.priors
        row: Row = {"first": str(first), "second": str(second)}
        row |= {field: self.mean(field) for field in DISTANCE_COLUMNS}
        for field in ("lower", "upper"):
            row[f"{field}_low"], row[f"{field}_high"] = self.interval(field)
        row |= {f"share_{kind}": share for kind, share in self.shares.items()}
        return [row | {"verdict": self.verdict}]


@dataclass(frozen=True, eq=False)
class AllocationComparison(Tabular):
    """The result of `compare_allocations`. `clusters` holds each draw's number of clusters."""

    pairs: tuple[PairOverDraws, ...]
    choice: Choice
    n: int
    clusters: Ints
    tolerance: float

    def rows(self) -> list[Row]:
        sizes = {"n": self.n, "draws": len(self.clusters), "mean_k": float(self.clusters.mean())}
        return [row | sizes for pair in self.pairs for row in pair.rows()]


def compare_allocations(
    priors: Sequence[Prior] | None,
    allocations: Any,
    tolerance: float = 0.02,
    *,
    level: float = 0.9,
    rtol: float = ROUGH_RTOL,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> AllocationComparison:
    """The distance between the posteriors given each draw's partition, over all draws.

    Each partition is treated as observed, with its clusters as labels. This shows how much the
    prior moves the mixing measure once the clusters are known. It is not the distance between two
    mixture posteriors, since another prior would also have given other partitions: for that, fit
    both and use `wasserstein_bl` on their weights and atoms.

    Args:
        priors: Two or more, without a base. Include the one that the sampler used. With None,
            the three families that expect as many clusters as the draws have on average.
        allocations: Cluster numbers, with a row for each draw and a column for each observation.
        level: The share of the draws that intervals cover.
    """
    tolerance, level = checked_tolerance(tolerance), checked_level(level)
    partitions = _partitions(allocations)
    n, clusters = partitions[0].n, np.array([partition.k for partition in partitions])
    if priors is None:
        choice = matched_choice(float(clusters.mean()), n)
    else:
        choice = Choice(checked_priors(priors), "given")
    if not is_on_labels(choice.priors):
        raise InputError("Allocations do not say where the clusters are: give priors with no base.")

    pairs, settings = pairs_of(choice.priors), Settings(1.0, rtol)
    # Partitions with as many clusters share the costly part of the work, so they go together.
    ranking = np.argsort(clusters, kind="stable")
    distinct, positions = without_repeats(partitions[draw] for draw in ranking)
    tasks = [
        (pairs, distinct[start : start + _PARTITIONS_A_TASK], settings)
        for start in range(0, len(distinct), _PARTITIONS_A_TASK)
    ]
    tables = np.concatenate(run_tasks(_tables, tasks, jobs, progress), axis=2)
    by_draw = tables[:, :, np.array(positions)[np.argsort(ranking)]]
    results = tuple(
        PairOverDraws(pair, dict(zip(DISTANCE_COLUMNS, table, strict=True)), tolerance, level)
        for pair, table in zip(pairs, by_draw, strict=True)
    )
    return AllocationComparison(results, choice, n, clusters, tolerance)


def _partitions(allocations: Any) -> list[Data]:
    matrix = finite_numbers(allocations, "allocations")
    if matrix.ndim == 3 and matrix.size:  # chains
        matrix = matrix.reshape(-1, matrix.shape[-1])
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(
            "The allocations must have a row for each draw and a column for each observation, "
            f"not the shape {matrix.shape}."
        )
    if (matrix != np.floor(matrix)).any():
        raise InputError("The allocations must be whole numbers that name clusters.")
    counts = (np.unique(draw, return_counts=True)[1] for draw in matrix)
    return [Data(*np.unique(sizes, return_counts=True)) for sizes in counts]


def _tables(pairs: Sequence[Pair], partitions: list[Data], settings: Settings) -> Floats:
    """Indexed by pair, column and partition."""
    return np.array(
        [
            [[getattr(distance, field) for distance in found] for field in DISTANCE_COLUMNS]
            for found in settings.distances(pairs, partitions)
        ]
    )
