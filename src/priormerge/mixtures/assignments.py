"""The best partition as tables: its clusters, and each observation's cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.errors import InputError
from priormerge.mixtures.clustering import PartitionPosterior
from priormerge.questions.tables import Row, Tabular
from priormerge.report.text import letter


@dataclass(frozen=True, eq=False)
class Clusters(Tabular):
    """The clusters of one posterior's `partition`, from the largest down.

    Attributes:
        sizes: How many observations each holds.
        certainty: The mean of its members' `certainty`.
        centres: (clusters, d), the mean of its members. Without the data, d is 0.
        columns: The name of each of the d columns.
    """

    sizes: Ints
    certainty: Floats
    centres: Floats
    columns: tuple[str, ...]

    @classmethod
    def of(cls, posterior: PartitionPosterior, columns: tuple[str, ...]) -> "Clusters":
        labels, y = posterior.partition, getattr(posterior, "y", np.empty((posterior.n, 0)))
        sizes = np.bincount(labels)
        means = np.array(
            [np.bincount(labels, x) / sizes for x in (posterior.certainty.value, *y.T)]
        )
        return cls(sizes, means[0], means[1:].T, columns)

    def rows(self) -> list[Row]:
        parts = zip(
            self.sizes.tolist(), self.certainty.tolist(), self.centres.tolist(), strict=True
        )
        return [
            {"cluster": number, "size": size, "certainty": certainty}
            | {f"mean_{name}": mean for name, mean in zip(self.columns, centre, strict=True)}
            for number, (size, certainty, centre) in enumerate(parts, 1)
        ]

    @staticmethod
    def standardized(points: Floats, y: Floats) -> Floats:
        """Points in the units where each column of y has mean 0 and variance 1."""
        return (points - y.mean(axis=0)) / np.where(np.ptp(y, axis=0), y.std(axis=0), 1)

    def separating_directions(self, y: Floats) -> Floats:
        """(d, d): Fisher's discriminants of the standardized columns, the best first.

        Once the clusters' centres are told apart, the rest are in order of variance.
        """
        from scipy.linalg import eigh

        scores, centres = self.standardized(y, y), self.standardized(self.centres, y)
        total = scores.T @ scores / len(y) + 1e-6 * np.eye(y.shape[1])
        between = centres.T * self.sizes @ centres / len(y)
        directions = eigh(between + 1e-6 * total @ total, total)[1][:, ::-1]
        return directions * np.sign(
            directions[np.abs(directions).argmax(axis=0), range(len(total))]
        )


@dataclass(frozen=True, eq=False)
class Assignments(Tabular):
    """Each row's `cluster`, from 1, and its `certainty`; then the same under B, C and so on.

    Rows count from 1 to at least `last_row`. One that was skipped has empty cells.
    """

    posteriors: Sequence[PartitionPosterior]
    row_numbers: Any
    last_row: int

    def rows(self) -> list[Row]:
        columns = {}
        for place, each in enumerate(self.posteriors):
            if each.diagnostics.is_usable:
                suffix = f"_{letter(place)}" * bool(place)
                columns[f"cluster{suffix}"] = (each.partition + 1).tolist()
                columns[f"certainty{suffix}"] = each.certainty.round(3).tolist()
        if not columns:
            raise InputError(f"There are no clusters. {self.posteriors[0].diagnostics.advice}")
        places = {int(row): at for at, row in enumerate(self.row_numbers)}
        return [
            {"row": row}
            | {
                name: cells[places[row]] if row in places else None
                for name, cells in columns.items()
            }
            for row in range(1, max(*places, self.last_row) + 1)
        ]
