"""What was read from a file."""

from dataclasses import dataclass

from priormerge.arrays import Ints
from priormerge.measures.data import Data

LAYOUTS = ("values", "labels", "counts", "histogram", "table", "allocations")


@dataclass(frozen=True, eq=False)
class Reading:
    """The data in a file, and an account of how they were read.

    Attributes:
        data: All observations, pooled over the samples. For allocations, the last draw's partition.
        layout: One of `LAYOUTS`.
        notes: The columns used, every choice made for the user, and everything skipped.
        samples: One data set for each site of a table or each value of the `by` column.
        allocations: Cluster labels, draws by observations.
        citation: The source of a built-in example.
    """

    data: Data
    layout: str
    notes: tuple[str, ...] = ()
    samples: dict[str, Data] | None = None
    allocations: Ints | None = None
    citation: str | None = None

    @property
    def description(self) -> str:
        """One line: the layout, n, k and the notes."""
        if self.allocations is not None:
            size = f"{counted(len(self.allocations), 'draw')} of n = {self.data.n:,} observations"
        else:
            size = f"n = {self.data.n:,}, k = {self.data.k:,}"
        if self.samples is not None:
            size += f" in {counted(len(self.samples), 'sample')}"
        return "; ".join([f"{self.layout}: {size}", *self.notes])


def counted(number: int, noun: str) -> str:
    """'1 row', '2 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
